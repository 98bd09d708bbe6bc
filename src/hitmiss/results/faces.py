"""Gives any evaluation its public face."""

from importlib import import_module

from hitmiss.results.result import AnyResult
from hitmiss.tasks.evaluation import Evaluation

# Loaded on first use, since each brings its whole task.
_FACES = {
    "binary": "classifiers.BinaryResult",
    "multiclass": "classifiers.MulticlassResult",
    "multilabel": "classifiers.MultilabelResult",
    "detection": "detection.DetectionResult",
}


def result_of(evaluation: Evaluation) -> AnyResult:
    module, _, name = _FACES[evaluation.task].partition(".")
    result: AnyResult = getattr(import_module(f"{__package__}.{module}"), name)(evaluation)
    return result
