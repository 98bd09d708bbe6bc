"""Works out what a request asks about an evaluation. `analyse` is the one way to a study."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from hitmiss.core.arrays import ArrayLike, Rows
from hitmiss.core.errors import InputError, option
from hitmiss.core.export import signature_of
from hitmiss.core.findings import Finding, doubt, note, warnings_first
from hitmiss.core.progress import tracked
from hitmiss.core.wording import counted, listing, said
from hitmiss.metrics.lookup import describe
from hitmiss.results.result import evaluation_of
from hitmiss.stats.gates import Gate, Requirement, check_gate, check_slice_gate
from hitmiss.stats.targets import Target, listed_rates, of_every_class, paired_baseline, parse_target
from hitmiss.stats.threshold_rules import is_assurable, parse_rule
from hitmiss.stats.tuning import at_any, is_chosen
from hitmiss.studies.request import Request
from hitmiss.studies.validation import at_validated_thresholds
from hitmiss.tasks.evaluation import Evaluation

# These load SciPy, which a plain evaluation does without.
if TYPE_CHECKING:
    from hitmiss.stats.comparison import Comparison
    from hitmiss.stats.gaps import Gap
    from hitmiss.stats.intervals import Interval
    from hitmiss.stats.resamples import Settings
    from hitmiss.stats.threshold_choice import ThresholdChoice

# Resampling is slow for these, and each has a near relation that gets an interval.
_ONLY_ON_REQUEST = ("interpolated_ap", "pr_auc", "ap_11_point", "ap_101_point")
_SCORES_NOT_RESAMPLED = note(
    "not-on-dask",
    "On Dask the scores are not resampled. So AP, averages of ROC AUC, the calibration error and most numbers at a "
    "threshold that a rule chose have no interval or test, and the rule has no expected values.",
)


class Slice(NamedTuple):
    evaluation: Evaluation
    intervals: "dict[str, Interval]"
    baseline: Evaluation | None = None
    change: "Comparison | None" = None  # in the metric of the main comparison
    joint: "Mapping[str, Interval]" = MappingProxyType({})  # at the level that gaps need


@dataclass(frozen=True, kw_only=True, eq=False)
class Analysis:
    """Each part is worked out when it is first used."""

    evaluation: Evaluation
    request: Request
    baseline: Evaluation | None = None
    by: Mapping[str, ArrayLike] = field(default_factory=dict)
    validated: "ThresholdChoice | None" = None  # made on other data
    sliced: dict[str, dict[str, Slice]] = field(default_factory=dict)  # a copy with more intervals shares these

    @cached_property
    def settings(self) -> "Settings":
        from hitmiss.stats.resamples import Settings

        request = self.request
        return Settings(request.confidence, request.seed, request.resamples, request.method, is_wish=True).checked()

    @cached_property
    def choice(self) -> "ThresholdChoice | None":
        if (tuning := self.evaluation.tuning) is None or tuning.chosen_on:
            return self.validated
        from hitmiss.stats.threshold_choice import choose

        return choose(self.evaluation, tuning.rule, tuning.assurance, tuning.per_class, self.request.seed)

    @property
    def uses_uncertainty(self) -> bool:
        request = self.request
        has_limit = any(one.limit for one in request.requirements())
        return bool(request.intervals or self.baseline or self.by or has_limit or request.assurance)

    @property
    def input_files(self) -> list[str]:
        return [path for one in (self.evaluation, self.baseline) if one for path in one.origin.absolute()]

    def _targets(self) -> list[Target]:
        evaluation = self.evaluation
        keys = [
            key
            for key in listed_rates(evaluation, True)
            if key not in _ONLY_ON_REQUEST or key in evaluation.asked_of_classes
        ]
        return [*map(Target, listed_rates(evaluation, False)), *(of_every_class(evaluation, key) for key in keys)]

    def _intervals(self, target: Target, evaluation: Evaluation | None = None) -> "list[Interval]":
        from hitmiss.stats.intervals import intervals

        return intervals(evaluation or self.evaluation, target, self.settings) if target.names() else []

    def interval(self, key: str) -> "Interval":
        return self._intervals(Target(key))[0]

    def class_intervals(self, key: str) -> "dict[str, Interval]":
        return dict(zip(self.evaluation.occurring, self._intervals(of_every_class(self.evaluation, key)), strict=True))

    @cached_property
    def intervals(self) -> "dict[str, Interval]":
        targets = self._targets() if self.request.intervals else []
        return {
            name: one for target in targets for name, one in zip(target.names(), self._intervals(target), strict=True)
        }

    def can_compare(self, target: Target) -> bool:
        return self.baseline is not None and self.baseline.offers(target.metric, target.per_class)

    def compared(self, target: Target) -> "list[Comparison]":
        from hitmiss.stats.comparison import comparisons

        assert self.baseline is not None
        return comparisons(self.evaluation, self.baseline, target, self.settings) if target.names() else []

    @cached_property
    def comparison(self) -> "dict[str, Comparison]":
        targets = filter(self.can_compare, self._targets() if self.baseline else ())
        return {one.metric: one for target in targets for one in self.compared(target)}

    @cached_property
    def main_comparison(self) -> "Comparison | None":
        if self.baseline is None:
            return None
        both = (self.evaluation, self.baseline)
        keys = [evaluation.headline for evaluation in both]
        # Predicted labels can be compared with scores only at a threshold.
        shared = [key for key in keys if not any(math.isnan(evaluation.value(key)) for evaluation in both)]
        return self.compared(Target((shared or keys)[0]))[0]

    @cached_property
    def class_comparison(self) -> "tuple[str, dict[str, Comparison]]":
        """The first of the classes' main metrics that both models have, and each class compared on it."""
        keys = self.evaluation.defined_of_classes(self.evaluation.layout.class_keys)
        if self.baseline is None or not (keys := self.baseline.defined_of_classes(keys)):
            return "", {}
        return keys[0], dict(
            zip(self.evaluation.occurring, self.compared(of_every_class(self.evaluation, keys[0])), strict=True)
        )

    @cached_property
    def errors(self) -> Any:
        return self.evaluation.errors(None, most=20)

    @cached_property
    def gates(self) -> list[Gate]:
        return [
            self._slice_gate(one)
            if one.over_slices
            else check_gate(one, self.evaluation, self.baseline, self._intervals, self.compared)
            for one in self.request.requirements()
        ]

    def _slice_gate(self, requirement: Requirement) -> Gate:
        target = parse_target(self.evaluation, requirement.target)
        name = target.names()[0]
        slicings = {
            slicing: ({value: part.intervals[name] for value, part in parts.items()}, self.gaps[slicing].get(name))
            for slicing, parts in self.slices.items()
        }
        return check_slice_gate(requirement, target, slicings)

    @property
    def labels(self) -> dict[str, str]:
        """The files and columns of the two models, if they were read from files."""
        both = {"model": self.evaluation, "baseline": self.baseline} if self.baseline else {}
        return {role: one.origin.label for role, one in both.items() if one and one.origin.label}

    @cached_property
    def slices(self) -> dict[str, dict[str, Slice]]:
        self.sliced.update((name, self._sliced(by)) for name, by in self.by.items() if name not in self.sliced)
        return self.sliced

    @cached_property
    def gaps(self) -> "dict[str, dict[str, Gap]]":
        """For each slicing and metric."""
        found: dict[str, dict[str, Gap]] = {slicing: {} for slicing in self.slices}
        for slicing, parts in self.slices.items():
            from hitmiss.stats.gaps import gap_of

            for name in self._slice_targets:
                defined = {value: part for value, part in parts.items() if not math.isnan(part.intervals[name].value)}
                usual = {value: part.intervals[name] for value, part in defined.items()}
                if gap := gap_of(usual, {value: part.joint[name] for value, part in defined.items()}):
                    metric = self._slice_targets[name].metric
                    found[slicing][name] = gap._replace(high=min(gap.high, metric.high - metric.low))
        return found

    @cached_property
    def gated_in_slices(self) -> dict[str, Target]:
        asked = [parse_target(self.evaluation, one.target) for one in self.request.requirements() if one.over_slices]
        if any(target.every_class for target in asked):
            raise InputError("gap() and worst() take one number. Name an average or a single class, as in ap[dog].")
        return {target.names()[0]: target for target in asked}

    @cached_property
    def _slice_targets(self) -> dict[str, Target]:
        usual = self.evaluation.defined(self.evaluation.layout.slice_keys)
        return {key: Target(key) for key in usual} | self.gated_in_slices

    def _sliced(self, by: ArrayLike) -> dict[str, Slice]:
        from hitmiss.stats.gaps import joint_level
        from hitmiss.stats.slicing import slice_units

        units = slice_units(self.evaluation, by)
        parts = {value: self.evaluation.part(rows).with_findings(said) for value, (rows, said) in units.items()}
        levels = {
            name: joint_level(
                self.request.confidence, sum(not np.isnan(target.values(part)) for part in parts.values())
            )
            for name, target in self._slice_targets.items()
        }
        return {
            value: self._slice(part, units[value][0], levels)
            for value, part in tracked(parts.items(), len(parts), "Slices")
        }

    def _slice(self, part: Evaluation, units: Rows, levels: Mapping[str, float]) -> Slice:
        from hitmiss.stats.intervals import intervals

        usual = {name: self._intervals(target, part)[0] for name, target in self._slice_targets.items()}
        joint = {
            name: intervals(part, target, self.settings._replace(confidence=levels[name]))[0]
            for name, target in self._slice_targets.items()
        }
        found = Slice(part, usual, joint=joint)
        if self.baseline and self.main_comparison:
            from hitmiss.stats.comparison import comparisons

            baseline = self.baseline.part(units)
            change = comparisons(part, baseline, Target(self.main_comparison.metric), self.settings)[0]
            found = found._replace(baseline=baseline, change=change)
            baseline.kept.clear()
        # Each slice's resamples take as much memory as those of the whole.
        part.kept.clear()
        return found

    @property
    def findings(self) -> list[Finding]:
        resamples = self.evaluation.resamples_scores
        found = [one for one in self.evaluation.findings if one.code != "threshold-tuned" or not resamples]
        found += [_SCORES_NOT_RESAMPLED] * bool(not resamples and (self.uses_uncertainty or self.choice))
        if self.uses_uncertainty:
            found = [one._replace(severity="warning") if one.code == "units-dependent" else one for one in found]
        found += [
            doubt("gate-weak", f"{gate.rule} passed, but {gate.caveat}.", rule=gate.rule, caveat=gate.caveat)
            for gate in self.gates
            if gate.caveat
        ]
        found += [
            one for parts in self.slices.values() for part in parts.values() for one in part.evaluation.input_findings
        ]
        theirs = [one for one in (self.baseline.findings if self.baseline else ()) if one not in found]
        found += [
            one._replace(message=said(f"In the baseline: {one.message}", "of-baseline", text=one.message))
            for one in theirs
            if one.severity == "warning" or one.code == "columns-picked"
        ]
        if resamples and self.choice is not None and self.evaluation.tuning and self.evaluation.tuning.flatters:
            text = "The threshold was chosen on this data, so the numbers at it flatter the model. Rely on those "
            text += "expected on new data."
            if self.choice.assurance is None and is_assurable(parse_rule(self.choice.rule, self.evaluation)):
                text += f" There the rule fails about half the time, unless you add {option('assurance', 0.95)}."
            found.append(note("threshold-tuned", text, "expected"))
        if self.request.intervals and (few := self._handfuls()):
            noun = self.evaluation.layout.example
            text = f"The numbers of {counted(len(few), 'class')} rest on a handful of {noun}: {listing(few)}."
            found.append(note("few-examples", text, count=len(few), names=listing(few)))
        return warnings_first(found)

    def _handfuls(self) -> list[str]:
        from hitmiss.stats.resamples import is_handful, resampled_for

        few = is_handful(resampled_for(self.evaluation, self.settings).basis(describe("recall"), per_class=True))
        return [name for name, is_few in zip(self.evaluation.classes, few.tolist(), strict=True) if is_few]

    @property
    def signature(self) -> str:
        extra = self.settings._asdict() if self.uses_uncertainty or self.evaluation.tuning else {}
        given = {name: value for name, value in extra.items() if value is not None and name != "is_wish"}
        return signature_of(self.evaluation.task, self.evaluation.signed_settings | given)


