"""The tables in which a result shows itself: as text, in a terminal and in a notebook."""

import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from os.path import commonprefix
from typing import Literal, NamedTuple

from hitmiss.core.metrics import describe
from hitmiss.core.wording import amount, decimal, printable

_WIDEST_NAME = 40
_MOST_CLASSES_LISTED = 100
_WEAKEST_LISTED = 30


class Section(NamedTuple):
    title: str
    header: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()
    align: str = "<"  # of the first columns; the others are aligned right
    note: str = ""
    keys: Sequence[str] = ()  # the metric that each row shows, if rows are metrics
    classes: Sequence[str] = ()  # the class that each row shows, if rows are classes
    columns: Sequence[str] = ()  # and then the metric in each column after the names
    apart: bool = False  # set off from the section before, even without a title


class Printed:
    """Prints, and displays in a notebook, as its sections."""

    def _sections(self) -> list[Section]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return as_text(self._sections())

    def _repr_html_(self) -> str:
        return as_html(self._sections())


def shown(key: str, value: float) -> str:
    if key == "threshold":
        return f"{value:.6g}"
    return amount(value) if describe(key).is_count else decimal(value)


def metric_section(
    title: str, metrics: Mapping[str, float], keys: Sequence[str], chance: Mapping[str, float]
) -> Section:
    """A row for each of the `keys` that `metrics` has."""
    keys = [key for key in keys if key in metrics]
    remarks = {key: f"chance {decimal(level)}" for key, level in chance.items() if level == level}
    rows = [[describe(key).title, shown(key, metrics[key]), remarks.get(key, "")] for key in keys]
    return Section(title, (), rows, "<><", keys=keys)


def class_section(classes: Mapping[str, Mapping[str, float]], columns: Mapping[str, str], weakest_by: str) -> Section:
    """A row for each class, or for the weakest of very many. `columns` maps keys to headings."""
    names, title, note = list(classes), "Classes", ""
    if len(names) > _MOST_CLASSES_LISTED:
        defined = [name for name in names if classes[name][weakest_by] == classes[name][weakest_by]]
        names = sorted(defined, key=lambda name: classes[name][weakest_by])[:_WEAKEST_LISTED]
        title = f"The {len(names)} weakest classes by {columns[weakest_by]}"
        note = f"The other {len(classes) - len(names):,} are in `classes` and in the JSON."
    rows = [[printable(name), *(shown(key, classes[name][key]) for key in columns)] for name in names]
    return Section(title, ["", *columns.values()], rows, note=note, classes=names, columns=list(columns))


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


def lines(sections: Sequence[Section]) -> Iterator[tuple[str, Literal["title", "header", "row", "note"]]]:
    for place, section in enumerate(sections):
        if place and (section.title or section.apart):
            yield "", "row"
        if section.title:
            yield section.title, "title"
        columns = [shortened_apart(one) for one in zip(*filter(None, (section.header, *section.rows)), strict=True)]
        widths = [max(map(display_width, column)) for column in columns]
        for number, row in enumerate(zip(*columns, strict=True)):
            cells = []
            for cell, width, side in zip(row, widths, section.align.ljust(len(row), ">"), strict=False):
                gap = " " * (width - display_width(cell))
                cells.append(cell + gap if side == "<" else gap + cell)
            yield ("  " + "  ".join(cells)).rstrip(), "header" if section.header and not number else "row"
        if section.note:
            yield f"  {section.note}", "note"


def as_text(sections: Sequence[Section]) -> str:
    return "\n".join(text for text, _ in lines(sections))


def as_html(sections: Sequence[Section]) -> str:
    from html import escape

    def row(cells: Sequence[str], tag: str, align: str) -> str:
        sides = ["left" if side == "<" else "right" for side in align.ljust(len(cells), ">")]
        pairs = zip(sides, cells, strict=False)
        return "<tr>" + "".join(f'<{tag} style="text-align:{s}">{escape(c)}</{tag}>' for s, c in pairs) + "</tr>"

    parts = []
    for section in sections:
        if section.title:
            parts.append(f"<p><strong>{escape(section.title)}</strong></p>")
        if section.rows:
            head = f"<thead>{row(section.header, 'th', section.align)}</thead>" if section.header else ""
            body = "".join(row(cells, "td", section.align) for cells in section.rows)
            parts.append(f"<table>{head}<tbody>{body}</tbody></table>")
        if section.note:
            parts.append(f"<p>{escape(section.note)}</p>")
    # The classes keep a notebook from reading dollar signs in names as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
