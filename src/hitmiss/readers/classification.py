"""From tables and the command's options to the arguments of a classifier's evaluation."""

import os
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from hitmiss.core.arrays import Column
from hitmiss.core.errors import InputError, option
from hitmiss.core.findings import Finding, as_warning, doubt, note
from hitmiss.core.keys import Key, Keyed, label_list, rows_of, spelling
from hitmiss.core.wording import counted, listing, said
from hitmiss.readers.infer import columns
from hitmiss.readers.infer.guess_checks import Guess
from hitmiss.readers.infer.stray_rows import refuse_stray_rows
from hitmiss.readers.infer.two_classes import completed_pair, positive_scores
from hitmiss.readers.table_options import TableRequest, TaskOptions
from hitmiss.readers.table_pair import Tables
from hitmiss.readers.tables.table import Table, several_files_hint
from hitmiss.tasks.classifiers.inputs import rows_with
from hitmiss.tasks.classifiers.label_lists import are_lists, labels_among, read_lists
from hitmiss.tasks.classifiers.labels import read_labels


class Columns(NamedTuple):
    task: str
    arguments: dict[str, Any]
    findings: list[Finding]
    request: TableRequest  # with every column named
    guess: Guess

    @property
    def label(self) -> str:
        """Names the model."""
        return _with_columns(self.guess.table, self.request.score or self.request.predicted)

    @property
    def has_spare_labels(self) -> bool:
        """Predicted labels that were only picked may show what the scores mean, and then give way to a threshold."""
        return "predicted" in self.guess.headings and self.arguments["scores"] is not None

    def truth_label(self, tables: Tables) -> str:
        return _with_columns(tables.truth_table, self.request.truth)


def _with_columns(table: Table, headings: str | None) -> str:
    if headings in ("values", None):
        return table.name
    columns = listing(str(headings).split(","), 2)
    return said(f"{table.name} ({columns})", "with-columns", name=table.name, columns=columns)


def _truth_headings(request: TableRequest, tables: Tables) -> list[str]:
    table = tables.truth_table
    if request.truth is not None:
        return table.find_all(request.truth, option("truth"))
    return columns.pick_truth(table, _free(table, request, []), table is not tables.table)


def truth_classes(request: TableRequest, tables: Tables) -> tuple[list[str], list[Key]]:
    """The truth's headings and its classes, of which a matrix has none."""
    headings = _truth_headings(request, tables)
    truth = tables.labels(tables.truth_table, headings)
    kept = np.flatnonzero(~rows_with(truth, tables.ignored)) if tables.ignored else None
    return headings, _classes(rows_of(truth, kept), request)[0]


