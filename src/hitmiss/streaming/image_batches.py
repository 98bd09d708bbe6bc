"""Some images' truth and predictions, matched on their own and combined later."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate as running_total
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np

from hitmiss.core.arrays import Array, Mask, Scores, common_type
from hitmiss.core.errors import InputError, option
from hitmiss.core.findings import note, repeats_found
from hitmiss.core.keys import Key, Keyed, merged
from hitmiss.core.thresholds import joined_scores
from hitmiss.core.wording import quoted
from hitmiss.readers.detection import fitted, join
from hitmiss.readers.detection_options import ReadingOptions
from hitmiss.readers.infer.diagnosis import diagnosed
from hitmiss.readers.join.classes import has_letter_in_both_cases
from hitmiss.readers.join.images import join_images
from hitmiss.readers.side import Classes, Side
from hitmiss.tasks.detection.dataset import Images
from hitmiss.tasks.detection.eligibility import cap_in_use, roles_of
from hitmiss.tasks.detection.evaluation import DetectionEvaluation, evaluate_dataset
from hitmiss.tasks.detection.geometry.boxes import BOX
from hitmiss.tasks.detection.geometry.rotated import ROTATED
from hitmiss.tasks.detection.geometry.shapes import Geometry, Outlines, Spent
from hitmiss.tasks.detection.matching import Lanes, Matches, Outcomes, match, match_at_one_iou
from hitmiss.tasks.detection.protocols import Protocol, for_geometry, usual_iou

# An image that is predicted again in another batch, in half precision, changes by less than this share.
_PREDICTION_NOISE = 0.1


class Matched(NamedTuple):
    """A batch's `Matches` in little memory: most predictions claim nothing, and ranks are small."""

    claimants: Array
    lanes: list[Lanes]
    outside: Array
    ranks: Array
    to_find: Mask
    usual: Outcomes | None  # for masks and keypoints, which are not kept and so cannot be matched again


class ImageBatch(NamedTuple):
    """Both sides have the same `images`. Unless `has_ids`, their ids are only their places."""

    truth: Side
    predictions: Side
    has_ids: bool
    repeats: int = 0
    repeats_differ: bool = False
    matched: Matched | None = None


def _place(name: str, ids: Sequence[Key], image: Array, row: int) -> str:
    return f"{name}, image {quoted(ids[image[row]])}, box {np.count_nonzero(image[:row] == image[row])}"


def on_images(side: Side, images: Images, image: Array, **changes: Any) -> Side:
    """Also makes the side fit for pickling. Repeats are counted over all batches, so a batch's own finding goes."""
    locate = partial(_place, side.name, images.ids, image)
    findings = tuple(one for one in changes.pop("findings", side.findings) if one.code != "repeated-ids")
    return replace(side, images=images, image=image, locate=locate, findings=findings, **changes)


def _narrow(values: Array) -> Array:
    """In the smallest type that loses nothing."""
    if values.dtype.kind != "f":
        return values.astype(np.min_scalar_type(values.max(initial=0)))
    with np.errstate(over="ignore"):
        single = values.astype(np.float32)
    return single if np.array_equal(single, values) else values


def matched(batch: ImageBatch, protocol: Protocol, options: ReadingOptions) -> ImageBatch:
    joined = join([batch.truth], [batch.predictions], options, is_whole=False)
    geometry, protocol = options.geometry, for_geometry(protocol, options.geometry)
    matches, keeps_shapes = match(joined.dataset, protocol), geometry.is_boxes or geometry.joined is not None
    claimants = np.flatnonzero(np.any([(claims[:, 0] | claims[:, 1]) > 0 for _, claims in matches.lanes], axis=0))
    usual = None if keeps_shapes else match_at_one_iou(joined.dataset, protocol, usual_iou(protocol))
    lanes = [Lanes(count, claims[claimants]) for count, claims in matches.lanes]
    truth, predictions = (
        on_images(
            side,
            side.images,
            _narrow(side.image),
            label=_narrow(side.label),
            coordinates=_narrow(side.coordinates),
            scores=None if side.scores is None else _narrow(side.scores),
            shapes=side.shapes if keeps_shapes or side.shapes is None else Spent(side.shapes.areas),
        )
        for side in (joined.truth, joined.predictions)
    )
    return batch._replace(
        truth=truth,
        predictions=predictions,
        matched=Matched(_narrow(claimants), lanes, matches.outside, _narrow(matches.ranks), matches.to_find, usual),
    )


def _labels_of(sides: Sequence[Side], kept: Mask | slice) -> tuple[Classes, Array]:
    if isinstance(kept, slice) and all(side.classes == sides[0].classes for side in sides):
        return sides[0].classes, np.concatenate([side.label for side in sides], dtype=np.int32)
    # Predictions may have a name beside each number, and the truth either of them.
    names = {
        key: name
        for side in sides
        if side.classes.ids
        for key, name in zip(side.classes.ids, side.classes.names or (), strict=False)
    }
    keys = [key for side in sides for key in side.classes.ids or side.classes.keys]
    offsets = running_total((len(side.classes.keys) for side in sides), initial=0)
    codes = np.concatenate([side.label + np.int32(offset) for side, offset in zip(sides, offsets, strict=False)])
    label = merged(Keyed(codes.astype(np.int32, copy=False), keys))
    label = label if isinstance(kept, slice) else label.take(kept)
    is_named = names and names.keys() >= set(label.values)
    return Classes(label.values, [names[key] for key in label.values]) if is_named else Classes.of(
        label.values
    ), label.codes


