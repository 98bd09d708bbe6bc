"""Which threshold, how sure, and whether one model beats another."""

from typing import Any

from hitmiss.analysis.slicing import slice_result
from hitmiss.analysis.targets import Target, check_result, parse_target
from hitmiss.analysis.threshold_choice import ThresholdChoice, choose
from hitmiss.analysis.uncertainty import comparison
from hitmiss.analysis.uncertainty.intervals import Settings, intervals
from hitmiss.analysis.uncertainty.pairing import in_same_order
from hitmiss.analysis.uncertainty.resampling import USUAL_RESAMPLES
from hitmiss.core.arrays import ArrayLike
from hitmiss.core.findings import issue_warnings
from hitmiss.core.result import ByClass, Result


def _one_or_all(target: Target, found: list[Any]) -> Any:
    return ByClass(zip(target.classes or (), found, strict=True)) if target.every_class else found[0]


def interval(
    result: Result,
    metric: str | None = None,
    *,
    confidence: float = 0.95,
    method: str | None = None,
    seed: int = 0,
    resamples: int = USUAL_RESAMPLES,
) -> Any:
    """An `Interval` for a metric such as `map` or `ap[dog]`, or for `ap[*]` a dict with one for each class.

    By default proportions get Wilson's interval, ROC AUC one from DeLong's variance, and the rest a bootstrap of
    rows, groups or images. `method` may be `wilson`, `delong` (symmetric, as in pROC), `bootstrap` or `percentile`.
    """
    target = parse_target(result, metric)
    return _one_or_all(target, intervals(result, target, Settings(confidence, seed, resamples, method).checked()))


def compare(
    result: Result,
    baseline: Result,
    metric: str | None = None,
    *,
    confidence: float = 0.95,
    method: str | None = None,
    seed: int = 0,
    resamples: int = USUAL_RESAMPLES,
) -> Any:
    """A paired `Comparison` of two results on the same rows or images: `result` minus `baseline`.

    A metric such as `ap[*]` gives a dict with one for each class, whose p-values are corrected for their number.
    `method` may be `delong`, `mcnemar` or `bootstrap`; by default it is the first of those that applies.
    """
    baseline = in_same_order(result, baseline)
    target = comparison.shared_target(result, baseline, parse_target(result, metric))
    settings = Settings(confidence, seed, resamples, method).checked(comparison.METHODS)
    return _one_or_all(target, comparison.comparisons(result, baseline, target, settings))


def choose_threshold(
    result: Result, rule: str = "f1", *, assurance: float | None = None, per_class: bool = False, seed: int = 0
) -> ThresholdChoice:
    """The best of all thresholds under a rule, and what to expect from it on new data.

    A rule is an F score (`f1`, `f2`), `youden`, `cost(fp=1,fn=10)`, or a constraint: `recall>=0.95`,
    `precision>=0.9`, `specificity>=0.9`, `fpr<=0.1`, or `fppi<=1` for false positives per image. With
    `assurance`, a constraint on recall or specificity holds on new data with that probability.
    """
    choice = choose(check_result(result), rule, assurance, per_class, seed)
    issue_warnings(choice.findings)
    return choice


def slices(result: Result, by: ArrayLike) -> dict[str, Any]:
    """A result for each value of `by`, at the same threshold and from the same matching.

    For a classifier `by` has a value for each row, or maps ids to values. For a detector it names a field of the
    images, or maps their ids or file names to values. Many distinct numbers are cut into quarters.
    """
    return slice_result(check_result(result), by)
