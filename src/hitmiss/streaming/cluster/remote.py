"""Paths such as `s3://bucket/scores/*.parquet`, which fsspec opens as it does for Dask."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from hitmiss.core.errors import InputError
from hitmiss.core.extras import from_extra
from hitmiss.core.wording import printable
from hitmiss.readers import files
from hitmiss.readers.tables.formats import PARQUET_MAGIC, tables_among


@contextmanager
def _reaching(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    # fsspec raises the last two for a protocol that it does not know, or whose package is missing.
    except (OSError, ValueError, ImportError) as error:
        raise InputError(f"{files.shown_path(name)} cannot be read ({printable(error)}).") from None


class RemoteFile(NamedTuple):
    system: Any
    path: str
    name: str

    def parquet_size(self) -> tuple[int, int] | None:
        with _reaching(self.name), self.system.open(self.path) as file:
            if file.read(len(PARQUET_MAGIC)) != PARQUET_MAGIC:
                return None
            footer = from_extra("pyarrow.parquet", "dask").read_metadata(file)
        return footer.num_rows, footer.num_columns

    def parquet_rows(self, start: int, count: int) -> pl.DataFrame:
        """Fetches only the row groups that hold them."""
        with self.system.open(self.path) as file:
            parquet = from_extra("pyarrow.parquet", "dask").ParquetFile(file)
            ends = np.cumsum([0, *(parquet.metadata.row_group(one).num_rows for one in range(parquet.num_row_groups))])
            groups = np.flatnonzero((ends[1:] > start) & (ends[:-1] < start + count)).tolist()
            return pl.DataFrame(parquet.read_row_groups(groups).slice(start - ends[groups[0]], count))

    def content(self) -> bytes:
        with _reaching(self.name):
            return files.unpacked(self.system.cat_file(self.path), self.name)


def files_at(address: str) -> list[RemoteFile]:
    """Of a file, a folder or a pattern."""
    with _reaching(address):
        system, path = from_extra("fsspec.core", "dask").url_to_fs(address)
        found = [path] if system.isfile(path) else sorted(system.glob(path))
        if len(found) == 1 and system.isdir(found[0]):
            found = tables_among(sorted(system.find(found[0])), found[0])
    if not found:
        raise InputError(f"{files.shown_path(address)}: there is no such file or folder. Check the path.")
    return [RemoteFile(system, one, system.unstrip_protocol(one)) for one in found]
