"""From what the caller gave to a data set, keeping what is needed to read it another way."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from hitmiss.core.errors import InputError, option
from hitmiss.core.findings import Finding
from hitmiss.core.options import signature_parts
from hitmiss.readers.detection_options import ReadingOptions
from hitmiss.readers.formats.recognise import is_per_image, read_side
from hitmiss.readers.infer.settle import settle_boxes, settle_numbering
from hitmiss.readers.join.assembly import Placement, assemble, check_numbers
from hitmiss.readers.join.chosen_classes import chosen_classes, with_lacking_class
from hitmiss.readers.join.classes import ClassJoin, join_classes
from hitmiss.readers.join.conditions import ignored_objects, with_field_conditions, with_geometric_conditions
from hitmiss.readers.join.image_sizes import with_folder
from hitmiss.readers.join.images import ImageJoin, join_images, with_image_offset
from hitmiss.readers.join.shapes import upright, with_copies, with_geometry
from hitmiss.readers.side import Side
from hitmiss.tasks.detection.conditions import SIZES
from hitmiss.tasks.detection.dataset import Dataset
from hitmiss.tasks.detection.geometry.boxes import XYXY
from hitmiss.tasks.detection.geometry.points import POINT
from hitmiss.tasks.detection.geometry.rotated import ROTATED


class Joined(NamedTuple):
    dataset: Dataset
    truth: Side
    predictions: Side
    placement: Placement
    classes: ClassJoin
    options: ReadingOptions
    findings: tuple[Finding, ...]

    @property
    def settings(self) -> dict[str, object]:
        """How the input was read, for the signature."""
        options = self.options
        true, predicted = (
            side.box_format if options.geometry.is_boxes else stated if stated and stated.angle else None
            for side, stated in ((self.truth, options.truth_boxes), (self.predictions, options.boxes))
        )
        settled = replace(options, truth_boxes=true, boxes=predicted)
        return {"geometry": options.geometry.name} | signature_parts(settled)


class ReadTruth:
    """A truth that is read only once for each geometry, however many models share it."""

    def __init__(self, given: Any) -> None:
        self._given, self._sides = given, dict[str, list[Side]]()

    def sides(self, options: ReadingOptions) -> list[Side]:
        if options.geometry.name not in self._sides:
            self._sides[options.geometry.name] = read_side(self._given, options)
        return self._sides[options.geometry.name]


def fitted(options: ReadingOptions, truth: Side, predictions: Side) -> ReadingOptions:
    """With the geometry that the input has, unless the caller stated one."""
    telling = predictions if len(predictions.label) else truth
    geometry = (
        POINT if truth.has_points or predictions.has_points else ROTATED if telling.is_rotated else options.geometry
    )
    options = options if options.is_geometry_stated else replace(options, geometry=geometry)
    if options.excluded is not None and not options.geometry.matches_all:
        raise InputError(f"{option('excluded')} is for points. Among boxes, mark regions to ignore as iscrowd.")
    return options


def _load_arrays(truth: Any, predictions: Any, options: ReadingOptions) -> Joined:
    from hitmiss.readers.formats.arrays import read_arrays
    from hitmiss.readers.formats.entries import as_entries, paired_ids

    true_entries, entries = (
        as_entries(truth, "truth", options.geometry),
        as_entries(predictions, "predictions", options.geometry),
    )
    true_ids, ids = paired_ids(true_entries, entries)
    # Arrays on both sides come from one program, so one format serves both.
    options = replace(options, truth_boxes=options.truth_boxes or options.boxes or XYXY)
    objects, found = read_arrays(true_entries, true_ids, False, options), read_arrays(entries, ids, True, options)
    return join([objects], [found], fitted(options, objects, found))


def load(truth: Any, predictions: Any, options: ReadingOptions) -> Joined:
    if is_per_image(truth) and is_per_image(predictions):
        return _load_arrays(truth, predictions, options)
    shared = truth if isinstance(truth, ReadTruth) else ReadTruth(truth)
    truths = shared.sides(options)
    readings = read_side(predictions, options, truths[0])
    options = fitted(options, truths[0], readings[0])
    # Beside its upright boxes, the truth may have polygons that only a rotated geometry asks for.
    return join(truths if truths[0].is_rotated or truths[0].has_points else shared.sides(options), readings, options)


def _with_shapes(
    truths: list[Side], readings: list[Side], placement: Placement, images: ImageJoin, options: ReadingOptions
) -> tuple[Side, Side, list[Finding]]:
    """Where a side's layout is open, upright boxes settle it first."""
    truth, predictions, findings = truths[0], readings[0], list[Finding]()
    if len(truths) > 1 or len(readings) > 1:
        true, predicted, findings = settle_boxes(list(map(upright, truths)), list(map(upright, readings)), placement)
        truth, predictions = true if len(truths) > 1 else truth, predicted if len(readings) > 1 else predictions
    places = images.prediction_places.take(predictions.image)
    return *with_geometry(truth, predictions, placement, places, options), findings


