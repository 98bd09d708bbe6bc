"""What hitmiss has to say about a number."""

import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal, NamedTuple

from hitmiss.core.wording import Said, counted, said


class FindingWarning(UserWarning):
    """Issued for each finding that puts the number itself in doubt.

    Parameters
    ----------
    message : str
        The finding's message and code.

    Examples
    --------
    >>> import hitmiss as hm
    >>> import warnings
    >>> with warnings.catch_warnings(action="ignore", category=hm.FindingWarning):
    ...     hm.binary([1, 0], [0.1, 0.9]).roc_auc
    0.0
    """


class Finding(NamedTuple):
    """Something that hitmiss has to say about a number.

    Attributes
    ----------
    code : str
        Stable, and meant for programs.
    message : str
        The cause, and what to do.
    severity : {"note", "warning"}
        A warning puts the number in doubt; a note explains it.

    Examples
    --------
    >>> import hitmiss as hm
    >>> [finding.code for finding in hm.binary([1, 0], predicted=[1, 0]).findings]
    ['no-scores']
    """

    code: str
    message: str
    severity: Literal["note", "warning"] = "note"

    def __str__(self) -> str:
        return f"{self.message} [{self.code}]"

    def to_dict(self) -> dict[str, str]:
        """As JSON has it.

        Returns
        -------
        dict

        Examples
        --------
        >>> import hitmiss as hm
        >>> hm.Finding("no-scores", "Only labels were given.").to_dict()["severity"]
        'note'
        """
        return {"code": self.code, "message": str(self.message), "severity": self.severity}


def note(code: str, text: str, case: str = "", /, **facts: object) -> Finding:
    """The code, and the `case` where a code has several messages, name the text in other languages."""
    return Finding(code, text if isinstance(text, Said) else said(text, f"{code}.{case}" if case else code, **facts))


def doubt(code: str, text: str, case: str = "", /, **facts: object) -> Finding:
    return as_warning(note(code, text, case, **facts))


def as_warning(finding: Finding, is_doubtful: bool = True) -> Finding:
    return finding._replace(severity="warning" if is_doubtful else "note")


def mended_by(cause: Finding, change: str, mended: float, now: float) -> Finding:
    """The cause of a poor mAP, with what mending it gives. `change` has the options that do so, if any do."""
    text = f"{cause.message} {f'With {change}' if change else 'Mended'}, mAP is {mended:.4f} instead of {now:.4f}."
    return doubt(cause.code, said(text, "mended", cause=cause.message, how=change, mended=mended, now=now))


def undefined(text: str, case: str, /, **facts: object) -> Finding:
    return note("undefined-metric", text, case, **facts)


def repeats_found(count: int, differing: bool, noun: str) -> list[Finding]:
    summary = f"Left out: {counted(count, noun)} with an id that was seen before"
    if differing:
        return [
            doubt(
                "repeated-ids",
                f"{summary}, although what stands under that id differs. "
                "Call a tally's reset() between epochs, and keep ids unique across all batches and ranks.",
                "differing",
                count=count,
            )
        ]
    return (
        [note("repeated-ids", f"{summary}, as a distributed sampler's padding causes. Each counts once.", count=count)]
        if count
        else []
    )


_is_silenced: ContextVar[bool] = ContextVar("is_silenced", default=False)


@contextmanager
def silenced() -> Iterator[None]:
    """For work on a part of the input. Unlike a filter of warnings, it leaves other threads alone."""
    token = _is_silenced.set(True)
    try:
        yield
    finally:
        _is_silenced.reset(token)


def issue_warnings(findings: Iterable[Finding]) -> None:
    for finding in findings:
        if finding.severity == "warning" and not _is_silenced.get():
            warnings.warn(str(finding), FindingWarning, stacklevel=_depth_of_caller())


def _depth_of_caller() -> int:
    """Points a warning at the user's line, however deep in hitmiss it is issued."""
    depth, frame = 1, sys._getframe(1)  # noqa: SLF001 - documented, and spares importing inspect
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("hitmiss."):
        depth, frame = depth + 1, frame.f_back
    return depth


def warnings_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: finding.severity != "warning")
