"""The gap between the highest and the lowest slice, allowing for their having been picked as the extremes.

Every pair of slices gets an interval for its difference, from the two slices' own, at the level at which all pairs
hold together (Tukey). The gap is the largest of those differences.
"""

import math
from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from hitmiss.core.arrays import Floats
from hitmiss.core.export import plain
from hitmiss.stats.bounds import boundary
from hitmiss.stats.intervals import Interval
from hitmiss.stats.targets import NOT_ON_DASK

_GRID = np.linspace(-9, 9, 721)


class Gap(NamedTuple):
    highest: str
    lowest: str
    difference: float
    low: float
    high: float
    p: float
    confidence: float
    few: bool

    def to_dict(self) -> dict[str, Any]:
        return dict(plain(self._asdict()))


def _beyond(z: float, count: int) -> float:
    """The chance that some pair of so many normal values is `z` of its standard errors apart."""
    within = (special.ndtr(_GRID + z * math.sqrt(2)) - special.ndtr(_GRID)) ** (count - 1)
    density = np.exp(-(_GRID**2) / 2) / math.sqrt(2 * math.pi)
    bonferroni = float(count * (count - 1) * special.ndtr(-z))
    return bonferroni if bonferroni < 1e-8 else min(1, float(1 - count * (density * within).sum() * np.diff(_GRID)[0]))


@cache
def _critical(confidence: float, count: int) -> float:
    def is_inside(z: Floats) -> Any:
        return _beyond(float(z), count) >= 1 - confidence

    return float(boundary(is_inside, np.array(0.0), np.array(10.0), 44))


def joint_level(confidence: float, count: int) -> float:
    """At which each slice's interval is needed."""
    return confidence if count < 3 else float(1 - 2 * special.ndtr(-_critical(confidence, count)))


def gap_of(usual: Mapping[str, Interval], joint: Mapping[str, Interval]) -> Gap | None:
    """Each has the slices in which the metric is defined. `joint` is at the `joint_level`."""
    if len(names := list(usual)) < 2:
        return None
    values, confidence = np.array([one.value for one in usual.values()]), usual[names[0]].confidence
    differences, is_pair = values[:, None] - values, ~np.eye(len(names), dtype=bool)

    def reach(intervals: Mapping[str, Interval]) -> Floats:
        """How far the first of a pair may be too high, together with how far the second may be too low."""
        low, high = np.array([(one.low, one.high) for one in intervals.values()]).T
        return np.asarray(np.hypot((values - low)[:, None], high - values))

    down = reach(joint)
    clearest = float((differences / np.maximum(down, 1e-300))[is_pair].max())
    gap = Gap(
        highest=names[int(values.argmax())],
        lowest=names[len(names) - 1 - int(values[::-1].argmin())],
        difference=float(np.ptp(values)),
        low=max(0, float((differences - down)[is_pair].max())),
        # This has to hold only for the pair that is truly furthest apart.
        high=float((differences + reach(usual).T)[is_pair].max()),
        p=_beyond(min(clearest, 100) * _critical(confidence, len(names)), len(names)),
        confidence=confidence,
        few=any(one.few for one in usual.values()),
    )
    is_measured = all(one.method != NOT_ON_DASK for one in usual.values())
    return gap if is_measured else gap._replace(low=math.nan, high=math.nan, p=math.nan)
