"""Text files whose lines each hold a word or a number, then numbers."""

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from hitmiss import _native
from hitmiss.core import threads
from hitmiss.core.arrays import Array, Floats, Mask, Rows
from hitmiss.core.errors import InputError
from hitmiss.core.keys import Keyed, canonical, joined_keys, key_objects, merged
from hitmiss.core.wording import quoted
from hitmiss.readers import files

_NUMBER = re.compile(r"[+-]?((\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?|nan|inf(inity)?)", re.IGNORECASE | re.ASCII)
_CONTENT = re.compile(r"(?!\s*#)[\s,;\u200b]*[^\s,;\u200b]")
_SHARES, _LETTERS_PER_ROW = 8, 40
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


def read_rows(paths: Sequence[str], encoding: str | None, usual_count: int, may_lack_box: bool = False) -> TextRows:
    """`usual_count` numbers follow a name of several words. A line without a box is a class's number and a score."""
    texts = [files.read_text(path, encoding) for path in paths]
    return _read_tidy(paths, texts, usual_count) or _read_untidy(paths, texts, usual_count, may_lack_box)


def _heads(keyed: Keyed) -> Keyed:
    """1.000000 is the class 1, while 007 stays a name."""
    decimal = [isinstance(value, str) and _NUMBER.fullmatch(value) and not value.isdigit() for value in keyed.values]
    values = [
        canonical(float(str(one).replace(",", ".")) if it else one)
        for one, it in zip(keyed.values, decimal, strict=True)
    ]
    return merged(Keyed(keyed.codes, values))


def _read_tidy(paths: Sequence[str], texts: list[str], usual_count: int) -> TextRows | None:
    """Many times as fast as `_read_untidy`, but only for lines of one word and then numbers, with spaces between."""
    step = max(1, len(texts) // _SHARES)
    firsts, rows = range(0, len(texts), step), sum(map(len, texts)) // _LETTERS_PER_ROW
    shares: list[Any] = threads.each(
        lambda first: _native.read_text_rows(texts[first : first + step], first), firsts, rows
    )
    if not shares or None in shares:
        return None
    *columns, codes, words = zip(*shares, strict=True)
    file, line, counts, numbers = map(np.concatenate, columns)
    if not len(counts) or counts.min() < _FEWEST_NUMBERS:
        return None
    spelt = joined_keys(list(map(Keyed, codes, words)))
    heads = _heads(Keyed(spelt.codes, list(map(canonical, spelt.values))))
    names = [head for head in heads.values if isinstance(head, str)]
    if not all(name.isprintable() and {*'#,;"'}.isdisjoint(name) for name in names):
        return None
    if names and counts.max() > usual_count:
        return None
    return TextRows(
        file,
        heads,
        numbers,
        counts.astype(np.int64),
        np.zeros(len(file), bool),
        lambda row: f"{files.shown_path(paths[file[row]])}, line {line[row]:,}",
    )


def split_fields(line: str) -> list[str]:
    """A comma is a separator only where nothing else is."""
    for separator in (r"\s*[;\t]\s*", r",?\s+", r"\s*,\s*"):
        fields = re.split(separator, line.strip(",; \t"))
        if len(fields) > _FEWEST_NUMBERS:
            return [field.strip('"') for field in fields]
    return line.split()


def is_content(line: str) -> bool:
    return _CONTENT.match(line) is not None


def _first_number(fields: list[str], usual_count: int) -> int:
    """Where the numbers start. A name may have several words, and end in one whole number, as `speed limit 30` does."""
    start = 1 if _NUMBER.fullmatch(fields[0] if fields else "") else max(1, len(fields) - usual_count)
    while start < len(fields) - _FEWEST_NUMBERS and not _NUMBER.fullmatch(fields[start]):
        start += 1
    after_words = start
    while after_words > 1 and _NUMBER.fullmatch(fields[after_words - 1]):
        after_words -= 1
    if start - after_words != 1 or not fields[after_words].isdigit():
        return after_words
    # No box in pixels has a last number of 0 or 1, so that is a mark.
    is_marked = (
        usual_count == _FEWEST_NUMBERS and fields[-1] in ("0", "1") and not re.match(r"[01]?([.,]|$)", fields[-2])
    )
    return after_words if is_marked else start


def _read_untidy(paths: Sequence[str], texts: Sequence[str], usual_count: int, may_lack_box: bool = False) -> TextRows:
    file: list[int] = []
    lines, heads, counts, difficult = [], [], [], []
    numbers: list[float] = []
    for place, text in enumerate(texts):
        content = [(number, line.strip()) for number, line in enumerate(text.split("\n"), 1) if is_content(line)]
        for number, line in content:
            fields = line.split()
            if len(fields) <= _FEWEST_NUMBERS or not {",", ";", '"'}.isdisjoint(line):
                fields = split_fields(line)
            marked = fields[-1].lower() == _DIFFICULT
            fields = fields[: len(fields) - marked]
            start = _first_number(fields, usual_count)
            words = [field for field in fields[start:] if not _NUMBER.fullmatch(field)]
            is_prose = (
                2 * len(words) > len(fields[start:])
                or len(fields) <= 1
                or (words and len(fields[start:]) - len(words) < 2)
            )
            if is_prose and (not file or file[-1] != place) and number < content[-1][0]:
                continue
            lacks_box = may_lack_box and len(fields) in (2, 4) and fields[0].isdigit()
            if words or (len(fields) <= _FEWEST_NUMBERS and not lacks_box):
                fault = f"{quoted(words[0])} is not a number" if words else f"{quoted(line)} has too few numbers"
                cure = "Mend the line." if file else "Mend the line, unless the format is one unknown to hitmiss."
                raise InputError(f"{files.shown_path(paths[place])}, line {number:,}: {fault} for a box. {cure}")
            file.append(place)
            lines.append(number)
            heads.append(" ".join(fields[:start]))
            numbers += [float(field.replace(",", ".")) for field in fields[start:]]
            counts.append(len(fields) - start)
            difficult.append(marked)
    return TextRows(
        np.array(file, np.int32),
        _heads(key_objects(heads)),
        np.array(numbers, np.float64),
        np.array(counts, np.int64),
        np.array(difficult, bool),
        lambda row: f"{files.shown_path(paths[file[row]])}, line {lines[row]:,}",
    )
