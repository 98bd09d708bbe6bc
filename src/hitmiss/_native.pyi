"""The compiled hot loops. Arrays must be contiguous and of exactly the stated type.

Every function releases the GIL and starts no thread. Those that take `first` and `last` do that share
of the work, so that several threads can fill the same outputs.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

_Floats: TypeAlias = NDArray[np.float64]
_Rows: TypeAlias = NDArray[np.int32]
_Longs: TypeAlias = NDArray[np.int64]
_Bytes: TypeAlias = NDArray[np.uint8]
_Words: TypeAlias = NDArray[np.uint64]
_Scores: TypeAlias = NDArray[Any]  # float64, float32 or int64
_Shapes: TypeAlias = tuple[int, _Floats, bool, _Floats, _Bytes, _Longs, _Floats, _Floats, _Floats]
_Groups: TypeAlias = tuple[_Rows, _Longs]

RESAMPLES_AT_ONCE: int

def split_scores(scores: _Scores, is_hit: _Bytes, false_alarms: _Scores, hits: _Scores, /) -> None: ...
def halve_scores(scores: _Scores, carried: _Longs, /) -> int: ...
def sort_scores(scores: _Scores, carried: _Longs, /) -> None: ...
def ranking_areas(
    hits: _Scores,
    hit_totals: _Floats,
    false_alarms: _Scores,
    false_alarm_totals: _Floats,
    positives: float,
    first: int,
    last: int,
    /,
) -> list[float]: ...

additive_areas = ranking_areas

def resampled_sums(
    pool: _Floats,
    seed: int,
    units: _Rows,
    keys: _Rows,
    values: _Floats,
    scores: _Floats,
    thresholds: _Floats,
    sums: _Floats,
    /,
) -> None: ...
def resampled_areas(
    pool: _Floats,
    seed: int,
    units: _Rows,
    hits: NDArray[np.uint16],
    false_alarms: NDArray[np.uint16],
    weights: _Floats,
    tied: _Bytes,
    starts: _Longs,
    lanes: int,
    odds: float,
    positives: _Floats,
    interpolation: str,
    areas: _Floats,
    roc_areas: _Floats,
    /,
) -> None: ...
def factorize(values: _Longs | _Rows, codes: _Rows, /) -> _Longs: ...
def group_rows(keys: _Rows, rows: _Rows, grouped: _Rows, starts: _Longs, /) -> None: ...
def rank_groups(rows: _Rows, starts: _Longs, first: int, last: int, scores: _Floats, tied: _Bytes, /) -> None: ...
def match(
    object_shapes: _Shapes,
    objects_by_image: _Groups,
    object_labels: _Rows,
    areas: _Floats,
    roles: _Bytes,
    prediction_shapes: _Shapes,
    predictions_by_image: _Groups,
    prediction_labels: _Rows,
    scores: _Floats,
    class_count: int,
    thresholds: _Floats,
    size_ranges: _Floats,
    padding: float,
    try_next: bool,
    last_wins_tie: bool,
    rank_per_class: bool,
    claims: _Words,
    outside: _Bytes,
    ranks: _Rows,
    partners: _Rows,
    overlaps: _Floats,
    first: int,
    last: int,
    /,
) -> None: ...
def accumulate(
    by_class: _Groups,
    tied: _Bytes,
    claims: _Words,
    outside: _Bytes,
    ranks: _Rows,
    thresholds: int,
    ranges: int,
    positives: _Longs,
    caps: _Rows,
    interpolation: str,
    areas: _Floats,
    found: _Longs,
    tie_bounds: _Floats,
    first: int,
    last: int,
    /,
) -> None: ...
def tabulate(
    by_class: _Groups,
    claims: _Words,
    outside: _Bytes,
    ranks: _Rows,
    thresholds: int,
    ranges: int,
    scores: _Floats,
    positives: _Longs,
    caps: _Rows,
    levels: _Floats,
    precision: _Floats,
    at_scores: _Floats,
    recall: _Floats,
    first: int,
    last: int,
    /,
) -> None: ...
def match_overlaps(
    overlaps: _Floats,
    found_starts: _Longs,
    true_starts: _Longs,
    ignored: _Bytes,
    crowds: _Bytes,
    thresholds: _Floats,
    ranges: int,
    partners: _Rows,
    /,
) -> None: ...
def count_shared_pixels(text: _Bytes, spans: _Longs, split: int, shared: _Floats, /) -> None: ...
def overlapping_pairs(
    first: _Shapes,
    first_by_image: _Groups,
    second: _Shapes,
    second_by_image: _Groups,
    padding: float,
    least: float,
    most: int,
    /,
) -> tuple[_Rows, _Rows, _Floats]: ...
def measure_masks(
    text: _Bytes, spans: _Longs, sizes: _Longs, pixels: _Floats, boxes: _Floats, first: int, last: int, /
) -> None: ...
def measure_rotated(
    boxes: _Floats,  # xywh
    angles: _Floats,  # by which to turn them, if any
    points: _Floats,  # in place of a row's box: four points as they are, and others as their least rectangle
    starts: _Longs,  # of each row's points, if any has some
    corners: _Floats,
    rectangles: _Floats,  # optional
    bounds: _Floats,  # xywh
    areas: _Floats,  # of the rectangles
    crossed: _Bytes,
    first: int,
    last: int,
    /,
) -> None: ...
def draw_polygons(
    points: _Floats, polygon_starts: _Longs, row_starts: _Longs, sizes: _Longs, first: int, last: int, /
) -> tuple[_Bytes, _Longs]: ...
def compress_runs(runs: _Longs, /) -> _Bytes: ...
def mask_edges(text: _Bytes, /) -> _Longs: ...  # the pixels at which it starts and stops in turn
def read_coco_records(
    text: bytes, predictions: bool, shape_key: str, /
) -> tuple[
    tuple[NDArray[Any], ...], tuple[_Longs, _Bytes, _Longs, _Floats], tuple[_Floats, int], list[str], int, str, str
]: ...

# Each row's file, line and count of numbers; all numbers; and each row's first word, as a place among the words.
# None unless every line is a word and then numbers.
def read_text_rows(
    texts: list[str], first_file: int, /
) -> tuple[_Rows, _Rows, _Rows, _Floats, _Rows, list[str]] | None: ...
