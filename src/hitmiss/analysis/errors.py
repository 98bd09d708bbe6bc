"""Error analysis for any result."""

from typing import Any, overload

import numpy as np

from hitmiss.analysis.classifier_errors import ClassifierErrors, classifier_errors
from hitmiss.analysis.detector_errors import DetectionErrors, detection_errors
from hitmiss.analysis.targets import check_result
from hitmiss.classifiers.rows import ClassifierResult
from hitmiss.core.arrays import ArrayLike
from hitmiss.core.errors import InputError
from hitmiss.core.result import Result
from hitmiss.core.wording import quoted
from hitmiss.detectors.result import DetectionResult


@overload
def errors(
    result: DetectionResult, *, threshold: ArrayLike = None, iou: float | None = None, most: int = 20
) -> DetectionErrors: ...
@overload
def errors(result: ClassifierResult, *, threshold: ArrayLike = None, most: int = 20) -> ClassifierErrors: ...
@overload
def errors(result: Result, *, threshold: ArrayLike = None, iou: float | None = None, most: int = 20) -> Any: ...
def errors(result: Result, *, threshold: ArrayLike = None, iou: float | None = None, most: int = 20) -> Any:
    """What a model gets wrong, with at `most` so many entries in each list.

    For a detector, `DetectionErrors`: the kinds of error with the AP that mending each would gain, the worst
    images, the most confused classes, and confident predictions that suggest a missing label. Its lists are at
    `threshold`, else at the result's, else at the best F1. For a classifier, `ClassifierErrors`: the most
    confident mistakes.
    """
    if not isinstance(most, int | np.integer) or most < 1:
        raise InputError(f"most is a whole number of 1 or more, not {quoted(most)}.")
    own: Any = check_result(result) if threshold is None else check_result(result)._at_threshold(threshold)
    if isinstance(own, DetectionResult):
        return detection_errors(own, iou, most)
    if iou is not None:
        raise InputError("A classifier has no IoU. Leave it out.")
    return classifier_errors(own, most)
