"""Masks and keypoints: as they are read, and checked for matching."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple, NoReturn

import numpy as np
from numpy.typing import NDArray

from hitmiss import _native
from hitmiss.core import threads
from hitmiss.core.arrays import Array, Floats, Longs, Mask
from hitmiss.core.errors import InputError, option

GEOMETRIES = ("box", "mask", "keypoints")
# COCO's, for a person's nose, eyes, ears, shoulders, elbows, wrists, hips, knees and ankles.
COCO_SIGMAS: Floats = np.array([0.26, *np.repeat([0.25, 0.35, 0.79, 0.72, 0.62, 1.07, 0.87, 0.89], 2)]) / 10
# Mirrored in native/masks.hpp and native/polygons.hpp.
MOST_PIXELS, _FARTHEST_POINT = 2**31, 1e8
# A polygon costs time and memory for each column of pixels that it crosses.
_LONGEST_SIDE = 250_000

Locate = Callable[[int], str]


class Outlines(NamedTuple):
    """Each row has compressed runs, or lists of numbers: polygons, or its keypoints."""

    rows: Longs  # for each: the height and width of its runs, how many letters they take, and how many lists it has
    runs: NDArray[np.uint8]
    list_lengths: Longs
    points: Floats

    @staticmethod
    def joined(parts: Sequence["Outlines"]) -> "Outlines":
        nothing = (np.empty(0, np.int64), np.empty(0, np.uint8), np.empty(0, np.int64), np.empty(0))
        rows, runs, lengths, points = (
            np.concatenate([one.reshape(-1) for one in own]) for own in zip(nothing, *parts, strict=True)
        )
        return Outlines(rows.reshape(-1, 4), runs, lengths, points)

    def take(self, kept: Mask) -> "Outlines":
        lists = kept.repeat(self.rows[:, 3])
        return Outlines(
            self.rows[kept],
            self.runs[kept.repeat(self.rows[:, 2])],
            self.list_lengths[lists],
            self.points[lists.repeat(self.list_lengths)],
        )

    def refuse_list(self, faulty: Mask, locate: Locate, fault: str) -> None:
        if faulty.any():
            _refuse(np.cumsum(self.rows[:, 3]) > faulty.argmax(), locate, fault)

    def check_points(self, locate: Locate) -> None:
        if len(self.points) and not max(-self.points.min(), self.points.max()) <= _FARTHEST_POINT:
            first = (~(np.abs(self.points) <= _FARTHEST_POINT)).argmax()
            self.refuse_list(
                np.cumsum(self.list_lengths) > first, locate, "a point is missing, NaN or absurdly far away"
            )


class Masks(NamedTuple):
    text: NDArray[np.uint8]  # COCO's compressed runs
    spans: Longs  # where each row's start and stop
    sizes: Longs  # height and width
    pixels: Floats
    areas: Floats  # for size ranges

    def take(self, rows: Array | slice) -> "Masks":
        return Masks(self.text, self.spans[rows], self.sizes[rows], self.pixels[rows], self.areas[rows])


class Keypoints(NamedTuple):
    points: Floats  # [row, keypoint, x or y or visibility]
    sigmas: Floats
    areas: Floats

    def take(self, rows: Array | slice) -> "Keypoints":
        return Keypoints(self.points[rows], self.sigmas, self.areas[rows])


class Spent(NamedTuple):
    """What a tally keeps of masks or keypoints once they are matched."""

    areas: Floats
    geometry: str

    def take(self, rows: Array | slice) -> "Spent":
        return Spent(self.areas[rows], self.geometry)


def _refuse(faulty: Mask, locate: Locate, fault: str) -> NoReturn:
    raise InputError(f"{locate(int(faulty.argmax()))}: {fault}. Mend or remove it.")


def _starts(counts: Array) -> Longs:
    return np.concatenate([[0], np.cumsum(counts)]).astype(np.int64)


def _shares(count: int) -> list[tuple[int, int]]:
    """Runs of rows for the threads; a mask is about a hundred times a box's work."""
    return list(pairwise(np.linspace(0, count, 2 + min(count // 500, 8 * threads.thread_count())).astype(int).tolist()))


def to_masks(outlines: Outlines, image_sizes: Floats, locate: Locate) -> tuple[Masks, Floats]:
    """With their tight boxes, as xywh. `image_sizes` has each row's width and height, on which polygons are drawn."""
    drawn, count = outlines.rows[:, 3] > 0, len(outlines.rows)
    if (unsized := drawn & np.isnan(image_sizes[:, 0])).any():
        raise InputError(
            f"{locate(int(unsized.argmax()))}: a polygon needs its image's size. "
            f"Give {option('images')} or {option('image_size')}."
        )
    sides = np.where(drawn[:, None], image_sizes[:, ::-1], outlines.rows[:, :2])
    if (
        faulty := ((sides < 1) | (sides > _LONGEST_SIDE)).any(axis=1)
        | (sides.prod(axis=1, dtype=np.float64) > MOST_PIXELS)
    ).any():
        height, width = sides[faulty.argmax()]
        limits = f"from 1 to {MOST_PIXELS:,} pixels, and at most {_LONGEST_SIDE:,} on a side"
        _refuse(faulty, locate, f"the mask is {width:.0f} by {height:.0f}, and must have {limits}")
    outlines.refuse_list(outlines.list_lengths % 2 == 1, locate, "a polygon has an odd number of coordinates")
    outlines.check_points(locate)
    sizes, text, lengths = np.ascontiguousarray(sides, np.int64), outlines.runs, outlines.rows[:, 2]
    starts = _starts(lengths)[:-1]
    if drawn.any():
        inputs = (outlines.points, _starts(outlines.list_lengths), _starts(outlines.rows[:, 3]), sizes)
        texts, each = zip(
            *threads.in_order(lambda share: _native.draw_polygons(*inputs, *share), _shares(count)), strict=True
        )
        if ((own := np.concatenate(each)) < 0).any():
            _refuse(own < 0, locate, "the polygon is too intricate to draw")
        starts, lengths = np.where(drawn, len(text) + _starts(own)[:-1], starts), lengths + own
        text = np.concatenate([text, *texts])
    spans, pixels, boxes = np.column_stack([starts, starts + lengths]), np.empty(count), np.empty((count, 4))
    list(
        threads.in_order(lambda share: _native.measure_masks(text, spans, sizes, pixels, boxes, *share), _shares(count))
    )
    if (faulty := np.isnan(pixels)).any():
        height, width = sizes[faulty.argmax()]
        _refuse(
            faulty,
            locate,
            f"the mask's RLE counts are malformed, or do not add up to its size of {width} by {height} pixels",
        )
    return Masks(text, spans, sizes, pixels, pixels), boxes


def to_keypoints(outlines: Outlines, sigmas: Floats | None, locate: Locate) -> tuple[Keypoints, Floats]:
    """With the boxes around them, as xywh."""
    own = COCO_SIGMAS if sigmas is None else sigmas
    if (faulty := outlines.list_lengths != 3 * len(own)).any():
        raise InputError(
            f"{locate(int(faulty.argmax()))}: expected x, y and visibility for {len(own)} keypoints, but found "
            f"{outlines.list_lengths[faulty][0]} numbers. "
            f"For other than COCO's 17, give a value for each in {option('sigmas')}."
        )
    outlines.check_points(locate)
    points = outlines.points.reshape(-1, len(own), 3)
    low, high = points[:, :, :2].min(axis=1), points[:, :, :2].max(axis=1)
    return Keypoints(points, own, (high - low).prod(axis=1)), np.hstack([low, high - low])
