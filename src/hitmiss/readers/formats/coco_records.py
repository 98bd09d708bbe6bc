"""Reads a JSON list of COCO records into columns, in pieces on several threads."""

import json
import os
import re
from collections.abc import Sequence
from enum import IntFlag
from itertools import pairwise
from typing import NamedTuple, NoReturn, Protocol

import numpy as np

from hitmiss import _native
from hitmiss.core import threads
from hitmiss.core.arrays import Array, Floats, Longs
from hitmiss.core.errors import InputError, option
from hitmiss.core.keys import Keyed, canonical, key_integers, merged
from hitmiss.core.wording import printable
from hitmiss.readers import files
from hitmiss.readers.detection_options import ReadingOptions
from hitmiss.readers.side import unknown_format
from hitmiss.tasks.detection.geometry.shapes import Outlines
from hitmiss.tasks.detection.geometry.table import GEOMETRIES

# How ids are stored; mirrored in native/coco_records.hpp.
NO_ID = -(2**63)
_LOWEST_NUMBER = NO_ID // 2

# Small enough that a piece, and the parser's index of it, stay in the processor's cache.
PIECE_BYTES = 1 << 20
_SHORTEST_RECORD = len('{"image_id":1,"category_id":1,"bbox":[0,0,0,0]}')
_SEARCH_BYTES = 1 << 10

_EXPECTED = {
    "bbox": "four numbers, or five with an angle",
    "image_id": "a number or a text",
    "category_id": "a number or a text",
    "segmentation": "a list of polygons, or an RLE with a size and whole counts",
    "keypoints": "a list of numbers",
    "iscrowd": "0 or 1",
    "difficult": "0 or 1",
}


class Turn(IntFlag):
    """Where records have their rotation; native/coco_records.hpp describes each."""

    ATTRIBUTE, NAMED, FIFTH, RADIANS, CORNERS = 1, 2, 4, 8, 16


class Wanted(NamedTuple):
    name: str
    predictions: bool
    options: ReadingOptions


class JsonBytes(Protocol):
    def __len__(self) -> int: ...
    def __getitem__(self, span: slice, /) -> bytes: ...


class FileText:
    """A file's bytes, read only when sliced, so that it is never in memory whole."""

    def __init__(self, path: str) -> None:
        with files.reading(path):
            self._path, self._size = path, os.path.getsize(path)

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, span: slice) -> bytes:
        start, stop, _ = span.indices(self._size)
        with files.reading(self._path), open(self._path, "rb") as file:
            file.seek(start)
            return file.read(max(0, stop - start))


class Records(NamedTuple):
    images: Longs
    classes: Longs
    names: Longs  # an object's `id`, or a prediction's `file_name`; empty unless every prediction has one
    boxes: Floats
    values: Floats  # an object's `area`, or a prediction's `score`
    flags: Array
    outlines: Outlines | None
    angles: Floats  # as they are written, and NaN where a record has none; empty if none has one
    turns: Turn
    texts: list[str]
    end: int  # where the text goes on after the list

    def keyed(self, ids: Longs) -> Keyed:
        """An absent id becomes the empty text."""
        codes, stored = key_integers(ids)
        if ids.dtype == np.int32 or ids.min(initial=0) > _LOWEST_NUMBER:
            return Keyed(codes, stored)
        texts = ["", *self.texts]
        return merged(
            Keyed(codes, [key if key > _LOWEST_NUMBER else canonical(texts[key - NO_ID]) for key in map(int, stored)])
        )


class _WrongCutError(Exception):
    """A piece did not parse, perhaps because it was cut inside a record."""


def read_records(text: JsonBytes, start: int, wanted: Wanted, noun: str) -> Records:
    """`start` is just inside the list's opening bracket."""
    try:
        return _read_pieces(text, _cuts(text, start), wanted, noun)
    except _WrongCutError:
        pass
    try:
        return _read_pieces(text, [start, len(text) + 1], wanted, noun)
    except _WrongCutError:
        refuse_syntax(text, wanted.name, start, noun)


def _cuts(text: JsonBytes, start: int) -> list[int]:
    """Guesses at places just after a comma between records: those where the first record's first key recurs."""
    first_key = re.match(rb'\s*\{\s*("[^"]*")', text[start : start + _SEARCH_BYTES])
    cuts = [start]
    if first_key:
        boundary = re.compile(rb"\}\s*(,)\s*\{\s*" + re.escape(first_key[1]))
        for near in range(start + PIECE_BYTES, len(text), PIECE_BYTES):
            found = boundary.search(text[near : near + _SEARCH_BYTES]) or boundary.search(
                text[near : near + PIECE_BYTES]
            )
            cuts += [near + found.end(1)] if found else []
    return [*cuts, len(text) + 1]


