"""A ranking's areas, from ranges of scores that are each summed on their own."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hitmiss.core.arrays import Array, Floats, ratio
from hitmiss.metrics.ranking import AREA_METRICS

_LEVELS = np.concatenate([np.linspace(0, 1, 11), np.linspace(0, 1, 101)])


class Surroundings(NamedTuple):
    """What a range of scores needs to know of the others."""

    hits_above: float
    false_alarms_above: float
    positives: float
    negatives: float
    # The highest precision at any lower score lies between these.
    least_later: float
    most_later: float


class Sums(NamedTuple):
    ordered_pairs: float
    step: float
    trapezoid: float
    lead: float  # the most by which recall exceeds the false positive rate
    best: float  # precision
    settled: float  # the envelope's area where no lower score can raise it
    unsettled: tuple[Floats, Floats]  # elsewhere: heights, and the gains in hits under each
    at_levels: Floats  # the envelope at the recall levels that this range or an earlier one reaches, else 0


class Steps(NamedTuple):
    """In falling score, the counts just after each step that gains hits, and just before it."""

    hits: Array
    false_alarms: Array
    hits_before: Array
    false_alarms_before: Array


def range_sums(steps: Steps, around: Surroundings) -> Sums:
    hits, false_alarms, hits_before, false_alarms_before = steps
    gains, precision = hits - hits_before, hits / (hits + false_alarms)
    envelope = np.maximum.accumulate(precision[::-1])[::-1]
    raised = np.maximum(envelope, around.least_later)
    settled = raised >= around.most_later
    heights, places = np.unique(raised[~settled], return_inverse=True)
    return Sums(
        ordered_pairs=float((gains * (around.negatives - (false_alarms + false_alarms_before) / 2)).sum()),
        step=float((gains * precision).sum()),
        trapezoid=float(
            (gains * (precision + np.nan_to_num(ratio(hits_before, hits_before + false_alarms_before), nan=1))).sum()
            / 2
        ),
        lead=float(np.nan_to_num(ratio(hits, around.positives) - ratio(false_alarms, around.negatives)).max(initial=0)),
        best=float(envelope.max(initial=0)),
        settled=float((gains * raised)[settled].sum()),
        unsettled=(heights, np.bincount(places, gains[~settled]).astype(np.float64)),
        # A sum of weights may end a hair short of the total.
        at_levels=np.append(envelope, 0)[
            np.searchsorted(np.where(hits > around.positives * (1 - 1e-13), 1, hits / around.positives), _LEVELS)
        ],
    )


def surroundings(hits: Array, false_alarms: Array, tops: Sequence[int]) -> list[Surroundings]:
    """The counts are at falling thresholds, from 0 to the totals. Ranges lie between two `tops`."""
    reached = np.nan_to_num(ratio(hits, hits + false_alarms))
    # Between two thresholds, precision is highest if all the hits come first.
    possible = np.nan_to_num(ratio(hits[1:], hits[1:] + false_alarms[:-1])) * (hits[1:] > hits[:-1])
    return [
        Surroundings(
            hits[top], false_alarms[top], hits[-1], false_alarms[-1], reached[end:].max(), possible[end:].max(initial=0)
        )
        for top, end in zip(tops, [*tops[1:], len(hits) - 1], strict=True)
    ]


def joined_sums(parts: Sequence[Sums]) -> Sums:
    """Of neighbouring ranges, in falling score."""
    later = np.maximum.accumulate([0, *(one.best for one in parts[:0:-1])])[::-1]
    raised = [np.maximum(one.unsettled[0], best) for one, best in zip(parts, later, strict=True)]
    heights, places = np.unique(np.concatenate(raised), return_inverse=True)
    return Sums(
        ordered_pairs=sum(one.ordered_pairs for one in parts),
        step=sum(one.step for one in parts),
        trapezoid=sum(one.trapezoid for one in parts),
        lead=max(one.lead for one in parts),
        best=max(one.best for one in parts),
        settled=sum(one.settled for one in parts),
        unsettled=(
            heights,
            np.bincount(places, np.concatenate([one.unsettled[1] for one in parts])).astype(np.float64),
        ),
        at_levels=np.max([one.at_levels for one in parts], axis=0),
    )


def total_areas(sums: Sums, positives: float, negatives: float) -> dict[str, float]:
    """From the sums of all ranges."""
    envelope = sums.settled + float(sums.unsettled[0] @ sums.unsettled[1])
    values = (
        ratio(sums.ordered_pairs, positives * negatives),
        *(area / positives for area in (sums.step, envelope, sums.trapezoid)),
        sums.at_levels[:11].mean(),
        sums.at_levels[11:].mean(),
    )
    return dict(zip(AREA_METRICS, map(float, values), strict=True))
