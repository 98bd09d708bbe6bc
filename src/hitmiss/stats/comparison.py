"""Paired comparisons of two models on the same rows or images."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy import special

from hitmiss.core.arrays import Floats, Mask, ratio
from hitmiss.core.document import Cell, Message, Number, Section, Text, message, sentences
from hitmiss.core.errors import NeedsRowsError
from hitmiss.core.export import plain
from hitmiss.core.frames import frame_of
from hitmiss.core.plain_tables import as_html
from hitmiss.core.wording import percent
from hitmiss.core.words import Words
from hitmiss.metrics.lookup import describe
from hitmiss.stats.bounds import Limits
from hitmiss.stats.folds import fold_moments, fold_values
from hitmiss.stats.intervals import check_is_measured
from hitmiss.stats.paired_tests import PairedTest, fold_test, paired_test
from hitmiss.stats.resamples import Settings, basis_for, is_handful, resampled_for
from hitmiss.stats.targets import NOT_ON_DASK, Target, check_baseline_has, check_comparable
from hitmiss.tasks.evaluation import Evaluation

if TYPE_CHECKING:
    import polars

_POWER = 0.8
# Beyond this, an amount of data is no advice.
_MOST_NEEDED = 1e9


class Comparison(NamedTuple):
    """A paired test of one metric, as `compare` returns it.

    Attributes
    ----------
    metric : str
        Such as `map` or `ap[dog]`.
    value, baseline, difference : float
        This model's, the baseline's, and the first minus the second. With folds they are means over those.
    low, high, confidence : float
        The interval of the difference, and its level.
    p, p_uncorrected : float
        Where every class is compared, `p` and the limits are corrected for their number.
    method, family : str
        The test: in full, and in a word or two.
    few : bool
        Whether it rests on a mere handful of rows or objects.
    detectable, needed : float
        The difference that this much data finds four times in five, and about how many `units` it would take to find
        the observed one as often.
    units : str
        `rows`, `groups` or `images`.
    least_p : float
        With so few units, p cannot be smaller.
    significant, outcome, verdict
        The answer: as a bool, as a word and as a sentence.

    Examples
    --------
    >>> import hitmiss as hm
    >>> truth = [1, 0] * 10
    >>> hm.compare(hm.binary(truth, predicted=truth), hm.binary(truth, predicted=[0] * 20), "recall").outcome
    'better'
    """

    metric: str
    value: float
    baseline: float
    difference: float
    low: float
    high: float
    p: float
    p_uncorrected: float
    method: str
    confidence: float
    few: bool
    family: str = ""
    detectable: float = math.nan
    needed: float = math.nan
    units: str = "rows"
    least_p: float = 0

    @property
    def significant(self) -> bool:
        return self.p < 1 - self.confidence

    @property
    def outcome(self) -> str:
        """`better`, `worse`, `unclear` or `undefined`; `different` on two sides of the ideal; or on Dask `untested`."""
        if np.isnan(self.difference):
            return "undefined"
        if self.method == NOT_ON_DASK:
            return "untested"
        metric = describe(self.metric.partition("[")[0])
        if not self.significant:
            return "unclear"
        if metric.ideal is not None and (self.value - metric.ideal) * (self.baseline - metric.ideal) < 0:
            return "different"
        return "better" if metric.merit(self.value) > metric.merit(self.baseline) else "worse"

    @property
    def verdict(self) -> str:
        """The answer in one sentence, and then what the data cannot show."""
        return Words()(verdict_of(self))

    def to_dict(self) -> dict[str, Any]:
        """As JSON has it.

        Returns
        -------
        dict
            Plain values, with None for an undefined one.

        Examples
        --------
        >>> import hitmiss as hm
        >>> result = hm.binary([1, 0, 1, 0], [0.9, 0.5, 0.5, 0.1])
        >>> hm.compare(result, result).to_dict()["significant"]
        False
        """
        return dict(
            plain(
                {name: value for name, value in self._asdict().items() if name not in ("metric", "family", "least_p")}
            ),
            significant=self.significant,
            verdict=self.verdict,
        )

    def to_frame(self, *, intervals: bool = True) -> "polars.DataFrame":
        """A single row.

        Parameters
        ----------
        intervals : bool
            The row always has the interval.

        Returns
        -------
        polars.DataFrame

        Examples
        --------
        >>> import hitmiss as hm
        >>> result = hm.binary([1, 0, 1, 0], [0.9, 0.5, 0.5, 0.1])
        >>> hm.compare(result, result).to_frame()["p"].item()
        1.0
        """
        return frame_of([{"metric": self.metric, **self.to_dict()}])

    def _repr_html_(self) -> str:
        return as_html([comparison_table("comparison", verdict_of(self), [(self.metric, self)], [])])

    def __repr__(self) -> str:
        return f"{self.verdict} Method: {self.method}."


def verdict_of(one: Comparison) -> Message:
    key, _, name = one.metric.partition("[")
    title = message("of_class", metric=describe(key).label, name=name[:-1]) if name else describe(key).label
    numbers = {name: Number(getattr(one, name), "change") for name in ("difference", "low", "high")}
    p = message("p_below" if one.p < 0.001 else "p_is", p=Number(one.p, "p"))
    answer = message(f"verdict_{one.outcome}", metric=title, level=percent(one.confidence), p=p, **numbers)
    return sentences(answer, *_caveats(one))


def _caveats(one: Comparison) -> list[Message]:
    if one.outcome in ("undefined", "untested"):
        return []
    caveats, units = [], message(f"units_{one.units}")
    if one.least_p >= 1 - one.confidence:
        caveats.append(message("too_few_units", units=units, p=Number(one.least_p, "p")))
    elif one.outcome == "unclear" and one.detectable > 0:
        found = {"detectable": Number(one.detectable), "needed": Number(one.needed, "count"), "units": units}
        caveats.append(message("could_show_and_needs" if one.needed < _MOST_NEEDED else "could_show", **found))
    # Each fold has a model of its own.
    return [*caveats, *[message("single_runs")] * (one.family != "corrected t")]


def change_cells(one: Comparison, with_interval: bool = True) -> list[Cell]:
    """The difference, p and, if it is clear, the outcome."""
    difference = Number(one.difference, "change", one._replace(few=False) if with_interval else None, one.outcome)
    return [difference, Number(one.p, "p"), message(one.outcome) if one.significant else ""]


def method_name(family: str) -> Message:
    return Message(f"methods.{family}", {}, family)


def comparison_table(
    id: str, title: Message, compared: Sequence[tuple[Text, Comparison]], notes: list[Text]
) -> Section:
    header: list[Text] = ["", *map(message, ("this_model", "baseline", "difference")), "p", ""]
    rows: list[list[Cell]] = [
        [name, Number(one.value), Number(one.baseline), *change_cells(one)] for name, one in compared
    ]
    tested: dict[str, list[Text]] = {}
    for name, one in compared:
        tested.setdefault(one.family, []).append(name)
    *rarer, usual = sorted(filter(None, tested), key=lambda family: len(tested[family])) or [""]
    tests: list[Text] = [message("test_of", test=method_name(family), names=tested[family]) for family in rarer]
    tests += [message("test_of_rest" if rarer else "test_is", test=method_name(usual))] * bool(usual)
    return Section(id, title, header, rows, [*tests, *notes])


def holm(p: Floats) -> Floats:
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    corrected = p.copy()
    corrected[order] = np.minimum(1, np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)))
    return corrected


def _levels(p: Floats, alpha: float) -> Floats:
    """The level at which Holm's method tests each, or would have where it stopped."""
    places = np.argsort(np.argsort(p))
    return np.asarray(alpha / np.maximum(np.count_nonzero(p == p) - np.minimum(places, (holm(p) < alpha).sum()), 1))


