"""How far beyond a bound on recall or specificity to aim, so that the bound holds on new data."""

import math

import numpy as np
from scipy import special

from hitmiss.core.arrays import Array, Floats, Rows
from hitmiss.core.errors import InputError, option
from hitmiss.core.wording import counted, quoted
from hitmiss.stats.threshold_rules import Rule, is_assurable
from hitmiss.tasks.scored_rows import ScoredRows

# Rows of a unit are compared on the share that a threshold would lose. A bound near 1 leaves too few such rows.
_LEAST_SHARE_COMPARED = 0.2


class TooLittleDataError(InputError):
    pass


def check_assurance(assurance: float, rule: Rule) -> None:
    if not (isinstance(assurance, float | np.floating) and 0.5 <= assurance < 1):
        raise InputError(f"{option('assurance')} lies from 0.5 to below 1, such as 0.95, not {quoted(assurance)}.")
    if rule.bound is None or not is_assurable(rule):
        raise InputError(
            f"{option('assurance')} is for a bound on recall or specificity, such as recall>=0.95, not for {rule.text}."
        )
    if not 0 < rule.bound < 1:
        raise InputError(f"No amount of data can assure {rule.text}. Choose a bound between 0 and 1.")


def _effective_size(margins: Array, units: Rows, weights: Floats, bound: float) -> float:
    """How many independent rows these are worth. A low margin is the first to be lost."""
    totals = np.bincount(units, weights)
    alone, together = (weights.sum() ** 2 / (parts**2).sum() for parts in (weights, totals))
    if math.isclose(alone, together):
        return float(alone)
    sizes = [alone]
    for share in (1 - bound, max(1 - bound, _LEAST_SHARE_COMPARED)):
        lost = margins <= np.quantile(margins, share, method="lower")
        rate = np.average(lost, weights=weights)
        variance = (np.bincount(units, weights * (lost - rate)) ** 2).sum() / weights.sum() ** 2
        sizes.append(rate * (1 - rate) / variance if variance > 0 else together)
    return float(max(together, min(sizes)))


def _size_of_side(rows: ScoredRows, of_hits: bool, bound: float) -> tuple[int, float]:
    bounded = (rows.is_hit == of_hits) & (True if rows.weights is None else rows.weights > 0)
    margins, units = rows.scores.values[bounded] * (1.0 if of_hits else -1.0), rows.units[bounded]
    if rows.unreached is not None:
        margins, units = np.append(margins, np.full(len(rows.unreached), -np.inf)), np.append(units, rows.unreached)
    weights = np.ones(len(units)) if rows.weights is None else rows.weights[bounded]
    return len(units), _effective_size(margins, units, weights, bound) if len(units) else 0


def assured_rule(rows: ScoredRows, rule: Rule, assurance: float) -> Rule:
    """The rule with its bound raised to the least share whose one-sided Clopper-Pearson limit meets it.

    For independent rows that is exact, being the distribution of an order statistic.
    """
    assert rule.bound is not None
    of_hits = rule.metric == "recall"
    count, worth = _size_of_side(rows, of_hits, rule.bound) if rows.has_units else rows.size_of_side(of_hits)
    size = math.floor(worth + 1e-6)
    needed = math.ceil(math.log(1 - assurance) / math.log(rule.bound) - 1e-9)
    if size < needed:
        noun = "object" if rows.unreached is not None else "positive" if of_hits else "negative"
        remark = f", which are worth {size:,} independent ones" if size != count else ""
        raise TooLittleDataError(
            f"Assuring {rule.text} with {100 * assurance:g}% takes at least {counted(needed, noun)}, and there are "
            f"{count:,}{remark}. Collect more, or lower the bound or {option('assurance')}."
        )
    low, high = 0, size
    while high - low > 1:
        kept = (low + high) // 2
        low, high = (low, kept) if special.betainc(kept, size - kept + 1, rule.bound) <= 1 - assurance else (kept, high)
    return rule._replace(bound=high / size)
