"""Detection numbers from pycocotools, and from plain loops written straight from the definitions."""

import contextlib
import copy
import io
import math
import sys

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from support.scenes import save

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


def ultralytics_area(hits, positives, legacy):
    if not len(hits):
        return 0
    found = np.cumsum(hits)
    recall, precision = found / positives, found / np.arange(1, len(hits) + 1)
    recall = [0, *recall, *([] if legacy else [recall[-1]]), 1]
    precision = [1, *precision, *([] if legacy else [0]), 0]
    levels = np.linspace(0, 1, 101)
    return np.trapezoid(np.interp(levels, recall, np.maximum.accumulate(precision[::-1])[::-1]), levels)


def ultralytics_ap(truth, predictions, category, try_next, legacy, cap=300):
    boxes = [
        (one["image_id"], tuple(one["bbox"]))
        for one in truth["annotations"]
        if one["category_id"] == category and not one["iscrowd"]
    ]
    objects, kept, areas = list(dict.fromkeys(boxes)), [], []
    for image in truth["images"]:
        kept += sorted((one for one in predictions if one["image_id"] == image["id"]), key=lambda one: -one["score"])[
            :cap
        ]
    for iou in np.linspace(0.5, 0.95, 10):
        taken, hits = set(), []
        for one in in_rank_order(kept, category):
            near = [other for other in objects if other[0] == one["image_id"] and not (try_next and other in taken)]
            best = max(near, key=lambda other, one=one: overlap(one["bbox"], other[1]), default=None)
            hits.append(best is not None and overlap(one["bbox"], best[1]) >= iou and best not in taken)
            taken |= {best} if hits[-1] else set()
        areas.append(ultralytics_area(hits, len(objects), legacy) if objects else np.nan)
    return np.mean(areas)


def open_images_ap(objects, predictions, category, verified=None):
    """`verified` holds the pairs of an image and a class that have an image-level label."""
    own, taken, hits = [one for one in objects if one["category_id"] == category], set(), []
    for one in in_rank_order(predictions, category):
        near = [other for other in own if other["image_id"] == one["image_id"]]
        if verified is not None and not near and (one["image_id"], category) not in verified:
            continue
        outcome = False
        for is_group in (False, True):
            overlaps = {
                id(other): overlap(one["bbox"], other["bbox"], 0, is_group)
                for other in near
                if other["iscrowd"] == is_group
            }
            best = max(overlaps, key=overlaps.get, default=None)
            if outcome is False and best is not None and overlaps[best] >= 0.5:
                outcome = True if best not in taken else None if is_group else False
                taken.add(best)
        hits += [] if outcome is None else [outcome]
    return envelope_area(hits, len(own)) if own else np.nan


def lvis_numbers(truth, predictions, tmp_path, monkeypatch, kind="bbox"):
    # The package predates NumPy 1.24, and imports OpenCV only to draw.
    monkeypatch.setattr(np, "float", float, raising=False)
    monkeypatch.setitem(sys.modules, "cv2", object())
    monkeypatch.setattr("logging.Logger.warn", lambda *_: None, raising=False)
    from lvis import LVIS, LVISEval, LVISResults

    loaded = LVIS(str(save(tmp_path / "lvis.json", truth)))
    run = LVISEval(loaded, LVISResults(loaded, copy.deepcopy(predictions)), kind)
    run.run()
    keys = (
        "map map50 map75 map_small map_medium map_large map_rare map_common map_frequent mar300 mar_small mar_medium "
        "mar_large"
    )
    return dict(zip(keys.split(), (math.nan if value < 0 else value for value in run.results.values()), strict=True))
