"""What hitmiss has to say about a number."""

import sys
import warnings
from collections.abc import Iterable
from typing import Literal, NamedTuple

from hitmiss.core.wording import counted


class FindingWarning(UserWarning):
    """Issued for each finding that puts the number itself in doubt."""


class Finding(NamedTuple):
    """`code` is stable and meant for programs. A `warning` puts the number in doubt; a `note` explains it."""

    code: str
    message: str
    severity: Literal["note", "warning"] = "note"

    def __str__(self) -> str:
        return f"{self.message} [{self.code}]"

    def to_dict(self) -> dict[str, str]:
        return {"code": self.code, "message": self.message, "severity": self.severity}


def doubt(code: str, message: str) -> Finding:
    return Finding(code, message, "warning")


def undefined(message: str) -> Finding:
    return Finding("undefined-metric", message)


def repeats_found(count: int, differing: bool, noun: str) -> list[Finding]:
    told = f"Left out: {counted(count, noun)} with an id that was seen before"
    if differing:
        return [
            doubt(
                "repeated-ids",
                f"{told}, although what stands under that id differs. Ids must be unique across all batches and ranks.",
            )
        ]
    return (
        [Finding("repeated-ids", f"{told}, as a distributed sampler's padding causes. Each counts once.")]
        if count
        else []
    )


def issue_warnings(findings: Iterable[Finding]) -> None:
    for finding in findings:
        if finding.severity == "warning":
            warnings.warn(str(finding), FindingWarning, stacklevel=_depth_of_caller())


def _depth_of_caller() -> int:
    """Points a warning at the user's line, however deep in hitmiss it is issued."""
    depth, frame = 1, sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("hitmiss."):
        depth, frame = depth + 1, frame.f_back
    return depth
