"""One ranking of a classifier on Dask: its curve at the grid's scores, its exact areas, and thresholds chosen on it."""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from hitmiss.core.arrays import Array, ArrayLike, Floats
from hitmiss.core.errors import NeedsRowsError, option
from hitmiss.core.thresholds import in_score_type
from hitmiss.metrics.metric import Counts
from hitmiss.metrics.ranking import AREA_METRICS, Ranking
from hitmiss.streaming.cluster import delong
from hitmiss.streaming.cluster.areas import Steps, Sums, joined_sums, range_sums, total_areas
from hitmiss.streaming.cluster.rankings import Rankings, Stretch, in_steps
from hitmiss.streaming.cluster.spread import added
from hitmiss.streaming.cluster.summary import basis_of_moments
from hitmiss.tasks.scored_rows import ScoredRows


def _sums(stretch: Stretch, frame: Any) -> tuple[Sums, Floats]:
    has_gain = stretch.counts.hits > stretch.counts.hits_before
    steps = Steps(*(part[has_gain] for part in stretch.counts))
    return range_sums(steps, stretch.around), delong.range_moments(stretch, frame)


def _joined(parts: list[tuple[Sums, Floats]]) -> tuple[Sums, Floats]:
    return joined_sums([one[0] for one in parts]), added([one[1] for one in parts])


class GridRanking(Ranking):
    """Each score counts as the next lower one of the grid. What that would change is asked of the cluster."""

    def __init__(self, rankings: Rankings, place: int, index: int | None) -> None:
        self.rankings, self.grid, self.series = rankings, rankings.scale[0], (place, rankings.series(index))
        self.grid_counts = rankings.on_grid[place][self.series[1]]
        super().__init__(*in_steps(self.grid, self.grid_counts, rankings.score_type))

    def reaching(self, threshold: ArrayLike) -> tuple[Array, Array]:
        rounded = in_score_type(threshold, self.score_type)
        if (np.isin(rounded, self.grid) | (rounded < self.grid[0]) | (rounded > self.grid[-1])).all():
            places = np.searchsorted(self.grid, rounded)
            hits, false_alarms = np.pad(self.grid_counts, ((0, 0), (0, 1)))[:, places]
        else:
            counts = self.rankings.counts_at(rounded.reshape(-1))[self.series[0]][self.series[1]]
            hits, false_alarms = counts.reshape(2, *rounded.shape)
        return np.asarray(hits), np.asarray(false_alarms)

    @property
    def _summed(self) -> tuple[Sums, Floats]:
        extras = ["square"] * self.rankings.has_weights
        found: tuple[Sums, Floats] = self.rankings.over_ranges("sums", _sums, _joined, extras)[self.series]
        return found

    @cached_property
    def areas(self) -> dict[str, float]:
        if not self.positives:
            return dict.fromkeys(AREA_METRICS, math.nan)
        return total_areas(self._summed[0], *self.grid_counts[:, 0].astype(np.float64).tolist())

    @cached_property
    def main_areas(self) -> dict[str, float]:
        return self.areas

    @cached_property
    def ks(self) -> float:
        return self._summed[0].lead if self.positives and self.false_alarms.total else math.nan

    @property
    def auc_variance(self) -> float:
        return delong.variance_of(self._summed[1]) if self.positives else math.nan


def _picked(pick: Callable[[Counts], Array], stretch: Stretch, _: Any) -> list[tuple[Any, float, float]]:
    (hits, false_alarms, *_), around = stretch.counts, stretch.around
    counts = Counts(hits, false_alarms, (around.positives - hits).clip(0), (around.negatives - false_alarms).clip(0))
    return [(stretch.scores[place], hits[place], false_alarms[place]) for place in pick(counts).tolist()]


def _chained(parts: list[list[Any]]) -> list[Any]:
    return [one for part in parts for one in part]


@dataclass(eq=False, kw_only=True)
class CountedRows(ScoredRows):
    """The steps of a curve, to choose a threshold by."""

    whole: GridRanking
    sides: Floats | None  # [negatives or hits, moment]; None where a row has several scores

    @property
    def has_units(self) -> bool:
        return False

    def exact_near(self, pick: Callable[[Counts], Array], key: Hashable) -> ScoredRows:
        whole = self.whole
        found = whole.rankings.over_ranges(("picked", key), partial(_picked, pick), _chained).get(whole.series, [])
        points = {whole.grid[0]: whole.grid_counts[:, 0]} | {score: counts for score, *counts in found}
        thresholds = np.array(sorted(points), whole.grid.dtype)
        scores, is_hit, weights = in_steps(
            thresholds, np.transpose([points[one] for one in thresholds]), whole.score_type
        )
        return replace(self, scores=scores, is_hit=is_hit, weights=weights)

    def size_of_side(self, of_hits: bool) -> tuple[int, float]:
        if self.sides is None:
            raise NeedsRowsError(
                f"On Dask, {option('assurance')} takes one label at a time. Add {option('per_class', True)}."
            )
        basis = basis_of_moments(self.sides[int(of_hits)])
        return int(basis.count_of_rows), float(basis.units)


def counted_rows(ranking: GridRanking, sides: Floats | None) -> CountedRows:
    scores, is_hit, weights = in_steps(ranking.grid, ranking.grid_counts, ranking.score_type)
    rows = CountedRows(scores, is_hit, np.empty(0, np.int32), weights, whole=ranking, sides=sides)
    rows.ranking = ranking
    return rows
