"""What a metric is: a record whose one formula gives its value on the data and on resamples of it."""

import math
from collections.abc import Callable
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias

import numpy as np

from hitmiss.core.arrays import Array, Floats, Mask, Value, ratio
from hitmiss.core.document import Bounds, Message, Number, Style, message

AVERAGES = ("macro", "micro", "weighted")
Denominator: TypeAlias = Literal["rows", "asked", "positives", "negatives", "flagged", "cleared", "rarer", "classes"]


class Counts(NamedTuple):
    """Numbers, or arrays with the classes along the last axis. NaN stands for what is unknown or does not exist."""

    tp: Value
    fp: Value
    fn: Value
    tn: Value = math.nan
    threshold: Value = math.nan
    images: Value = math.nan

    @property
    def support(self) -> Value:
        return self.tp + self.fn

    @property
    def total(self) -> Value:
        return self.tp + self.fp + self.fn + self.tn

    def mapped(self, change: Callable[[Array], Value], threshold: Value = math.nan) -> "Counts":
        """With each of the four counts changed alike. A single number, such as a detector's `tn`, stays."""
        tp, fp, fn, tn = (change(part) if np.ndim(part) else part for part in self[:4])
        return Counts(tp, fp, fn, tn, threshold)


class Statistics(Protocol):
    """What formulas are written against. An evaluation gives numbers, and its resamples a number for each."""

    @property
    def task(self) -> str: ...

    def counts(self, pooled: bool = False) -> Counts:
        """For each class or, if `pooled`, for all together; a binary classifier's are then the positive class's."""

    def ranked(self, key: str, pooled: bool = False) -> Value:
        """An area or a recall that is read from the ranking of the scores."""

    def class_support(self) -> Value: ...

    @property
    def in_averages(self) -> Callable[[Mask], Mask]:
        """From the classes that have a value to those that an average is over."""

    def coverage(self) -> Value: ...

    def right_share(self) -> Value:
        """Of the rows, those that are entirely right."""

    def calibration_value(self, key: str) -> Value: ...

    def class_ranks(self) -> Array:
        """The place of each class, if they have an order."""

    def mean_cost(self) -> Value: ...

    def mean(self, of_rows: Callable[[Any], Array]) -> Value:
        """Of the value that this function of the evaluation gives each row."""

    def each(self, of_evaluation: Callable[[Any], float]) -> Value:
        """Any function of the evaluation. Each resample is evaluated anew for it, which is slow."""


def mean_over(values: Floats, included: Mask, weights: Array | float = 1.0) -> Value:
    """The mean along the last axis, over the classes `included`."""
    shares = np.where(included, weights, 0.0)
    return ratio((np.where(included, values, 0.0) * shares).sum(axis=-1), shares.sum(axis=-1))


