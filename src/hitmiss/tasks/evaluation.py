"""The interface between a task and all that is built on it: statistics, tables, figures and the report."""

import math
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from operator import attrgetter
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np

from hitmiss.core.arrays import Array, ArrayLike, Column, Floats, Mask, Rows, Value
from hitmiss.core.document import Message
from hitmiss.core.errors import InputError
from hitmiss.core.findings import Finding, doubt, note, undefined, warnings_first
from hitmiss.core.keys import ByClass
from hitmiss.core.sorting import group_rows
from hitmiss.core.thresholds import shortest_above
from hitmiss.metrics.calibration import USUAL_BINS, Calibration
from hitmiss.metrics.catalogue import RECORDS
from hitmiss.metrics.curves import INTERPOLATIONS, PrCurve
from hitmiss.metrics.lookup import describe, meanings_of
from hitmiss.metrics.matrix import MOST_CLASSES_EXPORTED, ConfusionMatrix
from hitmiss.metrics.metric import AVERAGES, Counts, Metric
from hitmiss.metrics.ranking import Ranking
from hitmiss.tasks.scored_rows import ScoredRows

if TYPE_CHECKING:
    from hitmiss.core.resampling import Resampler
    from hitmiss.tasks.folds import Folds
    from hitmiss.tasks.resampled import Resampled


EVERY_CLASS = slice(None)


class Origin(NamedTuple):
    """What an evaluation was read from. The paths may be relative to `folder`."""

    folder: str = ""
    paths: tuple[str, ...] = ()
    column: Callable[[str], Column] | None = None  # another column of the same table, by its heading
    headings: tuple[str, ...] = ()  # of that table
    other_model: "Callable[[str], Evaluation] | None" = None  # read alike, from its columns or its path
    other_data: "Callable[[Sequence[str]], Evaluation] | None" = None  # the same model, read alike from other files
    label: str = ""  # names the model, by its file and any columns
    truth_label: str = ""
    # The columns that were not evaluated, as text, for some of the rows that were given.
    other_cells: Callable[[Array], dict[str, list[str]]] | None = None

    def absolute(self) -> list[str]:
        return [os.path.join(self.folder, path) for path in self.paths]

    def __reduce__(self) -> tuple[Any, ...]:
        # Another process gets the numbers, and not the open table.
        return Origin, self[:2]


class Tuning(NamedTuple):
    """The rule that chose the threshold. It is part of the model, and so chooses again on each resample."""

    rule: str
    assurance: float | None = None
    per_class: bool = False
    chosen_on: "Evaluation | None" = None  # if that was not this evaluation, but the whole that it is a slice of
    findings: tuple[Finding, ...] = ()
    flatters: bool = True  # or else the rule never looked at the truth


class Layout(NamedTuple):
    """What to show of an evaluation. Whatever lists metrics has the most important first."""

    heading: Message
    details: list[Message]  # how much was evaluated
    tables: list[tuple[Message | None, Sequence[str]]]  # overall metrics; the first table stands under the heading
    headlines: Sequence[str]  # the first that is defined is the default metric
    cards: Sequence[str]
    slice_keys: Sequence[str]
    slice_columns: Sequence[str]  # as many of those as fit a table
    class_columns: Sequence[str] = ()
    class_keys: Sequence[str] = ()  # those of the columns that get intervals. Classes are judged by the first
    lists_idle_classes: bool = True  # those that are neither in the truth nor predicted
    rules: Sequence[Message] = ()  # for a page, whose title has none of the heading's detail
    example: str = "rows"  # what `support` counts


class SliceValues(NamedTuple):
    """The columns to slice by. They have an entry for each unit, or on Dask for all units that are alike in them."""

    columns: list[Column]
    size: int
    counts: Array | None  # of the units behind each entry
    units: Callable[[Rows, int], list[Any]]  # from each entry's slice and their number, to what `part` takes for each


class Sweep(NamedTuple):
    """What is needed to count at any threshold."""

    scores: list[Array]  # sorted runs, which together hold every score
    reaching: Callable[[Array], tuple[Array, Array]]  # thresholds to hits and false alarms, a row for each IoU
    positives: float
    negatives: float | None
    start: float | None


