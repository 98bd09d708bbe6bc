"""A classifier that may give each row any number of labels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from hitmiss.core.arrays import (
    Array,
    ArrayLike,
    Column,
    Mask,
    Scores,
    check_scores,
    first_cell,
    numeric,
    ratio,
    shaped,
    to_numpy,
)
from hitmiss.core.document import message
from hitmiss.core.errors import InputError, option
from hitmiss.core.findings import Finding, note
from hitmiss.core.keys import Key, Keyed, canonical, key_integers
from hitmiss.core.snapshot import Snapshot
from hitmiss.core.thresholds import check_class_thresholds, threshold_text
from hitmiss.metrics.calibration import Calibration, calibrate
from hitmiss.metrics.matrix import ConfusionMatrix
from hitmiss.metrics.metric import Counts
from hitmiss.tasks.classifiers import label_lists, labels
from hitmiss.tasks.classifiers.averaged import AveragedEvaluation
from hitmiss.tasks.classifiers.evaluation import undecided
from hitmiss.tasks.classifiers.inputs import Inputs
from hitmiss.tasks.classifiers.rows import (
    DEFAULT_THRESHOLD,
    THRESHOLD_UNUSED,
    RowData,
    check_rows,
    no_threshold,
)
from hitmiss.tasks.classifiers.scores import sigmoid
from hitmiss.tasks.evaluation import EVERY_CLASS, Layout


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class MultilabelEvaluation(AveragedEvaluation):
    task: ClassVar[str] = "multilabel"
    has_one_class_per_row: ClassVar[bool] = False

    def whole_keys(self) -> Sequence[str]:
        return ("accuracy", "hamming_loss")

    def usual_keys(self, per_class: bool) -> Sequence[str]:
        return [*super().usual_keys(per_class), *(() if per_class else self.calibration_keys())]

    def label_sets(self) -> tuple[Array, Array]:
        """A number for each set of labels that occurs, shared only by a chance of one in 2**64; and its weight."""
        rng = np.random.default_rng(0)
        sets = np.zeros(len(self.rows.truth), np.int64)
        for column in np.packbits(self.rows.truth, axis=1).T:
            sets ^= rng.integers(-(2**63), 2**63, 256)[column]
        codes, distinct = key_integers(sets)
        return np.array(distinct), np.bincount(codes, self.rows.weights)

    @property
    def chance(self) -> dict[str, float]:
        return {"accuracy": ratio(self.label_sets()[1].max(), self.total_weight), **self.area_chance()}

    def class_flags(self, classes: Array, index: int) -> Mask:
        return np.ascontiguousarray(classes[:, index])

    def members(self, classes: Array) -> tuple[Array | slice, Array]:
        rows, places = np.nonzero(classes)
        return rows, places

    @property
    def truth_matrix(self) -> Mask:
        return self.rows.truth

    @property
    def right_rows(self) -> Array:
        right = super().right_rows
        return np.asarray(right.all(axis=1)) if self.has_counts else right

    def class_support(self) -> Array:
        return self.rows.sum(self.rows.truth)

    @cached_property
    def class_counts(self) -> Counts:
        if not self.has_counts:
            return undecided(len(self.classes))
        truth, given = self.rows.truth, self.decided
        tp, fp, fn, tn = map(self.rows.sum, (truth & given, ~truth & given, truth & ~given, ~truth & ~given))
        return Counts(tp, fp, fn, tn, np.array(self.threshold, np.float64))

    def pool(self, counts: Counts, among: Array | slice = EVERY_CLASS) -> Counts:
        threshold = self.threshold_of(None)
        return counts.mapped(
            lambda part: part[..., self.is_chosen].sum(axis=-1), math.nan if threshold is None else threshold
        )

    def confidences(self) -> tuple[Array, Mask]:
        return self.scores.values, self.rows.truth

    @cached_property
    def has_probabilities(self) -> bool:
        return self.has_scores and bool(self.scores.values.min() >= 0 and self.scores.values.max() <= 1)

    def calibration(self, bins: int) -> Calibration:
        return calibrate(self.ranking(None), bins)

    def at_threshold(self, threshold: ArrayLike) -> Self:
        checked = check_class_thresholds(threshold, self.classes)
        return replace(self, threshold=checked, tuning=None, held_rows=self.rows._replace(predicted=None))

    @property
    def has_matrix(self) -> bool:
        return False

    def matrix(self) -> ConfusionMatrix:
        raise InputError("A multilabel result has four counts for each label, in `classes`, and no single matrix.")

    def explanations(self) -> list[Finding]:
        findings = super().explanations() + self.calibration_findings()
        if not self.has_counts:
            return [*findings, no_threshold(*self.score_range)]
        accuracy, chance = self.value("accuracy"), self.chance["accuracy"]
        if 0.5 < accuracy <= chance < 1:
            text = (
                f"Accuracy is {accuracy:.4g}, but always giving the commonest set of labels scores {chance:.4g}. "
                "Judge by each label's precision and recall."
            )
            findings.append(note("accuracy-misleads", text, "labels", accuracy=accuracy, chance=chance))
        return findings

    @property
    def settings(self) -> dict[str, object]:
        threshold = "labels" if self.has_labels else threshold_text(self.threshold)
        return {"classes": len(self.classes), "threshold": threshold, **self.row_settings()}

    @property
    def usual_layout(self) -> Layout:
        keys = ["accuracy", "hamming_loss", "f1_macro", "f1_micro"] * self.has_counts
        keys += ["roc_auc_macro", "average_precision_macro"] * self.has_scores
        details = [*self.row_details(), message("n_labels", count=len(self.chosen or self.classes))]
        if isinstance(self.threshold, float):
            details.append(message("threshold_is", threshold=threshold_text(self.threshold)))
        main = ("average_precision_macro", "f1_macro", "f1_micro")
        return Layout(
            heading=message("multilabel_heading"),
            details=details,
            tables=[(None, keys)],
            headlines=(*main[:2], "accuracy"),
            cards=(main[0], "roc_auc_macro", *main[1:], "accuracy"),
            slice_keys=main,
            slice_columns=main,
            class_columns=self.class_columns(),
            class_keys=("average_precision", "f1", "recall", "precision"),
        )


def _with_matrices(
    columns: dict[str, Column], classes: ArrayLike
) -> tuple[dict[str, Column], ArrayLike, list[Finding]]:
    """Lists of labels become columns of 0 and 1, in the order of the classes that are returned with them."""
    listed = {
        role: column
        for role, column in columns.items()
        if role != "scores" and (isinstance(column.values, Keyed) or to_numpy(column.values, role).ndim == 1)
    }
    if not listed:
        return columns, classes, []
    lists = label_lists.read_lists(list(listed.values()))
    names, findings = label_lists.labels_among(cells for _, cells in lists), list[Finding]()
    wide = next((column for role, column in columns.items() if role not in listed), None)
    if classes is not None:
        names = labels.read_class_names(classes)
    else:
        keyed = Keyed(np.arange(len(names)), names)
        sides, findings = labels.with_one_spelling([labels.Labels(next(iter(listed.values())), keyed)])
        names = sides[0].values
        findings += label_lists.stray_labels(lists[0][1], lists[1][1]) if len(lists) > 1 else []
        if wide is not None:
            matrix = wide.values.values if isinstance(wide.values, Scores) else shaped(wide, 2)
            names, assumed = labels.classes_of_columns(sides, wide, matrix.shape[1])
            findings += assumed
    matrices = {
        role: column._replace(values=label_lists.indicators(column, *cells, names))
        for (role, column), cells in zip(listed.items(), lists, strict=True)
    }
    return columns | matrices, names, findings


def evaluate_multilabel(
    given: Inputs, classes: ArrayLike, threshold: ArrayLike, beta: float | None
) -> MultilabelEvaluation:
    columns, classes, findings = _with_matrices(given.columns(("truth", "predicted", "scores")), classes)
    scores, predicted = given.scores, given.predicted
    matrices: dict[str, Array] = {role: _indicators(column) for role, column in columns.items() if role != "scores"}
    score_type = ""
    if scores is not None:
        matrices["scores"], score_type = check_scores(columns["scores"], dimensions=2)
    if given.logits:
        matrices["scores"], score_type = sigmoid(matrices["scores"]), "float64"
    weights, groups = check_rows(
        {columns[role].name: len(matrix) for role, matrix in matrices.items()}, given.weights, given.groups
    )

    names = _label_names(classes, columns, matrices)
    matrices = {role: labels.columns_in_order(matrices[role], order) for role, order in _orders(columns, names).items()}
    texts = tuple(map(str, names))
    if predicted is not None:
        findings += [] if threshold is None else [THRESHOLD_UNUSED]
        threshold = None
    elif threshold is not None:
        threshold = check_class_thresholds(threshold, texts)
    elif matrices["scores"].min() >= 0 and matrices["scores"].max() <= 1:
        threshold = DEFAULT_THRESHOLD
    snapshot = None if scores is None else Snapshot(matrices["scores"])
    rows = RowData(matrices["truth"], matrices.get("predicted"), snapshot, weights, groups)
    return MultilabelEvaluation(
        classes=texts,
        threshold=threshold,
        beta=beta,
        input_findings=(*given.findings, *findings),
        input_settings=given.settings,
        held_rows=given.completed(rows),
        score_type=score_type,
    )


def _orders(columns: dict[str, Column], names: Sequence[Key]) -> dict[str, list[int] | None]:
    """Where `classes` gives the labels new names, the headings still pair the tables with each other."""
    orders = {role: labels.column_order(column, names) for role, column in columns.items()}
    first, *others = [role for role, column in columns.items() if labels.has_headings(column)] or [""]
    for role in others:
        if orders[role] is None and (beside := labels.column_order(columns[role], columns[first].headings)):
            orders[role] = [beside[place] for place in orders[first] or range(len(names))]
    return orders


def _label_names(classes: ArrayLike, columns: dict[str, Column], matrices: dict[str, Array]) -> Sequence[Key]:
    widths = {columns[role].name: matrix.shape[1] for role, matrix in matrices.items()}
    names: Sequence[Key] = range(matrices["truth"].shape[1])
    if classes is not None:
        names = labels.read_class_names(classes)
        widths[option("classes")] = len(names)
    elif headings := next((column.headings for column in columns.values() if column.headings), ()):
        names = labels.read_class_names([canonical(heading) for heading in headings])
    if len(set(widths.values())) > 1 or not names:
        listed = ", ".join(f"{name} has {width}" for name, width in widths.items())
        raise InputError(f"Each needs one column for every label, but {listed}.")
    return names


def _indicators(column: Column) -> Mask:
    matrix = numeric(column, shaped(column, 2))
    present: Mask = np.ascontiguousarray(matrix == 1)
    faulty = ~present & (matrix != 0)
    if faulty.any():
        value = matrix[faulty][0]
        found = "the label is missing" if value != value else f"{value:g} is neither 0 nor 1"
        raise InputError(f"{first_cell(column, faulty)}: {found}. Mark a label that applies with 1, and others with 0.")
    return present
