"""Folders of text files: YOLO labels and plain text."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import NoReturn

import numpy as np

from hitmiss.core.arrays import Array, Floats
from hitmiss.core.errors import InputError
from hitmiss.core.findings import Finding, note
from hitmiss.core.image_names import without_image_suffix
from hitmiss.core.keys import canonical
from hitmiss.core.wording import counted
from hitmiss.readers import files
from hitmiss.readers.detection_options import ReadingOptions
from hitmiss.readers.formats import text_doubts
from hitmiss.readers.formats.pose import pose_of, with_keypoints, without_keypoints
from hitmiss.readers.formats.source import Source
from hitmiss.readers.formats.text_rows import TextRows, read_rows
from hitmiss.readers.side import Classes, Pose, Side, look_like_fractions
from hitmiss.tasks.detection.dataset import DIFFICULT, Images
from hitmiss.tasks.detection.geometry.boxes import USUAL_LAYOUTS, XYXY, YOLO, BoxFormat, check_finite
from hitmiss.tasks.detection.geometry.shapes import Geometry, Outlines

_FEWEST_POLYGON_NUMBERS = 6
_YOLO_RUNS = "With Ultralytics, save them with save_conf=True beside save_txt=True."


def open_layouts(side: Side, given: BoxFormat | None) -> list[Side]:
    """A side for each layout that the boxes may be in."""
    if given is not None or not len(side.label):
        return [replace(side, box_format=given or side.box_format)]
    relative = look_like_fractions(side.coordinates)
    return [replace(side, box_format=BoxFormat(layout, relative), presumed=False) for layout in USUAL_LAYOUTS]


def side_of_rows(origin: str, rows: TextRows, images: Images, coordinates: Floats) -> Side:
    check_finite(coordinates, rows.locate)
    for code, head in enumerate(rows.heads.values):
        if isinstance(head, float) or head == "":
            raise InputError(
                f"{rows.locate(rows.heads.first_row(code))}: a line starts with its class, not {head or 'NaN'}."
            )
    classes = Classes.of(rows.heads.values)
    return Side(
        name=files.shown_path(origin),
        locate=rows.locate,
        images=images,
        image=rows.file,
        classes=classes,
        label=rows.heads.codes.astype(np.int32),
        coordinates=coordinates,
        box_format=YOLO if classes.ids and look_like_fractions(coordinates) else XYXY,
        lists_images=False,
        findings=tuple(text_doubts.numbers_in_names(rows)),
    )


def images_of(paths: Sequence[str], origin: str) -> Images:
    """Label files in folders below `origin` keep those folders in their names."""
    skip = len(os.path.join(origin, "")) if all(path.startswith(os.path.join(origin, "")) for path in paths) else 0
    stems = [path[skip:-4] if skip else os.path.basename(path)[:-4] for path in paths]
    return Images.of([canonical(without_image_suffix(stem)) for stem in stems])


def _polygons(rows: TextRows, counts: Array) -> Outlines:
    """The first `counts` numbers of a row are a box, or a polygon's points."""
    lengths = np.where(counts > 4, counts, 0)
    is_point = np.tile([True, False], len(counts)).repeat(np.column_stack([lengths, rows.counts - lengths]).reshape(-1))
    return Outlines.of_lists(lengths, rows.numbers[is_point])


def _side_of_shapes(origin: str, rows: TextRows, images: Images, counts: Array, geometry: Geometry) -> Side:
    """With the box around each polygon, as a centre and sides."""
    boxes: Floats = rows.numbers[(np.cumsum(rows.counts) - rows.counts)[:, None] + np.arange(4)]
    if geometry.reads_polygons and not geometry.reads_boxes:
        refuse_counts(rows, ~_is_polygon(counts), "a polygon of three or more points", "Boxes are no masks.")
    if not (counts > 4).any():
        return side_of_rows(origin, rows, images, boxes)
    polygons = _polygons(rows, counts)
    starts = (np.cumsum(polygons.list_lengths) - polygons.list_lengths) // 2
    low, high = (extreme.reduceat(polygons.points.reshape(-1, 2), starts) for extreme in (np.minimum, np.maximum))
    boxes[counts > 4] = np.hstack([(low + high) / 2, high - low])
    side = side_of_rows(origin, rows, images, boxes)
    return replace(side, outlines=polygons, outlines_are_fractions=True, has_polygons=True)


def refuse_counts(rows: TextRows, faulty: Array, expected: str, hint: str = "") -> None:
    if faulty.any():
        row = int(faulty.argmax())
        raise InputError(
            f"{rows.locate(row)}: expected {expected}, but found {rows.counts[row]} numbers. {hint}".strip()
        )


