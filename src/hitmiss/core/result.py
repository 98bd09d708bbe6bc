"""What the results of all four tasks have in common."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple, Self, TypeVar

import numpy as np

from hitmiss.core.arrays import Array, ArrayLike, Rows
from hitmiss.core.calibration import USUAL_BINS, Calibration
from hitmiss.core.confusion import Confusion
from hitmiss.core.curves import PrCurve, RocCurve
from hitmiss.core.errors import InputError
from hitmiss.core.export import JSON_FORMAT, plain, plain_metrics, signature_of
from hitmiss.core.findings import Finding
from hitmiss.core.matrix import MOST_CLASSES_EXPORTED, ConfusionMatrix, matrix_section
from hitmiss.core.ranking import Ranking
from hitmiss.core.summary import Printed, Section, metric_section
from hitmiss.core.wording import listing, quoted

Entry = TypeVar("Entry")


class ByClass(dict[str, Entry]):
    """Keyed by class name. A class named by a number is found by that number too."""

    def __missing__(self, key: object) -> Entry:
        if not isinstance(key, str) and str(key) in self:
            return self[str(key)]
        raise KeyError(f"There is no class {quoted(key)}. The classes are {listing(self)}.")


class ReadFiles(NamedTuple):
    """What a result was read from. The paths may be relative to `folder`."""

    folder: str = ""
    paths: tuple[str, ...] = ()

    def absolute(self) -> list[str]:
        return [os.path.join(self.folder, path) for path in self.paths]


class Result(Printed, ABC):
    """An immutable evaluation. Each key of `metrics` is an attribute too."""

    task: ClassVar[str]
    threshold: Any
    # Known from the start, and holding every finding that puts the number in doubt.
    _input_findings: tuple[Finding, ...]
    _files: ReadFiles = ReadFiles()

    @property
    def metrics(self) -> dict[str, float]:
        """A flat dict of floats; NaN where a value is undefined."""
        return dict(self._metrics)

    @property
    def classes(self) -> "ByClass[ClassResult]":
        return ByClass(self._classes)

    @property
    def chance(self) -> dict[str, float]:
        """What a model that has learnt nothing scores, for the metrics that have such a level."""
        return {}

    @property
    def findings(self) -> list[Finding]:
        """Warnings first, then notes."""
        found = [*self._input_findings, *self._explanations()]
        if len(self._names) > MOST_CLASSES_EXPORTED and self._has_matrix:
            message = f"With over {MOST_CLASSES_EXPORTED:,} classes, the JSON and summary omit the confusion matrix."
            found.append(Finding("matrix-left-out", message))
        return sorted(found, key=lambda finding: finding.severity != "warning")

    @property
    def signature(self) -> str:
        """One line with the version and every setting that affects the numbers."""
        return signature_of(self.task, self._settings())

    @property
    def confusion(self) -> ConfusionMatrix | None:
        """None where there is no threshold, and for multilabel results."""
        return self._matrix() if self._has_matrix else None

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints: plain values, with None for an undefined one."""
        matrix = self._exported_matrix()
        return {
            "format": JSON_FORMAT,
            "task": self.task,
            "signature": self.signature,
            "threshold": plain(self.threshold),
            "metrics": plain_metrics(self._metrics),
            "chance": plain(self.chance),
            "classes": {name: plain_metrics(values) for name, values in self._classes.items()},
            "confusion": matrix and matrix.to_dict(),
            "findings": [finding.to_dict() for finding in self.findings],
        }

    def calibration(self, bins: int = USUAL_BINS) -> Calibration:
        """The reliability curve, calibration error, Brier score and log loss, where scores are probabilities."""
        if not isinstance(bins, int | np.integer) or not 1 <= bins <= 10_000:
            raise InputError(f"The number of bins is a whole number from 1 to 10,000, not {quoted(bins)}.")
        if not self._has_probabilities:
            raise InputError(
                "Calibration needs scores that are probabilities: from 0 to 1, and for several classes adding up to 1."
            )
        return self._calibrate(bins)

    @cached_property
    def _cache(self) -> dict[object, Any]:
        """For what analyses work out from this result."""
        return {}

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_cache"}

    def _has_at_hand(self, key: str) -> bool:
        """Whether this metric can be had without working out all the others."""
        return key in ("map", "roc_auc", "average_precision") and hasattr(type(self), key)

    def _metric(self, key: str) -> float:
        return float(getattr(self, key)) if self._has_at_hand(key) else self._metrics[key]

    def _with(self, findings: Iterable[Finding] = (), **changes: Any) -> Self:
        """A copy with more findings, and with other values in some fields."""
        fields: Any = self
        copy: Self = replace(fields, _input_findings=(*self._input_findings, *findings), **changes)
        return copy

    def __getattr__(self, name: str) -> float:
        if not name.startswith("_") and not hasattr(type(self), name) and name in self._metrics:
            return self._metrics[name]
        raise AttributeError(f"A {self.task} result has no {name!r}.")

    def _exported_matrix(self) -> ConfusionMatrix | None:
        return self.confusion if len(self._names) <= MOST_CLASSES_EXPORTED else None

    @cached_property
    def _metrics(self) -> dict[str, float]:
        return {key: float(value) for key, value in self._compute_metrics().items()}

    @cached_property
    def _classes(self) -> dict[str, "ClassResult"]:
        columns = {key: values.tolist() for key, values in self._class_columns().items()}
        return {
            name: ClassResult(self, index, {key: values[index] for key, values in columns.items()})
            for index, name in enumerate(self._names)
        }

    def _tables(self, normalize: Literal["row", "column"] | None = None) -> list[Section]:
        matrix = self._exported_matrix()
        return [*self._metric_tables(), *([matrix_section(matrix, normalize)] if matrix else [])]

    def _sections(self) -> list[Section]:
        notes = [Section("" if place else "Findings", note=str(item)) for place, item in enumerate(self.findings)]
        return [*self._tables(), *notes]

    def _class_pr(self, index: int) -> PrCurve:
        return self._class_ranking(index).pr

    @property
    @abstractmethod
    def _names(self) -> tuple[str, ...]: ...

    @property
    @abstractmethod
    def _has_matrix(self) -> bool: ...

    @property
    @abstractmethod
    def _has_scores(self) -> bool: ...

    @property
    @abstractmethod
    def _has_probabilities(self) -> bool: ...

    @abstractmethod
    def _calibrate(self, bins: int) -> Calibration: ...

    @abstractmethod
    def _at_threshold(self, threshold: Any) -> Self: ...

    @abstractmethod
    def _subset(self, units: Rows) -> Self:
        """On some of the rows or images, given in rising order."""

    @abstractmethod
    def _sizes(self) -> dict[str, float]:
        """How much was evaluated."""

    @abstractmethod
    def _matrix(self) -> ConfusionMatrix: ...

    @abstractmethod
    def _compute_metrics(self) -> dict[str, float]: ...

    @abstractmethod
    def _class_columns(self) -> dict[str, Array]:
        """For each per-class metric, its values in the order of `_names`."""

    @abstractmethod
    def _class_ranking(self, index: int) -> Ranking: ...

    @abstractmethod
    def _explanations(self) -> list[Finding]:
        """Why a value is undefined, or flatters."""

    @abstractmethod
    def _settings(self) -> dict[str, object]: ...

    @abstractmethod
    def _metric_tables(self) -> list[Section]: ...


