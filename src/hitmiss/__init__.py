"""Evaluates classifiers and object detectors."""

from hitmiss._version import __version__
from hitmiss.classifiers.binary import BinaryResult
from hitmiss.classifiers.multiclass import MulticlassResult
from hitmiss.classifiers.multilabel import MultilabelResult
from hitmiss.core.confusion import Confusion
from hitmiss.core.errors import InputError
from hitmiss.core.findings import Finding, FindingWarning
from hitmiss.detectors.boxes import iou
from hitmiss.detectors.result import DetectionResult
from hitmiss.evaluate.classifiers import average_precision, binary, multiclass, multilabel
from hitmiss.evaluate.detectors import detection

__all__ = [
    "BinaryResult",
    "Confusion",
    "DetectionResult",
    "Finding",
    "FindingWarning",
    "InputError",
    "MulticlassResult",
    "MultilabelResult",
    "__version__",
    "average_precision",
    "binary",
    "detection",
    "iou",
    "multiclass",
    "multilabel",
]
