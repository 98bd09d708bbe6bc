"""The hits and false alarms of an evaluation, or of one of its classes, with the unit that each belongs to."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hitmiss.core.arrays import Array, Floats, Mask, Rows, Scores, ratio
from hitmiss.core.resampling import Resampler
from hitmiss.metrics.metric import Counts
from hitmiss.metrics.ranking import Ranking


@dataclass(eq=False)
class ScoredRows:
    scores: Scores
    is_hit: Mask
    units: Rows
    weights: Floats | None
    # A detector has the units of the objects that no prediction hit, and those of all its images.
    unreached: Rows | None = None
    image_units: Rows | None = None
    prevalence: float | None = None  # if every resample is reweighted to it
    costs: Floats | None = None  # of a mistake on each row

    @property
    def images(self) -> int | None:
        return None if self.image_units is None else len(self.image_units)

    @cached_property
    def ranking(self) -> Ranking:
        positives = None if self.unreached is None else int(self.is_hit.sum()) + len(self.unreached)
        return Ranking(self.scores, self.is_hit, self.weights, positives)

    @property
    def has_units(self) -> bool:
        """Or else these are counts in steps, which cannot be resampled."""
        return True

    def exact_near(self, pick: Callable[[Counts], Array], key: Hashable) -> "ScoredRows":
        """Counts in steps get the thresholds too that `pick` takes from each stretch of the whole curve."""
        return self

    def size_of_side(self, of_hits: bool) -> tuple[int, float]:
        """Without units: the rows of one side, and how many of equal weight they are worth."""
        raise NotImplementedError

    @cached_property
    def by_cost(self) -> "ScoredRows":
        """Each row weighs what a mistake on it costs."""
        assert self.costs is not None
        return replace(self, weights=self.costs * (1 if self.weights is None else self.weights))


def candidates_of(rows: ScoredRows) -> Array:
    """Falling. Lowering a threshold pays only on reaching a hit, so no other score can be the best."""
    hits = rows.ranking.hits.scores
    distinct = hits[np.append(True, hits[1:] != hits[:-1])][::-1] if len(hits) else hits
    return np.concatenate([np.array([np.inf], np.float32), distinct])


def thinned(candidates: Array, most: int) -> Array:
    """Denser towards both ends, where tight bounds fall."""
    if len(candidates) <= most:
        return candidates
    shares = (1 - np.cos(np.linspace(0, np.pi, most))) / 2
    return np.asarray(candidates[np.unique((shares * (len(candidates) - 1)).round().astype(int))])


def over_curves(
    rows: ScoredRows,
    candidates: Array,
    resampler: Resampler,
    read: Callable[[Counts, int], Floats],
    left_out: bool = False,
) -> Floats:
    """[resample, ...]: what `read` makes of a block's counts at the candidates, which are [resample, candidate]."""
    size = len(candidates)
    first_reached = size - np.searchsorted(candidates[::-1], rows.scores.values, "right").astype(np.int32)
    keys, units = first_reached + np.int32(size + 1) * ~rows.is_hit, rows.units
    if rows.unreached is not None and rows.image_units is not None:
        keys = np.concatenate([keys, np.full(len(rows.unreached), size), np.full(len(rows.image_units), 2 * size + 2)])
        units = np.concatenate([units, rows.unreached, rows.image_units])

    def of_block(sums: Floats, block: int) -> Floats:
        hits, false_alarms = sums[:-1].T.reshape(-1, 2, size + 1).cumsum(axis=2).swapaxes(0, 1)
        if rows.prevalence is not None:
            hits = hits * ratio(rows.ranking.positives, hits[:, -1:])
            false_alarms = false_alarms * ratio(rows.ranking.false_alarms.total, false_alarms[:, -1:])
        tp, fp = hits[:, :-1], false_alarms[:, :-1]
        return read(Counts(tp, fp, hits[:, -1:] - tp, false_alarms[:, -1:] - fp, images=sums[-1:].T), block)

    return resampler.sums(units, keys, 2 * size + 3, rows.weights, left_out=left_out, then=of_block)
