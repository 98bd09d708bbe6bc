"""From what the caller gave to a data set, keeping what is needed to read it another way."""

import os
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from hitmiss.core.arrays import Floats, as_column, numeric, shaped
from hitmiss.core.errors import InputError, option
from hitmiss.core.findings import Finding
from hitmiss.core.wording import exact, listing, quoted
from hitmiss.detectors.boxes import parse_box_format
from hitmiss.detectors.dataset import Dataset
from hitmiss.detectors.shapes import GEOMETRIES
from hitmiss.readers.detection import arrays, formats
from hitmiss.readers.detection.class_join import ClassJoin, join_classes
from hitmiss.readers.detection.class_names import BUILT_IN, read_names
from hitmiss.readers.detection.geometry import with_geometry
from hitmiss.readers.detection.image_join import UNKNOWN_IMAGES, join_images
from hitmiss.readers.detection.image_sizes import parse_image_size, with_folder
from hitmiss.readers.detection.join import Placement, assemble, check_numbers
from hitmiss.readers.detection.settle import settle_boxes, settle_numbering
from hitmiss.readers.detection.side import Options, Side

_PUBLIC = frozenset(Options._fields) - {"names_title"}


class Loaded(NamedTuple):
    dataset: Dataset
    truth: Side
    predictions: Side
    placement: Placement
    classes: ClassJoin
    options: Options
    findings: tuple[Finding, ...]

    @property
    def settings(self) -> dict[str, object]:
        """How the input was read, for the signature."""
        options = self.options
        told = {
            "geometry": options.geometry,
            "sigmas": options.sigmas is not None and ",".join(map(exact, options.sigmas.tolist())),
            "truth_boxes": options.geometry == "box" and self.truth.box_format,
            "boxes": options.geometry == "box" and self.predictions.box_format,
            "image_labels": options.image_labels and os.path.basename(options.image_labels),
            "hierarchy_file": options.hierarchy and os.path.basename(options.hierarchy),
            "names": options.names_title,
            "class_offset": options.class_offset,
            "split": options.split and os.path.basename(options.split),
            "image_size": options.image_size and "{:g}x{:g}".format(*options.image_size),
            "unknown_images": options.unknown_images != "error" and options.unknown_images,
        }
        return {name: value for name, value in told.items() if value}


def check_options(given: dict[str, Any]) -> Options:
    """`given` holds the keyword arguments of `detection` that are about its input."""
    if unknown := given.keys() - _PUBLIC:
        raise TypeError(f"Unexpected keyword argument {min(unknown)!r}.")
    values = {name: value for name, value in given.items() if value is not None}
    if "sigmas" in values and values.get("geometry") != "keypoints":
        raise InputError(f"{option('sigmas')} is for {option('geometry', 'keypoints')}.")
    for name, choices in (
        ("unknown_images", UNKNOWN_IMAGES),
        ("score_position", ("second", "last")),
        ("geometry", GEOMETRIES),
    ):
        if values.get(name, choices[0]) not in choices:
            raise InputError(f"{option(name)} is one of {listing(choices)}, not {quoted(values[name])}.")
    if not hasattr(values.get("class_offset", 0), "__index__"):
        raise InputError(f"{option('class_offset')} is a whole number, not {quoted(values['class_offset'])}.")
    parsers: dict[str, Callable[[Any], Any]] = {
        "boxes": parse_box_format,
        "truth_boxes": parse_box_format,
        "image_size": parse_image_size,
        "images": os.fspath,
        "split": os.fspath,
        "class_offset": int,
        "image_labels": os.fspath,
        "hierarchy": os.fspath,
        "sigmas": _check_sigmas,
    }
    checked = {name: parsers[name](value) if name in parsers else value for name, value in values.items()}
    if "names" in values:
        names = values["names"]
        checked["names"] = read_names(names, values.get("encoding"))
        is_built_in = isinstance(names, str) and names.lower() in BUILT_IN
        checked["names_title"] = names.lower() if is_built_in else _fingerprint(checked["names"])
    return Options(**checked)


def _check_sigmas(given: Any) -> Floats:
    column = as_column(given, "sigmas")
    sigmas = np.array(numeric(column, shaped(column, 1)), np.float64)
    if not len(sigmas) or not ((sigmas > 0) & (sigmas < np.inf)).all():
        raise InputError(f"{option('sigmas')} takes a number above 0 for each keypoint, such as 0.05.")
    return sigmas


def _fingerprint(names: object) -> str:
    from zlib import crc32

    return f"{crc32(ascii(names).encode()):08x}"


def load(truth: Any, predictions: Any, options: Options) -> Loaded:
    if formats.is_per_image(truth) and formats.is_per_image(predictions):
        own, theirs = arrays.as_entries(truth, "truth"), arrays.as_entries(predictions, "predictions")
        ids = arrays.paired_ids(own, theirs)
        # Arrays on both sides come from one program, so one format serves both.
        truths = [arrays.read_arrays(own, ids[0], False, options.truth_boxes or options.boxes, options.geometry)]
        return join(truths, [arrays.read_arrays(theirs, ids[1], True, options.boxes, options.geometry)], options)
    truths = formats.read_truth(truth, options)
    return join(truths, formats.read_predictions(predictions, truths[0], options), options)


def join(truths: list[Side], readings: list[Side], options: Options, is_whole: bool = True) -> Loaded:
    """Each list has a side for every way in which its file can be read. A part of the input may share no class."""
    if options.images is not None:
        truths = [with_folder(side, options.images) for side in truths]
    if options.hierarchy or options.image_labels:
        from hitmiss.readers.detection.open_images import with_open_images_files

        truths = [with_open_images_files(side, options) for side in truths]
    if not truths[0].images.ids:
        raise InputError(f"{truths[0].name} has no images, so there is nothing to evaluate.")
    for side in (truths[0], readings[0]):
        check_numbers(side)
    images = join_images(truths[0], readings[0], options)
    placement = Placement(truths[0], readings[0], images, options.image_size)
    if options.geometry != "box" and truths[0].shapes is None:
        both = with_geometry(
            truths[0], readings[0], placement, images.prediction_places.take(readings[0].image), options
        )
        truths, readings = [both[0]], [both[1]]
    truth, predictions, box_findings = settle_boxes(truths, readings, placement)
    predictions, class_findings = settle_numbering(truth, predictions, placement, options)
    classes = join_classes(truth, predictions, options, is_whole)
    findings = (
        *truth.findings,
        *predictions.findings,
        *images.findings,
        *box_findings,
        *class_findings,
        *classes.findings,
    )
    dataset = assemble(truth, predictions, placement, classes)
    return Loaded(dataset, truth, predictions, placement, classes, options, tuple(dict.fromkeys(findings)))
