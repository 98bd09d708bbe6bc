"""Finds each predicted image among the truth's: by file name where both have one, else by id."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hitmiss.core.arrays import Array, Floats, Rows
from hitmiss.core.errors import InputError, option
from hitmiss.core.findings import Finding, doubt, note
from hitmiss.core.image_names import AMBIGUOUS, TILE, UNKNOWN, as_number, places_by_name
from hitmiss.core.keys import natural_order
from hitmiss.core.wording import counted, heading_key, listing, quoted
from hitmiss.readers.detection_options import ReadingOptions
from hitmiss.readers.side import Side
from hitmiss.tasks.detection.dataset import Images

# Fields, as `heading_key` spells them, within each of which frames and files are often numbered anew.
SOURCES = frozenset(
    source + suffix for source in "video sequence clip camera cam scene folder".split() for suffix in ("", "id", "name")
)


class ImageJoin(NamedTuple):
    """`images` are in the order that decides ties. Each side's images have a place there, or -1."""

    images: Images
    truth_places: Rows
    prediction_places: Rows
    findings: list[Finding]


def _attempts(truth: Side, predictions: Side) -> Iterator[list[int]]:
    """Each way to join, the surest first."""
    predicted, true = predictions.images, truth.images
    has_names, truth_has_names = any(predicted.names), any(true.names)
    ids = {key: place for place, key in enumerate(true.ids)}
    by_id = [ids.get(key, UNKNOWN) for key in predicted.ids]
    if (not truth.has_image_ids and not has_names) or (
        predictions.has_image_ids and not (has_names and truth_has_names)
    ):
        yield by_id
    wanted = [name or key for name, key in zip(predicted.names, predicted.ids, strict=True)]
    # An annotation file's own name is surer than the name inside it, which goes stale when files are renamed.
    known = [] if truth.has_image_ids and truth_has_names else [true.ids]
    for spell in (str, str.casefold):
        for names in (*known, true.names):
            yield places_by_name(wanted, names, spell)
    # Two whole data sets each number their images in their own way.
    if not (has_names and truth_has_names and predictions.lists_images and truth.has_image_ids):
        yield by_id
    # Ultralytics writes the stem 000139 as the number 139.
    numbers = [key if isinstance(key, int) and predictions.has_image_ids else None for key in predicted.ids]
    for names in (*known, true.names):
        yield places_by_name(numbers, names, as_number)
    # It saves the predictions for cam0/x.jpg as cam0_x.txt.
    paths = [file or name or key for file, name, key in zip(true.files, true.names, true.ids, strict=True)]
    yield places_by_name(wanted, paths, lambda tail: tail.replace("/", "_"))
    # CVAT calls a video's pictures frame_000000 and so on.
    yield places_by_name(numbers, true.names, lambda tail: as_number(tail.removeprefix("frame_")))


def _best_places(truth: Side, predictions: Side, used: Rows) -> Rows:
    best, most = np.empty(0, np.int32), -1
    for attempt in _attempts(truth, predictions):
        places = np.array(attempt, np.int32)
        if (matched := int(np.count_nonzero(places[used] >= 0))) > most:
            best, most = places, matched
        elif not most and (places[used] == AMBIGUOUS).any():
            best = places
        if most == min(len(used), len(truth.images.ids)):
            break
    return best


def with_image_offset(predictions: Side, offset: int) -> Side:
    ids = predictions.images.ids
    if not all(isinstance(key, int) for key in ids):
        raise InputError(f"{option('image_offset')} is added to numbers, but {predictions.name} names its images.")
    images = predictions.images._replace(ids=[int(key) + offset for key in ids], names=[None] * len(ids))
    return replace(predictions, images=images, has_image_ids=True, numbers_frames=False)


def join_images(truth: Side, predictions: Side, options: ReadingOptions, box_counts: Array | None = None) -> ImageJoin:
    """`box_counts` has the predictions on each image, if that side holds only some of them."""
    is_used = np.zeros(len(predictions.images.ids), bool)
    is_used[predictions.image] = True
    used = np.flatnonzero(is_used).astype(np.int32)
    places, images, findings = _best_places(truth, predictions, used), truth.images, []
    _refuse_unclear(truth, predictions, places, used)
    _refuse_other_source(truth, predictions, places, used)
    if len(unknown := used[places[used] < 0]):
        if options.unknown_images == "error" or (len(unknown) == len(used) > 1 and options.unknown_images == "ignore"):
            raise _unknown_images(truth, predictions, unknown, len(used))
        counts = np.bincount(predictions.image) if box_counts is None else box_counts
        left = (
            f"{counted(int(counts[unknown].sum()), 'prediction')} on "
            f"{counted(len(unknown), 'image')} not in {truth.name}"
        )
        if options.unknown_images == "background":
            places[unknown] = np.arange(len(unknown)) + len(images.ids)
            images = Images.joined([images, predictions.images.take(unknown.tolist())])
            say = doubt if len(unknown) == len(used) else note
            findings.append(
                say(
                    "unknown-images",
                    f"Counted as false positives on background: {left}.",
                    "background",
                    count=len(unknown),
                    name=truth.name,
                )
            )
        else:
            findings.append(note("unknown-images", f"Left out: {left}.", count=len(unknown), name=truth.name))
    sizes, known = images.sizes.copy(), np.flatnonzero(places >= 0)
    findings += _other_sizes(predictions, known, sizes[places[known]])
    known = known[np.isnan(sizes[places[known], 0])]
    sizes[places[known]] = predictions.images.sizes[known]
    order = natural_order(images.ids)
    # The last entry takes the images that have no place.
    ranks = np.full(len(order) + 1, UNKNOWN, np.int32)
    ranks[order] = np.arange(len(order))
    ordered = images._replace(sizes=sizes).take(order)
    return ImageJoin(ordered, ranks[: len(truth.images.ids)], ranks[np.maximum(places, UNKNOWN)], findings)


