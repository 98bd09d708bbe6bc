"""What to know before any table: what was compared with what, and where the model fell or is weakest."""

import math
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from hitmiss.core.document import Cell, Number, Section, Text, message
from hitmiss.core.wording import exact, percent
from hitmiss.metrics.lookup import describe
from hitmiss.studies.analysis import Analysis
from hitmiss.tasks.evaluation import Evaluation

if TYPE_CHECKING:
    from hitmiss.stats.comparison import Comparison

_MOST_NAMED = 5


def threshold_scope(evaluation: Evaluation) -> Text:
    """Where the counts come from, and how that threshold was chosen if the reader did not."""
    threshold = evaluation.shown_threshold
    if threshold is None or isinstance(threshold, tuple):
        return "" if threshold is None else message("at_own_thresholds")
    if evaluation.tuning:
        return message("at_threshold_by", threshold=exact(threshold), rule=evaluation.tuning.rule)
    return message("at_threshold" if evaluation.has_threshold else "at_best_f1", threshold=exact(threshold))


def subjects(analysis: Analysis) -> Section:
    """A row for each role: its name where it was read from files, and anything that shapes its numbers."""
    evaluation, baseline = analysis.evaluation, analysis.baseline
    rows: list[list[Cell]] = [
        [message("this_model" if baseline else "model"), evaluation.origin.label, threshold_scope(evaluation)]
    ]
    rows += [[message("baseline"), baseline.origin.label, threshold_scope(baseline)]] if baseline else []
    prevalence = evaluation.fixed_prevalence
    rows.append(
        [
            message("truth"),
            evaluation.origin.truth_label,
            message("reweighted", share=percent(prevalence)) if prevalence else "",
        ]
    )
    return Section("subjects", rows=[row for row in rows if row[1] or row[2]])


def _fallen(id: str, title: Text, changes: "Mapping[str, Comparison]") -> Iterator[Section]:
    """Clear losses first, then the largest."""
    losses = {}
    for name, one in changes.items():
        metric = describe(one.metric.partition("[")[0])
        if (gain := metric.merit(one.value) - metric.merit(one.baseline)) < 0:
            losses[name] = not one.significant, gain
    rows: list[list[Cell]] = [
        [name, Number(changes[name].difference, "change", tone=changes[name].outcome)]
        for name in sorted(losses, key=losses.__getitem__)[:_MOST_NAMED]
    ]
    yield from [Section(id, title, rows=rows)] * bool(rows)


def highlights(analysis: Analysis) -> Iterator[Section]:
    """Each is a few names with a number. Its id says whether they are `classes` or `slices`."""
    evaluation, (key, changes) = analysis.evaluation, analysis.class_comparison
    if len(changes) > 1 and evaluation.has_class_rankings:
        yield from _fallen("classes", message("classes_fell", metric=describe(key).label), changes)
    for slicing, parts in analysis.slices.items():
        if changes := {value: part.change for value, part in parts.items() if part.change}:
            metric = describe(next(iter(changes.values())).metric)
            yield from _fallen("slices", message("slices_fell", metric=metric.label, name=slicing), changes)
    if len(evaluation.occurring) > 2:
        key, names = (
            evaluation.class_headline,
            evaluation.weakest_first[: min(_MOST_NAMED, len(evaluation.occurring) - 1)],
        )
        rows: list[list[Cell]] = [[name, Number(evaluation.class_metrics[name][key])] for name in names]
        yield Section("classes", message("weakest", metric=describe(key).label), rows=rows)
    for slicing, parts in analysis.slices.items():
        for key in evaluation.defined(one for one in evaluation.layout.slice_columns if one != "coverage")[:1]:
            values = {
                value: number for value, part in parts.items() if not math.isnan(number := part.intervals[key].value)
            }
            names = sorted(values, key=lambda value: describe(key).merit(values[value]))[: min(3, len(values) - 1)]
            title = message("weakest_slices", metric=describe(key).label, name=slicing)
            yield from [Section("slices", title, rows=[[name, Number(values[name])] for name in names])] * bool(names)
