"""Signs that a classifier's scores are not what their maker meant."""

import math
from collections.abc import Iterator

import numpy as np

from hitmiss.core.arrays import Array, Scores
from hitmiss.core.errors import option
from hitmiss.core.findings import Finding, doubt
from hitmiss.core.wording import listing, quoted
from hitmiss.metrics.ranking import Ranking, SortedScores
from hitmiss.tasks.classifiers.averaged import AveragedEvaluation
from hitmiss.tasks.classifiers.binary import BinaryEvaluation
from hitmiss.tasks.classifiers.evaluation import ClassifierEvaluation
from hitmiss.tasks.classifiers.multiclass import MulticlassEvaluation

# One model in a thousand that has learnt nothing falls this many standard errors below chance.
_UNLUCKY = 3.1
_ENOUGH_ROWS, _ROWS_SAMPLED = 20, 5000
_ONLY_LABELS = doubt(
    "scores-binary",
    "The scores are only 0 and 1, so they look like predicted labels. The curves then have a single point, and ROC AUC "
    "and AP are understated. Give the probabilities or the raw scores.",
)


def _against_labels(evaluation: ClassifierEvaluation) -> Iterator[Finding]:
    """A model's labels follow from its scores. If they do not, the scores mean something else."""
    rows = evaluation.held_rows
    if rows is None or not (evaluation.has_scores and evaluation.has_labels) or len(rows.truth) < _ENOUGH_ROWS:
        return
    sample = np.arange(0, len(rows.truth), -(-len(rows.truth) // _ROWS_SAMPLED))
    sample = sample if rows.abstentions is None else sample[rows.abstentions.answered[sample]]
    scores, predicted = evaluation.scores.values[sample], evaluation.decided[sample]
    if scores.ndim == 1:
        disagree = Ranking(Scores(scores, evaluation.score_type), predicted > 0).main_areas["roc_auc"] < 0.9
    else:
        disagree = np.mean(scores.argmax(axis=1) == predicted) < 0.6
    if disagree:
        yield doubt(
            "scores-against-labels",
            "The predicted labels do not follow from the scores, so those may be of another class or model, or a "
            f"confidence among more classes. Check them, or give {option('predicted')} alone.",
        )


def binary_findings(evaluation: BinaryEvaluation) -> Iterator[Finding]:
    ranking = evaluation.ranked_scores
    if ranking is None or not (len(ranking.hits.scores) and len(ranking.false_alarms.scores)):
        return
    yield from _against_labels(evaluation)
    lowest, highest = ranking.extremes
    sides = (ranking.hits.scores, ranking.false_alarms.scores)
    if (lowest, highest) == (0, 1) and all(
        np.searchsorted(one, 0, "right") == np.searchsorted(one, 1) for one in sides
    ):
        yield _ONLY_LABELS
    if lowest >= 0.5 and highest <= 1 and _scores_predicted_class(evaluation, ranking):
        yield doubt(
            "scores-of-predicted-class",
            "No score is below 0.5, and negatives score high too, so each score seems to be the confidence in the "
            f"predicted class. Give the predicted labels too, as {option('predicted')}, or else the probability of "
            f"{quoted(evaluation.classes[1])}: 1 - score where the other class is predicted.",
            name=quoted(evaluation.classes[1]),
        )
    elif _is_reversed(auc := ranking.main_areas["roc_auc"], *evaluation.sizes.values()):
        yield doubt(
            "scores-reversed",
            f"ROC AUC is {auc:.4g}, below chance, so the scores or the positive label may be reversed. "
            f"Higher scores must mean {quoted(evaluation.classes[1])}; reversed, they give {1 - auc:.4g}. "
            f"Check the score column and {option('positive')}.",
            auc=auc,
            reversed=1 - auc,
            name=quoted(evaluation.classes[1]),
        )


def _is_reversed(auc: float, rows: float, positives: float) -> bool:
    standard_error = math.sqrt((rows + 1) / (12 * positives * (rows - positives)))
    return auc <= 0.1 or (auc < 0.45 and 0.5 - auc > _UNLUCKY * standard_error)


def _median(side: SortedScores) -> float:
    below = np.count_nonzero(side.totals[1:] >= side.total / 2) if len(side.totals) else len(side.scores) // 2
    return float(side.scores[below])


def _scores_predicted_class(evaluation: BinaryEvaluation, ranking: Ranking) -> bool:
    # Predicted labels have settled it.
    if evaluation.has_labels:
        return False
    rows, positives = evaluation.sizes.values()
    # Where most rows are positive, an honest model may well score every row high.
    return (
        rows >= _ENOUGH_ROWS
        and positives < 0.75 * rows
        and _median(ranking.false_alarms) > 0.65
        and evaluation.value("roc_auc") < 0.85
    )


def _fall(scores: Array) -> bool:
    """Along each row, and not alike in all of them, as a constant model's may."""
    return bool((scores[:, :-1] >= scores[:, 1:]).all() and (scores != scores[0]).any() and scores.shape[1] > 2)


def matrix_findings(evaluation: AveragedEvaluation) -> Iterator[Finding]:
    if evaluation.has_scores:
        scores = evaluation.scores.values
        if all(((part == 0) | (part == 1)).all() for part in (scores[:4], scores)) and scores.any():
            yield _ONLY_LABELS
        elif len(scores) >= _ENOUGH_ROWS and all(_fall(part) for part in (scores[:4], scores)):
            yield doubt(
                "scores-sorted",
                "The scores fall along every row, as where a tool sorts each row's classes by score. Each column must "
                "be of one class: put them back in one order.",
            )
    if isinstance(evaluation, MulticlassEvaluation):
        yield from _against_labels(evaluation) if evaluation.from_labels else ()
        yield from _other_order(evaluation)


def _other_order(evaluation: MulticlassEvaluation) -> Iterator[Finding]:
    """Where each predicted class mostly means one other class, and no two mean the same."""
    truth, predicted, names = evaluation.rows.truth, evaluation.decided, evaluation.classes
    wrong = int(np.count_nonzero(truth != predicted))
    if wrong < max(_ENOUGH_ROWS, 0.2 * len(truth)):
        return
    cells, counts = np.unique(predicted.astype(np.int64) * len(names) + truth, return_counts=True)
    given, meant = np.divmod(cells, len(names))
    usual = counts > 0.6 * np.bincount(predicted)[given]
    moved = usual & (given != meant)
    gain = counts[moved].sum() - counts[(given == meant) & np.isin(given, given[moved])].sum()
    if (
        moved.sum() > 1
        and len(set(meant[usual].tolist())) == usual.sum()
        and gain > max(0.5 * wrong, 4 * math.sqrt(len(truth)))
    ):
        pairs = ", ".join(
            f"{quoted(names[a])} on {quoted(names[b])}"
            for a, b in list(zip(given[moved], meant[moved], strict=True))[:3]
        )
        yield doubt(
            "class-order",
            f"The classes seem to be in another order: predictions mostly fall {pairs}. In that order, "
            f"{(len(truth) - wrong + gain) / len(truth):.1%} of rows are right. "
            f"Check the order of the columns and {option('classes')}.",
            "columns",
            names=listing(names[place] for place in given[moved]),
            share=f"{(len(truth) - wrong + gain) / len(truth):.1%}",
        )
