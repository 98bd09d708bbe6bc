"""A classifier's metrics on resamples of its rows, or of its groups."""

from functools import cached_property
from typing import TypeAlias

import numpy as np

from hitmiss.analysis.uncertainty.ranked_rows import RankedRows
from hitmiss.analysis.uncertainty.replicates import Basis, Replicates, basis_of
from hitmiss.analysis.uncertainty.resampling import Resampler
from hitmiss.classifiers.averages import average_rate, mean_over
from hitmiss.classifiers.binary import BinaryResult
from hitmiss.classifiers.multiclass import MulticlassResult, agreement
from hitmiss.classifiers.multilabel import MultilabelResult
from hitmiss.core.arrays import Array, Floats, Rows
from hitmiss.core.calibration import CALIBRATION_METRICS, USUAL_BINS, bin_edges, calibration_error
from hitmiss.core.confusion import COUNTS, Confusion, ratio
from hitmiss.core.curves import INTERPOLATIONS
from hitmiss.core.metrics import split_average, top_k_of
from hitmiss.core.progress import tracked
from hitmiss.core.ranking import AREA_METRICS

Classified: TypeAlias = BinaryResult | MulticlassResult | MultilabelResult

_RULES = {key: rule for rule, key in INTERPOLATIONS.items()} | {"roc_auc": "step"}
# The rows of which each rate is a share: those that have a class, or lack it, in the truth or as predicted.
SHARES = {
    "recall": ("truth", True),
    "fnr": ("truth", True),
    "specificity": ("truth", False),
    "fpr": ("truth", False),
    "precision": ("predicted", True),
    "npv": ("predicted", False),
}
_WITHOUT_KERNEL = ("roc_auc_ovo", "partial_auc", "partial_auc_corrected")