def _is_polygon(counts: Array) -> Array:
    return np.asarray((counts >= _FEWEST_POLYGON_NUMBERS) & (counts % 2 == 0))


def read_text(source: Source) -> list[Side]:
    if source.truth is None:
        sides = read_text_truth(source.paths, source.path, source.options)
        return [side.noting(text_doubts.one_image(side)) for side in sides]
    if source.members is None:
        text_doubts.check_is_of_an_image(source.path, images_of(source.paths, source.path), source.truth)
    return _read_predictions(source.paths, source.path, source.options, source.truth)


def read_text_truth(paths: Sequence[str], origin: str, options: ReadingOptions, pose: Pose | None = None) -> list[Side]:
    """`pose` is what the data set declares."""
    rows = read_rows(paths, options.encoding, usual_count=4)
    if pose is not None and (rows.counts > 4).any():
        refuse_counts(rows, rows.counts != pose.length, f"a box and kpt_shape's {pose.points} keypoints", "Mend it.")
    else:
        pose = pose_of(rows, False, options.geometry.takes_sigmas)
    sides = _truth_of(without_keypoints(rows, False) if pose else rows, paths, origin, options)
    sides = [replace(side, corrupt=_corrupt(side, rows, pose)) if side.counts_from_zero else side for side in sides]
    return [with_keypoints(side, rows, pose, options.geometry) if pose else side for side in sides]


def _corrupt(side: Side, rows: TextRows, pose: Pose | None) -> list[int]:
    """Ultralytics checks a polygon's box, and not its points."""
    numbers = side.coordinates if pose is None else rows.columns(pose.length)
    if pose and pose.per_point == 3:
        numbers = np.delete(numbers, np.s_[6::3], axis=1)
    outside = rows.file[(np.abs(numbers - 0.5) > 0.51).any(axis=1)]
    mixed = np.intersect1d(rows.file[rows.counts == 4], rows.file[rows.counts > 5])
    return sorted({*outside.tolist(), *mixed.tolist()})


