"""Confidence intervals. docs/decisions.md gives the reasons for each method, and their measured coverage."""

import math
import warnings
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from hitmiss.analysis.targets import Target
from hitmiss.analysis.uncertainty.classifier_replicates import ClassifierReplicates
from hitmiss.analysis.uncertainty.detector_replicates import DetectorReplicates
from hitmiss.analysis.uncertainty.ranked_rows import variance_of
from hitmiss.analysis.uncertainty.replicates import Basis, Replicates
from hitmiss.analysis.uncertainty.resampling import USUAL_RESAMPLES, Resampler
from hitmiss.core.arrays import Array, Floats
from hitmiss.core.errors import InputError, option
from hitmiss.core.export import plain
from hitmiss.core.metrics import describe
from hitmiss.core.result import Result
from hitmiss.core.wording import decimal, listing, quoted
from hitmiss.detectors.result import DetectionResult

METHODS = ("wilson", "delong", "bootstrap", "percentile")
HANDFUL = 10
# How many rows' worth of belief goes to a proportion's variance, against the measured one; see `score_bounds`.
_PRIOR, _AUC_PRIOR = 0.15, 0.02
# Halving the data doubles a bias that falls as 1/n. That of interpolated AP falls more slowly, as n to the power
# -0.6 where classes are rare, and the measured change is then only half of it. The interval allows for both.
_SLOW_BIAS_FACTOR = 2


class Settings(NamedTuple):
    confidence: float = 0.95
    seed: int = 0
    resamples: int = USUAL_RESAMPLES
    method: str | None = None

    def checked(self, methods: tuple[str, ...] = METHODS) -> "Settings":
        if not (isinstance(self.confidence, float | np.floating) and 0.5 <= self.confidence < 1):
            raise InputError(
                f"{option('confidence')} lies from 0.5 to below 1, such as 0.95, not {quoted(self.confidence)}."
            )
        if self.method is not None and str(self.method).lower() not in methods:
            raise InputError(f"Unknown method {quoted(self.method)}. Choose from {listing(methods)}.")
        return self._replace(method=self.method and self.method.lower())

    @property
    def z(self) -> float:
        return float(special.ndtri((1 + self.confidence) / 2))

    def t(self, units: Array) -> Floats:
        return np.asarray(special.stdtrit(np.maximum(units - 1, 1), (1 + self.confidence) / 2))

    def t_of_halves(self, units: Array) -> Floats:
        return self.t(freedom_of_halves(units) + 1)


def freedom_of_halves(units: Array) -> Floats:
    """Halves of a few units overstate the variance, by about what twice the degrees of freedom make up for."""
    return np.asarray(np.maximum(2 * units - 1, 5), np.float64)


class Interval(NamedTuple):
    """`support` counts the rows or objects that the number rests on, and `few` marks a mere handful."""

    value: float
    low: float
    high: float
    method: str
    confidence: float
    standard_error: float
    support: int
    few: bool

    def to_dict(self) -> dict[str, Any]:
        return dict(plain(self._asdict()))

    def __repr__(self) -> str:
        handful = "; rests on a handful of examples" if self.few else ""
        bounds = f"{100 * self.confidence:g}% interval {decimal(self.low)} to {decimal(self.high)}"
        return f"{decimal(self.value)} ({bounds}; {self.method}{handful})"


def replicates_of(result: Result, settings: Settings) -> Replicates:
    """Kept with the result, since one set of resamples serves all its metrics."""
    resampler = Resampler(settings.seed, settings.resamples, halves=settings.method != "percentile")
    key = ("replicates", resampler.seed, resampler.count, resampler.halves)
    if key not in result._cache:
        kind: Any = DetectorReplicates if isinstance(result, DetectionResult) else ClassifierReplicates
        result._cache[key] = kind(result, resampler)
    replicates: Replicates = result._cache[key]
    return replicates


def basis_for(replicates: Replicates, result: Result, target: Target) -> Basis:
    return Basis(
        *(np.nan_to_num(part[target.columns(result)]) for part in replicates.basis(target.key, target.per_class))
    )


def moments(samples: Floats) -> tuple[Floats, Floats]:
    """Each column's mean and variance, over the resamples that define it."""
    defined = ~np.isnan(samples)
    count = np.maximum(defined.sum(axis=0), 1)
    mean = np.nansum(samples, axis=0) / count
    return mean, np.nansum((samples - mean) ** 2, axis=0) / np.maximum(count - 1, 1)


def wilson_bounds(share: Floats, size: Floats, z: Array | float) -> tuple[Floats, Floats]:
    pull = z**2 / size
    centre, spread = share + pull / 2, np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return (centre - spread) / (1 + pull), (centre + spread) / (1 + pull)


def score_bounds(
    share: Floats, centre: Floats, variance: Floats, units: Floats, prior: float, z: float, t: Floats
) -> tuple[Floats, Floats]:
    """Wilson's interval around `centre`, for the sample size at which a proportion would have this variance.

    Near 0 and 1 a measured variance says little, and at them nothing, so it is pulled towards that of a
    proportion of `units` rows. That is why a perfect score on a few rows has a wide interval.
    """
    evidence = units * share * (1 - share)
    dispersion = (units**2 * variance + prior) / (evidence + prior)
    return wilson_bounds(centre, units / dispersion, z + evidence / (evidence + prior) * (t - z))


