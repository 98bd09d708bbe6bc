"""Finds the scores of the positive class, where a table has two classes."""

import math
from collections.abc import Sequence

import numpy as np

from hitmiss.core.arrays import Array, Column, Mask
from hitmiss.core.errors import InputError, option
from hitmiss.core.findings import Finding, doubt, note
from hitmiss.core.keys import Key, canonical, spelling
from hitmiss.core.wording import folded, quoted
from hitmiss.readers.infer.columns import SCORE_HINT, WEAK_TRUTH, has_fractions
from hitmiss.readers.table_options import TableRequest
from hitmiss.readers.tables.table import Table
from hitmiss.tasks.classifiers.inputs import rows_with
from hitmiss.tasks.classifiers.labels import classes_in_headings, has_headings
from hitmiss.tasks.classifiers.scores import add_up, are_shares, from_confidence, several_models

# A column without a telling name must fit the predicted labels better than one in this many would by chance.
_ODDS = 1e5
_TWINS: dict[str, Key] = {"1": "true", "0": "false", "True": 1, "False": 0}


def _flags(table: Table, heading: str, classes: list[Key]) -> list[Mask] | None:
    """The rows that a column of labels gives to each class, if it has these classes and hardly anything else."""
    if table.width(heading) > 1:
        return None
    column = table.keys(heading, labels=True)
    flags = [rows_with(column, [label, _TWINS.get(str(label), label)]) for label in classes]
    return flags if np.mean(flags[0] | flags[1]) > 0.5 and flags[0].any() and flags[1].any() else None


def _higher_class(scores: Array, flags: list[Mask]) -> int | None:
    """The class that is predicted from some threshold up, if the predictions come from these scores."""
    return next((one for one in (0, 1) if scores[flags[one]].min() >= scores[flags[1 - one]].max()), None)


def completed_pair(
    table: Table, free: list[str], score: list[str], predicted: list[str], classes: list[Key], positive: str | None
) -> tuple[list[str], list[str], str | None]:
    """With the scores that go with the predicted labels, or the other way round, where headings say too little."""
    if score and predicted:
        return score, predicted, positive
    usual = "1" if set(classes) <= {0, 1, -1} else None
    if score:
        values = table.numbers_if_any(score[0])
        # PyCaret and Hugging Face call the predicted class `label`, and score that class.
        for heading in (one for one in table.among(WEAK_TRUTH) if one in free and values is not None):
            if (flags := _flags(table, heading, classes)) and from_confidence(np.asarray(values), flags[0]) is not None:
                return score, [heading], positive
        return score, [], positive
    shares = [one for one in free if table.width(one) == 1 and has_fractions(table, one)]
    shares = [one for one in shares if are_shares(table.numbers(one).values)]
    if not shares or not (flags := _flags(table, predicted[0], classes)):
        return [], predicted, positive
    rarer = min(int(one.sum()) for one in flags)
    is_telling = math.comb(table.height, min(rarer, 20)) > _ODDS
    for heading in (one for one in shares if is_telling or SCORE_HINT.search(one)):
        if (higher := _higher_class(table.numbers(heading).values, flags)) is not None:
            label = "1" if classes[higher] is True else str(classes[higher])
            if spelling(canonical(positive or usual or label)) in (spelling(label), spelling(classes[higher])):
                return [heading], predicted, positive if usual else str(classes[higher])
    return [], predicted, positive


def positive_scores(
    scores: Column, truth: Column, classes: list[Key], request: TableRequest, are_logits: bool
) -> tuple[Column, list[Finding]]:
    """From a column for each of the two classes."""
    by_heading = classes_in_headings(scores.headings, classes)
    names: Sequence[Key] | None = by_heading if has_headings(scores) and by_heading else request.classes or by_heading
    if names is None and not scores.headings and set(classes) <= {0, 1, -1}:
        names = [min(0, *map(int, classes)), 1]
    wanted = {"1", "true"} if request.positive is None else {spelling(canonical(request.positive))}
    place = next((place for place, name in enumerate(names or ()) if folded(str(name)) in wanted), None)
    if place is None:
        raise InputError(
            f"It is not clear which of {scores.name} scores the class {quoted(request.positive or 1)}. Give that "
            f"column alone as {option('score')}; to compare two models, give the other as {option('baseline')}."
        )
    name = f"column {quoted(scores.headings[place])}" if scores.headings else scores.name
    own, other = scores.values[:, place], scores.values[:, 1 - place]
    known = scores.values[~np.isnan(scores.values).any(axis=1)]
    if not len(known) or (not are_logits and (add_up(known) or add_up(known / 100))):
        return Column(own, name, scores.locate), []
    if are_logits or not are_shares(known):
        # Adding a number to both logits of a row changes nothing, so only their difference means anything.
        text = f"Ranked {name} less the other class's, since the two are no probabilities."
        difference = Column(own.astype(np.float64) - other, name, scores.locate)
        return difference, [] if are_logits else [note("scores-not-probabilities", text, "margin")]
    is_positive = rows_with(truth, list(wanted))
    may_be_models = bool(scores.headings) and not request.classes and 0 < is_positive.mean() < 1
    if may_be_models and other[is_positive].mean() > other[~is_positive].mean():
        raise several_models(scores)
    text = (
        f"The scores of the two classes do not add up to 1, and {name} alone was ranked. If that is right, name it as"
    )
    return Column(own, name, scores.locate), [
        doubt("scores-not-probabilities", f"{text} {option('score')}.", "one-column")
    ]
