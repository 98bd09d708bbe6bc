"""CSV, TSV and their kin, whatever the separator."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import compress, islice
from typing import NoReturn

import numpy as np
import polars as pl

from hitmiss.core.arrays import Array
from hitmiss.core.errors import InputError
from hitmiss.core.wording import counted, heading_key, quoted
from hitmiss.readers.tables.cells import looks_numeric
from hitmiss.readers.tables.header import ROWS_SAMPLED, find_header, to_part
from hitmiss.readers.tables.table import Part, TableOptions

# Among those that fit equally well the first wins: a comma may be a decimal mark, and a space part of a name.
_SEPARATORS = "\t;|, "
_SAMPLE_LENGTH, _LINES_SAMPLED = 1 << 20, 10 * ROWS_SAMPLED
_DECIMAL_COMMA = re.compile(r"-?\d+(,\d+)?([eE][+-]?\d+)?")
_NO_SEPARATOR = "\x1f"
_ROUND_THOUSANDS = re.compile(r"[1-9]\d{0,2}\.\d\d0")


def read_delimited(text: str, name: str, options: TableOptions) -> Part:
    # A cell may be a whole document.
    limit = csv.field_size_limit(2**31 - 1)
    try:
        return _read(_without_padding(text), name, options)
    finally:
        csv.field_size_limit(limit)


def _without_padding(text: str) -> str:
    """A spreadsheet may fill each line with separators up to its last column."""
    lines = [line for line in text[:_SAMPLE_LENGTH].split("\n", 5)[:-1] if line]
    mark = lines[0][-1] if lines else ""
    padding = min((len(line) - len(line.rstrip(mark)) for line in lines), default=0)
    return (text + "\n").replace(mark * padding + "\n", "\n") if padding > 100 and mark in _SEPARATORS else text


def _points_may_group(rows: list[list[str]], separator: str) -> bool:
    """Beside decimal commas, or where 2.500 stands beside 500 in a file of a country that has those."""
    if any("," in cell and _DECIMAL_COMMA.fullmatch(cell) for row in rows for cell in row):
        return True
    columns = zip(*rows, strict=False) if separator == ";" else ()
    return any(any(map(str.isdigit, cells)) and any(map(_ROUND_THOUSANDS.fullmatch, cells)) for cells in columns)


def _read(text: str, name: str, options: TableOptions) -> Part:
    sample = text if len(text) <= _SAMPLE_LENGTH else text[: text.rfind("\n", 0, _SAMPLE_LENGTH) + 1] or text
    if sample.count("\0") > 0.01 * len(sample):
        raise InputError(f"{name}: this is not a table in a format that hitmiss reads, nor text in this encoding.")
    top = "".join(islice(io.StringIO(sample), _LINES_SAMPLED))
    separator, width = _choose_separator(top)
    records = list(islice(_records(top, separator), ROWS_SAMPLED))
    rows = [[cell.strip() for cell in row] for _, row in records]
    if not any(map(any, rows)):
        raise InputError(f"{name} is empty.")
    width = max(width, *(len(row) for row in rows if sum(map(bool, row)) >= width > 1), 1)
    rows = rows if options.columns else _with_row_names_headed(rows, width)
    header = find_header([(row + [""] * width)[:width] for row in rows], options)
    if header.present and not header.is_stated:
        header = header._replace(headings=rows[header.first_row - 1])
    lines_before = records[header.first_row - 1][0] if header.first_row else 0
    start = 0
    for _ in range(lines_before):
        start = text.find("\n", start) + 1 or len(text)
    body, width = text[start:], width if header.is_stated else len(header.headings)
    may_group = _points_may_group([row for row in rows if len(row) >= width], separator)
    is_numeric = [heading_key(heading) in options.numeric and not may_group for heading in header.headings]
    types = [pl.Float64 if one else pl.String for one in (is_numeric + [False] * width)[:width]]
    read = None if separator == " " or f'{separator} "' in sample else _read_regular(body, separator, types)
    frame, lines = read or _read_irregular(body, separator, width, name, lines_before)
    part = to_part(name, header, frame, lines + lines_before, "line")
    return part._replace(points_may_group=may_group)


def _with_row_names_headed(rows: list[list[str]], width: int) -> list[list[str]]:
    """R's write.table gives the row names no heading at all, so its header is a cell short."""
    place = next(place for place, row in enumerate(rows) if any(row))
    data = [row for row in rows[place + 1 :] if any(row)]
    names = {row[0] for row in data}
    is_short = len(rows[place]) == width - 1 > 1 and all(len(row) == width and row[-1] for row in data)
    has_numbers = all(any(map(looks_numeric, row)) for row in data)
    if is_short and has_numbers and len(names) == len(data) and not names <= {"0", "1"}:
        return [*rows[:place], ["", *rows[place]], *rows[place + 1 :]]
    return rows


