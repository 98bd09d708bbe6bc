"""From matches to AP and recall, and from those to a protocol's named numbers."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hitmiss import _native
from hitmiss.core import threads
from hitmiss.core.arrays import Floats, Longs
from hitmiss.core.confusion import Value, ratio
from hitmiss.core.sorting import Groups
from hitmiss.detectors.dataset import Dataset
from hitmiss.detectors.matching import Lanes, Matches
from hitmiss.detectors.protocols import SIZE_RANGES, Protocol

_LOWER_RECALL_CAPS = (1, 10)


class Totals(NamedTuple):
    """NaN where a class has nothing to find."""

    positives: Longs  # [class, size range]
    ap: Floats  # [class, size range, IoU]
    recall: Floats  # [class, size range, IoU, cap]
    tie_bounds: Floats  # [class, lowest or highest, IoU]: AP over all orders of equal scores


class Measure(NamedTuple):
    """Where one of a protocol's numbers lies in `Totals`. Its mean over classes is named "m" + `key`."""

    key: str
    size: int = 0  # 0 for any size, then the places of SIZE_RANGES from 1
    iou: int | None = None  # None for the mean over all
    cap: int | None = None  # None for AP
    frequency: str | None = None  # LVIS' group of classes

    def of_its_classes(self, values: Floats, dataset: Dataset) -> Floats:
        """NaN, along the last axis, for the classes that the mean leaves out."""
        if self.frequency is None:
            return values
        return np.where([dataset.frequencies.get(name) == self.frequency for name in dataset.classes], values, np.nan)

    def per_class(self, totals: Totals) -> Floats:
        if self.size >= totals.ap.shape[1]:
            return np.full(len(totals.ap), np.nan)
        values = totals.ap[:, self.size] if self.cap is None else totals.recall[:, self.size, :, self.cap]
        return values.mean(axis=1) if self.iou is None else values[:, self.iou]


def recall_caps(protocol: Protocol) -> list[int]:
    lower = [cap for cap in _LOWER_RECALL_CAPS if cap < protocol.cap] if protocol.size_ranges else []
    return [*lower, protocol.cap]


def measures(protocol: Protocol) -> Iterator[Measure]:
    yield Measure("ap")
    for percent in (50, 75):
        if (place := protocol.place_of(percent / 100)) is not None:
            yield Measure(f"ap{percent}", iou=place)
    if protocol.size_ranges:
        caps = recall_caps(protocol)
        yield from (Measure(f"ap_{name}", size) for size, name in enumerate(SIZE_RANGES, 1))
        for place, cap in enumerate(caps):
            yield Measure(f"ar{cap}" if place < len(caps) - 1 or protocol.max_detections else "ar", cap=place)
        yield from (Measure(f"ar_{name}", size, cap=len(caps) - 1) for size, name in enumerate(SIZE_RANGES, 1))


def mean_of_defined(values: Floats) -> Value:
    """Over the last axis."""
    return ratio(np.nansum(values, axis=-1), np.count_nonzero(~np.isnan(values), axis=-1))


def accumulate(
    matches: Matches, by_class: Groups, positives: Longs, protocol: Protocol, tied: NDArray[np.uint8] | None = None
) -> Totals:
    """`by_class` holds the predictions to count, in falling score. `tie_bounds` needs `tied`."""
    caps = np.array(recall_caps(protocol), np.int32)
    classes, ranges = positives.shape

    def accumulate_lanes(lanes: Lanes) -> tuple[Floats, Longs, Floats]:
        count = lanes.threshold_count
        outputs = (
            np.empty((classes, ranges, count)),
            np.empty((classes, ranges, count, len(caps)), np.int64),
            np.full((classes, 2, count), np.nan),
        )
        inputs = (
            *(by_class, np.empty(0, np.uint8) if tied is None else tied, lanes.claims, matches.outside, matches.ranks),
            *(count, ranges, positives, caps, protocol.interpolation),
        )
        threads.over_groups(lambda first, last: _native.accumulate(*inputs, *outputs, first, last), by_class.starts)
        return outputs

    ap, found, bounds = (
        np.concatenate(parts, axis=2) for parts in zip(*map(accumulate_lanes, matches.lanes), strict=True)
    )
    return Totals(positives, ap, ratio(found, positives[:, :, None, None]), bounds)
