"""A classifier's evaluation whose rows stay on the cluster. It asks the pieces for what the others read from rows."""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from hitmiss.core.arrays import Array, ArrayLike, Rows, Value, ratio, read_only
from hitmiss.core.errors import InputError, NeedsRowsError
from hitmiss.core.findings import issue_warnings
from hitmiss.core.resampling import Resampler
from hitmiss.metrics.calibration import USUAL_BINS, Calibration, pooled_calibration
from hitmiss.metrics.lookup import describe
from hitmiss.metrics.matrix import ConfusionMatrix
from hitmiss.metrics.metric import Counts
from hitmiss.readers.tables.table import Table
from hitmiss.streaming.cluster import graphs
from hitmiss.streaming.cluster.curves import GridRanking, counted_rows
from hitmiss.streaming.cluster.mistakes import errors_among, surest_mistakes
from hitmiss.streaming.cluster.rankings import Rankings
from hitmiss.streaming.cluster.resampled import ResampledOnCluster
from hitmiss.streaming.cluster.slices import SliceOf, slice_values
from hitmiss.streaming.cluster.spread import Part, Reader, Spread
from hitmiss.streaming.cluster.summary import Summary, row_keys, summary_of, summary_of_all
from hitmiss.tasks.classifiers.binary import BinaryEvaluation
from hitmiss.tasks.classifiers.diagnosis import binary_findings
from hitmiss.tasks.classifiers.errors import ClassifierErrors
from hitmiss.tasks.classifiers.evaluation import ClassifierEvaluation
from hitmiss.tasks.classifiers.mistake_list import CellsOf, MistakeList
from hitmiss.tasks.classifiers.multiclass import MulticlassEvaluation
from hitmiss.tasks.classifiers.multilabel import MultilabelEvaluation
from hitmiss.tasks.evaluation import Origin, SliceValues, Sweep, Sweeps, unpaired
from hitmiss.tasks.resampled import Resampled
from hitmiss.tasks.scored_rows import ScoredRows

# A page has room for about so many.
_MOST_MISTAKES = 10_000
_MOST_LABEL_SETS = 50_000


def _weighted_sum(of_rows: Callable[[Any], Array], part: Part) -> Array:
    values, weights = of_rows(part.evaluation), part.evaluation.rows.weights
    return np.asarray(values.sum() if weights is None else (values * weights).sum())


def _calibration(bins: int, part: Part) -> Calibration | None:
    return part.evaluation.calibration(bins) if part.evaluation.total_weight else None


def _differing_scores(ours: Part, theirs: Part | None) -> Array:
    """Refuses rows that are not the same, in the same order."""
    if theirs is None or ours.evaluation.paired(theirs.evaluation) is not theirs.evaluation:
        raise unpaired(f"their rows differ in piece {ours.piece}", "rows, in the same order")
    return np.array(not ours.evaluation.has_scores_of(theirs.evaluation), np.int64)