def _method_for(replicates: Replicates, target: Target, asked: str | None) -> str:
    usual = "wilson" if replicates.is_proportion(target.key, target.per_class) else "bootstrap"
    fitting = "delong" if target.key == "roc_auc" else usual
    if asked in ("wilson", "delong") and asked != fitting:
        raise InputError(
            f"The method {quoted(asked)} does not apply to {target.key}. Use {quoted(fitting)}, or leave it out."
        )
    return asked or fitting


class _Spread(NamedTuple):
    low: Floats
    high: Floats
    variance: Floats
    method: str


def _by_delong(
    replicates: Replicates, columns: list[int], values: Floats, units: Floats, settings: Settings
) -> _Spread:
    assert isinstance(replicates, ClassifierReplicates)
    variance = np.array(
        [variance_of(replicates.ranked_rows(column).influences, replicates.groups) for column in columns]
    )
    name = "DeLong" if replicates.groups is None else "DeLong by groups"
    if settings.method == "delong":
        reach = settings.z * np.sqrt(variance)
        return _Spread(values - reach, values + reach, variance, name)
    bounds = score_bounds(values, values, variance, units, _AUC_PRIOR, settings.z, settings.t(np.maximum(units, 4)))
    return _Spread(*bounds, variance, f"{name} variance, score interval")


def _by_resampling(
    replicates: Replicates, key: str, samples: Floats, values: Floats, units: Floats, method: str, settings: Settings
) -> _Spread:
    (mean, variance), metric, t = moments(samples), describe(key), settings.t_of_halves(units)
    span = metric.high - metric.low
    if method == "percentile":
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            low, high = np.nanquantile(samples, [(1 - settings.confidence) / 2, (1 + settings.confidence) / 2], axis=0)
        return _Spread(low, high, variance, f"percentile {replicates.method}")
    if not np.isfinite(span):
        # A loss or a count has a long upper tail, which a logarithmic scale allows for.
        factor = np.exp(t * np.sqrt(variance) / np.maximum(values, 1e-300))
        return _Spread(values / factor, values * factor, variance, f"{replicates.method}, on a logarithmic scale")
    share, bias = np.clip((values - metric.low) / span, 0, 1), (mean - values) / span * (method == "bootstrap")
    prior = _AUC_PRIOR if key.startswith("roc_auc") else _PRIOR
    factors = (1, _SLOW_BIAS_FACTOR) if isinstance(replicates, DetectorReplicates) or key == "ece" else (1,)
    bounds = np.array(
        [
            score_bounds(share, np.clip(share - factor * bias, 0, 1), variance / span**2, units, prior, settings.z, t)
            for factor in factors
        ]
    )
    name = (
        f"bias-corrected {replicates.method}"
        if method == "bootstrap"
        else f"Wilson, with the effective size from a {replicates.method}"
    )
    return _Spread(
        metric.low + span * bounds[:, 0].min(axis=0), metric.low + span * bounds[:, 1].max(axis=0), variance, name
    )


def intervals(result: Result, target: Target, settings: Settings) -> list[Interval]:
    """One for each of the target's names."""
    if target.key in ("support", "predictions", "threshold"):
        raise InputError(f"{target.key} describes the input, and has no interval.")
    replicates, values, metric = replicates_of(result, settings), target.values(result), describe(target.key)
    method, columns = _method_for(replicates, target, settings.method), target.columns(result)
    undefined = Interval(np.nan, np.nan, np.nan, "none: the value is undefined", settings.confidence, np.nan, 0, False)
    if np.isnan(values).all():
        return [undefined] * len(values)
    basis = basis_for(replicates, result, target)
    units, exact = np.maximum(basis.units, 1), basis.is_plain & (method == "wilson")
    share = values.clip(0, 1)
    plain = spread = _Spread(*wilson_bounds(share, units, settings.z), share * (1 - share) / units, "Wilson")
    if method == "delong":
        spread = _by_delong(replicates, columns, values, units, settings)
    elif not exact.all():
        samples = replicates.samples(target.key, target.per_class)[:, columns]
        spread = _by_resampling(replicates, target.key, samples, values, units, method, settings)
    found = []
    for place, (value, few) in enumerate(zip(values.tolist(), is_handful(basis).tolist(), strict=True)):
        own = plain if exact[place] else spread
        low, high = max(metric.low, min(value, own.low[place])), min(metric.high, max(value, own.high[place]))
        error, support = math.sqrt(own.variance[place]), int(basis.count_of_rows[place])
        found.append(
            undefined
            if math.isnan(value)
            else Interval(value, float(low), float(high), own.method, settings.confidence, error, support, few)
        )
    return found


def is_handful(basis: Basis) -> Array:
    return np.asarray((np.minimum(basis.count_of_rows, 2 * basis.units) < HANDFUL) & (basis.count_of_rows > 0))
