"""What the report says about a study, as texts and numbers ready for its template."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from hitmiss.analysis.study import Study
from hitmiss.analysis.targets import Target, occurring, rates
from hitmiss.analysis.uncertainty.comparison import Comparison, p_text
from hitmiss.core.metrics import split_average
from hitmiss.core.wording import decimal, printable
from hitmiss.detectors.result import DetectionResult
from hitmiss.present import study_tables
from hitmiss.present.report.cells import MOST_CLASS_ROWS, Cell, Table, number_cell, short_threshold, text_cell
from hitmiss.present.report.words import Words
from hitmiss.present.series import main_class_metric, weakest_first

_HEADLINES = {
    "binary": ("roc_auc", "average_precision", "precision", "recall", "f1", "accuracy"),
    "multiclass": ("accuracy", "balanced_accuracy", "f1_macro", "roc_auc_macro", "average_precision_macro"),
    "multilabel": ("average_precision_macro", "roc_auc_macro", "f1_macro", "f1_micro", "accuracy"),
    "detection": ("map", "map50", "map75", "precision", "recall"),
}
_CLASS_COLUMNS = (
    "ap",
    "ap50",
    "ap75",
    "f1",
    "precision",
    "recall",
    "specificity",
    "average_precision",
    "roc_auc",
    "threshold",
)
_MOST_CARDS = 4


class Content:
    def __init__(self, study: Study, words: Words) -> None:
        self.study, self.result, self.words = study, study.result, words

    @property
    def sizes(self) -> str:
        sizes = self.result._sizes() | (
            {} if self.result.task == "binary" else {"classes": len(occurring(self.result))}
        )
        parts = [self.words.count(name, size) for name, size in sizes.items()]
        if isinstance(self.result, DetectionResult):
            parts.append(f"{self.result.protocol}, IoU {self.result._protocol._iou_text}")
        elif self.result.task == "binary":
            parts.append(self.words("positive_is", name=printable(self.result._names[1])))
        parts += [self.words("weighted")] * ("|weights:yes" in self.result.signature)
        return " \u00b7 ".join(parts)

    @property
    def threshold(self) -> str:
        """Where the counts come from."""
        own = self.result.threshold
        if isinstance(own, tuple):
            return self.words("at_own_thresholds")
        return self.words("at_threshold", threshold=short_threshold(own)) if own is not None else ""

    @cached_property
    def cards(self) -> list[dict[str, Any]]:
        metrics, single_iou = (
            self.result._metrics,
            isinstance(self.result, DetectionResult) and len(self.result._protocol.iou) == 1,
        )
        keys = [
            key
            for key in _HEADLINES[self.result.task]
            if metrics.get(key, math.nan) >= 0 and not (single_iou and key in ("map50", "map75"))
        ]
        keys = [key for key in keys if key != "map75" or "recall" not in keys][:_MOST_CARDS] or [
            _HEADLINES[self.result.task][0]
        ]
        ranked = ("map", "roc_auc", "average_precision")
        return [
            {
                "key": key,
                "interval": self.study.interval(key),
                "chance": self.result.chance.get(key),
                "at": "" if key.startswith(ranked) else self.threshold,
            }
            for key in keys
        ]

    @property
    def verdict(self) -> tuple[str, str] | None:
        if (one := self.study.main_comparison) is None:
            return None
        numbers = {name: f"{getattr(one, name):+.4f}" for name in ("difference", "low", "high")}
        return one.outcome, self.words(
            f"verdict_{one.outcome}",
            metric=self.words.title(one.metric),
            level=self.level,
            p=p_text(one.p, "p "),
            **numbers,
        )

    @property
    def level(self) -> str:
        return f"{100 * self.study.settings.confidence:g}%"

    @property
    def weakest(self) -> list[tuple[str, str]]:
        key, names = main_class_metric(self.result), weakest_first(self.result)
        return (
            [(printable(name), decimal(self.result._classes[name][key], 3)) for name in names[:5]]
            if len(names) > 2
            else []
        )

    @property
    def class_metric(self) -> str:
        return main_class_metric(self.result)

    @cached_property
    def classes(self) -> Table | None:
        result, main = self.result, self.class_metric
        names = weakest_first(result)[:MOST_CLASS_ROWS]
        if result.task == "binary" or not names:
            return None
        first = result._classes[names[0]]
        keys = [
            key
            for key in dict.fromkeys((main, *_CLASS_COLUMNS))
            if key in first and not all(math.isnan(result._classes[name][key]) for name in names)
        ]
        keys = [
            key
            for key in keys
            if not (key in ("ap50", "ap75") and isinstance(result, DetectionResult) and len(result._protocol.iou) == 1)
        ]
        intervals = self.study.class_intervals(main)
        rows = [
            [
                text_cell(name),
                number_cell("support", own["support"]),
                *(number_cell(key, own[key], intervals[name] if key == main else None) for key in keys),
            ]
            for name, own in ((name, result._classes[name]) for name in names)
        ]
        support = self.words("objects" if result.task == "detection" else "rows")
        header = [self.words("class"), support, *map(self.words.title, keys)]
        if self.study.baseline is not None and main in rates(self.study.baseline, True):
            changes = dict(
                zip(
                    occurring(result),
                    self.study.compared(Target(main, occurring(result), every_class=True)),
                    strict=True,
                )
            )
            header += [self.words("against_baseline"), self.words("p_corrected")]
            rows = [row + self._change(changes[name])[::2] for row, name in zip(rows, names, strict=True)]
        return Table(header, rows)

    def _change(self, one: Comparison) -> list[Cell]:
        if math.isnan(one.difference):
            return [Cell("\u2013")] * 3
        told = f" {self.words(one.outcome)}" if one.significant else ""
        return [
            Cell(f"{one.difference:+.4f}{told}", one.difference, tone=one.outcome),
            Cell(f"{one.low:+.4f} \u2026 {one.high:+.4f}"),
            Cell(p_text(one.p), one.p),
        ]

    @property
    def comparison(self) -> Table | None:
        if self.study.baseline is None:
            return None
        rows = [
            [
                Cell(self.words.title(one.metric)),
                number_cell(one.metric, one.value),
                number_cell(one.metric, one.baseline),
                *self._change(one),
                Cell(study_tables.short_method(one.method)),
            ]
            for one in study_tables.compared_metrics(self.study)
        ]
        return Table(
            [
                "",
                *map(self.words, ("this_model", "baseline", "difference")),
                self.words("interval", level=self.level),
                "p",
                self.words("method"),
            ],
            rows,
        )

    @property
    def choice(self) -> Table | None:
        if (choice := self.study.choice) is None:
            return None
        rows = [
            [Cell(self.words.title(key)), number_cell(key, choice.metrics[key]), number_cell(key, choice.expected[key])]
            for key in choice._keys_shown
        ]
        return Table(["", self.words("on_this_data"), self.words("expected")], rows)

    @property
    def slices(self) -> Mapping[str, Table]:
        tables = {}
        for name, parts in self.study.slices.items():
            first = next(iter(parts.values()))
            keys = study_tables.slice_keys(first)
            rows = [
                [
                    text_cell(value),
                    *(number_cell("rows", size) for size in part.result._sizes().values()),
                    *(number_cell(key, part.intervals[key].value, part.intervals[key]) for key in keys),
                ]
                for value, part in parts.items()
            ]
            tables[printable(name)] = Table(
                [printable(name), *map(self.words, first.result._sizes()), *map(self.words.title, keys)], rows
            )
        return tables

    @property
    def calibration(self) -> Any:
        return self.result.calibration() if self.result._has_probabilities else None

    @property
    def glossary(self) -> list[dict[str, Any]]:
        """Every overall metric that is defined, with the averages of one metric side by side."""
        rows: dict[str, dict[str, str]] = {}
        for key in rates(self.result, per_class=False):
            base, average = split_average(key)
            if not math.isnan(self.result._metrics[key]):
                rows.setdefault(base, {})[average] = decimal(self.result._metrics[key])
        return [{"key": key, "values": values} for key, values in rows.items()]
