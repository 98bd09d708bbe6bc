"""Evaluates a classifier from files, as `hitmiss classification` does."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from hitmiss.api import classifiers
from hitmiss.core.arrays import ArrayLike
from hitmiss.core.errors import InputError, option
from hitmiss.core.findings import issue_warnings
from hitmiss.core.options import changed_options
from hitmiss.readers.files import PathLike, recording
from hitmiss.readers.table_options import TableRequest, TaskOptions, table_request
from hitmiss.results.faces import result_of
from hitmiss.results.result import AnyResult, evaluation_of
from hitmiss.stats.tuning import plain_part, with_rule
from hitmiss.tasks.classifiers.binary import BinaryEvaluation
from hitmiss.tasks.classifiers.evaluation import ClassifierEvaluation
from hitmiss.tasks.evaluation import Evaluation, Origin

if TYPE_CHECKING:
    from hitmiss.readers.classification import Columns
    from hitmiss.readers.table_pair import Tables


def task_evaluation(picked: "Columns", options: TaskOptions, beta: float | None) -> ClassifierEvaluation:
    """At the `options`' threshold, if that is a number."""
    changed, threshold = changed_options(options), plain_part(options.threshold)
    unused = [name for name, record in changed.items() if picked.task not in record.tasks]
    if unused := unused + ["threshold"] * (picked.request.uses_threshold and picked.task == "multiclass"):
        raise InputError(
            f"{option(unused[0])} does not apply to a {picked.task} evaluation, which this is. Leave it out."
        )
    given = {name: getattr(options, name) for name in changed if name != "prevalence"}
    given |= {} if threshold is None or picked.has_spare_labels else {"threshold": threshold}
    evaluation = evaluation_of(getattr(classifiers, picked.task)(**picked.arguments, **given, beta=beta))
    assert isinstance(evaluation, ClassifierEvaluation)
    return evaluation


def checked(
    picked: "Columns", options: TaskOptions, evaluation: ClassifierEvaluation, sample: ClassifierEvaluation
) -> ClassifierEvaluation:
    """With the doubts about the columns, and the other `options`. The `sample` holds the rows that were picked."""
    from hitmiss.readers.infer.guess_checks import doubts_about

    issue_warnings(findings := [*picked.findings, *doubts_about(picked.guess, sample, evaluation)])
    if (threshold := plain_part(options.threshold)) is not None and picked.has_spare_labels:
        evaluation = evaluation.at_threshold(threshold)
    if options.prevalence is not None:
        assert isinstance(evaluation, BinaryEvaluation)
        evaluation = evaluation.at_prevalence(options.prevalence)
    return with_rule(evaluation.with_findings(findings), options.threshold)


def with_tables(model: ClassifierEvaluation, tables: "Tables", picked: "Columns") -> ClassifierEvaluation:
    """With the rows' ids, and the way to their other columns."""
    ids = tables.ids(picked.request)
    if ids is not None and model.rows.is_kept is not None:
        ids = ids[np.flatnonzero(model.rows.is_kept)]
    origin = Origin(
        os.getcwd(),
        column=partial(tables.column, flag="by"),
        headings=(*tables.table.headings, *tables.truth_table.headings),
        label=picked.label,
        truth_label=picked.truth_label(tables),
        other_cells=partial(tables.other_cells, picked.request),
    )
    return replace(model, held_rows=model.rows._replace(ids=ids), origin=origin)


def evaluate_tables(
    request: TableRequest, options: TaskOptions, beta: float | None, tables: "Tables | None" = None
) -> Evaluation:
    """`tables` may have been read already."""
    from hitmiss.readers.classification import pick_baseline, pick_columns
    from hitmiss.readers.table_pair import Tables

    def evaluated(picked: "Columns") -> ClassifierEvaluation:
        evaluation = task_evaluation(picked, options, beta)
        return checked(picked, options, evaluation, evaluation)

    def baseline(other: str) -> Evaluation:
        with recording() as read:
            picked = pick_baseline(other, request, options, opened, columns)
        return replace(evaluated(picked), origin=Origin(os.getcwd(), tuple(read), label=picked.label))

    def on_other_data(others: Sequence[str]) -> Evaluation:
        return evaluate_tables(replace(request, tables=others, truth_file=None, by=(), fold=None), options, beta)

    with recording() as paths:
        opened = tables or Tables(request, options)
    columns = pick_columns(request, options, opened)
    model = with_tables(evaluated(columns), opened, columns)
    origin = model.origin._replace(paths=tuple(paths), other_model=baseline, other_data=on_other_data)
    return replace(model, origin=origin)


