"""Detection protocols. Each is a record of independent rules; no code looks at a protocol's name."""

import math
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from hitmiss.core.curves import INTERPOLATIONS
from hitmiss.core.errors import InputError
from hitmiss.core.wording import exact, listing, quoted

COCO_THRESHOLDS: tuple[float, ...] = tuple(np.linspace(0.5, 0.95, 10).tolist())
SIZE_RANGES = {"small": (-math.inf, 32.0**2), "medium": (32.0**2, 96.0**2), "large": (96.0**2, math.inf)}
LARGEST_CAP = 2**31 - 1
_USUAL_IOU = 0.5
_MOST_THRESHOLDS = 1000
_KEYPOINT_CAP = 20
_WORDS = {True: "yes", False: "no", None: "none"}


class Protocol(NamedTuple):
    """A benchmark's rules, as docs/protocols.md describes them. `protocol()` makes one. The defaults are COCO's."""

    name: str
    iou: tuple[float, ...] = COCO_THRESHOLDS
    inclusive_pixels: bool = False
    try_next: bool = True
    equal_iou: Literal["first", "last"] = "last"
    crowds: Literal["region", "difficult", "group", "remove", "count"] = "region"
    difficult: Literal["excuse", "count"] = "count"
    ignore: Literal["excuse", "count"] = "count"
    duplicates: Literal["remove", "count"] = "count"
    zero_area: Literal["remove", "count"] = "count"
    hierarchy: bool = False
    verified: Literal["all", "federated", "labels"] = "all"
    max_detections: int | None = 100
    cap_per: Literal["class", "image"] = "class"
    cap_rises: bool = False
    size_ranges: bool = True
    interpolation: str = "101-point"

    @property
    def _usual_iou(self) -> float:
        """The IoU for counts and curves."""
        return _USUAL_IOU if self._place_of(_USUAL_IOU) is not None else self.iou[0]

    def _place_of(self, iou: float) -> int | None:
        return next((place for place, own in enumerate(self.iou) if abs(own - iou) < 1e-12), None)

    @property
    def _iou_text(self) -> str:
        return "0.5:0.95" if self.iou == COCO_THRESHOLDS else ",".join(map(exact, self.iou))

    def _told(self, rule: str) -> str:
        """A rule's value, as it is typed."""
        value = getattr(self, rule)
        return self._iou_text if rule == "iou" else _WORDS[value] if isinstance(value, bool | None) else str(value)

    def _departures(self) -> dict[str, str]:
        """The rules that differ from those of the protocol whose name this has."""
        usual = PROTOCOLS.get(self.name)
        return {
            rule: self._told(rule)
            for rule in self._fields[1:]
            if usual is None or getattr(self, rule) != getattr(usual, rule)
        }


_ONE_IOU = Protocol("", iou=(0.5,), try_next=False, equal_iou="first", size_ranges=False, interpolation="envelope")
_VOC = _ONE_IOU._replace(inclusive_pixels=True, crowds="difficult", difficult="excuse", max_detections=None)
_ULTRALYTICS = Protocol(
    "",
    equal_iou="first",
    crowds="remove",
    duplicates="remove",
    max_detections=300,
    cap_per="image",
    size_ranges=False,
    interpolation="101-drop",
)
PROTOCOLS = {
    protocol.name: protocol
    for protocol in (
        Protocol("coco"),
        _VOC._replace(name="voc07", interpolation="11-point"),
        _VOC._replace(name="voc12"),
        Protocol(
            "lvis",
            crowds="count",
            ignore="excuse",
            zero_area="remove",
            verified="federated",
            max_detections=300,
            cap_per="image",
        ),
        _ONE_IOU._replace(name="openimages", crowds="group", hierarchy=True, verified="labels", max_detections=10_000),
        _ULTRALYTICS._replace(name="ultralytics", cap_rises=True),
        _ULTRALYTICS._replace(name="ultralytics-8.4.37", try_next=False),
        _ULTRALYTICS._replace(name="ultralytics-legacy", try_next=False, interpolation="101-slope"),
    )
}


def protocol(base: str | Protocol = "coco", /, **rules: Any) -> Protocol:
    """A protocol by name, with any of its rules changed: `protocol("coco", crowds="remove", iou=0.5)`."""
    start = base if isinstance(base, Protocol) else PROTOCOLS.get(str(base).strip().lower())
    if start is None:
        raise InputError(f"Unknown protocol {quoted(base)}. Choose from {listing(PROTOCOLS, most=20)}.")
    if unknown := [rule for rule in rules if rule not in Protocol._fields[1:]]:
        raise InputError(
            f"There is no rule {quoted(unknown[0])}. The rules are {listing(Protocol._fields[1:], most=20)}."
        )
    # A cap that was asked for is meant as it is.
    given = (
        (start._asdict() if start is base else {}) | ({"cap_rises": False} if "max_detections" in rules else {}) | rules
    )
    checked: dict[str, Any] = {rule: _checked(rule, value) for rule, value in given.items() if rule != "name"}
    return start._replace(**checked)


def choose_protocol(base: str | Protocol, geometry: str, changes: Mapping[str, object]) -> Protocol:
    """Of the `changes`, those that are None are no changes."""
    chosen = protocol(base, **{rule: value for rule, value in changes.items() if value is not None})
    if (
        geometry == "keypoints"
        and chosen.name == "coco"
        and chosen.max_detections == 100
        and changes.get("max_detections") is None
    ):
        chosen = chosen._replace(max_detections=_KEYPOINT_CAP)
    return chosen if geometry == "box" else chosen._replace(inclusive_pixels=False)


def _checked(rule: str, value: Any) -> Any:
    if rule == "iou":
        thresholds = tuple(sorted({check_iou(one) for one in np.ravel(value).tolist()}))
        if not 0 < len(thresholds) <= _MOST_THRESHOLDS:
            raise InputError(f"Give from 1 to {_MOST_THRESHOLDS:,} IoU thresholds.")
        return thresholds
    if rule == "max_detections":
        if value is not None and not (isinstance(value, int | np.integer) and 1 <= value <= LARGEST_CAP):
            raise InputError(
                f"The cap on predictions must be a whole number from 1 to {LARGEST_CAP:,}, not {quoted(value)}."
            )
        return value and int(value)
    choices = (
        (*INTERPOLATIONS, "101-drop", "101-slope")
        if rule == "interpolation"
        else get_args(Protocol.__annotations__[rule]) or (True, False)
    )
    if value not in choices:
        raise InputError(f"The rule {rule} is one of {listing(choices, most=9)}, not {quoted(value)}.")
    return choices[choices.index(value)]


def check_iou(value: object) -> float:
    if not isinstance(value, int | float | np.number) or not 0 <= value <= 1:
        raise InputError(f"An IoU threshold is a number between 0 and 1, such as 0.5, not {quoted(value)}.")
    return float(value)
