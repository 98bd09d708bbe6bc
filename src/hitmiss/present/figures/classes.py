"""Figures with a row for each class or kind of error."""

from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from hitmiss.core.arrays import Array, ratio
from hitmiss.core.document import message
from hitmiss.core.errors import InputError, option
from hitmiss.core.wording import amount, decimal, exact
from hitmiss.core.words import Words
from hitmiss.metrics.matrix import most_confused
from hitmiss.present.figures import style
from hitmiss.present.figures.style import BLUE, GREY, INK
from hitmiss.results.result import AnyResult, evaluation_of
from hitmiss.stats.intervals import intervals
from hitmiss.stats.resamples import Settings
from hitmiss.stats.targets import Target, parse_target
from hitmiss.tasks.detection.errors import DetectionErrors
from hitmiss.tasks.evaluation import Evaluation

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_IN_MATRIX = 21
_MOST_BARS = 40


def _cells(evaluation: Evaluation) -> tuple[list[str], list[str], Array, Array, str]:
    """Row names, column names, counts, each row's total, and a remark."""
    if not evaluation.has_counts:
        raise InputError(f"A confusion matrix needs a threshold. Give one with {option('threshold')}.")
    if evaluation.has_averages and not evaluation.has_matrix:
        each = evaluation.counts()
        kept = np.argsort(-each.fp - each.fn, kind="stable")[:MOST_IN_MATRIX].tolist()
        counts = np.column_stack([each.tp, each.fn, each.fp, each.tn])[kept]
        totals = counts.reshape(-1, 2, 2).sum(axis=2).repeat(2, axis=1)
        remark = f" ({len(kept)} labels with the most errors)" * (len(kept) < len(evaluation.classes))
        return (
            [evaluation.classes[place] for place in kept],
            ["Found", "Missed", "False alarm", "Rightly absent"],
            counts,
            totals,
            remark,
        )
    matrix = evaluation.matrix()
    kept = most_confused(matrix, MOST_IN_MATRIX, keep_last=not evaluation.has_negatives)
    names = [matrix.labels[place] for place in kept]
    remark = f" (most confused of {len(evaluation.classes):,} classes)" * (len(kept) < len(matrix.labels))
    return names, names, matrix.counts[np.ix_(kept, kept)], matrix.counts[kept].sum(axis=1, keepdims=True), remark


def confusion(
    result: AnyResult, *, normalize: Literal["row", "column"] | None = None, ax: "Axes | None" = None
) -> "Axes":
    """The confusion matrix, shaded by share of the true class. Of many classes it shows the most confused.

    Parameters
    ----------
    result : a result
        A detector without a threshold is shown at its best F1.
    normalize : {"row", "column"}, optional
        Shows shares of each true, or each predicted, class in place of counts.
    ax : matplotlib.axes.Axes, optional
        By default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import hitmiss as hm
    >>> result = hm.binary([1, 0, 1, 0], [0.9, 0.5, 0.5, 0.1])
    >>> hm.plot.confusion(result).get_title("left")
    'Confusion matrix, threshold 0.5'
    """
    evaluation = evaluation_of(result).at_working_threshold()
    threshold, iou = evaluation.threshold, evaluation.iou_in_use()
    scope = (
        ""
        if threshold is None
        else ", thresholds by class"
        if isinstance(threshold, tuple)
        else f", threshold {exact(threshold)}"
    )
    scope += "" if iou is None else f", IoU {exact(iou)}"
    rows, columns, counts, totals, remark = _cells(evaluation)
    if normalize not in (None, "row", "column"):
        raise InputError(f"{option('normalize')} is row or column.")
    if normalize == "column" and evaluation.has_matrix:
        matrix = evaluation.matrix()
        totals = matrix.counts.sum(axis=0)[[matrix.labels.index(name) for name in columns]]
    shares = np.nan_to_num(ratio(counts, totals))
    texts = [
        [decimal(share, 2) if normalize else amount(count) for share, count in zip(*row, strict=True)]
        for row in zip(shares, counts, strict=True)
    ]
    labels = [style.name_texts(names, 22) for names in (rows, columns)]
    cell = max(0.36, 0.075 * max(len(text) for row in texts for text in row) + 0.08, 2.6 / len(columns))
    margins = [0.075 * max(map(len, names)) for names in labels]
    slanted = margins[1] > cell
    ax = style.axes(
        ax,
        (
            cell * len(columns) + margins[0] + 1.8,
            min(cell, 2.6 / len(rows) + 0.3) * len(rows) + 1.1 + slanted * 0.75 * margins[1],
        ),
    )
    shading = ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="nearest")
    size = min(11, 7 + 12 / len(columns))
    for (row, column), share in np.ndenumerate(shares):
        if counts[row, column] or len(columns) < 5:
            ax.text(
                column,
                row,
                texts[row][column],
                ha="center",
                va="center",
                fontsize=size,
                color="white" if share > 0.6 else INK,
            )
    ax.set_yticks(range(len(rows)), labels[0], fontsize=9, **style.as_text())
    turn: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
    ax.set_xticks(range(len(columns)), labels[1], fontsize=9, **turn, **style.as_text())
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    if rows is columns:
        ax.set(xlabel="Predicted", ylabel="Truth")
    ax.figure.colorbar(
        shading, ax=ax, shrink=0.7, label=f"Share of the {'predicted' if normalize == 'column' else 'true'} class"
    )
    style.title(ax, f"Confusion matrix{scope}" + remark.replace(" (", "\n("))
    return ax


