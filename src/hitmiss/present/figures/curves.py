"""Figures of a ranking: ROC, precision and recall, thresholds, scores and reliability."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from hitmiss.analysis.targets import check_result
from hitmiss.core.confusion import Confusion, ratio
from hitmiss.core.curves import INTERPOLATIONS, PrCurve, check_interpolation
from hitmiss.core.errors import InputError
from hitmiss.core.metrics import fbeta_key
from hitmiss.core.result import Result
from hitmiss.core.wording import amount, decimal, exact
from hitmiss.detectors.result import DetectionResult
from hitmiss.present.figures import style
from hitmiss.present.figures.style import BLUE, GREY, INK, VERMILION, Results
from hitmiss.present.series import Series, class_index, drawn_thresholds, finite_range, series_of, weakest_first

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_CLASSES_DRAWN = 6
_BINS = 40


def _lines(results: Results, name: object, iou: float | None) -> Iterator[tuple[str, Result, Series]]:
    """A line for each model; for a single model with several classes, for each of the weakest and for all."""
    models = style.named(results)
    for label, result in models.items():
        names = [name]
        if name is None and len(models) == 1 and result.task != "binary":
            weakest = weakest_first(result)
            names = [*([None] if len(weakest) != 1 else []), *weakest[:_MOST_CLASSES_DRAWN]]
        for one, text in zip(names, style.name_texts(names, 22), strict=True):
            series = series_of(result, class_index(result, one), iou)
            own = "" if result.task == "binary" else "All classes pooled" if one is None else text
            yield label if label and len(names) == 1 else own, result, series


def _scope(results: Results, name: object, iou: float | None) -> str:
    models = style.named(results)
    result = next(iter(models.values()))
    parts = [] if name is None else [style.name_text(name)]
    if isinstance(result, DetectionResult):
        parts.append(f"IoU {exact(result._iou_or_usual(iou))}")
    if (
        name is None
        and result.task != "binary"
        and (len(models) > 1 or len(weakest_first(result)) > _MOST_CLASSES_DRAWN)
    ):
        parts.append("classes pooled" if len(models) > 1 else f"{_MOST_CLASSES_DRAWN} weakest classes")
    return f" ({', '.join(parts)})" if parts else ""


def _label(name: str, metric: str, value: float) -> str:
    return style.legend_label(f"{name}: {metric} {decimal(value, 3)}".removeprefix(": "))


def _mark_threshold(ax: "Axes", series: Series, x: str, y: str, colour: str, seen: set[float]) -> None:
    if series.threshold is not None:
        at = series.ranking.at(series.threshold)
        ax.plot(at[x], at[y], "o", color=colour, markeredgecolor="white", markersize=7, zorder=5, clip_on=False)
        seen.add(series.threshold)


def _explain_marks(ax: "Axes", seen: set[float]) -> None:
    if seen:
        ax.plot(
            [],
            [],
            "o",
            color=INK,
            markersize=5,
            label=f"Threshold {min(seen):.4g}" if len(seen) == 1 else "Each one's threshold",
        )


def roc(results: Results, name: object = None, *, ax: "Axes | None" = None) -> "Axes":
    """ROC curves with the chance level and the operating point: of a result, or of a list or dict of them.

    `name` picks a class.
    """
    lines, seen = list(_lines(results, name, None)), set[float]()
    if not lines[0][2].ranking.has_negatives:
        raise InputError("A detector has no true negatives, and so no ROC curve. Draw pr() instead.")
    ax = style.axes(ax)
    for place, (label, _, series) in enumerate(lines):
        at, own = series.ranking.at(drawn_thresholds(series.ranking)), style.line_style(place)
        ax.plot(
            np.append(0, at.fpr),
            np.append(0, at.recall),
            label=_label(label, "AUC", series.ranking.areas["roc_auc"]),
            **own,
        )
        _mark_threshold(ax, series, "fpr", "recall", own["color"], seen)
    ax.plot([0, 1], [0, 1], ":", color=GREY, linewidth=1, label="Chance")
    _explain_marks(ax, seen)
    style.unit_square(ax, "False positive rate", "True positive rate (recall)")
    style.title(ax, "ROC curve" + _scope(results, name, None))
    style.legend(ax, "lower right")
    return ax


def _area(result: Result, series: Series, iou: float | None, interpolation: str | None = None) -> float:
    """The number that the result itself reports, where it has one."""
    if isinstance(result, DetectionResult) and series.name is not None and interpolation is None:
        at = result._protocol._place_of(result._iou_or_usual(iou))
        if at is not None:
            return float(result._totals.ap[result._classes[series.name]._index, 0, at])
    return series.ranking.areas[INTERPOLATIONS[interpolation or _own_rule(result)]]


def _own_rule(result: Result) -> str:
    rule = result._protocol.interpolation if isinstance(result, DetectionResult) else "step"
    return rule if rule in INTERPOLATIONS else "envelope"


def _pr_points(series: Series) -> PrCurve:
    thresholds = drawn_thresholds(series.ranking)
    at = series.ranking.at(thresholds)
    return PrCurve(at.precision, at.recall, thresholds)


def pr(results: Results, name: object = None, *, iou: float | None = None, ax: "Axes | None" = None) -> "Axes":
    """Precision-recall curves with the chance level and the operating point, of one result or several."""
    lines, seen, ax = list(_lines(results, name, iou)), set[float](), style.axes(ax, (5.2, 5))
    for place, (label, result, series) in enumerate(lines):
        (precision, recall, _), own = _pr_points(series), style.line_style(place)
        label = _label(label, "AP", _area(result, series, iou))
        ax.plot(
            np.append(0, recall)[: len(recall) and None],
            np.append(precision[:1], precision),
            drawstyle="steps-pre",
            label=label,
            **own,
        )
        _mark_threshold(ax, series, "recall", "precision", own["color"], seen)
    first = lines[0][2].ranking
    if first.has_negatives:
        chance = ratio(first.positives, first.positives + first.misses.total)
        ax.axhline(
            chance,
            linestyle=":",
            color=GREY,
            linewidth=1,
            label=f"Chance{', pooled' * (len({one[2].name for one in lines}) > 1)}: {chance:.3g}",
        )
    _explain_marks(ax, seen)
    style.unit_square(ax, "Recall", "Precision")
    style.title(ax, "Precision and recall" + _scope(results, name, iou))
    style.legend(ax, "below", 2)
    return ax


def _one_series(result: Result, name: object, iou: float | None) -> tuple[Series, str]:
    """Without a name, the only class or else all together."""
    classes = weakest_first(check_result(result))
    name = classes[0] if name is None and len(classes) == 1 and result.task != "binary" else name
    return series_of(result, class_index(result, name), iou), _scope([result, result], name, iou)


def average_precision(
    result: Result,
    name: object = None,
    *,
    interpolation: str | None = None,
    iou: float | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """The precision-recall curve, its envelope, and the area that AP counts under the result's rule or another."""
    (series, scope), ax = _one_series(result, name, iou), style.axes(ax, (5.2, 4.8))
    rule, curve = check_interpolation(interpolation or _own_rule(result)), _pr_points(series)
    recall, envelope = np.append(0, curve.recall), np.maximum.accumulate(curve.precision[::-1])[::-1]
    label = f"Area ({rule}): AP {decimal(_area(result, series, iou, interpolation))}"
    shade: dict[str, Any] = {"color": BLUE, "alpha": 0.18, "linewidth": 0}
    if rule.endswith("point"):
        levels = np.linspace(0, 1, int(rule.partition("-")[0]))
        heights = np.append(envelope, 0)[np.searchsorted(curve.recall, levels)]
        ax.bar(levels, heights, 0.8 * levels[1], label=label.replace("Area", "Mean height"), **shade)
    elif rule == "trapezoid":
        ax.fill_between(recall, np.append(1, curve.precision), label=label, **shade)
    else:
        heights = envelope if rule == "envelope" else curve.precision
        ax.fill_between(recall, np.append(0, heights), step="pre", label=label, **shade)
    ax.plot(
        curve.recall,
        curve.precision,
        color=BLUE,
        linewidth=1.3,
        marker="o" if len(recall) < 60 else "",
        markersize=4,
        label="Precision",
    )
    ax.plot(
        np.append(recall, recall[-1]),
        [*np.append(envelope[:1], envelope), 0, 0][: len(recall) + 1],
        "--",
        color=VERMILION,
        drawstyle="steps-pre",
        label="Envelope",
    )
    style.unit_square(ax, "Recall", "Precision")
    style.title(ax, "Average precision" + scope)
    style.legend(ax, "below", 2)
    return ax


