"""A classifier's mistakes as columns, beside what a baseline says on the same rows."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np

from hitmiss.core.arrays import Array
from hitmiss.core.keys import canonical
from hitmiss.core.wording import cell_texts
from hitmiss.tasks.classifiers.errors import all_mistakes
from hitmiss.tasks.classifiers.evaluation import ClassifierEvaluation
from hitmiss.tasks.confusions import BROKEN, MENDED, SHARED

FALSE_ALARM, MISS = range(2)
CellsOf: TypeAlias = Callable[[Array], dict[str, list[str]]]


class MistakeList(NamedTuple):
    columns: Mapping[str, Array]  # the most confident first, and then likewise those that the model has mended
    names: list[str]  # of the answers
    cells: CellsOf  # the rows' other columns. Under the empty heading stands what names each row
    has_ids: bool
    id_heading: str | None
    # If only some are listed: each kind of mistake once, with the `times` that it was made.
    tallies: Mapping[str, Array] | None = None


def _columns(
    model: ClassifierEvaluation, other: ClassifierEvaluation | None, places: dict[str, int]
) -> dict[str, Array]:
    """The most confident first. `other` is what the other model says there, and `places` numbers every answer."""

    def renumbered(names: tuple[str, ...], codes: Array) -> Array:
        return np.asarray(np.array([places.setdefault(name, len(places)) for name in names])[codes])

    found = all_mistakes(model)
    truth, predicted = renumbered(found.names, found.truth), renumbered(found.names, found.predicted)
    answers = np.full(len(truth), -1)
    if other and model.has_one_class_per_row:
        # A binary baseline may spell its classes otherwise.
        answers = renumbered((other if other.has_class_rankings else model).classes, other.decided[found.rows])
        if abstentions := other.rows.abstentions:
            answers[~abstentions.answered[found.rows]] = -1
    elif other:
        columns = np.array([other.class_places[name] for name in model.classes])[found.labels]
        answers = np.where(
            other.decided[found.rows, columns] == other.rows.truth[found.rows, columns], truth, predicted
        )
    columns_of_rows = {
        "row": found.rows,
        "label": renumbered(model.classes, found.labels),
        "kind": np.where(found.predicted & 1, FALSE_ALARM, MISS) * model.takes_threshold,
        "change": np.where(answers == truth, BROKEN, SHARED),
        "truth": truth,
        "predicted": predicted,
        "other": answers,
        "score": found.scores,
        "confidence": found.confidence,
    }
    order = np.argsort(-found.confidence, kind="stable")
    return {name: values[order] for name, values in columns_of_rows.items()}


def mistake_list(
    model: ClassifierEvaluation, baseline: ClassifierEvaluation | None, cells_of: CellsOf | None
) -> MistakeList:
    """`cells_of` gives other columns for the rows as given."""
    places, ids = {name: place for place, name in enumerate(model.classes)}, model.rows.ids
    columns = _columns(model, baseline, places)
    if baseline:
        baseline = baseline if model.has_class_rankings else replace(baseline, classes=model.classes)
        theirs = _columns(baseline, model, places)
        is_mended = theirs["change"] == BROKEN
        theirs["change"] = np.full(len(is_mended), MENDED)
        columns = {name: np.concatenate([ours, theirs[name][is_mended]]) for name, ours in columns.items()}

    def cells(rows: Array) -> dict[str, list[str]]:
        given = model.rows.as_given(rows)
        keys = given.tolist() if ids is None else map(canonical, np.asarray(ids[rows]).tolist())
        return {**(cells_of(given) if cells_of else {}), "": cell_texts(keys)}

    return MistakeList(columns, list(places), cells, ids is not None, getattr(ids, "name", None))
