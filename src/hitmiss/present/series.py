"""The rankings that figures and the report draw, thinned for display."""

from typing import NamedTuple

import numpy as np

from hitmiss.classifiers.averages import AveragedResult
from hitmiss.core.arrays import Array
from hitmiss.core.ranking import Ranking
from hitmiss.core.result import Result
from hitmiss.detectors.result import DetectionResult


class Series(NamedTuple):
    """A class, or with no `name` all of them together."""

    name: str | None
    ranking: Ranking
    threshold: float | None


def class_index(result: Result, name: object) -> int | None:
    return None if name is None else result.classes[name]._index  # type: ignore[index]


def series_of(result: Result, index: int | None, iou: float | None = None) -> Series:
    threshold = result.threshold
    if isinstance(threshold, tuple):
        threshold = None if index is None else threshold[index]
    if isinstance(result, DetectionResult):
        ranking = result._ranking(index, iou)
    elif isinstance(result, AveragedResult) and index is None:
        ranking = result._pooled_ranking()
    else:
        ranking = result._class_ranking(1 if index is None else index)
    return Series(None if index is None else result._names[index], ranking, threshold)


def spread_scores(sides: list[Array], most: int) -> Array:
    """About `most` distinct scores, rising: all if there are no more, else quantiles of each of the sorted `sides`.

    They are denser towards the top, where precision changes fastest.
    """
    if sum(map(len, sides)) > most:
        distinct = [side[np.append(True, side[1:] != side[:-1])] if len(side) else side for side in sides]
        even = np.linspace(0, 1, most // 4)
        shares = np.concatenate([even, 1 - even**4])
        few = sum(map(len, distinct)) <= most
        sides = (
            distinct
            if few
            else [side[(shares * (len(side) - 1)).round().astype(np.int64)] for side in sides if len(side)]
        )
    return np.unique(np.concatenate(sides))


def drawn_thresholds(ranking: Ranking, most: int = 4000) -> Array:
    """Falling."""
    return spread_scores([ranking.hits.scores, ranking.misses.scores], most)[::-1]


def finite_range(scores: Array) -> tuple[float, float]:
    """0 to 1 for probabilities."""
    finite = scores[np.isfinite(scores)].astype(np.float64)
    if not len(finite) or (finite.min() >= 0 and finite.max() <= 1):
        return 0, 1
    return float(finite.min()), float(finite.max() if finite.max() > finite.min() else finite.min() + 1)


def main_class_metric(result: Result) -> str:
    """What classes are ranked by."""
    if result.task == "detection":
        return "ap"
    defined = [
        key for key in ("average_precision", "f1") if any(one.get(key, np.nan) >= 0 for one in result._classes.values())
    ]
    return "f1" if result.task != "multilabel" or not defined else defined[0]


def weakest_first(result: Result) -> list[str]:
    """The classes that have objects or rows."""
    key, classes = main_class_metric(result), result._classes
    return sorted(
        (name for name in classes if classes[name]["support"] > 0), key=lambda name: np.nan_to_num(classes[name][key])
    )
