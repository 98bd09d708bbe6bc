"""Checked truth and predictions, in columns, over one list of images and one of classes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hitmiss import _native
from hitmiss.core import threads
from hitmiss.core.arrays import Array, Floats, Longs, Mask, Rows
from hitmiss.core.keys import Key
from hitmiss.core.sorting import Groups, group_rows
from hitmiss.tasks.detection.conditions import Condition
from hitmiss.tasks.detection.geometry.boxes import Boxes
from hitmiss.tasks.detection.geometry.shapes import Geometry, Spent
from hitmiss.tasks.detection.protocols import Protocol

# Bits of `Objects.flags`; mirrored in native/coco_records.hpp. An object may be without labelled keypoints; a
# copy of another under a class higher in a hierarchy; excused by its format; known to repeat no other; or
# failing the caller's conditions.
CROWD, DIFFICULT, IGNORE, UNLABELLED, INHERITED, EXCUSED, DISTINCT, LEFT_OUT = 1, 2, 4, 8, 16, 32, 64, 128
# A prediction's partners beyond this many are too poor to matter for any analysis.
_MOST_PAIRS_EACH = 32
# A size beyond this is taken as unknown.
_LARGEST_SIDE = 2**53


def pair_keys(image: Array, label: Array) -> Longs:
    """One number for each pair of an image and a class."""
    return np.asarray(image.astype(np.int64) << 32 | label)


class ImageLabels(NamedTuple):
    """What is known of whole images, as `pair_keys`."""

    verified: Longs  # checked for, whether present or not
    not_exhaustive: Longs
    federated: bool  # from LVIS' lists

    def renumbered(self, places: Rows) -> "ImageLabels":
        """`places` has each image's new place, or -1."""
        verified, not_exhaustive = (pair_keys(places[keys >> 32], keys & 0xFFFFFFFF) for keys in self[:2])
        return ImageLabels(verified[verified >= 0], not_exhaustive[not_exhaustive >= 0], self.federated)


class Images(NamedTuple):
    ids: Sequence[Key]  # the file stem where there is no id
    names: Sequence[str | None]
    sizes: Floats  # width and height; NaN where unknown
    fields: Sequence[Mapping[str, object]]
    files: Sequence[str | None]  # where the picture is on disk

    @staticmethod
    def of(
        ids: Sequence[Key],
        names: Sequence[str | None] | None = None,
        sizes: Sequence[tuple[float, float]] | Floats | None = None,
        fields: Sequence[Mapping[str, object]] | None = None,
        files: Sequence[str | None] | None = None,
    ) -> "Images":
        known = np.full((len(ids), 2), np.nan) if sizes is None else np.array(sizes, np.float64).reshape(-1, 2)
        if sizes is not None:
            known[~((known > 0) & (known < _LARGEST_SIDE)).all(axis=1)] = np.nan
        return Images(ids, names or [None] * len(ids), known, fields or [{}] * len(ids), files or [None] * len(ids))

    def take(self, places: list[int]) -> "Images":
        if places == list(range(len(self.ids))):
            return self
        return Images(
            [self.ids[place] for place in places],
            [self.names[place] for place in places],
            self.sizes[places],
            [self.fields[place] for place in places],
            [self.files[place] for place in places],
        )

    @staticmethod
    def joined(parts: Sequence["Images"]) -> "Images":
        return Images(
            [key for part in parts for key in part.ids],
            [name for part in parts for name in part.names],
            np.concatenate([part.sizes for part in parts]),
            [fields for part in parts for fields in part.fields],
            [file for part in parts for file in part.files],
        )

    def title(self, place: int) -> Key:
        return self.names[place] or self.ids[place]


class Objects(NamedTuple):
    image: Rows
    label: Rows
    boxes: Boxes
    areas: Floats
    flags: NDArray[np.uint8]

    def take(self, rows: Array) -> "Objects":
        return Objects(self.image[rows], self.label[rows], self.boxes.take(rows), self.areas[rows], self.flags[rows])


class Predictions(NamedTuple):
    image: Rows
    label: Rows
    boxes: Boxes
    scores: Floats
    score_type: str

    def take(self, rows: Array) -> "Predictions":
        return Predictions(
            self.image[rows], self.label[rows], self.boxes.take(rows), self.scores[rows], self.score_type
        )


