"""What a model gets wrong."""

import os
from pathlib import Path
from typing import overload

import numpy as np

from hitmiss.core.arrays import ArrayLike
from hitmiss.core.errors import InputError
from hitmiss.core.wording import quoted
from hitmiss.readers.files import PathLike
from hitmiss.results.detection import DetectionResult
from hitmiss.results.result import AnyResult, Result, evaluation_of
from hitmiss.stats.tuning import at_any
from hitmiss.tasks.classifiers.errors import ClassifierErrors
from hitmiss.tasks.classifiers.evaluation import ClassifierEvaluation
from hitmiss.tasks.detection.errors import DetectionErrors


@overload
def errors(
    result: DetectionResult, *, threshold: ArrayLike = None, iou: float | None = None, most: int = 20
) -> DetectionErrors: ...
@overload
def errors(
    result: Result[ClassifierEvaluation], *, threshold: ArrayLike = None, most: int = 20
) -> ClassifierErrors: ...
@overload
def errors(
    result: AnyResult, *, threshold: ArrayLike = None, iou: float | None = None, most: int = 20
) -> DetectionErrors | ClassifierErrors: ...


def errors(
    result: AnyResult, *, threshold: ArrayLike = None, iou: float | None = None, most: int = 20
) -> DetectionErrors | ClassifierErrors:
    """What a model gets wrong.

    Parameters
    ----------
    result : a result
        Of any task.
    threshold : float or dict, optional
        By default the result's own or, for a detector without one, the best F1's.
    iou : float, optional
        For a detector; by default 0.5.
    most : int
        How many entries each list has at most.

    Returns
    -------
    DetectionErrors or ClassifierErrors
        For a detector the kinds of error with the AP that mending each would gain, the worst images, the most
        confused classes and likely missing labels. For a classifier the most confident mistakes.

    Examples
    --------
    >>> import hitmiss as hm
    >>> truth = [{"boxes": [[0, 0, 9, 9], [20, 20, 29, 29]], "labels": ["cat", "cat"]}]
    >>> found = [{"boxes": [[0, 0, 9, 9], [50, 50, 59, 59]], "labels": ["cat", "cat"], "scores": [0.9, 0.2]}]
    >>> result = hm.detection(truth, found, protocol="voc12")
    >>> hm.errors(result, threshold=0.1).worst_images
    [ImageErrors(image=0, hits=1, false_alarms=1, missed=1)]
    """
    if not isinstance(most, int | np.integer) or most < 1:
        raise InputError(f"most is a whole number of 1 or more, not {quoted(most)}.")
    evaluation = evaluation_of(result)
    evaluation = evaluation if threshold is None else at_any(evaluation, threshold)
    found: DetectionErrors | ClassifierErrors = evaluation.errors(iou, most)
    return found


def save_label_faults(
    result: DetectionResult, folder: PathLike, *, threshold: ArrayLike = None, images: PathLike | None = None
) -> list[Path]:
    """Save the images whose labels are likely wrong, for Label Studio and for CVAT.

    Parameters
    ----------
    result : DetectionResult
        The detector whose confident predictions put the labels in doubt.
    folder : path
        It is made if need be.
    threshold : float or dict, optional
        By default the result's own, or else the best F1's.
    images : path, optional
        The folder of pictures, if the data set gave none.

    Returns
    -------
    list of pathlib.Path
        For each tool the annotations, and the labels that its project needs.

    Examples
    --------
    >>> import hitmiss as hm
    >>> import tempfile
    >>> truth = [{"boxes": [[0, 0, 9, 9]], "labels": ["cat"]}]
    >>> found = [{"boxes": [[0, 0, 9, 9], [50, 50, 59, 59]], "labels": ["cat", "cat"], "scores": [0.8, 0.9]}]
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     hm.save_label_faults(hm.detection(truth, found, image_size=(64, 64)), folder)[0].name
    'label_studio_tasks.json'
    """
    from hitmiss.present.relabelling.files import save_faults

    evaluation = evaluation_of(result)
    evaluation = evaluation if threshold is None else at_any(evaluation, threshold)
    return save_faults(evaluation, os.fspath(folder), evaluation.origin.absolute(), images)
