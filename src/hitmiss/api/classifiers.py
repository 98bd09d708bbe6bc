"""Evaluates classifiers."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from hitmiss.core.arrays import (
    ArrayLike,
    as_column,
    check_lengths,
    check_scores,
    first_cell,
    is_dask_frame,
    numeric,
    shaped,
)
from hitmiss.core.errors import InputError, option
from hitmiss.core.findings import Finding, doubt, issue_warnings
from hitmiss.core.keys import label_list
from hitmiss.core.wording import counted, quoted
from hitmiss.metrics.catalogue import check_beta
from hitmiss.metrics.curves import INTERPOLATIONS, check_interpolation, check_max_fpr
from hitmiss.metrics.ranking import Ranking
from hitmiss.results.classifiers import BinaryResult, MulticlassResult, MultilabelResult
from hitmiss.stats.tuning import plain_part, with_rule
from hitmiss.tasks.classifiers.binary import evaluate_binary
from hitmiss.tasks.classifiers.diagnosis import binary_findings, matrix_findings
from hitmiss.tasks.classifiers.evaluation import ClassifierEvaluation
from hitmiss.tasks.classifiers.inputs import Inputs, prepared
from hitmiss.tasks.classifiers.multiclass import category_order, evaluate_multiclass
from hitmiss.tasks.classifiers.multilabel import evaluate_multilabel

Classifier = TypeVar("Classifier", bound=ClassifierEvaluation)


def _finished(
    evaluation: Classifier, findings: Iterable[Finding], folds: ArrayLike, threshold: object = None
) -> Classifier:
    if evaluation.beta is not None:
        check_beta(evaluation.beta)
    if found := tuple(findings):
        evaluation = evaluation.with_findings(found)
    issue_warnings(evaluation.input_findings)
    return with_rule(evaluation if folds is None else evaluation.in_folds(folds), threshold)


def _refuse_on_dask(**given: object) -> None:
    if unusable := [name for name, value in given.items() if value is not None and value is not False]:
        raise InputError(f"{option(unusable[0])} needs all rows in one process, and does not run on Dask.")


def _on_dask(evaluate: Callable[..., Any], columns: Sequence[ArrayLike], threshold: ArrayLike) -> Any:
    """`evaluate` is the same function, for arrays."""
    from hitmiss.streaming.cluster.series import evaluate_series

    given = {} if plain_part(threshold) is None else {"threshold": threshold}
    return with_rule(evaluate_series(partial(evaluate, **given), columns, bool(given)), threshold)


def binary(
    truth: ArrayLike,
    scores: ArrayLike = None,
    *,
    predicted: ArrayLike = None,
    positive: object = None,
    weights: ArrayLike = None,
    groups: ArrayLike = None,
    ids: ArrayLike = None,
    folds: ArrayLike = None,
    threshold: ArrayLike = None,
    beta: float | None = None,
    max_fpr: float | None = None,
    costs: ArrayLike = None,
    ignore_label: object = None,
    abstain: object = None,
    logits: bool = False,
) -> BinaryResult:
    """Evaluate a classifier with two classes, from scores, predicted labels or both.

    Series of a Dask DataFrame are evaluated on Dask.

    Parameters
    ----------
    truth : array of shape (n,)
        The true labels.
    scores : array of shape (n,), optional
        Higher means positive. Beside `predicted`, it may be the confidence in that class.
    predicted : array of shape (n,), optional
        Predicted labels. The counts then come from these.
    positive : label, optional
        Needed unless the labels are 0 and 1, -1 and 1, or booleans.
    weights : array of shape (n,), optional
        A row with the weight 2 counts as two.
    groups : array of shape (n,), optional
        Rows that belong together, such as one patient's, and are resampled together.
    ids : array of shape (n,), optional
        Names for the rows, in lists of mistakes, slices and comparisons.
    folds : array or (array, array), optional
        The fold of a cross-validation that each row was tested in, or its repeat and its fold.
    threshold : float, str or ThresholdChoice, optional
        A row is positive if its score reaches this. By default 0.5, for scores from 0 to 1.
        A rule such as `recall>=0.95` chooses it, and so does a `ThresholdChoice`.
    beta : float, optional
        Adds the F score that counts recall this many times as much as precision.
    costs : array or dict, optional
        What a mistake on each row costs, or such as `{"fp": 5, "fn": amounts}`. It adds `mean_cost` and the rule
        `cost`. Unlike weights, it changes no other metric.
    max_fpr : float, optional
        Adds the partial ROC AUC up to this false positive rate.
    ignore_label : label or sequence of labels, optional
        Rows with this truth, such as -100, are left out.
    abstain : label or sequence of labels, optional
        The predicted label that means no answer. It adds `coverage`; other metrics are of the answered rows.
    logits : bool
        The scores are logits, to be turned into probabilities.

    Returns
    -------
    BinaryResult

    Examples
    --------
    >>> import hitmiss as hm
    >>> result = hm.binary(["spam", "ham", "spam", "ham"], [0.9, 0.5, 0.5, 0.1], positive="spam")
    >>> result.roc_auc, result.recall
    (0.875, 1.0)
    """
    if is_dask_frame(truth):
        unusable = {"groups": groups, "ids": ids, "folds": folds, "max_fpr": max_fpr, "costs": costs}
        _refuse_on_dask(**unusable, ignore_label=ignore_label, abstain=abstain, logits=logits)
        evaluate = partial(binary, positive=positive, beta=beta)
        return BinaryResult(_on_dask(evaluate, (truth, scores, predicted, weights), threshold))
    max_fpr = None if max_fpr is None else check_max_fpr(max_fpr)
    given = prepared(Inputs(truth, scores, predicted, weights, groups, ids, logits), ignore_label, abstain)
    evaluation = evaluate_binary(given, positive, plain_part(threshold), beta, max_fpr)
    evaluation = evaluation if costs is None else evaluation.with_costs(costs)
    return BinaryResult(_finished(evaluation, binary_findings(evaluation), folds, threshold))


def multiclass(
    truth: ArrayLike,
    scores: ArrayLike = None,
    *,
    predicted: ArrayLike = None,
    classes: ArrayLike = None,
    weights: ArrayLike = None,
    groups: ArrayLike = None,
    ids: ArrayLike = None,
    folds: ArrayLike = None,
    beta: float | None = None,
    top_k: int | Sequence[int] | None = None,
    one_vs_one: bool = False,
    ignore_label: object = None,
    abstain: object = None,
    only_classes: ArrayLike = None,
    logits: bool = False,
) -> MulticlassResult:
    """Evaluate a classifier that gives each row one class, from scores, predicted labels or both.

    Parameters
    ----------
    truth : array of shape (n,) or (n, classes)
        Names of classes, their places counted from 0, or one-hot rows.
    scores : array of shape (n, classes), optional
        The highest of a row is its prediction. Beside `predicted`, one column is the confidence in that class.
    predicted : array of shape (n,), optional
        Predicted labels. The counts then come from these.
    classes : sequence or dict, optional
        The class of each column, or a dict such as `id2label`. By default a data frame's headings, or the places.
    weights : array of shape (n,), optional
        A row with the weight 2 counts as two.
    groups : array of shape (n,), optional
        Rows that belong together, such as one patient's, and are resampled together.
    ids : array of shape (n,), optional
        Names for the rows, in lists of mistakes, slices and comparisons.
    folds : array or (array, array), optional
        The fold of a cross-validation that each row was tested in, or its repeat and its fold.
    beta : float, optional
        Adds the F score that counts recall this many times as much as precision.
    top_k : int or sequence of int, optional
        For top-k accuracy; by default 2, 3 and 5.
    one_vs_one : bool
        Adds `roc_auc_ovo` to the metrics.
    ignore_label : label or sequence of labels, optional
        Rows with this truth, such as -100, are left out.
    abstain : label or sequence of labels, optional
        The predicted label that means no answer. It adds `coverage`; other metrics are of the answered rows.
    only_classes : sequence, optional
        The classes to list and average, as with scikit-learn's `labels`. Other answers still count as mistakes.
    logits : bool
        The scores are logits, to be turned into probabilities.

    Returns
    -------
    MulticlassResult

    Examples
    --------
    >>> import hitmiss as hm
    >>> result = hm.multiclass(["cat", "dog", "dog"], [[0.8, 0.2], [0.3, 0.7], [0.6, 0.4]], classes=["cat", "dog"])
    >>> result.classes["dog"].recall
    0.5
    """
    if is_dask_frame(truth):
        unusable = {"groups": groups, "ids": ids, "folds": folds, "one_vs_one": one_vs_one}
        _refuse_on_dask(**unusable, ignore_label=ignore_label, abstain=abstain, logits=logits)
        evaluate = partial(multiclass, classes=classes, beta=beta, top_k=top_k, only_classes=only_classes)
        return MulticlassResult(_on_dask(evaluate, (truth, scores, predicted, weights), None))
    given = prepared(Inputs(truth, scores, predicted, weights, groups, ids, logits), ignore_label, abstain, classes)
    wanted = None if only_classes is None else label_list(only_classes)
    evaluation = evaluate_multiclass(given, classes, wanted, beta, top_k, one_vs_one)
    evaluation = evaluation if wanted is None else evaluation.of_classes_only(wanted)
    if classes is None and (order := category_order(truth) or category_order(predicted)):
        evaluation = replace(evaluation, order=order)
    return MulticlassResult(_finished(evaluation, matrix_findings(evaluation), folds))


def multilabel(
    truth: ArrayLike,
    scores: ArrayLike = None,
    *,
    predicted: ArrayLike = None,
    classes: ArrayLike = None,
    weights: ArrayLike = None,
    groups: ArrayLike = None,
    ids: ArrayLike = None,
    folds: ArrayLike = None,
    threshold: ArrayLike = None,
    beta: float | None = None,
    ignore_label: object = None,
    only_classes: ArrayLike = None,
    logits: bool = False,
) -> MultilabelResult:
    """Evaluate a classifier that gives each row any number of labels.

    Parameters
    ----------
    truth : array of shape (n, labels), or n lists of labels
        1 where a label applies, and 0 elsewhere; or each row's labels, as names or as a set of numbers.
    scores : array of shape (n, labels), optional
        Higher means that the label applies.
    predicted : array of shape (n, labels), optional
        As the truth. The counts then come from these.
    classes : sequence or dict, optional
        The class of each column, or a dict such as `id2label`. By default a data frame's headings, or the places.
    weights : array of shape (n,), optional
        A row with the weight 2 counts as two.
    groups : array of shape (n,), optional
        Rows that belong together, such as one patient's, and are resampled together.
    ids : array of shape (n,), optional
        Names for the rows, in lists of mistakes, slices and comparisons.
    folds : array or (array, array), optional
        The fold of a cross-validation that each row was tested in, or its repeat and its fold.
    threshold : float, dict, str or ThresholdChoice, optional
        One for all labels, or one for each. By default 0.5, for scores from 0 to 1.
        A rule such as `recall>=0.95` chooses it, and so does a `ThresholdChoice`.
    beta : float, optional
        Adds the F score that counts recall this many times as much as precision.
    ignore_label : label or sequence of labels, optional
        Rows with this truth, such as -100, are left out.
    only_classes : sequence, optional
        The classes to list and average, as with scikit-learn's `labels`. Other answers still count as mistakes.
    logits : bool
        The scores are logits, to be turned into probabilities.

    Returns
    -------
    MultilabelResult

    Examples
    --------
    >>> import hitmiss as hm
    >>> result = hm.multilabel([[1, 0], [1, 1]], [[0.9, 0.2], [0.7, 0.4]], classes=["beach", "sunset"])
    >>> result.hamming_loss
    0.25
    """
    if is_dask_frame(truth):
        _refuse_on_dask(groups=groups, ids=ids, folds=folds, ignore_label=ignore_label, logits=logits)
        evaluate = partial(multilabel, classes=classes, beta=beta, only_classes=only_classes)
        return MultilabelResult(_on_dask(evaluate, (truth, scores, predicted, weights), threshold))
    given = Inputs(truth, scores, predicted, weights, groups, ids, logits)
    evaluation = evaluate_multilabel(
        prepared(given, ignore_label, None, classes, takes_lists=True), classes, plain_part(threshold), beta
    )
    evaluation = evaluation if only_classes is None else evaluation.of_classes_only(label_list(only_classes))
    return MultilabelResult(_finished(evaluation, matrix_findings(evaluation), folds, threshold))


def average_precision(
    scores: ArrayLike, hits: ArrayLike, *, positives: int | None = None, interpolation: str = "step"
) -> float:
    """The area under the precision-recall curve of any ranking, in which equal scores enter together.

    Parameters
    ----------
    scores : array of shape (n,)
        Higher comes first.
    hits : array of shape (n,)
        1 for a right prediction, and 0 for a false alarm.
    positives : int, optional
        How many things there are to find, if some were never predicted.
    interpolation : {"step", "envelope", "11-point", "101-point", "trapezoid"}
        `step` is scikit-learn's: the sum of each gain in recall times the precision there. docs/metrics.md has the
        others.

    Returns
    -------
    float

    Examples
    --------
    >>> import hitmiss as hm
    >>> hm.average_precision([0.9, 0.8], [1, 0], positives=2)
    0.5
    """
    key = INTERPOLATIONS[check_interpolation(interpolation)]
    checked, column = check_scores(as_column(scores, "scores")), as_column(hits, "hits")
    marks = numeric(column, shaped(column, 1))
    if len(marks) or len(checked.values):
        check_lengths({"scores": len(checked.values), "hits": len(marks)})
    is_hit = marks == 1
    if (faulty := ~is_hit & (marks != 0)).any():
        raise InputError(
            f"{first_cell(column, faulty)}: {marks[faulty][0]} is neither 1 (a hit) nor 0 (a false alarm)."
        )
    found = int(np.count_nonzero(is_hit))
    if positives is not None and not (isinstance(positives, int | float | np.number) and found <= positives < np.inf):
        raise InputError(f"There are {counted(found, 'hit')}, so positives is at least that, not {quoted(positives)}.")
    if not (found or positives):
        issue_warnings(
            [
                doubt(
                    "undefined-metric",
                    "There is nothing to be found, so average precision is undefined.",
                    "no-positives",
                )
            ]
        )
    return Ranking(checked, is_hit, positives=positives or found).areas[key]
