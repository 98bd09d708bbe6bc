"""AP of a detector on Dask. Matched predictions move to the worker that has their range of scores.

A lane is one size range at one IoU threshold, as in native/matching.hpp.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from hitmiss.core.arrays import Array, Floats, Longs, Mask
from hitmiss.core.sorting import group_rows
from hitmiss.metrics.curves import INTERPOLATIONS
from hitmiss.streaming.cluster import graphs
from hitmiss.streaming.cluster.areas import (
    Steps,
    Sums,
    Surroundings,
    joined_sums,
    range_sums,
    surroundings,
    total_areas,
)
from hitmiss.streaming.cluster.score_ranges import range_of
from hitmiss.tasks.detection.evaluation import DetectionEvaluation

# `order` decides among equal scores. `hit` and `claimed` have a bit for each lane, and `outside` for each size range.
_COLUMNS = {
    "score": np.float64,
    "order": np.int64,
    "label": np.int32,
    "hit": np.uint64,
    "claimed": np.uint64,
    "outside": np.uint8,
    "bucket": np.int32,
}


class Shape(NamedTuple):
    classes: int
    sizes: int
    ious: int


def no_matches() -> Any:
    return graphs.frame_of({name: np.empty(0, kind) for name, kind in _COLUMNS.items()})


def matched_rows(evaluation: DetectionEvaluation, places: Array, floors: Floats) -> Any:
    """Of the predictions within the cap. `places` has each image's place among all."""
    found, matches = evaluation.dataset.predictions, evaluation.matches
    (hit, excused), rows = matches.lanes[0].claims.T, np.flatnonzero(matches.ranks < matches.cap)
    order = places[found.image].astype(np.int64) << 32 | matches.ranks
    columns: tuple[Array, ...] = (
        found.scores,
        order,
        found.label,
        hit,
        hit | excused,
        matches.outside,
        range_of(found.scores, floors),
    )
    return graphs.frame_of(
        {name: one[rows].astype(kind) for (name, kind), one in zip(_COLUMNS.items(), columns, strict=True)}
    )


def _bits(words: Array, shape: Shape) -> Mask:
    """[size, IoU, row]"""
    bits = np.unpackbits(words.astype("<u8").view(np.uint8).reshape(-1, 8), axis=1, bitorder="little")
    return np.ascontiguousarray(bits[:, : shape.sizes * shape.ious].T).view(bool).reshape(shape.sizes, shape.ious, -1)


def _of_class(frame: Any, rows: Array, shape: Shape) -> tuple[Mask, Mask, Mask, Array]:
    """Which rows lie in each size range; and of those that claimed an object: their hits, claims and places."""
    inside = frame["outside"].to_numpy()[rows] >> np.arange(shape.sizes, dtype=np.uint8)[:, None] & 1 == 0
    claimants = np.flatnonzero(frame["claimed"].to_numpy()[rows])
    hits, claims = (_bits(frame[name].to_numpy()[rows[claimants]], shape) for name in ("hit", "claimed"))
    return inside, hits, claims & inside[:, None, claimants], claimants


def _counts(frame: Any, shape: Shape) -> Longs:
    """[hits or false alarms, class, size, IoU]"""
    counts, by_class = np.zeros((2, *shape), np.int64), group_rows(np.array(frame["label"]), shape.classes)
    for label in np.flatnonzero(np.diff(by_class.starts)).tolist():
        inside, hits, claims, _ = _of_class(frame, by_class.of(label), shape)
        counts[:, label] = hits.sum(axis=2), inside.sum(axis=1)[:, None] - claims.sum(axis=2)
    return counts


def _sums(frame: Any, shape: Shape, arounds: Floats) -> dict[tuple[int, ...], Sums]:
    """By class, size and IoU. `arounds` has their `Surroundings`."""
    found, by_class = dict[tuple[int, ...], Sums](), group_rows(np.array(frame["label"]), shape.classes)
    for label in np.flatnonzero(np.diff(by_class.starts)).tolist():
        rows = by_class.of(label)
        rows = rows[np.lexsort((frame["order"].to_numpy()[rows], -frame["score"].to_numpy()[rows]))]
        inside, hits, claims, claimants = _of_class(frame, rows, shape)
        counted = inside.cumsum(axis=1)[:, claimants]
        for size, iou in np.argwhere(hits.any(axis=2)).tolist():
            around, places = Surroundings(*arounds[label, size, iou]), np.flatnonzero(hits[size, iou])
            alarms = around.false_alarms_above + counted[size, places] - claims[size, iou].cumsum()[places]
            before = around.hits_above + np.arange(len(places))
            found[label, size, iou] = range_sums(Steps(before + 1, alarms, before, alarms), around)
    return found


def _surroundings(counts: Longs, positives: Longs, interpolation: str) -> Floats:
    """[range, class, size, IoU, field], from each range's counts."""
    above = np.concatenate([np.zeros_like(counts[:1]), counts.cumsum(axis=0)])
    arounds = np.zeros((len(counts), *counts.shape[2:], len(Surroundings._fields)))
    arounds[..., 0], arounds[..., 1] = above[:-1, 0], above[:-1, 1]
    # Only the whole envelope depends on the lower ranges.
    for label, size, iou in np.ndindex(counts.shape[2:]) if interpolation == "envelope" else ():
        hits, false_alarms = above[:, :, label, size, iou].T
        arounds[:, label, size, iou] = surroundings(hits, false_alarms, range(len(counts)))
    arounds[..., 2] = positives[:, :, None]
    return arounds


def average_precisions(ranges: Sequence[Any], positives: Longs, ious: int, interpolation: str) -> Floats:
    """[class, size, IoU]. The `ranges` are gone through twice."""
    shape = graphs.shared(Shape(len(positives), positives.shape[1], ious))
    counts = np.array(graphs.computed([graphs.delayed(_counts)(frame, shape) for frame in ranges]))
    arounds = map(graphs.shared, _surroundings(counts, positives, interpolation))
    tasks = [graphs.delayed(_sums)(frame, shape, around) for frame, around in zip(ranges, arounds, strict=True)]
    areas = np.repeat(np.where(positives > 0, 0, np.nan)[..., None], ious, axis=2)
    for lane, sums in graphs.combined(tasks, partial(graphs.by_key, joined_sums)).items():
        areas[lane] = total_areas(sums, float(positives[lane[:2]]), 0)[INTERPOLATIONS[interpolation]]
    return areas
