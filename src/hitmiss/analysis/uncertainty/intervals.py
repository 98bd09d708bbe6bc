"""Confidence intervals. docs/decisions.md gives the reasons for each method, and their measured coverage."""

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
from hitmiss.core.metrics import describe
from hitmiss.core.result import Result, plain
from hitmiss.core.wording import decimal, listing, quoted
from hitmiss.detectors.result import DetectionResult

METHODS = ("wilson", "delong", "bootstrap", "percentile")
HANDFUL = 10
# How many rows' worth of belief goes to a proportion's variance, against the measured one; see `score_bounds`.
PRIOR, AUC_PRIOR = 0.5, 0.05
# A resample has fewer distinct rows than the data, and so shows only a part of the bias.
BIAS_FACTOR = 1.5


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
        handful = f"; rests on only {self.support}" if self.few else ""
        bounds = f"{100 * self.confidence:g}% interval {decimal(self.low)} to {decimal(self.high)}"
        return f"{decimal(self.value)} ({bounds}; {self.method}{handful})"


def replicates_of(result: Result, settings: Settings) -> Replicates:
    """Kept with the result, since one set of resamples serves all its metrics."""
    resampler = Resampler(settings.seed, settings.resamples)
    key = ("replicates", resampler.seed, resampler.count)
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
    share: Floats, centre: Floats, variance: Floats, units: Floats, prior: float, settings: Settings
) -> tuple[Floats, Floats]:
    """Wilson's interval around `centre`, for the sample size at which a proportion would have this variance.

    Near 0 and 1 a measured variance says little, and at them nothing, so it is pulled towards that of a
    proportion of `units` rows. That is why a perfect score on a few rows has a wide interval.
    """
    evidence = units * share * (1 - share)
    dispersion = (units**2 * variance + prior) / (evidence + prior)
    trust = evidence / (evidence + prior)
    return wilson_bounds(
        centre, units / dispersion, settings.z + trust * (settings.t(np.maximum(units, 5)) - settings.z)
    )


def _method_for(replicates: Replicates, target: Target, asked: str | None) -> str:
    usual = "wilson" if replicates.is_proportion(target.key, target.per_class) else "bootstrap"
    fitting = "delong" if target.key == "roc_auc" else usual
    if asked in ("wilson", "delong") and asked != fitting:
        raise InputError(
            f"The method {quoted(asked)} does not apply to {target.key}. Use {quoted(fitting)}, or leave it out."
        )
    return asked or ("delong-score" if fitting == "delong" else fitting)


def delong_variances(replicates: Replicates, columns: list[int]) -> Floats:
    assert isinstance(replicates, ClassifierReplicates)
    return np.array([variance_of(replicates.ranked_rows(column).influences, replicates.groups) for column in columns])


def intervals(result: Result, target: Target, settings: Settings) -> list[Interval]:
    """One for each of the target's names."""
    replicates, values, metric = replicates_of(result, settings), target.values(result), describe(target.key)
    method, columns = _method_for(replicates, target, settings.method), target.columns(result)
    if target.key in ("support", "predictions", "threshold"):
        raise InputError(f"{target.key} describes the input, and has no interval.")
    if np.isnan(values).all():
        return [
            Interval(np.nan, np.nan, np.nan, "none: the value is undefined", settings.confidence, np.nan, 0, False)
        ] * len(values)
    basis = basis_for(replicates, result, target)
    units, span = np.maximum(basis.units, 1), metric.high - metric.low
    share = np.clip((values - metric.low) / span, 0, 1)
    exact = basis.is_plain & (method == "wilson")
    variance, bias, name = share * (1 - share) / units, np.zeros(len(values)), replicates.method
    if method.startswith("delong"):
        variance = delong_variances(replicates, columns)
        name = "DeLong" + (" by groups" if replicates.unit_name == "groups" else "")
    elif not exact.all():
        samples = replicates.samples(target.key, target.per_class)[:, columns]
        mean, measured = moments(samples)
        variance = np.where(exact, variance, measured)
        bias = (mean - values) * (method == "bootstrap")

    if method == "percentile":
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            low, high = np.nanquantile(samples, [(1 - settings.confidence) / 2, (1 + settings.confidence) / 2], axis=0)
        name = f"percentile {name}"
    elif method == "delong" or not np.isfinite(span):
        reach = np.sqrt(variance) * (settings.z if method == "delong" else settings.t(units))
        # A loss has a long upper tail, which a logarithmic scale allows for.
        factor = np.exp(reach / np.maximum(values, 1e-300) * (target.key == "log_loss"))
        low, high = (values / factor, values * factor) if target.key == "log_loss" else (values - reach, values + reach)
    else:
        centre = np.clip(share - BIAS_FACTOR * bias / span, 0, 1)
        bounds = score_bounds(
            share, centre, variance / span**2, units, AUC_PRIOR if target.key.startswith("roc_auc") else PRIOR, settings
        )
        plain_bounds = wilson_bounds(share, units, settings.z)
        low, high = (metric.low + span * np.where(exact, *pair) for pair in zip(plain_bounds, bounds, strict=True))
        name = {"wilson": f"Wilson, with the effective size from a {name}", "bootstrap": f"bias-corrected {name}"}.get(
            method, f"{name} variance, score interval"
        )
        low, high = np.minimum(low, values), np.maximum(high, values)
    low, high = np.clip(low, metric.low, metric.high), np.clip(high, metric.low, metric.high)
    few = is_handful(basis)
    return [
        Interval(
            value, own_low, own_high, "Wilson" if is_exact else name, settings.confidence, error, int(count), is_few
        )
        for value, own_low, own_high, is_exact, error, count, is_few in zip(
            *(
                part.tolist()
                for part in (
                    values,
                    low + 0 * values,
                    high + 0 * values,
                    exact,
                    np.sqrt(variance) + 0 * values,
                    basis.count_of_rows,
                    few,
                )
            ),
            strict=True,
        )
    ]


def is_handful(basis: Basis) -> Array:
    return np.asarray((np.minimum(basis.count_of_rows, 2 * basis.units) < HANDFUL) & (basis.count_of_rows > 0))
