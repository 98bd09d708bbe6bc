"""Names a number of a result: `map`, `ap[dog]`, or `ap[*]` for every class."""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from typing import NamedTuple

import numpy as np

from hitmiss.core.arrays import Floats
from hitmiss.core.errors import InputError, option
from hitmiss.core.metrics import describe, fbeta_key, fbeta_of, split_average
from hitmiss.core.result import Result
from hitmiss.core.wording import folded, listing, quoted

_SYNONYMS = {
    "ap": "average_precision",
    "auc": "roc_auc",
    "sensitivity": "recall",
    "tpr": "recall",
    "tnr": "specificity",
}
_NEEDS_THRESHOLD = ("tp", "fp", "fn", "precision", "recall")


class Target(NamedTuple):
    key: str
    classes: tuple[str, ...] | None = None  # None for a number of the whole result
    every_class: bool = False

    @property
    def per_class(self) -> bool:
        return self.classes is not None

    def names(self) -> list[str]:
        return [self.key] if self.classes is None else [f"{self.key}[{name}]" for name in self.classes]

    def columns(self, result: Result) -> list[int]:
        return [0] if self.classes is None else [result._classes[name]._index for name in self.classes]

    def values(self, result: Result) -> Floats:
        if self.classes is None:
            return np.array([result._metric(self.key)], np.float64)
        return np.array([result._classes[name][self.key] for name in self.classes], np.float64)


def occurring(result: Result) -> tuple[str, ...]:
    """The classes that have objects or rows."""
    return tuple(name for name, one in result._classes.items() if one["support"] > 0)


def headline(result: Result) -> str:
    if result.task == "detection":
        return "map"
    choices = {
        "binary": ("roc_auc", "f1"),
        "multiclass": ("accuracy",),
        "multilabel": ("average_precision_macro", "f1_macro"),
    }
    return next((key for key in choices[result.task] if not np.isnan(result._metric(key))), "accuracy")


def keys_of(result: Result, per_class: bool) -> list[str]:
    if not per_class:
        return list(result._metrics)
    return next((list(one) for one in result._classes.values()), [])


def rates(result: Result, per_class: bool) -> list[str]:
    """The keys that are no counts."""
    return [key for key in keys_of(result, per_class) if key != "threshold" and not describe(key).is_count]


def check_result(result: object) -> Result:
    if not isinstance(result, Result):
        raise InputError(f"Expected a result, as binary() or detection() returns, not a {type(result).__name__}.")
    return result


def parse_target(result: Result, text: str | None) -> Target:
    """Without `text`, the result's headline."""
    check_result(result)
    found = re.fullmatch(
        r"\s*([^\[\]]*?)\s*(?:\[(.*)\])?\s*", headline(result) if text is None else str(text), re.DOTALL
    )
    if not found:
        raise InputError(f"{quoted(text)} is no metric. Write one as map, or ap[dog] for a class.")
    key = _key(result, found[1].lower(), found[2] is not None)
    if found[2] is None:
        return Target(key)
    if found[2].strip() == "*":
        return Target(key, occurring(result), every_class=True)
    return Target(key, (_class(result, found[2]),))


def _suggestion(given: str, known: Sequence[str]) -> str:
    close = get_close_matches(given, known, 1)
    return f" Did you mean {quoted(close[0])}?" if close else ""


def usual_key(given: str) -> str:
    """`auc_macro` is `roc_auc_macro`, and `f2.0` is `f2`."""
    base, average = split_average(given)
    beta = fbeta_of(base)
    return "_".join(filter(None, (fbeta_key(beta) if beta else _SYNONYMS.get(base, base), average)))


def _key(result: Result, given: str, per_class: bool) -> str:
    usual, beta = usual_key(given), fbeta_of(split_average(given)[0])
    if not per_class and result._has_at_hand(usual):
        return usual
    known = keys_of(result, per_class)
    for key in (given, usual, given.removeprefix("m"), f"m{given}"):
        if key in known and (key in (given, usual) or result.task == "detection"):
            return key
    if result.task == "detection" and result.threshold is None and (usual in _NEEDS_THRESHOLD or beta):
        raise InputError(f"A detector's {usual} depends on a score threshold. Give one with {option('threshold')}.")
    hint = (
        f" Add it with {option('beta', beta)}."
        if beta and not {f"{usual}_macro", usual} & {*known}
        else _suggestion(usual, known)
    )
    if f"{usual}_macro" in known:
        hint = f" Name an average, as in {usual}_macro, or classes, as in {usual}[*]."
    scope = "for each class" if per_class else "of this result"
    raise InputError(f"{quoted(given)} is not among the metrics {scope}.{hint} They are {listing(known, most=24)}.")


def _class(result: Result, given: str) -> str:
    for spelling in (given, given.strip().strip("\"'")):
        if spelling in result._classes:
            return spelling
    alike = [name for name in result._names if folded(name) == folded(given.strip().strip("\"'"))]
    if len(alike) != 1:
        raise InputError(
            f"There is no class {quoted(given)}.{_suggestion(given, result._names)} The classes are "
            f"{listing(result._names, 10)}."
        )
    return alike[0]
