"""Prints a result."""

from typing import Any

from hitmiss.core.result import Result
from hitmiss.core.summary import Section
from hitmiss.present import terminal


def show(result: Result, as_json: bool, normalize: Any) -> None:
    if as_json:
        terminal.print_json(result.to_dict())
    else:
        terminal.print_sections([*result._tables(normalize), Section("", note=result.signature, apart=True)])
    terminal.print_findings(result.findings)
