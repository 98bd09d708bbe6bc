"""Detection protocols. Each is a record of independent rules; no code looks at a protocol's name."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from hitmiss.core.errors import InputError
from hitmiss.core.wording import exact, listing, quoted

COCO_THRESHOLDS: tuple[float, ...] = tuple(np.linspace(0.5, 0.95, 10).tolist())
SIZE_RANGES = {"small": (-math.inf, 32.0**2), "medium": (32.0**2, 96.0**2), "large": (96.0**2, math.inf)}
LARGEST_CAP = 2**31 - 1
_USUAL_IOU = 0.5


class Protocol(NamedTuple):
    name: str
    iou: tuple[float, ...]
    # Both end pixels belong to a box, which adds 1 to its width and height.
    inclusive_pixels: bool
    # A prediction whose best object is taken goes on to the next best.
    try_next: bool
    # The object that wins when two overlap a prediction equally.
    equal_iou: Literal["first", "last"]
    # A region excuses predictions that lie inside it; a difficult object, those that match it.
    crowds: Literal["region", "difficult"]
    difficult: Literal["excuse", "count"]
    max_detections: int | None
    cap_per: Literal["class", "image"]
    # AP by object size, and average recall.
    size_ranges: bool
    interpolation: str

    @property
    def cap(self) -> int:
        return self.max_detections or LARGEST_CAP

    @property
    def usual_iou(self) -> float:
        """The IoU for counts and curves."""
        return _USUAL_IOU if self.place_of(_USUAL_IOU) is not None else self.iou[0]

    def place_of(self, iou: float) -> int | None:
        return next((place for place, own in enumerate(self.iou) if abs(own - iou) < 1e-12), None)

    @property
    def iou_text(self) -> str:
        return "0.5:0.95" if self.iou == COCO_THRESHOLDS else ",".join(map(exact, self.iou))

    def rules(self) -> dict[str, object]:
        """For the signature."""
        words = {True: "yes", False: "no", None: "none"}
        rules = {
            rule: words[value] if isinstance(value, bool | None) else value for rule, value in self._asdict().items()
        }
        return {"protocol": rules.pop("name"), **rules, "iou": self.iou_text}


_VOC12 = Protocol(
    name="voc12",
    iou=(0.5,),
    inclusive_pixels=True,
    try_next=False,
    equal_iou="first",
    crowds="difficult",
    difficult="excuse",
    max_detections=None,
    cap_per="class",
    size_ranges=False,
    interpolation="envelope",
)
_COCO = Protocol(
    name="coco",
    iou=COCO_THRESHOLDS,
    inclusive_pixels=False,
    try_next=True,
    equal_iou="last",
    crowds="region",
    difficult="count",
    max_detections=100,
    cap_per="class",
    size_ranges=True,
    interpolation="101-point",
)
PROTOCOLS = {
    protocol.name: protocol for protocol in (_COCO, _VOC12._replace(name="voc07", interpolation="11-point"), _VOC12)
}


def choose_protocol(name: str, iou: float | Sequence[float] | None, max_detections: int | None) -> Protocol:
    protocol = PROTOCOLS.get(str(name).strip().lower())
    if protocol is None:
        raise InputError(f"Unknown protocol {quoted(name)}. Choose from {listing(PROTOCOLS, most=20)}.")
    if iou is not None:
        thresholds = tuple(sorted({check_iou(value) for value in np.ravel(iou).tolist()}))
        if not thresholds:
            raise InputError("Give at least one IoU threshold.")
        protocol = protocol._replace(iou=thresholds)
    if max_detections is not None:
        if not isinstance(max_detections, int | np.integer) or not 1 <= max_detections <= LARGEST_CAP:
            raise InputError(
                f"The cap on predictions must be a whole number from 1 to {LARGEST_CAP:,}, "
                f"not {quoted(max_detections)}."
            )
        protocol = protocol._replace(max_detections=int(max_detections))
    return protocol


def check_iou(value: object) -> float:
    if not isinstance(value, int | float | np.number) or not 0 <= value <= 1:
        raise InputError(f"An IoU threshold is a number between 0 and 1, such as 0.5, not {quoted(value)}.")
    return float(value)
