import os
import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import psutil
import pytest
from distributed import SchedulerPlugin
from pytest import approx
from support import writers
from support.scenes import awkward, natural

import hitmiss as hm

pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::DeprecationWarning")


def rows(size=30_000, digits=12, skill=1.0):
    rng = np.random.default_rng(0)
    truth = rng.random(size) < 0.2
    scores = (1 / (1 + np.exp(-rng.normal(size=size) - skill * truth))).round(digits)
    return pd.DataFrame(
        {"label": np.where(truth, "yes", "no"), "score": scores, "weight": rng.integers(0, 9, size) / 4}
    )


@pytest.mark.parametrize(
    ("table", "weighted"),
    [
        (rows(), False),
        (rows(digits=1), False),
        (rows(skill=0).astype({"score": "float32"}), True),
        (rows().sort_values("score"), False),
    ],
)
def test_a_dataframe_gives_the_numbers_in_memory(client, table, weighted):
    def evaluate(frame):
        return hm.binary(
            frame["label"], frame["score"], weights=frame["weight"] if weighted else None, positive="yes", threshold=0.7
        )

    spread, whole = evaluate(dd.from_pandas(table, npartitions=7, sort=False)), evaluate(table)
    assert spread.metrics == approx(whole.metrics, abs=1e-12)
    assert (spread.signature, spread.to_dict()["confusion"]) == (whole.signature, whole.to_dict()["confusion"])
    assert spread.pr.precision == approx(whole.at(spread.thresholds).precision)
    assert spread.at(0.523456789).f1 == approx(whole.at(0.523456789).f1, abs=1e-12)
    assert spread.ks == approx(whole.ks, abs=1e-12)
    assert hm.interval(spread)[:3] == approx(hm.interval(whole)[:3], abs=1e-10)
    for key, needs_rows in (("average_precision", lambda: hm.interval(spread, "ap")), ("ici", lambda: spread.ici)):
        with pytest.raises(hm.InputError, match=f"{key} .* Dask"):
            needs_rows()


def test_a_worker_dies_in_the_middle(client, command, tmp_path):
    table = rows(100_000)
    for number, part in enumerate(np.array_split(np.arange(len(table)), 3)):
        table.iloc[part].to_parquet(tmp_path / f"{number}.parquet")
    pids = client.run(os.getpid)

    class Assassin(SchedulerPlugin):
        """Ends a worker once it has sent some of its scores on."""

        def __init__(self):
            self.seen = 0

        def transition(self, key, start, finish, *_, worker=None, **more):
            if finish == "memory" and "shuffle" in str(key) and worker in pids:
                self.seen += 1
                if self.seen == 5:
                    psutil.Process(pids[worker]).kill()

    client.cluster.scheduler.add_plugin(Assassin())
    arguments = ["classification", tmp_path / "*.parquet", "--positive", "yes", "--json"]
    spread = command(*arguments, "--scheduler", client.scheduler.address).json
    client.wait_for_workers(2)
    assert set(client.run(os.getpid).values()) != set(pids.values())
    assert spread["metrics"] == approx(command(*arguments).json["metrics"], abs=1e-12)


def test_tables_of_boxes(client, command, tmp_path):
    truth, predictions = awkward(0, images=60)
    for name, records in (("truth", None), ("found", predictions)):
        (tmp_path / name).mkdir()
        for number, part in enumerate(writers.frame(truth, records, "xyxy", ["x1", "y1", "x2", "y2"]).iter_slices(70)):
            part.write_parquet(tmp_path / name / f"{number}.parquet")
    arguments = [
        "detection",
        tmp_path / "truth/*.parquet",
        tmp_path / "found/*.parquet",
        "--threshold",
        "0.4",
        "--json",
    ]
    assert "--unknown-images" in command(*arguments, "--scheduler", client.scheduler.address).err
    for unknown in ("background", "ignore"):
        spread, whole = (
            command(*arguments, "--unknown-images", unknown, *more).json
            for more in (["--scheduler", client.scheduler.address], [])
        )
        assert (spread["metrics"], spread["confusion"]) == (whole["metrics"], whole["confusion"])
    frames = [dd.read_parquet(tmp_path / name) for name in ("truth", "found")]
    assert hm.detection(*frames, unknown_images="ignore").map == whole["metrics"]["map"]


