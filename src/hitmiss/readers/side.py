"""One side of a detection task as its file gives it."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hitmiss.core.arrays import Array, Floats, Mask, Rows
from hitmiss.core.findings import Finding
from hitmiss.core.keys import Key
from hitmiss.core.wording import heading_key
from hitmiss.tasks.detection.dataset import Images
from hitmiss.tasks.detection.geometry.boxes import BoxFormat
from hitmiss.tasks.detection.geometry.shapes import Outlines, Shapes

# Fields of an image: the classes known to be absent, and those that are not all annotated.
LVIS_LISTS = ("neg_category_ids", "not_exhaustive_category_ids")
_WILDEST_FRACTION = 10


class Classes(NamedTuple):
    """A side has numbers, names or both."""

    ids: Sequence[Key] | None
    names: Sequence[str] | None

    @staticmethod
    def of(keys: Sequence[Key]) -> "Classes":
        """From a column that holds either numbers or names."""
        numbered = set(map(type, keys)) <= {int, bool}
        return Classes(keys, None) if numbered else Classes(None, [str(key) for key in keys])

    @property
    def keys(self) -> Sequence[Key]:
        return self.names if self.names is not None else self.ids or ()


NO_CLASSES = Classes(None, ["object"])


class Pose(NamedTuple):
    """How YOLO's pose labels are laid out."""

    points: int
    per_point: int  # 3 with visibility, or 2
    sigmas: Floats | None = None

    @property
    def length(self) -> int:
        """How many numbers follow a line's class."""
        return 4 + self.points * self.per_point


class Fields(NamedTuple):
    """What else a format says of each row. It is looked up only if a condition asks."""

    names: Callable[[], Iterable[str]] = tuple
    values: Callable[[str], Sequence[object]] = lambda _: [None]  # None where a row lacks the field

    @staticmethod
    def of(records: Callable[[], Sequence[Mapping[str, Any]]]) -> "Fields":
        """Fields may stand one level down, as in CVAT's `attributes`."""

        @cache
        def flat() -> list[dict[str, object]]:
            inner = [[one for one in record.values() if isinstance(one, Mapping)] for record in records()]
            return [
                {
                    heading_key(str(key)): value
                    for part in (*parts, record)
                    for key, value in part.items()
                    if np.isscalar(value)
                }
                for record, parts in zip(records(), inner, strict=True)
            ]

        records = cache(records)
        return Fields(
            lambda: dict.fromkeys(key for record in flat() for key in record),
            lambda name: [record.get(heading_key(name.removeprefix("attributes."))) for record in flat()],
        )

    def take(self, rows: Array) -> "Fields":
        def values(name: str) -> Sequence[object]:
            every = self.values(name)
            return [every[row] for row in rows.tolist()] if len(every) > rows.max(initial=0) else every

        return self._replace(values=values)


