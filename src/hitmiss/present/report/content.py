"""What the report says about a study, as texts and numbers ready for its template."""

import base64
import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from hitmiss.analysis.detector_errors import DetectionErrors
from hitmiss.analysis.study import Study
from hitmiss.analysis.targets import Target, occurring, rates
from hitmiss.analysis.uncertainty.comparison import Comparison, p_text
from hitmiss.analysis.uncertainty.intervals import Interval
from hitmiss.core.confusion import ratio
from hitmiss.core.matrix import most_confused
from hitmiss.core.metrics import split_average
from hitmiss.core.summary import shown
from hitmiss.core.wording import amount, decimal, printable
from hitmiss.detectors.result import DetectionResult
from hitmiss.present import study_tables
from hitmiss.present.pictures import scene, with_pictures
from hitmiss.present.report.words import Words
from hitmiss.present.series import main_class_metric, weakest_first
from hitmiss.readers.files import PathLike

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
_MOST_CARDS, _MOST_CLASS_ROWS, _MOST_IN_MATRIX, _GALLERY, _PICTURE_SIDE = 4, 2500, 21, 12, 640


class Cell(NamedTuple):
    """`order` is what the table is sorted by, and `interval` is drawn beside the text."""

    text: str
    order: float | None = None
    interval: Interval | None = None
    tone: str = ""


class Table(NamedTuple):
    header: list[str]
    rows: list[list[Cell]]
    texts: int = 1  # how many of the first columns hold words


def _number(key: str, value: float, interval: Interval | None = None) -> Cell:
    return Cell("\u2013", None) if math.isnan(value) else Cell(shown(key, value), value, interval)


def _short(threshold: float) -> str:
    """The explorer and the signature have every digit."""
    return f"{threshold:.5g}" if float(f"{threshold:.5g}") == threshold else f"\u2248{threshold:.4g}"


def _text(value: object) -> Cell:
    return Cell(printable(value))


class Content:
    def __init__(self, study: Study, words: Words, images: PathLike | None) -> None:
        self.study, self.result, self.words, self._images = study, study.result, words, images

    @property
    def sizes(self) -> str:
        sizes = self.result._sizes() | (
            {} if self.result.task == "binary" else {"classes": len(occurring(self.result))}
        )
        parts = [self.words.count(name, size) for name, size in sizes.items()]
        if isinstance(self.result, DetectionResult):
            parts.append(f"{self.result.protocol}, IoU {self.result._protocol.iou_text}")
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
        return self.words("at_threshold", threshold=_short(own)) if own is not None else ""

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
        names = weakest_first(result)[:_MOST_CLASS_ROWS]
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
                _text(name),
                _number("support", own["support"]),
                *(_number(key, own[key], intervals[name] if key == main else None) for key in keys),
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
                _number(one.metric, one.value),
                _number(one.metric, one.baseline),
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
            [Cell(self.words.title(key)), _number(key, choice.metrics[key]), _number(key, choice.expected[key])]
            for key in choice._keys_shown
        ]
        return Table(["", self.words("on_this_data"), self.words("expected")], rows)

    @cached_property
    def errors(self) -> Any:
        return self.study.errors if self.result.task == "detection" or self.result._metrics["accuracy"] >= 0 else None

    @property
    def matrix(self) -> dict[str, Any] | None:
        is_detector = isinstance(self.errors, DetectionErrors)
        if len(self.result._names) > _MOST_CLASS_ROWS or (
            self.result.task == "binary" and self.result.threshold is not None
        ):
            return None
        if (matrix := self.errors._decisions.matrix if is_detector else self.result.confusion) is None:
            return None
        kept = most_confused(matrix, _MOST_IN_MATRIX, keep_last=is_detector)
        counts = matrix.counts[np.ix_(kept, kept)]
        shares = np.nan_to_num(ratio(counts, matrix.counts[kept].sum(axis=1, keepdims=True)))
        names = [printable(matrix.labels[place]) for place in kept]
        names[-1] = self.words("background") if is_detector else names[-1]
        cells = [
            [(amount(count) if count else "", round(share, 2)) for count, share in zip(*row, strict=True)]
            for row in zip(counts.tolist(), shares.tolist(), strict=True)
        ]
        return {
            "names": names,
            "cells": cells,
            "is_part": len(kept) < len(matrix.labels),
            "turned": len(kept) > 4 and max(map(len, names)) > 4,
        }

    @property
    def error_scope(self) -> str:
        found = self.errors
        at = (
            self.words("at_own_thresholds")
            if isinstance(found.threshold, tuple)
            else self.words("at_threshold", threshold=_short(found.threshold))
        )
        return f"{at}{self.words('best_f1') if self.result.threshold is None else ''}, IoU {found.iou:g}"

    @property
    def error_lists(self) -> dict[str, Table]:
        found, words, tables = self.errors, self.words, {}

        def table(headings: tuple[str, ...], rows: list[list[Cell]], texts: int) -> Table:
            return Table(list(map(words, headings)), rows[:10], texts)

        if isinstance(found, DetectionErrors):
            worst = [[_text(one.image), *(_number("tp", count) for count in one[1:])] for one in found.worst_images]
            suspects = [
                [
                    _text(one.image),
                    _text(one.label),
                    Cell(f"{one.score:.3f}"),
                    Cell(one.box_text),
                ]
                for one in found.missing_labels
            ]
            tables["worst_images"] = table(
                ("image", "hits", "false_alarms", "missed"), [] if self.gallery else worst, 1
            )
            tables["missing_labels"] = table(("image", "class", "score", "box"), suspects, 2)
        elif found is not None:
            has_ids = any(one.id is not None for one in found.mistakes)
            rows = [
                [
                    _text(one.id if has_ids else one.row),
                    _text(one.truth),
                    _text(one.predicted),
                    _number("threshold", one.score),
                ]
                for one in found.mistakes
            ]
            tables["mistakes"] = table(("id" if has_ids else "row", "truth", "predicted", "score"), rows, 3)
        pairs = [
            [_text(one.truth), _text(one.predicted), _number("tp", one.times)]
            for one in (found.confusions if found else ())
        ]
        tables["confusions"] = table(("truth", "predicted", "count"), pairs, 2)
        return {name: one for name, one in tables.items() if one.rows}

    @cached_property
    def gallery(self) -> list[dict[str, Any]]:
        if not isinstance(found := self.errors, DetectionErrors):
            return []
        images = with_pictures(found._decisions.dataset.images, self._images)
        pictured = [
            (place, counts)
            for place, counts in zip(found._worst_places, found.worst_images, strict=True)
            if images.files[place]
        ]
        scenes = [
            (counts, scene(found._decisions, images, place, _PICTURE_SIDE)) for place, counts in pictured[:_GALLERY]
        ]
        return [
            {"counts": counts, "scene": one, "source": base64.b64encode(one.jpeg()).decode()} for counts, one in scenes
        ]

    @property
    def slices(self) -> Mapping[str, Table]:
        tables = {}
        for name, parts in self.study.slices.items():
            first = next(iter(parts.values()))
            keys = study_tables.slice_keys(first)
            rows = [
                [
                    _text(value),
                    *(_number("rows", size) for size in part.result._sizes().values()),
                    *(_number(key, part.intervals[key].value, part.intervals[key]) for key in keys),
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
