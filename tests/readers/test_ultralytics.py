"""Data sets and runs as Ultralytics lays them out, and the objects that it and supervision hand over."""

import json
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as rle
from pytest import approx
from support.advice import warnings_of
from support.scenes import codes, message, save

import hitmiss as hm
from hitmiss.tasks.detection.protocols import PROTOCOLS

BOX, PERFECT = "0 .5 .5 .2 .2", approx(0.995)
SETTINGS = "val: images/val\nnames: [dog, cat]\n"


def data_set(folder, labels, size=(200, 100)):
    for name, text in labels.items():
        save(folder / f"labels/val/{name.rpartition('.')[0]}.txt", text)
        (picture := folder / "images/val" / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", size).save(picture)
    return folder


def run(folder, labels, found, settings=SETTINGS, size=(200, 100), **options):
    for name, text in found.items():
        save(folder / "run" / name, text)
    truth = save(data_set(folder, labels, size) / "data.yaml", settings)
    return hm.detection(truth, folder / "run", **{"protocol": "ultralytics"} | options)


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("YOLO_CONFIG_DIR", str(tmp_path / "config"))
    save(tmp_path / "config/Ultralytics/settings.json", {"datasets_dir": str(tmp_path / "store")})
    save(tmp_path / "run/labels/a.txt", f"{BOX} .1")
    return tmp_path


@pytest.mark.parametrize(
    ("place", "settings"),
    [
        ("datasets/mine", "path: datasets/mine\nval: images/val"),
        ("datasets/mine", "path: mine\nval: images/val"),
        ("store/mine", "path: mine\nval: images/val"),
        ("datasets/mine", "val: datasets/mine/images/val"),
        ("cfg", "path:\ntrain: images/train\nvalidation: images/val\nnames:\nnc: 1"),
        ("cfg", "val: images/val\ntest: null\nnames: null\nnc: 1"),
    ],
)
def test_the_data_is_found_as_ultralytics_finds_it(here, place, settings):
    data_set(here / place, {"a.jpg": BOX})
    assert hm.detection(save(here / "cfg/data.yaml", settings), "run").map == 1


def test_a_refusal_lists_where_it_looked_and_two_places_get_a_warning(here):
    save(here / "cfg/data.yaml", "path: mine\nval: images/val")
    with pytest.raises(hm.InputError, match=r'does not exist in "cfg", "mine", .*"datasets/mine"'):
        hm.detection("cfg/data.yaml", "run")
    for place in ("mine", "cfg/mine"):
        data_set(here / place, {"a.jpg": BOX})
    assert "path-ambiguous" in warnings_of(hm.detection("cfg/data.yaml", "run"))


@pytest.mark.skipif(sys.platform == "win32", reason="Links need a privilege there.")
def test_linked_folders_count(here):
    data_set(here, {"a.jpg": BOX})
    other = data_set(here / "other", {"b.jpg": BOX})
    for kind in ("images", "labels"):
        (here / kind / "val/more").symlink_to(other / kind / "val")
        (here / kind / "val/circle").symlink_to(here / kind)
    assert hm.detection(save(here / "data.yaml", SETTINGS), "run").classes["dog"].support == 2
    (here / "pictures").symlink_to(other / "images/val")
    save(here / "found/b.txt", f"{BOX} .1")
    assert hm.detection(save(here / "data.yaml", "val: pictures"), "found").map == 1


def test_subfolders_whose_pictures_share_names(tmp_path):
    labels = {"cam0/x.jpg": BOX, "cam1/x.jpg": "0 .2 .2 .1 .1"}
    found = {f"labels/{name[:4]}_x.txt": f"{text} .1" for name, text in labels.items()}
    found["predictions.json"] = [{"image_id": "x", "file_name": "x.jpg", "category_id": 1, "bbox": [0] * 4, "score": 1}]
    assert run(tmp_path, labels, found).map == PERFECT


@pytest.mark.parametrize("geometry", ["box", "mask"])
@pytest.mark.parametrize("line", ["0 0.9", "0 .5 .5 0.9"])
def test_an_empty_mask_finds_nothing(tmp_path, geometry, line):
    outline = "0 .1 .1 .9 .1 .5 .9"
    result = run(tmp_path, {"a.jpg": outline}, {"a.txt": f"{line}\n{outline} .1"}, geometry=geometry, protocol="coco")
    assert (result.map, "masks-empty" in codes(result)) == (approx(0.5), True)
    assert ("boxes-from-outlines" in warnings_of(result)) == (geometry == "box")


@pytest.mark.parametrize(("extra", "sigma"), [("", 1 / 2), ("kpt_oks_sigmas: [.25, .25]", 0.25)])
@pytest.mark.parametrize("visibility", ["", " 2"])
def test_keypoints_from_text(tmp_path, extra, sigma, visibility):
    settings = f"{SETTINGS}kpt_shape: [2, {2 + bool(visibility)}]\n{extra}"
    labels = {"a.jpg": f"{BOX} .5 .5{visibility} .55 .55{visibility}"}
    found = {"a.txt": f"{BOX} .55 .5{visibility} .55 .55{visibility} .1"}
    # One point is exact, and the other 10 pixels off in a box of 40 by 20.
    similarity = (1 + np.exp(-100 / (2 * sigma) ** 2 / (0.53 * 800) / 2)) / 2
    results = [
        run(tmp_path, labels, found, settings, geometry="keypoints", iou=similarity + step) for step in (-1e-6, 1e-6)
    ]
    assert [one.map for one in results] == [PERFECT, 0]
    assert "areas-assumed" not in codes(results[0])


def test_p_and_r_are_read_where_f1_is_best(tmp_path):
    boxes = [f"0 .{place} .5 .05 .2" for place in range(1, 6)]
    found = [f"{boxes[0]} .9", "0 .8 .8 .1 .1 .8", f"{boxes[1]} .7"]
    result = run(tmp_path, {"a.jpg": "\n".join(boxes)}, {"a.txt": "\n".join(found)})
    # F1 is best below the last score, where two of three predictions have found two of five objects.
    assert (result.mp, result.mr, result.classes["dog"].p) == approx((2 / 3, 2 / 5, 2 / 3))


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_all_classes_as_one(tmp_path, protocol):
    labels = {f"{name}.jpg": f"{BOX}\n1 .2 .2 .1 .1\n1{BOX[1:]}" for name in "abcdefghij"}
    found = {f"{name}.txt": f"{BOX} .1\n0 .2 .2 .1 .1 .2" for name in "abcdefghij"}
    merged = run(tmp_path, labels, found, protocol=protocol, class_agnostic=True, threshold=0)
    assert (merged.precision, merged.recall) == (1, approx(2 / 3))
    assert "class_agnostic=True" in warnings_of(run(tmp_path, labels, found, protocol=protocol))["one-class"]


def test_what_the_validator_does_otherwise(tmp_path):
    labels = {"a.jpg": "0 .1 .5 .2 .2", "b.jpg": "0 1.02 .5 .2 .2", "c.gif": BOX, "d.jpg": "0 .9 .1 1.2 .1 .9 .5"}
    result = run(tmp_path, labels, {"a.txt": "0 .1 .5 .2 .2 .1"})
    dropped = [one.message for one in result.findings if one.code == "images-dropped"]
    assert [('"b.jpg"' in one, '"c.gif"' in one) for one in dropped] == [(True, False), (False, True)]
    assert message(result, "boxes-clipped").startswith("1 of 1 hit")
    assert not {"images-dropped", "boxes-clipped"} & set(codes(run(tmp_path, labels, {}, protocol="coco")))


def square(left, top, side, shape=(96, 128)):
    bitmap = np.zeros(shape, bool)
    bitmap[top : top + side, left : left + side] = True
    return bitmap


def test_shared_pixels_belong_to_the_smaller_object():
    large, small = square(0, 0, 40), square(10, 10, 30)
    truth = [{"masks": [small, large], "labels": [0, 1]}]
    found = [{"masks": [small, large & ~small], "labels": [0, 1], "scores": [0.1, 0.2]}]
    assert hm.detection(truth, found, geometry="mask", protocol="ultralytics").map == PERFECT
    ends = hm.explain(truth, found, "ultralytics", hm.protocol("ultralytics", shared_pixels="both"), geometry="mask")
    assert ends.end == approx(0.995 / 2)


@pytest.mark.parametrize("is_padded", [True, False])
def test_masks_that_were_saved_in_the_networks_input(tmp_path, is_padded):
    places, labels, records = [(4, 4), (100, 4), (4, 68)], [], []
    for left, top in places:
        corners = np.array([[0, 0], [24, 0], [24, 24], [0, 24]]) + np.array([left, top])
        labels.append(" ".join(map(str, [0, *(corners / [128, 96]).ravel()])))
        # At imgsz=96 the image is three quarters as large, with 16 pixels beside it and 12 above.
        bitmap = square(left * 3 // 4 + 16, top * 3 // 4 + 12, 18) if is_padded else square(left, top, 24)
        mask = rle.encode(np.asfortranarray(bitmap))
        mask["counts"] = mask["counts"].decode()
        records.append(
            {
                "image_id": "a",
                "file_name": "a.jpg",
                "category_id": 0,
                "bbox": [left, top, 24, 24],
                "score": 0.1,
                "segmentation": mask,
            }
        )
    found = {"predictions.json": json.dumps(records)}
    result = run(tmp_path, {"a.jpg": "\n".join(labels)}, found, size=(128, 96), geometry="mask")
    assert (result.map, "masks-padded" in warnings_of(result), "masks-resized" in codes(result)) == (
        PERFECT,
        is_padded,
        True,
    )


def results(path="image0.jpg", **parts):
    found = {"cls": np.array([1.0]), "conf": np.array([0.1], np.float32), "xyxy": np.array([[32.0, 0, 64, 32]])}
    absent = {"masks": None, "keypoints": None, "obb": None}
    held = {"boxes": SimpleNamespace(**found), "names": {0: "dog", 1: "cat"}, "orig_shape": (64, 128), "path": path}
    return SimpleNamespace(**absent | held | parts)


def detections(**parts):
    held = {"xyxy": np.array([[32.0, 0, 64, 32]]), "class_id": np.array([1]), "confidence": np.array([0.1])}
    return SimpleNamespace(**held | {"mask": None, "data": {"class_name": np.array(["cat"])}} | parts)


DIAMOND = np.array([[[48, 0], [64, 16], [48, 32], [32, 16]]], float)
MASK, POINTS = square(32, 0, 32, (64, 128))[None], np.arange(1.0, 52).reshape(1, 17, 3)
OBB = SimpleNamespace(cls=np.array([1.0]), conf=np.array([0.1]), xyxyxyxy=DIAMOND)
HANDED_OVER = [
    (results(), {}, {}),
    (detections(), {}, {}),
    (results(boxes=None, obb=OBB), {"boxes": DIAMOND}, {}),
    (detections(data={"class_name": ["cat"], "xyxyxyxy": DIAMOND}), {"boxes": DIAMOND}, {}),
    # Half as large, between two bands of 16 pixels.
    (results(masks=SimpleNamespace(data=square(16, 16, 16, (64, 64))[None])), {"masks": MASK}, {"geometry": "mask"}),
    (detections(mask=MASK), {"masks": MASK}, {"geometry": "mask"}),
    (results(keypoints=SimpleNamespace(data=POINTS)), {"keypoints": POINTS}, {"geometry": "keypoints"}),
]


@pytest.mark.parametrize(("found", "shapes", "options"), HANDED_OVER)
@pytest.mark.parametrize("label", [1, "cat"])
def test_results_and_detections(found, shapes, options, label):
    truth = [{"boxes": [[32, 0, 32, 32]], "labels": [label], **shapes}]
    nothing = detections(xyxy=np.empty((0, 4)), class_id=np.empty(0, int), confidence=np.empty(0), data={})
    tally = hm.DetectionTally(boxes="xywh", **options)
    tally.update(truth=truth, predictions=[found])
    tally.update(truth=[nothing], predictions=nothing)
    for result in (tally.compute(), hm.detection(truth, (one for one in [found]), boxes="xywh", **options)):
        assert result.classes["cat"].ap == 1


def test_results_find_their_images_in_a_data_set(tmp_path):
    truth = save(data_set(tmp_path, {"a.jpg": "", "b.jpg": "1 .375 .25 .25 .5"}, (128, 64)) / "data.yaml", SETTINGS)
    assert (
        hm.detection(truth, [results("/elsewhere/b.jpg")]).map == hm.detection(truth, {"b.jpg": detections()}).map == 1
    )
    with pytest.raises(hm.InputError, match="image_id or a file_name"):
        hm.detection(truth, [results()])
    with pytest.raises(hm.InputError, match="has no masks"):
        hm.detection([{"masks": MASK}], [results()], geometry="mask")
