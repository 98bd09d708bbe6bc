"""What the three kinds of classifier share."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from hitmiss.core.arrays import Array, ArrayLike, Column, Floats, Mask, Rows, Scores, as_column, check_lengths, ratio
from hitmiss.core.document import Message, message
from hitmiss.core.errors import InputError, NeedsRowsError, as_groups, option
from hitmiss.core.findings import Finding
from hitmiss.core.keys import canonical, row_count, rows_of, values_by_id
from hitmiss.core.snapshot import Snapshot
from hitmiss.core.thresholds import reaching
from hitmiss.core.wording import quoted
from hitmiss.metrics.calibration import CALIBRATION_METRICS, overall_findings, surprise
from hitmiss.metrics.metric import Counts
from hitmiss.metrics.ranking import Ranking
from hitmiss.tasks.classifiers.rows import DEFAULT_THRESHOLD, RowData
from hitmiss.tasks.dependence import dependence_text, repeats, shared_field
from hitmiss.tasks.evaluation import Evaluation, Origin, Sweep, Sweeps
from hitmiss.tasks.scored_rows import ScoredRows

if TYPE_CHECKING:
    from hitmiss.core.resampling import Resampler
    from hitmiss.tasks.classifiers.errors import ClassifierErrors
    from hitmiss.tasks.classifiers.mistake_list import CellsOf, MistakeList
    from hitmiss.tasks.resampled import Resampled


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ClassifierEvaluation(Evaluation):
    has_one_class_per_row: ClassVar[bool] = True

    held_rows: RowData | None  # None if they stayed on a Dask cluster
    score_type: str  # empty without scores

    @property
    def rows(self) -> RowData:
        if self.held_rows is None:
            raise NeedsRowsError(
                "This needs the rows, which a result from Dask does not hold. Evaluate a sample of them in memory."
            )
        return self.held_rows

    @property
    def has_scores(self) -> bool:
        return bool(self.score_type)

    @property
    def has_labels(self) -> bool:
        return self.rows.predicted is not None

    @property
    def has_weights(self) -> bool:
        return self.rows.given_weights is not None

    @property
    def total_weight(self) -> float:
        return self.rows.total

    @property
    def score_range(self) -> tuple[float, float]:
        values = self.scores.values
        return float(values.min()), float(values.max())

    @property
    def coverage_keys(self) -> tuple[str, ...]:
        return ("coverage",) * (self.held_rows is not None and self.held_rows.abstentions is not None)

    def coverage(self) -> float:
        if self.held_rows is None or self.held_rows.abstentions is None:
            return 1.0
        answered, weights = self.held_rows.abstentions
        return float(answered.mean() if weights is None else ratio(weights[answered].sum(), weights.sum()))

    @property
    def has_counts(self) -> bool:
        return self.has_threshold or self.has_labels

    @property
    def held_scores(self) -> Snapshot:
        if self.rows.scores is None:
            raise InputError("This needs scores, and the result was made from predicted labels alone.")
        return self.rows.scores

    @property
    def scores(self) -> Scores:
        return Scores(self.held_scores.get(), self.score_type)

    @cached_property
    def decided(self) -> Array:
        """The predictions, in the form of the truth. Only if the evaluation `has_counts`."""
        given = self.rows.predicted
        return reaching(self.scores, self.threshold).view(self.rows.truth.dtype) if given is None else given

    @property
    def right_rows(self) -> Array:
        if not self.has_counts:
            return np.full(len(self.rows.truth), np.nan)
        return np.asarray(self.rows.truth == self.decided)

    def of_columns(self, counts: Counts) -> Counts:
        """From the counts of each column of scores to those of each class."""
        return counts

    def class_flags(self, classes: Array, index: int) -> Mask:
        """Which rows of the truth, or of the predictions, have a class."""
        return np.asarray(classes == index)

    def members(self, classes: Array) -> tuple[Array | slice, Array]:
        """The rows of the truth or of the predictions that have a class, once for each, and those classes."""
        return slice(None), classes

    def mean(self, of_rows: Callable[[Any], Array]) -> float:
        values, weights = of_rows(self), self.rows.weights
        return float(ratio(values.sum() if weights is None else (values * weights).sum(), self.rows.total))

    @abstractmethod
    def confidences(self) -> tuple[Array, Mask]:
        """The probabilities that the reliability curve shows, and whether each came true."""

    def row_losses(self, key: str) -> Floats:
        scores, came_true = self.confidences()
        right = np.where(came_true, scores, 1 - scores.astype(np.float64))
        losses = (1 - right) ** 2 if key == "brier" else surprise(right, self.score_type)
        return losses if losses.ndim == 1 else losses.mean(axis=1)

    @property
    def sizes(self) -> dict[str, float]:
        return {"rows": len(self.rows.truth)}

    @property
    def groups(self) -> Rows | None:
        return None if self.rows.groups is None else self.rows.groups.codes.astype(np.int32, copy=False)

    @property
    def has_plain_rows(self) -> bool:
        return self.groups is None and not self.has_weights

    @cached_property
    def has_uneven_weights(self) -> bool:
        weights = self.rows.weights
        return weights is not None and not np.allclose(weights[weights > 0], weights.max(), rtol=1e-9, atol=0)

    def dependence(self) -> str:
        if (rows := self.rows).groups is not None:
            return ""
        count, is_table = len(rows.truth), self.origin.column is not None
        if rows.ids is not None and repeats(distinct := rows.id_count(), count):
            sign = f"have only {distinct:,} different ids"
            if is_table and hasattr(rows.ids, "name"):
                return dependence_text(count, "rows", sign, as_groups(rows.ids.name, True))
            return dependence_text(count, "rows", sign, option("groups"), "them as groups too")
        if self.folds and self.folds.repeats > 1:
            return dependence_text(
                count, "rows", f"are {self.folds.repeats} repeats of the same", option("groups"), "their ids as groups"
            )
        heading, sign = shared_field(self.origin.headings, self.unit_column)
        return heading and dependence_text(count, "rows", sign, as_groups(heading, True))

    def has_scores_of(self, other: Self) -> bool:
        return self.has_scores and other.has_scores and np.array_equal(self.scores.values, other.scores.values)

    def subset(self, units: Rows) -> Self:
        folds, origin = self.folds and self.folds.take(units), Origin(*self.origin[:2], label=self.origin.label)
        return replace(self, held_rows=self.rows.take(units), folds=folds, input_findings=(), origin=origin)

    def in_folds(self, given: ArrayLike) -> Self:
        from hitmiss.tasks.folds import fold_columns, read_folds

        columns = list(map(self.unit_column, fold_columns(given)))
        check_lengths({"truth": len(self.rows.truth), **{column.name: row_count(column) for column in columns}})
        return replace(self, folds=read_folds(columns))

    @property
    def fold_test_share(self) -> float:
        assert self.folds is not None
        distinct = None if self.rows.ids is None else self.rows.id_count()
        return self.folds.test_share(distinct if distinct and repeats(distinct, len(self.rows.truth)) else None)

    def reweighted(self, weights: Floats) -> Self:
        return replace(self, held_rows=self.rows._replace(weights=weights))

    def unit_column(self, by: ArrayLike) -> Column:
        column, is_kept = self._column(by), self.rows.is_kept
        if is_kept is not None and row_count(column) == len(is_kept):
            return rows_of(column, np.flatnonzero(is_kept))
        return column

    def _column(self, by: ArrayLike) -> Column:
        if isinstance(by, str):
            if self.origin.column is None:
                raise InputError(
                    f"A classifier's result has no columns to look {quoted(by)} up in. Give a value for each row."
                )
            return self.origin.column(by)
        if isinstance(by, Mapping):
            if not (ids := self.rows.id_keys()):
                raise InputError("by: a dict needs a result that was given ids. Give a value for each row, in order.")
            return values_by_id(by, ids)
        if self.rows.was_sorted:
            raise InputError("by: the tally has put the rows in the order of their ids. Give a dict from id to value.")
        if hasattr(by, "iloc") and (ids := self.rows.id_keys()):
            index = list(map(canonical, by.index))
            if index != ids and set(index) == set(ids):
                raise InputError(
                    "by: the series' index has the ids in another order. Give its to_dict(), or its to_numpy()."
                )
        return as_column(by, "by")

    def resampled(self, resampler: "Resampler") -> "Resampled":
        from hitmiss.tasks.classifiers.resampled import ResampledClassifier

        return ResampledClassifier(self, resampler)

    def paired(self, baseline: Self) -> Self:
        from hitmiss.tasks.classifiers.pairing import paired

        return paired(self, baseline)

    @abstractmethod
    def class_scores(self, index: int | None) -> tuple[Scores, Mask, int]:
        """The scores that a ranking holds, which of them are positives, and how many belong to each row."""

    def ranking(self, index: int | None, iou: float | None = None) -> Ranking:
        scores, is_hit, per_row = self.class_scores(index)
        return Ranking(scores, is_hit, repeated(self.rows.weights, per_row))

    def scored_rows(self, index: int | None) -> ScoredRows:
        scores, is_hit, per_row = self.class_scores(index)
        return ScoredRows(scores, is_hit, repeated(self.drawn_units, per_row), repeated(self.rows.weights, per_row))

    def sweeps(self) -> Sweeps:
        def of_class(index: int | None) -> Sweep:
            ranking, start = self.ranking(index), self.threshold_of(index)
            return Sweep(
                [ranking.hits.scores, ranking.false_alarms.scores],
                lambda thresholds: ranking.reaching(thresholds[None]),
                ranking.positives,
                ranking.false_alarms.total,
                DEFAULT_THRESHOLD if start is None and self.has_probabilities else start,
            )

        return Sweeps(of_class)

    def errors(self, iou: float | None, most: int) -> "ClassifierErrors":
        from hitmiss.tasks.classifiers.errors import classifier_errors

        if iou is not None:
            raise InputError("A classifier has no IoU. Leave it out.")
        return classifier_errors(self, most)

    def mistake_list(self, baseline: Self | None, cells_of: "CellsOf | None") -> "MistakeList":
        from hitmiss.tasks.classifiers.mistake_list import mistake_list

        return mistake_list(self, baseline, cells_of)

    def calibration_keys(self) -> tuple[str, ...]:
        return CALIBRATION_METRICS if self.has_probabilities else ()

    def calibration_findings(self) -> list[Finding]:
        return overall_findings(self.usual_calibration) if self.has_probabilities else []

    def row_details(self) -> list[Message]:
        details = [message("n_rows", count=self.sizes["rows"])]
        if self.held_rows and (abstentions := self.held_rows.abstentions):
            details.append(message("n_answered", count=int(abstentions.answered.sum())))
        return details + [message("weighted")] * self.has_weights

    def row_settings(self) -> dict[str, object]:
        return {
            "scores": self.score_type or "none",
            "weights": "yes" if self.has_weights else "no",
            **self.input_settings,
        }


def repeated(values: Any, times: int) -> Any:
    return values if values is None or times == 1 else values.repeat(times)


def undecided(class_count: int) -> Counts:
    return Counts(*np.full((4, class_count), np.nan))
