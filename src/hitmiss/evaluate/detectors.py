"""Evaluates detectors."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from hitmiss.analysis.diagnosis import detector_findings
from hitmiss.core.arrays import ArrayLike
from hitmiss.core.confusion import check_beta
from hitmiss.core.errors import InputError, option
from hitmiss.core.findings import doubt, issue_warnings
from hitmiss.core.thresholds import check_class_thresholds
from hitmiss.detectors.protocols import Protocol, choose_protocol
from hitmiss.detectors.result import DetectionResult, evaluate_dataset, with_caveats
from hitmiss.readers.detection.load import check_options, load
from hitmiss.readers.detection.side import Options
from hitmiss.readers.files import PathLike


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
    result = with_caveats(_diagnosed(truth, predictions, rules, options))
    unread = [
        option(name)
        for name, used in (("hierarchy", rules.hierarchy), ("image_labels", rules.verified != "all"))
        if options[name] and not used
    ]
    result = result._with(
        [
            doubt(
                "option-unused",
                f"{' and '.join(unread)} cannot affect {rules.name}. Use {option('protocol', 'openimages')}.",
            )
        ]
        if unread
        else [],
        threshold=None if threshold is None else check_class_thresholds(threshold, result._names),
        _beta=None if beta is None else check_beta(beta),
    )
    issue_warnings(result._input_findings)
    return result


def _diagnosed(truth: Any, predictions: Any, rules: Protocol, options: dict[str, Any]) -> DetectionResult:
    loaded = load(truth, predictions, check_options(options))
    result = evaluate_dataset(loaded.dataset, rules)
    paths = (truth, predictions, *(options.get(name) for name in ("names", "image_labels", "hierarchy")))
    return result._with(
        (*detector_findings(loaded, result), *loaded.findings),
        _input_settings=loaded.settings,
        _paths=tuple(os.path.abspath(path) for path in paths if isinstance(path, str | os.PathLike)),
    )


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
    start = _diagnosed(truth, predictions, first, options)
    issue_warnings(start._input_findings)
    return side_by_side(start) if target is None else explain_difference(start, last)
