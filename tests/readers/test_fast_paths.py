"""Each shortcut against the plain way."""

import itertools
import json
import math
import multiprocessing
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import polars as pl
import pytest
from support import writers
from support.scenes import as_arrays, awkward, natural, save

import hitmiss as hm
from hitmiss import _native
from hitmiss.core import threads
from hitmiss.core.keys import canonical
from hitmiss.readers.formats import text_rows
from hitmiss.readers.tables import cells
from hitmiss.readers.tables.formats import read_table
from hitmiss.readers.tables.table import TableOptions


@pytest.mark.parametrize(
    ("text", "is_tidy"),
    [
        ("0 0.5 0.5 0.1 0.1 0.9\n\n1.0\t1e-3 -0.5  1 2 3 \n", True),
        ("007 0.9 1 2 3 4\n2007_01 0.9 1 2 3 4", True),
        ("3 1 2 3 4 5 6 0.123456789012345678\n고양이 1 2 3 4", False),
        ("3 1 2 3 4 5 6 0.123456789012345678\n4 1 2 3 4", True),
        ("고양이 1 2 3 4", True),
        ("3 .1 .2 .3 .4 .9", False),
        ("a\u00a0b 1 2 3 4", False),
        ("class 1 0.9 1 2 3 4", False),
        ("dog,  0.9 1 2 3 4", False),
        ("#1 0.9 1 2 3 4\n0 0,9 1 2 3 4", False),
    ],
)
def test_tidy_text(text, is_tidy):
    inputs = ["a.txt", "empty.txt", "b.txt"], [text, "", "\n" + text], 5
    fast, plain = text_rows._read_tidy(*inputs), text_rows._read_untidy(*inputs)
    assert (fast is not None) == is_tidy
    if is_tidy:
        told = [
            (
                rows.file.tolist(),
                rows.heads.codes.tolist(),
                rows.heads.values,
                rows.numbers.tolist(),
                rows.counts.tolist(),
                list(map(rows.locate, range(len(rows.file)))),
            )
            for rows in (fast, plain)
        ]
        assert told[0] == told[1]


def read_scores(tokens):
    records = ",".join(f'{{"image_id":1,"category_id":1,"bbox":[0,0,1,1],"score":{token}}}' for token in tokens)
    columns, *_, problem, _ = _native.read_coco_records(records.encode(), True, "bbox")
    return None if problem else columns[4].tolist()


def test_short_decimals_are_those_of_float():
    rng = np.random.default_rng(0)
    shapes = [(before, after) for before in range(1, 8) for after in range(1, 8) for _ in range(500)]
    tokens = [f"{rng.integers(10**before)}.{rng.integers(10**after):0{after}}" for before, after in shapes]
    assert read_scores(tokens) == list(map(float, tokens))


def test_short_decimals_take_only_what_json_allows():
    for length in range(1, 6):
        for token in map("".join, itertools.product("09./e-", repeat=length)):
            try:
                expected = [float(json.loads(token))]
            except ValueError:
                expected = None
            assert read_scores([token]) == expected or expected == [math.inf], token


def read_records(text, predictions):
    columns, _, _, texts, end, problem, field = _native.read_coco_records(text.encode(), predictions, "bbox")
    return [column.tobytes() for column in columns], texts, len(text) - end if end >= 0 else -1, problem, field


@pytest.mark.parametrize("predictions", [False, True])
@pytest.mark.parametrize("layout", [{}, {"indent": 2}, {"separators": (",", ":")}, {"sort_keys": True}])
def test_alike_records_are_read_as_any_others(predictions, layout):
    """A first record with a key of no meaning turns the shortcut off."""
    rng = np.random.default_rng(0)

    def record(number):
        values = [
            round(value, rng.integers(18)) for value in (rng.normal(size=5) * 10.0 ** rng.integers(-6, 6)).tolist()
        ]
        own = {"score": values[4]} if predictions else {"id": number, "area": values[4], "iscrowd": number % 3}
        return {"image_id": number**9, "category_id": number % 11, "bbox": [*values[:3], number], **own}

    text = json.dumps(list(map(record, range(80))), **layout)[1:]
    assert read_records(text, predictions)[3] == ""
    for place, letters in zip(rng.integers(400, len(text), 3000), itertools.cycle(["", *'0.e-+", ]}x', "1e999"])):
        changed = text[:place] + letters + text[place + place % 2 :]
        fast, plain = read_records(changed, predictions), read_records(changed.replace("{", '{"x":0,', 1), predictions)
        assert fast == plain or (fast[3] and plain[3]), changed


@pytest.mark.parametrize("last", ["-7", "+7", "007", "-0", str(2**70)])
def test_whole_numbers_in_a_column_of_text(last):
    texts = ["12", "0", "12", last]
    keyed = cells.keys(pl.Series(texts), False, ())
    assert [keyed.values[code] for code in keyed.codes] == list(map(canonical, texts))


