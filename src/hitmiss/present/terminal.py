"""Writes tables, findings and errors to the terminal."""

import errno
import json
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import TextIO

from hitmiss.core.document import Document
from hitmiss.core.findings import Finding
from hitmiss.core.plain_tables import lines
from hitmiss.core.wording import printable

_STYLES = {"title": "bold", "header": "dim", "row": "", "note": "dim", "warning": "bold yellow", "error": "bold red"}
# Windows reports a write to a closed pipe as an invalid argument.
_PIPE_CLOSED = {"posix": [errno.EPIPE], "nt": [errno.EPIPE, errno.EINVAL]}


def _write(stream: TextIO, rows: Iterable[Sequence[tuple[str, str]]], wrap: bool = False) -> None:
    """Each row is a line, made of texts and their styles. Users' text is never read as markup."""
    if not stream.isatty():
        return _write_plain(stream, "".join("".join(text for text, _ in row) + "\n" for row in rows))
    from rich.console import Console
    from rich.text import Text

    console = Console(file=stream)
    for row in rows:
        console.print(Text.assemble(*((text, _STYLES[style]) for text, style in row)), soft_wrap=not wrap)
    return None


def _write_plain(stream: TextIO, text: str) -> None:
    try:
        stream.write(text)
        stream.flush()
    except OSError as error:
        # What could not be written would fail once more when Python flushes it at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        # A reader such as `head` has seen enough. The exit status still says whether the gates passed.
        if error.errno not in _PIPE_CLOSED[os.name]:
            raise


def _tell(rows: Iterable[Sequence[tuple[str, str]]], wrap: bool = False) -> None:
    """Standard error may be full, and the exit status must not change for that."""
    with suppress(OSError):
        _write(sys.stderr, rows, wrap)


def print_document(document: Document) -> None:
    _write(sys.stdout, [[line] for line in lines(document)])


def print_json(document: Mapping[str, object]) -> None:
    """In ASCII, so that the bytes do not depend on the terminal's encoding."""
    _write_plain(sys.stdout, json.dumps(document, allow_nan=False, indent=1) + "\n")


def print_findings(findings: Sequence[Finding]) -> None:
    rows = [[(f"{one.severity}: ", one.severity), (one.message, "row"), (f" [{one.code}]", "note")] for one in findings]
    _tell([[], *rows] if rows and sys.stderr.isatty() else rows, wrap=True)


def print_written(paths: Sequence[str]) -> None:
    """Only for a person to see; a script knows what it asked for."""
    if sys.stderr.isatty():
        _tell([[(f"Wrote {printable(path)}", "note")] for path in paths])


def print_error(message: str, label: str = "error") -> None:
    _tell([[(f"{label}: ", "error"), (message, "row")]])
