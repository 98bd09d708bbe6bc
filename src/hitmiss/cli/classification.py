"""`hitmiss classification`"""

import os
from enum import StrEnum
from typing import Annotated, Any

import typer

from hitmiss.cli import options as shared
from hitmiss.cli.options import DECISION, INPUT, METRICS, flag
from hitmiss.cli.output import Wishes, finish, show
from hitmiss.core.errors import InputError, option
from hitmiss.core.result import Result
from hitmiss.evaluate import classifiers
from hitmiss.readers import files


class Task(StrEnum):
    binary = "binary"
    multiclass = "multiclass"
    multilabel = "multilabel"


# The options that only some tasks take.
_TASK_OPTIONS = {
    "binary": ("threshold", "max_fpr", "prevalence"),
    "multiclass": ("top_k", "one_vs_one"),
    "multilabel": ("threshold",),
}


_NEED_ALL_ROWS = (
    "group truth_file classes prevalence max_fpr top_k one_vs_one intervals baseline by errors report".split()
)


def classification(
    tables: Annotated[
        list[str],
        typer.Argument(
            help="CSV, TSV, Excel, Parquet, JSON Lines or NumPy files; - for standard input. "
            "Several are read as one table.",
            metavar="TABLE...",
        ),
    ],
    truth: Annotated[
        str | None, flag(INPUT, "The column of true labels; several for multilabel.", "COL[,COL...]")
    ] = None,
    score: Annotated[
        str | None, flag(INPUT, "The column of scores, or one for each class. * matches any text.", "COL[,COL...]")
    ] = None,
    predicted: Annotated[str | None, flag(INPUT, "The column of predicted labels.", "COL[,COL...]")] = None,
    positive: Annotated[str | None, flag(INPUT, "The positive label, unless the labels are 0 and 1.", "LABEL")] = None,
    weight: Annotated[str | None, flag(INPUT, "The column of row weights.", "COL")] = None,
    group: Annotated[
        str | None, flag(INPUT, "The column that marks rows belonging together, such as a patient's.", "COL")
    ] = None,
    truth_file: Annotated[str | None, flag(INPUT, "A second table that holds the truth.", "FILE")] = None,
    id_column: Annotated[
        str | None, flag(INPUT, "The column that pairs the two tables; else rows pair by position.", "COL", "--id")
    ] = None,
    classes: Annotated[
        str | None, flag(INPUT, "The class of each score column, or a file with one on each line.", "NAME,NAME...")
    ] = None,
    task: Annotated[Task | None, flag(INPUT, "By default this follows from the columns.")] = None,
    sheet: Annotated[str | None, flag(INPUT, "The sheet of a workbook.", "NAME")] = None,
    encoding: shared.Encoding = None,
    scheduler: shared.Scheduler = None,
    threads: shared.Threads = None,
    beta: shared.Beta = None,
    calibration: shared.Calibration = False,
    prevalence: Annotated[
        float | None, flag(METRICS, "Evaluate as if this share of the rows were positive.", "SHARE")
    ] = None,
    max_fpr: Annotated[
        float | None, flag(METRICS, "Add the partial ROC AUC up to this false positive rate.", "RATE")
    ] = None,
    top_k: Annotated[str | None, flag(METRICS, "The k of top-k accuracy. Default: 2,3,5.", "K[,K...]")] = None,
    one_vs_one: Annotated[bool, flag(METRICS, "Add the one-vs-one ROC AUC.", shared.SWITCH, "--one-vs-one")] = False,
    threshold: shared.Threshold = None,
    assurance: shared.Assurance = None,
    per_class: shared.PerClass = False,
    intervals: shared.Intervals = False,
    baseline: Annotated[
        str | None,
        flag(DECISION, "Test whether this model beats another: its score columns, or a table like this one.", "OTHER"),
    ] = None,
    require: shared.Require = None,
    by: Annotated[
        list[str] | None, flag(DECISION, "Add metrics for each value of this column. Repeatable.", "COL")
    ] = None,
    confidence: shared.Confidence = 0.95,
    seed: shared.Seed = 0,
    resamples: shared.Resamples = 1000,
    as_json: shared.Json = False,
    errors: shared.Errors = False,
    report: shared.Report = None,
    plots: shared.Plots = None,
    language: shared.ReportLanguage = shared.Language.en,
    normalize: shared.Normalized = None,
) -> None:
    """Evaluate a binary, multiclass or multilabel classifier.

    Columns with obvious names, such as y_true and score, need no option.

    hitmiss classification scores.csv --threshold 'recall>=0.95' --assurance 0.95
    hitmiss classification scores.csv --truth label --score new --baseline old
    """
    arguments = dict(locals())
    wishes = Wishes.among(arguments)
    from hitmiss.readers.classification import Loaded, Request, Source, load, load_baseline
    from hitmiss.readers.tables.formats import expand

    names = None if classes is None else _class_names(classes, encoding)
    request = Request(
        tables, truth, score, predicted, positive, weight, group, truth_file, id_column, names, task, encoding, sheet
    )
    request = request._replace(by=by or (), uses_threshold=threshold is not None)
    inputs = wishes.inputs(*expand(tables), truth_file, baseline, classes)
    if scheduler is not None:
        from hitmiss.cluster.command import classify

        if unusable := [name for name in _NEED_ALL_ROWS if arguments[name]] + ["threshold RULE"] * bool(wishes.rule):
            raise InputError(
                f"{option(unusable[0])} needs all rows in one process, and so does not go with --scheduler."
            )
        return show(
            wishes, finish(wishes, classify(scheduler, request, wishes.fixed_threshold, beta), None, {}), inputs
        )
    source = Source(request)
    given: dict[str, Any] = {
        "max_fpr": max_fpr,
        "one_vs_one": one_vs_one or None,
        "threshold": threshold,
        "prevalence": prevalence,
    }
    if top_k is not None:
        given["top_k"] = [int(k) if k.is_integer() else k for k in shared.numbers(top_k, "--top-k")]
    given = {name: value for name, value in given.items() if value is not None}

    def evaluate(loaded: Loaded) -> Result:
        if unused := [name for name in given if name not in _TASK_OPTIONS[loaded.task]]:
            raise InputError(
                f"{option(unused[0])} does not apply to a {loaded.task} evaluation, which this is. Leave it out."
            )
        own = {name: value for name, value in given.items() if name != "prevalence"} | (
            {"threshold": wishes.fixed_threshold} if threshold else {}
        )
        result = getattr(classifiers, loaded.task)(**loaded.arguments, **own, beta=beta)._with(loaded.findings)
        evaluated: Result = result if prevalence is None else result.at_prevalence(prevalence)
        return evaluated

    loaded = load(request, source)
    other = None if baseline is None else evaluate(load_baseline(baseline, request, source, loaded))
    columns = {name: source.extra(name, "by") for name in by or ()}
    return show(wishes, finish(wishes, evaluate(loaded)._with(_ids=source.ids(request)), other, columns), inputs)


def _class_names(given: str, encoding: str | None) -> list[str]:
    return files.read_lines(given, encoding) if os.path.isfile(given) else [name.strip() for name in given.split(",")]
