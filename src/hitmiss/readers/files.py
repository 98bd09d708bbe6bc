"""Opens what the user names, and turns failures into messages."""

import io
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeAlias

from hitmiss.core.errors import InputError, option
from hitmiss.core.findings import Finding, doubt, note
from hitmiss.core.image_names import IMAGE_SUFFIXES, image_stem
from hitmiss.core.wording import listing, printable, quoted

PathLike: TypeAlias = str | os.PathLike[str]

STANDARD_INPUT = "-"
ENCODING_HELP = "For text that is not UTF-8, such as cp949."
GZIP_MAGIC = b"\x1f\x8b"

# Compressed input may unpack to this many bytes, or to this many times its size if that is more.
_ALWAYS_UNPACKED, _MOST_EXPANSION = 256 << 20, 100

_opened: ContextVar[set[str] | None] = ContextVar("opened", default=None)


def shown_path(path: str) -> str:
    return "standard input" if path == STANDARD_INPUT else printable(path)


def is_remote(path: str) -> bool:
    return "://" in path


@contextmanager
def recording() -> Iterator[set[str]]:
    """Collects the paths that are read, so that no output can be written over one that a data set led to."""
    paths: set[str] = set()
    token = _opened.set(paths)
    try:
        yield paths
    finally:
        _opened.reset(token)


@contextmanager
def reading(path: str) -> Iterator[None]:
    if (opened := _opened.get()) is not None:
        opened.add(path)
    try:
        yield
    except FileNotFoundError:
        advice = f"Remote tables are read only with {option('scheduler')}." if is_remote(path) else "Check the path."
        raise InputError(f"{shown_path(path)}: there is no such file or folder. {advice}") from None
    except OSError as error:
        raise InputError(f"{shown_path(path)}: cannot be read ({error.strerror or error}).") from None


def check_expansion(path: str, packed: int, unpacked: int) -> None:
    if unpacked > max(_ALWAYS_UNPACKED, _MOST_EXPANSION * packed):
        raise InputError(
            f"{shown_path(path)} unpacks to over {_MOST_EXPANSION} times its size, and to over "
            f"{_ALWAYS_UNPACKED >> 20} MB. If that is as it should be, unpack it first or save it uncompressed."
        )


def read_bytes(path: str) -> bytes:
    """The file's content, unpacked if it is gzipped."""
    with reading(path):
        if path == STANDARD_INPUT:
            data = sys.stdin.buffer.read()
        else:
            with open(path, "rb", buffering=0) as file:
                data = file.readall()
    return unpacked(data, path)


def unpacked(data: bytes, path: str) -> bytes:
    if not data.startswith(GZIP_MAGIC):
        return data
    import gzip
    import zlib

    try:
        with gzip.open(io.BytesIO(data)) as packed, io.BytesIO() as plain:
            while plain.write(packed.read(1 << 24)):
                check_expansion(path, len(data), plain.tell())
            return plain.getvalue()
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{shown_path(path)}: the gzip data is damaged or cut off ({error}). Copy it again.") from None


def decode(data: bytes, path: str, encoding: str | None) -> str:
    """Text with plain line feeds and no byte-order marks, of which files that were joined have several."""
    try:
        return (
            io.TextIOWrapper(io.BytesIO(data), encoding or "utf-8")
            .read()
            .removeprefix("\ufeff")
            .replace("\n\ufeff", "\n")
        )
    except LookupError:
        raise InputError(f"{option('encoding')}: there is no text encoding called {quoted(encoding)}.") from None
    except UnicodeError as error:
        if b"\0\0\0\0" in data[:1000]:
            raise InputError(f"{shown_path(path)} is no text, and its format is unknown to hitmiss.") from None
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(
            f"{shown_path(path)}, line {line:,}: this is not {encoding or 'UTF-8'} text. Name its encoding, such as "
            f"{option('encoding', 'cp949')} (Korean Excel), cp1252 (Western) or utf-16."
        ) from None


def read_text(path: str, encoding: str | None) -> str:
    return decode(read_bytes(path), path, encoding)


def read_lines(path: str, encoding: str | None) -> list[str]:
    """The lines that hold something, without the spaces around it."""
    return [line.strip() for line in read_text(path, encoding).split("\n") if line.strip()]


def is_within(path: str, folder: str) -> bool:
    """Or is that folder. Both are absolute."""
    path, folder = (os.path.normcase(os.path.join(one, "")) for one in (path, folder))
    return path.startswith(folder)


def common_folder(paths: Iterable[str]) -> str:
    """The deepest one that holds all these files. It is empty if there is no file, or they lie on several drives."""
    try:
        return os.path.commonpath(list({os.path.dirname(os.path.abspath(path)) for path in paths}))
    except ValueError:
        return ""


def name_within(path: str, folder: str) -> str:
    """Relative to a folder that holds it, or the whole path where that is empty. The same on every system."""
    return os.path.abspath(path)[len(os.path.join(folder, "")) :].replace(os.sep, "/")


def _walk(folder: str, nested: bool, above: frozenset[str] = frozenset()) -> Iterator[str]:
    """Hidden files, such as the `._name` copies that macOS leaves, are passed over, and so are links in a circle."""
    above |= {os.path.realpath(folder)}
    with reading(folder), os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.startswith("."):
                continue
            if not entry.is_dir():
                yield entry.path
            elif nested and not any(is_within(one, os.path.realpath(entry.path)) for one in above):
                yield from _walk(entry.path, nested, above)


def files_in(folder: str, suffixes: tuple[str, ...], nested: bool = False) -> list[str]:
    return sorted(path for path in _walk(folder, nested) if path.lower().endswith(suffixes))


def everything_in(folder: str) -> list[str]:
    """Its files at any depth, and links to folders, which are not followed. Hidden ones are passed over."""
    found = []
    with reading(folder), os.scandir(folder) as entries:
        for entry in entries:
            if not entry.name.startswith("."):
                found += everything_in(entry.path) if entry.is_dir(follow_symlinks=False) else [entry.path]
    return sorted(found)


def left_out(folder: str, paths: Sequence[str], may_hold_input: Callable[[str], bool], advice: str) -> list[Finding]:
    """Names the files in a folder that were not read. Pictures and programs' markers need no mention."""
    names = {path: os.path.relpath(path, folder) for path in paths if not path.lower().endswith(IMAGE_SUFFIXES)}
    doubtful = [name for path, name in names.items() if may_hold_input(path)]
    others = [name for name in names.values() if os.path.basename(name) != "_SUCCESS"]
    text = f"Not read in {shown_path(folder)}: {listing(doubtful or others, 4)}."
    if doubtful:
        return [
            doubt(
                "files-left-out", f"{text} {advice}", "doubtful", folder=shown_path(folder), names=listing(doubtful, 4)
            )
        ]
    return [note("files-left-out", text, folder=shown_path(folder), names=listing(others, 4))] if others else []


def annotated_stem(path: str) -> str:
    """The stem of the image that an annotation file, `cat.txt` or `cat.jpg.txt`, is about."""
    return image_stem(os.path.splitext(path)[0])
