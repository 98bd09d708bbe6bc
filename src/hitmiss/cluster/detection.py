"""A detector on Dask: workers match whole images, and only the compact outcomes come together."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any
from zlib import crc32

import numpy as np

from hitmiss.analysis.image_batches import ImageBatch, matched, on_images, result_of
from hitmiss.cluster import partitions
from hitmiss.core.arrays import Array
from hitmiss.core.errors import InputError, option
from hitmiss.core.extras import from_extra
from hitmiss.core.findings import Finding
from hitmiss.core.keys import Key, canonical, key_objects
from hitmiss.core.wording import counted, quoted
from hitmiss.detectors.boxes import BoxFormat, check_sides
from hitmiss.detectors.dataset import Images
from hitmiss.detectors.protocols import Protocol
from hitmiss.detectors.result import DetectionResult
from hitmiss.readers.detection.box_table import BOX_HEADINGS, read_box_table
from hitmiss.readers.detection.join import check_numbers
from hitmiss.readers.detection.side import Classes, Options, Side
from hitmiss.readers.files import image_stem
from hitmiss.readers.tables.formats import TableOptions
from hitmiss.readers.tables.table import Table

# A row of the shuffled table is of one of four kinds: an image of the truth, an object, an image of the predictions,
# a prediction. Images have rows of their own, with their sizes, so that those without boxes count too.
_COORDINATES = ["a", "b", "c", "d"]


def _read(table: Table, predictions: bool, given: BoxFormat | None) -> Side:
    side, *others = read_box_table(table, predictions, given)
    flag = "boxes" if predictions else "truth_boxes"
    if others:
        raise InputError(f"{table.name}: the headings do not say how the boxes are laid out. Give {option(flag)}.")
    check_numbers(side)
    check_sides(side.coordinates, side.box_format.layout, side.locate, flag)
    return side


def _describe(table: Table, predictions: bool, given: BoxFormat | None) -> tuple[BoxFormat, str] | None:
    side = _read(table, predictions, given) if table.height else None
    return (side.box_format, side.score_type) if side and len(side.label) else None


def _rows(table: Table | None, predictions: bool, given: BoxFormat | None, number: int, buckets: int) -> Any:
    """`order` keeps the rows' places in the input, which decide ties."""
    frame = from_extra("pandas", "dask").DataFrame
    if table is None or not table.height:
        kinds = {
            "kind": np.int8,
            "image": object,
            "label": object,
            "value": np.float64,
            "flags": np.uint8,
            "order": np.int64,
        }
        return frame(
            {
                name: np.empty(0, kind)
                for name, kind in (kinds | dict.fromkeys(_COORDINATES, np.float64) | {"bucket": np.int32}).items()
            }
        )
    side = _read(table, predictions, given)
    stems = np.array([image_stem(str(side.images.title(place))) for place in range(len(side.images.ids))], object)
    image, count = np.append(np.arange(len(stems)), side.image).astype(np.int64), len(stems)
    values = side.scores if predictions else side.areas

    def below_images(own: Array | None, absent: float) -> Array:
        return np.append(np.full(count, absent), np.full(len(side.label), absent) if own is None else own)

    columns = {
        "kind": np.repeat([2 * predictions, 2 * predictions + 1], [count, len(side.label)]).astype(np.int8),
        "image": stems[image],
        "label": np.array(["", *map(str, side.classes.keys)], object)[np.append(np.zeros(count, int), side.label + 1)],
        "value": below_images(values, np.nan),
        "flags": below_images(side.flags, 0).astype(np.uint8),
        "order": (number << 32) + np.arange(len(image)),
        **dict(zip(_COORDINATES, np.vstack([np.tile(side.images.sizes, 2), side.coordinates]).T, strict=True)),
        "bucket": np.array([crc32(stem.encode()) % buckets for stem in stems], np.int32)[image],
    }
    return frame(columns)


