"""The images with likely faults in their labels: what is labelled on each, and what the model suggests."""

import os
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hitmiss.core.arrays import Floats
from hitmiss.core.errors import InputError, option
from hitmiss.core.wording import quoted
from hitmiss.present.outlines import PERSON_KEYPOINTS
from hitmiss.present.pictures import frames_of
from hitmiss.readers.files import common_folder, name_within
from hitmiss.tasks.detection.dataset import CROWD, INHERITED, Images
from hitmiss.tasks.detection.evaluation import DetectionEvaluation
from hitmiss.tasks.detection.geometry.boxes import Boxes
from hitmiss.tasks.detection.label_faults import FAULTS, label_faults

_PAIRED_PARTS = ("eye", "ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle")


class Region(NamedTuple):
    label: str
    boxes: Boxes  # this one alone
    scale: Floats  # to pixels
    is_crowd: bool = False
    fault: str = ""
    suggested: str = ""
    score: float | None = None

    def rectangle(self) -> tuple[float, float, float, float, float]:
        """In pixels: left, top, width and height before it is turned about its centre, and degrees clockwise."""
        corners = getattr(self.boxes.shapes, "rectangles", None)
        if corners is None:
            left, top, width, height = (self.boxes.xywh()[0] * np.tile(self.scale, 2)).tolist()
            return left, top, width, height, 0.0
        first, second, third, _ = (corners[0] * self.scale) @ np.array([1, 1j])
        centre, width, height = (first + third) / 2, float(abs(second - first)), float(abs(third - second))
        angle = float(np.angle(second - first, deg=True)) % 180
        return float(centre.real) - width / 2, float(centre.imag) - height / 2, width, height, angle


class Doubted(NamedTuple):
    """An image."""

    name: str
    address: str  # the picture's path, from the folder above that of all pictures
    width: int
    height: int
    labels: list[Region]
    suggestions: list[Region]


def keypoint_names(evaluation: DetectionEvaluation) -> list[str]:
    """Empty for other geometries."""
    boxes = evaluation.dataset.objects.boxes
    count = getattr(boxes.shapes, "points", np.empty((0, 0))).shape[1]
    if count == PERSON_KEYPOINTS:
        return ["nose", *(f"{side}_{part}" for part in _PAIRED_PARTS for side in ("left", "right"))]
    return [f"point_{number}" for number in range(1, count + 1)]


def _file_names(images: Images, places: list[int]) -> Iterator[tuple[str, str]]:
    folder = common_folder(filter(None, images.files))
    for place in places:
        path = images.files[place]
        name = name_within(path, folder) if path else images.names[place]
        name = name or f"{images.ids[place]}.jpg"
        yield name, f"{os.path.basename(folder) or 'images'}/{name}"


def doubted_images(evaluation: DetectionEvaluation, images: Images) -> list[Doubted]:
    """That with the surest fault first."""
    dataset, faults = evaluation.dataset, label_faults(evaluation)
    objects, predictions, classes = dataset.objects, dataset.predictions, dataset.classes
    if dataset.geometry.matches_all:
        raise InputError(
            "Faults in the labels can be saved for boxes, rotated boxes, masks and keypoints, not for points."
        )
    of_objects, of_predictions, in_order = {}, {}, dict[int, None]()
    for kind, target, row in zip(*(column.tolist() for column in faults), strict=True):
        suggested, score = (classes[predictions.label[row]], float(predictions.scores[row])) if row >= 0 else ("", None)
        of_objects[target] = of_predictions[row] = FAULTS[kind], suggested, score
        in_order[int(predictions.image[row] if row >= 0 else objects.image[target])] = None
    places = list(in_order)
    frames, found = frames_of(dataset, images, np.array(places, np.int64)), []
    for place, (name, address) in zip(places, _file_names(images, places), strict=True):
        if not frames.is_known[place]:
            raise InputError(
                f"Labelling tools need the size of {quoted(name)}. Give {option('images')} or {option('image_size')}."
            )
        scale, rows = frames.scales[place], dataset.objects_by_image.of(place)
        labels = [
            Region(
                classes[objects.label[row]],
                objects.boxes.take(np.array([row])),
                scale,
                bool(objects.flags[row] & CROWD),
                *of_objects.get(row, ()),
            )
            for row in rows[objects.flags[rows] & INHERITED == 0].tolist()
        ]
        suggestions = [
            Region(
                classes[predictions.label[row]],
                predictions.boxes.take(np.array([row])),
                scale,
                False,
                *of_predictions[row],
            )
            for row in dataset.predictions_by_image.of(place).tolist()
            if row in of_predictions
        ]
        width, height = frames.sizes[place].round().astype(int).tolist()
        found.append(Doubted(name, address, width, height, labels, suggestions))
    return found
