"""`hitmiss detection`"""

from typing import Annotated

from hitmiss.cli import options as shared
from hitmiss.cli.options import METRICS, OUTPUT, flag
from hitmiss.cli.output import show
from hitmiss.detectors.protocols import PROTOCOLS
from hitmiss.evaluate import detectors


def detection(
    truth: shared.Truth,
    predictions: shared.Predictions,
    boxes: shared.Boxes = None,
    truth_boxes: shared.TruthBoxes = None,
    names: shared.Names = None,
    images: shared.Images = None,
    image_size: shared.ImageSize = None,
    split: shared.Split = None,
    class_offset: shared.ClassOffset = None,
    unknown_images: shared.Unknown = shared.UnknownImages.error,
    score_position: shared.Position = None,
    encoding: shared.Encoding = None,
    protocol: Annotated[str, flag(METRICS, f"One of {', '.join(PROTOCOLS)}. Default: coco.", "NAME")] = "coco",
    iou: Annotated[
        str | None, flag(METRICS, "In place of the protocol's IoU thresholds: 0.3, 0.5,0.75 or 0.5:0.95.", "X")
    ] = None,
    max_detections: Annotated[int | None, flag(METRICS, "In place of the protocol's cap on predictions.", "N")] = None,
    beta: shared.Beta = None,
    threshold: shared.Threshold = None,
    as_json: shared.Json = False,
    normalize: shared.Normalized = None,
    outcomes: Annotated[
        str | None, flag(OUTPUT, "Save the outcome of each prediction and object, as CSV or Parquet.", "FILE")
    ] = None,
) -> None:
    """Evaluate an object detector. Formats are recognised from the path and the content."""
    if outcomes is not None:
        from hitmiss.present.output_files import check_not_input

        check_not_input(outcomes, filter(None, (truth, predictions, names, split)))
    values = None if threshold is None else shared.numbers(threshold, "--threshold")
    result = detectors.detection(
        truth,
        predictions,
        protocol=protocol,
        iou=None if iou is None else shared.iou_thresholds(iou),
        max_detections=max_detections,
        threshold=values[0] if values and len(values) == 1 else values,
        beta=beta,
        boxes=boxes,
        truth_boxes=truth_boxes,
        names=names,
        images=images,
        image_size=image_size,
        split=split,
        class_offset=class_offset,
        unknown_images=str(unknown_images),
        score_position=score_position and str(score_position),
        encoding=encoding,
    )
    if outcomes is not None:
        from hitmiss.present.export import save_table

        save_table(result.outcomes(), outcomes)
    show(result, as_json, normalize)
