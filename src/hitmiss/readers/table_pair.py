"""The tables of a classifier, with their rows in one order."""

from copy import copy
from fnmatch import fnmatch
from typing import Any

import polars as pl

from hitmiss.core.arrays import Array, Column
from hitmiss.core.errors import InputError, option
from hitmiss.core.findings import Finding
from hitmiss.core.keys import label_list, rows_of
from hitmiss.core.wording import cell_texts, heading_key
from hitmiss.readers.infer import columns
from hitmiss.readers.join.rows import truth_rows
from hitmiss.readers.table_options import TableRequest, TaskOptions
from hitmiss.readers.tables.formats import read_table
from hitmiss.readers.tables.table import Table, TableOptions
from hitmiss.tasks.classifiers.inputs import with_numbers


def _keys_of(*options: str | None) -> set[str]:
    """An option names one heading, or several with commas between."""
    return {heading_key(name) for names in options if names for name in (names, *names.split(","))}


def evaluated_headings(request: TableRequest) -> set[str]:
    return {*columns.LIKELY_HEADINGS, *_keys_of(request.truth, request.score, request.predicted)}


def table_options(request: TableRequest) -> TableOptions:
    roles = (request.truth, request.score, request.predicted, request.weight, request.group, request.id, request.fold)
    named = _keys_of(*roles, *request.by, *request.cost_parts.values())
    return TableOptions(evaluated_headings(request) | named, request.encoding, request.sheet, named, request.columns)


class Tables:
    """The predictions' table and the truth's, which may be one and the same."""

    def __init__(self, request: TableRequest, task: TaskOptions, table: Table | None = None) -> None:
        """The `table` may have been read already."""
        self._evaluated, self._options = evaluated_headings(request), table_options(request)
        self.table = self.truth_table = table or read_table(request.tables, self._options)
        self._truth_rows: Array | None = None
        if request.truth_file is not None:
            self.truth_table = read_table(
                [request.truth_file], self._options._replace(sheet=None, columns=request.truth_columns)
            )
        for table in (self.table, self.truth_table):
            if not table.height:
                raise InputError(f"{table.name} has a header but no rows to evaluate.")
        if request.truth_file is not None:
            self._truth_rows = truth_rows(self.table, self.truth_table, request.id, self._evaluated, request.is_long)
        self.first: Tables | None = None  # for a baseline, the source of the model itself
        self.ignored, self.abstentions, chosen = (
            [] if labels is None else with_numbers(label_list(labels), request.classes)
            for labels in (task.ignore_label, task.abstain, task.only_classes)
        )
        # Labels that the caller names are neither missing nor stray.
        self.declared = [
            *(request.classes or ()),
            request.positive or "",
            *map(str, (*self.ignored, *self.abstentions, *chosen)),
        ]

    def with_predictions(self, request: TableRequest) -> "Tables":
        """Another model's table, in this one's row order where there are ids. It need not repeat the truth."""
        other = copy(self)
        other.table, other.first = read_table(request.tables, self._options), self
        if (rows := truth_rows(self.table, other.table, request.id, self._evaluated)) is not None:
            other.table = other.table.take(rows)
        repeats_truth = all(other.table.lookup(name) for name in (request.truth or "").split(","))
        if self.truth_table is self.table and repeats_truth:
            other.truth_table = other.table
        return other

    @property
    def findings(self) -> list[Finding]:
        return list(dict.fromkeys([*self.table.findings, *self.truth_table.findings]))

    def ids(self, request: TableRequest) -> Any:
        """The column that names the rows, if there is one."""
        heading = (
            self.table.find(request.id, option("id"))
            if request.id
            else next(iter(self.table.among(columns.ID_HEADINGS)), None)
        )
        cells = None if heading is None else self.table.cells(heading)
        return cells.alias(str(heading)) if isinstance(cells, pl.Series) else cells

    def other_cells(self, request: TableRequest, rows: Array) -> dict[str, list[str]]:
        """As text, from both tables. `request` names the columns that were evaluated."""
        named = (request.truth, request.score, request.predicted)
        evaluated, found = _keys_of(*named), dict[str, list[str]]()
        patterns = [name for names in named if names for name in names.split(",") if "*" in name]
        truth_rows = rows if self._truth_rows is None else self._truth_rows[rows]
        for table, places in ((self.table, rows), (self.truth_table, truth_rows)):
            for heading in table.headings:
                is_evaluated = heading_key(heading) in evaluated or any(fnmatch(heading, one) for one in patterns)
                if not (is_evaluated or heading in found) and table.width(heading) == 1:
                    found[heading] = cell_texts(table.cells(heading)[places])
        return found

    def aligned(self, column: Column, table: Table) -> Column:
        return column if table is self.table else rows_of(column, self._truth_rows)

    def labels(self, table: Table, headings: list[str]) -> Column:
        """One column of labels, or a matrix of 0 and 1."""
        wide = len(headings) > 1 or table.width(headings[0]) > 1
        column = table.matrix(headings) if wide else table.keys(headings[0], labels=True, declared=self.declared)
        return self.aligned(column, table)

    def column(self, name: str, flag: str, numbers: bool = False) -> Column:
        """From whichever table has it."""
        if self.first is not None and self.table.lookup(name) is None:
            return self.first.column(name, flag, numbers)
        table = self.truth_table if self.table.lookup(name) is None and self.truth_table.lookup(name) else self.table
        heading = table.find(name, option(flag))
        return self.aligned(table.numbers(heading) if numbers else table.keys(heading), table)
