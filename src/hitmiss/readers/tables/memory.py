"""Refuses tables that cannot fit in memory, before the system has to end the process."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from hitmiss.core.errors import InputError, option

# Low estimates, so that nothing which would fit is refused.
_BYTES_PER_CELL, _BYTES_PER_ROW, _PER_BYTE_OF_TEXT = 4, 20, 4


def available_bytes() -> float:
    """What Linux, a container's limit and the process's own limit leave; infinite where none is known."""
    limits = [float("inf")]
    with suppress(OSError, TypeError):
        limits.append(1024 * int(re.search(r"MemAvailable:\s*(\d+)", Path("/proc/meminfo").read_text())[1]))  # type: ignore[index]
    with suppress(OSError, ValueError):
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    with suppress(ImportError):
        import resource

        limits += [
            limit for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA) if (limit := resource.getrlimit(kind)[0]) > 0
        ]
    return min(limits)


def check_fits(paths: Sequence[str], parquet_sizes: Sequence[tuple[int, int] | None]) -> None:
    needed = 0
    for path, size in zip(paths, parquet_sizes, strict=True):
        on_disk = os.path.getsize(path) if os.path.isfile(path) else 0
        as_is = on_disk * (2 if path.endswith(".npy") else _PER_BYTE_OF_TEXT)
        needed += as_is if size is None else size[0] * (_BYTES_PER_CELL * size[1] + _BYTES_PER_ROW)
    if needed > 1 << 26 and needed > (available := available_bytes()):
        raise InputError(
            f"The input needs at least {needed / 1e9:.1f} GB of memory, and {available / 1e9:.1f} GB are free. "
            f"Evaluate it in pieces with {option('scheduler', 'local')}, from Parquet or from several smaller files."
        )
