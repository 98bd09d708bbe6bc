"""Evaluates detectors."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from hitmiss.core.arrays import ArrayLike, is_dask
from hitmiss.core.errors import InputError, option
from hitmiss.core.findings import doubt, issue_warnings
from hitmiss.readers.detection import load
from hitmiss.readers.detection_options import BOX_UNLESS_ROTATED, ReadingOptions, reading_options
from hitmiss.readers.files import PathLike, recording, shown_path
from hitmiss.readers.infer.diagnosis import diagnosed
from hitmiss.results.detection import DetectionResult
from hitmiss.stats.tuning import plain_part, with_rule
from hitmiss.tasks.detection.evaluation import DetectionEvaluation, evaluate_dataset, finished
from hitmiss.tasks.detection.protocols import Protocol, choose_protocol
from hitmiss.tasks.evaluation import Origin

if TYPE_CHECKING:
    from hitmiss.tasks.detection.explanation import Explanation, ProtocolTable


class Asked(NamedTuple):
    """What applies once the boxes are matched."""

    threshold: ArrayLike = None
    beta: float | None = None
    groups: ArrayLike = None
    metadata: Any = None


def as_asked(evaluation: DetectionEvaluation, asked: Asked, encoding: str | None = None) -> DetectionEvaluation:
    if asked.metadata is not None:
        from hitmiss.readers.join.metadata import read_metadata

        with recording() as paths:
            metadata, findings = read_metadata(asked.metadata, evaluation.outline.images, encoding)
        origin = evaluation.origin._replace(paths=(*evaluation.origin.paths, *map(os.path.abspath, paths)))
        evaluation = evaluation.with_findings(findings, metadata=metadata, origin=origin)
    evaluation = evaluation if asked.groups is None else evaluation.grouped(asked.groups)
    return with_rule(finished(evaluation, plain_part(asked.threshold), asked.beta), asked.threshold)


def detection(
    truth: Any,
    predictions: Any,
    *,
    protocol: str | Protocol = "coco",
    iou: float | Sequence[float] | None = None,
    max_detections: int | None = None,
    threshold: ArrayLike = None,
    beta: float | None = None,
    groups: ArrayLike = None,
    metadata: Any = None,
    geometry: str = BOX_UNLESS_ROTATED,
    sigmas: ArrayLike = None,
    boxes: str | None = None,
    truth_boxes: str | None = None,
    names: PathLike | Sequence[str] | Mapping[int, str] | None = None,
    images: PathLike | None = None,
    image_size: str | tuple[int, int] | None = None,
    split: PathLike | None = None,
    class_offset: int | None = None,
    only_classes: ArrayLike = None,
    class_agnostic: bool = False,
    objects: str | Sequence[str] | None = None,
    only_predictions: str | Sequence[str] | None = None,
    excluded: PathLike | None = None,
    image_offset: int | None = None,
    unknown_images: str = "error",
    score_position: str | None = None,
    columns: str | Sequence[str] | None = None,
    truth_columns: str | Sequence[str] | None = None,
    image_labels: PathLike | None = None,
    hierarchy: PathLike | None = None,
    encoding: str | None = None,
) -> DetectionResult:
    """Evaluate an object detector under a protocol.

    Parameters
    ----------
    truth, predictions : path, dict, list or data frame
        A file or folder in any format of docs/formats.md, a loaded COCO file, a data frame with a row for each box,
        or a list with a dict of `boxes`, `labels` and `scores` for each image. Ultralytics' `Results` and
        supervision's `Detections` may stand for the dicts.
    protocol : str or Protocol
        Such as `coco`, `voc07`, `voc12`, `lvis`, `openimages`, `dota` or `ultralytics`.
    iou : float or sequence of float, optional
        In place of the protocol's IoU thresholds.
    max_detections : int, optional
        In place of the protocol's cap on predictions.
    threshold : float, dict, str or ThresholdChoice, optional
        One score, or one for each class. It adds counts, precision, recall and a confusion matrix.
        A rule such as `recall>=0.95` chooses it, and so does a `ThresholdChoice`.
    beta : float, optional
        Adds the F score that counts recall this many times as much as precision.
    groups : str or dict, optional
        Images that belong together, such as a video's frames, and are resampled together: a field of the images, or a
        dict from their ids or file names.
    metadata : path or data frame, optional
        A table with a row for each image. Its columns become fields, for `groups` and for slices.
    geometry : {"box", "rotated", "mask", "keypoints", "point"}
        What is matched. If it is left out, rotated predictions are matched as they are.
    sigmas : array, optional
        For keypoints other than COCO's 17, each one's spread.
    boxes, truth_boxes : str, optional
        Each side's box format: `xyxy`, `xywh`, `cxcywh`, `yxyx` or `yxhw`, with `-rel` for fractions. Arrays are
        `xyxy` by default, and where both sides are arrays `boxes` serves both. Boxes with an angle are such as
        `cxcywh-deg` or `cxcywh-rad`, clockwise, with `-ccw` for the other way.
    names : path, sequence or dict, optional
        Class names for a side that has only numbers; or `coco80` or `coco91`.
    image_size : str or (int, int), optional
        The width and height of images whose size is otherwise unknown.
    class_offset : int, optional
        Added to the predicted class numbers.
    only_classes : sequence, optional
        The names or numbers of the classes to evaluate. Objects and predictions of others are left out.
    class_agnostic : bool
        Takes all classes for one.
    objects : str or sequence of str, optional
        Conditions such as `height>=50`, on `area`, `width`, `height`, `left`, `top`, `right`, `bottom` or a field of
        the annotations. Objects that fail one are ignored.
    only_predictions : str or sequence of str, optional
        Likewise. Predictions that fail one are dropped.
    excluded : path, optional
        For points, a table of findings on which a mark does not count.
    image_offset : int, optional
        Added to the predictions' image numbers.
    images : path, optional
        The folder of pictures, for their sizes and the report's gallery.
    split : str or path, optional
        The split of a YOLO or VOC data set, or a file that lists the images.
    unknown_images : {"error", "ignore", "background"}
        For predictions on images that the truth lacks.
    score_position : {"second", "last"}, optional
        Where the score stands on a line of text.
    columns, truth_columns : str or sequence of str, optional
        Each side's headings, if its rows have none: `image,x,y,w,h,score`. `_` stands for a column that is not needed.
    image_labels, hierarchy : path, optional
        Open Images' CSV of image-level labels, and its JSON of the class hierarchy.
    encoding : str, optional
        For text that is not UTF-8.

    Returns
    -------
    DetectionResult

    Examples
    --------
    >>> import hitmiss as hm
    >>> truth = [{"boxes": [[0, 0, 10, 10]], "labels": ["cat"]}]
    >>> found = [{"boxes": [[0, 0, 10, 8]], "labels": ["cat"], "scores": [0.2]}]
    >>> result = hm.detection(truth, found)
    >>> result.map50, round(result.map, 4)
    (1.0, 0.7)
    """
    options = reading_options(
        geometry=geometry,
        sigmas=sigmas,
        boxes=boxes,
        truth_boxes=truth_boxes,
        names=names,
        images=images,
        image_size=image_size,
        split=split,
        class_offset=class_offset,
        only_classes=only_classes,
        class_agnostic=class_agnostic,
        objects=objects,
        only_predictions=only_predictions,
        excluded=excluded,
        image_offset=image_offset,
        unknown_images=unknown_images,
        score_position=score_position,
        columns=columns,
        truth_columns=truth_columns,
        image_labels=image_labels,
        hierarchy=hierarchy,
        encoding=encoding,
    )
    rules = choose_protocol(protocol, options.geometry, iou, max_detections)
    if is_dask(truth) != is_dask(predictions):
        raise InputError("Give both the truth and the predictions as Dask DataFrames, or neither.")
    asked = Asked(threshold, beta, groups, metadata)
    return DetectionResult(evaluate_detector(truth, predictions, rules, options, asked, is_dask(truth)))


def evaluate_detector(
    truth: Any,
    predictions: Any,
    rules: Protocol,
    options: ReadingOptions,
    asked: Asked,
    on_dask: bool,
) -> DetectionEvaluation:
    if on_dask:
        from hitmiss.streaming.cluster.detection import evaluate

        evaluation = evaluate(truth, predictions, rules, options)
    else:
        evaluation = read_and_evaluated(truth, predictions, rules, options)
    is_used = {"hierarchy": rules.hierarchy, "image_labels": rules.verified != "all"}
    if unused := [option(name) for name in is_used if getattr(options, name) and not is_used[name]]:
        text = f"{' and '.join(unused)} cannot affect {rules.name}. Use {option('protocol', 'openimages')}."
        evaluation = evaluation.with_findings(
            [doubt("option-unused", text, "protocol", names=unused, protocol=rules.name)]
        )

    def other_data(paths: Sequence[str]) -> DetectionEvaluation:
        return evaluate_detector(paths[0], paths[1], rules, replace(options, split=None, images=None), Asked(), False)

    # A truth in memory is not held on to.
    if isinstance(truth, str | os.PathLike):
        other_model = partial(evaluate_detector, truth, rules=rules, options=options, asked=asked, on_dask=on_dask)
        origin = evaluation.origin._replace(other_model=other_model, other_data=other_data)
        evaluation = replace(evaluation, origin=origin)
    return as_asked(evaluation, asked, options.encoding)


def read_and_evaluated(truth: Any, predictions: Any, rules: Protocol, options: ReadingOptions) -> DetectionEvaluation:
    with recording() as paths:
        joined = load(truth, predictions, options)
    evaluation = diagnosed(joined, evaluate_dataset(joined.dataset, rules))
    label, truth_label = (
        shown_path(os.fspath(side)) if isinstance(side, str | os.PathLike) else "" for side in (predictions, truth)
    )
    paths.update(filter(None, joined.dataset.images.files))
    return replace(evaluation, origin=Origin(os.getcwd(), tuple(paths), label=label, truth_label=truth_label))


def explain(
    truth: Any,
    predictions: Any,
    source: str | Protocol | None = None,
    target: str | Protocol | None = None,
    **options: Any,
) -> "Explanation | ProtocolTable":
    """Show why two protocols give different mAP, one rule at a time.

    Parameters
    ----------
    truth, predictions
        As for `detection`.
    source, target : str or Protocol, optional
        The protocols to start from and to end at.
    **options
        Those of `detection` that say how to read the input.

    Returns
    -------
    Explanation or ProtocolTable
        Without protocols, the metrics under each that applies.

    Examples
    --------
    >>> import hitmiss as hm
    >>> truth = [{"boxes": [[0, 0, 10, 10]], "labels": ["cat"]}]
    >>> found = [{"boxes": [[0, 0, 10, 8]], "labels": ["cat"], "scores": [0.2]}]
    >>> [step.rule for step in hm.explain(truth, found, "voc12", "coco").steps]
    ['iou']
    """
    return explained(truth, predictions, source, target, reading_options(**options))[0]


def explained(
    truth: Any, predictions: Any, source: str | Protocol | None, target: str | Protocol | None, options: ReadingOptions
) -> "tuple[Explanation | ProtocolTable, Origin]":
    from hitmiss.tasks.detection.explanation import explain_difference, side_by_side

    if (source is None) != (target is None):
        raise InputError("Name both protocols, the one to start from and the one to end at, or neither.")
    first, last = (choose_protocol(one or "coco", options.geometry) for one in (source, target))
    start = read_and_evaluated(truth, predictions, first, options)
    issue_warnings(start.input_findings)
    return side_by_side(start) if target is None else explain_difference(start, last), start.origin
