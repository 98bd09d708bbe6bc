"""Settles what a format leaves open, on overwhelming evidence only, and otherwise refuses."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

from hitmiss.core.errors import InputError, option
from hitmiss.core.findings import Finding, note
from hitmiss.core.wording import counted
from hitmiss.readers.detection_options import ReadingOptions
from hitmiss.readers.formats.class_names import COCO_IDS
from hitmiss.readers.infer.evidence import Sample, is_single_class, layout_by_shape, misfit, overwhelms
from hitmiss.readers.join.assembly import Placement
from hitmiss.readers.join.classes import join_classes
from hitmiss.readers.side import Classes, Side
from hitmiss.tasks.detection.geometry.boxes import inside_out

_MANY_MISFITS = 0.15
_ENOUGH_OBJECTS = 10


def _possible(readings: Sequence[Side]) -> list[Side]:
    """Without those readings that the boxes' own shapes rule out."""
    if len(readings) == 1:
        return list(readings)
    whole = [one for one in readings if inside_out(one.coordinates, one.box_format.layout).mean() <= 0.02]
    by_shape = {one.score_position: layout_by_shape(one.coordinates) for one in whole}
    shaped = [one for one in whole if one.presumed or by_shape[one.score_position] in (None, one.box_format.layout)]
    misfits = [misfit(one) for one in shaped]
    fitting = [one for one, share in zip(shaped, misfits, strict=True) if share <= min(misfits) + _MANY_MISFITS]
    return fitting or [next(one for one in readings if one.box_format.layout != "xyxy" or one is readings[-1])]


def settle_boxes(
    truths: Sequence[Side], predictions: Sequence[Side], placement: Placement
) -> tuple[Side, Side, list[Finding]]:
    pairs = list(product(_possible(truths), _possible(predictions)))
    placement.refuse_lacking_sizes(*pairs[0])
    best, reason = pairs[0], "no other reading fits their shapes"
    if len(pairs) > 1:
        best, reason = _by_overlap(pairs, Sample(placement))
    findings = []
    for side, readings, flag in ((best[0], truths, "truth_boxes"), (best[1], predictions, "boxes")):
        if len(readings) > 1 and not side.presumed:
            message = f"Read {side.name} as with {_options(side, readings, flag)}, since {reason}."
            findings.append(note("box-format-inferred", message, name=side.name, how=_options(side, readings, flag)))
    return *best, findings


def _options(side: Side, readings: Sequence[Side], flag: str) -> str:
    typed = [option(flag, str(side.box_format))] if len({one.box_format for one in readings}) > 1 else []
    if len({one.score_position for one in readings}) > 1:
        typed.append(option("score_position", side.score_position))
    return " ".join(typed)


def _by_overlap(pairs: list[tuple[Side, Side]], sample: Sample) -> tuple[tuple[Side, Side], str]:
    overlaps = [sample.pairs(*pair) for pair in pairs]
    found = [set(one.first.tolist()) for one in overlaps]
    usual = [place for place, pair in enumerate(pairs) if pair[0].presumed and pair[1].presumed]

    def merit(place: int) -> tuple[int, bool, float, bool]:
        closeness = round(float(overlaps[place].iou.sum()), 6)
        return len(found[place]), place in usual, closeness, pairs[place][0].box_format.layout == "xywh"

    best = max(range(len(pairs)), key=merit)

    def beats(rival: int) -> bool:
        gained, lost = len(found[best] - found[rival]), len(found[rival] - found[best])
        # With the score taken for a coordinate, no box lies on an object but by chance.
        scrambled = pairs[best][1].score_position != pairs[rival][1].score_position and not found[rival]
        return overwhelms(gained, lost) or (scrambled and gained > 0)

    truth, predictions = pairs[best]
    rivals = [place for place in range(len(pairs)) if place != best]
    if best in usual or all(map(beats, rivals)):
        closest = max(len(found[rival]) for rival in rivals)
        reason = (
            f"predictions then lie on {counted(len(found[best]), 'object')} of a sample, and otherwise on {closest:,} "
            "at most"
        )
        return pairs[best], reason
    if not found[best] and len(truth.label) > _ENOUGH_OBJECTS < len(predictions.label):
        raise InputError(
            f"{predictions.name}: however its boxes are laid out, none lies on an object. If its lines are not a "
            f"class, a score and a box, name their columns, as in {option('columns', 'x1,y1,x2,y2,score,class')}; "
            f"otherwise give {option('boxes')}."
        )
    open_sides = [
        (side.name, typed)
        for side, place, flag in ((truth, 0, "truth_boxes"), (predictions, 1, "boxes"))
        if (typed := _options(side, [pair[place] for pair in pairs], flag))
    ]
    raise InputError(
        f"{' and '.join(name for name, _ in open_sides)}: the files do not say how their boxes are laid out "
        "(xyxy, xywh or cxcywh), and the numbers do not settle it. "
        f"Say which; the likeliest is {' '.join(typed for _, typed in open_sides)}."
    )