def agreeing(limits: Limits, difference: Floats, is_clear: Mask) -> Limits:
    """Where too few units keep p up, the limits reach to 0. Otherwise this only settles the last bit."""
    low, high = np.minimum(limits.low, difference), np.maximum(limits.high, difference)
    least = np.finfo(float).tiny
    low = np.where(is_clear, np.where(difference > 0, np.maximum(low, least), low), np.minimum(low, 0))
    high = np.where(is_clear, np.where(difference < 0, np.minimum(high, -least), high), np.maximum(high, 0))
    return Limits(low, high)


def _in_two_digits(values: Floats) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore"):
        step = 10 ** np.maximum(np.floor(np.log10(values)) - 1, 0)
        return np.asarray(np.ceil(values / step) * step)


def _test(new: Evaluation, old: Evaluation, target: Target, difference: Floats, settings: Settings) -> PairedTest:
    if target.key == "support":
        return PairedTest(
            np.ones(len(difference)), lambda _: Limits(difference, difference), "none: the truth is the same"
        )
    if np.isnan(difference).all():
        return PairedTest(difference, lambda _: Limits(difference, difference), "none: the value is undefined")
    if target.metric.rescales is None:
        return paired_test(new, old, target, difference, settings)
    key, way = target.metric.rescales
    factor = way(new, 1) - way(new, 0)
    test = paired_test(new, old, target._replace(key=key), difference / factor, settings)
    return test._replace(limits=lambda alpha: Limits(*(factor * limit for limit in test.limits(alpha))))


