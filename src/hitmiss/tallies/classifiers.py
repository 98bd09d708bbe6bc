"""Tallies of classifiers. They keep every score, since nothing less gives exact curves."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import numpy as np

from hitmiss.classifiers.binary import BinaryResult
from hitmiss.classifiers.labels import read_class_names
from hitmiss.classifiers.multiclass import MulticlassResult
from hitmiss.classifiers.multilabel import MultilabelResult
from hitmiss.classifiers.rows import ClassifierResult, require_predictions
from hitmiss.core.arrays import (
    Array,
    ArrayLike,
    Column,
    Scores,
    as_column,
    as_mapping,
    check_lengths,
    check_scores,
    check_weights,
    common_type,
    to_numpy,
    type_name,
)
from hitmiss.core.errors import InputError
from hitmiss.core.findings import issue_warnings, repeats_found
from hitmiss.core.keys import check_keys, natural_order
from hitmiss.evaluate import classifiers
from hitmiss.tallies.tally import Tally

Computed = TypeVar("Computed", bound=ClassifierResult)
# A row that is scored again in another batch, in half precision, moves by less than this share of the largest score.
_SCORE_NOISE = 0.1


class _Rows(NamedTuple):
    columns: dict[str, Array]
    headings: dict[str, tuple[str, ...]]
    score_type: str

    @property
    def form(self) -> dict[str, object]:
        return {name: (values.shape[1:], self.headings[name]) for name, values in self.columns.items()}


def _plain(value: Any) -> Any:
    """A setting that can be compared, and that the caller can no longer change."""
    if (named := as_mapping(value)) is not None:
        return {name: _plain(one) for name, one in named.items()}
    return None if value is None else to_numpy(value, "A setting").tolist()


class _ClassifierTally(Tally[_Rows], Generic[Computed]):
    _evaluate: Callable[..., Computed]
    _score_dimensions: ClassVar[int] = 2

    def __init__(self, **settings: Any) -> None:
        if settings.get("classes") is not None:
            settings["classes"] = np.array(read_class_names(settings["classes"]), object)
        super().__init__({name: _plain(value) for name, value in settings.items()})

    def update(
        self,
        *,
        truth: ArrayLike,
        scores: ArrayLike = None,
        predicted: ArrayLike = None,
        weights: ArrayLike = None,
        groups: ArrayLike = None,
        ids: ArrayLike = None,
    ) -> None:
        """Adds a batch, or raises and adds nothing. With `ids`, a row that comes twice counts once."""
        require_predictions(scores, predicted)
        given = {
            "truth": truth,
            "scores": scores,
            "predicted": predicted,
            "weights": weights,
            "groups": groups,
            "ids": ids,
        }
        columns = {name: as_column(values, name) for name, values in given.items() if values is not None}
        arrays = {name: np.atleast_1d(to_numpy(column.values, name)) for name, column in columns.items()}
        if not any(map(len, arrays.values())):
            return
        check_lengths({name: len(values) for name, values in arrays.items()})
        score_type = ""
        for name, column in columns.items():
            values = arrays[name]
            if name == "scores":
                arrays[name], score_type = (
                    check_scores(Column(values, name), self._score_dimensions)[0],
                    type_name(column.values, values),
                )
            elif name == "weights":
                arrays[name] = check_weights(Column(values, name), may_all_be_zero=True)
            elif values.ndim == 1:
                check_keys(Column(values, name), "value")
        rows = _Rows(
            {name: values.copy() for name, values in arrays.items()},
            {name: column.headings for name, column in columns.items()},
            score_type,
        )
        _check_alike([*self._batches[:1], rows])
        self._batches.append(rows)

    def compute(self) -> Computed:
        self._require_data()
        _check_alike(self._batches)
        first, findings = self._batches[0], []
        arrays = {name: np.concatenate([batch.columns[name] for batch in self._batches]) for name in first.columns}
        was_sorted = False
        if "ids" in arrays:
            ids = check_keys(Column(arrays["ids"], "ids"), "id")
            firsts = ids.first_rows()
            if repeats := len(ids.codes) - len(firsts):
                findings = repeats_found(repeats, _repeats_differ(arrays, firsts[ids.codes]), "row")
            # In the order of the ids, so that not even a sum of weights depends on the order of the batches.
            rows = firsts[natural_order(ids.values)]
            arrays = {name: values[rows] for name, values in arrays.items()}
            was_sorted = bool((np.diff(rows) < 0).any())
        given: dict[str, Any] = dict(arrays)
        if "scores" in arrays:
            given["scores"] = Scores(arrays["scores"], common_type(batch.score_type for batch in self._batches))
        columns = {name: Column(values, name, headings=first.headings[name]) for name, values in given.items()}
        issue_warnings(findings)
        return type(self)._evaluate(**columns, **self._settings)._with(findings, _was_sorted=was_sorted)


def _repeats_differ(arrays: dict[str, Array], origins: Array) -> bool:
    again = np.flatnonzero(origins != np.arange(len(origins)))
    pairs = {name: (values[again], values[origins[again]]) for name, values in arrays.items()}
    if "scores" not in pairs:
        return not all(np.array_equal(*pairs[name]) for name in ("truth", "predicted"))
    noise = _SCORE_NOISE * np.abs(np.nan_to_num(pairs["scores"][1], posinf=0, neginf=0)).max()
    return not (np.array_equal(*pairs["truth"]) and np.allclose(*pairs["scores"], rtol=0, atol=noise))


def _check_alike(batches: Sequence[_Rows]) -> None:
    for batch in batches[1:]:
        if differing := sorted(
            name for name in batch.form | batches[0].form if batch.form.get(name) != batches[0].form.get(name)
        ):
            raise InputError(
                f"Every batch needs the same arguments, with the same columns, but {', '.join(differing)} changed."
            )


class BinaryTally(_ClassifierTally[BinaryResult]):
    """Collects batches for `binary`, whose settings it takes."""

    _evaluate = staticmethod(classifiers.binary)
    _score_dimensions = 1

    def __init__(
        self,
        *,
        positive: object = None,
        threshold: float | None = None,
        beta: float | None = None,
        max_fpr: float | None = None,
    ) -> None:
        super().__init__(positive=positive, threshold=threshold, beta=beta, max_fpr=max_fpr)


class MulticlassTally(_ClassifierTally[MulticlassResult]):
    """Collects batches for `multiclass`, whose settings it takes."""

    _evaluate = staticmethod(classifiers.multiclass)

    def __init__(
        self,
        *,
        classes: ArrayLike = None,
        beta: float | None = None,
        top_k: int | Sequence[int] | None = None,
        one_vs_one: bool = False,
    ) -> None:
        super().__init__(classes=classes, beta=beta, top_k=top_k, one_vs_one=one_vs_one)


class MultilabelTally(_ClassifierTally[MultilabelResult]):
    """Collects batches for `multilabel`, whose settings it takes."""

    _evaluate = staticmethod(classifiers.multilabel)

    def __init__(self, *, classes: ArrayLike = None, threshold: ArrayLike = None, beta: float | None = None) -> None:
        super().__init__(classes=classes, threshold=threshold, beta=beta)
