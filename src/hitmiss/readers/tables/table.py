"""A table whose columns are converted only when they are asked for."""

from bisect import bisect_right
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from fnmatch import fnmatchcase
from itertools import accumulate
from typing import NamedTuple, TypeAlias

import numpy as np
import polars as pl

from hitmiss.core import threads
from hitmiss.core.arrays import Array, Column, numeric
from hitmiss.core.errors import InputError, option
from hitmiss.core.findings import Finding
from hitmiss.core.forks import check_polars
from hitmiss.core.keys import joined_keys
from hitmiss.core.wording import folded, heading_key, listing, quoted
from hitmiss.readers.tables import cells

Cells: TypeAlias = pl.Series | Array


def several_files_hint() -> str:
    return (
        f"Several files are read as one table; give truth in a file of its own as {option('truth_file')}, "
        f"and another model's as {option('baseline')}."
    )


class TableOptions(NamedTuple):
    expected: Collection[str] = ()  # the `heading_key` of headings that are asked for, or likely
    encoding: str | None = None
    sheet: str | None = None
    named: Collection[str] = ()  # those of the `expected` that are asked for
    columns: Sequence[str] | None = None  # the headings of a file that has none
    numeric: Collection[str] = ()  # the keys of headings whose cells are only ever used as numbers


class Part(NamedTuple):
    """One file's share of a table. A column may hold several numbers for each row."""

    name: str
    columns: dict[str, Cells]
    locate: Callable[[int], str]
    repeated: frozenset[str] = frozenset()  # headings that stand over more than one column
    findings: tuple[Finding, ...] = ()
    points_may_group: bool = False  # 1.000 may be a thousand, as where commas are decimal marks
    empty_rows: int = 0  # that were dropped between others

    @property
    def height(self) -> int:
        return len(next(iter(self.columns.values()), ()))


def name_of_parts(names: Sequence[str]) -> str:
    return names[0] if len(names) == 1 else f"{names[0]} (and {len(names) - 1} more)"


