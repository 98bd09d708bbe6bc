"""Tables in pieces that workers read for themselves.

A piece is a delayed function that gives its table. Each task calls that itself, so that no table travels.
"""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import polars as pl

from hitmiss.core.errors import InputError
from hitmiss.core.findings import Finding
from hitmiss.core.wording import printable
from hitmiss.readers import files
from hitmiss.readers.files import is_remote
from hitmiss.readers.tables import formats
from hitmiss.readers.tables.table import Part, Table, TableOptions, name_of_parts
from hitmiss.streaming.cluster import remote
from hitmiss.streaming.cluster.graphs import delayed, shared

# A task's memory follows these, and not the size of the whole.
ROWS_PER_TASK = 500_000
_COLUMNS_AT_THAT = 5


class Pieces(NamedTuple):
    name: str
    each: list[Any]
    rows_each: int  # at most, of a Parquet file
    paths: list[str]  # of the files on this machine
    findings: list[Finding]


class _LocalFile(NamedTuple):
    path: str
    name: str

    def parquet_size(self) -> tuple[int, int] | None:
        return formats.parquet_size(self.path)

    def parquet_rows(self, start: int, count: int) -> pl.DataFrame:
        return pl.scan_parquet(self.path, glob=False).slice(start, count).collect()

    def content(self) -> bytes:
        return files.read_bytes(self.path)


def _parquet_part(file: _LocalFile | remote.RemoteFile, start: int, count: int) -> Part:
    name = files.shown_path(file.name)
    try:
        part = formats.from_frame(file.parquet_rows(start, count), name)
    except (pl.exceptions.PolarsError, OSError, ValueError) as error:
        raise InputError(f"{name} is damaged, or a worker cannot reach it ({printable(error)}).") from None
    return part._replace(locate=lambda row: f"{name}, row {start + row + 1:,}")


def _whole_part(file: _LocalFile | remote.RemoteFile, options: TableOptions) -> Part:
    return formats.read_part(file.content(), file.name, options)


def _table(read: Callable[[], Part], fields: Mapping[str, str]) -> Table:
    return Table([formats.with_fields(read(), fields)])


def of_files(paths: Sequence[str], options: TableOptions, rows_each: int | None = None) -> Pieces:
    """Only Parquet can be read from the middle; any other file is one piece."""
    given = [path for path in paths if not is_remote(path)]
    local = formats.expand(given)
    found: list[_LocalFile | remote.RemoteFile] = [_LocalFile(os.path.abspath(path), path) for path in local]
    found += [file for path in paths if is_remote(path) for file in remote.files_at(path)]
    sizes = [file.parquet_size() for file in found]
    columns = max([_COLUMNS_AT_THAT, *(size[1] for size in sizes if size)])
    rows_each = rows_each or max(1, ROWS_PER_TASK * _COLUMNS_AT_THAT // columns)
    each = []
    for file, size, fields in zip(
        found, sizes, formats.partition_fields([one.name for one in found], paths), strict=True
    ):
        readers = (
            [partial(_parquet_part, file, start, rows_each) for start in range(0, size[0], rows_each)] if size else []
        )
        each += [shared(partial(_table, read, fields)) for read in readers or [partial(_whole_part, file, options)]]
    return Pieces(
        name_of_parts([files.shown_path(one.name) for one in found]),
        each,
        rows_each,
        local,
        formats.files_left_out(given, local),
    )


def of_frame(frame: Any, name: str) -> list[Any]:
    """From a Dask DataFrame."""
    parts = enumerate(frame.to_delayed())
    return [delayed(_opener)(part, f"{name}, partition {number}") for number, part in parts]


def _opener(frame: Any, name: str) -> Callable[[], Table]:
    return partial(formats.table_of, frame, name)
