"""Cuts the scores of all pieces into ranges of about equally many, each of which one task can hold."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hitmiss.core.arrays import Array, Rows
from hitmiss.streaming.cluster import partitions

_QUANTILES_PER_PIECE = 256


class Survey(NamedTuple):
    """Of one piece's scores."""

    quantiles: Array  # at even steps, from the lowest to the highest
    size: int

    @staticmethod
    def of(rising: Array) -> "Survey":
        return Survey(at_shares(rising, np.linspace(0, 1, _QUANTILES_PER_PIECE)), len(rising))


def at_shares(rising: Array, shares: Array) -> Array:
    return rising[(shares * (len(rising) - 1)).round().astype(np.int64)] if len(rising) else rising


def floors_of(surveys: Sequence[Survey]) -> Array:
    """The lowest score of each range, rising. Some piece has scores."""
    surveys = [one for one in surveys if one.size]
    scores = np.concatenate([one.quantiles for one in surveys])
    order = np.argsort(scores)
    below = np.cumsum(np.repeat([one.size / _QUANTILES_PER_PIECE for one in surveys], _QUANTILES_PER_PIECE)[order])
    return np.unique(scores[order][np.searchsorted(below, np.arange(0, below[-1], partitions.ROWS_PER_TASK))])


def range_of(scores: Array, floors: Array) -> Rows:
    """The highest range is 0."""
    return (len(floors) - np.searchsorted(floors, scores, "right")).astype(np.int32)
