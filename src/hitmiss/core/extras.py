"""Optional dependencies."""

from importlib import import_module
from typing import Any


class MissingExtraError(ImportError):
    pass


def from_extra(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"This needs {error.name or module}. Install it with: pip install 'hitmiss[{extra}]'"
        ) from error