def _dependence(parts: list[Part | None]) -> str:
    return parts[0].evaluation.dependence() if parts[0] else ""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ClusterEvaluation(ClassifierEvaluation):
    """Its metrics are exact. Its curves have a few thousand points, which are exact too."""

    sample: ClassifierEvaluation  # read alike, and at the same threshold
    spread: Spread
    rankings: Rankings
    place: int = 0  # among the slices

    def gathered(self, key: Hashable, work: Callable[..., Any], *others: Spread, **combine: Any) -> Any:
        return self.spread.gathered(key, work, *others, **combine)[self.place]

    def key_of(self, function: Callable[..., Any]) -> str:
        """Getters that are alike share one. Holding on to a function keeps its address from being used again."""
        self.spread.once(repr(function), lambda: function)
        return f"mean of {function!r}"

    @property
    def _summaries(self) -> list[Summary]:
        return self.spread.gathered("summary", summary_of, combine=summary_of_all)

    @cached_property
    def summary(self) -> Summary:
        return self._summaries[self.place]

    @property
    def first_rows(self) -> Array:
        """[slice, piece]: how many of a slice's rows are in earlier pieces."""
        pieces = range(len(self.spread.pieces))
        rows = np.array([[one.rows_by_piece.get(piece, 0) for piece in pieces] for one in self._summaries])
        return np.asarray(rows.cumsum(axis=1) - rows)

    # What there is

    @property
    def has_labels(self) -> bool:
        return self.sample.has_labels

    @property
    def has_weights(self) -> bool:
        return self.sample.has_weights

    @cached_property
    def has_probabilities(self) -> bool:
        return self.summary.has_probabilities and self.summary.calibration is not None

    @cached_property
    def has_uneven_weights(self) -> bool:
        return not math.isclose(*self.summary.ranges[:, 1], rel_tol=1e-9) and self.total_weight > 0

    @property
    def resamples_scores(self) -> bool:
        return False

    @property
    def groups(self) -> None:
        return None

    @property
    def sizes(self) -> dict[str, float]:
        return dict(zip(self.sample.sizes, self.summary.sums.sizes.tolist(), strict=True))

    @property
    def total_weight(self) -> float:
        return float(self.summary.sums.everything[1, 0])

    @property
    def score_range(self) -> tuple[float, float]:
        lowest, highest = self.summary.ranges[:, 0].tolist()
        return lowest, highest

    def dependence(self) -> str:
        """As the first piece shows it."""
        return str(self.spread.once("dependence", lambda: graphs.computed(self.spread.tasks(_dependence)[:1])[0]))

    # The statistics

    def value(self, key: str) -> float:
        try:
            return super().value(key)
        except NeedsRowsError:
            raise NeedsRowsError(
                f"{key} needs all rows in one process, which a result from Dask does not hold."
            ) from None

    @cached_property
    def class_counts(self) -> Counts:
        tp, fp, fn, tn = self.summary.sums.counts
        return Counts(tp, fp, fn, tn, self.sample.class_counts.threshold)

    def class_support(self) -> Array:
        return self.summary.sums.support

    def right_share(self) -> Value:
        return ratio(float(self.summary.sums.right), self.total_weight)

    def mean(self, of_rows: Callable[[Any], Array]) -> float:
        known = dict(zip((describe(key).of_rows for key in row_keys(self)), self.summary.sums.of_rows, strict=True))
        if (total := known.get(of_rows)) is None:
            total = self.gathered(self.key_of(of_rows), partial(_weighted_sum, of_rows))
        return float(ratio(float(total), self.total_weight))

    def calibration(self, bins: int) -> Calibration:
        if self.summary.calibration and bins == USUAL_BINS:
            return self.summary.calibration
        found: Calibration = self.gathered(("bins", bins), partial(_calibration, bins), combine=pooled_calibration)
        return found

    def ranking(self, index: int | None, iou: float | None = None) -> GridRanking:
        if not self.has_scores or (index == 0 and not self.has_class_rankings):
            self.sample.ranking(index)  # says why there is none
        key = ("ranking", self.place, self.rankings.series(index))
        found: GridRanking = self.rankings.spread.once(key, lambda: GridRanking(self.rankings, self.place, index))
        return found

    def ranked(self, key: str, pooled: bool = False) -> Value:
        is_single = pooled or not self.has_class_rankings
        if not self.has_scores:
            return math.nan if is_single else np.full(len(self.classes), np.nan)
        rankings = [self.ranking(None)] if is_single else list(map(self.ranking, range(len(self.classes))))
        values = [one.ks if key == "ks" else one.areas[key] for one in rankings]
        return values[0] if is_single else np.array(values)

    def rows_to_choose_by(self, index: int | None) -> ScoredRows:
        sums, place = self.summary.sums, index if self.has_class_rankings else 1
        sides = None if place is None else np.array([sums.everything[:, 0] - sums.true[:, place], sums.true[:, place]])
        return counted_rows(self.ranking(index), sides)

    def sweeps(self) -> Sweeps:
        of_class, pooled = super().sweeps().of_class, self.ranking(None)

        def on_shared_scores(index: int | None) -> Sweep:
            """All classes are then counted at the same thresholds, in one pass."""
            return of_class(index)._replace(scores=[pooled.hits.scores, pooled.false_alarms.scores])

        return Sweeps(on_shared_scores)

    def resampled(self, resampler: Resampler) -> Resampled:
        return ResampledOnCluster(self, resampler)

    def errors(self, iou: float | None, most: int) -> ClassifierErrors:
        self.sample.errors(iou, 1)  # says why there are none
        listed = surest_mistakes([self.spread], self.place, self.first_rows, most, is_fair=False)
        return errors_among(listed, None if self.takes_threshold else self.matrix(), most)

    def mistake_list(self, baseline: Self | None, cells_of: CellsOf | None) -> MistakeList:
        models = [one.spread for one in (self, baseline) if one]
        return surest_mistakes(models, self.place, self.first_rows, _MOST_MISTAKES, is_fair=True)

    # Other evaluations of the same rows

    def at_threshold(self, threshold: ArrayLike) -> Self:
        sample = self.sample.at_threshold(threshold)
        spread = self.spread.once(("at", sample.threshold), lambda: replace(self.spread, threshold=sample.threshold))
        return replace(self, sample=sample, spread=spread, threshold=sample.threshold, tuning=None)

    def without_threshold(self) -> Self:
        """For scores that only the sample had between 0 and 1."""
        spread = replace(self.spread, threshold=None)
        return replace(self, sample=replace(self.sample, threshold=None), spread=spread, threshold=None)

    def slice_values(self, by: Sequence[ArrayLike]) -> SliceValues:
        if self.spread.slicing is not None:
            raise InputError("On Dask, a slice cannot be sliced again. Cross the columns instead.")
        return slice_values(self.spread, by)

    def subset(self, units: Rows | SliceOf) -> Self:
        assert isinstance(units, SliceOf)
        slicing, ranked = units.slicing, self.rankings.spread
        spread = self.spread.once(slicing, lambda: replace(self.spread, slicing=slicing))
        rankings = ranked.once(
            ("rankings", slicing), lambda: Rankings(replace(ranked, slicing=slicing), self, self.rankings)
        )
        origin = Origin(*self.origin[:2], label=self.origin.label)
        part = replace(self, spread=spread, rankings=rankings, place=units.place, input_findings=(), origin=origin)
        return part.ranked_again()

    def ranked_again(self) -> Self:
        return self

    def part(self, units: Rows | SliceOf) -> Self:
        tuning = self.tuning and self.tuning._replace(chosen_on=self.tuning.chosen_on or self)
        return replace(self.subset(units), tuning=tuning)

    def paired(self, baseline: Self) -> Self:
        if not isinstance(baseline, ClusterEvaluation) or len(self.spread.pieces) != len(baseline.spread.pieces):
            raise unpaired("they are not both on Dask, in the same pieces", "rows, in the same order")
        self.has_scores_of(baseline)
        return baseline

    def has_scores_of(self, other: Self) -> bool:
        work, ours, theirs = _differing_scores, self.rankings.spread, other.rankings.spread
        return not ours.gathered("differing scores", work, theirs)[self.place]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ClusterBinary(ClusterEvaluation, BinaryEvaluation):
    def ranked_again(self) -> Self:
        return replace(self, ranked_scores=self.ranking(None)) if self.has_scores else self


