"""Whole studies on Dask, against the same in memory."""

import json
import re
import uuid

import dask.dataframe as dd
import fsspec
import numpy as np
import pandas as pd
import polars as pl
import pytest
from pytest import approx

import hitmiss as hm

pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::DeprecationWarning")
ANIMALS = ["cat", "dog", "owl"]


def table(task, size=3000):
    """Sorted by its truth, so that the pieces lack classes."""
    rng = np.random.default_rng(0)
    shared = {"site": rng.choice(["north", "south", "North"], size), "age": rng.integers(18, 90, size)}
    shared["w"] = rng.integers(0, 9, size) / 4
    if task == "binary":
        truth = np.sort(rng.random(size) < 0.3)
        scores = [(1 / (1 + np.exp(1 - rng.normal(size=size) - skill * truth))) for skill in (1.5, 1.4)]
        return pd.DataFrame(
            {"label": truth.astype(int), "score": scores[0].round(4), "old": scores[1].round(2), **shared}
        )
    classes = np.sort(rng.integers(0, 3, size))
    truth = np.eye(3)[classes] if task == "multiclass" else rng.random((size, 3)) < [0.5, 0.2, 0.1]
    columns = {"label": np.array(ANIMALS)[classes]}
    if task == "multilabel":
        columns = {f"y_{name}": truth[:, place].astype(int) for place, name in enumerate(ANIMALS)}
    for prefix, skill in (("p", 1.5), ("old", 1.3)):
        odds = np.exp(rng.normal(size=truth.shape) + skill * truth - 1)
        shares = odds / (odds.sum(axis=1, keepdims=True) if task == "multiclass" else 1 + odds)
        columns |= {f"{prefix}_{name}": shares[:, place].round(3) for place, name in enumerate(ANIMALS)}
    return pd.DataFrame(columns | shared)


def saved(frame, folder, suffix="parquet"):
    folder.mkdir()
    for number, rows in enumerate(np.array_split(np.arange(len(frame)), [900, 2100])):
        getattr(frame.iloc[rows], f"to_{suffix}")(folder / f"{number}.{suffix}", index=False)
    return folder


def leaves(value, path=()):
    if isinstance(value, dict | list):
        pairs = value.items() if isinstance(value, dict) else enumerate(value)
        return {key: leaf for name, one in pairs for key, leaf in leaves(one, (*path, name)).items()}
    return {path: value}


def assert_equal(spread, whole):
    """Returns the names of the intervals and tests that were refused."""
    codes = [{one["code"] for one in side.pop("findings")} - {"not-on-dask"} for side in (spread, whole)]
    ours, theirs = leaves(spread), leaves(whole)
    refused = {path[:-1] for path, value in ours.items() if "not run on Dask" in str(value) and path[-1] == "method"}
    names = {path[-1] for path in refused}

    def is_compared(path):
        is_gap = path[0] == "gaps" and path[2] in names
        is_measured = path[-1] in ("value", "baseline", "difference") or not (is_gap or path[:-1] in refused)
        return is_measured and "expected" not in path and not (path == ("verdict",) and "Dask" in ours[path])

    assert ours.keys() == theirs.keys()
    differing = {path: (ours[path], one) for path, one in theirs.items() if ours[path] != approx(one, abs=1e-9)}
    assert not [(path, values) for path, values in differing.items() if is_compared(path)]
    assert all(ours[(*path, "low")] is None for path in refused)
    assert codes[0] == codes[1]
    return {re.sub(r"\[.*", "", name) for name in names}


COLUMNS = {
    "binary": ("--score score", "old"),
    "multiclass": ("--score p_*", "old_*"),
    "multilabel": ("--truth y_* --score p_*", "old_*"),
}


@pytest.fixture
def both(client, command, tmp_path):
    def run(task, options, suffix="parquet"):
        arguments = [saved(table(task), tmp_path / "rows", suffix), *f"{COLUMNS[task][0]} {options}".split(), "--json"]
        ran = [command("classification", *arguments, *more) for more in (["--scheduler", client.scheduler.address], [])]
        assert ran[0].status == ran[1].status, ran[0].err
        return assert_equal(ran[0].json, ran[1].json)

    return run


@pytest.mark.parametrize("task", COLUMNS)
@pytest.mark.parametrize("weight", ["", "--weight w"])
def test_a_study_equals_that_in_memory(both, task, weight):
    gates = "--require low(recall[*])>=0.5 --require worst(accuracy)>0.1"
    asked = (
        f"--baseline {COLUMNS[task][1]} --by site --intervals --calibration --errors --resamples 40 {gates} {weight}"
    )
    refused = {re.sub("_(macro|micro|weighted)", "", name) for name in both(task, asked)}
    areas = {"average_precision", "interpolated_ap", "pr_auc", "ap_11_point", "ap_101_point"}
    assert refused - areas <= {"ece", "change", "comparison", *["roc_auc"] * (task != "binary")}


@pytest.mark.parametrize(
    ("task", "options"),
    [
        ("binary", "--threshold f1 --by age"),
        ("binary", "--threshold recall>=0.9 --assurance 0.9 --intervals --resamples 40"),
        ("binary", "--threshold specificity>=0.9 --assurance 0.9 --weight w"),
        ("binary", "--threshold top=10% --baseline old --resamples 40"),
        ("multilabel", "--threshold precision>=0.5 --per-class"),
        ("multilabel", "--threshold f2 --only-classes cat,owl"),
        ("multiclass", "--by site,age --top-k 1,2 --resamples 40 --metrics top2_accuracy,mcc"),
    ],
)
def test_rules_and_slices(both, task, options):
    both(task, options, "csv")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--require low(ap)>0.1", "average_precision resample"),
        ("--baseline old --require better(ece)", "ece resample"),
        ("--by site --require high(gap(ap))<0.5", "average_precision resample"),
        ("--metrics calibration_slope", "calibration_slope needs all rows"),
        ("--threshold precision>=1.0 --assurance 0.9", "is for a bound on recall"),
        ("--group site", "--group needs all rows"),
        ("--by nowhere", 'no column "nowhere"'),
    ],
)
def test_what_cannot_run_is_refused_by_name(client, command, tmp_path, options, message):
    rows = saved(table("binary"), tmp_path / "rows")
    ran = command("classification", rows, "--score", "score", *options.split(), "--scheduler", client.scheduler.address)
    assert (ran.status, message in ran.err) == (2, True), ran.err


