"""Sorts a detector's errors into the six kinds of TIDE (Bolya et al., 2020), with the AP that mending each gains."""

from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from hitmiss.analysis.confusions import LISTED_IN_TABLES, Confused, confusion_section
from hitmiss.core.arrays import Array, Mask, Rows
from hitmiss.core.export import plain
from hitmiss.core.keys import Key
from hitmiss.core.summary import Printed, Section
from hitmiss.core.thresholds import Threshold
from hitmiss.core.wording import amount, decimal, exact, printable
from hitmiss.detectors.accumulation import accumulate, mean_of_defined
from hitmiss.detectors.counts import Decisions
from hitmiss.detectors.dataset import Dataset, Pairs
from hitmiss.detectors.matching import HIGHEST_IOU, Lanes, Matches, Outcomes
from hitmiss.detectors.result import DetectionResult

KINDS = {
    "wrong_class": "Wrong class",
    "localisation": "Poor localisation",
    "both": "Class and place wrong",
    "duplicate": "Duplicate",
    "background": "Background",
    "missed": "Not found",
}
_WRONG_CLASS, _LOCALISATION, _BOTH, _DUPLICATE, _BACKGROUND, _MISSED = range(6)
# A prediction that overlaps no object by more than this is on the background.
_BACKGROUND_IOU = 0.1


@dataclass(frozen=True)
class ErrorKind:
    count: int
    ap_gain: float


class ImageErrors(NamedTuple):
    image: Key
    hits: int
    false_alarms: int
    missed: int


class Suspect(NamedTuple):
    """`row` is the prediction's place in the input, from 0; `box` is xyxy."""

    row: int
    image: Key
    label: str
    score: float
    box: tuple[float, ...]

    @property
    def _box_text(self) -> str:
        return ", ".join(f"{value:.{0 if max(self.box) > 2 else 3}f}" for value in self.box)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class DetectionErrors(Printed):
    """`kinds` is about all predictions. The lists are about those that reach `threshold`."""

    iou: float
    ap: float
    kinds: dict[str, ErrorKind]
    threshold: Threshold
    worst_images: list[ImageErrors]
    confusions: list[Confused]
    missing_labels: list[Suspect]
    _worst_places: list[int]
    _decisions: Decisions

    def to_dict(self) -> dict[str, Any]:
        document = {
            "iou": self.iou,
            "ap": self.ap,
            "kinds": {name: asdict(kind) for name, kind in self.kinds.items()},
            "threshold": self.threshold,
            "worst_images": [one._asdict() for one in self.worst_images],
            "confusions": list(map(asdict, self.confusions)),
            "missing_labels": [one._asdict() for one in self.missing_labels],
        }
        return dict(plain(document))

    def _sections(self) -> list[Section]:
        at, most = self._decisions.title.replace("At", "at", 1), LISTED_IN_TABLES
        kinds = [[KINDS[name], amount(kind.count), decimal(kind.ap_gain)] for name, kind in self.kinds.items()]
        worst = [[printable(one.image), *map(amount, one[1:])] for one in self.worst_images[:most]]
        suspects = [
            [printable(one.image), printable(one.label), decimal(one.score), one._box_text]
            for one in self.missing_labels[:most]
        ]
        sections = [
            Section(
                f"Errors at IoU {exact(self.iou)}, where mAP is {decimal(self.ap)}",
                ["", "Count", "mAP gained if mended"],
                kinds,
                note="These count every prediction, however low its score.",
            ),
            Section(f"Worst images, {at}", ["", "Hits", "False alarms", "Missed"], worst),
            confusion_section(self.confusions),
            Section(
                "Confident predictions where nothing is labelled",
                ["Image", "Class", "Score", "Box (xyxy)"],
                suspects,
                "<<",
            ),
        ]
        return [section for section in sections if section.rows]


def _best(pairs: Pairs, chosen: Mask, count: int) -> tuple[Array, Rows]:
    """For each prediction, its highest overlap among the `chosen` pairs, and with which object."""
    overlaps, objects = np.zeros(count), np.full(count, -1, np.int32)
    # A prediction's pairs come best first.
    best = np.flatnonzero(chosen)
    best = best[np.diff(pairs.first[best], prepend=-1) != 0]
    overlaps[pairs.first[best]], objects[pairs.first[best]] = pairs.iou[best], pairs.second[best]
    return overlaps, objects


def _sort_errors(dataset: Dataset, outcomes: Outcomes, iou: float, padding: float) -> tuple[Array, Rows]:
    """Each prediction's kind of error, or -1; and the object that a wrong class or a poor box was aimed at."""
    predictions, wrong = dataset.predictions, outcomes.counted & ~outcomes.hit
    pairs = dataset.overlapping(wrong, outcomes.to_find, min(iou, _BACKGROUND_IOU), padding)
    same = predictions.label[pairs.first] == dataset.objects.label[pairs.second]
    (own, own_object), (other, other_object) = (_best(pairs, chosen, len(wrong)) for chosen in (same, ~same))
    tests = {
        -1: ~wrong,
        _LOCALISATION: (own >= _BACKGROUND_IOU) & (own < iou),
        _WRONG_CLASS: (other >= iou) & (other_object >= 0),
        _DUPLICATE: (own >= iou) & (own_object >= 0),
        _BACKGROUND: np.maximum(own, other) <= _BACKGROUND_IOU,
    }
    kinds = np.select(list(tests.values()), list(tests), _BOTH)
    return kinds, np.select([kinds == _LOCALISATION, kinds == _WRONG_CLASS], [own_object, other_object], np.int32(-1))


