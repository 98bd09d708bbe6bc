"""Names a number of an evaluation: `map`, `ap[dog]`, or `ap[*]` for every class."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hitmiss.core.arrays import Floats
from hitmiss.core.errors import InputError, option
from hitmiss.core.wording import folded, listing, quoted
from hitmiss.metrics.lookup import describe, meanings_of
from hitmiss.metrics.metric import Metric
from hitmiss.tasks.evaluation import Evaluation

NOT_ON_DASK = "none: it resamples the scores, which does not run on Dask"


class Target(NamedTuple):
    key: str
    classes: tuple[str, ...] | None = None  # None for a number of the whole evaluation
    every_class: bool = False

    @property
    def metric(self) -> Metric:
        return describe(self.key)

    @property
    def per_class(self) -> bool:
        return self.classes is not None

    def names(self) -> list[str]:
        return [self.key] if self.classes is None else [f"{self.key}[{name}]" for name in self.classes]

    def columns(self, evaluation: Evaluation) -> list[int]:
        return [0] if self.classes is None else [evaluation.class_places[name] for name in self.classes]

    def values(self, evaluation: Evaluation) -> Floats:
        if self.classes is None:
            return np.array([evaluation.value(self.key)])
        return evaluation.class_values(self.key)[self.columns(evaluation)].astype(np.float64)


def of_every_class(evaluation: Evaluation, key: str) -> Target:
    return Target(key, evaluation.occurring, every_class=True)


def listed_rates(evaluation: Evaluation, per_class: bool) -> list[str]:
    """The listed keys that are no counts."""
    return [key for key in evaluation.listed_keys(per_class) if key != "threshold" and not describe(key).is_count]


def parse_target(evaluation: Evaluation, text: str | None) -> Target:
    """Without `text`, the evaluation's headline."""
    if text is None:
        return Target(evaluation.headline)
    if not (found := re.fullmatch(r"\s*([^\[\]]*?)\s*(?:\[(.*)\])?\s*", str(text), re.DOTALL)):
        raise InputError(f"{quoted(text)} is no metric. Write one as map, or ap[dog] for a class.")
    name, class_name = found[1].lower(), found[2]
    if (metric := evaluation.metric_called(name, class_name is not None)) is None:
        raise InputError(why_not(evaluation, name, class_name is not None))
    if class_name is None:
        return Target(metric.key)
    if class_name.strip() == "*":
        return of_every_class(evaluation, metric.key)
    return Target(metric.key, (_class(evaluation, class_name),))


def _suggestion(given: str, known: Sequence[str]) -> str:
    from difflib import get_close_matches

    close = get_close_matches(given, known, 1)
    return f" Did you mean {quoted(close[0])}?" if close else ""


def need_text(need: str) -> str:
    return {
        "threshold": f"depends on a score threshold. Give one with {option('threshold')}.",
        "probabilities": "needs scores that are probabilities, from 0 to 1.",
        "counts": f"depends on a score threshold. Give one with {option('threshold')}.",
        "order": f"needs classes in an order. Give it as {option('classes')}, or as an ordered categorical.",
        "costs": f"needs the cost of each row's mistake. Give those as {option('costs')}.",
        "scores": "needs scores, and only labels were given.",
        "negatives": "needs true negatives, and a detector has none.",
        "images": "needs images, and a classifier has none.",
        "max_fpr": f"needs a binary classifier's highest false positive rate. Give one with {option('max_fpr')}.",
    }[need]


def not_on_dask(key: str) -> InputError:
    return InputError(
        f"Here the interval and the test of {key} resample the scores, which does not run on Dask. Use ROC AUC, or a "
        "rate at a threshold that is given as a number; or evaluate a sample in memory."
    )


def why_not(evaluation: Evaluation, name: str, per_class: bool) -> str:
    known, meanings = evaluation.offered_keys(per_class), meanings_of(name)
    hint = _suggestion(name, known)
    if averaged := [metric.key for metric in meanings if f"{metric.key}_macro" in known]:
        hint = f" Name an average, as in {averaged[0]}_macro, or classes, as in {averaged[0]}[*]."
    elif meanings and meanings[0].tasks and not (meanings[0].of_counts or evaluation.task in meanings[0].tasks):
        hint = f" It is for {' and '.join(meanings[0].tasks)} results."
    elif meanings and all(map(evaluation.unmet_needs, meanings)):
        return f"{meanings[0].key} {need_text(evaluation.unmet_needs(meanings[0])[0])}"
    scope = "for each class" if per_class else "of this result"
    return f"{quoted(name)} is not among the metrics {scope}.{hint} They are {listing(known, most=24)}."


def _class(evaluation: Evaluation, given: str) -> str:
    for spelling in (given, given.strip().strip("\"'")):
        if spelling in evaluation.class_places:
            return spelling
    alike = [name for name in evaluation.classes if folded(name) == folded(given.strip().strip("\"'"))]
    if len(alike) != 1:
        raise InputError(
            f"There is no class {quoted(given)}.{_suggestion(given, evaluation.classes)} The classes are "
            f"{listing(evaluation.classes, 10)}."
        )
    return alike[0]


def paired_baseline(evaluation: Evaluation, baseline: Evaluation) -> Evaluation:
    if evaluation.task != baseline.task:
        raise InputError(f"A {evaluation.task} result can only be compared with another, not with {baseline.task}.")
    return evaluation.paired(baseline)


def check_baseline_has(baseline: Evaluation, target: Target) -> None:
    if not baseline.offers(target.metric, target.per_class):
        raise InputError(f"The baseline has no {target.key}. Evaluate both models with the same options.")
    if missing := [name for name in target.classes or () if name not in baseline.class_places]:
        raise InputError(f"The baseline has no class {quoted(missing[0])}.")


def check_comparable(models: list[Evaluation], target: Target) -> None:
    if target.metric.base == "net_benefit" and any(
        one.tuning or one.threshold != models[0].threshold for one in models
    ):
        raise InputError(
            "Net benefit prices a false alarm by the threshold, so models must share one. Give it as a number."
        )
