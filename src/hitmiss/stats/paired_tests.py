"""Tests of a difference between two models. Each gives p, and the limits that agree with it at any level."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import special

from hitmiss.core.arrays import Array, Floats, Mask, ratio
from hitmiss.metrics.confusion import COUNTS
from hitmiss.stats.bounds import Limits, boundary
from hitmiss.stats.folds import corrected_share, fold_moments
from hitmiss.stats.resamples import (
    Settings,
    basis_for,
    drop_for,
    freedom_of_halves,
    is_held_by_rule,
    moments,
    resampled_for,
    samples_for,
    varies_with_rule,
)
from hitmiss.stats.targets import Target
from hitmiss.tasks.evaluation import Evaluation
from hitmiss.tasks.resampled import Basis, Resampled

METHODS = ("delong", "mcnemar", "bootstrap", "folds")


class PairedTest(NamedTuple):
    p: Floats
    limits: Callable[[Floats], Limits]  # from 1 less the confidence
    method: str
    family: str = ""
    least_p: Floats | float = 0  # the units are too few for a smaller one


def t_test(difference: Floats, variance: Floats, step: Floats, freedom: Floats, least_p: Floats | float) -> PairedTest:
    """A score test, as Tango's is for two proportions.

    Had the models differed by more than they do, there would be more rows on which they disagree, each worth `step`,
    and so more variance. That gives a width to the difference of two models that happen to agree on every row.
    """
    is_zero = np.abs(difference) < 1e-14
    # Rows cannot be worth more than the variance that they leave.
    step = np.where(is_zero | (variance < 1e-28), step, np.minimum(step, ratio(variance, np.abs(difference))))
    with np.errstate(divide="ignore", invalid="ignore"):
        score = np.where(is_zero, 0, np.abs(difference) / np.sqrt(variance))

    def limits(alpha: Floats) -> Limits:
        t = special.stdtrit(freedom, 1 - alpha / 2)

        if not step.any():
            return Limits(difference - t * np.sqrt(variance), difference + t * np.sqrt(variance))

        def is_inside(true: Floats) -> Mask:
            square = variance**2 / 4 + step**2 * true * (true - difference)
            return np.asarray((difference - true) ** 2 <= t**2 * (variance / 2 + np.sqrt(square.clip(0))))

        beyond = 2 * t * np.sqrt(variance) + 2 * t**2 * step + np.abs(difference)
        return Limits(*(boundary(is_inside, difference, difference + sign * beyond) for sign in (-1, 1)))

    return PairedTest(np.maximum(2 * special.stdtr(freedom, -score), least_p), limits, "", "", least_p)


def fold_test(evaluation: Evaluation, gaps: Floats) -> PairedTest:
    """The corrected resampled t test, from the differences [fold, name]."""
    mean, variance, count = fold_moments(gaps)
    # Folds that all differ by just as much leave no variance, and show what a sign test does.
    least_p = np.where(variance < 1e-28, np.minimum(1, 2 ** (1 - count)), 0)
    test = t_test(mean, variance * corrected_share(evaluation, count), 0 * mean, np.maximum(count - 1, 1), least_p)
    return test._replace(method=f"corrected resampled t test on {len(gaps):,} folds", family="corrected t")


def _mcnemar(disagreements: Array) -> PairedTest:
    """The exact test. Its limits multiply the exact ones of how often the models disagree, and of who then wins."""
    gained, lost, size = disagreements.astype(np.float64).T
    both = gained + lost

    def least_share(count: Floats, total: Floats, alpha: Floats) -> Floats:
        return np.where(count > 0, special.betaincinv(np.maximum(count, 1), total - count + 1, alpha / 2), 0)

    def lower(wins: Floats, alpha: Floats) -> Floats:
        share, lead = ratio(both, size), np.nan_to_num(2 * ratio(wins, both) - 1, nan=-1)
        least_lead = 2 * least_share(wins, both, alpha) - 1
        far_share = np.where(least_lead < 0, 1 - least_share(size - both, size, alpha), least_share(both, size, alpha))
        return np.asarray(share * lead - np.hypot(share * (lead - least_lead), least_lead * (far_share - share)))

    p = np.minimum(1, 2 * special.betainc(np.maximum(gained, lost).clip(1), np.minimum(gained, lost) + 1, 0.5))
    return PairedTest(p, lambda alpha: Limits(lower(gained, alpha), -lower(lost, alpha)), "McNemar, exact", "McNemar")


def _swapped_gaps(ours: Resampled, theirs: Resampled, both: tuple[Evaluation, Evaluation], target: Target) -> Floats:
    """The gaps if the two models traded their answers on half of the units.

    A few heavy rows bend a rate, and its plain resamples then vary least where it lies furthest out.
    """
    formula, is_pooled = target.metric.of_counts, not target.per_class
    assert formula is not None

    def cells(statistics: Evaluation | Resampled, columns: list[int]) -> Floats:
        counts = np.array(statistics.counts(is_pooled)[:4])
        return counts[..., None] if is_pooled else counts[..., columns]

    seen = [cells(one, target.columns(one))[:, None] for one in both]
    drawn = [cells(one, one.columns[target.columns(of)].tolist()) for one, of in zip((ours, theirs), both, strict=True)]
    middle, shift = (seen[0] + seen[1]) / 2, (drawn[0] - seen[0] - drawn[1] + seen[1]) / 2
    counts = both[0].counts(is_pooled)
    counts = counts._replace(
        threshold=counts.threshold[target.columns(both[0])] if np.ndim(counts.threshold) else counts.threshold
    )
    first, second = (
        counts._replace(**dict(zip(COUNTS, (middle + one).clip(0), strict=True))) for one in (shift, -shift)
    )
    return np.asarray(formula(first) - formula(second))


def _in_step(new: Evaluation, old: Evaluation) -> tuple[Evaluation, Evaluation]:
    """Both must be resampled by the same draws."""
    units = old.units_in_whole if new.units_in_whole is None else new.units_in_whole
    if units is None or np.array_equal(new.drawn_units, old.drawn_units):
        return new, old
    return replace(new, units_in_whole=units), replace(old, units_in_whole=units)


def _step(new: Evaluation, old: Evaluation, target: Target, basis: Basis, variance: Floats) -> Floats:
    """What one unseen disagreement is worth: a row's share or, where the data shows no others, a whole unit's."""
    metric = target.metric
    span = metric.high - metric.low if metric.high - metric.low < np.inf else 1
    of_unit, of_row = span / np.maximum(basis.units, 1), span / np.maximum(basis.count_of_rows, 1)
    if metric.depends_on_threshold:
        return np.asarray(of_row + (of_unit - of_row) / (1 + variance / of_row**2))
    return np.asarray(of_unit * ((variance < 1e-28) & (not new.has_scores_of(old))))


def paired_test(new: Evaluation, old: Evaluation, target: Target, difference: Floats, settings: Settings) -> PairedTest:
    new, old = _in_step(new, old)
    metric, pairs = target.metric, list(zip(target.columns(new), target.columns(old), strict=True))
    is_tuned = varies_with_rule(new, metric) or varies_with_rule(old, metric)
    plain = settings._replace(method=None)
    ours, theirs = resampled_for(new, plain), resampled_for(old, plain)
    has_same_rows = metric.scale == "proportion" and metric.denominator in ("rows", "positives", "negatives")
    is_plain, basis = ours.is_plain and theirs.is_plain, basis_for(ours, new, target)
    fitting = ["delong"] * metric.has_delong + ["mcnemar"] * (has_same_rows and is_plain) + ["bootstrap"]
    method = settings.among(fitting, target).method or fitting[0]
    if method == "mcnemar" and not is_tuned:
        return _mcnemar(ours.disagreements(theirs, metric, pairs if target.per_class else None))
    # Units that all favour one model can show no more than a sign test would.
    units, least_p = np.maximum(basis.units, 1), np.minimum(1, 2.0 ** (1 - basis.members))
    if method == "delong":
        variance = ours.auc_gap_variances(theirs, pairs)
        # DeLong's own test has as many degrees of freedom as a z test.
        freedom = np.full(len(units), np.inf) if is_plain else np.maximum(units - 1, 1)
        name, family = "DeLong" if ours.groups is None else "DeLong by groups", "DeLong"
    else:
        if new.has_uneven_weights and metric.is_of_one_class(new.task, target.per_class) and not is_tuned:
            gaps = _swapped_gaps(ours, theirs, (new, old), target)
        else:
            gaps = samples_for(ours, new, target) - samples_for(theirs, old, target)
        variance, freedom = moments(gaps)[1], freedom_of_halves(units)
        variance = variance + 2 * (drop_for(ours, new, target) - drop_for(theirs, old, target)) ** 2
        if is_held_by_rule(new, target) or is_held_by_rule(old, target):
            fixed = [samples_for(resampled_for(one, plain, is_fixed=True), one, target) for one in (new, old)]
            variance = np.maximum(variance, moments(fixed[0] - fixed[1])[1])
        name, family = f"paired {ours.method}" + ", choosing the thresholds again on each" * is_tuned, "bootstrap"
    test = t_test(difference, variance, _step(new, old, target, basis, variance), freedom, least_p)
    return test._replace(method=name, family=family)
