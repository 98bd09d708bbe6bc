"""What intervals and comparisons need from an evaluation: its metrics on resamples, and what they rest on."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np

from hitmiss.core.arrays import Array, Floats, Rows, Value, ratio
from hitmiss.core.keys import key_integers
from hitmiss.core.resampling import Resampler
from hitmiss.metrics.metric import Counts, Metric
from hitmiss.tasks.evaluation import Evaluation


class Basis(NamedTuple):
    """The rows or objects behind a number, with an entry for each class or a single one."""

    count_of_rows: Array
    # As many independent, equal units would say as much if each unit's rows agreed entirely (Kish).
    units: Floats
    members: Array  # how many units there are among those rows

    @property
    def is_plain(self) -> Array:
        """Each row is a unit of its own, and all weigh the same."""
        return np.asarray(np.isclose(self.units, self.count_of_rows, rtol=1e-9))

    def take(self, places: Any) -> "Basis":
        return Basis(*(part[places] for part in self))

    def at(self, index: int) -> "Basis":
        return self.take([index])

    def of_mean(self) -> "Basis":
        """For the mean over the classes, in which the rare ones weigh as much as the common."""
        sizes = self.units[self.units > 0]
        units = np.array([ratio(len(sizes) ** 2, (1 / sizes).sum())])
        return Basis(self.count_of_rows.sum(keepdims=True), units, self.members.sum(keepdims=True))


def basis_of(units: Rows | None, classes: Array, class_count: int, weights: Floats | None = None) -> Basis:
    """Without `units`, each row is one."""
    counts = np.bincount(classes if weights is None else classes[weights > 0], minlength=class_count)
    if units is None and weights is None:
        return Basis(counts, counts.astype(np.float64), counts)
    if units is not None:
        cells = key_integers(units.astype(np.int64) * class_count + classes)
        weights, classes = (
            np.bincount(cells.codes, weights).astype(np.float64),
            np.array(cells.values, np.int64) % class_count,
        )
    assert weights is not None
    totals, squares = (np.bincount(classes, values, class_count) for values in (weights, weights**2))
    return Basis(
        counts, np.nan_to_num(ratio(totals**2, squares)), np.bincount(classes[weights > 0], minlength=class_count)
    )


class Rechosen(NamedTuple):
    thresholds: Floats  # [resample, class], or one column for all classes
    pooled: Counts | None  # at those thresholds, if choosing has counted them already

    def of_classes(self, classes: Array) -> Floats:
        return self.thresholds[:, classes if self.thresholds.shape[1] > 1 else np.zeros_like(classes)]


class Resampled(ABC):
    """The `Statistics` of resamples: each array has an entry for every resample along its first axis."""

    unit_name: str
    # Where a rule chooses the threshold again, `stats` supplies what it chose.
    rechosen: "Callable[[], Rechosen] | None" = None
    is_plain = False  # each row is a unit of its own, and all weigh the same

    def __init__(self, evaluation: Evaluation, resampler: Resampler) -> None:
        self.task, self.resampler = evaluation.task, resampler
        self.groups, self._evaluation = evaluation.groups, evaluation
        # Idle classes are all alike, so the first stands for the rest, and memory follows the data.
        is_idle = evaluation.is_idle
        self.classes = np.flatnonzero(~is_idle | (is_idle.cumsum() == 1))
        self.size = len(self.classes)
        self.columns = np.full(len(is_idle), np.searchsorted(self.classes, is_idle.argmax()), np.int32)
        self.columns[self.classes] = np.arange(self.size)
        self._pool = partial(evaluation.pool, among=self.classes)
        self.in_averages = partial(evaluation.in_averages, among=self.classes)
        self._kept: dict[object, Any] = {}

    @cached_property
    def units(self) -> Rows:
        return self._evaluation.drawn_units

    def once(self, key: object, compute: Callable[[], Any]) -> Any:
        if key not in self._kept:
            self._kept[key] = compute()
        return self._kept[key]

    def samples(self, metric: Metric, classes: list[int] | None) -> Floats:
        """[resample, class], or a single column; NaN where a resample leaves the metric undefined."""
        if classes is not None:
            return np.asarray(metric.per_class(self))[:, self.columns[classes]]
        return np.asarray(self.once(metric.key, lambda: metric.overall(self))).reshape(-1, 1)

    @property
    def method(self) -> str:
        kind = "half-sample bootstrap" if self.resampler.halves else "bootstrap"
        units = self.unit_name if self.groups is None else "groups"
        return f"{kind} of {units} ({self.resampler.count:,} resamples, seed {self.resampler.seed})"

    def counts(self, pooled: bool = False) -> Counts:
        if pooled and self.rechosen and (counts := self.rechosen().pooled):
            return counts
        return self._pool(self.class_counts) if pooled else self.class_counts

    @property
    @abstractmethod
    def class_counts(self) -> Counts: ...

    @abstractmethod
    def ranked(self, key: str, pooled: bool = False) -> Value: ...

    @abstractmethod
    def class_support(self) -> Value: ...

    @abstractmethod
    def basis(self, metric: Metric, per_class: bool) -> Basis: ...

    def is_proportion(self, metric: Metric) -> bool:
        """Whether the metric is the share of its `basis` that has some property."""
        return metric.scale == "proportion"

    def unseen_drop(self, metric: Metric, classes: list[int] | None) -> Floats | float:
        """How much too high the value may be for want of rows that no resample can show, since the data lacks them."""
        return 0

    def has_slow_bias(self, metric: Metric) -> bool:
        return False

    # The rest serves only metrics of rows.

    def coverage(self) -> Value:
        raise NotImplementedError

    def right_share(self) -> Value:
        raise NotImplementedError

    def class_ranks(self) -> Array:
        raise NotImplementedError

    def mean_cost(self) -> Value:
        raise NotImplementedError

    def calibration_gaps(self, key: str) -> Floats:
        """[resample, bin]: the scores less what came true, as a share of all rows."""
        raise NotImplementedError

    def calibration_value(self, key: str) -> Value:
        raise NotImplementedError

    def mean(self, of_rows: Callable[[Any], Array]) -> Value:
        raise NotImplementedError

    def each(self, of_evaluation: Callable[[Any], float]) -> Value:
        raise NotImplementedError

    def auc_variances(self, classes: list[int]) -> Floats:
        """DeLong's, of each class's ROC AUC."""
        raise NotImplementedError

    def auc_gap_variances(self, other: Self, pairs: list[tuple[int, int]]) -> Floats:
        """The same for the difference from another model. Each pair is a class's place here and there."""
        raise NotImplementedError

    def disagreements(self, other: Self, metric: Metric, pairs: list[tuple[int, int]] | None) -> Array:
        """[pair, 3]: of the rows that a proportion is a share of, those right only here, right only there, and all."""
        raise NotImplementedError
