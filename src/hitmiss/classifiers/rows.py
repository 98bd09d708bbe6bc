"""What the three kinds of classifier result share: rows that may have weights and groups."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hitmiss.core.arrays import Array, ArrayLike, Floats, Mask, Scores, as_column, check_lengths, check_weights
from hitmiss.core.errors import InputError, option
from hitmiss.core.findings import Finding
from hitmiss.core.keys import Keyed, check_keys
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
    _labels: tuple[str, ...]
    _rows: RowFacts
    _snapshot: Snapshot | None
    _score_type: str
    _beta: float | None
    _input_findings: tuple[Finding, ...]

    @property
    def _names(self) -> tuple[str, ...]:
        return self._labels

    @property
    def _scores(self) -> Scores:
        if self._snapshot is None:
            raise InputError("This needs scores, and the result was made from predicted labels alone.")
        return Scores(self._snapshot.get(), self._score_type)

    def _title(self, detail: str) -> str:
        weighted = "" if self._rows.weights is None else ", weighted"
        rows = counted(self._rows.count_of_rows, "row")
        return f"{self.task.capitalize()} classification: {rows}{weighted}, {detail}"

    def _row_settings(self) -> dict[str, object]:
        return {
            "scores": "none" if self._snapshot is None else self._score_type,
            "weights": "no" if self._rows.weights is None else "yes",
        }
