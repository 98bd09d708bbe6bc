"""Splits a result by a column of its rows, or a field of its images."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hitmiss.classifiers.rows import ClassifierResult
from hitmiss.core.arrays import ArrayLike, Column, as_column, check_lengths, shaped
from hitmiss.core.errors import InputError
from hitmiss.core.keys import Key, Keyed, canonical, key_array, key_objects, natural_order
from hitmiss.core.result import ByClass, Result
from hitmiss.core.sorting import group_rows
from hitmiss.core.wording import folded, listing, quoted
from hitmiss.detectors.result import DetectionResult
from hitmiss.readers.detection.image_join import places_by_name

MOST_SLICES = 200
# A column with more distinct numbers than this is cut into quarters.
_MOST_NUMBERS = 24
_MISSING = "(missing)"


def _image_field(result: DetectionResult, name: str) -> Column:
    images = result._dataset.images
    headings = list(dict.fromkeys(heading for fields in images.fields for heading in fields))
    heading = next((one for one in (name, *headings) if one in headings and folded(one) == folded(name)), None)
    if heading is not None:
        values = [fields.get(heading) for fields in images.fields]
        return Column(key_objects([str(one) if isinstance(one, list | dict) else one for one in values]), name)
    if folded(name) in ("width", "height") and not np.isnan(images.sizes).all():
        return Column(key_array(images.sizes[:, int(folded(name) == "height")]), name)
    if folded(name) == "folder":
        return Column(
            key_objects(
                [str(images.title(place)).replace("\\", "/").rpartition("/")[0] for place in range(len(images.ids))]
            ),
            name,
        )
    raise InputError(
        f"The images have no field {quoted(name)}. "
        f"They have {listing(dict.fromkeys([*headings, 'width', 'height', 'folder']), 20)}."
    )


def _of_images(result: DetectionResult, by: ArrayLike) -> Column:
    if isinstance(by, str):
        return _image_field(result, by)
    if not isinstance(by, Mapping):
        raise InputError(
            "by: a result does not keep the images in the order of the input. "
            "Name a field of the images, or give a dict from each image's id or file name to its value."
        )
    images = result._dataset.images
    by_id = _looked_up(by, images.ids)
    values, places = list(by.values()), places_by_name(images.names, list(by))
    by_name = [values[place] if place >= 0 else None for place in places]
    return _some_given(min(by_id, by_name, key=lambda found: sum(one is None for one in found)), by, images.ids)


def _of_rows(result: ClassifierResult, by: ArrayLike) -> Column:
    if isinstance(by, str):
        raise InputError(f"A classifier's result has no columns to look {quoted(by)} up in. Give a value for each row.")
    if isinstance(by, Mapping):
        if not (ids := result._id_keys()):
            raise InputError("by: a dict needs a result that was given ids. Give a value for each row, in order.")
        return _some_given(_looked_up(by, ids), by, ids)
    if result._was_sorted:
        raise InputError("by: the tally has put the rows in the order of their ids. Give a dict from id to value.")
    if hasattr(by, "iloc") and (ids := result._id_keys()):
        index = list(map(canonical, by.index))
        if index != ids and set(index) == set(ids):
            raise InputError(
                "by: the series' index has the ids in another order. Give its to_dict(), or its to_numpy()."
            )
    return as_column(by, "by")


def _looked_up(by: Mapping[Any, object], ids: Sequence[Key]) -> list[object]:
    given = {canonical(key): value for key, value in by.items()}
    return [given.get(key) for key in ids]


def _some_given(values: list[object], by: Mapping[Any, object], ids: Sequence[Key]) -> Column:
    if all(value is None for value in values):
        raise InputError(f"by: none of its keys ({listing(by, 3)}) is among the result's ids ({listing(ids, 3)}).")
    return Column(key_objects(values), "by")


def _distinct_texts(numbers: set[float]) -> dict[float, str]:
    """With all whole digits, and enough others to tell the numbers apart."""
    whole = max((len(f"{abs(number):.0f}") for number in numbers), default=0)
    for digits in range(min(max(6, whole), 17), 18):
        texts = {number: f"{number:.{digits}g}" for number in numbers}
        if len(set(texts.values())) == len(texts):
            break
    return texts


def _in_quarters(keyed: Keyed) -> Keyed:
    """Numbers, however they were typed, as ranges; any other column as it is."""
    try:
        numbers = np.array([float(str(value).replace(",", ".") or "nan") for value in keyed.values])
    except ValueError:
        return keyed
    rows = numbers[keyed.codes]
    edges = np.unique(np.nanquantile(rows, [0.25, 0.5, 0.75], method="higher"))
    places = np.where(np.isnan(rows), -1, np.searchsorted(edges, rows, "right"))
    quarters = (rows[places == place] for place in range(len(edges) + 1))
    ends = [(float(own.min()), float(own.max())) if len(own) else () for own in quarters]
    texts = _distinct_texts({end for pair in ends for end in pair})
    return Keyed(places + 1, ["", *(" to ".join(texts[end] for end in pair) for pair in ends)])


def _one_spelling(names: list[str]) -> list[str]:
    """`North` and `north` are one slice. In short codes, or where cases come in every mix, as in `AaBb`, they count."""
    spellings: dict[str, dict[str, None]] = {}
    for name in names:
        spellings.setdefault(folded(name), {})[name] = None
    if any(len(group) > (1 if len(key) < 3 else 3) for key, group in spellings.items()):
        return names
    return [next(iter(spellings[folded(name)])) for name in names]


def slice_result(result: Result, by: ArrayLike) -> ByClass[Result]:
    """In the order of the values, with rows that have none last."""
    assert isinstance(result, ClassifierResult | DetectionResult)
    if isinstance(result, DetectionResult):
        column, size = _of_images(result, by), result._dataset.image_count
    else:
        column, size = _of_rows(result, by), result._rows.count_of_rows
    keyed = column.values if isinstance(column.values, Keyed) else key_array(shaped(column, 1))
    check_lengths({"the result": size, column.name: len(keyed.codes)})
    order = natural_order([value if value != "" else 0 for value in keyed.values])
    if len(keyed.values) > _MOST_NUMBERS and (quarters := _in_quarters(keyed)) is not keyed:
        keyed, order = quarters, list(range(len(quarters.values)))
    names = _one_spelling([str(value).strip() or _MISSING for value in keyed.values])
    ordered = sorted(dict.fromkeys(names[place] for place in order), key=lambda name: name == _MISSING)
    if len(ordered) > MOST_SLICES:
        raise InputError(
            f"{column.name} has {len(ordered):,} different values, and at most {MOST_SLICES} slices are made. "
            "Choose a coarser one."
        )
    groups = group_rows(keyed.recoded([ordered.index(name) for name in names]), len(ordered))
    return ByClass((name, result._subset(rows)) for place, name in enumerate(ordered) if len(rows := groups.of(place)))
