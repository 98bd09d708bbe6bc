"""Checks that two results are about the same rows or images, under the same rules."""

import numpy as np

from hitmiss.analysis.uncertainty.classifier_replicates import Classified
from hitmiss.classifiers.multilabel import MultilabelResult
from hitmiss.classifiers.rows import ClassifierResult
from hitmiss.core.arrays import Array
from hitmiss.core.errors import InputError
from hitmiss.core.result import Result
from hitmiss.core.wording import listing
from hitmiss.detectors.result import DetectionResult


def in_same_order(new: Result, old: Result) -> Result:
    """The baseline, with its rows in the order of `new` if both have the same ids."""
    if not (isinstance(new, ClassifierResult) and isinstance(old, ClassifierResult)) or new._ids is None:
        return old
    own, theirs = new._id_keys(), old._id_keys()
    if own == theirs:
        return old
    places = {key: place for place, key in enumerate(theirs)}
    if not len(own) == len(theirs) == len(places) or set(own) != places.keys():
        return old
    return old._subset(np.array([places[key] for key in own], np.int32))._with(old._input_findings)


def check_paired(new: Result, old: Result) -> None:
    if not isinstance(old, Result) or new.task != old.task:
        raise InputError(
            f"A {new.task} result can only be compared with another, not with "
            f"{getattr(old, 'task', type(old).__name__)}."
        )
    if isinstance(new, DetectionResult) and isinstance(old, DetectionResult):
        problem, unit = _detectors_differ(new, old), "images"
    else:
        assert isinstance(new, Classified)
        assert isinstance(old, Classified)
        problem, unit = _classifiers_differ(new, old), "rows, in the same order"
    if problem:
        raise InputError(
            f"The results cannot be compared: {problem}. "
            f"A paired test needs both models evaluated alike, on the same {unit}."
        )


def _classifiers_differ(new: Classified, old: Classified) -> str:
    own, theirs = new._rows, old._rows
    if own.count_of_rows != theirs.count_of_rows:
        return f"one has {own.count_of_rows:,} rows and the baseline {theirs.count_of_rows:,}"
    if (new._was_sorted and old._ids is None) or (old._was_sorted and new._ids is None):
        return "a tally has put the rows of one in the order of their ids, and the other has no ids"
    if new.task == "binary" and new._labels[1] != old._labels[1] and {new._labels[1], old._labels[1]} != {"1", "True"}:
        return "their positive labels differ"
    places = {name: place for place, name in enumerate(new._labels)}
    order = np.arange(2) if new.task == "binary" else np.array([places.get(name, -1) for name in old._labels])
    if isinstance(new, MultilabelResult) or isinstance(old, MultilabelResult):
        if set(new._labels) != set(old._labels):
            return f"their labels differ ({listing(sorted(set(new._labels) ^ set(old._labels)))})"
        assert isinstance(new, MultilabelResult)
        assert isinstance(old, MultilabelResult)
        differing = (new._truth[:, order] != old._truth).any(axis=1)
    else:
        differing = new._true_classes != order[old._true_classes]
    if np.any(differing):
        return f"their truth differs, first in row {int(np.argmax(differing))} (counting from 0)"
    groups = [None if rows.groups is None else rows.groups.codes for rows in (own, theirs)]
    if new._ids is not None and old._ids is not None and new._id_keys() != old._id_keys():
        return "their ids differ"
    for name, (a, b) in (("weights", (own.weights, theirs.weights)), ("groups", groups)):
        if (a is None) != (b is None) or (a is not None and b is not None and not np.array_equal(a, b)):
            return f"their {name} differ"
    return ""


def _sorted_objects(result: DetectionResult, places: dict[str, int]) -> Array:
    objects = result._dataset.objects
    labels = np.array([places.get(name, -1) for name in result._names])[objects.label]
    rows = np.column_stack([objects.image, labels, objects.flags, objects.boxes.xyxy()])
    return np.asarray(rows[np.lexsort(rows.round(3).T[::-1])])


def _detectors_differ(new: DetectionResult, old: DetectionResult) -> str:
    if new._protocol[1:] != old._protocol[1:]:
        return f"their protocols' rules differ ({new.protocol} and {old.protocol}); explain() shows what that does"
    own, theirs = new._dataset, old._dataset
    if list(own.images.ids) != list(theirs.images.ids):
        return (
            f"their images differ ({listing(sorted(set(own.images.ids) ^ set(theirs.images.ids), key=str), 3)} are in "
            "only one; list every image in the truth, also those without objects)"
        )
    places = {name: place for place, name in enumerate(own.classes)}
    columns = [(one.image, one.label, one.boxes.values, one.flags) for one in (own.objects, theirs.objects)]
    same_order = all(map(np.array_equal, *columns))
    if same_order and all(
        own.classes[label] == theirs.classes[label] for label in np.unique(own.objects.label).tolist()
    ):
        return ""
    first, second = (_sorted_objects(result, places) for result in (new, old))
    if first.shape == second.shape and np.allclose(first, second, rtol=0, atol=1e-6):
        return ""
    if same_order:
        return f"their classes have other names ({listing(own.classes, 3)} against {listing(theirs.classes, 3)})"
    return "their truth differs"
