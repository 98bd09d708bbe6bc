"""A few rows of a partitioned table of boxes: enough to join images and classes as if it were all in memory."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from hitmiss.core.errors import InputError, option
from hitmiss.core.findings import Finding
from hitmiss.core.keys import Key, key_integers
from hitmiss.readers.detection_options import ReadingOptions
from hitmiss.readers.formats.box_headings import box_columns
from hitmiss.readers.formats.box_table import read_box_table
from hitmiss.readers.join.assembly import check_numbers
from hitmiss.readers.side import Side
from hitmiss.readers.tables.table import Part, Table
from hitmiss.streaming.cluster import graphs
from hitmiss.streaming.cluster.sample import joined, kept
from hitmiss.streaming.cluster.score_ranges import Survey
from hitmiss.tasks.detection.geometry.boxes import XYXY, BoxFormat, check_sides


class Outline(NamedTuple):
    rows: Part
    box_counts: Counter[Key]  # of each image
    forms: list[tuple[BoxFormat, str]]  # that the pieces have, with the type of the scores
    findings: list[Finding]
    surveys: list[Survey]  # of each piece's scores


def read_piece_side(table: Table, predictions: bool, given: BoxFormat | None) -> Side:
    side, *others = read_box_table(table, predictions, ReadingOptions(boxes=given, truth_boxes=given))
    flag = "boxes" if predictions else "truth_boxes"
    if others:
        raise InputError(f"{table.name}: the headings do not say how the boxes are laid out. Give {option(flag)}.")
    if side.is_rotated:
        raise InputError(f"{table.name} has rotated boxes, which hitmiss does not evaluate on Dask. Do without it.")
    check_numbers(side)
    check_sides(side.coordinates, side.box_format.layout, side.locate, flag)
    return side


def _telling_rows(table: Table, predictions: bool) -> Part:
    """The first row of each class and image, and for each column an image's first row that differs."""
    columns = box_columns(table, predictions)
    image, kinds = table.keys(columns.image).values, (~np.isnan(columns.coordinates[:, 0])).astype(np.int64)
    for heading in filter(None, (columns.label, columns.other_label)):
        codes, labels = table.keys(heading).values
        kinds = kinds * len(labels) + codes
    firsts = image.first_rows()
    rows, origins = [firsts, key_integers(kinds).first_rows()], firsts[image.codes]
    for heading in table.headings:
        cells = pl.Series(table.cells(heading))
        differing = np.flatnonzero(cells.ne_missing(cells.gather(origins)).to_numpy())
        rows.append(differing[image.take(differing).first_rows()])
    return kept(table, np.unique(np.concatenate(rows)))


def image_keys(table: Table, predictions: bool) -> list[Key]:
    """In the order of the images of the table's side."""
    keys: list[Key] = table.keys(box_columns(table, predictions).image).values.values
    return keys


def _of_piece(opened: Callable[[], Table], predictions: bool, given: BoxFormat | None) -> Outline:
    if not (table := opened()).height:
        return Outline(table.parts[0]._replace(locate=str), Counter(), [], [], [])
    side, keys = read_piece_side(table, predictions, given), image_keys(table, predictions)
    counts = Counter(dict(zip(keys, np.bincount(side.image, minlength=len(keys)).tolist(), strict=True)))
    forms = [(side.box_format, side.score_type)] * bool(len(side.label))
    # Of these the few rows cannot tell.
    misread = [finding for finding in side.findings if finding.code in ("box-format", "angles-unused")]
    surveys = [] if side.scores is None else [Survey.of(np.sort(side.scores))]
    return Outline(_telling_rows(table, predictions), counts, forms, misread, surveys)


def _of_all(predictions: bool, parts: list[Outline]) -> Outline:
    if not (filled := [one for one in parts if one.rows.height]):
        return parts[0]
    counts = Counter[Key]()
    for one in filled:
        counts.update(one.box_counts)
    return Outline(
        _telling_rows(joined([one.rows for one in filled]), predictions),
        counts,
        list(dict.fromkeys(form for one in filled for form in one.forms)),
        list({finding.code: finding for one in filled for finding in one.findings}.values()),
        [survey for one in filled for survey in one.surveys],
    )


def outline_of(pieces: Sequence[Any], predictions: bool, given: BoxFormat | None) -> Outline:
    stated = graphs.shared(given)
    tasks = [graphs.delayed(_of_piece)(piece, predictions, stated) for piece in pieces]
    outline: Outline = graphs.combined(tasks, partial(_of_all, predictions))
    return outline


def side_of(outline: Outline, predictions: bool, given: BoxFormat | None) -> tuple[Side, list[Key]]:
    """It has all images and classes. With the images' keys in the table."""
    # A piece of pixel boxes may look like fractions by chance, but not the other way round.
    box_format, score_type = min(outline.forms, key=lambda form: form[0].relative, default=(given or XYXY, "float64"))
    table = Table([outline.rows])
    side = read_piece_side(table, predictions, box_format).noting(outline.findings)
    return replace(side, score_type=score_type, is_ordered=False), image_keys(table, predictions)