def classification(
    tables: PathLike | Sequence[PathLike],
    *,
    truth: str | None = None,
    score: str | None = None,
    predicted: str | None = None,
    positive: object = None,
    weight: str | None = None,
    group: str | None = None,
    fold: str | None = None,
    costs: str | None = None,
    truth_file: PathLike | None = None,
    id: str | None = None,
    classes: PathLike | Sequence[str] | None = None,
    task: str | None = None,
    columns: str | Sequence[str] | None = None,
    truth_columns: str | Sequence[str] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    threshold: ArrayLike = None,
    beta: float | None = None,
    prevalence: float | None = None,
    max_fpr: float | None = None,
    top_k: int | Sequence[int] | None = None,
    one_vs_one: bool = False,
    ignore_label: object = None,
    abstain: object = None,
    only_classes: ArrayLike = None,
    logits: bool = False,
) -> AnyResult:
    """Evaluate a binary, multiclass or multilabel classifier from files, as the command does.

    Columns with obvious names need not be given. The result remembers its table, so that `slices`, `study` and
    `report` can name other columns in it.

    Parameters
    ----------
    tables : path or sequence of paths
        CSV, TSV, Excel, Parquet, Feather, JSON Lines or NumPy files. Several are read as one table.
    truth, score, predicted : str, optional
        A heading, or several with commas between; `*` matches any text.
    positive : label, optional
        Needed unless the labels are 0 and 1, -1 and 1, or booleans.
    weight, group : str, optional
        The column of weights, and the one that marks rows belonging together.
    fold : str, optional
        The column of cross-validation folds, or those of the repeat and the fold with a comma between.
    costs : str, optional
        The column of what a mistake on each row costs; or one for each kind, or a number, as in `fp=5,fn=amount`.
    truth_file : path, optional
        A second table that holds the truth.
    id : str, optional
        The column that pairs the two tables; else rows pair by position.
    classes : sequence of str or path, optional
        The class of each score column, or a file with one on each line.
    task : {"binary", "multiclass", "multilabel"}, optional
        By default it follows from the columns.
    columns, truth_columns : sequence of str, optional
        Headings for a table, or a truth's file, that has none.
    sheet, encoding : str, optional
        The sheet of a workbook, and the encoding of text that is not UTF-8.
    threshold, beta, max_fpr, top_k, one_vs_one
        As `binary`, `multiclass` and `multilabel` take them.
    prevalence : float, optional
        Evaluate as if this share of the rows were positive.
    ignore_label : label or sequence of labels, optional
        Rows with this truth, such as -100, are left out.
    abstain : label or sequence of labels, optional
        The predicted label that means no answer. It adds `coverage`; other metrics are of the answered rows.
    only_classes : sequence, optional
        The classes to list and average, as with scikit-learn's `labels`. Other answers still count as mistakes.
    logits : bool
        The scores are logits, to be turned into probabilities.

    Returns
    -------
    BinaryResult, MulticlassResult or MultilabelResult

    Examples
    --------
    >>> import hitmiss as hm
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "scores.csv")
    ...     _ = path.write_text("label,score\\n1,0.9\\n0,0.6\\n")
    ...     hm.classification(path).precision
    0.5
    """
    request = table_request(
        truth=truth,
        score=score,
        predicted=predicted,
        positive=positive,
        weight=weight,
        group=group,
        fold=fold,
        costs=costs,
        truth_file=truth_file,
        id=id,
        classes=classes,
        task=task,
        columns=columns,
        truth_columns=truth_columns,
        sheet=sheet,
        encoding=encoding,
    )
    paths = [os.fspath(path) for path in ([tables] if isinstance(tables, str | os.PathLike) else tables)]
    options = TaskOptions(
        threshold=threshold,
        prevalence=prevalence,
        max_fpr=max_fpr,
        top_k=top_k,
        one_vs_one=one_vs_one,
        ignore_label=ignore_label,
        abstain=abstain,
        only_classes=only_classes,
        logits=logits,
    )
    return result_of(
        evaluate_tables(replace(request, tables=paths, uses_threshold=threshold is not None), options, beta)
    )
