"""CSV, TSV and their kin, whatever the separator."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import islice

import numpy as np
import polars as pl

from hitmiss.core.arrays import Array
from hitmiss.core.errors import InputError
from hitmiss.core.wording import counted, quoted
from hitmiss.readers.tables.cells import looks_numeric
from hitmiss.readers.tables.header import ROWS_SAMPLED, find_header, to_part
from hitmiss.readers.tables.table import Part

# Among those that fit equally well the first wins: a comma may be a decimal mark, and a space part of a name.
_SEPARATORS = "\t;|, "
_SAMPLE_LENGTH = 1 << 20
_DECIMAL_COMMA = re.compile(r"-?\d+(,\d+)?([eE][+-]?\d+)?")
_NO_SEPARATOR = "\x1f"
_END = "end"


def read_delimited(text: str, name: str, expected: Collection[str]) -> Part:
    sample = text if len(text) <= _SAMPLE_LENGTH else text[: text.rfind("\n", 0, _SAMPLE_LENGTH) + 1] or text
    if sample.count("\0") > 0.01 * len(sample):
        raise InputError(f"{name}: this is not a table in a format that hitmiss reads, nor text in this encoding.")
    separator, width = _choose_separator(sample)
    records = list(islice(_records(sample, separator, strict=False), ROWS_SAMPLED))
    rows = [[cell.strip() for cell in row] for _, row in records]
    if not any(map(any, rows)):
        raise InputError(f"{name} is empty.")
    width = max(width, *(len(row) for row in rows if sum(map(bool, row)) >= width > 1), 1)
    rows = _with_row_names_headed(rows, width)
    header = find_header([(row + [""] * width)[:width] for row in rows], expected)
    if header.present:
        header = header._replace(headings=rows[header.first_row - 1])
    lines_before = records[header.first_row - 1][0] if header.first_row else 0
    start = 0
    for _ in range(lines_before):
        start = text.find("\n", start) + 1 or len(text)
    body, width = text[start:], len(header.headings)
    read = None if separator == " " or f'{separator} "' in sample else _read_regular(body, separator, width)
    frame, lines = read or _read_irregular(body, separator, width, name, lines_before)
    return to_part(name, header, frame, lines + lines_before, "line")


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


def _records(text: str, separator: str, strict: bool) -> Iterator[tuple[int, list[str]]]:
    """Each record, with the line on which it ends."""
    lines = (line.strip() + "\n" for line in io.StringIO(text)) if separator == " " else io.StringIO(text)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        for row in reader:
            yield reader.line_num, row
    except csv.Error:
        if strict:
            raise


def _choose_separator(sample: str) -> tuple[str, int]:
    """The separator that gives the most lines the same number of cells, and that number."""
    best = (0, _NO_SEPARATOR, 1)
    lines = [line.strip() for line in sample.split("\n", ROWS_SAMPLED)[:ROWS_SAMPLED] if line.strip()]
    one_heading = len(lines) > 1 and lines[0][:1].isalpha() and re.fullmatch(r"[\w ]+", lines[0])
    if one_heading and all(map(_DECIMAL_COMMA.fullmatch, lines[1:])):
        return best[1:]
    for separator in _SEPARATORS:
        records = islice(_records(sample, separator, strict=False), ROWS_SAMPLED)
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


def _read_regular(body: str, separator: str, width: int) -> tuple[pl.DataFrame, Array] | None:
    """Polars is many times faster than the csv module, but needs a tidy record on each line."""
    schema = {str(column): pl.String for column in range(width)}
    try:
        frame = pl.read_csv(body.encode(), has_header=False, separator=separator, schema=schema)
    except pl.exceptions.PolarsError:
        return None
    lines = body.count("\n") + (not body.endswith("\n"))
    return (frame, np.arange(1, lines + 1)) if frame.height == lines else None


def _read_irregular(body: str, separator: str, width: int, name: str, lines_before: int) -> tuple[pl.DataFrame, Array]:
    rows, lines, line = [], [], 0
    unclosed = "a quotation mark is never closed. Close or remove it."
    try:
        # A quotation mark that stays open swallows this last record too.
        for last_line, row in _records(f"{body}\n{_END}", separator, strict=True):
            if any(map(str.strip, row[width:])):
                raise InputError(
                    f"{name}, line {lines_before + line + 1:,}: {counted(len(row), 'cell')} stand under "
                    f"{counted(width, 'heading')}. Put a cell in quotes if it holds {quoted(separator)}."
                )
            rows.append((row + [""] * width)[:width])
            lines.append(line + 1)
            line = last_line
    except csv.Error:
        raise InputError(f"{name}, line {lines_before + line + 1:,}: {unclosed}") from None
    if rows[-1][0] != _END:
        raise InputError(f"{name}, line {lines_before + lines[-1]:,}: {unclosed}")
    schema = {str(column): pl.String for column in range(width)}
    return pl.DataFrame(rows[:-1], schema, orient="row"), np.array(lines[:-1], np.int64)
