"""Options that several commands share, and the parsing of their values."""

import re
from collections.abc import Mapping
from enum import StrEnum
from typing import Annotated, Any

import typer

from hitmiss.core.errors import InputError
from hitmiss.core.keys import is_numeral
from hitmiss.core.wording import quoted
from hitmiss.detectors.protocols import Protocol, protocol
from hitmiss.readers.detection.side import Options

INPUT, METRICS, DECISION, OUTPUT = "Input", "Metrics", "Decisions", "Output"
# The metavar of an option that takes no value; Typer would show <bool>.
SWITCH = " "


def flag(panel: str, text: str, metavar: str | None = None, *names: str) -> Any:
    return typer.Option(
        *names,
        help=text.replace("[", r"\["),
        metavar=metavar,
        rich_help_panel=panel,
        show_default=False,
        case_sensitive=False,
    )


class Normalize(StrEnum):
    row = "row"
    column = "column"


class Language(StrEnum):
    en = "en"
    ko = "ko"


class Geometry(StrEnum):
    box = "box"
    mask = "mask"
    keypoints = "keypoints"


class UnknownImages(StrEnum):
    error = "error"
    ignore = "ignore"
    background = "background"


class ScorePosition(StrEnum):
    second = "second"
    last = "last"


_FORMATS = "xyxy, xywh or cxcywh, with -rel for fractions of the image; or yolo"

Truth = Annotated[
    str, typer.Argument(help="COCO, VOC, YOLO, CVAT, LabelMe, Open Images, plain text or a table.", metavar="TRUTH")
]
Predictions = Annotated[
    str, typer.Argument(help="COCO results, a folder of text files, or a table.", metavar="PREDICTIONS")
]
Boxes = Annotated[str | None, flag(INPUT, f"The predictions' box format: {_FORMATS}.", "FORMAT")]
TruthBoxes = Annotated[str | None, flag(INPUT, "The truth's box format.", "FORMAT")]
Names = Annotated[
    str | None, flag(INPUT, "Class names for a side that has only numbers: a file, coco80 or coco91.", "FILE")
]
Images = Annotated[str | None, flag(INPUT, "The folder of pictures, for their sizes and the report's gallery.", "DIR")]
ImageSize = Annotated[str | None, flag(INPUT, "The size of images whose size is otherwise unknown.", "WxH")]
Split = Annotated[
    str | None, flag(INPUT, "The split of a YOLO or VOC data set, or a file that lists VOC images.", "NAME")
]
ClassOffset = Annotated[int | None, flag(INPUT, "Added to the predicted class numbers.", "N")]
Unknown = Annotated[UnknownImages, flag(INPUT, "For predictions on images that the truth lacks. Default: error.")]
Position = Annotated[ScorePosition | None, flag(INPUT, "Where the score stands on a line of text.")]
GeometryChoice = Annotated[Geometry, flag(INPUT, "What is matched. Default: box.")]
Sigmas = Annotated[str | None, flag(INPUT, "For keypoints other than COCO's 17: each one's spread.", "X,X...")]
ImageLabels = Annotated[str | None, flag(INPUT, "Open Images' CSV of image-level labels.", "FILE")]
Hierarchy = Annotated[str | None, flag(INPUT, "Open Images' JSON of the class hierarchy.", "FILE")]
Scheduler = Annotated[
    str | None, flag(INPUT, "Evaluate tables larger than memory on Dask: local, or a scheduler's address.", "ADDRESS")
]
Threads = Annotated[int | None, flag(INPUT, "Default: one for each CPU that the process may use.", "N")]
Encoding = Annotated[str | None, flag(INPUT, "For text that is not UTF-8, such as cp949.", "NAME")]

Beta = Annotated[
    float | None, flag(METRICS, "Add the F score that counts recall this many times as much as precision.", "B")
]
Calibration = Annotated[bool, flag(METRICS, "Add the reliability curve.", SWITCH, "--calibration")]
Threshold = Annotated[
    str | None,
    flag(
        DECISION,
        "A score, one for each class, or a rule that chooses: "
        "f1, f2, 'cost(fp=1,fn=10)', 'recall>=0.95', 'precision>=0.9'; "
        "for classifiers also youden and 'specificity>=0.9', for detectors 'fppi<=1'.",
        "VALUE|RULE",
    ),
]
Assurance = Annotated[
    float | None,
    flag(DECISION, "Make a rule on recall or specificity hold on new data with this probability, such as 0.95.", "P"),
]
PerClass = Annotated[bool, flag(DECISION, "Choose a threshold for each class.", SWITCH, "--per-class")]
Intervals = Annotated[bool, flag(DECISION, "Add confidence intervals.", SWITCH, "--intervals")]
Confidence = Annotated[float, flag(DECISION, "The level of intervals and tests. Default: 0.95.", "P")]
Seed = Annotated[int, flag(DECISION, "For resampling. Default: 0.", "N")]
Resamples = Annotated[int, flag(DECISION, "For the bootstrap. Default: 1000.", "N")]
Require = Annotated[
    list[str] | None,
    flag(
        DECISION,
        "Exit with 1 unless this holds: 'map>=0.5', 'recall[*]>=0.8', or against the baseline 'delta(ap[*])>=-0.05'. "
        "'not_worse(ap[*])' and 'better(map)' allow for noise. Repeatable.",
        "RULE",
    ),
]
Json = Annotated[bool, flag(OUTPUT, "Print JSON instead of tables.", SWITCH, "--json")]
Errors = Annotated[
    bool,
    flag(
        OUTPUT, "Add what the model gets wrong: kinds of error, worst images, confident mistakes.", SWITCH, "--errors"
    ),
]
Report = Annotated[str | None, flag(OUTPUT, "Write a report: one HTML file that works offline.", "FILE")]
Plots = Annotated[str | None, flag(OUTPUT, "Save figures in this folder.", "DIR")]
ReportLanguage = Annotated[Language, flag(OUTPUT, "The report's language. Default: en.")]
Normalized = Annotated[Normalize | None, flag(OUTPUT, "Show the confusion matrix as shares of each row or column.")]


def input_options(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Those of a command's arguments that say how to read truth and predictions."""
    given = {
        name: str(value) if isinstance(value, StrEnum) else value
        for name, value in arguments.items()
        if name in Options._fields
    }
    return given | ({"sigmas": numbers(given["sigmas"], "--sigmas")} if given["sigmas"] else {})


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


def numbers(text: str, name: str) -> list[float]:
    try:
        return [float(part) for part in text.replace(",", " ").split() or [""]]
    except ValueError:
        raise InputError(
            f"{name} takes numbers with a decimal point and commas between them, not {quoted(text)}."
        ) from None


def iou_thresholds(text: str) -> list[float]:
    """A list, or a range as papers write it: 0.5:0.95, or 0.5:0.05:0.95 with the step in the middle."""
    if ":" not in text:
        return numbers(text, "--iou")
    import numpy as np

    parts = numbers(text.replace(":", " "), "--iou")
    low, step, high = (parts[0], 0.05, parts[-1]) if len(parts) != 3 else parts
    steps = (high - low) / step if len(parts) in (2, 3) and step > 0 else -1
    if not 0 <= steps <= 1000 or abs(steps - round(steps)) > 1e-6:
        raise InputError(
            f"--iou takes a range as first:last or first:step:last, such as 0.5:0.05:0.95, not {quoted(text)}."
        )
    return list(np.linspace(low, high, round(steps) + 1).tolist())