def _threshold_line(ax: "Axes", series: Series) -> None:
    if series.threshold is not None and np.isfinite(series.threshold):
        ax.axvline(series.threshold, color=INK, linewidth=1, linestyle=":", label=f"Threshold {series.threshold:.4g}")


def thresholds(
    result: Result, name: object = None, *, beta: float = 1, iou: float | None = None, ax: "Axes | None" = None
) -> "Axes":
    """Precision, recall and an F score against the threshold."""
    (series, scope), ax = _one_series(result, name, iou), style.axes(ax, (5.6, 4.4))
    scores = drawn_thresholds(series.ranking)
    low, high = finite_range(scores)
    scores = np.unique(np.concatenate([scores[np.isfinite(scores)], np.linspace(low, high, 400)]))
    at: Confusion = series.ranking.at(scores)
    for place, key in enumerate(("precision", "recall", fbeta_key(beta))):
        ax.plot(scores, at[key], drawstyle="steps-pre", label=key.capitalize(), **style.line_style(place))
    _threshold_line(ax, series)
    style.unit_square(ax, "Threshold", "")
    ax.set_xlim(low, high)
    style.title(ax, "Metrics by threshold" + scope)
    style.legend(ax, "below", 4)
    return ax


def scores(result: Result, name: object = None, *, iou: float | None = None, ax: "Axes | None" = None) -> "Axes":
    """The scores of positives and of negatives, or of hits and false alarms, each as shares of its own total."""
    (series, scope), ax = _one_series(result, name, iou), style.axes(ax, (5.6, 4.4))
    ranking = series.ranking
    edges = np.linspace(*finite_range(drawn_thresholds(ranking)), _BINS + 1)
    labels = ["Positives", "Negatives"] if ranking.has_negatives else ["Hits", "False alarms"]
    if result.task == "binary":
        labels = [
            f"{role}: {style.name_text(one, 14)}"
            for role, one in zip(("Positive", "Negative"), result._names[::-1], strict=True)
        ]
    sides = zip(
        (ranking.hits, ranking.misses),
        ranking.counts(edges[1:-1]),
        labels,
        (BLUE, VERMILION),
        ("", "////"),
        strict=True,
    )
    for side, reaching, label, colour, hatch in sides:
        shares = np.nan_to_num(ratio(-np.diff([side.total, *reaching, 0]), side.total))
        ax.stairs(
            shares,
            edges,
            fill=True,
            facecolor=colour + ("22" if hatch else "66"),
            edgecolor=colour,
            linewidth=1,
            hatch=hatch,
            label=f"{label} ({amount(side.total)})",
        )
    _threshold_line(ax, series)
    ax.set(xlabel="Score", ylabel="Share of its own group", xlim=(edges[0], edges[-1]))
    style.title(ax, "Scores" + scope)
    style.legend(ax, "below", 2)
    return ax


def reliability(results: Results, *, bins: int = 15, ax: "Axes | None" = None) -> "Axes":
    """How often each score comes true. A dot's area follows the rows in its bin."""
    each, ax = (
        {label: result.calibration(bins) for label, result in style.named(results).items()},
        style.axes(ax, (5.2, 5)),
    )
    for place, (label, calibration) in enumerate(each.items()):
        (_, rows, score, frequency), own = calibration.reliability, style.line_style(place)
        told = _label(label, "calibration error" if label else "Calibration error", calibration.ece)
        ax.plot(
            score[rows > 0],
            frequency[rows > 0],
            label=told,
            color=own["color"],
            linestyle=own["linestyle"],
            linewidth=0.8,
            alpha=0.6,
        )
        ax.scatter(
            score,
            frequency,
            22 + 160 * np.sqrt(rows / rows.max()),
            own["color"],
            edgecolors="white",
            zorder=5,
            clip_on=False,
        )
    ax.plot([0, 1], [0, 1], ":", color=GREY, linewidth=1, label="Perfect calibration")
    style.unit_square(ax, "Mean score", "Share that came true")
    style.title(ax, "Reliability (larger dots hold more rows)")
    style.legend(ax, "below", 2)
    return ax
