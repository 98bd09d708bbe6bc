"""The few kinds of Dask graph that hitmiss builds. They run on the current client, or else on Dask's own scheduler."""

import warnings
from collections.abc import Callable, Sequence
from functools import partial, update_wrapper
from typing import Any

from hitmiss.core.arrays import Array
from hitmiss.core.errors import on_command_line
from hitmiss.core.extras import from_extra
from hitmiss.core.findings import silenced

_COMBINED_AT_ONCE = 8


def _as_for_caller(work: Callable[..., Any], is_command: bool, *arguments: Any) -> Any:
    """Messages spell options as the caller types them, and only the caller warns."""
    token = on_command_line.set(is_command)
    try:
        with silenced():
            return work(*arguments)
    finally:
        on_command_line.reset(token)


def delayed(work: Callable[..., Any]) -> Any:
    task = update_wrapper(partial(_as_for_caller, work, on_command_line.get()), work, ("__name__",), ())
    return from_extra("dask", "dask").delayed(task)


def shared(value: object) -> Any:
    """Goes into the graph once, and as it is."""
    return from_extra("dask", "dask").delayed(value, traverse=False)


def _sent(send: Callable[..., Sequence[Any]], tasks: Sequence[Any]) -> list[Any]:
    with warnings.catch_warnings():
        # The ids of many images make a graph large, and Dask's advice about that is none that a user could follow.
        warnings.filterwarnings("ignore", "Sending large graph")
        return list(send(*tasks))


def computed(tasks: Sequence[Any]) -> list[Any]:
    return _sent(from_extra("dask", "dask").compute, tasks)


def combined(tasks: Sequence[Any], combine: Callable[[list[Any]], Any]) -> Any:
    """What the tasks give, combined in their order and a few at a time, so that nobody holds all of it."""
    function = shared(combine)
    while len(tasks) > 1:
        starts = range(0, len(tasks), _COMBINED_AT_ONCE)
        tasks = [delayed(_combine)(function, *tasks[start : start + _COMBINED_AT_ONCE]) for start in starts]
    return computed(tasks)[0]


def _combine(combine: Callable[[list[Any]], Any], *parts: Any) -> Any:
    return combine(list(parts))


def frame_of(columns: dict[str, Array]) -> Any:
    return from_extra("pandas", "dask").DataFrame(columns, copy=False)


def shuffled(frames: Sequence[Any], empty: Any, count: int) -> list[Any]:
    """Dask moves each row to the partition that its `bucket` names, through the workers' disks."""
    whole = from_extra("dask.dataframe", "dask").from_delayed(frames, empty, verify_meta=False)
    return list(whole.set_index("bucket", divisions=[*range(count), count - 1]).to_delayed())


def by_key(combine: Callable[[list[Any]], Any], parts: list[dict[Any, Any]]) -> dict[Any, Any]:
    keys = dict.fromkeys(key for part in parts for key in part)
    return {key: combine([part[key] for part in parts if key in part]) for key in keys}


def persisted(tasks: Sequence[Any]) -> list[Any]:
    """They stay with the workers, on their disks if need be, for as long as these are kept."""
    return _sent(from_extra("dask", "dask").persist, tasks)
