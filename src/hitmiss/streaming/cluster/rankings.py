"""A classifier's rankings on Dask, in three passes: survey the scores, count at a grid of them, then sum by range.

The last pass moves each score to the worker that has its range. A series is one ranking of one slice: a class's, or
that of all classes pooled.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from hitmiss.core.arrays import Array, Floats, Mask, Scores
from hitmiss.core.sorting import group_rows
from hitmiss.streaming.cluster import graphs
from hitmiss.streaming.cluster.areas import Steps, Surroundings, surroundings
from hitmiss.streaming.cluster.score_ranges import Survey, at_shares, floors_of, range_of
from hitmiss.streaming.cluster.spread import Part, Spread
from hitmiss.tasks.classifiers.evaluation import ClassifierEvaluation

# The grid has fewer points where there are many classes.
_MOST_POINTS, _FEWEST_POINTS, _POINTS_OF_ALL = 4000, 200, 400_000
# Denser towards the top, where a curve changes fastest.
_SHARES = np.concatenate([np.linspace(0, 1, 256), 1 - np.linspace(0, 1, 256) ** 4])
ENTRIES_PER_PIECE = 1 << 32


def columns_of(evaluation: ClassifierEvaluation) -> Sequence[int | None]:
    """Of the scores, as `ranking` takes them."""
    return range(len(evaluation.classes)) if evaluation.has_class_rankings else [None]


class Entries(NamedTuple):
    """Each score of one side once, rising: a score that a billion rows share then takes little room."""

    scores: Array
    weights: Floats
    squares: Floats  # the sum of the rows' squared weights

    @staticmethod
    def of(scores: Array, weights: Floats | None) -> "Entries":
        if weights is None:
            distinct, counts = np.unique(scores, return_counts=True)
            return Entries(distinct, counts.astype(np.float64), counts.astype(np.float64))
        distinct, places = np.unique(scores[weights > 0], return_inverse=True)
        sums = (np.bincount(places, weights[weights > 0] ** power).astype(np.float64) for power in (1, 2))
        return Entries(distinct, *sums)


def entries_of(parts: list[Part | None]) -> Iterator[tuple[Part, int, bool, Entries]]:
    """With the column, and whether they are its hits."""
    for part in filter(None, parts):
        weights = part.evaluation.rows.weights
        for column, index in enumerate(columns_of(part.evaluation)):
            (scores, _), is_hit, _ = part.evaluation.class_scores(index)
            for of_hits, rows in ((False, ~is_hit), (True, is_hit)):
                yield part, column, of_hits, Entries.of(scores[rows], None if weights is None else weights[rows])


def _survey(parts: list[Part | None]) -> tuple[Survey, list[Array]]:
    """With some scores of each side for the grid."""
    found = [(of_hits, one.scores) for _, _, of_hits, one in entries_of(parts)]
    if not found:
        return Survey.of(np.empty(0)), []
    sides = [np.sort(np.concatenate([scores for of_hits, scores in found if of_hits == side])) for side in (0, 1)]
    every = np.sort(np.concatenate(sides), kind="stable")
    return Survey.of(every), [at_shares(np.unique(side), _SHARES) for side in sides]


def _count(thresholds: Array, part: Part) -> Array:
    """[column, hits or false alarms, threshold]"""
    rankings = map(part.evaluation.ranking, columns_of(part.evaluation))
    return np.array([[one.hits.reaching(thresholds), one.false_alarms.reaching(thresholds)] for one in rankings])


def _frame(floors: Array, column_count: int, extras: Sequence[str], parts: list[Part | None]) -> Any:
    found = list(entries_of(parts))

    def column(values: Callable[..., Array], kind: Any) -> Array:
        return np.concatenate([np.empty(0, kind), *(values(*one) for one in found)], dtype=kind, casting="unsafe")

    scores = column(lambda *one: one[3].scores, floors.dtype)
    columns = {
        "score": scores,
        "weight": column(lambda *one: one[3].weights * (1 if one[2] else -1), np.float64),
        "series": column(
            lambda part, place, _, own: np.full(len(own.scores), part.slice * column_count + place), np.int32
        ),
        "bucket": range_of(scores, floors),
    }
    if "square" in extras:
        columns["square"] = column(lambda *one: one[3].squares, np.float64)
    if "entry" in extras:
        columns["entry"] = (found[0][0].piece if found else 0) * ENTRIES_PER_PIECE + np.arange(len(scores))
    return graphs.frame_of(columns)


class Stretch(NamedTuple):
    """One series within one range: its distinct scores, falling, and the counts of the whole ranking at each."""

    scores: Array
    counts: Steps
    around: Surroundings
    # Of each entry:
    rows: Array  # in the range's frame
    steps: Array
    is_hit: Mask


def _stretch(frame: Any, rows: Array, around: Surroundings) -> Stretch:
    rising, places = np.unique(frame["score"].to_numpy()[rows], return_inverse=True)
    steps, weights = len(rising) - 1 - places, frame["weight"].to_numpy()[rows]
    hits, false_alarms = (
        above + np.append(0, np.bincount(steps, side.clip(0)).cumsum())
        for above, side in ((around.hits_above, weights), (around.false_alarms_above, -weights))
    )
    counts = Steps(hits[1:], false_alarms[1:], hits[:-1], false_alarms[:-1])
    return Stretch(rising[::-1], counts, around, rows, steps, weights > 0)


def _on_range(
    work: Callable[..., Any], frame: Any, arounds: Floats, pooled: Mask | None, column_count: int
) -> dict[tuple[int, int], Any]:
    """`arounds` is [slice, series, field]. The series after the columns' own pools those that are marked."""
    by_series, found = group_rows(np.array(frame["series"]), len(arounds) * column_count), {}
    for place, of_slice in enumerate(arounds):
        each = [by_series.of(place * column_count + column) for column in range(column_count)]
        each += [] if pooled is None else [np.concatenate([each[column] for column in np.flatnonzero(pooled)])]
        for series, rows in enumerate(each):
            if len(rows):
                found[place, series] = work(_stretch(frame, rows, Surroundings(*of_slice[series])), frame)
    return found


