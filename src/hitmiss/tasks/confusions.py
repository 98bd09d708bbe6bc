"""Pairs of classes that a classifier or a detector mistakes for each other."""

from dataclasses import dataclass

from hitmiss.core.document import Cell, Number, Section, message

LISTED_IN_TABLES = 10
# Against a baseline. A mended error is the baseline's alone.
SHARED, BROKEN, MENDED = range(3)


@dataclass(frozen=True)
class Confused:
    truth: str
    predicted: str
    count: float


def confusion_section(confusions: list[Confused]) -> Section:
    rows: list[list[Cell]] = [
        [one.truth, one.predicted, Number(one.count, "count")] for one in confusions[:LISTED_IN_TABLES]
    ]
    return Section("confusions", message("confusions"), list(map(message, ("truth", "predicted", "count"))), rows)
