"""What a page draws of an image: its picture, sharp patches under small errors, and its hits."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hitmiss.core.arrays import Array, Floats
from hitmiss.present.outlines import outline_of
from hitmiss.present.pictures import Frames, load_picture
from hitmiss.present.report.listing import embedded, numbers
from hitmiss.tasks.detection.decisions import Decisions
from hitmiss.tasks.detection.geometry.boxes import Boxes

# A crop shows this many times its shape, and at least this many pixels; mirrored in scripts/drawing.js.
_CONTEXT, _LEAST_CROP = 2.2, 64
_PATCH_SIDE, _MOST_PATCHES, _LONGEST_DECODED = 160, 40, 6000


def boxes_in_pixels(boxes: Boxes, rows: Array, scales: Floats) -> list[list[float]]:
    """xywh, to the pixel where that is fine enough."""
    values = Boxes(boxes.values[rows], boxes.corners).xywh() * np.tile(scales, 2)
    is_large = (values[:, 2:].min(axis=1) >= 16).tolist()
    pairs = zip(values.round().astype(np.int64).tolist(), values.round(2).tolist(), is_large, strict=True)
    return [whole if large else fine for whole, fine, large in pairs]


def _path(points: Floats) -> str:
    """In steps, which are shorter than places."""
    tenths = np.diff((10 * points).round(), axis=0, prepend=0).ravel() / 10
    return "M{:g} {:g}l".format(*tenths[:2]) + " ".join(f"{step:g}" for step in tenths[2:].tolist())


def svg_paths(boxes: Boxes, row: int, scale: Floats) -> list[str]:
    """Of a shape's lines and of its dots; nothing for a plain box."""
    if boxes.geometry.is_boxes:
        return []
    rings, lines, dots = outline_of(boxes, row)
    strokes = "".join([*(_path(ring * scale) + "z" for ring in rings), *(_path(line * scale) for line in lines)])
    return [strokes, "".join(f"M{x:.1f} {y:.1f}h0" for x, y in (dots * scale).tolist())]


def hits_on(decisions: Decisions, place: int, scale: Floats) -> list[list[Any]]:
    """Each has its class, its score and its shape."""
    predictions, rows = decisions.dataset.predictions, decisions.dataset.predictions_by_image.of(place)
    rows = rows[decisions.hits[rows]]
    boxes = boxes_in_pixels(predictions.boxes, rows, scale)
    return [
        [int(predictions.label[row]), score, box + svg_paths(predictions.boxes, row, scale)]
        for row, score, box in zip(rows.tolist(), numbers(predictions.scores[rows], 3), boxes, strict=True)
    ]


def _crop(box: Sequence[float], size: Floats) -> Floats:
    """Its corners."""
    side = np.minimum(max(_CONTEXT * max(box[2:4]), _LEAST_CROP), size)
    corner = np.clip(np.add(box[:2], np.divide(box[2:4], 2)) - side / 2, 0, size - side)
    return np.concatenate([corner, corner + side])


def pictures_of(
    path: str, frames: Frames, place: int, longest: int, boxes: Sequence[Sequence[float]]
) -> list[list[Any]]:
    """The whole picture and then the patches, each with its left, top, width and height."""
    size = frames.sizes[place]
    shrinking = longest / size.max()
    crops = [
        crop
        for box in boxes
        if np.ptp((crop := _crop(box, size)).reshape(2, 2), axis=0).max() * shrinking < 0.6 * _PATCH_SIDE
    ]
    crops = crops[:_MOST_PATCHES] if shrinking < 0.7 else []
    if (picture := load_picture(path, _LONGEST_DECODED if crops else longest)) is None:
        return []
    patches, factors = [], np.tile(np.divide(picture.size, size), 2)
    for crop in crops:
        left, top, right, bottom = (crop * factors).round().tolist()
        if right > left and bottom > top:
            patch = picture.crop((left, top, right, bottom))
            patch.thumbnail((_PATCH_SIDE, _PATCH_SIDE))
            patches.append(
                [embedded(patch), *(np.array([left, top, right - left, bottom - top]) / factors).round(1).tolist()]
            )
    picture.thumbnail((longest, longest))
    return [[embedded(picture), 0, 0, *size.tolist()], *patches]
