"""Signs that a detector's input is not what its maker meant. Each check is a glance or works on a sample."""

from collections.abc import Callable, Iterator

import numpy as np

from hitmiss.core.arrays import Floats, Mask
from hitmiss.core.findings import Finding, doubt, note
from hitmiss.core.wording import counted, listing
from hitmiss.readers.detection import Joined
from hitmiss.readers.infer.misplacement import misplacements, nothing_found
from hitmiss.readers.infer.misreading import misreadings
from hitmiss.readers.infer.rotations import rotation_findings
from hitmiss.readers.infer.saved_runs import saved_run_findings
from hitmiss.readers.side import spread
from hitmiss.tasks.detection.accumulation import accumulate, mean_of_defined
from hitmiss.tasks.detection.dataset import CROWD, EXCUSED, INHERITED, Dataset, Objects, Predictions, overlapping_boxes
from hitmiss.tasks.detection.eligibility import duplicates
from hitmiss.tasks.detection.evaluation import DetectionEvaluation
from hitmiss.tasks.detection.geometry.boxes import Boxes

_USUAL_CUT = 0.25
_ENOUGH_SCORES = 20
_MOST_BOXES_CHECKED = 2_000
_NMS_IMAGES, _NMS_BOXES = 16, 50
# Above the IoU at which any common NMS suppresses a box.
_NEAR_COPY = 0.8
_CONFIDENT_SHARE = 0.25


def score_findings(scores: Floats, everything_found: bool) -> Iterator[Finding]:
    if not len(scores):
        return
    lowest = float(scores.min())
    say = doubt if len(scores) >= _ENOUGH_SCORES and not everything_found else note
    if len(scores) > 1 and all(((part == 0) | (part == 1)).all() for part in (scores[:64], scores)):
        yield say("scores-binary", "The scores are only 0 and 1, so AP has no ranking to judge. Save the confidences.")
    if lowest >= _USUAL_CUT and scores.max() <= 1:
        yield say(
            "scores-cut",
            f"The lowest score is {lowest:.4g}, so weaker predictions seem to have been cut, and AP is understated. "
            "Save predictions down to a score of about 0.001.",
            lowest=float(lowest),
        )


def track_findings(predictions: Predictions) -> Iterator[Finding]:
    """Scores in per cent are whole numbers too, but are cut well above 1, and may tie within an image."""
    scores = predictions.scores
    if len(scores) < _ENOUGH_SCORES or any((np.nan_to_num(part) % 1).any() for part in (scores[:64], scores)):
        return
    if 0 <= scores.min() <= 1 < scores.max() and len(
        np.unique(np.column_stack([predictions.image, scores]), axis=0)
    ) == len(scores):
        yield doubt(
            "scores-are-ids",
            "The scores are whole numbers that start at 0 or 1 and never repeat within an image, so they look like a "
            "tracker's ids. Save the confidences.",
        )


def duplicate_findings(evaluation: DetectionEvaluation, locate: Callable[[int], str]) -> Iterator[Finding]:
    objects = evaluation.dataset.objects
    if len(repeats := duplicates(objects, objects.flags & (CROWD | INHERITED | EXCUSED) == 0)):
        images = listing(map(evaluation.dataset.images.title, dict.fromkeys(objects.image[repeats].tolist())), 3)
        first = locate(int(repeats[0]))
        summary = f"The truth repeats {counted(len(repeats), 'box')} exactly, in {images} (first at {first})."
        if evaluation.protocol.duplicates == "remove":
            yield note(
                "duplicate-truth",
                f"{summary} Under {evaluation.protocol.name} the repeats are removed.",
                "removed",
                count=len(repeats),
                images=images,
                protocol=evaluation.protocol.name,
            )
        else:
            yield doubt(
                "duplicate-truth",
                f"{summary} One prediction finds only one of each pair, so the other counts as missed. "
                "Remove the repeats.",
                count=len(repeats),
                images=images,
            )


def _outside(boxes: Boxes, sizes: Floats) -> Mask:
    corners = boxes.xyxy()
    beyond: Mask = (corners[:, 0] > sizes[:, 0]) | (corners[:, 1] > sizes[:, 1])
    return beyond | (corners[:, 2] < 0) | (corners[:, 3] < 0)


def outside_findings(dataset: Dataset) -> Iterator[Finding]:
    sizes = dataset.images.sizes
    sides: dict[str, Objects | Predictions] = {"object": dataset.objects, "prediction": dataset.predictions}
    for noun, side in sides.items():
        sample = Boxes(spread(side.boxes.values, _MOST_BOXES_CHECKED), side.boxes.corners)
        if not _outside(sample, sizes[spread(side.image, _MOST_BOXES_CHECKED)]).any():
            continue
        outside = _outside(side.boxes, sizes[side.image])
        if noun == "object" or outside.mean() >= 0.01:
            images = listing(map(dataset.images.title, dict.fromkeys(side.image[outside].tolist())), 3)
            yield doubt(
                "boxes-outside",
                f"Of {counted(len(outside), noun)}, {outside.sum():,} lie wholly outside their image ({images}). "
                "Were they made for a resized or rotated image, or are width and height swapped?",
                noun,
                count=int(outside.sum()),
                images=images,
            )


