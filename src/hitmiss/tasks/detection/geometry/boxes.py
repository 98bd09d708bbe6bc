"""Box formats, and the geometry of boxes."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from hitmiss.core.arrays import Array, ArrayLike, Floats, Mask, as_column, numeric, to_numpy
from hitmiss.core.errors import InputError, option
from hitmiss.core.wording import counted, listing, quoted
from hitmiss.tasks.detection.geometry.shapes import Geometry, NativeShapes, Shapes

USUAL_LAYOUTS = ("xyxy", "xywh", "cxcywh")
# As TensorFlow writes boxes, each with the layout that it mirrors.
_Y_FIRST = {"yxyx": "xyxy", "yxhw": "xywh"}
LAYOUTS = (*USUAL_LAYOUTS, *_Y_FIRST)
# Each in degrees clockwise, as the picture is seen.
_ANGLES = {"deg": 1, "rad": 180 / np.pi, "deg-ccw": -1, "rad-ccw": -180 / np.pi}
# Far below where an area would overflow.
_FARTHEST = 1e30

BOX = Geometry("box", coco_key="bbox", coco_type="bbox", array_key="boxes")


class BoxFormat(NamedTuple):
    layout: str
    relative: bool = False
    angle: str = ""  # how a fifth number turns the box about its centre; one of _ANGLES

    def __str__(self) -> str:
        return "-".join(filter(None, (self.layout, "rel" * self.relative, self.angle)))

    def degrees(self, angles: Array) -> Floats:
        """Clockwise."""
        return np.asarray(angles * _ANGLES[self.angle], np.float64)


XYXY, XYWH, YOLO = BoxFormat("xyxy"), BoxFormat("xywh"), BoxFormat("cxcywh", relative=True)
ALL_FORMATS = tuple(BoxFormat(layout, relative) for relative in (False, True) for layout in LAYOUTS)
_BY_NAME = {str(box_format): box_format for box_format in ALL_FORMATS} | {"yolo": YOLO}
_ROTATED = {str(one): one for one in (BoxFormat(layout, False, angle) for layout in USUAL_LAYOUTS for angle in _ANGLES)}


def parse_box_format(name: str) -> BoxFormat:
    try:
        return (_BY_NAME | _ROTATED)[str(name).strip().lower()]
    except KeyError:
        raise InputError(
            f"Unknown box format {quoted(name)}. Choose from {listing(_BY_NAME, most=11)}. For pixels with an "
            "angle, add -deg, -rad, -deg-ccw or -rad-ccw to xyxy, xywh or cxcywh."
        ) from None


def angle_advice(predictions: bool, layout: str = "cxcywh") -> str:
    flag = "boxes" if predictions else "truth_boxes"
    return (
        f"Give {option(flag, f'{layout}-deg')} for degrees clockwise, as the picture is seen; write -rad for radians, "
        "and add -ccw for counter-clockwise." + " If x and y are the centre, write cxcywh." * (layout == "xywh")
    )


class Boxes(NamedTuple):
    """Rows of x1 y1 x2 y2, or of x y width height: converting between them would change last bits."""

    values: Floats
    corners: bool
    shapes: Shapes | None = None
    geometry: Geometry = BOX
    measure: str = ""  # the protocol's choice for the geometry's `rule`

    def take(self, rows: Array) -> "Boxes":
        return self._replace(values=self.values[rows], shapes=self.shapes and self.shapes.take(rows))

    @property
    def overlap_name(self) -> str:
        return "ProbIoU" if self.measure == "probiou" else self.geometry.overlap

    def native(self) -> tuple[Any, ...]:
        """As `Shapes` in native/geometry.hpp."""
        kernel, *shapes = self.shapes.native(self.measure) if self.shapes else NativeShapes()
        return int(kernel), self.values, self.corners, *shapes

    def xyxy(self) -> Floats:
        near, far = self.values[:, :2], self.values[:, 2:]
        return self.values if self.corners else np.hstack([near, near + far])

    def turned_corners(self) -> Floats | None:
        """[row, corner, x or y], if the shapes are rotated boxes."""
        return getattr(self.shapes, "corners", None)

    def xywh(self) -> Floats:
        return np.hstack([self.values[:, :2], self.sides()]) if self.corners else self.values

    def sides(self) -> Floats:
        return self.values[:, 2:] - self.values[:, :2] if self.corners else self.values[:, 2:]

    def areas(self) -> Floats:
        if self.shapes is not None:
            return self.shapes.areas
        sides = self.sides()
        return sides[:, 0] * sides[:, 1]


def to_boxes(coordinates: Floats, layout: str, scale: Floats | None = None) -> Boxes:
    """`scale` holds a width and a height for each box, to turn fractions into pixels."""
    if layout in _Y_FIRST:
        coordinates, layout = coordinates[:, [1, 0, 3, 2]], _Y_FIRST[layout]
    if layout == "cxcywh":
        coordinates = np.array(coordinates, np.float64)
        # NumPy is several times faster on one long column than on many pairs.
        for axis in (0, 1):
            coordinates[:, axis] -= coordinates[:, axis + 2] / 2
    if scale is not None:
        coordinates = coordinates * scale.take([0, 1, 0, 1], axis=1)
    return Boxes(np.require(coordinates, np.float64, ["C", "A"]), layout == "xyxy")


def inside_out(coordinates: Floats, layout: str) -> Mask:
    """The boxes whose width or height is negative."""
    left, top = (coordinates[:, 0], coordinates[:, 1]) if _Y_FIRST.get(layout, layout) == "xyxy" else (0, 0)
    negative: Mask = (coordinates[:, 2] < left) | (coordinates[:, 3] < top)
    return negative


def check_finite(coordinates: Floats, locate: Callable[[int], str]) -> None:
    # The extremes show any NaN or infinity without a temporary array.
    if coordinates.size and not max(-coordinates.min(), coordinates.max()) <= _FARTHEST:
        faulty = np.asarray(~(np.abs(coordinates) <= _FARTHEST).all(axis=1))
        _refuse(coordinates, faulty, locate, "has a coordinate that is missing, NaN, infinite or absurdly large", "")


def check_sides(coordinates: Floats, layout: str, locate: Callable[[int], str], format_option: str) -> None:
    faulty = inside_out(coordinates, layout)
    if faulty.any():
        other = f" If the boxes are x, y, width, height, use {option(format_option, 'xywh')}."
        hint = other if layout == "xyxy" and not inside_out(coordinates, "xywh").any() else ""
        _refuse(coordinates, faulty, locate, f"has a negative width or height when read as {layout}", hint)


def _refuse(coordinates: Floats, faulty: Mask, locate: Callable[[int], str], fault: str, hint: str) -> None:
    row = int(faulty.argmax())
    box = ", ".join(f"{value:g}" for value in coordinates[row])
    raise InputError(
        f"{locate(row)}: the box [{box}] {fault} ({counted(int(faulty.sum()), 'such box')} in all). "
        f"Mend or remove {'it' if faulty.sum() == 1 else 'them'}.{hint}"
    )


def box_rows(values: ArrayLike, name: str, shape: tuple[int, ...] = (4,)) -> Floats:
    """One box or many, as rows that each have this `shape`."""
    array = numeric(as_column(values, name), to_numpy(values, name))
    if array.size and shape not in (array.shape, array.shape[1:]):
        expected = "four numbers for each box" if shape == (4,) else f"each box to have the first one's shape, {shape}"
        raise InputError(f"{name}: expected {expected}, but got shape {array.shape}.")
    return np.asarray(array, np.float64).reshape(-1, *shape)


def iou(a: ArrayLike, b: ArrayLike, boxes: str = "xyxy", *, inclusive_pixels: bool = False) -> float | Floats:
    """Intersection over union of boxes.

    Parameters
    ----------
    a, b : array of shape (4,) or (n, 4)
        One box each, or several.
    boxes : {"xyxy", "xywh", "cxcywh", "yxyx", "yxhw"}
        How the four numbers are meant.
    inclusive_pixels : bool
        Adds 1 to every width and height, as PASCAL VOC does.

    Returns
    -------
    float or ndarray
        A number for two boxes, and otherwise an axis for each side that has several.

    Examples
    --------
    >>> import hitmiss as hm
    >>> hm.iou([0, 0, 2, 2], [[1, 0, 3, 2], [0, 0, 2, 1]]).round(3).tolist()
    [0.333, 0.5]
    """
    box_format = parse_box_format(boxes)
    if box_format.angle:
        raise InputError("iou() takes upright boxes. For rotated ones, detection() has each overlap in its outcomes.")
    if inclusive_pixels and box_format.relative:
        raise InputError("Adding a pixel to each side needs boxes in pixels, not in fractions of the image.")
    padding = float(inclusive_pixels)
    corners, areas, shape = [], [], []
    for name, values in (("a", a), ("b", b)):
        rows = box_rows(values, name)
        locate = as_column(rows, name).where
        check_finite(rows, locate)
        check_sides(rows, box_format.layout, locate, "boxes")
        converted = to_boxes(rows, box_format.layout)
        corners.append(converted.xyxy())
        areas.append((Boxes(corners[-1], True).sides() + 1).prod(axis=1) if padding else converted.areas())
        shape += [] if to_numpy(values, name).shape == (4,) else [len(rows)]
    first, second = corners[0][:, None], corners[1][None]
    sides = np.minimum(first[..., 2:], second[..., 2:]) - np.maximum(first[..., :2], second[..., :2]) + padding
    shared = sides.clip(0).prod(axis=2)
    union = areas[0][:, None] + areas[1] - shared
    overlaps = np.divide(shared, union, out=np.zeros_like(shared), where=shared > 0).reshape(shape)
    return overlaps if shape else float(overlaps)
