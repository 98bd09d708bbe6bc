"""The report's texts in each language."""

import re
import tomllib
from importlib.resources import files

from hitmiss.core.errors import InputError, option
from hitmiss.core.metrics import describe, split_average
from hitmiss.core.wording import amount, listing, quoted

LANGUAGES = ("en", "ko")


def asset(name: str) -> str:
    return files("hitmiss.present.report").joinpath(name).read_text(encoding="utf-8")


class Words:
    def __init__(self, language: str) -> None:
        if language not in LANGUAGES:
            raise InputError(f"{option('language')} is one of {listing(LANGUAGES)}, not {quoted(language)}.")
        self.language, self.texts = language, tomllib.loads(asset(f"{language}.toml"))

    def __call__(self, key: str, **values: object) -> str:
        return str(self.texts["page"][key].format(**values))

    def count(self, noun: str, number: float) -> str:
        one, many = self.texts["counts"][noun]
        return str((one if number == 1 else many).format(amount(number)))

    def title(self, key: str) -> str:
        base, average = split_average(key)
        own = self.texts["titles"].get(base) or describe(base).title
        return f"{own}, {self(average)}" if average else own

    def meaning(self, key: str) -> str:
        """One sentence on what a metric is, and when to rely on it."""
        base, meanings = split_average(key)[0], self.texts["meanings"]
        number = re.search(r"[\d.]+", base)
        return str(
            meanings.get(base)
            or meanings[re.sub(r"[\d.]+(e[-+]\d+)?", "N", re.sub(r"_(small|medium|large)$", "_size", base))].format(
                number and number[0]
            )
        )
