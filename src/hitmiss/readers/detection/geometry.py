"""Gives both sides their masks or keypoints, once the images are known."""

from dataclasses import replace

import numpy as np

from hitmiss.core.arrays import Floats, Rows
from hitmiss.core.errors import InputError, option
from hitmiss.core.findings import Finding
from hitmiss.detectors.boxes import XYWH, check_finite, check_sides, to_boxes
from hitmiss.detectors.dataset import UNLABELLED
from hitmiss.detectors.shapes import Keypoints, Masks, to_keypoints, to_masks
from hitmiss.readers.detection.join import Placement
from hitmiss.readers.detection.side import Options, Side

_AREAS_ASSUMED = Finding(
    "areas-assumed",
    "Objects without an area were scaled by that of their box. COCO's areas are those of the masks, which are "
    "smaller, so keypoint similarity is more lenient here.",
)


def _with_shapes(side: Side, sizes: Floats, options: Options) -> Side:
    """`sizes` has the width and height of each row's image."""
    outlines, is_truth = side.outlines, side.scores is None
    if outlines is None:
        formats = "COCO files, YOLO polygons or arrays" if options.geometry == "mask" else "COCO files or arrays"
        raise InputError(f"{side.name} holds only boxes. {option('geometry', options.geometry)} reads {formats}.")
    shapes: Masks | Keypoints
    if options.geometry == "keypoints":
        shapes, boxes = to_keypoints(outlines, options.sigmas, side.locate)
    else:
        if side.polygons_are_fractions:
            scale = np.nan_to_num(sizes).repeat(outlines.list_lengths // 2, axis=0)
            outlines = outlines._replace(points=outlines.points * scale.reshape(-1))
        shapes, boxes = to_masks(outlines, sizes, side.locate)
    has_box = ~np.isnan(side.coordinates).any(axis=1) & (not side.polygons_are_fractions)
    check_finite(np.where(np.isnan(side.coordinates), 0, side.coordinates), side.locate)
    check_sides(side.coordinates, side.box_format.layout, side.locate, "truth_boxes" if is_truth else "boxes")
    given = to_boxes(side.coordinates, side.box_format.layout, sizes if side.box_format.relative else None)
    flags, findings = side.flags, side.findings
    # As in pycocotools, a prediction that carries a box is sized by it.
    if isinstance(shapes, Keypoints) or not is_truth:
        shapes = shapes._replace(areas=np.where(has_box, given.areas(), shapes.areas))
    if isinstance(shapes, Keypoints) and is_truth:
        if not has_box.all():
            raise InputError(
                f"{side.locate(int(has_box.argmin()))}: the box is missing, and keypoint similarity needs it. Add it."
            )
        boxes = np.hstack([given.xyxy()[:, :2], given.sides()])
        if len(boxes) and (side.areas is None or np.isnan(side.areas).any()):
            findings += (_AREAS_ASSUMED,)
        unlabelled = UNLABELLED * ~(shapes.points[:, :, 2] > 0).any(axis=1)
        flags = np.asarray(unlabelled if flags is None else flags | unlabelled, np.uint8)
    if side.areas is not None:
        shapes = shapes._replace(areas=np.where(np.isnan(side.areas), shapes.areas, side.areas))
    return replace(
        side,
        coordinates=boxes,
        box_format=XYWH,
        shapes=shapes,
        outlines=None,
        flags=flags,
        presumed=True,
        findings=findings,
    )


def _check_mask_sizes(sides: tuple[Side, Side], images: tuple[Rows, Rows], stated: Floats) -> None:
    """Runs mean nothing against those of a mask with another height."""
    expected = np.vstack([stated[:, ::-1], [[np.nan, np.nan]]])
    for side, image in zip(sides, images, strict=True):
        assert isinstance(side.shapes, Masks)
        unknown = np.isnan(expected[image, 0])
        expected[image[unknown][::-1]] = side.shapes.sizes[unknown][::-1]
        if (faulty := (side.shapes.sizes != np.floor(expected[image])).any(axis=1) & (image >= 0)).any():
            row = int(faulty.argmax())
            (height, width), (image_height, image_width) = side.shapes.sizes[row], expected[image[row]]
            raise InputError(
                f"{side.locate(row)}: the mask is {width} wide and {height} high, but its image is {image_width:g} by "
                f"{image_height:g}. Resize the masks to their images; an RLE's size is [height, width]."
            )


def with_geometry(
    truth: Side, predictions: Side, placement: Placement, prediction_image: Rows, options: Options
) -> tuple[Side, Side]:
    """`prediction_image` is -1 for a prediction that is left out."""
    sizes = placement.sized_images.sizes
    # A prediction that is left out may be drawn at any size.
    padded, images = np.vstack([sizes, [[1, 1]]]), (placement.object_image, prediction_image)
    sides = _with_shapes(truth, padded[images[0]], options), _with_shapes(predictions, padded[images[1]], options)
    if options.geometry == "mask":
        _check_mask_sizes(sides, images, sizes)
    return sides
