"""Runs every check of a detector's input."""

from collections.abc import Iterator

import numpy as np

from hitmiss.analysis import detector_diagnosis as checks
from hitmiss.analysis.misreading import misreadings
from hitmiss.core.findings import Finding
from hitmiss.detectors.result import DetectionResult
from hitmiss.readers.detection.load import Loaded


def detector_findings(loaded: Loaded, result: DetectionResult) -> Iterator[Finding]:
    dataset = loaded.dataset
    misread = misreadings(loaded, result)
    yield from misread
    # Misread boxes would set off these checks too, and hide the cause.
    if not any(finding.code == "box-format" for finding in misread):
        yield from checks.outside_findings(dataset)
        yield from checks.nms_findings(dataset)
    yield from checks.coverage_findings(result)
    yield from checks.duplicate_findings(result, loaded.truth.locate)
    recall = result._totals.recall[:, 0, 0, -1]
    yield from checks.score_findings(dataset.predictions.scores, bool((np.nan_to_num(recall, nan=1) == 1).all()))
