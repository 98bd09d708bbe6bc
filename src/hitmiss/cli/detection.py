"""`hitmiss detection`"""

from typing import Any

from hitmiss.api.detectors import Asked, evaluate_detector
from hitmiss.cli.declare import Command, among
from hitmiss.cli.options import (
    BETA,
    LABEL_FAULTS,
    OUTCOMES,
    SCHEDULER,
    SIDES,
    STUDY,
    THREADS,
    iou_thresholds,
    parse_protocol,
)
from hitmiss.cli.output import checked_request, show
from hitmiss.core.options import Option, options_of
from hitmiss.readers.detection_options import ReadingOptions, reading_options
from hitmiss.streaming.cluster.connection import connected
from hitmiss.studies.analysis import analyse
from hitmiss.tasks.detection.protocols import PROTOCOLS, choose_protocol

RULES = {
    "protocol": Option(
        f"One of {', '.join(PROTOCOLS)}. Default: coco. Rules may follow: coco,crowds=remove.",
        "NAME",
        from_text=parse_protocol,
        panel="Metrics",
    ),
    "iou": Option(
        "In place of the protocol's IoU thresholds: 0.3, 0.5,0.75 or 0.5:0.95.",
        "X",
        from_text=iou_thresholds,
        panel="Metrics",
    ),
    "max_detections": Option("In place of the protocol's cap on predictions.", "N", kind=int, panel="Metrics"),
}


FIELDS = {
    "group": Option("The field of images that belong together, such as a video's frames.", "FIELD"),
    "metadata": Option("A table with a row for each image, for --group and --by.", "FILE"),
}
# The options that name a file.
FILE_OPTIONS = ("names", "split", "images", "image_labels", "hierarchy", "metadata")


def detection(truth: str, predictions: str, given: dict[str, Any]) -> None:
    """Evaluate an object detector. Formats are recognised from the path and the content.

    hitmiss detection data.yaml runs/val --errors --report report.html

    hitmiss detection truth.json new.json --baseline old.json
    """
    inputs = [
        predictions,
        truth,
        *(given[name] for name in FILE_OPTIONS),
    ]
    request, threshold = checked_request(given, inputs)
    options, on_dask = reading_options(**among(given, ReadingOptions)), given["scheduler"] is not None
    rules = choose_protocol(given["protocol"] or "coco", options.geometry, given["iou"], given["max_detections"])
    asked = Asked(threshold, given["beta"], given["group"], given["metadata"])
    with connected(given["scheduler"]):
        evaluation = evaluate_detector(truth, predictions, rules, options, asked, on_dask)
        show(given, analyse(evaluation.with_findings(given["findings"]), request), inputs)


DETECTION = Command(
    detection,
    SIDES,
    {
        **options_of(ReadingOptions),
        **FIELDS,
        "scheduler": SCHEDULER,
        "threads": THREADS,
        **RULES,
        "beta": BETA,
        **STUDY,
        "outcomes": OUTCOMES,
        "label_faults": LABEL_FAULTS,
    },
)