def named_slicings(evaluation: Evaluation, by: Any) -> Mapping[str, ArrayLike]:
    """`by` is what `slices` takes, a dict of those by name, or a list of headings or fields."""
    if by is None:
        return {}
    has_names = evaluation.has_images or evaluation.origin.column is not None
    if has_names and isinstance(by, list | tuple) and all(isinstance(name, str) for name in by):
        return {name: name for name in by}
    if isinstance(by, Mapping):
        is_by_id = all(
            np.isscalar(value) and not (evaluation.has_images and isinstance(key, str)) for key, value in by.items()
        )
        if not (is_by_id and by):
            return by
    return {by if isinstance(by, str) else getattr(by, "name", None) or "by": by}


def _at_thresholds(
    evaluation: Evaluation, baseline: Evaluation | None, request: Request
) -> tuple[Evaluation, Evaluation | None]:
    """Under a rule, each model gets its own threshold. A choice from other data is this model's alone."""
    evaluation = at_any(evaluation, request.threshold, request.assurance, request.per_class)
    if baseline and evaluation.tuning:
        baseline = at_any(baseline, *evaluation.tuning[:3])
    elif baseline and not is_chosen(request.threshold):
        baseline = baseline.at_threshold(request.threshold)
    return evaluation, baseline


def analyse(evaluation: Evaluation, request: Request) -> Analysis:
    baseline = None
    if isinstance(request.baseline, str | os.PathLike):
        if evaluation.origin.other_model is None:
            raise InputError("This result was not read from files. Evaluate the baseline too, and give its result.")
        baseline = evaluation.origin.other_model(os.fspath(request.baseline))
    elif request.baseline is not None:
        baseline = evaluation_of(request.baseline)
    baseline = baseline and paired_baseline(evaluation, baseline)
    validated = None
    if request.threshold_from is not None:
        models, validated = at_validated_thresholds([evaluation, *filter(None, [baseline])], request)
        evaluation, baseline = models[0], baseline and models[1]
    elif request.threshold is not None:
        evaluation, baseline = _at_thresholds(evaluation, baseline, request)
    if targets := [parse_target(evaluation, name) for name in request.metrics or ()]:
        overall, of_classes = (
            tuple(dict.fromkeys(one.key for one in targets if one.per_class == wanted)) for wanted in (False, True)
        )
        evaluation = replace(evaluation, asked=overall, asked_of_classes=of_classes)
    return Analysis(
        evaluation=evaluation,
        request=request,
        baseline=baseline,
        by=named_slicings(evaluation, request.by),
        validated=validated,
    )
