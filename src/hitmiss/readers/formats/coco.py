"""COCO JSON: a data set, or a list of results."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from hitmiss.core.arrays import Floats, Mask, Rows, to_numpy
from hitmiss.core.errors import InputError
from hitmiss.core.findings import Finding, doubt, note
from hitmiss.core.keys import Key, Keyed, canonical
from hitmiss.core.wording import counted, listing, quoted
from hitmiss.readers.detection_options import ReadingOptions
from hitmiss.readers.formats.angles import stated_format, with_angles, with_loose_angles
from hitmiss.readers.formats.coco_records import (
    NO_ID,
    FileText,
    JsonBytes,
    Records,
    Turn,
    Wanted,
    read_records,
    refuse_syntax,
)
from hitmiss.readers.formats.collected import number_in
from hitmiss.readers.formats.source import Source
from hitmiss.readers.side import Classes, Fields, Side, unknown_format
from hitmiss.tasks.detection.dataset import Images
from hitmiss.tasks.detection.geometry.boxes import XYWH, BoxFormat, angle_advice

_OPENING = re.compile(rb"(?:\xef\xbb\xbf)?\s*([\[{])")
_ANNOTATIONS = re.compile(rb'"annotations"\s*:\s*\[')
_HEAD_BYTES = 4096
_NO_FIELDS: dict[str, Any] = {}


def read_file(source: Source) -> list[Side]:
    is_plain = source.options.encoding is None and _OPENING.match(source.head)
    text: JsonBytes = FileText(source.path) if is_plain else b""
    if not _OPENING.match(text[0:_HEAD_BYTES]):
        text = source.text.strip().encode()
    return [read_with_head(text, Wanted(source.name, source.is_predictions, source.options))[0]]


def read_object(source: Source) -> list[Side]:
    """What `json.load` gave, perhaps with arrays and tensors in place of lists and numbers."""
    name = source.name
    try:
        text = json.dumps(
            source.held,
            default=lambda value: (
                value.decode("latin-1") if isinstance(value, bytes) else to_numpy(value, name).tolist()
            ),
            skipkeys=True,
        )
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name}: expected COCO records of numbers, texts and lists ({error}).") from None
    return [read_with_head(text.encode(), Wanted(name, source.is_predictions, source.options))[0]]


def read_with_head(text: JsonBytes, wanted: Wanted) -> tuple[Side, dict[str, Any]]:
    """With what a data set has beside its annotations."""
    name, predictions, _ = wanted
    opening = _OPENING.match(text[0:_HEAD_BYTES])
    if not opening:
        if len(text):
            raise InputError(f"{name} is not JSON: it starts with {quoted(text[0:20].decode(errors='replace'))}.")
        raise InputError(f"{name} is empty." + (" No predictions at all are written []." if predictions else ""))
    if opening[1] == b"{":
        document, records = _read_dataset(text, wanted)
        fields = Fields.of(lambda: _parsed(text[0 : len(text)])["annotations"])
        return _side(wanted, "annotation", records, document, fields), document
    if not predictions:
        start = text[0 : 16 * _HEAD_BYTES]
        if (b'"category_id"' not in start or b'"annotations"' in start) and start.strip(b"[] \t\r\n"):
            raise InputError(f"{unknown_format(name)} It is a list, and COCO's truth is an object.")
        has_scores = b'"score"' in start
        raise InputError(
            f"{name} is a list, as COCO results are, but the truth is an object with images and annotations."
            + " The truth comes first, then the predictions." * has_scores
        )
    records = read_records(text, opening.end(), wanted, "record")
    if text[records.end : len(text)].strip():
        refuse_syntax(text, name)
    return _side(wanted, "record", records, {}, Fields.of(lambda: _parsed(text[0 : len(text)]))), {}


def _parsed(text: bytes) -> Any:
    try:
        return json.loads(text.decode("utf-8-sig"))
    except (ValueError, RecursionError):
        return None


def _up_to_annotations(text: JsonBytes) -> bytes | None:
    """Reads little more than it must, since the annotations are most of the file."""
    size = _HEAD_BYTES
    while not (found := _ANNOTATIONS.search(start := text[0:size])):
        if size >= len(text):
            return None
        size *= 4
    return start[: found.end()]


def _read_dataset(text: JsonBytes, wanted: Wanted) -> tuple[dict[str, Any], Records]:
    """The annotations go straight into columns; only the rest becomes Python objects."""
    name, predictions, _ = wanted
    start = _up_to_annotations(text)
    # What stands before the key closes into a whole object only if the key is at the top level.
    head = start and _parsed(start + b"]}")
    if start and head is not None:
        records = read_records(text, len(start), wanted, "annotation")
        tail = _parsed(b'{"annotations":0' + text[records.end : len(text)])
        if tail is not None and tail["annotations"] == 0:
            return head | tail, records
    if (document := _parsed(text[0 : len(text)])) is None:
        refuse_syntax(text, name)
    annotations = document.get("annotations", None if predictions or "images" not in document else [])
    if not isinstance(annotations, list):
        raise InputError(
            f"{unknown_format(name)} It has no list of annotations, as a COCO file has, but the keys "
            f"{listing(document)}."
        )
    return document, read_records(json.dumps(annotations).encode(), 1, wanted, "annotation")


def _entries(document: dict[str, Any], key: str, name: str) -> dict[Key, dict[str, Any]] | None:
    """The images or the categories, by id; None if the file lists none."""
    entries = document.get(key)
    if not entries:
        return None
    if not isinstance(entries, list):
        raise InputError(f"{name}: {key} must be a list of objects, each with an id.")
    # The loop below takes several times as long, and is needed only for unusual ids.
    by_id: dict[Key, dict[str, Any]] = {
        one["id"]: one for one in entries if type(one) is dict and type(one.get("id")) is int
    }
    if len(by_id) == len(entries):
        return by_id
    by_id = {}
    for number, entry in enumerate(entries, 1):
        given = entry.get("id") if isinstance(entry, dict) else None
        if not isinstance(given, int | float | str) or given != given:
            raise InputError(f"{name}, entry {number:,} of {key}: the id is missing. Give it a number or a text.")
        first = by_id.setdefault(canonical(given), entry)
        title = "file_name" if key == "images" else "name"
        if first is not entry and first.get(title) != entry.get(title):
            raise InputError(
                f"{name}, entry {number:,} of {key}: the id {quoted(given)} stands for both "
                f"{quoted(first.get(title))} and {quoted(entry.get(title))}. Give each its own id."
            )
    return by_id


def _images(entries: dict[Key, dict[str, Any]]) -> Images:
    fields = list(entries.values())
    names = [name if isinstance(name := one.get("file_name") or one.get("coco_url"), str) else None for one in fields]
    given = [[one.get(side) for one in fields] for side in ("width", "height")]
    try:
        sizes: Floats = np.array(given, np.float64).reshape(2, len(fields)).T.copy()
    except (TypeError, ValueError, OverflowError):
        sizes = np.column_stack([list(map(number_in, side)) for side in given])
    return Images.of(list(entries), names, sizes, fields)


def _classes(entries: dict[Key, dict[str, Any]]) -> Classes:
    given = [entry.get("name") for entry in entries.values()]
    if all(name in (None, "") for name in given):
        return Classes(list(entries), None)
    names = [str(key if name in (None, "") else name) for key, name in zip(entries, given, strict=True)]
    uses = Counter(names)
    return Classes(
        list(entries), [f"{name} ({key})" if uses[name] > 1 else name for key, name in zip(entries, names, strict=True)]
    )


def _places(used: Keyed, listed: Sequence[Key]) -> Rows:
    places = {key: place for place, key in enumerate(listed)}
    return used.recoded([places.get(key, -1) for key in used.values])


def _side(wanted: Wanted, noun: str, records: Records, document: dict[str, Any], fields: Fields) -> Side:
    name, predictions, options = wanted
    used = {"images": records.keyed(records.images), "categories": records.keyed(records.classes)}
    listed = {key: _entries(document, key, name) for key in used}
    entries = {key: listed[key] or {} for key in used}
    for key, keyed in used.items():
        if predictions or listed[key] is None:
            entries[key] = entries[key] | dict.fromkeys(
                (value for value in keyed.values if value not in entries[key]), _NO_FIELDS
            )
    image, label = (_places(used[key], list(entries[key])) for key in used)
    images = _images(entries["images"]) if listed["images"] else Images.of(list(entries["images"]))
    if predictions and not listed["images"] and len(records.names):
        # Ultralytics gives each record its file's name, and an id that is only that name's stem.
        by_name = records.keyed(records.names)
        ids = [used["images"].values[code] for code in used["images"].codes[by_name.first_rows()]]
        image, images = by_name.codes, Images.of(ids, [str(value) for value in by_name.values])

    kept: Mask | slice = slice(None)
    findings: list[Finding] = []
    if not predictions:
        findings += _id_findings(name, records)
        for key, places in (("images", image), ("categories", label)):
            if (stray := places < 0).any():
                kept = (image >= 0) & (label >= 0)
                findings.append(_unlisted(name, key, used[key], stray))
    numbers = np.flatnonzero(kept) if isinstance(kept, np.ndarray) else range(len(image))
    areas = None if predictions else np.where(records.values >= 0, records.values, np.nan)[kept]
    if areas is not None and len(areas) and not areas.any():
        findings.append(doubt("areas-zero", f"Every area in {name} is 0, so every object counts as small.", name=name))
    side = Side(
        name=name,
        locate=lambda row: f"{name}, {noun} {numbers[row] + 1:,}",
        images=images,
        image=image[kept],
        classes=_classes(entries["categories"]),
        label=label[kept],
        coordinates=records.boxes[kept],
        box_format=(options.boxes if predictions else options.truth_boxes) or XYWH,
        scores=records.values if predictions else None,
        areas=areas,
        flags=None if predictions else records.flags[kept],
        outlines=records.outlines and (records.outlines if isinstance(kept, slice) else records.outlines.take(kept)),
        frequencies=[str(entry.get("frequency", "")) for entry in entries["categories"].values()],
        fields=fields if isinstance(kept, slice) else fields.take(np.flatnonzero(kept)),
        has_image_ids=True,
        lists_images=listed["images"] is not None,
        may_count_from_one=predictions and listed["categories"] is None,
        findings=tuple(findings),
    )
    has_boxes_matched = options.geometry.is_boxes or options.geometry.reads_boxes
    return (
        _turned(side, records.angles[kept], records.turns, options)
        if len(records.angles) and has_boxes_matched
        else side
    )


def _turned(side: Side, angles: Floats, turns: Turn, options: ReadingOptions) -> Side:
    """`angles` is NaN where a box is upright."""
    turns, stated = turns & ~Turn.CORNERS, stated_format(side, options)
    if len(turns) > 1:
        raise InputError(f"The records of {side.name} give their angles in more than one way. Write all alike.")
    if turns == Turn.NAMED:
        return with_loose_angles(side, np.nan_to_num(angles), options)
    if turns == Turn.ATTRIBUTE:
        return replace(side, angles=np.nan_to_num(angles))
    # Ultralytics' rbox, and Detectron2's five numbers.
    own = BoxFormat("cxcywh", angle="rad" if turns == Turn.RADIANS else "deg-ccw")
    box_format = own if stated is None else stated._replace(angle=stated.angle or own.angle)
    is_plain = np.isnan(angles)
    angles[is_plain] = 0
    if turns == Turn.FIFTH and not (stated and stated.angle):
        advice = angle_advice(side.scores is not None, box_format.layout)
        text = f"The five numbers of a bbox in {side.name} were read as {box_format}, with Detectron2's angle. {advice}"
        side = side.noting([note("angles-read", text, name=side.name, layout=str(box_format))])
    side = with_angles(side, angles, box_format)
    if stated is not None:
        return side
    # Records of four numbers may stand among the others.
    for axis in (0, 1):
        side.coordinates[:, axis] -= np.where(is_plain, 0, side.coordinates[:, axis + 2] / 2)
    return replace(side, box_format=XYWH)


def _unlisted(name: str, key: str, used: Keyed, stray: Mask) -> Finding:
    ids = listing(used.values[code] for code in np.unique(used.codes[stray]).tolist())
    return doubt(
        "unlisted-annotations",
        f"Left out, as pycocotools leaves them: {counted(int(stray.sum()), 'annotation')} in {name} with ids that "
        f"are not among its {key} ({ids}). List those ids to have them count.",
        count=int(stray.sum()),
        name=name,
        field=key,
        ids=ids,
    )


def _id_findings(name: str, records: Records) -> Iterator[Finding]:
    ids = records.names[records.names > NO_ID]
    # Ids that rise from 1, as nearly all do, need no closer look.
    if (np.diff(ids, prepend=0) > 0).all() and ids.min(initial=1) > 0:
        return
    keyed = records.keyed(ids)
    faults = [f"{len(keyed.codes) - len(keyed.values):,} repeated"] if len(keyed.values) < len(keyed.codes) else []
    faults += ["an id 0"] if 0 in keyed.values else []
    if faults:
        yield note(
            "annotation-ids",
            f"The annotation ids in {name} include {' and '.join(faults)}. Ids do not affect hitmiss, but "
            "pycocotools mishandles these, and its number may be lower.",
            name=name,
        )
