"""Rules that a model must meet: `map>=0.5`, `recall[*]>=0.8`, `delta(ap[person])>=-0.02`, `low(recall)>=0.9`."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from hitmiss.core.document import Number
from hitmiss.core.errors import InputError, option
from hitmiss.core.export import plain
from hitmiss.core.wording import decimal, listing, printable, quoted, said
from hitmiss.metrics.metric import Metric
from hitmiss.stats.targets import NOT_ON_DASK, Target, check_baseline_has, not_on_dask, parse_target
from hitmiss.tasks.evaluation import Evaluation

if TYPE_CHECKING:
    from hitmiss.stats.comparison import Comparison
    from hitmiss.stats.gaps import Gap
    from hitmiss.stats.intervals import Interval

_RULE = re.compile(
    r"\s*(.+?)\s*(>=|<=|==|>|<)\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*(%?)\s*", re.IGNORECASE | re.DOTALL
)
_DELTA = re.compile(r"delta\s*\((.*)\)", re.IGNORECASE | re.DOTALL)
_LIMIT = re.compile(r"(low|high)\s*\(\s*(.*?)\s*\)", re.IGNORECASE | re.DOTALL)
_OVER_SLICES = re.compile(r"(gap|worst)\s*\(\s*(.*?)\s*\)", re.IGNORECASE | re.DOTALL)
_TEST = re.compile(r"\s*(better|not[ _-]worse)\s*\((.*)\)\s*", re.IGNORECASE | re.DOTALL)
# The outcomes of a paired test that each such rule lets pass.
_PASSING = {"better": ("better",), "not_worse": ("better", "unclear")}
# A mean of ten values of 0.1 falls short of 0.1 by rounding alone.
_SLACK = 1e-12
_FAILURES_TOLD = 10
# A pass of `not_worse` that leaves room for a larger loss than this rests on too little.
_SMALL_LOSS = 0.05


class Requirement(NamedTuple):
    text: str
    target: str
    is_delta: bool
    operator: str  # a comparison, or a key of _PASSING
    bound: float = 0
    limit: str = ""  # `low` or `high`, if the rule is about that end of the interval
    over_slices: str = ""  # `gap` or `worst`

    def admits(self, value: float) -> bool:
        """An undefined value meets no rule."""
        if abs(value - self.bound) <= _SLACK:
            return "=" in self.operator
        return value > self.bound if ">" in self.operator else "<" in self.operator and value < self.bound


class Gate(NamedTuple):
    """A rule, the values that it was checked on, and those of them that fail it."""

    rule: str
    values: dict[str, float]
    failures: dict[str, float]
    caveat: str = ""  # if a pass rests on too little

    @property
    def passed(self) -> bool:
        return bool(self.values) and not self.failures

    @property
    def detail(self) -> str:
        numbers, caveat = self._numbers, self.caveat
        return said(f"{numbers}; {caveat}", "gate-caveat", numbers=numbers, caveat=caveat) if caveat else numbers

    @property
    def _numbers(self) -> str:
        shown, count = self.failures or (self.values if len(self.values) == 1 else {}), len(self.values)
        if not count:
            return said("no class has objects or rows", "gate-no-class")
        if not shown and _OVER_SLICES.search(self.rule):
            return said(f"all {count:,} slicings", "gate-all-slicings", count=count)
        if not shown:
            return said(f"all {count:,} classes", "gate-all-classes", count=count)
        parts = [
            said(f"{printable(name)} is {decimal(value)}", "gate-value", name=name, value=Number(value))
            for name, value in list(shown.items())[:_FAILURES_TOLD]
        ]
        told, more = said(", ".join(parts), "joined", parts=parts), len(shown) - len(parts)
        return said(f"{told}, and {more:,} more", "gate-values", values=told, count=more) if more else told

    def to_dict(self) -> dict[str, Any]:
        found = {
            "rule": self.rule,
            "passed": self.passed,
            "values": plain(self.values),
            "failures": list(self.failures),
        }
        return found | ({"caveat": self.caveat} if self.caveat else {})


def parse_requirement(text: str, has_baseline: bool, has_slices: bool) -> Requirement:
    if test := _TEST.fullmatch(text):
        requirement = Requirement(text.strip(), test[2], True, "better" if test[1].lower() == "better" else "not_worse")
    elif found := _RULE.fullmatch(text.replace("\u2265", ">=").replace("\u2264", "<=")):
        limit, inner = (end[1].lower(), end[2]) if (end := _LIMIT.fullmatch(found[1])) else ("", found[1])
        over, inner = (kind[1].lower(), kind[2]) if (kind := _OVER_SLICES.fullmatch(inner)) else ("", inner)
        delta, bound = not over and _DELTA.fullmatch(inner), float(found[3]) / (100 if found[4] else 1)
        requirement = Requirement(text.strip(), delta[1] if delta else inner, bool(delta), found[2], bound, limit, over)
    else:
        raise InputError(
            f"{option('require')}: {quoted(text)} is no rule. Write one like 'map>=0.5', 'delta(ap[dog])>=-0.05', "
            "'low(recall)>=0.9' or 'better(roc_auc)', in quotes, or the shell takes the > for itself."
        )
    if requirement.is_delta and not has_baseline:
        raise InputError(f"{quoted(text)} compares with another model. Give that as {option('baseline')}.")
    if requirement.over_slices and not has_slices:
        raise InputError(f"{quoted(text)} is about slices. Name their column with {option('by')}.")
    return requirement


def _room_for_loss(compared: "Sequence[Comparison]", target: Target) -> str:
    rises = target.metric.higher_is_better
    losses = {one.metric: -one.low if rises else one.high for one in compared}
    if max(losses.values(), default=0) <= _SMALL_LOSS or target.metric.is_count or target.metric.ideal is not None:
        return ""
    name, asked = max(losses, key=losses.__getitem__), f"{target.key}[*]" if target.every_class else target.names()[0]
    rule = f"low(delta({asked}))>=-0.02" if rises else f"high(delta({asked}))<=0.02"
    text = (
        f"that rests on too little data, since {printable(name)} may be worse by as much as {decimal(losses[name])}. "
        f"To rule out a loss, use {option('require', rule)}"
    )
    return said(text, "gate-little-data", name=name, loss=losses[name], how=option("require", rule))


def _check_bound(requirement: Requirement, metric: Metric) -> None:
    if abs(bound := requirement.bound) > metric.high - metric.low:
        raise InputError(
            f"{quoted(requirement.text)}: {metric.key} lies between {metric.low} and {metric.high}. "
            f"For {bound:g}{' points' if requirement.is_delta else '%'} write {bound / 100:g}."
        )


def _check_measured(found: "Iterable[Interval | Comparison]", target: Target) -> None:
    """A rule that cannot be checked has neither passed nor failed."""
    if any(one.method == NOT_ON_DASK for one in found):
        raise not_on_dask(target.key)


def _outcome(one: "Comparison", metric: Metric) -> str:
    """On the other side of the ideal, a model is no worse if it is no further from that."""
    is_no_worse = one.outcome == "different" and metric.merit(one.value) >= metric.merit(one.baseline)
    return "unclear" if is_no_worse else one.outcome


def check_slice_gate(
    requirement: Requirement, target: Target, slicings: "Mapping[str, tuple[Mapping[str, Interval], Gap | None]]"
) -> Gate:
    """Each slicing has the target's interval in every slice, and its gap."""
    _check_bound(requirement, target.metric)
    name, limit, found, passed_over = target.names()[0], requirement.limit, dict[str, float](), []
    for slicing, (intervals, gap) in slicings.items():
        _check_measured(intervals.values() if limit else (), target)
        values = {
            value: getattr(one, limit or "value") for value, one in intervals.items() if not math.isnan(one.value)
        }
        passed_over += [value for value in intervals if value not in values]
        inner = f"{requirement.over_slices}({name})"
        asked = f"{limit}({inner})" if limit else inner
        key = said(f"{asked} by {slicing}", "gate-by", name=asked, slicing=slicing)
        number = math.nan if gap is None else getattr(gap, limit or "difference")
        if requirement.over_slices == "worst":
            worst = min(values, key=lambda value: target.metric.merit(values[value]), default="")
            # Beside an ideal value, a slice may be beyond the bound on either side.
            if target.metric.ideal is not None:
                worst = (min if ">" in requirement.operator else max)(values, key=values.__getitem__, default="")
            key = said(f"{asked} in {slicing} {worst}", "gate-in", name=asked, slicing=slicing, value=worst)
            number = values.get(worst, math.nan)
        found[key] = number
    failures = {key: number for key, number in found.items() if not requirement.admits(number)}
    left_out = listing(passed_over, 4)
    caveat = said(
        f"that leaves out {left_out}, where {name} is undefined", "gate-undefined", slices=left_out, name=name
    )
    return Gate(requirement.text, found, failures, caveat if passed_over and not failures else "")


