"""Checks the columns that were picked by their headings against the result, and against the columns left over."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from hitmiss.core.arrays import Array, Scores
from hitmiss.core.errors import InputError, as_task, option
from hitmiss.core.findings import Finding, as_warning, doubt, note
from hitmiss.core.keys import canonical, spelling
from hitmiss.core.wording import heading_key, listing, quoted
from hitmiss.metrics.ranking import Ranking
from hitmiss.readers.infer.columns import SURE_SCORE, WEAK_TRUTH, has_fractions
from hitmiss.readers.side import spread
from hitmiss.readers.tables.table import Table
from hitmiss.tasks.classifiers.evaluation import ClassifierEvaluation
from hitmiss.tasks.classifiers.inputs import rows_with
from hitmiss.tasks.classifiers.rows import RowData
from hitmiss.tasks.classifiers.scores import ROUNDING_OF_SUMS, add_up, are_shares

# With fewer rows, a perfect result or a poor one may well be luck.
_ENOUGH_ROWS = 20
_ROWS_SAMPLED, _MOST_COLUMNS = 5000, 50
_WEIGHTS = "weight weights sampleweight sampleweights caseweight wt wgt 가중치".split()
_PREDICTION = re.compile("pred|scored|response|예측", re.IGNORECASE)
_RUNS = "model modelname method classifier algorithm algo run runid seed epoch checkpoint".split()
_SPLITS = "split set subset partition phase dataset stage mode".split()
_COUNTS = "count counts n freq frequency".split()


class Guess(NamedTuple):
    headings: dict[str, list[str]]  # for each role that no option named
    table: Table
    unused: list[str]
    is_task_open: bool = False
    has_weights: bool = False
    has_threshold: bool = False

    def doubted(self, case: str, reason: str, advice: str = "", **facts: object) -> Finding:
        named = " ".join(
            option(role, ",".join(headings)) for role, headings in self.headings.items() if len(headings) < 9
        )
        advice = advice or f"Check that the right columns were taken, and name them: now they are {named}."
        return doubt("columns-doubted", f"{reason} {advice}", case, taken=named, **facts)


class _Sample:
    """Some of the evaluated rows, with the same rows of the unused columns."""

    def __init__(self, guess: Guess, evaluation: ClassifierEvaluation) -> None:
        rows, self.evaluation = evaluation.rows, evaluation
        step = -(-len(rows.truth) // _ROWS_SAMPLED)
        self.rows = np.arange(0, len(rows.truth), step)
        self.rows = self.rows if rows.abstentions is None else self.rows[rows.abstentions.answered[self.rows]]
        self.truth, self.unused = rows.truth[self.rows], guess.unused[:_MOST_COLUMNS]
        places = self.rows if rows.is_kept is None else np.flatnonzero(rows.is_kept)[self.rows]
        self.table = guess.table.take(places, self.unused)
        self.unused = [
            one for one in self.unused if one not in self.table.parts[0].repeated and self.table.width(one) == 1
        ]

    def of_the_classes(self) -> list[str]:
        """The unused columns that hold the truth's classes, and so could be the truth."""
        classes = {spelling(self.evaluation.classes[index]) for index in np.unique(self.truth).tolist()}
        found = []
        for heading in self.unused:
            with suppress(InputError):
                labels = set(map(spelling, self.table.keys(heading, labels=True).values.values))
                found += [heading] * (len(labels) > 1 and 2 * len(labels & classes) > len(labels | classes))
        return found

    def auc(self, scores: Array, is_positive: Array) -> float:
        return Ranking(Scores(scores.astype(np.float64), "float64"), is_positive > 0).main_areas["roc_auc"]


def _is_perfect(evaluation: ClassifierEvaluation) -> bool:
    keys = ("roc_auc_macro" if evaluation.has_class_rankings else "roc_auc", "accuracy")
    return len(evaluation.occurring) > 1 and 1 in map(evaluation.value, keys)


