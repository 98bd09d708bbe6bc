"""Figures of a ranking: ROC, precision and recall, thresholds, scores and reliability."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from hitmiss.core.arrays import ratio
from hitmiss.core.errors import InputError
from hitmiss.core.wording import amount, decimal, exact
from hitmiss.metrics.catalogue import fbeta
from hitmiss.metrics.curves import INTERPOLATIONS, PrCurve, check_interpolation
from hitmiss.metrics.lookup import rate
from hitmiss.present.figures import style
from hitmiss.present.figures.style import BLUE, GREY, INK, VERMILION, Results
from hitmiss.present.series import Series, drawn_thresholds, finite_range, series_of
from hitmiss.results.faces import result_of
from hitmiss.results.result import AnyResult, evaluation_of
from hitmiss.stats.intervals import intervals
from hitmiss.stats.resamples import Settings
from hitmiss.stats.targets import Target
from hitmiss.tasks.evaluation import Evaluation

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_CLASSES_DRAWN = 6
_BINS = 40


def lines_of(results: Results, name: object, iou: float | None) -> Iterator[tuple[str, Evaluation, Series]]:
    """A line for each model; for a single model with several classes, for each of the weakest and for all."""
    models = style.named(results)
    for label, evaluation in models.items():
        names = [name]
        if name is None and len(models) == 1 and evaluation.has_class_rankings:
            weakest = evaluation.weakest_first
            names = [*([None] if len(weakest) != 1 else []), *weakest[:_MOST_CLASSES_DRAWN]]
        for one, text in zip(names, style.name_texts(names, 22), strict=True):
            class_label = "" if not evaluation.has_class_rankings else "All classes pooled" if one is None else text
            yield label if label and len(names) == 1 else class_label, evaluation, series_of(evaluation, one, iou)


def scope_of(results: Results, name: object, iou: float | None) -> str:
    first, *others = style.named(results).values()
    parts = [] if name is None else [style.name_text(name)]
    if (used := first.iou_in_use(iou)) is not None and first.has_overlaps:
        parts.append(f"IoU {exact(used)}")
    if name is None and first.has_class_rankings and (others or len(first.occurring) > _MOST_CLASSES_DRAWN):
        parts.append("classes pooled" if others else f"{_MOST_CLASSES_DRAWN} weakest classes")
    return f" ({', '.join(parts)})" if parts else ""


def labelled(name: str, metric: str, value: float) -> str:
    return style.legend_label(f"{name}: {metric} {decimal(value, 3)}".removeprefix(": "))


def _mark_threshold(ax: "Axes", series: Series, x: str, y: str, colour: str, seen: set[float]) -> None:
    if series.threshold is not None:
        at = series.ranking.counts_at(series.threshold)
        ax.plot(
            rate(at, x), rate(at, y), "o", color=colour, markeredgecolor="white", markersize=7, zorder=5, clip_on=False
        )
        seen.add(series.threshold)


def _explain_marks(ax: "Axes", seen: set[float]) -> None:
    if seen:
        ax.plot(
            [],
            [],
            "o",
            color=INK,
            markersize=5,
            label=f"Threshold {exact(min(seen))}" if len(seen) == 1 else "Each one's threshold",
        )


def _auc_interval(evaluation: Evaluation, series: Series) -> str:
    """There is none for classes pooled, which would take a bootstrap of every score."""
    if evaluation.has_class_rankings and series.place is None:
        return ""
    names = (evaluation.classes[series.place or 0],) if evaluation.has_class_rankings else None
    found = intervals(evaluation, Target("roc_auc", names), Settings())[0]
    return "" if np.isnan(found.value) else f" (95% CI {decimal(found.low, 3)} to {decimal(found.high, 3)})"


def roc(results: Results, name: object = None, *, ax: "Axes | None" = None) -> "Axes":
    """ROC curves, with the AUC's 95% interval, the chance level and the operating point.

    Parameters
    ----------
    results : a result, or a list or dict of results
        Several are drawn together, under a dict's keys.
    name : str or int, optional
        A class. By default all together and, where there is room, the weakest.
    ax : matplotlib.axes.Axes, optional
        By default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import hitmiss as hm
    >>> result = hm.binary([1, 0, 1, 0], [0.9, 0.5, 0.5, 0.1])
    >>> hm.plot.roc(result).get_title("left")
    'ROC curve'
    """
    lines, seen = list(lines_of(results, name, None)), set[float]()
    if not lines[0][2].ranking.has_negatives:
        raise InputError("A detector has no true negatives, and so no ROC curve. Draw pr() instead.")
    ax = style.axes(ax)
    for place, (label, evaluation, series) in enumerate(lines):
        at, look = series.ranking.counts_at(drawn_thresholds(series.ranking)), style.line_style(place)
        ax.plot(
            np.append(0, rate(at, "fpr")),
            np.append(0, rate(at, "recall")),
            label=labelled(label, "AUC", series.ranking.areas["roc_auc"]) + _auc_interval(evaluation, series),
            **look,
        )
        _mark_threshold(ax, series, "fpr", "recall", look["color"], seen)
    ax.plot([0, 1], [0, 1], ":", color=GREY, linewidth=1, label="Chance")
    _explain_marks(ax, seen)
    style.unit_square(ax, "False positive rate (1 - specificity)", "Recall (sensitivity)")
    style.title(ax, "ROC curve" + scope_of(results, name, None))
    style.legend(ax, "lower right")
    return ax


def _pr_points(series: Series) -> PrCurve:
    thresholds = drawn_thresholds(series.ranking)
    at = series.ranking.counts_at(thresholds)
    return PrCurve(rate(at, "precision"), rate(at, "recall"), thresholds)


def pr(results: Results, name: object = None, *, iou: float | None = None, ax: "Axes | None" = None) -> "Axes":
    """Precision-recall curves, with the chance level and the operating point.

    Parameters
    ----------
    results : a result, or a list or dict of results
        Several are drawn together, under a dict's keys.
    name : str or int, optional
        A class. By default all together and, where there is room, the weakest.
    iou : float, optional
        For a detector; by default 0.5.
    ax : matplotlib.axes.Axes, optional
        By default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import hitmiss as hm
    >>> truth = [{"boxes": [[0, 0, 9, 9], [20, 20, 29, 29]], "labels": ["cat", "cat"]}]
    >>> found = [{"boxes": [[0, 0, 9, 9], [50, 50, 59, 59]], "labels": ["cat", "cat"], "scores": [0.9, 0.2]}]
    >>> result = hm.detection(truth, found, protocol="voc12")
    >>> hm.plot.pr(result).get_title("left")
    'Precision and recall (IoU 0.5)'
    """
    lines, seen, ax = list(lines_of(results, name, iou)), set[float](), style.axes(ax, (5.2, 5))
    for place, (label, evaluation, series) in enumerate(lines):
        (precision, recall, _), look = _pr_points(series), style.line_style(place)
        label = labelled(label, "AP", evaluation.reported_ap(series.place, iou))
        ax.plot(
            np.append(0, recall)[: len(recall) and None],
            np.append(precision[:1], precision),
            drawstyle="steps-pre",
            label=label,
            **look,
        )
        _mark_threshold(ax, series, "recall", "precision", look["color"], seen)
    first = lines[0][2].ranking
    if first.has_negatives:
        chance = ratio(first.positives, first.positives + first.false_alarms.total)
        ax.axhline(
            chance,
            linestyle=":",
            color=GREY,
            linewidth=1,
            label=f"Chance{', pooled' * (len({one[2].place for one in lines}) > 1)}: {chance:.3g}",
        )
    _explain_marks(ax, seen)
    style.unit_square(ax, "Recall", "Precision")
    style.title(ax, "Precision and recall" + scope_of(results, name, iou))
    style.legend(ax, "below", 2)
    return ax


def _one_series(result: AnyResult, name: object, iou: float | None) -> tuple[Series, str]:
    """Without a name, the only class or else all together."""
    evaluation = evaluation_of(result)
    if name is None and len(evaluation.occurring) == 1 and evaluation.has_class_rankings:
        name = evaluation.occurring[0]
    return series_of(evaluation, name, iou), scope_of([result, result], name, iou)


def average_precision(
    result: AnyResult,
    name: object = None,
    *,
    interpolation: str | None = None,
    iou: float | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """The precision-recall curve, its envelope, and the area that AP counts.

    Parameters
    ----------
    result : a result
        Of any task.
    name : str or int, optional
        A class. By default all together and, where there is room, the weakest.
    interpolation : str, optional
        A rule of `hitmiss.average_precision`; by default the result's own.
    iou : float, optional
        For a detector; by default 0.5.
    ax : matplotlib.axes.Axes, optional
        By default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import hitmiss as hm
    >>> result = hm.binary([1, 0, 1, 0], [0.9, 0.5, 0.5, 0.1])
    >>> hm.plot.average_precision(result, interpolation="11-point").get_title("left")
    'Average precision'
    """
    (series, scope), ax = _one_series(result, name, iou), style.axes(ax, (5.2, 4.8))
    evaluation = evaluation_of(result)
    rule, curve = check_interpolation(interpolation or evaluation.interpolation), _pr_points(series)
    area = series.ranking.areas[INTERPOLATIONS[rule]] if interpolation else evaluation.reported_ap(series.place, iou)
    recall, envelope = np.append(0, curve.recall), np.maximum.accumulate(curve.precision[::-1])[::-1]
    label = f"Area ({rule}): AP {decimal(area)}"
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
        ax.axvline(
            series.threshold, color=INK, linewidth=1, linestyle=":", label=f"Threshold {exact(series.threshold)}"
        )


def thresholds(
    result: AnyResult, name: object = None, *, beta: float = 1, iou: float | None = None, ax: "Axes | None" = None
) -> "Axes":
    """Precision, recall and an F score against the threshold.

    Parameters
    ----------
    result : a result
        Of any task.
    name : str or int, optional
        A class. By default all together and, where there is room, the weakest.
    beta : float
        Of the F score.
    iou : float, optional
        For a detector; by default 0.5.
    ax : matplotlib.axes.Axes, optional
        By default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import hitmiss as hm
    >>> result = hm.binary([1, 0, 1, 0], [0.9, 0.5, 0.5, 0.1])
    >>> hm.plot.thresholds(result, beta=2).get_title("left")
    'Metrics by threshold'
    """
    (series, scope), ax = _one_series(result, name, iou), style.axes(ax, (5.6, 4.4))
    scores = drawn_thresholds(series.ranking)
    low, high = finite_range(scores)
    scores = np.unique(np.concatenate([scores[np.isfinite(scores)], np.linspace(low, high, 400)]))
    at = series.ranking.counts_at(scores)
    for place, key in enumerate(("precision", "recall", fbeta(beta).key)):
        ax.plot(scores, rate(at, key), drawstyle="steps-pre", label=key.capitalize(), **style.line_style(place))
    _threshold_line(ax, series)
    style.unit_square(ax, "Threshold", "")
    ax.set_xlim(low, high)
    style.title(ax, "Metrics by threshold" + scope)
    style.legend(ax, "below", 4)
    return ax


def scores(result: AnyResult, name: object = None, *, iou: float | None = None, ax: "Axes | None" = None) -> "Axes":
    """The scores of positives and of negatives, or of hits and false alarms, each as shares of its own total.

    Parameters
    ----------
    result : a result
        Of any task.
    name : str or int, optional
        A class. By default all together and, where there is room, the weakest.
    iou : float, optional
        For a detector; by default 0.5.
    ax : matplotlib.axes.Axes, optional
        By default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import hitmiss as hm
    >>> result = hm.binary([1, 0, 1, 0], [0.9, 0.5, 0.5, 0.1])
    >>> hm.plot.scores(result).get_title("left")
    'Scores'
    """
    (series, scope), ax = _one_series(result, name, iou), style.axes(ax, (5.6, 4.4))
    ranking = series.ranking
    edges = np.linspace(*finite_range(drawn_thresholds(ranking)), _BINS + 1)
    labels = ["Positives", "Negatives"] if ranking.has_negatives else ["Hits", "False alarms"]
    if not (evaluation := evaluation_of(result)).has_class_rankings:
        labels = [
            f"{role}: {style.name_text(one, 14)}"
            for role, one in zip(("Positive", "Negative"), evaluation.classes[::-1], strict=True)
        ]
    sides = zip(
        (ranking.hits, ranking.false_alarms),
        ranking.reaching(edges[1:-1]),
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
    """How often each score comes true. A dot's area follows the rows in its bin.

    Parameters
    ----------
    results : a result, or a list or dict of results
        Several are drawn together, under a dict's keys.
    bins : int
        Of equal width.
    ax : matplotlib.axes.Axes, optional
        By default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import hitmiss as hm
    >>> result = hm.binary([1, 0, 1, 0], [0.9, 0.5, 0.5, 0.1])
    >>> hm.plot.reliability(result).get_title("left")
    'Reliability (larger dots hold more rows)'
    """
    each, ax = (
        {label: result_of(one).calibration(bins) for label, one in style.named(results).items()},
        style.axes(ax, (5.2, 5)),
    )
    for place, (label, calibration) in enumerate(each.items()):
        (_, rows, score, frequency), look = calibration.reliability, style.line_style(place)
        text = labelled(label, "calibration error" if label else "Calibration error", calibration.ece)
        ax.plot(
            score[rows > 0],
            frequency[rows > 0],
            label=text,
            color=look["color"],
            linestyle=look["linestyle"],
            linewidth=0.8,
            alpha=0.6,
        )
        ax.scatter(
            score,
            frequency,
            22 + 160 * np.sqrt(rows / rows.max()),
            look["color"],
            edgecolors="white",
            zorder=5,
            clip_on=False,
        )
    ax.plot([0, 1], [0, 1], ":", color=GREY, linewidth=1, label="Perfect calibration")
    style.unit_square(ax, "Mean score", "Share that came true")
    style.title(ax, "Reliability (larger dots hold more rows)")
    style.legend(ax, "below", 2)
    return ax
