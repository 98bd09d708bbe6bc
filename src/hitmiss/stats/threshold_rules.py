"""Rules that choose a threshold: `f2`, `youden`, `cost(fp=1,fn=10)`, `recall>=0.95`."""

import re
from typing import NamedTuple

import numpy as np

from hitmiss.core.arrays import Array, Value
from hitmiss.core.errors import InputError, option
from hitmiss.core.wording import quoted
from hitmiss.metrics.lookup import describe, meanings_of, rate
from hitmiss.metrics.metric import Counts
from hitmiss.stats.targets import need_text
from hitmiss.tasks.evaluation import Evaluation
from hitmiss.tasks.scored_rows import ScoredRows, candidates_of

_NUMBER = r"(\d+\.?\d*(?:e[-+]?\d+)?|\.\d+)"


_AT_LEAST, _AT_MOST = ("recall", "precision", "specificity"), ("fpr", "fnr", "miss_rate", "fppi")

_BUDGETS = ("flagged", "selection_rate")
_SLACK = 1e-12
_EXAMPLES = "f1, youden, cost(fp=1,fn=10), top=100, recall>=0.95, precision>=0.9, specificity>=0.9 or fppi<=1"


class Rule(NamedTuple):
    text: str
    metric: str
    bound: float | None = None  # for a constraint: the least or, for `fppi` and a budget, the most
    costs: tuple[float, float] = (0, 0)  # of a false alarm and of a miss
    is_by_row: bool = False  # the costs are each row's own

    @property
    def is_budget(self) -> bool:
        return self.metric in _BUDGETS

    def candidates(self, rows: ScoredRows) -> Array:
        """Falling. A budget is used up, also where only false alarms are left to flag."""
        return (
            np.concatenate([np.array([np.inf], np.float32), rows.ranking.thresholds])
            if self.is_budget
            else candidates_of(rows)
        )

    def weighed(self, rows: ScoredRows) -> ScoredRows:
        """As the rule counts them."""
        return rows.by_cost if self.is_by_row else rows

    def measure(self, counts: Counts) -> Value:
        """The value that the rule is about."""
        return (
            self.costs[0] * counts.fp + self.costs[1] * counts.fn
            if self.metric == "cost"
            else rate(counts, self.metric)
        )

    def best(self, counts: Counts) -> Array:
        """The place of the best threshold along the last axis, on which they fall; the highest among equals.

        It is -1 where none meets the constraint.
        """
        values = self.measure(counts)
        if self.bound is None:
            merit = -values if self.metric == "cost" else values
        elif self.is_budget:
            merit = np.where(values <= self.bound * (1 + _SLACK), values, np.nan)
        else:
            meets = values <= self.bound + _SLACK if self.metric == "fppi" else values >= self.bound - _SLACK
            merit = np.where(meets, 0 if self.metric == "recall" else counts.tp, np.nan)
        merit = np.nan_to_num(merit, nan=-np.inf)
        top = merit.max(axis=-1, keepdims=True)
        # Equal fractions may differ in their last bit.
        return np.where(np.isfinite(top[..., 0]), (merit >= top - 1e-14 * np.abs(top)).argmax(axis=-1), -1)

    def telling_places(self, counts: Counts) -> Array:
        """On a stretch of the curve: the best threshold, and the one that comes nearest to the bound."""
        return np.array([max(int(self.best(counts)), 0), np.nan_to_num(self.measure(counts)).argmax()])


def is_assurable(rule: Rule) -> bool:
    return rule.metric in ("recall", "specificity") and rule.bound is not None


def parse_rule(text: str, evaluation: Evaluation) -> Rule:
    rule = _parse(re.sub(r"\s", "", str(text).lower().replace("\u2265", ">=").replace("\u2264", "<=")))
    if rule is None:
        by_row = f" For costs that differ by row, give {option('costs')} and the rule cost." * ("cost" in str(text))
        raise InputError(
            f"{quoted(text)} is neither a threshold nor a rule to choose one. Rules are like {_EXAMPLES}.{by_row}"
        )
    if rule.is_by_row and evaluation.unmet_needs(describe("mean_cost"))[:1] == ["costs"]:
        raise InputError(f"The rule cost {need_text('costs')} Or write cost(fp=1,fn=10).")
    if needs := [need for need in evaluation.unmet_needs(describe(rule.metric)) if need != "threshold"]:
        others = "f1, precision>=X, or fppi<=X for false positives per image" if evaluation.has_images else "fpr<=X"
        raise InputError(f"{rule.text} {need_text(needs[0])} Use {others}.")
    return rule


def _parse(text: str) -> Rule | None:
    if maximised := [metric for metric in meanings_of(text) if metric.chooses_threshold and not metric.average]:
        return Rule(text, maximised[0].key)
    if text in ("cost", "mean_cost"):
        return Rule(text, "cost", None, (1, 1), is_by_row=True)
    if found := re.fullmatch(r"top[=:](?:([1-9]\d*)|((?:\d\d?(?:\.\d*)?|\.\d+|100))%)", text):
        return (
            Rule(text, "flagged", float(found[1])) if found[1] else Rule(text, "selection_rate", float(found[2]) / 100)
        )
    if found := re.fullmatch(rf"cost[(:](fp|fn)={_NUMBER},(fp|fn)={_NUMBER}\)?", text):
        costs = {found[1]: float(found[2]), found[3]: float(found[4])}
        return Rule(text, "cost", None, (costs["fp"], costs["fn"])) if len(costs) == 2 and any(costs.values()) else None
    if not (found := re.fullmatch(rf"(\w+)(>=|<=){_NUMBER}(%?)", text)):
        return None
    metric = next((one.key for one in meanings_of(found[1])), "")
    bound = float(found[3]) / (100 if found[4] else 1)
    if metric not in (_AT_LEAST if found[2] == ">=" else _AT_MOST):
        return None
    if bound > 1 and metric != "fppi":
        raise InputError(f"{metric} lies between 0 and 1, so {quoted(text)} makes no sense. For 95% write 0.95.")
    opposite = {"fpr": "specificity", "fnr": "recall", "miss_rate": "recall"}.get(metric)
    return Rule(text, opposite, 1 - bound) if opposite else Rule(text, metric, bound)
