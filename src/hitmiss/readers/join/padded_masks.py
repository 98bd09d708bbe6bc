"""Mends masks that Ultralytics saved where they lay in the network's input.

Its validator shrinks an image, pads it to a longer side of `imgsz` + 32, and maps the masks back unless the padded
input happens to have the image's own size. The boxes are mapped back in any case, and give such masks away.
"""

from dataclasses import replace

import numpy as np

from hitmiss.core.arrays import Array, Floats
from hitmiss.core.findings import doubt
from hitmiss.core.wording import counted, listing
from hitmiss.readers.side import Side
from hitmiss.tasks.detection.geometry.boxes import Boxes, to_boxes
from hitmiss.tasks.detection.geometry.masks import Masks

_STRIDE = 32
# A mask is cut to its box, so that it overhangs that by rounding at most.
_ROUNDING = 2
_FEWEST_STRAYS = 3


def unpadded(masks: Array, height: int, width: int, gain: float) -> Array:
    """From [mask, row, column] in a network's input, in whose middle the image lies at `gain` times its size."""
    for axis, side in ((1, height), (2, width)):
        inner = max(1, round(side * gain))
        places = (masks.shape[axis] - inner) // 2 + ((np.arange(side) + 0.5) * inner / side).astype(np.int64)
        masks = masks.take(places, axis=axis)
    return masks


def _overhang(inner: Floats, outer: Floats) -> Floats:
    return np.asarray(((outer - inner) * [1, 1, -1, -1]).max(axis=1))


def with_masks_in_place(checked: Side, read: Side) -> Side:
    """The predictions with their checked shapes, and as they were read, with their own boxes."""
    masks = checked.shapes
    if not (isinstance(masks, Masks) and read.may_count_from_one and any(read.images.names)):
        return checked
    bounds, boxes = Boxes(checked.coordinates, False).xyxy(), to_boxes(read.coordinates, read.box_format.layout).xyxy()
    is_stray = (masks.pixels > 0) & (_overhang(bounds, boxes) > _ROUNDING)
    if is_stray.sum() < _FEWEST_STRAYS:
        return checked
    middles, gains = np.tile(masks.sizes[:, ::-1], 2) / 2, 1 - _STRIDE / masks.sizes.max(axis=1)
    # A box that was clipped at the border reached further, and so may its mask.
    is_clipped = np.abs(boxes - middles) > middles - 0.01
    padded = np.where(is_clipped, boxes, middles + (boxes - middles) * gains[:, None])
    fits_padded = _overhang(bounds, padded) <= _ROUNDING
    fits_padded = (fits_padded | (masks.pixels == 0)) & (masks.sizes % _STRIDE == 0).all(axis=1)
    images = np.unique(read.image[is_stray])
    if not fits_padded[rows := np.flatnonzero(np.isin(read.image, images))].all():
        return checked
    edges, coordinates = {}, checked.coordinates.copy()
    for row in rows.tolist():
        height, width = masks.sizes[row].tolist()
        runs = np.diff(masks.edges(row), prepend=0, append=height * width)
        bitmap = (np.arange(len(runs)) % 2 == 1).repeat(runs).reshape(1, width, height)
        edges[row] = np.flatnonzero(np.diff(unpadded(bitmap, width, height, gains[row]).reshape(-1), prepend=False))
    # Matching needs a box around each mask, which need not be the tightest.
    grown = (middles + (bounds + np.array([-2, -2, 2, 2]) - middles) / gains[:, None]).clip(0, 2 * middles)
    coordinates[rows] = Boxes(grown[rows], True).xywh()
    message = (
        f"In {read.name}, the masks of {counted(len(images), 'image')} ({listing(map(read.images.title, images), 3)}) "
        "miss their own boxes, since Ultralytics saved them as they lay in the network's padded input. They were "
        "mapped back, which other evaluators will not do. It happens where an image is as large as that input."
    )
    return replace(checked, shapes=masks.with_edges(edges), coordinates=coordinates).noting(
        [doubt("masks-padded", message, name=read.name, count=len(images))]
    )