HIT, ELSEWHERE = "10,10,50,50", "60,60,90,90"


@pytest.mark.parametrize(
    ("truth", "found", "expected"),
    [
        # Images of one stem, in two folders or two formats
        (["image", f"a/1.jpg,{HIT}", f"b/1.jpg,{ELSEWHERE}"], ["image", f"b/1.jpg,{HIT}", f"a/1.jpg,{ELSEWHERE}"], 0),
        (["image", f"v.jpg,{HIT}", f"v.png,{ELSEWHERE}"], ["image", f"v.png,{HIT}", f"v.jpg,{ELSEWHERE}"], 0),
        # Ids that are not the stems. In the second case they put the miss first among equal scores.
        (
            ["filename,image_id", f"1.jpg,2,{HIT}", f"2.jpg,1,{ELSEWHERE}"],
            ["image_id", f"2,{HIT}", f"1,{ELSEWHERE}"],
            1,
        ),
        (
            ["filename,image_id", f"a.jpg,2,{HIT}", f"b.jpg,1,{ELSEWHERE}"],
            ["image", f"a,{HIT}", f"b,{HIT}"],
            25.5 / 101,
        ),
    ],
)
def test_images_are_joined_as_in_memory(client, command, tmp_path, truth, found, expected):
    for name, (heading, *lines), more in (("truth", truth, ("site", "north")), ("found", found, ("score", 0.1))):
        (tmp_path / name).mkdir()
        for number, line in enumerate(lines):
            (tmp_path / name / f"{number}.csv").write_text(
                f"{heading},x1,y1,x2,y2,label,{more[0]}\n{line},dog,{more[1]}"
            )
    sides = [tmp_path / name / "*.csv" for name in ("truth", "found")]
    run = command("detection", *sides, "--by", "site", "--json", "--scheduler", client.scheduler.address)
    assert run.json["metrics"]["map"] == approx(expected)
    assert "north" in str(run.json["slices"])


def test_classes_are_joined_as_in_memory(client):
    boxes = {"image": ["a", "b"], "x1": 1, "y1": 1, "x2": 9, "y2": 9}
    truth = pd.DataFrame(boxes | {"class": [0, 1], "name": ["cat", "dog"]})
    frames = [
        dd.from_pandas(one, npartitions=2) for one in (truth, pd.DataFrame(boxes | {"class": [1, 0], "score": 0.1}))
    ]
    assert hm.detection(*frames, names=["dog", "cat"]).classes["cat"].ap == 1
    assert hm.detection(*frames).classes["cat"].ap == 0
    lost = pd.concat([truth, truth.assign(x1=None, y1=None, x2=None, y2=None)], ignore_index=True)
    with pytest.raises(hm.InputError, match="partition 1"):
        hm.detection(dd.from_pandas(lost, npartitions=2), frames[1])


def test_no_predictions_and_more_pieces_than_images(client):
    truth = pd.DataFrame({"image": "a", "label": "dog", "x1": [1, 2, 3], "y1": 1, "x2": 9, "y2": 9})
    frames = [dd.from_pandas(one, npartitions=3) for one in (truth, truth.assign(score=0.5).iloc[:0])]
    assert hm.detection(*frames).map == 0


def test_a_threshold_is_preferred_to_predicted_labels(client, classify):
    run = classify(
        "label,score,pred\n1,0.6,1\n0,0.2,0\n", "--threshold", "0.7", "--scheduler", client.scheduler.address
    )
    assert run.json["metrics"]["recall"] == 0


def test_a_local_cluster_listens_on_loopback_only():
    import psutil

    from hitmiss.streaming.cluster.connection import connected

    with connected("local"):
        processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
        assert {
            one.laddr.ip for process in processes for one in process.net_connections() if one.status == "LISTEN"
        } == {"127.0.0.1"}


