"""Writes files whole or not at all, and never over an input."""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress

from hitmiss.core.errors import InputError
from hitmiss.readers.files import STANDARD_INPUT, shown_path


def check_not_input(path: str, inputs: Iterable[str]) -> None:
    """Under any of its names: a link to an input is that input."""
    if not os.path.isfile(path):
        return
    target = os.stat(path)
    # Standard input is the file with the descriptor 0.
    sources = (0 if source == STANDARD_INPUT else source for source in inputs)
    if any(os.path.samestat(target, os.stat(source)) for source in sources if os.path.exists(source)):
        raise InputError(f"{shown_path(path)} is part of the input, and would be overwritten. Choose another name.")


def write_file(path: str, content: bytes) -> None:
    # Renaming over a device or a pipe would replace it instead of writing to it.
    direct = os.path.exists(path) and not os.path.isfile(path)
    target = path if direct else os.path.realpath(path)
    draft = target if direct else os.path.join(os.path.dirname(target), f".hitmiss-{os.urandom(8).hex()}")
    try:
        if not direct:
            os.makedirs(os.path.dirname(target), exist_ok=True)
        with open(draft, "wb" if direct else "xb") as file:
            if not direct and os.path.exists(target):
                os.chmod(draft, stat.S_IMODE(os.stat(target).st_mode))
            file.write(content)
        if not direct:
            os.replace(draft, target)
    except OSError as error:
        raise InputError(f"{shown_path(path)} cannot be written ({error.strerror or error}).") from None
    finally:
        if not direct:
            with suppress(OSError):
                os.remove(draft)