def _lines(text: str, separator: str) -> list[str]:
    lines = io.StringIO(text).readlines()
    return [line.strip() + "\n" for line in lines] if separator == " " else lines


def _records(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each record, with the line on which it ends. A quotation mark that opens no proper cell is mere text."""
    lines, done = _lines(text, separator), 0
    while done < len(lines):
        start = done
        rest = (lines[place] for place in range(start, len(lines)))
        reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            for row in reader:
                done = start + reader.line_num
                yield done, row
        except csv.Error:
            line = lines[done].rstrip("\n")
            row = next(csv.reader([line + "\n"], delimiter=separator, skipinitialspace=True))
            done += 1
            yield done, line.split(separator) if row[-1].endswith("\n") else row


def _choose_separator(sample: str) -> tuple[str, int]:
    """The separator that gives the most lines the same number of cells, and that number."""
    best = (0, _NO_SEPARATOR, 1)
    lines = [line.strip() for line in sample.split("\n", ROWS_SAMPLED)[:ROWS_SAMPLED] if line.strip()]
    one_heading = len(lines) > 1 and lines[0][:1].isalpha() and re.fullmatch(r"[\w ]+", lines[0])
    if one_heading and all(map(_DECIMAL_COMMA.fullmatch, lines[1:])):
        return best[1:]
    for separator in _SEPARATORS:
        records = islice(_records(sample, separator), ROWS_SAMPLED)
        rows = [row for _, row in records if any(map(str.strip, row))]
        widths = Counter(len(row) for row in reversed(rows))
        width, agreeing = widths.most_common(1)[0] if rows else (1, 0)
        has_header = any(width - 1 <= len(row) > 1 and not row[-1][:1].isdigit() for row in rows[:30])
        # Spaces part the columns only where no other separator does, and where every line agrees.
        if separator == " " and (best[0] or not (agreeing == len(rows) or (has_header and rows[-1][-1][:1].isdigit()))):
            continue
        if width > 1 and agreeing > best[0]:
            best = (agreeing, separator, width)
    return best[1:]


def _read_regular(body: str, separator: str, types: Sequence[type[pl.DataType]]) -> tuple[pl.DataFrame, Array] | None:
    """Polars is many times faster than the csv module, but needs a tidy record on each line."""
    schema = {str(column): kind for column, kind in enumerate(types)}
    try:
        frame = pl.read_csv(body.encode(), has_header=False, separator=separator, schema=schema)
    except pl.exceptions.PolarsError:
        return _read_regular(body, separator, [pl.String] * len(types)) if pl.Float64 in types else None
    lines = body.count("\n") + (not body.endswith("\n"))
    return (frame, np.arange(1, lines + 1)) if frame.height == lines else None


def _read_irregular(body: str, separator: str, width: int, name: str, lines_before: int) -> tuple[pl.DataFrame, Array]:
    rows, starts, line, lines = [], [], 0, _lines(body, separator)

    def refuse(fault: str) -> NoReturn:
        raise InputError(f"{name}, line {lines_before + line + 1:,}: {fault}")

    for last_line, row in _records(body, separator):
        if len(row) != width and any(cell.startswith('"') and cell.count('"') % 2 for cell in row):
            refuse("a quotation mark is never closed. Close or remove it.")
        if any(map(str.strip, row[width:])):
            refuse(
                f"{counted(len(row), 'cell')} stand under {counted(width, 'heading')}. "
                f"Put a cell in quotes if it holds {quoted(separator)}."
            )
        if last_line > line + 1 and _look_like_rows(lines[line:last_line], row, separator):
            refuse(
                f"a quotation mark opens a cell that runs to line {lines_before + last_line:,}, but those lines look "
                "like rows of their own. Remove the mark, or put the cell in quotes and double the marks in it."
            )
        rows.append((row + [""] * width)[:width])
        starts.append(line + 1)
        line = last_line
    schema = {str(column): pl.String for column in range(width)}
    return pl.DataFrame(rows, schema, orient="row"), np.array(starts, np.int64)


def _look_like_rows(lines: list[str], record: list[str], separator: str) -> bool:
    """Whether each line of a record has all its cells, with numbers where the record has them."""
    numbers = [looks_numeric(cell.strip()) for cell in record]
    rows = [line.split(separator) for line in lines if line.strip()]
    has_every_cell = len(rows) > 1 and len(record) > 1 and all(len(row) == len(record) for row in rows)
    # Prose has commas, but hardly tabs.
    is_telling = any(numbers) or separator != "," or len(rows) > 2
    return (
        has_every_cell
        and is_telling
        and all(looks_numeric(cell.strip()) for row in rows for cell in compress(row, numbers))
    )