def pick_columns(request: TableRequest, options: TaskOptions, tables: Tables) -> Columns:
    table, truth_table = tables.table, tables.truth_table
    picked: dict[str, list[str]] = {}
    truth_headings = _truth_headings(request, tables)
    if request.truth is None:
        picked["truth"] = truth_headings
    truth = tables.labels(truth_table, truth_headings)
    if truth.headings:
        truth = truth._replace(headings=tuple(columns.label_names(truth.headings)))
    taken = truth_headings if truth_table is table else []
    kept = np.flatnonzero(~rows_with(truth, tables.ignored)) if tables.ignored else None

    score, predicted = (
        [] if names is None else table.find_all(names, option(flag))
        for flag, names in (("score", request.score), ("predicted", request.predicted))
    )
    likely = predicted or columns.likely_predicted(table, _free(table, request, taken))
    refuse_stray_rows(truth, truth_headings, table, likely, tables.declared)
    classes, has_lists = _classes(rows_of(truth, kept), request)
    if not (score or predicted):
        free = _free(table, request, taken)
        score, predicted, positive = _pick_predictions(table, free, truth, classes, has_lists, request)
        picked |= {"score": score, "predicted": predicted}
        request = replace(request, positive=positive)
    if shared := set(taken) & {*score, *predicted}:
        raise InputError(f"{listing(sorted(shared))} cannot be both the truth and the prediction. Name another column.")

    arguments: dict[str, Any] = {
        "truth": truth,
        "scores": table.matrix(score) if score else None,
        "predicted": tables.labels(table, predicted) if predicted else None,
        "weights": None if request.weight is None else tables.column(request.weight, "weight", numbers=True),
        "groups": None if request.group is None else tables.column(request.group, "group"),
        "folds": _fold_columns(request, tables),
    }
    answers = arguments["predicted"] and rows_of(arguments["predicted"], kept)
    task = request.task or (
        "multilabel" if has_lists else _task(request, options, classes, arguments["scores"], answers)
    )
    findings = [*tables.findings, *_same_rows_again(truth_table, truth_headings[0])]
    if has_lists and (empty := sum(part.empty_rows for part in truth_table.parts)):
        text = f"Left out of {truth_table.name}: {counted(empty, 'empty row')}. "
        findings.append(
            doubt(
                "rows-ignored",
                f"{text}Remove them or, for examples without any label, write [].",
                "empty",
                name=truth_table.name,
                count=empty,
            )
        )
    if task == "binary":
        arguments["positive"] = request.positive
        arguments["costs"] = {kind: _cost(name, tables) for kind, name in request.cost_parts.items()} or None
        if arguments["scores"] is not None and arguments["scores"].values.shape[1:] == (2,):
            arguments["scores"], doubts = positive_scores(arguments["scores"], truth, classes, request, options.logits)
            findings += doubts
    elif request.positive is not None or request.costs is not None:
        flag = option("costs" if request.positive is None else "positive")
        raise InputError(f"{flag} is for two classes, and this is a {task} evaluation. Leave it out.")
    else:
        arguments["classes"] = request.classes
    # An array's single column has no heading to tell of.
    shown = {role: headings for role, headings in picked.items() if headings and headings != ["values"]}
    findings += [columns.picked_finding(shown)] if shown else []
    named = replace(
        request,
        truth=",".join(truth_headings),
        score=",".join(score) or None,
        predicted=",".join(predicted) or None,
        task=task,
    )
    unused = _free(table, request, [*taken, *score, *predicted])
    guess = Guess(
        {role: one for role, one in picked.items() if one},
        table,
        unused,
        request.task is None,
        request.weight is not None,
        request.uses_threshold,
    )
    return Columns(task, arguments, findings, named, guess)


def _cost(name: str, tables: Tables) -> Column | float:
    try:
        return float(name)
    except ValueError:
        return tables.column(name, "costs", numbers=True)


def _fold_names(request: TableRequest, table: Table) -> list[str]:
    if request.fold is None:
        return []
    return [request.fold] if table.lookup(request.fold) else [name.strip() for name in request.fold.split(",")]


def _fold_columns(request: TableRequest, tables: Tables) -> Column | tuple[Column, ...] | None:
    columns = tuple(tables.column(name, "fold") for name in _fold_names(request, tables.table))
    if len(columns) > 2:
        raise InputError(
            f"{option('fold')} takes the fold, or the repeat and the fold, and not {len(columns)} columns."
        )
    return columns[0] if len(columns) == 1 else columns or None


def _pick_predictions(
    table: Table, free: list[str], truth: Column, classes: list[Key], has_lists: bool, request: TableRequest
) -> tuple[list[str], list[str], str | None]:
    """The score columns and the predicted columns, with the positive label, which a heading may give."""
    if not isinstance(truth.values, Keyed):
        names = truth.headings or [str(place) for place in range(truth.values.shape[1])]
        return *columns.pick_for_labels(table, free, names), request.positive
    score, predicted = columns.pick_for_classes(table, free, list(map(str, classes)))
    is_single = len(score) == 1 and table.width(score[0]) == 1
    if has_lists:
        return [] if is_single and predicted else score, predicted, request.positive
    if len(classes) > 2 and is_single and not predicted:
        # One score says nothing about three classes, but beside the model's own `label` it is the confidence in that.
        predicted = [heading for heading in table.among(columns.WEAK_TRUTH) if heading in free][:1]
    if len(classes) == 2 and request.task in (None, "binary") and (is_single or not score):
        return completed_pair(table, free, score, predicted, classes, request.positive)
    return score, predicted, request.positive


