"""Makes Typer's commands from records of options."""

from collections.abc import Callable, Mapping
from enum import StrEnum
from inspect import Parameter, Signature
from typing import Annotated, Any

import typer

from hitmiss.core.findings import doubt
from hitmiss.core.options import Option, options_of
from hitmiss.core.wording import listing

# The metavar of an option that takes no value; Typer would show <bool>.
SWITCH = " "
_PANELS = ("Input", "Metrics", "Decisions", "Output")


def argument(name: str, kind: Any, help_text: str, metavar: str) -> Parameter:
    return Parameter(
        name,
        Parameter.POSITIONAL_OR_KEYWORD,
        annotation=Annotated[kind, typer.Argument(help=help_text, metavar=metavar)],
    )


def _flag(name: str, record: Option) -> str:
    return record.flag or f"--{name.replace('_', '-')}"


def _is_repeatable(record: Option) -> bool:
    return bool(record.kind == list[str])


def _parameter(name: str, record: Option) -> Parameter:
    """Every value is collected, since Click would keep the last of several without a word."""
    is_switch = record.kind is bool
    kind: Any = StrEnum(name, {choice: choice for choice in record.choices}) if record.choices else record.kind
    flag = typer.Option(
        _flag(name, record),
        help=record.help.replace("[", r"\["),
        metavar=SWITCH if is_switch else record.metavar,
        rich_help_panel=record.panel,
        show_default=False,
        case_sensitive=False,
    )
    return Parameter(
        name,
        Parameter.KEYWORD_ONLY,
        default=False if is_switch else None,
        annotation=Annotated[kind if is_switch else (kind if _is_repeatable(record) else list[kind]) | None, flag],
    )


def command(run: Callable[..., None], arguments: list[Parameter], records: Mapping[str, Option]) -> Callable[..., None]:
    """`run` takes the arguments, and then the value of every option in a dict: as Python would give it, or None.

    The dict also has the `findings` about the options.
    """

    def called(**typed: Any) -> None:
        given: dict[str, Any] = {"findings": []}
        for name, record in records.items():
            value = typed[name]
            if isinstance(value, list) and not _is_repeatable(record):
                values = [str(one) if isinstance(one, StrEnum) else one for one in value]
                value = values[-1]
                if len(set(values)) > 1:
                    text = (
                        f"{_flag(name, record)} takes one value, but was given {listing(values)}. Only the last counts."
                    )
                    given["findings"].append(
                        doubt("option-repeated", text, flag=_flag(name, record), values=listing(values))
                    )
            given[name] = record.from_text(value) if record.from_text and value is not None else value
        run(*(typed[one.name] for one in arguments), given)

    by_panel = sorted(records.items(), key=lambda item: _PANELS.index(item[1].panel))
    parameters = [*arguments, *(_parameter(name, record) for name, record in by_panel)]
    called.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    called.__annotations__ = {one.name: one.annotation for one in parameters}
    called.__name__, called.__doc__ = run.__name__, run.__doc__
    return called


def among(given: Mapping[str, Any], kind: Any) -> dict[str, Any]:
    """The values of the options that a dataclass declares."""
    return {name: given[name] for name in options_of(kind)}
