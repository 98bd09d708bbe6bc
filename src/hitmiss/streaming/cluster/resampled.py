"""Intervals and tests of a classifier on Dask.

A row's weight in a resample follows from its number alone, so counts and means on resamples add up over the pieces to
those in memory. Whatever needs the scores of all rows in one place raises `NeedsRowsError`.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from hitmiss.core.arrays import Array, Floats, Value, ratio
from hitmiss.core.resampling import Resampler
from hitmiss.metrics.lookup import describe
from hitmiss.metrics.metric import Counts, Metric
from hitmiss.streaming.cluster import delong
from hitmiss.streaming.cluster.spread import Part
from hitmiss.streaming.cluster.summary import basis_of_moments
from hitmiss.tasks.classifiers.resampled import ResampledClassifier
from hitmiss.tasks.resampled import Basis

if TYPE_CHECKING:
    from hitmiss.streaming.cluster.evaluation import ClusterEvaluation

Draws = tuple[int, int, bool]  # as a `Resampler` takes them


def _on_resamples(draws: Draws, first_rows: Array, work: Callable[[ResampledClassifier], Array], part: Part) -> Array:
    units = first_rows[part.slice, part.piece] + np.arange(len(part.evaluation.rows.truth))
    return work(ResampledClassifier(replace(part.evaluation, units_in_whole=units.astype(np.int32)), Resampler(*draws)))


def _class_counts(resampled: ResampledClassifier) -> Array:
    return np.array(resampled.class_counts[:4])[..., resampled.columns]


def _sum_and_total(of_rows: Callable[[Any], Array], resampled: ResampledClassifier) -> Array:
    return np.array([np.where(resampled.total > 0, resampled.mean(of_rows) * resampled.total, 0), resampled.total])


def _disagreements(key: str, pairs: list[tuple[int, int]] | None, *parts: Part) -> Array:
    ours, theirs = (ResampledClassifier(part.evaluation, Resampler(0)) for part in parts)
    return ours.disagreements(theirs, describe(key), pairs)


class ResampledOnCluster(ResampledClassifier):
    evaluation: "ClusterEvaluation"

    def _summed(self, key: object, work: Callable[[ResampledClassifier], Array]) -> Array:
        evaluation, draws = self.evaluation, (self.resampler.seed, self.resampler.count, self.resampler.halves)
        return np.asarray(evaluation.gathered((key, draws), partial(_on_resamples, draws, evaluation.first_rows, work)))

    @cached_property
    def class_counts(self) -> Counts:
        if self.rechosen is not None:
            return super().class_counts
        tp, fp, fn, tn = self._summed("counts", _class_counts)[..., self.classes]
        return Counts(tp, fp, fn, tn, self.evaluation.class_counts.threshold)

    def mean(self, of_rows: Callable[[Any], Array]) -> Value:
        return ratio(*self._summed(self.evaluation.key_of(of_rows), partial(_sum_and_total, of_rows)))

    def auc_variances(self, classes: list[int]) -> Floats:
        is_binary = not self.evaluation.has_class_rankings
        return np.array([self.evaluation.ranking(None if is_binary else index).auc_variance for index in classes])

    def auc_gap_variances(self, other: Self, pairs: list[tuple[int, int]]) -> Floats:
        ours, theirs = self.evaluation, other.evaluation
        partners = [theirs.class_places.get(name, -1) for name in ours.classes] if ours.has_class_rankings else [0]
        variances = delong.gap_variances(ours.rankings, theirs.rankings, partners)
        return np.array([variances[ours.place, ours.rankings.series(index)] for index, _ in pairs])

    def disagreements(self, other: Self, metric: Metric, pairs: list[tuple[int, int]] | None) -> Array:
        key, work = ("disagreements", metric.key, *(pairs or ())), partial(_disagreements, metric.key, pairs)
        return np.asarray(self.evaluation.gathered(key, work, other.evaluation.spread))

    @cached_property
    def _everything(self) -> Basis:
        return basis_of_moments(self.evaluation.summary.sums.everything)

    def _having(self, of_predictions: bool) -> Basis:
        sums = self.evaluation.summary.sums
        return basis_of_moments(sums.given if of_predictions else sums.true)
