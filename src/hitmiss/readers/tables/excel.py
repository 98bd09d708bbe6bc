"""Excel and OpenDocument workbooks."""

import io
import re
import zipfile
import zlib
from collections.abc import Collection
from functools import partial

import fastexcel
import numpy as np
import polars as pl

from hitmiss.core.errors import InputError, option
from hitmiss.core.findings import note
from hitmiss.core.wording import folded, heading_key, listing, printable, quoted
from hitmiss.readers.tables.header import ROWS_SAMPLED, Header, find_header, to_part
from hitmiss.readers.tables.table import Part, TableOptions

# A cell that holds something, in a column that `%s` describes.
_CELL = rb'<(?:\w+:)?c r="(%s)(\d{1,9})"[^>/]*>'
_MOST_EMPTY_CELLS = 10_000_000


def _sprawl(sheet: bytes) -> str | None:
    """The corner of a sheet's rectangle, if that is nearly empty."""
    rows = re.findall(rb'<(?:\w+:)?row r="(\d{1,9})"', sheet[-4096:])
    is_tall = any(26 * int(row) > _MOST_EMPTY_CELLS + len(sheet) for row in rows)
    if not (columns := {cell[1] for cell in re.finditer(_CELL % (b"[A-Z]+" if is_tall else b"[A-Z]{2,3}"), sheet)}):
        return None
    column = max(columns, key=lambda letters: (len(letters), letters))
    width = sum((letter - 64) * 26**place for place, letter in enumerate(column[::-1]))
    height = max(int(cell[2]) for cell in re.finditer(_CELL % b"[A-Z]+", sheet))
    return f"{column.decode()}{height}" if width * height > _MOST_EMPTY_CELLS + len(sheet) else None


def _without_blanks(sheet: bytes, shared: bytes) -> bytes:
    """`shared` is the workbook's list of texts, in which a cell of the type `s` has a place."""

    def content(xml: bytes) -> bytes:
        return re.sub(rb"<[^>]*>", b"", xml).strip()

    blank = {b"%d" % place for place, text in enumerate(re.split(rb"<si[ />]", shared)[1:]) if not content(text)}

    def kept(cell: re.Match[bytes]) -> bytes:
        return b"" if not content(cell[0]) or (b't="s"' in cell[0] and content(cell[0]) in blank) else cell[0]

    return re.sub(rb"(?s)<c [^>/]*>.*?</c>", kept, sheet)


def _compact(data: bytes, name: str) -> bytes:
    """The reader makes room for a sheet's whole rectangle, and ends the process if there is none."""
    with zipfile.ZipFile(io.BytesIO(data)) as book:
        if not (sprawling := [one for one in book.namelist() if "worksheets/" in one and _sprawl(book.read(one))]):
            return data
        members = {member: book.read(member) for member in book.namelist()}
    for member in sprawling:
        members[member] = _without_blanks(members[member], members.get("xl/sharedStrings.xml", b""))
        if corner := _sprawl(members[member]):
            raise InputError(
                f"{name} has a nearly empty sheet that reaches to {corner}. "
                "Remove the stray cells, or save the table as CSV."
            )
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as book:
        for member, content in members.items():
            book.writestr(member, content)
    return packed.getvalue()


def read_workbook(data: bytes, name: str, options: TableOptions) -> Part:
    sheet = options.sheet
    try:
        book = fastexcel.read_excel(_compact(data, name) if data.startswith(b"PK") else data)
        wanted = [one for one in book.sheet_names if sheet is None or folded(one) == folded(sheet)]
        if not wanted:
            raise InputError(f"{name} has no sheet {quoted(sheet)}. Its sheets are {listing(book.sheet_names)}.")
        headers = {one: header for one in wanted if (header := _header_of(book, one, options))}
        chosen = _choose_sheet(headers, name, options.expected)
        # Read a second time, since numbers that are read as text come rounded to nine decimals.
        first_row = headers[chosen].first_row
        load = partial(book.load_sheet, chosen, header_row=None, skip_rows=first_row, schema_sample_rows=None)
        frame = _frame(load())
        if any(cells.cast(pl.Float64, strict=False).count() for cells in frame if cells.dtype == pl.String):
            frame = pl.DataFrame(list(map(_unrounded, frame, _frame(load(dtypes="float")))))
    except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
        reason = printable(str(error).partition("\n")[0])
        raise InputError(f"{name} cannot be read as a workbook ({reason}). Save it again, or as CSV.") from None
    part = to_part(name, headers[chosen], frame, np.arange(frame.height) + first_row + 1, "row")
    message = f"Read the sheet {quoted(chosen)} of {name}. Choose another with {option('sheet')}."
    return (
        part._replace(findings=(*part.findings, note("sheet-chosen", message, sheet=quoted(chosen), name=name)))
        if len(headers) > 1
        else part
    )


def _frame(sheet: fastexcel.ExcelSheet) -> pl.DataFrame:
    return sheet.to_polars() if sheet.width else pl.DataFrame()


def _unrounded(cells: pl.Series, numbers: pl.Series) -> pl.Series:
    """One cell of text makes its whole column text, and so rounds the numbers in it."""
    if cells.dtype != pl.String:
        return cells
    is_rounded = (cells.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    return numbers.cast(pl.String).zip_with(is_rounded, cells)


def _header_of(book: fastexcel.ExcelReader, sheet: str, options: TableOptions) -> Header | None:
    sample = _frame(book.load_sheet(sheet, header_row=None, skip_rows=0, n_rows=ROWS_SAMPLED, dtypes="string"))
    rows = [[(cell or "").strip() for cell in row] for row in sample.rows()]
    return find_header(rows, options) if any(map(any, rows)) else None


def _choose_sheet(headers: dict[str, Header], name: str, expected: Collection[str]) -> str:
    if not headers:
        raise InputError(f"{name} is empty.")
    known = {sheet: sum(heading_key(one) in expected for one in header.headings) for sheet, header in headers.items()}
    best = [sheet for sheet, count in known.items() if count == max(known.values())]
    if len(best) > 1:
        raise InputError(f"{name} has the sheets {listing(best)}. Choose one, such as {option('sheet', best[0])}.")
    return best[0]
