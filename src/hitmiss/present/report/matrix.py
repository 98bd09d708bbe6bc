"""The confusion matrix as a page shows it: mistakes are shaded, and lead to their examples."""

from typing import Any, NamedTuple

import numpy as np

from hitmiss.core.document import message
from hitmiss.core.wording import amount, printable
from hitmiss.core.words import Words
from hitmiss.metrics.matrix import most_confused
from hitmiss.present.report.detector_errors import FALSE_ALARMS
from hitmiss.present.report.listing import Listing
from hitmiss.studies.tables import MOST_CLASS_ROWS
from hitmiss.tasks.evaluation import Evaluation

_MOST_IN_MATRIX = 21


class MatrixCell(NamedTuple):
    text: str
    shade: float
    link: str


def _link(evaluation: Evaluation, errors: Listing, truth: int, predicted: int) -> str:
    if not evaluation.has_class_rankings:
        return errors.link(kind=[truth])
    if evaluation.has_negatives:
        return errors.link(label=[truth], predicted=[predicted])
    # The list's background comes after any classes that only the baseline has.
    last, background = len(evaluation.classes), len(errors.data["classes"])
    if predicted == last:
        return errors.link(truth=[truth], predicted=[background])
    return errors.link(truth=[background if truth == last else truth], predicted=[predicted], kind=FALSE_ALARMS)


def shaded_matrix(evaluation: Evaluation, errors: Listing | None, words: Words) -> dict[str, Any] | None:
    working = evaluation.at_working_threshold()
    # The explorer shows a binary classifier's four counts.
    is_in_explorer = evaluation.has_threshold and not evaluation.has_class_rankings
    if not working.has_matrix or is_in_explorer or len(evaluation.classes) > MOST_CLASS_ROWS:
        return None
    matrix, has_background = working.matrix(), not evaluation.has_negatives
    kept = most_confused(matrix, _MOST_IN_MATRIX, keep_last=has_background)
    counts = matrix.counts[np.ix_(kept, kept)]
    mistakes, is_margin = counts * (1 - np.eye(len(kept))), np.zeros(counts.shape, bool)
    is_margin[-1] = is_margin[:, -1] = has_background
    # The background's counts would dwarf those between classes, so each has a scale of its own.
    most = np.where(is_margin, mistakes[is_margin].max(initial=0), mistakes[~is_margin].max(initial=0))
    shades = np.sqrt(mistakes / np.where(most > 0, most, 1)).round(2)
    names = [printable(matrix.labels[place]) for place in kept]
    names[-1] = words(message("background")) if has_background else names[-1]
    cells = [[MatrixCell("", 0, "")] * len(kept) for _ in kept]
    for row, column in np.argwhere(counts).tolist():
        link = _link(evaluation, errors, kept[row], kept[column]) if errors and row != column else ""
        cells[row][column] = MatrixCell(amount(counts[row, column]), float(shades[row, column]), link)
    return {
        "names": names,
        "cells": cells,
        "is_part": len(kept) < len(matrix.labels),
        "turned": len(kept) > 4 and max(map(len, names)) > 4,
    }
