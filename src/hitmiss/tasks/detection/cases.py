"""Every false alarm and every missed object at the working threshold, and which of them another model shares."""

from typing import NamedTuple

import numpy as np

from hitmiss.core.arrays import Array, Floats, Mask, Rows
from hitmiss.tasks.detection.dataset import overlapping_boxes
from hitmiss.tasks.detection.evaluation import DetectionEvaluation
from hitmiss.tasks.detection.geometry.boxes import Boxes
from hitmiss.tasks.detection.kinds import KINDS, MISSED, sorted_errors
from hitmiss.tasks.detection.label_faults import FAULTS, label_faults
from hitmiss.tasks.detection.pairing import objects_in_baseline

# At a threshold an object is also missed if its hit scores too low, or if an error was aimed at it.
CASE_KINDS = (*KINDS, "low_score", "displaced")
_LOW_SCORE, _DISPLACED = 6, 7
_SAME_ALARM_IOU = 0.5


class Cases(NamedTuple):
    """Each has the prediction and the object that it is about. The one that is not the error may be -1."""

    predictions: Rows
    objects: Rows
    kinds: Array  # places in CASE_KINDS
    overlaps: Floats
    is_confusion: Mask  # the two make one cell of the confusion matrix
    faults: Array  # places in FAULTS, or -1 for the model's own

    @property
    def is_miss(self) -> Mask:
        return np.asarray(self.kinds >= MISSED)

    def take(self, rows: Array) -> "Cases":
        return Cases._make(column[rows] for column in self)


def _marked(size: int, places: Array, values: Array) -> Array:
    """-1 elsewhere. Of several values for a place, the last counts."""
    marks = np.full(size + 1, -1, np.int32)
    marks[places] = values
    return marks[:-1]


def _false_alarms(evaluation: DetectionEvaluation, alarms: Rows, confused: Rows) -> Cases:
    """The most confident first."""
    scores, found, faults = evaluation.dataset.predictions.scores, sorted_errors(evaluation), label_faults(evaluation)
    rows = np.flatnonzero(evaluation.working_decisions().false_alarms).astype(np.int32)
    rows = rows[np.argsort(-scores[rows], kind="stable")]
    taken_for = _marked(len(scores), alarms, confused)[rows]
    objects = np.where(taken_for >= 0, taken_for, found.nearest[rows])
    overlaps = np.where(objects == found.nearest[rows], found.overlaps[rows], np.nan)
    at_fault = _marked(len(scores), faults.predictions, faults.kinds)[rows]
    return Cases(rows, objects, found.kinds[rows], overlaps, taken_for >= 0, at_fault)


def _misses(evaluation: DetectionEvaluation, alarms: Rows, confused: Rows) -> Cases:
    """Those that nothing came near first, and among them the largest. Repeated labels are no real misses."""
    dataset, outcomes, found = evaluation.dataset, evaluation.outcomes(), sorted_errors(evaluation)
    decisions, faults = evaluation.working_decisions(), label_faults(evaluation)
    scores, count, rows = dataset.predictions.scores, len(outcomes.to_find), np.flatnonzero(decisions.missed)
    aiming = np.flatnonzero(found.targets >= 0)
    aiming = aiming[np.argsort(scores[aiming], kind="stable")]
    aimed = _marked(count, found.targets[aiming], aiming)[rows]
    weak = _marked(count, outcomes.partners[outcomes.hit], np.flatnonzero(outcomes.hit))[rows]
    mistaken = _marked(count, confused, alarms)[rows]
    is_weak = (weak >= 0) & ~np.append(decisions.false_alarms, False)[aimed]
    kinds = np.select([is_weak, aimed >= 0], [_LOW_SCORE, _DISPLACED], MISSED)
    nearest = np.select([mistaken >= 0, is_weak], [mistaken, weak], aimed)
    overlaps = np.select(
        [nearest == weak, nearest == aimed],
        [np.append(outcomes.overlaps, np.nan)[weak], np.append(found.overlaps, np.nan)[aimed]],
        np.nan,
    )
    at_fault = _marked(count, faults.objects, faults.kinds)[rows]
    cases = Cases(nearest, rows.astype(np.int32), kinds, overlaps, mistaken >= 0, at_fault)
    is_repeat = at_fault == FAULTS.index("repeated")
    return cases.take(np.lexsort((-dataset.objects.areas[rows], np.append(scores, -np.inf)[nearest], is_repeat)))


def error_cases(evaluation: DetectionEvaluation) -> Cases:
    """The worst first: the two sides take turns, in proportion to their numbers."""
    alarms, confused = np.array(list(evaluation.working_decisions().confused.items()), np.int32).reshape(-1, 2).T
    sides = _false_alarms(evaluation, alarms, confused), _misses(evaluation, alarms, confused)
    shares = np.concatenate([np.arange(len(side.kinds)) / max(len(side.kinds), 1) for side in sides])
    columns: list[Array] = [np.concatenate(pair) for pair in zip(*sides, strict=True)]
    return Cases(*columns).take(np.argsort(shares, kind="stable"))


def _alarm_boxes(evaluation: DetectionEvaluation, rows: Rows) -> tuple[Boxes, Rows]:
    """With some room, since a point or a line overlaps nothing."""
    dataset = evaluation.dataset
    sides = dataset.objects.boxes.sides()
    room = np.median(sides) * (1 if dataset.geometry.matches_all else 1e-3) if sides.size else 1e-6
    corners = dataset.predictions.boxes.take(rows).xyxy() + room * np.array([-1, -1, 1, 1])
    return Boxes(corners, True), dataset.predictions.image[rows]


def _paired_alarms(new: DetectionEvaluation, rows: Rows, old: DetectionEvaluation, old_rows: Rows) -> tuple[Mask, Mask]:
    """Which false alarms have one of their class on the same spot in the other model. Each pairs once."""
    pairs = overlapping_boxes(
        _alarm_boxes(new, rows), _alarm_boxes(old, old_rows), new.dataset.image_count, _SAME_ALARM_IOU
    )
    labels = np.array([new.class_places.get(name, -1) for name in old.classes])[old.dataset.predictions.label[old_rows]]
    order = np.argsort(-pairs.iou, kind="stable")
    order = order[(new.dataset.predictions.label[rows][pairs.first] == labels[pairs.second])[order]]
    ours, theirs = np.zeros(len(rows), bool), np.zeros(len(old_rows), bool)
    for first, second in zip(pairs.first[order].tolist(), pairs.second[order].tolist(), strict=True):
        if not (ours[first] or theirs[second]):
            ours[first] = theirs[second] = True
    return ours, theirs


def shared_cases(
    new: DetectionEvaluation, cases: Cases, old: DetectionEvaluation, old_cases: Cases
) -> tuple[Mask, Mask]:
    """For each model's cases, whether the other model makes the same error."""
    ours, theirs = np.empty(len(cases.kinds), bool), np.empty(len(old_cases.kinds), bool)
    alarms, old_alarms = ~cases.is_miss, ~old_cases.is_miss
    ours[alarms], theirs[old_alarms] = _paired_alarms(
        new, cases.predictions[alarms], old, old_cases.predictions[old_alarms]
    )
    missed, old_missed = objects_in_baseline(new, old)[cases.objects[~alarms]], old_cases.objects[~old_alarms]
    ours[~alarms], theirs[~old_alarms] = np.isin(missed, old_missed), np.isin(old_missed, missed)
    return ours, theirs
