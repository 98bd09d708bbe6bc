"""Rotated boxes: any quadrilaterals, matched as they are, as their least rectangles, or by ProbIoU."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hitmiss import _native
from hitmiss.core import threads
from hitmiss.core.arrays import Array, Floats, Mask
from hitmiss.core.errors import InputError, option
from hitmiss.core.findings import Finding, doubt, note
from hitmiss.tasks.detection.geometry.shapes import Checked, Geometry, Given, Kernel, NativeShapes, Outlines

# ProbIoU's guard against dividing by 0 is made for pixels, so an image of unknown size gets sides of this many.
_NOMINAL_SIDE = 1000
_ROWS_AT_ONCE = 10_000
_UNSIZED = (
    "The rotated boxes are fractions of images whose sizes are not all known, so each counts as it is given, and not "
    "as the least rectangle around it. That is the same for true rectangles. Give {} or {}."
)


class Rotated(NamedTuple):
    corners: Floats  # [row, corner, x or y]
    rectangles: Floats  # the least one around each
    areas: Floats  # of the rectangles
    crossing: str = ""  # what to say of the first quadrilateral that crosses itself

    def take(self, rows: Array | slice) -> "Rotated":
        corners = self.corners[rows]
        rectangles = corners if self.rectangles is self.corners else self.rectangles[rows]
        return Rotated(corners, rectangles, self.areas[rows], self.crossing)

    def native(self, measure: str) -> NativeShapes:
        if measure == "exact" and self.crossing:
            raise InputError(f"{self.crossing} Put its corners in order round the shape, or remove it.")
        kernel = Kernel.GAUSSIAN if measure == "probiou" else Kernel.QUADRILATERAL
        return NativeShapes(kernel, self.areas, points=self.corners if measure == "exact" else self.rectangles)

    def distinguishing(self) -> list[Floats]:
        return list(self.corners.reshape(-1, 8).T)

    def tilts(self) -> Floats:
        """From -1 to 1, for thin ones along either diagonal. It is 0 for upright boxes, and for squares."""
        x, y = (self.corners - self.corners.mean(axis=1, keepdims=True)).T
        return np.asarray(2 * (x * y).sum(axis=0) / np.maximum((x * x + y * y).sum(axis=0), 1e-300))

    def are_tilted(self) -> Mask:
        """Those with a side that runs neither across nor down."""
        steps = np.abs(self.corners - np.roll(self.corners, 1, axis=1))
        return np.asarray((steps.min(axis=2) > 1e-6 * steps.max(axis=2)).any(axis=1))

    def mirrored(self) -> "Rotated":
        """With each turned the other way."""
        centres = self.rectangles.mean(axis=1, keepdims=True)
        rectangles = centres + (self.rectangles - centres) * [1, -1]
        return Rotated(rectangles, rectangles, self.areas)


def _joined(parts: Sequence[Rotated]) -> Rotated:
    corners, areas = np.concatenate([one.corners for one in parts]), np.concatenate([one.areas for one in parts])
    are_rectangles = all(one.rectangles is one.corners for one in parts)
    rectangles = corners if are_rectangles else np.concatenate([one.rectangles for one in parts])
    return Rotated(corners, rectangles, areas, next((one.crossing for one in parts if one.crossing), ""))


def to_rotated(boxes: Floats, angles: Floats | None, polygons: Outlines | None = None) -> tuple[Rotated, Floats, Mask]:
    """With the upright boxes around them, and which cross themselves. All boxes are xywh."""
    count, has_polygons = len(boxes), polygons is not None and len(polygons.points) > 0
    points, starts = (
        (polygons.points, polygons.starts()) if polygons and has_polygons else (np.empty(0), np.empty(0, np.int64))
    )
    corners, rectangles = np.empty((count, 4, 2)), np.empty((count * has_polygons, 4, 2))
    bounds, areas, crossed = np.empty((count, 4)), np.empty(count), np.empty(count, np.uint8)
    inputs = [np.require(one, np.float64, "C") for one in (boxes, np.empty(0) if angles is None else angles, points)]

    def measure(first: int) -> None:
        last = min(first + _ROWS_AT_ONCE, count)
        _native.measure_rotated(*inputs, starts, corners, rectangles, bounds, areas, crossed, first, last)  # type: ignore[call-arg,arg-type]

    threads.each(measure, range(0, count, _ROWS_AT_ONCE), count)
    return Rotated(corners, rectangles if has_polygons else corners, areas), bounds, crossed > 0


def _check(given: Given) -> Checked:
    polygons, boxes, findings = given.outlines, given.boxes, list[Finding]()
    polygons.refuse_list(polygons.list_lengths % 2 == 1, given.locate, "a polygon has an odd number of coordinates")
    polygons.check_points(given.locate)
    if not given.are_fractions:
        shapes, bounds, crossed = to_rotated(boxes, given.angles, polygons)
    else:
        sizes, is_unsized = np.nan_to_num(given.image_sizes, nan=_NOMINAL_SIDE), np.isnan(given.image_sizes[:, 0])
        boxes = np.where(is_unsized[:, None], boxes * _NOMINAL_SIDE, boxes)
        shapes, bounds, crossed = to_rotated(boxes, given.angles, polygons.scaled(sizes))
        bounds /= np.tile(sizes, 2)
        if is_unsized.any():
            # Stretching an image changes no overlap, but it does change which rectangle is least.
            rectangles = np.where((is_unsized & ~crossed)[:, None, None], shapes.corners, shapes.rectangles)
            corners = np.where(is_unsized[:, None, None], shapes.corners / _NOMINAL_SIDE, shapes.corners)
            shapes = Rotated(corners, rectangles, shapes.areas)
            findings.append(note("rotated-unsized", _UNSIZED.format(option("images"), option("image_size"))))
    if crossed.any():
        text = f"{given.locate(int(crossed.argmax()))}: the quadrilateral crosses itself ({crossed.sum():,} in all)."
        shapes = shapes._replace(crossing=text)
        findings.append(
            doubt(
                "shapes-crossed",
                f"{text} It counts as the least rectangle around its corners.",
                count=int(crossed.sum()),
            )
        )
    return Checked(shapes, bounds, findings=tuple(findings), are_fractions=given.are_fractions)


ROTATED = Geometry(
    "rotated",
    coco_key="rbox",
    coco_type="",
    array_key="boxes",
    check=_check,
    rule="overlap",
    reads_polygons=True,
    reads_boxes=True,
    joined=_joined,
    takes_areas=False,
)
