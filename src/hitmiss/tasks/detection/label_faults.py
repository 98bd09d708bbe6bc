"""Where the labels are likelier wrong than the detector. docs/reports.md has the rules, and their record."""

from typing import NamedTuple

import numpy as np

from hitmiss.core.arrays import Array, Floats, Mask, Rows
from hitmiss.core.keys import Key
from hitmiss.tasks.detection.dataset import CROWD, EXCUSED, INHERITED, Dataset, overlapping_boxes
from hitmiss.tasks.detection.decisions import Decisions
from hitmiss.tasks.detection.evaluation import DetectionEvaluation

FAULTS = ("missing", "wrong_class", "repeated")
# A prediction is trusted if it scores like the upper two thirds of its class's hits,
_TRUSTED_QUANTILE = 1 / 3
# and if at least this share of the predictions that score so are hits.
_LEAST_PRECISION = 0.5
_ENOUGH_HITS = 10
# An unlabelled object may stand close to a labelled one, but a prediction that overlaps more is about that one.
_NEIGHBOUR_IOU, _MISSED_IOU, _INSIDE = 0.3, 0.1, 0.8
_REPEAT_IOU = 0.9


class Faults(NamedTuple):
    """The surest first. A missing label has no object, and a repeated one no prediction: -1."""

    kinds: Array  # places in FAULTS
    objects: Rows
    predictions: Rows


class LabelFault(NamedTuple):
    """`box` is xyxy: the label's or, where that is missing, the prediction's."""

    fault: str
    image: Key
    label: str | None
    suggested: str | None
    score: float | None
    box: tuple[float, ...]


def _trusted_from(scores: Floats, is_hit: Mask) -> float:
    if not is_hit.any():
        return np.inf
    bar = float(np.quantile(scores[is_hit], _TRUSTED_QUANTILE, method="lower"))
    return bar if is_hit[scores >= bar].mean() >= _LEAST_PRECISION else np.inf


def _trusted_alarms(decisions: Decisions) -> Mask:
    """A class with few hits goes by all classes together."""
    predictions, by_class = decisions.dataset.predictions, decisions.dataset.ranked[0]
    kept = decisions.hits | decisions.false_alarms
    bars = np.full(len(decisions.dataset.classes), _trusted_from(predictions.scores[kept], decisions.hits[kept]))
    for label in np.flatnonzero(decisions.per_class.tp >= _ENOUGH_HITS).tolist():
        rows = by_class.of(label)[kept[by_class.of(label)]]
        bars[label] = _trusted_from(predictions.scores[rows], decisions.hits[rows])
    return np.asarray(decisions.false_alarms & (predictions.scores >= bars[predictions.label]))


def _wrong_classes(decisions: Decisions, trusted: Mask) -> tuple[Rows, Rows]:
    """Objects and the predictions on them. To take most of a class for another is the model's habit."""
    dataset = decisions.dataset
    alarms, objects = np.array(list(decisions.confused.items()), np.int32).reshape(-1, 2).T
    true = dataset.objects.label[objects]
    pairs = true.astype(np.int64) * len(dataset.classes) + dataset.predictions.label[alarms]
    _, places, times = np.unique(pairs, return_inverse=True, return_counts=True)
    is_fault = trusted[alarms] & (times[places] <= np.maximum(decisions.per_class.tp[true], 1))
    return objects[is_fault], alarms[is_fault]


def _unlabelled(decisions: Decisions, trusted: Mask) -> Rows:
    """Predictions that are about no labelled object: not a poor try at one, a part of one, or a group."""
    dataset, is_apart = decisions.dataset, trusted.copy()
    objects, predictions = dataset.objects, dataset.predictions
    first, second, iou = dataset.overlapping(trusted, np.ones_like(decisions.missed), 1e-9, decisions.padding)
    ours, theirs = predictions.boxes.take(first).xyxy(), objects.boxes.take(second).xyxy()
    shared = (np.minimum(ours[:, 2:], theirs[:, 2:]) - np.maximum(ours[:, :2], theirs[:, :2])).clip(0).prod(axis=1)
    smaller = np.minimum(*((box[:, 2:] - box[:, :2]).prod(axis=1) for box in (ours, theirs)))
    is_near = (iou >= np.where(decisions.missed[second], _MISSED_IOU, _NEIGHBOUR_IOU)) | (shared >= _INSIDE * smaller)
    is_same = predictions.label[first] == objects.label[second]
    is_apart[first[(is_same & is_near) | (iou >= decisions.iou)]] = False
    return np.flatnonzero(is_apart).astype(np.int32)


def _repeats(decisions: Decisions) -> Rows:
    """Of two objects of one class on one spot, the one that was missed, or else the later."""
    dataset = decisions.dataset
    rows = np.flatnonzero(dataset.objects.flags & (CROWD | INHERITED | EXCUSED) == 0)
    if dataset.geometry.matches_all:
        return rows[:0].astype(np.int32)
    objects = dataset.objects.take(rows)
    side = objects.boxes, objects.image
    first, second, _ = overlapping_boxes(side, side, dataset.image_count, _REPEAT_IOU)
    ranks = rows + len(decisions.missed) * (decisions.missed | ~decisions.to_find)[rows]
    is_repeat = (objects.label[first] == objects.label[second]) & (ranks[first] > ranks[second])
    return np.unique(rows[first[is_repeat]]).astype(np.int32)


def label_faults(evaluation: DetectionEvaluation, iou: float | None = None) -> Faults:
    if ("label faults", iou) in evaluation.kept:
        known: Faults = evaluation.kept["label faults", iou]
        return known
    decisions, scores = evaluation.working_decisions(iou), evaluation.dataset.predictions.scores
    trusted, repeats = _trusted_alarms(decisions), _repeats(decisions)
    mislabelled, finders = _wrong_classes(decisions, trusted)
    unlabelled = _unlabelled(decisions, trusted)
    kinds = np.repeat([0, 1, 2], [len(unlabelled), len(finders), len(repeats)])
    objects = np.concatenate([np.full(len(unlabelled), -1), mislabelled, repeats]).astype(np.int32)
    predictions = np.concatenate([unlabelled, finders, np.full(len(repeats), -1)]).astype(np.int32)
    order = np.argsort(-np.append(scores, np.inf)[predictions], kind="stable")
    evaluation.kept["label faults", iou] = faults = Faults(kinds[order], objects[order], predictions[order])
    return faults


def listed_faults(dataset: Dataset, faults: Faults, most: int) -> list[LabelFault]:
    objects, predictions, listed = dataset.objects, dataset.predictions, []
    for kind, target, row in zip(*(column[:most].tolist() for column in faults), strict=True):
        side, place = (predictions, row) if target < 0 else (objects, target)
        listed.append(
            LabelFault(
                fault=FAULTS[kind],
                image=dataset.images.title(side.image[place]),
                label=None if target < 0 else dataset.classes[objects.label[target]],
                suggested=None if row < 0 else dataset.classes[predictions.label[row]],
                score=None if row < 0 else float(predictions.scores[row]),
                box=tuple(side.boxes.take(np.array([place])).xyxy()[0].tolist()),
            )
        )
    return listed
