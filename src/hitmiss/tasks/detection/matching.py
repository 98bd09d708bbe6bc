"""Matches predictions to objects under a protocol's rules."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hitmiss import _native
from hitmiss.core import threads
from hitmiss.core.arrays import Array, Floats, Longs, Mask, Rows
from hitmiss.tasks.detection.dataset import Dataset, pair_keys
from hitmiss.tasks.detection.eligibility import UNCOUNTED, cap_in_use, never_false_alarms, roles_of
from hitmiss.tasks.detection.protocols import LARGEST_CAP, SIZE_RANGES, Protocol

LANES_PER_WORD = 64
# Rounding can leave the IoU of a box with itself just under 1.
HIGHEST_IOU = 1 - 1e-10
_OUTSIDE_EVERY_RANGE = 0xFF
_ANY_SIZE = (-math.inf, math.inf)


class Lanes(NamedTuple):
    """The outcomes for as many IoU thresholds as fit in a word; see native/matching.hpp."""

    threshold_count: int
    claims: NDArray[np.uint64]  # for each prediction: where it hit, and where it was excused


class Matches(NamedTuple):
    """Arrays lie beside the data set's predictions. Those over the cap are matched too, after all others."""

    lanes: list[Lanes]
    outside: NDArray[np.uint8]
    ranks: Rows
    to_find: Mask  # [size range, object]
    partners: Rows
    overlaps: Floats
    cap: int = LARGEST_CAP

    def any_size(self, lanes: Lanes) -> NDArray[np.uint64]:
        """[hit or miss, prediction]: a bit for each IoU threshold, for objects of any size and within the cap."""
        every = np.uint64(2**lanes.threshold_count - 1) * (self.ranks < self.cap)
        hit, excused = lanes.claims.T
        return np.stack([hit & every, ~(hit | excused) & every * (self.outside & 1 == 0)])

    def at_iou(self, place: int) -> tuple[Mask, Mask]:
        """The hits and the false alarms at one of the protocol's thresholds."""
        word, lane = divmod(place, self.lanes[0].threshold_count)
        hit, false_alarm = self.any_size(self.lanes[word]) & np.uint64(1 << lane) > 0
        return hit, false_alarm

    def take(self, objects: Array | slice, predictions: Array | slice) -> "Matches":
        """Without partners."""
        lanes = [Lanes(count, claims[predictions]) for count, claims in self.lanes]
        return Matches(
            lanes,
            self.outside[predictions],
            self.ranks[predictions],
            self.to_find[:, objects],
            self.partners[:0],
            self.overlaps[:0],
            self.cap,
        )

    def positives(self, labels: Rows, class_count: int) -> Longs:
        """[class, size range]"""
        return np.stack(
            [np.bincount(labels.compress(counted), minlength=class_count) for counted in self.to_find], axis=1
        )


class Outcomes(NamedTuple):
    """The matching at one IoU threshold, for objects of any size."""

    hit: Mask
    counted: Mask  # neither excused nor over the cap
    within_cap: Mask
    partners: Rows  # the object that each prediction took, or -1
    overlaps: Floats
    to_find: Mask  # beside the objects

    def take(self, objects: Array, predictions: Array | slice) -> "Outcomes":
        places = np.full(len(self.to_find) + 1, -1, np.int32)
        places[objects] = np.arange(len(objects))
        hit, counted, within_cap = (marks[predictions] for marks in self[:3])
        return Outcomes(
            hit,
            counted,
            within_cap,
            places[self.partners[predictions]],
            self.overlaps[predictions],
            self.to_find[objects],
        )


def match(dataset: Dataset, protocol: Protocol, with_partners: bool = False, ranges: Floats | None = None) -> Matches:
    """`ranges` has bounds on area in place of the protocol's."""
    dataset = dataset.under(protocol)
    objects, predictions = dataset.objects, dataset.predictions
    by_size = protocol.size_ranges and dataset.in_pixels
    ranges = np.array([_ANY_SIZE, *(SIZE_RANGES.values() if by_size else ())]) if ranges is None else ranges
    roles, count = roles_of(objects, protocol), len(predictions.scores)
    in_range = (objects.areas >= ranges[:, :1]) & (objects.areas <= ranges[:, 1:])
    matches = Matches(
        lanes=[],
        outside=np.empty(count, np.uint8),
        ranks=np.empty(count, np.int32),
        to_find=in_range & (roles & UNCOUNTED == 0),
        partners=np.empty(count if with_partners else 0, np.int32),
        overlaps=np.empty(count if with_partners else 0),
        cap=cap_in_use(objects, roles, protocol),
    )
    objects_by_image, predictions_by_image = dataset.objects_by_image, dataset.predictions_by_image

    def match_at(thresholds: Sequence[float]) -> Lanes:
        claims = np.empty((count, 2), np.uint64)
        # An overlap must be above a threshold if it must reach the next number.
        least = np.nextafter(thresholds, 2) if protocol.on_threshold == "miss" else np.array(thresholds)
        inputs = (
            *(objects.boxes.native(), objects_by_image, objects.label, objects.areas, roles),
            *(predictions.boxes.native(), predictions_by_image, predictions.label, predictions.scores),
            *(len(dataset.classes), np.minimum(least, HIGHEST_IOU), ranges),
            *(float(protocol.inclusive_pixels), protocol.try_next),
            *(protocol.equal_iou == "last", protocol.cap_per == "class"),
        )
        outputs = (claims, matches.outside, matches.ranks, matches.partners, matches.overlaps)
        threads.over_groups(
            lambda first, last: _native.match(*inputs, *outputs, first, last), predictions_by_image.starts
        )
        return Lanes(len(thresholds), claims)

    step = LANES_PER_WORD // len(ranges)
    matches.lanes.extend(match_at(protocol.iou[first : first + step]) for first in range(0, len(protocol.iou), step))
    if (spared := never_false_alarms(dataset, roles, protocol)) is not None:
        matches.outside[spared] = _OUTSIDE_EVERY_RANGE
    if dataset.geometry.matches_all:
        matches.ranks[:] = _ranks_of_marks(dataset, protocol)
    return matches


def _ranks_of_marks(dataset: Dataset, protocol: Protocol) -> Rows:
    """Equal scores all take the last of their places, so that a cap keeps or drops them together. Copies take none."""
    found = dataset.predictions
    groups = pair_keys(found.image, found.label * (protocol.cap_per == "class"))
    order = np.lexsort((-found.scores, groups))
    groups, scores = groups[order], found.scores[order]
    counted = np.append(0, np.cumsum(~np.broadcast_to(dataset.copies, len(order))[order]))
    ends = np.flatnonzero(np.append((groups[1:] != groups[:-1]) | (scores[1:] != scores[:-1]), True))
    ranks = np.empty(len(order), np.int32)
    ranks[order] = (
        counted[ends[np.searchsorted(ends, np.arange(len(order)))] + 1] - counted[np.searchsorted(groups, groups)] - 1
    )
    return ranks


def match_at_one_iou(dataset: Dataset, protocol: Protocol, iou: float) -> Outcomes:
    matches = match(dataset, protocol._replace(iou=(iou,), size_ranges=False), with_partners=True)
    hit, false_alarm = matches.any_size(matches.lanes[0]) > 0
    within_cap = matches.ranks < matches.cap
    partners = np.where(within_cap, matches.partners, np.int32(-1))
    return Outcomes(hit, hit | false_alarm, within_cap, partners, matches.overlaps, matches.to_find[0])
