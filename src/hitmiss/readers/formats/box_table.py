"""A table with a row for each box, Open Images' CSV among them."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from hitmiss.core.arrays import Array, Floats, Rows
from hitmiss.core.errors import InputError, option
from hitmiss.core.findings import Finding, doubt, note
from hitmiss.core.forks import check_polars
from hitmiss.core.keys import check_keys
from hitmiss.core.wording import folded, heading_key, listing, quoted
from hitmiss.readers.detection_options import ReadingOptions
from hitmiss.readers.formats.angles import (
    ROTATED_NAMES,
    angle_name,
    stated_format,
    with_corners_beside,
    with_fifth_numbers,
    with_loose_angles,
)
from hitmiss.readers.formats.box_headings import (
    BOX_HEADINGS,
    NUMERIC_HEADINGS,
    QUADRILATERAL,
    BoxColumns,
    box_columns,
    of_side,
)
from hitmiss.readers.formats.point_table import POINT_HEADINGS, has_points, read_point_table
from hitmiss.readers.formats.source import Source
from hitmiss.readers.formats.table_images import fields_of, on_listed_images, read_images
from hitmiss.readers.formats.text import open_layouts
from hitmiss.readers.join.images import SOURCES
from hitmiss.readers.side import NO_CLASSES, Classes, Side, look_like_fractions, spread
from hitmiss.readers.tables.formats import read_table, table_of
from hitmiss.readers.tables.json_rows import read_json_rows
from hitmiss.readers.tables.table import Table, TableOptions
from hitmiss.tasks.detection.dataset import CROWD, DIFFICULT, IGNORE
from hitmiss.tasks.detection.geometry.boxes import BoxFormat

_NO_CLASSES = frozenset("id index annotationid boxid trackid track".split())


def _rows_of_boxes(
    table: Table, coordinates: Floats, heading: str | None, predictions: bool
) -> tuple[Array, list[Finding]]:
    """A row with no box lists an image that has none, unless its score or class (`heading`) shows that a box is lost.

    Such a row counts as a box, so that the check of all boxes names it.
    """
    if not np.isnan(coordinates[:, 0]).any():
        return np.arange(len(coordinates)), []
    is_box = ~np.isnan(coordinates).all(axis=1)
    if is_box.all() or heading is None:
        return np.flatnonzero(is_box), []
    if predictions:
        return np.flatnonzero(is_box | ~np.isnan(table.numbers(heading).values)), []
    codes, classes = table.keys(heading, labels=True).values
    has_boxes = np.bincount(codes[is_box], minlength=len(classes)) > 0
    markers = [name for name, is_real in zip(classes, has_boxes, strict=True) if name != "" and not is_real]
    message = f"In {table.name}, {listing(markers)} never has a box, and was taken to mark images without objects."
    is_class = has_boxes & np.array([name != "" for name in classes])
    return np.flatnonzero(is_box | is_class[codes]), [
        note("class-without-boxes", message, name=table.name, names=listing(markers))
    ] if markers else []


def _classes(table: Table, columns: BoxColumns, rows: Array) -> tuple[Classes, Rows]:
    """With both numbers and names, if two columns have those."""
    if columns.label is None:
        return NO_CLASSES, np.zeros(len(rows), np.int32)
    column = table.keys(columns.label, labels=True)
    label = check_keys(
        column._replace(values=column.values.take(rows), locate=lambda row: table.locate(int(rows[row]))), "class"
    )
    classes, is_numbered = Classes.of(label.values), columns.other_label == columns.roles.get("class id")
    if columns.other_label is None or not (classes.ids or is_numbered):
        return classes, label.codes
    other = table.keys(columns.other_label, labels=True).values.take(rows)
    numbers, names = (label, other) if classes.ids else (other, label)
    if "" in other.values or Classes.of(numbers.values).ids is None or Classes.of(names.values).ids is not None:
        return classes, label.codes
    if np.array_equal(numbers.codes, names.codes):
        return Classes(numbers.values, list(map(str, names.values))), label.codes
    spellings = {folded(str(name)): code for code, name in enumerate(names.values)}
    alike = names.recoded([spellings[folded(str(name))] for name in names.values])
    if not classes.ids and (differing := alike != alike[numbers.first_rows()][numbers.codes]).any():
        raise InputError(
            f"{table.locate(int(rows[differing.argmax()]))}: one {quoted(columns.other_label)} has more than one "
            f"{quoted(columns.label)}, so it is not clear which is the class. Remove or rename the other column."
        )
    return classes, label.codes


def _unused_findings(table: Table, columns: BoxColumns) -> Iterator[Finding]:
    """About columns that would change the number, if they mean what they seem to."""
    others = [
        one
        for one in columns.unused
        if heading_key(one) not in _NO_CLASSES | SOURCES and not angle_name(one) and table.width(one) == 1
    ]
    for heading in others if columns.label is None else ():
        values = table.keys(heading).values.values
        if len(set(values) - {""}) > 1 and not any(isinstance(value, float) or "." in str(value) for value in values):
            yield doubt(
                "classes-unread",
                f"{table.name} has no column called class, so all its boxes are of one class. If {quoted(heading)} "
                f"holds the classes, call it class; if not, give {option('class_agnostic', True)}.",
                name=table.name,
                heading=quoted(heading),
            )
            return


def _rival_findings(table: Table, columns: BoxColumns, rows: Array) -> Iterator[Finding]:
    """Two columns for one role do no harm if they rank, or divide, the boxes alike."""
    rows = spread(rows, 10_000)

    def meaning(role: str, heading: str) -> Array | None:
        if role == "class":
            return table.keys(heading, labels=True).values.take(rows).codes if table.width(heading) == 1 else None
        scores = table.numbers_if_any(heading)
        return None if scores is None or scores.ndim > 1 else np.argsort(scores[rows], kind="stable")

    for role, taken in (("score", columns.roles.get("score", "")), ("class", columns.label or "")):
        for rival in columns.rivals[role]:
            if (other := meaning(role, rival)) is not None and not np.array_equal(other, meaning(role, taken)):  # type: ignore[arg-type]
                yield doubt(
                    "columns-doubted",
                    f"In {table.name}, {quoted(taken)} was taken for the {role}, but {quoted(rival)} could be that "
                    "too, and differs. Remove or rename the one that is not.",
                    "rival",
                    name=table.name,
                    taken=quoted(taken),
                    role=role,
                    rival=quoted(rival),
                )
                break


def _centre_findings(name: str, fractions: Floats, flag: str) -> Iterator[Finding]:
    """YOLO's centres are often saved under the headings x, y, w, h."""
    places, sides = np.hsplit(spread(fractions, 10_000), 2)
    as_corners, as_centres = (
        ((np.abs(middle - 0.5) + sides / 2) > 0.51).any(axis=1).sum() for middle in (places + sides / 2, places)
    )
    if as_corners >= 5 + 20 * as_centres:
        yield doubt(
            "box-format",
            f"The headings of {name} say that a box starts at its corner, but then many run off the image, and as "
            f"centres they would not. If they are centres, give {option(flag, 'cxcywh-rel')}.",
            "centres",
            name=name,
            how=option(flag, "cxcywh-rel"),
        )


