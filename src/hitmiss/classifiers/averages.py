"""Per-class values and their averages, for multiclass and multilabel results."""

import math
from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hitmiss.classifiers.rows import NO_SCORES, ClassifierResult
from hitmiss.core import threads
from hitmiss.core.arrays import Array, Floats, Mask, Scores
from hitmiss.core.confusion import COUNTS, Confusion, Value, check_beta, ratio, with_beta
from hitmiss.core.errors import InputError
from hitmiss.core.findings import Finding, undefined
from hitmiss.core.imbalance import auc_findings
from hitmiss.core.metrics import AVERAGES, describe, fbeta_key, fbeta_of
from hitmiss.core.ranking import AREA_METRICS, Ranking
from hitmiss.core.summary import Section, class_section, shown
from hitmiss.core.wording import listing, quoted

AVERAGED_RATES = ("precision", "recall", "specificity", "npv", "fpr", "fnr", "f1", "f2", "f0.5")
AVERAGED_AREAS = ("roc_auc", "average_precision")
# Enough neighbouring columns to use the cache lines that reading one would fetch anyway.
_COLUMNS_AT_ONCE = 16


def mean_over(values: Floats, included: Mask, weights: Array | float = 1.0) -> Value:
    """The mean along the last axis, over the classes `included`."""
    shares = np.where(included, weights, 0.0)
    return ratio((np.where(included, values, 0.0) * shares).sum(axis=-1), shares.sum(axis=-1))


