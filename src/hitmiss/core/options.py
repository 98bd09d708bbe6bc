"""Options as records. One declaration gives the flag, its help, its check and its text in a signature."""

from collections.abc import Callable, Sequence
from dataclasses import field, fields
from typing import Any, NamedTuple, TypeVar

from hitmiss.core.errors import InputError, option
from hitmiss.core.wording import listing, quoted

Declared = TypeVar("Declared")


class Signed(NamedTuple):
    """How an option shows in a result's signature, if it is not at its default."""

    place: int
    text: Callable[[Any], object] = str
    name: str = ""  # if it is not the option's


class Option(NamedTuple):
    help: str
    metavar: str | None = None
    default: Any = None
    kind: Any = str  # what the command line gives: str, int, float, bool or list[str]
    choices: Sequence[str] = ()
    from_text: Callable[[Any], object] | None = None  # from what was typed to what Python would be given
    parse: Callable[[Any], object] | None = None  # checks that, and gives the value that is used
    signed: Signed | None = None
    on_dask: bool = True
    tasks: Sequence[str] = ()  # if not every task takes it
    panel: str = "Input"
    flag: str = ""  # if it is not the option's name


def declared(help_text: str, metavar: str | None = None, **details: Any) -> Any:
    """A field of a dataclass that is an option too."""
    record = Option(help_text, metavar, **details)
    return field(default=record.default, metadata={"option": record})


def options_of(kind: Any) -> dict[str, Option]:
    return {one.name: one.metadata["option"] for one in fields(kind) if one.metadata}


def checked_options(kind: Callable[..., Declared], /, **given: Any) -> Declared:
    """None stands for an option's default."""
    records = options_of(kind)
    if unknown := given.keys() - records.keys():
        raise TypeError(f"Unexpected keyword argument {min(unknown)!r}.")
    values = {name: value for name, value in given.items() if value is not None}
    for name, value in values.items():
        record = records[name]
        if record.choices and value not in record.choices:
            raise InputError(f"{option(name)} is one of {listing(record.choices)}, not {quoted(value)}.")
        values[name] = record.parse(value) if record.parse else value
    return kind(**values)


def changed_options(values: object) -> dict[str, Option]:
    """Those that are not at their default."""

    def is_changed(value: object, default: object) -> bool:
        return value is not None and (default is None or value != default)

    return {
        name: record for name, record in options_of(values).items() if is_changed(getattr(values, name), record.default)
    }


def signature_parts(values: object) -> dict[str, object]:
    signed = sorted((record.signed, name) for name, record in changed_options(values).items() if record.signed)
    return {how.name or name: text for how, name in signed if (text := how.text(getattr(values, name)))}


def unusable_on_dask(*values: object) -> list[str]:
    return [name for one in values for name, record in changed_options(one).items() if not record.on_dask]


def typed_labels(texts: str | Sequence[str]) -> list[str]:
    """Commas part the labels, and quotes keep a comma inside one."""
    import csv

    lines = [texts] if isinstance(texts, str) else texts
    return [label.strip() for row in csv.reader(" ".join(line.splitlines()) for line in lines) for label in row or [""]]


def typed_numbers(text: str, name: str) -> list[float]:
    try:
        return [float(part) for part in text.replace(",", " ").split() or [""]]
    except ValueError:
        raise InputError(
            f"{name} takes numbers with a decimal point and commas between them, not {quoted(text)}."
        ) from None


def heading_list(given: str | Sequence[str]) -> list[str]:
    return typed_labels(given) if isinstance(given, str) else [str(name).strip() for name in given]
