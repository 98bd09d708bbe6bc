"""Tries whether predictions that find little were made for resized images, or belong to other images."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hitmiss.core.arrays import Array, Floats, Mask, Rows
from hitmiss.core.errors import option
from hitmiss.core.findings import Finding, doubt, mended_by
from hitmiss.core.image_names import as_number, places_by_name
from hitmiss.core.wording import counted
from hitmiss.readers.detection_options import ReadingOptions
from hitmiss.readers.side import Side, spread
from hitmiss.tasks.detection.accumulation import mean_of_defined
from hitmiss.tasks.detection.dataset import Dataset, Predictions, overlapping_boxes
from hitmiss.tasks.detection.evaluation import DetectionEvaluation, evaluate_dataset
from hitmiss.tasks.detection.geometry.boxes import Boxes

_POOR_AP, _NEXT_TO_NOTHING = 0.3, 0.02
# The logarithms of ratios of sides that agree differ by less than this.
_AGREEMENT = 0.08
_MOST_IMAGES, _MOST_PER_IMAGE = 300, 10
_GAIN, _LEAST_GAIN = 1.5, 0.05


class _Trial(NamedTuple):
    """A change to the predictions. Its arrays have an entry for each image."""

    cause: Finding | None
    places: Rows  # the image that the predictions belong to, or -1
    factors: Floats | None = None  # by which their boxes were scaled, before they were padded
    paddings: Floats | None = None

    def applied(self, found: Predictions, wanted: Mask) -> Predictions:
        """Those that come to lie on the `wanted` images."""
        found = found.take(np.flatnonzero(np.append(wanted, False)[self.places][found.image]))
        if self.factors is not None and self.paddings is not None:
            corners = found.boxes.xyxy().reshape(-1, 2, 2) - self.paddings[found.image, None]
            found = found._replace(boxes=Boxes((corners / self.factors[found.image, None]).reshape(-1, 4), True))
        return found._replace(image=self.places[found.image])


def _in_place(dataset: Dataset) -> Rows:
    return np.arange(dataset.image_count, dtype=np.int32)


def misplacements(evaluation: DetectionEvaluation, predictions: Side) -> list[Finding]:
    dataset = evaluation.dataset
    if not (len(dataset.predictions.scores) and dataset.geometry.is_boxes):
        return []
    is_poor, is_video = _loosest_ap(evaluation) < _POOR_AP, predictions.numbers_frames
    trials = list(_resized(dataset)) if is_poor else []
    if len(dataset.objects.image) and (is_video or (is_poor and not any(predictions.images.names))):
        trials += _renumbered(dataset)
    if not trials:
        return []
    # The next frame of a video is much like this one, so a shift costs little there.
    fits, gain = [_fit(dataset, trial) for trial in trials], _GAIN if is_poor else 1
    if max(fits) <= gain * _fit(dataset, _Trial(None, _in_place(dataset))):
        return []
    # A plainer cause comes first, and yields only to one that fits clearly better.
    best = next(trial for trial, fit in zip(trials, fits, strict=True) if fit >= (0.95 if is_poor else 1) * max(fits))
    assert best.cause is not None
    moved = best.applied(dataset.predictions, np.ones(dataset.image_count, bool))
    mended = evaluate_dataset(replace(dataset, predictions=moved), evaluation.protocol).map
    if not mended > gain * evaluation.map + (_LEAST_GAIN if is_poor else _LEAST_GAIN / 2):
        return []
    return [mended_by(best.cause, "", mended, evaluation.map)]


def nothing_found(evaluation: DetectionEvaluation, options: ReadingOptions) -> list[Finding]:
    """For where no cause is known."""
    count, iou = len(evaluation.dataset.predictions.scores), evaluation.protocol.iou[0]
    if not (count and iou <= 0.5 and _loosest_ap(evaluation) < _NEXT_TO_NOTHING):
        return []
    message = (
        f"There {'is' if count == 1 else 'are'} {counted(count, 'prediction')}, but next to nothing is found, even at "
        f"an IoU of {iou:g}. Unless the model is untrained, the two sides differ in their images, their classes, or "
        f"the units of their boxes."
    )
    if options.only_classes is not None:
        message += f" Without {option('only_classes')}, the numbering of the classes is checked too."
    elif not options.class_agnostic:
        message += f" {option('class_agnostic', True)} shows whether it is the classes."
    return [doubt("nothing-found", message, count=count, iou=iou)]


def _loosest_ap(evaluation: DetectionEvaluation) -> float:
    return float(mean_of_defined(evaluation.totals.ap[:, 0, 0]))


def _sample(dataset: Dataset) -> tuple[Array, Array]:
    """The rows of the objects on some images, and a mark for each of those images."""
    chosen = np.zeros(dataset.image_count, bool)
    most = min(_MOST_IMAGES, 3000 * dataset.image_count // len(dataset.objects.image) + 1)
    chosen[spread(np.flatnonzero(np.diff(dataset.objects_by_image.starts)), most)] = True
    return np.flatnonzero(chosen[dataset.objects.image]), chosen


def _fit(dataset: Dataset, trial: _Trial) -> float:
    """Grows with the objects of a sample that have a prediction of their class on them, and with its overlap."""
    true_rows, chosen = _sample(dataset)
    objects, found = dataset.objects.take(true_rows), trial.applied(dataset.predictions, chosen)
    pairs = overlapping_boxes((objects.boxes, objects.image), (found.boxes, found.image), dataset.image_count, 0.5)
    agree, best = objects.label[pairs.first] == found.label[pairs.second], np.zeros(len(true_rows))
    np.maximum.at(best, pairs.first[agree], pairs.iou[agree] - 0.45)
    return float(best.sum())


def _renumbered(dataset: Dataset) -> Iterator[_Trial]:
    images, own = dataset.images, _in_place(dataset)
    is_used = np.diff(dataset.predictions_by_image.starts) > 0
    # Ultralytics writes a file's stem as the image_id, and numbers that are stems may be other images' ids too.
    stems = np.array(places_by_name(images.ids, images.names, as_number) if any(images.names) else own, np.int32)
    if stems[is_used].min() >= 0 and not np.array_equal(stems[is_used], own[is_used]):
        cause = (
            "The predictions' image ids look like the stems of the files, and not like the truth's ids. "
            "Give each prediction its file_name."
        )
        yield _Trial(doubt("image-ids", cause, "stems"), np.maximum(stems, -1))
    for step, side in ((1, "before"), (-1, "after")):
        shifted = np.where(own + step < len(own), own + step, np.int32(-1))
        cause = (
            f"Each prediction seems to have the id of the image {side} its own. "
            f"Number the images as the truth does, as {option('image_offset', step)} would."
        )
        yield _Trial(doubt("image-ids", cause, "shifted", how=option("image_offset", step)), shifted)


def _likely_pairs(dataset: Dataset) -> tuple[Array, Array]:
    """Objects, and confident predictions of their class in their image."""
    objects, found, true_rows, rows = dataset.objects, dataset.predictions, [], []
    for image in np.flatnonzero(_sample(dataset)[1]).tolist():
        true, predicted = (
            dataset.objects_by_image.of(image)[: 10 * _MOST_PER_IMAGE],
            dataset.predictions_by_image.of(image),
        )
        predicted = predicted[np.argsort(-found.scores[predicted])[: min(len(true), _MOST_PER_IMAGE)]]
        first, second = np.nonzero(objects.label[true, None] == found.label[predicted])
        true_rows.append(true[first])
        rows.append(predicted[second])
    return np.concatenate(true_rows), np.concatenate(rows)


def _usual_ratio(ratios: Floats) -> Floats | None:
    """From [pair, number, axis]: the ratio for each axis that the most pairs show in all their numbers."""
    with np.errstate(divide="ignore", invalid="ignore"):
        logs = np.log(ratios)
    logs = logs[(np.ptp(np.nan_to_num(logs, nan=99, posinf=99, neginf=-99), axis=1) < 3 * _AGREEMENT).all(axis=1)]
    logs = spread(logs[np.isfinite(logs).all(axis=(1, 2))][:, 0], 500)
    if not len(logs):
        return None
    agrees = (np.abs(logs[:, None] - logs) < _AGREEMENT).all(axis=2)
    return np.asarray(np.exp(np.median(logs[agrees[agrees.sum(axis=1).argmax()]], axis=0)))


def _resized(dataset: Dataset) -> Iterator[_Trial]:
    true_rows, rows = _likely_pairs(dataset)
    found, sizes = dataset.predictions, dataset.images.sizes
    true, predicted = dataset.objects.boxes.take(true_rows), found.boxes.take(rows)

    def ratio_for(unit: Floats, may_be_padded: bool = False) -> Floats | None:
        """Of the predictions' numbers to the truth's, when those are divided by each image's `unit`."""
        with np.errstate(divide="ignore", invalid="ignore"):
            sides, ends = predicted.sides() / true.sides(), predicted.xyxy()[:, 2:] / true.xyxy()[:, 2:]
        shown = [sides] if may_be_padded else [ends, sides]
        return _usual_ratio(np.stack(shown, axis=1) * unit[found.image[rows], None])

    def trial(factor: Floats, padding: Floats | float, cause: str, case: str, **facts: float) -> _Trial:
        factors, paddings = (np.broadcast_to(one, sizes.shape) for one in (factor, padding))
        return _Trial(doubt("box-scale", cause, case, **facts), _in_place(dataset), factors, paddings)

    if (ratio := ratio_for(np.ones_like(sizes))) is not None:
        across, down = (float(f"{1 / one:.3g}") for one in ratio)
        cause = f"The predicted boxes seem to be at another scale. Multiply x by {across:g} and y by {down:g}."
        yield trial(1 / np.array([across, down]), 0, cause, "factor", across=across, down=down)
    if np.isnan(sizes).any():
        return
    advice = "Map them back to each image's own pixels."
    if (ratio := ratio_for(sizes)) is not None:
        width, height = _round_size(ratio)
        cause = f"The predicted boxes seem to be for images resized to {width:g} by {height:g}. {advice}"
        yield trial(np.array([width, height]) / sizes, 0, cause, "resized", width=width, height=height)
    longest = sizes.max(axis=1, keepdims=True).repeat(2, axis=1)
    if (ratio := ratio_for(longest, may_be_padded=True)) is not None:
        side = _round_size(ratio.mean())
        cause = f"The predicted boxes seem to be for images resized to a longer side of {side:g}"
        yield trial(side / longest, 0, f"{cause}. {advice}", "longer-side", side=float(side))
        yield trial(
            side / longest,
            (side - sizes * side / longest) / 2,
            f"{cause}, and padded to a square. {advice}",
            "padded",
            side=float(side),
        )


def _round_size(size: Floats) -> Floats:
    """Networks mostly take multiples of 32 pixels, and some give hundredths or thousandths of the image."""
    usual = np.array([100, 300, 500, 1000, *range(32, 4097, 32)])
    nearest = usual[np.abs(np.asarray(size)[..., None] - usual).argmin(axis=-1)]
    return np.where(np.abs(nearest / size - 1) < 0.02, nearest, np.maximum(np.round(size), 1))