def pick_baseline(other: str, request: TableRequest, options: TaskOptions, tables: Tables, picked: Columns) -> Columns:
    """`other` names columns of the same table, or else a file like it."""
    if not os.path.exists(other) or tables.table.lookup(other) is not None:
        headings = tables.table.find_all(other, option("baseline"))
        is_scores = [columns.has_fractions(tables.table, heading) for heading in headings]
        if picked.request.predicted and picked.request.score and is_scores.count(False) == 1 < len(headings):
            labels = headings.pop(is_scores.index(False))
            return pick_columns(replace(picked.request, score=",".join(headings), predicted=labels), options, tables)
        as_labels = picked.request.score is None or (
            picked.task != "binary" and len(headings) == tables.table.width(headings[0]) == 1
        )
        return pick_columns(
            replace(picked.request, score=None if as_labels else other, predicted=other if as_labels else None),
            options,
            tables,
        )
    return pick_in_other_file(request, options, tables.with_predictions(replace(request, tables=[other])), picked)


def pick_in_other_file(request: TableRequest, options: TaskOptions, tables: Tables, picked: Columns) -> Columns:
    theirs = replace(request, truth=picked.request.truth, task=picked.task, positive=picked.request.positive)
    # Each model's file may call its one column of scores after the model.
    free = _free(tables.table, request, (picked.request.truth or "").split(","))
    if request.score and tables.table.lookup(request.score) is None and len(free) == 1 and "*" not in request.score:
        found = pick_columns(replace(theirs, score=free[0]), options, tables)
        return found._replace(findings=[*found.findings, columns.picked_finding({"score": free})])
    return pick_columns(theirs, options, tables)


def _same_rows_again(table: Table, truth: str) -> list[Finding]:
    """Two models' files that are read as one table give a number that belongs to neither."""
    if len(table.parts) < 2 or table.parts[0].height != table.parts[1].height:
        return []
    first, second = table.parts[:2]
    headings = [truth, *table.among(columns.ID_HEADINGS)[:1]]
    if not all(np.array_equal(first.columns[heading], second.columns[heading]) for heading in headings):
        return []
    message = f"{first.name} and {second.name} have the same {listing(headings)} in every row. {several_files_hint()}"
    # Folds that are sorted by class share their labels too, but not their ids.
    return [
        as_warning(
            note("same-rows-twice", message, first=first.name, second=second.name, names=listing(headings)),
            len(headings) > 1,
        )
    ]


def _free(table: Table, request: TableRequest, taken: list[str]) -> list[str]:
    """The columns that have no role yet."""
    sliced = [part for name in request.by for part in (name, *name.split(","))]
    others = (*sliced, *_fold_names(request, table), *request.cost_parts.values())
    named = [table.lookup(name) for name in (request.weight, request.group, request.id, *others) if name]
    ids = table.among({"index", *columns.ID_HEADINGS})
    return [heading for heading in table.headings if heading not in (*taken, *named, *ids)]


def _classes(truth: Column, request: TableRequest) -> tuple[list[Key], bool]:
    """The truth's classes, one spelling of each, and whether its cells hold lists of them. A matrix has none."""
    if not isinstance(truth.values, Keyed):
        return [], False
    if request.task == "multilabel" or (request.task is None and are_lists(truth.values.values)):
        return labels_among([read_lists([truth])[0][1]]), True
    if not len(truth.values.codes):
        raise InputError(f"{option('ignore_label')} leaves no row of {truth.name}.")
    labels = read_labels(truth).values
    return labels if request.classes else list({spelling(label): label for label in reversed(labels)}.values()), False


def _task(
    request: TableRequest, options: TaskOptions, classes: list[Key], scores: Column | None, predicted: Column | None
) -> str:
    if not classes:
        return "multilabel"
    width = 0 if scores is None else 1 if scores.values.ndim == 1 else scores.values.shape[1]
    if predicted is not None and not isinstance(predicted.values, Keyed):
        return "multiclass"
    if predicted is not None and are_lists(predicted.values.values):
        return "multilabel"
    if scores is not None and width == 1:
        is_confidence = predicted is not None and columns.may_be_confidence(scores.values, len(classes))
        return "multiclass" if is_confidence and (len(classes) > 2 or options.only_classes is not None) else "binary"
    if width in (0, 2) and request.positive is not None:
        return "binary"
    if predicted is not None and options.abstain is not None:
        predicted = rows_of(predicted, np.flatnonzero(~rows_with(predicted, label_list(options.abstain))))
    labels = {*classes, *(read_labels(predicted).values if predicted and len(predicted.values.codes) else [])}
    has_usual_positive = labels <= {0, 1} or labels <= {-1, 1}
    is_listed = request.classes or options.only_classes is not None
    return "binary" if width <= 2 and has_usual_positive and not is_listed else "multiclass"
