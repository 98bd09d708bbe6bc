"""`hitmiss detection`"""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

from hitmiss.cli import options as shared
from hitmiss.cli.options import DECISION, METRICS, OUTPUT, flag
from hitmiss.cli.output import Wishes, finish, show
from hitmiss.detectors.protocols import PROTOCOLS
from hitmiss.evaluate import detectors


def detection(
    truth: shared.Truth,
    predictions: shared.Predictions,
    geometry: shared.GeometryChoice = shared.Geometry.box,
    sigmas: shared.Sigmas = None,
    boxes: shared.Boxes = None,
    truth_boxes: shared.TruthBoxes = None,
    names: shared.Names = None,
    images: shared.Images = None,
    image_size: shared.ImageSize = None,
    split: shared.Split = None,
    class_offset: shared.ClassOffset = None,
    unknown_images: shared.Unknown = shared.UnknownImages.error,
    score_position: shared.Position = None,
    image_labels: shared.ImageLabels = None,
    hierarchy: shared.Hierarchy = None,
    encoding: shared.Encoding = None,
    scheduler: shared.Scheduler = None,
    threads: shared.Threads = None,
    protocol: Annotated[
        str,
        flag(METRICS, f"One of {', '.join(PROTOCOLS)}. Default: coco. Rules may follow: coco,crowds=remove.", "NAME"),
    ] = "coco",
    iou: Annotated[
        str | None, flag(METRICS, "In place of the protocol's IoU thresholds: 0.3, 0.5,0.75 or 0.5:0.95.", "X")
    ] = None,
    max_detections: Annotated[int | None, flag(METRICS, "In place of the protocol's cap on predictions.", "N")] = None,
    beta: shared.Beta = None,
    calibration: shared.Calibration = False,
    threshold: shared.Threshold = None,
    assurance: shared.Assurance = None,
    per_class: shared.PerClass = False,
    intervals: shared.Intervals = False,
    baseline: Annotated[
        str | None, flag(DECISION, "Test whether these predictions beat others on the same truth.", "OTHER")
    ] = None,
    require: shared.Require = None,
    by: Annotated[
        list[str] | None, flag(DECISION, "Add metrics for each value of this field of the images. Repeatable.", "FIELD")
    ] = None,
    confidence: shared.Confidence = 0.95,
    seed: shared.Seed = 0,
    resamples: shared.Resamples = 1000,
    as_json: shared.Json = False,
    errors: shared.Errors = False,
    report: shared.Report = None,
    plots: shared.Plots = None,
    language: shared.ReportLanguage = shared.Language.en,
    normalize: shared.Normalized = None,
    outcomes: Annotated[
        str | None, flag(OUTPUT, "Save the outcome of each prediction and object, as CSV or Parquet.", "FILE")
    ] = None,
) -> None:
    """Evaluate an object detector. Formats are recognised from the path and the content.

    hitmiss detection data.yaml runs/val --errors --report report.html
    hitmiss detection truth.json new.json --baseline old.json
    """
    arguments = dict(locals())
    wishes = Wishes.among(arguments)
    inputs = wishes.inputs(predictions, truth, baseline, names, split, images, image_labels, hierarchy)
    options: dict[str, Any] = shared.input_options(arguments) | {
        "protocol": shared.parse_protocol(protocol),
        "iou": None if iou is None else shared.iou_thresholds(iou),
        "max_detections": max_detections,
        "threshold": wishes.fixed_threshold,
        "beta": beta,
    }
    evaluate: Callable[..., Any] = partial(detectors.detection, truth, **options)
    if scheduler is not None:
        from hitmiss.cluster.command import detect

        evaluate = partial(detect, scheduler, truth, given=options)
    result, other = evaluate(predictions), None if baseline is None else evaluate(baseline)
    show(wishes, finish(wishes, result, other, {name: name for name in by or ()}), inputs)
