"""Pairs the rows of a table of predictions with those of a second table that holds the truth."""

from collections.abc import Collection

import numpy as np

from hitmiss.core.arrays import Array, Column
from hitmiss.core.errors import InputError, option
from hitmiss.core.keys import Keyed, check_keys
from hitmiss.core.wording import counted, listing, quoted
from hitmiss.readers.columns import ID_HEADINGS, has_fractions
from hitmiss.readers.tables.table import Table, heading_key


def truth_rows(table: Table, truth: Table, id_column: str | None, evaluated: Collection[str]) -> Array | None:
    """For each row of `table`, its row in `truth`; None where they are paired by position.

    `evaluated` has the keys of the headings of labels and scores, which name no rows.
    """
    if id_column is None:
        _check_positions(table, truth, evaluated)
        return None
    own, theirs = (unique_ids(one, one.find(id_column, option("id"))) for one in (table, truth))
    for ids, one, other_ids, other in ((own, table, theirs, truth), (theirs, truth, own, table)):
        known = set(other_ids.values)
        if unmatched := [code for code, value in enumerate(ids.values) if value not in known]:
            raise InputError(
                f"{one.locate(ids.first_row(unmatched[0]))}: the id {quoted(ids.values[unmatched[0]])} is not in "
                f"{other.name}, whose ids are {listing(other_ids.values, 3)}. "
                f"{len(unmatched):,} of {counted(one.height, 'row')} have no partner; both files need the same ids."
            )
    rows = dict(zip(theirs.values, theirs.first_rows().tolist(), strict=True))
    return own.recoded([rows[value] for value in own.values])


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


def _check_positions(table: Table, truth: Table, evaluated: Collection[str]) -> None:
    if table.height != truth.height:
        raise InputError(
            f"The lengths differ: {table.name} has {counted(table.height, 'row')} and {truth.name} has "
            f"{truth.height:,}. Paired by position, they need the same rows; "
            f"to pair them by a column, use {option('id')}."
        )
    partners = {heading_key(heading): heading for heading in truth.headings}
    for heading in table.headings:
        if (key := heading_key(heading)) not in partners or key in evaluated:
            continue
        own, theirs = _possible_ids(table, heading), _possible_ids(truth, partners[key])
        if own is None or theirs is None:
            continue
        places = {value: code for code, value in enumerate(theirs.values)}
        codes = own.recoded([places.get(value, -1) for value in own.values])
        differing = codes != theirs.codes
        # Any other column tells of the order only if it holds the same names in both files.
        names_rows = len(places) == table.height > 2 or key.endswith("id")
        if differing.any() and (
            key in ID_HEADINGS or (names_rows and np.array_equal(np.sort(codes), np.sort(theirs.codes)))
        ):
            raise InputError(
                f"{table.locate(int(differing.argmax()))}: {quoted(heading)} differs from the same row of "
                f"{truth.name}, so the rows are not in the same order. Pair them with {option('id', heading)}, "
                "or remove that column if it does not name the rows."
            )


def _possible_ids(table: Table, heading: str) -> Keyed | None:
    is_repeated = any(heading in part.repeated for part in table.parts)
    return (
        None if is_repeated or table.width(heading) > 1 or has_fractions(table, heading) else table.keys(heading).values
    )


def in_order(column: Column, rows: Array | None) -> Column:
    """A column of the truth's table, in the order of the predictions."""
    if rows is None:
        return column
    values, locate = column.values, column.locate
    taken = values.take(rows) if isinstance(values, Keyed) else values[rows]
    return column._replace(values=taken, locate=locate and (lambda row: locate(int(rows[row]))))