def _implausible(guess: Guess, evaluation: ClassifierEvaluation) -> Iterator[Finding]:
    """A result that is perfect, or no better than chance."""
    rows, support = evaluation.sizes["rows"], evaluation.class_support()
    if len(evaluation.occurring) < 2 or rows < _ENOUGH_ROWS:
        return
    is_binary = not evaluation.has_class_rankings
    auc = evaluation.value("roc_auc" if is_binary else "roc_auc_macro")
    if _is_perfect(evaluation):
        yield guess.doubted(
            "perfect", "The result is perfect, as it would be if one column had been made from the other."
        )
        return
    if any(finding.severity == "warning" for finding in evaluation.input_findings):
        return
    rarer = rows * min(support.max(), support.sum() - support.max()) / support.sum()
    agreement = evaluation.value("kappa" if evaluation.has_one_class_per_row else "mcc_macro")
    # A heading that merely has the word "score" in it must do better to be believed.
    scores = guess.headings.get("score", [])
    errors = 3.5 if len(scores) == 1 and heading_key(scores[0]) not in SURE_SCORE else 2
    is_poor = [auc < 0.5 + errors * min(0.05, 1 / math.sqrt(6 * rarer))] * evaluation.has_scores
    is_poor += [not agreement >= min(0.2, 2.5 / math.sqrt(rows))] * (
        evaluation.has_labels and not evaluation.has_scores
    )
    if any(is_poor):
        yield guess.doubted("chance", "The result is no better than chance, as it would be with an unrelated column.")


def _other_truth(guess: Guess, sample: _Sample) -> Iterator[Finding]:
    """A heading such as `label` is the prediction in many tools' output."""
    evaluation, headings = sample.evaluation, guess.headings.get("truth", [])
    if len(headings) != 1 or not evaluation.has_one_class_per_row or not (rivals := sample.of_the_classes()):
        return
    if not (rivals := [one for one in rivals if not _PREDICTION.search(one)]):
        return
    advice = f"{quoted(rivals[0])} has the same classes; if it is the truth, give {option('truth', rivals[0])}."
    advice += f" Otherwise give {option('truth', headings[0])}."
    is_perfect = _is_perfect(evaluation)
    # Many columns hold 0 and 1 by chance, so those need scores that look like a confidence.
    is_telling = not set(evaluation.classes) <= {"0", "1", "-1", "True", "False"} or (
        evaluation.has_scores and evaluation.scores.values.min() >= 0.5
    )
    if is_perfect or (heading_key(headings[0]) in WEAK_TRUTH and not evaluation.has_labels and is_telling):
        yield guess.doubted(
            "truth",
            f"{quoted(headings[0])} was taken for the truth, but may be the model's own answer.",
            advice,
            rival=quoted(rivals[0]),
        )


def _other_scores(guess: Guess, sample: _Sample) -> Iterator[Finding]:
    evaluation, headings = sample.evaluation, guess.headings.get("score", [])
    if not (headings and evaluation.has_scores and evaluation.has_one_class_per_row):
        return
    scores, is_enough = evaluation.scores.values[sample.rows], len(sample.rows) >= _ENOUGH_ROWS
    if scores.ndim > 1:
        sums = scores.sum(axis=1)
        if are_shares(scores) and sums.max() <= 1 + ROUNDING_OF_SUMS and not add_up(scores):
            yield guess.doubted(
                "sums",
                f"Rows of scores add up to as little as {sums.min():.2g}, so a class's column may be missing.",
                least=float(sums.min()),
            )
    elif is_enough and not (heading_key(headings[0]) in SURE_SCORE and are_shares(scores)):
        shares = [one for one in sample.unused if has_fractions(sample.table, one)]
        aucs = {
            one: sample.auc(values, sample.truth)
            for one in shares
            if are_shares(values := sample.table.numbers(one).values)
        }
        if better := [one for one, auc in aucs.items() if auc > sample.auc(scores, sample.truth) + 0.05]:
            advice = f"Give {option('score', better[0])} or {option('score', headings[0])}."
            yield guess.doubted(
                "score",
                f"{quoted(headings[0])} was taken for the scores, but {quoted(better[0])} fits better.",
                advice,
                rival=quoted(better[0]),
            )


def _unused_labels(guess: Guess, sample: _Sample) -> Iterator[Finding]:
    """The model's own decisions, made at another threshold than the default."""
    evaluation = sample.evaluation
    if evaluation.has_class_rankings or evaluation.has_labels or guess.has_threshold or not evaluation.has_counts:
        return
    scores, decided = evaluation.scores.values[sample.rows], evaluation.decided[sample.rows] > 0
    is_few = len(scores) < _ENOUGH_ROWS
    for heading in (one for one in sample.of_the_classes() if not is_few or _PREDICTION.search(one)):
        flags = rows_with(sample.table.keys(heading, labels=True), [canonical(evaluation.classes[1])])
        follows_scores = sample.auc(scores, flags) > 0.999
        # With more rows, the scores alone show this.
        if is_few and not follows_scores and are_shares(scores) and scores.min() >= 0.5:
            reason = f"No score is below 0.5, so they may be the confidence in {quoted(heading)}."
            yield guess.doubted(
                "decisions", reason, f"If so, give {option('predicted', heading)}.", rival=quoted(heading)
            )
        elif follows_scores and (flags != decided).any() and (flags != sample.truth).any():
            text = (
                f"The counts are at the threshold {evaluation.threshold}, but {quoted(heading)} holds decisions at "
                f"another. Give {option('predicted', heading)} for those, or else "
                f"{option('threshold', evaluation.threshold)}."
            )
            yield as_warning(
                note(
                    "labels-unused",
                    text,
                    threshold=evaluation.threshold,
                    heading=quoted(heading),
                    how=option("predicted", heading),
                ),
                "score" in guess.headings,
            )


