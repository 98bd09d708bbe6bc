"""The four counts, and every metric that follows from them."""

import math
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from hitmiss.core.arrays import Array, ArrayLike, Value, ratio
from hitmiss.core.document import Document, Printed, message
from hitmiss.core.errors import InputError
from hitmiss.core.findings import Finding, undefined
from hitmiss.core.thresholds import threshold_text
from hitmiss.core.wording import quoted
from hitmiss.metrics.catalogue import RECORDS, fbeta
from hitmiss.metrics.imbalance import accuracy_findings
from hitmiss.metrics.lookup import meanings_of, metric_section, rate
from hitmiss.metrics.metric import Counts

COUNTS = ("tp", "fp", "fn", "tn")
BINARY_RATES = (
    *("accuracy", "balanced_accuracy", "precision", "recall", "specificity", "npv", "fpr", "fnr"),
    *("f1", "f2", "f0.5", "mcc", "kappa"),
)
DETECTION_RATES = ("precision", "recall", "f1", "f2", "f0.5")


@dataclass(frozen=True, kw_only=True, repr=False)
class Confusion(Printed):
    """Counts at a threshold, and every metric that follows from them.

    Each metric is an attribute, and an item by its key or an alias. One whose denominator is 0 is NaN, and
    `findings` says why.

    Parameters
    ----------
    tp, fp, fn : float or array
        Hits, false alarms and misses. With arrays, each metric is an array too.
    tn : float or array, optional
        True negatives. Without them, as for a detector, whatever needs them is NaN.
    threshold : float or array, optional
        Where the counts were taken. `net_benefit` needs it.

    Examples
    --------
    >>> import hitmiss as hm
    >>> counts = hm.Confusion(tp=2, fp=22, fn=18, tn=458)
    >>> counts.accuracy, counts.sensitivity, counts["f0.5"]
    (0.92, 0.1, 0.08620689655172414)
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
    def _counts(self) -> Counts:
        # Thresholds for each class do not belong to counts of all classes together.
        has_threshold = self.threshold is not None and np.shape(self.threshold) in ((), np.shape(self.tp))
        threshold = np.asarray(self.threshold) if has_threshold else math.nan
        return Counts(self.tp, self.fp, self.fn, math.nan if self.tn is None else self.tn, threshold)

    @property
    def support(self) -> float | Array:
        """What there was to be found."""
        return self._counts.support  # type: ignore[no-any-return]

    def fbeta(self, beta: float) -> float | Array:
        """The F score that counts recall `beta` times as much as precision.

        Parameters
        ----------
        beta : float
            Above 0.

        Returns
        -------
        float or array

        Examples
        --------
        >>> import hitmiss as hm
        >>> hm.Confusion(tp=1, fp=0, fn=1).fbeta(3)
        0.5263157894736842
        """
        return self[fbeta(beta).key]

    def __getitem__(self, metric: str) -> float | Array:
        if metric == "support":
            return self.support
        for record in meanings_of(metric):
            if record.of_counts is not None and not record.average and "images" not in record.needs:
                return self.tn if metric == "tn" else record.of_counts(self._counts)  # type: ignore[no-any-return]
        raise KeyError(metric)

    def __getattr__(self, name: str) -> float | Array:
        with suppress(KeyError):
            return self[name]
        raise AttributeError(f"Counts have no {name!r}.")

    def __dir__(self) -> list[str]:
        return [
            *super().__dir__(),
            *(
                metric.key
                for metric in RECORDS
                if metric.of_counts and not metric.is_count and "images" not in metric.needs
            ),
        ]

    @property
    def metrics(self) -> dict[str, float | Array]:
        """The counts and the usual rates."""
        return usual_rates(self._counts, self.tn is not None)

    @property
    def findings(self) -> list[Finding]:
        """Why a rate is undefined, or flatters."""
        return [] if np.ndim(self.tp) else count_findings(self._counts)

    def _document(self) -> Document:
        title = message("counts") if self.threshold is None else message("at", threshold=threshold_text(self.threshold))
        chance = {} if self.tn is None else {"accuracy": _majority_share(self._counts)}
        return [metric_section("counts", title, usual_rates(self._counts, self.tn is not None), chance)]

    def __repr__(self) -> str:
        return f"Confusion(of shape {np.shape(self.tp)})" if np.ndim(self.tp) else super().__repr__()


def confusion_of(counts: Counts, threshold: ArrayLike) -> Confusion:
    has_negatives = not np.isnan(counts.tn).all() or not np.size(counts.tn)
    return Confusion(
        tp=counts.tp, fp=counts.fp, fn=counts.fn, tn=counts.tn if has_negatives else None, threshold=threshold
    )


def of_units(confusion: Confusion, are_plain: bool) -> Confusion:
    """Counts of rows that are weighted or grouped, or at a tuned threshold, cannot give an interval by themselves."""
    vars(confusion)["_are_plain"] = are_plain
    return confusion


def counts_for_interval(confusion: Confusion) -> Counts:
    counts, is_plain = confusion._counts, vars(confusion).get("_are_plain", True)  # noqa: SLF001 - no part of the public interface
    if np.ndim(counts.tp):
        raise InputError("An interval is for the counts at one threshold, and these are arrays.")
    if not is_plain or np.nan_to_num(np.array(counts[:4]) % 1).any():
        raise InputError(
            "These are not counts of independent cases at a given threshold, so alone they cannot give an interval. "
            "Evaluate with threshold=, and ask for the interval of that result."
        )
    return counts


def usual_rates(counts: Counts, has_negatives: bool) -> dict[str, Value]:
    keys = (*COUNTS, *BINARY_RATES) if has_negatives else (*COUNTS[:3], *DETECTION_RATES)
    return {key: rate(counts, key) * 1.0 for key in keys}


def _majority_share(counts: Counts) -> float:
    """The accuracy of always giving the commoner answer."""
    positives, negatives = counts.tp + counts.fn, counts.fp + counts.tn
    return float(ratio(max(positives, negatives), positives + negatives))


def count_findings(counts: Counts) -> list[Finding]:
    has_negatives, findings = not math.isnan(counts.tn), []
    rates = usual_rates(counts, has_negatives)
    unexplained = [key for key, value in rates.items() if math.isnan(value)]
    for margin, cause, affected in (
        (counts.tp + counts.fp, "Nothing was predicted positive", ["precision"]),
        (counts.tp + counts.fn, "The truth has no positives", ["recall", "fnr", "balanced_accuracy"]),
        (counts.tn + counts.fp, "The truth has no negatives", ["specificity", "fpr", "balanced_accuracy"]),
        (counts.tn + counts.fn, "Everything was predicted positive", ["npv"]),
    ):
        keys = [key for key in (*affected, "f1", "f2", "f0.5", "accuracy", "mcc", "kappa") if key in unexplained]
        if keys and margin == 0:
            unexplained = [key for key in unexplained if key not in keys]
            findings.append(
                undefined(
                    f"{cause}, so {', '.join(keys)} {'is' if len(keys) == 1 else 'are'} undefined.", "margin", keys=keys
                )
            )
    if has_negatives:
        findings += accuracy_findings(rates["accuracy"], rates["balanced_accuracy"], _majority_share(counts), 2)
    return findings
