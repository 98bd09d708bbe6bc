"""Per-class values and their averages, for multiclass and multilabel evaluations."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from hitmiss.core import threads
from hitmiss.core.arrays import Floats, Mask, Scores, Value
from hitmiss.core.errors import option
from hitmiss.core.findings import Finding, doubt, undefined
from hitmiss.core.keys import Key, find_classes
from hitmiss.core.wording import listing
from hitmiss.metrics.confusion import COUNTS
from hitmiss.metrics.imbalance import auc_findings
from hitmiss.metrics.lookup import with_beta
from hitmiss.metrics.metric import AVERAGES, mean_over
from hitmiss.metrics.ranking import AREA_METRICS, Ranking
from hitmiss.tasks.classifiers.evaluation import ClassifierEvaluation
from hitmiss.tasks.classifiers.rows import NO_SCORES

AVERAGED_RATES = ("precision", "recall", "specificity", "npv", "fpr", "fnr", "f1", "f2", "f0.5")
AVERAGED_AREAS = ("roc_auc", "average_precision")
# Enough neighbouring columns to use the cache lines that reading one would fetch anyway.
_COLUMNS_AT_ONCE = 16


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class AveragedEvaluation(ClassifierEvaluation):
    """Each class is scored against all the others."""

    has_averages: ClassVar[bool] = True

    @property
    @abstractmethod
    def truth_matrix(self) -> Mask: ...

    @abstractmethod
    def whole_keys(self) -> Sequence[str]:
        """The listed metrics that come before the averages."""

    def usual_keys(self, per_class: bool) -> Sequence[str]:
        rates = with_beta(AVERAGED_RATES, self.beta)
        if per_class:
            return ("support", *COUNTS, *rates, "mcc", *AREA_METRICS, *self.class_facts)
        return [*self.whole_keys(), *(f"{key}_{average}" for key in (*rates, *AVERAGED_AREAS) for average in AVERAGES)]

    def class_scores(self, index: int | None) -> tuple[Scores, Mask, int]:
        if index is None:
            columns = self.is_chosen if self.chosen else slice(None)
            values, truth = self.scores.values[:, columns], self.truth_matrix[:, columns]
            return Scores(values.reshape(-1), self.score_type), truth.reshape(-1), truth.shape[1]
        return Scores(self.held_scores.column(index), self.score_type), self.class_flags(self.rows.truth, index), 1

    def ranked(self, key: str, pooled: bool = False) -> Value:
        if not self.has_scores:
            return math.nan if pooled else np.full(len(self.classes), np.nan)
        if key == "ks":
            each = [self.ranking(index).ks for index in ([None] if pooled else range(len(self.classes)))]
            return each[0] if pooled else np.array(each)
        return (self._pooled_areas if pooled else self._class_areas)[key]

    @cached_property
    def _class_areas(self) -> dict[str, Floats]:
        values, score_type = self.scores
        truth, weights = self.rows.truth, self.rows.weights
        step = max(1, min(_COLUMNS_AT_ONCE, len(self.classes) // (2 * threads.thread_count())))

        def areas_from(first: int) -> list[dict[str, float]]:
            columns = np.ascontiguousarray(values[:, first : first + step].T)
            return [
                Ranking(Scores(column, score_type), self.class_flags(truth, index), weights, threaded=False).areas
                for index, column in enumerate(columns, first)
            ]

        blocks = threads.each(areas_from, range(0, len(self.classes), step), values.size)
        return {key: np.array([areas[key] for block in blocks for areas in block]) for key in AREA_METRICS}

    @cached_property
    def _pooled_areas(self) -> dict[str, float]:
        return self.ranking(None).areas

    def area_chance(self) -> dict[str, float]:
        prevalence = self.class_support() / self.total_weight
        mean = float(mean_over(prevalence, (prevalence > 0) & (prevalence < 1) & self.is_chosen))
        return {"roc_auc_macro": 0.5, "average_precision_macro": mean}

    def explanations(self) -> list[Finding]:
        findings, counts = [], self.class_counts

        def tell(affected: Mask, case: str, template: str) -> None:
            if (affected := affected & self.is_chosen).any():
                names = listing([self.classes[index] for index in np.flatnonzero(affected)], most=10)
                findings.append(undefined(template.replace("CLASSES", names), case, names=names))

        unseen, unpredicted = counts.support == 0, counts.tp + counts.fp == 0
        is_left_out = unseen & unpredicted & (not self.chosen)
        tell(is_left_out, "idle", "Left out of the averages, being in neither the truth nor the predictions: CLASSES.")
        tell(
            unpredicted & ~unseen,
            "unpredicted",
            "Never predicted, so precision is undefined and averaged as 0: CLASSES.",
        )
        tell(unseen & ~unpredicted, "unseen", "Not in the truth, so recall is undefined and averaged as 0: CLASSES.")
        tell(
            counts.tn + counts.fp == 0,
            "always-true",
            "True of every row, so specificity is undefined and left out: CLASSES.",
        )
        tell(
            counts.tn + counts.fn == 0,
            "always-predicted",
            "Predicted for every row, so NPV is undefined and left out: CLASSES.",
        )
        if not self.has_scores:
            return [*findings, NO_SCORES]
        lacking = np.isnan(self.ranked("roc_auc")) & ~(unseen & unpredicted)
        tell(
            lacking,
            "one-sided",
            "Left out of the averages of ROC AUC and AP, which need positives and negatives: CLASSES.",
        )
        auc, precision = (self.value(f"{key}_macro") for key in AVERAGED_AREAS)
        return findings + auc_findings(auc, precision, self.area_chance()["average_precision_macro"])

    def of_classes_only(self, wanted: Sequence[Key]) -> Self:
        chosen = find_classes(wanted, self.classes)
        absent = (self.class_counts.support + self.class_counts.fp == 0).tolist()
        findings = []
        if nowhere := [name for name in chosen if absent[self.class_places[name]]]:
            text = f"In neither the truth nor the predictions, and averaged as 0: {listing(nowhere)}. "
            findings.append(
                doubt("class-absent", f"{text}Check the names in {option('only_classes')}.", names=listing(nowhere))
            )
        settings = {**self.input_settings, "only_classes": ",".join(chosen)}
        kept = [one for one in self.input_findings if one.code != "stray-answers"]
        return replace(self, input_findings=(*kept, *findings), chosen=chosen, input_settings=settings)

    def class_columns(self) -> list[str]:
        rates = with_beta(("precision", "recall", "specificity", "f1"), self.beta)
        return list(
            dict.fromkeys(["support", *rates * self.has_counts, *AVERAGED_AREAS * self.has_scores, *self.class_facts])
        )
