"""A COCO file as CVAT imports it, with the faults as attributes, and the labels that its task needs."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hitmiss.present.outlines import LIMBS, PERSON_KEYPOINTS
from hitmiss.present.relabelling.regions import Doubted, Region
from hitmiss.tasks.detection.geometry.keypoints import Keypoints
from hitmiss.tasks.detection.geometry.masks import Masks
from hitmiss.tasks.detection.label_faults import FAULTS


def _annotation(region: Region) -> dict[str, Any]:
    *box, angle = region.rectangle()
    attributes: dict[str, object] = {"fault": region.fault or "none", "suggested": region.suggested}
    found = {
        "bbox": box,
        "area": box[2] * box[3],
        "iscrowd": int(region.is_crowd),
        "segmentation": [],
        "attributes": attributes | ({"rotation": angle} if angle else {}),
    }
    shapes = region.boxes.shapes
    if isinstance(shapes, Masks):
        masks = shapes.whole or shapes
        runs = np.diff(masks.edges(0), prepend=0, append=masks.sizes[0].prod())
        found |= {
            "segmentation": {"size": masks.sizes[0].tolist(), "counts": runs.tolist()},
            "area": float(masks.pixels[0]),
        }
    if isinstance(shapes, Keypoints):
        # A prediction's third number is a score, and not a visibility.
        third = shapes.points[0, :, 2]
        flags = 2 * (third > 0) if region.fault == "missing" else third.astype(int)
        points = [
            number
            for (x, y, _), flag in zip(shapes.points[0].tolist(), flags.tolist(), strict=True)
            for number in (x, y, flag)
        ]
        found |= {"keypoints": points, "num_keypoints": int(np.count_nonzero(flags)), "area": float(shapes.areas[0])}
    return found | ({} if region.score is None else {"score": region.score})


def coco(images: Sequence[Doubted], classes: Sequence[str], keypoints: Sequence[str]) -> dict[str, Any]:
    """Each image has its labels as they are, and one for each that seems to be missing."""
    ids, annotations = {name: number for number, name in enumerate(classes, 1)}, list[dict[str, Any]]()
    for number, image in enumerate(images, 1):
        for region in (*image.labels, *(one for one in image.suggestions if one.fault == "missing")):
            place = {"id": len(annotations) + 1, "image_id": number, "category_id": ids[region.label]}
            annotations.append(place | _annotation(region))
    limbs = [[first + 1, second + 1] for first, second in LIMBS] if len(keypoints) == PERSON_KEYPOINTS else []
    skeleton = {"keypoints": keypoints, "skeleton": limbs} if keypoints else {}
    return {
        "info": {"description": "Images with likely faults in their labels"},
        "licenses": [],
        "images": [
            {"id": number, "file_name": one.name, "width": one.width, "height": one.height}
            for number, one in enumerate(images, 1)
        ],
        "categories": [{"id": number, "name": name, "supercategory": "", **skeleton} for name, number in ids.items()],
        "annotations": annotations,
    }


def labels(classes: Sequence[str], keypoints: Sequence[str]) -> list[dict[str, Any]]:
    """For the Raw tab of CVAT's label editor. CVAT drops the attributes that a task does not declare."""
    attributes = [
        {
            "name": "fault",
            "input_type": "select",
            "mutable": False,
            "values": ["none", *FAULTS],
            "default_value": "none",
        },
        {"name": "suggested", "input_type": "text", "mutable": False, "values": [""], "default_value": ""},
    ]
    nodes = (
        f'<circle r="1.5" cx="50" cy="{100 * number / (len(keypoints) + 1):.1f}" data-type="element node" '
        f'data-element-id="{number}" data-node-id="{number}" data-label-name="{name}"></circle>'
        for number, name in enumerate(keypoints, 1)
    )
    parts = [{"name": name, "type": "points", "attributes": []} for name in keypoints]
    kind = {"type": "skeleton", "sublabels": parts, "svg": "".join(nodes)} if keypoints else {"type": "any"}
    return [{"name": name, "attributes": attributes, **kind} for name in classes]
