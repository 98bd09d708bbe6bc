"""What the caller gave a classifier, less the rows that are to be ignored."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from hitmiss.core.arrays import (
    Array,
    ArrayLike,
    Column,
    Mask,
    Scores,
    as_column,
    check_lengths,
    numeric,
    shaped,
    to_numpy,
)
from hitmiss.core.errors import InputError, option
from hitmiss.core.findings import Finding, doubt, note
from hitmiss.core.keys import Key, Keyed, key_array, label_list, row_count, rows_of, spelling
from hitmiss.core.wording import counted, listing
from hitmiss.tasks.classifiers.label_lists import as_cells
from hitmiss.tasks.classifiers.labels import read_class_names
from hitmiss.tasks.classifiers.rows import Abstentions, RowData, require_predictions

_ARRAYS = ("truth", "scores", "predicted", "weights", "groups", "ids")
_ENOUGH_SCORES = 10


class Inputs(NamedTuple):
    truth: ArrayLike
    scores: ArrayLike
    predicted: ArrayLike
    weights: ArrayLike
    groups: ArrayLike
    ids: ArrayLike
    logits: bool = False
    is_kept: Mask | None = None
    answered: Mask | None = None
    findings: tuple[Finding, ...] = ()
    settings: Mapping[str, object] = {}

    def columns(self, names: Sequence[str] = _ARRAYS) -> dict[str, Column]:
        return {name: as_column(values, name) for name in names if (values := getattr(self, name)) is not None}

    def labels(self) -> list[Column]:
        return [
            as_column(self.truth, "truth"),
            *([] if self.predicted is None else [as_column(self.predicted, "predicted")]),
        ]

    def taking(self, rows: Array, names: Sequence[str]) -> "Inputs":
        taken: dict[str, Any] = {name: rows_of(column, rows) for name, column in self.columns(names).items()}
        return self._replace(**taken)

    def noting(self, finding: Finding, name: str, labels: list[Key]) -> "Inputs":
        settings = {**self.settings, name: ",".join(map(str, labels))}
        return self._replace(findings=(*self.findings, finding), settings=settings)

    def completed(self, rows: RowData) -> RowData:
        """With the ids, and with what was ignored or not answered."""
        if self.ids is not None:
            rows = rows._replace(ids=shaped(as_column(self.ids, "ids"), 1).copy())
            check_lengths({"truth": len(rows.truth), "ids": len(rows.ids)})
        if self.answered is not None:
            weights = np.where(self.answered, 1.0 if rows.weights is None else rows.weights, 0.0)
            rows = rows._replace(weights=weights, abstentions=Abstentions(self.answered, rows.weights))
        return rows if self.is_kept is None else rows._replace(is_kept=self.is_kept)


def prepared(
    given: Inputs, ignore_label: object, abstain: object, classes: ArrayLike = None, takes_lists: bool = False
) -> Inputs:
    require_predictions(given.scores, given.predicted)
    is_pandas = "pandas" in sys.modules
    if is_pandas and (misaligned := index_findings(dict(zip(_ARRAYS, given, strict=False)))):
        given = given._replace(findings=tuple(misaligned))
    if takes_lists:
        given = given._replace(truth=as_cells(given.truth), predicted=as_cells(given.predicted))
    if given.logits:
        if given.scores is None:
            raise InputError(f"{option('logits')} describes the scores, and only labels were given.")
        given = given._replace(settings={"logits": "yes"}, findings=(*given.findings, *_no_logits(given.scores)))
    if ignore_label is not None:
        given = _without_ignored(given, with_numbers(label_list(ignore_label), classes))
    return given if abstain is None else _with_abstentions(given, with_numbers(label_list(abstain), classes))


def _no_logits(scores: ArrayLike) -> list[Finding]:
    given = as_column(scores, "scores").values
    values = given.values if isinstance(given, Scores) else to_numpy(given, "scores")
    if values.dtype.kind != "f" or values.size < _ENOUGH_SCORES or ((values < 0) | (values > 1)).any():
        return []
    text = f"The scores all lie between 0 and 1, so they look like probabilities already. Leave out {option('logits')}."
    return [doubt("scores-not-logits", text)]


def with_numbers(labels: list[Key], classes: ArrayLike) -> list[Key]:
    """The data may hold the places of classes that the caller names."""
    names = [] if classes is None else read_class_names(classes)
    if not all(isinstance(name, str) for name in names):
        return labels
    places = {spelling(name): place for place, name in enumerate(names)}
    return [*labels, *(places[spelling(label)] for label in labels if spelling(label) in places)]


def index_findings(arrays: Mapping[str, ArrayLike]) -> list[Finding]:
    """pandas itself would pair such series by their indexes."""
    indexes = [(name, values.index) for name, values in arrays.items() if hasattr(values, "iloc")]
    for name, index in indexes[1:]:
        first_name, first = indexes[0]
        if len(index) == len(first) and not index.equals(first) and index.isin(first).all() and first.isin(index).all():
            message = (
                f"The index of {name} has the labels of that of {first_name} in another order, but rows are paired by "
                f"position. Give {name}.loc[{first_name}.index] or, if the positions are right, {name}.to_numpy()."
            )
            return [doubt("index-order", message, name=name, first=first_name)]
    return []


def rows_with(column: Column, labels: Sequence[Key]) -> Mask:
    """In a matrix, any cell counts."""
    keyed = column.values
    if not isinstance(keyed, Keyed):
        array = to_numpy(column.values, column.name)
        if array.ndim == 2 and array.shape[1] > 1:
            cells = numeric(column, array)
            numbers = [label for label in labels if not isinstance(label, str)]
            return np.asarray((np.isin(cells, numbers) | (np.isnan(cells) & ("" in labels))).any(axis=1))
        keyed = key_array(shaped(column, 1))
    # Single letters may be classes that differ in case alone.
    spellings = {spelling(label) for label in labels if label not in keyed.values or len(str(label)) != 1}
    marks = [value in labels or spelling(value) in spellings for value in keyed.values]
    return np.asarray(np.array(marks, bool)[keyed.codes])


def _without_ignored(given: Inputs, labels: list[Key]) -> Inputs:
    columns = given.columns()
    check_lengths({column.name: row_count(column) for column in columns.values()})
    is_kept = ~rows_with(columns["truth"], labels)
    if not is_kept.any():
        raise InputError(
            f"The truth of every row has {listing(labels)}, so {option('ignore_label')} leaves none. "
            "Sequences of tokens need a row for each token."
        )
    rows = np.flatnonzero(is_kept)
    left_out = note(
        "rows-ignored",
        f"Left out: {counted(len(is_kept) - len(rows), 'row')} with the truth {listing(labels)}.",
        count=len(is_kept) - len(rows),
        names=listing(labels),
    )
    given = given.taking(rows, _ARRAYS)._replace(is_kept=is_kept)
    return given.noting(left_out, "ignore_label", labels)


def _with_abstentions(given: Inputs, labels: list[Key]) -> Inputs:
    if given.predicted is None:
        raise InputError(f"{option('abstain')} names a predicted label, so it needs {option('predicted')}.")
    columns = given.columns(("predicted", "scores"))
    check_lengths({column.name: row_count(column) for column in columns.values()})
    answered = ~rows_with(columns["predicted"], labels)
    if not answered.any():
        raise InputError(f"Every prediction is {listing(labels)}, so coverage is 0, and there is nothing to evaluate.")
    # Those rows will weigh nothing. Another row's prediction stands in for theirs, which may be missing.
    rows = np.where(answered, np.arange(len(answered)), answered.argmax())
    message = (
        f"The model answered {listing(labels)} in {len(answered) - answered.sum():,} of "
        f"{counted(len(answered), 'row')}. Every metric but coverage is of the other rows."
    )
    given = given.taking(rows, list(columns))._replace(answered=answered)
    return given.noting(
        note(
            "rows-abstained",
            message,
            names=listing(labels),
            count=int(len(answered) - answered.sum()),
            total=len(answered),
        ),
        "abstain",
        labels,
    )