class Sweeps(NamedTuple):
    of_class: Callable[[int | None], Sweep]
    ious: Sequence[float] = ()
    usual: int = 0  # the place among the IoUs


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Evaluation(ABC):
    """Immutable. It is the `Statistics` of the data as it is.

    A class is given by its place in `classes`, and None stands for all of them together.
    """

    task: ClassVar[str]
    has_negatives: ClassVar[bool] = True
    has_images: ClassVar[bool] = False
    has_averages: ClassVar[bool] = False  # overall rates are macro, micro or weighted
    has_class_rankings: ClassVar[bool] = True  # or else one ranking serves both classes
    takes_threshold: ClassVar[bool] = True

    classes: tuple[str, ...]
    threshold: Any = None
    tuning: Tuning | None = None
    # Of a slice whose threshold was tuned on the whole: the `drawn_units` that its rows or images have there.
    units_in_whole: Rows | None = None
    beta: float | None = None
    folds: "Folds | None" = None
    chosen: tuple[str, ...] = ()  # if only these classes are listed and averaged
    input_settings: Mapping[str, object] = field(default_factory=dict)  # how the input was read, for the signature
    # Metrics that were asked for by name. They are listed, and shown in place of the usual ones.
    asked: tuple[str, ...] = ()
    asked_of_classes: tuple[str, ...] = ()
    # Known from the start, and holding every finding that puts the number in doubt.
    input_findings: tuple[Finding, ...] = ()
    origin: Origin = field(default_factory=Origin)

    def with_findings(self, findings: Iterable[Finding] = (), **changes: Any) -> Self:
        return replace(self, input_findings=(*self.input_findings, *findings), **changes)

    @cached_property
    def kept(self) -> dict[object, Any]:
        """For what is worked out from this evaluation, and is too large to pickle."""
        return {}

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "kept"}

    # Which metrics there are

    @property
    def has_threshold(self) -> bool:
        return self.threshold is not None

    @property
    @abstractmethod
    def has_counts(self) -> bool: ...

    @property
    @abstractmethod
    def has_scores(self) -> bool: ...

    @property
    @abstractmethod
    def has_probabilities(self) -> bool: ...

    def unmet_needs(self, metric: Metric) -> list[str]:
        return [need for need in metric.needs if not getattr(self, f"has_{need}", False)]

    def offers(self, metric: Metric, per_class: bool) -> bool:
        of_one_class = bool(metric.of_counts or metric.of_ranking)
        if per_class:
            fits = metric.key in self.class_facts or (of_one_class and not metric.average)
        else:
            fits = self.task in metric.tasks or (of_one_class and bool(metric.average) == self.has_averages)
        return fits and not self.unmet_needs(metric)

    def metric_called(self, name: str, per_class: bool) -> Metric | None:
        return next((metric for metric in meanings_of(name) if self.offers(metric, per_class)), None)

    @abstractmethod
    def usual_keys(self, per_class: bool) -> Sequence[str]: ...

    def listed_keys(self, per_class: bool) -> list[str]:
        return list(dict.fromkeys([*self.usual_keys(per_class), *(self.asked_of_classes if per_class else self.asked)]))

    def offered_keys(self, per_class: bool) -> list[str]:
        """The listed keys, and the catalogue's others that apply."""
        keys = [metric.key for metric in RECORDS]
        keys += [f"{key}_{average}" for key in keys for average in AVERAGES]
        others = [metric.key for key in keys if (metric := self.metric_called(key, per_class))]
        return list(dict.fromkeys([*self.listed_keys(per_class), *others]))

    # Their values

    def value(self, key: str) -> float:
        if key not in self.kept:
            self.kept[key] = float(describe(key).overall(self))
        value: float = self.kept[key]
        return value

    def class_values(self, key: str) -> Array:
        return self.class_facts[key] if key in self.class_facts else np.asarray(describe(key).per_class(self))

    @cached_property
    def metrics(self) -> dict[str, float]:
        return {key: self.value(key) for key in self.listed_keys(per_class=False)}

    @cached_property
    def class_metrics(self) -> dict[str, dict[str, float]]:
        columns = {key: self.class_values(key).tolist() for key in self.listed_keys(per_class=True)}
        return {
            name: {key: values[self.class_places[name]] for key, values in columns.items()}
            for name in self.chosen or self.classes
        }

    @cached_property
    def class_facts(self) -> dict[str, Array]:
        """What describes each class and is no metric."""
        thresholds = {"threshold": np.array(self.threshold)} if isinstance(self.threshold, tuple) else {}
        return {"support": self.class_support(), **thresholds}

    @cached_property
    def class_places(self) -> ByClass[int]:
        return ByClass((name, index) for index, name in enumerate(self.classes))

    def place_of(self, name: Any) -> int:
        return self.class_places[name]

    @cached_property
    def occurring(self) -> tuple[str, ...]:
        """The classes that have objects or rows."""
        return tuple(compress(self.classes, (self.class_support() > 0) & self.is_chosen))

    @cached_property
    def is_chosen(self) -> Mask:
        marks = np.full(len(self.classes), not self.chosen)
        marks[[self.class_places[name] for name in self.chosen]] = True
        return marks

    def in_averages(self, occurs: Mask, among: Array | slice = EVERY_CLASS) -> Mask:
        """As in scikit-learn, a class that was chosen counts even if it is nowhere in the data."""
        if not self.chosen:
            return occurs
        is_absent = self.class_counts.support + self.class_counts.fp == 0
        return np.asarray(self.is_chosen[among] & (occurs | is_absent[among]))

    @property
    def is_idle(self) -> Mask:
        """The classes that are merely declared, and add nothing to any number."""
        return np.zeros(len(self.classes), bool)

    def coverage(self) -> float:
        return 1.0

    @property
    def chance(self) -> dict[str, float]:
        return {}

    # The statistics

    @property
    @abstractmethod
    def class_counts(self) -> Counts:
        """NaN unless the evaluation `has_counts`."""

    @abstractmethod
    def pool(self, counts: Counts, among: Array | slice = EVERY_CLASS) -> Counts:
        """From the counts of the classes `among`, here or on resamples, to those of all together."""

    def counts(self, pooled: bool = False) -> Counts:
        if pooled and "pooled" not in self.kept:
            self.kept["pooled"] = self.pool(self.class_counts)
        return self.kept["pooled"] if pooled else self.class_counts

    @abstractmethod
    def ranked(self, key: str, pooled: bool = False) -> Value: ...

    @abstractmethod
    def class_support(self) -> Array: ...

    @abstractmethod
    def calibration(self, bins: int) -> Calibration:
        """Only if the evaluation `has_probabilities`."""

    @cached_property
    def usual_calibration(self) -> Calibration:
        return self.calibration(USUAL_BINS)

    def calibration_value(self, key: str) -> float:
        return self.usual_calibration.metrics[key]

    def calibration_gaps(self, key: str) -> tuple[Floats, Floats | float]:
        """What a metric sums the absolute values of, and the least variance that each has for a single row."""
        curve = self.usual_calibration.reliability
        shares = curve.rows / curve.rows.sum()
        # A bin in which every row came true shows no noise, though its scores say how much there is.
        promised = shares * curve.score * (1 - curve.score)
        return np.nan_to_num(shares * (curve.score - curve.frequency)), np.nan_to_num(promised)

    def class_ranks(self) -> Array:
        raise NotImplementedError

    def mean_cost(self) -> Value:
        raise NotImplementedError

    def mean(self, of_rows: Callable[[Any], Array]) -> Value:
        raise NotImplementedError

    def right_share(self) -> Value:
        return self.mean(attrgetter("right_rows"))

    def each(self, of_evaluation: Callable[[Any], float]) -> float:
        return of_evaluation(self)

    # Units: the rows or images

    @property
    @abstractmethod
    def sizes(self) -> dict[str, float]:
        """How much was evaluated. The first is the number of units."""

    @property
    def groups(self) -> Rows | None:
        """The group of each unit, if some belong together."""
        return None

    @property
    def fold_test_share(self) -> float:
        """Only if there are `folds`."""
        raise NotImplementedError

    @cached_property
    def fold_parts(self) -> list[Self]:
        if self.folds is None:
            return []
        rows, plain = group_rows(self.folds.codes, self.folds.total), replace(self, folds=None)
        return [plain.subset(rows.of(fold)) for fold in range(self.folds.total) if len(rows.of(fold))]

    @property
    def drawn_units(self) -> Rows:
        """For each unit, what a resample draws to get it."""
        if self.units_in_whole is not None:
            return self.units_in_whole
        return np.arange(next(iter(self.sizes.values())), dtype=np.int32) if self.groups is None else self.groups

    @property
    def resamples_scores(self) -> bool:
        return True

    @property
    def has_plain_rows(self) -> bool:
        """Whether each thing that is counted is a unit of its own, and counts once."""
        return False

    @property
    def has_uneven_weights(self) -> bool:
        return False

    @property
    def fixed_prevalence(self) -> float | None:
        """The share of positives, if the caller has set it, so that it is the same on every resample."""
        return None

    def dependence(self) -> str:
        """Why the units seem not to be independent, and what to do; empty if nothing suggests that."""
        return ""

    def doubts_of_uncertainty(self) -> list[Finding]:
        """What is only a note beside the numbers, but puts their intervals and tests in doubt."""
        if "dependence" not in self.kept:
            self.kept["dependence"] = self.dependence()
        return [doubt("units-dependent", reason)] if (reason := self.kept["dependence"]) else []

    @abstractmethod
    def has_scores_of(self, other: Self) -> bool:
        """Whether two paired evaluations are of one and the same model."""

    @abstractmethod
    def subset(self, units: Rows) -> Self: ...

    def part(self, units: Rows) -> Self:
        """A subset that remembers where its threshold was tuned."""
        if self.tuning is None:
            return self.subset(units)
        tuning = self.tuning._replace(chosen_on=self.tuning.chosen_on or self)
        return replace(self.subset(units), tuning=tuning, units_in_whole=self.drawn_units[units])

    @abstractmethod
    def unit_column(self, by: ArrayLike) -> Column:
        """A value for each unit, from whatever `slices` takes."""

    def slice_values(self, by: Sequence[ArrayLike]) -> SliceValues:
        def units(codes: Rows, count: int) -> list[Rows]:
            return list(map(group_rows(codes, count).of, range(count)))

        return SliceValues(list(map(self.unit_column, by)), int(next(iter(self.sizes.values()))), None, units)

    @abstractmethod
    def resampled(self, resampler: "Resampler") -> "Resampled": ...

    @abstractmethod
    def paired(self, baseline: Self) -> Self:
        """The baseline with its units in this order. Refuses one that is about other units, truth or rules."""

    # Thresholds and rankings. Only a detector takes an IoU.

    @abstractmethod
    def at_threshold(self, threshold: ArrayLike) -> Self: ...

    def at_working_threshold(self, iou: float | None = None) -> Self:
        """Where errors are looked at. A task without a default threshold chooses one."""
        return self

    @cached_property
    def shown_threshold(self) -> Any:
        """The working one. A score that was chosen as it loses the digits that change no count here."""
        threshold = self.at_working_threshold().threshold
        if not (isinstance(threshold, float) and math.isfinite(threshold)) or (self.has_threshold and not self.tuning):
            return threshold
        ranking = self.ranking(None)
        lower = (
            side.scores[: np.searchsorted(side.scores, threshold)][-1:] for side in (ranking.hits, ranking.false_alarms)
        )
        short = shortest_above(threshold, max(np.concatenate(list(lower)).tolist(), default=-math.inf), least_digits=4)
        return short if ranking.reaching(short) == ranking.reaching(threshold) else threshold

    def threshold_of(self, index: int | None) -> float | None:
        if isinstance(self.threshold, tuple):
            return None if index is None else float(self.threshold[index])
        return None if self.threshold is None else float(self.threshold)

    @abstractmethod
    def ranking(self, index: int | None, iou: float | None = None) -> Ranking: ...

    @abstractmethod
    def scored_rows(self, index: int | None) -> ScoredRows: ...

    def rows_to_choose_by(self, index: int | None) -> ScoredRows:
        """For choosing a threshold, which can do without the units."""
        return self.scored_rows(index)

    @abstractmethod
    def sweeps(self) -> Sweeps: ...

    def pr_curve(self, index: int, iou: float | None = None) -> PrCurve:
        return self.ranking(index, iou).pr

    @property
    def has_overlaps(self) -> bool:
        return False

    def iou_in_use(self, iou: float | None = None) -> float | None:
        return None

    @property
    def interpolation(self) -> str:
        return "step"

    def reported_ap(self, index: int | None, iou: float | None) -> float:
        """The AP to print beside a curve: the one in the tables, where they have it."""
        return self.ranking(index, iou).areas[INTERPOLATIONS[self.interpolation]]

    # What to say and show

    @property
    def has_matrix(self) -> bool:
        return self.has_counts

    @abstractmethod
    def matrix(self) -> ConfusionMatrix: ...

    def exported_matrix(self) -> ConfusionMatrix | None:
        return self.matrix() if self.has_matrix and len(self.classes) <= MOST_CLASSES_EXPORTED else None

    @abstractmethod
    def errors(self, iou: float | None, most: int) -> Any: ...

    @abstractmethod
    def explanations(self) -> list[Finding]:
        """Why a value is undefined, or flatters."""

    @property
    def findings(self) -> list[Finding]:
        found = [*self.input_findings, *self.explanations()]
        usual = self.usual_keys(per_class=False) if self.asked else ()
        if lacking := [key for key in self.asked if key not in usual and math.isnan(self.value(key))]:
            text = "a count that it divides by is 0, a class is absent, or the scores part the classes entirely"
            found.append(undefined(f"Undefined here: {', '.join(lacking)}. For each, {text}.", "asked", keys=lacking))
        if self.tuning and not self.tuning.chosen_on:
            text = (
                f"The threshold was chosen on this data by {self.tuning.rule}, so the numbers at it flatter the model."
            )
            found += [
                *self.tuning.findings,
                *[note("threshold-tuned", text, rule=self.tuning.rule)] * self.tuning.flatters,
            ]
        found += [one._replace(severity="note") for one in self.doubts_of_uncertainty()]
        if len(self.classes) > MOST_CLASSES_EXPORTED and self.has_matrix:
            text = f"With over {MOST_CLASSES_EXPORTED:,} classes, the JSON and summary omit the confusion matrix."
            found.append(note("matrix-left-out", text, count=MOST_CLASSES_EXPORTED))
        return warnings_first(found)

    @property
    @abstractmethod
    def settings(self) -> dict[str, object]:
        """Whatever affects the numbers, for the signature."""

    @property
    def signed_settings(self) -> dict[str, object]:
        tuned: dict[str, object] = (
            {"threshold_rule": self.tuning.rule, "assurance": self.tuning.assurance} if self.tuning else {}
        )
        tuned |= {"folds": self.folds and self.folds.total}
        return self.settings | {name: value for name, value in tuned.items() if value}

    @property
    @abstractmethod
    def usual_layout(self) -> Layout: ...

    @cached_property
    def layout(self) -> Layout:
        layout, asked = self.usual_layout, self.asked
        if asked:
            rates = [key for key in asked if not describe(key).is_count]
            layout = layout._replace(
                tables=[(None, asked)], cards=rates, slice_keys=[*rates, *layout.slice_keys], slice_columns=rates
            )
        if asked := self.asked_of_classes:
            rates = [key for key in asked if not describe(key).is_count and key != "threshold"]
            layout = layout._replace(class_columns=list(dict.fromkeys(["support", *asked])), class_keys=rates)
        return layout

    @property
    def headline(self) -> str:
        *preferred, last = self.layout.headlines
        return next((key for key in preferred if not math.isnan(self.value(key))), last)

    def defined(self, keys: Iterable[str]) -> list[str]:
        """Those that have a value."""
        offered = (key for key in dict.fromkeys(keys) if self.offers(describe(key), per_class=False))
        return [key for key in offered if not math.isnan(self.value(key))]

    def defined_of_classes(self, keys: Iterable[str]) -> list[str]:
        """Those that some class has a value for."""
        offered = (key for key in keys if self.offers(describe(key), per_class=True))
        return [key for key in offered if not np.isnan(self.class_values(key)).all()]

    @property
    def class_headline(self) -> str:
        """What classes are ranked and compared by."""
        return next(iter(self.defined_of_classes(self.layout.class_keys) or self.layout.class_keys), "f1")

    @cached_property
    def weakest_first(self) -> list[str]:
        """Of the classes that occur."""
        metric = describe(self.class_headline)
        merits = np.nan_to_num(metric.merit(self.class_values(metric.key))).tolist()
        return sorted(self.occurring, key=lambda name: merits[self.class_places[name]])


def unpaired(problem: str, units: str) -> InputError:
    return InputError(
        f"The results cannot be compared: {problem}. "
        f"A paired test needs both models evaluated alike, on the same {units}."
    )
