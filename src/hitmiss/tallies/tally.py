"""What all tallies share."""

from abc import ABC, abstractmethod
from copy import copy
from typing import Any, Generic, Self, TypeVar

import numpy as np

from hitmiss.core.errors import InputError

Batch = TypeVar("Batch")


class Tally(ABC, Generic[Batch]):
    """Batches that never change once they are kept. Merging is therefore associative, and cheap."""

    def __init__(self, settings: dict[str, Any]) -> None:
        self._settings = settings
        self._batches: list[Batch] = []

    def merge(self, *others: Self) -> Self:
        """A new tally with the data of this one and of the `others`, none of which changes."""
        for other in others:
            if type(other) is not type(self):
                raise InputError(f"A {type(self).__name__} cannot be merged with a {type(other).__name__}.")
            if differing := [name for name, value in self._settings.items() if not _same(value, other._settings[name])]:
                raise InputError(f"These tallies cannot be merged, since they differ in {', '.join(differing)}.")
        merged = copy(self)
        merged._batches = [batch for tally in (self, *others) for batch in tally._batches]
        return merged

    def reset(self) -> None:
        """Forgets the data, and keeps the settings."""
        self._batches = []

    @abstractmethod
    def compute(self) -> Any:
        """The result of everything so far. The tally can go on afterwards."""

    def _require_data(self) -> None:
        if not self._batches:
            raise InputError("The tally is empty. Call update() before compute().")

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _batches=list(self._batches))
        return twin


def _same(first: object, second: object) -> bool:
    if isinstance(first, np.ndarray) or isinstance(second, np.ndarray):
        return np.array_equal(np.asarray(first), np.asarray(second))
    return first == second
