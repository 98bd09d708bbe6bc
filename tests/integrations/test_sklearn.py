import numpy as np
import pytest
from pytest import approx
from sklearn import config_context
from sklearn.datasets import make_classification, make_multilabel_classification
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import fbeta_score, get_scorer, make_scorer, recall_score
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV, cross_validate
from threadpoolctl import threadpool_limits

import hitmiss as hm
from hitmiss.integrations.sklearn import scorer

BINARY = make_classification(200, flip_y=0.2, random_state=0)
THREE = make_classification(200, n_classes=3, n_informative=4, random_state=0)
LABELS = make_multilabel_classification(200, random_state=0)


@pytest.mark.parametrize(
    ("model", "data", "ours", "theirs"),
    [
        (LogisticRegression(), BINARY, scorer("f3"), make_scorer(fbeta_score, beta=3)),
        (LogisticRegression(), BINARY, scorer("log_loss"), "neg_log_loss"),
        (
            LogisticRegression(),
            BINARY,
            scorer("recall", positive=0, threshold=0.5),
            make_scorer(recall_score, pos_label=0),
        ),
        (RidgeClassifier(), (BINARY[0], ["ab"[label] for label in BINARY[1]]), scorer("roc_auc"), "roc_auc"),
        (RidgeClassifier(), BINARY, scorer("f1_macro"), "f1_macro"),
        (LogisticRegression(), THREE, scorer("roc_auc_ovo"), "roc_auc_ovo"),
        (LogisticRegression(), THREE, scorer("top2_accuracy"), "top_k_accuracy"),
        (LogisticRegression(), THREE, scorer("recall[2]"), make_scorer(recall_score, labels=[2], average="macro")),
        (RandomForestClassifier(9, random_state=0), LABELS, scorer("average_precision_macro"), "average_precision"),
    ],
)
def test_scorers_agree_with_scikit_learns(model, data, ours, theirs):
    scores = cross_validate(model, *data, scoring={"ours": ours, "theirs": theirs}, error_score="raise")
    assert scores["test_ours"] == approx(scores["test_theirs"], abs=1e-12)


def test_a_grid_search():
    searches = [
        GridSearchCV(LogisticRegression(), {"class_weight": [{0: 5}, None, {1: 5}]}, scoring=scoring).fit(*BINARY)
        for scoring in (scorer("brier"), "neg_brier_score")
    ]
    assert (searches[0].best_params_, searches[0].best_score_) == (
        searches[1].best_params_,
        approx(searches[1].best_score_),
    )


def test_a_misspelt_metric_fails_before_any_fitting():
    with pytest.raises(hm.InputError, match="no metric"):
        scorer("recal")


def test_the_positive_label_is_not_guessed():
    features, truth = BINARY[0], BINARY[1] + 1
    model = LogisticRegression().fit(features, truth)
    with pytest.raises(hm.InputError, match="positive="):
        scorer("average_precision")(model, features, truth)
    theirs = get_scorer("average_precision")(model, features, truth)
    assert scorer("average_precision", positive=1)(model, features, truth) == approx(theirs)


def test_a_threshold_with_a_metric_of_both_classes():
    model = LogisticRegression().fit(*BINARY)
    said = model.predict_proba(BINARY[0])[:, 1] >= 0.3
    assert scorer("recall[0]", threshold=0.3)(model, *BINARY) == approx(recall_score(BINARY[1], said, pos_label=0))
    with pytest.raises(hm.InputError, match="does not apply to a multiclass"):
        scorer("f1_macro", threshold=0.3)(LogisticRegression().fit(*THREE), *THREE)


@pytest.mark.parametrize("routed", [False, True])
@pytest.mark.parametrize(("key", "name"), [("f1", "f1"), ("auc", "roc_auc"), ("accuracy", "accuracy")])
def test_weights_searches_early_stopping_and_tuning(key, name, routed):
    features, truth = make_classification(300, weights=[0.7], flip_y=0.2, random_state=0)
    weights, outcomes = np.random.default_rng(0).lognormal(size=300), []
    with config_context(enable_metadata_routing=routed), threadpool_limits(1):
        for scoring in (scorer(key), get_scorer(name)):
            model = LogisticRegression()
            if routed:
                assert scoring.set_score_request(sample_weight=True) is scoring
                model.set_fit_request(sample_weight=True)
            search = GridSearchCV(
                model, {"fit_intercept": [False, True]}, scoring={"a": scoring, "b": scoring}, refit="a", cv=3
            )
            found = [*search.fit(features, truth, sample_weight=weights).cv_results_["mean_test_b"]]
            boosted = HistGradientBoostingClassifier(scoring=scoring, early_stopping=True, max_iter=4, random_state=0)
            found += [*boosted.fit(features, truth, sample_weight=weights).validation_score_]
            if key != "auc":
                tuned = TunedThresholdClassifierCV(model, scoring=scoring, cv=2, thresholds=20)
                found += [
                    tuned.fit(features, truth, **{"sample_weight": weights} if routed else {}).best_threshold_,
                    tuned.best_score_,
                ]
            outcomes.append(found)
    assert outcomes[0] == pytest.approx(outcomes[1])


def test_routed_weights_are_never_dropped_silently():
    """Where the scorer has not asked for them, scikit-learn refuses before 1.10, and then passes them on."""
    features, truth = make_classification(60, flip_y=0.4, random_state=0)

    def outcome(scoring):
        model = LogisticRegression().set_fit_request(sample_weight=True)
        search = GridSearchCV(model, {"fit_intercept": [True]}, scoring=scoring)
        try:
            return round(search.fit(features, truth, sample_weight=np.arange(60.0) ** 2).best_score_, 12)
        except ValueError as error:
            return "refused" if "sample_weight" in str(error) else error

    with config_context(enable_metadata_routing=True):
        assert outcome(scorer("f1")) == outcome("f1")
