"""Several labels in one cell, or in one Python list for each row, as a matrix of 0 and 1."""

import json
import re
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from hitmiss.core.arrays import ArrayLike, Column, Mask, shaped
from hitmiss.core.errors import InputError, option
from hitmiss.core.findings import Finding, doubt
from hitmiss.core.keys import Key, Keyed, canonical, key_array, label_list, natural_order, spelling
from hitmiss.core.wording import listing, quoted

_BRACKETED = re.compile(
    r"\s*(?:(?:frozenset|set|tensor|array)\(|c(?=\(\x22))?[\[({](.*?)[\])}]\)?\s*|(?:set\(|character\(0)()\)", re.DOTALL
)
_QUOTED = r"""(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')"""
_MOST_WITH_REPEATS = 0.25
_SEPARATORS = "|;,+/ "


def items_of(text: Key) -> list[Key] | None:
    """Of a list as JSON, Python or NumPy writes it; None for anything else."""
    if not isinstance(text, str) or not (found := _BRACKETED.fullmatch(text)):
        return None
    # (0, 10] is a range.
    if found[1] is not None and text[found.start(1) - 1] + text[found.end(1)] not in ("[]", "()", "{}"):
        return None
    inside = found[1] or ""
    if in_quotes := re.findall(_QUOTED, inside):
        from ast import literal_eval

        try:
            return [canonical(literal_eval(item).strip()) for item in in_quotes]
        except (SyntaxError, ValueError):
            return None
    items = inside.split(",") if "," in inside or re.search(r"[^\d\s.-]", inside) else inside.split()
    return [canonical(item.strip()) for item in items if item.strip()]


def as_cells(values: ArrayLike, is_matrix: Callable[[int], bool] = bool) -> ArrayLike:
    """Python's collections of labels as the text that a cell would hold. A matrix, or anything else, stays.

    Rows of numbers that are all of one width are a matrix, unless `is_matrix` says otherwise of that width.
    """
    is_list = isinstance(values, list | tuple) and not isinstance(values, Column)
    is_series = len(getattr(values, "shape", ())) == 1 and getattr(values.dtype, "kind", "O") == "O"
    if not (is_list or is_series):
        return values
    rows = values.to_list() if hasattr(values, "to_list") else list(values)
    if rows and isinstance(rows[0], dict):
        raise InputError("A row's labels are a list of those that apply, not a dict. Dicts can go in a data frame.")
    if not any(map(_is_collection, rows)):
        return values
    is_even = all(map(_is_collection, rows)) and len(set(map(len, rows))) == 1 and len(rows[0]) > 0
    if is_even and not isinstance(rows[0], set | frozenset):
        has_names = any(isinstance(label, str) and label for label in label_list(rows[0]))
        if not has_names and is_matrix(len(rows[0])):
            return rows
    return np.array(
        [json.dumps(list(map(str, label_list(row)))) if _is_collection(row) else row for row in rows], object
    )


def _is_collection(row: object) -> bool:
    return isinstance(row, list | tuple | set | frozenset) or len(getattr(row, "shape", ())) > 0


def separator_of(labels: Sequence[Key]) -> str | None:
    """What joins several labels in one text. A comma or a space may as well be part of a name."""
    texts = {label for label in labels if isinstance(label, str)}
    for separator in _SEPARATORS:
        joined = [_parts(text, separator) for text in texts if separator in text]
        reordered = len(joined) - len(set(map(frozenset, joined)))
        known = {canonical(text) for text in labels}
        of_known_parts = sum(len(parts) > 1 and set(parts) <= known for parts in joined)
        if joined and (separator == "|" or 4 * (of_known_parts + reordered) >= len(joined)):
            return separator
    return None


def _parts(text: str, separator: str) -> list[Key]:
    return [canonical(part.strip()) for part in text.split(separator) if part.strip()]


def are_lists(labels: Sequence[Key]) -> bool:
    """Lists that all hold one label say no more than those labels do."""
    lists = [items_of(label) for label in labels if isinstance(label, str) and label[-1:] in ("]", ")", "}")]
    return any(items is not None and len(items) != 1 for items in lists)


def read_lists(columns: Sequence[Column]) -> list[tuple[Keyed, list[list[Key]]]]:
    """For each column its cells, and the labels in each distinct one. An empty cell has none."""
    keyed = [one.values if isinstance(one.values, Keyed) else key_array(shaped(one, 1)) for one in columns]
    cells = [value for one in keyed for value in one.values]
    if not any(isinstance(value, str) for value in cells):
        raise InputError(
            f"{columns[0].name}: expected a row per example and a column per class, or a list of labels in each row."
        )
    texts = [value for value in cells if items_of(value) is None]
    stated = (mark for mark in "|;," if any(isinstance(text, str) and mark in text for text in texts))
    separator = separator_of(texts) or next(stated, "|")

    def labels_in(cell: Key) -> list[Key]:
        items = items_of(cell)
        return _parts(str(cell), separator) if items is None else items

    found = [(one, list(map(labels_in, one.values))) for one in keyed]
    for column, (one, lists) in zip(columns, found, strict=True):
        repeats = np.array([len(set(items)) < len(items) for items in lists])
        if repeats[one.codes].mean() > _MOST_WITH_REPEATS:
            raise InputError(
                f"{column.where(one.first_row(int(repeats.argmax())))}: a label stands more than once in this list, as "
                "in many others, so they are no sets of labels. Give each token of a sequence its own row, or each "
                "label its own column of 0 and 1."
            )
    return found


def labels_among(lists: Iterable[list[list[Key]]]) -> list[Key]:
    labels = list(dict.fromkeys(label for cells in lists for items in cells for label in items))
    return [labels[place] for place in natural_order(labels)]


def indicators(column: Column, keyed: Keyed, lists: list[list[Key]], classes: Sequence[Key]) -> Mask:
    """A list may hold the names of classes, or their places."""
    places: dict[Key, int] = {spelling(name): place for place, name in enumerate(classes)}
    if all(isinstance(name, str) for name in classes):
        places |= {place: place for place in range(len(classes))}
    places |= {name: place for place, name in enumerate(classes)}
    matrix = np.zeros((len(lists), len(classes)), bool)
    for code, items in enumerate(lists):
        for item in items:
            if (place := places.get(item, places.get(spelling(item)))) is None:
                raise InputError(
                    f"{column.where(keyed.first_row(code))}: {quoted(item)} is not one of the labels "
                    f"({listing(classes)}). Mend it, or {option('classes')}."
                )
            matrix[code, place] = True
    return np.asarray(matrix[keyed.codes])


def stray_labels(truth: list[list[Key]], predicted: list[list[Key]]) -> list[Finding]:
    true, given = ({str(label).casefold() for label in labels_among([cells])} for cells in (truth, predicted))
    strays = sorted(given - true)
    # A stray label made of known ones shows another way of writing the lists.
    are_joined = any(set(re.split(r"[\s|;,+/]+", one)) <= true for one in strays)
    if not are_joined and len(strays) <= max(2, len(true)):
        return []
    message = (
        f"The predicted labels {listing(strays, 3)} are not in the truth, but each counts as a label and lowers the "
        f"macro averages. Write the lists alike on both sides, or choose the labels with {option('only_classes')}."
    )
    return [doubt("stray-answers", message, "lists", names=listing(strays, 3))]
