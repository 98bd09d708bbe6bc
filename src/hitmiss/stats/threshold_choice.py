"""Chooses a threshold by a rule, and estimates what it will do on new data."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hitmiss.core.arrays import Array, Floats
from hitmiss.core.document import Cell, Document, Number, Printed, Section, Text, message
from hitmiss.core.errors import InputError
from hitmiss.core.export import plain
from hitmiss.core.findings import Finding, doubt, note
from hitmiss.core.keys import ByClass
from hitmiss.core.resampling import Resampler
from hitmiss.core.wording import exact, listing, percent
from hitmiss.metrics.confusion import usual_rates
from hitmiss.metrics.lookup import describe, fbeta_of, rate
from hitmiss.metrics.metric import Counts
from hitmiss.stats.assurance import TooLittleDataError, assured_rule, check_assurance
from hitmiss.stats.resampled_rules import left_out_at
from hitmiss.stats.threshold_rules import Rule, parse_rule
from hitmiss.tasks.evaluation import Evaluation
from hitmiss.tasks.scored_rows import ScoredRows, over_curves, thinned

_RESAMPLES = 256
# The out-of-bag estimate, unlike the choice itself, looks at no more thresholds than this.
_MOST_CANDIDATES = 2048
_SHOWN = ("precision", "recall", "specificity", "f1", "fp", "fn", "fppi")


class _UnattainableError(InputError):
    pass


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ThresholdChoice(Printed):
    """A threshold that a rule chose, as `choose_threshold` returns it.

    Attributes
    ----------
    rule, assurance
        As they were given.
    threshold : float or dict
        Chosen for each class, it maps classes to scores.
    metrics : dict
        On the data that chose the threshold, which flatters it.
    expected : dict
        On new data.
    classes : dict
        Each class's own choice, if they have one.
    findings : tuple of Finding
        Such as classes for which the rule cannot be met.

    Examples
    --------
    >>> import hitmiss as hm
    >>> choice = hm.choose_threshold(hm.binary([1, 0, 1, 0], [0.9, 0.6, 0.4, 0.1]), "recall>=1")
    >>> choice.threshold, choice.metrics["specificity"]
    (0.4, 0.5)
    """

    rule: str
    assurance: float | None
    threshold: Any
    metrics: dict[str, float]
    expected: dict[str, float]
    classes: Mapping[str, "ThresholdChoice"] = field(default_factory=dict)
    findings: tuple[Finding, ...] = ()
    _about: str

    def to_dict(self) -> dict[str, Any]:
        """As JSON has it.

        Returns
        -------
        dict
            Plain values, with None for an undefined one.

        Examples
        --------
        >>> import hitmiss as hm
        >>> result = hm.binary([1, 0, 1, 0], [0.9, 0.5, 0.5, 0.1])
        >>> hm.choose_threshold(result).to_dict()["threshold"]
        0.5
        """
        values = {
            name: plain(getattr(self, name)) for name in ("rule", "assurance", "threshold", "metrics", "expected")
        }
        return values | (
            {"classes": {name: one.to_dict() for name, one in self.classes.items()}} if self.classes else {}
        )

    def _document(self) -> Document:
        chosen = (
            message("thresholds_by_class") if self.classes else message("threshold_of", threshold=exact(self.threshold))
        )
        assured = message("assured_at", level=percent(self.assurance)) if self.assurance else ""
        parts, metrics = (
            (self.metrics, self.expected),
            [describe(key) for key in dict.fromkeys((self._about, *_SHOWN)) if key in self.metrics],
        )
        rows: list[list[Cell]] = [
            [metric.label, *(metric.cell(part[metric.key]) for part in parts)] for metric in metrics
        ]
        title = message("chosen_by", chosen=chosen, rule=self.rule, assured=assured)
        document = [
            Section(
                "choice", title, ["", message("on_this_data"), message("expected")], rows, list(map(str, self.findings))
            )
        ]
        keys = ("precision", "recall")
        rows = [
            [
                name,
                Number(one.threshold, "threshold"),
                *(Number(part[key]) for part in (one.metrics, one.expected) for key in keys),
            ]
            for name, one in self.classes.items()
        ]
        header: list[Text] = [
            "",
            message("threshold"),
            *(describe(key).label for key in keys),
            *(message(f"expected_{key}") for key in keys),
        ]
        return document + [Section("class_choices", message("classes"), header, rows)] * bool(rows)


def _described(rule: Rule, cells: Array, images: int | None) -> dict[str, float]:
    """From tp, fp, fn and tn. `images` is None for a classifier."""
    counts = Counts(*cells.tolist())._replace(images=images)
    values = usual_rates(counts, images is None) | ({} if images is None else {"fppi": rate(counts, "fppi")})
    values[rule.metric] = float(rule.measure(counts))
    return dict.fromkeys(values, np.nan) if np.isnan(cells).any() else values


def _flattery(rows: ScoredRows, chooser: ScoredRows, rule: Rule, candidates: Array, resampler: Resampler) -> Floats:
    """By how much tp, fp, fn and tn differ on new data.

    The rule chooses again on each resample, and that choice is scored on the rows left out and on all rows. The
    former alone would describe thresholds scattered around the chosen one, and not that one.
    """
    if not rows.has_units:
        return np.full(4, np.nan)
    candidates = thinned(candidates, _MOST_CANDIDATES)

    def choice(curves: Counts, block: int) -> Floats:
        return np.where(curves.support[:, 0] > 0, rule.best(curves._replace(images=curves.images.clip(1))), -1)[None]

    best = over_curves(chooser, candidates, resampler, choice)[:, 0].astype(int)
    usable = np.flatnonzero(best >= 0)
    tp, fp, fn, tn = np.nansum(left_out_at(rows, candidates, resampler, best)[usable], axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        positives = rows.ranking.positives / (tp + fn)
        negatives = rows.ranking.false_alarms.total / (fp + tn) if rows.ranking.false_alarms.total else 0
        left_out = np.array([tp * positives, fp * negatives, fn * positives, tn * negatives], np.float64)
        totals = [np.nansum(count) for count in rows.ranking.counts_at(candidates[best[usable]])[:4]]
        return np.asarray(left_out - np.divide(totals, len(usable)))


def _choose(
    rows: ScoredRows, asked: Rule, assurance: float | None, resampler: Resampler | None
) -> tuple[ThresholdChoice, Floats]:
    """With tp, fp, fn and tn: here, and expected."""
    ranking, images = rows.ranking, rows.images
    needs_negatives = not (images or asked.metric in ("recall", "precision", "cost") or fbeta_of(asked.metric))
    if not asked.is_budget and (not ranking.positives or (needs_negatives and not ranking.false_alarms.total)):
        raise _UnattainableError(
            f"{asked.text} cannot choose a threshold, since the truth has no "
            f"{'negatives' if ranking.positives else 'positives'}."
        )
    rule = asked if assurance is None else assured_rule(rows, asked, assurance)
    rows = rows.exact_near(rule.telling_places, rule)
    candidates, chooser = rule.candidates(rows), rule.weighed(rows)
    curve = rows.ranking.counts_at(candidates)._replace(images=images)
    if (best := int(rule.best(chooser.ranking.counts_at(candidates) if rule.is_by_row else curve))) < 0:
        reached = np.nan_to_num(rule.measure(curve)).max()
        aim = f", which takes {rule.bound:.4g} here to be assured" if assurance else ""
        raise _UnattainableError(
            f"No threshold gives {asked.text}{aim}. The highest {rule.metric} is {reached:.4g}; lower the bound."
        )
    counts = np.array([curve.tp[best], curve.fp[best], curve.fn[best], 0 if images else curve.tn[best]], np.float64)
    # A budget does not look at the truth, and so flatters nothing.
    resampler = None if rule.is_budget else resampler
    tp, fp, fn, tn = counts + (0 if resampler is None else _flattery(rows, chooser, rule, candidates, resampler))
    positives, negatives = tp + fn, np.inf if images else fp + tn
    tp, fp = np.clip(tp, 0, positives), np.clip(fp, 0, negatives)
    expected = np.array([tp, fp, positives - tp, 0 if images else negatives - fp])
    text = f"Under {asked.text} it is best to predict nothing at all, so the threshold is infinite."
    if rule.is_budget:
        text = f"No threshold flags anything within {asked.text}, since equal scores stay together."
    metrics, on_new_data = _described(asked, counts, images), _described(asked, expected, images)
    if rule.is_by_row:
        by_cost = (
            _choose(chooser, rule._replace(is_by_row=False), None, resampler)[0] if chooser.ranking.positives else None
        )
        metrics["cost"], on_new_data["cost"] = (
            (by_cost.metrics["cost"], by_cost.expected["cost"]) if by_cost else (0, 0)
        )
    choice = ThresholdChoice(
        rule=asked.text,
        assurance=assurance,
        threshold=float(candidates[best]),
        metrics=metrics,
        expected=on_new_data,
        findings=() if counts[:2].any() else (doubt("threshold-predicts-nothing", text, "budget", rule=asked.text),),
        _about=asked.metric,
    )
    return choice, np.array([counts, expected])


def choose_for_class(evaluation: Evaluation, index: int, text: str) -> Any:
    return _choose(evaluation.rows_to_choose_by(index), parse_rule(text, evaluation), None, None)[0].threshold


def choose(
    evaluation: Evaluation, text: str, assurance: float | None, per_class: bool, seed: int | None
) -> ThresholdChoice:
    """Without a `seed`, `expected` is not worked out."""
    rule, resampler = parse_rule(text, evaluation), None if seed is None else Resampler(seed, _RESAMPLES, halves=False)
    if assurance is not None:
        check_assurance(assurance, rule)
    if not (evaluation.takes_threshold or per_class):
        raise InputError(
            "A multiclass result takes each row's highest score, and has no threshold. "
            "For each class against the rest, use per_class=True."
        )
    if not (per_class and evaluation.has_class_rankings):
        return _choose(evaluation.rows_to_choose_by(None), rule, assurance, resampler)[0]
    choices, thresholds, failed = ByClass[ThresholdChoice](), ByClass[float](), dict[str, InputError]()
    totals, images = np.zeros((2, 4)), None
    for index, name in enumerate(evaluation.classes):
        rows = evaluation.rows_to_choose_by(index)
        images = rows.images
        try:
            choices[name], cells = _choose(rows, rule, assurance, resampler)
        except (_UnattainableError, TooLittleDataError) as error:
            failed |= {name: error} if rows.ranking.positives else {}
        # Short of a bound on recall, the nearest is to keep everything; otherwise, nothing.
        fallback = -np.inf if rule.metric == "recall" and rows.ranking.positives else np.inf
        thresholds[name] = choices[name].threshold if name in choices else fallback
        totals += cells if name in choices else np.nan_to_num(rows.ranking.counts_at(thresholds[name])[:4])
    findings = []
    if failed:
        name, reason = next(iter(failed.items()))
        if not choices:
            raise InputError(f"{rule.text} can be met for no class. For {listing([name])}: {reason}")
        kept = "every prediction" if rule.metric == "recall" else "no prediction"
        findings.append(
            doubt(
                "threshold-rule-unmet",
                f"{rule.text} cannot be met for {listing(failed)}, which keep {kept}. For {listing([name])}: {reason}",
                rule=rule.text,
                names=listing(failed),
            )
        )
    if absent := [name for name in evaluation.classes if name not in choices and name not in failed]:
        text = (
            f"The truth has nothing of {listing(absent)} to choose a threshold by, so it is infinite, and nothing is "
            "predicted."
        )
        findings.append(note("threshold-predicts-nothing", text, "absent", names=listing(absent)))
    if silent := [name for name, one in choices.items() if one.findings]:
        text = (
            f"Under {rule.text} it is best to predict nothing of {listing(silent)}, so their thresholds are infinite."
        )
        findings.append(doubt("threshold-predicts-nothing", text, rule=rule.text, names=listing(silent)))
    return ThresholdChoice(
        rule=rule.text,
        assurance=assurance,
        threshold=thresholds,
        metrics=_described(rule, totals[0], images),
        expected=_described(rule, totals[1], images),
        classes=choices,
        findings=tuple(findings),
        _about=rule.metric,
    )
