"""A study as a document: in brief for the terminal and notebooks, and in full for a page.

Both are made of the same tables, so that they cannot disagree.
"""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal

from hitmiss.core.document import Cell, Document, Number, Section, Text, document_of, message
from hitmiss.core.findings import Finding
from hitmiss.core.thresholds import threshold_text
from hitmiss.core.wording import amount, said
from hitmiss.metrics.lookup import describe
from hitmiss.results.faces import result_of
from hitmiss.results.tables import class_table, fold_table, metric_rows, result_tables
from hitmiss.stats.targets import Target
from hitmiss.studies.analysis import Analysis
from hitmiss.tasks.evaluation import Evaluation

if TYPE_CHECKING:
    from hitmiss.stats.comparison import Comparison

_CLASSES_COMPARED, _MOST_CARDS, _MOST_SLICE_COLUMNS = 12, 4, 4
MOST_CLASS_ROWS = 2500
# Each follows from a metric that is compared, or is close to one.
_MINOR = ("npv", "fpr", "fnr", "f2", "f0.5", "kappa")


def _comparison(analysis: Analysis) -> Document:
    evaluation, baseline = analysis.evaluation, analysis.baseline
    if baseline is None:
        return []
    from hitmiss.stats.comparison import comparison_table

    shown = [key for _, keys in evaluation.layout.tables for key in keys if not describe(key).is_count]
    keys = [key for key in shown if evaluation.asked or not (key in _MINOR or key.startswith("mar"))]
    each = [analysis.compared(target)[0] for target in map(Target, keys) if analysis.can_compare(target)]
    notes: list[Text] = []
    if evaluation.tuning and baseline.tuning and evaluation.tuning[:3] == baseline.tuning[:3]:
        key = "baseline_thresholds" if isinstance(baseline.threshold, tuple) else "baseline_threshold"
        notes.append(message(key, threshold=threshold_text(baseline.threshold)))
    defined: list[tuple[Text, Comparison]] = [
        (describe(one.metric).label, one) for one in each if not math.isnan(one.difference)
    ]
    return [comparison_table("comparison", message("comparison"), defined, notes)]


def _class_comparison(analysis: Analysis) -> Document:
    """Clear changes come first, and the largest losses first among equals."""
    key, by_class = analysis.class_comparison
    each: list[tuple[Text, Comparison]] = [
        (name, one) for name, one in by_class.items() if not math.isnan(one.difference)
    ]
    if len(each) < 2:
        return []
    from hitmiss.stats.comparison import comparison_table

    each.sort(key=lambda item: (not item[1].significant, item[1].difference))
    listed = (
        each if len(each) <= _CLASSES_COMPARED else [item for item in each if item[1].difference][:_CLASSES_COMPARED]
    )
    rest = message("rest_in_json") if len(each) > len(listed) else ""
    note = message("classes_differ", count=sum(one.significant for _, one in each), all=amount(len(each)), rest=rest)
    notes: list[Text] = [rest] * bool(rest) if each[0][1].outcome == "untested" else [note]
    return [
        comparison_table("class_comparison", message("class_comparison", metric=describe(key).label), listed, notes)
    ]


def _verdict(analysis: Analysis) -> Document:
    if (main := analysis.main_comparison) is None:
        return []
    from hitmiss.stats.comparison import verdict_of

    notes = [message(f"{role}_is", name=label) for role, label in analysis.labels.items()]
    return [Section("verdict", verdict_of(main), notes=notes)]


def _gaps(analysis: Analysis, slicing: str, keys: list[str]) -> Iterator[Section]:
    every = analysis.gaps[slicing]
    if not (gaps := {name: every[name] for name in (*keys, *analysis.gated_in_slices) if name in every}):
        return
    rows: list[list[Cell]] = [
        [
            name if "[" in name else describe(name).label,
            gap.highest,
            gap.lowest,
            Number(gap.difference, interval=gap),
            Number(gap.p, "p"),
        ]
        for name, gap in gaps.items()
    ]
    name, gap = next(iter(gaps.items()))
    metric, parts = describe(name.partition("[")[0]), analysis.slices[slicing]
    weakest = min((gap.lowest, gap.highest), key=lambda value: metric.merit(parts[value].intervals[name].value))
    key = "weakest_slice_unclear" if gap.p >= 1 - gap.confidence else "weakest_slice"
    notes: list[Text] = [message(key, metric=rows[0][0], name=weakest), message("gaps_note")]
    header: list[Text] = ["", *map(message, ("highest", "lowest", "gap")), "p"]
    yield Section("slices", message("gaps_by", name=slicing), header, rows, notes)