def _numbers_in(table: Table, heading: str, rows: Array) -> Array | None:
    """All that some cells hold, be those lists of lists, or arrays as NumPy prints them."""
    cells = pl.Series(table.cells(heading)[rows])
    while cells.dtype in (pl.List, pl.Array):
        cells = cells.explode()
    if cells.dtype == pl.String:
        cells = cells.str.extract_all(r"[-+]?\d*\.?\d+(?:[eE][-+]?\d+)?").explode()
    return None if cells.dtype in (pl.Object, pl.Struct) else cells.cast(pl.Float64, strict=False).to_numpy()


def _with_rotation(side: Side, table: Table, columns: BoxColumns, rows: Array, options: ReadingOptions) -> Side:
    if columns.coordinates.shape[1] == 5:
        return with_fifth_numbers(side, columns.coordinates[rows, 4], options)
    for heading in table.among(ROTATED_NAMES) if columns.layout else ():
        return with_corners_beside(side, heading, _numbers_in(table, heading, rows))
    names = {heading: name for heading in columns.unused if (name := angle_name(heading))}
    own = of_side(table, ["angle", "rotation", "theta"], side.scores is not None)
    stated = stated_format(side, options)
    for heading in sorted(names, key=lambda one: (one not in own, not names[one].is_plain)):
        unit, is_plain = names[heading]
        # Beside a box's centre, even a vague heading likely means its rotation.
        is_likely = (
            is_plain
            or heading_key(heading) == "r"
            or columns.layout == "cxcywh"
            or (stated is not None and stated.angle)
        )
        if is_likely and (angles := table.numbers_if_any(heading)) is not None and angles.ndim == 1:
            is_sure = is_plain and columns.layout != "xyxy"
            return with_loose_angles(side, np.asarray(angles[rows], np.float64), options, unit, is_sure)
    return side


