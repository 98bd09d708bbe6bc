"""Signs that the two sides' rotated boxes are not meant alike."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from hitmiss.core.errors import option
from hitmiss.core.findings import Finding, doubt, note
from hitmiss.core.image_names import TILE
from hitmiss.readers.detection import Joined
from hitmiss.readers.infer.evidence import Sample, overwhelms
from hitmiss.tasks.detection.evaluation import DetectionEvaluation, evaluate_dataset
from hitmiss.tasks.detection.geometry.rotated import Rotated

# A box leans clearly from here on, as one twice as long as wide does at 10 degrees.
_LEANING = 0.2
_MOST_SHAPES, _MOST_IMAGES = 1_000, 60


def rotation_findings(joined: Joined, evaluation: DetectionEvaluation) -> Iterator[Finding]:
    truth, predictions, dataset = joined.truth, joined.predictions, evaluation.dataset
    if not (isinstance(truth.shapes, Rotated) and isinstance(predictions.shapes, Rotated)):
        return
    if not (len(truth.label) and isinstance(found := dataset.predictions.boxes.shapes, Rotated) and len(found.areas)):
        return
    if TILE.search(str(dataset.images.title(0))):
        say = doubt if evaluation.protocol.reference == "dota" else note
        yield say(
            "tiles", "The images are named as tiles. DOTA's figures are for whole images, after tiles are merged."
        )
    is_tilted = [
        shapes.take(slice(None, None, len(shapes.areas) // _MOST_SHAPES + 1)).are_tilted().any()
        for shapes in (truth.shapes, found)
    ]
    if is_tilted[0] != is_tilted[1]:
        upright, other = (predictions, truth) if is_tilted[0] else (truth, predictions)
        yield doubt(
            "one-side-upright",
            f"The boxes of {other.name} are rotated, and were matched so, but those of {upright.name} are all upright. "
            f"If those were drawn around rotated objects, give {option('geometry', 'box')}.",
            turned=other.name,
            upright=upright.name,
        )
        return
    # The upright box around a rotated one is the same whichever way that turns.
    pairs = Sample(joined.placement, _MOST_IMAGES).pairs(truth, predictions)
    tilts = np.stack([truth.shapes.take(pairs.first).tilts(), predictions.shapes.take(pairs.second).tilts()])
    agreement = tilts.prod(axis=0)[(np.abs(tilts) > _LEANING).all(axis=0)]
    if overwhelms(int((agreement < 0).sum()), int((agreement > 0).sum())):
        mirrored = dataset.predictions._replace(boxes=dataset.predictions.boxes._replace(shapes=found.mirrored()))
        mended = evaluate_dataset(replace(dataset, predictions=mirrored), evaluation.protocol).map
        yield doubt(
            "angle-direction",
            "The predictions lean the other way than their objects, so one side's angles seem to run the other way. "
            f"Add or remove -ccw in that side's format, {option('boxes')} or {option('truth_boxes')}; five numbers "
            f"in a COCO file are cxcywh-deg-ccw unless it says otherwise. With the predictions "
            f"mirrored, mAP is {mended:.4f} instead of {evaluation.map:.4f}.",
            mended=mended,
            now=evaluation.map,
        )
