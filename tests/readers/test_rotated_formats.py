"""One scene of rotated boxes in every format, and what is said where the angles are in doubt."""

import math
import re

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from support.advice import followed, warnings_of
from support.rotated import corners_of, turned_scene
from support.scenes import codes, dataset, message, save

import hitmiss as hm
from hitmiss.readers.formats import coco_records

SCENE = turned_scene(3)
NAMES, SIZE = ["ship", "small car"], [640, 480]
CORNERS = ["x1", "y1", "x2", "y2", "x3", "y3", "x4", "y4"]


def rows(side):
    """Each box's image, class, five numbers and, in a list, any score."""
    for entry in side:
        for place, box in enumerate(entry["boxes"].tolist()):
            scores = [float(entry["scores"][place])] if "scores" in entry else []
            yield entry["image_id"], int(entry["labels"][place]), box, scores


def as_corners(side):
    return [entry | {"boxes": np.array([corners_of(*box) for box in entry["boxes"]])} for entry in side]


EXPECTED = hm.detection(*map(as_corners, SCENE)).map


def texts(folder, lines, head=""):
    by_file = {}
    for name, *fields in lines:
        by_file[name] = by_file.get(name, head) + " ".join(map(str, fields)) + "\n"
    for name, text in by_file.items():
        save(folder / f"{name}.txt", text)
    return folder


def dota(folder, side):
    lines = (
        (f"picture{image}", *corners_of(*box), NAMES[label], *(score or [0])) for image, label, box, score in rows(side)
    )
    return texts(folder / "labelTxt", lines, "imagesource:GoogleEarth\ngsd:null\n")


def task1(folder, side):
    return texts(
        folder,
        (
            (f"Task1_{NAMES[label]}", f"picture{image}", *score, *corners_of(*box))
            for image, label, box, score in rows(side)
        ),
    )


def yolo(folder, side):
    return texts(
        folder,
        (
            (f"picture{image}", label, *np.divide(corners_of(*box), SIZE * 4), *score)
            for image, label, box, score in rows(side)
        ),
    )


def coco(shape):
    def write(folder, side):
        document = dataset([], list(range(1, 21)), [0, 1])
        document["categories"] = [{"id": key, "name": name} for key, name in enumerate(NAMES)]
        document["annotations"] = [
            {"image_id": image, "category_id": label, **shape(*box), **dict(zip(["score"], score, strict=False))}
            for image, label, box, score in rows(side)
        ]
        return save(folder / "boxes.json", document)

    return write


def table(headings, numbers):
    def write(folder, side):
        cells = [
            [f"picture{image}", NAMES[label], *numbers(*box), *(score or [1])]
            for image, label, box, score in rows(side)
        ]
        return save(folder / "boxes.csv", pd.DataFrame(cells, columns=["image", "class", *headings, "score"]).to_csv())

    return write


def cvat(folder, side):
    boxes = dict.fromkeys(range(1, 21), "")
    for image, label, (x, y, w, h, angle), _ in rows(side):
        place = f'xtl="{x - w / 2}" ytl="{y - h / 2}" xbr="{x + w / 2}" ybr="{y + h / 2}" rotation="{angle % 360}"'
        points = ";".join(f"{a},{b}" for a, b in np.reshape(corners_of(x, y, w, h, angle), (4, 2)))
        boxes[image] += (
            f'<box label="{NAMES[label]}" {place}/>' if label else f'<polygon label="ship" points="{points}"/>'
        )
    images = "".join(
        f'<image name="picture{key}.jpg" width="640" height="480">{text}</image>' for key, text in boxes.items()
    )
    return save(folder / "boxes.xml", f"<annotations>{images}</annotations>")


def ellipses(folder, side):
    """The upright box around an ellipse is smaller than that around its rectangle."""
    shapes = dict.fromkeys(range(1, 21), "")
    for image, label, (x, y, w, h, angle), _ in rows(side):
        shapes[image] += (
            f'<ellipse label="{NAMES[label]}" cx="{x}" cy="{y}" rx="{w / 2}" ry="{h / 2}" rotation="{angle}"/>'
        )
    images = "".join(f'<image name="picture{key}.jpg">{text}</image>' for key, text in shapes.items())
    return save(folder / "boxes.xml", f"<annotations>{images}</annotations>")


def ro_label_img(folder, side):
    objects = dict.fromkeys(range(1, 21), "")
    for image, label, box, _ in rows(side):
        numbers = zip(("cx", "cy", "w", "h", "angle"), (*box[:4], math.radians(box[4]) % math.pi), strict=True)
        tags = "".join(f"<{tag}>{number}</{tag}>" for tag, number in numbers)
        objects[image] += f"<object><name>{NAMES[label]}</name><robndbox>{tags}</robndbox></object>"
    for image, text in objects.items():
        save(folder / f"picture{image}.xml", f"<annotation>{text}</annotation>")
    return folder


