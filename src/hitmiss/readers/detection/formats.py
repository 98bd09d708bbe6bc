"""Tells the formats of truth and predictions apart, by path and content."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from hitmiss.core.errors import InputError, option
from hitmiss.core.wording import listing, printable
from hitmiss.detectors.boxes import BoxFormat
from hitmiss.readers import files
from hitmiss.readers.detection import coco
from hitmiss.readers.detection.side import Collected, Options, Side

_ARCHIVES = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
_HEAD_BYTES = 1 << 12
_JSON_LINES = re.compile(rb"\s*\{[^\n]*\}[ \r]*\n\s*\{")


def read_truth(source: Any, options: Options) -> list[Side]:
    """One side, or one for each way in which the source can be read."""
    if not isinstance(source, str | os.PathLike):
        return _from_object(source, "truth", options.truth_boxes, options)
    path = os.fspath(source)
    if os.path.isdir(path):
        return _truth_folder(path, options)
    if path.lower().endswith((".yaml", ".yml", ".data")):
        from hitmiss.readers.detection import yolo

        return (yolo.read_darknet if path.lower().endswith(".data") else yolo.read_data_yaml)(path, options)
    if path.lower().endswith(_ARCHIVES):
        from hitmiss.readers.detection.voc import read_voc_archive

        return _as_told(read_voc_archive(path, options), options.truth_boxes)
    _refuse_split(path, options)
    return _from_file(path, False, options.truth_boxes, options)


def read_predictions(source: Any, truth: Side, options: Options) -> list[Side]:
    if not isinstance(source, str | os.PathLike):
        return _from_object(source, "predictions", options.boxes, options)
    path = os.fspath(source)
    if not (os.path.isdir(path) or path.lower().endswith(".txt")):
        return _from_file(path, True, options.boxes, options)
    from hitmiss.readers.detection import text, yolo

    paths = [path]
    if os.path.isdir(path):
        # The folder of an Ultralytics run, or the devkit's results folder.
        if os.path.isfile(inner := os.path.join(path, "predictions.json")):
            return _from_file(inner, True, options.boxes, options)
        path = inner if os.path.isdir(inner := os.path.join(path, "labels")) else path
        paths = yolo.label_files(path) or yolo.label_files(path, nested=True)
        if not paths and (others := [name for name in sorted(os.listdir(path)) if not name.startswith(".")]):
            raise InputError(
                f"{files.shown_path(path)} holds no text files of predictions, but {listing(others)}. Name a file."
            )
    if (classes := text.result_classes(paths, truth)) is not None:
        return [text.read_voc_results(classes, path, options)]
    if paths == [path] and _has_header(path, options):
        return _from_table(path, True, options.boxes, options)
    return text.read_text_predictions(paths, path, options, truth)


def is_coco_object(source: object) -> bool:
    if isinstance(source, Mapping):
        return "annotations" in source or "images" in source
    first = source[0] if isinstance(source, Sequence) and len(source) else None
    return isinstance(first, Mapping) and "category_id" in first


def is_per_image(source: object) -> bool:
    return isinstance(source, Mapping | list | tuple) and not is_coco_object(source)


def _as_told(side: Side, given: BoxFormat | None) -> list[Side]:
    return [side if given is None else replace(side, box_format=given)]


def _refuse_split(path: str, options: Options) -> None:
    if options.split is not None:
        raise InputError(f"{files.shown_path(path)} has no splits. Leave out {option('split')}.")


def _from_object(source: Any, name: str, given: BoxFormat | None, options: Options) -> list[Side]:
    predictions = name == "predictions"
    source = getattr(source, "dataset", source) if hasattr(source, "loadAnns") else source
    if is_coco_object(source):
        return _as_told(coco.read_coco_object(source, name, predictions, options.geometry), given)
    if hasattr(source, "columns"):
        from hitmiss.readers.detection.box_table import read_box_table
        from hitmiss.readers.tables.formats import table_of

        return read_box_table(table_of(source, name), predictions, given)
    from hitmiss.readers.detection import arrays

    entries = arrays.as_entries(source, name)
    if (ids := arrays.image_ids(entries, name)) is None and entries:
        raise InputError(f"{name}: each image needs an image_id, to find it on the other side.")
    return [arrays.read_arrays(entries, ids or [], predictions, given, options.geometry)]


def _from_file(path: str, predictions: bool, given: BoxFormat | None, options: Options) -> list[Side]:
    suffix, head = os.path.splitext(path.lower().removesuffix(".gz"))[1], b""
    if os.path.isfile(path):
        with files.reading(path), open(path, "rb") as file:
            head = file.read(_HEAD_BYTES).removeprefix(b"\xef\xbb\xbf").lstrip()
    if suffix == ".xml" or head.startswith(b"<"):
        return _as_told(_from_xml(path, predictions, options), given)
    if not predictions and re.search(rb'"shapes"\s*:\s*\[', head):
        from hitmiss.readers.detection.labelme import read_labelme

        return _as_told(read_labelme([path], path, options.encoding), given)
    is_stream = not suffix and not os.path.isfile(path)
    has_lines = suffix in (".jsonl", ".ndjson") or _JSON_LINES.match(head)
    if (suffix == ".json" or head.startswith((b"[", b"{")) or is_stream) and not has_lines:
        return _as_told(coco.read_coco_file(path, predictions, options.encoding, options.geometry), given)
    if suffix == ".txt" and not predictions and not _has_header(path, options):
        from hitmiss.readers.detection.text import read_text_truth

        return read_text_truth([path], path, options)
    return _from_table(path, predictions, given, options)


def _has_header(path: str, options: Options) -> bool:
    return re.search(r"image|file", "".join(files.read_lines(path, options.encoding)[:3]), re.IGNORECASE) is not None


def _from_table(path: str, predictions: bool, given: BoxFormat | None, options: Options) -> list[Side]:
    from hitmiss.readers.detection.box_headings import BOX_HEADINGS
    from hitmiss.readers.detection.box_table import read_box_table
    from hitmiss.readers.tables.formats import TableOptions, read_table

    return read_box_table(read_table([path], TableOptions(BOX_HEADINGS, options.encoding)), predictions, given)


def _from_xml(path: str, predictions: bool, options: Options) -> Side:
    from hitmiss.readers.detection import cvat, voc, xml_files

    name = files.shown_path(path)
    if predictions:
        raise InputError(
            f"{name} is XML, which holds truth and no scores. The truth comes first, then the predictions."
        )
    root = xml_files.parse_xml(files.read_bytes(path), path, options.encoding)
    if root.tag == "annotations":
        return cvat.read_cvat(root, name)
    collected = Collected()
    voc.add_voc_image(collected, root, name, files.annotated_stem(path))
    return collected.side(name, "object")


def _truth_folder(folder: str, options: Options) -> list[Side]:
    from hitmiss.readers.detection import labelme, voc, yolo

    suffixes = (".yaml", ".data", ".xml", ".json", ".csv", ".parquet")
    listed = files.files_in(folder, suffixes)
    found = {suffix: [path for path in listed if path.lower().endswith(suffix)] for suffix in suffixes}
    found[".txt"] = yolo.label_files(folder)
    for suffix in (".yaml", ".data"):
        if len(found[suffix]) == 1:
            return read_truth(found[suffix][0], options)
    for inner in ("Annotations", f"labels/{options.split}", f"{options.split}/labels", "labels", options.split):
        if inner and os.path.isdir(path := os.path.join(folder, inner)):
            keeps_split = options.split not in inner.split("/")
            return _truth_folder(path, options if keeps_split else options._replace(split=None))
    kinds = {suffix: paths for suffix, paths in found.items() if paths and suffix not in (".yaml", ".data")}
    most = max(map(len, kinds.values()), default=0)
    # A stray file, such as a list of images, may lie among the annotations.
    kinds = {suffix: paths for suffix, paths in kinds.items() if 2 * len(paths) > most}
    if len(kinds) != 1:
        inside = [name for name in sorted(os.listdir(folder)) if not name.startswith(".")]
        problem = f"holds annotations of several kinds ({', '.join(kinds)})" if kinds else "holds no annotation files"
        raise InputError(
            f"{files.shown_path(folder)} {problem}. Name the file or folder that has the truth, or give "
            f"{option('split')}. Inside are: {printable(listing(inside))}."
        )
    suffix, paths = kinds.popitem()
    if suffix == ".xml" and (len(paths) > 1 or options.split):
        return _as_told(voc.read_voc_folder(folder, paths, options), options.truth_boxes)
    _refuse_split(folder, options)
    if suffix == ".txt":
        return yolo.read_label_folder(folder, options)
    if suffix == ".json" and len(paths) > 1:
        return _as_told(labelme.read_labelme(paths, folder, options.encoding), options.truth_boxes)
    return _from_file(
        paths[0] if len(paths) == 1 else os.path.join(folder, f"*{suffix}"), False, options.truth_boxes, options
    )
