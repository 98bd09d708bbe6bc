"""Makes commands from records of options, and reads the words that were typed."""

import argparse
import inspect
import textwrap
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, NoReturn

from hitmiss.core.errors import InputError
from hitmiss.core.findings import doubt
from hitmiss.core.options import Option, options_of
from hitmiss.core.wording import listing, printable, quoted

_PANELS = ("Input", "Metrics", "Decisions", "Output")
_HELP_WIDTH = 80
# The metavar of an option that takes every word up to the next option.
_SEVERAL = "PATH..."


class Argument(NamedTuple):
    metavar: str
    help: str
    is_repeatable: bool = False


class Command(NamedTuple):
    """`run` takes the arguments, and then the value of every option in a dict: as Python would give it, or None.

    The dict also has the `findings` about the options. The docstring of `run` is the help.
    """

    run: Callable[..., None]
    arguments: Sequence[Argument]
    options: Mapping[str, Option]

    @property
    def flags(self) -> dict[str, str]:
        """To the name of each option."""
        return {record.flag or f"--{name.replace('_', '-')}": name for name, record in self.options.items()}


class _Help(argparse.HelpFormatter):
    def _fill_text(self, text: str, width: int, indent: str) -> str:
        """An example stays on its line, so that it can be copied."""
        paragraphs = text.split("\n\n")
        return "\n\n".join(
            f"  {one}" if one.startswith("hitmiss ") else textwrap.fill(one, width) for one in paragraphs
        )

    def _split_lines(self, text: str, width: int) -> list[str]:
        return textwrap.wrap(text, width, break_on_hyphens=False)


class Parser(argparse.ArgumentParser):
    def __init__(self, name: str, usage: str, description: str) -> None:
        layout = partial(_Help, max_help_position=32, width=_HELP_WIDTH)
        super().__init__(name, f"{name} {usage}", description, formatter_class=layout, allow_abbrev=False)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{printable(message.rstrip('.'))}. See `{self.prog} --help`.")

    def exit_with_help(self) -> NoReturn:
        """Where nothing was typed, which is bad usage."""
        self.print_help()
        self.exit(2)

    def refuse_unknown(self, noun: str, word: str, known: Sequence[str]) -> NoReturn:
        from difflib import get_close_matches

        close = get_close_matches(word, known, 1)
        self.error(f"There is no {noun} {quoted(word)}" + (f"; the nearest is {close[0]}" if close else ""))


def parser_of(command: Command, name: str) -> Parser:
    usage = " ".join(one.metavar for one in command.arguments)
    parser = Parser(name, f"{usage} [OPTIONS]", inspect.getdoc(command.run) or "")
    for one in command.arguments:
        parser.add_argument(one.metavar, nargs="+" if one.is_repeatable else None, help=one.help)
    panels = {title: parser.add_argument_group(title) for title in _PANELS}
    for flag, option in command.flags.items():
        record = command.options[option]
        details: dict[str, Any] = {"action": "store_true"}
        if record.kind is not bool:
            # Every value is collected, since argparse would keep the last of several without a word.
            kind = str.lower if record.choices else record.kind if record.kind in (int, float) else str
            metavar = record.metavar or "|".join(record.choices)
            details = {"action": "append", "type": kind, "choices": record.choices or None, "metavar": metavar}
        panels[record.panel].add_argument(flag, dest=option, help=record.help.replace("%", "%%"), **details)
    return parser


def _unambiguous(command: Command, parser: Parser, words: Sequence[str]) -> Iterator[str]:
    """Each flag joined to its value, and then the arguments. argparse would take a value such as -inf for a flag."""
    flags, arguments, rest, open_flag = command.flags, list[str](), iter(words), ""
    for word in rest:
        flag, has_value, _ = word.partition("=")
        if word == "--":
            arguments += rest
        elif word == "-" or not word.startswith("-"):
            yield from [f"{open_flag}={word}"] * bool(open_flag)
            arguments += [word] * (not open_flag)
        elif flag in flags:
            record = command.options[flags[flag]]
            open_flag = flag if record.metavar == _SEVERAL and not has_value else ""
            following = None if has_value or record.kind is bool else next(rest, None)
            yield word if following is None else f"{flag}={following}"
        elif word in ("-h", "--help"):
            yield word
        else:
            parser.refuse_unknown("option", flag, list(flags))
    yield from ["--", *arguments] if arguments else ()


def execute(command: Command, name: str, words: Sequence[str]) -> None:
    parser = parser_of(command, name)
    if not words:
        parser.exit_with_help()
    typed = vars(parser.parse_args(list(_unambiguous(command, parser, words))))
    given: dict[str, Any] = {"findings": []}
    for flag, option in command.flags.items():
        record, value = command.options[option], typed[option]
        if isinstance(value, list) and record.kind != list[str]:
            if len(set(value)) > 1:
                text = f"{flag} takes one value, but was given {listing(value)}. Only the last counts."
                given["findings"].append(doubt("option-repeated", text, flag=flag, values=listing(value)))
            value = value[-1]
        given[option] = record.from_text(value) if record.from_text and value is not None else value
    command.run(*(typed[one.metavar] for one in command.arguments), given)


def among(given: Mapping[str, Any], kind: Any) -> dict[str, Any]:
    """The values of the options that a dataclass declares."""
    return {name: given[name] for name in options_of(kind)}
