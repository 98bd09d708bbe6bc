"""Checks that two detectors were evaluated on the same images, under the same rules."""

from collections.abc import Mapping

import numpy as np

from hitmiss.core.arrays import Array
from hitmiss.core.errors import option
from hitmiss.core.wording import listing
from hitmiss.tasks.detection.evaluation import DetectionEvaluation


def _object_rows(evaluation: DetectionEvaluation, places: Mapping[str, int]) -> tuple[Array, Array]:
    """All that describes each object, and an order that depends on nothing else."""
    objects = evaluation.dataset.objects
    labels = np.array([places.get(name, -1) for name in evaluation.classes])[objects.label]
    rows = np.column_stack([objects.image, labels, objects.flags, objects.boxes.xyxy()])
    return rows, np.lexsort(rows.round(3).T[::-1])


def objects_in_baseline(new: DetectionEvaluation, old: DetectionEvaluation) -> Array:
    """For each object, its row in a paired baseline."""
    order, old_order = (_object_rows(evaluation, new.class_places)[1] for evaluation in (new, old))
    return np.asarray(old_order[np.argsort(order)])


def difference(new: DetectionEvaluation, old: DetectionEvaluation) -> str:
    if new.dataset.geometry.name != old.dataset.geometry.name:
        kinds = f"{new.dataset.geometry} and {old.dataset.geometry}"
        return f"they match different shapes ({kinds}); give both the same {option('geometry')}"
    if new.protocol[1:] != old.protocol[1:]:
        names = f"{new.protocol.name} and {old.protocol.name}"
        return f"their protocols' rules differ ({names}); explain() shows what that does"
    ours, theirs = new.dataset, old.dataset
    if list(ours.images.ids) != list(theirs.images.ids):
        return (
            f"their images differ ({listing(sorted(set(ours.images.ids) ^ set(theirs.images.ids), key=str), 3)} are in "
            "only one; list every image in the truth, also those without objects)"
        )
    if not np.array_equal(new.groups, old.groups):  # type: ignore[arg-type]
        return "their groups differ"
    places = {name: place for place, name in enumerate(ours.classes)}
    columns = [(one.image, one.label, one.boxes.values, one.flags) for one in (ours.objects, theirs.objects)]
    same_order = all(map(np.array_equal, *columns))
    if same_order and all(
        ours.classes[label] == theirs.classes[label] for label in np.unique(ours.objects.label).tolist()
    ):
        return ""
    first, second = (rows[order] for rows, order in (_object_rows(new, places), _object_rows(old, places)))
    if first.shape == second.shape and np.allclose(first, second, rtol=0, atol=1e-6):
        return ""
    if same_order:
        return f"their classes have other names ({listing(ours.classes, 3)} against {listing(theirs.classes, 3)})"
    return "their truth differs"
