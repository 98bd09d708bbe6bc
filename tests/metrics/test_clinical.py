"""The measures of medicine and credit, against scikit-learn, SciPy and plain arithmetic."""

import math

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pytest import approx
from scipy import optimize, special, stats
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from support.scenes import codes

import hitmiss as hm


def patients(seed, count=400, slope=0.7, shift=0.4):
    rng = np.random.default_rng(seed)
    odds = rng.normal(-1, 1.5, count)
    return rng.random(count) < special.expit(shift + slope * odds), special.expit(odds)


@pytest.mark.parametrize("seed", range(4))
def test_against_other_tools(seed):
    truth, risks = patients(seed)
    risks = risks.round(2).clip(0.01, 0.99) if seed % 2 else risks
    result, odds, flagged = hm.binary(truth, risks, threshold=0.3), special.logit(risks), risks >= 0.3
    positive, negative = metrics.class_likelihood_ratios(truth, flagged)
    # scikit-learn 1.10 has alpha in the place of C.
    no_penalty = {"alpha": 0} if "alpha" in LogisticRegression().get_params() else {"C": 1e12}
    unpenalised = LogisticRegression(tol=1e-10, **no_penalty)
    expected = {
        "lr_positive": positive,
        "lr_negative": negative,
        "dor": positive / negative,
        "selection_rate": flagged.mean(),
        "lift": truth[flagged].mean() / truth.mean(),
        "ks": stats.ks_2samp(risks[truth], risks[~truth], alternative="less").statistic,
        "gini": 2 * metrics.roc_auc_score(truth, risks) - 1,
        "observed_expected": truth.sum() / risks.sum(),
        "scaled_brier": 1 - metrics.brier_score_loss(truth, risks) / truth.var(),
        "calibration_slope": unpenalised.fit(odds[:, None], truth).coef_[0, 0],
        "calibration_intercept": optimize.brentq(lambda add: (special.expit(odds + add) - truth).sum(), -9, 9),
    }
    assert {key: getattr(result, key) for key in expected} == approx(expected, rel=1e-6)
    assert expected.keys().isdisjoint(result.metrics)


def test_ici_finds_the_true_gap():
    truth, risks = patients(0, 200_000)
    gap = np.abs(risks - special.expit(0.4 + 0.7 * special.logit(risks))).mean()
    assert hm.binary(truth, risks).ici == approx(gap, abs=0.003)


def test_risks_that_part_the_classes_have_no_slope():
    assert math.isnan(hm.binary([0, 0, 1, 1], [0.1, 0.2, 0.7, 0.9]).calibration_slope)


def test_certain_risks_are_said():
    truth, risks = patients(0)
    asked = hm.study(hm.binary(np.append(truth, 1), np.append(risks, 1)), metrics="calibration_slope")
    assert "risks-certain" in codes(asked)
    assert asked.result.calibration_slope == approx(hm.binary(truth, risks).calibration_slope, abs=1e-3)


def test_a_likelihood_ratios_interval_is_near_the_textbooks():
    found = hm.interval(hm.Confusion(tp=900, fn=100, fp=200, tn=800), "lr_positive")
    spread = 1.96 * math.sqrt(1 / 900 - 1 / 1000 + 1 / 200 - 1 / 1000)
    assert (found.low, found.high) == approx(4.5 * np.exp([-spread, spread]), rel=0.005)


def test_nearer_the_ideal_is_better():
    truth, risks = patients(0, 3000, 1, 0)
    right, timid, bold = (hm.binary(truth, special.expit(special.logit(risks) * times)) for times in (1, 0.5, 3))
    assert hm.compare(timid, right, "calibration_slope").outcome in ("worse", "different")
    assert hm.compare(timid, bold, "calibration_slope").outcome == "different"
    assert not hm.study(timid, baseline=right, require="not_worse(calibration_slope)").passed
    assert hm.rank({"timid": timid, "right": right, "bold": bold}, "calibration_slope").best.model == "right"


@pytest.mark.parametrize("kind", ["linear", "quadratic"])
def test_weighted_kappa_follows_the_order(kind):
    rng, grades = np.random.default_rng(0), ["none", "mild", "severe", "fatal"]
    truth = rng.integers(0, 4, 200)
    given = (truth + rng.integers(-2, 3, 200)).clip(0, 3)
    names = [np.array(grades)[one] for one in (truth, given)]
    results = [
        hm.multiclass(truth * 5, predicted=given * 5),
        hm.multiclass(names[0], predicted=names[1], classes=grades),
        hm.multiclass(pd.Series(pd.Categorical(names[0], grades, ordered=True)), predicted=names[1]),
        hm.multiclass(pl.Series(names[0], dtype=pl.Enum(grades)), predicted=names[1]),
    ]
    expected = metrics.cohen_kappa_score(truth, given, weights=kind)
    assert [getattr(one, f"kappa_{kind}") for one in results] == approx([expected] * 4)
    with pytest.raises(hm.InputError, match="order"):
        hm.interval(hm.multiclass(names[0], predicted=names[1]), f"kappa_{kind}")


def test_ici_does_not_depend_on_the_scale_of_weights_and_needs_both_classes():
    truth, risks = patients(0)
    assert hm.binary(truth, risks, weights=np.full(400, 1e-5)).ici == approx(hm.binary(truth, risks).ici, abs=1e-7)
    assert math.isnan(hm.binary(np.zeros(400, int), risks).ici)


def test_net_benefit_is_compared_at_one_threshold():
    truth, risks = patients(0)
    models = {name: hm.binary(truth, risks * share, threshold="top=99") for name, share in (("a", 1), ("b", 0.5))}
    with pytest.raises(hm.InputError, match="share one"):
        hm.compare(*models.values(), "net_benefit")
    with pytest.raises(hm.InputError, match="share one"):
        hm.rank(models, "net_benefit")


def test_a_band_around_the_ideal_holds_for_every_slice():
    truth, risks = map(np.concatenate, zip(patients(0, 2000, 1), patients(1, 2000, 0.4), strict=True))
    rules = ["worst(calibration_slope)<=0.8", "worst(calibration_slope)>=0.8", "worst(calibration_slope)<=1.3"]
    asked = hm.study(hm.binary(truth, risks), by={"site": np.arange(4000) < 2000}, require=rules, resamples=32)
    assert [gate.passed for gate in asked.gates] == [False, False, True]