_NO_FIELDS = Fields()


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Side:
    name: str
    locate: Callable[[int], str]
    images: Images
    image: Rows
    classes: Classes
    label: Rows
    coordinates: Floats
    box_format: BoxFormat
    scores: Floats | None = None
    score_type: str = "float64"
    areas: Floats | None = None  # NaN where the box's own area stands in
    flags: NDArray[np.uint8] | None = None
    angles: Floats | None = None  # in degrees, clockwise about each box's centre
    # Corners, masks or keypoints as they were read, and then checked.
    outlines: Outlines | None = None
    outlines_are_fractions: bool = False
    shapes: Shapes | None = None
    # Some of the boxes were drawn around polygons.
    has_polygons: bool = False
    # For the place of an image, the names of the classes that image-level labels verify.
    verified: Mapping[int, Collection[Key]] | None = None
    frequencies: Sequence[str] = ()  # beside the classes
    # The images have ids of their own, and are not merely known by their file's stem.
    has_image_ids: bool = False
    # Images without boxes are listed too.
    lists_images: bool = True
    # Or else the file has only boxes, and `classes` is NO_CLASSES.
    has_classes: bool = True
    # The images are a video's frames, known by a number that may start at 0 or at 1.
    numbers_frames: bool = False
    # Or else the rows come image by image, in batches whose order must not matter.
    is_ordered: bool = True
    # Class numbers are places in a list of names, as in YOLO.
    counts_from_zero: bool = False
    # A list of COCO results: Ultralytics writes those too, with classes numbered from 0 or from 1.
    may_count_from_one: bool = False
    # Where a file can be read in several ways, there is a side for each. The format may presume one.
    presumed: bool = True
    score_position: str | None = None
    pose: Pose | None = None
    fields: Fields | None = _NO_FIELDS  # None once the conditions on them have been applied
    has_points: bool = False  # in `outlines`, and no boxes
    corrupt: Sequence[int] = ()  # the images whose YOLO labels Ultralytics would reject
    was_rotated: bool = False  # before the upright box was drawn around each
    findings: tuple[Finding, ...] = ()

    def on_images(self, places: list[int]) -> "Side":
        """Only these images, whose places must rise."""
        if len(places) == len(self.images.ids):
            return self
        side = self.take(np.isin(self.image, places))
        image = np.searchsorted(places, side.image).astype(np.int32)
        return replace(side, images=self.images.take(places), image=image)

    def take(self, kept: Array) -> "Side":
        """Some of the rows, with all the images and classes. A side without outlines may take them by number."""
        rows = np.flatnonzero(kept) if kept.dtype == bool else kept
        names = ("image", "label", "coordinates", "scores", "areas", "flags", "angles")
        columns = {name: values[rows] for name in names if (values := getattr(self, name)) is not None}
        return replace(
            self,
            locate=partial(_locate_among, self.locate, rows),
            outlines=self.outlines and self.outlines.take(kept),
            shapes=self.shapes and self.shapes.take(rows),
            fields=self.fields and self.fields.take(rows),
            **columns,
        )

    def noting(self, findings: Iterable[Finding]) -> "Side":
        return replace(self, findings=(*self.findings, *findings))

    def with_corners(self, corners: Floats, are_fractions: bool) -> "Side":
        """`corners` has x and y of four points for each row."""
        a, b, c, d = np.hsplit(corners, 4)
        low, high = (extreme(extreme(a, b), extreme(c, d)) for extreme in (np.minimum, np.maximum))
        return replace(
            self,
            coordinates=np.hstack([low, high]),
            box_format=BoxFormat("xyxy", are_fractions),
            outlines=Outlines.of_lists(np.full(len(corners), 8), np.ascontiguousarray(corners)),
            outlines_are_fractions=are_fractions,
            has_polygons=True,
        )

    @property
    def is_rotated(self) -> bool:
        """The boxes have angles, or all are quadrilaterals."""
        if self.angles is not None or self.outlines is None or self.has_points:
            return self.angles is not None
        lengths = self.outlines.list_lengths
        return bool(0 < len(lengths) == len(self.label) and (lengths == 8).all())

    @property
    def is_class_used(self) -> Mask:
        return np.bincount(self.label, minlength=len(self.classes.keys)) > 0


def _locate_among(locate: Callable[[int], str], rows: Array, row: int) -> str:
    return locate(int(rows[row]))


def unknown_format(name: str) -> str:
    return f"The format of {name} is unknown to hitmiss; docs/formats.md lists those that it reads."


def look_like_fractions(coordinates: Floats) -> bool:
    """Boxes may overhang their image, so fractions reach a little beyond 0 and 1, and one in a thousand further."""
    if not len(coordinates) or (np.abs(coordinates[:64]) > _WILDEST_FRACTION).any():
        return False
    farthest = max(coordinates.max(), -coordinates.min())
    far_out = np.count_nonzero((coordinates > 2) | (coordinates < -2)) if farthest > 2 else 0
    if farthest > _WILDEST_FRACTION or far_out > len(coordinates) / 1000:
        return False
    return bool((spread(coordinates, 10_000).max(axis=1) <= 1).mean() >= 0.5)


def spread(rows: Array, most: int) -> Array:
    """A sample at even steps."""
    return rows[:: -(-len(rows) // most) or 1]
