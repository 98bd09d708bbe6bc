"""The options that only the command has, and the parsing of their values."""

import re
from typing import Any

import numpy as np

from hitmiss.cli.declare import Argument
from hitmiss.core.errors import InputError
from hitmiss.core.keys import is_numeral
from hitmiss.core.options import Option, options_of, typed_numbers
from hitmiss.core.wording import quoted
from hitmiss.core.words import LANGUAGES
from hitmiss.studies.request import Request
from hitmiss.tasks.detection.protocols import Protocol, protocol


def parse_protocol(text: str) -> Protocol:
    """A name, and any changed rules after commas: coco,crowds=remove,iou=0.5."""
    name, *changes = re.split(r",(?=\s*[a-zA-Z])", text.lower().replace(" ", ""))
    pairs = (change.partition("=")[::2] for change in changes)
    return protocol(name, **{rule.replace("-", "_"): _rule_value(rule, value) for rule, value in pairs})


def _rule_value(rule: str, text: str) -> object:
    if rule == "iou":
        return iou_thresholds(text)
    words = {"yes": True, "true": True, "no": False, "false": False, "none": None}
    return int(text) if is_numeral(text) else words.get(text, text)


def iou_thresholds(text: str) -> list[float]:
    """A list, or a range as papers write it: 0.5:0.95, or 0.5:0.05:0.95 with the step in the middle."""
    if ":" not in text:
        return typed_numbers(text, "--iou")
    parts = typed_numbers(text.replace(":", " "), "--iou")
    low, step, high = (parts[0], 0.05, parts[-1]) if len(parts) != 3 else parts
    steps = (high - low) / step if len(parts) in (2, 3) and step > 0 else -1
    if not 0 <= steps <= 1000 or abs(steps - round(steps)) > 1e-6:
        raise InputError(
            f"--iou takes a range as first:last or first:step:last, such as 0.5:0.05:0.95, not {quoted(text)}."
        )
    return list(np.linspace(low, high, round(steps) + 1).tolist())


def _output(help_text: str, metavar: str | None = None, **details: Any) -> Option:
    return Option(help_text, metavar, panel="Output", **details)


SIDES = [
    Argument("TRUTH", "COCO, VOC, YOLO, KITTI, MOT, a labelling tool's export, or a table."),
    Argument("PREDICTIONS", "COCO results, a folder of text files, a table or the like."),
]
SCHEDULER = Option("Evaluate tables larger than memory on Dask: local, or a scheduler's address.", "ADDRESS")
THREADS = Option("Default: one for each CPU that the process may use.", "N", kind=int)
BETA = Option(
    "Add the F score that counts recall this many times as much as precision.", "B", kind=float, panel="Metrics"
)
JSON = _output("Print JSON instead of tables.", kind=bool)
PLOTS = _output("Save figures in this folder.", "DIR")
PLOT_FORMAT = _output("Of the figures. Default: png.", choices=("png", "svg", "pdf"))
OUTCOMES = _output("Save the outcome of each prediction and object, as .csv, .xlsx, .parquet or .jsonl.", "FILE")
LABEL_FAULTS = _output("Save the images whose labels are likely wrong, for Label Studio and CVAT.", "DIR")
PICTURES = _output("Show the mistakes' pictures in the report. The id, or a column, names the files.", "DIR")
FILES = {
    "report": _output("Write a report, by its suffix: .html, .md, .tex or .xlsx.", "FILE"),
    "plots": PLOTS,
    "plot_format": PLOT_FORMAT,
    "language": _output("The report's language. Default: en.", choices=LANGUAGES),
}
# What both evaluations take after their input.
STUDY = {
    "json": JSON,
    **options_of(Request),
    **FILES,
    "report_size": _output("The most that an HTML report may take. Default: 10.", "MB", kind=float),
    "normalize": _output("Show the confusion matrix as shares of each row or column.", choices=("row", "column")),
}
