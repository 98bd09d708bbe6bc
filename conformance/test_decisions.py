import polars as pl
import pytest
from pytest import approx

import hitmiss as hm


def test_proc(data):
    published, table = data("asah/published.json"), pl.read_csv("asah/aSAH.csv")
    results = {
        marker: hm.binary(table["outcome"], table[marker], positive="Poor") for marker in published["delong_var"]
    }
    intervals = {marker: hm.interval(result, "roc_auc", method="delong") for marker, result in results.items()}
    assert {marker: one.standard_error**2 for marker, one in intervals.items()} == approx(
        published["delong_var"], abs=1e-9
    )
    assert intervals["ndka"][1:3] == approx(published["delong_ci95"]["ndka"], abs=1e-9)
    for pair, test in published["paired"].items():
        compared = hm.compare(*(results[marker] for marker in pair.split("-")), "roc_auc")
        assert (compared.p, compared.low, compared.high) == approx((test["p"], *test["ci"]), abs=1e-9)


@pytest.mark.parametrize(
    ("line", "verdict"),
    [
        ("voc2007/Annotations.tar.gz voc2007/run_a --baseline voc2007/run_b --protocol voc07", "not distinguishable"),
        ("coco500/gt.json coco500/dt_pytorch_640.json --baseline coco500/dt_pytorch_320.json", "better than"),
    ],
)
def test_two_runs(command, data, line, verdict):
    assert verdict in command("detection", *line.split(), "--json").json["verdict"]


def test_folds(command, data):
    folds = command("classification", "hiv/hiv.csv", "--score", "svm", "--by", "fold", "--json").json["slices"]["fold"]
    assert [one["metrics"]["roc_auc"] for one in folds.values()] == approx(
        data("hiv/expected.json")["svm"]["roc_auc_per_fold"]
    )
