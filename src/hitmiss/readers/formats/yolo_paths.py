"""Where the paths in a YOLO data set's settings lead."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from hitmiss.core.findings import Finding, doubt
from hitmiss.core.image_names import IMAGE_SUFFIXES, without_image_suffix
from hitmiss.core.wording import quoted
from hitmiss.readers import files

# Where Ultralytics keeps its settings on Linux, macOS and Windows.
_SETTINGS_FOLDERS = ("~/.config", "~/Library/Application Support", "~/AppData/Roaming")


class Roots(NamedTuple):
    """The folders that a relative path may start from."""

    near: Sequence[str]  # beside the file of settings
    far: Sequence[str] = ()
    ultralytics: str | None = None  # the one that it would take, if that is not the first


def _datasets_folders() -> Iterator[str]:
    for folder in filter(None, (os.environ.get("YOLO_CONFIG_DIR"), *_SETTINGS_FOLDERS)):
        path = os.path.join(os.path.expanduser(folder), "Ultralytics", "settings.json")
        with suppress(OSError, ValueError, LookupError, TypeError), open(path, "rb") as file:
            yield os.fspath(json.load(file)["datasets_dir"])


def roots_of(path: str, root: object) -> Roots:
    """Ultralytics takes a data.yaml's `root` from the working folder, and else from its folder of data sets."""
    folder = os.path.dirname(path)
    if not isinstance(root, str):
        return Roots([folder], [os.curdir])
    above = os.path.join(folder, os.pardir)
    starts = ["", *_datasets_folders(), "datasets", above, *(os.path.join(one, "datasets") for one in (folder, above))]
    far = [os.path.join(start, os.path.expanduser(root)) for start in starts]
    return Roots([*filter(None, [locate(root, Roots([folder]))]), folder], far, far[0])


def _exists(path: str) -> bool:
    return os.path.exists(path) or os.path.exists(label_of(path))


def locate(given: str, roots: Roots) -> str | None:
    """Data sets get moved, so a path that leads nowhere is tried again without its first folders."""
    parts = given.replace("\\", "/").split("/")
    whole, *tails = ["/".join(parts[skip:]) for skip in range(len(parts))]
    paths = [(root, whole) for root in (*roots.near, *roots.far)] + [
        (root, tail) for tail in tails for root in roots.near
    ]
    return next(filter(_exists, (os.path.normpath(os.path.join(root, tail)) for root, tail in paths if tail)), None)


def other_places(path: str, entry: str, located: str, roots: Roots) -> Iterator[Finding]:
    other = os.path.normpath(os.path.join(roots.ultralytics, entry)) if roots.ultralytics else located
    if os.path.exists(other) and os.path.realpath(other) != os.path.realpath(located):
        yield doubt(
            "path-ambiguous",
            f"{files.shown_path(path)}: evaluated {quoted(located)}, but Ultralytics would take {quoted(other)} from "
            "this working folder. Write its path in full.",
            name=files.shown_path(path),
            taken=quoted(located),
            other=quoted(other),
        )


def swap_folder(path: str, old: str, new: str) -> str:
    """Changes the last folder called `old`, as Ultralytics does between images and labels."""
    before, found, after = (os.path.abspath(path) + os.sep).rpartition(f"{os.sep}{old}{os.sep}")
    swapped = os.path.normpath(f"{before}{os.sep}{new}{os.sep}{after}") if found else path
    if os.path.isabs(path) or not found:
        return swapped
    try:
        return os.path.relpath(swapped)
    except ValueError:  # on Windows, no relative path leads to another drive
        return swapped


def label_of(path: str) -> str:
    """The label file of a picture, or the label folder of a folder."""
    swapped = swap_folder(path, "images", "labels")
    if not path.lower().endswith(IMAGE_SUFFIXES):
        return swapped
    beside, apart = (without_image_suffix(one) + ".txt" for one in (path, swapped))
    return beside if not os.path.exists(apart) and os.path.exists(beside) else apart
