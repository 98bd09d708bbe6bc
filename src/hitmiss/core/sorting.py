"""Sorting and grouping, on the native core."""

from typing import NamedTuple

import numpy as np

from hitmiss import _native
from hitmiss.core import threads
from hitmiss.core.arrays import Array, Longs, Rows

NOTHING_CARRIED: Longs = np.empty(0, np.int64)
_EVERY_ROW: Rows = np.empty(0, np.int32)
# Above the size at which the native sort stops halving, so that threads never change the order of ties.
_SMALLEST_SHARE = 1 << 18


def sort_runs(runs: list[tuple[Array, Longs]], shared: bool = True) -> None:
    """Sorts each array of scores in place, moving what it carries along with it."""
    rows = sum(len(scores) for scores, _ in runs) if shared else 0
    if rows >= threads.WORTH_SHARING:
        share = max(_SMALLEST_SHARE, rows // (4 * threads.thread_count()))
        while large := [run for run in runs if len(run[0]) > share]:
            runs = [run for run in runs if len(run[0]) <= share]
            runs += [half for halves in threads.each(_halves, large, rows) for half in halves]
        runs.sort(key=lambda run: -len(run[0]))
    threads.each(lambda run: _native.sort_scores(*run), runs, rows)


def _halves(run: tuple[Array, Longs]) -> list[tuple[Array, Longs]]:
    scores, carried = run
    lower = _native.halve_scores(scores, carried)
    all_equal = lower == len(scores)
    return [] if all_equal else [(scores[:lower], carried[:lower]), (scores[lower:], carried[lower:])]


class Groups(NamedTuple):
    """Row numbers in groups: those of group `g` are `rows[starts[g]:starts[g + 1]]`."""

    rows: Rows
    starts: Longs

    def of(self, group: int) -> Rows:
        return self.rows[self.starts[group] : self.starts[group + 1]]


def group_rows(keys: Rows, group_count: int, rows: Rows | None = None) -> Groups:
    """Groups `rows`, or all rows, by their key, keeping their order within a group."""
    grouped = Groups(np.empty(len(keys if rows is None else rows), np.int32), np.empty(group_count + 1, np.int64))
    _native.group_rows(keys, _EVERY_ROW if rows is None else rows, *grouped)
    return grouped
