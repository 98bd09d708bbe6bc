"""Chooses a threshold by a rule, and estimates what it will do on new data."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hitmiss.analysis.assurance import TooLittleDataError, assured_rule, check_assurance
from hitmiss.analysis.scored_rows import ScoredRows, scored_rows
from hitmiss.analysis.threshold_rules import Rule, parse_rule
from hitmiss.analysis.uncertainty.resampling import Resampler
from hitmiss.core.arrays import Array, Floats
from hitmiss.core.confusion import Confusion
from hitmiss.core.errors import InputError
from hitmiss.core.export import plain
from hitmiss.core.findings import Finding, doubt
from hitmiss.core.metrics import describe, fbeta_of
from hitmiss.core.result import ByClass, Result
from hitmiss.core.summary import Printed, Section, shown
from hitmiss.core.wording import exact, listing, printable

_RESAMPLES = 256
# The out-of-bag estimate, unlike the choice itself, looks at no more thresholds than this.
_MOST_CANDIDATES = 2048
_SHOWN = ("precision", "recall", "specificity", "f1", "fp", "fn", "fppi")


class _UnattainableError(InputError):
    pass


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ThresholdChoice(Printed):
    """`metrics` hold on the data that chose the threshold, and so flatter it. `expected` is for new data.

    Chosen for each class, `threshold` maps classes to scores, and `classes` has each one's own choice.
    """

    rule: str
    assurance: float | None
    threshold: Any
    metrics: dict[str, float]
    expected: dict[str, float]
    classes: Mapping[str, "ThresholdChoice"] = field(default_factory=dict)
    findings: tuple[Finding, ...] = ()
    _counts: tuple[Array, Array]  # tp, fp, fn and tn: here, and expected
    _about: str

    def to_dict(self) -> dict[str, Any]:
        own = {name: plain(getattr(self, name)) for name in ("rule", "assurance", "threshold", "metrics", "expected")}
        return own | ({"classes": {name: one.to_dict() for name, one in self.classes.items()}} if self.classes else {})

    @property
    def _keys_shown(self) -> list[str]:
        return [key for key in dict.fromkeys((self._about, *_SHOWN)) if key in self.metrics]

    def _tables(self) -> list[Section]:
        chosen = (
            "Thresholds for each class" if isinstance(self.threshold, Mapping) else f"Threshold {exact(self.threshold)}"
        )
        assured = f", assured at {100 * self.assurance:g}%" if self.assurance else ""
        keys = self._keys_shown
        rows = [[describe(key).title, shown(key, self.metrics[key]), shown(key, self.expected[key])] for key in keys]
        return [
            Section(f"{chosen}, chosen by {self.rule}{assured}", ["", "On this data", "Expected on new data"], rows)
        ]

    def _sections(self) -> list[Section]:
        keys = ("precision", "recall")
        rows = [
            [
                printable(name),
                shown("threshold", one.threshold),
                *(shown(key, part[key]) for part in (one.metrics, one.expected) for key in keys),
            ]
            for name, one in self.classes.items()
        ]
        header = ["", "Threshold", "Precision", "Recall", "Expected precision", "Expected recall"]
        notes = [Section("", note=str(finding)) for finding in self.findings]
        return [*self._tables(), *([Section("Classes", header, rows)] if rows else []), *notes]


def _described(rule: Rule, counts: Array, images: int | None) -> dict[str, float]:
    """`images` is None for a classifier."""
    if np.isnan(counts).any():
        return dict.fromkeys(_described(rule, np.ones(4), images), np.nan)
    confusion = Confusion(tp=counts[0], fp=counts[1], fn=counts[2], tn=counts[3] if images is None else None)
    own = {rule.metric: float(rule.measure(confusion, images))}
    return confusion.metrics | ({} if images is None else {"fppi": confusion.fp / images}) | own


def _candidates(rows: ScoredRows) -> Array:
    """Falling. Lowering a threshold pays only on reaching a hit, so no other score can be the best."""
    hits = rows.ranking.hits.scores
    distinct = hits[np.append(True, hits[1:] != hits[:-1])][::-1] if len(hits) else hits
    return np.concatenate([np.array([np.inf], np.float32), distinct])


def _flattery(rows: ScoredRows, rule: Rule, candidates: Array, resampler: Resampler) -> Floats:
    """By how much tp, fp, fn and tn differ on new data.

    The rule chooses again on each resample, and that choice is scored on the rows left out and on all rows. The
    former alone would describe thresholds scattered around the chosen one, and not that one.
    """
    if len(candidates) > _MOST_CANDIDATES:
        # Denser towards both ends, where tight bounds fall.
        shares = (1 - np.cos(np.linspace(0, np.pi, _MOST_CANDIDATES))) / 2
        candidates = candidates[np.unique((shares * (len(candidates) - 1)).round().astype(int))]
    size = len(candidates)
    first_reached = size - np.searchsorted(candidates[::-1], rows.scores.values, "right")
    keys, units, weights = first_reached + (size + 1) * ~rows.is_hit, rows.units, rows.weights
    if rows.unreached is not None:
        keys, units = np.append(keys, np.full(len(rows.unreached), size)), np.append(units, rows.unreached)
    sides = []
    for is_left_out in (False, True):
        hits, misses = (
            resampler.sums(units, keys, 2 * size + 2, weights, is_left_out)
            .reshape(-1, 2, size + 1)
            .cumsum(axis=2)
            .swapaxes(0, 1)
        )
        sides.append(np.stack([hits, misses, hits[:, -1:] - hits, misses[:, -1:] - misses])[:, :, :-1])
    drawn, fresh = sides
    images = resampler.sums(np.arange(rows.images, dtype=np.int32), np.zeros(rows.images), 1).clip(1)
    best = rule.best(Confusion(tp=drawn[0], fp=drawn[1], fn=drawn[2], tn=drawn[3]), images)
    usable = np.flatnonzero((best >= 0) & (drawn[2, :, 0] + drawn[0, :, 0] > 0))
    tp, fp, fn, tn = fresh[:, usable, best[usable]].sum(axis=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        positives = rows.ranking.positives / (tp + fn)
        negatives = rows.ranking.misses.total / (fp + tn) if rows.ranking.misses.total else 0
        left_out = np.array([tp * positives, fp * negatives, fn * positives, tn * negatives], np.float64)
        whole = rows.ranking.at(candidates[best[usable]])
        totals = [np.sum(0 if count is None else count) for count in (whole.tp, whole.fp, whole.fn, whole.tn)]
        return np.asarray(left_out - np.divide(totals, len(usable)))


def _choose(rows: ScoredRows, asked: Rule, assurance: float | None, resampler: Resampler) -> ThresholdChoice:
    ranking, images = rows.ranking, None if rows.unreached is None else rows.images
    if not ranking.positives or not (
        ranking.misses.total or images or asked.metric in ("recall", "precision", "cost") or fbeta_of(asked.metric)
    ):
        raise _UnattainableError(
            f"{asked.text} cannot choose a threshold, since the truth has no "
            f"{'negatives' if ranking.positives else 'positives'}."
        )
    rule = asked if assurance is None else assured_rule(rows, asked, assurance)
    candidates = _candidates(rows)
    curve = ranking.at(candidates)
    if (best := int(rule.best(curve, images))) < 0:
        reached = np.nan_to_num(rule.measure(curve, images)).max()
        aim = f", which takes {rule.bound:.4g} here to be assured" if assurance else ""
        raise _UnattainableError(
            f"No threshold gives {asked.text}{aim}. The highest {rule.metric} is {reached:.4g}; lower the bound."
        )
    counts = np.array([curve.tp[best], curve.fp[best], curve.fn[best], 0 if images else curve.tn[best]], np.float64)
    tp, fp, fn, tn = counts + _flattery(rows, rule, candidates, resampler)
    positives, negatives = tp + fn, np.inf if images else fp + tn
    tp, fp = np.clip(tp, 0, positives), np.clip(fp, 0, negatives)
    expected = np.array([tp, fp, positives - tp, 0 if images else negatives - fp])
    message = f"Under {asked.text} it is best to predict nothing at all, so the threshold is infinite."
    return ThresholdChoice(
        rule=asked.text,
        assurance=assurance,
        threshold=float(candidates[best]),
        metrics=_described(asked, counts, images),
        expected=_described(asked, expected, images),
        findings=() if counts[:2].any() else (doubt("threshold-predicts-nothing", message),),
        _counts=(counts, expected),
        _about=asked.metric,
    )


def choose(result: Result, text: str, assurance: float | None, per_class: bool, seed: int) -> ThresholdChoice:
    rule, resampler = parse_rule(text, result.task), Resampler(seed, _RESAMPLES, halves=False)
    if assurance is not None:
        check_assurance(assurance, rule)
    if result.task == "multiclass" and not per_class:
        raise InputError(
            "A multiclass result takes each row's highest score, and has no threshold. "
            "For each class against the rest, use per_class=True."
        )
    if not per_class or result.task == "binary":
        return _choose(scored_rows(result, None), rule, assurance, resampler)
    choices, thresholds, failed = ByClass[ThresholdChoice](), ByClass[float](), dict[str, InputError]()
    totals, images = np.zeros((2, 4)), None
    for index, name in enumerate(result._names):
        rows = scored_rows(result, index)
        images = None if rows.unreached is None else rows.images
        try:
            choices[name] = _choose(rows, rule, assurance, resampler)
        except (_UnattainableError, TooLittleDataError) as error:
            failed |= {name: error} if rows.ranking.positives else {}
        # Short of a bound on recall, the nearest is to keep everything; otherwise, nothing.
        fallback = -np.inf if rule.metric == "recall" and rows.ranking.positives else np.inf
        thresholds[name] = choices[name].threshold if name in choices else fallback
        at = rows.ranking.at(thresholds[name])
        here = np.array([at.tp, at.fp, at.fn, at.tn or 0], np.float64)
        totals += np.where(np.isnan(choices[name]._counts), here, choices[name]._counts) if name in choices else here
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
            )
        )
    return ThresholdChoice(
        rule=rule.text,
        assurance=assurance,
        threshold=thresholds,
        metrics=_described(rule, totals[0], images),
        expected=_described(rule, totals[1], images),
        classes=choices,
        findings=tuple(findings),
        _counts=(totals[0], totals[1]),
        _about=rule.metric,
    )
