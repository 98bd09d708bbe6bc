"""JSON Lines, and a JSON list of records or object of columns."""

import json
from typing import Any

import polars as pl

from hitmiss.core.errors import InputError
from hitmiss.readers.tables.table import Cells, Part

_DEEPEST = 1000


def read_json_rows(text: str, name: str) -> Part:
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    one_per_line = len(lines) > 1 and lines[0][1].rstrip().endswith("}") and lines[0][1].lstrip().startswith("{")
    columns: dict[str, Cells] | None
    if not one_per_line:
        columns = _columns(_parsed(text, name, 1), name)
        return Part(name, columns, lambda row: f"{name}, record {row + 1:,}")
    if (columns := _columns_by_polars(text, [line for _, line in lines])) is None:
        # Python writes NaN, which is no JSON; this also finds the line of a real fault.
        columns = _columns([_parsed(line, name, number) for number, line in lines], name)
    numbers = [number for number, _ in lines]
    return Part(name, columns, lambda row: f"{name}, line {numbers[row]:,}")


def _columns_by_polars(text: str, lines: list[str]) -> dict[str, Cells] | None:
    # Polars up to 2.0 overflows its stack on deep nesting.
    if any(line.count("[") + line.count("{") > _DEEPEST for line in lines if len(line) > _DEEPEST):
        return None
    try:
        frame = pl.read_ndjson(text.encode(), infer_schema_length=None)
    except pl.exceptions.PolarsError:
        return None
    return {values.name: values for values in frame.iter_columns()}


def _parsed(text: str, name: str, first_line: int) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        line = first_line + getattr(error, "lineno", 1) - 1
        reason = getattr(error, "msg", "nested too deeply")
        raise InputError(f"{name}, line {line:,}: the JSON is broken or cut off ({reason}). Save it again.") from None


def _columns(document: Any, name: str) -> dict[str, Cells]:
    if isinstance(document, dict) and not all(isinstance(values, list | dict) for values in document.values()):
        document = [document]
    if isinstance(document, dict):
        rows = dict.fromkeys(row for one in document.values() if isinstance(one, dict) for row in one)
        lists = {key: list(map(one.get, rows)) if isinstance(one, dict) else one for key, one in document.items()}
    elif all(isinstance(record, dict) for record in document):
        keys = dict.fromkeys(key for record in document for key in record)
        lists = {key: [record.get(key) for record in document] for key in keys}
    else:
        lists = {}
    if len(set(map(len, lists.values()))) != 1:
        raise InputError(f"{name}: expected a JSON record for each row, or lists of one length for the columns.")
    # As text, cells of mixed types need no common one.
    return {
        key: pl.Series([cell if isinstance(cell, str | None) else json.dumps(cell) for cell in values], dtype=pl.String)
        for key, values in lists.items()
    }
