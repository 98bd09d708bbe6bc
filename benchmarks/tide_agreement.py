"""Sets hitmiss's error analysis beside tidecv's: python benchmarks/tide_agreement.py [TRUTH PREDICTIONS]

Needs `pip install tidecv`. Without COCO files it generates 500 images, once with crowds and once without.
"""

import json
import sys
import warnings
from pathlib import Path

from tidecv import TIDE, Data
from workloads import coco_documents

import hitmiss as hm

NAMES = {
    "Cls": "wrong_class",
    "Loc": "localisation",
    "Both": "both",
    "Dupe": "duplicate",
    "Bkg": "background",
    "Miss": "missed",
}


def compare(title, truth, predictions):
    objects, found = Data("truth"), Data("found")
    for image in truth["images"]:
        objects.add_image(image["id"], "")
    for one in truth["annotations"]:
        (objects.add_ignore_region if one.get("iscrowd") else objects.add_ground_truth)(
            one["image_id"], one["category_id"], one["bbox"]
        )
    for one in predictions:
        found.add_detection(one["image_id"], one["category_id"], one["score"], one["bbox"])
    run = TIDE().evaluate(objects, found, mode=TIDE.BOX)
    ours = hm.errors(hm.detection(truth, predictions))
    print(
        f"\n{title}: mAP50 {ours.ap:.4f}, tidecv {run.ap / 100:.4f}\n\n| Kind | Count | tidecv | Gain | tidecv "
        "|\n|---|--:|--:|--:|--:|"
    )
    for kind, gain in run.fix_main_errors().items():
        own = ours.kinds[NAMES[kind.short_name]]
        print(
            f"| {NAMES[kind.short_name]} | {own.errors:,} | {len(run.error_dict[kind]):,} | {own.ap_gain:.4f} | "
            f"{gain / 100:.4f} |"
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    if len(sys.argv) == 3:
        compare(sys.argv[2], *(json.loads(Path(path).read_text()) for path in sys.argv[1:]))
    else:
        truth, predictions = coco_documents(images=500, classes=20, digits=False)
        compare("With crowds", truth, predictions)
        compare("Without", truth | {"annotations": [one | {"iscrowd": 0} for one in truth["annotations"]]}, predictions)