def label_studio(folder, side):
    results = {image: [] for image in range(1, 21)}
    for image, label, box, score in rows(side):
        (x, y), (width, height) = (100 * np.divide(pair, SIZE) for pair in (corners_of(*box)[:2], box[2:4]))
        value = {
            "x": x,
            "y": y,
            "width": width,
            "height": height,
            "rotation": box[4],
            "rectanglelabels": [NAMES[label]],
        }
        results[image].append({"original_width": 640, "original_height": 480, "value": value, "score": sum(score)})
    key = "predictions" if "scores" in side[0] else "annotations"
    return save(
        folder / "tasks.json",
        [{"data": {"image": f"picture{image}.jpg"}, key: [{"result": one}]} for image, one in results.items()],
    )


def around(*box):
    low, high = (extreme(np.reshape(corners_of(*box), (4, 2)), axis=0) for extreme in (np.min, np.max))
    return [*low.tolist(), *(high - low).tolist()]


WITH_ANGLE = table(["cx", "cy", "w", "h", "angle"], lambda *box: box)
BOTH = {
    "DOTA": dota,
    "YOLO": yolo,
    "Detectron2": coco(lambda *box: {"bbox": [*box[:4], -box[4]]}),
    "rbox": coco(lambda *box: {"rbox": [*box[:4], math.radians(box[4])]}),
    "poly": coco(lambda *box: {"poly": corners_of(*box)}),
    "CVAT's COCO": coco(
        lambda x, y, w, h, angle: {"bbox": [x - w / 2, y - h / 2, w, h], "attributes": {"rotation": angle}}
    ),
    "poly beside bbox": coco(lambda *box: {"bbox": around(*box), "poly": corners_of(*box)}),
    "supervision's sink": table(
        ["x", "y", "w", "h", "xyxyxyxy"], lambda *box: [*around(*box), np.reshape(corners_of(*box), (4, 2))]
    ),
    "corners": table(CORNERS, corners_of),
    "a column of corners": table(["poly"], lambda *box: [corners_of(*box)]),
    "Label Studio": label_studio,
}
TRUTHS = BOTH | {
    "CVAT": cvat,
    "roLabelImg": ro_label_img,
    "polygons": coco(lambda *box: {"bbox": around(*box), "segmentation": [corners_of(*box)]}),
}
PREDICTIONS = BOTH | {"Task1": task1}


def saved(folder, write_truth, write_predictions):
    return write_truth(folder / "truth", SCENE[0]), write_predictions(folder / "found", SCENE[1])


@pytest.mark.parametrize(
    ("truth", "predictions"), [*((one, "Task1") for one in TRUTHS), *(("DOTA", one) for one in PREDICTIONS)]
)
def test_every_format_gives_the_same_number(tmp_path, monkeypatch, truth, predictions):
    monkeypatch.setattr(coco_records, "PIECE_BYTES", 1000)
    paths = saved(tmp_path, TRUTHS[truth], PREDICTIONS[predictions])
    result = hm.detection(*paths, names=NAMES, image_size=SIZE)
    assert (result.map, "geometry:rotated" in result.signature) == (approx(EXPECTED), True)
    assert set(warnings_of(result)) <= {"no-nms"}
    upright = [[one | {"boxes": [around(*box) for box in one["boxes"]]} for one in side] for side in SCENE]
    reduced = hm.detection(*paths, names=NAMES, image_size=SIZE, geometry="box")
    assert (reduced.map, "rotation-enclosed" in codes(reduced)) == (
        approx(hm.detection(*upright, boxes="xywh").map),
        True,
    )


@pytest.mark.parametrize(
    ("name", "factor"), [("deg", 1), ("deg-ccw", -1), ("rad", math.pi / 180), ("rad-ccw", -math.pi / 180)]
)
def test_stated_angles(tmp_path, name, factor):
    found = [one | {"boxes": one["boxes"] * [1, 1, 1, 1, factor]} for one in SCENE[1]]
    apart = [one | {"boxes": one["boxes"][:, :4], "angles": one["boxes"][:, 4]} for one in found]
    for predictions in (found, apart):
        assert hm.detection(as_corners(SCENE[0]), predictions, boxes=f"cxcywh-{name}").map == approx(EXPECTED)
    result = hm.detection(dota(tmp_path, SCENE[0]), WITH_ANGLE(tmp_path, found), boxes=f"cxcywh-{name}")
    assert (result.map, f"cxcywh-{name}" in result.signature) == (approx(EXPECTED), True)


def test_an_angle_that_nobody_states_is_refused_with_the_option(command, tmp_path):
    paths = saved(tmp_path, dota, WITH_ANGLE)
    advice = followed(command("detection", *paths).err, "--boxes")
    assert command("detection", *paths, *advice, "--json").json["metrics"]["map"] == approx(EXPECTED)
    with pytest.raises(hm.InputError, match="got five"):
        hm.detection(*SCENE)


