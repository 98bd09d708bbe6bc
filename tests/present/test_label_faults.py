"""Faults are planted in the labels, and what is saved is read back: by pycocotools, and by our own readers."""

import json

import numpy as np
import pytest
from pycocotools.coco import COCO
from support.rotated import corners_of
from support.scenes import B, dataset, guess, save, thing
from support.shapes import keypoint_scene, mask_scene

import hitmiss as hm

SPOTS = [[60 * across, 60 * down, 40, 40] for across in range(8) for down in range(5)]


def planted():
    """The model is right throughout, but for a weak guess and a poor box."""
    objects = [thing(spot, category=place % 2 + 1) for place, spot in enumerate(SPOTS)]
    predictions = [guess(spot, 0.9 - place / 400, category=place % 2 + 1) for place, spot in enumerate(SPOTS)]
    objects[0]["category_id"] = 2
    objects[1] = thing([0.5, 120, 40, 40])
    predictions[3]["bbox"] = [22, 180, 40, 40]
    predictions.append(guess([500, 400, 40, 40], 0.55))
    return dataset([*objects, thing(B, 2)]), [*predictions, guess(B, 0.8, 2)]


def test_planted_faults_are_told_from_the_models():
    faults = hm.errors(hm.detection(*planted(), threshold=0.5)).label_faults
    assert [(one.fault, one.label, one.suggested, one.box[:2]) for one in faults] == [
        ("repeated", "class1", None, (0.5, 120)),
        ("wrong_class", "class2", "class1", (0, 0)),
        ("missing", None, "class2", (0, 60)),
    ]


def test_a_models_habits_and_a_useless_model_blame_no_label():
    objects = [thing(spot, category=place % 2 + 1) for place, spot in enumerate(SPOTS)]
    assert hm.errors(hm.detection(dataset(objects), [guess(spot, 0.9) for spot in SPOTS])).label_faults == []
    assert hm.errors(hm.detection(dataset(objects[:1]), [guess(spot, 0.9) for spot in SPOTS])).label_faults == []


def test_the_command_saves_them_for_both_tools(command, tmp_path):
    truth, predictions = planted()
    files = save(tmp_path / "truth.json", truth), save(tmp_path / "found.json", predictions)
    run = command("detection", *files, "--label-faults", tmp_path / "out", "--errors", "--json")
    assert len(run.json["errors"]["label_faults"]) == 3
    saved = COCO(tmp_path / "out/cvat_coco.json")
    assert [one["file_name"] for one in saved.imgs.values()] == ["picture1.jpg"]
    assert [one["bbox"] for one in saved.anns.values()] == [one["bbox"] for one in truth["annotations"][:-1]] + [
        SPOTS[1]
    ]
    assert {key: one["attributes"] for key, one in saved.anns.items() if one["attributes"]["fault"] != "none"} == {
        1: {"fault": "wrong_class", "suggested": "class1"},
        2: {"fault": "repeated", "suggested": ""},
        41: {"fault": "missing", "suggested": "class2"},
    }
    tasks = tmp_path / "out/label_studio_tasks.json"
    labels = [one | {"score": 1} for one in truth["annotations"][:-1]]
    assert (
        hm.detection(
            tasks, save(tmp_path / "labels.json", truth | {"annotations": labels, "images": truth["images"][:1]})
        ).map
        == 1
    )
    assert [
        one["value"]["rectanglelabels"] for one in json.loads(tasks.read_text())[0]["predictions"][0]["result"]
    ] == [["class1"], ["class2"]]
    assert "part of the input" in command("detection", tasks, tasks, "--label-faults", tmp_path / "out").err


@pytest.mark.parametrize("name", ["cvat_coco.json", "label_studio_tasks.json"])
def test_rotated_boxes_keep_their_corners(tmp_path, name):
    boxes = [[100, 100, 80, 20, 30], [630, 300, 90, 30, 160], [400, 100, 60, 25, -70]]
    truth = [{"boxes": boxes[:2], "labels": ["ship"] * 2}]
    found = [{"boxes": boxes, "labels": ["ship"] * 3, "scores": [0.8, 0.8, 0.9]}]
    hm.save_label_faults(hm.detection(truth, found, boxes="cxcywh-deg", image_size=(640, 480)), tmp_path)
    lines = [f"0.jpg,ship,1,{','.join(map(str, np.ravel(corners_of(*box))))}" for box in boxes]
    table = save(tmp_path / "corners.csv", "\n".join(["image,class,score,x1,y1,x2,y2,x3,y3,x4,y4", *lines]))
    result = hm.detection(tmp_path / name, table, geometry="rotated", iou=0.999, threshold=0)
    assert (result.tp, result.fn) == (3 if name.startswith("cvat") else 2, 0)


@pytest.mark.parametrize("geometry", ["mask", "keypoints"])
def test_masks_and_keypoints_keep_their_shapes(tmp_path, geometry):
    truth, predictions = mask_scene(0) if geometry == "mask" else keypoint_scene(0, 17)
    plain = [one for one in truth["annotations"] if not one["iscrowd"] and one.get("num_keypoints", 1)]
    truth["annotations"] = [one | {"id": number} for number, one in enumerate(plain * 2, 1)]
    hm.save_label_faults(hm.detection(truth, predictions, geometry=geometry), tmp_path / "out")
    given, saved = COCO(save(tmp_path / "truth.json", truth)), COCO(tmp_path / "out/cvat_coco.json")

    def shapes(coco):
        each = (one for one in coco.anns.values() if one.get("attributes", {}).get("fault") != "missing")
        return sorted(coco.annToMask(one).tobytes() if geometry == "mask" else one["keypoints"] for one in each)

    assert shapes(saved) == shapes(given)
    if geometry == "mask":
        masks = save(
            tmp_path / "masks.json", truth | {"annotations": [one | {"score": 1} for one in truth["annotations"]]}
        )
        # A mask in several parts is several polygons.
        assert (
            hm.detection(
                tmp_path / "out/label_studio_tasks.json", masks, geometry="mask", iou=0.9, threshold=0
            ).precision
            > 0.7
        )


def test_what_cannot_be_saved_is_refused(tmp_path):
    found = [{"boxes": [B, [50, 50, 90, 90]], "labels": [1, 1], "scores": [0.8, 0.9]}]
    with pytest.raises(hm.InputError, match="image_size="):
        hm.save_label_faults(hm.detection([{"boxes": [B], "labels": [1]}], found), tmp_path)
    with pytest.raises(hm.InputError, match="detector"):
        hm.save_label_faults(hm.binary([0, 1], [0.1, 0.9]), tmp_path)
    assert list(tmp_path.iterdir()) == []