def _match(
    frame: Any, forms: list[tuple[BoxFormat, str]], protocol: Protocol, options: Options
) -> tuple[ImageBatch | None, list[Key]]:
    """With the images that only the predictions have."""
    frame = frame.sort_values("order")
    true_images, objects, predicted_images, predictions = (frame[frame["kind"] == kind] for kind in range(4))
    sizes: dict[str, Any] = {}
    for rows in (true_images, predicted_images):
        for stem, width, height in zip(rows["image"], rows["a"], rows["b"], strict=True):
            sizes[stem] = (width, height) if np.isnan(sizes.get(stem, [np.nan])[0]) else sizes[stem]
    unknown = set(predictions["image"]) - set(true_images["image"])
    known = set(true_images["image"]) | (unknown if options.unknown_images == "background" else set())
    places = {stem: place for place, stem in enumerate(stem for stem in sizes if stem in known)}
    images, sides = Images.of(list(map(canonical, places)), None, [sizes[stem] for stem in places]), []
    for name, rows, (box_format, score_type) in zip(
        ("truth", "predictions"), (objects, predictions[predictions["image"].isin(known)]), forms, strict=True
    ):
        label, image, values = (
            key_objects(rows["label"].tolist()),
            rows["image"].map(places).to_numpy(np.int32),
            rows["value"].to_numpy(copy=True),
        )
        side = Side(
            name=name,
            locate=str,
            images=images,
            image=image,
            classes=Classes.of(label.values),
            label=label.codes,
            coordinates=np.ascontiguousarray(rows[_COORDINATES]),
            box_format=box_format,
            has_image_ids=True,
        )
        own = (
            replace(side, areas=values, flags=rows["flags"].to_numpy())
            if name == "truth"
            else replace(side, scores=values, score_type=score_type)
        )
        sides.append(on_images(own, images, image))
    return matched(ImageBatch(sides[0], sides[1], True), protocol, options) if places else None, sorted(
        map(canonical, unknown), key=str
    )


def evaluate(truth: Any, predictions: Any, protocol: Protocol, options: Options) -> DetectionResult:
    """Each side is a list of paths, or a Dask DataFrame. Images are joined by id or by file stem."""
    dask, reading = from_extra("dask", "dask"), TableOptions(BOX_HEADINGS, options.encoding)
    if unusable := [
        name for name in ("images", "split", "image_labels", "hierarchy", "score_position") if getattr(options, name)
    ] + ["geometry"] * (options.geometry != "box"):
        raise InputError(f"On Dask, hitmiss reads tables of boxes alone, so {option(unusable[0])} does not apply.")
    sides: list[Sequence[Any]] = [
        partitions.delayed_tables(source, name, reading)
        for source, name in ((truth, "truth"), (predictions, "predictions"))
    ]
    forms, frames, buckets = [], [], max(2, *map(len, sides))
    for is_predictions, tables, given in zip((False, True), sides, (options.truth_boxes, options.boxes), strict=True):
        seen = list(
            filter(None, dask.compute(*(dask.delayed(_describe)(table, is_predictions, given) for table in tables)))
        )
        # A piece of pixel boxes may look like fractions by chance, but not the other way round.
        forms.append(min(seen, key=lambda form: form[0].relative, default=(given or BoxFormat("xyxy"), "float64")))
        frames += [
            dask.delayed(_rows)(table, is_predictions, forms[-1][0], number, buckets)
            for number, table in enumerate(tables)
        ]
    shared = [dask.delayed(one, traverse=False) for one in (forms, protocol, options)]
    groups = partitions.shuffled(frames, _rows(None, False, None, 0, 1), buckets)
    batches, unknown = zip(*dask.compute(*(dask.delayed(_match)(group, *shared) for group in groups)), strict=True)
    strays = [key for keys in unknown for key in keys]
    if not any(batches) or (strays and options.unknown_images == "error"):
        told = (
            f"predictions: image {quoted(strays[0])} is not in the truth ({counted(len(strays), 'such image')} in all)"
            if strays
            else "The truth has no images"
        )
        raise InputError(f"{told}. See {option('unknown_images')}.")
    noted = Finding(
        "unknown-images",
        f"{counted(len(strays), 'image')} with predictions are not in the truth, and were treated as "
        f"{option('unknown_images', options.unknown_images)} says.",
    )
    return result_of([batch for batch in batches if batch], protocol, options)._with([noted] * bool(strays))
