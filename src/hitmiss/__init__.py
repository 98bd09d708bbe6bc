"""Evaluates classifiers and object detectors."""

from typing import TYPE_CHECKING, Any

from hitmiss._version import __version__
from hitmiss.core import forks as _forks  # noqa: F401 - it has to see every fork
from hitmiss.core import loading as _loading

if TYPE_CHECKING:
    from hitmiss import plot
    from hitmiss.api.classifier_tallies import BinaryTally, MulticlassTally, MultilabelTally
    from hitmiss.api.classifiers import average_precision, binary, multiclass, multilabel
    from hitmiss.api.decisions import choose_threshold, compare, interval, slices
    from hitmiss.api.detection_tally import DetectionTally
    from hitmiss.api.detectors import detection, explain
    from hitmiss.api.errors import errors, save_label_faults
    from hitmiss.api.ranking import rank
    from hitmiss.api.studies import report, study
    from hitmiss.api.tables import classification
    from hitmiss.core.errors import InputError
    from hitmiss.core.findings import Finding, FindingWarning
    from hitmiss.core.threads import set_threads
    from hitmiss.metrics.confusion import Confusion
    from hitmiss.results.classifiers import BinaryResult, MulticlassResult, MultilabelResult
    from hitmiss.results.detection import DetectionResult
    from hitmiss.stats.comparison import Comparison
    from hitmiss.stats.intervals import Interval
    from hitmiss.stats.threshold_choice import ThresholdChoice
    from hitmiss.studies.leaderboard import Leaderboard
    from hitmiss.studies.study import Study
    from hitmiss.tasks.classifiers.errors import ClassifierErrors
    from hitmiss.tasks.detection.errors import DetectionErrors
    from hitmiss.tasks.detection.explanation import Explanation, ProtocolTable
    from hitmiss.tasks.detection.geometry.boxes import iou
    from hitmiss.tasks.detection.protocols import Protocol, protocol

# Each public name and its module. They load on first use, so that a program pays only for what it needs.
_HOMES = {
    "api.classifier_tallies": "BinaryTally MulticlassTally MultilabelTally",
    "api.classifiers": "average_precision binary multiclass multilabel",
    "api.decisions": "choose_threshold compare interval slices",
    "api.detection_tally": "DetectionTally",
    "api.detectors": "detection explain",
    "api.errors": "errors save_label_faults",
    "api.ranking": "rank",
    "api.studies": "report study",
    "api.tables": "classification",
    "core.errors": "InputError",
    "core.findings": "Finding FindingWarning",
    "core.threads": "set_threads",
    "metrics.confusion": "Confusion",
    "results.classifiers": "BinaryResult MulticlassResult MultilabelResult",
    "results.detection": "DetectionResult",
    "stats.comparison": "Comparison",
    "stats.intervals": "Interval",
    "stats.threshold_choice": "ThresholdChoice",
    "studies.leaderboard": "Leaderboard",
    "studies.study": "Study",
    "tasks.classifiers.errors": "ClassifierErrors",
    "tasks.detection.errors": "DetectionErrors",
    "tasks.detection.explanation": "Explanation ProtocolTable",
    "tasks.detection.geometry.boxes": "iou",
    "tasks.detection.protocols": "Protocol protocol",
}
_MODULES = {name: module for module, names in _HOMES.items() for name in names.split()}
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
    "Leaderboard",
    "MulticlassResult",
    "MulticlassTally",
    "MultilabelResult",
    "MultilabelTally",
    "Protocol",
    "ProtocolTable",
    "Study",
    "ThresholdChoice",
    "__version__",
    "average_precision",
    "binary",
    "choose_threshold",
    "classification",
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
    "rank",
    "report",
    "save_label_faults",
    "set_threads",
    "slices",
    "study",
]


def __getattr__(name: str) -> Any:
    if name == "plot":
        return _loading.load("hitmiss.plot")
    if name not in _MODULES:
        raise AttributeError(f"module 'hitmiss' has no attribute {name!r}")
    globals()[name] = getattr(_loading.load(f"hitmiss.{_MODULES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
