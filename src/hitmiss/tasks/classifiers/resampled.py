"""A classifier's statistics on resamples of its rows, or of its groups."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from operator import attrgetter, methodcaller
from typing import Any, Self

import numpy as np

from hitmiss.core.arrays import Array, Floats, Mask, Value, ratio
from hitmiss.core.progress import tracked
from hitmiss.core.resampling import Reaching, Resampler, in_block
from hitmiss.metrics.calibration import CALIBRATION_METRICS, USUAL_BINS, bin_edges
from hitmiss.metrics.curves import INTERPOLATIONS
from hitmiss.metrics.lookup import rate
from hitmiss.metrics.metric import Counts, Metric, mean_over
from hitmiss.metrics.risks import Outcomes, Risks
from hitmiss.tasks.classifiers.binary import BinaryEvaluation
from hitmiss.tasks.classifiers.evaluation import ClassifierEvaluation, repeated
from hitmiss.tasks.classifiers.ranked_rows import RankedRows
from hitmiss.tasks.resampled import Basis, Resampled, basis_of
from hitmiss.tasks.scored_rows import candidates_of, over_curves, thinned

_RULES = {key: rule for rule, key in INTERPOLATIONS.items()} | {"roc_auc": "step"}
_MOST_THRESHOLDS = 512
# With one class for each row, these all equal the accuracy.
_LIKE_ACCURACY = ("precision_micro", "recall_micro", "recall_weighted", "f1_micro", "f2_micro", "f0.5_micro")
# One row each: a true negative, a false alarm, a miss and a hit.
_SINGLE_ROWS = Counts(*np.eye(4)[[3, 1, 2, 0]])


class ResampledClassifier(Resampled):
    unit_name = "rows"

    def __init__(self, evaluation: ClassifierEvaluation, resampler: Resampler) -> None:
        super().__init__(evaluation, resampler)
        self.evaluation, self.class_count = evaluation, len(evaluation.classes)
        self.is_plain = evaluation.has_plain_rows and not evaluation.coverage_keys

    @property
    def truth(self) -> Array:
        return self.evaluation.rows.truth

    @property
    def weights(self) -> Floats | None:
        return self.evaluation.rows.weights

    def _sums(
        self,
        rows: Array | slice,
        keys: Array,
        key_count: int,
        values: Array | None = None,
        reaching: Reaching | None = None,
    ) -> Floats:
        if self.weights is not None:
            values = self.weights[rows] if values is None else values * self.weights[rows]
        if self.evaluation.fixed_prevalence is None:
            return self.resampler.sums(self.units[rows], keys, key_count, values, reaching=reaching)
        keys = keys + np.int32(key_count) * self.truth[rows]
        reaching = reaching and reaching._replace(thresholds=np.tile(reaching.thresholds, 2))
        sides = self.resampler.sums(self.units[rows], keys, 2 * key_count, values, reaching=reaching)
        return np.asarray((sides.reshape(-1, 2, key_count) * self._side_factors[..., None]).sum(axis=1))

    @cached_property
    def _side_factors(self) -> Floats:
        """[resample, side]: what gives the negatives and the positives the weight that they have in the data."""
        return np.asarray(
            ratio(self.evaluation.class_support(), self.resampler.sums(self.units, self.truth, 2, self.weights))
        )

    def _sum(self, values: Array | None) -> Floats:
        return self._sums(slice(None), np.zeros(len(self.truth), np.int32), 1, values)[:, 0]

    @cached_property
    def total(self) -> Floats:
        return self._sum(None)

    def mean(self, of_rows: Callable[[Any], Array]) -> Value:
        return ratio(self._sum(of_rows(self.evaluation)), self.total)

    def right_share(self) -> Value:
        if self.rechosen is None:
            return self.mean(attrgetter("right_rows"))
        thresholds = self.rechosen().of_classes(self.classes)
        scores, truth = self.evaluation.scores.values, self.truth
        # Most labels are right, or wrong, at every one of the thresholds.
        is_open = (scores >= thresholds.min(axis=0)) & (scores < thresholds.max(axis=0))
        may_be_right = (is_open | ((scores >= thresholds[0]) == truth)).all(axis=1)
        rows = np.flatnonzero(may_be_right & is_open.any(axis=1))
        places, classes = np.nonzero(is_open[rows])
        cells = rows[places], classes

        def of_right_rows(weights: Floats, block: int) -> Floats:
            is_right = (scores[cells][:, None] >= in_block(thresholds, block)[classes]) == truth[cells][:, None]
            is_right = np.logical_and.reduceat(is_right, np.searchsorted(places, np.arange(len(rows))))
            return np.asarray((weights * is_right).sum(axis=0, keepdims=True))

        right = self._sum(may_be_right & ~is_open.any(axis=1))
        if len(rows):
            weights = None if self.weights is None else self.weights[rows]
            right += self.resampler.sums(
                self.units[rows], np.arange(len(rows)), len(rows), weights, then=of_right_rows
            )[:, 0]
        return ratio(right, self.total)

    def coverage(self) -> Value:
        asked = self.resampler.sums(self.units, np.zeros_like(self.units), 1, self.evaluation.rows.given_weights)
        return ratio(self.total, asked[:, 0])

    def each(self, of_evaluation: Callable[[Any], float]) -> Value:
        weights = 1 if self.weights is None else self.weights
        return self.resampler.each(
            int(self.units.max()) + 1,
            lambda drawn: of_evaluation(self.evaluation.reweighted(drawn[self.units] * weights)),
        )

    def _rechosen_counts(self, thresholds: Floats) -> Counts:
        """For each column of scores."""
        scores, truth = (part.reshape(len(self.truth), -1) for part in (self.evaluation.scores.values, self.truth))
        size = scores.shape[1]
        thresholds = np.broadcast_to(thresholds, (len(thresholds), size))
        rows, columns = np.nonzero(scores >= thresholds.min(axis=0))
        reaching = Reaching(scores[rows, columns], np.tile(thresholds, 2))
        fp, tp = np.hsplit(
            self._sums(rows, columns + size * truth[rows, columns].astype(int), 2 * size, None, reaching), 2
        )
        positives = self.class_support()[:, -size:]
        rest = self.total[:, None] - positives - fp
        return Counts(
            tp, fp, (positives - tp).clip(0), np.where(rest > 1e-12 * self.total[:, None], rest, 0), thresholds
        )

    @cached_property
    def class_counts(self) -> Counts:
        if self.rechosen is not None:
            return self.evaluation.of_columns(self._rechosen_counts(self.rechosen().thresholds))
        truth, given, size = self.truth, self.evaluation.decided, self.size
        if self.evaluation.has_one_class_per_row:
            if size < self.class_count:
                truth, given = self.columns[truth], self.columns[given]
            is_wrong = truth != given
            tp, fn = np.hsplit(self._sums(slice(None), truth + np.int32(size) * is_wrong, 2 * size), 2)
            fp, total = self._sums(np.flatnonzero(is_wrong), given[is_wrong], size), (tp + fn).sum(axis=1)
        else:
            rows, classes = np.nonzero(truth | given)
            kinds = truth[rows, classes] + 2 * given[rows, classes] - 1
            fn, fp, tp = np.hsplit(self._sums(rows, classes + size * kinds, 3 * size), 3)
            total = self.total
        rest = total[:, None] - tp - fp - fn
        return Counts(
            tp, fp, fn, np.where(rest > 1e-12 * total[:, None], rest, 0), self.evaluation.class_counts.threshold
        )

    def class_support(self) -> Value:
        rows, classes = self.evaluation.members(self.truth)
        return self._sums(rows, self.columns.take(classes), self.size)

    def _ranked_rows(self, index: int | None) -> tuple[RankedRows, int]:
        """With the number of scores that each row has in it."""

        def ranked_rows() -> tuple[RankedRows, int]:
            scores, is_hit, per_row = self.evaluation.class_scores(index)
            return RankedRows(scores.values, is_hit, repeated(self.weights, per_row)), per_row

        # Keeping one for every class would take as much memory again as the scores.
        return ranked_rows() if self.evaluation.has_class_rankings else self.once("ranked rows", ranked_rows)

    def ranked(self, key: str, pooled: bool = False) -> Value:
        if key == "ks":
            each = self.once((key, pooled), lambda: list(map(self._ks, [None] if pooled else self.classes.tolist())))
            return each[0] if pooled else np.column_stack(each)

        def areas_of(index: int | None) -> Array:
            """[PR or ROC, resample]"""
            rows, per_row = self._ranked_rows(index)
            ranked = rows.for_resampling(repeated(self.units, per_row))
            if share := self.evaluation.fixed_prevalence:
                ranked = ranked._replace(odds=(1 - share) / share)
            return np.stack(self.resampler.areas(ranked, _RULES[key]))[..., 0, 0]

        def of_classes() -> Array:
            return np.stack(list(tracked(map(areas_of, self.classes.tolist()), self.size, "Classes")), axis=2)

        return self.once((_RULES[key], pooled), partial(areas_of, None) if pooled else of_classes)[
            int(key == "roc_auc")
        ]

    def unseen_drop(self, metric: Metric, classes: list[int] | None) -> Floats | float:
        evaluation = self.evaluation
        if metric.of_ranking not in INTERPOLATIONS.values() or not evaluation.has_uneven_weights:
            return 0
        if classes is None and metric.average in ("", "micro"):
            return self._ranked_rows(None)[0].unseen_drop
        drops = self.once(
            "drops", lambda: np.array([self._ranked_rows(index)[0].unseen_drop for index in self.classes.tolist()])
        )
        if classes is not None:
            return np.asarray(drops[self.columns[classes]])
        weights = evaluation.class_support()[self.classes] if metric.average == "weighted" else 1.0
        return float(mean_over(drops, ~np.isnan(drops) & evaluation.is_chosen[self.classes], weights))

    def _variance_of(self, influences: Floats) -> float:
        """Rows of one group err together, so their parts are added before they are squared (Obuchowski)."""
        parts = influences if self.groups is None else np.bincount(self.groups, influences)
        return float((parts**2).sum())

    def influences(self, index: int) -> Floats:
        return self._ranked_rows(index)[0].influences

    def auc_variances(self, classes: list[int]) -> Floats:
        return np.array([self._variance_of(self.influences(index)) for index in classes])

    def auc_gap_variances(self, other: Self, pairs: list[tuple[int, int]]) -> Floats:
        return np.array([self._variance_of(self.influences(ours) - other.influences(theirs)) for ours, theirs in pairs])

    def calibration_value(self, key: str) -> Value:
        if key not in CALIBRATION_METRICS:
            return self.risks.value(key, self.outcomes)
        if key != "ece":
            return self.mean(methodcaller("row_losses", key))
        return np.abs(self.calibration_gaps(key)).sum(axis=1)

    @property
    def risks(self) -> Risks:
        assert isinstance(self.evaluation, BinaryEvaluation)
        return self.evaluation.risks

    @cached_property
    def outcomes(self) -> Outcomes:
        size = len(self.risks.binned.rows)
        negatives, hits = np.hsplit(self._sums(slice(None), self.risks.bins + size * (self.truth > 0), 2 * size), 2)
        return self.risks.binned._replace(hits=hits, rows=hits + negatives)

    def class_ranks(self) -> Array:
        return np.asarray(self.evaluation.class_ranks()[self.classes])

    def mean_cost(self) -> Value:
        costs = self.evaluation.rows.costs
        assert costs is not None
        if self.rechosen is None:
            return self.mean(lambda evaluation: costs * (self.truth != evaluation.decided))
        # With nothing flagged every positive costs. Flagging one saves that, and flagging a negative adds its cost.
        reaching = Reaching(self.evaluation.scores.values, self.rechosen().thresholds)
        changes = self._sums(
            slice(None), np.zeros(len(costs), np.int32), 1, np.where(self.truth, -costs, costs), reaching
        )
        return ratio((self._sum(costs * self.truth) + changes[:, 0]).clip(0), self.total)

    def _ks(self, index: int | None) -> Floats:
        def largest_lead(curves: Counts, _: int) -> Floats:
            return np.asarray(rate(curves, "youden").max(axis=1)[None])

        rows = self.evaluation.scored_rows(index)
        return over_curves(rows, thinned(candidates_of(rows), _MOST_THRESHOLDS), self.resampler, largest_lead)[:, 0]

    def has_slow_bias(self, metric: Metric) -> bool:
        return metric.of_ranking == "ks"

    def calibration_gaps(self, key: str) -> Floats:
        if key == "ici":
            return self.risks.gaps(self.outcomes)
        scores, hits = (part.reshape(len(self.truth), -1) for part in self.evaluation.confidences())
        rows = np.repeat(np.arange(len(scores)), scores.shape[1]) if scores.shape[1] > 1 else slice(None)
        bins = np.searchsorted(
            bin_edges(USUAL_BINS, self.evaluation.score_type or "float64"), scores.reshape(-1), "right"
        )
        gaps = self._sums(rows, bins, USUAL_BINS, (scores - hits).reshape(-1))
        return np.asarray(ratio(gaps, self.total[:, None] * scores.shape[1]))

    def disagreements(self, other: Self, metric: Metric, pairs: list[tuple[int, int]] | None) -> Array:
        classes: Sequence[tuple[int | None, int | None]] = pairs or [(None, None)]
        both = ((self.successes(metric, a), other.successes(metric, b)) for a, b in classes)
        return np.array([[(new & ~old).sum(), (old & ~new).sum(), len(new)] for new, old in both])

    def successes(self, metric: Metric, index: int | None) -> Mask:
        """For each row that a proportion is a share of, whether it counts towards it."""
        if index is None and metric.of_rows is not None and self.task in metric.tasks:
            return metric.of_rows(self.evaluation) > 0
        truth, given = (
            self.evaluation.class_flags(side, 1 if index is None else index)
            for side in (self.truth, self.evaluation.decided)
        )
        cells, shares = np.uint8(2) * truth + given, rate(_SINGLE_ROWS, metric.key)
        return np.asarray((shares > 0)[cells[~np.isnan(shares)[cells]]])

    def is_proportion(self, metric: Metric) -> bool:
        counts_every_row = self.evaluation.has_one_class_per_row and not self.evaluation.chosen
        return super().is_proportion(metric) or (counts_every_row and metric.key in _LIKE_ACCURACY)

    def _basis(self, rows: Array | slice, classes: Array, size: int) -> Basis:
        units = None if self.groups is None else self.groups[rows]
        return basis_of(units, classes, size, None if self.weights is None else self.weights[rows])

    @cached_property
    def _everything(self) -> Basis:
        return self._basis(slice(None), np.zeros(len(self.truth), np.int32), 1)

    def _having(self, of_predictions: bool) -> Basis:
        """The rows that have each class, or were given it."""
        side = self.evaluation.decided if of_predictions else self.truth
        return self._basis(*self.evaluation.members(side), self.class_count)

    def _of_classes(self, denominator: str) -> Basis:
        count, units, members = self._everything
        if denominator == "rows":
            return self._everything.take([0] * self.class_count)
        if denominator == "rarer":
            return Basis(*map(np.minimum, self._of_classes("positives"), self._of_classes("negatives")))
        of_predictions = denominator in ("flagged", "cleared") and self.evaluation.has_counts
        having: Basis = self.once(("basis", of_predictions), lambda: self._having(of_predictions))
        if denominator not in ("negatives", "cleared"):
            return having
        if not self.evaluation.has_class_rankings:
            return having.take([1, 0])
        rest = count - having.count_of_rows
        units = np.minimum(rest, units) if self.groups is not None else rest * units / count
        return Basis(rest, units, np.minimum(rest, members))

    def basis(self, metric: Metric, per_class: bool) -> Basis:
        evaluation, is_mean = self.evaluation, metric.average == "macro" or metric.denominator == "classes"
        if metric.denominator == "asked":
            return basis_of(self.groups, np.zeros(len(self.truth), np.int32), 1, evaluation.rows.given_weights)
        has_every_row = metric.denominator == "rows" or (
            evaluation.has_averages and evaluation.has_one_class_per_row and not (is_mean or evaluation.chosen)
        )
        if has_every_row and not per_class:
            return self._everything
        each = self._of_classes(metric.denominator)
        if per_class:
            return each
        each = each.take(evaluation.is_chosen)
        if is_mean:
            return each.of_mean()
        if not evaluation.has_averages:
            return each.at(1)
        return Basis(
            each.count_of_rows.sum(keepdims=True),
            *(np.minimum(part.sum(), most) for part, most in zip(each[1:], self._everything[1:], strict=True)),
        )