def _mean_ap(result: DetectionResult, dataset: Dataset, hit: Mask, counted: Mask, to_find: Mask) -> float:
    claims, count = np.column_stack([hit, ~counted]).astype(np.uint64), len(hit)
    matches = Matches(
        [Lanes(1, claims)],
        np.zeros(count, np.uint8),
        np.zeros(count, np.int32),
        to_find[None],
        np.empty(0, np.int32),
        np.empty(0),
    )
    positives = matches.positives(dataset.objects.label, len(dataset.classes))
    return float(mean_of_defined(accumulate(matches, dataset.ranked[0], positives, result._protocol).ap[:, 0, 0]))


def _gains(
    result: DetectionResult, outcomes: Outcomes, kinds: Array, targets: Rows
) -> tuple[float, dict[str, ErrorKind]]:
    dataset, (hit, counted, *_, to_find) = result._dataset, outcomes
    unfound = to_find.copy()
    unfound[outcomes.partners[hit]] = False
    # Of the errors aimed at an object that nothing found, the most confident would find it if mended.
    aimed = np.flatnonzero(targets >= 0)
    aimed = aimed[unfound[targets[aimed]]]
    aimed = aimed[np.argsort(-dataset.predictions.scores[aimed], kind="stable")]
    finders = aimed[np.unique(targets[aimed], return_index=True)[1]]
    unfound[targets[finders]] = False
    base, gains = _mean_ap(result, dataset, hit, counted, to_find), {}
    for kind, name in enumerate(KINDS):
        mended, rows = dataset, finders[kinds[finders] == kind]
        now_hit, now_counted = hit.copy(), counted & (kinds != kind)
        now_hit[rows] = now_counted[rows] = True
        if kind == _WRONG_CLASS:
            labels = dataset.predictions.label.copy()
            labels[rows] = dataset.objects.label[targets[rows]]
            mended = replace(dataset, predictions=dataset.predictions._replace(label=labels))
        ap = _mean_ap(result, mended, now_hit, now_counted, to_find & ~unfound if kind == _MISSED else to_find)
        gains[name] = ErrorKind(
            int(np.count_nonzero(unfound if kind == _MISSED else kinds == kind)), max(ap - base, 0.0)
        )
    return base, gains


def working_threshold(result: DetectionResult, iou: float | None = None) -> Threshold:
    """The result's own, or else the one with the best F1."""
    if result.threshold is not None:
        return result.threshold
    ranking = result._ranking(None, iou)
    candidates = ranking.hits.scores[::-1]
    return float(candidates[ranking.at(candidates).f1.argmax()]) if len(candidates) else 0.5


def detection_errors(result: DetectionResult, iou: float | None, most: int) -> DetectionErrors:
    dataset, outcomes = result._dataset, result._outcomes(iou)
    decisions = result._decide(working_threshold(result, iou), iou)
    kinds, targets = _sort_errors(dataset, outcomes, min(decisions.iou, HIGHEST_IOU), decisions.padding)
    ap, gains = _gains(result, outcomes, kinds, targets)
    objects, predictions, title = dataset.objects, dataset.predictions, dataset.images.title

    sides = ((predictions, decisions.hits), (predictions, decisions.false_alarms), (objects, decisions.missed))
    counts = np.column_stack([np.bincount(side.image[chosen], minlength=dataset.image_count) for side, chosen in sides])
    wrong = counts[:, 1:].sum(axis=1)
    worst = np.lexsort((counts[:, 0], -wrong))[: min(most, np.count_nonzero(wrong))].tolist()
    pairs = [(objects.label[target], predictions.label[alarm]) for alarm, target in decisions.confused.items()]
    cells, times = np.unique(np.array(pairs, np.int64).reshape(-1, 2), axis=0, return_counts=True)
    suspects = np.flatnonzero(decisions.false_alarms & (kinds == _BACKGROUND))
    suspects = suspects[np.argsort(-predictions.scores[suspects], kind="stable")[:most]]
    return DetectionErrors(
        iou=decisions.iou,
        ap=ap,
        kinds=gains,
        threshold=decisions.threshold,
        worst_images=[ImageErrors(title(place), *counts[place].tolist()) for place in worst],
        confusions=[
            Confused(dataset.classes[cells[place, 0]], dataset.classes[cells[place, 1]], int(times[place]))
            for place in np.argsort(-times, kind="stable")[:most]
        ],
        missing_labels=[
            Suspect(
                row,
                title(predictions.image[row]),
                dataset.classes[predictions.label[row]],
                float(predictions.scores[row]),
                tuple(box),
            )
            for row, box in zip(suspects.tolist(), predictions.boxes.take(suspects).xyxy().tolist(), strict=True)
        ],
        _worst_places=worst,
        _decisions=decisions,
    )
