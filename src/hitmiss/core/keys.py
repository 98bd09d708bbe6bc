"""Columns of labels or ids, held as small codes into their distinct values."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from hitmiss import _native
from hitmiss.core.arrays import Array, Column, Rows, Scores, first_cell, is_missing, shaped, to_numpy
from hitmiss.core.errors import InputError, option
from hitmiss.core.wording import counted, folded, listing, quoted

Key: TypeAlias = int | float | str


class Keyed(NamedTuple):
    codes: Array
    values: list[Key]

    def recoded(self, new_codes: Sequence[int] | Array) -> Rows:
        """Each row's entry in `new_codes`, which lies beside `values`."""
        return renumbered(self.codes, np.asarray(new_codes, np.int32))

    def first_row(self, code: int) -> int:
        return int((self.codes == code).argmax())

    def first_rows(self) -> Array:
        """Where each value first occurs."""
        rows = np.empty(len(self.values), np.int64)
        rows[self.codes[::-1]] = np.arange(len(self.codes) - 1, -1, -1)
        return rows

    def take(self, rows: Array) -> "Keyed":
        """Values that no longer occur are dropped."""
        kept = key_integers(self.codes[rows])
        return Keyed(kept.codes, [self.values[int(code)] for code in kept.values])


def renumbered(codes: Array, places: Rows) -> Rows:
    """May be `codes` itself, so never write to it."""
    if len(codes) < 10_000:
        return places.take(codes)
    if codes.dtype == np.int32 and np.array_equal(places, np.arange(len(places))):
        return codes
    # Indexing converts the codes a few at a time, where take() would first copy them all to 64 bits.
    return places[codes]


def canonical(value: object) -> Key:
    """One spelling for what is one id: 7, 7.0 and "7" are the same, and "007" is another."""
    if type(value) is int:
        return value
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float):
        return int(value) if value.is_integer() else value
    if isinstance(value, int):
        return value if isinstance(value, bool) else int(value)
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    digits = text.removesuffix(".0")
    return int(digits) if is_numeral(digits.removeprefix("-")) and str(int(digits)) == digits else text


def is_numeral(text: str) -> bool:
    return text.isascii() and text.isdigit() and len(text) < 100


def natural_order(keys: Sequence[Key]) -> list[int]:
    """Positions that sort the keys: as numbers if every one is a number, otherwise as text."""
    if str not in set(map(type, keys)):
        return sorted(range(len(keys)), key=keys.__getitem__)
    if all(not isinstance(key, str) or is_numeral(key) for key in keys):
        numbers = [int(key) if isinstance(key, str) else key for key in keys]
        return sorted(range(len(keys)), key=numbers.__getitem__)
    return sorted(range(len(keys)), key=lambda position: str(keys[position]))


def key_integers(values: Array) -> Keyed:
    codes = np.empty(len(values), np.int32)
    return Keyed(
        codes,
        _native.factorize(
            np.require(values, np.int32 if values.dtype == np.int32 else np.int64, ["C", "A"]), codes
        ).tolist(),
    )


def key_objects(items: Sequence[object]) -> Keyed:
    seen = {item: code for code, item in enumerate(dict.fromkeys(items))}
    codes = np.fromiter(map(seen.__getitem__, items), np.int32, len(items))
    return merged(Keyed(codes, ["" if is_missing(item) else canonical(item) for item in seen]))


def merged(keyed: Keyed) -> Keyed:
    """Gives equal values one code."""
    distinct = {value: code for code, value in enumerate(dict.fromkeys(keyed.values))}
    if len(distinct) == len(keyed.values):
        return keyed
    return Keyed(keyed.recoded([distinct[value] for value in keyed.values]), list(distinct))


def joined_keys(parts: Sequence[Keyed]) -> Keyed:
    """One column, of the parts one below the other."""
    if len(parts) == 1:
        return parts[0]
    places: dict[Key, int] = {}
    codes = [part.recoded([places.setdefault(value, len(places)) for value in part.values]) for part in parts]
    return Keyed(np.concatenate(codes), list(places))


