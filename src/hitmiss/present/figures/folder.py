"""Saves every figure that applies to a study, for `--plots`."""

import io
import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from matplotlib.figure import Figure

from hitmiss.analysis.detector_errors import DetectionErrors
from hitmiss.analysis.study import Study
from hitmiss.core.progress import tracked
from hitmiss.detectors.result import DetectionResult
from hitmiss.present.figures import classes, curves, image, style
from hitmiss.present.output_files import check_not_input, write_file
from hitmiss.present.series import weakest_first

Draw = Callable[..., Any]


def _figures(study: Study) -> Iterator[tuple[str, Draw]]:
    result, baseline = study.result, study.baseline
    both: style.Results = {"This model": result, "Baseline": baseline} if baseline and baseline._has_scores else result
    if isinstance(result, DetectionResult):
        found: DetectionErrors = study.errors
        yield "confusion", partial(classes.confusion, result)
        yield "errors", partial(classes.errors, found)
        if found._worst_places and result._dataset.images.files[found._worst_places[0]]:
            yield "worst_image", partial(image.image, result, result._dataset.images.ids[found._worst_places[0]])
    elif result._metrics["accuracy"] >= 0:
        yield "confusion", partial(classes.confusion, result)
    if not weakest_first(result):
        return
    if result.task != "binary":
        yield (
            "classes",
            partial(classes.classes, result, confidence=study.settings.confidence, seed=study.settings.seed),
        )
    if result._has_scores:
        if result.task != "detection":
            yield "roc", partial(curves.roc, both)
        yield "pr", partial(curves.pr, both)
        for draw in (curves.average_precision, curves.thresholds, curves.scores):
            yield draw.__name__, partial(draw, result)
    if result._has_probabilities:
        yield "reliability", partial(curves.reliability, both if baseline and baseline._has_probabilities else result)


def save_figure(draw: Draw, path: str) -> None:
    """Without pyplot, which would want a display and keep every figure alive."""
    figure, content = Figure(layout="constrained"), io.BytesIO()
    figure.set_label(style.FITTED)
    draw(ax=figure.add_subplot())
    figure.savefig(content, format="png", dpi=200)
    write_file(path, content.getvalue())


def save_figures(study: Study, folder: str, inputs: Sequence[str]) -> None:
    figures = {os.path.join(folder, f"{name}.png"): draw for name, draw in _figures(study)}
    for path in figures:
        check_not_input(path, inputs)
    for path, draw in tracked(figures.items(), len(figures), "Figures"):
        save_figure(draw, path)
