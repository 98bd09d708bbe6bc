"""A classifier that gives each row one of several classes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from hitmiss.classifiers import labels
from hitmiss.classifiers import rows as shared
from hitmiss.classifiers.averages import AveragedResult, mean_over
from hitmiss.core import threads
from hitmiss.core.arrays import (
    Array,
    ArrayLike,
    Column,
    Floats,
    Mask,
    Rows,
    Scores,
    as_column,
    check_scores,
    numeric,
    to_numpy,
)
from hitmiss.core.calibration import Calibration, calibrate, surprise
from hitmiss.core.confusion import Confusion, Value, ratio
from hitmiss.core.errors import InputError, option
from hitmiss.core.findings import Finding, undefined
from hitmiss.core.imbalance import accuracy_findings
from hitmiss.core.keys import Key
from hitmiss.core.matrix import ConfusionMatrix, count_matrix
from hitmiss.core.metrics import top_k_of
from hitmiss.core.ranking import Ranking
from hitmiss.core.snapshot import Snapshot
from hitmiss.core.summary import Section, metric_section
from hitmiss.core.wording import counted

USUAL_TOP_K = (2, 3, 5)
_SCORES_PER_BLOCK = 1 << 18
# Probabilities saved with two decimals may miss 1 by this much.
_ROUNDING_OF_SUMS = 0.03


def class_counts(right: Array, wrongly_given: Array, missed: Array) -> Confusion:
    """Counts for each class along the last axis, with the true negatives that they imply."""
    total = (right + missed).sum(axis=-1, keepdims=True)
    rejected = total - right - wrongly_given - missed
    # Sums of weights leave rounding dust where there are no such rows.
    return Confusion(tp=right, fp=wrongly_given, fn=missed, tn=np.where(rejected > total * 1e-14, rejected, 0))


def agreement(counts: Confusion) -> dict[str, Value]:
    """The metrics of the whole matrix, which need only its diagonal and its margins."""
    truly, given = counts.support * 1.0, (counts.tp + counts.fp) * 1.0
    total, right = truly.sum(axis=-1), counts.tp.sum(axis=-1)
    by_chance = (truly * given).sum(axis=-1)
    spread = [side.sum(axis=-1) ** 2 - (side**2).sum(axis=-1) for side in (truly, given)]
    return {
        "accuracy": ratio(right, total),
        "balanced_accuracy": mean_over(counts.recall, truly > 0),
        "mcc": ratio(right * total - by_chance, np.sqrt(spread[0] * spread[1])),
        "kappa": ratio(right * total - by_chance, total * given.sum(axis=-1) - by_chance),
    }


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class MulticlassResult(AveragedResult):
    task: ClassVar[str] = "multiclass"
    threshold: None = None
    _truth: Rows
    _predicted: Rows
    _from_labels: bool
    _top_k: tuple[int, ...]
    _one_vs_one: bool

    @property
    def accuracy(self) -> float:
        return float(agreement(self._counts)["accuracy"])

    def top_k_accuracy(self, k: int) -> float:
        """How often the true class is among the `k` highest scores."""
        return float(self._rows.sum(self._standing[0] < _check_k(k)) / self._rows.total)

    @cached_property
    def roc_auc_ovo(self) -> float:
        """Hand and Till's mean ROC AUC over all pairs of the classes in the truth."""
        values, size = self._scores.values, len(self._labels)
        present = np.flatnonzero(self._support).tolist()
        weights = self._rows.weights

        def against_others(index: int) -> float:
            hits, column = self._class_ranking(index).hits, np.ascontiguousarray(values[:, index])
            outranked = (hits.reaching(column) + hits.exceeding(column)) / (2 * hits.total)
            by_class = np.bincount(self._truth, outranked if weights is None else outranked * weights, size)
            others = [other for other in present if other != index]
            return float((by_class[others] / self._support[others]).mean())

        return float(np.mean(threads.each(against_others, present, values.size))) if len(present) > 1 else math.nan

    @property
    def chance(self) -> dict[str, float]:
        return {"accuracy": float(self._support.max() / self._rows.total), **self._area_chance()}

    def _is_class(self, index: int) -> Mask:
        is_class: Mask = self._truth == index
        return is_class

    @property
    def _truth_matrix(self) -> Mask:
        matrix = np.zeros((len(self._truth), len(self._labels)), bool)
        matrix[np.arange(len(self._truth)), self._truth] = True
        return matrix

    @property
    def _support(self) -> Array:
        return np.asarray(self._counts.support)

    @cached_property
    def _counts(self) -> Confusion:
        size, weights = len(self._labels), self._rows.weights
        wrong = self._truth != self._predicted
        missed, right = np.bincount(self._truth + size * ~wrong, weights, 2 * size).reshape(2, size)
        given = np.bincount(self._predicted[wrong], None if weights is None else weights[wrong], size)
        return class_counts(right, given, missed)

    @cached_property
    def _standing(self) -> tuple[Array, Mask]:
        """For each row, how many classes come before the true one, and whether it ties for the top.

        Among equal scores the later class comes first, as in scikit-learn's top-k accuracy.
        """
        values = self._scores.values
        step = max(1, _SCORES_PER_BLOCK // values.shape[1])

        def block_from(first: int) -> tuple[Array, Mask]:
            block, truth = values[first : first + step], self._truth[first : first + step, None]
            own = np.take_along_axis(block, truth, axis=1)
            higher = (block > own).sum(axis=1, dtype=np.int32)
            equal = block == own
            if np.count_nonzero(equal) == len(block):
                return higher, np.zeros(len(block), bool)
            later = (equal & (np.arange(block.shape[1]) > truth)).sum(axis=1, dtype=np.int32)
            return higher + later, (higher == 0) & (equal.sum(axis=1) > 1)

        before, tied = zip(*threads.each(block_from, range(0, len(values), step), values.size), strict=True)
        return np.concatenate(before), np.concatenate(tied)

    def _compute_metrics(self) -> dict[str, float]:
        top = {f"top{k}_accuracy": self.top_k_accuracy(k) for k in self._top_k}
        pairs = {"roc_auc_ovo": self.roc_auc_ovo} if self._one_vs_one else {}
        return agreement(self._counts) | top | self._averages() | pairs | self._calibration_metrics

    def _has_at_hand(self, key: str) -> bool:
        return key == "accuracy"

    @property
    def _true_classes(self) -> Array:
        return self._truth

    @property
    def _predicted_classes(self) -> Array:
        return self._predicted

    def _row_values(self, key: str) -> Array:
        k = top_k_of(key)
        return np.asarray(self._truth == self._predicted if k is None else self._standing[0] < k)

    def _class_decisions(self, index: int) -> tuple[Mask, Mask]:
        return self._truth == index, self._predicted == index

    def _confidences(self) -> tuple[Array, Mask]:
        values = self._scores.values
        top = values.argmax(axis=1) if self._from_labels else self._predicted
        return values[np.arange(len(values)), top], top == self._truth

    def _row_losses(self, key: str) -> Floats:
        values = self._scores.values
        right = values[np.arange(len(values)), self._truth].astype(np.float64)
        if key == "log_loss":
            return surprise(right, self._score_type)
        return np.asarray(np.einsum("ij,ij->i", values, values, dtype=np.float64) - 2 * right + 1)

    @cached_property
    def _has_probabilities(self) -> bool:
        if self._snapshot is None:
            return False
        values = self._scores.values
        return bool(values.min() >= 0 and np.abs(values.sum(axis=1) - 1).max() <= _ROUNDING_OF_SUMS)

    def _calibrate(self, bins: int) -> Calibration:
        """The curve is of each row's highest score; the losses take all of them."""
        scores, came_true = self._confidences()
        top = calibrate(Ranking(Scores(scores, self._score_type), came_true, self._rows.weights), bins)
        weights = np.ones(len(scores)) if self._rows.weights is None else self._rows.weights
        brier, log_loss = (
            ratio((self._row_losses(key) * weights).sum(), weights.sum()) for key in ("brier", "log_loss")
        )
        return replace(top, brier=brier, log_loss=log_loss)

    def _at_threshold(self, threshold: ArrayLike) -> Self:
        raise InputError("A multiclass result takes each row's highest score, and has no threshold.")

    @property
    def _has_matrix(self) -> bool:
        return True

    def _matrix(self) -> ConfusionMatrix:
        return count_matrix(self._labels, self._truth, self._predicted, self._rows.weights)

    def _explanations(self) -> list[Finding]:
        findings, whole = super()._explanations(), agreement(self._counts)
        if keys := [key for key in ("mcc", "kappa") if math.isnan(whole[key])]:
            cause = "The truth or the predictions hold a single class"
            findings.append(undefined(f"{cause}, which leaves {' and '.join(keys)} undefined."))
        if self._snapshot is not None and not self._from_labels and (tied := int(self._standing[1].sum())):
            message = (
                f"In {counted(tied, 'row')} the true class ties for the highest score. As in scikit-learn, the "
                "first such class is the prediction, and the last comes first in top-k accuracy."
            )
            findings.append(Finding("tied-scores", message))
        present = int(np.count_nonzero(self._support))
        chance = self.chance["accuracy"]
        return findings + accuracy_findings(whole["accuracy"], whole["balanced_accuracy"], chance, present)

    def _settings(self) -> dict[str, object]:
        decision = "labels" if self._from_labels else "argmax"
        return {"classes": len(self._labels), "predicted": decision, **self._row_settings()}

    def _metric_tables(self) -> list[Section]:
        keys = ["accuracy", *(f"top{k}_accuracy" for k in self._top_k), "balanced_accuracy", "f1_macro", "mcc", "kappa"]
        if self._snapshot is not None:
            keys += ["roc_auc_macro", "roc_auc_ovo", "average_precision_macro"]
        title = self._title(counted(len(self._labels), "class"))
        return [metric_section(title, self._metrics, keys, self.chance), *self._class_tables()]


def evaluate_multiclass(
    truth: ArrayLike,
    scores: ArrayLike,
    predicted: ArrayLike,
    classes: ArrayLike,
    weights: ArrayLike,
    groups: ArrayLike,
    beta: float | None,
    top_k: int | Sequence[int] | None,
    one_vs_one: bool,
) -> MulticlassResult:
    shared.require_predictions(scores, predicted)
    given = {"truth": truth, "predicted": predicted}
    columns = [as_column(values, name) for name, values in given.items() if values is not None]
    sides = [labels.read_labels(_without_one_hot(column)) for column in columns]
    lengths = {side.column.name: len(side.keyed.codes) for side in sides}
    score_column = as_column(scores, "scores")
    checked = None if scores is None else check_scores(score_column, dimensions=2)
    if checked is not None:
        lengths[score_column.name] = len(checked.values)
    elif top_k is not None or one_vs_one:
        raise InputError("Top-k accuracy and one-vs-one ROC AUC need scores, and only labels were given.")
    rows = shared.check_rows(lengths, weights, groups)

    names: list[Key] = [] if classes is None else labels.read_class_names(classes)
    sides, findings = labels.with_one_spelling(sides, names)
    assumed: list[Finding] = []
    if checked is not None:
        width = checked.values.shape[1]
        if width < 2:
            raise InputError(f"{score_column.name}: expected a column for each class, but got {width}.")
        if classes is None and not score_column.headings and len(columns[0].headings) == width:
            score_column = score_column._replace(headings=columns[0].headings)  # those of a one-hot truth
        if classes is None:
            names, assumed = labels.classes_of_columns(sides, score_column, width)
        elif len(names) != width:
            raise InputError(
                f"{option('classes')} names {counted(len(names), 'class')}, but there are {width} columns of scores."
            )
        else:
            checked = checked._replace(values=labels.in_order(checked.values, labels.column_order(score_column, names)))
    elif classes is None:
        names, assumed = labels.classes_of_labels(sides)
    indices = [labels.class_indices(side, names) for side in sides]
    if predicted is None and checked is not None:
        indices.append(checked.values.argmax(axis=1).astype(np.int32))
    if top_k is None:
        top_k = [k for k in USUAL_TOP_K if k < len(names) and checked is not None]
    return MulticlassResult(
        _labels=tuple(map(str, names)),
        _rows=rows,
        _snapshot=None if checked is None else Snapshot(checked.values),
        _score_type="" if checked is None else checked.own_type,
        _beta=beta,
        _input_findings=(*findings, *assumed),
        _truth=indices[0],
        _predicted=indices[1],
        _from_labels=predicted is not None,
        _top_k=tuple(sorted({_check_k(k) for k in np.ravel(top_k).tolist()})),
        _one_vs_one=one_vs_one,
    )


def _check_k(k: int) -> int:
    if not isinstance(k, int | np.integer) or k < 1:
        raise InputError(f"The k of top-k accuracy must be a whole number of 1 or more, not {k}.")
    return int(k)


def _without_one_hot(column: Column) -> Column:
    """Labels, from a matrix that has a single 1 in each row."""
    shape = getattr(column.values, "shape", None)
    is_nested = isinstance(column.values, list) and column.values and isinstance(column.values[0], list)
    if not (is_nested or (shape is not None and len(shape) == 2)):
        return column
    matrix = to_numpy(column.values, column.name)
    if matrix.ndim != 2 or matrix.shape[1] < 2:
        return column
    matrix = numeric(column, matrix)
    faulty = ((matrix == 1).sum(axis=1) != 1) | ((matrix != 0).sum(axis=1) != 1)
    if faulty.any():
        raise InputError(
            f"{column.where(int(faulty.argmax()))}: expected a label, or a row with a single 1. "
            "If a row can have several labels, or none, evaluate it as multilabel."
        )
    places = matrix.argmax(axis=1)
    return column._replace(values=np.array(column.headings, object)[places] if column.headings else places)