class ClassifierReplicates(Replicates):
    def __init__(self, result: Classified, resampler: Resampler) -> None:
        super().__init__(resampler)
        self.result, self.weights, self.size = result, result._rows.weights, len(result._labels)
        groups = result._rows.groups
        self.groups: Rows | None = None if groups is None else groups.codes.astype(np.int32)
        self.unit_name = "rows" if groups is None else "groups"
        self._bases: dict[object, Basis] = {}

    @cached_property
    def units(self) -> Rows:
        return np.arange(self.result._rows.count_of_rows, dtype=np.int32) if self.groups is None else self.groups

    def _sums(self, rows: Array | slice, keys: Array, key_count: int, values: Array | None = None) -> Floats:
        if self.weights is not None:
            values = self.weights[rows] if values is None else values * self.weights[rows]
        return self.resampler.sums(self.units[rows], keys, key_count, values)

    def _mean(self, values: Array) -> Floats:
        return np.asarray(ratio(self._sums(slice(None), np.zeros(len(values), np.int32), 1, values)[:, 0], self._total))

    @cached_property
    def _total(self) -> Floats:
        return self._sums(slice(None), np.zeros(len(self.units), np.int32), 1)[:, 0]

    @cached_property
    def _counts(self) -> Confusion:
        """[resample, class]"""
        result, size = self.result, self.size
        if isinstance(result, MultilabelResult):
            truth, given = result._truth, result._decisions
            assert given is not None
            rows, classes = np.nonzero(truth | given)
            kinds = truth[rows, classes] + 2 * given[rows, classes] - 1
            fn, fp, tp = self._sums(rows, classes + size * kinds, 3 * size).reshape(-1, 3, size).swapaxes(0, 1)
            total = self._total
        else:
            true, said = result._true_classes, result._predicted_classes
            wrong = np.flatnonzero(true != said)
            tp, fn = (
                self._sums(slice(None), true + np.int32(size) * (true != said), 2 * size)
                .reshape(-1, 2, size)
                .swapaxes(0, 1)
            )
            fp, total = self._sums(wrong, said[wrong], size), (tp + fn).sum(axis=1)
        rest = total[:, None] - tp - fp - fn
        return Confusion(tp=tp, fp=fp, fn=fn, tn=np.where(rest > 1e-12 * total[:, None], rest, 0))

    @cached_property
    def _binary_rows(self) -> RankedRows:
        assert isinstance(self.result, BinaryResult)
        return RankedRows(self.result._scores.values, self.result._is_positive, self.weights)

    def ranked_rows(self, index: int) -> RankedRows:
        if isinstance(self.result, BinaryResult):
            return self._binary_rows
        return RankedRows(self._scores[:, index], self.result._is_class(index), self.weights)

    @cached_property
    def _scores(self) -> Array:
        return self.result._scores.values

    def _areas(self, key: str, pooled: bool = False) -> Floats:
        """[resample, class]; a single column for a binary result, and for all classes `pooled`."""
        result = self.result

        def compute() -> Array:
            if pooled and not isinstance(result, BinaryResult):
                weights = None if self.weights is None else np.repeat(self.weights, self.size)
                rows = RankedRows(self._scores.reshape(-1), result._truth_matrix.reshape(-1), weights)
                return np.stack(
                    self.resampler.areas(rows.for_resampling(np.repeat(self.units, self.size)), _RULES[key])
                )[..., 0]
            indices = range(1 if isinstance(result, BinaryResult) else self.size)
            each = (
                self.resampler.areas(self.ranked_rows(index).for_resampling(self.groups), _RULES[key])
                for index in indices
            )
            return np.concatenate([np.stack(both)[..., 0] for both in tracked(each, len(indices), "Classes")], axis=2)

        return np.asarray(self._once((_RULES[key], pooled), compute)[int(key == "roc_auc")])

    def samples(self, key: str, per_class: bool) -> Floats:
        if per_class:
            return self._areas(key) if key in AREA_METRICS else np.asarray(self._counts[key])
        return self._once(key, lambda: np.asarray(self._overall(key)).reshape(-1, 1))

    def _overall(self, key: str) -> Array:
        result, (base, average) = self.result, split_average(key)
        if key in _WITHOUT_KERNEL:
            weights = 1 if self.weights is None else self.weights
            return self.resampler.each(
                int(self.units.max()) + 1, lambda drawn: result._reweighted(drawn[self.units] * weights)._uncommon(key)
            )
        if key in CALIBRATION_METRICS:
            return self._calibration(key)
        if base in AREA_METRICS:
            if average in ("", "micro"):
                return self._areas(base, pooled=bool(average))
            rows, classes = self._members("truth")
            support = self._sums(rows, classes, self.size) if average == "weighted" else 1.0
            return np.asarray(mean_over(self._areas(base), ~np.isnan(self._areas("roc_auc")), support))
        if average:
            return np.asarray(average_rate(self._counts, base, average, pool_absent=result.task == "multilabel"))
        if isinstance(result, BinaryResult):
            return np.asarray(Confusion(**{name: self._counts[name][:, 1] for name in COUNTS})[key])
        if isinstance(result, MulticlassResult) and top_k_of(key) is None:
            return np.asarray(agreement(self._counts)[key])
        return self._mean(result._row_values(key))

    def _calibration(self, key: str) -> Array:
        if key != "ece":
            return self._mean(self.result._row_losses(key))
        scores, hits = (part.reshape(len(self.units), -1) for part in self.result._confidences())
        rows = np.repeat(np.arange(len(scores)), scores.shape[1]) if scores.shape[1] > 1 else slice(None)
        bins = np.searchsorted(bin_edges(USUAL_BINS, self.result._score_type), scores.reshape(-1), "right")
        gaps = self._sums(rows, bins, USUAL_BINS, (scores - hits).reshape(-1))
        return np.asarray(calibration_error(gaps, np.zeros(1), self._total * scores.shape[1]))

    def _members(self, side: str) -> tuple[Array | slice, Array]:
        """The rows that have each class, and those classes."""
        result = self.result
        if isinstance(result, MultilabelResult):
            marks = result._truth if side == "truth" else result._decisions
            rows, classes = np.nonzero(marks if marks is not None else result._truth)
            return rows, classes
        return slice(None), result._true_classes if side == "truth" else result._predicted_classes

    def _basis(self, rows: Array | slice, classes: Array, size: int) -> Basis:
        units = None if self.groups is None else self.groups[rows]
        return basis_of(units, classes, size, None if self.weights is None else self.weights[rows])

    @cached_property
    def _everything(self) -> Basis:
        return self._basis(slice(None), np.zeros(len(self.units), np.int32), 1)

    def _of_classes(self, side: str, having: bool) -> Basis:
        if side not in self._bases:
            self._bases[side] = self._basis(*self._members(side), self.size)
        own, (count, units) = self._bases[side], self._everything
        if having:
            return own
        if isinstance(self.result, BinaryResult):
            return Basis(own.count_of_rows[::-1], own.units[::-1])
        rest = count - own.count_of_rows
        return Basis(rest, np.minimum(rest, units) if self.groups is not None else rest * units / count)

    def basis(self, key: str, per_class: bool) -> Basis:
        base, average = split_average(key)
        is_binary = isinstance(self.result, BinaryResult)
        by_class = per_class or average == "macro" or key in ("balanced_accuracy", "roc_auc_ovo")
        whole = (
            key in ("accuracy", *CALIBRATION_METRICS) if is_binary else self.result.task == "multiclass" or not average
        )
        if whole and not by_class:
            return self._everything
        each = self._of_classes(*SHARES.get(base, ("truth", True)))
        if base in ("roc_auc", "mcc", "kappa"):
            each = Basis(*(np.minimum(a, b) for a, b in zip(each, self._of_classes("truth", False), strict=True)))
        if per_class:
            return each
        if by_class:
            return each.of_mean()
        return (
            each.at(1)
            if is_binary
            else Basis(each.count_of_rows.sum(keepdims=True), np.minimum(each.units.sum(), self._everything.units))
        )

    def is_proportion(self, key: str, per_class: bool) -> bool:
        if key == "accuracy" or top_k_of(key) is not None or key in SHARES:
            return True
        # With one class for each row, these all equal the accuracy.
        return self.result.task == "multiclass" and key in (
            "precision_micro",
            "recall_micro",
            "recall_weighted",
            "f1_micro",
            "f2_micro",
            "f0.5_micro",
        )
