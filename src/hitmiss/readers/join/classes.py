"""Finds each predicted class among the truth's: by name where both have names, else by number."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from hitmiss.core.arrays import Mask, Rows
from hitmiss.core.errors import InputError, option
from hitmiss.core.findings import Finding, doubt, note
from hitmiss.core.keys import Key, natural_order
from hitmiss.core.wording import folded, listing, quoted
from hitmiss.readers.detection_options import ReadingOptions
from hitmiss.readers.side import Classes, Side

_MOST_CLASSES = 100_000
_NUMBER_ADDED = re.compile(r" \(\d+\)$")


class ClassJoin(NamedTuple):
    """The truth's classes come first in `names`, then those that only the predictions have."""

    names: tuple[str, ...]
    truth_count: int
    truth_places: Rows
    prediction_places: Rows
    findings: list[Finding]

    def agrees(self, true: Rows, predicted: Rows) -> Mask:
        """Whether labels of the truth and of the predictions, side by side, are one class."""
        return np.asarray(self.truth_places[true] == self.prediction_places[predicted])


def _spelling(name: str) -> str:
    return re.sub(r"[_-]", "", folded(name)) or name


def has_letter_in_both_cases(names: Collection[Key]) -> bool:
    letters = {name for name in names if isinstance(name, str) and len(name) == 1}
    return len(set(map(str.casefold, letters))) < len(letters)


def _with_names(classes: Classes, names: Mapping[Key, str] | None) -> Classes:
    if names is None or classes.names is not None or classes.ids is None:
        return classes
    return Classes(classes.ids, [names.get(key, str(key)) for key in classes.ids])


def _shifted(predictions: Side, offset: int) -> Classes:
    ids, names = predictions.classes
    if not offset or not len(predictions.label):
        return predictions.classes
    if ids is None or not all(isinstance(key, int) for key in ids):
        raise InputError(
            f"{option('class_offset')} is added to class numbers, but {predictions.name} has names. Leave it out."
        )
    shifted: list[Key] = [int(key) + offset for key in ids]
    return _with_names(Classes(shifted, None), None if names is None else dict(zip(ids, names, strict=True)))


def _truth_classes(truth: Side, options: ReadingOptions) -> tuple[Classes, Rows, list[Finding]]:
    """In the order of their numbers, or else of their names; and where each of the side's own has gone."""
    ids, names = truth.classes
    if names is None and options.names is not None:
        for code, key in enumerate(ids or ()):
            if key not in options.names and (truth.label == code).any():
                raise InputError(
                    f"{truth.locate(int((truth.label == code).argmax()))}: class {quoted(key)} is not among the "
                    f"{len(options.names)} of {option('names')}, whose numbers are {listing(options.names, 3)}."
                )
    keys, findings = list(ids if ids is not None else names or ()), []
    if ids is None:
        first: dict[str, Key] = {}
        # "a" and "A" really are two classes when the task is to read letters.
        keys = [key if len(str(key)) == 1 else first.setdefault(folded(str(key)), key) for key in keys]
        if alike := [name for name, key in zip(names or (), keys, strict=True) if name != key]:
            message = (
                f"In {truth.name}, {listing(alike)} differ from another class only in case or spacing, and count as it."
            )
            findings.append(doubt("similar-labels", message, "truth", name=truth.name, names=listing(alike)))
    distinct = list(dict.fromkeys([*keys, *(options.names or () if names is None else ())]))
    ordered = [distinct[place] for place in natural_order(distinct)]
    places = {key: place for place, key in enumerate(ordered)}
    side_names = None if names is None or ids is None else dict(zip(ids, names, strict=True))
    classes = (
        Classes(None, list(map(str, ordered)))
        if ids is None
        else _with_names(Classes(ordered, None), side_names or options.names)
    )
    return classes, np.array([places[key] for key in keys], np.int32), findings


