"""Confidence intervals. docs/decisions.md gives the reasons for each method, and their measured coverage."""

import math
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from hitmiss.core.arrays import Floats, ratio
from hitmiss.core.errors import InputError, NeedsRowsError
from hitmiss.core.export import plain
from hitmiss.core.wording import decimal, percent
from hitmiss.metrics.confusion import COUNTS
from hitmiss.metrics.lookup import describe
from hitmiss.stats.bounds import AUC_PRIOR, PRIOR, Limits, from_rates, gap_bounds, rates_of, score_bounds, wilson_bounds
from hitmiss.stats.resamples import (
    HANDFUL,
    Settings,
    basis_for,
    drop_for,
    freedom_of_halves,
    is_handful,
    is_held_by_rule,
    moments,
    resampled_for,
    rule_of,
    samples_for,
    varies_with_rule,
)
from hitmiss.stats.targets import NOT_ON_DASK, Target
from hitmiss.tasks.evaluation import Evaluation
from hitmiss.tasks.resampled import Basis, Resampled

METHODS = ("wilson", "delong", "bootstrap", "percentile")
# Halving the data doubles a bias that falls as 1/n. That of interpolated AP falls more slowly, as n to the power
# -0.6 where classes are rare, and the measured change is then only half of it. The interval allows for both.
_SLOW_BIAS_FACTOR = 2
_FEW_THRESHOLDS = 8
_MANY_UNDEFINED = 0.25
# Without a single positive, or mistake, resamples cannot say how high these may be.
_UNSEEN_AT_ZERO = ("observed_expected", "mean_cost")
# Of the fall in AP that unseen heavy negatives would cause if they lay evenly. Real scores thin out towards the top.
_SHARE_OF_DROP = 0.65
BY_RATES = "Wilson limits of recall, FPR and prevalence, combined by MOVER"