def comparisons(new: Evaluation, old: Evaluation, target: Target, settings: Settings) -> list[Comparison]:
    """One for each of the target's names. `old` must come from `paired_baseline`."""
    if target.key != "support":
        check_is_measured(new, target)
    check_baseline_has(old, target)
    check_comparable([new, old], target)
    values, baselines, alpha = target.values(new), target.values(old), 1 - settings.confidence
    has_folds = new.folds is not None and target.key != "support" and settings.method in (None, "folds")
    if has_folds:
        ours, theirs = fold_values(new, target), fold_values(old, target)
        values, baselines = (fold_moments(one + 0 * other)[0] for one, other in ((ours, theirs), (theirs, ours)))
    difference, span = values - baselines, target.metric.high - target.metric.low
    try:
        test = fold_test(new, ours - theirs) if has_folds else _test(new, old, target, difference, settings)
    except NeedsRowsError:
        settings.allow_none(target)
        test = PairedTest(difference * np.nan, lambda _: Limits(difference * np.nan, difference * np.nan), NOT_ON_DASK)
    uncorrected = test.p + 0 * difference
    p, levels = (
        (holm(uncorrected), _levels(uncorrected, alpha)) if target.every_class else (uncorrected, alpha + 0 * values)
    )
    low, high = (np.clip(one, -span, span) for one in agreeing(test.limits(levels), difference, p < alpha))
    detectable = (high - low) / 2 * (1 + special.ndtri(_POWER) / special.ndtri(1 - levels / 2))
    size = next(iter(new.sizes.values())) if new.groups is None else new.groups.max() + 1
    needed = _in_two_digits(size * ratio(detectable, difference) ** 2)
    few = is_handful(basis_for(resampled_for(new, settings), new, target)) if test.family else np.zeros(len(p), bool)
    columns = {"value": values, "baseline": baselines, "difference": difference, "low": low, "high": high, "p": p}
    columns |= {"p_uncorrected": uncorrected, "few": few, "detectable": detectable, "needed": needed}
    columns |= {"least_p": test.least_p + np.zeros(len(p))}
    shared: dict[str, Any] = {
        "method": test.method + ", with Holm's correction" * (target.every_class and test.method != NOT_ON_DASK),
        "family": test.family,
        "confidence": settings.confidence,
        "units": next(iter(new.sizes)) if new.groups is None else "groups",
    }
    rows = (
        dict(zip(columns, row, strict=True)) for row in zip(*(one.tolist() for one in columns.values()), strict=True)
    )
    return [Comparison(metric=name, **row, **shared) for name, row in zip(target.names(), rows, strict=True)]
