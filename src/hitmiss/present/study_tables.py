"""The tables of a study, for the terminal."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal

from hitmiss.analysis.study import Slice, Study
from hitmiss.analysis.targets import Target, occurring, rates
from hitmiss.core.metrics import describe
from hitmiss.core.summary import Section, shown
from hitmiss.core.thresholds import threshold_text
from hitmiss.core.wording import amount, decimal, printable

if TYPE_CHECKING:
    from hitmiss.analysis.uncertainty.comparison import Comparison
    from hitmiss.analysis.uncertainty.intervals import Interval

FEW_MARK, FEW_NOTE = "*", "* rests on a handful of rows or objects"
_CLASSES_COMPARED = 12


def bounds(interval: "Interval", places: int = 4) -> str:
    if math.isnan(interval.low):
        return ""
    return f"{interval.low:.{places}f} to {interval.high:.{places}f}{FEW_MARK if interval.few else ' '}"


def short_method(method: str) -> str:
    if method.startswith(("Wilson", "none")):
        return "Wilson" if method.startswith("Wilson") else ""
    return next((name for name in ("DeLong", "McNemar") if name in method), "bootstrap")


def class_keys(study: Study) -> list[str]:
    """The per-class metrics that matter most, the first of them most of all."""
    result = study.result
    wanted = {"binary": (), "detection": ("ap", "precision", "recall")}.get(
        result.task, ("f1", "recall", "precision", "average_precision")
    )
    return [
        key for key in wanted if key in rates(result, True) and any(one[key] >= 0 for one in result._classes.values())
    ]


def _with_intervals(section: Section, study: Study) -> Section:
    level = f"{100 * study.settings.confidence:g}% interval"
    if section.keys:
        found = [None if describe(key).is_count else study.interval(key) for key in section.keys]
        rows = [
            [*row[:2], bounds(one) if one else "", short_method(one.method) if one else "", *row[2:]]
            for row, one in zip(section.rows, found, strict=True)
        ]
        return section._replace(
            header=["", "", level, "", ""] if rows else (),
            rows=rows,
            align="<><<<",
            note=FEW_NOTE * any(one and one.few for one in found),
        )
    if not section.classes:
        return section
    header, rows, few = list(section.header), [list(row) for row in section.rows], False
    for place, key in reversed(list(enumerate(section.columns, 2))):
        if key in class_keys(study):
            each = study.class_intervals(key)
            few |= any(each[name].few for name in section.classes if name in each)
            header.insert(place, level)
            for row, name in zip(rows, [*section.classes, *[""] * len(rows)], strict=False):
                row.insert(place, bounds(each[name], 2) if name in each and row[0] else "")
    return section._replace(header=header, rows=rows, note=" ".join(filter(None, (section.note, FEW_NOTE * few))))


def _comparison_row(title: str, key: str, one: "Comparison") -> list[str]:
    from hitmiss.analysis.uncertainty.comparison import p_text

    change = (
        ["", "", ""]
        if math.isnan(one.difference)
        else [f"{one.difference:+.4f}", f"{one.low:+.4f} to {one.high:+.4f}", p_text(one.p)]
    )
    outcome = one.outcome if one.significant else ""
    return [title, shown(key, one.value), shown(key, one.baseline), *change, short_method(one.method), outcome]


def compared_classes(study: Study) -> "tuple[str, list[Comparison]]":
    """Under their main metric: clear changes first, and the largest losses first among equals."""
    assert study.baseline is not None
    keys = [key for key in class_keys(study) if key in rates(study.baseline, True)]
    if not keys:
        return "", []
    each = study.compared(Target(keys[0], occurring(study.result), every_class=True))
    return keys[0], sorted(
        (one for one in each if not math.isnan(one.difference)), key=lambda one: (not one.significant, one.difference)
    )


def compared_metrics(study: Study) -> "list[Comparison]":
    assert study.baseline is not None
    keys = [
        key for section in study.result._metric_tables() for key in section.keys if key in rates(study.baseline, False)
    ]
    minor = ("npv", "fpr", "fnr", "f2", "f0.5", "kappa", "ece")
    each = [study.compared(Target(key))[0] for key in keys if key not in minor and not key.startswith("mar")]
    return [one for one in each if not math.isnan(one.difference)]


def _comparison(study: Study) -> Iterator[Section]:
    assert study.main_comparison is not None
    header = ["", "This model", "Baseline", "Difference", f"{100 * study.settings.confidence:g}% interval", "p", "", ""]
    rows = [_comparison_row(describe(one.metric).title, one.metric, one) for one in compared_metrics(study)]
    theirs = None if study.baseline is None else study.baseline.threshold
    own_threshold = "The baseline has its own threshold, by the same rule"
    own_threshold += "." if isinstance(theirs, tuple) else f": {threshold_text(theirs)}."
    yield Section("Against the baseline", header, rows, "<>>>>><<", own_threshold if study.choice else "")
    key, each = compared_classes(study)
    if len(each) > 1:
        listed = each if len(each) <= _CLASSES_COMPARED else [one for one in each if one.difference][:_CLASSES_COMPARED]
        rows = [_comparison_row(printable(one.metric[len(key) + 1 : -1]), key, one) for one in listed]
        changed = sum(one.significant for one in each)
        note = f"{changed:,} of {len(each):,} classes differ. Only p is corrected for their number (Holm)."
        yield Section(
            f"{describe(key).title} of classes against the baseline",
            header,
            rows,
            "<>>>>><<",
            note + " The rest are in the JSON." * (len(each) > len(rows)),
        )
    yield Section(study.main_comparison.verdict)


def slice_keys(part: Slice) -> list[str]:
    """As many metrics as fit a table."""
    minor = ("accuracy", "specificity", "f1") if "roc_auc" in part.intervals else ()
    return [key for key in part.intervals if key not in minor][:4]


def slice_table(name: str, parts: dict[str, Slice]) -> Section:
    first = next(iter(parts.values()))
    keys = slice_keys(first)
    header = ["", *(describe(size).title for size in first.result._sizes())]
    header += [
        heading
        for key in keys
        for heading in (describe(key).title, f"{100 * first.intervals[key].confidence:g}% interval")
    ]
    rows = [
        [
            printable(value),
            *map(amount, part.result._sizes().values()),
            *(cell for key in keys for cell in (decimal(part.intervals[key].value), bounds(part.intervals[key], 2))),
        ]
        for value, part in parts.items()
    ]
    few = any(part.intervals[key].few for part in parts.values() for key in keys)
    return Section(f"By {printable(name)}", header, rows, note=FEW_NOTE * few)


def study_tables(study: Study, normalize: Literal["row", "column"] | None) -> list[Section]:
    sections = study.result._tables(normalize)
    if study.with_intervals:
        sections = [_with_intervals(section, study) for section in sections]
    sections += study.choice._tables() if study.choice else []
    sections += study.result.calibration()._sections() if study.with_calibration else []
    sections += study.errors._sections() if study.with_errors else []
    sections += [slice_table(name, parts) for name, parts in study.slices.items()]
    sections += _comparison(study) if study.baseline is not None else []
    if study.gates:
        sections.append(Section("Requirements"))
        sections += [
            Section("", note=f"{'passed' if gate.passed else 'FAILED'}  {printable(gate.rule)}: {gate.detail}")
            for gate in study.gates
        ]
    return [*sections, Section("", note=study.signature, apart=True)]
