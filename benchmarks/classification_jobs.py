"""Classification jobs, with each peer used in its fastest documented way."""

from functools import partial

import numpy as np
from job import Job
from workloads import binary_scores


def hitmiss(truth, scores, weights=None):
    import hitmiss

    binary = hitmiss.binary

    def work():
        result = binary(truth, scores, weights=weights)
        return result.roc_auc, result.average_precision

    return work


def scikit_learn(truth, scores, weights=None):
    from sklearn.metrics import average_precision_score, roc_auc_score

    return lambda: [metric(truth, scores, sample_weight=weights) for metric in (roc_auc_score, average_precision_score)]


def rapidstats(truth, scores, weights=None):
    from rapidstats.metrics import average_precision, roc_auc

    return lambda: [metric(truth, scores, sample_weight=weights) for metric in (roc_auc, average_precision)]


def polars_ds(truth, scores):
    import polars as pl
    import polars_ds as pds

    frame = pl.DataFrame({"truth": truth.astype(np.uint32), "score": scores})

    def work():
        both = frame.select(pds.query_binary_metrics("truth", "score")).item()
        return both["roc_auc"], both["avg_precision"]

    return work


def scors(truth, scores, weights=None):
    """One sort serves both metrics, which is faster than letting each sort for itself."""
    import scors

    def work():
        order = scors.argsort(scores)[::-1]
        ranked = {"weights": None if weights is None else weights[order], "order": scors.Order.DESCENDING}
        labels, predictions = truth.view(np.uint8)[order], scores[order]
        return [metric(labels, predictions, **ranked) for metric in (scors.roc_auc, scors.average_precision)]

    return work


def one_sort(truth, scores, weights=None):
    def work():
        np.sort(scores)

    return work


TOOLS = {
    "hitmiss": hitmiss,
    "rapidstats": rapidstats,
    "polars-ds": polars_ds,
    "scors": scors,
    "scikit-learn": scikit_learn,
    "numpy.sort": one_sort,
}


def areas_job(title, inputs, tools=TOOLS):
    # The peers sum ten million terms one by one, which costs them digits.
    return Job(title, inputs, tools, slow=("scikit-learn",), floors=("numpy.sort",), tolerance=1e-9)


JOBS = {
    "auc": areas_job("ROC AUC and AP of 10 million float64 scores, 10% positive", binary_scores),
    "auc-balanced": areas_job("The same, 50% positive", partial(binary_scores, prevalence=0.5)),
}


def hitmiss_bootstrap(truth, scores):
    import hitmiss

    binary, interval = hitmiss.binary, hitmiss.interval

    def work():
        result = binary(truth, scores)
        auc, _ = (interval(result, key, method="percentile") for key in ("roc_auc", "average_precision"))
        return auc.low, auc.high

    return work


def rapidstats_bootstrap(truth, scores):
    from rapidstats import Bootstrap

    return lambda: Bootstrap(1000, sampling_method="poisson", seed=0, chunksize=100).roc_auc(truth, scores)[::2]


JOBS["bootstrap"] = Job(
    "1,000 resamples of 100,000 rows: ROC AUC and AP for hitmiss, ROC AUC alone for rapidstats",
    partial(binary_scores, 100_000),
    {"hitmiss": hitmiss_bootstrap, "rapidstats": rapidstats_bootstrap},
    tolerance=1e-3,
)
