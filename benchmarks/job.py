"""What a benchmark job is."""

from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import NamedTuple


class Job(NamedTuple):
    """A tool is a function that imports and prepares what it needs, and returns the work to be timed.

    The work returns the numbers that all tools must agree on.
    """

    title: str
    inputs: Callable[[], tuple]
    tools: dict[str, Callable]
    slow: tuple[str, ...] = ()  # tools that run once, for scale
    floors: tuple[str, ...] = ()  # not compared: the least work that any tool must do, or other work
    in_process: bool = True  # or else the work starts a process
    tolerance: float = 1e-12
    scaled: Mapping[str, float] = MappingProxyType({})  # factors on the time of tools that do only a part