def average_rate(counts: Confusion, key: str, average: str, pool_absent: bool) -> Value:
    """An average over the last axis of `counts`. With `pool_absent`, micro counts every class's rejections."""
    occurs = counts.tp + counts.fp + counts.fn > 0
    if average == "micro":
        pooled = {name: (counts[name] * (occurs | pool_absent)).sum(axis=-1) for name in COUNTS}
        return Confusion(**pooled)[key]
    values = counts[key]
    if key in ("precision", "recall") or fbeta_of(key):
        values = np.nan_to_num(values)
    return mean_over(values, occurs & ~np.isnan(values), counts.support if average == "weighted" else 1.0)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class AveragedResult(ClassifierResult):
    """Each class is scored against all the others."""

    def fbeta(self, beta: float, average: str = "macro") -> float:
        """Any F score, averaged over the classes: `macro`, `micro` or `weighted`."""
        if average not in AVERAGES:
            raise InputError(f"Unknown average {quoted(average)}. Choose from {listing(AVERAGES)}.")
        return self._average_rate(fbeta_key(check_beta(beta)), average)

    @abstractmethod
    def _is_class(self, index: int) -> Mask: ...

    @property
    @abstractmethod
    def _truth_matrix(self) -> Mask: ...

    @property
    @abstractmethod
    def _support(self) -> Array: ...

    @property
    @abstractmethod
    def _counts(self) -> Confusion | None:
        """With an entry for each class."""

    @property
    def _rate_keys(self) -> tuple[str, ...]:
        return with_beta(AVERAGED_RATES, self._beta)

    def _average_rate(self, key: str, average: str) -> float:
        if self._counts is None:
            return math.nan
        return float(average_rate(self._counts, key, average, pool_absent=self.task == "multilabel"))

    def _class_ranking(self, index: int) -> Ranking:
        values, own_type = self._scores
        column = Scores(np.ascontiguousarray(values[:, index]), own_type)
        return Ranking(column, self._is_class(index), self._rows.weights)

    @cached_property
    def _class_areas(self) -> dict[str, Floats]:
        if self._snapshot is None:
            return {key: np.full(len(self._labels), np.nan) for key in AREA_METRICS}
        values, own_type = self._scores
        weights = self._rows.weights
        step = max(1, min(_COLUMNS_AT_ONCE, len(self._labels) // (2 * threads.thread_count())))

        def areas_from(first: int) -> list[dict[str, float]]:
            columns = np.ascontiguousarray(values[:, first : first + step].T)
            return [
                Ranking(Scores(column, own_type), self._is_class(index), weights, threaded=False).areas
                for index, column in enumerate(columns, first)
            ]

        blocks = threads.each(areas_from, range(0, len(self._labels), step), values.size)
        return {key: np.array([areas[key] for block in blocks for areas in block]) for key in AREA_METRICS}

    @cached_property
    def _pooled_areas(self) -> dict[str, float]:
        if self._snapshot is None:
            return dict.fromkeys(AREA_METRICS, math.nan)
        return self._pooled_ranking().areas

    def _pooled_ranking(self) -> Ranking:
        values, own_type = self._scores
        weights = None if self._rows.weights is None else np.repeat(self._rows.weights, len(self._labels))
        return Ranking(Scores(values.reshape(-1), own_type), self._truth_matrix.reshape(-1), weights)

    @property
    def _has_areas(self) -> Mask:
        """The classes with both positives and negatives."""
        return ~np.isnan(self._class_areas["roc_auc"])

    def _average_area(self, key: str, average: str) -> float:
        if average == "micro":
            return self._pooled_areas[key]
        weights = self._support if average == "weighted" else 1.0
        return float(mean_over(self._class_areas[key], self._has_areas, weights))

    def _averages(self) -> dict[str, float]:
        rates = {f"{key}_{way}": self._average_rate(key, way) for key in self._rate_keys for way in AVERAGES}
        areas = {f"{key}_{way}": self._average_area(key, way) for key in AVERAGED_AREAS for way in AVERAGES}
        return rates | areas

    def __getattr__(self, name: str) -> float:
        # One average should not cost all the others; pooling the classes is the slow part.
        key, _, average = name.rpartition("_")
        if average in AVERAGES and key in AVERAGED_AREAS:
            return self._average_area(key, average)
        if average in AVERAGES and key in AVERAGED_RATES:
            return self._average_rate(key, average)
        return super().__getattr__(name)

    def _area_chance(self) -> dict[str, float]:
        prevalence = self._support / self._rows.total
        mean = float(mean_over(prevalence, (prevalence > 0) & (prevalence < 1)))
        return {"roc_auc_macro": 0.5, "average_precision_macro": mean}

    def _class_columns(self) -> dict[str, Array]:
        keys, counts = (*COUNTS, *self._rate_keys, "mcc"), self._counts
        rates = {key: np.full(len(self._labels), np.nan) if counts is None else counts[key] for key in keys}
        return {"support": self._support, **rates, **self._class_areas}

    def _explanations(self) -> list[Finding]:
        findings, explained = [], np.zeros(len(self._labels), bool)

        def tell(affected: Mask, template: str) -> None:
            if affected.any():
                names = listing([self._labels[index] for index in np.flatnonzero(affected)], most=10)
                findings.append(undefined(template.replace("CLASSES", names)))

        if (counts := self._counts) is not None:
            unseen, unpredicted = counts.support == 0, counts.tp + counts.fp == 0
            explained = unseen & unpredicted
            tell(explained, "Left out of the averages, being in neither the truth nor the predictions: CLASSES.")
            tell(unpredicted & ~unseen, "Never predicted, so precision is undefined and averaged as 0: CLASSES.")
            tell(unseen & ~unpredicted, "Not in the truth, so recall is undefined and averaged as 0: CLASSES.")
            tell(counts.tn + counts.fp == 0, "True of every row, so specificity is undefined and left out: CLASSES.")
            tell(counts.tn + counts.fn == 0, "Predicted for every row, so NPV is undefined and left out: CLASSES.")
        if self._snapshot is None:
            return [*findings, NO_SCORES]
        lacking = ~self._has_areas & ~explained
        tell(lacking, "Left out of the averages of ROC AUC and AP, which need positives and negatives: CLASSES.")
        auc, precision = (self._average_area(key, "macro") for key in AVERAGED_AREAS)
        return findings + auc_findings(auc, precision, self._area_chance()["average_precision_macro"])

    def _class_tables(self) -> list[Section]:
        columns = {"support": "Support"}
        if self._counts is not None:
            rates = with_beta(("precision", "recall", "specificity", "f1"), self._beta)
            columns |= {key: describe(key).title for key in rates}
        if self._snapshot is not None:
            columns |= {"roc_auc": "ROC AUC", "average_precision": "AP"}
        if isinstance(self.threshold, tuple):
            columns["threshold"] = "Threshold"
        table = class_section(self._classes, columns, "average_precision" if self._counts is None else "f1")
        cells = {key: shown(key, value) for key, value in self._metrics.items()}
        averages = [[f"{way} average", *(cells.get(f"{key}_{way}", "") for key in columns)] for way in AVERAGES]
        return [table._replace(rows=[*table.rows, [""] * len(table.header), *averages])]