def _scores_of(sides: Sequence[Side]) -> Array:
    parts = [Scores(side.scores, side.score_type) for side in sides if side.scores is not None]
    return joined_scores(parts).astype(np.float64, copy=False)


def _joined(sides: Sequence[Side], images: Images, places: Array, geometry: Geometry) -> tuple[Side, Mask | slice]:
    """One side of all, and which of their rows it keeps. `places` is -1 for an image that is dropped."""
    starts = running_total((len(side.images.ids) for side in sides), initial=0)
    image = np.concatenate([places[start:].take(side.image) for side, start in zip(sides, starts, strict=False)])
    kept: Mask | slice = image >= 0 if places.min() < 0 else slice(None)
    classes, label = _labels_of(sides, kept)

    def column(name: str, absent: float, kind: type = np.float64) -> Array | None:
        parts = [getattr(side, name) for side in sides]
        if all(part is None for part in parts):
            return None
        filled: list[Array] = [
            np.full(len(side.label), absent, kind) if part is None else part
            for side, part in zip(sides, parts, strict=True)
        ]
        return np.asarray(np.concatenate(filled, dtype=kind)[kept])

    first = sides[0]
    columns = {
        "coordinates": column("coordinates", 0),
        "scores": None if first.scores is None else _scores_of(sides)[kept],
        "areas": column("areas", np.nan),
        "flags": column("flags", 0, np.uint8),
    }
    parts = [side.shapes for side in sides if side.shapes]
    shapes = (geometry.joined or Spent.joined)(parts).take(kept) if parts else None
    outlines = (
        Outlines.joined([side.outlines for side in sides if side.outlines]) if first.outlines and not parts else None
    )
    return on_images(
        first,
        images,
        image[kept],
        outlines=outlines if outlines is None or isinstance(kept, slice) else outlines.take(kept),
        classes=classes,
        box_format=next((side for side in sides if len(side.label)), first).box_format,
        findings=tuple({one.code: one for side in reversed(sides) for one in side.findings}.values()),
        label=label,
        shapes=shapes,
        score_type=common_type(side.score_type for side in sides if len(side.label)),
        **columns,
    ), kept


def _sums_by_image(side: Side) -> Array:
    """[image, 3]. Weighted by the scores, so that a weak prediction more or less changes little."""
    weights = np.ones(len(side.label)) if side.scores is None else np.nan_to_num(side.scores, posinf=0, neginf=0)
    classes = np.array([crc32(ascii(key).encode()) / 2**32 for key in side.classes.keys])
    places = np.nan_to_num(side.coordinates) @ np.array([1.0, 2, 3, 5])
    parts = (weights, weights * places, weights * classes[side.label])
    return np.column_stack([np.bincount(side.image, part, len(side.images.ids)) for part in parts])


def _repeats_differ(batches: Sequence[ImageBatch], origins: Array) -> bool:
    """`origins` has, for each image, the place at which its id first came."""
    truth, found = (
        np.concatenate([_sums_by_image(getattr(batch, side)) for batch in batches]) for side in ("truth", "predictions")
    )
    # No sampler pads by as many images as there are, so that is a second epoch, and any change in it counts.
    is_padding = 2 * np.count_nonzero(origins != np.arange(len(origins))) < len(origins)
    noise = _PREDICTION_NOISE if is_padding else 1e-6
    return not (np.allclose(truth, truth[origins]) and np.allclose(found, found[origins], rtol=noise, atol=noise))


def combined(batches: Sequence[ImageBatch], geometry: Geometry = BOX) -> tuple[ImageBatch, Mask | slice, Mask | slice]:
    """With the rows of the objects and of the predictions that are kept. Of an image that came twice, the first is."""
    if len({batch.has_ids for batch in batches}) > 1:
        raise InputError("Some batches have an image_id and some have none. Give one for every image, or for none.")
    images = Images.joined([batch.truth.images for batch in batches])
    images = images if batches[0].has_ids else images._replace(ids=range(len(images.ids)))
    firsts: dict[Key, int] = {}
    origins = np.array([firsts.setdefault(key, place) for place, key in enumerate(images.ids)])
    is_first = origins == np.arange(len(origins))
    places, differ = np.where(is_first, np.cumsum(is_first) - 1, -1).astype(np.int32), False
    if not is_first.all():
        images = images.take(list(firsts.values()))
        differ = _repeats_differ(batches, origins)
    truth, objects = _joined([batch.truth for batch in batches], images, places, geometry)
    predictions, rows = _joined([batch.predictions for batch in batches], images, places, geometry)
    repeats = sum(batch.repeats for batch in batches) + len(origins) - len(firsts)
    return (
        ImageBatch(
            truth, predictions, batches[0].has_ids, repeats, differ or any(batch.repeats_differ for batch in batches)
        ),
        objects,
        rows,
    )


