"""For formats that are read one image, and one box, at a time."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np

from hitmiss.core.errors import InputError
from hitmiss.core.findings import Finding, doubt
from hitmiss.core.keys import Key, Keyed, key_objects
from hitmiss.core.wording import counted, listing
from hitmiss.readers.side import Classes, Fields, Side
from hitmiss.tasks.detection.dataset import Images
from hitmiss.tasks.detection.geometry.boxes import XYXY
from hitmiss.tasks.detection.geometry.shapes import Outlines


class Collected:
    def __init__(self, has_scores: bool = False, wants_fields: bool = True) -> None:
        self.has_scores, self.wants_fields = has_scores, wants_fields
        self.scores: list[float] = []
        self.angles: list[float] = []
        self.polygons: dict[int, list[Sequence[float]]] = {}
        self.records: dict[int, Mapping[str, object]] = {}  # by row: what else is said of a box
        self.findings: dict[str, Finding] = {}
        self.stems: list[Key] = []
        self.names: list[str | None] = []
        self.sizes: list[tuple[float, float]] = []
        self.places: list[str] = []
        self.boxes: list[Sequence[float]] = []
        self.labels: list[str] = []
        self.flags: list[int] = []
        self.image: list[int] = []
        self.numbers: list[int] = []

    def add_image(self, place: str, stem: Key, name: str | None, size: tuple[float, float]) -> None:
        """`place` starts the message about any of the image's boxes."""
        self.places.append(place)
        self.stems.append(stem)
        self.names.append(name)
        self.sizes.append(size)

    def add_box(
        self, number: int, label: str, corners: Sequence[float], flags: int = 0, angle: float = 0, score: object = None
    ) -> None:
        self.angles.append(angle)
        if self.has_scores:
            self.scores.append(number_in(score))
        self.image.append(len(self.stems) - 1)
        self.numbers.append(number)
        self.labels.append(label.strip())
        self.boxes.append(corners)
        self.flags.append(flags)

    def describe(self, record: Mapping[str, object]) -> None:
        """The box that is added next."""
        self.records[len(self.boxes)] = record

    def add_polygon(self, xs: Sequence[float], ys: Sequence[float], row: int | None = None) -> None:
        """To the last box, unless another is named. Fewer than three points have no area."""
        if len(xs) > 2:
            points = [number for point in zip(xs, ys, strict=True) for number in point]
            self.polygons.setdefault(len(self.boxes) - 1 if row is None else row, []).append(points)

    def _outlines(self) -> Outlines | None:
        if not self.polygons:
            return None
        lists = [points for row in sorted(self.polygons) for points in self.polygons[row]]
        rows = np.zeros((len(self.boxes), 4), np.int64)
        rows[list(self.polygons), 3] = list(map(len, self.polygons.values()))
        return Outlines(rows, np.empty(0, np.uint8), np.array(list(map(len, lists)), np.int64), np.concatenate(lists))

    def side(self, name: str, noun: str, declared: Sequence[str] = (), findings: Sequence[Finding] = ()) -> Side:
        keyed: Keyed = key_objects([*declared, *self.labels])
        places, image, numbers = self.places, self.image, self.numbers
        return Side(
            name=name,
            locate=lambda row: f"{places[image[row]]}, {noun} {numbers[row]:,}",
            images=Images.of(self.stems, self.names, self.sizes),
            image=np.array(image, np.int32),
            classes=Classes.of(keyed.values),
            label=keyed.codes[len(declared) :],
            coordinates=np.array(self.boxes, np.float64).reshape(-1, 4),
            box_format=XYXY,
            scores=np.array(self.scores, np.float64) if self.has_scores else None,
            flags=np.array(self.flags, np.uint8),
            angles=np.array(self.angles, np.float64) if any(self.angles) else None,
            outlines=self._outlines(),
            fields=Fields.of(lambda: [self.records.get(row, {}) for row in range(len(self.boxes))]),
            has_polygons=bool(self.polygons),
            findings=(*findings, *self.findings.values()),
        )


def number_in(text: object) -> float:
    """NaN for whatever is no number, so that the check of all boxes can name the place."""
    try:
        return float(text.replace(",", ".") if isinstance(text, str) else text)  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        return float("nan")


def is_set(flag: object) -> bool:
    return str(flag).strip().lower() in ("1", "1.0", "true", "yes")


def enclosing(xs: Sequence[float], ys: Sequence[float]) -> Sequence[float]:
    """The corners of the box around points; NaN if one of them is."""
    return [np.min(xs), np.min(ys), np.max(xs), np.max(ys)] if len(xs) else [float("nan")] * 4


def around_ellipse(centre: Sequence[float], radii: Sequence[float], degrees: float) -> Sequence[float]:
    (x, y), (across, down) = centre, radii
    angle = math.radians(degrees) if math.isfinite(degrees) else math.nan
    cos, sin = math.cos(angle), math.sin(angle)
    across, down = math.hypot(across * cos, down * sin), math.hypot(across * sin, down * cos)
    return x - across, y - down, x + across, y + down


def ellipse_outline(centre: Sequence[float], radii: Sequence[float], degrees: float) -> tuple[list[float], list[float]]:
    """A polygon whose sides touch the ellipse, also at the ends of its axes."""
    turns = (np.arange(64) + 0.5) * np.pi / 32
    steps = (radii[0] * np.cos(turns) + 1j * radii[1] * np.sin(turns)) / np.cos(np.pi / 64)
    points = complex(*centre) + steps * np.exp(1j * np.radians(degrees if math.isfinite(degrees) else math.nan))
    return points.real.tolist(), points.imag.tolist()


def shapes_left_out(kinds: Counter[str], name: str) -> list[Finding]:
    message = f"Left out of {name}: {counted(kinds.total(), 'shape')} without an area ({listing(kinds)})."
    return [doubt("shapes-left-out", message, name=name, count=kinds.total(), kinds=listing(kinds))] if kinds else []


@contextmanager
def expecting(place: str, what: str) -> Iterator[None]:
    """Around the reading of a record, which may lack anything."""
    try:
        yield
    except InputError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError):
        raise InputError(f"{place}: expected {what}. Mend it, or export the file again.") from None
