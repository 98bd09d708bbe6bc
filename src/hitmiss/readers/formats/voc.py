"""PASCAL VOC's XML files, in a folder or a tar file."""

import math
import os
import tarfile
import zlib
from collections.abc import Iterable, Iterator
from xml.etree.ElementTree import Element

from hitmiss.core.errors import InputError
from hitmiss.core.findings import doubt
from hitmiss.core.keys import canonical
from hitmiss.core.wording import listing, printable, quoted
from hitmiss.readers import files
from hitmiss.readers.formats.collected import Collected, enclosing, is_set, number_in
from hitmiss.readers.formats.image_lists import listed_stems, stems_in
from hitmiss.readers.formats.source import Source
from hitmiss.readers.formats.xml_parsing import parse_xml
from hitmiss.readers.side import Side, unknown_format
from hitmiss.tasks.detection.dataset import DIFFICULT

_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_ANGLE_TAGS = ("angle", "rotation")
_ANGLE_PATHS = (*_ANGLE_TAGS, *(f"bndbox/{tag}" for tag in _ANGLE_TAGS))
_NAMED_CORNERS = ("left_top", "right_top", "right_bottom", "left_bottom")
_LARGEST_MEMBER = 64 << 20


def read_folder(source: Source) -> list[Side]:
    wanted = listed_stems(source.path, source.options)
    chosen = [path for path in source.paths if wanted is None or files.annotated_stem(path) in wanted]
    return _read(((path, files.read_bytes(path)) for path in chosen), source, wanted)


def read_archive(source: Source) -> list[Side]:
    path, options = source.path, source.options
    members = dict(_members(path))
    split = next((name for name in members if name.endswith(f"ImageSets/Main/{options.split}.txt")), None)
    wanted = (
        listed_stems(path, options)
        if split is None
        else stems_in(files.decode(members[split], split, options.encoding))
    )
    chosen = [name for name in sorted(members) if name.lower().endswith(".xml")]
    if not chosen:
        raise InputError(f"{files.shown_path(path)} holds no VOC XML files. Unpack it, and name what is inside.")
    chosen = [name for name in chosen if wanted is None or files.annotated_stem(name) in wanted]
    return _read(((f"{path}: {name}", members[name]) for name in chosen), source, wanted)


def _members(path: str) -> Iterator[tuple[str, bytes]]:
    try:
        with files.reading(path), tarfile.open(path) as archive:
            packed = os.path.getsize(path)
            for member in archive:
                files.check_expansion(path, packed, member.offset_data + member.size)
                is_wanted = member.name.lower().endswith(".xml") or "ImageSets/Main/" in member.name
                hidden = os.path.basename(member.name).startswith(".")
                if is_wanted and not hidden and member.isfile() and (file := archive.extractfile(member)):
                    if member.size > _LARGEST_MEMBER:
                        raise InputError(f"{files.shown_path(path)}: {quoted(member.name)} is too large for one image.")
                    yield member.name, file.read()
    except (tarfile.TarError, EOFError, zlib.error) as error:
        reason = printable(str(error).partition("\n")[0])
        raise InputError(f"{files.shown_path(path)}: the archive is damaged or cut off ({reason}).") from None


def _read(contents: Iterable[tuple[str, bytes]], source: Source, wanted: set[str] | None) -> list[Side]:
    collected, seen = Collected(wants_fields=bool(source.options.objects)), dict[str, str]()
    for path, data in contents:
        stem = files.annotated_stem(path.rpartition(": ")[2])
        if stem in seen:
            raise InputError(f"{files.shown_path(path)} and {seen[stem]} are about the same image. Remove one.")
        seen[stem] = files.shown_path(path)
        add_voc_image(collected, parse_xml(data, path, source.options.encoding), seen[stem], stem)
    if missing := sorted((wanted or set()) - seen.keys()):
        raise InputError(f"The split lists images that have no XML file in {source.name}: {listing(missing)}.")
    return source.as_stated(collected.side(source.name, "object"))


def _add_rotated(collected: Collected, number: int, label: str, box: Element, flags: int) -> None:
    """DIOR-R has four corners, and roLabelImg a centre, sides and radians."""
    if box.find("x_left_top") is not None:
        xs, ys = ([number_in(box.findtext(f"{axis}_{corner}")) for corner in _NAMED_CORNERS] for axis in "xy")
        collected.add_box(number, label, enclosing(xs, ys), flags)
        collected.add_polygon(xs, ys)
    else:
        x, y, width, height, angle = (number_in(box.findtext(tag)) for tag in ("cx", "cy", "w", "h", "angle"))
        corners = (x - width / 2, y - height / 2, x + width / 2, y + height / 2)
        collected.add_box(number, label, corners, flags, math.degrees(angle))


def add_voc_image(collected: Collected, root: Element, place: str, stem: str) -> None:
    if root.tag != "annotation":
        raise InputError(
            f"{place}: expected VOC's <annotation>, but found <{printable(root.tag)}>. Move this file away."
        )
    # A path takes many times as long to look up as a tag.
    sides, may_have_angles = root.find("size"), any(list(root.iter(tag)) for tag in _ANGLE_TAGS)
    size = (
        (math.nan, math.nan)
        if sides is None
        else (number_in(sides.findtext("width")), number_in(sides.findtext("height")))
    )
    collected.add_image(place, canonical(stem), (root.findtext("filename") or "").strip() or None, size)
    # A person's head and hands have boxes too, further down.
    for number, entry in enumerate(root.findall("object"), 1):
        box, label = entry.find("bndbox"), (entry.findtext("name") or "").strip()
        if collected.wants_fields:
            named = {one.findtext("name", ""): one.findtext("value") for one in entry.findall("attributes/attribute")}
            collected.describe({one.tag: (one.text or "").strip() or None for one in entry} | named)
        if label and (turned := entry.find("robndbox")) is not None:
            _add_rotated(collected, number, label, turned, DIFFICULT * is_set(entry.findtext("difficult")))
            continue
        if may_have_angles and any(abs(number_in(one.text)) > 0 for tag in _ANGLE_PATHS for one in entry.findall(tag)):
            text = f"{place} has an angle beside a <bndbox>, which is not read. Write rotated boxes as <robndbox>."
            collected.findings.setdefault("angles-unused", doubt("angles-unused", text, "voc", place=place))
        if box is None and entry.find("polygon") is not None:
            raise InputError(f"{unknown_format(place)} Its objects have a <polygon>, and no <bndbox> as in VOC.")
        if box is None or not label:
            raise InputError(f"{place}, object {number}: <{'bndbox' if label else 'name'}> is missing. Add it.")
        corners = [number_in(box.findtext(corner)) for corner in _CORNERS]
        # CVAT keeps a box's rotation among its attributes.
        attributes = entry.find("attributes")
        angle = 0.0 if attributes is None else number_in(attributes.findtext("attribute[name='rotation']/value"))
        difficult = DIFFICULT * is_set(entry.findtext("difficult"))
        collected.add_box(number, label, corners, difficult, 0 if math.isnan(angle) else angle)
