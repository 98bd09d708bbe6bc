"""Evaluates classifiers and object detectors."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from hitmiss._version import __version__
from hitmiss.core.confusion import Confusion
from hitmiss.core.errors import InputError
from hitmiss.core.findings import Finding, FindingWarning
from hitmiss.core.threads import set_threads
from hitmiss.detectors.boxes import iou
from hitmiss.detectors.protocols import Protocol, protocol
from hitmiss.detectors.result import DetectionResult

if TYPE_CHECKING:
    from hitmiss import plot
    from hitmiss.analysis.classifier_errors import ClassifierErrors
    from hitmiss.analysis.detector_errors import DetectionErrors
    from hitmiss.analysis.errors import errors
    from hitmiss.analysis.explanation import Explanation, ProtocolTable
    from hitmiss.analysis.threshold_choice import ThresholdChoice
    from hitmiss.analysis.uncertainty.comparison import Comparison
    from hitmiss.analysis.uncertainty.intervals import Interval
    from hitmiss.classifiers.binary import BinaryResult
    from hitmiss.classifiers.multiclass import MulticlassResult
    from hitmiss.classifiers.multilabel import MultilabelResult
    from hitmiss.evaluate.classifiers import average_precision, binary, multiclass, multilabel
    from hitmiss.evaluate.decisions import choose_threshold, compare, interval, slices
    from hitmiss.evaluate.detectors import detection, explain
    from hitmiss.evaluate.reports import report
    from hitmiss.tallies.classifiers import BinaryTally, MulticlassTally, MultilabelTally
    from hitmiss.tallies.detectors import DetectionTally

__all__ = [
    "BinaryResult",
    "BinaryTally",
    "ClassifierErrors",
    "Comparison",
    "Confusion",
    "DetectionErrors",
    "DetectionResult",
    "DetectionTally",
    "Explanation",
    "Finding",
    "FindingWarning",
    "InputError",
    "Interval",
    "MulticlassResult",
    "MulticlassTally",
    "MultilabelResult",
    "MultilabelTally",
    "Protocol",
    "ProtocolTable",
    "ThresholdChoice",
    "__version__",
    "average_precision",
    "binary",
    "choose_threshold",
    "compare",
    "detection",
    "errors",
    "explain",
    "interval",
    "iou",
    "multiclass",
    "multilabel",
    "plot",
    "protocol",
    "report",
    "set_threads",
    "slices",
]

# Loaded on first use, so that importing stays quick. Some bring SciPy or Matplotlib with them.
_LAZY = {
    **dict.fromkeys(("detection", "explain"), "evaluate.detectors"),
    **dict.fromkeys(("average_precision", "binary", "multiclass", "multilabel"), "evaluate.classifiers"),
    **{f"{task.capitalize()}Result": f"classifiers.{task}" for task in ("binary", "multiclass", "multilabel")},
    **dict.fromkeys(("choose_threshold", "compare", "interval", "slices"), "evaluate.decisions"),
    "errors": "analysis.errors",
    "report": "evaluate.reports",
    "ClassifierErrors": "analysis.classifier_errors",
    "DetectionErrors": "analysis.detector_errors",
    **dict.fromkeys(("Explanation", "ProtocolTable"), "analysis.explanation"),
    **dict.fromkeys(("BinaryTally", "MulticlassTally", "MultilabelTally"), "tallies.classifiers"),
    "DetectionTally": "tallies.detectors",
    "Comparison": "analysis.uncertainty.comparison",
    "Interval": "analysis.uncertainty.intervals",
    "ThresholdChoice": "analysis.threshold_choice",
}


def __getattr__(name: str) -> Any:
    if name == "plot":
        return import_module("hitmiss.plot")
    if name not in _LAZY:
        raise AttributeError(f"module 'hitmiss' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"hitmiss.{_LAZY[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
