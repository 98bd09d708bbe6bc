"""DeLong's variance of ROC AUC from sums, which ranges and pieces can add up.

Each row has a share of the other side that it is ranked wrongly against. The variance is that of those shares or, for
two models, of their differences.
"""

import math
from functools import partial
from typing import Any

import numpy as np

from hitmiss.core.arrays import Floats, Mask, ratio
from hitmiss.streaming.cluster import graphs
from hitmiss.streaming.cluster.rankings import ENTRIES_PER_PIECE, Rankings, Stretch, columns_of, entries_of
from hitmiss.streaming.cluster.spread import Part, added


def _moments(shares: Floats, is_hit: Mask, weights: Floats, squares: Floats) -> Floats:
    """[side, moment]"""
    terms = (weights, weights * shares, squares, squares * shares, squares * shares**2)
    return np.column_stack([np.bincount(is_hit, term, 2) for term in terms]).astype(np.float64)


def variance_of(moments: Floats) -> float:
    variance = 0.0
    for weight, shares, square, first, second in moments.tolist():
        if not weight:
            return math.nan
        mean, size = shares / weight, weight**2 / square
        unbiased = size / (size - 1) if size > 1.001 else 1
        spread = second - 2 * mean * first + mean**2 * square
        # Equal shares leave only rounding dust.
        variance += unbiased * spread / weight**2 if spread > 1e-14 * second else 0
    return variance


def _wrong_shares(stretch: Stretch) -> Floats:
    (hits, false_alarms, hits_before, false_alarms_before), around = stretch.counts, stretch.around
    of_hits = ratio(false_alarms + false_alarms_before, 2 * around.negatives)
    of_negatives = ratio(2 * around.positives - hits - hits_before, 2 * around.positives)
    return np.asarray(np.where(stretch.is_hit, of_hits[stretch.steps], of_negatives[stretch.steps]))


def range_moments(stretch: Stretch, frame: Any) -> Floats:
    weights = np.abs(frame["weight"].to_numpy()[stretch.rows])
    squares = frame["square"].to_numpy()[stretch.rows] if "square" in frame else weights
    return _moments(_wrong_shares(stretch), stretch.is_hit, weights, squares)


def _shares_of_entries(stretch: Stretch, frame: Any) -> tuple[Any, Floats]:
    return frame["entry"].to_numpy()[stretch.rows], _wrong_shares(stretch)


def _for_pieces(found: dict[Any, tuple[Any, Floats]]) -> Any:
    entries, shares = map(np.concatenate, zip((np.empty(0, np.int64), np.empty(0)), *found.values(), strict=True))
    pieces, places = np.divmod(entries, ENTRIES_PER_PIECE)
    return graphs.frame_of({"entry": places.astype(np.uint32), "share": shares, "bucket": pieces.astype(np.int32)})


def _shares_by_piece(rankings: Rankings) -> list[Any]:
    """A second shuffle takes them back to where their rows are."""
    frames = [
        graphs.delayed(_for_pieces)(one) for one in rankings.range_tasks(_shares_of_entries, ["entry"], pools=False)
    ]
    return graphs.shuffled(frames, _for_pieces({}), len(rankings.spread.pieces))


def _shares_of_rows(parts: list[Part | None], frame: Any) -> dict[tuple[int, int], Floats]:
    """By slice and column."""
    shares, found, start = np.empty(len(frame)), dict[tuple[int, int], Floats](), 0
    shares[frame["entry"].to_numpy()] = frame["share"].to_numpy()
    for part, column, of_hits, entries in entries_of(parts):
        (scores, _), is_hit, _ = part.evaluation.class_scores(columns_of(part.evaluation)[column])
        weights = part.evaluation.rows.weights
        rows = (is_hit == of_hits) & (True if weights is None else weights > 0)
        own = found.setdefault((part.slice, column), np.zeros(len(scores)))
        own[rows] = shares[start + np.searchsorted(entries.scores, scores[rows])]
        start += len(entries.scores)
    return found


def _gap_moments(
    partners: list[int], ours: list[Part | None], theirs: list[Part | None], *frames: Any
) -> dict[tuple[int, int], Floats]:
    new, old, found = _shares_of_rows(ours, frames[0]), _shares_of_rows(theirs, frames[1]), {}
    for part in filter(None, ours):
        weights = part.evaluation.rows.weights
        weights = np.ones(len(part.evaluation.rows.truth)) if weights is None else weights
        for column, index in enumerate(columns_of(part.evaluation)):
            if partners[column] >= 0:
                gaps = new[part.slice, column] - old[part.slice, partners[column]]
                found[part.slice, column] = _moments(gaps, part.evaluation.class_scores(index)[1], weights, weights**2)
    return found


def gap_variances(ours: Rankings, theirs: Rankings, partners: list[int]) -> dict[tuple[int, int], float]:
    """Of the difference in ROC AUC, by slice and column. `partners` has each column's place in `theirs`, or -1."""

    def compute() -> dict[tuple[int, int], float]:
        shares = [_shares_by_piece(ours), _shares_by_piece(theirs)]
        tasks = ours.spread.tasks(partial(_gap_moments, partners), theirs.spread, more=shares)
        return {key: variance_of(one) for key, one in graphs.combined(tasks, partial(graphs.by_key, added)).items()}

    return dict(ours.spread.once(("gap variances", theirs), compute))
