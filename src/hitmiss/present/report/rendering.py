"""Fills the page's templates, with its styles and scripts inside."""

import re
from functools import cache
from importlib import resources
from typing import Any

from jinja2 import Environment, FunctionLoader, StrictUndefined
from markupsafe import Markup

from hitmiss.core.document import Number, holds_numbers, message
from hitmiss.core.wording import amount, decimal
from hitmiss.core.words import Words
from hitmiss.metrics.lookup import describe
from hitmiss.present.report.listing import packed

_STYLES = ("page", "summary", "tables", "charts", "errors", "narrow", "print")


def _asset(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text(encoding="utf-8")


def script(*names: str) -> Markup:
    """The modules as one, each after those that it imports. A page that is a single file cannot import."""
    texts: dict[str, str] = {}

    def add(name: str) -> str:
        if name not in texts:
            text = re.sub(
                r'^import [^;]* from "\./(\w+)\.js";\n',
                lambda found: add(found[1]),
                _asset(f"scripts/{name}.js"),
                flags=re.M,
            )
            texts[name] = re.sub(r"^export ", "", text, flags=re.M)
        return ""

    for name in names:
        add(name)
    return Markup("".join(texts.values()))


@cache
def _environment(language: str) -> Environment:
    words = Words(language)
    environment = Environment(
        loader=FunctionLoader(lambda name: _asset(f"templates/{name}")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.tests |= {"numeric": lambda cell: isinstance(cell, Number), "numbers": holds_numbers}
    environment.filters |= {
        "say": words,
        "decimal": lambda value, places=4: decimal(value, places) if value == value else words(message("undefined")),
        "amount": amount,
        "ends": _ends,
        "percent": lambda share: f"{100 * min(max(share, 0), 1):.1f}%",
        "packed": lambda value: Markup(packed(value)),
    }
    environment.globals |= {
        "t": lambda key, **values: words(message(key, **values)),
        "words": words,
        "describe": describe,
        "style": Markup("".join(_asset(f"styles/{name}.css") for name in _STYLES)),
    }
    return environment


def _ends(interval: Any) -> str:
    """A narrow interval gets more decimals, or its ends would read the same."""
    width = interval.high - interval.low
    places = 2 + (0 < width < 0.05) + (0 < width < 0.005)
    return f"{interval.low:.{places}f}–{interval.high:.{places}f}"  # noqa: RUF001


def filled(template: str, language: str, **values: object) -> bytes:
    return _environment(language).get_template(template).render(**values).encode(errors="backslashreplace")