class Census(NamedTuple):
    """How many there are. Those of parts add up."""

    objects: Longs  # of each class
    predictions: Longs
    flags: Longs  # objects with each combination


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """`images` are in the order that decides tied scores.

    Boxes stay fractions on an image of unknown size. Areas need every box `in_pixels`; adding a pixel to each
    side needs only `pairs_in_pixels`, on the images that have both objects and predictions.
    """

    images: Images
    classes: tuple[str, ...]
    objects: Objects
    predictions: Predictions
    in_pixels: bool = True
    pairs_in_pixels: bool = True
    frequencies: Mapping[str, str] = field(default_factory=dict)  # LVIS' r, c or f for each class
    image_labels: ImageLabels | None = None
    is_ordered: bool = True  # the predictions have an order of their own, as in a file
    lists_images: bool = True  # also those without objects
    size_conditions: tuple[Condition, ...] = ()  # that the objects had to meet
    ties: str = "image"  # as in a protocol

    def under(self, protocol: Protocol) -> "Dataset":
        """With the protocol's way to compare its shapes, and to rank equal scores."""
        measure, ties = getattr(protocol, self.geometry.rule, ""), protocol.ties if self.is_ordered else "image"
        if (measure, ties) == (self.objects.boxes.measure, self.ties):
            return self
        boxes = self.objects.boxes._replace(measure=measure)
        if self.geometry.adjusted and self.has_shapes:
            boxes = boxes._replace(shapes=self.geometry.adjusted(boxes.shapes, self._touching_objects, measure))
        return replace(
            self,
            objects=self.objects._replace(boxes=boxes),
            predictions=self.predictions._replace(boxes=self.predictions.boxes._replace(measure=measure)),
            ties=ties,
        )

    def _touching_objects(self) -> tuple[Rows, Rows]:
        """By their boxes, in both orders. Crowds are no objects here."""
        rows = np.flatnonzero(self.objects.flags & CROWD == 0).astype(np.int32)
        side = self.objects.boxes._replace(shapes=None), group_rows(self.objects.image, self.image_count, rows)
        return _pairs(side, side, 1e-12, 0, most=len(rows))[:2]

    @property
    def geometry(self) -> Geometry:
        return self.objects.boxes.geometry

    @property
    def copies(self) -> Mask | bool:
        """The predictions that only repeat another, so that it can hit a second object."""
        return getattr(self.predictions.boxes.shapes, "is_copy", False)

    @property
    def has_shapes(self) -> bool:
        return not isinstance(self.objects.boxes.shapes, Spent)

    @property
    def is_federated(self) -> bool:
        return self.image_labels is not None and self.image_labels.federated

    def on_images(self, images: Rows) -> tuple["Dataset", Array, Array]:
        """With the rows of the objects and of the predictions that it keeps."""
        places = np.full(self.image_count, -1, np.int32)
        places[images] = np.arange(len(images))
        true_rows, rows = (np.flatnonzero(places[side.image] >= 0) for side in (self.objects, self.predictions))
        objects, predictions = self.objects.take(true_rows), self.predictions.take(rows)
        kept = replace(
            self,
            images=self.images.take(images.tolist()),
            image_labels=self.image_labels and self.image_labels.renumbered(places),
            objects=objects._replace(image=places[objects.image]),
            predictions=predictions._replace(image=places[predictions.image]),
        )
        return kept, true_rows, rows

    @property
    def image_count(self) -> int:
        return len(self.images.ids)

    @cached_property
    def census(self) -> Census:
        objects = np.bincount(self.objects.label, minlength=len(self.classes))
        return Census(objects, np.diff(self.ranked[0].starts), np.bincount(self.objects.flags, minlength=256))

    @cached_property
    def objects_by_image(self) -> Groups:
        return group_rows(self.objects.image, self.image_count)

    @cached_property
    def predictions_by_image(self) -> Groups:
        return group_rows(self.predictions.image, self.image_count)

    def overlapping(self, predictions: Mask, objects: Mask, least: float, padding: float) -> "Pairs":
        """Every pair of the marked predictions and objects with an IoU of `least` or more, whatever their classes."""
        predicted, true = (
            group_rows(side.image, self.image_count, np.flatnonzero(marks).astype(np.int32))
            for side, marks in ((self.predictions, predictions), (self.objects, objects))
        )
        return _pairs((self.predictions.boxes, predicted), (self.objects.boxes, true), least, padding)

    @cached_property
    def ranked(self) -> tuple[Groups, NDArray[np.uint8]]:
        """Each class's predictions in falling score, and which of them equal the one before."""
        order = self.predictions_by_image.rows if self.ties == "image" else None
        by_class = group_rows(self.predictions.label, len(self.classes), order)
        tied, scores = np.empty(len(by_class.rows), np.uint8), self.predictions.scores
        threads.over_groups(
            lambda first, last: _native.rank_groups(*by_class, first, last, scores, tied), by_class.starts
        )
        return by_class, tied


class Pairs(NamedTuple):
    """Overlapping boxes: a row of the first side, a row of the second, and their IoU."""

    first: Rows
    second: Rows
    iou: Floats


def _pairs(
    first: tuple[Boxes, Groups],
    second: tuple[Boxes, Groups],
    least: float,
    padding: float,
    most: int = _MOST_PAIRS_EACH,
) -> Pairs:
    sides = first[0].native(), first[1], second[0].native(), second[1]
    return Pairs(*_native.overlapping_pairs(*sides, padding, least, most))


def overlapping_boxes(first: tuple[Boxes, Rows], second: tuple[Boxes, Rows], image_count: int, least: float) -> Pairs:
    """Every pair in one image with an IoU of `least` or more. Each side is its boxes and their images."""
    left, right = ((boxes, group_rows(image, image_count)) for boxes, image in (first, second))
    return _pairs(left, right, least, 0)
