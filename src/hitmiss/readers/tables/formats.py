"""Tells the formats of tables apart by their content, and reads one file or several as a table."""

import glob
import io
import os
import re
import zipfile
from collections.abc import Collection, Mapping, Sequence
from typing import Any
from urllib.parse import unquote

import numpy as np
import polars as pl

from hitmiss.core.arrays import Array, is_missing
from hitmiss.core.errors import InputError
from hitmiss.core.findings import Finding
from hitmiss.core.forks import check_polars
from hitmiss.core.keys import is_numeral
from hitmiss.core.wording import counted, heading_key, listing, printable
from hitmiss.readers import files
from hitmiss.readers.tables import cells
from hitmiss.readers.tables.delimited import read_delimited
from hitmiss.readers.tables.memory import check_fits
from hitmiss.readers.tables.table import Cells, Part, Table, TableOptions, several_files_hint

PARQUET_MAGIC, _NUMPY, _ZIP, _OLD_EXCEL = b"PAR1", b"\x93NUMPY", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_FEATHER, _ARROW_STREAM = b"ARROW1", b"\xff\xff\xff\xff"
_TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", ".jsonl", ".ndjson", ".xlsx", ".gz", ".npy", ".feather", ".arrow")
_NO_TABLE_SUFFIXES = (".md", ".log", ".yaml", ".yml", ".py", ".ipynb", ".html", ".pdf", ".crc", ".pt", ".ckpt")


def _names_in(path: str) -> list[str]:
    """Windows takes both separators."""
    return path.replace(os.sep, "/").split("/")


def _is_scratch(path: str, folder: str) -> bool:
    """Spark and its kin keep unfinished work and logs in folders such as `_temporary`. `path` starts with `folder`."""
    return any(name.startswith(("_", ".")) and "=" not in name for name in _names_in(path[len(folder) :])[:-1])


def tables_among(paths: Sequence[str], folder: str) -> list[str]:
    """Of the files in a folder, at any depth."""
    named = [path for path in paths if path.lower().endswith(_TABLE_SUFFIXES) and _names_in(path)[-1][0] != "."]
    if not (found := [path for path in named if not _is_scratch(path, folder)]):
        raise InputError(f"{files.shown_path(folder)} is a folder that holds no table. Name a file.")
    return found


def _left_out(folder: str, read: Collection[str]) -> list[Finding]:
    def may_be_table(path: str) -> bool:
        name = os.path.basename(path).lower()
        return not (
            name.startswith(("_", "readme", "license"))
            or name.endswith(_NO_TABLE_SUFFIXES)
            or _is_scratch(path, folder)
        )

    others = [path for path in files.everything_in(folder) if path not in read]
    return files.left_out(folder, others, may_be_table, "Name the files one by one, or move those that hold no rows.")


def partition_fields(paths: Sequence[str], given: Sequence[str]) -> list[dict[str, str]]:
    """Folders such as `fold=0` are a column, as Hive and Spark write them."""
    fields = [dict(name.split("=", 1) for name in _names_in(path)[:-1] if "=" in name) for path in paths]
    keys = [
        key
        for key, value in fields[0].items()
        if key and all(key in one for one in fields) and not all(f"{key}={value}" in _names_in(path) for path in given)
    ]
    return [{key: unquote(one[key]).replace("__HIVE_DEFAULT_PARTITION__", "") for key in keys} for one in fields]


def with_fields(part: Part, fields: Mapping[str, str]) -> Part:
    lacking = {key: value for key, value in fields.items() if Table([part]).lookup(key) is None}
    added = {key: pl.repeat(printable(value), part.height, eager=True) for key, value in lacking.items()}
    return part._replace(columns=part.columns | added)


def expand(paths: Sequence[str]) -> list[str]:
    """The files that patterns and folders stand for."""
    found = []
    for path in paths:
        if os.path.isdir(path):
            found += tables_among(files.files_in(path, _TABLE_SUFFIXES, nested=True), path)
        else:
            found += [path] if os.path.exists(path) else sorted(glob.glob(path)) or [path]
    if len({os.path.realpath(path) for path in found}) < len(found):
        raise InputError("The same file is named twice, which would count its rows twice. Name it once.")
    return found


def parquet_size(path: str) -> tuple[int, int] | None:
    """The rows and columns that a Parquet file's footer states; None for any other file."""
    if not os.path.isfile(path):
        return None
    with files.reading(path), open(path, "rb") as file:
        if file.read(len(PARQUET_MAGIC)) != PARQUET_MAGIC:
            return None
    try:
        scan = pl.scan_parquet(path, glob=False)
        return scan.select(pl.len()).collect().item(), len(scan.collect_schema())
    except (pl.exceptions.PolarsError, OSError, UnicodeError, TypeError):
        return None


def read_table(paths: Sequence[str], options: TableOptions) -> Table:
    check_polars()
    found = expand(paths)
    check_fits(found, list(map(parquet_size, found)))
    parts = (read_part(files.read_bytes(path), path, options) for path in found)
    return stacked(list(map(with_fields, parts, partition_fields(found, paths))), files_left_out(paths, found))


