"""The settings of intervals and tests, and an evaluation's resamples under them."""

from functools import cache, partial
from typing import NamedTuple

import numpy as np
from scipy import special

from hitmiss.core.arrays import Array, Floats
from hitmiss.core.errors import InputError, option
from hitmiss.core.resampling import USUAL_RESAMPLES, Resampler
from hitmiss.core.wording import listing, quoted
from hitmiss.metrics.metric import Metric
from hitmiss.stats.resampled_rules import rechosen
from hitmiss.stats.targets import Target, not_on_dask
from hitmiss.stats.threshold_rules import Rule, parse_rule
from hitmiss.tasks.evaluation import Evaluation
from hitmiss.tasks.resampled import Basis, Resampled

HANDFUL = 10
_COMPLEMENTS = {"recall": ("fnr", "miss_rate"), "specificity": ("fpr",), "flagged": ("selection_rate",)}


class Settings(NamedTuple):
    confidence: float = 0.95
    seed: int = 0
    resamples: int = USUAL_RESAMPLES
    method: str | None = None
    is_wish: bool = False  # the method is for the metrics that it fits, and others get their usual one

    def checked(self, methods: tuple[str, ...] | None = None) -> "Settings":
        if not (isinstance(self.confidence, float | np.floating) and 0.5 <= self.confidence < 1):
            raise InputError(
                f"{option('confidence')} lies from 0.5 to below 1, such as 0.95, not {quoted(self.confidence)}."
            )
        if methods and self.method is not None and str(self.method).lower() not in methods:
            raise InputError(f"Unknown method {quoted(self.method)}. Choose from {listing(methods)}.")
        return self._replace(method=self.method and self.method.lower())

    def among(self, fitting: list[str], target: Target) -> "Settings":
        """With no method, if the one that was wished for is not `fitting`. The first of those is the usual one."""
        if self.method is None or self.method in fitting:
            return self
        if not self.is_wish:
            raise InputError(
                f"The method {quoted(self.method)} does not apply to {target.key} here. "
                f"Use {quoted(fitting[0])}, or leave it out."
            )
        return self._replace(method=None)

    def allow_none(self, target: Target) -> None:
        """Among many intervals and tests, one that Dask cannot give is left out. Asked for alone, it is refused."""
        if not self.is_wish:
            raise not_on_dask(target.key)

    @property
    def z(self) -> float:
        return float(special.ndtri((1 + self.confidence) / 2))

    def t(self, freedom: Array) -> Floats:
        return np.asarray(special.stdtrit(np.maximum(freedom, 1), (1 + self.confidence) / 2))


def freedom_of_halves(units: Array) -> Floats:
    """Halves of a few units overstate the variance, by about what twice the degrees of freedom make up for."""
    return np.asarray(np.maximum(2 * units - 1, 5), np.float64)


def resampled_for(evaluation: Evaluation, settings: Settings, is_fixed: bool = False) -> Resampled:
    """Kept with the evaluation, since one set of resamples serves all its metrics. `is_fixed` holds the threshold."""
    halves, is_tuned = settings.method != "percentile", evaluation.tuning is not None and not is_fixed
    key = ("resampled", settings.seed, settings.resamples, halves, is_tuned)
    if key not in evaluation.kept:
        resampler = Resampler(settings.seed, settings.resamples, halves)
        evaluation.kept[key] = evaluation.resampled(resampler)
        if is_tuned:
            evaluation.kept[key].rechosen = cache(partial(rechosen, evaluation, resampler))
    resampled: Resampled = evaluation.kept[key]
    return resampled


def is_held_by_rule(evaluation: Evaluation, target: Target) -> bool:
    """Under `recall>=0.9` recall is 0.9 on every resample, which says nothing of new data."""
    if (tuning := evaluation.tuning) is None:
        return False
    rule, metric = parse_rule(tuning.rule, evaluation), target.metric
    if rule.bound is None or metric.base not in (rule.metric, *_COMPLEMENTS.get(rule.metric, ())):
        return False
    if not evaluation.has_class_rankings:
        return True
    return tuning.per_class or not (target.per_class or metric.average in ("macro", "weighted"))


def rule_of(evaluation: Evaluation) -> Rule | None:
    return evaluation.tuning and parse_rule(evaluation.tuning.rule, evaluation)


def varies_with_rule(evaluation: Evaluation, metric: Metric) -> bool:
    return evaluation.tuning is not None and metric.depends_on_threshold


def samples_for(resampled: Resampled, evaluation: Evaluation, target: Target) -> Floats:
    """[resample, name]"""
    return resampled.samples(target.metric, target.columns(evaluation) if target.per_class else None)


def drop_for(resampled: Resampled, evaluation: Evaluation, target: Target) -> Floats:
    return np.nan_to_num(resampled.unseen_drop(target.metric, target.columns(evaluation) if target.per_class else None))


def basis_for(resampled: Resampled, evaluation: Evaluation, target: Target) -> Basis:
    basis = resampled.basis(target.metric, target.per_class).take(target.columns(evaluation))
    return Basis(*map(np.nan_to_num, basis))


def is_handful(basis: Basis) -> Array:
    return np.asarray((np.minimum(basis.count_of_rows, 2 * basis.units) < HANDFUL) & (basis.count_of_rows > 0))


def moments(samples: Floats) -> tuple[Floats, Floats]:
    """Each column's mean and variance, over the resamples that define it."""
    defined = ~np.isnan(samples)
    count = np.maximum(defined.sum(axis=0), 1)
    mean = np.nansum(samples, axis=0) / count
    return mean, np.nansum((samples - mean) ** 2, axis=0) / np.maximum(count - 1, 1)
