"""A binary result whose rows stayed on the cluster."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NoReturn

import numpy as np

from hitmiss.classifiers.binary import BinaryResult
from hitmiss.core.arrays import ArrayLike
from hitmiss.core.calibration import USUAL_BINS, Calibration
from hitmiss.core.confusion import Confusion
from hitmiss.core.errors import InputError
from hitmiss.core.thresholds import in_own_type


def _refuse(*_: Any, **__: Any) -> NoReturn:
    raise InputError(
        "This needs the rows, which a result from Dask does not hold. Evaluate a sample of them in memory."
    )


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ClusterResult(BinaryResult):
    """Its metrics are exact. Its curves have a few thousand points, which are exact too."""

    _known_counts: Confusion | None
    _calibration: Calibration | None
    _positive_rows: int
    _weighted: bool

    _scores = _true_classes = _predicted_classes = property(_refuse)
    _subset = _reweighted = _at_threshold = at_prevalence = _refuse

    def at(self, threshold: ArrayLike) -> Confusion:
        """Only at the result's `threshold`, and at those in `thresholds`."""
        known = in_own_type(
            [*self.thresholds.tolist(), np.inf if self.threshold is None else self.threshold], self._score_type
        )
        if not np.isin(in_own_type(threshold, self._score_type), known).all():
            raise InputError(
                "A result from Dask has counts only at its `thresholds`. Evaluate again with this threshold=."
            )
        return super().at(threshold)

    @cached_property
    def _counts(self) -> Confusion | None:
        return self._known_counts

    @property
    def _has_matrix(self) -> bool:
        return self._known_counts is not None

    @property
    def _has_scores(self) -> bool:
        return self._ranked is not None

    @property
    def _has_probabilities(self) -> bool:
        return self._calibration is not None

    def _calibrate(self, bins: int) -> Calibration:
        return self._calibration if self._calibration and bins == USUAL_BINS else _refuse()

    @cached_property
    def _support(self) -> tuple[float, float]:
        counts = self._known_counts
        return (
            (self._ranking.misses.total, self._ranking.positives)
            if counts is None
            else (counts.fp + counts.tn, counts.support)
        )

    def _sizes(self) -> dict[str, float]:
        return {"rows": self._rows.count_of_rows, "positives": self._positive_rows}

    def _settings(self) -> dict[str, object]:
        decided = {"threshold": "labels"} if self.threshold is None and self._known_counts else {}
        return (
            super()._settings()
            | decided
            | {"scores": self._score_type or "none", "weights": "yes" if self._weighted else "no"}
        )