def join_classes(truth: Side, predictions: Side, options: ReadingOptions, is_whole: bool = True) -> ClassJoin:
    for side in (truth, predictions):
        if len(side.classes.keys) > _MOST_CLASSES:
            raise InputError(
                f"{side.name} has {len(side.classes.keys):,} classes, and hitmiss takes at most {_MOST_CLASSES:,}. "
                "Are those ids of images or boxes in place of classes?"
            )
    true, truth_places, findings = _truth_classes(truth, options)
    has_objects = np.bincount(truth_places[truth.is_class_used], minlength=len(true.keys)) > 0
    predicted = _shifted(predictions, options.class_offset or 0)
    if (
        predicted.names is None
        and predicted.ids
        and not set(predicted.ids) <= set(true.ids or ())
        and isinstance(predicted.ids[0], str)
    ):
        predicted = Classes(None, [str(key) for key in predicted.ids])
    if options.names is not None and predicted.names is not None and truth.classes.names is not None:
        findings.append(
            note("option-unused", f"Both sides name their classes, so {option('names')} has no effect.", "names")
        )
    predicted = _with_names(predicted, options.names)
    names = [str(key) for key in true.keys]
    if predicted.names is not None and true.names is not None:
        places = _by_name(predicted.names, true.names, has_objects, findings)
    elif predicted.ids is not None and true.ids is not None:
        by_id = {key: place for place, key in enumerate(true.ids)}
        places = [by_id.get(key, -1) for key in predicted.ids]
        for place, name in zip(places, predicted.names or (), strict=False):
            names[place : place + 1] = [name] if place >= 0 else []
    else:
        # Names such as "3" are numbers too.
        places = _by_name([str(key) for key in predicted.keys], names, has_objects, findings)
    is_disjoint = is_whole and len(predictions.label) and len(truth.label) and max(places) < 0
    if is_disjoint and (
        predicted.ids is None or true.ids is None or (predicted.names and true.names and not options.names)
    ):
        _refuse_disjoint(truth, predictions, true, predicted)
    truth_count, taken = len(names), set(names)
    for code in natural_order(predicted.ids or predicted.keys):
        if places[code] < 0:
            name = str(predicted.keys[code])
            places[code] = len(names)
            names.append(f"{name} (predicted)" if name in taken else name)
    return ClassJoin(tuple(names), truth_count, truth_places, np.array(places, np.int32), findings)


def _shared_names(wanted: Sequence[str], known: Sequence[str], has_objects: Mask) -> dict[str, int]:
    """Readers tell classes of one name apart as `fish (0)` and `fish (1)`. The name means the one with objects."""
    groups: dict[str, list[int]] = {}
    for place, name in enumerate(known):
        groups.setdefault(_NUMBER_ADDED.sub("", name), []).append(place)
    bare_names = [_NUMBER_ADDED.sub("", name) for name in wanted]
    places, uses = {}, Counter(bare_names)
    for name, bare in zip(wanted, bare_names, strict=True):
        group = groups.get(bare, [])
        used = [place for place in group if has_objects[place]] or group[:1]
        if len(used) > 1 and name == bare and name not in known:
            raise InputError(
                f"The predicted class {quoted(name)} may be any of the truth's {listing(known[one] for one in used)}. "
                "Give each class a name of its own."
            )
        if len(used) == 1 and max(len(group), uses[bare]) > 1 and bare in (name, known[used[0]]):
            places[name] = used[0]
    return places


def _by_name(wanted: Sequence[str], known: Sequence[str], has_objects: Mask, findings: list[Finding]) -> list[int]:
    exact = {name: place for place, name in enumerate(known)} | _shared_names(wanted, known, has_objects)
    alike: dict[str, int] = {}
    for place, name in enumerate(known):
        alike[_spelling(name)] = -1 if _spelling(name) in alike else place
    if has_letter_in_both_cases(wanted) or has_letter_in_both_cases(known):
        alike = {spelling: place for spelling, place in alike.items() if len(spelling) > 1}
    places = [exact.get(name, alike.get(_spelling(name), -1)) for name in wanted]
    if pairs := [
        (name, known[place]) for name, place in zip(wanted, places, strict=True) if place >= 0 and name not in exact
    ]:
        shown = ", ".join(f"{quoted(name)} as {quoted(other)}" for name, other in pairs[:3])
        more = f" and {len(pairs) - 3} more" if len(pairs) > 3 else ""
        findings.append(
            note(
                "similar-labels",
                f"Took predicted classes that differ only in case or spacing: {shown}{more}.",
                "predicted",
                names=listing(name for name, _ in pairs),
            )
        )
    return places


def _refuse_disjoint(truth: Side, predictions: Side, true: Classes, predicted: Classes) -> None:
    summary = (
        f"{truth.name} has the classes {listing(true.keys, 4)}, but {predictions.name} has "
        f"{listing(sorted(predicted.keys, key=str), 4)}"
    )
    if predicted.names is None or true.names is None:
        raise InputError(
            f"{summary}. Name the numbers with {option('names')}: a file with a name on each line, or coco80."
        )
    if len(predicted.keys) > 1 and len(true.keys) > 1:
        raise InputError(f"{summary}, and no name is on both sides. Use the same names, or check {option('names')}.")