def _other_sizes(predictions: Side, known: Array, true_sizes: Floats) -> list[Finding]:
    sizes = predictions.images.sizes[known]
    differs = (np.abs(sizes - true_sizes) > 1).any(axis=1)
    if predictions.box_format.relative or not differs.any():
        return []
    first = int(differs.argmax())
    given, true = ("{:g} by {:g}".format(*one[first]) for one in (sizes, true_sizes))
    message = (
        f"In {predictions.name}, {counted(int(differs.sum()), 'image')} have another size than in the truth: "
        f"{quoted(predictions.images.title(int(known[first])))} is {given}, and not {true}. "
        "Scale the boxes to the truth's pixels."
    )
    return [
        doubt(
            "box-scale",
            message,
            "sizes",
            name=predictions.name,
            count=int(differs.sum()),
            image=quoted(predictions.images.title(int(known[first]))),
        )
    ]


def _refuse_unclear(truth: Side, predictions: Side, places: Rows, used: Rows) -> None:
    if len(unclear := used[places[used] == AMBIGUOUS]):
        raise InputError(
            f"{_first_record(predictions, unclear[0])}: more than one image in {truth.name} is called "
            f"{quoted(predictions.images.title(unclear[0]))}. Name the images with their folders, or by id."
        )
    matched = used[places[used] >= 0]
    if len(matched) and (uses := np.bincount(places[matched])).max() > 1:
        titles = [predictions.images.title(place) for place in matched[places[matched] == uses.argmax()]]
        raise InputError(
            f"{predictions.name}: the images {listing(titles)} all stand for "
            f"{quoted(truth.images.title(int(uses.argmax())))} in {truth.name}. Keep one of them."
        )


def _refuse_other_source(truth: Side, predictions: Side, places: Rows, used: Rows) -> None:
    true, predicted = truth.images.fields, predictions.images.fields
    shared = [key for key in predicted[0] if heading_key(str(key)) in SOURCES] if len(used) else []
    for key in shared:
        known = {str(fields[key]) for fields in true if key in fields} - {""}
        for place in used[places[used] >= 0].tolist():
            if len({str(predicted[place].get(key)), str(true[places[place]].get(key))} & known) > 1:
                raise InputError(
                    f"{_first_record(predictions, place)}: the image {quoted(predictions.images.title(place))} has "
                    f"another {quoted(key)} than in {truth.name}. On both sides, give each image a name of its own."
                )


def _first_record(side: Side, image: int) -> str:
    return side.locate(int((side.image == image).argmax()))


def _fits_shifted(predicted: Images, true: Images, step: int) -> bool:
    known = set(true.ids)
    return len(predicted.ids) > 1 and all(isinstance(key, int) and key + step in known for key in predicted.ids)


def _unknown_images(truth: Side, predictions: Side, unknown: Rows, total: int) -> InputError:
    true, predicted = truth.images, predictions.images
    kind = "numbers" if all(isinstance(key, int) for key in true.ids) else "texts"
    known = f"ids are {kind} ({listing(true.ids, 3)})" if truth.has_image_ids else f"images are {listing(true.ids, 3)}"
    if truth.has_image_ids and any(true.names):
        known += f" and whose files are {listing(filter(None, true.names), 2)}"
    fix = f"Leave them out with {option('unknown_images', 'ignore')}"
    background = option("unknown_images", "background")
    fix += "." if truth.lists_images else f", or, if they have no objects, count them with {background}."
    if len(true.ids) == 1 and not truth.lists_images and not truth.has_image_ids:
        fix = (
            fix * (len(unknown) < total)
            + f" If the truth is a file of rows about many images, name its columns with {option('truth_columns')}."
        )
    elif TILE.search(str(predicted.title(unknown[0]))):
        fix = "Such names are those of tiles. Merge their predictions into whole images first, as DOTA's devkit does."
    elif step := next((one for one in (-1, 1) if _fits_shifted(predicted, true, one)), 0):
        fix = f"If the two sides count their images from different numbers, give {option('image_offset', step)}. {fix}"
    elif len(unknown) == total > 1:
        fix = "Check that both sides are of the same images, under the same names."
    noun = "image_id" if predictions.has_image_ids and not predicted.names[unknown[0]] else "image"
    others = f" ({listing(map(predicted.title, unknown.tolist()), 4)})" if len(unknown) > 1 else ""
    return InputError(
        f"{_first_record(predictions, unknown[0])}: "
        f"{noun} {quoted(predicted.title(unknown[0]))} is not in {truth.name}, whose "
        f"{known}. {len(unknown):,} of {counted(total, 'image')} {'is' if len(unknown) == 1 else 'are'} "
        f"affected{others}. {fix}"
    )
