"""A sample of a table in pieces that has every label, so that it settles the columns and classes for all of them."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from hitmiss.core.arrays import Array, Mask
from hitmiss.core.errors import InputError
from hitmiss.core.wording import heading_key
from hitmiss.readers.infer.columns import has_fractions
from hitmiss.readers.tables.formats import stacked
from hitmiss.readers.tables.table import Part, Table
from hitmiss.streaming.cluster.graphs import combined, delayed, shared

_MOST_ROWS, _MOST_CELLS = 5000, 200_000
_FEW_LABELS, _MOST_LABELS = 100, 20_000
_ROWS_GLANCED_AT = 200


class _Sample(NamedTuple):
    rows: Part
    is_even: Mask  # it was taken at even steps, and not for a label
    labelled: set[str]  # the headings that may stand over labels


def joined(parts: Sequence[Part]) -> Table:
    """In a single part. Unlike in a table of several, numbers stay numbers."""
    table = stacked(parts)

    def column(heading: str) -> pl.Series:
        frames = [pl.Series(part.columns[heading]).to_frame("cells") for part in table.parts]
        return pl.concat(frames, how="vertical_relaxed").to_series()

    try:
        columns: dict[str, Any] = {heading: column(heading) for heading in table.headings}
    except pl.exceptions.PolarsError:
        raise InputError(f"{table.name}: the files differ in the types of their columns. Write all alike.") from None
    findings = tuple(dict.fromkeys(table.findings))
    return Table([parts[0]._replace(columns=columns, locate=table.locate, findings=findings)])


def kept(table: Table, rows: Array) -> Part:
    """Some rows of a table in one part, with nothing else of it."""
    return table.take(rows).parts[0]._replace(locate=list(map(table.locate, rows.tolist())).__getitem__)


def _first_rows(table: Table, heading: str, most: int) -> Array | None:
    """Of each value, unless there are too many."""
    cells = pl.Series(table.cells(heading))
    with suppress(pl.exceptions.PolarsError):
        # Hashes spare counting lists, and a glance spares counting ids.
        if cells.head(2 * most).hash().n_unique() <= most and len(rows := cells.hash().arg_unique()) <= most:
            return rows.to_numpy()
    return None


def _with_labels(table: Table, is_even: Mask, limits: dict[str, int]) -> _Sample:
    firsts = {heading: _first_rows(table, heading, most) for heading, most in limits.items()}
    found = {heading: rows for heading, rows in firsts.items() if rows is not None}
    rows = np.unique(np.concatenate([np.flatnonzero(is_even), *found.values()]).astype(np.int64))
    return _Sample(kept(table, rows), is_even[rows], set(found))


def _of_piece(opened: Callable[[], Table], expected: Collection[str], piece_count: int) -> _Sample:
    table = opened()
    wanted = min(_MOST_ROWS, _MOST_CELLS // max(1, len(table.headings))) // piece_count + 1
    is_even, top = np.zeros(table.height, bool), table.take(np.arange(min(table.height, _ROWS_GLANCED_AT)))
    is_even[:: -(-table.height // wanted) or 1] = True
    unnamed = max(_FEW_LABELS, min(_MOST_LABELS, table.height // 2))
    limits = {
        heading: _MOST_LABELS if heading_key(heading) in expected else unnamed
        for heading in table.headings
        if table.height and top.width(heading) == 1 and not has_fractions(top, heading)
    }
    return _with_labels(table, is_even, limits)


def _of_all(samples: list[_Sample]) -> _Sample:
    samples = [one for one in samples if len(one.is_even)] or samples[:1]
    table, is_even = joined([one.rows for one in samples]), np.concatenate([one.is_even for one in samples])
    labelled = {heading_key(heading) for one in samples for heading in one.labelled}
    return _with_labels(table, is_even, dict.fromkeys(table.among(labelled), _MOST_LABELS))


def sample_of(pieces: Sequence[Any], name: str, expected: Collection[str]) -> Table:
    """`expected` has the keys of the headings that are named or likely. A small table is its own sample."""
    headings = shared(expected)
    tasks = [delayed(_of_piece)(piece, headings, len(pieces)) for piece in pieces]
    return Table([combined(tasks, _of_all).rows._replace(name=name)])
