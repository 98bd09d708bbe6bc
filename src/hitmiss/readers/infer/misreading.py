"""Tries other box formats and class numberings on a sample, and reports the one that fits."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hitmiss.core.arrays import Mask, Rows
from hitmiss.core.errors import InputError, option
from hitmiss.core.findings import Finding, doubt, mended_by
from hitmiss.core.wording import quoted
from hitmiss.readers.detection import Joined
from hitmiss.readers.detection_options import ReadingOptions
from hitmiss.readers.formats.class_names import BUILT_IN
from hitmiss.readers.infer.evidence import Sample, is_single_class, layout_by_shape
from hitmiss.readers.join.assembly import assemble
from hitmiss.readers.join.classes import ClassJoin, join_classes
from hitmiss.readers.side import Side, look_like_fractions, spread
from hitmiss.tasks.detection.accumulation import mean_of_defined
from hitmiss.tasks.detection.evaluation import DetectionEvaluation, evaluate_dataset
from hitmiss.tasks.detection.geometry.boxes import LAYOUTS, BoxFormat, inside_out

_POOR_AP = 0.3
_LOST_CLASS_AP, _LOST_CLASS_OBJECTS = 0.02, 5
# Another reading must raise mAP by this factor, and then by this much more.
_GAIN, _LEAST_GAIN = 1.2, 0.03
_LEAST_VOTES, _TELLING_BOXES = 5, 20


class Fix(NamedTuple):
    cause: Finding
    change: str  # the options to give; empty if none mends it
    is_sure: bool = False  # however little it gains


def misreadings(joined: Joined, evaluation: DetectionEvaluation) -> list[Finding]:
    """A healthy evaluation is let off by a glance at its AP and at the shapes of its boxes."""
    loosest, positives = evaluation.totals.ap[:, 0, 0], evaluation.totals.positives[:, 0]
    if not len(joined.dataset.predictions.scores) or not positives.any():
        return []
    poor = mean_of_defined(loosest) < _POOR_AP
    sides = (joined.truth, joined.predictions)
    check_boxes = joined.options.geometry.is_boxes and (poor or any(map(_may_be_misread, sides)))
    has_strays = len(joined.classes.names) > joined.classes.truth_count
    has_all_classes = joined.options.only_classes is None and not joined.options.class_agnostic
    is_lost = (loosest < _LOST_CLASS_AP) & (positives >= _LOST_CLASS_OBJECTS)
    check_classes = has_all_classes and (poor or has_strays or is_lost.any())
    if not (check_boxes or check_classes):
        return []
    sample, fixes = Sample(joined.placement), list[Fix]()
    truth, predictions, classes = *sides, joined.classes
    if check_boxes:
        truth, predictions, fixes = _better_boxes(joined, sample)
    if has_all_classes and not fixes and (merged := _one_class(joined, evaluation, sample)):
        return merged
    if has_all_classes and (check_classes or fixes) and (better := _better_classes(joined, truth, predictions, sample)):
        classes, fixes = better[0], [*fixes, better[1]]
    if not fixes:
        return list(_unscaled_fractions(joined)) if poor and check_boxes else []
    try:
        mended = evaluate_dataset(
            assemble(truth, predictions, joined.placement, classes, joined.options.geometry), evaluation.protocol
        ).map
    except InputError:
        return []
    if not (mended > evaluation.map if fixes[-1].is_sure else mended >= _GAIN * evaluation.map + _LEAST_GAIN):
        return []
    changes = " ".join(fix.change for fix in fixes) if all(fix.change for fix in fixes) else ""
    return [mended_by(fix.cause, changes, mended, evaluation.map) for fix in fixes]


def _one_class(joined: Joined, evaluation: DetectionEvaluation, sample: Sample) -> list[Finding]:
    if not (joined.dataset.has_shapes and is_single_class(joined.truth, joined.predictions, sample)):
        return []
    dataset = evaluation.dataset
    objects, predictions = (
        side._replace(label=np.zeros_like(side.label)) for side in (dataset.objects, dataset.predictions)
    )
    merged = replace(dataset, classes=("object",), objects=objects, predictions=predictions, image_labels=None)  # type: ignore[arg-type]
    mended = evaluate_dataset(merged, evaluation.protocol).map
    message = (
        f"All of {joined.predictions.name} is of one class, but lies on objects of several, as after Ultralytics' "
        f"single_cls=True. With {option('class_agnostic', True)}, mAP is "
        f"{mended:.4f} instead of {evaluation.map:.4f}."
    )
    return [doubt("one-class", message, name=joined.predictions.name, mended=mended, now=evaluation.map)]


def _may_be_misread(side: Side) -> bool:
    """Despite a fair AP. A centre taken for a corner ruins that, so this needs numbers that could be two corners."""
    could_be_corners = not inside_out(spread(side.coordinates, 1000), "xyxy").any()
    return could_be_corners and layout_by_shape(side.coordinates) != side.box_format.layout


def _other_formats(side: Side) -> Iterator[Side]:
    relative = look_like_fractions(side.coordinates)
    for box_format in (BoxFormat(layout, relative) for layout in LAYOUTS):
        if box_format != side.box_format and not inside_out(side.coordinates, box_format.layout).any():
            yield replace(side, box_format=box_format)


def _better_boxes(joined: Joined, sample: Sample) -> tuple[Side, Side, list[Fix]]:
    def fit(truth: Side, predictions: Side) -> float:
        """Grows as AP over the IoU thresholds from 0.5 up would."""
        if len(joined.placement.lacking_sizes(truth, predictions)):
            return 0
        return float((sample.pairs(truth, predictions).iou - 0.45).sum())

    truth, predictions = joined.truth, joined.predictions
    truths, readings = list(_other_formats(truth)), list(_other_formats(predictions))
    best, bar = (truth, predictions), _GAIN * fit(truth, predictions)
    # Predictions are the likelier to be wrong, so the truth is blamed only if that fits clearly better.
    turns = [[(truth, one) for one in readings], [(one, predictions) for one in truths]]
    # Two sides that are misread alike fit each other too, so a truth whose own shapes are of corners has the last word.
    corners = [one for one in truths if one.box_format.layout == "xyxy" and len(one.label) >= _TELLING_BOXES]
    if corners and fit(corners[0], predictions) > max(2 * bar, 1):
        turns = [[(corners[0], predictions)]]
    elif joined.options.truth_columns and not joined.options.columns:
        # The caller has only just named the truth's columns, while the predictions came with a layout.
        turns = turns[1:] if max((fit(*pair) for pair in turns[1]), default=0) > bar else turns
    for candidates in turns:
        fits = [fit(*pair) for pair in candidates]
        if fits and max(fits) > bar:
            best, bar = candidates[int(np.argmax(fits))], _GAIN * max(fits)
    fixes = [
        Fix(
            doubt(
                "box-format",
                f"The boxes of {old.name} were read as {old.box_format}, but look like {new.box_format}.",
                name=old.name,
                old=str(old.box_format),
                new=str(new.box_format),
            ),
            option(flag, str(new.box_format)),
        )
        for old, new, flag in zip((truth, predictions), best, ("truth_boxes", "boxes"), strict=True)
        if new is not old
    ]
    if len(fixes) == 1 and best[0] is truth and joined.options.truth_boxes:
        # Between arrays, the predictions' format would be taken for the truth's too.
        fixes = [fixes[0]._replace(change=f"{fixes[0].change} {option('truth_boxes', str(truth.box_format))}")]
    return *best, fixes


def _unscaled_fractions(joined: Joined) -> Iterator[Finding]:
    """Fractions beside pixels cannot be tried without the images' sizes."""
    for side, other, flag in (
        (joined.predictions, joined.truth, "boxes"),
        (joined.truth, joined.predictions, "truth_boxes"),
    ):
        if (
            not side.box_format.relative
            and look_like_fractions(side.coordinates)
            and not look_like_fractions(other.coordinates)
        ):
            likely = BoxFormat(layout_by_shape(side.coordinates) or side.box_format.layout, relative=True)
            unsized = np.isnan(joined.placement.sized_images.sizes).any()
            sizes = f", and their sizes with {option('images')} or {option('image_size')}" if unsized else ""
            yield doubt(
                "box-format",
                f"The boxes of {side.name} were read as pixels, but look like fractions of the images. "
                f"Give their format, such as {option(flag, str(likely))}{sizes}.",
                "fractions",
                name=side.name,
                how=option(flag, str(likely)),
            )


