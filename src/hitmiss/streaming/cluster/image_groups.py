"""Brings all boxes of an image, from both sides, to one task."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from hitmiss.core.arrays import Array
from hitmiss.core.keys import Key
from hitmiss.readers.side import Classes, Side
from hitmiss.readers.tables.table import Table
from hitmiss.streaming.cluster import graphs
from hitmiss.streaming.cluster.outline import image_keys, read_piece_side
from hitmiss.streaming.image_batches import on_images
from hitmiss.tasks.detection.dataset import Images
from hitmiss.tasks.detection.geometry.boxes import BoxFormat

_COORDINATES = ["a", "b", "c", "d"]
# The shuffled table has the boxes of both sides. `value` is an area or a score; `order` is the row's place in the
# input, which decides ties; `image` counts within the bucket.
_COLUMNS = {
    "is_prediction": bool,
    "image": np.int32,
    "label": np.int32,
    "value": np.float64,
    "flags": np.uint8,
    "order": np.int64,
    **dict.fromkeys(_COORDINATES, np.float64),
    "bucket": np.int32,
}


class Reading(NamedTuple):
    """How every piece of a side is read."""

    is_predictions: bool
    box_format: BoxFormat
    score_type: str
    classes: Classes


def _frame(columns: dict[str, Array]) -> Any:
    return graphs.frame_of({name: np.asarray(columns.get(name, ()), kind) for name, kind in _COLUMNS.items()})


def _rows(opened: Callable[[], Table], reading: Reading, places: Mapping[Key, int], number: int, buckets: int) -> Any:
    """`places` has each image's place among all, or -1."""
    if not (table := opened()).height:
        return _frame({})
    side = read_piece_side(table, reading.is_predictions, reading.box_format)
    image = np.array([places[key] for key in image_keys(table, reading.is_predictions)], np.int32)[side.image]
    values = side.scores if reading.is_predictions else side.areas
    # A piece may have a name for each number, or numbers alone, where the whole does not.
    in_piece, whole = (
        (side.classes.ids, reading.classes.ids) if reading.classes.ids else (side.classes.keys, reading.classes.keys)
    )
    known = {str(key): place for place, key in enumerate(whole)}
    columns = {
        "is_prediction": np.full(len(image), reading.is_predictions),
        "image": image // buckets,
        "label": np.array([known[str(key)] for key in in_piece or ()], np.int32)[side.label],
        "value": np.full(len(image), np.nan) if values is None else values,
        "flags": np.asarray(side.flags),
        "order": (number << 32) + np.arange(len(image)),
        **dict(zip(_COORDINATES, side.coordinates.T, strict=True)),
        "bucket": image % buckets,
    }
    return _frame({name: column[image >= 0] for name, column in columns.items()})


def shuffled_boxes(
    pieces: Sequence[Sequence[Any]], readings: Sequence[Reading], places: Sequence[Mapping[Key, int]], buckets: int
) -> list[Any]:
    """A frame for each bucket, which has every so-manyth image. The others are for each side."""
    frames = []
    for own, reading, own_places in zip(pieces, readings, places, strict=True):
        known = graphs.shared(reading), graphs.shared(own_places)
        frames += [graphs.delayed(_rows)(piece, *known, number, buckets) for number, piece in enumerate(own)]
    return graphs.shuffled(frames, _frame({}), buckets)


def sides_in(frame: Any, images: Images, readings: Sequence[Reading]) -> list[Side]:
    """Of a bucket."""
    order, sides = np.argsort(frame["order"].to_numpy(), kind="stable"), []
    for reading in readings:
        rows = order[frame["is_prediction"].to_numpy()[order] == reading.is_predictions]
        column = {name: frame[name].to_numpy()[rows] for name in ("image", "label", "value", "flags", *_COORDINATES)}
        side = Side(
            name="predictions" if reading.is_predictions else "truth",
            locate=str,
            images=images,
            image=column["image"],
            classes=reading.classes,
            label=column["label"],
            coordinates=np.column_stack([column[name] for name in _COORDINATES]),
            box_format=reading.box_format,
            score_type=reading.score_type,
            has_image_ids=True,
            lists_images=False,
            is_ordered=False,
        )
        own = (
            {"scores": column["value"]}
            if reading.is_predictions
            else {"areas": column["value"], "flags": column["flags"]}
        )
        sides.append(on_images(side, images, side.image, **own))
    return sides