def test_bad_rows_are_named(client, classify):
    run = classify("label,score\n1,0.5\n0,\n", "--scheduler", client.scheduler.address)
    assert (run.status, "line 3" in run.err) == (2, True)


def test_too_large_an_input_names_the_option(command, tmp_path, monkeypatch):
    pl.select(label=pl.repeat(1, 5_000_000), score=0.5).write_parquet(tmp_path / "large.parquet")
    monkeypatch.setattr("hitmiss.readers.tables.memory.available_bytes", lambda: 1e8)
    run = command("classification", tmp_path / "large.parquet")
    assert (run.status, "--scheduler local" in run.err) == (2, True)


def test_a_confidence_in_the_predicted_class_is_converted(client, classify):
    rows = "target,prediction_label,prediction_score\n" + "1,1,.9\n1,1,.7\n0,0,.95\n0,0,.8\n1,0,.6\n0,0,.85\n" * 5
    run = classify(rows, "--scheduler", client.scheduler.address)
    assert run.json["metrics"] == approx(classify(rows).json["metrics"])
    assert "confidence in the predicted class" in run.out


@pytest.mark.parametrize("options", [{"only_classes": ["class2"]}, {"class_agnostic": True}])
def test_chosen_classes_and_files_left_out(client, command, tmp_path, options):
    truth, found = natural(2, images=20)
    paths = writers.parquet(tmp_path / "truth", truth), writers.parquet(tmp_path / "found", truth, found).parent
    expected = hm.detection(paths[0], paths[1] / "boxes.parquet", **options).map
    (paths[1] / "more.txt").write_text("picture1 class1 1 1 9 9 0.5")
    flags = ["--only-classes", "class2"] if "only_classes" in options else ["--class-agnostic"]
    run = command("detection", *paths, *flags, "--scheduler", client.scheduler.address, "--json")
    assert (run.json["metrics"]["map"], "more.txt" in run.err) == (approx(expected), True)


@pytest.mark.parametrize("protocol", ["coco", "voc12", "voc07", "coco,interpolation=trapezoid", "ultralytics"])
def test_map_is_summed_without_collecting_the_boxes(client, command, tmp_path, monkeypatch, protocol):
    truth, found = awkward(1, images=150)
    paths = writers.parquet(tmp_path / "truth", truth), writers.parquet(tmp_path / "found", truth, found)
    arguments = ["detection", *paths, "--unknown-images", "background", "--protocol", protocol, "--json"]
    whole = command(*arguments).json
    monkeypatch.setattr("hitmiss.streaming.cluster.partitions.ROWS_PER_TASK", len(found) // 4)
    if protocol != "ultralytics":
        monkeypatch.setattr("hitmiss.streaming.cluster.detection.evaluate_batches", None)
    spread = command(*arguments, "--scheduler", client.scheduler.address).json
    assert spread["metrics"] == approx(whole["metrics"], abs=1e-12)
    assert spread["classes"] == {name: approx(values, abs=1e-12) for name, values in whole["classes"].items()}
    assert spread["signature"] == whole["signature"]


def test_a_summed_detector_collects_its_boxes_for_the_rest(client, tmp_path, monkeypatch):
    truth, found = natural(0)
    paths = writers.parquet(tmp_path / "truth", truth), writers.parquet(tmp_path / "found", truth, found)
    monkeypatch.setattr("hitmiss.streaming.cluster.partitions.ROWS_PER_TASK", len(found) // 2)
    spread, whole = (
        hm.detection(*sides, unknown_images="background") for sides in (map(dd.read_parquet, paths), paths)
    )
    assert spread.at(0.5).matrix.counts.tolist() == whole.at(0.5).matrix.counts.tolist()
    assert hm.interval(spread)[:3] == approx(hm.interval(whole)[:3])
    assert pickle.loads(pickle.dumps(spread)).at(0.3).f1 == whole.at(0.3).f1
