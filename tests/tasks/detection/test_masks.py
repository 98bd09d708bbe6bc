import numpy as np
import pytest
from pycocotools import mask as reference
from pytest import approx
from support.references import twelve_numbers
from support.scenes import B, dataset, guess, save, thing
from support.shapes import HEIGHT, WIDTH, encoded, mask_scene

import hitmiss as hm
from hitmiss.tasks.detection.geometry.masks import to_masks
from hitmiss.tasks.detection.geometry.shapes import Outlines


@pytest.mark.parametrize("seed", range(10))
def test_polygons_have_pycocotools_pixels(seed):
    rng = np.random.default_rng(seed)
    for _ in range(300):
        height, width = rng.integers(1, 70, 2).tolist()
        step = rng.choice([0.01, 0.1, 0.5, 1, 16])
        polygons = [
            (rng.uniform(-20, 90, 2 * rng.integers(3, 9)) // step * step).tolist() for _ in range(rng.integers(1, 4))
        ]
        outlines = Outlines(
            np.array([[0, 0, 0, len(polygons)]]),
            np.empty(0, np.uint8),
            np.array(list(map(len, polygons))),
            np.concatenate(polygons),
        )
        masks, boxes = to_masks(outlines, np.array([[width, height]], float), str)
        expected = encoded(polygons, height, width)
        assert masks.text.tobytes() == expected["counts"]
        assert [*boxes[0], *masks.pixels] == [*reference.toBbox(expected), reference.area(expected)]


@pytest.mark.parametrize("seed", range(12))
def test_masks_agree_with_pycocotools(seed, monkeypatch):
    monkeypatch.setattr("hitmiss.readers.formats.coco_records.PIECE_BYTES", 2000)
    truth, predictions = mask_scene(seed)
    if seed % 2:
        predictions = [one | {"bbox": reference.toBbox(one["segmentation"]).tolist()} for one in predictions]
    assert hm.detection(truth, predictions, geometry="mask").metrics == approx(
        twelve_numbers(truth, predictions, "segm"), abs=1e-12, nan_ok=True
    )


def test_boolean_arrays_and_every_analysis(tmp_path):
    truth, predictions = mask_scene(0)

    def entry(image, records, **columns):
        own = [one for one in records if one["image_id"] == image]
        shapes = [one["segmentation"] for one in own]
        masks = [
            encoded(one)
            if isinstance(one, list)
            else one
            if isinstance(one["counts"], str)
            else reference.frPyObjects(one, HEIGHT, WIDTH)
            for one in shapes
        ]
        bitmaps = np.array([reference.decode(one) for one in masks], bool)
        return {"masks": bitmaps} | {name: [one[field] for one in own] for name, field in columns.items()}

    result = hm.detection(
        [entry(image, truth["annotations"], labels="category_id", iscrowd="iscrowd") for image in range(1, 13)],
        [entry(image, predictions, labels="category_id", scores="score") for image in range(1, 13)],
        geometry="mask",
    )
    assert result.metrics == approx(twelve_numbers(truth, predictions, "segm"), abs=1e-12, nan_ok=True)
    assert hm.errors(result).ap == approx(result.map50)
    assert hm.interval(result).low < result.map
    assert "geometry:mask" in hm.report(result, tmp_path / "report.html", baseline=result, by="folder").read_text()


def test_yolo_polygons(tmp_path):
    save(tmp_path / "truth/a.txt", "0 0.1 0.1 0.9 0.1 0.1 0.9\n")
    save(tmp_path / "same/a.txt", "0 0.1 0.1 0.9 0.1 0.5 0.5 0.1 0.9 0.8\n")
    save(tmp_path / "mirrored/a.txt", "0 0.9 0.9 0.9 0.1 0.1 0.9 0.8\n")
    maps = [
        hm.detection(tmp_path / "truth", tmp_path / found, geometry=geometry, image_size="200x100").map
        for geometry in ("mask", "box")
        for found in ("same", "mirrored")
    ]
    assert maps == [1, 0, 1, 1]
    with pytest.raises(hm.InputError, match="needs its image's size"):
        hm.detection(tmp_path / "truth", tmp_path / "same", geometry="mask")


@pytest.mark.parametrize(
    ("segmentation", "fault"),
    [
        ({"size": [480, 640], "counts": [5, 5]}, "do not add up"),
        ({"size": [480, 640], "counts": "oooooooooooo"}, "malformed"),
        ({"size": [480, 640], "counts": "b'\\x00'"}, "malformed"),
        ({"size": [480, 640], "counts": [-1, 307201]}, "segmentation must be"),
        ({"size": [640, 480], "counts": [307200]}, "480 wide and 640 high"),
        ({"size": [10**6, 10**6], "counts": [1]}, "must have from 1 to"),
        ({"counts": [1]}, "segmentation must be"),
        ([[0, 0, 9, 0, 9]], "odd number"),
        ([[0, 0, 9, 0, 9, float("nan")]], "NaN"),
        ([0, 0, 9, 0, 9, 9], "segmentation must be"),
        ([], "segmentation is missing"),
    ],
)
def test_a_malformed_mask_is_named(segmentation, fault):
    square = [[10, 10, 50, 10, 50, 50, 10, 50]]
    with pytest.raises(hm.InputError, match=f"record 2: .*{fault}"):
        hm.detection(
            dataset([thing(B, segmentation=square)]),
            [guess(B, 0.9, segmentation=shape) for shape in (square, segmentation)],
            geometry="mask",
        )


def test_a_mask_in_shades_of_grey():
    entries = [{"masks": np.array([[[2, 252]]], np.uint8), "labels": [1], "scores": [0.1]}]
    with pytest.raises(hm.InputError, match="Threshold it"):
        hm.detection(entries, entries, geometry="mask")
