"""Input that looks like something else: keypoints like polygons, stems like ids, parts like objects."""

import pickle

import numpy as np
import pytest
import xlsxwriter
from support.scenes import B, F, codes, message, save, warnings_of

import hitmiss as hm


def write_lines(folder, rows):
    folder.mkdir(parents=True)
    for number, row in enumerate(rows):
        save(folder / f"{number}.txt", " ".join(map(str, [0, *row])))
    return folder


@pytest.mark.parametrize(("points", "per_point"), [(12, 2), (17, 3), (4, 2), (5, 3)])
def test_pose_labels_give_their_boxes(tmp_path, points, per_point):
    rng = np.random.default_rng(0)
    boxes = np.hstack([rng.uniform(0.2, 0.8, (30, 2)), rng.uniform(0.1, 0.3, (30, 2))])
    keypoints = np.full((30, points, per_point), 2.0)
    keypoints[..., :2] = boxes[:, None, :2] + boxes[:, None, 2:] * rng.uniform(-0.45, 0.45, (30, points, 2))
    pose, scores = np.hstack([boxes, keypoints.reshape(30, -1)]), rng.random((30, 1))
    labels = write_lines(tmp_path / "labels/val", pose)
    declared = save(tmp_path / "data.yaml", f"val: images/val\nkpt_shape: [{points}, {per_point}]\n")
    for name, found in (("boxes", boxes), ("pose", pose)):
        folder = write_lines(tmp_path / name, np.hstack([found, scores]))
        for truth in (labels, declared):
            result = hm.detection(truth, folder)
            assert (result.map, "keypoints-left-out" in codes(result)) == (1, True)
    with pytest.raises(hm.InputError, match="scores are missing"):
        hm.detection(declared, labels)


@pytest.mark.parametrize("keypoints", [[0.1, 0.1, 0.9], [0.1, 0.1, 0.9, 0.9, 0.9, 0.9] * 9])
def test_the_truth_tells_whether_a_pose_has_a_score(tmp_path, keypoints):
    pose = [0.5, 0.5, 0.9, 0.9, *keypoints]
    labels = write_lines(tmp_path / "labels/val", [pose])
    truth = save(tmp_path / "data.yaml", f"val: images/val\nkpt_shape: [{len(keypoints) // 3}, 3]\n")
    assert hm.detection(truth, write_lines(tmp_path / "found", [[*pose, 0.1]])).map == 1
    with pytest.raises(hm.InputError, match="scores are missing"):
        hm.detection(truth, labels)


def test_polygons_of_one_length_stay_polygons(tmp_path):
    angles = np.linspace(0, 2 * np.pi, 16, endpoint=False)
    rim = 0.5 + 0.05 * np.column_stack([np.cos(angles), np.sin(angles)])
    truth = write_lines(tmp_path / "labels", [np.roll(rim, turn, axis=0).reshape(-1) for turn in range(16)])
    assert hm.detection(truth, write_lines(tmp_path / "found", [[0.5, 0.5, 0.1, 0.1, 0.1]] * 16)).map == 1


def test_the_parts_of_a_labelme_object(tmp_path):
    parts = ([[10, 10], [20, 10], [20, 50]], [[40, 10], [50, 10], [50, 50]])
    truth = save(tmp_path / "a.json", {"shapes": [{"label": "sofa", "group_id": 0, "points": one} for one in parts]})
    found = [{"image_id": "a", "boxes": [[10, 10, 50, 50]], "labels": ["sofa"], "scores": [0.1]}]
    assert hm.detection(truth, found).map == 1


def test_stems_that_are_other_images_ids():
    stems = [3, 1, 2]
    truth = {
        "images": [{"id": key, "file_name": f"{stem}.jpg"} for key, stem in enumerate(stems, 1)],
        "categories": [{"id": 1}],
        "annotations": [{"image_id": key, "category_id": 1, "bbox": [99 * key, 0, 9, 9]} for key in (1, 2, 3)],
    }
    found = [one | {"image_id": stem, "score": 0.1} for one, stem in zip(truth["annotations"], stems, strict=True)]
    assert "1.0000" in message(hm.detection(truth, found), "image-ids")
    assert "image-ids" not in codes(hm.detection(truth, [one | {"bbox": [0, 50, 9, 9]} for one in found]))


