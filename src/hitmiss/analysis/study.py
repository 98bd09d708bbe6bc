"""A result together with everything else that was asked about it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from hitmiss.analysis.gates import Gate, Requirement, check_gate
from hitmiss.analysis.slicing import slice_result
from hitmiss.analysis.targets import Target, headline, occurring, rates
from hitmiss.core.arrays import ArrayLike
from hitmiss.core.errors import option
from hitmiss.core.export import plain_metrics
from hitmiss.core.findings import Finding
from hitmiss.core.progress import tracked
from hitmiss.core.result import Result
from hitmiss.core.wording import counted, listing

# These load SciPy, which a plain evaluation does without.
if TYPE_CHECKING:
    from hitmiss.analysis.threshold_choice import ThresholdChoice
    from hitmiss.analysis.uncertainty.comparison import Comparison
    from hitmiss.analysis.uncertainty.intervals import Interval, Settings

# Resampling is slow for these, and each has a near relation that gets an interval.
_ONLY_ON_REQUEST = ("interpolated_ap", "pr_auc", "ap_11_point", "ap_101_point")
_SLICED = {
    "binary": ("roc_auc", "average_precision", "accuracy", "precision", "recall", "specificity", "f1"),
    "multiclass": ("accuracy", "balanced_accuracy", "f1_macro", "roc_auc_macro"),
    "multilabel": ("average_precision_macro", "f1_macro", "f1_micro"),
    "detection": ("map", "map50", "precision", "recall"),
}


class Slice(NamedTuple):
    result: Result
    intervals: "dict[str, Interval]"

    def to_dict(self) -> dict[str, Any]:
        intervals = {key: one.to_dict() for key, one in self.intervals.items()}
        return {
            **plain_metrics(self.result._sizes()),
            "metrics": plain_metrics(self.result._metrics),
            "intervals": intervals,
        }


@dataclass(frozen=True, kw_only=True, eq=False)
class Study:
    result: Result
    baseline: Result | None = None
    choice: "ThresholdChoice | None" = None
    requirements: Sequence[Requirement] = ()
    by: Mapping[str, ArrayLike] = field(default_factory=dict)
    with_intervals: bool = False
    with_calibration: bool = False
    with_errors: bool = False
    options: Mapping[str, Any] = field(default_factory=dict)  # confidence, seed and resamples

    @cached_property
    def settings(self) -> "Settings":
        from hitmiss.analysis.uncertainty.intervals import Settings

        return Settings(**self.options).checked()

    @property
    def input_files(self) -> list[str]:
        return [path for result in (self.result, self.baseline) if result for path in result._files.absolute()]

    def _targets(self) -> list[Target]:
        result = self.result
        each = [
            Target(key, occurring(result), every_class=True)
            for key in rates(result, True)
            if key not in _ONLY_ON_REQUEST
        ]
        return [*map(Target, rates(result, False)), *each]

    def interval(self, key: str, result: Result | None = None) -> "Interval":
        from hitmiss.analysis.uncertainty.intervals import intervals

        return intervals(result or self.result, Target(key), self.settings)[0]

    def class_intervals(self, key: str) -> "dict[str, Interval]":
        from hitmiss.analysis.uncertainty.intervals import intervals

        names = occurring(self.result)
        return dict(zip(names, intervals(self.result, Target(key, names), self.settings) if names else (), strict=True))

    @cached_property
    def intervals(self) -> "dict[str, Interval]":
        found: dict[str, Interval] = {}
        for target in self._targets() if self.with_intervals else ():
            each = self.class_intervals(target.key).values() if target.per_class else [self.interval(target.key)]
            found |= dict(zip(target.names(), each, strict=True))
        return found

    def compared(self, target: Target) -> "list[Comparison]":
        from hitmiss.analysis.uncertainty.comparison import comparisons

        assert self.baseline is not None
        return comparisons(self.result, self.baseline, target, self.settings) if target.names() else []

    @cached_property
    def comparison(self) -> "dict[str, Comparison]":
        if self.baseline is None:
            return {}
        shared = {per_class: rates(self.baseline, per_class) for per_class in (False, True)}
        targets = [target for target in self._targets() if target.key in shared[target.per_class]]
        return {one.metric: one for target in targets for one in self.compared(target)}

    @cached_property
    def main_comparison(self) -> "Comparison | None":
        if self.baseline is None:
            return None
        keys = [headline(result) for result in (self.result, self.baseline)]
        # Predicted labels can be compared with scores only at a threshold.
        both = [
            key
            for key in keys
            if all(result._metric(key) == result._metric(key) for result in (self.result, self.baseline))
        ]
        return self.compared(Target((both or keys)[0]))[0]

    @cached_property
    def errors(self) -> Any:
        from hitmiss.analysis.errors import errors

        return errors(self.result)

    @cached_property
    def gates(self) -> list[Gate]:
        return [check_gate(one, self.result, self.baseline, self.compared) for one in self.requirements]

    @cached_property
    def slices(self) -> dict[str, dict[str, Slice]]:
        keys = [key for key in _SLICED[self.result.task] if self.result._metrics.get(key, float("nan")) >= 0]
        sliced = {}
        for name, by in self.by.items():
            parts = slice_result(self.result, by)
            sliced[name] = {
                value: Slice(part, {key: self.interval(key, part) for key in keys})
                for value, part in tracked(parts.items(), len(parts), "Slices")
            }
        return sliced

    @property
    def findings(self) -> list[Finding]:
        found = [*self.result.findings, *(self.choice.findings if self.choice else ())]
        if self.baseline is not None:
            theirs = [
                one
                for one in self.baseline.findings
                if (one.severity == "warning" or one.code == "columns-picked") and one not in found
            ]
            found += [one._replace(message=f"In the baseline: {one.message}") for one in theirs]
        if self.choice is not None:
            message = "The threshold was chosen on this data, so the numbers at it flatter the model. Rely on those "
            message += "expected on new data."
            if self.choice.assurance is None and re.match("(recall|specificity)>=", self.choice.rule):
                message += f" There the rule fails about half the time, unless you add {option('assurance', 0.95)}."
            found.append(Finding("threshold-tuned", message))
        if self.with_intervals and (few := self._handfuls()):
            noun = "objects" if self.result.task == "detection" else "rows"
            found.append(
                Finding(
                    "few-examples",
                    f"The numbers of {counted(len(few), 'class')} rest on a handful of {noun}: {listing(few)}.",
                )
            )
        return sorted(found, key=lambda finding: finding.severity != "warning")

    def _handfuls(self) -> list[str]:
        from hitmiss.analysis.uncertainty.intervals import is_handful, replicates_of

        few = is_handful(replicates_of(self.result, self.settings).basis("recall", per_class=True))
        return [name for name, is_few in zip(self.result._names, few.tolist(), strict=True) if is_few]

    @property
    def signature(self) -> str:
        choice, extra = self.choice, dict[str, str]()
        if choice is not None:
            extra |= {"threshold_rule": choice.rule} | (
                {"assurance": str(choice.assurance)} if choice.assurance else {}
            )
        if self.with_intervals or self.baseline is not None or self.by or choice:
            extra |= {name: str(value) for name, value in self.settings._asdict().items() if value is not None}
        return "|".join([self.result.signature, *(f"{name}:{value}" for name, value in extra.items())])

    def to_dict(self) -> dict[str, Any]:
        parts = {
            "threshold_choice": self.choice and self.choice.to_dict(),
            "intervals": {name: one.to_dict() for name, one in self.intervals.items()},
            "comparison": {name: one.to_dict() for name, one in self.comparison.items()},
            "verdict": self.main_comparison and self.main_comparison.verdict,
            "gates": [gate.to_dict() for gate in self.gates],
            "slices": {
                name: {value: one.to_dict() for value, one in parts.items()} for name, parts in self.slices.items()
            },
            "errors": self.with_errors and self.errors.to_dict(),
            "calibration": self.with_calibration and self.result.calibration().to_dict(),
        }
        own = {"signature": self.signature, "findings": [finding.to_dict() for finding in self.findings]}
        return self.result.to_dict() | {name: part for name, part in parts.items() if part} | own
