"""Pairs the rows of a table of predictions with those of a second table that holds the truth."""

from collections.abc import Collection
from contextlib import suppress
from itertools import product

import numpy as np
import polars as pl

from hitmiss.core.arrays import Array, Rows
from hitmiss.core.errors import InputError, option
from hitmiss.core.image_names import image_stem
from hitmiss.core.keys import Key, Keyed, check_keys
from hitmiss.core.wording import counted, heading_key, listing, quoted
from hitmiss.readers.infer.columns import ID_HEADINGS, has_fractions
from hitmiss.readers.tables.cells import looks_numeric
from hitmiss.readers.tables.table import Table

_TOO_MANY_FOR_CHANCE = 10


def truth_rows(
    table: Table, truth: Table, id_column: str | None, evaluated: Collection[str], is_long: bool = False
) -> Array | None:
    """For each row of `table`, its row in `truth`; None where they are paired by position.

    `evaluated` has the keys of the headings of labels and scores, which name no rows. In a table that `is_long`, an id
    may stand once for each model.
    """
    if id_column is None:
        _check_positions(table, truth, evaluated)
        return None
    heading, true_heading = table.find(id_column, option("id")), truth.find(id_column, option("id"))
    if (exact := _rows_spelt_alike(table.texts(heading), truth.texts(true_heading), is_long)) is not None:
        return exact
    true_ids = unique_ids(truth, true_heading)
    predicted_ids = check_keys(table.keys(heading), "id") if is_long else unique_ids(table, heading)
    for ids, one, other_ids, other in (
        (predicted_ids, table, true_ids, truth),
        (true_ids, truth, predicted_ids, table),
    ):
        known = set(other_ids.values)
        if unmatched := [code for code, value in enumerate(ids.values) if value not in known]:
            raise InputError(
                f"{one.locate(ids.first_row(unmatched[0]))}: the id {quoted(ids.values[unmatched[0]])} is not in "
                f"{other.name}, whose ids are {listing(other_ids.values, 3)}. "
                f"{len(unmatched):,} of {counted(one.height, 'row')} have no partner; both files need the same ids."
            )
    rows = dict(zip(true_ids.values, true_ids.first_rows().tolist(), strict=True))
    return predicted_ids.recoded([rows[value] for value in predicted_ids.values])


def _rows_spelt_alike(ids: pl.Series | None, true_ids: pl.Series | None, is_long: bool) -> Array | None:
    """The usual case, in which each id has one partner letter for letter, without a Python object for each."""
    if ids is None or true_ids is None or (true_ids.str.strip_chars() == "").any():
        return None
    truth = true_ids.to_frame("id").with_row_index("row")
    rows = ids.to_frame("id").join(truth, on="id", how="left", maintain_order="left")["row"]
    if len(rows) != len(ids) or rows.has_nulls():
        return None
    uses = np.bincount(places := rows.to_numpy().astype(np.int32), minlength=len(true_ids))
    return places if uses.min() > 0 and (is_long or uses.max() == 1) else None


def unique_ids(table: Table, heading: str) -> Keyed:
    ids = check_keys(table.keys(heading), "id")
    if len(ids.values) < table.height:
        first_rows = ids.first_rows()[ids.codes]
        again = int((first_rows != np.arange(table.height)).argmax())
        raise InputError(
            f"{table.locate(again)}: the id {quoted(ids.values[ids.codes[again]])} is repeated; it first stands at "
            f"{table.locate(int(first_rows[again]))}. Each row needs an id of its own."
        )
    return ids


def _names_rows(key: str) -> bool:
    return key in ID_HEADINGS or key.endswith(("id", "idx", "index"))


def _check_positions(table: Table, truth: Table, evaluated: Collection[str]) -> None:
    if table.height != truth.height:
        raise InputError(
            f"The lengths differ: {table.name} has {counted(table.height, 'row')} and {truth.name} has "
            f"{truth.height:,}. Paired by position, they need the same rows; "
            f"to pair them by a column, use {option('id')}."
        )
    predicted_ids, true_ids = _possible_ids(table, truth, evaluated), _possible_ids(truth, table, evaluated)
    conflicts, is_confirmed = [], False
    for (heading, ids), (partner, other_ids) in product(predicted_ids.items(), true_ids.items()):
        key, is_unique = heading_key(heading), len(ids.values) == len(other_ids.values) == table.height
        is_shared, is_text = key == heading_key(partner), isinstance(ids.values[0], str)
        # A data frame's own index says nothing about another table's ids.
        keys = {key, heading_key(partner)}
        if not is_text and "index" in keys and any(one.endswith("id") for one in keys):
            continue
        if not (is_shared or (is_unique and (is_text or (_names_rows(key) and _names_rows(heading_key(partner)))))):
            continue
        codes = _codes_among(ids, other_ids)
        if not (differing := codes != other_ids.codes).any():
            # An index from 0 agrees in any two files.
            is_confirmed |= is_unique and key != "index" and (is_shared or is_text)
            continue
        # Unless it is plainly an id, a column tells of the order only by holding the same values, and not by chance.
        names_rows = (is_unique and table.height > 2) or len(ids.values) >= _TOO_MANY_FOR_CHANCE or key.endswith("id")
        if (is_shared and key in ID_HEADINGS) or (
            names_rows and np.array_equal(np.sort(codes), np.sort(other_ids.codes))
        ):
            may_be_rank = not (is_text or key in ID_HEADINGS or key.endswith("id"))
            conflicts.append((may_be_rank, not is_unique, int(differing.argmax()), heading, partner))
    if not conflicts or (min(conflicts)[0] and is_confirmed):
        return
    _, is_repeated, row, heading, partner = min(conflicts)
    raise InputError(
        f"{table.locate(row)}: {quoted(heading)} differs from {quoted(partner)} in the same row of {truth.name}, so "
        f"the rows are not in the same order. Pair them with {option('id', 'COLUMN' if is_repeated else heading)}, "
        "which needs the same heading and ids in both. If that column does not name the rows, remove it."
    )


def _possible_ids(table: Table, other: Table, evaluated: Collection[str]) -> dict[str, Keyed]:
    """The columns of text, and those of whole numbers that are called ids or that the other table has too."""
    shared, found = set(map(heading_key, other.headings)), dict[str, Keyed]()
    for heading in table.headings:
        key, first = heading_key(heading), next(iter(table.parts[0].columns[heading][:1]), None)
        if key not in evaluated and (
            key in shared or _names_rows(key) or (isinstance(first, str) and not looks_numeric(first))
        ):
            with suppress(InputError):
                found |= {} if has_fractions(table, heading) else {heading: table.keys(heading).values}
    return found


def _codes_among(ids: Keyed, others: Keyed) -> Rows:
    """Each row's code among `others`, or -1. A file name may have its folder and suffix on one side only."""
    places: dict[Key, int] = {value: code for code, value in enumerate(others.values)}
    if ids.values[0] in places:
        return ids.recoded([places.get(value, -1) for value in ids.values])
    places = {image_stem(str(value)): code for value, code in places.items()}
    return ids.recoded([places.get(image_stem(str(value)), -1) for value in ids.values])