def check_keys(column: Column, noun: str = "label") -> Keyed:
    try:
        keyed = column.values if isinstance(column.values, Keyed) else key_array(shaped(column, 1))
    except TypeError:
        raise InputError(f"{column.name}: expected one number or text per row, but got collections.") from None
    texts = () if set(map(type, keyed.values)) == {int} else enumerate(keyed.values)
    blanks = [code for code, value in texts if isinstance(value, str) and not value.strip()]
    if blanks:
        missing = np.isin(keyed.codes, blanks)
        raise InputError(
            f"{first_cell(column, missing)}: the {noun} is missing "
            f"({counted(int(missing.sum()), 'such row')} in all). Fill in or remove those rows."
        )
    return keyed


def key_array(array: Array) -> Keyed:
    if array.dtype.kind in "biuf" and array.size:
        low, high = array.min(), array.max()
        # Two labels are the common case, and need only a byte for each row.
        if low == high:
            return Keyed(np.zeros(len(array), np.uint8), [canonical(low)])
        is_high = array == high
        adjacent = array.dtype.kind != "f" and int(high) - int(low) == 1
        if adjacent or np.count_nonzero(is_high) + np.count_nonzero(array == low) == len(array):
            return Keyed(is_high.view(np.uint8), [canonical(low), canonical(high)])
        if array.dtype.kind != "f" and int(high) < 2**63:
            return key_integers(array)
        distinct, codes = np.unique(array, return_inverse=True)
        return Keyed(codes, ["" if value != value else canonical(value) for value in distinct.tolist()])
    if array.dtype.kind == "M":
        array = np.where(np.isnat(array), "", np.datetime_as_string(array, "auto"))
    return key_objects(array.tolist())


def rows_of(column: Column, rows: Array | None) -> Column:
    """Some rows, or all in another order. Messages still name each by its first place."""
    if rows is None:
        return column
    values = column.values
    if isinstance(values, Keyed):
        values = values.take(rows)
    elif isinstance(values, Scores):
        values = values._replace(values=values.values[rows])
    else:
        values = values[rows] if hasattr(values, "detach") else to_numpy(values, column.name)[rows]
    return column._replace(values=values, places=rows if column.places is None else column.places[rows])


def row_count(column: Column) -> int:
    values = column.values
    return len(values[0] if isinstance(values, Keyed | Scores) else np.atleast_1d(to_numpy(values, column.name)))


def label_list(given: Any) -> list[Key]:
    """From one label or several. None and NaN are the missing label, which is the empty text."""
    several = list(given) if isinstance(given, set | frozenset | range) or np.ndim(given) else [given]
    plain = (one.item() if hasattr(one, "item") else one for one in several)
    return ["" if is_missing(one) else canonical(one) for one in plain]


def spelling(label: Key) -> str:
    """The same for a label as it stands in the data and as someone types it."""
    return folded(str(label))


def find_classes(wanted: Sequence[Key], classes: Sequence[str]) -> tuple[str, ...]:
    """Those of the `classes` that `only_classes` names, in their order."""
    alike = {spelling(name): name for name in classes} | {name: name for name in classes}
    found = {name: alike.get(str(name), alike.get(spelling(name))) for name in wanted}
    if not found or None in found.values():
        unknown = listing(name for name, match in found.items() if match is None)
        raise InputError(f"{option('only_classes')} names {unknown}, but the classes are {listing(classes, 12)}.")
    matches = set(found.values())
    return tuple(name for name in classes if name in matches)


def values_by_id(by: Mapping[Any, object], ids: Sequence[Key], *other_readings: list[object]) -> Column:
    """What a dict has for each id, or else the reading of it that leaves the fewest without a value."""
    given = {canonical(key): value for key, value in by.items()}
    readings = [[given.get(key) for key in ids], *other_readings]
    values = min(readings, key=lambda found: sum(value is None for value in found))
    if all(value is None for value in values):
        raise InputError(f"by: none of its keys ({listing(by, 3)}) is among the result's ids ({listing(ids, 3)}).")
    return Column(key_objects(values), "by")


Held = TypeVar("Held")


class ByClass(dict[str, Held]):
    """Keyed by class name. A class named by a number is found by that number too."""

    def __missing__(self, key: object) -> Held:
        if not isinstance(key, str) and str(key) in self:
            return self[str(key)]
        raise KeyError(f"There is no class {quoted(key)}. The classes are {listing(self)}.")