def _matrix_cells(part: Part) -> Array:
    return part.evaluation.matrix().counts


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ClusterMulticlass(ClusterEvaluation, MulticlassEvaluation):
    @property
    def tied_rows(self) -> int:
        return int(self.summary.sums.tied_rows)

    def matrix(self) -> ConfusionMatrix:
        return ConfusionMatrix(self.classes, read_only(self.gathered("matrix", _matrix_cells)))


def _label_sets(part: Part) -> Counter[int]:
    assert isinstance(part.evaluation, MultilabelEvaluation)
    keys, weights = part.evaluation.label_sets()
    return _commonest([Counter(dict(zip(keys.tolist(), weights.tolist(), strict=True)))])


def _commonest(parts: list[Counter[int]]) -> Counter[int]:
    return Counter(dict(sum(parts, Counter()).most_common(_MOST_LABEL_SETS)))


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ClusterMultilabel(ClusterEvaluation, MultilabelEvaluation):
    def label_sets(self) -> tuple[Array, Array]:
        """Only the commonest."""
        sets = self.gathered("label sets", _label_sets, combine=_commonest) or {0: 0}
        return np.array(list(sets)), np.array(list(sets.values()))


_OF_TASK = {kind.task: kind for kind in (ClusterBinary, ClusterMulticlass, ClusterMultilabel)}


def spread_evaluation(
    sample: ClassifierEvaluation,
    table: Table,
    pieces: Sequence[Any],
    evaluate: Callable[[Table], ClassifierEvaluation],
    with_columns: Callable[[Sequence[Any]], tuple[Sequence[Any], list[str]]],
    is_threshold_given: bool,
) -> ClusterEvaluation:
    """Of all pieces. The `sample` is the evaluation of the `table`, and `evaluate` reads any other as that was read."""
    spread = Spread(pieces, Reader(evaluate, table, sample.classes, sample.rows), with_columns, sample.threshold)
    given: dict[str, Any] = {one.name: getattr(sample, one.name) for one in fields(sample)} | {"held_rows": None}
    whole = _OF_TASK[sample.task](**given, sample=sample, spread=spread, rankings=Rankings(spread, sample))
    if whole.has_threshold and not (is_threshold_given or whole.has_probabilities):
        whole = whole.without_threshold()
    whole = whole.ranked_again()
    if isinstance(whole, BinaryEvaluation) and isinstance(sample, BinaryEvaluation):
        # These go by the numbers, which a sample has only roughly.
        of_sample = [one for one in binary_findings(sample) if one.code != "scores-against-labels"]
        findings = [one for one in whole.input_findings if one not in of_sample]
        whole = replace(whole, input_findings=(*findings, *binary_findings(whole)))
    issue_warnings(whole.input_findings)
    return whole
