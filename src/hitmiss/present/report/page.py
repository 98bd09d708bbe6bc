"""Renders a study as one HTML page, within its budget of bytes."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial

from hitmiss.core.document import message
from hitmiss.core.wording import exact, percent
from hitmiss.core.words import Words
from hitmiss.metrics.lookup import describe
from hitmiss.metrics.metric import Metric
from hitmiss.present.page_options import PageOptions
from hitmiss.present.pictures import with_pictures
from hitmiss.present.report.charts import first_view
from hitmiss.present.report.classifier_errors import ClassifierErrors
from hitmiss.present.report.detector_errors import FALSE_ALARMS, MISSES, DetectorErrors
from hitmiss.present.report.explorer import explorer_of
from hitmiss.present.report.listing import Listing
from hitmiss.present.report.matrix import shaded_matrix
from hitmiss.present.report.rendering import filled, script
from hitmiss.stats.comparison import method_name
from hitmiss.stats.targets import listed_rates
from hitmiss.studies.analysis import Analysis
from hitmiss.studies.highlights import highlights, subjects, threshold_scope
from hitmiss.studies.tables import card_keys, page_tables
from hitmiss.tasks.classifiers.evaluation import ClassifierEvaluation
from hitmiss.tasks.detection.cases import CASE_KINDS
from hitmiss.tasks.detection.evaluation import DetectionEvaluation
from hitmiss.tasks.evaluation import Evaluation

_MEGABYTE = 10**6
_FOR_EXPLORER = 0.15  # of the budget
# For what the list adds to the page around it: links, and notes on what was left out.
_SPARE_BYTES, _SPARE_SHARE = 4000, 0.02


def _glossary(evaluation: Evaluation) -> dict[str, list[Metric]]:
    """Every overall metric that is defined, with the averages of one metric side by side."""
    rows = defaultdict(list)
    for metric in map(describe, evaluation.defined(listed_rates(evaluation, per_class=False))):
        rows[metric.base].append(metric)
    return rows


def _errors(analysis: Analysis, options: PageOptions, words: Words) -> Callable[[float], Listing] | None:
    """From the room that there is, to the list."""
    model, baseline = analysis.evaluation, analysis.baseline
    if isinstance(model, DetectionEvaluation):
        assert baseline is None or isinstance(baseline, DetectionEvaluation)
        return DetectorErrors(model, baseline, with_pictures(model.dataset.images, options.images)).listed
    if not (isinstance(model, ClassifierEvaluation) and model.has_counts):
        return None
    baseline = baseline if isinstance(baseline, ClassifierEvaluation) and baseline.has_counts else None
    return ClassifierErrors(model, baseline, options.cells_of or model.origin.other_cells, options.images, words).listed


def render(analysis: Analysis, options: PageOptions) -> bytes:
    words, evaluation, sections = Words(options.language), analysis.evaluation, defaultdict(list)
    for section in page_tables(analysis):
        sections[section.id].append(section)
    budget, beta = options.megabytes * _MEGABYTE, evaluation.beta or 1
    explorer = explorer_of(evaluation, analysis.baseline, words(message("all_classes")), _FOR_EXPLORER * budget)
    page = partial(
        filled,
        "report.html",
        options.language,
        title=options.title,
        megabytes=exact(options.megabytes),
        study=analysis,
        evaluation=evaluation,
        sections=sections,
        subjects=subjects(analysis),
        highlights=list(highlights(analysis)),
        level=percent(analysis.settings.confidence),
        card_keys=card_keys(evaluation),
        scope=threshold_scope(evaluation),
        glossary=_glossary(evaluation),
        explorer=explorer,
        view=explorer and first_view(explorer, beta),
        betas=list(dict.fromkeys(map(exact, (beta, 1, 2, 0.5)))),
        method_name=method_name,
        case_kinds=CASE_KINDS,
        sides=(FALSE_ALARMS, MISSES) if evaluation.has_images else ([0], [1]),
        texts={
            key.removeprefix("script."): text
            for key, text in words.texts.items()
            if key.startswith(("script.", "kinds.", "faults."))
        },
        script=script("navigation", "tables", "explorer", "errors", "downloads"),
    )

    def with_errors(errors: Listing | None, is_over: bool = False) -> bytes:
        def class_link(name: str) -> str:
            return errors.link(label=[evaluation.class_places[name]]) if errors else ""

        return page(
            class_link=class_link, errors=errors, matrix=shaded_matrix(evaluation, errors, words), is_over=is_over
        )

    listed = _errors(analysis, options, words)
    content = with_errors(listed and listed(0))
    room = (1 - _SPARE_SHARE) * (budget - len(content)) - _SPARE_BYTES
    while listed and room > 0:
        if len(fuller := with_errors(listed(room))) <= budget:
            return fuller
        room -= len(fuller) - budget + _SPARE_BYTES
    return content if len(content) <= budget else with_errors(listed and listed(0), is_over=True)
