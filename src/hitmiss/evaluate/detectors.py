"""Evaluates detectors."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from hitmiss.analysis.diagnosis import diagnosed, finished
from hitmiss.core.arrays import ArrayLike, is_dask
from hitmiss.core.errors import InputError, option
from hitmiss.core.findings import doubt, issue_warnings
from hitmiss.core.result import ReadFiles
from hitmiss.detectors.protocols import Protocol, choose_protocol
from hitmiss.detectors.result import DetectionResult, evaluate_dataset
from hitmiss.readers.detection.load import check_options, load
from hitmiss.readers.detection.side import Options
from hitmiss.readers.files import PathLike, recording


def detection(
    truth: Any,
    predictions: Any,
    *,
    protocol: str | Protocol = "coco",
    iou: float | Sequence[float] | None = None,
    max_detections: int | None = None,
    threshold: ArrayLike = None,
    beta: float | None = None,
    geometry: str = "box",
    sigmas: ArrayLike = None,
    boxes: str | None = None,
    truth_boxes: str | None = None,
    names: PathLike | Sequence[str] | Mapping[int, str] | None = None,
    images: PathLike | None = None,
    image_size: str | tuple[int, int] | None = None,
    split: PathLike | None = None,
    class_offset: int | None = None,
    unknown_images: str = "error",
    score_position: str | None = None,
    image_labels: PathLike | None = None,
    hierarchy: PathLike | None = None,
    encoding: str | None = None,
) -> DetectionResult:
    """Evaluates a detector under a protocol, whose IoU thresholds and cap `iou` and `max_detections` replace.

    Each side is a path, a loaded COCO file, a data frame with a row for each box, or a list with a dict of
    `boxes`, `labels` and `scores` for each image. With `threshold`, one score or a mapping from class to score,
    the result also has counts, precision, recall and a confusion matrix.

    `boxes` is the predictions' box format and `truth_boxes` the truth's; per-image arrays are `xyxy` by default,
    and where both sides are arrays `boxes` serves both. `names` names the classes of a side that has only
    numbers, after `class_offset` is added to the predicted ones. `images` (a folder) or `image_size` give the
    sizes that fractions need. `unknown_images` is `error`, `ignore` or `background`.

    `geometry` is `box`, `mask` or `keypoints`, the last with `sigmas` if they are not COCO's 17. `image_labels`
    and `hierarchy` are Open Images' files.
    """
    options = {name: value for name, value in locals().items() if name in Options._fields}
    rules = choose_protocol(protocol, geometry, {"iou": iou, "max_detections": max_detections})
    if is_dask(truth) or is_dask(predictions):
        from hitmiss.cluster.detection import evaluate

        if not (is_dask(truth) and is_dask(predictions)):
            raise InputError("Give both the truth and the predictions as Dask DataFrames, or neither.")
        return finished(evaluate(truth, predictions, rules, check_options(options)), threshold, beta)
    result = _read_and_evaluated(truth, predictions, rules, options)
    needs = {"hierarchy": rules.hierarchy, "image_labels": rules.verified != "all"}
    if unread := [option(name) for name, is_used in needs.items() if options[name] and not is_used]:
        result = result._with(
            [
                doubt(
                    "option-unused",
                    f"{' and '.join(unread)} cannot affect {rules.name}. Use {option('protocol', 'openimages')}.",
                )
            ]
        )
    return finished(result, threshold, beta)


def _read_and_evaluated(truth: Any, predictions: Any, rules: Protocol, options: dict[str, Any]) -> DetectionResult:
    with recording() as paths:
        loaded = load(truth, predictions, check_options(options))
    result = diagnosed(loaded, evaluate_dataset(loaded.dataset, rules))
    return result._with(_files=ReadFiles(os.getcwd(), (*paths, *filter(None, loaded.dataset.images.files))))


def explain(
    truth: Any,
    predictions: Any,
    source: str | Protocol | None = None,
    target: str | Protocol | None = None,
    **options: Any,
) -> Any:
    """An `Explanation` of the change in mAP from one protocol to another, a rule at a time.

    Without protocols, a `ProtocolTable` of the metrics under each that applies. `options` are those of
    `detection` that say how to read the input.
    """
    from hitmiss.analysis.explanation import explain_difference, side_by_side

    if (source is None) != (target is None):
        raise InputError("Name both protocols, the one to start from and the one to end at, or neither.")
    first, last = (choose_protocol(one or "coco", options.get("geometry", "box"), {}) for one in (source, target))
    start = _read_and_evaluated(truth, predictions, first, options)
    issue_warnings(start._input_findings)
    return side_by_side(start) if target is None else explain_difference(start, last)