def join(truths: list[Side], readings: list[Side], options: ReadingOptions, is_whole: bool = True) -> Joined:
    """Each list has a side for every way in which its file can be read. A part of the input may share no class."""
    truths, readings = ([with_field_conditions(side, options) for side in sides] for sides in (truths, readings))
    if options.image_offset:
        readings = [with_image_offset(side, options.image_offset) for side in readings]
    if options.images is not None:
        truths = [with_folder(side, options.images) for side in truths]
    if options.hierarchy or options.image_labels:
        from hitmiss.readers.formats.open_images import with_open_images_files

        truths = [with_open_images_files(side, options) for side in truths]
    if not truths[0].images.ids:
        raise InputError(f"{truths[0].name} has no images, so there is nothing to evaluate.")
    for side in (truths[0], readings[0]):
        check_numbers(side)
    if options.geometry.is_boxes:
        truths, readings = list(map(upright, truths)), list(map(upright, readings))
    images = join_images(truths[0], readings[0], options)
    placement = Placement(truths[0], readings[0], images, options.image_size)
    if options.geometry.is_boxes or truths[0].shapes is not None:
        truth, predictions, box_findings = settle_boxes(truths, readings, placement)
    else:
        truth, predictions, box_findings = _with_shapes(truths, readings, placement, images, options)
    if options.objects or options.only_predictions:
        sizes = np.vstack([placement.images_for(truth, predictions).sizes, [[1, 1]]])
        truth = with_geometric_conditions(truth, options, sizes, placement.object_image)
        predictions = with_geometric_conditions(
            predictions, options, sizes, images.prediction_places[predictions.image]
        )
        placement = Placement(truth, predictions, images, options.image_size)
    if options.geometry.matches_all:
        predictions = with_copies(truth, predictions, placement, images)
        placement = Placement(truth, predictions, images, options.image_size)
    classes_matter = options.only_classes is not None or not options.class_agnostic
    predictions, class_findings = (
        settle_numbering(truth, predictions, placement, options) if classes_matter else (predictions, [])
    )
    # The side of bare boxes takes the other's numbers as they are.
    joining = options if truth.has_classes and predictions.has_classes else replace(options, class_offset=None)
    truth, predictions = with_lacking_class(truth, predictions, options)
    classes = join_classes(truth, predictions, joining, is_whole and classes_matter)
    if options.only_classes is not None or options.class_agnostic:
        truth, predictions, classes = chosen_classes(truth, predictions, classes, options, is_whole)
        placement = Placement(truth, predictions, images, options.image_size)
    findings = (
        *truth.findings,
        *predictions.findings,
        *images.findings,
        *box_findings,
        *class_findings,
        *classes.findings,
        *ignored_objects(truth, options),
    )
    findings = tuple(one for one in findings if classes_matter or one.code != "classes-unread")
    dataset = assemble(truth, predictions, placement, classes, options.geometry)
    sized = tuple(one for one in options.objects or () if one.name.lower() in SIZES)
    dataset = replace(dataset, size_conditions=sized) if sized else dataset
    return Joined(dataset, truth, predictions, placement, classes, options, tuple(dict.fromkeys(findings)))