def check_gate(
    requirement: Requirement,
    evaluation: Evaluation,
    baseline: Evaluation | None,
    measure: "Callable[[Target], Sequence[Interval]]",
    compare: "Callable[[Target], Sequence[Comparison]]",
) -> Gate:
    target = parse_target(evaluation, requirement.target)
    metric, names, values = target.metric, target.names(), target.values(evaluation)
    _check_bound(requirement, metric)
    if requirement.is_delta:
        assert baseline is not None
        check_baseline_has(baseline, target)
        values = values - target.values(baseline)
        names = [f"delta({name})" for name in names]
    found, caveat = dict(zip(names, values.tolist(), strict=True)), ""
    if limit := requirement.limit:
        # Every class has to pass, so their number needs no correction.
        each = (compare if requirement.is_delta else measure)(target._replace(every_class=False))
        _check_measured(each, target)
        found = {f"{limit}({name})": getattr(one, limit) for name, one in zip(names, each, strict=True)}
    if requirement.operator in _PASSING:
        compared = compare(target)
        _check_measured(compared, target)
        passed = [_outcome(one, metric) in _PASSING[requirement.operator] for one in compared]
        caveat = _room_for_loss(compared, target) if all(passed) else ""
    else:
        passed = list(map(requirement.admits, found.values()))
    failures = {name: value for (name, value), ok in zip(found.items(), passed, strict=True) if not ok}
    return Gate(requirement.text, found, failures, caveat)
