"""Combines tallies across the ranks of torch.distributed."""

from typing import Any, TypeVar

from hitmiss.core.extras import from_extra
from hitmiss.tallies.tally import Tally

AnyTally = TypeVar("AnyTally", bound=Tally[Any])


def gather(tally: AnyTally, group: Any = None) -> AnyTally:
    """A new tally with the data of every rank. Every rank must call it, also one that has no data.

    Outside a distributed run it is a copy, so the same code serves a single process.
    """
    distributed = from_extra("torch.distributed", "torch")
    if not (distributed.is_available() and distributed.is_initialized()):
        return tally.merge()
    tallies: list[Any] = [None] * distributed.get_world_size(group)
    distributed.all_gather_object(tallies, tally, group=group)
    gathered: AnyTally = tallies[0].merge(*tallies[1:])
    return gathered
