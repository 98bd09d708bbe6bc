"""Keeps the caller's scores for what is computed later, safe from later changes."""

import numpy as np

from hitmiss.core.arrays import Array
from hitmiss.core.errors import InputError

_LARGEST_COPY_BYTES = 32 << 20
_ROWS_PER_CHECKSUM = 256


class Snapshot:
    """A copy of a small array. A large one is borrowed, to halve the memory, and checked on each use."""

    def __init__(self, array: Array) -> None:
        borrowed = array.nbytes > _LARGEST_COPY_BYTES
        self._array = array if borrowed else array.copy()
        self._checksums = _checksums(array) if borrowed else None

    def get(self) -> Array:
        return self._array if self._checksums is None else _checked(self._array, self._checksums)

    def column(self, index: int) -> Array:
        """Checks no other, so that a walk over a thousand classes does not read all of them each time."""
        column = np.ascontiguousarray(self._array[:, index])
        return column if self._checksums is None else _checked(column, self._checksums[:, index])


def _checksums(array: Array) -> Array:
    """[block of rows, column]"""
    words = array.view(f"u{array.itemsize}")
    whole = len(words) - len(words) % _ROWS_PER_CHECKSUM
    blocks = words[:whole].reshape(-1, _ROWS_PER_CHECKSUM, *words.shape[1:])
    return np.concatenate([blocks.sum(axis=1, dtype=words.dtype), words[whole:].sum(0, words.dtype, keepdims=True)])


def _checked(array: Array, checksums: Array) -> Array:
    if not np.array_equal(_checksums(array), checksums):
        raise InputError(
            "The scores were changed after this result was made from them. "
            "Evaluate a copy if you reuse the array: scores.copy()."
        )
    return array