class ClassResult(Printed, Mapping[str, float]):
    """One class's metrics, by key or as attributes, and its curves against all other classes."""

    def __init__(self, result: Result, index: int, values: dict[str, float]) -> None:
        self._result, self._index, self._values = result, index, values

    @property
    def name(self) -> str:
        return self._result._names[self._index]

    @property
    def metrics(self) -> dict[str, float]:
        return dict(self._values)

    @property
    def pr(self) -> PrCurve:
        return self._result._class_pr(self._index)

    @property
    def roc(self) -> RocCurve:
        ranking = self._result._class_ranking(self._index)
        if not ranking.has_negatives:
            raise InputError("A detector has no true negatives, and so no ROC curve. Use `pr`.")
        return ranking.roc

    @property
    def thresholds(self) -> Array:
        """Every distinct score, falling."""
        return self._result._class_ranking(self._index).thresholds

    def at(self, threshold: ArrayLike) -> Confusion:
        """This class's counts at a threshold, or at each of an array of them."""
        return self._result._class_ranking(self._index).at(threshold)

    def __getitem__(self, key: str) -> float:
        return self._values[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __getattr__(self, name: str) -> float:
        if not name.startswith("_") and name in self._values:
            return self._values[name]
        raise AttributeError(f"A class's result has no {name!r}.")

    def _sections(self) -> list[Section]:
        return [metric_section(f"Class {quoted(self.name)}", self._values, list(self._values), {})]
