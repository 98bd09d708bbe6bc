"""The cells and tables of the report."""

import math
from typing import NamedTuple

from hitmiss.analysis.uncertainty.intervals import Interval
from hitmiss.core.summary import shown
from hitmiss.core.wording import printable

MOST_CLASS_ROWS = 2500


class Cell(NamedTuple):
    """`order` is what the table is sorted by, and `interval` is drawn beside the text."""

    text: str
    order: float | None = None
    interval: Interval | None = None
    tone: str = ""


class Table(NamedTuple):
    header: list[str]
    rows: list[list[Cell]]
    texts: int = 1  # how many of the first columns hold words


def number_cell(key: str, value: float, interval: Interval | None = None) -> Cell:
    return Cell("\u2013", None) if math.isnan(value) else Cell(shown(key, value), value, interval)


def short_threshold(threshold: float) -> str:
    """The explorer and the signature have every digit."""
    return f"{threshold:.5g}" if float(f"{threshold:.5g}") == threshold else f"\u2248{threshold:.4g}"


def text_cell(value: object) -> Cell:
    return Cell(printable(value))
