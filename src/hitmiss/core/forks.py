"""Polars' threads are not copied by a fork, and in the child it would wait for them for ever."""

import os
import sys
from contextlib import suppress

from hitmiss.core.errors import InputError

_polars_has_threads = _polars_is_lost = False


def _before_fork() -> None:
    global _polars_has_threads
    if "polars" in sys.modules:
        with suppress(OSError):
            from pathlib import Path

            names = (path.read_text() for path in Path("/proc/self/task").glob("*/comm"))
            _polars_has_threads |= any(name.startswith(("polars", "async-executor")) for name in names)


def _in_child() -> None:
    global _polars_is_lost
    _polars_is_lost = _polars_has_threads


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_in_child)


def check_polars() -> None:
    if _polars_is_lost:
        raise InputError(
            "Tables cannot be read or written in a process that was forked after Polars had run, since Polars would "
            'hang. Start it with multiprocessing.get_context("spawn"), or fork first.'
        )