def settle_numbering(
    truth: Side, predictions: Side, placement: Placement, options: ReadingOptions
) -> tuple[Side, list[Finding]]:
    """Ultralytics' releases number the classes in predictions.json from 0, from 1, or as COCO's files do."""
    numbers = predictions.classes.ids or []
    if not (truth.counts_from_zero or options.names is not None):
        return predictions, []
    by_file_name = any(predictions.images.names) or any(isinstance(key, str) for key in predictions.images.ids)
    from_list = truth.counts_from_zero or by_file_name or not truth.has_image_ids
    is_open = predictions.may_count_from_one and from_list and options.class_offset is None
    if not is_open or not numbers or not all(isinstance(number, int) for number in numbers):
        return predictions, []
    listed = options.names or (truth.classes.ids if truth.classes.names else None)
    if listed is not None and 0 not in listed:
        return predictions, []
    given = [int(number) for number in numbers]
    ways = {"from 0": given, "from 1": [number - 1 for number in given]}
    # COCO's first eleven ids have no gap.
    if listed is not None and len(listed) == len(COCO_IDS) and set(given) <= set(COCO_IDS) and max(given) > 11:
        ways["as in COCO's files"] = [COCO_IDS.index(number) for number in given]
    possible = {
        way: replace(predictions, classes=Classes(ids, None))
        for way, ids in ways.items()
        if min(ids) >= 0 and (listed is None or set(ids) <= set(listed))
    }
    if not possible:
        return predictions, []
    best, reason = next(iter(possible)), f"they run from {min(given)} to {max(given)}"
    if len(possible) > 1 and is_single_class(truth, predictions, Sample(placement)):
        best, reason = "from 1" if given == [1] else best, "a single class is mostly the first"
    elif len(possible) > 1:
        pairs = Sample(placement).pairs(truth, predictions)
        true, said = truth.label[pairs.first], predictions.label[pairs.second]
        right = {way: join_classes(truth, side, options).agrees(true, said) for way, side in possible.items()}
        best = max(right, key=lambda way: right[way].sum())
        rivals = [right[way] for way in right if way != best]
        if not all(overwhelms((right[best] & ~rival).sum(), (rival & ~right[best]).sum()) for rival in rivals):
            likely = option("class_offset", -(best != "from 0"))
            raise InputError(
                f"{predictions.name}: its classes may be numbered from 0 or from 1, as Ultralytics' releases differ, "
                f"and the boxes do not settle it. Give {option('class_offset', 0)} or {option('class_offset', -1)}; "
                f"the likelier is {likely}."
            )
        reason = f"{right[best].sum():,} of {counted(len(right[best]), 'object')} in a sample then get their own class"
    same = "" if best.startswith("as") else f", as with {option('class_offset', -(best == 'from 1'))}"
    message = f"Took the classes in {predictions.name} to be numbered {best}{same}, since {reason}."
    return possible[best], [
        note(
            "class-numbering-inferred",
            message,
            name=predictions.name,
            how=option("class_offset") if best.startswith("as") else option("class_offset", -(best == "from 1")),
        )
    ]
