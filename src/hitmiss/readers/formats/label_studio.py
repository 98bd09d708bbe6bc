"""Label Studio's tasks. Their annotations are truth, and their predictions a model's."""

import cmath
import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

import numpy as np

from hitmiss.core.errors import InputError
from hitmiss.core.findings import doubt, note
from hitmiss.core.image_names import IMAGE_SUFFIXES, without_image_suffix
from hitmiss.core.keys import canonical
from hitmiss.core.wording import counted, listing
from hitmiss.readers.formats.collected import (
    Collected,
    around_ellipse,
    ellipse_outline,
    enclosing,
    expecting,
    number_in,
    shapes_left_out,
)
from hitmiss.readers.formats.source import Source
from hitmiss.readers.side import NO_CLASSES, Side
from hitmiss.tasks.detection.geometry.boxes import BoxFormat

# An uploaded file's name gets eight random digits in front.
_UPLOADED = re.compile(r"(?:^|/)upload/(?:\d+/)?[0-9a-f]{8}-(.+)")
_PER_CENT = 100


def read_tasks(source: Source) -> list[Side]:
    collected, passed_over = Collected(source.is_predictions), Counter[str]()
    unlabelled, contested = list[str](), list[str]()
    pictures = _by_picture(source)
    if source.is_predictions and not any(versions for _, versions in pictures.values()):
        raise InputError(
            f"The tasks in {source.name} have no predictions. The truth comes first, then the predictions."
        )
    for name, (place, versions) in pictures.items():
        if not versions and not source.is_predictions:
            unlabelled.append(name)
            continue
        with expecting(place, "results with a type and a value, as Label Studio writes them"):
            marked = [one for one in versions if one.get("ground_truth")] or versions
            contested += [name] * (len(marked) > 1)
            latest = max(reversed(marked or [{"result": None}]), key=lambda one: str(one.get("updated_at") or ""))
            _add_picture(collected, place, name, latest, passed_over)
    findings = shapes_left_out(passed_over, source.name)
    if unlabelled:
        message = (
            f"Left out of {source.name}: {counted(len(unlabelled), 'task')} not labelled ({listing(unlabelled, 3)})."
        )
        findings.append(
            note("tasks-left-out", message, name=source.name, count=len(unlabelled), names=listing(unlabelled, 3))
        )
    if contested:
        kind, cure = (
            ("prediction", "Export one model's")
            if source.is_predictions
            else ("annotation", "Mark the right one as ground truth")
        )
        message = f"In {source.name}, {listing(contested, 3)} have more than one {kind}, and the latest counts. {cure}."
        findings.append(doubt("several-annotations", message, name=source.name, names=listing(contested, 3)))
    return source.as_stated(_in_pixels(collected.side(source.name, "region", findings=findings)))


def _by_picture(source: Source) -> dict[str, tuple[str, list[Any]]]:
    """Each picture's place in the input, and its annotations or predictions."""
    pictures: dict[str, tuple[str, list[Any]]] = {}
    for place, record in source.records():
        with expecting(place, "a task with the address of its picture"):
            data, versions = _task(record, source.is_predictions)
            versions = [one for one in versions if not one.get("was_cancelled") and not one.get("skipped")]
            pictures.setdefault(_picture(data), (place, []))[1].extend(versions)
    return pictures


def _task(record: dict[str, Any], predictions: bool) -> tuple[dict[str, Any], list[Any]]:
    if "data" in record:
        keys = ("predictions",) if predictions else ("annotations", "completions")
        return record["data"], [one for key in keys for one in record.get(key) or () if isinstance(one, dict)]
    if "task" in record:
        # Storage in a cloud gets a file for each annotation.
        return record["task"]["data"], [] if predictions else [record]
    # JSON-MIN has the values of the results beside the data.
    values = [one for field in record.values() if isinstance(field, list) for one in field if isinstance(one, dict)]
    results = [{**value, "id": number, "value": value} for number, value in enumerate(values)]
    return record, [] if predictions else [{**record, "result": results}]


def _picture(data: dict[str, Any]) -> str:
    texts = [text for text in (data.get("image"), *data.values()) if isinstance(text, str)]
    # A file that is served from a local folder is named in the query.
    paths = [
        parse_qs(urlsplit(text).query).get("d", [unquote(urlsplit(text).path)])[0] if "/" in text else text
        for text in texts
    ]
    return next((path for path in paths if path.lower().endswith(IMAGE_SUFFIXES)), paths[0])


