"""Splits a result by a column of its rows, or a field of its images."""

import numpy as np

from hitmiss.classifiers.rows import ClassifierResult
from hitmiss.core.arrays import ArrayLike, Column, as_column, check_lengths, shaped
from hitmiss.core.errors import InputError
from hitmiss.core.keys import Key, Keyed, canonical, key_array, key_objects, natural_order
from hitmiss.core.result import ByClass, Result
from hitmiss.core.sorting import group_rows
from hitmiss.core.wording import folded, listing, quoted
from hitmiss.detectors.result import DetectionResult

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


def _in_quarters(keyed: Keyed) -> Keyed:
    """Numbers, however they were typed, as ranges; any other column as it is."""
    try:
        numbers = np.array([float(str(value).replace(",", ".") or "nan") for value in keyed.values])
    except ValueError:
        return keyed
    rows = numbers[keyed.codes]
    edges = np.unique(np.nanquantile(rows, [0.25, 0.5, 0.75], method="higher"))
    places = np.where(np.isnan(rows), -1, np.searchsorted(edges, rows, "right"))
    ranges = [
        f"{rows[places == place].min():g} to {rows[places == place].max():g}" if (places == place).any() else ""
        for place in range(len(edges) + 1)
    ]
    return Keyed(places + 1, ["", *ranges])


def slice_result(result: Result, by: ArrayLike) -> ByClass[Result]:
    """In the order of the values, with rows that have none last."""
    assert isinstance(result, ClassifierResult | DetectionResult)
    if isinstance(result, DetectionResult):
        column, size = (
            _image_field(result, by) if isinstance(by, str) else as_column(by, "by"),
            result._dataset.image_count,
        )
        if isinstance(by, dict):
            given = {canonical(key): value for key, value in by.items()}
            column = Column(key_objects([given.get(key) for key in result._dataset.images.ids]), "by")
    elif isinstance(by, str):
        raise InputError(f"A classifier's result has no columns to look {quoted(by)} up in. Give a value for each row.")
    else:
        column, size = as_column(by, "by"), result._rows.count_of_rows
    keyed = column.values if isinstance(column.values, Keyed) else key_array(shaped(column, 1))
    check_lengths({"the result": size, column.name: len(keyed.codes)})
    order = natural_order([value if value != "" else 0 for value in keyed.values])
    if len(keyed.values) > _MOST_NUMBERS and (quarters := _in_quarters(keyed)) is not keyed:
        keyed, order = quarters, list(range(len(quarters.values)))
    spellings: dict[str, Key] = {}
    names = [str(spellings.setdefault(folded(str(value)), value)).strip() or _MISSING for value in keyed.values]
    ordered = sorted(dict.fromkeys(names[place] for place in order), key=lambda name: name == _MISSING)
    if len(ordered) > MOST_SLICES:
        raise InputError(
            f"{column.name} has {len(ordered):,} different values, and at most {MOST_SLICES} slices are made. "
            "Choose a coarser one."
        )
    groups = group_rows(keyed.recoded([ordered.index(name) for name in names]), len(ordered))
    return ByClass((name, result._subset(rows)) for place, name in enumerate(ordered) if len(rows := groups.of(place)))