def _read_pieces(text: JsonBytes, cuts: Sequence[int], wanted: Wanted, noun: str) -> Records:
    (name, predictions, _), geometry = wanted, wanted.options.geometry
    outlines, angles, sizes = list[Outlines](), list[Floats](), list[int]()
    # Pages that are never written to cost no memory.
    room = (len(text) - cuts[0]) // _SHORTEST_RECORD + 1
    # Ids mostly fit 32 bits. Predictions mostly have no file names, and never flags; those columns then stay untouched.
    columns: list[Array] = [
        np.empty(room, np.int32),
        np.empty(room, np.int32),
        np.empty(room, np.int64),
        np.empty((room, 4)),
        np.empty(room),
        np.zeros(room, np.uint8),
    ]
    # Once it has seen a large block freed, glibc reuses the pieces' memory, and does not ask the system anew for each.
    np.empty(8 * PIECE_BYTES, np.uint8)
    has_names, turns, runs = True, Turn(0), bytearray()
    texts: list[str] = []
    count, spans = 0, list(pairwise(cuts))
    pieces = threads.in_order(
        lambda span: _native.read_coco_records(text[span[0] : span[1] - 1], predictions, geometry.coco_key), spans
    )
    for (first, _), (read, shapes, rotations, piece_texts, end, problem, field) in zip(spans, pieces, strict=False):
        size = len(read[0])
        if problem == "syntax" or (problem and len(spans) > 1):
            raise _WrongCutError
        if problem:
            if not count + size and (problem == "record" or (problem, field) == ("missing", "image_id")):
                _refuse_record(f"{unknown_format(name)} Read as COCO, in {noun} 1", problem, field, text)
            _refuse_record(f"{name}, {noun} {count + size + 1:,}", problem, field, text)
        for ids in read[:3] if piece_texts else ():
            ids[(ids > NO_ID) & (ids <= _LOWEST_NUMBER)] += len(texts)
        has_names &= not predictions or read[2].min(initial=0) > NO_ID
        for place, values in enumerate(read):
            if (
                place < 2
                and columns[place].dtype == np.int32
                and not -(2**31) <= values.min(initial=0) <= values.max(initial=0) < 2**31
            ):
                narrow, columns[place] = columns[place], np.empty(room, np.int64)
                columns[place][:count] = narrow[:count]
            if (has_names or place != 2) and (not predictions or place != 5):
                columns[place][count : count + size] = values.reshape(size, *columns[place].shape[1:])
        texts += piece_texts
        turns |= rotations[1]
        angles.append(rotations[0])
        sizes.append(size)
        # The runs are most of a file of masks. Gathered as they come, they are never in memory twice.
        runs += shapes[1].data
        outlines.append(Outlines(*shapes)._replace(runs=np.empty(0, np.uint8)))
        count += size
        if end >= 0:
            images, classes, names, boxes, values, flags = (column[:count] for column in columns)
            return Records(
                images,
                classes,
                names if has_names else names[:0],
                boxes,
                values,
                flags,
                _outlines(outlines, sizes, runs),
                _angles(angles, sizes),
                turns,
                texts,
                first + end,
            )
    raise _WrongCutError


def _outlines(pieces: Sequence[Outlines], sizes: Sequence[int], runs: bytearray) -> Outlines | None:
    """A piece has no rows if none of its records has an outline."""
    if not (runs or any(len(one.list_lengths) for one in pieces)):
        return None
    return Outlines.joined(
        [
            one if len(one.rows) else one._replace(rows=np.zeros((size, 4), np.int64))
            for one, size in zip(pieces, sizes, strict=True)
        ]
    )._replace(runs=np.frombuffer(runs, np.uint8))


def _angles(pieces: Sequence[Floats], sizes: Sequence[int]) -> Floats:
    if not any(map(len, pieces)):
        return np.empty(0)
    return np.concatenate([one if len(one) else np.full(size, np.nan) for one, size in zip(pieces, sizes, strict=True)])


def _refuse_record(place: str, problem: str, field: str, text: JsonBytes) -> NoReturn:
    if not text[-_SEARCH_BYTES:].rstrip().endswith((b"]", b"}")):
        raise _WrongCutError
    if problem == "record":
        raise InputError(f"{place}: expected an object with image_id, category_id and bbox, as in a COCO file.")
    if problem == "value":
        raise InputError(f"{place}: {field} must be {_EXPECTED.get(field, 'a number')}. Mend or remove the record.")
    fix = "Add it to every record."
    if field == "score":
        fix = "Every prediction needs its confidence. If this file is the truth, it comes first."
    elif any(field == geometry.coco_key for geometry in GEOMETRIES.values()):
        fix = f"Add it to every record, or choose what to evaluate with {option('geometry')}: {', '.join(GEOMETRIES)}."
    raise InputError(f"{place}: {field} is missing. {fix}")


def refuse_syntax(text: JsonBytes, name: str, start: int = 0, noun: str = "") -> NoReturn:
    """Finds the fault again with Python's parser, which says where it is. `start` is inside a list of `noun`s."""
    data = text[0 : len(text)]
    whole = files.decode(data, name, None)
    at, record = len(files.decode(data[:start], name, None)), 0
    decoder, gap = json.JSONDecoder(), re.compile(r"\s*(,?)\s*")
    try:
        while noun and (between := gap.match(whole, at)) and bool(between[1]) == bool(record):
            record += 1
            at = decoder.raw_decode(whole, between.end())[1]
        record = 0 if whole[at:].lstrip().startswith("]") else record
        json.loads(whole)
    except RecursionError:
        raise InputError(f"{name}: the JSON is nested too deeply to be a COCO file.") from None
    except ValueError as error:
        position, line = getattr(error, "pos", 0), getattr(error, "lineno", 1)
        place = f"{name}, {noun} {record:,} (line {line:,})" if record else f"{name}, line {line:,}"
        unfinished = position > 0 and not whole.rstrip().endswith(("]", "}"))
        if unfinished or position >= len(whole.rstrip()) or "Unterminated" in str(error):
            raise InputError(f"{place}: the JSON is cut off (truncated). Write or copy the file again.") from None
        near = printable(whole[max(0, position - 25) : position + 25])
        raise InputError(
            f"{place}: the JSON is invalid near `{near}` ({getattr(error, 'msg', error)}). Mend it."
        ) from None
    raise InputError(f"{name}: the JSON holds text that is not valid Unicode, or is nested too deeply. Write it again.")