def _numberings(
    joined: Joined, true: Sequence[object], given: Sequence[object]
) -> Iterator[tuple[ReadingOptions, str, str]]:
    """Options that number the classes otherwise, each with what it means and how it is typed."""
    options, offset = joined.options, joined.options.class_offset or 0
    gaps = Counter(a - b for a, b in zip(true, given, strict=True) if isinstance(a, int) and isinstance(b, int))
    for other in dict.fromkeys([offset + 1, offset - 1, 0, *(gap for gap, _ in gaps.most_common(1))]):
        if other != offset:
            amount = f"{abs(other - offset)} too {'low' if other > offset else 'high'}"
            yield replace(options, class_offset=other), f"are {amount}", option("class_offset", other)
    for title, shift, meaning in (
        ("coco80", 0, "count COCO's 80 classes from 0, where the truth has its ids up to 90"),
        ("coco80", -1, "count COCO's 80 classes from 1, where the truth has its ids up to 90"),
        ("coco91", 0, "are COCO's ids up to 90, where the truth counts its 80 classes"),
    ):
        typed = option("names", title) + (f" {option('class_offset', shift)}" if shift != offset else "")
        yield replace(options, names=BUILT_IN[title], class_offset=shift), meaning, typed


def _better_classes(joined: Joined, truth: Side, predictions: Side, sample: Sample) -> tuple[ClassJoin, Fix] | None:
    pairs = sample.pairs(truth, predictions)
    true, given = truth.label[pairs.first], predictions.label[pairs.second]

    def strays(classes: ClassJoin) -> int:
        """How many of the predicted classes have no objects."""
        return len(
            set(classes.prediction_places[predictions.is_class_used]) - set(classes.truth_places[truth.is_class_used])
        )

    right = joined.classes.agrees(true, given)
    if right.all():
        return None
    best, most = None, 0
    ids, predicted_ids = truth.classes.ids, predictions.classes.ids
    numbers = [
        [keys[code] for code in codes.tolist()] if keys else [None] * len(codes)
        for keys, codes in ((ids, true), (predicted_ids, given))
    ]
    for options, meaning, typed in (
        _numberings(joined, *numbers) if predicted_ids and not predictions.classes.names else ()
    ):
        try:
            classes = join_classes(truth, predictions, options)
        except InputError:
            continue
        now_right = classes.agrees(true, given)
        gained, lost = now_right & ~right, int((right & ~now_right).sum())
        spread = len(set(true[gained].tolist()))
        # One class mistaken for its neighbour is a model's fault; a numbering is wrong for every class.
        systematic = (
            strays(classes) < strays(joined.classes) or spread >= 3 or (spread == 2 and gained.sum() >= _LEAST_VOTES)
        )
        if systematic and gained.sum() - lost > max(most, 0.55 * (~right).sum()):
            fix = Fix(
                doubt("class-offset", f"The class numbers of {predictions.name} {meaning}.", name=predictions.name),
                typed,
            )
            best, most = (classes, fix), int(gained.sum()) - lost
    return best or _other_order(joined, predictions, joined.classes.truth_places[true], given, right)


