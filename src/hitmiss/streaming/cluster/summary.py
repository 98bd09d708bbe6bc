"""What one pass over a classifier's rows finds, and nearly every question needs."""

from typing import NamedTuple

import numpy as np

from hitmiss.core.arrays import Array, Floats, ratio
from hitmiss.metrics.calibration import Calibration, pooled_calibration
from hitmiss.metrics.lookup import describe
from hitmiss.streaming.cluster.spread import Part, added
from hitmiss.tasks.classifiers.evaluation import ClassifierEvaluation
from hitmiss.tasks.classifiers.multiclass import MulticlassEvaluation
from hitmiss.tasks.resampled import Basis


class Sums(NamedTuple):
    """Each is the sum of the pieces'."""

    sizes: Array
    support: Array
    counts: Array  # [tp, fp, fn or tn; class]
    # [rows that count, their weight, or its squares; class]: of all rows, of the truth and of the predictions.
    everything: Floats
    true: Floats
    given: Floats
    right: Floats  # the weight of the rows that are entirely right
    of_rows: Floats  # the weighted sum for each of the `row_keys`
    tied_rows: Array


class Summary(NamedTuple):
    sums: Sums
    rows_by_piece: dict[int, int]
    # [lowest or highest; score or weight], of the rows that count.
    ranges: Floats
    has_probabilities: bool
    calibration: Calibration | None


def row_keys(evaluation: ClassifierEvaluation) -> list[str]:
    """Of the usual metrics that are means over rows."""
    return [f"top{k}_accuracy" for k in evaluation.top_k] if isinstance(evaluation, MulticlassEvaluation) else []


def basis_of_moments(moments: Floats) -> Basis:
    counts = moments[0].astype(np.int64)
    # Without weights, the ratio would only round the count.
    units = np.where(moments[1] == moments[2], moments[1], np.nan_to_num(ratio(moments[1] ** 2, moments[2])))
    return Basis(counts, units, counts)


def _moments(rows: Array | slice, classes: Array, size: int, weights: Floats | None) -> Floats:
    if weights is None:
        return np.tile(np.bincount(classes, minlength=size).astype(np.float64), (3, 1))
    return np.array(
        [np.bincount(classes, values, size) for values in (weights[rows] > 0, weights[rows], weights[rows] ** 2)]
    )


def summary_of(part: Part) -> Summary:
    evaluation, rows = part.evaluation, part.evaluation.rows
    size, weights, total = len(evaluation.classes), rows.weights, rows.total
    means = [evaluation.right_share(), *(describe(key).overall(evaluation) for key in row_keys(evaluation))]
    weighted = np.multiply(means, total) if total else np.zeros(len(means))
    decided = evaluation.decided if evaluation.has_counts else rows.truth
    tied_rows = evaluation.tied_rows if isinstance(evaluation, MulticlassEvaluation) and evaluation.has_scores else 0
    sums = Sums(
        sizes=np.array(list(evaluation.sizes.values())),
        support=evaluation.class_support(),
        counts=np.array(evaluation.class_counts[:4]),
        everything=_moments(slice(None), np.zeros(len(rows.truth), np.int32), 1, weights),
        true=_moments(*evaluation.members(rows.truth), size, weights),
        given=_moments(*evaluation.members(decided), size, weights),
        # A count must not come back from its share with a fraction.
        right=weighted[0].round() if weights is None else weighted[0],
        of_rows=weighted[1:].round() if weights is None else weighted[1:],
        tied_rows=np.array(tied_rows),
    )
    ranges = np.array([[np.inf, np.inf], [-np.inf, -np.inf]])
    if total:
        ranges[:, 0] = evaluation.score_range if evaluation.has_scores else 0
        ranges[:, 1] = 1 if weights is None else (weights[weights > 0].min(), weights.max())
    has_probabilities = not total or evaluation.has_probabilities
    calibration = evaluation.usual_calibration if total and has_probabilities else None
    return Summary(sums, {part.piece: len(rows.truth)}, ranges, has_probabilities, calibration)


def summary_of_all(parts: list[Summary]) -> Summary:
    ranges, calibrations = (
        np.array([one.ranges for one in parts]),
        [one.calibration for one in parts if one.calibration],
    )
    return Summary(
        Sums(*(added(list(column)) for column in zip(*(one.sums for one in parts), strict=True))),
        {piece: rows for one in parts for piece, rows in one.rows_by_piece.items()},
        np.array([ranges[:, 0].min(axis=0), ranges[:, 1].max(axis=0)]),
        all(one.has_probabilities for one in parts),
        pooled_calibration(calibrations) if calibrations else None,
    )
