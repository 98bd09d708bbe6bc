"""Text files whose lines each hold a word or a number, then numbers."""

import io
import re
from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from hitmiss.core.arrays import Array, Floats, Mask, Rows
from hitmiss.core.errors import InputError
from hitmiss.core.keys import Keyed, canonical, key_array, key_objects, merged
from hitmiss.core.wording import quoted
from hitmiss.readers import files

_NUMBER = re.compile(r"[+-]?((\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?|nan|inf(inity)?)", re.IGNORECASE | re.ASCII)
_FEWEST_NUMBERS = 4
_DIFFICULT = "difficult"


class TextRows(NamedTuple):
    file: Rows
    heads: Keyed
    numbers: Floats  # all rows' numbers, one after the other
    counts: Array  # how many each row has
    difficult: Mask
    locate: Callable[[int], str]

    def columns(self, count: int) -> Floats:
        """For rows that all have `count` numbers."""
        return self.numbers.reshape(-1, count)


def read_rows(paths: Sequence[str], encoding: str | None, usual_count: int, numbered: bool = True) -> TextRows:
    """`usual_count` numbers follow a name of several words. Unless `numbered`, 007 is a name and not 7."""
    texts = [files.read_text(path, encoding) for path in paths]
    bodies = [text.strip() for text in texts]
    sizes = [body.count("\n") + 1 if body else 0 for body in bodies]
    whole = "\n".join(filter(None, bodies))
    tidy = _read_tidy(whole, sum(sizes), numbered) if whole else None
    if tidy is None:
        return _read_untidy(paths, texts, usual_count)
    heads, numbers = tidy
    starts = [0, *accumulate(sizes)]
    blank_tops = [text[: len(text) - len(text.lstrip())].count("\n") for text in texts]

    def locate(row: int) -> str:
        place = bisect_right(starts, row) - 1
        return f"{files.shown_path(paths[place])}, line {row - starts[place] + blank_tops[place] + 1:,}"

    file = np.repeat(np.arange(len(paths), dtype=np.int32), sizes)
    if numbers.shape[1] > usual_count and not all(isinstance(head, int) for head in heads.values):
        return _read_untidy(paths, texts, usual_count)
    return TextRows(
        file, heads, numbers.reshape(-1), np.full(len(file), numbers.shape[1]), np.zeros(len(file), bool), locate
    )


def _read_tidy(text: str, line_count: int, numbered: bool) -> tuple[Keyed, Floats] | None:
    """NumPy's parser is several times faster than `_read_untidy`, but needs equally many fields on each line."""
    first = text[: text.find("\n") + 1 or None].split()
    if len(first) <= _FEWEST_NUMBERS:
        return None
    head_type = np.float64 if numbered and _NUMBER.fullmatch(first[0]) else object
    layout = np.dtype([("head", head_type), ("numbers", np.float64, len(first) - 1)])
    try:
        table = np.loadtxt(io.StringIO(text), layout, comments=None, ndmin=1)
    except ValueError:
        return None
    if len(table) != line_count:
        return None
    heads = key_array(table["head"])
    if any(str(head).startswith("#") or str(head).endswith(",") for head in heads.values):
        return None
    return heads, np.ascontiguousarray(table["numbers"])


def _fields(line: str) -> list[str]:
    """A comma is a separator only where nothing else is."""
    for separator in (r"\s*[;\t]\s*", r",?\s+", r"\s*,\s*"):
        fields = re.split(separator, line.strip(",; \t"))
        if len(fields) > _FEWEST_NUMBERS:
            return [field.strip('"') for field in fields]
    return line.split()


def _read_untidy(paths: Sequence[str], texts: Sequence[str], usual_count: int) -> TextRows:
    file: list[int] = []
    lines, heads, counts, difficult = [], [], [], []
    numbers: list[float] = []
    for place, text in enumerate(texts):
        content = [(number, line.strip()) for number, line in enumerate(text.split("\n"), 1) if line.strip(",; \t")]
        for number, line in content:
            fields = line.split()
            if len(fields) <= _FEWEST_NUMBERS or not {",", ";", '"'}.isdisjoint(line):
                fields = _fields(line)
            marked = fields[-1].lower() == _DIFFICULT
            fields = fields[: len(fields) - marked]
            start = 1 if _NUMBER.fullmatch(fields[0] if fields else "") else max(1, len(fields) - usual_count)
            # A name of several words, before too few numbers.
            while start < len(fields) - _FEWEST_NUMBERS and not _NUMBER.fullmatch(fields[start]):
                start += 1
            words = [field for field in fields[start:] if not _NUMBER.fullmatch(field)]
            is_heading = (
                (not file or file[-1] != place) and number < content[-1][0] and 2 * len(words) >= len(fields[start:])
            )
            if line.startswith("#") or is_heading:
                continue
            if words or len(fields) <= _FEWEST_NUMBERS:
                fault = f"{quoted(words[0])} is not a number" if words else f"{quoted(line)} has too few numbers"
                raise InputError(
                    f"{files.shown_path(paths[place])}, line {number:,}: {fault} for a box. Mend the line."
                )
            file.append(place)
            lines.append(number)
            heads.append(" ".join(fields[:start]))
            numbers += [float(field.replace(",", ".")) for field in fields[start:]]
            counts.append(len(fields) - start)
            difficult.append(marked)
    codes, values = key_objects(heads)
    decimal = [isinstance(value, str) and _NUMBER.fullmatch(value) and not value.isdigit() for value in values]
    values = [
        canonical(float(str(one).replace(",", "."))) if it else one for one, it in zip(values, decimal, strict=True)
    ]
    return TextRows(
        np.array(file, np.int32),
        merged(Keyed(codes, values)),
        np.array(numbers, np.float64),
        np.array(counts, np.int64),
        np.array(difficult, bool),
        lambda row: f"{files.shown_path(paths[file[row]])}, line {lines[row]:,}",
    )
