"""Findings about how a protocol's rules bear on one data set."""

from collections.abc import Iterator, Sequence

import numpy as np

from hitmiss.core.arrays import Mask
from hitmiss.core.errors import option
from hitmiss.core.findings import Finding, doubt, note, undefined
from hitmiss.core.wording import counted, listing
from hitmiss.metrics.metric import Counts
from hitmiss.tasks.detection.accumulation import Totals, accumulate, mean_of_defined
from hitmiss.tasks.detection.dataset import DIFFICULT, IGNORE, Census, Dataset
from hitmiss.tasks.detection.matching import Matches, match
from hitmiss.tasks.detection.protocols import SIZE_RANGES, Protocol

# The smallest change in mAP that is worth a finding.
NOTICEABLE = 0.001


def doubts(dataset: Dataset, protocol: Protocol, matches: Matches, totals: Totals) -> Iterator[Finding]:
    lowest, highest = mean_of_defined(totals.tie_bounds.mean(axis=2).T)
    if highest - lowest > NOTICEABLE and protocol.headline != "cpm":
        yield (doubt if protocol.headline == "map" else note)(
            "tied-scores",
            f"Hits and false alarms share scores, and their order can put mAP anywhere from {lowest:.4g} to "
            f"{highest:.4g}. Ties go by {'image id, then by ' * (dataset.ties == 'image')}position in the "
            "input. Save scores with more digits.",
            lowest=lowest,
            highest=highest,
        )
    if protocol.headline == "map" and len(matches.ranks) and (most := int(matches.ranks.max()) + 1) > matches.cap:
        yield from _cap_reached(dataset, protocol, matches, totals, most)


def _cap_reached(
    dataset: Dataset, protocol: Protocol, matches: Matches, totals: Totals, most: int
) -> Iterator[Finding]:
    dropped = matches.ranks >= matches.cap
    if not any((dropped & (lanes.claims[:, 0] > 0)).any() for lanes in matches.lanes):
        return
    any_size = np.ascontiguousarray(totals.positives[:, :1]), protocol._replace(size_ranges=False)
    uncapped = accumulate(matches._replace(cap=most), dataset.ranked[0], *any_size)
    now, without_cap = (mean_of_defined(some.ap[:, 0].mean(axis=1)) for some in (totals, uncapped))
    if abs(without_cap - now) > NOTICEABLE:
        scope = "image and class" if protocol.cap_per == "class" else "image"
        images = int(np.count_nonzero(np.bincount(dataset.predictions.image[dropped])))
        yield doubt(
            "cap-reached",
            f"Only the best {matches.cap:,} predictions per {scope} count, which drops {dropped.sum():,} in "
            f"{counted(images, 'image')}, hits among them. With {option('max_detections', most)}, "
            f"mAP is {without_cap:.4f}.",
            cap=matches.cap,
            count=int(dropped.sum()),
            how=option("max_detections", most),
            mended=without_cap,
        )


