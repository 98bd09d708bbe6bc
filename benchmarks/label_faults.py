"""How well likely faults in the labels are found: python benchmarks/label_faults.py TRUTH.json PREDICTIONS.json

Some labels of a COCO file are dropped, given another class, or repeated. Faults that the file had before count
against us, although some are real.
"""

import json
import sys
import warnings
from pathlib import Path

import numpy as np

import hitmiss as hm

SHARE = 0.03  # for each kind


def spoiled(truth, rng):
    """With the kind, image and xyxy of each fault."""
    names = {one["id"]: one.get("file_name") or one["id"] for one in truth["images"]}
    classes, annotations, planted = [one["id"] for one in truth["categories"]], [], []
    for one in truth["annotations"]:
        kind = ["missing", "wrong_class", "repeated", None][
            min(int(rng.random() / SHARE), 3) if not one.get("iscrowd") else 3
        ]
        x, y, width, height = one["bbox"]
        other = int(rng.choice([key for key in classes if key != one["category_id"]]))
        near = one | {"bbox": [x + 0.01 * width, y, width, height]}
        annotations += {"missing": [], "wrong_class": [one | {"category_id": other}], "repeated": [one, near]}.get(
            kind, [one]
        )
        planted += [(kind, names[one["image_id"]], (x, y, x + width, y + height))] * bool(kind)
    return truth | {"annotations": [one | {"id": number} for number, one in enumerate(annotations, 1)]}, planted


def measure(truth, predictions, seed=0):
    """For each kind: how many were planted, how many listed, and how many of those are planted ones."""
    truth, planted = spoiled(truth, np.random.default_rng(seed))
    with warnings.catch_warnings(action="ignore"):
        listed = hm.errors(hm.detection(truth, predictions), most=10**6).label_faults
    counts = {}
    for kind in ("missing", "wrong_class", "repeated"):
        real, ours = [one for one in planted if one[0] == kind], [one for one in listed if one.fault == kind]
        right = sum(any(image == one.image and hm.iou(box, one.box) >= 0.5 for _, image, box in real) for one in ours)
        counts[kind] = len(real), len(ours), right
    return counts


if __name__ == "__main__":
    for kind, (planted, listed, right) in measure(json.loads(Path(sys.argv[1]).read_bytes()), sys.argv[2]).items():
        print(f"{kind}: {right} of {planted} planted faults are among the {listed} listed")
