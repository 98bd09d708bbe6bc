"""Pictures, and where shapes lie on them."""

import io
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hitmiss.core.arrays import Array, Floats, Mask
from hitmiss.core.errors import InputError
from hitmiss.readers import files
from hitmiss.readers.join.image_sizes import completed_sizes, pictures_in
from hitmiss.tasks.detection.dataset import Dataset, Images
from hitmiss.tasks.detection.decisions import Decisions

if TYPE_CHECKING:
    from PIL.Image import Image


_NOMINAL_SIDE = 1000


class Mark(NamedTuple):
    kind: str  # hit, false_alarm or missed
    label: str
    score: float | None
    corners: tuple[float, float, float, float]  # as fractions of the image
    turned: list[list[float]] | None = None  # a rotated box's four corners, likewise

    @property
    def anchor(self) -> Sequence[float]:
        """Where the label goes, outside the shape. A missed object's is below, clear of the predictions on it."""
        left, top, _, bottom = self.corners
        if self.turned is None:
            return left, bottom if self.kind == "missed" else top
        return (max if self.kind == "missed" else min)(self.turned, key=lambda corner: corner[1])


class Scene(NamedTuple):
    size: tuple[float, float]
    picture: "Image | None"
    marks: list[Mark]


def with_pictures(images: Images, folder: files.PathLike | None) -> Images:
    return images if folder is None else pictures_in(images, str(folder))[0]


def load_picture(path: str, longest: int) -> "Image | None":
    """None for a picture that is too large to decode."""
    from PIL import Image, ImageOps

    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path) as picture:
            picture.draft("RGB", (longest, longest))
            upright = ImageOps.exif_transpose(picture)
            if upright.mode.startswith(("I", "F")):
                levels = np.asarray(upright, np.float32)
                upright = Image.fromarray((255 * (levels - levels.min()) / (np.ptp(levels) or 1)).astype(np.uint8))
            upright = upright.convert("RGB")
    except Image.DecompressionBombError:
        return None
    except (OSError, ValueError, SyntaxError) as error:
        raise InputError(
            f"{files.shown_path(path)} cannot be read as a picture ({files.shown_path(str(error))})."
        ) from None
    upright.thumbnail((longest, longest))
    return upright


def as_jpeg(picture: "Image", quality: int) -> bytes:
    content = io.BytesIO()
    picture.save(content, "JPEG", quality=quality, optimize=True)
    return content.getvalue()


class Frames(NamedTuple):
    """For each image of a data set."""

    sizes: Floats  # width and height, in pixels
    scales: Floats  # from its shapes' coordinates to those pixels
    is_known: Mask  # or else the size is just large enough for the shapes


def frames_of(dataset: Dataset, images: Images, places: Array) -> Frames:
    """`images` are the data set's, perhaps with more pictures found. Only those at `places` are opened."""
    is_stated, extents = ~np.isnan(images.sizes[:, 0]), np.ones_like(images.sizes)
    if not is_stated.all():
        for side in (dataset.objects, dataset.predictions):
            np.maximum.at(extents, side.image, side.boxes.xyxy()[:, 2:])
    sizes = completed_sizes(images, places[~is_stated[places]].tolist(), None)
    is_known = ~np.isnan(sizes[:, 0])
    are_fractions = (~is_stated & (extents.max(axis=1) <= 2) & (not dataset.in_pixels))[:, None]
    sizes = np.where(is_known[:, None], sizes, np.where(are_fractions, _NOMINAL_SIDE, 1.05 * extents))
    return Frames(sizes, np.where(are_fractions, sizes, 1.0), is_known)


def scene(decisions: Decisions, images: Images, place: int, longest: int) -> Scene:
    dataset, path = decisions.dataset, images.files[place]
    objects, predictions = dataset.objects, dataset.predictions
    rows, true_rows = dataset.predictions_by_image.of(place), dataset.objects_by_image.of(place)
    groups = {
        "hit": rows[decisions.hits[rows]],
        "false_alarm": rows[decisions.false_alarms[rows]],
        "missed": true_rows[decisions.missed[true_rows]],
    }
    boxes = {kind: (objects if kind == "missed" else predictions).boxes.take(chosen) for kind, chosen in groups.items()}
    corners = {kind: chosen.xyxy() for kind, chosen in boxes.items()}
    turned = {kind: chosen.turned_corners() for kind, chosen in boxes.items()}
    frames = frames_of(dataset, images, np.array([place]))
    size, unit = frames.sizes[place], frames.sizes[place] / frames.scales[place]
    marks = [
        Mark(
            kind,
            dataset.classes[(objects if kind == "missed" else predictions).label[row]],
            None if kind == "missed" else float(predictions.scores[row]),
            tuple((corners[kind][number] / np.tile(unit, 2)).tolist()),
            None if (shapes := turned[kind]) is None else (shapes[number] / unit).tolist(),
        )
        for kind, chosen in groups.items()
        for number, row in enumerate(chosen.tolist())
    ]
    return Scene((float(size[0]), float(size[1])), load_picture(path, longest) if path else None, marks)