def test_large_files_take_the_shortcuts_to_the_same_result(tmp_path, monkeypatch):
    truth, predictions = natural(0)
    for one in (*truth["annotations"], *predictions):
        one["image_id"] += 2**40 * (one["image_id"] > 50)
    for one in truth["images"]:
        one["id"] += 2**40 * (one["id"] > 50)
    inputs = [
        (save(tmp_path / "t.json", truth), save(tmp_path / "p.json", predictions)),
        (writers.voc(tmp_path, truth), writers.voc_results(tmp_path / "found", truth, predictions)),
    ]
    plain = [hm.detection(*paths).to_dict() for paths in inputs]
    monkeypatch.setattr(text_rows, "_read_tidy", lambda *_: None)
    monkeypatch.setattr("hitmiss.readers.formats.coco_records.PIECE_BYTES", 500)
    assert [hm.detection(*paths).to_dict() for paths in inputs] == plain


def test_arrays_that_are_stacked_equal_lists():
    sides = as_arrays(*natural(0))
    lists = [[{key: np.asarray(value).tolist() for key, value in entry.items()} for entry in side] for side in sides]
    assert hm.detection(*sides, boxes="xywh").to_dict() == hm.detection(*lists, boxes="xywh").to_dict()


@pytest.mark.parametrize("digits", [1, 9])
def test_areas_in_shares_equal_those_in_one_pass(monkeypatch, digits):
    rng = np.random.default_rng(0)
    truth, scores, weights = rng.random(5000) < 0.4, rng.random(5000).round(digits), rng.random(5000)
    plain = hm.binary(truth, scores, weights=weights).metrics
    monkeypatch.setattr("hitmiss.metrics.ranking._HITS_PER_SHARE", 77)
    assert hm.binary(truth, scores, weights=weights).metrics == pytest.approx(plain, abs=1e-14)


def numbers():
    rng = np.random.default_rng(0)
    result = hm.binary(rng.random(700_000) < 0.3, rng.random(700_000).round(4), weights=rng.random(700_000))
    return result.to_dict(), hm.detection(*awkward(0, images=40, most=40)).to_dict()


def test_results_do_not_depend_on_the_threads(monkeypatch):
    monkeypatch.setattr(threads, "WORTH_SHARING", 1)
    seen = []
    for count in (1, 3, 8, None):
        hm.set_threads(count)
        seen.append(numbers())
    assert seen == seen[:1] * 4


@pytest.mark.skipif(sys.platform != "linux", reason="Only on Linux is a fork usual.")
@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::RuntimeWarning")
def test_threads_survive_a_fork():
    before = numbers()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(numbers).get(timeout=60) == before


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot signal a thread.")
def test_ctrl_c_stops_the_waiting_work():
    done, main = [], threading.get_ident()

    def work(item):
        done.append(time.sleep(0.002))
        if item == 5:
            signal.pthread_kill(main, signal.SIGINT)

    # A job in the background starts with SIGINT ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        list(threads.in_order(work, range(2000)))
    signal.signal(signal.SIGINT, before)
    assert len(done) < 1000


def test_json_and_small_text_files_load_no_heavy_package(tmp_path):
    truth, found = natural(0, images=5)
    paths = [save(tmp_path / "t.json", truth), save(tmp_path / "f.json", found)]
    paths += [writers.yolo_labels(tmp_path / "t", truth), writers.yolo_found(tmp_path / "f", truth, found)]
    script = "import sys, hitmiss as hm; hm.detection(*sys.argv[1:3]), hm.detection(*sys.argv[3:]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script, *paths], text=True).split()
    assert {"polars", "scipy", "matplotlib"}.isdisjoint(loaded)


def test_one_wild_box_does_not_turn_fractions_into_pixels(tmp_path):
    for side, text in (
        ("truth", "0 0.5 0.5 0.2 0.2\n"),
        ("found", "0 0.5 0.5 0.2 0.2 0.9\n" + "0 0.1 0.1 0.1 0.1 0.1\n" * 20),
    ):
        (tmp_path / side).mkdir()
        for image in range(60):
            (tmp_path / side / f"{image}.txt").write_text(
                text + "0 0.5 0.5 2.4 0.9 0.01\n" * (side == "found" and not image)
            )
    assert hm.detection(tmp_path / "truth", tmp_path / "found", image_size=(640, 480)).map == 1


@pytest.mark.parametrize("last", ["0.5", " 0.5", "", "NA", "5e-1", '"0,5"', "1_0", "xmin"])
def test_columns_that_are_read_as_numbers_at_once(tmp_path, last):
    rows = "".join(f"{image},{image / 8},0.{image}\n" for image in range(300))
    (path := tmp_path / "boxes.csv").write_text(f"image,xmin,score\n{rows}7,{last},0.1\n")

    def numbers(numeric):
        try:
            return read_table([str(path)], TableOptions({"xmin"}, numeric=numeric)).numbers("xmin").values.tobytes()
        except hm.InputError as error:
            return str(error)

    assert numbers({"xmin", "score"}) == numbers(())
