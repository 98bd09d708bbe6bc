"""One image's masks or keypoints, from arrays."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from hitmiss import _native
from hitmiss.core.arrays import Array, as_column, numeric, to_numpy
from hitmiss.core.errors import InputError
from hitmiss.detectors.shapes import Outlines

_NO_RUNS, _NO_LISTS, _NO_POINTS = np.empty(0, np.uint8), np.empty(0, np.int64), np.empty(0)


def _of_runs(size: Any, runs: Array) -> Outlines:
    return Outlines(np.array([[*size, len(runs), 0]], np.int64), runs, _NO_LISTS, _NO_POINTS)


def _of_bitmap(mask: Array) -> Outlines:
    """Probabilities, as torchvision gives, count from 0.5."""
    down_columns = (mask >= 0.5 if mask.dtype.kind == "f" else mask != 0).T.reshape(-1)
    switches = np.flatnonzero(np.diff(down_columns, prepend=False))
    return _of_runs(mask.shape, _native.compress_runs(np.diff(switches, prepend=0, append=mask.size).astype(np.int64)))


def _of_rle(mask: Mapping[str, Any], name: str) -> Outlines:
    try:
        (height, width), counts = map(int, mask["size"]), mask["counts"]
        if isinstance(counts, str | bytes):
            return _of_runs(
                (height, width), np.frombuffer(counts.encode() if isinstance(counts, str) else counts, np.uint8)
            )
        return _of_runs((height, width), _native.compress_runs(np.array(counts, np.int64)))
    except (KeyError, TypeError, ValueError, OverflowError):
        raise InputError(f"{name}: an RLE has a size of [height, width], and counts as a text or a list.") from None


def read_masks(given: Any, name: str) -> Outlines:
    if isinstance(given, list | tuple) and all(isinstance(mask, Mapping) for mask in given):
        return Outlines.joined([_of_rle(mask, name) for mask in given])
    masks = numeric(as_column(given, name), to_numpy(given, name))
    masks = masks[:, 0] if masks.ndim == 4 and masks.shape[1] == 1 else masks
    if masks.ndim != 3 and masks.size:
        raise InputError(
            f"{name}: expected an array of [mask, row, column], or a list of RLEs, but got shape {masks.shape}."
        )
    if masks.dtype.kind == "f" and masks.size and not (masks.min() >= 0 and masks.max() <= 255):
        raise InputError(f"{name}: expected booleans or probabilities, but found NaN or logits. Threshold them first.")
    for mask in masks if masks.dtype.kind != "b" and masks.size else ():
        if (highest := mask.max()) > 1 and ((mask != 0) & (mask != highest)).any():
            raise InputError(f"{name}: a mask has shades of grey up to {highest:g}. Threshold it first.")
    return Outlines.joined(list(map(_of_bitmap, masks)))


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
    return Outlines(
        np.tile([0, 0, 0, 1], (len(points), 1)), _NO_RUNS, np.full(len(points), points[0].size), points.reshape(-1)
    )