class Metric(NamedTuple):
    key: str
    title: str
    help: str = ""
    aliases: tuple[str, ...] = ()
    low: float = 0
    high: float = 1
    higher_is_better: bool = True
    ideal: float | None = None  # if values on both sides of it are worse
    also_called: str = ""  # in medicine
    is_count: bool = False
    # What an evaluation must have: each is one of its `has_` properties.
    needs: tuple[str, ...] = ()

    # The formula of one class against the rest. It also gives the averages over classes, and the overall value of
    # a binary classifier or a detector.
    of_counts: Callable[[Counts], Value] | None = None
    of_ranking: str = ""  # the key that `Statistics.ranked` takes
    undefined_as_zero: bool = False  # in an average, as in scikit-learn
    # The formula of the overall value, for the `tasks` in which it is not that of one class.
    of_whole: Callable[[Statistics], Value] | None = None
    of_rows: Callable[[Any], Array] | None = None  # from the evaluation; the metric is their mean
    tasks: tuple[str, ...] = ()
    reads_counts: bool = False  # although it has no `of_counts`

    # The rows that it rests on. `asked` includes those abstained on, `rarer` is the positives or the negatives, and
    # `classes` gives each class one say.
    denominator: Denominator = "positives"
    # Its interval. A `proportion` is a share of the denominator, and is exact on independent rows. The others are
    # resampled: within their range, near whose ends an `auc` varies less than a proportion; on a `log` scale; or on
    # the `plain` one, which suits what can have either sign. Noise alone adds to a sum of `gaps`. A `ratio` of rates
    # has its interval from those of the rates.
    scale: Literal["proportion", "bounded", "auc", "log", "plain", "gaps", "ratio"] = "bounded"
    # Or it is another metric on a scale of its own: that one's key, and the way from its value for an evaluation.
    rescales: tuple[str, Callable[[Any, Value], Value]] | None = None
    has_delong: bool = False
    chooses_threshold: bool = False  # whether its highest value is a rule

    # Of a member of a family such as F-beta: the key of its texts, and the number in them.
    family: str = ""
    number: str = ""
    average: str = ""

    def averaged(self, average: str) -> "Metric":
        scale = "bounded" if self.scale == "proportion" else self.scale
        rescales = self.rescales and (f"{self.rescales[0]}_{average}", self.rescales[1])
        key = f"{self.key}_{average}"
        return self._replace(key=key, average=average, scale=scale, has_delong=False, tasks=(), rescales=rescales)

    def merit(self, values: Value) -> Value:
        """Higher is better."""
        return -abs(values - self.ideal) if self.ideal is not None else values if self.higher_is_better else -values

    @property
    def depends_on_threshold(self) -> bool:
        return self.of_counts is not None or self.reads_counts

    def is_of_one_class(self, task: str, per_class: bool) -> bool:
        """Whether it follows from the four counts of one class, or of all classes pooled."""
        return self.of_counts is not None and (
            per_class or not (task in self.tasks or self.average in ("macro", "weighted"))
        )

    @property
    def base(self) -> str:
        """The key without its average."""
        return self.key.removesuffix(f"_{self.average}")

    @property
    def base_label(self) -> Message:
        name = self.family if "N" in self.family else self.base
        return Message(f"titles.{name}", {"n": self.number}, self.title)

    @property
    def label(self) -> Message:
        return (
            message("averaged", title=self.base_label, average=message(self.average))
            if self.average
            else self.base_label
        )

    @property
    def full_label(self) -> Message:
        if not self.also_called or self.average:
            return self.label
        return message(
            "also_called", title=self.label, other=Message(f"titles.{self.aliases[0]}", {}, self.also_called)
        )

    @property
    def meaning(self) -> Message:
        return Message(f"meanings.{self.family or self.base}", {"n": self.number}, self.help)

    def cell(self, value: float, interval: Bounds | None = None, chance: float | None = None) -> Number:
        style: Style = "count" if self.is_count else "threshold" if self.key == "threshold" else "rate"
        return Number(value, style, interval, chance=None if chance != chance else chance)

    def per_class(self, statistics: Statistics, pooled: bool = False) -> Value:
        if self.of_counts is not None:
            return self.of_counts(statistics.counts(pooled))
        values = statistics.ranked(self.of_ranking, pooled)
        return self.rescales[1](statistics, values) if self.rescales else values

    def overall(self, statistics: Statistics) -> Value:
        if statistics.task in self.tasks:
            if self.of_whole is not None:
                return self.of_whole(statistics)
            assert self.of_rows is not None
            return statistics.mean(self.of_rows)
        if self.average in ("", "micro"):
            return self.per_class(statistics, pooled=True)
        values = self.per_class(statistics)
        if self.of_counts is None:
            # An area needs both positives and negatives.
            has_area = ~np.isnan(statistics.ranked("roc_auc"))
            included = statistics.in_averages(has_area) & has_area
            return mean_over(values, included, statistics.class_support() if self.average == "weighted" else 1.0)
        counts = statistics.counts()
        values = np.nan_to_num(values) if self.undefined_as_zero else values
        included = statistics.in_averages(counts.support + counts.fp > 0) & ~np.isnan(values)
        return mean_over(values, included, counts.support if self.average == "weighted" else 1.0)