def test_a_baseline_in_files_of_its_own(client, command, tmp_path):
    rows = table("binary")
    ours, old = saved(rows[["label", "score"]], tmp_path / "new"), rows[["old"]].rename(columns={"old": "score"})
    arguments = ["classification", ours, "--resamples", 40, "--json", "--baseline"]
    on_dask, theirs = ["--scheduler", client.scheduler.address], saved(old, tmp_path / "old")
    assert_equal(command(*arguments, theirs, *on_dask).json, command(*arguments, theirs).json)
    for name, other in (("short", old[:-3]), ("other", old.assign(label=rows["label"].to_numpy()[::-1]))):
        assert command(*arguments, saved(other, tmp_path / name), *on_dask).status == 2


@pytest.mark.parametrize("task", COLUMNS)
def test_the_report(client, command, tmp_path, task):
    rows, (columns, old) = saved(table(task), tmp_path / "rows"), COLUMNS[task]
    arguments = ["classification", rows, *columns.split(), "--baseline", old, "--by", "site", "--resamples", 40]
    data = []
    for name, more in (("spread", ["--scheduler", client.scheduler.address]), ("whole", [])):
        assert command(*arguments, "--report", tmp_path / f"{name}.html", *more).status == 0
        page = (tmp_path / f"{name}.html").read_text()
        assert not re.search(r"\bnan\b", re.sub(r"<script.*?</script>", "", page, flags=re.DOTALL))
        errors = json.loads(re.search(r'id="errors-data"[^>]*>(.*?)</script>', page)[1])
        data.append((errors, re.findall(r"<li[^>]*>.*?<b>[\d,]+</b>", page), re.findall(r'class="value">(.*?)<', page)))
    assert data[0] == data[1]


def test_a_report_says_why_it_lists_no_more(client, command, tmp_path):
    truth = np.arange(30_000) % 2
    pl.DataFrame({"label": truth, "score": np.linspace(0, 1, 30_000)}).write_parquet(tmp_path / "rows.parquet")
    page = tmp_path / "report.html"
    command("classification", tmp_path / "rows.parquet", "--report", page, "--scheduler", client.scheduler.address)
    said = re.search(r'id="left-out">(.*?)</p>', page.read_text(encoding="utf-8"))[1]
    assert said == "Of 15,000 errors, 10,000 are listed: the worst of each class. Dask brings no more."


def test_series_and_frames(client):
    whole = table("multiclass")

    def studied(rows):
        scores, old = (rows[[f"{prefix}_{name}" for name in ANIMALS]] for prefix in ("p", "old"))
        model, baseline = (hm.multiclass(rows["label"], one) for one in (scores, old))
        return hm.study(model, baseline=baseline, by=rows["site"], resamples=40).to_dict()

    assert_equal(studied(dd.from_pandas(whole, npartitions=3)), studied(whole))
    rows = dd.from_pandas(table("multilabel"), npartitions=2)
    columns = [[f"{prefix}_{name}" for name in ANIMALS] for prefix in "yp"]
    spread, whole = (
        hm.multilabel(*(one[names] for names in columns), threshold="f1") for one in (rows, rows.compute())
    )
    assert (spread.threshold, spread.metrics) == (whole.threshold, approx(whole.metrics, abs=1e-12))


def test_scores_beyond_1_that_the_sample_lacks(client):
    rows = table("binary", 20_000)
    rows.loc[7, "score"] = 1.5
    spread, whole = (hm.binary(one["label"], one["score"]) for one in (dd.from_pandas(rows, npartitions=2), rows))
    assert spread.to_dict()["findings"] == whole.to_dict()["findings"]
    assert (spread.threshold, spread.roc_auc) == (None, approx(whole.roc_auc))


def test_remote_paths(client, command, tmp_path):
    """A store on this machine stands for any that fsspec knows."""
    rows, archive = table("binary"), tmp_path / "store.zip"
    store = fsspec.filesystem("zip", fo=archive, mode="w")
    for site, part in rows.groupby("site"):
        store.pipe(
            f"scores/site={site}/0.parquet", part.drop(columns="site").to_parquet(row_group_size=300, index=False)
        )
    store.pipe("scores/_temporary/0.parquet", b"unfinished")
    store.pipe("all.csv", rows.to_csv(index=False).encode())
    store.close()
    expected = hm.binary(rows["label"], rows["score"]).roc_auc
    options = ["--score", "score", "--by", "site", "--resamples", 40, "--json"]
    on_dask = ["--scheduler", client.scheduler.address]
    for path in ("scores", "scores/site=*/*.parquet", "all.csv"):
        found = command("classification", f"zip://{path}::{archive.as_uri()}", *options, *on_dask).json
        assert (found["metrics"]["roc_auc"], len(found["slices"]["site"])) == (approx(expected), 2)
    assert "only with --scheduler" in command("classification", f"memory://{uuid.uuid4()}").err
    assert command("classification", "nowhere://a.csv", *on_dask).status == 2
