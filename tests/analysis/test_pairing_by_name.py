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


def test_true_and_false_are_words_beside_others():
    truth, predicted = ["true", "false", "true", "false"], ["true", "false", "true", "unknown"]
    for classes in (None, ["true", "false", "unknown"], ["FALSE", "unknown", "TRUE"]):
        assert hm.multiclass(truth, predicted=predicted, classes=classes).accuracy == 0.75
    assert hm.multiclass(truth[:3], predicted=truth[:3], classes=["true", "false"]).classes["true"].support == 2


def test_groups_of_another_type_keep_the_pairing():
    rng = np.random.default_rng(0)
    truth, groups, new = rng.integers(0, 2, 300), rng.integers(0, 50, 300), rng.random(300)
    old, result = (new + rng.normal(0, 0.02, 300)).clip(0, 1), hm.binary(truth, new, groups=groups)
    first, second = (hm.compare(result, hm.binary(truth, old, groups=own), "f1") for own in (groups, groups * 1.0))
    assert (first.low, first.high) == (second.low, second.high)


def test_what_could_be_read_in_two_ways_is_refused():
    with pytest.raises(hm.InputError, match="could each be"):
        hm.multiclass(range(3), np.eye(3), classes={"1": 0, "2": 1, "0": 2})
    with pytest.raises(hm.InputError, match="to_dict"):
        hm.slices(hm.binary(TRUTH, SCORES, ids=IDS), pd.Series(list("AABB")))


def test_names_of_slices():
    result = hm.binary(TRUTH, SCORES)
    assert list(hm.slices(result, ["AA", "Aa", "aa", "aa"])) == ["AA", "Aa", "aa"]
    assert list(hm.slices(result, ["North", "north", "South", "South"])) == ["North", "South"]
    assert list(hm.slices(result, np.array(["2024-01-01"] * 4, "datetime64[ns]"))) == ["2024-01-01"]


def test_a_one_hot_frame_gives_the_order_of_the_scores():
    assert hm.multiclass(pd.DataFrame({"plastic": [1, 0], "paper": [0, 1]}), np.eye(2)).accuracy == 1


def test_headings_outrank_the_order_of_classes(classify):
    run = classify("label,p_cat,p_dog\ncat,.9,.1\ndog,.2,.8\n", "--classes", "dog,cat", "--positive", "dog")
    assert run.json["metrics"]["roc_auc"] == 1


@pytest.mark.parametrize(("heading", "name"), [("image", "im{}.jpg"), ("filename", "im{}"), ("image", "im{}")])
def test_ids_in_another_dress_show_the_order_too(classify, tmp_path, heading, name):
    truth = save(
        tmp_path / "truth.csv", f"{heading},label\n" + "".join(f"{name.format(n)},{n % 2}\n" for n in (2, 0, 1))
    )
    assert "not in the same order" in classify("image,score\nim0,.1\nim1,.2\nim2,.3\n", "--truth-file", truth).err


def test_ranks_and_odd_columns_do_not_hinder_pairing(command, tmp_path):
    table = pd.DataFrame({"id": [5, 6, 7], "label": [1, 0, 0], "score": [0.9, 0.5, 0.1], "rank": [1, 2, 3]})
    table = table.assign(latency=pd.to_timedelta([1, 2, 3]), picture=b"\xff")
    table.to_parquet(tmp_path / "new.parquet")
    table.assign(score=[0.1, 0.5, 0.9], rank=[3, 2, 1]).to_parquet(tmp_path / "old.parquet")
    run = command("classification", tmp_path / "new.parquet", "--baseline", tmp_path / "old.parquet", "--json")
    assert run.json["comparison"]["roc_auc"]["difference"] == 1