def _stacked_runs(guess: Guess, sample: _Sample) -> Iterator[Finding]:
    """Several models' rows, or the training rows with the test rows, give a number that belongs to none."""
    rows, is_few = sample.evaluation.rows, len(sample.rows) < _ENOUGH_ROWS
    for heading in sample.unused:
        key = heading_key(heading)
        if is_few and key not in (*_RUNS, *_SPLITS):
            continue
        with suppress(InputError):
            values = sample.table.keys(heading).values.values if not has_fractions(sample.table, heading) else []
            is_split = key in _SPLITS and any(str(value).lower().startswith("train") for value in values)
            if 1 < len(values) <= _MOST_COLUMNS and (
                is_split or key in _RUNS or _repeats_truth(guess.table, heading, rows)
            ):
                yield doubt(
                    "runs-pooled",
                    f"{quoted(heading)} has {listing(values, 3)}, and all their rows were pooled. "
                    f"For each one's own numbers give {option('by', heading)}.",
                    heading=quoted(heading),
                    values=listing(values, 3),
                    how=option("by", heading),
                )


def _repeats_truth(table: Table, heading: str, rows: RowData) -> bool:
    """Whether each of the column's values has the same truth, row for row."""
    codes, values = table.keys(heading).values
    if len(codes) != len(rows.truth) or np.ptp(np.bincount(codes)):
        return False
    parts = rows.truth[np.argsort(codes, kind="stable")].reshape(len(values), -1)
    changes = np.flatnonzero(parts[0, 1:] != parts[0, :-1])
    # Folds that are sorted by class, or take the classes in turn, are alike too.
    return bool((parts == parts[0]).all()) and len(np.unique(np.diff(changes))) > 3


def _one_class_in_each_row(evaluation: ClassifierEvaluation) -> Iterator[Finding]:
    rows = evaluation.rows
    if evaluation.has_one_class_per_row or not (spread(rows.truth, _ROWS_SAMPLED).sum(axis=1) == 1).all():
        return
    adds_up = evaluation.has_scores and add_up(evaluation.scores.values)
    if (rows.truth.sum(axis=1) == 1).all() and (adds_up or len(rows.truth) >= _ENOUGH_ROWS):
        yield doubt(
            "one-hot-truth",
            "Every row of the truth has exactly one label, but each label was judged on its own. If the model chooses "
            f"one class, evaluate it {as_task('multiclass')}; otherwise give {option('task', 'multilabel')}.",
        )


def _unused_weights(guess: Guess, evaluation: ClassifierEvaluation) -> Iterator[Finding]:
    rows = evaluation.rows
    for heading in (one for one in guess.table.among({*_WEIGHTS, *_COUNTS}) if one in guess.unused):
        if (values := guess.table.numbers_if_any(heading)) is None or (values == 1).all():
            continue
        text = (
            f"Every row counts once, and {quoted(heading)} was not used. To use it, give {option('weight', heading)}."
        )
        is_small = rows.predicted is not None and len(rows.truth) <= len(evaluation.classes) ** 2
        # A confusion matrix in long form has each pair of classes once.
        if is_small and len(np.unique(np.column_stack([rows.truth, evaluation.decided]), axis=0)) == len(rows.truth):
            yield doubt("weights-unused", text, heading=quoted(heading), how=option("weight", heading))
        else:
            yield note("weights-unused", text, heading=quoted(heading), how=option("weight", heading))


def doubts_about(guess: Guess, evaluation: ClassifierEvaluation, whole: ClassifierEvaluation) -> list[Finding]:
    """On Dask, the `evaluation` is of a sample of the `whole`."""
    found = [] if guess.has_weights else list(_unused_weights(guess, evaluation))
    found += _one_class_in_each_row(evaluation) if guess.is_task_open else ()
    if not (guess.headings or guess.unused):
        return found
    sample = _Sample(guess, evaluation)
    found += [*islice(_stacked_runs(guess, sample), 1), *islice(_unused_labels(guess, sample), 1)]
    if not guess.headings:
        return found
    doubts = chain(_other_truth(guess, sample), _other_scores(guess, sample), _implausible(guess, whole))
    return [*found, *islice(doubts, 1)]
