"""A table with a row for each image, whose columns become fields of the images."""

import os
from typing import Any

import numpy as np

from hitmiss.core.arrays import Rows
from hitmiss.core.errors import InputError
from hitmiss.core.findings import Finding, doubt
from hitmiss.core.image_names import as_number, places_by_name
from hitmiss.core.keys import Keyed, merged
from hitmiss.core.wording import counted, listing, quoted
from hitmiss.readers.formats.box_headings import IMAGE_HEADINGS
from hitmiss.readers.tables.formats import read_table, table_of
from hitmiss.readers.tables.table import Table, TableOptions
from hitmiss.tasks.detection.dataset import Images

_KEYS = (*IMAGE_HEADINGS, "id", "name")


def _places(keys: Keyed, images: Images, prefers_names: bool) -> list[int]:
    """Of the image that each key stands for, or below 0."""
    by_id = {key: place for place, key in enumerate(images.ids)}
    titles = list(map(images.title, range(len(images.ids))))
    readings = [
        [by_id.get(key, -1) for key in keys.values],
        *(places_by_name(keys.values, titles, spell) for spell in (str, as_number)),
    ]
    readings = readings[1:] + readings[:1] if prefers_names else readings
    return max(readings, key=lambda places: sum(place >= 0 for place in places))


def _rows(table: Table, images: Images) -> tuple[str, Rows]:
    """The column that names the most images, and the image of each row."""
    headings = [heading for key in _KEYS for heading in table.among({key})] or table.headings[:1]
    found = {}
    for heading in headings:
        keys = table.keys(heading).values
        found[heading] = keys.recoded(_places(keys, images, not heading.lower().endswith("id")))
    heading = max(found, key=lambda one: len(np.unique(found[one][found[one] >= 0])))
    if found[heading].max(initial=-1) < 0:
        raise InputError(
            f"{table.name} names none of the images ({listing(map(images.title, range(len(images.ids))), 3)}) in "
            f"{listing(headings)}. Give it a column called image_id or file_name."
        )
    return heading, found[heading]


def read_metadata(given: Any, images: Images, encoding: str | None) -> tuple[dict[str, Keyed], list[Finding]]:
    if isinstance(given, str | os.PathLike):
        table = read_table([os.fspath(given)], TableOptions(frozenset(_KEYS), encoding))
    elif hasattr(given, "columns"):
        table = table_of(given, "metadata")
    else:
        raise InputError(f"metadata is a table's path or a data frame, not a {type(given).__name__}.")
    key, places = _rows(table, images)
    used, rows = np.flatnonzero(places >= 0), np.full(len(images.ids), -1)
    rows[places[used]] = used
    fields = {}
    for heading in (one for one in table.headings if one not in (key, "index") and table.width(one) == 1):
        codes, values = table.keys(heading).values
        if len(differing := used[codes[used] != codes[rows[places[used]]]]):
            raise InputError(
                f"{table.locate(int(differing[0]))}: this image comes again, with another {quoted(heading)}. "
                "Give each image one row."
            )
        fields[heading] = merged(Keyed(np.where(rows < 0, len(values), codes[rows]), [*values, ""])).take(
            np.arange(len(rows))
        )
    lacking = np.flatnonzero(rows < 0).tolist()
    message = (
        f"{table.name} has no row for {counted(len(lacking), 'image')} ({listing(map(images.title, lacking), 3)})."
    )
    return fields, [
        *table.findings,
        *[
            doubt(
                "metadata-incomplete",
                message,
                name=table.name,
                count=len(lacking),
                images=listing(map(images.title, lacking), 3),
            )
        ]
        * bool(lacking),
    ]
