import csv

import pytest
from pytest import approx

EXACT = {"abs": 1e-12}
BINARY = ("roc_auc", "average_precision", "precision", "recall", "f1", "f2", "mcc")


@pytest.fixture
def run(command, data):
    return lambda line: command("classification", *line.split(), "--json").json


def assert_binary(values, expected):
    keys = [key for key in BINARY if key in expected]
    assert [values[key] for key in keys] == approx([expected[key] for key in keys], **EXACT)
    if "confusion_tn_fp_fn_tp" in expected:
        assert [values[key] for key in ("tn", "fp", "fn", "tp")] == expected["confusion_tn_fp_fn_tp"]


def assert_multiclass(result, expected):
    names = {key: key for key in ("accuracy", "kappa", "mcc", "f1_macro", "f1_weighted", "average_precision_macro")}
    names |= {"roc_auc_macro": "roc_auc_ovr_macro", "roc_auc_ovo": "roc_auc_ovo_macro"}
    assert [result["metrics"][key] for key in names] == approx([expected[key] for key in names.values()], **EXACT)
    assert result["confusion"]["counts"] == expected["confusion"]


def test_fraud(run, data):
    line = "fraud/fraud_predictions.csv --truth Actual --score Fraud_Probability"
    assert run(line)["metrics"]["roc_auc"] == approx(0.9868368351842707, **EXACT)
    assert_binary(run(f"{line} --predicted Prediction")["metrics"], data("fraud/expected.json")["all"])


@pytest.mark.parametrize("marker", ["wfns", "s100b", "ndka"])
def test_asah(run, data, marker):
    metrics = run(f"asah/aSAH.csv --truth outcome --score {marker} --positive Poor --max-fpr 0.1")["metrics"]
    assert_binary(metrics, data("asah/expected.json")[marker])
    for name, area in data("asah/published.json")["partial_auc_specificity_1_to_0_9"].items():
        if name.startswith(marker):
            assert metrics["partial_auc" + name.removeprefix(marker)] == approx(area, abs=1e-9)


@pytest.mark.parametrize("model", ["svm", "nn"])
def test_hiv(run, data, model):
    assert_binary(run(f"hiv/hiv.csv --truth label --score {model}")["metrics"], data("hiv/expected.json")[model])


def test_yardstick(run, data):
    expected = data("yardstick/expected.json")
    two, four = "yardstick/two_class_example.csv --positive Class1", "yardstick/hpc_cv.csv"
    assert_binary(run(two)["metrics"], expected["two_class_example (positive Class1, unweighted)"])
    assert_multiclass(run(f"{four} --one-vs-one"), expected["hpc_cv (order VF,F,M,L, unweighted)"])
    published = {
        name: values.get("case_weight") for name, values in data("yardstick/published_test_values.json").items()
    }
    binary, multiclass = (run(f"{line} --weight weight")["metrics"] for line in (two, four))
    for key, name in {"f1": "f_meas", "f0.5": "f_meas_beta_.5", "precision": "precision", "recall": "recall"}.items():
        assert binary[key] == approx(published[name]["binary"], **EXACT)
        for way in ("macro", "micro", "weighted"):
            assert multiclass[f"{key}_{way}"] == approx(published[name][way], **EXACT)
    for key, name in {"mcc": "mcc", "kappa": "kap"}.items():
        assert (binary[key], multiclass[key]) == approx(
            (published[name]["binary"], published[name]["multiclass"]), **EXACT
        )
    assert binary["average_precision"] == approx(published["average-precision"]["binary"], **EXACT)
    assert multiclass["average_precision_macro"] == approx(published["average-precision"]["macro"], **EXACT)


def test_cifar10(run, data):
    result = run("cifar10/cifar10_probs.npy --truth-file cifar10/cifar10_labels.npy --one-vs-one")
    assert_multiclass(result, data("cifar10/expected.json")["cifar10"])


def test_ecg(run, data):
    expected = data("ecg/expected.json")
    result = run("ecg/scores/model_1.npy --truth-file ecg/gold_standard.csv --threshold .124,.07,.05,.278,.390,.174")
    for name, values in result["classes"].items():
        assert_binary(values, expected[name])
    keys = [key for key in expected if key.endswith(("_macro", "_micro"))]
    assert [result["metrics"][key] for key in keys] == approx([expected[key] for key in keys], **EXACT)
    labelled = run("ecg/dnn.csv --truth-file ecg/gold_standard.csv")["classes"]
    with open("ecg/published_scores.csv") as file:
        for row in list(csv.reader(file))[2:]:
            assert (labelled[row[0]]["precision"], labelled[row[0]]["recall"]) == approx(
                (float(row[1]), float(row[5])), abs=5e-4
            )
