"""The data behind the report's threshold explorer: exact counts at a choice of thresholds."""

from collections.abc import Callable
from decimal import ROUND_FLOOR, Decimal
from typing import Any

import numpy as np

from hitmiss.analysis.detector_errors import working_threshold
from hitmiss.core.arrays import Array
from hitmiss.core.result import Result
from hitmiss.core.thresholds import in_own_type
from hitmiss.core.wording import exact, printable
from hitmiss.detectors.matching import match
from hitmiss.detectors.protocols import COCO_THRESHOLDS
from hitmiss.detectors.result import DetectionResult
from hitmiss.present.series import finite_range, series_of, spread_scores, weakest_first

MOST_CLASSES = 300
# All classes share this many pairs of counts, which keeps the file to a few megabytes.
_COUNTS_IN_ALL = 150_000
_MOST_THRESHOLDS = 1200
_BINS = 25

# From thresholds to the hits and the misses that reach them, a row for each IoU.
Counter = Callable[[Array], tuple[Array, Array]]


def _shortest(score: float, below: float) -> float:
    """The number with the fewest digits that is above `below` and at most `score`."""
    whole = Decimal(repr(score))
    for digits in range(1, 17):
        short = float(whole.quantize(Decimal(1).scaleb(whole.adjusted() - digits + 1), ROUND_FLOOR))
        if short > below:
            return short
    return score


def _series(
    name: str, sides: list[Array], count: Counter, totals: tuple[float, float | None], start: float | None, most: int
) -> dict[str, Any]:
    scores = spread_scores(sides, most)
    low, high = finite_range(scores)
    scores = scores[np.isfinite(scores)].astype(np.float64).tolist()
    edges = [float(f"{edge:.12g}") for edge in np.linspace(low, high, _BINS + 1).tolist()]
    even = np.arange(101 if (low, high) == (0, 1) and most > 200 else 0) / 100
    own = [] if start is None or not np.isfinite(start) else [start]
    thresholds = np.unique([*edges, *even, *own, *map(_shortest, scores, [low, *scores])])
    hits, misses = count(thresholds)
    if not own:
        own = [thresholds[np.argmax(hits[0] / (hits[0] + misses[0] + totals[0] + 1e-300))]]
    return {
        "name": name,
        "thresholds": [exact(one) for one in thresholds.tolist()],
        "edges": np.searchsorted(thresholds, edges).tolist(),
        "start": int(np.searchsorted(thresholds, own[0])),
        "positives": totals[0],
        "negatives": totals[1],
        "hits": hits.tolist(),
        "misses": misses.tolist(),
    }


def _of_classifier(result: Result, index: int | None, name: str, most: int) -> dict[str, Any]:
    _, ranking, start = series_of(result, index)

    def count(thresholds: Array) -> tuple[Array, Array]:
        hits, misses = ranking.counts(thresholds)
        return hits[None], misses[None]

    start = 0.5 if start is None and result._has_probabilities else start
    return _series(
        name,
        [ranking.hits.scores, ranking.misses.scores],
        count,
        (ranking.positives, ranking.misses.total),
        start,
        most,
    )


class _Detector:
    """Every IoU of the explorer comes from one more matching."""

    def __init__(self, result: DetectionResult) -> None:
        protocol = result._protocol
        own = [iou for iou in protocol.iou if not np.isclose(COCO_THRESHOLDS, iou, rtol=0, atol=1e-12).any()][:10]
        self.ious = sorted([*own, *COCO_THRESHOLDS])
        self.result, self.start = result, working_threshold(result)
        matches = match(result._dataset, protocol._replace(iou=tuple(self.ious), size_ranges=False))
        self.outcomes = matches.any_size(matches.lanes[0])

    def series(self, index: int | None, name: str, most: int) -> dict[str, Any]:
        predictions, by_class = self.result._dataset.predictions, self.result._dataset.ranked[0]
        rows = np.argsort(predictions.scores) if index is None else by_class.of(index)[::-1]
        scores, (hit, miss) = predictions.scores[rows], self.outcomes[:, rows]

        def count(thresholds: Array) -> tuple[Array, Array]:
            places = np.searchsorted(scores, in_own_type(thresholds, predictions.score_type))

            def reaching(words: Array) -> Array:
                marked = np.flatnonzero(words)
                lanes = [marked[words[marked] >> np.uint64(lane) & np.uint64(1) > 0] for lane in range(len(self.ious))]
                return np.array([len(own) - np.searchsorted(own, places) for own in lanes])

            # Most predictions are misses at every IoU, so it is quicker to count the others.
            return reaching(hit), len(scores) - places - reaching(miss ^ np.uint64(2 ** len(self.ious) - 1))

        positives = int(self.result._totals.positives[slice(None) if index is None else index, 0].sum())
        start = (None if index is None else self.start[index]) if isinstance(self.start, tuple) else self.start
        return _series(name, [scores[hit > 0], scores[hit == 0]], count, (positives, None), start, most)


def explorer_data(result: Result, all_classes: str) -> dict[str, Any] | None:
    names = [] if result.task == "binary" else weakest_first(result)[:MOST_CLASSES]
    if not result._has_scores or not (names or result.task == "binary"):
        return None
    wanted: list[tuple[int | None, str]] = [(result._classes[name]._index, printable(name)) for name in names]
    if result.task != "multiclass" and (len(names) != 1 or len(result._names) > 1):
        # One threshold for all would contradict the headline numbers, if those have one for each class.
        wanted.insert(len(wanted) if isinstance(result.threshold, tuple) else 0, (None, all_classes))
    detector = _Detector(result) if isinstance(result, DetectionResult) else None
    ious = detector.ious if detector else []
    most = min(_MOST_THRESHOLDS, _COUNTS_IN_ALL // (len(wanted) * max(2, len(ious))))
    sizes = [_MOST_THRESHOLDS if index is None else most for index, _ in wanted]
    series = [
        detector.series(*one, size) if detector else _of_classifier(result, *one, size)
        for one, size in zip(wanted, sizes, strict=True)
    ]
    usual = (
        int(np.abs(np.array(ious) - result._protocol._usual_iou).argmin()) if isinstance(result, DetectionResult) else 0
    )
    return {"series": series, "ious": [f"{iou:.12g}" for iou in ious], "iou": usual}
