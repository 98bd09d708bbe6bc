"""A detector's metrics on resamples of whole images."""

from functools import cached_property

import numpy as np

from hitmiss.analysis.uncertainty.replicates import Basis, Replicates, basis_of
from hitmiss.analysis.uncertainty.resampling import LANES, Ranked, Resampler
from hitmiss.core.arrays import Array, Floats, Mask
from hitmiss.core.confusion import Confusion, ratio
from hitmiss.detectors.accumulation import Measure, mean_of_defined, recall_caps
from hitmiss.detectors.dataset import Objects, Predictions
from hitmiss.detectors.result import DetectionResult


class DetectorReplicates(Replicates):
    unit_name = "images"

    def __init__(self, result: DetectionResult, resampler: Resampler) -> None:
        super().__init__(resampler)
        self.result, self.size = result, len(result._names)
        self._objects, self._predictions = result._dataset.objects, result._dataset.predictions
        self._measures = {one.key: one for one in result._measures}

    def _count(self, side: Objects | Predictions, chosen: Array) -> Floats:
        return self.resampler.sums(side.image[chosen], side.label[chosen], self.size)

    def _positives(self, size: int) -> Floats:
        return self._once(("positives", size), lambda: self._count(self._objects, self.result._matches.to_find[size]))

    def _rankings(self, size: int) -> list[Ranked]:
        """For objects of one size range: as many IoU thresholds in each as the kernel takes."""
        matches, by_class = self.result._matches, self.result._dataset.ranked[0]
        within_cap = matches.ranks[by_class.rows] < matches.cap
        inside = matches.outside[by_class.rows] >> size & 1 == 0
        rankings = []
        for count, claims in matches.lanes:
            ranked_claims = claims.take(by_class.rows, axis=0)
            for first in range(0, count, LANES):
                lanes = min(LANES, count - first)
                every = np.uint16(2**lanes - 1)
                hits, excused = ((ranked_claims >> np.uint64(size * count + first)).astype(np.uint16) & every).T
                misses = ~(hits | excused) & every * inside
                kept = np.flatnonzero(within_cap & (hits | misses > 0))
                units = self._predictions.image[by_class.rows[kept]]
                rankings.append(Ranked(units, hits[kept], misses[kept], np.searchsorted(kept, by_class.starts), lanes))
        return rankings

    def _ap(self, size: int) -> Floats:
        """[resample, class, IoU]"""
        rule, positives = self.result._protocol.interpolation, self._positives(size)
        return self._once(
            ("ap", size),
            lambda: np.concatenate(
                [self.resampler.areas(one, rule, positives)[0] for one in self._rankings(size)], axis=2
            ),
        )

    def _recall(self, size: int, iou: int | None, cap: int) -> Floats:
        matches, found = self.result._matches, np.zeros(len(self._predictions.scores))
        wanted = 2 ** len(self.result._protocol.iou) - 1 if iou is None else 1 << iou
        share = 1 / wanted.bit_count()
        for count, claims in matches.lanes:
            found += share * np.bitwise_count(claims[:, 0] >> np.uint64(size * count) & np.uint64(wanted % 2**count))
            wanted >>= count
        rows = np.flatnonzero((found > 0) & (matches.ranks < cap))
        hits = self.resampler.sums(self._predictions.image[rows], self._predictions.label[rows], self.size, found[rows])
        return np.asarray(ratio(hits, self._positives(size)))

    def _of_measure(self, measure: Measure) -> Floats:
        if measure.size >= len(self.result._matches.to_find):
            return np.full((self.resampler.count, self.size), np.nan)
        if measure.cap is not None:
            cap = recall_caps(self.result._protocol, self.result._matches.cap)[measure.cap]
            return self._once(measure, lambda: self._recall(measure.size, measure.iou, cap))
        ap = self._ap(measure.size)
        return ap.mean(axis=2) if measure.iou is None else ap[:, :, measure.iou]

    @cached_property
    def _counts(self) -> Confusion:
        decisions = self.result._decisions
        assert decisions is not None
        tp, fp = (self._count(self._predictions, chosen) for chosen in (decisions.hits, decisions.false_alarms))
        return Confusion(tp=tp, fp=fp, fn=self._positives(0) - tp)

    def _measure(self, key: str, per_class: bool) -> Measure | None:
        return self._measures.get(key if per_class else key[1:])

    def samples(self, key: str, per_class: bool) -> Floats:
        if (measure := self._measure(key, per_class)) is not None:
            each = self._of_measure(measure)
            return (
                each
                if per_class
                else np.asarray(mean_of_defined(measure.of_its_classes(each, self.result._dataset)))[:, None]
            )
        if per_class:
            return np.asarray(self._counts[key])
        return np.asarray(
            Confusion(**{name: self._counts[name].sum(axis=1, keepdims=True) for name in ("tp", "fp", "fn")})[key]
        )

    def basis(self, key: str, per_class: bool) -> Basis:
        measure, to_find, decisions = (
            self._measure(key, per_class),
            self.result._matches.to_find,
            self.result._decisions,
        )
        side: Objects | Predictions = self._objects
        chosen: Mask = to_find[min(measure.size, len(to_find) - 1) if measure else 0]
        if key in ("precision", "fp") and decisions is not None:
            side, chosen = self._predictions, decisions.hits | decisions.false_alarms
        if not (per_class or measure):
            return basis_of(side.image[chosen], np.zeros(int(chosen.sum()), np.int32), 1)
        each = basis_of(side.image[chosen], side.label[chosen], self.size)
        if per_class or measure is None:
            return each
        return Basis(
            *(np.nan_to_num(measure.of_its_classes(part * 1.0, self.result._dataset)) for part in each)
        ).of_mean()

    def is_proportion(self, key: str, per_class: bool) -> bool:
        return key in ("precision", "recall")
