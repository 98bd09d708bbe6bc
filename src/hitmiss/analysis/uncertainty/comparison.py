"""Paired comparisons of two models on the same rows or images."""

from typing import Any, NamedTuple

import numpy as np
from scipy import special

from hitmiss.analysis.targets import Target, keys_of
from hitmiss.analysis.uncertainty.classifier_replicates import SHARES, ClassifierReplicates
from hitmiss.analysis.uncertainty.intervals import (
    Settings,
    basis_for,
    freedom_of_halves,
    is_handful,
    moments,
    replicates_of,
)
from hitmiss.analysis.uncertainty.pairing import check_paired
from hitmiss.analysis.uncertainty.ranked_rows import variance_of
from hitmiss.analysis.uncertainty.replicates import Replicates
from hitmiss.classifiers.binary import BinaryResult
from hitmiss.core.arrays import Floats, Mask
from hitmiss.core.errors import InputError
from hitmiss.core.export import plain
from hitmiss.core.metrics import describe, top_k_of
from hitmiss.core.result import Result
from hitmiss.core.wording import printable, quoted

METHODS = ("delong", "mcnemar", "bootstrap")


class Comparison(NamedTuple):
    """`difference` is this model's `value` minus the `baseline`'s.

    Where every class is compared, `p` is corrected for their number and `p_uncorrected` is not.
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

    @property
    def significant(self) -> bool:
        return self.p < 1 - self.confidence

    @property
    def outcome(self) -> str:
        """`better`, `worse`, `unclear` or `undefined`."""
        if np.isnan(self.difference):
            return "undefined"
        higher_is_better = describe(self.metric.partition("[")[0]).higher_is_better
        return "unclear" if not self.significant else "better" if (self.difference > 0) == higher_is_better else "worse"

    @property
    def verdict(self) -> str:
        key, _, name = self.metric.partition("[")
        title = describe(key).title + (f" of {printable(name[:-1])}" if name else "")
        if self.outcome == "undefined":
            return f"The models cannot be compared, since {title} is undefined."
        claim = "not distinguishable from" if self.outcome == "unclear" else f"{self.outcome} than"
        bounds = f"{100 * self.confidence:g}% interval {self.low:+.4f} to {self.high:+.4f}"
        return (
            f"This model is {claim} the baseline: {title} differs by {self.difference:+.4f} ({bounds}, "
            f"{p_text(self.p, 'p ')})."
        )

    def to_dict(self) -> dict[str, Any]:
        return dict(
            plain({name: value for name, value in self._asdict().items() if name != "metric"}),
            significant=self.significant,
            verdict=self.verdict,
        )

    def __repr__(self) -> str:
        return f"{self.verdict} Method: {self.method}."


def p_text(p: float, name: str = "") -> str:
    return "undefined" if np.isnan(p) else f"{name}< 0.001" if p < 0.001 else f"{name}{'= ' if name else ''}{p:.3f}"


def holm(p: Floats) -> Floats:
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    corrected = p.copy()
    corrected[order] = np.minimum(1, np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)))
    return corrected


class _Test(NamedTuple):
    low: Floats
    high: Floats
    p: Floats
    method: str


def _t_test(
    difference: Floats, variance: Floats, units: Floats, freedom: Floats | None, settings: Settings, method: str
) -> _Test:
    """Without degrees of `freedom`, a z test."""
    error = np.sqrt(variance)
    with np.errstate(divide="ignore", invalid="ignore"):
        score = np.where(np.abs(difference) < 1e-14, 0, np.abs(difference) / error)
    if freedom is None:
        return _Test(difference - settings.z * error, difference + settings.z * error, 2 * special.ndtr(-score), method)
    # Units that all favour one model leave no variance, yet can show no more than a sign test would.
    p = np.maximum(2 * special.stdtr(freedom, -score), np.minimum(1, 2 ** (1 - units)))
    unseen = np.abs(difference) * 2 * settings.z**2 / (units + settings.z**2)
    reach = np.where(error > 1e-14, settings.t(freedom + 1) * error, unseen)
    return _Test(difference - reach, difference + reach, p, method)


def _successes(replicates: ClassifierReplicates, key: str, column: int) -> Mask:
    """For each row that the proportion is a share of, whether it counts towards it."""
    result = replicates.result
    if key not in SHARES:
        return result._row_values(key) > 0
    truth, given = result._class_decisions(column)
    return np.asarray(given[truth == SHARES[key][1]] == (key in ("recall", "fpr")))


def _mcnemar(new: Mask, old: Mask, settings: Settings) -> tuple[float, float, float]:
    """The exact test, with Agresti and Min's interval."""
    gained, lost, size = int((new & ~old).sum()), int((old & ~new).sum()), len(new) + 2
    centre = (gained - lost) / size
    reach = settings.z * np.sqrt(gained + lost + 1 - (gained - lost) ** 2 / size) / size
    p = min(1.0, 2 * float(special.bdtr(min(gained, lost), gained + lost, 0.5))) if gained + lost else 1.0
    return centre - reach, centre + reach, p


