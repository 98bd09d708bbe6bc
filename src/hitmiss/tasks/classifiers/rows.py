"""A classifier's rows: their truth and predictions, and any weights, groups and ids."""

from typing import Any, NamedTuple

import numpy as np

from hitmiss.core.arrays import Array, ArrayLike, Floats, Mask, Rows, as_column, check_lengths, check_weights
from hitmiss.core.errors import InputError, option
from hitmiss.core.findings import Finding, note
from hitmiss.core.keys import Key, Keyed, canonical, check_keys, key_array
from hitmiss.core.snapshot import Snapshot
from hitmiss.core.wording import exact

DEFAULT_THRESHOLD = 0.5
NO_SCORES = note("no-scores", "ROC AUC and average precision need scores, and only labels were given.")
THRESHOLD_UNUSED = note("threshold-unused", "The counts come from the predicted labels, not from the threshold.")


class Abstentions(NamedTuple):
    """A row that was not answered stays a unit, so that models can be paired, and has the weight 0."""

    answered: Mask
    given_weights: Floats | None


class RowData(NamedTuple):
    """`truth` and `predicted` hold the place of a class or, for multilabel, a flag for each class."""

    truth: Array
    predicted: Array | None
    scores: Snapshot | None
    weights: Floats | None
    groups: Keyed | None
    ids: Any = None  # an array or a Polars series
    was_sorted: bool = False  # by a tally, so that the rows are no longer in the order in which they came
    confidence: Floats | None = None  # in the predicted class, where there is no score for each
    abstentions: Abstentions | None = None
    is_kept: Mask | None = None  # beside the rows that were given, if some were ignored
    costs: Floats | None = None  # of a mistake on each row

    @property
    def total(self) -> float:
        return len(self.truth) if self.weights is None else float(self.weights.sum())

    def as_given(self, rows: Array) -> Array:
        """Their places among the rows that were given, ignored ones included."""
        return rows if self.is_kept is None else np.flatnonzero(self.is_kept)[rows]

    def id_keys(self) -> list[Key]:
        return [] if self.ids is None else list(map(canonical, np.asarray(self.ids).tolist()))

    def id_count(self) -> int:
        """How many differ. A table's column counts them far faster than Python does."""
        return int(self.ids.n_unique()) if hasattr(self.ids, "n_unique") else len(key_array(self.ids).values)

    @property
    def given_weights(self) -> Floats | None:
        return self.weights if self.abstentions is None else self.abstentions.given_weights

    def take(self, rows: Rows) -> "RowData":
        def taken(part: Any) -> Any:
            return None if part is None else part[rows]

        return RowData(
            truth=self.truth[rows],
            predicted=taken(self.predicted),
            scores=self.scores and Snapshot(self.scores.get()[rows]),
            weights=taken(self.weights),
            groups=self.groups and self.groups.take(rows),
            ids=taken(self.ids),
            was_sorted=self.was_sorted,
            confidence=taken(self.confidence),
            costs=taken(self.costs),
            abstentions=self.abstentions and Abstentions(*map(taken, self.abstentions)),
        )

    def sum(self, mask: Mask) -> Array:
        """How many rows, or how much weight, `mask` selects; for each column, if it has columns."""
        if self.weights is None:
            return np.asarray(np.count_nonzero(mask, axis=0 if mask.ndim > 1 else None), np.int64)
        if mask.ndim > 1:
            return np.array([self.weights[column].sum() for column in mask.T])
        return np.asarray(self.weights[mask].sum())


def check_rows(lengths: dict[str, int], weights: ArrayLike, groups: ArrayLike) -> tuple[Floats | None, Keyed | None]:
    """`lengths` holds those of the truth and of whatever was predicted, by name."""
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
    return checked_weights, checked_groups


def require_predictions(scores: ArrayLike, predicted: ArrayLike) -> None:
    if scores is None and predicted is None:
        raise InputError("There is nothing to compare with the truth. Give scores, or labels in predicted=.")


def no_threshold(lowest: float, highest: float) -> Finding:
    # Rounded, 1.00001 would look like 1.
    low, high = (exact(end) if f"{end:.4g}" == "1" else f"{end:.4g}" for end in (lowest, highest))
    message = (
        f"The scores run from {low} to {high}, not between 0 and 1, so there is no default threshold, and accuracy, "
        f"precision and the like are undefined. Choose one with {option('threshold')}, or if they are logits give "
        f"{option('logits', True)}."
    )
    return note("no-threshold", message, low=low, high=high)
