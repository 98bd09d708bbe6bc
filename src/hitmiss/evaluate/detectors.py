"""Evaluates detectors."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from hitmiss.analysis.diagnosis import detector_findings
from hitmiss.core.arrays import ArrayLike
from hitmiss.core.confusion import check_beta
from hitmiss.core.findings import issue_warnings
from hitmiss.core.thresholds import check_class_thresholds
from hitmiss.detectors.protocols import choose_protocol
from hitmiss.detectors.result import DetectionResult, evaluate_dataset, with_caveats
from hitmiss.readers.detection.load import check_options, load
from hitmiss.readers.files import PathLike


def detection(
    truth: Any,
    predictions: Any,
    *,
    protocol: str = "coco",
    iou: float | Sequence[float] | None = None,
    max_detections: int | None = None,
    threshold: ArrayLike = None,
    beta: float | None = None,
    boxes: str | None = None,
    truth_boxes: str | None = None,
    names: PathLike | Sequence[str] | Mapping[int, str] | None = None,
    images: PathLike | None = None,
    image_size: str | tuple[int, int] | None = None,
    split: PathLike | None = None,
    class_offset: int | None = None,
    unknown_images: str = "error",
    score_position: str | None = None,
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
    """
    rules = choose_protocol(protocol, iou, max_detections)
    given = {
        "boxes": boxes,
        "truth_boxes": truth_boxes,
        "names": names,
        "images": images,
        "image_size": image_size,
        "split": split,
        "class_offset": class_offset,
        "unknown_images": unknown_images,
        "score_position": score_position,
        "encoding": encoding,
    }
    loaded = load(truth, predictions, check_options(given))
    result = evaluate_dataset(loaded.dataset, rules)
    result = with_caveats(
        replace(
            result,
            threshold=None if threshold is None else check_class_thresholds(threshold, loaded.dataset.classes),
            _beta=None if beta is None else check_beta(beta),
            _input_findings=(*detector_findings(loaded, result), *loaded.findings),
            _input_settings=loaded.settings,
            _paths=tuple(
                os.path.abspath(path) for path in (truth, predictions, names) if isinstance(path, str | os.PathLike)
            ),
        )
    )
    issue_warnings(result._input_findings)
    return result
