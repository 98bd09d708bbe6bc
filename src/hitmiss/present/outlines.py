"""How each geometry is drawn: as rings, lines and dots, in the shapes' own coordinates."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from hitmiss.core.arrays import Floats
from hitmiss.tasks.detection.geometry.boxes import Boxes

# Which of COCO's 17 keypoints are joined, counting from 0.
LIMBS = (
    *((0, 1), (0, 2), (1, 3), (2, 4)),
    *((5, 6), (5, 7), (7, 9), (6, 8), (8, 10)),
    *((5, 11), (6, 12), (11, 12), (11, 13), (13, 15), (12, 14), (14, 16)),
)
PERSON_KEYPOINTS = 17
_NO_DOTS = np.empty((0, 2))


class Outline(NamedTuple):
    """Without rings or lines, the shape is drawn as its box."""

    rings: Sequence[Floats] = ()
    lines: Sequence[Floats] = ()
    dots: Floats = _NO_DOTS


def _simplified(ring: Floats) -> Floats:
    """Drops every other point that lies within 0.4 of the line between its neighbours, while that helps."""
    for turn in range(12):
        if len(ring) <= 8:
            break
        before, after = np.concatenate([ring[-1:], ring[:-1]]), np.concatenate([ring[1:], ring[:1]])
        (across, down), (x, y) = (after - before).T, (ring - before).T
        is_kept = np.abs(across * y - down * x) > 0.4 * np.hypot(across, down)
        is_kept[turn % 2 :: 2] = is_kept[-1] = True
        ring = ring[is_kept]
    return ring


def _of_mask(masks: Any, row: int, box: Floats, samples: int) -> Outline:
    """Traced on a grid with at most `samples` on a side. Holes are not told from parts."""
    from contourpy import contour_generator

    masks = masks.whole or masks
    edges, (height, _) = masks.edges(row), masks.sizes[row]
    step = max(1, int(np.ceil((box[2:] - box[:2]).max() / samples)))
    xs, ys = (np.arange(box[axis] + step // 2, box[axis + 2], step).astype(np.int64) for axis in (0, 1))
    inside = np.zeros((len(ys) + 2, len(xs) + 2))
    inside[1:-1, 1:-1] = (np.searchsorted(edges, xs[:, None] * height + ys, "right") % 2).T
    rings = (np.asarray(ring)[:-1] for ring in contour_generator(z=inside).lines(0.5))
    return Outline([(_simplified(ring) - 1) * step + box[:2] + step // 2 + 0.5 for ring in rings])


def _of_keypoints(keypoints: Any, row: int, *_: object) -> Outline:
    points = keypoints.points[row]
    is_shown = (points[:, 2] > 0) & points[:, :2].any(axis=1)
    limbs = [pair for pair in map(list, LIMBS) if len(points) == PERSON_KEYPOINTS and is_shown[pair].all()]
    return Outline(lines=[points[pair, :2] for pair in limbs], dots=points[is_shown, :2])


def _of_point(points: Any, row: int, *_: object) -> Outline:
    x, y, _depth, radius = points.places[row]
    turns = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    circle = np.column_stack([x + radius * np.cos(turns), y + radius * np.sin(turns)])
    return Outline([circle]) if radius else Outline(dots=np.array([[x, y]]))


_DRAWINGS: dict[str, Callable[[Any, int, Floats, int], Outline]] = {
    "box": lambda *_: Outline(),
    "rotated": lambda rotated, row, *_: Outline([rotated.corners[row]]),
    "mask": _of_mask,
    "keypoints": _of_keypoints,
    "point": _of_point,
}


def outline_of(boxes: Boxes, row: int, samples: int = 128) -> Outline:
    box = Boxes(boxes.values[row : row + 1], boxes.corners).xyxy()[0]
    return _DRAWINGS[boxes.geometry.name](boxes.shapes, row, box, samples)
