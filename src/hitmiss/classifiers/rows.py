"""What the three kinds of classifier result share: rows that may have weights and groups."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from hitmiss.core.arrays import Array, ArrayLike, Floats, Mask, Rows, Scores, as_column, check_lengths, check_weights
from hitmiss.core.calibration import USUAL_BINS, surprise
from hitmiss.core.errors import InputError, option
from hitmiss.core.findings import Finding
from hitmiss.core.keys import Key, Keyed, canonical, check_keys
from hitmiss.core.result import Result
from hitmiss.core.snapshot import Snapshot
from hitmiss.core.wording import counted

DEFAULT_THRESHOLD = 0.5
NO_SCORES = Finding("no-scores", "ROC AUC and average precision need scores, and only labels were given.")
THRESHOLD_UNUSED = Finding("threshold-unused", "The counts come from the predicted labels, not from the threshold.")


class RowFacts(NamedTuple):
    count_of_rows: int
    weights: Floats | None
    groups: Keyed | None

    @property
    def total(self) -> float:
        return self.count_of_rows if self.weights is None else float(self.weights.sum())

    def take(self, rows: Rows) -> "RowFacts":
        return RowFacts(
            len(rows), None if self.weights is None else self.weights[rows], self.groups and self.groups.take(rows)
        )

    def sum(self, mask: Mask) -> Array:
        """How many rows, or how much weight, `mask` selects; for each column, if it has columns."""
        if self.weights is None:
            return np.asarray(np.count_nonzero(mask, axis=0 if mask.ndim > 1 else None), np.int64)
        if mask.ndim > 1:
            return np.array([self.weights[column].sum() for column in mask.T])
        return np.asarray(self.weights[mask].sum())


def check_rows(lengths: dict[str, int], weights: ArrayLike, groups: ArrayLike) -> RowFacts:
    """`lengths` holds those of the truth and of whatever was predicted, by name."""
    count = next(iter(lengths.values()))
    checked_weights = checked_groups = None
    if weights is not None:
        column = as_column(weights, "weights")
        checked_weights = check_weights(column)
        lengths = lengths | {column.name: len(checked_weights)}
    if groups is not None:
        column = as_column(groups, "groups")
        checked_groups = check_keys(column, "group")
        # Numbered as they come, whatever their type, so that a baseline is resampled by the same draws.
        checked_groups = checked_groups.take(np.arange(len(checked_groups.codes)))
        lengths = lengths | {column.name: len(checked_groups.codes)}
    check_lengths(lengths)
    return RowFacts(count, checked_weights, checked_groups)


def require_predictions(scores: ArrayLike, predicted: ArrayLike) -> None:
    if scores is None and predicted is None:
        raise InputError("There is nothing to compare with the truth. Give scores, or labels in predicted=.")


def no_threshold(lowest: float, highest: float) -> Finding:
    message = (
        f"The scores run from {lowest:.4g} to {highest:.4g}, not between 0 and 1, so there is no default threshold, "
        f"and accuracy, precision and the like are undefined. Choose one with {option('threshold')}."
    )
    return Finding("no-threshold", message)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ClassifierResult(Result):
    # The fields that have an entry for each row.
    _by_row: ClassVar[tuple[str, ...]] = ("_truth", "_predicted")
    _labels: tuple[str, ...]
    _rows: RowFacts
    _snapshot: Snapshot | None
    _score_type: str
    _beta: float | None
    _input_findings: tuple[Finding, ...]
    _ids: Any = None  # an array or a Polars series
    _was_sorted: bool = False  # by a tally, so that the rows are no longer in the order in which they came

    @property
    def _names(self) -> tuple[str, ...]:
        return self._labels

    @property
    def _has_scores(self) -> bool:
        return self._snapshot is not None

    @property
    def _scores(self) -> Scores:
        if self._snapshot is None:
            raise InputError("This needs scores, and the result was made from predicted labels alone.")
        return Scores(self._snapshot.get(), self._score_type)

    def _subset(self, units: Rows) -> Self:
        snapshot = self._snapshot and Snapshot(self._scores.values[units])
        own: dict[str, Any] = {
            name: None if (values := getattr(self, name)) is None else values[units] for name in (*self._by_row, "_ids")
        }
        return replace(
            self, _rows=self._rows.take(units), _snapshot=snapshot, _input_findings=(), **own
        )._ranked_again()

    def _id_keys(self) -> list[Key]:
        return [] if self._ids is None else list(map(canonical, np.asarray(self._ids).tolist()))

    def _reweighted(self, weights: Floats) -> Self:
        return replace(self, _rows=self._rows._replace(weights=weights))._ranked_again()

    def _ranked_again(self) -> Self:
        return self

    def _sizes(self) -> dict[str, float]:
        return {"rows": self._rows.count_of_rows}

    def _uncommon(self, key: str) -> float:
        """A metric that is there only on request."""
        return float(getattr(self, key))

    @abstractmethod
    def _row_values(self, key: str) -> Array:
        """For a metric that is a mean over the rows, each row's value."""

    @abstractmethod
    def _class_decisions(self, index: int) -> tuple[Mask, Mask]:
        """Which rows have the class, and which are given it."""

    @abstractmethod
    def _confidences(self) -> tuple[Array, Mask]:
        """The probabilities that the reliability curve shows, and whether each came true."""

    def _row_losses(self, key: str) -> Floats:
        scores, came_true = self._confidences()
        right = np.where(came_true, scores, 1 - scores.astype(np.float64))
        losses = (1 - right) ** 2 if key == "brier" else surprise(right, self._score_type)
        return losses if losses.ndim == 1 else losses.mean(axis=1)

    @property
    def _calibration_metrics(self) -> dict[str, float]:
        return self._calibrate(USUAL_BINS).metrics if self._has_probabilities else {}

    def _title(self, detail: str) -> str:
        weighted = "" if self._rows.weights is None else ", weighted"
        rows = counted(self._rows.count_of_rows, "row")
        return f"{self.task.capitalize()} classification: {rows}{weighted}, {detail}"

    def _row_settings(self) -> dict[str, object]:
        return {
            "scores": "none" if self._snapshot is None else self._score_type,
            "weights": "no" if self._rows.weights is None else "yes",
        }
