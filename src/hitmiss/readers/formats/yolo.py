"""YOLO data sets: a data.yaml, a Darknet folder, or a bare folder of labels."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from hitmiss.core.errors import InputError, option
from hitmiss.core.findings import Finding, note
from hitmiss.core.image_names import IMAGE_SUFFIXES, image_stem, without_image_suffix
from hitmiss.core.keys import Key, canonical
from hitmiss.core.wording import listing, printable, quoted
from hitmiss.readers import files
from hitmiss.readers.detection_options import ReadingOptions
from hitmiss.readers.formats.class_names import numbered, read_names, read_yaml
from hitmiss.readers.formats.folders import NAME_LISTS, label_files
from hitmiss.readers.formats.pose import declared_pose
from hitmiss.readers.formats.source import Source
from hitmiss.readers.formats.text import read_text_truth
from hitmiss.readers.formats.yolo_paths import Roots, label_of, locate, other_places, roots_of, swap_folder
from hitmiss.readers.side import Classes, Side
from hitmiss.tasks.detection.dataset import Images
from hitmiss.tasks.detection.geometry.boxes import YOLO

_SPLITS = ("val", "valid", "validation", "test", "train")


def read_label_folder(source: Source) -> list[Side]:
    """Names and pictures are looked for where YOLO data sets keep them."""
    folder, options = source.path, source.options
    sides = read_text_truth(source.paths, folder, options)
    lists = (os.path.join(folder, *up, name) for up in ((), ("..",)) for name in NAME_LISTS)
    name_list = next((path for path in lists if os.path.isfile(path) and path not in source.paths), None)
    names = None
    if name_list and sides[0].classes.ids is not None:
        names = read_names(name_list, options.encoding)
    return [_named(with_pictures(side, source), names, str(name_list)) for side in sides]


def with_pictures(side: Side, source: Source, labels: str = "labels") -> Side:
    """From the folder `images` beside the `labels`. Those without a label file are background, unless a list rules."""
    pictures: list[str] = []
    for place in (swap_folder(source.path, labels, "images"), source.path):
        if not pictures and source.options.images is None and os.path.isdir(place):
            pictures = files.files_in(place, IMAGE_SUFFIXES)
    if not pictures:
        return side
    by_stem = {canonical(image_stem(path)): path for path in pictures}
    known = {canonical(image_stem(str(key))) for key in side.images.ids}
    ids = [*side.images.ids, *(stem for stem in by_stem if stem not in known and not side.lists_images)]
    paths = [by_stem.get(canonical(image_stem(str(key)))) for key in ids]
    names = [path and os.path.basename(path) for path in paths]
    return replace(side, images=Images.of(ids, names, files=paths), lists_images=True)


def _named(side: Side, names: Mapping[Key, str] | None, origin: str) -> Side:
    if names is None or side.classes.ids is None:
        return side
    places = {number: place for place, number in enumerate(names)}
    for code, number in enumerate(side.classes.ids):
        if number not in places:
            raise InputError(
                f"{side.locate(int((side.label == code).argmax()))}: class {number} is not among the "
                f"{len(names)} that {files.shown_path(origin)} names, counting from 0. Mend the label or the names."
            )
    label = np.array([places[number] for number in side.classes.ids], np.int32)[side.label]
    return replace(side, classes=Classes(list(names), list(names.values())), label=label, counts_from_zero=True)


def _choose_split(path: str, available: Mapping[str, object], split: str | None) -> tuple[str, list[Finding]]:
    """Without `split`, the one for validation, as in Ultralytics and Darknet."""
    present = [name for name in _SPLITS if available.get(name)]
    chosen = split or next((name for name in present if name.startswith("val") or len(present) == 1), None)
    chosen = next((name for name in present if chosen == "val" and name.startswith("val")), chosen)
    if chosen is None or not available.get(chosen):
        raise InputError(
            f"{files.shown_path(path)} has the splits {listing(present)}. "
            f"Choose one, such as {option('split', present[0] if present else 'val')}."
        )
    message = (
        f"Evaluated the split {quoted(chosen)} of {files.shown_path(path)}. Choose another with {option('split')}."
    )
    return chosen, [
        note("split-chosen", message, split=quoted(chosen), name=files.shown_path(path))
    ] if split is None and len(present) > 1 else []


def _pictures(entry: str, roots: Roots, encoding: str | None) -> list[str]:
    """Of a folder, or of a list. Where only the labels were kept, those stand for the pictures."""
    if os.path.isfile(entry):
        roots = roots._replace(near=[os.path.dirname(entry), *roots.near])
        return [locate(line, roots) or os.path.join(roots.near[0], line) for line in files.read_lines(entry, encoding)]
    found = files.files_in(entry, IMAGE_SUFFIXES, nested=True) if os.path.isdir(entry) else []
    labels = label_files(label_of(entry), nested=True) if not found and os.path.isdir(label_of(entry)) else []
    return found or [swap_folder(path[:-4] + ".jpg", "labels", "images") for path in labels]


def _read_split(path: str, settings: Mapping[str, object], roots: Roots, options: ReadingOptions) -> list[Side]:
    split, findings = _choose_split(path, settings, options.split)
    given, pictures, label_folders = settings[split], [], list[str]()
    for entry in given if isinstance(given, list) else [given]:
        if (located := locate(entry, roots) if isinstance(entry, str) else None) is None:
            others = [
                name for name in _SPLITS if isinstance(one := settings.get(name), str) and one and locate(one, roots)
            ]
            hint = f"Choose one that is there, such as {option('split', others[0])}." if others else "Mend the path."
            shown = quoted(entry) if isinstance(entry, str) else "no path"
            tried = listing(dict.fromkeys(os.path.normpath(root) for root in (*roots.near, *roots.far)), most=10)
            raise InputError(
                f"{files.shown_path(path)}: the split {quoted(split)} is at {shown}, which does not exist in "
                f"{tried}. {hint}"
            )
        findings += other_places(path, str(entry), located, roots)
        # Ultralytics follows a link to the pictures, and looks for the labels beside where it leads.
        if os.path.islink(located) and not (label_of(located) != located and os.path.exists(label_of(located))):
            located = os.path.realpath(located)
        pictures += _pictures(located, roots, options.encoding)
        label_folders += filter(os.path.isdir, [label_of(located)])
    pictures = list(dict.fromkeys(pictures))
    labels = [label_of(picture) for picture in pictures]
    labelled = [place for place, label in enumerate(labels) if os.path.exists(label)]
    if not labelled:
        example = f", such as {files.shown_path(labels[0])}" if labels else ""
        raise InputError(f"{files.shown_path(path)}: the split {quoted(split)} has no label files{example}.")
    for folder in label_folders:
        # Ultralytics passes over them too.
        orphans = sorted(set(label_files(folder, nested=True)).difference(labels))
        findings += files.left_out(folder, orphans, lambda _: False, "")
    order = [*labelled, *sorted(set(range(len(pictures))) - set(labelled))]
    top = files.common_folder(pictures)
    names = [files.name_within(pictures[place], top) for place in order]
    stems = [canonical(without_image_suffix(name)) for name in names]
    on_disk = [pictures[place] if os.path.exists(pictures[place]) else None for place in order]
    images = Images.of(
        stems, [name if file else None for name, file in zip(names, on_disk, strict=True)], files=on_disk
    )
    as_yolo = replace(options, truth_boxes=options.truth_boxes or YOLO)
    sides = read_text_truth(
        [labels[place] for place in labelled], path, as_yolo, declared_pose(settings, files.shown_path(path))
    )
    return [replace(side, images=images, lists_images=True, findings=(*side.findings, *findings)) for side in sides]


def read_data_yaml(source: Source) -> list[Side]:
    path, options = source.path, source.options
    settings = read_yaml(path, options.encoding)
    if not isinstance(settings, dict):
        raise InputError(f"{files.shown_path(path)}: expected YOLO's keys, such as val and names.")
    settings = {key: value for key, value in settings.items() if value not in ("", "~", "null", "Null", "NULL", [], {})}
    roots = roots_of(path, settings.get("path"))
    names = numbered(settings["names"], files.shown_path(path)) if "names" in settings else None
    return [_named(side, names, path) for side in _read_split(path, settings, roots, options)]


def read_darknet(source: Source) -> list[Side]:
    """From the file of settings, such as obj.data."""
    path, options = source.path, source.options
    lines = (re.fullmatch(r"(\w+)\s*=\s*(.*)", line) for line in files.read_lines(path, options.encoding))
    settings, roots = {line[1].lower(): line[2] for line in lines if line}, Roots([os.path.dirname(path)])
    name_list = locate(settings["names"], roots) if "names" in settings else None
    if "names" in settings and name_list is None:
        raise InputError(
            f"{files.shown_path(path)}: the names are in {printable(settings['names'])}, which does not exist."
        )
    names = read_names(name_list, options.encoding) if name_list else None
    return [_named(side, names, str(name_list)) for side in _read_split(path, settings, roots, options)]