def tallied(truth, found):
    tally = hm.DetectionTally(boxes="xywh")
    tally.update(truth=truth, predictions=found)
    return tally.compute()


def test_a_tally_pairs_by_file_name():
    entries = [
        {"file_name": name, "boxes": [box], "labels": [1], "scores": [0.1]} for name, box in (("a", B), ("b", F))
    ]
    assert tallied(entries, entries[::-1]).map == 1


def test_two_different_predictions_for_one_image_are_a_warning():
    truth = [{"image_id": 1, "boxes": [B, F], "labels": [1, 1]}]
    found = [{"image_id": 1, "boxes": [box], "labels": [1], "scores": [0.1]} for box in (B, F)]
    for result in (tallied(truth, found), hm.detection(truth, found, boxes="xywh")):
        assert "repeated-ids" in warnings_of(result)


def test_letters_keep_their_case_in_every_batch():
    tally = hm.DetectionTally(boxes="xywh")
    for true, given in (("a", "A"), ("A", "A")):
        tally.update(
            truth=[{"boxes": [B], "labels": [true]}], predictions=[{"boxes": [B], "labels": [given], "scores": [0.1]}]
        )
        tally = pickle.loads(pickle.dumps(tally))  # which matches what has come so far
    result = tally.compute()
    assert (result.classes["a"].ap, result.classes["A"].ap) == (0, 0.5)


def test_two_videos_of_a_cvat_project(tmp_path):
    box = '<box frame="0" xtl="1" ytl="1" xbr="9" ybr="9"/>'
    tracks = "".join(f'<track label="car" task_id="{task}">{box}</track>' for task in (1, 2))
    with pytest.raises(hm.InputError, match="more than one task"):
        hm.detection(save(tmp_path / "cvat.xml", f"<annotations>{tracks}</annotations>"), [])


def test_letters_in_one_case_on_each_side_are_joined():
    truth, found = ([{"boxes": [B, F], "labels": list(names), "scores": [0.1, 0.1]}] for names in ("AB", "ab"))
    assert hm.detection(truth, found, boxes="xywh").map == tallied(truth, found).map == 1


def test_keypoints_at_the_origin_are_unlabelled():
    entry = {"boxes": [[10, 10, 50, 50]], "labels": [1], "scores": [0.1]}
    truth, found = ([entry | {"keypoints": [[[20, 20], point]]}] for point in ([0, 0], [40, 40]))
    options = {"geometry": "keypoints", "sigmas": [0.05, 0.05]}
    tally = hm.DetectionTally(**options)
    tally.update(truth=truth, predictions=found)
    for result in (hm.detection(truth, found, **options), tally.compute()):
        assert (result.map, "areas-assumed" in codes(result)) == (1, True)


def test_a_mask_in_shades_of_grey():
    entries = [{"masks": np.array([[[2, 252]]], np.uint8), "labels": [1], "scores": [0.1]}]
    with pytest.raises(hm.InputError, match="Threshold it"):
        hm.detection(entries, entries, geometry="mask")


def test_a_number_stored_as_text_rounds_no_other(command, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "rows.xlsx") as book:
        sheet = book.add_worksheet()
        for place, row in enumerate([("label", "score", "id"), (1, 3e-12, "007"), (0, 2e-12, 8), (0, "1e-12", 9)]):
            sheet.write_row(place, 0, row)
    printed = command("classification", tmp_path / "rows.xlsx", "--errors", "--json").json
    assert (printed["metrics"]["roc_auc"], printed["errors"]["mistakes"][0]["id"]) == (1, "007")


def test_json_columns_are_aligned_by_their_keys(classify):
    run = classify('{"label": {"a": 1, "b": 0}, "score": {"b": 0.1, "a": 0.9}}', name="columns.json")
    assert run.json["metrics"]["roc_auc"] == 1
