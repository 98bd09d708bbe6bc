"""A table with a row for each point, LUNA16's among them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hitmiss.core.arrays import Floats
from hitmiss.core.errors import InputError
from hitmiss.core.findings import doubt
from hitmiss.core.keys import check_keys, key_objects
from hitmiss.core.wording import listing
from hitmiss.readers.detection_options import ReadingOptions
from hitmiss.readers.formats.box_headings import IMAGE_HEADINGS, ROLES
from hitmiss.readers.formats.table_images import fields_of, images_by_id
from hitmiss.readers.side import NO_CLASSES, Classes, Fields, Side
from hitmiss.readers.tables.formats import read_table
from hitmiss.readers.tables.table import Table, TableOptions
from hitmiss.tasks.detection.dataset import EXCUSED, Images
from hitmiss.tasks.detection.geometry.boxes import XYWH
from hitmiss.tasks.detection.geometry.points import UNMEASURED_DIAMETER, as_outlines
from hitmiss.tasks.detection.geometry.shapes import Outlines

_AXES = [[f"coord{axis}", axis, f"c{axis}", f"center{axis}", f"{axis}center", f"{axis}mm"] for axis in "xyz"]
_DIAMETERS, _RADII = ("diametermm", "diameter"), ("radiusmm", "radius")
_IMAGES = (*IMAGE_HEADINGS, "scan", "scanid", "caseid", "case", "uid", "slide", "slideid")
_BOX_PARTS = ("w", "h", "width", "height", "xmax", "x2", "bbox", "box", "bboxw", "bboxwidth", "boxwidth")
POINT_HEADINGS = frozenset([*(axis[0] for axis in _AXES), *_DIAMETERS, *_RADII])


def _first(table: Table, keys: Sequence[str]) -> str | None:
    return next((heading for key in keys for heading in table.among({key})), None)


def has_points(table: Table, options: ReadingOptions) -> bool:
    """Beside a box's columns, a centre is only a part of that, unless points are asked for."""
    if not all(_first(table, axis) for axis in _AXES[:2]):
        return False
    return options.geometry.matches_all or not table.among(_BOX_PARTS)


def _needed(table: Table, keys: Sequence[str], name: str) -> str:
    if (heading := _first(table, keys)) is None:
        raise InputError(
            f"{table.name} has points, but no column called {name}. Its columns are {listing(table.headings, 20)}."
        )
    return heading


def _diameters(table: Table) -> Floats:
    heading = _needed(table, (*_DIAMETERS, *_RADII), "diameter or radius")
    return np.asarray(table.numbers(heading).values, np.float64) * (1 if table.among(_DIAMETERS) else 2)


def _fields(table: Table) -> Fields:
    fields, heading = fields_of(table), _first(table, _DIAMETERS)

    def values(name: str) -> Sequence[object]:
        if heading is None or table.lookup(name) != heading:
            return fields.values(name)
        return list(np.where((given := _diameters(table)) < 0, UNMEASURED_DIAMETER, given))

    return Fields(fields.names, values)


def _side(table: Table, predictions: bool) -> Side:
    image = check_keys(table.keys(_needed(table, _IMAGES, "image or seriesuid")), "image")
    points = np.asarray(
        table.matrix([heading for axis in _AXES if (heading := _first(table, axis))]).values, np.float64
    )
    scores = (
        table.numbers(_needed(table, ROLES["score"].split(), "score or probability")).values if predictions else None
    )
    labels = _first(table, f"{ROLES['class name']} {ROLES['class id']}".split())
    # A row without a point lists an image that has none.
    rows = np.flatnonzero(~np.isnan(points).all(axis=1) | (False if scores is None else ~np.isnan(scores)))
    column = labels and table.keys(labels, labels=True)
    label = check_keys(column._replace(values=column.values.take(rows)), "class") if column else None
    return Side(
        name=table.name,
        locate=lambda row: table.locate(int(rows[row])),
        images=images_by_id(table, image),
        image=image.codes.astype(np.int32)[rows],
        classes=NO_CLASSES if label is None else Classes.of(label.values),
        label=np.zeros(len(rows), np.int32) if label is None else label.codes.astype(np.int32),
        coordinates=np.full((len(rows), 4), np.nan),
        box_format=XYWH,
        scores=None if scores is None else np.asarray(scores[rows], np.float64),
        score_type="float32" if scores is not None and scores.dtype == np.float32 else "float64",
        outlines=as_outlines(points[rows], None if predictions else _diameters(table)[rows]),
        fields=_fields(table).take(rows),
        has_points=True,
        has_image_ids=True,
        lists_images=False,
        has_classes=label is not None,
        findings=tuple(table.findings),
    )


def _with_excluded(truth: Side, other: Side) -> Side:
    """Each excluded finding stands once for every class."""
    assert truth.outlines is not None
    assert other.outlines is not None
    outlines = Outlines.joined([truth.outlines, *[other.outlines] * len(truth.classes.keys)])
    count, classes, own = len(truth.label), len(truth.classes.keys), truth.fields
    image = key_objects([*truth.images.ids, *other.images.ids])
    added = np.tile(image.codes[len(truth.images.ids) :][other.image], classes)
    if set(truth.images.ids).isdisjoint(other.images.ids):
        truth = truth.noting(
            [
                doubt(
                    "option-unused",
                    f"{other.name} and {truth.name} have no image in common.",
                    "no-image",
                    name=other.name,
                    truth=truth.name,
                )
            ]
        )
    return replace(
        truth,
        locate=lambda row: truth.locate(row) if row < count else other.locate((row - count) % len(other.label)),
        images=Images.joined([truth.images, Images.of(image.values[len(truth.images.ids) :])]),
        image=np.append(truth.image, added).astype(np.int32),
        label=np.append(truth.label, np.arange(classes).repeat(len(other.label))).astype(np.int32),
        coordinates=np.full((count + len(added), 4), np.nan),
        outlines=outlines,
        flags=np.repeat([0, EXCUSED], [count, len(added)]).astype(np.uint8),
        # They are ignored anyway, so any row's fields may stand for theirs.
        fields=own and own.take(np.append(np.arange(count), np.zeros(len(added), int))),
    )


def read_point_table(table: Table, predictions: bool, options: ReadingOptions) -> Side:
    side = _side(table, predictions)
    if predictions or options.excluded is None:
        return side
    excluded = read_table([options.excluded], TableOptions(POINT_HEADINGS, options.encoding))
    return _with_excluded(side, _side(excluded, predictions=False))