def coverage_findings(evaluation: DetectionEvaluation) -> Iterator[Finding]:
    dataset = evaluation.dataset
    counts = np.diff(dataset.predictions_by_image.starts)
    has_objects = np.diff(dataset.objects_by_image.starts) > 0
    none, one, total = (int(np.count_nonzero(has_objects & which)) for which in (counts == 0, counts == 1, True))
    # A timid model leaves images empty too, but then leaves about as many with a single prediction.
    if none < 5 or none == total or not (none >= 0.5 * total or (none >= 0.1 * total and none > 2 * one)):
        return
    matches, covered = evaluation.matches, counts[dataset.objects.image] > 0
    positives = matches._replace(to_find=matches.to_find & covered).positives(
        dataset.objects.label, len(dataset.classes)
    )
    partial = mean_of_defined(
        accumulate(matches, dataset.ranked[0], positives, evaluation.protocol).ap[:, 0].mean(axis=1)
    )
    examples = listing(map(dataset.images.title, np.flatnonzero(has_objects & (counts == 0)).tolist()), 3)
    yield doubt(
        "images-without-predictions",
        f"{none:,} of the {total:,} images with objects have no prediction at all ({examples}), so their objects count "
        "as missed. Was the model run on another split, or a part of this one? On the other images mAP is "
        f"{partial:.4f}.",
        count=none,
        total=total,
        images=examples,
        rest=float(partial),
    )


def nms_findings(dataset: Dataset) -> Iterator[Finding]:
    predictions, by_image = dataset.predictions, dataset.predictions_by_image
    images = spread(np.flatnonzero(np.diff(by_image.starts) > 1), _NMS_IMAGES).tolist()
    best = [
        (rows := by_image.of(image))[np.argsort(-predictions.scores[rows], kind="stable")[:_NMS_BOXES]]
        for image in images
    ]
    # DETR needs no NMS, but its unused queries pile up at low scores.
    least = _CONFIDENT_SHARE * max((predictions.scores[rows[0]] for rows in best), default=0)
    best = [rows[predictions.scores[rows] >= least] for rows in best] if least > 0 else best
    if sum(map(len, best)) < 10:
        return
    rows = np.concatenate(best)
    boxes = predictions.boxes.take(rows)
    # NMS goes by boxes, and leaves many poses that are much alike.
    boxes = boxes._replace(shapes=None) if dataset.geometry.takes_sigmas else boxes
    side = (boxes, np.repeat(np.arange(len(best), dtype=np.int32), list(map(len, best))))
    higher, lower, _ = overlapping_boxes(side, side, len(best), _NEAR_COPY)
    copies = lower[(higher < lower) & (predictions.label[rows[higher]] == predictions.label[rows[lower]])]
    if (share := len(set(copies.tolist())) / len(rows)) >= 0.3:
        yield doubt(
            "no-nms",
            f"In a sample, {share:.0%} of the confident predictions nearly repeat a stronger one of their class "
            f"(IoU over {_NEAR_COPY}), and each such copy counts as a false positive. "
            "Run non-maximum suppression (NMS) first.",
            share=f"{share:.0%}",
        )


def _findings(joined: Joined, evaluation: DetectionEvaluation) -> Iterator[Finding]:
    dataset = joined.dataset
    causes = misreadings(joined, evaluation) or misplacements(evaluation, joined.predictions)
    causes = causes or list(rotation_findings(joined, evaluation))
    yield from causes or nothing_found(evaluation, joined.options)
    # Misread boxes would set off these checks too, and hide the cause.
    if not (dataset.geometry.matches_all or any(finding.code in ("box-format", "box-scale") for finding in causes)):
        yield from outside_findings(dataset)
        yield from nms_findings(dataset) if dataset.has_shapes else ()
    yield from saved_run_findings(joined, evaluation)
    yield from coverage_findings(evaluation)
    yield from duplicate_findings(evaluation, joined.truth.locate)
    yield from track_findings(dataset.predictions)
    recall = evaluation.totals.recall[:, 0, 0, -1]
    yield from score_findings(dataset.predictions.scores, bool((np.nan_to_num(recall, nan=1) == 1).all()))


def diagnosed(joined: Joined, evaluation: DetectionEvaluation) -> DetectionEvaluation:
    # Ultralytics' similarity of keypoints takes no areas.
    read = [one for one in joined.findings if one.code != "areas-assumed" or evaluation.protocol.oks == "coco"]
    return evaluation.with_findings((*_findings(joined, evaluation), *read), input_settings=joined.settings)