class Interval(NamedTuple):
    """A confidence interval, as `interval` returns it.

    Attributes
    ----------
    value, low, high : float
        The number and its limits.
    method, family : str
        How they were found: in full, and in a word or two.
    confidence, standard_error : float
        The level, and the number's standard error.
    support : int
        The rows or objects that the number rests on.
    few : bool
        Whether those are a mere handful.

    Examples
    --------
    >>> import hitmiss as hm
    >>> hm.interval(hm.binary([1] * 20 + [0], predicted=[1] * 18 + [0] * 3), "recall")
    0.9000 (95% interval 0.6990 to 0.9721; Wilson)
    """

    value: float
    low: float
    high: float
    method: str
    confidence: float
    standard_error: float
    support: int
    few: bool
    family: str = ""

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
        >>> hm.interval(result).to_dict()["value"]
        0.875
        """
        return {name: plain(value) for name, value in self._asdict().items() if name != "family"}

    def __repr__(self) -> str:
        handful = "; rests on a handful of examples" if self.few else ""
        bounds = f"{percent(self.confidence)} interval {decimal(self.low)} to {decimal(self.high)}"
        return f"{decimal(self.value)} ({bounds}; {self.method}{handful})"


class _Spread(NamedTuple):
    low: Floats
    high: Floats
    variance: Floats
    method: str
    family: str = "bootstrap"


class _Asked(NamedTuple):
    """One target, with all that its interval is worked out from."""

    evaluation: Evaluation
    target: Target
    settings: Settings
    resampled: Resampled
    values: Floats
    basis: Basis

    @property
    def units(self) -> Floats:
        return np.asarray(np.maximum(self.basis.units, 1))

    @property
    def samples(self) -> Floats:
        return samples_for(self.resampled, self.evaluation, self.target)

    @property
    def t(self) -> Floats:
        return self.settings.t(freedom_of_halves(self.units))


def _by_delong(asked: _Asked) -> _Spread:
    resampled, values, settings = asked.resampled, asked.values, asked.settings
    columns = asked.target.columns(asked.evaluation)
    variance = resampled.auc_variances(columns)
    name = "DeLong" if resampled.groups is None else "DeLong by groups"
    if settings.method == "delong":
        reach = settings.z * np.sqrt(variance)
        return _Spread(values - reach, values + reach, variance, name, "DeLong")
    t = settings.t(np.maximum(asked.units, 4) - 1)
    bounds = score_bounds(values, values, variance, asked.basis, AUC_PRIOR, settings.z, t)
    return _Spread(*bounds, variance, f"score interval from the variance of {name}", "score")


def _by_wilson(asked: _Asked) -> _Spread:
    share = asked.values.clip(0, 1)
    bounds = wilson_bounds(share, asked.units, asked.settings.z)
    return _Spread(*bounds, share * (1 - share) / asked.units, "Wilson", "Wilson")


def _by_effective_size(asked: _Asked) -> _Spread:
    share, variance = asked.values.clip(0, 1), moments(asked.samples)[1]
    bounds = score_bounds(share, share, variance, asked.basis, PRIOR, asked.settings.z, asked.t)
    method = f"Wilson, with the effective size from a {asked.resampled.method}"
    return _Spread(*bounds, variance, method, "adjusted Wilson")


def _by_rates(asked: _Asked) -> _Spread:
    """Where rows weigh differently, a heavy row that the sample happens to lack must widen the interval too."""
    evaluation, target, settings, resampled = asked[:4]
    columns, is_pooled = target.columns(evaluation), not target.per_class
    counts = evaluation.counts(is_pooled)
    counts = counts._replace(**{name: np.ravel(getattr(counts, name))[columns] for name in COUNTS})
    counts = counts._replace(threshold=counts.threshold[columns] if np.ndim(counts.threshold) else counts.threshold)
    drawn = rates_of(resampled.counts(is_pooled)).reshape(3, settings.resamples, -1)
    drawn = drawn if is_pooled else drawn[..., resampled.columns[columns]]
    sides = []
    for key, share, samples in zip(("recall", "fpr", "accuracy"), rates_of(counts), drawn, strict=True):
        metric = describe(key).averaged("micro") if target.metric.average and key != "accuracy" else describe(key)
        basis = Basis(*map(np.nan_to_num, resampled.basis(metric, target.per_class).take(columns)))
        units, share = np.maximum(basis.units, 1), np.nan_to_num(share)
        t = settings.t(freedom_of_halves(units))
        measured = score_bounds(share, share, moments(samples)[1], basis, PRIOR, settings.z, t)
        sides.append(np.where(basis.is_plain, wilson_bounds(share, units, settings.z), measured))
    if evaluation.fixed_prevalence is not None:
        sides[2] = np.tile(rates_of(counts)[2], (2, 1))
    errors = np.nan_to_num(drawn - np.array([moments(samples)[0] for samples in drawn])[:, None])
    errors = np.nan_to_num(ratio(errors, np.sqrt((errors**2).sum(axis=1, keepdims=True))))
    # Rows of one group move the rates together.
    pairs = np.einsum("arc,brc->abc", errors, errors) * (resampled.groups is not None)
    pairs = np.where(np.eye(3, dtype=bool)[..., None], 1, pairs)
    limits = from_rates(target.metric, counts, Limits(*np.stack(sides, axis=1)), pairs)
    return _Spread(*limits, moments(asked.samples)[1], BY_RATES, "MOVER")


def _by_percentiles(asked: _Asked, confidence: float | None = None) -> _Spread:
    samples, confidence = asked.samples, confidence or asked.settings.confidence
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        low, high = np.nanquantile(samples, [(1 - confidence) / 2, (1 + confidence) / 2], axis=0)
    return _Spread(low, high, moments(samples)[1], f"percentile {asked.resampled.method}", "percentile")


def _of_gaps(asked: _Asked) -> _Spread:
    gaps, promised = asked.evaluation.calibration_gaps(asked.target.key)
    drawn = np.nan_to_num(asked.resampled.calibration_gaps(asked.target.key))
    noise, promised = drawn - drawn.mean(axis=0), promised / max(asked.basis.count_of_rows[0], 1)
    lacking = np.sqrt((promised - noise.var(axis=0)).clip(0))
    noise = noise + lacking * np.random.default_rng(asked.settings.seed).normal(size=noise.shape)
    low, high = gap_bounds(gaps, noise * asked.t[0] / asked.settings.z, asked.settings.confidence)
    if asked.target.key == "ici":
        # A smooth curve's gaps move together, and the truth may lie on one side throughout.
        errors = (noise @ np.sign(gaps)).std(), noise.sum(axis=1).std()
        high = max(high, np.abs(gaps).sum() + asked.t[0] * max(errors))
    method = f"inverted test on a {asked.resampled.method}"
    return _Spread(np.array([low]), np.array([high]), moments(asked.samples)[1], method)


def _unseen_steps(evaluation: Evaluation, target: Target, z: float) -> tuple[Floats, Floats]:
    """How far down and up a formula of counts would go with z² more rows of one kind.

    So many may well be missing from a count of 0, which has no variance to show that.
    """
    if (formula := target.metric.of_counts) is None:
        return np.zeros(1), np.array([z**2 / next(iter(evaluation.sizes.values()))])
    counts = evaluation.counts(pooled=not target.per_class)
    row_weight = np.nan_to_num(counts.total / next(iter(evaluation.sizes.values())), nan=1)
    moved = [formula(counts._replace(**{name: getattr(counts, name) + z**2 * row_weight})) for name in COUNTS]
    steps = np.nan_to_num(np.array(moved) - formula(counts)).reshape(len(moved), -1)[:, target.columns(evaluation)]
    return steps.min(axis=0), steps.max(axis=0)


def _by_halves(asked: _Asked, factors: tuple[float, ...] = (1,)) -> _Spread:
    """The interval allows for each of these `factors` of the bias that the halves show."""
    evaluation, target, settings, resampled, values, _ = asked
    (mean, variance), t, metric = moments(asked.samples), asked.t, target.metric
    if metric.scale == "log":
        # A loss or a count has a long upper tail, which a logarithmic scale allows for.
        factor = np.exp(t * np.sqrt(variance) / np.maximum(values, 1e-300))
        # Only a rule that sought the least cost flatters one.
        flattered = factors[-1] * (values - mean).clip(0) if len(factors) > 1 else 0
        high = np.where((values == 0) & (metric.key in _UNSEEN_AT_ZERO), np.inf, (values + flattered) * factor)
        return _Spread(values / factor, high, variance, f"{resampled.method}, on a logarithmic scale")
    if metric.scale == "ratio":
        logs = np.log(np.where(asked.samples > 0, asked.samples, np.nan))
        factor = np.exp(t * np.sqrt(moments(logs)[1]))
        # Resamples in which a count is 0 have no value, and may lie anywhere beyond the others.
        factor = np.where(np.isnan(logs).mean(axis=0) > _MANY_UNDEFINED, np.inf, factor)
        high = np.where(values > 0, values, 1) * factor
        return _Spread(values / factor, high, variance, f"{resampled.method}, on a logarithmic scale")
    if metric.scale == "plain":
        down, up = (np.hypot(t * np.sqrt(variance), step) for step in _unseen_steps(evaluation, target, settings.z))
        return _Spread(values - down, values + up, variance, f"{resampled.method}, widened for small counts")
    span, prior = metric.high - metric.low, AUC_PRIOR if metric.scale == "auc" else PRIOR
    share, bias = np.clip((values - metric.low) / span, 0, 1), (mean - values) / span
    factors = (1, _SLOW_BIAS_FACTOR) if resampled.has_slow_bias(metric) and not metric.depends_on_threshold else factors
    centres = [np.clip(share - factor * bias, 0, 1) for factor in factors]
    if (drop := drop_for(resampled, evaluation, target)).any():
        centres.append(np.clip(share - _SHARE_OF_DROP * drop, 0, 1))
    bounds = np.array(
        [score_bounds(share, centre, variance / span**2, asked.basis, prior, settings.z, t) for centre in centres]
    )
    low, high = metric.low + span * bounds[:, 0].min(axis=0), metric.low + span * bounds[:, 1].max(axis=0)
    return _Spread(low, high, variance, "bias-corrected " * any(factors) + resampled.method)


def _under_rule(asked: _Asked) -> _Spread:
    spread, evaluation, target = _by_choosing_again(asked), asked.evaluation, asked.target
    if target.metric.scale != "ratio" or not target.metric.is_of_one_class(evaluation.task, target.per_class):
        return spread
    # Resamples cannot show how uncertain a small count is.
    counts = evaluation.counts(pooled=not target.per_class)
    is_small = (
        np.min([np.ravel(getattr(counts, name)) for name in COUNTS], axis=0)[target.columns(evaluation)] < HANDFUL
    )
    low, high = (np.where(is_small, limit, np.nan) for limit in _by_rates(asked)[:2])
    return spread._replace(low=np.fmin(spread.low, low), high=np.fmax(spread.high, high))


def _by_choosing_again(asked: _Asked) -> _Spread:
    rule, metric = rule_of(asked.evaluation), asked.target.metric
    assert rule is not None
    assert asked.resampled.rechosen is not None
    if rule.bound is None and (metric.chooses_threshold or metric.reads_counts):
        # The best of many thresholds flatters the metric that chose it, and its kin somewhat less.
        return _by_halves(asked, (1 if metric.base == rule.metric else 0, _SLOW_BIAS_FACTOR))
    # Otherwise the mean of the resamples shows where this data happens to have gaps, and no bias.
    spread = _by_halves(asked, (0,))
    if rule.bound is None:
        return spread
    # A threshold that meets a bound moves in jumps, most of all among tied scores, so the resamples may be split.
    is_coarse = len(np.unique(asked.resampled.rechosen().thresholds)) <= _FEW_THRESHOLDS
    low, high, *_ = _by_percentiles(asked, None if is_coarse else max(2 * asked.settings.confidence - 1, 0.01))
    return spread._replace(low=np.fmin(spread.low, low), high=np.fmax(spread.high, high))


def _spreads(asked: _Asked) -> list[_Spread]:
    """One for each column. Most share theirs."""
    evaluation, metric, resampled = asked.evaluation, asked.target.metric, asked.resampled
    method, is_exact = asked.settings.method, np.zeros(len(asked.values), bool)
    way: Callable[[_Asked], _Spread]
    if method == "percentile":
        way = _by_percentiles
    elif metric.scale == "gaps":
        way = _of_gaps
    elif resampled.rechosen and metric.depends_on_threshold:
        way = _under_rule
    elif method == "bootstrap":
        way = _by_halves
    elif metric.has_delong:
        way = _by_delong
    elif _is_share(resampled, evaluation, asked.target):
        way, is_exact = _by_effective_size, asked.basis.is_plain
    elif (evaluation.has_uneven_weights or metric.scale == "ratio") and metric.is_of_one_class(
        evaluation.task, asked.target.per_class
    ):
        way = _by_rates
    else:
        way = _by_halves
    exact = _by_wilson(asked)
    other = exact if is_exact.all() else way(asked)
    return [exact if one else other for one in is_exact.tolist()]


def _is_share(resampled: Resampled, evaluation: Evaluation, target: Target) -> bool:
    """Under uneven weights, a share of positives and negatives together depends on how much each side weighs."""
    metric = target.metric
    mixes_sides = metric.denominator in ("flagged", "cleared", "rows")
    is_by_rates = (
        evaluation.has_uneven_weights and mixes_sides and metric.is_of_one_class(evaluation.task, target.per_class)
    )
    return resampled.is_proportion(metric) and not is_by_rates


def check_is_measured(evaluation: Evaluation, target: Target) -> None:
    if target.key in evaluation.class_facts:
        raise InputError(f"{target.key} describes the input, and has no interval.")


def _rescaled(evaluation: Evaluation, target: Target, settings: Settings) -> list[Interval]:
    assert target.metric.rescales is not None
    (key, way), metric = target.metric.rescales, target.metric
    return [
        one._replace(
            value=value,
            low=min(max(way(evaluation, one.low), metric.low), value),
            high=max(way(evaluation, one.high), value),
            standard_error=way(evaluation, one.standard_error) - way(evaluation, 0),
        )
        for value, one in zip(
            target.values(evaluation).tolist(), intervals(evaluation, target._replace(key=key), settings), strict=True
        )
    ]


def intervals(evaluation: Evaluation, target: Target, settings: Settings) -> list[Interval]:
    """One for each of the target's names."""
    check_is_measured(evaluation, target)
    if target.metric.rescales:
        return _rescaled(evaluation, target, settings)
    values, metric, is_held = target.values(evaluation), target.metric, is_held_by_rule(evaluation, target)
    resampled, is_tuned = resampled_for(evaluation, settings, is_held), varies_with_rule(evaluation, metric)
    settings = settings.among(
        ["delong"] * metric.has_delong + ["wilson"] * resampled.is_proportion(metric) + ["bootstrap", "percentile"],
        target,
    )
    undefined = Interval(np.nan, np.nan, np.nan, "none: the value is undefined", settings.confidence, np.nan, 0, False)
    if np.isnan(values).all():
        return [undefined] * len(values)
    basis = basis_for(resampled, evaluation, target)
    remark = ", at the chosen threshold" if is_held else ", choosing the threshold again on each" * is_tuned
    found, is_few = [], is_handful(basis).tolist()
    try:
        spreads = _spreads(_Asked(evaluation, target, settings, resampled, values, basis))
    except NeedsRowsError:
        settings.allow_none(target)
        lacking = undefined._replace(method=NOT_ON_DASK)
        return [lacking._replace(value=one) if one == one else undefined for one in values.tolist()]
    for place, spread in enumerate(spreads):
        value = float(values[place])
        interval = Interval(
            value=value,
            low=float(max(metric.low, min(value, spread.low[place]))),
            high=float(min(metric.high, max(value, spread.high[place]))),
            method=spread.method + remark,
            confidence=settings.confidence,
            standard_error=math.sqrt(spread.variance[place]),
            support=int(basis.count_of_rows[place]),
            few=is_few[place],
            family=spread.family,
        )
        found.append(undefined if math.isnan(value) else interval)
    return found
