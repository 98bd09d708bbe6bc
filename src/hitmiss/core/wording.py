"""Small pieces of the sentences in messages."""

import math
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from os.path import commonprefix

_LONGEST_QUOTE, _WIDEST_NAME = 60, 40
_DIRECTION_MARKS = frozenset("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")


class Said(str):
    """English text, with what it takes to say the same in another language."""

    key: str
    facts: Mapping[str, object]


def said(text: str, key: str, /, **facts: object) -> Said:
    """Other languages have a text under `said.KEY` in core/texts, which the `facts` fill."""
    sentence = Said(text)
    sentence.key, sentence.facts = key, facts
    return sentence


def printable(text: object) -> str:
    """Users' text, with whatever would steer a terminal written out as an escape."""
    plain = str(text)
    if plain.isprintable():
        return plain
    return "".join(
        ascii(letter)[1:-1]
        if letter in _DIRECTION_MARKS or unicodedata.category(letter) in ("Cc", "Cs", "Zl", "Zp")
        else letter
        for letter in plain
    )


def quoted(value: object) -> str:
    """A text in quotes, and a number bare, so that "7" and 7 can be told apart."""
    if not isinstance(value, str):
        return printable(value)
    return f'"{printable(value[:_LONGEST_QUOTE])}{"..." if len(value) > _LONGEST_QUOTE else ""}"'


def listing(values: Iterable[object], most: int = 6) -> str:
    items = list(values)
    shown = ", ".join(quoted(item) for item in items[:most])
    if len(items) > most:
        return said(f"{shown} and {len(items) - most:,} more", "listing", shown=shown, count=len(items) - most)
    return shown or said("none", "listing-empty")


def counted(count: float, noun: str, plural: str = "") -> str:
    many = plural or noun + ("es" if noun.endswith(("s", "x")) else "s")
    return f"{amount(count)} {noun if count == 1 else many}"


def amount(count: float) -> str:
    """A count, or a sum of weights."""
    if math.isnan(count):
        return "undefined"
    if float(count).is_integer():
        return f"{int(count):,}"
    return f"{count:,.1f}" if count >= 100 else f"{count:.3g}"


def decimal(value: float, places: int = 4) -> str:
    return "undefined" if math.isnan(value) else f"{value:.{places}f}"


def exact(value: float) -> str:
    """The shortest text that reads back as this number."""
    return repr(float(value)).removesuffix(".0")


def folded(text: str) -> str:
    """What is left of a name when letter case and spacing are set aside."""
    return "".join(unicodedata.normalize("NFKC", text).casefold().split())


@lru_cache(4096)
def heading_key(heading: str) -> str:
    """`True Label`, `true_label` and `true.label` are one heading."""
    return re.sub(r"[_.\-]", "", folded(heading))


def percent(share: float) -> str:
    return f"{100 * share:g}%"


def display_width(text: str) -> int:
    """The terminal cells that `text` takes: two for a Korean syllable, none for a combining mark."""
    return len(text) if text.isascii() else sum(map(_cells, unicodedata.normalize("NFC", text)))


def _cells(letter: str) -> int:
    if unicodedata.category(letter) in ("Mn", "Me", "Cf"):
        return 0
    return 2 if unicodedata.east_asian_width(letter) in "WF" else 1


def shortened(text: str, widest: int = _WIDEST_NAME) -> str:
    """Cuts out the middle, since long names tend to differ at one end."""
    kept, short = widest // 2, text
    while display_width(short) > widest:
        kept -= 1
        short = f"{text[:kept]}...{text[-kept:]}"
    return short


def shortened_apart(texts: Sequence[str], widest: int = _WIDEST_NAME) -> list[str]:
    """Texts that would be shortened alike keep the part in which they differ, or else stay whole."""
    alike: dict[str, list[str]] = {}
    for text in dict.fromkeys(texts):
        alike.setdefault(shortened(text, widest), []).append(text)
    short = {group[0]: shown for shown, group in alike.items()}
    for group in (group for group in alike.values() if len(group) > 1):
        start = max(0, len(commonprefix(group)) - widest // 8)
        parts = [shortened(f"...{text[start:]}" if start else text, widest) for text in group]
        short |= zip(group, parts if len(set(parts)) == len(group) else group, strict=True)
    return [short[text] for text in texts]


def cell_texts(cells: Iterable[object]) -> list[str]:
    """A missing value is empty."""
    return ["" if cell is None or str(cell) in ("nan", "<NA>", "NaT") else str(cell) for cell in cells]
