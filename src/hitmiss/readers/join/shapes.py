"""Gives both sides the shapes of their geometry, once the images are known."""

from dataclasses import replace

import numpy as np

from hitmiss.core.arrays import Floats, Rows
from hitmiss.core.errors import InputError, option
from hitmiss.core.findings import note
from hitmiss.core.wording import counted
from hitmiss.readers.detection_options import ReadingOptions
from hitmiss.readers.join.assembly import Placement
from hitmiss.readers.join.images import ImageJoin
from hitmiss.readers.join.padded_masks import with_masks_in_place
from hitmiss.readers.side import Side
from hitmiss.tasks.detection.dataset import EXCUSED, UNLABELLED, overlapping_boxes
from hitmiss.tasks.detection.geometry.boxes import Boxes, BoxFormat, check_finite, check_sides, to_boxes
from hitmiss.tasks.detection.geometry.points import Points
from hitmiss.tasks.detection.geometry.rotated import to_rotated
from hitmiss.tasks.detection.geometry.shapes import Given, Outlines


def _check_boxes(side: Side) -> None:
    """A row with an outline needs no box."""
    numbers = side.coordinates
    if side.angles is not None and not np.isfinite(side.angles.sum()):
        numbers = np.where(np.isfinite(side.angles)[:, None], numbers, np.nan)
    if side.outlines is not None and np.isnan(numbers.min(initial=0)):
        has_outline = side.outlines.rows[:, 2] + side.outlines.rows[:, 3] > 0
        numbers = np.where(has_outline[:, None] & np.isnan(numbers), 0, numbers)
    check_finite(numbers, side.locate)
    check_sides(
        side.coordinates, side.box_format.layout, side.locate, "truth_boxes" if side.scores is None else "boxes"
    )


def upright(side: Side) -> Side:
    """With the box around each rotated one."""
    if side.angles is None and side.outlines is None:
        return side
    if side.has_points:
        raise InputError(f"{side.name} has points, and no boxes. Give {option('geometry', 'point')}.")
    _check_boxes(side)
    boxes, is_replaced = to_boxes(side.coordinates, side.box_format.layout), np.isnan(side.coordinates[:, 0])
    if side.outlines is not None:
        side.outlines.check_points(side.locate)
    plain = replace(side, angles=None, outlines=None, was_rotated=side.is_rotated)
    if not (side.is_rotated or is_replaced.any()):
        return plain
    shapes, bounds, _ = to_rotated(boxes.xywh(), side.angles, side.outlines)
    is_turned = False if side.angles is None else side.angles != 0
    if (is_replaced := is_replaced | is_turned).any():
        corners = np.where(is_replaced[:, None], Boxes(bounds, False).xyxy(), boxes.xyxy())
        plain = replace(plain, coordinates=corners, box_format=BoxFormat("xyxy", side.box_format.relative))
    if not (count := np.count_nonzero(shapes.are_tilted() | is_turned)):
        return plain
    message = f"{side.name} has {counted(int(count), 'rotated box')}. Each counts as the upright box around it."
    return plain.noting([note("rotation-enclosed", message, name=side.name, count=int(count))])


def _with_shapes(side: Side, sizes: Floats, options: ReadingOptions, truth: Side | None = None) -> Side:
    """`sizes` has the width and height of each row's image. The predictions come with the checked `truth`."""
    geometry, count, pose = options.geometry, len(side.label), (truth or side).pose
    has_shapes = side.outlines is not None and (geometry.reads_polygons or not side.has_polygons)
    if count and side.has_points != geometry.matches_all:
        raise InputError(f"Only one side has points: {side.name} has {'them' if side.has_points else 'none'}.")
    if geometry.check is None or (count and not has_shapes and not geometry.reads_boxes):
        held = "boxes and polygons" if side.has_polygons else "boxes"
        raise InputError(
            f"{side.name} holds only {held}. {option('geometry', geometry.name)} reads {geometry.sources}."
        )
    _check_boxes(side)
    scale = np.nan_to_num(sizes, nan=1) if side.box_format.relative else None
    boxes = to_boxes(side.coordinates, side.box_format.layout, scale)
    unknown = np.broadcast_to(np.nan, count)
    given = Given(
        outlines=side.outlines or Outlines.joined([])._replace(rows=np.zeros((count, 4), np.int64)),
        are_fractions=side.outlines_are_fractions or (geometry.reads_boxes and side.box_format.relative),
        angles=side.angles,
        image_sizes=sizes,
        boxes=boxes.xywh(),
        box_areas=unknown if side.has_polygons or geometry.reads_boxes else boxes.areas(),
        areas=unknown if side.areas is None else side.areas,
        truth=truth and truth.shapes,
        sigmas=pose.sigmas if pose and options.sigmas is None else options.sigmas,
        has_visibility=pose is None or pose.per_point == 3,
        locate=side.locate,
    )
    checked, flags = geometry.check(given), side.flags
    if checked.optional is not None:
        flags = np.asarray(UNLABELLED * checked.optional | (0 if flags is None else flags), np.uint8)
    return replace(
        side,
        coordinates=checked.boxes,
        box_format=BoxFormat("xywh", checked.are_fractions),
        shapes=checked.shapes,
        outlines=None,
        angles=None,
        areas=side.areas if geometry.takes_areas else None,
        flags=flags,
        presumed=True,
        findings=(*side.findings, *checked.findings),
    )


def with_geometry(
    truth: Side, predictions: Side, placement: Placement, prediction_image: Rows, options: ReadingOptions
) -> tuple[Side, Side]:
    """`prediction_image` is -1 for a prediction that is left out."""
    sizes = placement.sized_images.sizes
    # A prediction that is left out may be drawn at any size.
    padded, images = np.vstack([sizes, [[1, 1]]]), (placement.object_image, prediction_image)
    truth = _with_shapes(truth, padded[images[0]], options)
    checked = _with_shapes(predictions, padded.take(images[1], axis=0), options, truth)
    sides = truth, with_masks_in_place(checked, predictions)
    if options.geometry.check_together:
        options.geometry.check_together(
            [(side.shapes, image, side.locate) for side, image in zip(sides, images, strict=True)], sizes
        )
    return sides


def with_copies(truth: Side, marks: Side, placement: Placement, images: ImageJoin) -> Side:
    """A prediction hits one object at most, so a mark on several gets a copy for each further one."""
    assert isinstance(marks.shapes, Points)
    assert truth.shapes is not None
    if marks.shapes.is_copy.any():
        return marks
    image = images.prediction_places[marks.image]
    rows = np.flatnonzero(image >= 0)
    wanted = np.arange(len(truth.label)) if truth.flags is None else np.flatnonzero(truth.flags & EXCUSED == 0)
    found, true = (
        (Boxes(np.asarray(side.coordinates, np.float64), False, side.shapes).take(chosen), places[chosen])
        for side, places, chosen in ((marks, image, rows), (truth, placement.object_image, wanted))
    )
    on_objects = overlapping_boxes(found, true, len(images.images.ids), 0.5).first
    counts = np.ones(len(image), np.int64)
    counts[rows] = np.maximum(np.bincount(on_objects, minlength=len(rows)), 1)
    if counts.max(initial=1) == 1:
        return marks
    taken = np.arange(len(counts)).repeat(counts)
    shapes = marks.shapes.take(taken)._replace(is_copy=np.diff(taken, prepend=-1) == 0)
    return replace(marks.take(taken), shapes=shapes)
