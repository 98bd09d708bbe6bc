"""Applies the caller's conditions to the objects and the predictions."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hitmiss.core.arrays import Floats, Mask, Rows
from hitmiss.core.errors import InputError, option
from hitmiss.core.findings import Finding, doubt, note
from hitmiss.core.wording import counted, listing, quoted
from hitmiss.readers.detection_options import ReadingOptions
from hitmiss.readers.side import Side
from hitmiss.tasks.detection.conditions import PLACES, SIZES, Condition, all_hold
from hitmiss.tasks.detection.dataset import LEFT_OUT
from hitmiss.tasks.detection.geometry.boxes import to_boxes


def _by_fields(side: Side, conditions: Sequence[Condition], flag: str) -> tuple[Mask, list[Finding]]:
    holds, findings = np.ones(len(side.label), bool), []
    for one in (one for one in conditions if not one.is_geometric and len(holds)):
        values = side.fields.values(one.name) if side.fields else [None]
        if (lacking := sum(value is None for value in values)) == len(values):
            known = listing(dict.fromkeys([*SIZES, *PLACES, *(side.fields.names() if side.fields else ())]), 30)
            raise InputError(f"{option(flag)}: {side.name} has no field {quoted(one.name)}. It has {known}.")
        if lacking:
            fate = "meet" if one.operator == "!=" else "fail"
            text = f"In {side.name}, {lacking:,} of {counted(len(values), 'box')} lack {one.name}, and {fate} {one}."
            findings.append(
                doubt("field-incomplete", text, name=side.name, count=lacking, field=one.name, rule=str(one))
            )
        holds &= one.holds_for(values, side.name)
    return holds, findings


def _leaving_out(truth: Side, holds: Mask) -> Side:
    return replace(truth, flags=np.asarray((0 if truth.flags is None else truth.flags) | ~holds * LEFT_OUT, np.uint8))


def with_field_conditions(side: Side, options: ReadingOptions) -> Side:
    """This has to come first, while the side still has its rows as they were read."""
    is_truth = side.scores is None
    if side.fields is not None and (conditions := options.objects if is_truth else options.only_predictions):
        holds, findings = _by_fields(side, conditions, "objects" if is_truth else "only_predictions")
        side = (_leaving_out(side, holds) if is_truth else side.take(holds)).noting(findings)
    return replace(side, fields=None)


def _by_geometry(side: Side, conditions: Sequence[Condition], sizes: Floats, image: Rows) -> Mask:
    scale = sizes[image] if side.box_format.relative else None
    if scale is not None and np.isnan(scale).any():
        raise InputError(
            f"{conditions[0]} is in pixels, but the boxes of {side.name} are fractions of images whose sizes are not "
            f"all known. Give {option('images')} or {option('image_size')}."
        )
    boxes = to_boxes(side.coordinates, side.box_format.layout, scale)._replace(shapes=side.shapes)
    areas = boxes.areas() if side.areas is None else np.where(np.isnan(side.areas), boxes.areas(), side.areas)
    return all_hold(conditions, boxes, areas)


def with_geometric_conditions(side: Side, options: ReadingOptions, sizes: Floats, image: Rows) -> Side:
    """`image` has each row's place among the `sizes`."""
    is_truth = side.scores is None
    conditions = [one for one in (options.objects if is_truth else options.only_predictions) or () if one.is_geometric]
    if not conditions:
        return side
    holds = _by_geometry(side, conditions, sizes, image)
    return _leaving_out(side, holds) if is_truth else side.take(holds)


def ignored_objects(truth: Side, options: ReadingOptions) -> list[Finding]:
    if not options.objects or truth.flags is None:
        return []
    count, rules = np.count_nonzero(truth.flags & LEFT_OUT), " and ".join(map(str, options.objects))
    return [
        note(
            "objects-ignored",
            f"Ignored for not meeting {rules}: {count:,} of {counted(len(truth.flags), 'object')}.",
            rules=list(map(str, options.objects)),
            count=int(count),
            total=len(truth.flags),
        )
    ]
