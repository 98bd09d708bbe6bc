"""Label Studio's tasks, with the labels as their annotation and the model's suggestions as their prediction."""

import cmath
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import quote
from xml.etree import ElementTree

import numpy as np

from hitmiss.core.arrays import Floats
from hitmiss.core.wording import printable
from hitmiss.present.outlines import outline_of
from hitmiss.present.relabelling.regions import Doubted, Region

_PER_CENT, _MASK_SAMPLES = 100, 512


def _is_hole(ring: Floats) -> bool:
    """Holes are traced the other way round."""
    following = np.roll(ring, -1, axis=0)
    return bool(ring[:, 0] @ following[:, 1] <= following[:, 0] @ ring[:, 1])


def _rectangle(region: Region, size: Floats) -> dict[str, float]:
    """Label Studio turns a rectangle about its first corner, and refuses numbers over 100."""
    left, top, width, height, angle = region.rectangle()
    if not angle:
        corner, far = np.clip([[left, top], [left + width, top + height]], 0, size)
        ways = [(*corner, *(far - corner), 0)]
    else:
        centre, ways = complex(left + width / 2, top + height / 2), []
        for turn, sides in zip(angle + 90 * np.arange(4), [(width, height), (height, width)] * 2, strict=True):
            first = centre - complex(*sides) / 2 * cmath.rect(1, math.radians(turn))
            ways.append((first.real, first.imag, *sides, turn % 360))
    scaled = [np.multiply(way, [*np.tile(_PER_CENT / size, 2), 1]).round(6).tolist() for way in ways]
    best = min(scaled, key=lambda way: max(_PER_CENT, *way[:4]))
    return dict(zip(("x", "y", "width", "height", "rotation"), best, strict=True))


def _values(region: Region, image: Doubted, keypoints: Sequence[str]) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Each result's control, its type and its value."""
    size, labels = np.array([image.width, image.height], np.float64), [printable(region.label)]

    def in_per_cent(points: Floats) -> Any:
        return (points * _PER_CENT / size).clip(0, _PER_CENT).round(4).tolist()

    if region.boxes.geometry.name == "mask":
        for ring in outline_of(region.boxes, 0, _MASK_SAMPLES).rings:
            if not _is_hole(ring):
                yield "label", "polygonlabels", {"points": in_per_cent(ring), "closed": True, "polygonlabels": labels}
        return
    yield "label", "rectanglelabels", {**_rectangle(region, size), "rectanglelabels": labels}
    for name, point in zip(keypoints, getattr(region.boxes.shapes, "points", [()])[0], strict=True):
        if point[2] > 0:
            x, y = in_per_cent(point[:2])
            yield "keypoint", "keypointlabels", {"x": x, "y": y, "width": 0.5, "keypointlabels": [name]}


def _results(regions: Sequence[Region], image: Doubted, keypoints: Sequence[str], prefix: str) -> list[dict[str, Any]]:
    results = []
    for number, region in enumerate(regions):
        remark = region.fault.replace("_", " ") + f": {region.suggested}?" * bool(region.suggested)
        for part, (control, kind, value) in enumerate(_values(region, image, keypoints)):
            result = {
                "id": f"{prefix}{number}_{part}",
                "type": kind,
                "from_name": control,
                "to_name": "image",
                "original_width": image.width,
                "original_height": image.height,
                "image_rotation": 0,
                "value": value,
            }
            result |= {"parentID": f"{prefix}{number}_0"} if part else {}
            result |= {"meta": {"text": [remark]}} if remark else {}
            results.append(result | ({"score": region.score} if prefix == "suggested" else {}))
    return results


def task(image: Doubted, keypoints: Sequence[str]) -> dict[str, Any]:
    faults = Counter(one.fault for one in image.labels if one.fault)
    faults.update(one.fault for one in image.suggestions if one.fault == "missing")
    is_remote = image.name.startswith(("http://", "https://", "s3://", "gs://"))
    data = {
        "image": image.name if is_remote else f"/data/local-files/?d={quote(image.address, errors='surrogateescape')}",
        "faults": ", ".join(f"{count} {fault.replace('_', ' ')}" for fault, count in faults.items()),
    }
    suggested = {"model_version": "hitmiss", "result": _results(image.suggestions, image, keypoints, "suggested")}
    return {
        "data": data,
        "annotations": [{"result": _results(image.labels, image, keypoints, "label")}],
        "predictions": [suggested] * bool(image.suggestions),
    }


def interface(classes: Sequence[str], keypoints: Sequence[str], is_masks: bool) -> str:
    """The labelling interface that the tasks fit."""
    view = ElementTree.Element("View")
    ElementTree.SubElement(view, "Header", value="$faults")
    ElementTree.SubElement(view, "Image", name="image", value="$image", zoomControl="true")
    controls = [("PolygonLabels" if is_masks else "RectangleLabels", "label", classes)]
    for tag, name, labels in controls + [("KeyPointLabels", "keypoint", keypoints)] * bool(keypoints):
        control = ElementTree.SubElement(view, tag, name=name, toName="image")
        control.extend(ElementTree.Element("Label", value=printable(label)) for label in labels)
    ElementTree.indent(view)
    return ElementTree.tostring(view, "unicode")
