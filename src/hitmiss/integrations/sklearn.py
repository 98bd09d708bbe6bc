"""Any classification metric as a scorer for scikit-learn's cross_validate and GridSearchCV."""

from collections.abc import Callable
from dataclasses import dataclass
from inspect import signature
from typing import Any, TypeVar

import numpy as np

from hitmiss.analysis.targets import parse_target, usual_key
from hitmiss.core.arrays import Array, ArrayLike, to_numpy
from hitmiss.core.calibration import CALIBRATION_METRICS
from hitmiss.core.errors import InputError
from hitmiss.core.metrics import describe, fbeta_of, split_average, top_k_of
from hitmiss.core.ranking import AREA_METRICS
from hitmiss.core.result import Result
from hitmiss.core.wording import listing, quoted
from hitmiss.evaluate.classifiers import binary, multiclass, multilabel

_FROM_SCORES = (*AREA_METRICS, *CALIBRATION_METRICS, "roc_auc_ovo", "partial_auc", "partial_auc_corrected")
# These are the same whichever class is the positive one.
_EITHER_CLASS = ("roc_auc", "accuracy", "balanced_accuracy", "mcc", "kappa", *CALIBRATION_METRICS)
Evaluated = TypeVar("Evaluated", bound=Result)


def scorer(metric: str, **options: Any) -> "_Scorer":
    """A scorer for a metric such as `f2`, `roc_auc_macro` or `recall[dog]`.

    `options` are those of `binary`, `multiclass` or `multilabel`, such as `positive` and `threshold`. Since
    scikit-learn maximises, a metric for which lower is better is negated.
    """
    key = usual_key(metric.partition("[")[0].strip().lower())
    try:
        describe(key)
    except KeyError:
        raise InputError(f"{quoted(metric)} is no metric of a classifier. See docs/metrics.md.") from None
    if metric.replace(" ", "").endswith("[*]"):
        raise InputError(f"A scorer gives one number. Name a class, or an average such as {key}_macro.")
    return _Scorer(metric, key, options)


def _scores_of(estimator: Any, features: ArrayLike) -> Array:
    scores = getattr(estimator, "predict_proba" if hasattr(estimator, "predict_proba") else "decision_function")(
        features
    )
    if isinstance(scores, list):
        # One array for each label; a label that training saw only one value of has a single column.
        return np.column_stack(
            [own[:, -1] * (seen[-1] == 1) for own, seen in zip(scores, estimator.classes_, strict=True)]
        )
    return np.asarray(scores)


@dataclass(frozen=True)
class _Scorer:
    metric: str
    key: str
    options: dict[str, Any]

    def __call__(self, estimator: Any, features: ArrayLike, truth: ArrayLike, sample_weight: ArrayLike = None) -> float:
        result = self._evaluate(estimator, features, to_numpy(truth, "y"), sample_weight)
        value = float(parse_target(result, self.metric).values(result)[0])
        return value if describe(self.key).higher_is_better else -value

    def _evaluate(self, estimator: Any, features: ArrayLike, truth: Array, weights: ArrayLike) -> Result:
        (base, average), k = split_average(self.key), top_k_of(self.key)
        needs_scores = base in _FROM_SCORES or k is not None or "threshold" in self.options
        scores = _scores_of(estimator, features) if needs_scores else None
        given = {
            "predicted": None if needs_scores else estimator.predict(features),
            "weights": weights,
            "beta": fbeta_of(base),
        } | self.options
        if truth.ndim == 2 and truth.shape[1] > 1:
            return _called(multilabel, truth, scores, given)
        classes = estimator.classes_.tolist()
        if len(classes) == 2:
            positive, threshold = given.pop("positive", None), given.pop("threshold", None)
            is_overall = not (average or k or "[" in self.metric or self.key == "roc_auc_ovo")
            if is_overall or threshold is not None:
                place = _positive_place(classes, positive, self.key in _EITHER_CLASS and threshold is None)
                # scikit-learn's scores are for the later class.
                own = scores if scores is None else scores[:, place] if scores.ndim == 2 else scores * (2 * place - 1)
                result = _called(binary, truth, own, given | {"positive": classes[place], "threshold": threshold})
                if is_overall:
                    return result
                given["predicted"] = estimator.classes_[np.where(result._predicted_classes, place, 1 - place)]
        if scores is not None and scores.ndim == 1:
            scores = np.column_stack([-scores, scores])
        usual = {"classes": classes if needs_scores else None, "top_k": k, "one_vs_one": self.key == "roc_auc_ovo"}
        return _called(multiclass, truth, scores, usual | given)


def _positive_place(classes: list[Any], positive: object, is_either: bool) -> int:
    if positive is None and (is_either or classes in ([0, 1], [-1, 1])):
        return 1
    if positive not in classes:
        raise InputError(f"The classes are {listing(classes)}. Give one of them to the scorer as positive=.")
    return classes.index(positive)


def _called(evaluate: Callable[..., Evaluated], truth: Array, scores: Array | None, given: dict[str, Any]) -> Evaluated:
    if unknown := given.keys() - signature(evaluate).parameters.keys():
        raise InputError(f"{min(unknown)}= does not apply to a {evaluate.__name__} model. Leave it out of the scorer.")
    return evaluate(truth, scores, **given)
