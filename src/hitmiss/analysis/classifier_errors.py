"""A classifier's most confident mistakes, which are also the likeliest wrong labels."""

from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np

from hitmiss.analysis.confusions import LISTED_IN_TABLES, Confused, confusion_section
from hitmiss.classifiers.binary import BinaryResult
from hitmiss.classifiers.multiclass import MulticlassResult
from hitmiss.classifiers.multilabel import MultilabelResult
from hitmiss.core.arrays import Array
from hitmiss.core.errors import InputError, option
from hitmiss.core.export import plain
from hitmiss.core.keys import Key, canonical
from hitmiss.core.summary import Printed, Section
from hitmiss.core.wording import amount, printable


class Mistake(NamedTuple):
    """`row` counts from 0. `score` is the positive class's or, among several, the predicted one's."""

    row: int
    id: Key | None
    truth: str
    predicted: str
    score: float


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ClassifierErrors(Printed):
    total: int
    mistakes: list[Mistake]
    confusions: list[Confused]

    def to_dict(self) -> dict[str, Any]:
        mistakes, confusions = [one._asdict() for one in self.mistakes], list(map(asdict, self.confusions))
        return dict(plain({"total": self.total, "mistakes": mistakes, "confusions": confusions}))

    def _sections(self) -> list[Section]:
        listed = self.mistakes[:LISTED_IN_TABLES]
        has_ids, has_scores = any(one.id is not None for one in listed), not all(np.isnan(one.score) for one in listed)
        rows = [
            [
                printable(one.id if has_ids else one.row),
                printable(one.truth),
                printable(one.predicted),
                *[f"{one.score:.6g}"] * has_scores,
            ]
            for one in listed
        ]
        header = ["Id" if has_ids else "Row (from 0)", "Truth", "Predicted", *["Score"] * has_scores]
        title = (
            f"The {'most confident' if has_scores else 'first'} of {amount(self.total)} mistakes"
            if rows
            else "No mistakes"
        )
        return [
            Section(title, header if rows else (), rows, "<<<"),
            *([confusion_section(self.confusions)] if self.confusions else []),
        ]


def _surest(confidence: Array, most: int) -> Array:
    some = (
        np.flatnonzero(confidence >= np.partition(confidence, -most)[-most])
        if len(confidence) > most
        else np.arange(len(confidence))
    )
    return some[np.argsort(-confidence[some], kind="stable")[:most]]


def _confusions(result: MulticlassResult, rows: Array, most: int) -> list[Confused]:
    names, weights = result._labels, result._rows.weights
    cells, codes = np.unique(
        result._truth[rows].astype(np.int64) * len(names) + result._predicted[rows], return_inverse=True
    )
    times = np.bincount(codes, None if weights is None else weights[rows])
    return [
        Confused(names[cells[place] // len(names)], names[cells[place] % len(names)], times[place].item())
        for place in _surest(times, most)
    ]


def classifier_errors(result: BinaryResult | MulticlassResult | MultilabelResult, most: int) -> ClassifierErrors:
    if result._counts is None:
        raise InputError(
            f"Mistakes depend on a threshold, and these scores have no default one. Give {option('threshold')}."
        )
    names, scores = result._labels, None if result._snapshot is None else result._scores.values
    if isinstance(result, MultilabelResult):
        rows, columns = np.nonzero(result._truth != result._decisions)
        true = 2 * columns + result._truth[rows, columns]
        given, names = true ^ 1, tuple(text for name in names for text in (f"not {name}", name))
    else:
        rows = np.flatnonzero(result._true_classes != result._predicted_classes)
        true, given = result._true_classes[rows], result._predicted_classes[rows]
        columns = given
    own = (
        np.full(len(rows), np.nan)
        if scores is None
        else (scores[rows] if scores.ndim == 1 else scores[rows, columns]) * 1.0
    )
    confidence = np.nan_to_num(own)
    if not isinstance(result, MulticlassResult) and scores is not None:
        # Probabilities are confident towards either end, wherever the threshold lies.
        middle = (
            0.5
            if result._has_probabilities
            else np.median(result.threshold if result.threshold is not None else scores)
        )
        confidence = (own - middle) * np.where(given & 1, 1, -1)
    ids = result._ids
    mistakes = [
        Mistake(
            row,
            None if ids is None else canonical(ids[row]),
            names[true[place]],
            names[given[place]],
            float(own[place]),
        )
        for place in _surest(confidence, most).tolist()
        for row in [int(rows[place])]
    ]
    confusions = _confusions(result, rows, most) if isinstance(result, MulticlassResult) else []
    return ClassifierErrors(total=len(rows), mistakes=mistakes, confusions=confusions)
