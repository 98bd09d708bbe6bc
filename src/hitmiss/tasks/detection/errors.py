"""What a detector gets wrong, with the AP that mending each kind of error gains."""

from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from hitmiss.core.arrays import Array, Mask, Rows
from hitmiss.core.document import Cell, Document, Message, Number, Printed, Section, message
from hitmiss.core.export import plain
from hitmiss.core.keys import Key
from hitmiss.core.thresholds import Threshold
from hitmiss.core.wording import exact
from hitmiss.tasks.confusions import LISTED_IN_TABLES, Confused, confusion_section
from hitmiss.tasks.detection.accumulation import accumulate, mean_of_defined
from hitmiss.tasks.detection.dataset import Dataset
from hitmiss.tasks.detection.decisions import Decisions
from hitmiss.tasks.detection.evaluation import DetectionEvaluation
from hitmiss.tasks.detection.kinds import BACKGROUND, KINDS, MISSED, WRONG_CLASS, sorted_errors
from hitmiss.tasks.detection.label_faults import LabelFault, label_faults, listed_faults
from hitmiss.tasks.detection.matching import Lanes, Matches, Outcomes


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


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class DetectionErrors(Printed):
    """What a detector gets wrong, as `errors` returns it.

    Attributes
    ----------
    kinds : dict
        For each kind of error, its `count` among all predictions and the `ap_gain` if it alone were mended.
    iou, ap : float
        The IoU that they are judged at, and mAP there.
    threshold : float or tuple
        The lists are about the predictions that reach it.
    worst_images : list
        Each with `image`, `hits`, `false_alarms` and `missed`.
    confusions : list
        Each with `truth`, `predicted` and `count`.
    missing_labels : list
        Confident predictions on the background, each with `row`, `image`, `label`, `score` and `box`.
    label_faults : list
        Where the labels are likelier wrong than the model, the surest first. Each has its `fault` (`missing`,
        `wrong_class` or `repeated`), `image`, `label`, the `suggested` class, the model's `score` and `box`.

    Examples
    --------
    >>> import hitmiss as hm
    >>> truth = [{"boxes": [[0, 0, 9, 9]], "labels": ["cat"]}]
    >>> found = [{"boxes": [[0, 0, 9, 3]], "labels": ["cat"], "scores": [0.2]}]
    >>> hm.errors(hm.detection(truth, found)).kinds["localisation"]
    ErrorKind(count=1, ap_gain=1.0)
    """

    iou: float
    ap: float
    kinds: dict[str, ErrorKind]
    threshold: Threshold
    worst_images: list[ImageErrors]
    confusions: list[Confused]
    missing_labels: list[Suspect]
    label_faults: list[LabelFault]
    _scope: Message

    def to_dict(self) -> dict[str, Any]:
        """As JSON has it.

        Returns
        -------
        dict
            Plain values, with None for an undefined one.

        Examples
        --------
        >>> import hitmiss as hm
        >>> truth = [{"boxes": [[0, 0, 9, 9], [20, 20, 29, 29]], "labels": ["cat", "cat"]}]
        >>> found = [{"boxes": [[0, 0, 9, 9], [50, 50, 59, 59]], "labels": ["cat", "cat"], "scores": [0.9, 0.2]}]
        >>> result = hm.detection(truth, found, protocol="voc12")
        >>> hm.errors(result).to_dict()["kinds"]["missed"]
        {'count': 1, 'ap_gain': 0.5}
        """
        document = {
            "iou": self.iou,
            "ap": self.ap,
            "kinds": {name: asdict(kind) for name, kind in self.kinds.items()},
            "threshold": self.threshold,
            "worst_images": [one._asdict() for one in self.worst_images],
            "confusions": list(map(asdict, self.confusions)),
            "missing_labels": [one._asdict() for one in self.missing_labels],
            "label_faults": [one._asdict() for one in self.label_faults],
        }
        return dict(plain(document))

    def _document(self) -> Document:
        kinds: list[list[Cell]] = [
            [message(f"kinds.{name}"), Number(kind.count, "count"), Number(kind.ap_gain)]
            for name, kind in self.kinds.items()
        ]
        worst: list[list[Cell]] = [
            [str(one.image), *(Number(count, "count") for count in one[1:])]
            for one in self.worst_images[:LISTED_IN_TABLES]
        ]
        suspects: list[list[Cell]] = [
            [str(one.image), one.label, Number(one.score), _box_text(one.box)]
            for one in self.missing_labels[:LISTED_IN_TABLES]
        ]
        faults: list[list[Cell]] = [
            [str(one.image), message(f"faults.{one.fault}"), one.label or "", one.suggested or "", _box_text(one.box)]
            for one in self.label_faults[:LISTED_IN_TABLES]
        ]
        title, counts = (
            message("errors_at", iou=exact(self.iou), ap=Number(self.ap)),
            ("hits", "false_alarms", "missed"),
        )
        sections = [
            Section("kinds", title, ["", message("count"), message("gain_if_mended")], kinds, [message("kinds_note")]),
            Section(
                "worst_images",
                message("worst_images_at", scope=self._scope),
                ["", *map(message, counts)],
                worst,
                corner=message("image"),
            ),
            confusion_section(self.confusions),
            Section(
                "missing_labels",
                message("missing_labels"),
                list(map(message, ("image", "class", "score", "box"))),
                suspects,
            ),
            Section(
                "label_faults",
                message("label_faults"),
                list(map(message, ("image", "kind", "labelled", "suggested", "box"))),
                faults,
            ),
        ]
        return [section for section in sections if section.rows]