def _slices(analysis: Analysis) -> Iterator[Section]:
    evaluation = analysis.evaluation
    for name, parts in analysis.slices.items():
        keys = evaluation.defined(evaluation.layout.slice_columns)[: None if evaluation.asked else _MOST_SLICE_COLUMNS]
        rows: list[list[Cell]] = []
        for value, (part, intervals, *_) in parts.items():
            sizes = [Number(size, "count") for size in part.sizes.values()]
            rows.append([value, *sizes, *(Number(intervals[key].value, interval=intervals[key]) for key in keys)])
        header: list[Text] = ["", *(describe(key).label for key in (*evaluation.sizes, *keys))]
        yield Section("slices", message("by", name=name), header, rows, corner=name)
        yield from _gaps(analysis, name, keys)
        if changes := [(value, part.change) for value, part in parts.items() if part.change]:
            from hitmiss.stats.comparison import comparison_table

            title = message("slices_compared", metric=describe(changes[0][1].metric).label, name=name)
            yield comparison_table("slices", title, changes, [message("slices_uncorrected")])._replace(corner=name)


def _choice(analysis: Analysis) -> Document:
    """Its findings stand with the study's, and each class's threshold in the table of classes."""
    if analysis.choice is None:
        return []
    table = document_of(analysis.choice)[0]._replace(notes=())
    return [
        table._replace(header=["", message("on_validation_data"), *table.header[2:]]) if analysis.validated else table
    ]


def study_tables(analysis: Analysis, normalize: Literal["row", "column"] | None = None) -> Document:
    evaluation, request = analysis.evaluation, analysis.request
    gates = [
        message("gate_passed" if gate.passed else "gate_failed", rule=gate.rule, detail=gate.detail)
        for gate in sorted(analysis.gates, key=lambda gate: gate.passed)
    ]
    return [
        *_verdict(analysis),
        *[Section("gates", message("requirements"), notes=gates)] * bool(gates),
        *_comparison(analysis),
        *result_tables(evaluation, analysis if request.intervals else None, normalize),
        *_choice(analysis),
        *(document_of(result_of(evaluation).calibration()) if request.calibration else ()),
        *(document_of(analysis.errors) if request.errors else ()),
        *_class_comparison(analysis),
        *_slices(analysis),
        Section("signature", notes=[analysis.signature]),
    ]


def with_findings(document: Document, findings: list[Finding]) -> Document:
    """Warnings follow the answer, ahead of the tables. Notes come last, before the signature."""
    lead = sum(section.id in ("verdict", "gates") for section in document)
    warnings, notes = (
        [Section(id, message(id), notes=texts)]
        if (
            texts := [
                said(str(one), "coded", text=one.message, code=one.code) for one in findings if one.severity == kind
            ]
        )
        else []
        for id, kind in (("warnings", "warning"), ("findings", "note"))
    )
    return [*document[:lead], *warnings, *document[lead:-1], *notes, document[-1]]


def card_keys(evaluation: Evaluation) -> list[str]:
    keys = evaluation.defined(evaluation.layout.cards)
    return (keys if evaluation.asked else keys[:_MOST_CARDS]) or [evaluation.layout.headlines[0]]


def _all_classes(analysis: Analysis) -> Document:
    """Weakest first, with the interval of their main metric and its change from the baseline."""
    evaluation, main = analysis.evaluation, analysis.evaluation.class_headline
    if not (evaluation.layout.class_columns and (names := evaluation.weakest_first[:MOST_CLASS_ROWS])):
        return []
    keys = evaluation.defined_of_classes(dict.fromkeys(["support", main, *evaluation.layout.class_columns]))
    table = class_table(evaluation, names, keys, {main: analysis.class_intervals(main)})
    key, changes = analysis.class_comparison
    if not changes:
        return [table]
    from hitmiss.stats.comparison import change_cells

    header = [*table.header, message("against_baseline", metric=describe(key).label), message("p_corrected"), ""]
    rows = [
        [*row, *change_cells(changes[name], with_interval=False)] for row, name in zip(table.rows, names, strict=True)
    ]
    return [table._replace(header=header, rows=rows)]


def page_tables(analysis: Analysis) -> Document:
    evaluation = analysis.evaluation
    has_errors = evaluation.at_working_threshold().has_counts
    return [
        *_verdict(analysis),
        Section("cards", rows=metric_rows(evaluation, card_keys(evaluation), analysis)),
        *_choice(analysis),
        *_comparison(analysis),
        *fold_table(evaluation),
        *_all_classes(analysis),
        *_slices(analysis),
        *(document_of(analysis.errors) if has_errors else ()),
        *(document_of(evaluation.usual_calibration) if evaluation.has_probabilities else ()),
    ]
