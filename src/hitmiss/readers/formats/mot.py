"""MOTChallenge's files, one for each video: a frame, a track, a box, a score or a mark, and perhaps a class."""

import os
import re
from dataclasses import replace

import numpy as np

from hitmiss.core.arrays import Array, Mask, Rows
from hitmiss.core.errors import InputError
from hitmiss.core.findings import note
from hitmiss.core.keys import key_integers
from hitmiss.readers import files
from hitmiss.readers.formats.source import Source
from hitmiss.readers.formats.text import refuse_counts
from hitmiss.readers.formats.text_rows import read_rows
from hitmiss.readers.side import NO_CLASSES, Classes, Fields, Side
from hitmiss.tasks.detection.dataset import EXCUSED, Images
from hitmiss.tasks.detection.geometry.boxes import XYWH

# Marked 0, these are people of some kind, on whom a prediction is no mistake: a pedestrian, one on a vehicle, a static
# one, a distractor and a reflection. Others, such as cars and occluders, are background.
_EXCUSING = (-1, 1, 2, 7, 8, 12)
_MOST_FRAMES = 1_000_000


def _own_files(source: Source) -> Source:
    """A tracker's output is often saved beside `gt.txt`, and looks just like it."""
    own = [path for path in source.paths if (os.path.basename(path).lower() == "gt.txt") != source.is_predictions]
    if not 0 < len(own) < len(source.paths):
        return source
    others = [path for path in source.paths if path not in own]
    return replace(source, members=own, findings=tuple(files.left_out(source.path, others, lambda _: False, "")))


def read_sequences(source: Source) -> list[Side]:
    own = _own_files(source)
    return [side.noting(own.findings) for side in _read(own)]


def _read(source: Source) -> list[Side]:
    rows = read_rows(source.paths, source.options.encoding, usual_count=9)
    refuse_counts(rows, rows.counts != rows.counts[0], f"a frame and {rows.counts[0]} numbers, as on the first line")
    if faulty := [code for code, head in enumerate(rows.heads.values) if not isinstance(head, int) or head < 0]:
        raise InputError(f"{rows.locate(rows.heads.first_row(faulty[0]))}: a line starts with its frame's number.")
    numbers = rows.columns(int(rows.counts[0]))
    marks = np.ascontiguousarray(numbers[:, 5])
    # In the older files, which have ten columns, a place in the world stands here.
    has_kinds = numbers.shape[1] > 6 and (numbers[:, 6] % 1 == 0).all() and numbers[:, 6].min() >= 0
    kinds = numbers[:, 6].astype(np.int64) if has_kinds else np.full(len(marks), -1)
    images, image = _frames(source, np.array(rows.heads.values, np.int64)[rows.heads.codes], rows.file)
    side = Side(
        name=source.name,
        locate=rows.locate,
        images=images,
        image=image,
        classes=NO_CLASSES,
        label=np.zeros(len(marks), np.int32),
        coordinates=np.ascontiguousarray(numbers[:, 1:5]),
        box_format=XYWH,
        has_image_ids=len(source.paths) == 1,
        lists_images=False,
        has_classes=False,
        numbers_frames=True,
        fields=Fields.of(
            lambda: [dict(zip(("class", "visibility"), row, strict=False)) for row in numbers[:, 6:].tolist()]
        ),
    )
    if source.is_predictions:
        side = replace(side, scores=marks)
        assert source.truth is not None
        if 0 in rows.heads.values:
            _check_first_frame(source.truth, source.name)
        has_classes = len(np.unique(kinds)) > 1 or (has_kinds and source.truth.has_classes)
        return source.as_stated(_with_classes(side, kinds, None) if has_classes else side)
    if not np.isin(marks, (-1, 0, 1)).all():
        raise InputError(f"{source.name} has scores. The truth comes first, then the predictions.")
    return source.as_stated(_truth(side, marks != 0, kinds, source))


def _check_first_frame(truth: Side, name: str) -> None:
    if (
        truth.numbers_frames
        and 0 not in truth.images.ids
        and not any(str(one).endswith("000000.jpg") for one in truth.images.names)
    ):
        raise InputError(
            f"{name} counts its frames from 0, but {truth.name} from 1, as MOTChallenge does. Add 1 to each."
        )


def _truth(side: Side, counts: Mask, kinds: Array, source: Source) -> Side:
    side = replace(side, flags=~counts * np.uint8(EXCUSED))
    # CVAT lists its classes beside the file.
    name_list = os.path.join(os.path.dirname(source.paths[0]), "labels.txt")
    names = files.read_lines(name_list, source.options.encoding) if os.path.isfile(name_list) else None
    if names or len(np.unique(kinds[counts])) > 1:
        return _with_classes(side, kinds, names)
    kept = counts | np.isin(kinds, _EXCUSING) | np.isin(kinds, kinds[counts][:1])
    message = (
        f"Of the rows in {side.name} that are marked 0, {np.count_nonzero(kept & ~counts):,} need not be found, and "
        f"{np.count_nonzero(~kept):,} of vehicles and other things are left out."
    )
    return side.take(kept).noting(
        []
        if counts.all()
        else [
            note(
                "rows-ignored",
                message,
                "mot",
                name=side.name,
                excused=int(np.count_nonzero(kept & ~counts)),
                count=int(np.count_nonzero(~kept)),
            )
        ]
    )


def _with_classes(side: Side, kinds: Array, names: list[str] | None) -> Side:
    label, numbers = key_integers(kinds)
    named = dict(enumerate(names or (), 1))
    classes = Classes(numbers, [named.get(int(number), str(number)) for number in numbers] if names else None)
    return replace(side, classes=classes, label=label.astype(np.int32), has_classes=True)


def _frames(source: Source, frames: Array, file: Rows) -> tuple[Images, Rows]:
    """Named as the pictures are. The truth has the frames without objects too."""
    parts, image, start = [], np.empty(len(frames), np.int32), 0
    for place, path in enumerate(source.paths):
        is_inside = os.path.basename(path) in ("gt.txt", "det.txt")
        folder = os.path.dirname(os.path.dirname(os.path.abspath(path))) if is_inside else path[:-4]
        facts, used = _facts(os.path.join(folder, "seqinfo.ini"), source), frames[file == place]
        last = max(facts.get("seqlength", 0), used.max(initial=0))
        listed = np.union1d(used, np.arange(1, last + 1 if last < _MOST_FRAMES and not source.is_predictions else 1))
        image[file == place] = start + np.searchsorted(listed, used)
        video = os.path.basename(folder)
        prefix = f"{video}/" * (len(source.paths) > 1 or bool(source.truth and _has_video(source.truth, video)))
        names = [f"{prefix}{number:06}.jpg" for number in listed.tolist()]
        sizes = np.tile([facts.get("imwidth", 0.0), facts.get("imheight", 0.0)], (len(names), 1))
        parts.append(
            Images.of(
                names if prefix else listed.tolist(), names, sizes, [{"video": video} if prefix else {}] * len(names)
            )
        )
        start += len(names)
    return Images.joined(parts), image


def _has_video(truth: Side, video: str) -> bool:
    return any(fields.get("video") == video for fields in truth.images.fields)


def _facts(path: str, source: Source) -> dict[str, int]:
    text = files.read_text(path, source.options.encoding) if os.path.isfile(path) else ""
    return {key.lower(): int(value) for key, value in re.findall(r"(?m)^(\w+)\s*=\s*(\d{1,9})\s*$", text)}