def _test(
    sides: list[Replicates], results: list[Result], target: Target, difference: Floats, settings: Settings
) -> _Test:
    new, old = sides
    columns = [target.columns(result) for result in results]
    basis, key = basis_for(new, results[0], target), target.key
    units, fitting = np.maximum(basis.units, 1), "bootstrap"
    if isinstance(new, ClassifierReplicates) and isinstance(old, ClassifierReplicates):
        same_rows = key == "accuracy" or top_k_of(key) is not None or SHARES.get(key, ("",))[0] == "truth"
        is_plain = new.groups is None and new.weights is None
        fitting = "delong" if key == "roc_auc" else "mcnemar" if same_rows and is_plain else fitting
        if (settings.method or fitting) == fitting == "delong":
            gaps = (
                new.ranked_rows(a).influences - old.ranked_rows(b).influences for a, b in zip(*columns, strict=True)
            )
            variance = np.array([variance_of(gap, new.groups) for gap in gaps])
            # DeLong's own z test, unless a variance of 0 would make it certain.
            as_published = is_plain and ((variance > 0) | (difference == 0) | np.isnan(difference)).all()
            return _t_test(
                difference,
                variance,
                units,
                None if as_published else np.maximum(units - 1, 1),
                settings,
                "DeLong" + " by groups" * (new.groups is not None),
            )
        if (settings.method or fitting) == fitting == "mcnemar":
            places = [[1]] * 2 if isinstance(new.result, BinaryResult) and not target.per_class else columns
            tests = [
                _mcnemar(_successes(new, key, a), _successes(old, key, b), settings)
                for a, b in zip(*places, strict=True)
            ]
            low, high, p = np.array(tests).T
            return _Test(np.minimum(low, difference), np.maximum(high, difference), p, "McNemar, exact")
    if settings.method not in (None, "bootstrap"):
        raise InputError(
            f"The method {quoted(settings.method)} does not apply to {key} here. "
            f"Use {quoted(fitting)}, or leave it out."
        )
    first, second = (side.samples(key, target.per_class)[:, own] for side, own in zip(sides, columns, strict=True))
    return _t_test(
        difference, moments(first - second)[1], units, freedom_of_halves(units), settings, f"paired {new.method}"
    )


def shared_target(new: Result, old: Result, target: Target) -> Target:
    """Refuses results that cannot be paired, or a baseline that lacks the target."""
    check_paired(new, old)
    at_hand = not target.per_class and old._has_at_hand(target.key)
    if not at_hand and target.key not in keys_of(old, target.per_class):
        raise InputError(f"The baseline has no {target.key}. Evaluate both models with the same options.")
    if missing := [name for name in target.classes or () if name not in old._classes]:
        raise InputError(f"The baseline has no class {quoted(missing[0])}.")
    return target


def comparisons(new: Result, old: Result, target: Target, settings: Settings) -> list[Comparison]:
    """One for each of the target's names. The results must have passed `shared_target`."""
    values, baselines = target.values(new), target.values(old)
    difference, sides = values - baselines, [replicates_of(result, settings) for result in (new, old)]
    test, few = _Test(difference, difference, difference, "none: the value is undefined"), np.zeros(len(values), bool)
    if not np.isnan(difference).all():
        test = _test(sides, [new, old], target, difference, settings)
        few = is_handful(basis_for(sides[0], new, target))
    metric, p = describe(target.key), test.p + 0 * difference
    low, high = (
        np.clip(bound + 0 * difference, metric.low - metric.high, metric.high - metric.low) for bound in test[:2]
    )
    method = test.method + (", with Holm's correction" if target.every_class else "")
    columns = (values, baselines, difference, low, high, holm(p) if target.every_class else p, p)
    return [
        Comparison(name, value, baseline, gap, least, most, corrected, raw, method, settings.confidence, is_few)
        for name, (value, baseline, gap, least, most, corrected, raw), is_few in zip(
            target.names(), np.column_stack(columns).tolist(), few.tolist(), strict=True
        )
    ]