def _box_text(box: tuple[float, ...]) -> str:
    return ", ".join(f"{value:.{0 if max(box) > 2 else 3}f}" for value in box)


def _mean_ap(evaluation: DetectionEvaluation, dataset: Dataset, hit: Mask, counted: Mask, to_find: Mask) -> float:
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
    return float(mean_of_defined(accumulate(matches, dataset.ranked[0], positives, evaluation.protocol).ap[:, 0, 0]))


def _gains(
    evaluation: DetectionEvaluation, outcomes: Outcomes, kinds: Array, targets: Rows
) -> tuple[float, dict[str, ErrorKind]]:
    dataset, (hit, counted, *_, to_find) = evaluation.dataset, outcomes
    unfound = to_find.copy()
    unfound[outcomes.partners[hit]] = False
    # Of the errors aimed at an object that nothing found, the most confident would find it if mended.
    aimed = np.flatnonzero(targets >= 0)
    aimed = aimed[unfound[targets[aimed]]]
    aimed = aimed[np.argsort(-dataset.predictions.scores[aimed], kind="stable")]
    finders = aimed[np.unique(targets[aimed], return_index=True)[1]]
    unfound[targets[finders]] = False
    base, gains = _mean_ap(evaluation, dataset, hit, counted, to_find), {}
    for kind, name in enumerate(KINDS):
        mended, rows = dataset, finders[kinds[finders] == kind]
        now_hit, now_counted = hit.copy(), counted & (kinds != kind)
        now_hit[rows] = now_counted[rows] = True
        if kind == WRONG_CLASS:
            labels = dataset.predictions.label.copy()
            labels[rows] = dataset.objects.label[targets[rows]]
            mended = replace(dataset, predictions=dataset.predictions._replace(label=labels))
        ap = _mean_ap(evaluation, mended, now_hit, now_counted, to_find & ~unfound if kind == MISSED else to_find)
        gains[name] = ErrorKind(
            int(np.count_nonzero(unfound if kind == MISSED else kinds == kind)), max(ap - base, 0.0)
        )
    return base, gains


def worst_images(decisions: Decisions, most: int) -> dict[int, ImageErrors]:
    """By their places in the data set."""
    dataset, predictions = decisions.dataset, decisions.dataset.predictions
    sides = ((predictions, decisions.hits), (predictions, decisions.false_alarms), (dataset.objects, decisions.missed))
    counts = np.column_stack([np.bincount(side.image[chosen], minlength=dataset.image_count) for side, chosen in sides])
    wrong = counts[:, 1:].sum(axis=1)
    worst = np.lexsort((counts[:, 0], -wrong))[: min(most, np.count_nonzero(wrong))].tolist()
    return {place: ImageErrors(dataset.images.title(place), *counts[place].tolist()) for place in worst}


def detection_errors(evaluation: DetectionEvaluation, iou: float | None, most: int) -> DetectionErrors:
    dataset, outcomes = evaluation.dataset, evaluation.outcomes(iou)
    decisions = evaluation.working_decisions(iou)
    kinds, targets = (found := sorted_errors(evaluation, iou)).kinds, found.targets
    ap, gains = _gains(evaluation, outcomes, kinds, targets)
    objects, predictions, title = dataset.objects, dataset.predictions, dataset.images.title

    pairs = [(objects.label[target], predictions.label[alarm]) for alarm, target in decisions.confused.items()]
    cells, times = np.unique(np.array(pairs, np.int64).reshape(-1, 2), axis=0, return_counts=True)
    suspects = np.flatnonzero(decisions.false_alarms & (kinds == BACKGROUND))
    suspects = suspects[np.argsort(-predictions.scores[suspects], kind="stable")[:most]]
    return DetectionErrors(
        iou=decisions.iou,
        ap=ap,
        kinds=gains,
        threshold=decisions.threshold,
        worst_images=list(worst_images(decisions, most).values()),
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
        label_faults=listed_faults(dataset, label_faults(evaluation, iou), most),
        _scope=decisions.scope("within"),
    )
