"""Renders a ranking as one HTML page."""

import math
from typing import Any

import numpy as np

from hitmiss.core.document import Number, Section, message
from hitmiss.core.wording import percent
from hitmiss.metrics.lookup import describe
from hitmiss.present.page_options import PageOptions
from hitmiss.present.report.charts import curve_path
from hitmiss.present.report.rendering import filled, script
from hitmiss.studies.standing_tables import standing_tables, title_of
from hitmiss.studies.standings import Standings

_MOST_MODELS, _MOST_CURVES = 50, 7


def _intervals(standings: Standings) -> dict[str, Any]:
    """On an axis that just holds them, since the differences are small."""
    places = dict([(name, one) for name, one in standings.places.items() if one.p == one.p][:_MOST_MODELS])
    runs = {name: [run.metrics[standings.metric].interval.value for run in standings.methods[name]] for name in places}
    values = [standings.best.expected, *(end for one in places.values() for end in (one.low, one.value, one.high))]
    values = [
        value for value in (*values, *(value for each in runs.values() for value in each)) if math.isfinite(value)
    ]
    low, high = min(values, default=0), max(values, default=1)
    return {"places": places, "runs": runs, "low": low, "span": high - low or 1, "expected": standings.best.expected}


def _curves(standings: Standings) -> dict[str, dict[str, str]]:
    """For each chart, the leading models' paths."""
    charts: dict[str, dict[str, str]] = {}
    for name in [name for name in standings.places if standings.methods[name][0].curve][:_MOST_CURVES]:
        curves = [run.curve for run in standings.methods[name] if run.curve]
        if not np.isnan(curves[0].fpr).all():
            paths = (curve_path(np.append(0, one.fpr), np.append(0, one.recall)) for one in curves)
            charts.setdefault("roc", {})[name] = "".join(paths)
        charts.setdefault("pr", {})[name] = "".join(curve_path(one.recall, one.precision) for one in curves)
    return charts


def _shaded(section: Section, key: str) -> Section:
    """Each class's values, by how far they are behind its best."""
    merits = describe(key).merit(
        np.array([[getattr(cell, "value", np.nan) for cell in row[1:]] for row in section.rows])
    )
    gaps = np.nan_to_num(np.fmax.reduce(merits, axis=1, keepdims=True) - merits)
    steps = np.ceil(4 * gaps / (gaps.max() or 1)).astype(int).tolist()
    rows = [
        [
            row[0],
            *(
                cell._replace(tone=f"behind-{step}") if isinstance(cell, Number) else cell
                for cell, step in zip(row[1:], behind, strict=True)
            ),
        ]
        for row, behind in zip(section.rows, steps, strict=True)
    ]
    return section._replace(rows=rows, notes=[message("shaded_by_gap"), *section.notes])


def render(standings: Standings, options: PageOptions) -> bytes:
    verdict, *tables, _ = standing_tables(standings)
    return filled(
        "ranking.html",
        options.language,
        title=options.title,
        verdict=verdict,
        tables=[_shaded(one, standings.class_key) if one.id == "class_ranking" else one for one in tables],
        metric=title_of(standings.targets[0]),
        intervals=_intervals(standings),
        curves=_curves(standings),
        curves_of=next(
            iter(standings.targets[0].classes or ()), message("classes_pooled") if standings.classes else ""
        ),
        findings=standings.findings,
        signature=standings.signature,
        level=percent(standings.settings.confidence),
        script=script("navigation", "tables"),
    )
