import numpy as np
import pytest
from pytest import approx
from support.references import TWELVE, lvis_numbers

import hitmiss as hm

BLOOD = ["bloodcells/data.yaml", "bloodcells/predictions.json", "--split", "test", "--json"]


def test_bloodcells_under_ultralytics(command, data):
    legacy, current = (
        command("detection", *BLOOD, "--protocol", name).json for name in ("ultralytics-legacy", "ultralytics")
    )
    assert {name: round(one["ap50"], 3) for name, one in legacy["classes"].items()} == {
        "WBC": 0.962,
        "RBC": 0.991,
        "Platelet": 0.966,
    }
    assert (legacy["metrics"]["map50"], current["metrics"]["map50"]) == approx((0.97282, 0.97077), abs=5e-6)
    found = command("explain", *BLOOD, "--from", "ultralytics-legacy", "--to", "coco").json
    assert found["start"] == legacy["metrics"]["map"]
    assert found["start"] + sum(step["delta"] for step in found["steps"]) == approx(0.8272987717048544, abs=1e-12)


@pytest.mark.parametrize(
    ("folder", "file", "key"),
    [
        ("buttons", "dt.json", "segm"),
        ("buttons", "dt.json", "segm_bbox_key_removed"),
        ("coco100-masks", "dt_segm.json", "segm"),
    ],
)
def test_masks(data, folder, file, key):
    found = (
        f"{folder}/{file}"
        if key == "segm"
        else [{name: one[name] for name in one.keys() - {"bbox"}} for one in data(f"{folder}/{file}")]
    )
    metrics = hm.detection(f"{folder}/gt.json", found, geometry="mask").metrics
    assert [metrics[name] for name in TWELVE] == approx(
        list(data(f"{folder}/expected.json")[key]["stats"].values()), abs=1e-12
    )


def test_lvis(data, tmp_path, monkeypatch):
    truth, rng = data("lvis100/lvis_val_100.json"), np.random.default_rng(0)
    images = {image["id"]: image for image in truth["images"]}
    found = [
        {
            "image_id": one["image_id"],
            "category_id": key,
            "score": round(rng.random(), 3),
            "bbox": np.abs(one["bbox"] + rng.normal(0, 3, 4)).tolist(),
        }
        for one in truth["annotations"]
        for key in (
            *[one["category_id"]] * 3,
            *images[one["image_id"]]["neg_category_ids"][:2],
            truth["categories"][0]["id"],
        )
    ]
    assert hm.detection(truth, found, protocol="lvis").metrics == approx(
        lvis_numbers(truth, found, tmp_path, monkeypatch), abs=1e-12, nan_ok=True
    )
