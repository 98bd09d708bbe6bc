"""A table with a row for each box, Open Images' CSV among them."""

from collections.abc import Iterator, Mapping

import numpy as np

from hitmiss.core.arrays import Array, Floats
from hitmiss.core.errors import InputError
from hitmiss.core.findings import Finding
from hitmiss.core.keys import Key, Keyed, check_keys
from hitmiss.core.wording import listing, quoted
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
# Frames and files are often numbered anew within each of these.
_SOURCES = frozenset(
    source + suffix
    for source in "video sequence seq clip camera cam scene folder".split()
    for suffix in ("", "id", "name")
)
BOX_HEADINGS = frozenset(" ".join((*_ROLES.values(), *_LAYOUTS)).split())


class _Columns(dict[str, list[Key]]):
    """For each heading a value for each image, found only when it is asked for."""

    def __init__(self, table: Table, image: Keyed) -> None:
        self.table, self._image = table, image

    def __missing__(self, heading: str) -> list[Key]:
        if heading not in self.table.headings:
            raise KeyError(heading)
        values, row = self.of_images(heading)
        if row is not None:
            raise InputError(
                f"{self.table.locate(row)}: {quoted(heading)} differs between the boxes of one image. "
                "Slices hold whole images, so choose a column that has one value for each."
            )
        self[heading] = values
        return values

    def of_images(self, heading: str) -> tuple[list[Key], int | None]:
        """With the first row that has another value than its image's."""
        codes, values = self.table.keys(heading).values
        rows = np.flatnonzero(np.array([value != "" for value in values], bool)[codes])
        own = np.full(len(self._image.values), len(values))
        own[self._image.codes[rows[::-1]]] = codes[rows[::-1]]
        differing = rows[own[self._image.codes[rows]] != codes[rows]]
        return list(map([*values, ""].__getitem__, own.tolist())), int(differing[0]) if len(differing) else None


class _Fields(Mapping[str, object]):
    def __init__(self, columns: _Columns, image: int) -> None:
        self._columns, self._image = columns, image

    def __getitem__(self, heading: str) -> object:
        return self._columns[heading][self._image]

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns.table.headings)

    def __len__(self) -> int:
        return len(self._columns.table.headings)


def _heading(table: Table, role: str) -> str | None:
    return next((heading for key in _ROLES[role].split() for heading in table.among({key})), None)


def image_of_rows(table: Table) -> Keyed:
    """The table must have a column of images."""
    return check_keys(table.keys(_heading(table, "file") or _heading(table, "image id") or ""), "image")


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


def _refuse_shared_names(columns: _Columns, image: Keyed, image_column: str) -> None:
    for heading in columns.table.among(_SOURCES):
        if (row := columns.of_images(heading)[1]) is not None:
            raise InputError(
                f"{columns.table.locate(row)}: {image_column} {quoted(image.values[image.codes[row]])} also stands "
                f"under another {quoted(heading)}, so it is more than one image. On both sides, give each image a "
                f"name of its own in a column called filename, such as {heading}/{image_column}."
            )


def _rows_of_boxes(table: Table, coordinates: Floats, heading: str, predictions: bool) -> tuple[Array, list[Finding]]:
    """A row with no box lists an image that has none, unless its score or class (`heading`) shows that a box is lost.

    Such a row counts as a box, so that the check of all boxes names it.
    """
    is_box = ~np.isnan(coordinates).all(axis=1)
    if is_box.all():
        return np.arange(table.height), []
    if predictions:
        return np.flatnonzero(is_box | ~np.isnan(table.numbers(heading).values)), []
    codes, classes = table.keys(heading, labels=True).values
    has_boxes = np.bincount(codes[is_box], minlength=len(classes)) > 0
    markers = [name for name, is_real in zip(classes, has_boxes, strict=True) if name != "" and not is_real]
    message = f"In {table.name}, {listing(markers)} never has a box, and was taken to mark images without objects."
    is_class = has_boxes & np.array([name != "" for name in classes])
    return np.flatnonzero(is_box | is_class[codes]), [Finding("class-without-boxes", message)] if markers else []


def read_box_table(table: Table, predictions: bool, given: BoxFormat | None) -> list[Side]:
    roles = {role: _heading(table, role) for role in _ROLES}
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
    image = image_of_rows(table)
    columns = _Columns(table, image)
    _refuse_shared_names(columns, image, image_column)
    rows, findings = _rows_of_boxes(table, coordinates, (predictions and roles["score"]) or class_column, predictions)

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
    ids = image.values
    if (id_column := roles.get("image id")) and id_column != image_column:
        own = table.keys(id_column).values
        ids = [own.values[code] for code in own.codes[first_rows]] if len(own.values) == len(ids) else ids
    names = [str(name) for name in image.values] if image_column == roles.get("file") else None
    side = Side(
        name=table.name,
        locate=locate,
        images=Images.of(ids, names, sizes, [_Fields(columns, place) for place in range(len(ids))]),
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
        findings=(*table.findings, *findings),
    )
    return [side] if layout else open_layouts(side, given)
