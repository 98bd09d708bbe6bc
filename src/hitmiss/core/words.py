"""Puts a document's cells into the words of one language."""

import math
import os
import tomllib
from collections.abc import Callable
from functools import cache
from typing import Any

from hitmiss.core.document import Message, Number
from hitmiss.core.errors import InputError, option
from hitmiss.core.wording import Said, amount, decimal, exact, listing, printable, quoted

LANGUAGES = ("en", "ko")
_FORMATS: dict[str, Callable[[float], str]] = {
    "rate": decimal,
    "share": "{:.2f}".format,
    "count": amount,
    "score": "{:.6g}".format,
    # With every digit, since a rounded threshold would give other counts.
    "threshold": exact,
    "change": "{:+.4f}".format,
    "p": lambda p: "< 0.001" if p < 0.001 else f"{p:.3f}",
}


@cache
def texts_in(language: str) -> dict[str, Any]:
    with open(os.path.join(os.path.dirname(__file__), "texts", f"{language}.toml"), "rb") as file:
        return {
            f"{part}.{key}".removeprefix("page."): text
            for part, texts in tomllib.load(file).items()
            for key, text in texts.items()
        }


class _Options:
    """Lets a text name an option as {option[images]}."""

    def __getitem__(self, name: str) -> str:
        return option(name)


class Words:
    def __init__(self, language: str = "en") -> None:
        if language not in LANGUAGES:
            raise InputError(f"{option('language')} is one of {listing(LANGUAGES)}, not {quoted(language)}.")
        self.language, self.texts = language, texts_in(language)

    def __call__(self, cell: object) -> str:
        if isinstance(cell, Number):
            if cell.style == "dot":
                return "."
            return self.texts["undefined"] if math.isnan(cell.value) else _FORMATS[cell.style](cell.value)
        if isinstance(cell, list):
            return ", ".join(map(self, cell))
        if isinstance(cell, Said) and (template := self.texts.get(f"said.{cell.key}")):
            facts = {name: self._fact(value) for name, value in cell.facts.items()}
            return " ".join(template.format(option=_Options(), **facts).split())
        if not isinstance(cell, Message):
            return printable(cell)
        template = self.texts[cell.key] if cell.default is None else self.texts.get(cell.key, cell.default)
        values = {name: self(value) for name, value in cell.values.items()}
        if isinstance(count := cell.values.get("count"), int | float):
            values["count"] = amount(count)
        return str((template[count != 1] if isinstance(template, list) else template).format(**values))

    def _fact(self, value: object) -> str:
        return amount(value) if isinstance(value, int) else f"{value:.4g}" if isinstance(value, float) else self(value)