def _add_picture(collected: Collected, place: str, path: str, version: Any, passed_over: Counter[str]) -> None:
    # A region's labels may be a result of their own, under the same id.
    regions: dict[object, dict[str, Any]] = {}
    for number, result in enumerate(version["result"] or ()):
        key = (result.get("id", number), *(str(result.get("value", {}).get(name)) for name in ("x", "y", "points")))
        regions.setdefault(key, {}).update(result | result.get("value", {}))
    sizes = [
        (number_in(one["original_width"]), number_in(one["original_height"]))
        for one in regions.values()
        if "original_width" in one
    ]
    size, uploaded = next(iter(sizes), (math.nan, math.nan)), _UPLOADED.search(path)
    collected.add_image(place, canonical(without_image_suffix(path)), uploaded[1] if uploaded else path, size)
    for number, region in enumerate(regions.values(), 1):
        labels = [name for key, names in region.items() if key.endswith("labels") for name in names]
        if (shape := _shape(region, size, f"{place}, region {number}")) is None:
            passed_over.update([str(region.get("type"))] * ("x" in region or "rle" in region or "sequence" in region))
            continue
        for label in labels or NO_CLASSES.keys:
            collected.add_box(
                number, str(label), shape[0], angle=shape[1], score=region.get("score", version.get("score"))
            )
            collected.add_polygon(*_ellipse(region, size) if "radiusX" in region else _points(region))


def _ellipse(region: dict[str, Any], size: tuple[float, float]) -> tuple[list[float], list[float]]:
    x, y, across, down, angle = (
        number_in(region.get(key) or 0) for key in ("x", "y", "radiusX", "radiusY", "rotation")
    )
    stretch = size[1] / size[0] if angle else 1
    xs, ys = ellipse_outline((x, y * stretch), (across, down * stretch), angle)
    return xs, [one / stretch for one in ys]


def _points(region: dict[str, Any]) -> tuple[list[float], list[float]]:
    points = region.get("points", ())
    return [number_in(point[0]) for point in points], [number_in(point[1]) for point in points]


def _shape(region: dict[str, Any], size: tuple[float, float], place: str) -> tuple[Sequence[float], float] | None:
    """The corners in per cent, and the angle about their centre; None for what has no area."""
    if "points" in region:
        return enclosing(*_points(region)), 0
    if "height" not in region and "radiusX" not in region:
        return None
    x, y, angle = number_in(region["x"]), number_in(region["y"]), number_in(region.get("rotation") or 0)
    if angle and math.isnan(size[0]):
        raise InputError(f"{place} is rotated, which needs the original_width and original_height. Add them.")
    # Per cent down are turned into per cent across, in which a rotation keeps its shape.
    stretch = size[1] / size[0] if angle else 1
    if "radiusX" in region:
        radii = number_in(region["radiusX"]), number_in(region["radiusY"]) * stretch
        left, top, right, bottom = around_ellipse((x, y * stretch), radii, angle)
        return (left, top / stretch, right, bottom / stretch), 0
    width, height = number_in(region["width"]), number_in(region["height"])
    if angle:
        # It turns about its top-left corner.
        centre = complex(x, y * stretch) + complex(width, height * stretch) / 2 * cmath.rect(1, math.radians(angle))
        x, y = centre.real - width / 2, centre.imag / stretch - height / 2
    return (x, y, x + width, y + height), angle


def _in_pixels(side: Side) -> Side:
    """Or in fractions, where a size is lacking."""
    sizes = side.images.sizes[side.image]
    if not np.isnan(sizes).any():
        outlines = side.outlines and side.outlines.scaled(sizes / _PER_CENT)
        return replace(side, coordinates=side.coordinates * np.tile(sizes, 2) / _PER_CENT, outlines=outlines)
    if side.angles is not None:
        raise InputError(f"{side.locate(int(np.isnan(sizes[:, 0]).argmax()))}: original_width is missing. Add it.")
    outlines = side.outlines and side.outlines.scaled(np.full_like(sizes, 1 / _PER_CENT))
    return replace(
        side,
        coordinates=side.coordinates / _PER_CENT,
        box_format=BoxFormat("xyxy", relative=True),
        outlines=outlines,
        outlines_are_fractions=True,
    )
