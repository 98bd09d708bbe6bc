"""A classifier with one positive and one negative class."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from hitmiss.core.arrays import (
    Array,
    ArrayLike,
    Column,
    Floats,
    Mask,
    Rows,
    Scores,
    as_column,
    check_lengths,
    check_scores,
    first_cell,
    numeric,
    ratio,
    shaped,
)
from hitmiss.core.document import message
from hitmiss.core.errors import InputError, option
from hitmiss.core.findings import Finding, note, undefined
from hitmiss.core.snapshot import Snapshot
from hitmiss.core.thresholds import one_threshold, threshold_text
from hitmiss.core.wording import exact, listing, percent, quoted
from hitmiss.metrics.calibration import CALIBRATION_METRICS, Calibration, calibrate
from hitmiss.metrics.confusion import BINARY_RATES, COUNTS, Confusion, count_findings
from hitmiss.metrics.imbalance import auc_findings
from hitmiss.metrics.lookup import with_beta
from hitmiss.metrics.matrix import ConfusionMatrix
from hitmiss.metrics.metric import Counts, Metric
from hitmiss.metrics.ranking import AREA_METRICS, Ranking
from hitmiss.metrics.risks import NEAREST, Risks
from hitmiss.tasks.classifiers.evaluation import ClassifierEvaluation, undecided
from hitmiss.tasks.classifiers.inputs import Inputs
from hitmiss.tasks.classifiers.labels import read_labels, two_classes, with_one_spelling
from hitmiss.tasks.classifiers.rows import (
    DEFAULT_THRESHOLD,
    NO_SCORES,
    THRESHOLD_UNUSED,
    RowData,
    check_rows,
    no_threshold,
)
from hitmiss.tasks.classifiers.scores import from_confidence, positive_probability
from hitmiss.tasks.evaluation import EVERY_CLASS, Layout
from hitmiss.tasks.scored_rows import ScoredRows

_BY_LOG_ODDS = ("calibration_slope", "calibration_intercept", "ici")
_PARTIAL = ("partial_auc", "partial_auc_corrected")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class BinaryEvaluation(ClassifierEvaluation):
    """The negative class comes first."""

    task: ClassVar[str] = "binary"
    has_class_rankings: ClassVar[bool] = False
    has_order: ClassVar[bool] = True

    ranked_scores: Ranking | None
    max_fpr: float | None = None
    prevalence: float | None = None

    @property
    def has_max_fpr(self) -> bool:
        return self.max_fpr is not None

    @property
    def has_costs(self) -> bool:
        return self.held_rows is not None and self.held_rows.costs is not None

    def with_costs(self, given: ArrayLike) -> Self:
        """For both kinds of mistake, or a dict with `fp` and `fn`. Each is a number, or one for each row."""
        parts = given if isinstance(given, Mapping) else {"fp": given, "fn": given}
        if parts.keys() != {"fp", "fn"}:
            raise InputError(f"{option('costs')} needs both fp and fn, as in fp=5,fn=amount, but has {listing(parts)}.")
        costs = np.empty(len(self.rows.truth))
        for kind, rows in (("fp", ~self.is_positive), ("fn", self.is_positive)):
            each = np.full(len(costs), parts[kind]) if np.isscalar(parts[kind]) else parts[kind]
            column = self.unit_column(as_column(each, "costs"))
            values = numeric(column, shaped(column, 1))
            check_lengths({"truth": len(costs), column.name: len(values)})
            if (faulty := rows & ~((values >= 0) & (values < np.inf))).any():
                raise InputError(
                    f"{first_cell(column, faulty)}: a cost is a number of 0 or more, not {values[faulty][0]}."
                )
            costs[rows] = values[rows]
        settings = {**self.input_settings, "costs": "yes"}
        return replace(self, held_rows=self.rows._replace(costs=costs), input_settings=settings)

    def mean_cost(self) -> float:
        return self.mean(lambda _: self.rows.costs * (self.rows.truth != self.decided))

    @cached_property
    def risks(self) -> Risks:
        return Risks(self.scores.values, self.is_positive, self.rows.weights)

    def calibration_value(self, key: str) -> float:
        return super().calibration_value(key) if key in CALIBRATION_METRICS else float(self.risks.value(key))

    def calibration_gaps(self, key: str) -> tuple[Floats, Floats | float]:
        return (self.risks.gaps(), 0) if key == "ici" else super().calibration_gaps(key)

    @property
    def score_range(self) -> tuple[float, float]:
        return self.ranking(None).extremes

    @property
    def has_probabilities(self) -> bool:
        ranking = self.ranked_scores
        if ranking is None or not ranking.positives + ranking.false_alarms.total:
            return False
        return ranking.extremes[0] >= 0 and ranking.extremes[1] <= 1

    def offers(self, metric: Metric, per_class: bool) -> bool:
        return not (per_class and metric.of_ranking) and super().offers(metric, per_class)

    @property
    def threshold_keys(self) -> tuple[str, ...]:
        return with_beta(BINARY_RATES, self.beta) + ("mean_cost",) * (self.has_costs and self.has_counts)

    def usual_keys(self, per_class: bool) -> Sequence[str]:
        if per_class:
            return ("support", *with_beta(("precision", "recall", "specificity", "f1", "f2", "f0.5"), self.beta))
        return (
            *COUNTS,
            *self.threshold_keys,
            *AREA_METRICS,
            *_PARTIAL * self.has_max_fpr,
            *self.calibration_keys(),
            *self.coverage_keys,
        )

    @property
    def is_positive(self) -> Mask:
        return self.rows.truth.view(bool)

    def positive_counts(self) -> Counts:
        if not self.has_labels:
            return self.ranking(None).counts_at(self.threshold)
        tn, fp, fn, tp = np.bincount(2 * self.rows.truth + self.decided, self.rows.weights, 4)
        return Counts(tp, fp, fn, tn)

    @cached_property
    def class_counts(self) -> Counts:
        if not self.has_counts:
            return undecided(2)
        threshold = math.nan if self.threshold is None else self.threshold
        return self.of_columns(Counts(*(np.array([part]) for part in (*self.positive_counts()[:4], threshold))))

    def of_columns(self, counts: Counts) -> Counts:
        tp, fp, fn, tn, threshold, _ = counts
        # The negative class is predicted where 1 - score passes 1 - threshold.
        pairs = ((tn, tp), (fn, fp), (fp, fn), (tp, tn), (1 - threshold, threshold))
        return Counts(*(np.concatenate(pair, axis=-1) for pair in pairs))

    def pool(self, counts: Counts, among: Array | slice = EVERY_CLASS) -> Counts:
        return counts.mapped(
            lambda part: part.T[1], np.transpose(counts.threshold)[1] if np.ndim(counts.threshold) else math.nan
        )

    def class_support(self) -> Array:
        if (ranking := self.ranked_scores) is not None:
            return np.array([ranking.false_alarms.total, ranking.positives])
        return np.asarray(self.class_counts.support)

    def ranked(self, key: str, pooled: bool = False) -> float:
        if (ranking := self.ranked_scores) is None:
            return math.nan
        if key == "ks":
            return self.ranking(None).ks
        return ranking.main_areas[key] if key in AREA_METRICS[:2] else ranking.areas[key]

    def partial_auc(self, corrected: bool) -> float:
        assert self.max_fpr is not None
        return self.ranking(None).roc.partial_area(self.max_fpr, corrected)

    @property
    def chance(self) -> dict[str, float]:
        negatives, positives = self.class_support().tolist()
        total = negatives + positives
        commonest, prevalence = ratio(max(negatives, positives), total), ratio(positives, total)
        return {"accuracy": commonest, "roc_auc": 0.5, "average_precision": prevalence}

    def class_scores(self, index: int | None) -> tuple[Scores, Mask, int]:
        return self.scores, self.is_positive, 1

    def ranking(self, index: int | None, iou: float | None = None) -> Ranking:
        if index == 0:
            raise InputError(f"The scores rank the positive class, {quoted(self.classes[1])}; use its curves.")
        if self.ranked_scores is None:
            raise InputError("Curves and thresholds need scores, and this result was made from labels alone.")
        return self.ranked_scores

    def scored_rows(self, index: int | None) -> ScoredRows:
        scored = super().scored_rows(index)
        scored.ranking, scored.prevalence = self.ranking(None), self.fixed_prevalence
        scored.costs = self.rows.costs
        return scored

    def confusion_at(self, threshold: ArrayLike) -> Confusion:
        return self.ranking(None).at(threshold)

    def confidences(self) -> tuple[Array, Mask]:
        return self.scores.values, self.is_positive

    def calibration(self, bins: int) -> Calibration:
        return calibrate(self.ranking(None), bins)

    def at_threshold(self, threshold: ArrayLike) -> Self:
        return replace(
            self, threshold=one_threshold(threshold), tuning=None, held_rows=self.rows._replace(predicted=None)
        )

    def at_prevalence(self, prevalence: float) -> Self:
        if not (isinstance(prevalence, float | np.floating) and 0 < prevalence < 1):
            raise InputError(f"A prevalence lies between 0 and 1, such as 0.01, not {quoted(prevalence)}.")
        # Not from the ranking, whose last digit depends on the scores; a baseline must get the same weights.
        sides = np.array([self.rows.sum(~self.is_positive), self.rows.sum(self.is_positive)])
        if not sides.all():
            raise InputError("Another prevalence needs both positives and negatives in the truth.")
        negatives, positives = sides / sides.sum()
        factors = np.where(self.is_positive, prevalence / positives, (1 - prevalence) / negatives)
        weights = factors if self.rows.weights is None else factors * self.rows.weights
        tuning = self.tuning and self.tuning._replace(chosen_on=self.tuning.chosen_on or self)
        return replace(self, prevalence=float(prevalence), tuning=tuning).reweighted(weights)

    @cached_property
    def fixed_prevalence(self) -> float | None:
        """A slice has the weights of the whole, and a prevalence of its own."""
        is_fixed = self.prevalence and math.isclose(self.rows.sum(self.is_positive), self.prevalence * self.rows.total)
        return self.prevalence if is_fixed else None

    def subset(self, units: Rows) -> Self:
        return super().subset(units).ranked_again()

    def reweighted(self, weights: Floats) -> Self:
        return super().reweighted(weights).ranked_again()

    def ranked_again(self) -> Self:
        return replace(self, ranked_scores=super().ranking(None)) if self.has_scores else self

    @property
    def sizes(self) -> dict[str, float]:
        return super().sizes | {"positives": int(np.count_nonzero(self.rows.truth))}

    def matrix(self) -> ConfusionMatrix:
        counts = self.counts(pooled=True)
        return ConfusionMatrix(self.classes, np.array([[counts.tn, counts.fp], [counts.fn, counts.tp]]))

    def explanations(self) -> list[Finding]:
        findings = count_findings(self.counts(pooled=True)) if self.has_counts else []
        if self.ranked_scores is None:
            return [*findings, NO_SCORES]
        negatives, positives = self.class_support().tolist()
        if not self.has_counts:
            findings.append(no_threshold(*self.score_range))
        if not positives:
            cause = f"No row has the positive label {quoted(self.classes[1])}"
            findings.append(
                undefined(
                    f"{cause}, so ROC AUC and average precision are undefined.",
                    "no-positive-row",
                    name=quoted(self.classes[1]),
                )
            )
        elif not negatives:
            findings.append(
                undefined("Every row is positive, so ROC AUC is undefined: it needs both classes.", "all-positive")
            )
        auc, precision = self.value("roc_auc"), self.value("average_precision")
        findings += self.calibration_findings()
        if set(self.asked) & set(_BY_LOG_ODDS) and {0, 1} & set(self.ranked_scores.extremes):
            text = f"A probability of exactly 0 or 1 has no log odds, and counts as {NEAREST:g} from that end."
            findings.append(note("risks-certain", text, nearest=NEAREST))
        return findings + auc_findings(auc, precision, ratio(positives, positives + negatives))

    @property
    def settings(self) -> dict[str, object]:
        settings = {
            "positive": self.classes[1],
            "threshold": "labels" if self.has_labels else threshold_text(self.threshold),
        }
        asked = {"max_fpr": self.max_fpr, "prevalence": self.prevalence}
        return settings | self.row_settings() | {name: exact(value) for name, value in asked.items() if value}

    @property
    def usual_layout(self) -> Layout:
        details = [
            *self.row_details(),
            message("n_positive", count=self.sizes["positives"], name=quoted(self.classes[1])),
        ]
        details += [] if self.prevalence is None else [message("as_if", share=percent(self.prevalence))]
        areas, rates = AREA_METRICS[:2], ("accuracy", "precision", "recall", "specificity", "f1")
        at = message("from_labels") if self.has_labels else message("at", threshold=threshold_text(self.threshold))
        return Layout(
            heading=message("binary_heading"),
            details=details,
            tables=[
                (None, self.coverage_keys + (*areas, *_PARTIAL * self.has_max_fpr) * self.has_scores),
                *[(at, self.threshold_keys)] * self.has_counts,
            ],
            headlines=("roc_auc", "f1", "accuracy"),
            cards=(*self.coverage_keys, *areas, "precision", "recall", "f1", "accuracy"),
            slice_keys=(*self.coverage_keys, *areas, *rates, "fpr", "fnr"),
            slice_columns=self.coverage_keys + ((*areas, "precision", "recall") if self.has_scores else rates[:4]),
        )


def evaluate_binary(
    given: Inputs, positive: object, threshold: float | None, beta: float | None, max_fpr: float | None
) -> BinaryEvaluation:
    sides = [read_labels(column) for column in given.labels()]
    lengths = {side.column.name: len(side.keyed.codes) for side in sides}
    checked = None
    if given.scores is not None:
        column = as_column(given.scores, "scores")
        checked = positive_probability(column, positive) if given.logits else check_scores(_one_column(column))
        lengths[column.name] = len(checked.values)
    weights, groups = check_rows(lengths, given.weights, given.groups)
    sides, findings = with_one_spelling(sides)
    names, masks = two_classes(sides, positive)
    if checked and len(masks) > 1 and (converted := from_confidence(checked.values, masks[1])) is not None:
        checked = checked._replace(values=converted)
        text = "Each score was taken to be the confidence in the predicted class, and turned into the probability of"
        findings.append(
            note("scores-of-predicted-class", f"{text} {quoted(names[1])}.", "converted", name=quoted(names[1]))
        )
    labelled = masks[1].view(np.uint8) if len(masks) > 1 else None
    rows = given.completed(
        RowData(masks[0].view(np.uint8), labelled, checked and Snapshot(checked.values), weights, groups)
    )
    ranking = None if checked is None else Ranking(checked, masks[0], rows.weights)
    if labelled is not None:
        findings += [] if threshold is None else [THRESHOLD_UNUSED]
        threshold = None
    elif threshold is not None:
        threshold = one_threshold(threshold)
    elif ranking is not None and ranking.extremes[0] >= 0 and ranking.extremes[1] <= 1:
        threshold = DEFAULT_THRESHOLD
    return BinaryEvaluation(
        classes=names,
        threshold=threshold,
        beta=beta,
        input_findings=(*given.findings, *findings),
        input_settings=given.settings,
        held_rows=rows,
        score_type=checked.score_type if checked else "",
        ranked_scores=ranking,
        max_fpr=max_fpr,
    )


def _one_column(column: Column) -> Column:
    shape: tuple[int, ...] = getattr(
        column.values.values if isinstance(column.values, Scores) else column.values, "shape", ()
    )
    if len(shape) == 2 and shape[1] > 1:
        raise InputError(
            f"{column.name} has {shape[1]} columns, and a binary evaluation takes the positive class's alone, "
            "such as scores[:, 1], or two with logits=True. For more classes use multiclass."
        )
    return column
