"""The surest mistakes of a classifier on Dask, and a count of all."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from hitmiss.core.arrays import Array
from hitmiss.core.keys import canonical, key_integers
from hitmiss.metrics.matrix import ConfusionMatrix, commonest_confusions
from hitmiss.streaming.cluster.spread import Part, Spread
from hitmiss.tasks.classifiers.errors import ClassifierErrors, Mistake
from hitmiss.tasks.classifiers.mistake_list import MistakeList
from hitmiss.tasks.confusions import MENDED, Confused

_TALLIED = ("label", "kind", "change", "truth", "predicted")
Columns = Mapping[str, Array]


class _Found(NamedTuple):
    listed: MistakeList  # without its `cells`
    cells: Columns  # beside its columns


def _no_cells(_: Array) -> dict[str, list[str]]:
    return {}


def _taken(columns: Columns, places: Array) -> dict[str, Array]:
    return {name: values[places] for name, values in columns.items()}


def _stacked(parts: Sequence[Columns]) -> dict[str, Array]:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _kinds(columns: Columns) -> Array:
    """The other codes follow from these."""
    return key_integers((columns["truth"].astype(np.int64) << 32 | columns["predicted"]) << 2 | columns["change"]).codes


def _tallied(columns: Columns) -> dict[str, Array]:
    kinds = _kinds(columns)
    firsts = np.unique(kinds, return_index=True)[1]
    times = np.bincount(kinds, columns.get("times")).astype(np.int64)
    return {name: columns[name][firsts] for name in _TALLIED} | {"times": times}


def _surest(columns: Columns, most: int, is_fair: bool) -> Array:
    """In the order of a list. To be fair, the kinds of mistake take turns."""
    order = np.lexsort((-columns["confidence"], columns["change"] == MENDED))
    if not is_fair or len(order) <= most:
        return order[:most]
    by_kind = np.argsort(kinds := _kinds(columns)[order], kind="stable")
    turns = np.empty(len(order), np.int64)
    turns[by_kind] = np.arange(len(order)) - np.searchsorted(kinds[by_kind], kinds[by_kind])
    return order[np.sort(np.argsort(turns, kind="stable")[:most])]


def _of_part(first_rows: Array, most: int, is_fair: bool, part: Part, *baseline: Part) -> _Found:
    model, first = part.evaluation, first_rows[part.slice, part.piece]
    listed = model.mistake_list(baseline[0].evaluation if baseline else None, model.origin.other_cells)
    columns = _taken(listed.columns, _surest(listed.columns, most, is_fair))
    cells = {heading: np.array(texts, object) for heading, texts in listed.cells(columns["row"]).items()}
    columns["row"] = columns["row"] + first
    cells[""] = cells[""] if listed.has_ids else columns["row"].astype(str).astype(object)
    return _Found(listed._replace(columns=columns, cells=_no_cells, tallies=_tallied(listed.columns)), cells)


def _of_all(most: int, is_fair: bool, parts: list[_Found]) -> _Found:
    columns = _stacked([one.listed.columns for one in parts])
    kept, tallies = _surest(columns, most, is_fair), _tallied(_stacked([one.listed.tallies or {} for one in parts]))
    listed = parts[0].listed._replace(columns=_taken(columns, kept), tallies=tallies)
    return _Found(listed, _taken(_stacked([one.cells for one in parts]), kept))


def surest_mistakes(models: Sequence[Spread], place: int, first_rows: Array, most: int, is_fair: bool) -> MistakeList:
    """`models` may have a baseline too. `first_rows` is [slice, piece]: how many of a slice's rows come before."""
    work, combine = partial(_of_part, first_rows, most, is_fair), partial(_of_all, most, is_fair)
    listed, cells = models[0].gathered(("mistakes", most, is_fair), work, *models[1:], combine=combine)[place]
    places = {row: place for place, row in enumerate(listed.columns["row"].tolist())}

    def cells_of(rows: Array) -> dict[str, list[str]]:
        return {heading: texts[[places[row] for row in rows.tolist()]].tolist() for heading, texts in cells.items()}

    found: MistakeList = listed._replace(cells=cells_of)
    return found


def errors_among(listed: MistakeList, matrix: ConfusionMatrix | None, most: int) -> ClassifierErrors:
    """With the commonest confusions of the `matrix`."""
    columns, names = listed.columns, listed.names
    entries = zip(*(columns[name].tolist() for name in ("row", "truth", "predicted", "score")), strict=True)
    mistakes = [
        Mistake(row, canonical(key) if listed.has_ids else None, names[truth], names[predicted], score)
        for (row, truth, predicted, score), key in zip(entries, listed.cells(columns["row"])[""], strict=True)
    ]
    confusions = (
        [
            Confused(names[true], names[given], matrix.counts[true, given].item())
            for true, given in commonest_confusions(matrix, most)
        ]
        if matrix
        else []
    )
    return ClassifierErrors(total=int((listed.tallies or {})["times"].sum()), mistakes=mistakes, confusions=confusions)
