"""Sorts a detector's wrong predictions into the kinds of TIDE (Bolya et al., 2020)."""

from typing import NamedTuple

import numpy as np

from hitmiss.core.arrays import Array, Floats, Mask, Rows
from hitmiss.tasks.detection.dataset import Pairs
from hitmiss.tasks.detection.evaluation import DetectionEvaluation
from hitmiss.tasks.detection.matching import HIGHEST_IOU

KINDS = ("wrong_class", "localisation", "both", "duplicate", "background", "missed")
WRONG_CLASS, LOCALISATION, BOTH, DUPLICATE, BACKGROUND, MISSED = range(6)
# A prediction that overlaps no object by more than this is on the background.
_BACKGROUND_IOU = 0.1


class Sorted(NamedTuple):
    """Beside the predictions."""

    kinds: Array  # -1 for what is no error
    nearest: Rows  # the object that decided the kind, or -1
    overlaps: Floats  # with that

    @property
    def targets(self) -> Rows:
        """The object that a wrong class or a poor place was aimed at."""
        return np.where((self.kinds == LOCALISATION) | (self.kinds == WRONG_CLASS), self.nearest, np.int32(-1))


def _best(pairs: Pairs, chosen: Mask, count: int) -> tuple[Array, Rows]:
    """For each prediction, its highest overlap among the `chosen` pairs, and with which object."""
    overlaps, objects = np.zeros(count), np.full(count, -1, np.int32)
    # A prediction's pairs come best first.
    best = np.flatnonzero(chosen)
    best = best[np.diff(pairs.first[best], prepend=-1) != 0]
    overlaps[pairs.first[best]], objects[pairs.first[best]] = pairs.iou[best], pairs.second[best]
    return overlaps, objects


def sorted_errors(evaluation: DetectionEvaluation, iou: float | None = None) -> Sorted:
    if ("kinds", iou) not in evaluation.kept:
        evaluation.kept["kinds", iou] = _sort(evaluation, evaluation.iou_in_use(iou))
    found: Sorted = evaluation.kept["kinds", iou]
    return found


def _sort(evaluation: DetectionEvaluation, iou: float) -> Sorted:
    dataset, outcomes = evaluation.dataset, evaluation.outcomes(iou)
    iou, padding = min(iou, HIGHEST_IOU), float(evaluation.protocol.inclusive_pixels)
    wrong = outcomes.counted & ~outcomes.hit
    pairs = dataset.overlapping(wrong, outcomes.to_find, min(iou, _BACKGROUND_IOU), padding)
    same = dataset.predictions.label[pairs.first] == dataset.objects.label[pairs.second]
    same_class, same_object = _best(pairs, same, len(wrong))
    other, other_object = _best(pairs, ~same, len(wrong))
    tests = {
        -1: ~wrong,
        LOCALISATION: (same_class >= _BACKGROUND_IOU) & (same_class < iou),
        WRONG_CLASS: (other >= iou) & (other_object >= 0),
        DUPLICATE: (same_class >= iou) & (same_object >= 0),
        BACKGROUND: np.maximum(same_class, other) <= _BACKGROUND_IOU,
    }
    kinds = np.select(list(tests.values()), list(tests), BOTH)
    by_class = [(kinds == LOCALISATION) | (kinds == DUPLICATE), (kinds == WRONG_CLASS) | (kinds == BOTH)]
    nearest = np.select(by_class, [same_object, other_object], np.int32(-1))
    return Sorted(kinds, nearest, np.select(by_class, [same_class, other], np.nan))
