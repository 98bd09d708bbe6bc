"""Keypoints, which are matched by object keypoint similarity."""

from typing import Any, NamedTuple

import numpy as np

from hitmiss.core.arrays import Array, Floats, as_column, numeric, to_numpy
from hitmiss.core.errors import InputError, option
from hitmiss.core.findings import note
from hitmiss.tasks.detection.geometry.shapes import (
    Checked,
    Geometry,
    Given,
    Kernel,
    NativeShapes,
    Outlines,
    first_known,
)

# COCO's, for a person's nose, eyes, ears, shoulders, elbows, wrists, hips, knees and ankles.
COCO_SIGMAS: Floats = np.array([0.26, *np.repeat([0.25, 0.35, 0.79, 0.72, 0.62, 1.07, 0.87, 0.89], 2)]) / 10

# Of an object's box, the share that Ultralytics takes for its area.
_SHARE_OF_BOX = 0.53

_AREAS_ASSUMED = note(
    "areas-assumed",
    "Objects without an area were scaled by that of their box. COCO's areas are those of the masks, which are "
    "smaller, so keypoint similarity is more lenient here.",
)


class Keypoints(NamedTuple):
    points: Floats  # [row, keypoint, x or y or visibility]
    areas: Floats
    areas_by_box: Floats
    sigmas: Floats | None  # as the caller or the data set gave them
    has_visibility: bool

    def take(self, rows: Array | slice) -> "Keypoints":
        return self._replace(points=self.points[rows], areas=self.areas[rows], areas_by_box=self.areas_by_box[rows])

    def native(self, measure: str) -> NativeShapes:
        count, sigmas = self.points.shape[1], self.sigmas
        if sigmas is None and count == len(COCO_SIGMAS) and (self.has_visibility or measure != "ultralytics"):
            sigmas = COCO_SIGMAS
        if measure == "ultralytics":
            sigmas = np.full(count, 1 / count) if sigmas is None else sigmas
            return NativeShapes(Kernel.LABELLED_KEYPOINTS, self.areas_by_box, points=self.points, sigmas=sigmas)
        if sigmas is None:
            raise InputError(
                f"The objects have {count} keypoints. For other than COCO's 17, give a value for each in "
                f"{option('sigmas')}, or take Ultralytics' with {option('protocol', 'ultralytics')}."
            )
        return NativeShapes(Kernel.KEYPOINTS, self.areas, points=self.points, sigmas=sigmas)

    def distinguishing(self) -> list[Floats]:
        return list(self.points.reshape(len(self.points), 3 * self.points.shape[1]).T)


def _points_of(given: Given) -> Floats:
    """[row, keypoint, x or y or visibility], with as many keypoints as the sigmas, or else the truth, have."""
    outlines, lengths = given.outlines, given.outlines.list_lengths
    count = max(1, int(lengths[0]) // 3) if len(lengths) else len(COCO_SIGMAS)
    if given.sigmas is not None:
        count = len(given.sigmas)
    elif not given.is_truth and (len(given.truth.points) or not len(lengths)):
        count = given.truth.points.shape[1]
    outlines.check_points(given.locate)
    if not given.is_truth and (lengths == 2 * count).all():
        points = np.concatenate([outlines.points.reshape(-1, count, 2), np.ones((len(lengths), count, 1))], axis=2)
    elif (faulty := lengths != 3 * count).any():
        raise InputError(
            f"{given.locate(int(faulty.argmax()))}: expected x, y and visibility for {count} keypoints, but found "
            f"{lengths[faulty][0]} numbers. Give every object as many, and one for each of any {option('sigmas')}."
        )
    else:
        points = outlines.points.reshape(-1, count, 3)
    if not given.are_fractions:
        return points
    if (unsized := np.isnan(given.image_sizes[:, 0])).any():
        raise InputError(
            f"{given.locate(int(unsized.argmax()))}: keypoints that are fractions need their image's size. "
            f"Give {option('images')} or {option('image_size')}."
        )
    return np.asarray(points * np.column_stack([given.image_sizes, np.ones(len(points))])[:, None])


def read_keypoints(given: Any, name: str) -> Outlines:
    """Without a third number, every point is visible but (0, 0), which is how COCO writes an unlabelled one."""
    points = np.asarray(numeric(as_column(given, name), to_numpy(given, name)), np.float64)
    if not points.size:
        return Outlines.joined([])
    if points.ndim == 3 and points.shape[2] == 2:
        points = np.concatenate([points, points.any(axis=2, keepdims=True)], axis=2)
    if points.ndim != 2 and not (points.ndim == 3 and points.shape[2] == 3):
        raise InputError(
            f"{name}: expected an array of [object, keypoint, x and y and visibility], but got shape {points.shape}."
        )
    return Outlines.of_lists(np.full(len(points), points[0].size), points)


def _check(given: Given) -> Checked:
    points = _points_of(given)
    low, high = points[:, :, :2].min(axis=1), points[:, :, :2].max(axis=1)
    box_areas = first_known(given.box_areas, (high - low).prod(axis=1))
    areas = first_known(given.areas, box_areas)
    by_box = _SHARE_OF_BOX * box_areas if given.is_truth else areas
    keypoints = Keypoints(points, areas, by_box, given.sigmas, given.has_visibility)
    if not given.is_truth:
        return Checked(keypoints, np.hstack([low, high - low]))
    if (lacks_box := np.isnan(given.box_areas)).any():
        raise InputError(
            f"{given.locate(int(lacks_box.argmax()))}: the box is missing, and keypoint similarity needs it. Add it."
        )
    unlabelled = np.asarray(~(keypoints.points[:, :, 2] > 0).any(axis=1))
    return Checked(keypoints, given.boxes, unlabelled, (_AREAS_ASSUMED,) * bool(np.isnan(given.areas).any()))


KEYPOINTS = Geometry(
    "keypoints",
    coco_key="keypoints",
    coco_type="keypoints",
    array_key="keypoints",
    sources="COCO files, YOLO's pose labels or arrays",
    overlap="OKS",
    from_arrays=read_keypoints,
    check=_check,
    rule="oks",
    takes_sigmas=True,
    coco_cap=20,
    sizes=("medium", "large"),  # COCO labels no keypoints on small people
    recall_by_iou=True,
)
