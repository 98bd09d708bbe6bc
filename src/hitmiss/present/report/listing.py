"""The errors that a page lists, and how they share the bytes that the page may take."""

import json
from base64 import b64encode
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from hitmiss.core import threads
from hitmiss.core.arrays import Array
from hitmiss.core.document import Text, message
from hitmiss.core.progress import tracked
from hitmiss.core.wording import amount, printable
from hitmiss.present.pictures import as_jpeg
from hitmiss.tasks.confusions import BROKEN, MENDED, SHARED

if TYPE_CHECKING:
    from PIL.Image import Image

_ALWAYS_KEPT = 48
_ROWS_AT_ONCE = 500
_QUALITY = 70
_BYTES_PER_PIXEL = 0.17  # of a photograph, in base64
_BYTES_PER_CHOICE = 40


class Choice(NamedTuple):
    label: Text
    codes: Sequence[int] = ()  # none admits every row


class Facet(NamedTuple):
    """A menu that filters the rows by one of their fields. The first choice is the usual one."""

    title: Text
    choices: list[Choice]
    is_hidden: bool = False  # until a link sets it


@dataclass
class Listing:
    """`data` goes to the script; the rest to the template."""

    data: dict[str, Any]
    facets: dict[str, Facet]
    header: list[Text]
    columns: Mapping[str, Array]  # of all errors, listed or not. An entry may stand for so many `times`
    left_out: list[Text] = field(default_factory=list)
    downloads: dict[str, str] = field(default_factory=dict)  # gzip, in base64

    def count(self, **wanted: Sequence[int]) -> int:
        """This model's errors, unless `change` says otherwise."""
        wanted = {"change": (SHARED, BROKEN), **wanted}
        is_wanted = np.all([np.isin(self.columns[name], codes) for name, codes in wanted.items()], axis=0)
        return int(self.columns["times"][is_wanted].sum() if "times" in self.columns else is_wanted.sum())

    def link(self, **wanted: Sequence[int]) -> str:
        """The menus' values for a link, or nothing if a menu cannot take its value."""
        values = {name: " ".join(map(str, codes)) for name, codes in wanted.items()}
        return json.dumps(values) if all((name, tuple(wanted[name])) in self._offered for name in wanted) else ""

    def text_link(self, text: str) -> str:
        return json.dumps({"text": printable(text)})

    @cached_property
    def _offered(self) -> set[tuple[str, tuple[int, ...]]]:
        return {(name, tuple(one.codes)) for name, facet in self.facets.items() for one in facet.choices}


def packed(value: object) -> str:
    """JSON that cannot end the script element that holds it."""
    return json.dumps(value, separators=(",", ":"), allow_nan=False, ensure_ascii=False).replace("<", r"\u003c")


def size_of(value: object) -> int:
    return len(packed(value).encode(errors="backslashreplace"))


def numbers(values: Array, digits: int) -> list[float | None]:
    """With that many significant digits, and None for what is not finite."""
    return [float(f"{value:.{digits}g}") if abs(value) < np.inf else None for value in values.tolist()]


def fair_order(groups: Array) -> Array:
    """For rows that come worst first: the very worst, then the worst of each group, its second worst, and so on."""
    by_group = np.argsort(groups, kind="stable")
    ranks = np.empty(len(groups), np.int64)
    ranks[by_group] = np.arange(len(groups)) - np.searchsorted(groups[by_group], groups[by_group])
    ranks[:_ALWAYS_KEPT] = -1
    return np.argsort(ranks, kind="stable")


def rows_within(order: Array, rows_of: Callable[[Array], list[Any]], room: float, first_costs: Array) -> dict[int, Any]:
    """As many as fit, by their places. `first_costs` has what else each adds to the page, beside `order`."""
    found: dict[int, Any] = {}
    for start in range(0, len(order), _ROWS_AT_ONCE):
        places = order[start : start + _ROWS_AT_ONCE]
        for place, row, extra in zip(
            places.tolist(), rows_of(places), first_costs[start : start + _ROWS_AT_ONCE].tolist(), strict=True
        ):
            if (room := room - size_of(row) - 1 - extra) < 0:
                return found
            found[place] = row
    return found


def name_costs(codes: Array, names: Sequence[object]) -> Array:
    """A name costs its bytes where its code first occurs."""
    costs, (distinct, firsts) = np.zeros(len(codes)), np.unique(codes, return_index=True)
    costs[firsts] = [2 * size_of(str(names[code])) + _BYTES_PER_CHOICE for code in distinct.tolist()]
    return costs


def scenes_within(places: Sequence[int], scene_of: Callable[[int], Any], room: float) -> dict[int, Any]:
    """As many as fit, from the first."""
    found: dict[int, Any] = {}
    # In batches, since threads work ahead of what is asked for.
    for start in tracked(range(0, len(places), 16), -(-len(places) // 16), "Pictures"):
        batch = places[start : start + 16]
        with closing(threads.in_order(scene_of, batch)) as scenes:
            for place, scene in zip(batch, scenes, strict=True):
                if (room := room - size_of({place: scene})) < 0:
                    return found
                found[place] = scene
    return found


def picture_side(room: float, count: int, least: int, most: int) -> int:
    """The longer side at which about `count` pictures fill the room."""
    return int(np.clip(np.sqrt(max(room, 0) / max(count, 1) / _BYTES_PER_PIXEL / 0.75), least, most))


def embedded(picture: "Image") -> str:
    return f"data:image/jpeg;base64,{b64encode(as_jpeg(picture, _QUALITY)).decode()}"


def named_choices(names: Sequence[Text], codes: Iterable[int]) -> list[Choice]:
    return [Choice(names[code], [code]) for code in sorted(set(codes))]


def change_facet() -> Facet:
    choices = {"own_errors": [SHARED, BROKEN], "broken": [BROKEN], "mended": [MENDED], "shared": [SHARED]}
    return Facet(message("show"), [Choice(message(key), codes) for key, codes in choices.items()])


def rows_left_out(listed: int, total: int) -> list[Text]:
    return [message("rows_left_out", listed=amount(listed), count=total)] if listed < total else []
