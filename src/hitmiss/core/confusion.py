"""The four counts, and every metric that follows from them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from hitmiss.core.errors import InputError
from hitmiss.core.findings import Finding, undefined
from hitmiss.core.imbalance import accuracy_findings
from hitmiss.core.metrics import fbeta_key, fbeta_of
from hitmiss.core.summary import Printed, Section, metric_section
from hitmiss.core.thresholds import threshold_text
from hitmiss.core.wording import quoted

# A number, or an array with one for each threshold or class.
Value: TypeAlias = Any

COUNTS = ("tp", "fp", "fn", "tn")
BINARY_RATES = (
    *("accuracy", "balanced_accuracy", "precision", "recall", "specificity", "npv", "fpr", "fnr"),
    *("f1", "f2", "f0.5", "mcc", "kappa"),
)
DETECTION_RATES = ("precision", "recall", "f1", "f2", "f0.5")


def ratio(numerator: Value, denominator: Value) -> Value:
    """NaN where the denominator is 0."""
    if not (isinstance(numerator, np.ndarray) or isinstance(denominator, np.ndarray)):
        return float(numerator / denominator) if denominator else math.nan
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(denominator == 0, np.nan, np.true_divide(numerator, denominator))


def check_beta(beta: float) -> float:
    if not 0 < beta < math.inf:
        raise InputError(f"Beta must be a number above 0, not {beta}.")
    return beta


def with_beta(rates: Sequence[str], beta: float | None) -> tuple[str, ...]:
    """`rates` and, if one was asked for, another F score."""
    extra = [] if beta is None else [fbeta_key(check_beta(beta))]
    return tuple(dict.fromkeys([*rates, *extra]))


@dataclass(frozen=True, kw_only=True, repr=False)
class Confusion(Printed):
    """Counts at a threshold. A metric whose denominator is 0 is NaN, and `findings` says why.

    Without `tn`, as for a detector, whatever needs true negatives is NaN. Counts may be arrays, and
    each metric is then an array too.
    """

    tp: Value
    fp: Value
    fn: Value
    tn: Value = None
    threshold: Value = None

    def __post_init__(self) -> None:
        for name in COUNTS if self.tn is not None else COUNTS[:3]:
            given = getattr(self, name)
            count = np.asarray(given)
            if count.dtype.kind not in "iuf" or not ((count >= 0) & (count < np.inf)).all():
                raise InputError(f"{name} must be a count of 0 or more, not {quoted(given)}.")
            wide = count.astype(np.float64 if count.dtype.kind == "f" else np.int64, copy=False)
            object.__setattr__(self, name, wide if wide.ndim else wide.item())

    @property
    def _tn(self) -> Value:
        # A float, so that products of large counts cannot overflow.
        return math.nan if self.tn is None else self.tn * 1.0

    @property
    def support(self) -> Value:
        return self.tp + self.fn

    @property
    def accuracy(self) -> Value:
        return ratio(self.tp + self._tn, self.tp + self.fp + self.fn + self._tn)

    @property
    def balanced_accuracy(self) -> Value:
        return (self.recall + self.specificity) / 2

    @property
    def precision(self) -> Value:
        return ratio(self.tp, self.tp + self.fp)

    @property
    def recall(self) -> Value:
        return ratio(self.tp, self.tp + self.fn)

    @property
    def specificity(self) -> Value:
        return ratio(self._tn, self._tn + self.fp)

    @property
    def npv(self) -> Value:
        return ratio(self._tn, self._tn + self.fn)

    @property
    def fpr(self) -> Value:
        return ratio(self.fp, self._tn + self.fp)

    @property
    def fnr(self) -> Value:
        return ratio(self.fn, self.tp + self.fn)

    @property
    def f1(self) -> Value:
        return self.fbeta(1)

    @property
    def f2(self) -> Value:
        return self.fbeta(2)

    def fbeta(self, beta: float) -> Value:
        """The F score that counts recall `beta` times as much as precision."""
        square = float(check_beta(beta)) ** 2
        return ratio((1 + square) * self.tp, (1 + square) * self.tp + square * self.fn + self.fp)

    @property
    def mcc(self) -> Value:
        tp, fp, fn, tn = self.tp * 1.0, self.fp * 1.0, self.fn * 1.0, self._tn
        return ratio(tp * tn - fp * fn, ((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)) ** 0.5)

    @property
    def kappa(self) -> Value:
        tp, fp, fn, tn = self.tp * 1.0, self.fp * 1.0, self.fn * 1.0, self._tn
        return ratio(2 * (tp * tn - fp * fn), (tp + fp) * (fp + tn) + (tp + fn) * (fn + tn))

    def __getitem__(self, metric: str) -> Value:
        """A count or metric by its key in `metrics`; any F score too, such as `f0.5` or `f3`."""
        if (beta := fbeta_of(metric)) is not None:
            return self.fbeta(beta)
        if metric not in (*COUNTS, "support", *BINARY_RATES):
            raise KeyError(metric)
        return getattr(self, metric)

    @property
    def metrics(self) -> dict[str, Value]:
        keys = (*COUNTS[:3], *DETECTION_RATES) if self.tn is None else (*COUNTS, *BINARY_RATES)
        return {key: self[key] * 1.0 for key in keys}

    @property
    def findings(self) -> list[Finding]:
        if np.ndim(self.tp):
            return []
        findings = [undefined(reason) for reason in self._reasons()]
        if self.tn is not None:
            findings += accuracy_findings(self.accuracy, self.balanced_accuracy, majority_share(self), 2)
        return findings

    def _reasons(self) -> Iterator[str]:
        zero_margins = [
            (self.tp + self.fp, "Nothing was predicted positive", ["precision"]),
            (self.tp + self.fn, "The truth has no positives", ["recall", "fnr", "balanced_accuracy"]),
            (self._tn + self.fp, "The truth has no negatives", ["specificity", "fpr", "balanced_accuracy"]),
            (self._tn + self.fn, "Everything was predicted positive", ["npv"]),
        ]
        unexplained = [key for key, value in self.metrics.items() if math.isnan(value)]
        for margin, cause, own in zero_margins:
            shared = ["f1", "f2", "f0.5", "accuracy", "mcc", "kappa"]
            keys = [key for key in own + shared if key in unexplained] if margin == 0 else []
            unexplained = [key for key in unexplained if key not in keys]
            if keys:
                yield f"{cause}, so {', '.join(keys)} {'is' if len(keys) == 1 else 'are'} undefined."

    def _sections(self) -> list[Section]:
        title = "Counts" if self.threshold is None else f"At threshold {threshold_text(self.threshold)}"
        chance = {} if self.tn is None else {"accuracy": majority_share(self)}
        return [metric_section(title, self.metrics, list(self.metrics), chance)]

    def __repr__(self) -> str:
        return f"Confusion(of shape {np.shape(self.tp)})" if np.ndim(self.tp) else super().__repr__()


def majority_share(counts: Confusion) -> float:
    """The accuracy of always giving the commoner answer."""
    positives, negatives = counts.tp + counts.fn, counts.fp + counts.tn
    return float(ratio(max(positives, negatives), positives + negatives))
