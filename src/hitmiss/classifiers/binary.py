"""A classifier with one positive and one negative class."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from hitmiss.classifiers import rows as shared
from hitmiss.classifiers.labels import read_labels, two_classes, with_one_spelling
from hitmiss.classifiers.rows import ClassifierResult
from hitmiss.core.arrays import Array, ArrayLike, Column, Mask, as_column, check_scores
from hitmiss.core.calibration import Calibration, calibrate
from hitmiss.core.confusion import BINARY_RATES, COUNTS, Confusion, ratio, with_beta
from hitmiss.core.curves import PrCurve, RocCurve
from hitmiss.core.errors import InputError
from hitmiss.core.findings import Finding, undefined
from hitmiss.core.imbalance import auc_findings
from hitmiss.core.matrix import ConfusionMatrix
from hitmiss.core.ranking import AREA_METRICS, Ranking
from hitmiss.core.snapshot import Snapshot
from hitmiss.core.summary import Section, metric_section
from hitmiss.core.thresholds import one_threshold, reaching
from hitmiss.core.wording import amount, exact, quoted


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class BinaryResult(ClassifierResult):
    task: ClassVar[str] = "binary"
    threshold: float | None
    _is_positive: Mask
    _predicted: Mask | None
    _ranked: Ranking | None
    _max_fpr: float | None
    _prevalence: float | None = None
    _by_row: ClassVar[tuple[str, ...]] = ("_is_positive", "_predicted")

    @property
    def positive(self) -> str:
        return self._labels[1]

    @property
    def roc(self) -> RocCurve:
        return self._ranking.roc

    @property
    def pr(self) -> PrCurve:
        return self._ranking.pr

    @property
    def thresholds(self) -> Array:
        """Every distinct score, falling. `at(thresholds)` gives any metric at each."""
        return self._ranking.thresholds

    def at(self, threshold: ArrayLike) -> Confusion:
        """The counts at a threshold, or at each of an array of them."""
        return self._ranking.at(threshold)

    def at_prevalence(self, prevalence: float) -> "BinaryResult":
        """The result if this share of the rows were positive, with precision and the PR curve to match."""
        if not (isinstance(prevalence, float | np.floating) and 0 < prevalence < 1):
            raise InputError(f"A prevalence lies between 0 and 1, such as 0.01, not {quoted(prevalence)}.")
        if not all(self._support):
            raise InputError("Another prevalence needs both positives and negatives in the truth.")
        # Not from `_support`, whose last digit depends on the scores; a baseline must get the same weights.
        sides = np.array([self._rows.sum(~self._is_positive), self._rows.sum(self._is_positive)])
        negatives, positives = sides / sides.sum()
        factors = np.where(self._is_positive, prevalence / positives, (1 - prevalence) / negatives)
        weights = factors if self._rows.weights is None else factors * self._rows.weights
        return replace(self, _prevalence=float(prevalence))._reweighted(weights)

    def fbeta(self, beta: float) -> float:
        return math.nan if self._counts is None else float(self._counts.fbeta(beta))

    @property
    def roc_auc(self) -> float:
        return math.nan if self._ranked is None else self._ranked.main_areas["roc_auc"]

    @property
    def average_precision(self) -> float:
        return math.nan if self._ranked is None else self._ranked.main_areas["average_precision"]

    @property
    def chance(self) -> dict[str, float]:
        prevalence = self._support[1] / sum(self._support)
        return {"accuracy": max(self._support) / sum(self._support), "roc_auc": 0.5, "average_precision": prevalence}

    @property
    def _ranking(self) -> Ranking:
        if self._ranked is None:
            raise InputError("Curves and thresholds need scores, and this result was made from labels alone.")
        return self._ranked

    @property
    def _areas(self) -> dict[str, float]:
        return dict.fromkeys(AREA_METRICS, math.nan) if self._ranked is None else self._ranked.areas

    @cached_property
    def _support(self) -> tuple[float, float]:
        """Of the negative and of the positive class."""
        if self._ranked is not None:
            return self._ranked.misses.total, self._ranked.positives
        return self._rows.sum(~self._is_positive).item(), self._rows.sum(self._is_positive).item()

    @cached_property
    def _counts(self) -> Confusion | None:
        if self._predicted is None:
            return None if self.threshold is None else self.at(self.threshold)
        tn, fp, fn, tp = np.bincount(2 * self._is_positive.view(np.uint8) + self._predicted, self._rows.weights, 4)
        return Confusion(tp=tp, fp=fp, fn=fn, tn=tn)

    @property
    def _threshold_keys(self) -> tuple[str, ...]:
        return (*COUNTS, *with_beta(BINARY_RATES, self._beta))

    def _compute_metrics(self) -> dict[str, float]:
        counts = self._counts
        metrics = {key: math.nan if counts is None else counts[key] for key in self._threshold_keys} | self._areas
        if self._max_fpr is not None:
            metrics |= {key: self._uncommon(key) for key in ("partial_auc", "partial_auc_corrected")}
        return metrics | self._calibration_metrics

    def _uncommon(self, key: str) -> float:
        assert self._max_fpr is not None
        return self.roc.partial_area(self._max_fpr, corrected=key.endswith("corrected"))

    @property
    def _true_classes(self) -> Array:
        return self._is_positive.view(np.uint8)

    @cached_property
    def _predicted_classes(self) -> Array:
        if self._predicted is None and self.threshold is not None:
            return reaching(self._scores, self.threshold).view(np.uint8)
        assert self._predicted is not None
        return self._predicted.view(np.uint8)

    def _row_values(self, key: str) -> Array:
        return np.asarray(self._true_classes == self._predicted_classes)

    def _class_decisions(self, index: int) -> tuple[Mask, Mask]:
        return self._true_classes == index, self._predicted_classes == index

    def _confidences(self) -> tuple[Array, Mask]:
        return self._scores.values, self._is_positive

    @property
    def _has_probabilities(self) -> bool:
        return (
            self._ranked is not None
            and self._rows.total > 0
            and self._ranked.extremes[0] >= 0
            and self._ranked.extremes[1] <= 1
        )

    def _calibrate(self, bins: int) -> Calibration:
        return calibrate(self._ranking, bins)

    def _at_threshold(self, threshold: float) -> Self:
        return replace(self, threshold=one_threshold(threshold), _predicted=None)

    def _ranked_again(self) -> Self:
        return (
            self
            if self._ranked is None
            else replace(self, _ranked=Ranking(self._scores, self._is_positive, self._rows.weights))
        )

    def _sizes(self) -> dict[str, float]:
        return super()._sizes() | {"positives": int(np.count_nonzero(self._is_positive))}

    def _class_columns(self) -> dict[str, Array]:
        keys = with_beta(("precision", "recall", "specificity", "f1", "f2", "f0.5"), self._beta)
        columns: dict[str, Array] = {"support": np.array(self._support)}
        if (one := self._counts) is None:
            return columns | {key: np.full(2, np.nan) for key in keys}
        both = Confusion(tp=[one.tn, one.tp], fp=[one.fn, one.fp], fn=[one.fp, one.fn], tn=[one.tp, one.tn])
        return columns | {key: both[key] for key in keys}

    def _class_ranking(self, index: int) -> Ranking:
        if index == 0:
            raise InputError(f"The scores rank the positive class, {quoted(self.positive)}; use its curves.")
        return self._ranking

    @property
    def _has_matrix(self) -> bool:
        return self._predicted is not None or self.threshold is not None

    def _matrix(self) -> ConfusionMatrix:
        counts = self._counts
        assert counts is not None
        return ConfusionMatrix(self._labels, np.array([[counts.tn, counts.fp], [counts.fn, counts.tp]]))

    def _explanations(self) -> list[Finding]:
        findings = [] if self._counts is None else self._counts.findings
        if self._ranked is None:
            return [*findings, shared.NO_SCORES]
        negatives, positives = self._support
        if self._counts is None:
            findings.append(shared.no_threshold(*self._ranked.extremes))
        if not positives:
            cause = f"No row has the positive label {quoted(self.positive)}"
            findings.append(undefined(f"{cause}, so ROC AUC and average precision are undefined."))
        elif not negatives:
            findings.append(undefined("Every row is positive, so ROC AUC is undefined: it needs both classes."))
        return findings + auc_findings(self.roc_auc, self.average_precision, ratio(positives, positives + negatives))

    def _settings(self) -> dict[str, object]:
        threshold = "none" if self.threshold is None else exact(self.threshold)
        settings = {"positive": self.positive, "threshold": threshold if self._predicted is None else "labels"}
        asked = {"max_fpr": self._max_fpr, "prevalence": self._prevalence}
        return settings | self._row_settings() | {name: exact(value) for name, value in asked.items() if value}

    def _metric_tables(self) -> list[Section]:
        title = self._title(f"{amount(self._sizes()['positives'])} positive ({quoted(self.positive)})")
        if self._prevalence is not None:
            title += f", as if {100 * self._prevalence:g}% were"
        areas = ["roc_auc", "average_precision", "partial_auc", "partial_auc_corrected"] if self._ranked else []
        tables = [metric_section(title, self._metrics, areas, self.chance)]
        if self._counts is not None:
            at = "From the predicted labels" if self.threshold is None else f"At threshold {exact(self.threshold)}"
            tables.append(metric_section(at, self._metrics, self._threshold_keys[len(COUNTS) :], self.chance))
        return tables


def evaluate_binary(
    truth: ArrayLike,
    scores: ArrayLike,
    predicted: ArrayLike,
    positive: object,
    weights: ArrayLike,
    groups: ArrayLike,
    threshold: float | None,
    beta: float | None,
    max_fpr: float | None,
) -> BinaryResult:
    shared.require_predictions(scores, predicted)
    given = {"truth": truth, "predicted": predicted}
    sides = [read_labels(as_column(values, name)) for name, values in given.items() if values is not None]
    lengths = {side.column.name: len(side.keyed.codes) for side in sides}
    checked = None
    if scores is not None:
        column = as_column(scores, "scores")
        _refuse_score_matrix(column)
        checked = check_scores(column)
        lengths[column.name] = len(checked.values)
    rows = shared.check_rows(lengths, weights, groups)
    sides, findings = with_one_spelling(sides)
    names, masks = two_classes(sides, positive)
    ranking = None if checked is None else Ranking(checked, masks[0], rows.weights)

    if predicted is not None:
        findings += [] if threshold is None else [shared.THRESHOLD_UNUSED]
        threshold = None
    elif threshold is not None:
        threshold = one_threshold(threshold)
    elif ranking is not None and ranking.extremes[0] >= 0 and ranking.extremes[1] <= 1:
        threshold = shared.DEFAULT_THRESHOLD
    return BinaryResult(
        threshold=threshold,
        _labels=names,
        _rows=rows,
        _snapshot=None if checked is None else Snapshot(checked.values),
        _score_type="" if checked is None else checked.own_type,
        _beta=beta,
        _input_findings=tuple(findings),
        _is_positive=masks[0],
        _predicted=None if predicted is None else masks[1],
        _ranked=ranking,
        _max_fpr=max_fpr,
    )


def _refuse_score_matrix(column: Column) -> None:
    shape: tuple[int, ...] = getattr(column.values, "shape", ())
    if len(shape) == 2 and shape[1] > 1:
        raise InputError(
            f"{column.name} has {shape[1]} columns, and a binary evaluation takes the positive class's alone, "
            "such as scores[:, 1]. For more classes use multiclass."
        )
