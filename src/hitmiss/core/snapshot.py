"""Keeps the caller's scores for what is computed later, safe from later changes."""

import numpy as np

from hitmiss.core.arrays import Array
from hitmiss.core.errors import InputError

_LARGEST_COPY_BYTES = 32 << 20
_WORDS_PER_CHECKSUM = 1024


class Snapshot:
    """A copy of a small array. A large one is borrowed, to halve the memory, and checked on each use."""

    def __init__(self, array: Array) -> None:
        borrowed = array.nbytes > _LARGEST_COPY_BYTES
        self._array = array if borrowed else array.copy()
        self._checksums = _checksums(array) if borrowed else None

    def get(self) -> Array:
        if self._checksums is not None and _checksums(self._array) != self._checksums:
            raise InputError(
                "The scores were changed after this result was made from them. "
                "Evaluate a copy if you reuse the array: scores.copy()."
            )
        return self._array


def _checksums(array: Array) -> bytes:
    data = array.reshape(-1).view(np.uint8)
    whole = len(data) - len(data) % (8 * _WORDS_PER_CHECKSUM)
    sums = data[:whole].view(np.uint64).reshape(-1, _WORDS_PER_CHECKSUM).sum(axis=1)
    return bytes(sums.tobytes() + data[whole:].tobytes())
