"""An image with its hits, false alarms and missed objects."""

from typing import TYPE_CHECKING

from matplotlib.patches import Polygon
from matplotlib.patheffects import withStroke

from hitmiss.core.errors import InputError
from hitmiss.core.image_names import places_by_name
from hitmiss.core.keys import canonical
from hitmiss.core.wording import listing, quoted
from hitmiss.core.words import Words
from hitmiss.present.figures import style
from hitmiss.present.pictures import scene, with_pictures
from hitmiss.readers.files import PathLike
from hitmiss.results.detection import DetectionResult
from hitmiss.results.result import evaluation_of
from hitmiss.stats.tuning import at_any
from hitmiss.tasks.detection.evaluation import DetectionEvaluation

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LOOKS = {
    "hit": ("Hit", style.BLUE, "-"),
    "false_alarm": ("False alarm", style.VERMILION, "--"),
    "missed": ("Missed", style.ORANGE, ":"),
}
_MOST_LABELS = 20


def image(
    result: DetectionResult,
    name: object,
    *,
    images: PathLike | None = None,
    threshold: float | None = None,
    iou: float | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """One image with its hits, false alarms and missed objects.

    Parameters
    ----------
    result : DetectionResult
        The detector.
    name : str or int
        The image's id or file name.
    images : path, optional
        The folder of pictures, if the data set gave none. Without a picture the boxes stand on a blank.
    threshold : float, optional
        By default the result's own, or else the best F1's.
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
    >>> hm.plot.image(result, 0, threshold=0.1).get_title("left")
    '0, at threshold 0.1 and IoU 0.5'
    """
    if not isinstance(evaluation := evaluation_of(result), DetectionEvaluation):
        raise InputError("Only a detector's result has images.")
    known, key = with_pictures(evaluation.dataset.images, images), canonical(name)
    place = (
        list(known.ids).index(key)
        if key in known.ids
        else max(places_by_name([key], names)[0] for names in (known.names, known.ids))
    )
    if place < 0:
        raise InputError(f"There is no image {quoted(key)}. The images are {listing(known.ids)}.")
    decisions = (evaluation if threshold is None else at_any(evaluation, threshold)).working_decisions(iou)
    (width, height), picture, marks = scene(decisions, known, place, 1600)
    ax = style.axes(ax, (6.4, 1 + 6.4 * min(1.3, height / width)))
    if picture is not None:
        ax.imshow(picture, extent=(0, width, height, 0))
    for mark in marks:
        (left, top, right, bottom), (_, colour, dashes) = mark.corners, _LOOKS[mark.kind]
        corners = mark.turned or [[left, top], [right, top], [right, bottom], [left, bottom]]
        halo = [withStroke(linewidth=3.2, foreground="white")]
        ax.add_patch(
            Polygon(
                [(x * width, y * height) for x, y in corners],
                fill=False,
                edgecolor=colour,
                linestyle=dashes,
                linewidth=1.6,
                path_effects=halo,
            )
        )
    for mark in marks if len(marks) <= _MOST_LABELS else [one for one in marks if one.kind != "hit"][:_MOST_LABELS]:
        text, is_missed = (
            style.name_text(mark.label, 16) + ("" if mark.score is None else f" {mark.score:.2f}"),
            mark.kind == "missed",
        )
        x, y = min(max(mark.anchor[0], 0), 0.88), min(max(mark.anchor[1], 0), 1)
        backing = {"facecolor": _LOOKS[mark.kind][1], "pad": 1, "linewidth": 0}
        ax.text(
            x * width,
            y * height,
            text,
            va="top" if (is_missed and y < 0.97) or y < 0.03 else "bottom",
            fontsize=7,
            color="black" if is_missed else "white",
            bbox=backing,
            clip_on=True,
            **style.as_text(),
        )
    for kind, (label, colour, dashes) in _LOOKS.items():
        ax.plot([], [], linestyle=dashes, color=colour, label=f"{label} ({sum(mark.kind == kind for mark in marks)})")
    ax.set(xlim=(0, width), ylim=(height, 0), aspect="equal", xticks=[], yticks=[])
    ax.spines[:].set_visible(True)
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, 0), ncols=3, frameon=False, fontsize=9)
    style.title(ax, f"{style.name_text(known.title(place))}, {Words()(decisions.scope('within'))}")
    return ax
