"""LabelMe's JSON, a file for each image."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

from hitmiss.core.errors import InputError
from hitmiss.core.findings import note
from hitmiss.core.keys import canonical
from hitmiss.core.wording import counted, folded
from hitmiss.readers import files
from hitmiss.readers.formats.collected import Collected, enclosing, is_set, number_in, shapes_left_out
from hitmiss.readers.formats.source import Source, parsed_json
from hitmiss.readers.side import Side, unknown_format
from hitmiss.tasks.detection.dataset import DIFFICULT

_POLYGONS = ("polygon", "rotation", "oriented_rectangle")
_WITH_AREA = ("rectangle", "circle", "mask", *_POLYGONS)


def read_labelme(source: Source) -> list[Side]:
    collected, passed_over, parts = Collected(), Counter[str](), 0
    unlabelled = 0
    for path in source.paths:
        text = source.text if source.members is None else files.read_text(path, source.options.encoding)
        place, document = files.shown_path(path), parsed_json(text, path)
        if not isinstance(document, dict) or not isinstance(document.get("shapes"), list):
            raise InputError(
                f"{unknown_format(place)} It has no shapes, as a LabelMe file has. If it is a COCO file, name it, not "
                "its folder."
            )
        size = (number_in(document.get("imageWidth")), number_in(document.get("imageHeight")))
        picture = document.get("imagePath")
        collected.add_image(
            place, canonical(files.annotated_stem(path)), picture if isinstance(picture, str) else None, size
        )
        instances: dict[tuple[str, str], int] = {}
        for number, shape in enumerate(document["shapes"], 1):
            try:
                kind = folded(str(shape.get("shape_type") or "polygon"))
                if kind not in _WITH_AREA:
                    passed_over[kind] += 1
                    continue
                # Its own exports leave these out too.
                if shape["label"] in ("__ignore__", "_background_"):
                    unlabelled += 1
                    continue
                label, corners, row = str(shape["label"]), _corners(kind, shape["points"]), len(collected.boxes)
                # As in LabelMe's own export, the outlines of one label and group are the parts of one object.
                if kind != "rectangle" and shape.get("group_id") is not None:
                    row = instances.setdefault((label, str(shape["group_id"])), row)
                if kind in _POLYGONS:
                    xs, ys = ([number_in(point[axis]) for point in shape["points"]] for axis in (0, 1))
                    collected.add_polygon(xs, ys, row)
                if row < len(collected.boxes):
                    both = [*collected.boxes[row], *corners]
                    collected.boxes[row], parts = enclosing(both[::2], both[1::2]), parts + 1
                    continue
                difficult = is_set(shape.get("difficult")) or is_set((shape.get("flags") or {}).get("difficult"))
                collected.describe(shape)
                collected.add_box(number, label, corners, DIFFICULT * difficult)
            except (AttributeError, KeyError, TypeError, ValueError):
                raise InputError(f"{place}, shape {number}: expected a label and a list of points. Mend it.") from None
    name = source.name
    summary = f"In {name}, {counted(parts, 'shape')} joined another of the same label and group_id to make one object."
    grouped = [note("shapes-grouped", summary, name=name, count=parts)] if parts else []
    text = f"Left out of {name}: {counted(unlabelled, 'shape')} labelled __ignore__ or _background_."
    grouped += [note("rows-ignored", text, "labelme", name=name, count=unlabelled)] * bool(unlabelled)
    return source.as_stated(collected.side(name, "shape", findings=[*shapes_left_out(passed_over, name), *grouped]))


def _corners(kind: str, given: Any) -> Sequence[float]:
    """A rectangle's corners come in the order in which they were dragged."""
    points = [(number_in(x), number_in(y)) for x, y in given]
    if kind == "circle":
        (x, y), rim = points
        radius = math.dist((x, y), rim)
        return x - radius, y - radius, x + radius, y + radius
    return enclosing([x for x, _ in points], [y for _, y in points])
