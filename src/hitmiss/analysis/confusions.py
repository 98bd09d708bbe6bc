"""Pairs of classes that a classifier or a detector mistakes for each other."""

from dataclasses import dataclass

from hitmiss.core.summary import Section
from hitmiss.core.wording import amount, printable

LISTED_IN_TABLES = 10


@dataclass(frozen=True)
class Confused:
    truth: str
    predicted: str
    count: float


def confusion_section(confusions: list[Confused]) -> Section:
    rows = [
        [printable(one.truth), printable(one.predicted), amount(one.count)] for one in confusions[:LISTED_IN_TABLES]
    ]
    return Section("Most confused classes", ["Truth", "Predicted", "Count"], rows, "<<")
