"""Signs that some of the labels are no classes. Each would lower every macro average without a word."""

import re

from hitmiss.core.errors import as_task, option
from hitmiss.core.findings import Finding, doubt
from hitmiss.core.keys import Key
from hitmiss.core.wording import counted, listing, quoted
from hitmiss.tasks.classifiers.label_lists import are_lists, separator_of
from hitmiss.tasks.classifiers.labels import Labels, distinct_labels, placeholders

_ENOUGH_ROWS = 20
# Macro averages are too low by the share of the classes that are stray answers.
_NOTICEABLE = 0.1
_MOST_NAMED = 12


def label_findings(truth: Labels, predicted: Labels, is_chosen: bool) -> list[Finding]:
    """`is_chosen` if the caller has said which classes count."""
    both = [*truth.values, *predicted.values]
    if (separator := separator_of(both)) or are_lists(both):
        example = next(label for label in both if isinstance(label, str) and (separator or label[-1]) in label)
        message = (
            f"Labels such as {quoted(example)} look like several labels in one, but each counts as a class of its own. "
            f"Evaluate them {as_task('multilabel')}, or name every class in {option('classes')}."
        )
        return [doubt("several-labels", message, example=quoted(example))]
    return [*_placeholder(truth, predicted), *([] if is_chosen else _stray_answers(truth, predicted))]


def _placeholder(truth: Labels, predicted: Labels) -> list[Finding]:
    if not (marks := [mark for mark in placeholders(truth.values) if mark not in predicted.values]):
        return []
    rows = counted(truth.counts()[truth.values.index(marks[0])], "row")
    message = (
        f"The truth {quoted(marks[0])} ({rows}) is never predicted, and seems to mark rows without a label, but it "
        "counts "
        f"as a class. Leave those rows out with {option('ignore_label', marks[0])}, or name it in {option('classes')}."
    )
    return [doubt("placeholder-label", message, name=quoted(marks[0]), how=option("ignore_label", marks[0]))]


def _words(label: Key) -> set[str]:
    return set(re.findall(r"\w+", str(label).casefold()))


def _stray_answers(truth: Labels, predicted: Labels) -> list[Finding]:
    known = set(truth.values)
    strays = [value for value in predicted.values if value not in known]
    if not strays or len(strays) == len(predicted.values):
        return []
    marks = [mark for mark in placeholders(distinct_labels([truth, predicted])) if mark in strays]
    are_many = len(truth.keyed.codes) >= _ENOUGH_ROWS and len(strays) >= _NOTICEABLE * (len(known) + len(strays))
    classes = [words for label in truth.values[:1000] if (words := _words(label))]
    sentences = (_words(stray) for stray in strays[:100] if isinstance(stray, str))
    if not (marks or are_many or any(words <= sentence for sentence in sentences for words in classes)):
        return []
    wanted = option("only_classes", distinct_labels([truth]) if len(known) <= _MOST_NAMED else None)
    message = (
        f"The answers {listing(strays, 3)} are not in the truth, but each counts as a class and lowers the macro "
        "averages. "
        f"To average over the truth's classes and count those as mistakes, give {wanted}"
    )
    abstain = f"; to leave rows out as unanswered, {option('abstain', marks[0])}" if marks else ""
    return [doubt("stray-answers", f"{message}{abstain}.", names=listing(strays, 3))]
