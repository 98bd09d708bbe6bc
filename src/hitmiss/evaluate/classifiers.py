"""Evaluates classifiers."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

import numpy as np

from hitmiss.analysis.classifier_diagnosis import binary_findings, matrix_findings
from hitmiss.classifiers.binary import BinaryResult, evaluate_binary
from hitmiss.classifiers.multiclass import MulticlassResult, evaluate_multiclass
from hitmiss.classifiers.multilabel import MultilabelResult, evaluate_multilabel
from hitmiss.classifiers.rows import ClassifierResult
from hitmiss.core.arrays import ArrayLike, as_column, check_lengths, check_scores, first_cell, is_dask, numeric, shaped
from hitmiss.core.confusion import check_beta
from hitmiss.core.curves import INTERPOLATIONS, check_interpolation, check_max_fpr
from hitmiss.core.errors import InputError
from hitmiss.core.findings import Finding, doubt, issue_warnings
from hitmiss.core.ranking import Ranking
from hitmiss.core.wording import counted, quoted

Classified = TypeVar("Classified", bound=ClassifierResult)


def _finished(result: Classified, findings: Iterable[Finding], ids: ArrayLike) -> Classified:
    if result._beta is not None:
        check_beta(result._beta)
    if ids is not None:
        ids = shaped(as_column(ids, "ids"), 1).copy()
        check_lengths({"truth": result._rows.count_of_rows, "ids": len(ids)})
    if (found := tuple(findings)) or ids is not None:
        result = result._with(found, _ids=ids)
    issue_warnings(result._input_findings)
    return result


def binary(
    truth: ArrayLike,
    scores: ArrayLike = None,
    *,
    predicted: ArrayLike = None,
    positive: object = None,
    weights: ArrayLike = None,
    groups: ArrayLike = None,
    ids: ArrayLike = None,
    threshold: float | None = None,
    beta: float | None = None,
    max_fpr: float | None = None,
) -> BinaryResult:
    """Evaluates a classifier with two classes, from scores, predicted labels or both.

    Higher `scores` mean `positive`, which need not be named for 0 and 1, -1 and 1, or booleans. A row is
    predicted positive when its score reaches `threshold`: 0.5 by default, for scores between 0 and 1.
    `groups` marks rows that belong together, such as one patient's, and `ids` name rows in lists of mistakes.
    `beta` adds an F score to the metrics, and `max_fpr` the partial ROC AUC.
    Series of a Dask DataFrame are evaluated on Dask.
    """
    if is_dask(truth) and hasattr(truth, "divisions"):
        from hitmiss.cluster.binary import evaluate_series

        if groups is not None or ids is not None or max_fpr is not None:
            raise InputError("On Dask there are no groups, ids or partial AUC. Leave them out.")
        return evaluate_series(
            {"truth": truth, "score": scores, "predicted": predicted, "weight": weights}, positive, threshold, beta
        )
    max_fpr = None if max_fpr is None else check_max_fpr(max_fpr)
    result = evaluate_binary(truth, scores, predicted, positive, weights, groups, threshold, beta, max_fpr)
    return _finished(result, binary_findings(result), ids)


def multiclass(
    truth: ArrayLike,
    scores: ArrayLike = None,
    *,
    predicted: ArrayLike = None,
    classes: ArrayLike = None,
    weights: ArrayLike = None,
    groups: ArrayLike = None,
    ids: ArrayLike = None,
    beta: float | None = None,
    top_k: int | Sequence[int] | None = None,
    one_vs_one: bool = False,
) -> MulticlassResult:
    """Evaluates a classifier that gives each row one class, from scores, predicted labels or both.

    `scores` has a column for each of `classes`. Labels are those names, or places among them counted from 0.
    `top_k` is 2, 3 and 5 by default. `one_vs_one` adds `roc_auc_ovo` to the metrics.
    """
    result = evaluate_multiclass(truth, scores, predicted, classes, weights, groups, beta, top_k, one_vs_one)
    return _finished(result, matrix_findings(result), ids)


def multilabel(
    truth: ArrayLike,
    scores: ArrayLike = None,
    *,
    predicted: ArrayLike = None,
    classes: ArrayLike = None,
    weights: ArrayLike = None,
    groups: ArrayLike = None,
    ids: ArrayLike = None,
    threshold: ArrayLike = None,
    beta: float | None = None,
) -> MultilabelResult:
    """Evaluates a classifier that gives each row any number of labels.

    `truth` and `predicted` hold 0 and 1, in a column for each of `classes`. `threshold` is one number, a number
    for each label in order, or a mapping from label to number.
    """
    result = evaluate_multilabel(truth, scores, predicted, classes, weights, groups, threshold, beta)
    return _finished(result, matrix_findings(result), ids)


def average_precision(
    scores: ArrayLike, hits: ArrayLike, *, positives: int | None = None, interpolation: str = "step"
) -> float:
    """The area under the precision-recall curve of a ranking, in which equal scores enter together.

    `hits` marks the right predictions. `positives` is the number of things to be found, if some were never
    predicted. `interpolation` is `step`, `envelope`, `11-point`, `101-point` or `trapezoid`.
    """
    key = INTERPOLATIONS[check_interpolation(interpolation)]
    checked, column = check_scores(as_column(scores, "scores")), as_column(hits, "hits")
    marks = numeric(column, shaped(column, 1))
    if len(marks) or len(checked.values):
        check_lengths({"scores": len(checked.values), "hits": len(marks)})
    is_hit = marks == 1
    if (faulty := ~is_hit & (marks != 0)).any():
        raise InputError(f"{first_cell(column, faulty)}: {marks[faulty][0]} is neither 1 (a hit) nor 0 (a miss).")
    found = int(np.count_nonzero(is_hit))
    if positives is not None and not (isinstance(positives, int | float | np.number) and found <= positives < np.inf):
        raise InputError(f"There are {counted(found, 'hit')}, so positives is at least that, not {quoted(positives)}.")
    if not (found or positives):
        issue_warnings([doubt("undefined-metric", "There is nothing to be found, so average precision is undefined.")])
    return Ranking(checked, is_hit, positives=positives or found).areas[key]
