"""Detection numbers from pycocotools, and from plain loops written straight from the definitions."""

import contextlib
import copy
import io

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

TWELVE = "map map50 map75 map_small map_medium map_large mar1 mar10 mar100 mar_small mar_medium mar_large".split()


def coco_objects(truth, predictions):
    with contextlib.redirect_stdout(io.StringIO()):
        loaded = COCO()
        loaded.dataset = copy.deepcopy(truth) | {"info": {}}
        loaded.createIndex()
        return loaded, loaded.loadRes(copy.deepcopy(predictions))


def pycocotools_run(truth, predictions, kind="bbox", **params):
    run = COCOeval(*coco_objects(truth, predictions), kind)
    for name, value in params.items():
        setattr(run.params, name, value)
    with contextlib.redirect_stdout(io.StringIO()):
        run.evaluate()
        run.accumulate()
        run.summarize()
    return run


def twelve_numbers(truth, predictions, kind="bbox"):
    stats = pycocotools_run(truth, predictions, kind).stats
    return dict(zip(TWELVE, np.where(stats < 0, np.nan, stats), strict=True))


def overlap(a, b, padding=0, over_own_area=False):
    width = min(a[0] + a[2], b[0] + b[2]) - max(a[0], b[0]) + padding
    height = min(a[1] + a[3], b[1] + b[3]) - max(a[1], b[1]) + padding
    if width <= 0 or height <= 0:
        return 0
    own, other = (
        (box[0] + box[2] - box[0] + 1) * (box[1] + box[3] - box[1] + 1) if padding else box[2] * box[3]
        for box in (a, b)
    )
    return width * height / (own if over_own_area else own + other - width * height)


def envelope_area(hits, positives, levels=None):
    found = np.cumsum(hits)
    precision, recall = found / np.arange(1, len(hits) + 1), found / positives
    if levels is not None:
        return np.mean([max(precision[recall >= level], default=0) for level in np.linspace(0, 1, levels)])
    return sum(max(precision[place:]) / positives for place, hit in enumerate(hits) if hit)


def in_rank_order(predictions, category):
    own = [one for one in predictions if one["category_id"] == category]
    return sorted(own, key=lambda one: (-one["score"], one["image_id"]))


def voc_ap(truth, predictions, category, iou=0.5, levels=None):
    objects = [one for one in truth["annotations"] if one["category_id"] == category]
    hard = {id(one) for one in objects if one.get("difficult") or one.get("iscrowd")}
    taken, hits = set(), []
    for one in in_rank_order(predictions, category):
        near = [other for other in objects if other["image_id"] == one["image_id"]]
        best = max(near, key=lambda other, one=one: overlap(one["bbox"], other["bbox"], 1), default=None)
        if best is None or overlap(one["bbox"], best["bbox"], 1) < iou:
            hits.append(False)
        elif id(best) not in hard:
            hits.append(id(best) not in taken)
            taken.add(id(best))
    return envelope_area(hits, len(objects) - len(hard), levels) if len(objects) > len(hard) else np.nan
