"""Shows how far a long step has come, when the command runs in a terminal."""

import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

from hitmiss.core.errors import on_command_line

Item = TypeVar("Item")

_QUIET_SECONDS = 0.3
_BAR_WIDTH = 24


def tracked(items: Iterable[Item], total: int, title: str) -> Iterator[Item]:
    if not (on_command_line.get() and sys.stderr.isatty()):
        yield from items
        return
    start, line = time.monotonic(), ""
    try:
        for done, item in enumerate(items, 1):
            yield item
            if time.monotonic() - start > _QUIET_SECONDS:
                line = f"{title} [{'#' * (_BAR_WIDTH * done // total):{_BAR_WIDTH}}] {done / total:4.0%}"
                print(f"\r{line}", end="", file=sys.stderr, flush=True)
    finally:
        if line:
            print(f"\r{' ' * len(line)}\r", end="", file=sys.stderr, flush=True)
