"""A classifier that gives each row one of several classes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import methodcaller
from typing import ClassVar, Self

import numpy as np

from hitmiss.core import threads
from hitmiss.core.arrays import (
    Array,
    ArrayLike,
    Column,
    Floats,
    Mask,
    Scores,
    as_column,
    check_scores,
    numeric,
    ratio,
    to_numpy,
)
from hitmiss.core.document import message
from hitmiss.core.errors import InputError, option
from hitmiss.core.findings import Finding, note, undefined
from hitmiss.core.keys import Key, canonical, row_count, spelling
from hitmiss.core.snapshot import Snapshot
from hitmiss.core.wording import counted
from hitmiss.metrics.calibration import Calibration, calibrate, surprise
from hitmiss.metrics.imbalance import accuracy_findings
from hitmiss.metrics.matrix import ConfusionMatrix, count_matrix
from hitmiss.metrics.metric import Counts
from hitmiss.metrics.ranking import Ranking
from hitmiss.tasks.classifiers import labels
from hitmiss.tasks.classifiers.averaged import AveragedEvaluation
from hitmiss.tasks.classifiers.inputs import Inputs
from hitmiss.tasks.classifiers.label_doubts import label_findings
from hitmiss.tasks.classifiers.label_lists import are_lists, as_cells
from hitmiss.tasks.classifiers.rows import RowData, check_rows
from hitmiss.tasks.classifiers.scores import add_up, are_shares, dimensions_of, refuse_models, softmax
from hitmiss.tasks.evaluation import EVERY_CLASS, Layout

USUAL_TOP_K = (2, 3, 5)
_SCORES_PER_BLOCK = 1 << 18


def _with_rejections(right: Array, wrongly_given: Array, missed: Array) -> Counts:
    """Counts for each class along the last axis, with the true negatives that they imply."""
    total = (right + missed).sum(axis=-1, keepdims=True)
    rejected = total - right - wrongly_given - missed
    # Sums of weights leave rounding dust where there are no such rows.
    return Counts(right, wrongly_given, missed, np.where(rejected > total * 1e-14, rejected, 0))


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class MulticlassEvaluation(AveragedEvaluation):
    task: ClassVar[str] = "multiclass"
    takes_threshold: ClassVar[bool] = False

    from_labels: bool  # or else the rows' predictions are their highest scores
    top_k: tuple[int, ...]
    one_vs_one: bool
    order: tuple[str, ...] = ()  # of the classes, if the caller gave one

    @cached_property
    def _ranks(self) -> Array | None:
        if self.order:
            ranks = {spelling(name): rank for rank, name in enumerate(self.order)}
            return np.array([ranks.get(spelling(name), np.nan) for name in self.classes])
        try:
            return np.array([float(name) for name in self.classes]).argsort().argsort()
        except ValueError:
            return None

    @property
    def has_order(self) -> bool:
        return self._ranks is not None and not np.isnan(self._ranks).any()

    def class_ranks(self) -> Array:
        assert self._ranks is not None
        return self._ranks

    @property
    def ranks_off(self) -> Array:
        return np.asarray(np.abs(self.class_ranks()[self.rows.truth] - self.class_ranks()[self.decided]))

    def whole_keys(self) -> Sequence[str]:
        return ("accuracy", "balanced_accuracy", "mcc", "kappa", *(f"top{k}_accuracy" for k in self.top_k))

    def usual_keys(self, per_class: bool) -> Sequence[str]:
        usual = super().usual_keys(per_class)
        return (
            usual
            if per_class
            else [*usual, *["roc_auc_ovo"] * self.one_vs_one, *self.calibration_keys(), *self.coverage_keys]
        )

    @cached_property
    def class_counts(self) -> Counts:
        size, truth, weights = len(self.classes), self.rows.truth, self.rows.weights
        wrong = truth != self.decided
        missed, right = np.bincount(truth + size * ~wrong, weights, 2 * size).reshape(2, size)
        given = np.bincount(self.decided[wrong], None if weights is None else weights[wrong], size)
        return _with_rejections(right, given, missed)

    def pool(self, counts: Counts, among: Array | slice = EVERY_CLASS) -> Counts:
        """A class that never occurs would only add true negatives."""
        occurs = (counts.support + counts.fp > 0) & self.is_chosen[among]
        return counts.mapped(lambda part: (part * occurs).sum(axis=-1))

    @property
    def is_idle(self) -> Mask:
        is_absent = self.class_counts.support + self.class_counts.fp == 0
        return np.asarray(is_absent & ~self.is_chosen if self.chosen else is_absent)

    def class_support(self) -> Array:
        return np.asarray(self.class_counts.support)

    @cached_property
    def pairwise_auc(self) -> float:
        """Hand and Till's mean ROC AUC over all pairs of the classes in the truth."""
        values, support, weights = self.scores.values, self.class_support(), self.rows.weights
        present = np.flatnonzero(support).tolist()

        def against_others(index: int) -> float:
            hits, column = self.ranking(index).hits, np.ascontiguousarray(values[:, index])
            outranked = (hits.reaching(column) + hits.exceeding(column)) / (2 * hits.total)
            by_class = np.bincount(self.rows.truth, outranked if weights is None else outranked * weights, len(support))
            others = [other for other in present if other != index]
            return float((by_class[others] / support[others]).mean())

        return float(np.mean(threads.each(against_others, present, values.size))) if len(present) > 1 else math.nan

    @property
    def chance(self) -> dict[str, float]:
        return {"accuracy": ratio(self.class_support().max(), self.total_weight), **self.area_chance()}

    @property
    def truth_matrix(self) -> Mask:
        truth = self.rows.truth
        matrix = np.zeros((len(truth), len(self.classes)), bool)
        matrix[np.arange(len(truth)), truth] = True
        return matrix

    @cached_property
    def _standing(self) -> tuple[Array, Mask]:
        """For each row, how many classes come before the true one, and whether it ties for the top.

        Among equal scores the later class comes first, as in scikit-learn's top-k accuracy.
        """
        values = self.scores.values
        step = max(1, _SCORES_PER_BLOCK // values.shape[1])

        def block_from(first: int) -> tuple[Array, Mask]:
            block, truth = values[first : first + step], self.rows.truth[first : first + step, None]
            true_scores = np.take_along_axis(block, truth, axis=1)
            higher = (block > true_scores).sum(axis=1, dtype=np.int32)
            equal = block == true_scores
            if np.count_nonzero(equal) == len(block):
                return higher, np.zeros(len(block), bool)
            later = (equal & (np.arange(block.shape[1]) > truth)).sum(axis=1, dtype=np.int32)
            return higher + later, (higher == 0) & (equal.sum(axis=1) > 1)

        before, tied = zip(*threads.each(block_from, range(0, len(values), step), values.size), strict=True)
        return np.concatenate(before), np.concatenate(tied)

    @property
    def classes_before_truth(self) -> Array:
        return self._standing[0]

    @property
    def tied_rows(self) -> int:
        return int(self._standing[1].sum())

    def calibration_keys(self) -> tuple[str, ...]:
        """Without scores, probabilities are the confidence in the predicted class."""
        return ("ece",) if self.has_probabilities and not self.has_scores else super().calibration_keys()

    def confidences(self) -> tuple[Array, Mask]:
        if self.rows.confidence is not None:
            return self.rows.confidence, self.decided == self.rows.truth
        values = self.scores.values
        top = values.argmax(axis=1) if self.from_labels else self.decided
        return values[np.arange(len(values)), top], top == self.rows.truth

    def row_losses(self, key: str) -> Floats:
        if not self.has_scores:
            return np.full(len(self.rows.truth), np.nan)
        values = self.scores.values
        right = values[np.arange(len(values)), self.rows.truth].astype(np.float64)
        if key == "log_loss":
            return surprise(right, self.score_type)
        return np.asarray(np.einsum("ij,ij->i", values, values, dtype=np.float64) - 2 * right + 1)

    @cached_property
    def has_probabilities(self) -> bool:
        return add_up(self.scores.values) if self.has_scores else self.rows.confidence is not None

    def calibration(self, bins: int) -> Calibration:
        """The curve is of each row's highest score; the losses take all of them."""
        scores, came_true = self.confidences()
        top = calibrate(Ranking(Scores(scores, self.score_type or "float64"), came_true, self.rows.weights), bins)
        brier, log_loss = (self.mean(methodcaller("row_losses", key)) for key in ("brier", "log_loss"))
        return replace(top, brier=brier, log_loss=log_loss)

    def at_threshold(self, threshold: ArrayLike) -> Self:
        raise InputError("A multiclass result takes each row's highest score, and has no threshold.")

    def matrix(self) -> ConfusionMatrix:
        return count_matrix(self.classes, self.rows.truth, self.decided, self.rows.weights)

    def explanations(self) -> list[Finding]:
        findings = super().explanations()
        if keys := [key for key in ("mcc", "kappa") if math.isnan(self.value(key))]:
            cause = "The truth or the predictions hold a single class"
            findings.append(
                undefined(f"{cause}, which leaves {' and '.join(keys)} undefined.", "single-class", keys=keys)
            )
        if not self.from_labels and (tied := self.tied_rows):
            text = (
                f"In {counted(tied, 'row')} the true class ties for the highest score. As in scikit-learn, the "
                "first such class is the prediction, and the last comes first in top-k accuracy."
            )
            findings.append(note("tied-scores", text, "classes", count=tied))
        if self.has_scores and not self.has_probabilities:
            text = (
                "The scores of a row do not add up to 1, so ROC AUC and AP rank each column as it is. If they are "
                f"logits, give {option('logits', True)}, which changes those and adds calibration."
            )
            findings.append(note("scores-not-probabilities", text))
        accuracy, balanced = self.value("accuracy"), self.value("balanced_accuracy")
        return findings + accuracy_findings(accuracy, balanced, self.chance["accuracy"], len(self.occurring))

    @property
    def settings(self) -> dict[str, object]:
        return {
            "classes": len(self.classes),
            "predicted": "labels" if self.from_labels else "argmax",
            **self.row_settings(),
        }

    @property
    def usual_layout(self) -> Layout:
        keys = [
            *self.coverage_keys,
            "accuracy",
            *(f"top{k}_accuracy" for k in self.top_k),
            "balanced_accuracy",
            "f1_macro",
            "mcc",
            "kappa",
        ]
        keys += ["roc_auc_macro", *["roc_auc_ovo"] * self.one_vs_one, "average_precision_macro"] * self.has_scores
        main = (*self.coverage_keys, "accuracy", "balanced_accuracy", "f1_macro", "roc_auc_macro")
        return Layout(
            heading=message("multiclass_heading"),
            details=[*self.row_details(), message("n_classes", count=len(self.chosen or self.classes))],
            tables=[(None, keys)],
            headlines=("accuracy",),
            cards=(*main, "average_precision_macro"),
            slice_keys=main,
            slice_columns=main,
            class_columns=self.class_columns(),
            class_keys=("f1", "recall", "precision", "average_precision"),
        )


def _scores_or_confidence(given: Inputs) -> tuple[Scores | None, Floats | None]:
    """Beside predicted labels, a single column is the confidence in them."""
    if given.scores is None:
        return None, None
    column = as_column(given.scores, "scores")
    if given.logits:
        return softmax(column), None
    if given.predicted is None or dimensions_of(column) != 1:
        return check_scores(column, dimensions=2), None
    if not are_shares(confidence := check_scores(column).values.astype(np.float64)):
        raise InputError(
            f"{column.name}: expected a column for each class, or the confidence in the predicted class, from 0 to 1."
        )
    return None, confidence


def _classes_of_scores(
    sides: list[labels.Labels], truth: Column, column: Column, scores: Scores, names: list[Key]
) -> tuple[list[Key], Scores, list[Finding]]:
    """With the scores in the order of those classes. `names` are those that the caller gave."""
    width = scores.values.shape[1]
    if width < 2:
        raise InputError(f"{column.name}: expected a column for each class, but got {width}.")
    if names and len(names) != width:
        raise InputError(
            f"{option('classes')} names {counted(len(names), 'class')}, but there are {width} columns of scores."
        )
    if names:
        ordered = labels.columns_in_order(scores.values, labels.column_order(column, names))
        return names, scores._replace(values=ordered), []
    # A one-hot truth has headings too.
    headed = (
        column._replace(headings=truth.headings) if not column.headings and len(truth.headings) == width else column
    )
    names, assumed = labels.classes_of_columns(sides, headed, width)
    if len(sides[0].values) == 2 < width:
        refuse_models(column, scores.values, labels.class_indices(sides[0], names))
    return names, scores, assumed


def evaluate_multiclass(
    given: Inputs,
    classes: ArrayLike,
    only_classes: list[Key] | None,
    beta: float | None,
    top_k: int | Sequence[int] | None,
    one_vs_one: bool,
) -> MulticlassEvaluation:
    columns = given.labels()
    sides = [labels.read_labels(_without_one_hot(column)) for column in columns]
    lengths = {side.column.name: len(side.keyed.codes) for side in sides}
    score_column = as_column(given.scores, "scores")
    checked, confidence = _scores_or_confidence(given)
    if given.scores is not None:
        lengths[score_column.name] = row_count(score_column)
    if checked is None and (top_k is not None or one_vs_one):
        raise InputError("Top-k accuracy and one-vs-one ROC AUC need scores, and only labels were given.")
    weights, groups = check_rows(lengths, given.weights, given.groups)

    names: list[Key] = [] if classes is None else labels.read_class_names(classes)
    sides, findings = labels.with_one_spelling(sides, names)
    assumed: list[Finding] = []
    if checked is not None:
        names, checked, assumed = _classes_of_scores(sides, columns[0], score_column, checked, names)
    elif classes is None:
        names, assumed = labels.classes_of_labels(sides)
        assumed += label_findings(sides[0], sides[1], is_chosen=only_classes is not None)
    if checked is None and only_classes is not None:
        names = labels.with_other_answers(names, sides[1], only_classes if classes is None else [])
    indices = [labels.class_indices(side, names) for side in sides]
    if given.predicted is None and checked is not None:
        indices.append(checked.values.argmax(axis=1).astype(np.int32))
    if top_k is None:
        top_k = [k for k in USUAL_TOP_K if k < len(names) and checked is not None]
    snapshot = checked and Snapshot(checked.values)
    return MulticlassEvaluation(
        classes=tuple(map(str, names)),
        beta=beta,
        input_findings=(*given.findings, *findings, *assumed),
        input_settings=given.settings,
        held_rows=given.completed(RowData(indices[0], indices[1], snapshot, weights, groups, confidence=confidence)),
        score_type=checked.score_type if checked else "",
        from_labels=given.predicted is not None,
        top_k=tuple(sorted({check_k(k) for k in np.ravel(top_k).tolist()})),
        one_vs_one=one_vs_one,
        order=() if classes is None else tuple(map(str, names)),
    )


def check_k(k: int) -> int:
    if not isinstance(k, int | np.integer) or k < 1:
        raise InputError(f"The k of top-k accuracy must be a whole number of 1 or more, not {k}.")
    return int(k)


def _without_one_hot(column: Column) -> Column:
    """Labels, from a matrix that has a single 1 in each row."""
    shape = getattr(column.values, "shape", None)
    first = column.values[:1] if isinstance(column.values, list) else []
    if first and isinstance(first[0], list | tuple | set) and are_lists(list(np.ravel(as_cells(column.values)))):
        raise InputError(f"{column.name} has several labels in a row, or none. Evaluate it as multilabel.")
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


def category_order(values: ArrayLike) -> tuple[str, ...]:
    """Of pandas' ordered categorical, or Polars' Enum."""
    kind = getattr(values, "dtype", None)
    is_ordered = getattr(kind, "ordered", False) or type(kind).__name__ == "Enum"
    return tuple(str(canonical(name)) for name in getattr(kind, "categories", ())) if is_ordered else ()