def _other_order(
    joined: Joined, predictions: Side, true: Rows, given: Rows, right: Mask
) -> tuple[ClassJoin, Fix] | None:
    """Where each predicted class keeps landing on one other class, and no two on the same."""
    classes, votes = joined.classes, Counter(zip(given.tolist(), true.tolist(), strict=True))
    totals, places = Counter(given.tolist()), classes.prediction_places.copy()
    moved = [
        (code, target)
        for (code, target), count in votes.most_common()
        if count > 0.6 * totals[code] and places[code] != target
    ]
    for code, target in moved:
        places[code] = target
    sure = [pair for pair in moved if votes[pair] >= _LEAST_VOTES]
    targets = [int(places[code]) for code in totals if totals[code] >= _LEAST_VOTES]
    misnamed = any(classes.prediction_places[code] >= classes.truth_count for code, _ in sure)
    explained = sum(votes[pair] for pair in moved) >= 0.7 * (~right).sum()
    is_reordered = explained and (len(sure) > 1 or misnamed) and len(set(targets)) >= 0.9 * len(targets)
    if not is_reordered:
        # A class that the truth does not know, on one that is never predicted, is that class by another name.
        predicted, places = (
            set(classes.prediction_places[predictions.is_class_used].tolist()),
            classes.prediction_places.copy(),
        )
        sure = [
            (code, target) for code, target in moved if places[code] >= classes.truth_count and target not in predicted
        ]
        if not sure:
            return None
        for code, target in sure:
            places[code] = target
    shown = ", ".join(
        f"class {quoted(predictions.classes.keys[code])} lands on {quoted(classes.names[target])}"
        for code, target in sure[:3]
    )
    cure = (
        "Use the truth's names."
        if predictions.classes.names
        else f"List the model's own class names in {option('names')}."
    )
    diagnosis = f"The classes of {predictions.name} seem to be in another order, or named otherwise: {shown}. {cure}"
    return classes._replace(prediction_places=places), Fix(
        doubt("class-order", diagnosis, name=predictions.name), "", misnamed or not is_reordered
    )
