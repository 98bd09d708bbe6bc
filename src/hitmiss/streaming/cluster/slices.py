"""The values that rows on Dask are sliced by."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from hitmiss.core.arrays import Array, Column, Rows
from hitmiss.core.errors import InputError, option
from hitmiss.core.keys import Key, key_integers, key_objects
from hitmiss.core.wording import listing
from hitmiss.readers.tables.table import Table
from hitmiss.streaming.cluster.graphs import combined, delayed, shared
from hitmiss.streaming.cluster.spread import Slicing, Spread
from hitmiss.tasks.evaluation import SliceValues

_MOST_VALUES = 100_000


class SliceOf(NamedTuple):
    """Stands for a slice's rows."""

    slicing: Slicing
    place: int


def _check_count(count: int, headings: Sequence[str]) -> None:
    if count > _MOST_VALUES:
        raise InputError(
            f"On Dask, {option('by')} takes at most {_MOST_VALUES:,} different values, and {listing(headings)} has "
            "more. Slice by a column that has them rounded, or in ranges."
        )


def _combinations(table: Table, headings: Sequence[str]) -> tuple[Array, list[tuple[Key, ...]]]:
    """Each row's place among them, and the combinations of values."""
    codes, found = np.zeros(table.height, np.int64), list[tuple[Key, ...]]([()])
    for heading in headings:
        own, values = table.keys(table.find(heading, option("by"))).values
        codes, used = key_integers(codes.astype(np.int64) * len(values) + own)
        _check_count(len(used), headings)
        found = [(*found[int(code) // len(values)], values[int(code) % len(values)]) for code in used]
    return codes, found


def _counted(opened: Callable[[], Table], headings: Sequence[str]) -> Counter[tuple[Key, ...]]:
    codes, found = _combinations(opened(), headings)
    return Counter(dict(zip(found, np.bincount(codes).tolist(), strict=True)))


def _of_all(headings: Sequence[str], parts: list[Counter[tuple[Key, ...]]]) -> Counter[tuple[Key, ...]]:
    _check_count(len(total := sum(parts, Counter())), headings)
    return total


def _slice_codes(headings: Sequence[str], slices: dict[tuple[Key, ...], int], table: Table) -> Rows:
    codes, found = _combinations(table, headings)
    return np.array([slices[one] for one in found], np.int32).take(codes)


def slice_values(spread: Spread, by: Sequence[Any]) -> SliceValues:
    pieces, headings = spread.with_columns(by)
    named = shared(headings)
    counts = combined([delayed(_counted)(piece, named) for piece in pieces], partial(_of_all, headings))
    columns = [
        Column(key_objects(values), f"column {listing([heading])}")
        for heading, values in zip(headings, zip(*counts, strict=True), strict=True)
    ]

    def units(codes: Rows, count: int) -> list[SliceOf]:
        slices = dict(zip(counts, codes.tolist(), strict=True))
        slicing = Slicing(pieces, partial(_slice_codes, headings, slices), count, spread.pieces)
        return [SliceOf(slicing, place) for place in range(count)]

    return SliceValues(columns, len(counts), np.array(list(counts.values())), units)