def files_left_out(paths: Sequence[str], read: Sequence[str]) -> list[Finding]:
    return [finding for path in paths if os.path.isdir(path) for finding in _left_out(path, set(read))]


def stacked(parts: Sequence[Part], findings: Sequence[Finding] = ()) -> Table:
    return Table([parts[0], *(_under_same_headings(part, parts[0]) for part in parts[1:])], findings)


def _under_same_headings(part: Part, first: Part) -> Part:
    headings = [heading for heading in first.columns if heading != "index" or heading in part.columns]
    spellings = {heading: Table([part]).lookup(heading) for heading in headings}
    if None in spellings.values():
        raise InputError(
            f"{part.name} has the columns {listing(part.columns)}, but {first.name} has {listing(first.columns)}. "
            f"{several_files_hint()}"
        )
    columns = {heading: part.columns[str(name)] for heading, name in spellings.items()}
    for heading, values in columns.items():
        if isinstance(values, np.ndarray) and (width := cells.width(values)) != cells.width(first.columns[heading]):
            raise InputError(
                f"{part.name} has {counted(width, 'value')} in each row, but {first.name} has "
                f"{cells.width(first.columns[heading]):,}. {several_files_hint()}"
            )
    return part._replace(columns={"index": np.full(part.height, np.nan)} | columns)


def read_part(data: bytes, path: str, options: TableOptions) -> Part:
    name = files.shown_path(path)
    try:
        if data.startswith(PARQUET_MAGIC):
            return from_frame(pl.read_parquet(data), name)
        if data.startswith((_FEATHER, _ARROW_STREAM)):
            return from_frame((pl.read_ipc if data.startswith(_FEATHER) else pl.read_ipc_stream)(data), name)
        if data.startswith(_NUMPY):
            return _from_array(np.load(io.BytesIO(data), allow_pickle=False), name, options.expected)
        if data.startswith(_ZIP):
            members = zipfile.ZipFile(io.BytesIO(data)).infolist()
            files.check_expansion(path, len(data), sum(member.file_size for member in members))
            if members and members[0].filename.endswith(".npy"):
                return _from_arrays(dict(np.load(io.BytesIO(data), allow_pickle=False)), name)
    except InputError:
        raise
    except (pl.exceptions.PolarsError, zipfile.BadZipFile, ValueError, EOFError, OSError) as error:
        reason = printable(str(error).partition("\n")[0])
        raise InputError(f"{name} is damaged, cut off or holds Python objects ({reason}). Save it again.") from None
    if data.startswith((_ZIP, _OLD_EXCEL)):
        from hitmiss.readers.tables.excel import read_workbook

        return read_workbook(data, name, options)
    text = files.decode(data, path, options.encoding)
    if re.match(r'\s*(\{\s*"|\[\s*\{)', text):
        from hitmiss.readers.tables.json_rows import read_json_rows

        return read_json_rows(text, name)
    return read_delimited(text, name, options)


def from_frame(frame: pl.DataFrame, name: str) -> Part:
    columns: dict[str, Cells] = {
        values.name.strip(): values for values in frame.iter_columns() if not values.name.startswith("__index_level_")
    }
    return Part(name, columns, lambda row: f"{name}, row {row + 1:,}")


def _from_array(array: Array, name: str, expected: Collection[str]) -> Part:
    if array.dtype.names:
        return _from_arrays({field: array[field] for field in array.dtype.names}, name)
    if array.ndim == 2 and any(is_numeral(heading_key(heading)) for heading in expected):
        return _from_arrays({str(place): column for place, column in enumerate(array.T)}, name)
    return _from_arrays({"values": array}, name)


def _from_arrays(arrays: dict[str, Array], name: str) -> Part:
    if any(array.ndim not in (1, 2) for array in arrays.values()) or len(set(map(len, arrays.values()))) != 1:
        shapes = ", ".join(f"{printable(key)} {array.shape}" for key, array in arrays.items())
        raise InputError(f"{name}: expected one row for each example, but the shapes are {shapes}.")
    columns: dict[str, Cells] = {key: one[:, 0] if one.shape[1:] == (1,) else one for key, one in arrays.items()}
    return Part(name, columns, lambda row: f"{name}, row {row:,} (counting from 0)")


def table_of(frame: Any, name: str) -> Table:
    """From a data frame of Polars or pandas."""
    check_polars()
    if not isinstance(frame, pl.DataFrame):
        arrays = {str(heading): np.asarray(frame[heading]) for heading in frame.columns}
        frame = pl.DataFrame([_series(heading, values) for heading, values in arrays.items()])
    return Table([from_frame(frame, name)])


def _series(heading: str, values: Array) -> pl.Series:
    if values.dtype.kind in "biuf":
        return pl.Series(heading, values)
    plain = [cell.tolist() if isinstance(cell, np.ndarray) else cell for cell in values.tolist()]
    return pl.Series(heading, [None if is_missing(cell) else str(cell) for cell in plain], pl.String)