def read_box_table(table: Table, predictions: bool, options: ReadingOptions) -> list[Side]:
    if has_points(table, options):
        return [read_point_table(table, predictions, options)]
    columns, given = box_columns(table, predictions), options.boxes if predictions else options.truth_boxes
    image = check_keys(table.keys(columns.image), "image")
    images, has_image_ids = read_images(table, columns, image)
    telling = columns.roles["score"] if predictions else columns.label
    rows, findings = _rows_of_boxes(table, columns.coordinates, telling, predictions)

    def numbers(role: str) -> Array | None:
        heading = columns.roles.get(role)
        return None if heading is None else np.asarray(table.numbers(heading).values[rows])

    classes, label = _classes(table, columns, rows)
    coordinates = columns.coordinates if len(rows) == table.height else columns.coordinates[rows]
    scores, areas = (numbers("score"), None) if predictions else (None, numbers("area"))
    flags = np.zeros(len(rows), np.uint8)
    for role, bit in () if predictions else (("crowd", CROWD), ("difficult", DIFFICULT), ("ignore", IGNORE)):
        if (marks := numbers(role)) is not None:
            flags[marks > 0] |= bit
    marks = table.numbers_if_any(columns.roles["score"]) if "score" in columns.roles and not predictions else None
    if marks is not None and set(np.unique(marks[rows]).tolist()) == {0, 1}:
        text = f"In {table.name}, boxes whose {quoted(columns.roles['score'])} is 0 count like any other. "
        findings.append(
            doubt(
                "columns-doubted",
                f"{text}If they are regions to ignore, mark them 1 in a column iscrowd.",
                "zero",
                name=table.name,
                heading=quoted(columns.roles["score"]),
            )
        )
    box_format = given or BoxFormat(columns.layout or "xywh", look_like_fractions(coordinates[:, :4]))
    if given is None and columns.layout == "xywh" and box_format.relative:
        findings += _centre_findings(table.name, coordinates[:, :4], "boxes" if predictions else "truth_boxes")
    findings += [*_unused_findings(table, columns), *_rival_findings(table, columns, rows)]
    side = Side(
        name=table.name,
        locate=lambda row: table.locate(int(rows[row])),
        images=images,
        image=image.codes.astype(np.int32)[rows],
        classes=classes,
        label=label,
        coordinates=np.ascontiguousarray(coordinates[:, :4]),
        box_format=box_format,
        scores=None if scores is None else scores.astype(np.float64, copy=False),
        score_type="float32" if scores is not None and scores.dtype == np.float32 else "float64",
        areas=None if areas is None else areas.astype(np.float64, copy=False),
        flags=flags,
        fields=fields_of(table).take(rows),
        has_image_ids=has_image_ids,
        lists_images=False,
        has_classes=columns.label is not None,
        numbers_frames=heading_key(columns.image).startswith("frame"),
        findings=(*table.findings, *findings),
    )
    if columns.layout == QUADRILATERAL:
        return [side.with_corners(coordinates, box_format.relative)]
    sides = [side] if columns.layout else open_layouts(side, given)
    return [_with_rotation(one, table, columns, rows, options) for one in sides]


def read_json(source: Source) -> list[Side]:
    check_polars()
    return read_box_table(Table([read_json_rows(source.text, source.name)]), source.is_predictions, source.options)


def read_frame(source: Source) -> list[Side]:
    return read_box_table(table_of(source.held, source.name), source.is_predictions, source.options)


def read_file(source: Source) -> list[Side]:
    options = TableOptions(BOX_HEADINGS | POINT_HEADINGS, source.options.encoding, numeric=NUMERIC_HEADINGS)
    table = read_table(source.paths, options)
    return [on_listed_images(side, source) for side in read_box_table(table, source.is_predictions, source.options)]
