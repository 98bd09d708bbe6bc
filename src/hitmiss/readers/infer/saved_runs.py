"""Where the files that Ultralytics saves cannot give its validator's number, and what to do instead."""

from collections.abc import Iterator

import numpy as np

from hitmiss.core.errors import option
from hitmiss.core.findings import Finding, doubt, note
from hitmiss.core.wording import counted, listing
from hitmiss.readers.detection import Joined
from hitmiss.tasks.detection.evaluation import DetectionEvaluation

_UNLISTED_SUFFIXES = (".gif", ".ppm", ".pgm")
# The share of the hits on the border from which a note becomes a warning.
_MANY_CLIPPED = 0.25
_MASKS_RESIZED = doubt(
    "masks-resized",
    "Ultralytics' validator compares masks at the network's resolution, with a truth that it draws at a quarter of "
    "that, and the masks that it saves lose their rim. This mAP is at the images' own size, and so differs from its "
    "own. For the truest masks, pass the Results of predict(retina_masks=True, conf=0.001) in Python.",
)


def saved_run_findings(joined: Joined, evaluation: DetectionEvaluation) -> Iterator[Finding]:
    is_compared, geometry = evaluation.protocol.reference == "ultralytics", evaluation.dataset.geometry
    predictions = joined.predictions
    if (
        geometry.is_boxes
        and predictions.has_polygons
        and predictions.outlines_are_fractions
        and not predictions.was_rotated
    ):
        yield doubt(
            "boxes-from-outlines",
            f"{predictions.name} has the outlines of masks, and no boxes, so each box was drawn around its outline. "
            "A model's own boxes mostly score far higher: with Ultralytics, save them with save_json=True. For the "
            f"masks, give {option('geometry', 'mask')}.",
            name=predictions.name,
        )
    elif is_compared and geometry.is_boxes:
        yield from _clipped(evaluation)
    if is_compared and geometry.array_key == "masks" and joined.truth.has_polygons:
        yield _MASKS_RESIZED
    if is_compared:
        yield from _dropped_images(joined)


def _clipped(evaluation: DetectionEvaluation) -> Iterator[Finding]:
    dataset = evaluation.dataset
    hits = dataset.predictions.take(np.flatnonzero(evaluation.matches.at_iou(0)[0]))
    corners, sizes = hits.boxes.xyxy(), dataset.images.sizes[hits.image]
    # On an image of unknown size, fractions end at 1.
    sizes = sizes if dataset.in_pixels else np.nan_to_num(sizes, nan=1)
    margins = np.hstack([corners[:, :2], sizes - corners[:, 2:]]) / np.tile(np.nan_to_num(sizes, nan=1), 2)
    on_border = (np.abs(margins) < 2e-5).any(axis=1)
    if on_border.any() and not (margins < -2e-5).any():
        say = doubt if on_border.mean() >= _MANY_CLIPPED else note
        yield say(
            "boxes-clipped",
            f"{on_border.sum():,} of {counted(len(corners), 'hit')} end on their image's border. Ultralytics' "
            "validator matches boxes before it clips them, and saves them clipped, so its own mAP may be lower. This "
            "one is of the boxes that the model hands out. For the validator's, save them before they are clipped.",
            count=int(on_border.sum()),
            total=len(corners),
        )


def _dropped_images(joined: Joined) -> Iterator[Finding]:
    truth = joined.truth
    if not truth.counts_from_zero:
        return
    odd = [place for place, file in enumerate(truth.images.files) if file and file.lower().endswith(_UNLISTED_SUFFIXES)]
    for places, cause, cure in (
        (truth.corrupt, "labels have a coordinate outside -0.01 to 1.01, or mix boxes and polygons", "Mend those"),
        (odd, "files are .gif, .ppm or .pgm", "Save them as .png or .jpg"),
    ):
        if len(places):
            yield doubt(
                "images-dropped",
                f"Ultralytics leaves out the images whose {cause}: {listing(map(truth.images.title, places), 3)}. Here "
                f"they count, so its number differs. {cure}, and validate again.",
                images=listing(map(truth.images.title, places), 3),
            )