def _predicted_pose(rows: TextRows, truth: Side, geometry: Geometry) -> Pose | None:
    """The truth's keypoints tell exactly whether a score follows these; without them the lines' shape has to."""
    known = [truth.pose] if truth.pose else []
    if not known and geometry.takes_sigmas and truth.outlines is not None and len(truth.outlines.list_lengths):
        known = [Pose(int(truth.outlines.list_lengths[0]) // 3, per_point) for per_point in (3, 2)]
    for pose in known if len(rows.counts) else ():
        if (rows.counts == pose.length + 1).all():
            return pose
    if pose_of(rows, False) or any(
        len(rows.counts) and (np.abs(rows.counts - pose.length - 1) == 1).all() for pose in known
    ):
        _refuse_unscored(rows)
    return pose_of(rows, True)


def _with_empty_masks(rows: TextRows, geometry: Geometry) -> tuple[TextRows, list[Finding]]:
    """Ultralytics writes a mask of no pixel, or of one, with too few points. Each becomes a polygon without area."""
    is_empty = rows.counts < 4
    if not ((rows.counts > _FEWEST_POLYGON_NUMBERS).any() or (rows.counts == 1).all()):
        refuse_counts(rows, is_empty, "a class, a score and four coordinates", "Mend the line.")
        return rows, []
    is_empty |= (rows.counts == 5) & (geometry.reads_polygons and not geometry.reads_boxes)
    if not is_empty.any():
        return rows, []
    lacking = (_FEWEST_POLYGON_NUMBERS + 1 - rows.counts) * is_empty
    starts, counts = np.cumsum(rows.counts) - rows.counts, rows.counts + lacking
    numbers = np.insert(rows.numbers, starts.repeat(lacking), 0)
    numbers[(np.cumsum(counts) - counts)[is_empty, None] + np.arange(_FEWEST_POLYGON_NUMBERS)] = 0
    text = (
        f"{rows.locate(int(is_empty.argmax()))} has a score but no outline ({counted(int(is_empty.sum()), 'line')} in "
        "all). Each counts as a prediction that finds nothing."
    )
    return rows._replace(numbers=numbers, counts=counts), [note("masks-empty", text, count=int(is_empty.sum()))]


def _read_predictions(paths: Sequence[str], origin: str, options: ReadingOptions, truth: Side) -> list[Side]:
    rows = read_rows(paths, options.encoding, usual_count=5, may_lack_box=True)
    if pose := _predicted_pose(rows, truth, options.geometry):
        sides = _predictions_of(without_keypoints(rows, True), paths, origin, replace(options, score_position="last"))
        return [with_keypoints(side, rows, pose, options.geometry) for side in sides]
    rows, findings = _with_empty_masks(rows, options.geometry)
    return [side.noting(findings) for side in _predictions_of(rows, paths, origin, options)]


def _refuse_unscored(rows: TextRows) -> NoReturn:
    # A line of keypoints may end in a visibility of 2.
    last, highest = rows.numbers[np.cumsum(rows.counts) - 1], 1 if (rows.counts == 6).all() else 2
    if (rows.counts > 5).all() and last.max() > highest and (last % 1 == 0).all():
        raise InputError(f"{rows.locate(0)}: the last number looks like a tracker's id. Remove that column.")
    raise InputError(
        f"{rows.locate(0)}: the scores are missing; a line has only a class and a box. AP ranks predictions "
        f"by their confidence, so it needs them. {_YOLO_RUNS} {text_doubts.advice(True)}"
    )


def _truth_of(rows: TextRows, paths: Sequence[str], origin: str, options: ReadingOptions) -> list[Side]:
    ends = rows.numbers[np.cumsum(rows.counts) - 1]
    # A mark may be a word, or a fifth number that is 0 or 1.
    marked = (rows.counts == 5) & ((ends == 0) | (ends == 1))
    polygons = _is_polygon(rows.counts)
    swapped = "If these are predictions with scores, they come second, after the truth. " * bool(5 in rows.counts)
    hint = swapped + text_doubts.advice(False)
    refuse_counts(rows, ~((rows.counts == 4) | marked | polygons), "a class and four coordinates", hint)
    side = _side_of_shapes(origin, rows, images_of(paths, origin), np.where(polygons, rows.counts, 4), options.geometry)
    side = replace(side, flags=(rows.difficult | (marked & (ends == 1))) * np.uint8(DIFFICULT))
    side = side.noting(text_doubts.joined_lines(rows, 5))
    if side.box_format != YOLO:
        refuse_counts(rows, polygons, "a class and four coordinates", hint)
        return open_layouts(side, options.truth_boxes)
    return [replace(side, box_format=options.truth_boxes or YOLO, counts_from_zero=True)]


def _predictions_of(rows: TextRows, paths: Sequence[str], origin: str, options: ReadingOptions) -> list[Side]:
    unscored = (rows.counts == 4) | _is_polygon(rows.counts)
    if len(unscored) and unscored.all():
        _refuse_unscored(rows)
    refuse_counts(rows, unscored, "a class, a score and four coordinates", f"Is the score missing? {_YOLO_RUNS}")
    images = images_of(paths, origin)
    if (rows.counts != 5).any() or not len(rows.counts):
        if options.score_position == "second" and len(rows.counts):
            raise InputError(f"{rows.locate(0)}: a polygon's score comes last. {text_doubts.advice(True)}")
        side = _side_of_shapes(origin, rows, images, rows.counts - 1, options.geometry)
        side = side.noting(text_doubts.joined_lines(rows, 6))
        refuse_counts(
            rows,
            (rows.counts != 5) & (side.box_format != YOLO),
            "a class, a score and four coordinates",
            text_doubts.advice(True),
        )
        return [replace(side, scores=rows.numbers[np.cumsum(rows.counts) - 1])]

    numbers, sides = rows.columns(5), []
    positions = _score_positions(numbers, rows, options)
    for position in positions:
        last = position == "last"
        side = side_of_rows(origin, rows, images, np.ascontiguousarray(numbers[:, :4] if last else numbers[:, 1:]))
        side = replace(side, scores=np.ascontiguousarray(numbers[:, 4 if last else 0]), score_position=position)
        if last and side.box_format == YOLO and options.boxes in (None, YOLO):
            sides.append(side)
        else:
            sides += open_layouts(side, options.boxes)
    return [replace(side, presumed=side.presumed and side.score_position == positions[0]) for side in sides]


def _score_positions(numbers: Floats, rows: TextRows, options: ReadingOptions) -> list[str]:
    """A score lies between 0 and 1, which tells it from pixels, unless it is in per cent. The usual comes first."""
    if options.score_position:
        return [options.score_position]
    second, last = (not ((column < 0) | (column > 1)).any() for column in (numbers[:, 0], numbers[:, 4]))
    if np.isnan(numbers).any():
        row = int(np.isnan(numbers).any(axis=1).argmax())
        raise InputError(f"{rows.locate(row)}: a score or a coordinate is NaN. Mend or remove the line.")
    fractions_first, fractions_last = look_like_fractions(numbers[:, :4]), look_like_fractions(numbers[:, 1:])
    if fractions_first and not (second and fractions_last):
        return ["last"] if last or not fractions_last else ["second", "last"]
    if fractions_first and last:
        return ["last", "second"]
    if fractions_last and not fractions_first:
        return ["second"]
    return ["second", "last"] if second == last or fractions_first else ["last" if last else "second"]