class Rankings:
    """Of all slices, whatever the threshold. Slices share the grid and the ranges of the `whole`."""

    def __init__(self, spread: Spread, form: ClassifierEvaluation, whole: "Rankings | None" = None) -> None:
        self.spread, self._whole, self.score_type = spread, whole, form.score_type
        self.column_count, self.has_weights = len(columns_of(form)), form.has_weights
        self.pooled = form.is_chosen if form.has_class_rankings else None

    def series(self, index: int | None) -> int:
        return 0 if self.pooled is None else self.column_count if index is None else index

    @cached_property
    def scale(self) -> tuple[Array, Array]:
        """Rising: the grid's scores, and those among them at which ranges start."""
        if self._whole is not None:
            return self._whole.scale
        surveys, sides = zip(*graphs.computed(self.spread.tasks(_survey)), strict=True)
        floors, sampled = floors_of(surveys), np.unique(np.concatenate([scores for pair in sides for scores in pair]))
        most = min(_MOST_POINTS, max(_FEWEST_POINTS, _POINTS_OF_ALL // self.column_count))
        return np.unique(np.concatenate([sampled[:: len(sampled) // most + 1], sampled[-1:], floors])), floors

    def counts_at(self, thresholds: Array) -> list[Array]:
        """For each slice [series, hits or false alarms, threshold]. Other thresholds than before take another pass."""

        def compute() -> list[Array]:
            each = self.spread.gathered(("columns", key), partial(_count, thresholds))
            if self.pooled is None:
                return each
            return [np.concatenate([one, one[self.pooled].sum(axis=0, keepdims=True)]) for one in each]

        return list(self.spread.once(key := ("counts", thresholds.dtype, thresholds.tobytes()), compute))

    @cached_property
    def on_grid(self) -> list[Array]:
        return self.counts_at(self.scale[0])

    @cached_property
    def _surroundings(self) -> Floats:
        """[range, slice, series, field]"""
        grid, floors = self.scale
        tops = [0, *(len(grid) - np.searchsorted(grid, floors[:0:-1])).tolist()]
        found = [
            [surroundings(np.append(0, hits[::-1]), np.append(0, others[::-1]), tops) for hits, others in of_slice]
            for of_slice in self.on_grid
        ]
        return np.moveaxis(np.array(found, np.float64), 2, 0)

    def range_tasks(
        self, work: Callable[[Stretch, Any], Any], extras: Sequence[str] = (), pools: bool = True
    ) -> list[Any]:
        """In falling score. Each gives what `work` makes of a stretch and the range's frame, by slice and series."""
        floors, function = self.scale[1], graphs.shared(work)
        as_frame = partial(_frame, floors, self.column_count, extras)
        ranges = graphs.shuffled(self.spread.tasks(as_frame), as_frame([]), len(floors))
        pooled = graphs.shared(self.pooled) if pools and self.pooled is not None else None
        return [
            graphs.delayed(_on_range)(function, frame, graphs.shared(arounds), pooled, self.column_count)
            for frame, arounds in zip(ranges, self._surroundings, strict=True)
        ]

    def over_ranges(
        self,
        key: Hashable,
        work: Callable[[Stretch, Any], Any],
        combine: Callable[[list[Any]], Any],
        extras: Sequence[str] = (),
    ) -> dict[tuple[int, int], Any]:
        """By slice and series, for those that have scores."""
        found: dict[tuple[int, int], Any] = self.spread.once(
            key, lambda: graphs.combined(self.range_tasks(work, extras), partial(graphs.by_key, combine))
        )
        return found


def in_steps(thresholds: Array, counts: Array, score_type: str) -> tuple[Scores, Mask, Floats]:
    """Weighted rows with these hits and false alarms, [2, threshold], at the rising thresholds."""
    weights = -np.diff(counts.astype(np.float64), append=0).reshape(-1)
    return Scores(np.tile(thresholds, 2), score_type), np.arange(len(weights)) < len(thresholds), weights.clip(0)
