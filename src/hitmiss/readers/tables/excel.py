"""Excel and OpenDocument workbooks."""

from collections.abc import Collection

import fastexcel
import numpy as np
import polars as pl

from hitmiss.core.errors import InputError, option
from hitmiss.core.findings import Finding
from hitmiss.core.wording import folded, listing, printable, quoted
from hitmiss.readers.tables.header import ROWS_SAMPLED, Header, find_header, to_part
from hitmiss.readers.tables.table import Part, heading_key


def read_workbook(data: bytes, name: str, expected: Collection[str], sheet: str | None) -> Part:
    try:
        book = fastexcel.read_excel(data)
        wanted = [one for one in book.sheet_names if sheet is None or folded(one) == folded(sheet)]
        if not wanted:
            raise InputError(f"{name} has no sheet {quoted(sheet)}. Its sheets are {listing(book.sheet_names)}.")
        headers = {one: header for one in wanted if (header := _header_of(book, one, expected))}
        chosen = _choose_sheet(headers, name, expected)
        # Read a second time, since numbers that are read as text come rounded to nine decimals.
        first_row = headers[chosen].first_row
        frame = _frame(book.load_sheet(chosen, header_row=None, skip_rows=first_row, schema_sample_rows=None))
    except fastexcel.FastExcelError as error:
        reason = printable(str(error).partition("\n")[0])
        raise InputError(f"{name} cannot be read as a workbook ({reason}). Save it again, or as CSV.") from None
    part = to_part(name, headers[chosen], frame, np.arange(frame.height) + first_row + 1, "row")
    message = f"Read the sheet {quoted(chosen)} of {name}. Choose another with {option('sheet')}."
    return part._replace(findings=(*part.findings, Finding("sheet-chosen", message))) if len(headers) > 1 else part


def _frame(sheet: fastexcel.ExcelSheet) -> pl.DataFrame:
    return sheet.to_polars() if sheet.width else pl.DataFrame()


def _header_of(book: fastexcel.ExcelReader, sheet: str, expected: Collection[str]) -> Header | None:
    sample = _frame(book.load_sheet(sheet, header_row=None, skip_rows=0, n_rows=ROWS_SAMPLED, dtypes="string"))
    rows = [[(cell or "").strip() for cell in row] for row in sample.rows()]
    return find_header(rows, expected) if any(map(any, rows)) else None


def _choose_sheet(headers: dict[str, Header], name: str, expected: Collection[str]) -> str:
    if not headers:
        raise InputError(f"{name} is empty.")
    known = {sheet: sum(heading_key(one) in expected for one in header.headings) for sheet, header in headers.items()}
    best = [sheet for sheet, count in known.items() if count == max(known.values())]
    if len(best) > 1:
        raise InputError(f"{name} has the sheets {listing(best)}. Choose one, such as {option('sheet', best[0])}.")
    return best[0]