@pytest.mark.parametrize(("stated", "code"), [("cxcywh-rad", "angle-unit"), ("cxcywh-deg-ccw", "angle-direction")])
def test_an_angle_that_is_stated_wrongly(tmp_path, stated, code):
    warning = warnings_of(hm.detection(*saved(tmp_path, dota, WITH_ANGLE), boxes=stated))[code]
    assert ("cxcywh-deg'" if code == "angle-unit" else f"mAP is {EXPECTED:.4f}") in warning


def test_five_numbers_in_radians_are_doubted(tmp_path):
    radians = coco(lambda *box: {"bbox": [*box[:4], math.radians(box[4])]})
    paths = saved(tmp_path, dota, radians)
    assert "angle-unit" in warnings_of(hm.detection(*paths))
    assert hm.detection(*paths, boxes="cxcywh-rad").map == approx(EXPECTED)


def test_a_heading_with_a_unit_leaves_only_the_direction_open(tmp_path):
    result = hm.detection(*saved(tmp_path, dota, table(["cx", "cy", "w", "h", "Angle (deg)"], lambda *box: box)))
    assert (result.map, "angles-assumed" in warnings_of(result)) == (approx(EXPECTED), True)


def test_ellipses_keep_their_rotation(tmp_path):
    assert hm.detection(*saved(tmp_path, ellipses, task1)).map == approx(EXPECTED)


@pytest.mark.parametrize("heading", ["heading", "yaw", "box_phi"])
def test_a_vague_angle_beside_a_centre_is_not_passed_over(tmp_path, heading):
    paths = saved(tmp_path, dota, table(["cx", "cy", "w", "h", heading], lambda *box: box))
    assert "angles-unused" in warnings_of(hm.detection(*paths))
    assert hm.detection(*paths, boxes="cxcywh-deg").map == approx(EXPECTED)


def test_fractions_with_an_angle_are_doubted():
    sides = ([one | {"boxes": one["boxes"] / [*SIZE, *SIZE, 1]} for one in side] for side in SCENE)
    assert "box-scale" in warnings_of(hm.detection(*sides, boxes="cxcywh-deg"))


def test_one_side_upright(tmp_path):
    upright = coco(lambda *box: {"bbox": around(*box)})
    assert "rotated boxes" in message(hm.detection(*saved(tmp_path, dota, upright)), "rotation-enclosed")
    assert "one-side-upright" in warnings_of(hm.detection(*saved(tmp_path, upright, task1)))


def test_thin_bars_that_cross_do_not_match_without_sizes(tmp_path):
    truth = save(tmp_path / "truth/a.txt", "0 .2 .25 .25 .2 .8 .75 .75 .8").parent
    found = save(tmp_path / "found/a.txt", "0 .75 .2 .8 .25 .25 .8 .2 .75 .9").parent
    assert [hm.detection(truth, found, protocol=one).map for one in ("coco", "ultralytics", "dota")] == [0, 0, 0]


def test_dotas_marks_ties_and_lists(tmp_path):
    square, far = "0 0 10 0 10 10 0 10", "50 50 60 50 60 60 50 60"
    for name, text in {"a": f"{square} ship\n{far} ship 2", "b": "gsd:1", "c": f"{square} ship 0"}.items():
        save(tmp_path / f"labelTxt/{name}.txt", text)
    save(tmp_path / "found/Task1_ship.txt", f"b 0.1 {square}\na 0.1 {square}")
    save(tmp_path / "found/Task1_plane.txt", "")
    paths, split = (tmp_path, tmp_path / "found"), save(tmp_path / "val.txt", "a\nb")
    result = hm.detection(*paths, protocol="dota", split=split)
    # The false alarm comes first in the file, so precision is a half.
    assert (result.map, "0.2500" in message(result, "devkit-mean")) == (approx(0.5), True)
    assert hm.detection(*paths, protocol="dota-1.5", split=split).map == approx(0.5 * 6 / 11)


def test_tiles_are_to_be_merged(tmp_path):
    found = save(tmp_path / "found/Task1_ship.txt", "picture1__1__824___0 0.9 0 0 10 0 10 10 0 10").parent
    with pytest.raises(hm.InputError, match=r"tiles\. Merge"):
        hm.detection(dota(tmp_path, SCENE[0]), found)


def test_the_report_draws_rotated_outlines(command, tmp_path):
    from PIL import Image

    (tmp_path / "truth/images").mkdir(parents=True)
    for image in range(1, 21):
        Image.new("RGB", SIZE).save(tmp_path / f"truth/images/picture{image}.jpg")
    assert command("detection", *saved(tmp_path, dota, task1), "--report", tmp_path / "a.html").status == 0
    # A path of a start and three steps, which are its corners.
    assert re.search(r'"M[\d.-]+ [\d.-]+l[\d.-]+( [\d.-]+){5}z"', (tmp_path / "a.html").read_text())
