"""Populations to draw test sets from. Each draw has two models that are equally good."""

from typing import NamedTuple

import numpy as np
import polars as pl
from workloads import random_boxes

import hitmiss as hm


class Rows(NamedTuple):
    """A binary classifier. With `per_group`, a group's rows share their label and half their noise."""

    rows: int
    positives: int
    separation: float = 2.0
    threshold: float = 0.5
    per_group: int = 1
    weighted: bool = False

    def draw(self, rng, scale=1, models=2):
        count = self.rows * scale // self.per_group
        groups = np.arange(count).repeat(self.per_group)
        truth = (rng.random(count) < self.positives / self.rows)[groups]
        weights = rng.lognormal(0, 0.7, len(truth)) if self.weighted else None

        def noise():
            return (rng.normal(size=count)[groups] + rng.normal(size=len(truth))) / np.sqrt(2)

        shared = noise()
        raw = [self.separation * (truth - 0.5) + (shared + noise()) / np.sqrt(2) for _ in range(models)]
        options = {"weights": weights, "groups": groups if self.per_group > 1 else None, "threshold": self.threshold}
        return [hm.binary(truth, 1 / (1 + np.exp(-one)), **options) for one in raw]


class Classes(NamedTuple):
    """A multiclass classifier whose classes grow ever rarer."""

    rows: int
    classes: int

    def draw(self, rng, scale=1, models=2):
        shares = 1 / np.arange(1, self.classes + 1)
        truth = rng.choice(self.classes, self.rows * scale, p=shares / shares.sum())
        shared = rng.normal(size=(len(truth), self.classes)) + 3.5 * np.eye(self.classes)[truth]
        return [hm.multiclass(truth, shared + rng.normal(size=shared.shape)) for _ in range(models)]


class Images(NamedTuple):
    """A detector. Class k is k to the power `skew` times rarer than the first; some images are harder than others."""

    images: int
    classes: int
    skew: float = 0
    protocol: str = "coco"

    def draw(self, rng, scale=1, models=2):
        count, shares = self.images * scale, 1 / np.arange(1, self.classes + 1) ** self.skew
        shares /= shares.sum()
        image = np.arange(count).repeat(rng.geometric(1 / 5, count))
        theme = rng.choice(self.classes, count, p=shares)[image]
        label = np.where(rng.random(len(image)) < 0.4, theme, rng.choice(self.classes, len(image), p=shares))
        boxes = random_boxes(rng, len(image), 200)
        ease = 0.6 * rng.normal(size=count)[image] + 0.6 * rng.normal(size=len(image)) + 0.5 * np.cos(2.4 * label)

        def table(image, label, boxes, **more):
            sides = dict(zip(("x", "y", "w", "h"), np.hstack([boxes[:, :2], np.abs(boxes[:, 2:])]).T, strict=True))
            return pl.DataFrame({"image_id": image, "label": label, **sides, **more})

        def model():
            merit = ease + 0.6 * rng.normal(size=len(image))
            seen, others = merit > -1.3, np.arange(count).repeat(8)
            near = boxes + rng.normal(size=boxes.shape) * np.tile(boxes[:, 2:], 2) * 0.07 * np.exp(
                -0.3 * merit[:, None]
            )
            raw = np.concatenate([merit[seen] + 1, rng.normal(-1.2, 1, len(others))])
            return table(
                np.concatenate([image[seen], others]),
                np.concatenate([label[seen], rng.choice(self.classes, len(others), p=shares)]),
                np.vstack([near[seen], random_boxes(rng, len(others), 200)]),
                score=1 / (1 + np.exp(-raw)),
            )

        truth = table(image, label, boxes)
        return [hm.detection(truth, model(), protocol=self.protocol, threshold=0.5) for _ in range(models)]
