"""A classifier's most confident mistakes, which are also the likeliest wrong labels."""

from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np

from hitmiss.core.arrays import Array
from hitmiss.core.document import Cell, Document, Number, Printed, Section, message
from hitmiss.core.errors import InputError, option
from hitmiss.core.export import plain
from hitmiss.core.keys import Key, canonical
from hitmiss.core.wording import said
from hitmiss.tasks.classifiers.evaluation import ClassifierEvaluation
from hitmiss.tasks.confusions import LISTED_IN_TABLES, Confused, confusion_section


class Mistake(NamedTuple):
    """`row` counts from 0. `score` is the positive class's or, among several, the predicted one's."""

    row: int
    id: Key | None
    truth: str
    predicted: str
    score: float


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ClassifierErrors(Printed):
    """What a classifier gets wrong, as `errors` returns it.

    Attributes
    ----------
    total : int
        The number of mistakes.
    mistakes : list
        The most confident ones, each with `row`, `id`, `truth`, `predicted` and `score`.
    confusions : list
        For multiclass, the commonest pairs of classes, each with `truth`, `predicted` and `count`.

    Examples
    --------
    >>> import hitmiss as hm
    >>> hm.errors(hm.binary([1, 0, 0], [0.9, 0.8, 0.1])).mistakes
    [Mistake(row=1, id=None, truth='0', predicted='1', score=0.8)]
    """

    total: int
    mistakes: list[Mistake]
    confusions: list[Confused]

    def to_dict(self) -> dict[str, Any]:
        """As JSON has it.

        Returns
        -------
        dict
            Plain values, with None for an undefined one.

        Examples
        --------
        >>> import hitmiss as hm
        >>> result = hm.binary([1, 0, 1, 0], [0.9, 0.5, 0.5, 0.1])
        >>> hm.errors(result).to_dict()["total"]
        1
        """
        mistakes, confusions = [one._asdict() for one in self.mistakes], list(map(asdict, self.confusions))
        return dict(plain({"total": self.total, "mistakes": mistakes, "confusions": confusions}))

    def _document(self) -> Document:
        listed = self.mistakes[:LISTED_IN_TABLES]
        has_ids, has_scores = any(one.id is not None for one in listed), not all(np.isnan(one.score) for one in listed)
        header = list(map(message, ("id" if has_ids else "row", "truth", "predicted", *["score"] * has_scores)))
        rows: list[list[Cell]] = [
            [str(one.id if has_ids else one.row), one.truth, one.predicted, *[Number(one.score, "score")] * has_scores]
            for one in listed
        ]
        title = message(
            "no_mistakes" if not rows else "surest_mistakes" if has_scores else "first_mistakes", count=self.total
        )
        return [Section("mistakes", title, header, rows), *[confusion_section(self.confusions)] * bool(self.confusions)]


def _surest(confidence: Array, most: int) -> Array:
    some = (
        np.flatnonzero(confidence >= np.partition(confidence, -most)[-most])
        if len(confidence) > most
        else np.arange(len(confidence))
    )
    return some[np.argsort(-confidence[some], kind="stable")[:most]]


def _confusions(evaluation: ClassifierEvaluation, rows: Array, most: int) -> list[Confused]:
    names, weights = evaluation.classes, evaluation.rows.weights
    cells, codes = np.unique(
        evaluation.rows.truth[rows].astype(np.int64) * len(names) + evaluation.decided[rows], return_inverse=True
    )
    times = np.bincount(codes, None if weights is None else weights[rows])
    return [
        Confused(names[cells[place] // len(names)], names[cells[place] % len(names)], times[place].item())
        for place in _surest(times, most)
    ]


class Mistakes(NamedTuple):
    """All of them, in the order of the rows. For multilabel there is one for each wrong label of a row."""

    rows: Array
    labels: Array  # the true class or, for multilabel, the label that is wrong
    truth: Array  # places in `names`
    predicted: Array
    scores: Array
    confidence: Array
    names: tuple[str, ...]


def all_mistakes(evaluation: ClassifierEvaluation) -> Mistakes:
    if not evaluation.has_counts:
        raise InputError(
            f"Mistakes depend on a threshold, and these scores have no default one. Give {option('threshold')}."
        )
    names, truth = evaluation.classes, evaluation.rows.truth
    if evaluation.has_one_class_per_row:
        abstentions = evaluation.rows.abstentions
        rows = np.flatnonzero((truth != evaluation.decided) & (abstentions.answered if abstentions else True))
        true, given = truth[rows], evaluation.decided[rows]
        labels, columns = true, given
    else:
        rows, columns = np.nonzero(truth != evaluation.decided)
        labels, true = columns, 2 * columns + truth[rows, columns]
        given, names = true ^ 1, tuple(text for name in names for text in (said(f"not {name}", "not", name=name), name))
    wrong_scores, confidence = np.full(len(rows), np.nan), np.zeros(len(rows))
    if evaluation.rows.confidence is not None:
        wrong_scores = confidence = evaluation.rows.confidence[rows]
    if evaluation.has_scores:
        scores = evaluation.scores.values
        wrong_scores = (scores[rows] if scores.ndim == 1 else scores[rows, columns]) * 1.0
        confidence = np.nan_to_num(wrong_scores)
        if evaluation.takes_threshold:
            # Probabilities are confident towards either end, wherever the threshold lies.
            cuts = evaluation.threshold if evaluation.has_threshold else scores
            middle = 0.5 if evaluation.has_probabilities else np.median(cuts)
            confidence = (wrong_scores - middle) * np.where(given & 1, 1, -1)
    return Mistakes(rows, labels, true, given, wrong_scores, confidence, names)


def classifier_errors(evaluation: ClassifierEvaluation, most: int) -> ClassifierErrors:
    found, ids = all_mistakes(evaluation), evaluation.rows.ids
    given_rows, names = evaluation.rows.as_given(found.rows), found.names
    mistakes = [
        Mistake(
            int(given_rows[place]),
            None if ids is None else canonical(ids[int(found.rows[place])]),
            names[found.truth[place]],
            names[found.predicted[place]],
            float(found.scores[place]),
        )
        for place in _surest(found.confidence, most).tolist()
    ]
    confusions = [] if evaluation.takes_threshold else _confusions(evaluation, found.rows, most)
    return ClassifierErrors(total=len(found.rows), mistakes=mistakes, confusions=confusions)
