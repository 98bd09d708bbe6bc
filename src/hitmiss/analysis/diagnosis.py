"""Runs every check of a detector's input, and completes its result."""

from collections.abc import Iterator

import numpy as np

from hitmiss.analysis import detector_diagnosis as checks
from hitmiss.analysis.misreading import misreadings
from hitmiss.core.arrays import ArrayLike
from hitmiss.core.confusion import check_beta
from hitmiss.core.findings import Finding, issue_warnings
from hitmiss.core.thresholds import check_class_thresholds
from hitmiss.detectors.result import DetectionResult, with_caveats
from hitmiss.readers.detection.load import Loaded


def _findings(loaded: Loaded, result: DetectionResult) -> Iterator[Finding]:
    dataset = loaded.dataset
    misread = misreadings(loaded, result)
    yield from misread
    # Misread boxes would set off these checks too, and hide the cause.
    if not any(finding.code == "box-format" for finding in misread):
        yield from checks.outside_findings(dataset)
        yield from checks.nms_findings(dataset) if dataset.has_shapes else ()
    yield from checks.stem_findings(result) if not misread and not any(loaded.predictions.images.names) else ()
    yield from checks.coverage_findings(result)
    yield from checks.duplicate_findings(result, loaded.truth.locate)
    recall = result._totals.recall[:, 0, 0, -1]
    yield from checks.score_findings(dataset.predictions.scores, bool((np.nan_to_num(recall, nan=1) == 1).all()))


def diagnosed(loaded: Loaded, result: DetectionResult) -> DetectionResult:
    return result._with((*_findings(loaded, result), *loaded.findings), _input_settings=loaded.settings)


def finished(result: DetectionResult, threshold: ArrayLike, beta: float | None) -> DetectionResult:
    """As the caller gets it: with the protocol's caveats and the threshold, and after the warnings."""
    checked = None if threshold is None else check_class_thresholds(threshold, result._names)
    result = with_caveats(result)._with(threshold=checked, _beta=None if beta is None else check_beta(beta))
    issue_warnings(result._input_findings)
    return result
