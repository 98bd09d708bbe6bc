"""A classifier whose columns are series and data frames of Dask."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from hitmiss.core.arrays import Column, is_dask_frame
from hitmiss.core.errors import InputError
from hitmiss.core.findings import silenced
from hitmiss.readers.tables.table import Table
from hitmiss.results.result import evaluation_of
from hitmiss.streaming.cluster import partitions
from hitmiss.streaming.cluster.evaluation import ClusterEvaluation, spread_evaluation
from hitmiss.streaming.cluster.sample import sample_of
from hitmiss.tasks.classifiers.evaluation import ClassifierEvaluation
from hitmiss.tasks.classifiers.rows import require_predictions

_ROLES, _LABELS = ("truth", "scores", "predicted", "weights"), ("truth", "predicted")
_NAME = "The DataFrame"


def _check(given: Sequence[Any], like: Any) -> None:
    if not all(is_dask_frame(one) and one.npartitions == like.npartitions for one in given):
        raise InputError("With Dask, each argument is a column, or several, of the same DataFrame.")


def _column(table: Table, role: str) -> Column | None:
    """A series has its role for a heading, and the columns of a frame have it before their own."""
    if role in table.headings:
        return table.keys(role, labels=True) if role in _LABELS and table.width(role) == 1 else table.numbers(role)
    headings = [heading for heading in table.headings if heading.startswith(f"{role}: ")]
    own = tuple(heading.removeprefix(f"{role}: ") for heading in headings)
    return table.matrix(headings)._replace(name=role, headings=own) if headings else None


def _evaluated(evaluate: Callable[..., Any], table: Table) -> ClassifierEvaluation:
    evaluation = evaluation_of(evaluate(**{role: _column(table, role) for role in _ROLES}))
    assert isinstance(evaluation, ClassifierEvaluation)
    return evaluation


def _with_columns(frame: Any, by: Sequence[Any]) -> tuple[Sequence[Any], list[str]]:
    if not all(is_dask_frame(one) and one.ndim == 1 for one in by):
        raise InputError("by: for a result from Dask, give a column of the same DataFrame.")
    _check(by, frame)
    headings = [f"by {place}: {one.name}" for place, one in enumerate(by)]
    return partitions.of_frame(frame.assign(**dict(zip(headings, by, strict=True))), _NAME), headings


def evaluate_series(evaluate: Callable[..., Any], columns: Sequence[Any], has_threshold: bool) -> ClusterEvaluation:
    """`evaluate` takes arrays. The `columns` are the truth, the scores, the predicted labels and the weights."""
    require_predictions(*columns[1:3])
    given = {role: one for role, one in zip(_ROLES, columns, strict=True) if one is not None}
    _check(list(given.values()), columns[0])
    series = {role: one for role, one in given.items() if one.ndim == 1}
    series |= {f"{role}: {name}": one[name] for role, one in given.items() if one.ndim > 1 for name in one.columns}
    (first, values), *others = series.items()
    frame = values.to_frame(first).assign(**dict(others))
    pieces = partitions.of_frame(frame, _NAME)
    table, read = sample_of(pieces, _NAME, _LABELS), partial(_evaluated, evaluate)
    with silenced():
        sample = read(table)
    return spread_evaluation(sample, table, pieces, read, partial(_with_columns, frame), has_threshold)
