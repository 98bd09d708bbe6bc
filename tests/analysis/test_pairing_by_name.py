"""Whatever has a name or an id is paired by it, and never by a position that may be another."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from support.scenes import B, codes, save, warnings_of

import hitmiss as hm

TRUTH, SCORES, IDS = [1, 0, 1, 0], [0.9, 0.1, 0.1, 0.9], [3, 2, 1, 0]


def tallied(**batch):
    tally = hm.BinaryTally()
    tally.update(**batch)
    return tally.compute()


def test_slices_of_a_tally_go_by_id():
    result = tallied(truth=TRUTH, scores=SCORES, ids=IDS)
    parts = hm.slices(result, dict(zip(IDS, "AABB", strict=True)))
    assert {name: part.roc_auc for name, part in parts.items()} == {"A": 1, "B": 0}
    with pytest.raises(hm.InputError, match="dict from id"):
        hm.slices(result, list("AABB"))
    assert hm.slices(tallied(truth=TRUTH, scores=SCORES, ids=IDS[::-1]), list("AABB"))["A"].roc_auc == 1


def test_a_comparison_pairs_rows_by_id():
    rng = np.random.default_rng(0)
    truth, ids, groups = rng.integers(0, 2, 200), rng.permutation(200), rng.integers(0, 40, 200)
    new, old = (rng.normal(skill * truth) for skill in (2, 1))
    baseline = hm.binary(truth, old, ids=ids, groups=groups)
    expected = hm.compare(hm.binary(truth, new, groups=groups), baseline)
    assert hm.compare(tallied(truth=truth, scores=new, ids=ids, groups=groups), baseline).p == approx(expected.p)
    with pytest.raises(hm.InputError, match="has no ids"):
        hm.compare(tallied(truth=truth, scores=new, ids=ids), hm.binary(truth, old))


def test_slices_of_images_go_by_id_or_file_name():
    truth = [{"image_id": key, "file_name": f"a/{key}.jpg", "boxes": [B], "labels": [1]} for key in (9, 3)]
    result = hm.detection(truth, [{"image_id": 9, "boxes": [B], "labels": [1], "scores": [0.5]}])
    for by in ({9: "day", "3": "night"}, {"9.jpg": "day", "3.jpg": "night"}):
        assert {name: part.map for name, part in hm.slices(result, by).items()} == {"day": 1, "night": 0}
    for by, told in ((["day", "night"], "dict"), (pd.Series({9: "day", 3: "night"}), "dict"), ({"x": 1}, "none of")):
        with pytest.raises(hm.InputError, match=told):
            hm.slices(result, by)


@pytest.mark.parametrize(
    ("start", "step", "first"), [(20240101, 1, "20240101 to 20240110"), (1, 1e-7, "1 to 1.0000009")]
)
def test_quarters_of_close_numbers_stay_apart(start, step, first):
    parts = hm.slices(hm.binary(np.arange(40) % 2, np.arange(40)), start + step * np.arange(40))
    assert (len(parts), next(iter(parts))) == (4, first)


def test_new_names_for_labels_keep_the_columns_paired():
    truth = pd.DataFrame({"cat": [1, 0, 0], "dog": [0, 1, 0], "owl": [1, 1, 0]})
    scores = truth[["dog", "owl", "cat"]].add_prefix("p_") * 0.9
    result = hm.multilabel(truth, scores, classes=["Felis", "Canis", "Strix"])
    assert (result.roc_auc_macro, result.classes["Strix"].support) == (1, 2)
    with pytest.raises(hm.InputError, match="out of place"):
        hm.multilabel(truth, scores.rename(columns={"p_owl": "p_bird"}))


@pytest.mark.parametrize("classes", [{1: "dog", 0: "cat"}, {"1": "dog", "0": "cat"}, {"dog": 1, "cat": 0}])
def test_classes_as_a_dict(classes):
    assert hm.multiclass([0, 0, 0, 1], np.eye(2)[[0, 0, 0, 1]], classes=classes).classes["cat"].support == 3
    with pytest.raises(hm.InputError, match="from 0"):
        hm.multiclass([0, 1], np.eye(2), classes={1: "cat", 2: "dog"})


def test_thresholds_and_names_in_a_series():
    options = {"classes": ["cat", "dog"], "threshold": pd.Series({"dog": 0.8, "cat": 0.2})}
    tally, batch = hm.MultilabelTally(**options), {"truth": [[1, 0]], "scores": [[0.5, 0.5]]}
    tally.update(**batch)
    assert hm.multilabel(**batch, **options).threshold == tally.compute().threshold == (0.2, 0.8)
    with pytest.raises(hm.InputError, match="dict or a list"):
        hm.DetectionTally(names=pd.Series({1: "cat", 2: "dog"}))


def test_different_data_under_one_id_is_a_warning():
    entries = [{"image_id": 0, "boxes": [box], "labels": [1], "scores": [0.5]} for box in (B, [1, 1, 99, 99])]
    tally = hm.DetectionTally()
    tally.update(truth=entries, predictions=entries)
    for result in (tally.compute(), hm.detection(entries, entries)):
        assert "repeated-ids" in warnings_of(result)
    for again, warned in (([0.1, 0.9], ["repeated-ids"]), ([0.902, 0.099], [])):
        result = tallied(truth=TRUTH, scores=[0.9, 0.1, *again], ids=[0, 1, 0, 1])
        assert ("repeated-ids" in codes(result), warnings_of(result)) == (True, warned)


@pytest.mark.parametrize("heading", ["patient_id", "path", ""])
def test_files_in_another_order_are_not_paired_by_position(classify, tmp_path, heading):
    other = save(tmp_path / "old.csv", f"{heading},score\n2,.3\n0,.9\n1,.5\n")
    rows = f"{heading},label,score\n0,1,.9\n1,0,.5\n2,0,.3\n"
    assert "not in the same order" in classify(rows, "--baseline", other).err
    assert (
        classify(rows, "--baseline", other, "--id", heading or "index").json["comparison"]["roc_auc"]["baseline"] == 1
    )


def test_columns_that_name_no_rows_may_differ(classify, tmp_path):
    other = save(tmp_path / "old.csv", "run_id,rank\nb,1\nb,3\nb,2\n")
    run = classify("run_id,label,rank\na,1,3\na,0,1\na,0,2\n", "--score", "rank", "--baseline", other)
    assert run.json["comparison"]["roc_auc"]["difference"] == 1


def test_a_baseline_shares_the_weights(command, tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"label": rng.integers(0, 2, 500)} | {name: rng.random(500) for name in ("score", "old", "w")})
    table.to_csv(tmp_path / "new.csv")
    table[["label", "old"]].to_csv(tmp_path / "old.csv")
    options = ["classification", tmp_path / "new.csv", "--weight", "w", "--prevalence", "0.1", "--json", "--baseline"]
    for baseline in ("old", tmp_path / "old.csv"):
        found = command(*options, baseline, "--score", "score").json["comparison"]["roc_auc"]["baseline"]
        assert found == approx(hm.binary(table["label"], table["old"], weights=table["w"]).roc_auc)
