"""A classifier that may give each row any number of labels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from hitmiss.classifiers import labels
from hitmiss.classifiers import rows as shared
from hitmiss.classifiers.averages import AveragedResult
from hitmiss.core.arrays import (
    Array,
    ArrayLike,
    Column,
    Mask,
    as_column,
    check_scores,
    first_cell,
    numeric,
    shaped,
)
from hitmiss.core.calibration import Calibration, calibrate
from hitmiss.core.confusion import COUNTS, Confusion
from hitmiss.core.errors import InputError, option
from hitmiss.core.findings import Finding
from hitmiss.core.keys import Key, canonical, key_integers
from hitmiss.core.matrix import ConfusionMatrix
from hitmiss.core.snapshot import Snapshot
from hitmiss.core.summary import Section, metric_section
from hitmiss.core.thresholds import Threshold, check_class_thresholds, reaching, threshold_text
from hitmiss.core.wording import counted


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class MultilabelResult(AveragedResult):
    task: ClassVar[str] = "multilabel"
    threshold: Threshold | None
    _truth: Mask
    _predicted: Mask | None

    def at(self, threshold: ArrayLike) -> Confusion:
        """The counts of all labels together, at one threshold or at one for each label."""
        checked = check_class_thresholds(threshold, self._labels)
        counts = self._count(reaching(self._scores, checked))
        return Confusion(**{name: counts[name].sum() for name in COUNTS}, threshold=checked)

    @property
    def chance(self) -> dict[str, float]:
        # Rows with the same set of labels get the same number, but for a chance of one in 2**64.
        rng = np.random.default_rng(0)
        sets = np.zeros(len(self._truth), np.int64)
        for column in np.packbits(self._truth, axis=1).T:
            sets ^= rng.integers(-(2**63), 2**63, 256)[column]
        commonest = np.bincount(key_integers(sets).codes, self._rows.weights).max()
        return {"accuracy": float(commonest / self._rows.total), **self._area_chance()}

    def _is_class(self, index: int) -> Mask:
        return np.ascontiguousarray(self._truth[:, index])

    @property
    def _truth_matrix(self) -> Mask:
        return self._truth

    @cached_property
    def _support(self) -> Array:
        return self._rows.sum(self._truth)

    @cached_property
    def _decisions(self) -> Mask | None:
        return self._predicted if self.threshold is None else reaching(self._scores, self.threshold)

    @cached_property
    def _counts(self) -> Confusion | None:
        return None if self._decisions is None else self._count(self._decisions)

    def _count(self, given: Mask) -> Confusion:
        truth, total = self._truth, self._rows.sum
        return Confusion(
            tp=total(truth & given), fp=total(~truth & given), fn=total(truth & ~given), tn=total(~truth & ~given)
        )

    def _compute_metrics(self) -> dict[str, float]:
        whole = {"accuracy": math.nan, "hamming_loss": math.nan}
        if self._counts is not None:
            total = self._rows.total
            whole["accuracy"] = float(self._rows.sum((self._truth == self._decisions).all(axis=1)) / total)
            whole["hamming_loss"] = (self._counts.fp + self._counts.fn).mean() / total
        return whole | self._averages() | self._calibration_metrics

    def _row_values(self, key: str) -> Array:
        right = self._truth == self._decisions
        return np.asarray(right.all(axis=1) if key == "accuracy" else 1 - right.mean(axis=1))

    def _class_decisions(self, index: int) -> tuple[Mask, Mask]:
        assert self._decisions is not None
        return self._truth[:, index], self._decisions[:, index]

    def _confidences(self) -> tuple[Array, Mask]:
        return self._scores.values, self._truth

    @cached_property
    def _has_probabilities(self) -> bool:
        return self._snapshot is not None and bool(self._scores.values.min() >= 0 and self._scores.values.max() <= 1)

    def _calibrate(self, bins: int) -> Calibration:
        return calibrate(self._pooled_ranking(), bins)

    def _at_threshold(self, threshold: ArrayLike) -> Self:
        return replace(self, threshold=check_class_thresholds(threshold, self._labels), _predicted=None)

    @property
    def _has_matrix(self) -> bool:
        return False

    def _matrix(self) -> ConfusionMatrix:
        raise InputError("A multilabel result has four counts for each label, in `classes`, and no single matrix.")

    def _explanations(self) -> list[Finding]:
        findings = super()._explanations()
        if self._counts is None:
            return [*findings, shared.no_threshold(self._scores.values.min(), self._scores.values.max())]
        accuracy, chance = self._metrics["accuracy"], self.chance["accuracy"]
        if 0.5 < accuracy <= chance < 1:
            message = (
                f"Accuracy is {accuracy:.4g}, but always giving the commonest set of labels scores {chance:.4g}. "
                "Judge by each label's precision and recall."
            )
            findings.append(Finding("accuracy-misleads", message))
        return findings

    def _settings(self) -> dict[str, object]:
        threshold = threshold_text(self.threshold) if self._predicted is None else "labels"
        return {"classes": len(self._labels), "threshold": threshold, **self._row_settings()}

    def _metric_tables(self) -> list[Section]:
        keys = [] if self._counts is None else ["accuracy", "hamming_loss", "f1_macro", "f1_micro"]
        keys += [] if self._snapshot is None else ["roc_auc_macro", "average_precision_macro"]
        detail = counted(len(self._labels), "label")
        if isinstance(self.threshold, float):
            detail += f", threshold {threshold_text(self.threshold)}"
        return [metric_section(self._title(detail), self._metrics, keys, self.chance), *self._class_tables()]

    def _class_columns(self) -> dict[str, Array]:
        own = {"threshold": np.array(self.threshold)} if isinstance(self.threshold, tuple) else {}
        return super()._class_columns() | own


def evaluate_multilabel(
    truth: ArrayLike,
    scores: ArrayLike,
    predicted: ArrayLike,
    classes: ArrayLike,
    weights: ArrayLike,
    groups: ArrayLike,
    threshold: ArrayLike,
    beta: float | None,
) -> MultilabelResult:
    shared.require_predictions(scores, predicted)
    given = {"truth": truth, "predicted": predicted, "scores": scores}
    columns = {role: as_column(values, role) for role, values in given.items() if values is not None}
    matrices = {role: _indicators(column) for role, column in columns.items() if role != "scores"}
    own_type = ""
    if scores is not None:
        matrices["scores"], own_type = check_scores(columns["scores"], dimensions=2)
    rows = shared.check_rows({columns[role].name: len(matrix) for role, matrix in matrices.items()}, weights, groups)

    names = _label_names(classes, columns, matrices)
    matrices = {role: labels.in_order(matrices[role], order) for role, order in _orders(columns, names).items()}
    texts = tuple(map(str, names))
    findings = []
    if predicted is not None:
        findings += [] if threshold is None else [shared.THRESHOLD_UNUSED]
        threshold = None
    elif threshold is not None:
        threshold = check_class_thresholds(threshold, texts)
    elif matrices["scores"].min() >= 0 and matrices["scores"].max() <= 1:
        threshold = shared.DEFAULT_THRESHOLD
    return MultilabelResult(
        threshold=threshold,
        _labels=texts,
        _rows=rows,
        _snapshot=None if scores is None else Snapshot(matrices["scores"]),
        _score_type=own_type,
        _beta=beta,
        _input_findings=tuple(findings),
        _truth=matrices["truth"],
        _predicted=matrices.get("predicted"),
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
        told = ", ".join(f"{name} has {width}" for name, width in widths.items())
        raise InputError(f"Each needs one column for every label, but {told}.")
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
