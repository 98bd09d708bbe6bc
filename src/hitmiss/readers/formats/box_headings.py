"""Which column of a table of boxes holds what."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hitmiss.core.arrays import Floats
from hitmiss.core.errors import InputError, option
from hitmiss.core.wording import heading_key, listing

# Tables load Polars, and recognising a format must not.
if TYPE_CHECKING:
    from hitmiss.readers.tables.table import Table

# Headings as `heading_key` spells them, the likeliest first.
ROLES = {
    "file": "filename imagename imagepath imagefile file path filepath image img",
    "image id": "imageid imgid frame frameid seriesuid",
    "class name": "classname labelname categoryname class label category name cls",
    "class id": "classid categoryid labelid",
    "score": "score confidence conf scores probability prob",
    "box": "bbox box boxes rbox obb poly",
    "area": "area",
    "crowd": "iscrowd isgroupof crowd",
    "difficult": "difficult isdifficult",
    "ignore": "ignore isignore ignored",
    "width": "imagewidth imgwidth imgw width",
    "height": "imageheight imgheight imgh height",
}
_CORNERS = ("xmin ymin xmax ymax", "x1 y1 x2 y2", "x0 y0 x1 y1", "left top right bottom", "xtl ytl xbr ybr")
_SIDES = ("w h", "bboxw bboxh", "bboxwidth bboxheight", "boxwidth boxheight", "width height")
_CENTRES = ("cx cy", "xc yc", "xcenter ycenter", "centerx centery", "xcentre ycentre")
_ORIGINS = ("xmin ymin", "left top", "x1 y1", "bboxx bboxy", "x y")
QUADRILATERAL = "corners"
_LAYOUTS = {
    **dict.fromkeys(("x1 y1 x2 y2 x3 y3 x4 y4", "x0 y0 x1 y1 x2 y2 x3 y3"), QUADRILATERAL),
    **dict.fromkeys(_CORNERS, "xyxy"),
    **{f"{place} {sides}": "cxcywh" for place in _CENTRES for sides in _SIDES},
    **{f"{place} {sides}": "xywh" for place in _ORIGINS for sides in _SIDES},
}
IMAGE_HEADINGS = (*ROLES["file"].split(), *ROLES["image id"].split())
LAYOUT_HINT = "x,y is the top-left corner; write x1,y1,x2,y2 for two corners, or cx,cy,w,h for a centre."
BOX_HEADINGS = frozenset(" ".join((*ROLES.values(), *_LAYOUTS)).split())


NUMERIC_HEADINGS = frozenset(" ".join([*_LAYOUTS, ROLES["score"]]).split())


class BoxColumns(NamedTuple):
    roles: dict[str, str]
    image: str
    label: str | None
    other_label: str | None  # the classes' numbers beside their names, or the other way round
    coordinates: Floats  # four numbers, five with an angle, or four corners
    layout: str | None  # if the headings tell it
    unused: list[str]
    rivals: dict[str, list[str]]  # for the scores and the classes, other headings that could mean those


def names_image(headings: Sequence[str]) -> bool:
    return any(heading_key(heading) in IMAGE_HEADINGS for heading in headings)


def columns_advice(predictions: bool) -> str:
    flag, headings = ("columns", "image,x,y,w,h,score") if predictions else ("truth_columns", "image,x,y,w,h")
    return f"Name the columns in their order, with class if there is one, as in {option(flag, headings)}. {LAYOUT_HINT}"


def of_side(table: "Table", keys: Sequence[str], predictions: bool) -> list[str]:
    """A table may have both sides' columns, as `label` and `pred_label`. Those that name this side then count."""
    words = ("pred", "predicted", "prediction", "det") if predictions else ("true", "gt", "truth", "actual")
    named = [one for key in keys for word in words for one in table.among({word + key, key + word})]
    return named or [one for key in keys for one in table.among({key})]


def _coordinates(table: "Table", box: str | None, predictions: bool) -> tuple[Floats, str | None, list[str]]:
    """With their layout, if the headings tell it, and those headings."""
    fitting = [
        (headings, layout)
        for keys, layout in _LAYOUTS.items()
        if len(headings := [found[0] for key in keys.split() if (found := of_side(table, [key], predictions))])
        == len(keys.split())
    ]
    named = [one for one in fitting if BOX_HEADINGS.isdisjoint(map(heading_key, one[0]))]
    if fitting and (named or box is None or heading_key(box) in BOX_HEADINGS):
        headings, layout = (named or fitting)[0]
        return np.asarray(table.matrix(headings).values, np.float64), layout, headings
    if box is not None and (width := table.width(box) if table.height else 4) in (4, 5, 8):
        coordinates = np.asarray(table.numbers(box).values, np.float64).reshape(-1, width)
        return coordinates, QUADRILATERAL if width == 8 else None, [box]
    raise InputError(
        f"{table.name} has no columns for boxes, such as xmin, ymin, xmax, ymax or x, y, width, height. "
        f"Its columns are {listing(table.headings, most=20)}. {columns_advice(predictions)} "
        "If it is no table, its format is unknown to hitmiss."
    )


def box_columns(table: "Table", predictions: bool) -> BoxColumns:
    found = {role: of_side(table, keys.split(), predictions) for role, keys in ROLES.items()}
    classes = of_side(table, f"{ROLES['class name']} {ROLES['class id']}".split(), predictions)
    found |= {role: [one for one in found[role] if one in classes] for role in ("class name", "class id")}
    coordinates, layout, used = _coordinates(table, next(iter(found["box"]), None), predictions)
    roles = {role: headings[0] for role, headings in found.items() if headings and headings[0] not in used}
    images, labels = (
        found["file"] + found["image id"],
        found["class name"][:1] + found["class id"] + found["class name"][1:],
    )
    for role, is_there in (("image", images), ("score", "score" in roles or not predictions)):
        if not is_there:
            raise InputError(
                f"{table.name} has no column called {role}, so that is missing from each box. "
                f"Its columns are {listing(table.headings, most=20)}. {columns_advice(predictions)}"
            )
    unused = [heading for heading in table.headings if heading not in {*used, *roles.values(), *images, *labels}]
    label, other_label, *_ = *labels, None, None
    # `name` is as often that of the image.
    rivals = {
        "score": found["score"][1:] * predictions,
        "class": [one for one in labels[1:] if heading_key(one) != "name"],
    }
    return BoxColumns(roles, images[0], label, other_label, coordinates, layout, unused, rivals)