def classes(
    result: AnyResult, metric: str | None = None, *, confidence: float = 0.95, seed: int = 0, ax: "Axes | None" = None
) -> "Axes":
    """A metric of each class with its interval and support, weakest first.

    Parameters
    ----------
    result : a result
        Of any task.
    metric : str, optional
        By default AP, or F1 where each row has one class.
    confidence, seed
        As for `hitmiss.interval`.
    ax : matplotlib.axes.Axes, optional
        By default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import hitmiss as hm
    >>> result = hm.multiclass([0, 1, 2], [[0.6, 0.3, 0.1], [0.2, 0.7, 0.1], [0.1, 0.5, 0.4]])
    >>> hm.plot.classes(result, "sensitivity").get_title("left")
    'Classes (number of rows)'
    """
    evaluation = evaluation_of(result)
    target = parse_target(evaluation, f"{metric or evaluation.class_headline}[*]")
    about, values = target.metric, target.values(evaluation)
    order = [place for place in np.argsort(about.merit(values), kind="stable") if not np.isnan(values[place])]
    names = tuple((target.classes or ())[place] for place in order[:_MOST_BARS])
    if not names:
        raise InputError(f"No class has a defined {target.key}.")
    found = intervals(evaluation, Target(target.key, names), Settings(confidence, seed, is_wish=True).checked())
    ax = style.axes(ax, (6.4, 1.5 + 0.22 * len(names)))
    for place, one in enumerate(found):
        ax.plot([one.low, one.high], [place] * 2, color=BLUE, linewidth=2, alpha=0.5, solid_capstyle="butt")
        ax.plot(
            one.value,
            place,
            "o",
            color=BLUE,
            markerfacecolor="white" if one.few else BLUE,
            markersize=5.5,
            clip_on=False,
        )
    supports = (amount(evaluation.class_metrics[name]["support"]) for name in names)
    labels = [f"{text}  ({support})" for text, support in zip(style.name_texts(names), supports, strict=True)]
    ax.set_yticks(range(len(names)), labels, fontsize=9, **style.as_text())
    mean = float(np.nanmean(values))
    ax.axvline(mean, linestyle=":", color=GREY)
    hollow = "; hollow: a handful" * any(one.few for one in found)
    ax.set(
        ylim=(len(names) - 0.4, -0.6),
        xlabel=f"{Words()(about.label)} with {100 * confidence:g}% interval\ndotted: the mean, {mean:.3f}{hollow}",
    )
    ax.set_xlim(
        max(about.low - 0.015, min(one.low for one in found) - 0.05),
        min(about.high + 0.015, max(mean, *(one.high for one in found)) + 0.05),
    )
    ax.grid(axis="x", color="#e6e6e6", linewidth=0.6)
    scope = "Classes" if len(names) == len(order) else f"The {len(names)} weakest of {len(order):,} classes"
    style.title(ax, f"{scope} (number of {evaluation.layout.example})")
    return ax


def errors(result: AnyResult | DetectionErrors, *, iou: float | None = None, ax: "Axes | None" = None) -> "Axes":
    """A detector's kinds of error, by the mAP that mending each would gain.

    Parameters
    ----------
    result : DetectionResult or DetectionErrors
        The detector, or what `hitmiss.errors` found.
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
    >>> hm.plot.errors(result).get_title("left")
    'Errors at IoU 0.5 (count)'
    """
    found = result if isinstance(result, DetectionErrors) else evaluation_of(result).errors(iou, most=1)
    if not isinstance(found, DetectionErrors):
        raise InputError("Kinds of error are a detector's. For a classifier, draw confusion().")
    kinds = sorted(found.kinds.items(), key=lambda item: -item[1].ap_gain)
    ax, gains = style.axes(ax, (6, 3.2)), np.nan_to_num([kind.ap_gain for _, kind in kinds])
    bars = ax.barh(
        [f"{Words()(message(f'kinds.{name}'))}  ({kind.count:,})" for name, kind in kinds], gains, 0.65, color=BLUE
    )
    ax.bar_label(bars, [f"+{gain:.3f}" for gain in gains], padding=3, fontsize=9)
    ax.set(xlim=(0, 1.2 * gains.max() or 1), xlabel=f"mAP gained if mended, from {decimal(found.ap, 3)}")
    ax.invert_yaxis()
    style.title(ax, f"Errors at IoU {exact(found.iou)} (count)")
    return ax
