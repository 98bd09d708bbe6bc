"""A classifier's tables on Dask. A sample settles the columns, as the whole table would in memory."""

import glob
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from hitmiss.api.tables import checked, task_evaluation, with_tables
from hitmiss.core.errors import InputError, option
from hitmiss.core.findings import silenced
from hitmiss.readers.classification import Columns, pick_baseline, pick_columns, pick_in_other_file
from hitmiss.readers.files import is_remote
from hitmiss.readers.join.rows import truth_rows
from hitmiss.readers.table_options import TableRequest, TaskOptions
from hitmiss.readers.table_pair import Tables, evaluated_headings, table_options
from hitmiss.readers.tables.table import Table
from hitmiss.streaming.cluster import graphs, partitions
from hitmiss.streaming.cluster.evaluation import spread_evaluation
from hitmiss.streaming.cluster.sample import sample_of
from hitmiss.tasks.classifiers.evaluation import ClassifierEvaluation
from hitmiss.tasks.evaluation import Evaluation, Origin

_SPLIT_ALIKE = "On Dask, the two models' files must hold the same rows, piece by piece."


def _evaluated(named: TableRequest, options: TaskOptions, beta: float | None, table: Table) -> ClassifierEvaluation:
    tables = Tables(named, options, table)
    picked = pick_columns(named, options, tables)
    return with_tables(task_evaluation(picked, options, beta), tables, picked)


def _beside(named: TableRequest, model: Callable[[], Table], other: Callable[[], Table]) -> Table:
    """Another model's table in this one's row order, with the truth and the weights if it lacks them."""
    ours, theirs = model(), other()
    try:
        rows = truth_rows(ours, theirs, named.id, evaluated_headings(named)) if ours.height or theirs.height else None
    except InputError as error:
        raise InputError(f"{error} {_SPLIT_ALIKE}") from None
    theirs = theirs if rows is None else theirs.take(rows)
    needed = [heading for role in (named.truth, named.weight) if role for heading in ours.find_all(role, "truth")]
    lacking = {heading: ours.cells(heading) for heading in needed if theirs.lookup(heading) is None}
    return Table([theirs.parts[0]._replace(columns=theirs.parts[0].columns | lacking)])


def _opener(*arguments: Any) -> Callable[[], Table]:
    return partial(_beside, *arguments)


def evaluate_spread_tables(request: TableRequest, options: TaskOptions, beta: float | None) -> Evaluation:
    reading = table_options(request)
    files = partitions.of_files(request.tables, reading)
    opened = Tables(request, options, sample_of(files.each, files.name, reading.expected))
    columns = pick_columns(request, options, opened)

    def with_columns(by: Sequence[Any]) -> tuple[Sequence[Any], list[str]]:
        return files.each, [opened.table.find(name, option("by")) for name in by]

    def evaluated(picked: Columns, pieces: Sequence[Any], found: partitions.Pieces) -> ClassifierEvaluation:
        with silenced():
            sample = task_evaluation(picked, options, beta)
        read = partial(_evaluated, picked.request, replace(options, threshold=None), beta)
        is_given = options.threshold is not None and not picked.has_spare_labels
        whole = spread_evaluation(sample, picked.guess.table, pieces, read, with_columns, is_given)
        origin = Origin(os.getcwd(), tuple(found.paths), label=picked.label)
        return checked(picked, options, whole.with_findings(found.findings, origin=origin), sample)

    def baseline(other: str) -> Evaluation:
        is_file = os.path.exists(other) or is_remote(other) or bool(glob.glob(other))
        if not is_file or opened.table.lookup(other) is not None:
            return evaluated(pick_baseline(other, request, options, opened, columns), files.each, files)
        theirs, named = partitions.of_files([other], reading, files.rows_each), graphs.shared(columns.request)
        if len(theirs.each) != len(files.each):
            raise InputError(
                f"{option('baseline')} has {len(theirs.each):,} pieces, not {len(files.each):,}. {_SPLIT_ALIKE}"
            )
        pieces = [graphs.delayed(_opener)(named, *pair) for pair in zip(files.each, theirs.each, strict=True)]
        tables = Tables(request, options, sample_of(pieces, theirs.name, reading.expected))
        return evaluated(pick_in_other_file(request, options, tables, columns), pieces, theirs)

    model = evaluated(columns, files.each, files)
    origin = model.origin._replace(
        column=partial(opened.column, flag="by"), other_model=baseline, truth_label=columns.truth_label(opened)
    )
    return replace(model, origin=origin)
