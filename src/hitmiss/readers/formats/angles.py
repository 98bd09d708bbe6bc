"""Angles beside boxes. Their unit and direction are the format's or the caller's, and are never guessed in silence."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hitmiss.core.arrays import Array, Floats
from hitmiss.core.errors import InputError, option
from hitmiss.core.findings import Finding, doubt
from hitmiss.core.wording import quoted
from hitmiss.readers.detection_options import ReadingOptions
from hitmiss.readers.side import Side, look_like_fractions, spread
from hitmiss.tasks.detection.geometry.boxes import BoxFormat, angle_advice

_ANGLE_WORDS = {"angle", "angles", "rotation", "rotations", "theta", "rot"}
_RELATED_WORDS = {"orientation", "yaw", "heading", "direction", "rotate", "phi", "alpha", "ang", "tilt", "rz"}
# Beside an upright box, these may hold the rotated one.
ROTATED_NAMES = ("xyxyxyxy", "poly", "corners", "obb", "rbox", "rboxes", "rbbox", "rotatedbbox")
_UNITS = {"deg": "deg", "degree": "deg", "degrees": "deg", "rad": "rad", "radian": "rad", "radians": "rad"}
_SIDE_WORDS = {"box", "bbox", "obb", "pred", "predicted", "det", "gt", "true", "in"}
_FULL_TURN = 2 * np.pi + 0.01
_TELLING_ANGLES = 3


class AngleName(NamedTuple):
    unit: str  # if the name states one
    is_plain: bool  # and not such as `camera_angle`, or `r`, which may be a radius


def angle_name(name: object) -> AngleName | None:
    """Of a heading or a key that may mean a box's angle."""
    words = set(re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z]|deg|rad)", " ", str(name)).lower())) - _SIDE_WORDS
    unit, rest = next((_UNITS[word] for word in sorted(words & _UNITS.keys())), ""), words - _UNITS.keys()
    if rest and rest <= _ANGLE_WORDS:
        return AngleName(unit, True)
    is_related = rest & {*_ANGLE_WORDS, *_RELATED_WORDS} or rest in ({"r"}, {"a"}) or (unit and not rest)
    return AngleName("", False) if is_related else None


def _flag(side: Side) -> str:
    return "truth_boxes" if side.scores is None else "boxes"


def stated_format(side: Side, options: ReadingOptions) -> BoxFormat | None:
    return options.truth_boxes if side.scores is None else options.boxes


def with_angles(side: Side, angles: Floats, box_format: BoxFormat) -> Side:
    if box_format.relative:
        raise InputError(f"{side.name}: boxes with an angle must be in pixels, but these are fractions. Scale them.")
    turned = replace(side, angles=box_format.degrees(angles), box_format=box_format, presumed=True)
    return turned.noting(_unit_findings(turned, angles))


def _unit_findings(side: Side, angles: Floats) -> Iterator[Finding]:
    layout, _, unit = side.box_format
    if look_like_fractions(side.coordinates):
        yield doubt(
            "box-scale",
            f"The boxes of {side.name} look like fractions of the images, and turning those bends them unless the "
            "images are square. Scale them to pixels.",
            "turned",
            name=side.name,
        )
    sizes, are_degrees = np.abs(np.nan_to_num(spread(angles, 10_000))), unit.startswith("deg")
    if are_degrees and sizes.max(initial=0) <= _FULL_TURN and np.count_nonzero(sizes % 0.5) >= _TELLING_ANGLES:
        read, likely, other = "degrees", "radians", unit.replace("deg", "rad")
    elif not are_degrees and sizes.max(initial=0) > 2 * _FULL_TURN:
        read, likely, other = "radians", "degrees", unit.replace("rad", "deg")
    else:
        return
    yield doubt(
        "angle-unit",
        f"The angles of {side.name} were read as {read}, but reach {sizes.max():.3g} and so look like {likely}. "
        f"If they are, give {option(_flag(side), f'{layout}-{other}')}.",
        name=side.name,
        most=sizes.max(),
        how=option(_flag(side), f"{layout}-{other}"),
    )


def with_loose_angles(
    side: Side, angles: Floats, options: ReadingOptions, unit: str = "", is_sure: bool = False
) -> Side:
    """For numbers that are called angles, in a format that does not define them.

    `unit` is what their name says. Unless `is_sure`, they may be something else, such as the camera's angle.
    """
    stated, advice = stated_format(side, options), angle_advice(side.scores is not None, side.box_format.layout)
    if stated is not None and stated.angle:
        return with_angles(side, angles, stated)
    if not np.nan_to_num(angles).any():
        return side
    if unit and side.presumed:
        turned = with_angles(side, angles, side.box_format._replace(angle=unit))
        text = f"{side.name} does not say which way its angles turn, and was read as {turned.box_format}. {advice}"
        return turned.noting([doubt("angles-assumed", text, name=side.name, layout=str(turned.box_format))])
    summary = f"The boxes of {side.name} have angles, whose unit and direction are not stated"
    is_declined = stated is not None or (options.is_geometry_stated and options.geometry.is_boxes)
    if options.geometry.reads_boxes or (is_sure and not is_declined):
        raise InputError(f"{summary}. {advice}")
    return side.noting(
        [
            doubt(
                "angles-unused",
                f"{summary}, so they count as if they were not rotated. {advice}",
                "unstated",
                name=side.name,
            )
        ]
    )


def with_fifth_numbers(side: Side, fifths: Floats, options: ReadingOptions) -> Side:
    """Such a number is as often a score as an angle, so the caller has to say."""
    if (stated := stated_format(side, options)) is None or not stated.angle:
        raise InputError(
            f"{side.name}: expected four numbers for each box, but got five. Is the fifth an angle? "
            + angle_advice(side.scores is not None)
        )
    return with_angles(side, fifths, stated)


def with_corners_beside(side: Side, name: str, numbers: Array | None) -> Side:
    """For a further column or key that is called as rotated boxes are. The upright boxes stay, for those who ask."""
    if numbers is None or numbers.size != 8 * len(side.label) or np.isnan(numbers).any():
        text = (
            f"In {side.name}, {quoted(name)} may hold rotated boxes, but not as four corners each, so the upright ones "
            "were used. To use it, put it in their place."
        )
        return side.noting([doubt("angles-unused", text, "field", name=side.name, field=quoted(name))])
    corners = np.asarray(numbers, np.float64).reshape(-1, 8)
    turned = side.with_corners(corners, side.box_format.relative)
    return replace(turned, coordinates=side.coordinates, box_format=side.box_format)


def noting_lack_of_angles(side: Side, options: ReadingOptions) -> Side:
    stated = stated_format(side, options)
    if stated is None or not stated.angle or side.is_rotated or not len(side.label):
        return side
    text = f"{option(_flag(side), str(stated))} has an angle, but {side.name} gives none. Name its column angle."
    return side.noting([doubt("option-unused", text, "angle", name=side.name, how=option(_flag(side), str(stated)))])
