"""Finds the header among the first rows of a sheet or a text table."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

import polars as pl

from hitmiss.core.arrays import Array
from hitmiss.core.errors import InputError
from hitmiss.core.findings import note
from hitmiss.core.wording import counted, heading_key, listing
from hitmiss.readers.tables.cells import MISSING_WORDS, looks_numeric
from hitmiss.readers.tables.table import Cells, Part, TableOptions

ROWS_SAMPLED = 200
_LONGEST_TITLE = 30
_BOOLEANS = frozenset(("true", "false"))


class Header(NamedTuple):
    headings: list[str]
    first_row: int  # of the data
    present: bool = True
    is_stated: bool = False  # by the caller


def find_header(rows: Sequence[Sequence[str]], options: TableOptions) -> Header:
    """`rows` are of one width, with stripped cells."""
    filled = [place for place, row in enumerate(rows) if any(row)]
    used = [column for column in range(len(rows[0])) if 2 * sum(bool(rows[p][column]) for p in filled) > len(filled)]
    candidates = filled[:_LONGEST_TITLE]

    def fullness(place: int) -> int:
        # The first column may be an unnamed index.
        return sum(bool(rows[place][column]) for column in used[1:] or used)

    def known(place: int) -> tuple[int, int]:
        keys = set(map(heading_key, rows[place]))
        return len(keys.intersection(options.named)), len(keys.intersection(options.expected))

    def may_follow_title(place: int) -> bool:
        """Below a row that could be the header itself, one familiar word is too little."""
        is_contested = len(used) > 1 and _all_words(rows[wide[0]]) and fullness(wide[0]) >= fullness(place)
        return not _is_data(rows, place, options.expected) and (not is_contested or known(place) >= (0, 2))

    wide = [place for place in candidates if 2 * fullness(place) > len(used[1:] or used)] or candidates
    above_numbers = [place for place in wide if place < _top(rows, wide) and any(known(place))]
    titled = [place for place in above_numbers if place == wide[0] or may_follow_title(place)]
    place = max(titled, key=known) if titled else _last_of_words(rows, wide, filled)
    body = [rows[later] for later in filled if later > place]
    if options.columns is not None:
        is_alone = len(body) > 10 and _stands_alone(rows[place], body)
        has_words = _all_words(rows[place]) and (known(place)[1] > 1 or is_alone or not all(map(_all_words, body)))
        has_header = has_words or _counts_columns(rows[place], body)
        return Header(list(options.columns), place + 1 if has_header else wide[0], is_stated=True)
    if _all_numeric(rows[place]) and not _counts_columns(rows[place], body):
        return Header([str(column) for column in range(len(rows[0]))], place, present=False)
    return Header(list(rows[place]), place + 1)


def _stands_alone(row: Sequence[str], body: Sequence[Sequence[str]]) -> bool:
    """Whether none of its words comes again, though the words of the columns below it do."""
    columns = [set(cells) for cells in zip(*body, strict=True)]
    is_new = all(cell not in column for cell, column in zip(row, columns, strict=True))
    return is_new and any(3 * len(column) < len(body) for column in columns)


def _is_data(rows: Sequence[Sequence[str]], place: int, expected: Collection[str]) -> bool:
    """A heading is no fraction, and does not recur among other cells of its column."""
    row, others = rows[place], [other for other in rows[place + 1 :] if other != rows[place]]
    recurs = (
        heading_key(cell) in expected and any(other[column] == cell for other in others)
        for column, cell in enumerate(row)
    )
    return any(looks_numeric(cell) and not cell.isdigit() for cell in row) or any(recurs)


def _all_numeric(row: Sequence[str]) -> bool:
    return all(looks_numeric(cell) or cell.lower() in _BOOLEANS for cell in row if cell)


def _all_words(row: Sequence[str]) -> bool:
    return not any(looks_numeric(cell) or cell.lower() in MISSING_WORDS | _BOOLEANS for cell in row if cell)


def _top(rows: Sequence[Sequence[str]], wide: list[int]) -> int:
    """No header lies below a row of nothing but numbers."""
    return next((place for place in wide if _all_numeric(rows[place])), len(rows))


def _last_of_words(rows: Sequence[Sequence[str]], wide: list[int], filled: list[int]) -> int:
    """In a table of numbers, a full row of words below the first shows that the first was a title."""
    has_numbers = not any(_all_words(rows[place]) for place in filled[len(filled) // 2 + 1 :])
    place = wide[0]
    for later in wide[1:] if has_numbers else []:
        if not _all_words(rows[later]) or later == filled[-1]:
            break
        place = later
    return place


def _counts_columns(row: Sequence[str], body: Sequence[Sequence[str]]) -> bool:
    """Whether the row is 0, 1, 2, ..., as pandas heads unnamed columns, and not data that happens to be so."""
    cells = list(row[1:] if row[0] == "" else row)
    if cells != [str(column) for column in range(len(cells))]:
        return False
    never_whole = any(all(not other[column].isdigit() for other in body) for column in range(len(row)))
    return row[0] == "" or len(cells) > 2 or (len(body) > 0 and never_whole)


def _starts_counting(frame: pl.DataFrame) -> bool:
    return list(map(str, frame.row(0))) == list(map(str, range(frame.width)))


def to_part(name: str, header: Header, frame: pl.DataFrame, places: Array, unit: str) -> Part:
    """Drops empty rows and unnamed columns. `places` numbers the frame's rows as the user's editor does."""
    if header.is_stated:
        filled = max((place + 1 for place, values in enumerate(frame) if values.null_count() < len(values)), default=0)
        if not filled <= len(header.headings) <= frame.width:
            raise InputError(
                f"{name} has {counted(filled, 'column')}, but {len(header.headings)} are named "
                f"({listing(header.headings, 12)}). Name each, with _ for one that is not needed."
            )
    frame, places, empty_rows = _without_filler(frame, places, header)
    columns: dict[str, Cells] = {
        heading: values
        for heading, values in zip(header.headings, frame.iter_columns(), strict=False)
        if heading not in ("", "_")
        and not heading.startswith("Unnamed: ")
        and (header.present or values.null_count() < len(values))
    }
    if header.present and not header.headings[0] and frame.width:
        columns.setdefault("index", frame.to_series(0))
    repeated = frozenset(heading for heading, count in Counter(header.headings).items() if count > 1)
    message = f"{name} has no header, so its first {unit} is read as data and its columns are numbered from 0."
    if is_counting := header.is_stated and frame.height and not header.first_row and _starts_counting(frame):
        message = f"The first {unit} of {name} was read as data. If it is the 0, 1, ... that pandas writes, remove it."
    findings = () if header.present and not is_counting else (note("no-header", message, name=name),)

    def locate(row: int) -> str:
        place = f"{name}, {unit} {int(places[row]):,}"
        return f"{place} (row {row + 1:,} of the data)" if unit == "line" and places[row] != row + 1 else place

    return Part(name, columns, locate, repeated, findings, empty_rows=empty_rows)


def _without_filler(frame: pl.DataFrame, places: Array, header: Header) -> tuple[pl.DataFrame, Array, int]:
    """Filler is an empty row, or the header again where files were pasted together.

    The number is that of the empty rows between others.
    """
    if not frame.width:
        return frame, places, 0

    def is_filler(rows: pl.DataFrame) -> pl.Series:
        texts = [pl.col(name).cast(pl.String).str.strip_chars().fill_null("") for name in rows.columns]
        empty = pl.all_horizontal(text == "" for text in texts)
        again = pl.all_horizontal(text == heading for text, heading in zip(texts, header.headings, strict=False))
        return rows.select(empty if _all_numeric(header.headings) else empty | again).to_series()

    # One column rules out nearly every row, which spares looking at the others.
    suspects = is_filler(frame.select(frame.columns[0])).arg_true()
    dropped = suspects.filter(is_filler(frame[suspects]))
    if not len(dropped):
        return frame, places, 0
    kept = pl.repeat(True, frame.height, eager=True).scatter(dropped, False)
    last = kept.arg_true().max() if kept.any() else 0
    is_empty = frame[dropped].to_series(0).cast(pl.String).str.strip_chars().fill_null("") == ""
    return frame.filter(kept), places[kept.to_numpy()], int(((dropped < last) & is_empty).sum())