def explanations(dataset: Dataset, protocol: Protocol, totals: Totals, census: Census) -> Iterator[Finding]:
    empty, predicted = totals.positives[:, 0] == 0, census.predictions

    def names(chosen: Mask) -> str:
        return listing(dataset.classes[index] for index in np.flatnonzero(chosen))

    if empty.all():
        yield undefined("The truth has no objects to find, so mAP is undefined.", "no-objects")
        return
    if not predicted.any():
        yield doubt("no-predictions", "There are no predictions at all, so mAP is 0.")
    if (stray := empty & (predicted > 0)).any():
        yield note(
            "class-without-objects",
            f"Left out of mAP: {counted(int(predicted[stray].sum()), 'prediction')} of "
            f"{counted(int(stray.sum()), 'class')} with no objects to find, whose AP is undefined ({names(stray)}).",
            count=int(predicted[stray].sum()),
            names=names(stray),
        )
    if (unused := empty & (predicted == 0)).any():
        yield undefined(
            f"AP is undefined, and left out of mAP, for classes with no objects to find: {names(unused)}.",
            "classes",
            names=names(unused),
        )
    if protocol.size_ranges and not dataset.in_pixels:
        yield undefined(
            "The boxes are fractions of images whose sizes are not all known, so AP and recall by object size are "
            f"undefined. Give {option('images')} or {option('image_size')}.",
            "unsized",
        )
    elif protocol.size_ranges and (
        sizes := [
            name
            for place, name in enumerate(SIZE_RANGES, 1)
            if not totals.positives[:, place].any() and name in dataset.geometry.sizes
        ]
    ):
        keys = ", ".join(f"{metric}_{size}" for size in sizes for metric in ("map", "mar"))
        yield undefined(
            f"There are no {' or '.join(sizes)} objects, so these are undefined: {keys}.", "sizes", keys=keys
        )
    if protocol.reference == "dota" and empty.any():
        yield note(
            "devkit-mean",
            f"DOTA's devkit also averages in a 0 for each listed class without objects ({names(empty)}), and so gives "
            f"{np.nansum(totals.ap[:, 0].mean(axis=1)) / len(empty):.4f}.",
            names=names(empty),
            mean=np.nansum(totals.ap[:, 0].mean(axis=1)) / len(empty),
        )
    if dataset.objects.boxes.measure == "probiou" and predicted.any():
        yield _by_area(dataset, protocol._replace(overlap="rectangle"), totals)
    if protocol.verified == "federated":
        yield from _federated(dataset, totals)
    idle = {
        name: bit for name, bit in (("ignore", IGNORE), ("difficult", DIFFICULT)) if getattr(protocol, name) == "count"
    }
    for name, bit in idle.items():
        if marked := int(census.flags[np.arange(len(census.flags)) & bit > 0].sum()):
            yield note(
                "flag-has-no-effect",
                f"The mark `{name}` on {counted(marked, 'object')} has no effect under {protocol.name}: "
                "such objects count like any other.",
                mark=name,
                count=marked,
                protocol=protocol.name,
            )


def _by_area(dataset: Dataset, protocol: Protocol, totals: Totals) -> Finding:
    by_area = accumulate(match(dataset, protocol), dataset.ranked[0], totals.positives, protocol)
    return note(
        "probiou",
        "ProbIoU is more lenient than overlap by area, so this mAP compares only with others by ProbIoU. By area "
        f"(the rule overlap=rectangle) it is {mean_of_defined(by_area.ap[:, 0].mean(axis=1)):.4f}.",
        by_area=mean_of_defined(by_area.ap[:, 0].mean(axis=1)),
    )


def _federated(dataset: Dataset, totals: Totals) -> Iterator[Finding]:
    if not dataset.is_federated:
        yield doubt(
            "no-negative-lists",
            "The images have no neg_category_ids, as LVIS' have, so every prediction of a class without objects in "
            "its image is dropped, and mAP is overstated.",
        )
    present = {
        dataset.frequencies.get(name)
        for name, count in zip(dataset.classes, totals.positives[:, 0], strict=True)
        if count
    }
    if keys := [f"map_{name}" for name in ("rare", "common", "frequent") if name[0] not in present]:
        yield undefined(
            f"No class with objects has that frequency, so these are undefined: {', '.join(keys)}.",
            "frequencies",
            keys=keys,
        )


def silent_classes(classes: Sequence[str], counts: Counts) -> list[Finding]:
    silent = [classes[index] for index in np.flatnonzero((counts.tp + counts.fp == 0) & (counts.fn > 0)).tolist()]
    message = f"Precision is undefined for classes with no prediction at the threshold: {listing(silent)}."
    return [undefined(message, "silent", names=listing(silent))] if silent else []


def unlisted_images(dataset: Dataset, is_used: bool) -> list[Finding]:
    """Some formats name only the images that have objects."""
    if dataset.lists_images or not np.diff(dataset.objects_by_image.starts).all():
        return []
    text = (
        "Every image has an object, and the truth's format need not list the others, but they count towards false "
        f"positives per image. If there are any, list them with {option('split')} or {option('images')}."
    )
    return [doubt("images-unlisted", text) if is_used else note("images-unlisted", text)]
