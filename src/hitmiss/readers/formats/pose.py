"""YOLO's pose labels, in which keypoints follow the box, and so look like a polygon."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from hitmiss.core.arrays import Floats
from hitmiss.core.errors import option
from hitmiss.core.findings import Finding, note
from hitmiss.readers.formats.collected import expecting
from hitmiss.readers.formats.text_rows import TextRows
from hitmiss.readers.side import Pose, Side, spread
from hitmiss.tasks.detection.geometry.shapes import Geometry, Outlines

_FEWEST_POINTS = 3


def _surround_their_points(numbers: Floats, per_point: int) -> bool:
    """Read in this way a polygon has its first corner as the centre, and that lies on the rim of the others."""
    if (numbers.shape[1] - 4) % per_point or numbers.shape[1] < 4 + _FEWEST_POINTS * per_point:
        return False
    points = numbers[:, 4:].reshape(len(numbers), -1, per_point)[..., :2]
    points = np.where((points > 0).all(axis=2, keepdims=True), points, np.nan)
    usable = (~np.isnan(points[..., 0])).sum(axis=1) >= _FEWEST_POINTS
    low, high = (extreme(points[usable], axis=1) for extreme in (np.nanmin, np.nanmax))
    centres, sides = numbers[usable, :2], numbers[usable, 2:4]
    inside = (np.maximum(centres - low, high - centres) <= 0.6 * sides + 0.01).all(axis=1)
    central = (np.abs(centres - (low + high) / 2) <= 0.3 * (high - low)).all(axis=1)
    return bool(usable.any() and inside.mean() >= 0.8 and central.mean() >= 0.5)


def pose_of(rows: TextRows, has_scores: bool, is_asked: bool = False) -> Pose | None:
    """By the lines' shape. If keypoints are asked for, any lines that can hold them do."""
    if not len(rows.counts) or (count := int(rows.counts[0])) < 6 + has_scores or (rows.counts != count).any():
        return None
    sample = spread(rows.columns(count), 1000)[:, : count - has_scores]
    rest = sample.shape[1] - 4
    is_visibility = rest % 3 == 0 and np.isin(sample[:, 6::3], (0, 1, 2)).all()
    per_point = 3 if is_visibility or rest % 2 else 2
    is_pose = any(_surround_their_points(sample, one) for one in (2, 3))
    return Pose(rest // per_point, per_point) if (is_pose or is_asked) and rest % per_point == 0 else None


def declared_pose(settings: Mapping[str, Any], name: str) -> Pose | None:
    """From a data.yaml."""
    if "kpt_shape" not in settings:
        return None
    with expecting(name, "kpt_shape such as [17, 3], and for kpt_oks_sigmas a number above 0 for each keypoint"):
        points, per_point = map(int, settings["kpt_shape"])
        given = settings.get("kpt_oks_sigmas")
        sigmas = np.array(given, np.float64).reshape(points) if isinstance(given, list) else None
        if points < 1 or per_point not in (2, 3) or not (sigmas is None or (sigmas > 0).all()):
            raise ValueError
    return Pose(points, per_point, sigmas)


def without_keypoints(rows: TextRows, has_scores: bool) -> TextRows:
    kept = rows.columns(int(rows.counts[0]))[:, [0, 1, 2, 3, *[-1] * has_scores]]
    return rows._replace(numbers=kept.reshape(-1), counts=np.full(len(kept), kept.shape[1]))


def with_keypoints(side: Side, rows: TextRows, pose: Pose, geometry: Geometry) -> Side:
    side = replace(side, pose=pose)
    if not geometry.takes_sigmas:
        return side.noting([_keypoints_left_out()])
    points = rows.columns(int(rows.counts[0]))[:, 4 : pose.length]
    if pose.per_point == 2 and side.scores is None:
        # Without a mark of visibility, Ultralytics takes every point for labelled but a negative one.
        pairs = points.reshape(len(points), -1, 2)
        points = np.concatenate([pairs, (pairs >= 0).all(axis=2, keepdims=True)], axis=2)
    outlines = Outlines.of_lists(np.full(len(points), points[0].size), np.ascontiguousarray(points))
    return replace(side, outlines=outlines, outlines_are_fractions=side.box_format.relative)


def _keypoints_left_out() -> Finding:
    return note(
        "keypoints-left-out",
        "The text files hold a box and then keypoints, as YOLO's pose labels do. The boxes were used; for the "
        f"keypoints, give {option('geometry', 'keypoints')}.",
    )
