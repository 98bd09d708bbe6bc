"""The data behind the report's threshold explorer: exact counts at thresholds that all classes share."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from hitmiss.core.arrays import Array, Floats
from hitmiss.core.thresholds import shortest_above
from hitmiss.core.wording import exact, printable
from hitmiss.present.report.listing import size_of
from hitmiss.present.series import finite_range, spread_scores
from hitmiss.tasks.evaluation import Evaluation, Sweep

_MOST_CLASSES, _CLASSES_SAMPLED = 300, 20
# How many thresholds follow the scores, and about how many are round numbers. The first that fits is taken.
_GRIDS = ((1200, 1000), (400, 100), (100, 100))
_BASELINE_GRID = (200, 0)


class Counted(NamedTuple):
    """One class or all together, at rising thresholds, with a row for each IoU."""

    hits: Array
    false_alarms: Array
    positives: float
    negatives: float | None
    start: int  # the place of the model's own threshold


class Explorer(NamedTuple):
    data: dict[str, Any]  # for the script
    # What is shown at first, for a page without it.
    thresholds: Floats
    first: Counted
    baseline: Counted | None
    classes_left_out: int


def _thresholds(sweeps: Sequence[Sweep], own: object, most: int, steps: int) -> Floats:
    runs = [run for sweep in sweeps for run in sweep.scores]
    sides = [np.sort(np.concatenate([spread_scores([run], 4 * most) for run in runs[side::2]])) for side in (0, 1)]
    scores = spread_scores(runs if len(sweeps) == 1 else sides, most)
    low, high = finite_range(scores)
    listed = scores[np.isfinite(scores)].astype(np.float64).tolist()
    step = 10 ** np.ceil(np.log10((high - low) / max(steps, 1)) - 1e-9)
    even = [float(f"{one:.12g}") for one in np.arange(np.ceil(low / step), np.floor(high / step) + 1) * step]
    given = [one for one in np.ravel(np.array(own, np.float64)).tolist() if np.isfinite(one)]
    return np.unique(np.array([low, high, *even, *given, *map(shortest_above, listed, [low, *listed])], np.float64))


def _as_shown(evaluation: Evaluation, sweep: Sweep) -> Sweep:
    return sweep._replace(start=shown) if isinstance(shown := evaluation.shown_threshold, float) else sweep


def _counted(sweep: Sweep, thresholds: Floats) -> Counted:
    hits, false_alarms = sweep.reaching(thresholds)
    if sweep.start is None:
        start = int(np.argmax(hits[0] / (hits[0] + false_alarms[0] + sweep.positives + 1e-300)))
    else:
        start = min(int(np.searchsorted(thresholds, sweep.start)), len(thresholds) - 1)
    return Counted(hits, false_alarms, sweep.positives, sweep.negatives, start)


def _steps(counts: Array) -> list[float]:
    """What each lower threshold adds, from the highest. A negative number stands for so many that add nothing."""
    added = np.diff(counts[::-1], prepend=0)
    places = np.flatnonzero(added > 0)
    steps = np.column_stack([1 - np.diff(places, prepend=-1), added[places]]).ravel()
    return [int(step) if step == int(step) else float(f"{step:.12g}") for step in steps[steps != 0].tolist()]


def _packed(counted: Counted) -> dict[str, Any]:
    return counted._asdict() | {name: list(map(_steps, getattr(counted, name))) for name in ("hits", "false_alarms")}


def _baseline_counts(baseline: Evaluation | None) -> Callable[[str | None], tuple[Counted, float] | None]:
    """For a class's name: its counts, and the baseline's own threshold."""
    if baseline is None or not baseline.has_scores:
        return lambda _: None
    of_class = baseline.sweeps().of_class

    def of_name(name: str | None) -> tuple[Counted, float] | None:
        if name is not None and name not in baseline.classes:
            return None
        sweep = _as_shown(baseline, of_class(None if name is None else baseline.class_places[name]))
        thresholds = _thresholds([sweep], sweep.start, *_BASELINE_GRID)
        counted = _counted(sweep, thresholds)
        return counted, thresholds[counted.start]

    return of_name


def explorer_of(evaluation: Evaluation, baseline: Evaluation | None, all_classes: str, room: float) -> Explorer | None:
    names = evaluation.weakest_first if evaluation.has_class_rankings else []
    if not evaluation.has_scores or (evaluation.has_class_rankings and not names):
        return None
    wanted: list[str | None] = [*names[:_MOST_CLASSES]]
    if evaluation.takes_threshold and (len(names) != 1 or len(evaluation.classes) > 1):
        # One threshold for all would contradict the headline numbers, if those have one for each class.
        wanted.insert(len(wanted) if isinstance(evaluation.threshold, tuple) else 0, None)
    of_class, ious, usual = evaluation.sweeps()

    def sweep_of(name: str | None) -> Sweep:
        return _as_shown(evaluation, of_class(None if name is None else evaluation.class_places[name]))

    sample = {name: sweep_of(name) for name in wanted[:: -(-len(wanted) // _CLASSES_SAMPLED)]}
    pooled = [sample[None]] if None in sample else list(sample.values())
    for grid in _GRIDS:
        thresholds = _thresholds(pooled, evaluation.shown_threshold, *grid)
        sizes = [size_of(_packed(_counted(sweep, thresholds))) for sweep in sample.values()]
        if np.mean(sizes) * len(wanted) <= room / (1.5 if baseline else 1):
            break
    of_baseline, series, shown = _baseline_counts(baseline), list[dict[str, Any]](), list[Any]()
    for name in wanted:
        counted, other = _counted(sample.get(name) or sweep_of(name), thresholds), of_baseline(name)
        one = _packed(counted) | {"name": all_classes if name is None else printable(name)}
        one["baseline"] = other and _packed(other[0]) | {"threshold": exact(other[1]), "length": other[0].hits.shape[1]}
        if (room := room - size_of(one)) < 0 and series:
            break
        series.append(one)
        shown = shown or [counted, other and other[0]]
    data = {
        "thresholds": [exact(one) for one in thresholds.tolist()],
        "series": series,
        "ious": [f"{iou:.12g}" for iou in ious],
        "iou": usual,
        "has_own_thresholds": isinstance(evaluation.threshold, tuple),
    }
    offered = sum(name is not None for name in wanted[: len(series)])
    return Explorer(data, thresholds, shown[0], shown[1], len(names) - offered)
