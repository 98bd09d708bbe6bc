"""Small pieces of the sentences in messages."""

import math
import re
import unicodedata
from collections.abc import Iterable

_LONGEST_QUOTE = 60
_DIRECTION_MARKS = frozenset("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")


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
    return f"{shown} and {len(items) - most:,} more" if len(items) > most else shown or "none"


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


def heading_key(heading: str) -> str:
    """`True Label`, `true_label` and `true.label` are one heading."""
    return re.sub(r"[_.\-]", "", folded(heading))
