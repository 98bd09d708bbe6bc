"""Signs that lines of text are not a class and a box on the image that the file is named after."""

import re
from collections.abc import Iterator

import numpy as np

from hitmiss.core.errors import InputError, option
from hitmiss.core.findings import Finding, doubt
from hitmiss.core.image_names import IMAGE_SUFFIXES, UNKNOWN, as_number, places_by_name
from hitmiss.core.wording import listing, quoted
from hitmiss.readers import files
from hitmiss.readers.formats.box_headings import LAYOUT_HINT, columns_advice
from hitmiss.readers.formats.text_rows import TextRows
from hitmiss.readers.side import Side, look_like_fractions
from hitmiss.tasks.detection.dataset import Images

_FEWEST_NAMES = 5


def advice(predictions: bool) -> str:
    flag, headings = ("columns", "class,x,y,w,h,score,_") if predictions else ("truth_columns", "class,x,y,w,h,_")
    return f"Other lines can be read by naming their columns, as in {option(flag, headings)}. {LAYOUT_HINT}"


def joined_lines(rows: TextRows, length: int) -> Iterator[Finding]:
    """Lines of `length` numbers without the line feeds between them pass for a polygon."""
    long = np.flatnonzero(rows.counts > length)[:1000]
    starts = np.cumsum(rows.counts) - rows.counts

    def is_joined(row: int) -> bool:
        classes = rows.numbers[starts[row] :][length - 1 : rows.counts[row] : length]
        return bool((rows.counts[row] + 1) % length == 0 and not (classes % 1).any())

    if (joined := list(filter(is_joined, long.tolist()))) and 2 * len(joined) > len(long):
        yield doubt(
            "lines-joined",
            f"{rows.locate(joined[0])} was read as one polygon, but looks like several boxes without line breaks "
            "between them. Put each box on a line of its own.",
            place=rows.locate(joined[0]),
        )


def numbers_in_names(rows: TextRows) -> Iterator[Finding]:
    """Where lines have a number too many, nearly each gets a class of its own."""
    numbered = [code for code, name in enumerate(rows.heads.values) if re.fullmatch(r".+ \d+", str(name))]
    numbers = {int(str(rows.heads.values[code]).rpartition(" ")[2][:18]) for code in numbered}
    is_scattered = len(numbers) >= _FEWEST_NAMES and max(numbers) - min(numbers) > 3 * len(numbers)
    if is_scattered and 3 * len(numbered) > np.isin(rows.heads.codes, numbered).sum():
        yield doubt(
            "numbers-in-names",
            f"{rows.locate(rows.heads.first_row(numbered[0]))}: the class was read as "
            f"{quoted(rows.heads.values[numbered[0]])}, and many others end in a number too. Do the lines have a "
            f"number more than a box and its score? {advice(False)}",
            name=quoted(rows.heads.values[numbered[0]]),
        )


def one_image(truth: Side) -> Iterator[Finding]:
    """For a single file."""
    names, has_pixels = truth.classes.keys, not look_like_fractions(truth.coordinates)
    if any(str(name).lower().endswith(IMAGE_SUFFIXES) for name in names) or (
        truth.classes.ids and has_pixels and len(names) > 1
    ):
        yield doubt(
            "one-image",
            f"{truth.name} was read as the boxes of one image, of the classes {listing(names, 3)}. Are those images? "
            + columns_advice(predictions=False),
            name=truth.name,
            names=listing(names, 3),
        )


def check_is_of_an_image(path: str, image: Images, truth: Side) -> None:
    """For a single file of predictions."""
    stem = image.ids[0]
    for known in (truth.images.ids, truth.images.names):
        if any(places_by_name([stem], known, spell)[0] != UNKNOWN for spell in (str.casefold, as_number)):
            return
    raise InputError(
        f"{files.shown_path(path)} has no header, and is named after no image in {truth.name}. "
        + columns_advice(predictions=True)
    )