def combined_matches(
    parts: Sequence[Matched], objects: Mask | slice, predictions: Mask | slice
) -> tuple[Matches, Outcomes | None] | None:
    """None if only some batches knew their images' sizes, and so have other size ranges."""
    if len({len(part.to_find) for part in parts}) > 1:
        return None
    outside, ranks, to_find = (
        np.concatenate([getattr(part, name) for part in parts], axis=-1, dtype=kind)
        for name, kind in (("outside", np.uint8), ("ranks", np.int32), ("to_find", bool))
    )
    lanes = [Lanes(count, np.zeros((len(ranks), 2), np.uint64)) for count, _ in parts[0].lanes]
    for part, start in zip(parts, running_total((len(part.ranks) for part in parts), initial=0), strict=False):
        for whole, sparse in zip(lanes, part.lanes, strict=True):
            whole.claims[start:][part.claimants] = sparse.claims
    matches = Matches(lanes, outside, ranks, to_find, np.empty(0, np.int32), np.empty(0)).take(objects, predictions)
    if not (usual := [part.usual for part in parts if part.usual]):
        return matches, None
    starts = running_total((len(one.to_find) for one in usual), initial=0)
    usual = [
        one._replace(partners=np.where(one.partners < 0, one.partners, one.partners + start))
        for one, start in zip(usual, starts, strict=False)
    ]
    outcomes = Outcomes(*map(np.concatenate, zip(*usual, strict=True)))
    return matches, outcomes.take(np.arange(len(outcomes.to_find))[objects], predictions)


def _as_rotated(batch: ImageBatch, protocol: Protocol, options: ReadingOptions) -> ImageBatch:
    """A batch without predictions could not show that they are rotated."""
    if len(batch.predictions.label):
        raise InputError(
            f"Some batches have rotated boxes, and others upright predictions. Give {option('geometry', 'rotated')} "
            f"or {option('geometry', 'box')}."
        )
    # Combining widens the numbers again.
    return matched(combined([batch])[0], protocol, options)


def evaluate_unmatched(
    batches: Sequence[ImageBatch], truths: list[Side] | None, protocol: Protocol, options: ReadingOptions
) -> DetectionEvaluation:
    """Batches as they were read. Of a whole data set's `truths`, only the images that came count."""
    whole, findings = combined(batches, options.geometry)[0], []
    found = replace(whole.predictions, has_image_ids=batches[0].predictions.has_image_ids)
    if truths is not None:
        seen, total = seen_images(truths[0], found, options), len(truths[0].images.ids)
        truths = [side.on_images(seen) for side in truths]
        if len(seen) < total:
            text = f"The tally has seen {len(seen):,} of the truth's {total:,} images, and only those count."
            findings.append(note("images-unseen", text, count=len(seen), total=total))
    options = fitted(options, (truths or [whole.truth])[0], found)
    joined = join(truths or [whole.truth], [found], options)
    evaluation = diagnosed(joined, evaluate_dataset(joined.dataset, protocol))
    return evaluation.with_findings([*findings, *repeats_found(whole.repeats, whole.repeats_differ, "image")])


def seen_images(truth: Side, predictions: Side, options: ReadingOptions) -> list[int]:
    """The places among the truth's of the predictions' images, also of those without a box."""
    count = len(predictions.images.ids)
    every = replace(predictions, image=np.arange(count, dtype=np.int32), locate=lambda _: predictions.name)
    images = join_images(truth, every, options)
    return list(np.flatnonzero(np.isin(images.truth_places, images.prediction_places)).tolist())


def evaluate_batches(batches: Sequence[ImageBatch], protocol: Protocol, options: ReadingOptions) -> DetectionEvaluation:
    """All `batches` must be matched."""
    if options.geometry.is_boxes and any(batch.truth.shapes for batch in batches):
        options = replace(options, geometry=ROTATED)
        batches = [batch if batch.truth.shapes else _as_rotated(batch, protocol, options) for batch in batches]
    whole, objects, predictions = combined(batches, options.geometry)
    joined = join([whole.truth], [whole.predictions], options)
    dataset, matches, usual = joined.dataset, None, None
    known = combined_matches([batch.matched for batch in batches if batch.matched], objects, predictions)
    # A batch that lacked one of two such classes has taken it for the other, and has to be matched again.
    if has_letter_in_both_cases(whole.truth.classes.keys) or has_letter_in_both_cases(whole.predictions.classes.keys):
        known = None
    if known and (len(known[0].to_find) > 1) == (protocol.size_ranges and dataset.in_pixels):
        cap = cap_in_use(dataset.objects, roles_of(dataset.objects, protocol), protocol)
        matches, usual = known[0]._replace(cap=cap), known[1]
    evaluation = diagnosed(joined, evaluate_dataset(dataset, protocol, matches))
    return evaluation.with_findings(
        repeats_found(whole.repeats, whole.repeats_differ, "image"),
        outcomes_by_iou={usual_iou(protocol): usual} if usual else {},
    )
