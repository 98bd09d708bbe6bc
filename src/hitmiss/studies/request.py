"""What can be asked about a result, in the command and in Python."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from hitmiss.core.errors import InputError, option
from hitmiss.core.options import declared, typed_numbers
from hitmiss.stats.gates import Requirement, parse_requirement
from hitmiss.stats.tuning import is_rule

_METRICS, _DECISIONS, _OUTPUT = "Metrics", "Decisions", "Output"


def _typed_threshold(text: str) -> object:
    if is_rule(text):
        return text.strip()
    values = typed_numbers(text, "--threshold")
    return values[0] if len(values) == 1 else values


def _as_list(given: str | Sequence[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


def _metric_names(given: str | Sequence[str]) -> list[str]:
    return [name for text in _as_list(given) for name in re.split(r",(?![^\[]*\])", text) if name.strip()]


@dataclass(frozen=True, kw_only=True, eq=False)
class Request:
    metrics: list[str] | None = declared(
        "Show these, and add them to the JSON: youden,net_benefit; or recall[*] for each class.",
        "KEY,KEY...",
        parse=_metric_names,
        panel=_METRICS,
    )
    calibration: bool = declared("Add the reliability curve.", kind=bool, default=False, panel=_METRICS)
    threshold: Any = declared(
        "A score, one for each class, or a rule that chooses: f1, top=100, 'cost(fp=1,fn=10)', 'recall>=0.95', "
        "'precision>=0.9'; for classifiers also youden and 'specificity>=0.9', for detectors 'fppi<=1'.",
        "VALUE|RULE",
        from_text=_typed_threshold,
        panel=_DECISIONS,
    )
    threshold_from: Any = declared(
        "Choose by the rule on this validation data: its tables, or a detector's truth and predictions.",
        "PATH...",
        kind=list[str],
        on_dask=False,
        panel=_DECISIONS,
    )
    assurance: float | None = declared(
        "Make a rule on recall or specificity hold on new data with this probability, such as 0.95.",
        "P",
        kind=float,
        panel=_DECISIONS,
    )
    per_class: bool = declared("Choose a threshold for each class.", kind=bool, default=False, panel=_DECISIONS)
    intervals: bool = declared("Add confidence intervals.", kind=bool, default=False, panel=_DECISIONS)
    baseline: Any = declared(
        "Test whether this model beats another: its predictions, or its score columns in the same table.",
        "OTHER",
        panel=_DECISIONS,
    )
    require: list[str] | None = declared(
        "Exit with 1 unless this holds: 'map>=0.5', 'recall[*]>=0.8', or against the baseline 'delta(ap[*])>=-0.05'. "
        "'not_worse(ap[*])' and 'better(map)' allow for noise, as do an interval's limits: "
        "'low(recall)>=0.9', 'low(delta(map))>=-0.02'. Over slices: 'worst(recall)>=0.8', 'gap(fpr)<=0.1'. "
        "Repeatable.",
        "RULE",
        kind=list[str],
        parse=_as_list,
        panel=_DECISIONS,
    )
    by: Any = declared(
        "Add metrics for each value of this column, or field of the images; race,sex crosses two. Repeatable.",
        "NAME",
        kind=list[str],
        panel=_DECISIONS,
    )
    confidence: float = declared(
        "The level of intervals and tests. Default: 0.95.", "P", kind=float, default=0.95, panel=_DECISIONS
    )
    method: str | None = declared(
        "For the intervals and tests that it applies to, such as delong for pROC's interval.",
        choices=("wilson", "delong", "mcnemar", "bootstrap", "percentile"),
        panel=_DECISIONS,
    )
    seed: int = declared("For resampling. Default: 0.", "N", kind=int, default=0, panel=_DECISIONS)
    resamples: int = declared("For the bootstrap. Default: 1000.", "N", kind=int, default=1000, panel=_DECISIONS)
    errors: bool = declared(
        "Add what the model gets wrong: kinds of error, worst images, confident mistakes.",
        kind=bool,
        default=False,
        panel=_OUTPUT,
    )

    def __post_init__(self) -> None:
        """Checks what can be checked before any file is read."""
        asked = {
            "per_class": self.per_class or None,
            "assurance": self.assurance,
            "threshold_from": self.threshold_from,
        }
        if not is_rule(self.threshold) and (given := [name for name, value in asked.items() if value is not None]):
            name = option(given[0])
            raise InputError(f"{name} needs a rule to choose by, such as {option('threshold', 'recall>=0.95')}.")
        self.requirements()

    def requirements(self) -> list[Requirement]:
        return [parse_requirement(text, self.baseline is not None, self.by is not None) for text in self.require or ()]
