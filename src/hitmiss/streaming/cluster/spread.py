"""A classifier's rows, spread over pieces. Each task evaluates its piece as if that were all there is."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from hitmiss.core.arrays import Array, Rows, check_lengths
from hitmiss.core.errors import InputError, option
from hitmiss.core.keys import rows_of, spelling
from hitmiss.core.sorting import group_rows
from hitmiss.core.wording import listing
from hitmiss.readers.tables.table import Table
from hitmiss.streaming.cluster.graphs import combined, delayed, shared
from hitmiss.streaming.cluster.sample import joined
from hitmiss.tasks.classifiers.evaluation import ClassifierEvaluation
from hitmiss.tasks.classifiers.rows import RowData

Opener = Callable[[], Table]


class Reader(NamedTuple):
    """Reads each piece below the sample, which gives it the classes of all, and shows that it was read alike."""

    evaluate: Callable[[Table], ClassifierEvaluation]
    sample: Table
    classes: tuple[str, ...]
    expected: RowData

    def read(self, table: Table) -> ClassifierEvaluation | None:
        if not table.height:
            return None
        size = self.sample.height
        both = self.evaluate(joined([*self.sample.parts, *table.parts]))
        if not self._agrees(both):
            raise InputError(
                f"{table.name} reads otherwise than the other pieces: its classes are {listing(both.classes)}, and "
                f"theirs {listing(self.classes)}. Name the columns, and every class in {option('classes')}."
            )
        rows = np.arange(size, size + table.height, dtype=np.int32)
        column, cells = both.origin.column, both.origin.other_cells
        origin = both.origin._replace(
            column=column and (lambda heading: rows_of(column(heading), rows)),
            other_cells=cells and (lambda wanted: cells(wanted + size)),
        )
        return replace(both.subset(rows), classes=self.classes, origin=origin)

    def _agrees(self, both: ClassifierEvaluation) -> bool:
        def columns(rows: RowData) -> list[Any]:
            return [rows.truth, rows.predicted, rows.scores and rows.scores.get()]

        again = both.rows.take(np.arange(self.sample.height, dtype=np.int32))
        is_alike = all(map(np.array_equal, columns(again), columns(self.expected)))
        return is_alike and list(map(spelling, both.classes)) == list(map(spelling, self.classes))


@dataclass(frozen=True, eq=False)
class Slicing:
    """Which slice each row is in. It serves every model on the same rows."""

    pieces: Sequence[Any]
    codes: Callable[[Table], Rows]
    count: int
    stands_for: Sequence[Any]  # pieces that are the same rows, perhaps without the columns to slice by


class Part(NamedTuple):
    """One slice's rows in one piece. Without slices, all rows are in the slice 0."""

    evaluation: ClassifierEvaluation
    piece: int
    slice: int


class _Recipe(NamedTuple):
    reader: Reader
    threshold: Any
    codes: Callable[[Table], Rows] | None
    slice_count: int


def _parts(piece: int, recipe: _Recipe, opened: Opener, sliced: Opener) -> list[Part | None]:
    if (whole := recipe.reader.read(table := opened())) is None:
        return [None] * recipe.slice_count
    whole = replace(whole, threshold=None) if recipe.threshold is None else whole.at_threshold(recipe.threshold)
    if recipe.codes is None:
        return [Part(whole, piece, 0)]
    codes = recipe.codes(table if sliced is opened else sliced())
    check_lengths({table.name: table.height, "by": len(codes)})
    units = map(group_rows(codes, recipe.slice_count).of, range(recipe.slice_count))
    return [Part(whole.subset(rows), piece, place) if len(rows) else None for place, rows in enumerate(units)]


def _on_piece(work: Callable[..., Any], piece: int, models: list[Any], *more: Any) -> Any:
    return work(*(_parts(piece, *model) for model in models), *more)


def _on_each_slice(work: Callable[..., Any], *models: list[Part | None]) -> list[Any]:
    return [work(*parts) if parts[0] else None for parts in zip(*models, strict=True)]


def _by_slice(combine: Callable[[list[Any]], Any], pieces: list[list[Any]]) -> list[Any]:
    found = ([one for one in column if one is not None] for column in zip(*pieces, strict=True))
    return [combine(parts) if parts else None for parts in found]


def added(parts: list[Array]) -> Array:
    return np.asarray(np.sum(parts, axis=0))


@dataclass(frozen=True, eq=False)
class Spread:
    """One model at one threshold, whole or in slices. Each pass over the pieces serves all slices at once."""

    pieces: Sequence[Any]
    reader: Reader
    # From the columns to slice by, as the caller gave them, to pieces that have them and their headings there.
    with_columns: Callable[[Sequence[Any]], tuple[Sequence[Any], list[str]]]
    threshold: Any = None
    slicing: Slicing | None = None
    kept: dict[Hashable, Any] = field(default_factory=dict, init=False)

    @property
    def slice_count(self) -> int:
        return self.slicing.count if self.slicing else 1

    def once(self, key: Hashable, compute: Callable[[], Any]) -> Any:
        if key not in self.kept:
            self.kept[key] = compute()
        return self.kept[key]

    def arguments(self) -> list[list[Any]]:
        """What `_parts` takes, for each piece."""
        slicing = self.slicing
        recipe = shared(_Recipe(self.reader, self.threshold, slicing.codes if slicing else None, self.slice_count))
        # Where it can, one computation gives the rows and their slices, since Dask may order a partition anew.
        own = slicing.pieces if slicing and slicing.stands_for is self.pieces else self.pieces
        return [[recipe, *pair] for pair in zip(own, slicing.pieces if slicing else own, strict=True)]

    def tasks(self, work: Callable[..., Any], *others: "Spread", more: Sequence[Sequence[Any]] = ()) -> list[Any]:
        """`work` takes each model's parts of a piece, and then that piece's entry in each of `more`."""
        function, models = shared(work), zip(*(one.arguments() for one in (self, *others)), strict=True)
        return [
            delayed(_on_piece)(function, piece, list(given), *(column[piece] for column in more))
            for piece, given in enumerate(models)
        ]

    def gathered(
        self, key: Hashable, work: Callable[..., Any], *others: "Spread", combine: Callable[[list[Any]], Any] = added
    ) -> list[Any]:
        """For each slice: what `work` makes of each model's `Part`, combined over the pieces."""

        def compute() -> Any:
            return combined(self.tasks(partial(_on_each_slice, work), *others), partial(_by_slice, combine))

        return list(self.once((key, *others), compute))
