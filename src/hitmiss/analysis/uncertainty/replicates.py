"""What intervals and comparisons need from a result: its metrics on resamples, and what they rest on."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hitmiss.analysis.uncertainty.resampling import Resampler
from hitmiss.core.arrays import Array, Floats, Rows
from hitmiss.core.confusion import ratio
from hitmiss.core.keys import key_integers


class Basis(NamedTuple):
    """The rows or objects behind a number, with an entry for each class or a single one."""

    count_of_rows: Array
    # As many independent, equal units would say as much if each unit's rows agreed entirely (Kish).
    units: Floats

    @property
    def is_plain(self) -> Array:
        """Each row is a unit of its own, and all weigh the same."""
        return np.asarray(np.isclose(self.units, self.count_of_rows, rtol=1e-9))

    def at(self, index: int) -> "Basis":
        return Basis(self.count_of_rows[index : index + 1], self.units[index : index + 1])

    def of_mean(self) -> "Basis":
        """For the mean over the classes, in which the rare ones weigh as much as the common."""
        sizes = self.units[self.units > 0]
        return Basis(self.count_of_rows.sum(keepdims=True), np.array([ratio(len(sizes) ** 2, (1 / sizes).sum())]))


def basis_of(units: Rows | None, classes: Array, class_count: int, weights: Floats | None = None) -> Basis:
    """Without `units`, each row is one."""
    counts = np.bincount(classes if weights is None else classes[weights > 0], minlength=class_count)
    if units is None and weights is None:
        return Basis(counts, counts.astype(np.float64))
    if units is not None:
        cells = key_integers(units.astype(np.int64) * class_count + classes)
        weights, classes = (
            np.bincount(cells.codes, weights).astype(np.float64),
            np.array(cells.values, np.int64) % class_count,
        )
    assert weights is not None
    totals, squares = (np.bincount(classes, values, class_count) for values in (weights, weights**2))
    return Basis(counts, np.nan_to_num(ratio(totals**2, squares)))


class Replicates(ABC):
    """Arrays have a column for each class if `per_class`, and else a single one."""

    unit_name: str

    def __init__(self, resampler: Resampler) -> None:
        self.resampler = resampler
        self._kept: dict[object, Array] = {}

    def _once(self, key: object, compute: Callable[[], Array]) -> Array:
        if key not in self._kept:
            self._kept[key] = compute()
        return self._kept[key]

    @abstractmethod
    def samples(self, key: str, per_class: bool) -> Floats:
        """A row for each resample; NaN where it leaves the metric undefined."""

    @abstractmethod
    def basis(self, key: str, per_class: bool) -> Basis: ...

    @abstractmethod
    def is_proportion(self, key: str, per_class: bool) -> bool:
        """Whether the metric is the share of its `basis` that has some property."""

    @property
    def method(self) -> str:
        kind = "half-sample bootstrap" if self.resampler.halves else "bootstrap"
        return f"{kind} of {self.unit_name} ({self.resampler.count:,} resamples, seed {self.resampler.seed})"
