"""Spreads native calls, which release the GIL, over the CPUs that the process may use."""

import math
import os
from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextvars import ContextVar, copy_context
from functools import cache
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from hitmiss.core.errors import InputError

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

# Below this many rows, starting a thread costs more than it saves.
WORTH_SHARING = 50_000


_chosen_count: int | None = None
_abandoned: ContextVar[Any] = ContextVar("abandoned", default=None)


def set_threads(count: int | None) -> None:
    """Set how many threads hitmiss uses. No result depends on it.

    Parameters
    ----------
    count : int or None
        From 1 to 1,024, or None for one on each CPU that the process may use.

    Returns
    -------
    None

    Examples
    --------
    >>> import hitmiss as hm
    >>> hm.set_threads(1)
    >>> hm.set_threads(None)
    """
    global _chosen_count
    if count is not None and not (isinstance(count, int | np.integer) and 1 <= count <= 1024):
        raise InputError(f"The number of threads is a whole number from 1 to 1,024, not {count!r}.")
    _chosen_count = count


@cache
def _container_quota() -> float:
    """A container may see every CPU of its host, and be allowed the time of only a few."""
    try:
        with open("/sys/fs/cgroup/cpu.max") as file:
            quota, period = map(int, file.read().split())
        return math.ceil(quota / period)
    except (OSError, ValueError):
        return math.inf


def thread_count() -> int:
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return _chosen_count or int(min(cpus, _container_quota()))


def stop_if_abandoned() -> None:
    """Long native loops call this, to end work for which nobody waits any more."""
    if (abandoned := _abandoned.get()) is not None and abandoned.is_set():
        raise KeyboardInterrupt


def in_order(work: Callable[[Item], Outcome], items: Sequence[Item]) -> Generator[Outcome, None, None]:
    """Yields `work(item)` for each item. No thread outlives the call, so none is lost in a fork."""
    threads = min(thread_count(), len(items))
    if threads <= 1:
        yield from map(work, items)
        return
    from queue import SimpleQueue
    from threading import Event, Thread

    # Not ThreadPoolExecutor: a Ctrl-C at the wrong moment leaves one of its locks held, and it then never ends.
    context, waiting, abandoned = copy_context(), deque(enumerate(items)), Event()
    done = SimpleQueue[tuple[int, Any, BaseException | None]]()
    context.run(_abandoned.set, abandoned)

    def work_on_next(reported: type[BaseException]) -> bool:
        try:
            place, item = waiting.popleft()
        except IndexError:
            return False
        try:
            done.put((place, context.copy().run(work, item), None))
        except reported as error:
            done.put((place, None, error))
        return True

    def serve() -> None:
        while work_on_next(BaseException):
            pass

    pool, ready = [Thread(target=serve, daemon=True) for _ in range(threads - 1)], dict[int, Any]()
    try:
        for thread in pool:
            thread.start()
        for place in range(len(items)):
            while place not in ready:
                # The caller's thread works too. If it only waited, it would be slow to get a CPU when one is done.
                if not (done.empty() and work_on_next(Exception)):
                    finished = done.get()
                    ready[finished[0]] = finished[1:]
            outcome, error = ready.pop(place)
            if error is not None:
                raise error
            yield outcome
    finally:
        # After Ctrl-C or an error, only the work that has started is waited for.
        waiting.clear()
        abandoned.set()
        for thread in filter(Thread.is_alive, pool):
            thread.join()


def each(work: Callable[[Item], Outcome], items: Sequence[Item], rows: int) -> list[Outcome]:
    """`work(item)` for each item, on threads if the `rows` involved are worth it."""
    return list(in_order(work, items) if rows >= WORTH_SHARING else map(work, items))


def over_groups(work: Callable[[int, int], object], starts: NDArray[np.int64], runs_each: int = 4) -> None:
    """Calls `work(first, last)` on runs of groups that hold about equally many rows, so many for each thread."""
    rows, groups = int(starts[-1]), len(starts) - 1
    if rows < WORTH_SHARING:
        work(0, groups)
        return
    cuts = np.searchsorted(starts, np.linspace(0, rows, runs_each * thread_count() + 1)[1:-1])
    each(lambda run: work(*run), list(pairwise(sorted({0, *cuts.tolist(), groups}))), rows)
