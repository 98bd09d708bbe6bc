"""Saves every figure that applies to a study, for `--plots`."""

import io
import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure

from hitmiss.core.errors import InputError
from hitmiss.core.progress import tracked
from hitmiss.core.wording import listing, quoted
from hitmiss.present.figures import classes, curves, image, models, risks, style, workload
from hitmiss.present.output_files import check_not_input, write_file
from hitmiss.readers.files import PathLike
from hitmiss.readers.models import short_names
from hitmiss.results.detection import DetectionResult
from hitmiss.results.faces import result_of
from hitmiss.results.result import AnyResult
from hitmiss.studies.analysis import Analysis
from hitmiss.studies.leaderboard import Leaderboard, standings_of
from hitmiss.studies.standings import Standings
from hitmiss.studies.study import Study, analysis_of
from hitmiss.tasks.detection.errors import worst_images
from hitmiss.tasks.detection.evaluation import DetectionEvaluation

Draw = Callable[..., Any]
_UNDATED: dict[str, dict[str, None]] = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}


def _figures(analysis: Analysis) -> Iterator[tuple[str, Draw]]:
    evaluation, baseline, result = analysis.evaluation, analysis.baseline, result_of(analysis.evaluation)
    both: style.Results = result
    if baseline and baseline.has_scores:
        names = (
            short_names(list(analysis.labels.values()))
            if len(set(analysis.labels.values())) == 2
            else ("This model", "Baseline")
        )
        both = dict(zip(names, (result, result_of(baseline)), strict=True))
    if evaluation.at_working_threshold().has_counts:
        yield "confusion", partial(classes.confusion, result)
    if isinstance(evaluation, DetectionEvaluation):
        yield "errors", partial(classes.errors, analysis.errors)
        images, worst = evaluation.dataset.images, worst_images(evaluation.working_decisions(), 1)
        yield from (
            ("worst_image", partial(image.image, DetectionResult(evaluation), images.ids[place]))
            for place in worst
            if images.files[place]
        )
    if not evaluation.occurring:
        return
    if evaluation.has_class_rankings:
        yield (
            "classes",
            partial(classes.classes, result, confidence=analysis.settings.confidence, seed=analysis.settings.seed),
        )
    if evaluation.has_scores:
        if evaluation.has_negatives:
            yield "roc", partial(curves.roc, both)
        yield "pr", partial(curves.pr, both)
        of_classifier = () if evaluation.has_class_rankings else (workload.gains, workload.lift)
        for figure in (workload.froc, workload.miss_rate) if evaluation.has_images else of_classifier:
            yield figure.__name__, partial(figure, both)
        for draw in (curves.average_precision, curves.thresholds, curves.scores):
            yield draw.__name__, partial(draw, result)
    if evaluation.has_probabilities:
        both = both if baseline and baseline.has_probabilities else result
        yield "reliability", partial(curves.reliability, both)
        if not evaluation.has_class_rankings:
            yield "decision_curve", partial(risks.decision_curve, both)
            if evaluation.resamples_scores:
                yield "calibration", partial(risks.calibration, both)


def drawn(draw: Draw, form: str) -> bytes:
    """Without pyplot, which would want a display and keep every figure alive."""
    figure, content = Figure(layout="constrained"), io.BytesIO()
    figure.set_label(style.FITTED)
    draw(ax=figure.add_subplot())
    # Without a date or random ids, the same input gives the same bytes. Journals ask for TrueType fonts.
    with rc_context({"svg.hashsalt": "hitmiss", "pdf.fonttype": 42}):
        figure.savefig(content, format=form, dpi=200, metadata=_UNDATED[form])
    return content.getvalue()


def save_figure(draw: Draw, path: str) -> None:
    write_file(path, drawn(draw, path.rpartition(".")[2]))


def save_figures(subject: Analysis | Standings, folder: str, inputs: Sequence[str], form: str = "png") -> list[Path]:
    if form not in _UNDATED:
        raise InputError(f"The format of figures is one of {listing(_UNDATED)}, not {quoted(form)}.")
    each = _figures(subject) if isinstance(subject, Analysis) else models.figures_of(subject)
    figures = {os.path.join(folder, f"{name}.{form}"): draw for name, draw in each}
    for path in figures:
        check_not_input(path, inputs)
    for path, draw in tracked(figures.items(), len(figures), "Figures"):
        save_figure(draw, path)
    return list(map(Path, figures))


def save(result: AnyResult | Study | Leaderboard, folder: PathLike, *, format: str = "png") -> list[Path]:
    """Save every figure that applies, as `--plots` does.

    Parameters
    ----------
    result : a result or Study
        A study's baseline is drawn beside its model.
    folder : path
        It is made if need be.
    format : {"png", "svg", "pdf"}
        Of the files.

    Returns
    -------
    list of pathlib.Path
        The PNG files.

    Examples
    --------
    >>> import hitmiss as hm
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     [path.name for path in hm.plot.save(hm.binary([1, 0], predicted=[1, 1]), folder)]
    ['confusion.png']
    """
    subject = standings_of(result) if isinstance(result, Leaderboard) else analysis_of(result)
    return save_figures(subject, os.fspath(folder), subject.input_files, format)