class Table:
    """Parts that have the same headings, one below the other."""

    def __init__(self, parts: Sequence[Part], findings: Sequence[Finding] = ()) -> None:
        self.parts = parts
        self.name = name_of_parts([part.name for part in parts])
        self.headings = list(parts[0].columns)
        self.findings = [finding for part in parts for finding in part.findings] + list(findings)
        self._starts = [0, *accumulate(part.height for part in parts)]
        self.height = self._starts[-1]
        self._looked_at: dict[str, Array | None] = {}

    def locate(self, row: int) -> str:
        place = bisect_right(self._starts, row) - 1
        return self.parts[place].locate(row - self._starts[place])

    def cells(self, heading: str) -> Cells:
        """Unconverted; as text if there are several parts."""
        parts = [part.columns[heading] for part in self.parts]
        return parts[0] if len(parts) == 1 else pl.concat([pl.Series(one).cast(pl.String) for one in parts])

    def texts(self, heading: str) -> pl.Series | None:
        """None unless the column is one of texts or whole numbers, and its heading is its own."""
        if any(heading in part.repeated or cells.width(part.columns[heading]) > 1 for part in self.parts):
            return None
        values = self.cells(heading)
        is_plain = isinstance(values, pl.Series) and (values.dtype == pl.String or values.dtype.is_integer())
        return pl.Series(values).cast(pl.String) if is_plain else None

    def take(self, rows: Array, headings: Sequence[str] | None = None) -> "Table":
        """Some rows, or all in another order."""
        columns = {heading: self.cells(heading)[rows] for heading in (self.headings if headings is None else headings)}
        return Table([self.parts[0]._replace(columns=columns, locate=lambda row: self.locate(int(rows[row])))])

    def lookup(self, name: str) -> str | None:
        """The heading that `name` means, if any."""
        for spell in (str, folded, heading_key):
            matches = [heading for heading in self.headings if spell(heading) == spell(name)]
            if len(matches) > 1:
                raise InputError(f"{self.name}: {quoted(name)} could mean {listing(matches)}. Give it exactly.")
            if matches:
                return matches[0]
        return None

    def find(self, name: str, flag: str) -> str:
        if (heading := self.lookup(name)) is not None:
            return heading
        from difflib import get_close_matches

        by_key = {heading_key(heading): heading for heading in self.headings}
        close = get_close_matches(heading_key(name), by_key, 1)
        hint = f" Did you mean {quoted(by_key[close[0]])}?" if close else ""
        raise InputError(
            f"{self.name} has no column {quoted(name)}, which {flag} names. "
            f"Its columns are {listing(self.headings, most=20)}.{hint}"
        )

    def find_all(self, names: str, flag: str) -> list[str]:
        """Headings separated by commas; `*` stands for any text."""
        if (whole := self.lookup(names)) is not None:
            return [whole]
        found = []
        for name in filter(None, map(str.strip, names.split(","))):
            pattern = folded(name).replace("[", "[[]")
            matching = [heading for heading in self.headings if "*" in name and fnmatchcase(folded(heading), pattern)]
            found += matching or [self.find(name, flag)]
        if len(set(found)) < len(found) or not found:
            raise InputError(f"{flag} must name each of its columns once, but is {quoted(names)}.")
        return found

    def among(self, keys: Collection[str]) -> list[str]:
        """The headings whose `heading_key` is one of `keys`."""
        return [heading for heading in self.headings if heading_key(heading) in keys]

    def width(self, heading: str) -> int:
        """How many values the column holds for each row."""
        return cells.width(self.parts[0].columns[heading])

    def _each(self, heading: str) -> list[tuple[Cells, Column]]:
        for part in self.parts:
            if heading in part.repeated:
                raise InputError(f"{part.name} has more than one column called {quoted(heading)}. Rename one.")
        name = f"column {quoted(heading)}"
        return [(part.columns[heading], Column(None, name, part.locate)) for part in self.parts]

    @contextmanager
    def _converting(self, heading: str) -> Iterator[None]:
        check_polars()
        try:
            yield
        except pl.exceptions.PolarsError:
            raise InputError(f"{self.name}: column {quoted(heading)} holds neither numbers nor text.") from None

    def numbers(self, heading: str) -> Column:
        """NaN where a cell is empty."""
        with self._converting(heading):
            for part, (values, column) in zip(self.parts, self._each(heading), strict=True):
                if part.points_may_group and isinstance(values, pl.Series):
                    cells.refuse_grouping_points(values, column)
            arrays = [
                cells.numbers(values, column) if isinstance(values, pl.Series) else numeric(column, values)
                for values, column in self._each(heading)
            ]
        if len({array.shape[1:] for array in arrays}) > 1:
            raise InputError(f"{self.name}: the files differ in the number of values for each row.")
        values = arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
        return Column(values, f"column {quoted(heading)}", self.locate)

    def numbers_if_any(self, heading: str) -> Array | None:
        """For a column that is only being looked at."""
        if heading not in self._looked_at:
            try:
                self._looked_at[heading] = self.numbers(heading).values
            except InputError:
                self._looked_at[heading] = None
        return self._looked_at[heading]

    def matrix(self, headings: Sequence[str]) -> Column:
        """Several columns side by side, or a single one as it is."""
        if len(headings) == 1:
            return self.numbers(headings[0])
        columns = threads.each(lambda heading: self.numbers(heading).values, headings, self.height)
        if any(values.ndim > 1 for values in columns):
            raise InputError(f"{self.name}: {listing(headings)} must each hold one number for each row.")
        return Column(np.column_stack(columns), f"columns {listing(headings, 3)}", self.locate, tuple(headings))

    def keys(self, heading: str, labels: bool = False, declared: Collection[str] = ()) -> Column:
        """Ids, or `labels`, among which `NA` is missing unless `declared`. A missing key is the empty text."""
        if any(cells.width(part.columns[heading]) > 1 for part in self.parts):
            raise InputError(f"{self.name}: column {quoted(heading)} must hold one value for each row.")
        with self._converting(heading):
            parts = [cells.keys(values, labels, declared) for values, _ in self._each(heading)]
        return Column(joined_keys(parts), f"column {quoted(heading)}", self.locate)
