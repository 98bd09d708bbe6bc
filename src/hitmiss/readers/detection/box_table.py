"""A table with a row for each box, Open Images' CSV among them."""

from collections.abc import Iterator, Mapping

import numpy as np

from hitmiss.core.arrays import Array, Floats
from hitmiss.core.errors import InputError
from hitmiss.core.keys import Keyed, check_keys
from hitmiss.core.wording import listing
from hitmiss.detectors.boxes import BoxFormat
from hitmiss.detectors.dataset import CROWD, DIFFICULT, Images
from hitmiss.readers.detection.side import Classes, Side, look_like_fractions
from hitmiss.readers.detection.text import open_layouts
from hitmiss.readers.tables.table import Table

# Headings as `heading_key` spells them, the likeliest first.
_ROLES = {
    "file": "filename imagename imagepath imagefile file path filepath image img",
    "image id": "imageid imgid frame frameid",
    "class name": "classname labelname categoryname class label category name cls",
    "class id": "classid categoryid labelid",
    "score": "score confidence conf scores probability prob",
    "box": "bbox box boxes",
    "area": "area",
    "crowd": "iscrowd isgroupof crowd",
    "difficult": "difficult isdifficult",
    "width": "imagewidth imgwidth imgw width",
    "height": "imageheight imgheight imgh height",
}
_CORNERS = ("xmin ymin xmax ymax", "x1 y1 x2 y2", "x0 y0 x1 y1", "left top right bottom", "xtl ytl xbr ybr")
_SIDES = ("w h", "bboxw bboxh", "bboxwidth bboxheight", "boxwidth boxheight", "width height")
_CENTRES = ("cx cy", "xc yc", "xcenter ycenter", "centerx centery", "xcentre ycentre")
_ORIGINS = ("xmin ymin", "left top", "x1 y1", "bboxx bboxy", "x y")
_LAYOUTS = {
    **dict.fromkeys(_CORNERS, "xyxy"),
    **{f"{place} {sides}": "cxcywh" for place in _CENTRES for sides in _SIDES},
    **{f"{place} {sides}": "xywh" for place in _ORIGINS for sides in _SIDES},
}
BOX_HEADINGS = frozenset(" ".join((*_ROLES.values(), *_LAYOUTS)).split())


class _Fields(Mapping[str, object]):
    """The cells of an image's first row, converted only if they are asked for."""

    def __init__(self, table: Table, cache: dict[str, Keyed], row: int) -> None:
        self._table, self._cache, self._row = table, cache, row

    def __getitem__(self, heading: str) -> object:
        if heading not in self._table.headings:
            raise KeyError(heading)
        if heading not in self._cache:
            self._cache[heading] = self._table.keys(heading).values
        return self._cache[heading].values[self._cache[heading].codes[self._row]]

    def __iter__(self) -> Iterator[str]:
        return iter(self._table.headings)

    def __len__(self) -> int:
        return len(self._table.headings)


def _coordinates(table: Table, box: str | None) -> tuple[Floats, str | None, list[str]]:
    """With their layout, if the headings tell it, and those headings."""
    for keys, layout in _LAYOUTS.items():
        headings = [found[0] for key in keys.split() if (found := table.among({key}))]
        if len(headings) == 4:
            return np.asarray(table.matrix(headings).values, np.float64), layout, headings
    if box is not None and (table.width(box) == 4 or not table.height):
        return np.asarray(table.numbers(box).values, np.float64).reshape(-1, 4), None, [box]
    raise InputError(
        f"{table.name} has no columns for boxes, such as xmin, ymin, xmax, ymax or x, y, width, height. "
        f"Its columns are {listing(table.headings, most=20)}."
    )


def read_box_table(table: Table, predictions: bool, given: BoxFormat | None) -> list[Side]:
    roles = {role: next((h for key in keys.split() for h in table.among({key})), None) for role, keys in _ROLES.items()}
    coordinates, layout, used = _coordinates(table, roles["box"])
    roles = {role: heading for role, heading in roles.items() if heading and heading not in used}
    image_column, class_column = (
        roles.get("file") or roles.get("image id"),
        roles.get("class name") or roles.get("class id"),
    )
    needed = {"image": image_column, "class": class_column, "score": roles.get("score") or not predictions}
    if image_column is None or class_column is None or not needed["score"]:
        raise InputError(
            f"{table.name} has no column called {next(role for role, heading in needed.items() if not heading)}, "
            f"so that is missing from each box. Its columns are {listing(table.headings, most=20)}."
        )
    image = check_keys(table.keys(image_column), "image")
    # A row with no box lists an image that has none.
    rows = np.flatnonzero(~np.isnan(coordinates).all(axis=1))

    def locate(row: int) -> str:
        return table.locate(int(rows[row]))

    def numbers(role: str) -> Array | None:
        heading = roles.get(role)
        return None if heading is None else np.asarray(table.numbers(heading).values)

    def keys(heading: str) -> Keyed:
        column = table.keys(heading, labels=True)
        return check_keys(column._replace(values=column.values.take(rows), locate=locate), "class")

    label = keys(class_column)
    classes = Classes.of(label.values)
    # YOLOv5's tables have a number under `class`, and its name under `name`.
    other = next((one for one in table.among(_ROLES["class name"].split()) if one != class_column), None)
    if classes.ids and other and (named := keys(other)) and np.array_equal(named.codes, label.codes):
        classes = Classes(classes.ids, [str(name) for name in named.values])
    first_rows = image.first_rows()
    width, height, scores, areas = map(numbers, ("width", "height", "score", "area"))
    sizes = None if width is None or height is None else np.column_stack([width, height])[first_rows]
    flags = np.zeros(len(rows), np.uint8)
    for role, bit in (("crowd", CROWD), ("difficult", DIFFICULT)):
        if not predictions and (marks := numbers(role)) is not None:
            flags[marks[rows] > 0] |= bit
    ids, cache = image.values, dict[str, Keyed]()
    if (id_column := roles.get("image id")) and id_column != image_column:
        own = table.keys(id_column).values
        ids = [own.values[code] for code in own.codes[first_rows]] if len(own.values) == len(ids) else ids
    names = [str(name) for name in image.values] if image_column == roles.get("file") else None
    side = Side(
        name=table.name,
        locate=locate,
        images=Images.of(ids, names, sizes, [_Fields(table, cache, row) for row in first_rows.tolist()]),
        image=image.codes.astype(np.int32)[rows],
        classes=classes,
        label=label.codes,
        coordinates=coordinates[rows],
        box_format=given or BoxFormat(layout or "xywh", look_like_fractions(coordinates[rows])),
        scores=scores[rows].astype(np.float64) if predictions and scores is not None else None,
        score_type="float32" if scores is not None and scores.dtype == np.float32 else "float64",
        areas=None if predictions or areas is None else areas[rows].astype(np.float64),
        flags=flags,
        has_image_ids=ids is not image.values or all(isinstance(key, int) for key in ids),
        lists_images=False,
        findings=tuple(table.findings),
    )
    return [side] if layout else open_layouts(side, given)
