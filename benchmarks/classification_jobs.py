"""Classification jobs, with each peer used in its fastest documented way."""

import subprocess
import sys
from functools import partial

import numpy as np
from job import Job
from variant_jobs import command
from workloads import DATA, binary_scores


def hitmiss(truth, scores, weights=None):
    import hitmiss

    def work():
        result = hitmiss.binary(truth, scores, weights=weights)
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


def intervals_at(threshold):
    def tool(truth, scores):
        import hitmiss

        interval, result = hitmiss.interval, hitmiss.binary(truth, scores, threshold=threshold)
        return lambda: interval(result, "f1")[1:3]

    return tool


JOBS["rule"] = Job(
    "1,000 resamples of F1 on 100,000 rows: at a fixed threshold, and choosing it again by a rule",
    partial(binary_scores, 100_000),
    {"hitmiss": intervals_at(0.5), **{rule: intervals_at(rule) for rule in ("specificity>=0.95", "f1", "mcc")}},
    floors=("specificity>=0.95", "f1", "mcc"),
)


def with_weights():
    truth, scores = binary_scores()
    return truth, scores, np.random.default_rng(1).uniform(0.5, 2, len(truth))


def many_classes():
    rng = np.random.default_rng(0)
    truth, scores = np.arange(50_000) % 1000, rng.random((50_000, 1000))
    scores[np.arange(50_000), truth] += 0.3
    scores /= scores.sum(axis=1, keepdims=True)
    return truth, scores


def hitmiss_classes(truth, scores):
    from hitmiss import multiclass

    return lambda: [(result := multiclass(truth, scores)).roc_auc_macro, result.average_precision_macro]


def scikit_learn_classes(truth, scores):
    from sklearn.metrics import average_precision_score, roc_auc_score

    return lambda: [roc_auc_score(truth, scores, multi_class="ovr"), average_precision_score(truth, scores)]


def hitmiss_loop(truth, scores):
    from hitmiss import binary

    return lambda: [binary(truth, scores).roc_auc for _ in range(1000)][:1]


def scikit_learn_loop(truth, scores):
    from sklearn.metrics import roc_auc_score

    return lambda: [roc_auc_score(truth, scores) for _ in range(1000)][:1]


def converted(convert):
    return lambda truth, scores: hitmiss(truth, convert(scores))


def importing(module):
    """In a process of its own, since this one has NumPy loaded."""
    return lambda: lambda: subprocess.run([sys.executable, "-c", f"import {module}"], check=True).returncode or None


def scores_file():
    import polars as pl

    path = DATA / "scores.parquet"
    if not path.exists():
        DATA.mkdir(exist_ok=True)
        pl.DataFrame(dict(zip(("label", "score"), binary_scores(), strict=True))).write_parquet(path)
    return (path,)


KINDS = {
    "float32": converted(lambda scores: scores.astype(np.float32)),
    "two decimals": converted(lambda scores: scores.round(2)),
    "already sorted": converted(np.sort),
}
COMMANDS = {
    "hitmiss": command("hitmiss", "classification", "{0}"),
    "hitmiss --report": command("hitmiss", "classification", "{0}", "--report", "{out}/scores.html"),
}
JOBS |= {
    "auc-weighted": areas_job(
        "The same, 10% positive, with weights",
        with_weights,
        {name: tool for name, tool in TOOLS.items() if name != "polars-ds"},
    ),
    "auc-variants": Job(
        "hitmiss on other kinds of scores", binary_scores, {"hitmiss": hitmiss, **KINDS}, floors=tuple(KINDS)
    ),
    "auc-command": Job(
        "The command on a Parquet file of those 10 million rows",
        scores_file,
        COMMANDS,
        floors=tuple(COMMANDS),
        in_process=False,
    ),
    "classes": Job(
        "One-vs-rest ROC AUC and AP: 50,000 rows, 1,000 classes",
        many_classes,
        {"hitmiss": hitmiss_classes, "scikit-learn": scikit_learn_classes},
        slow=("scikit-learn",),
    ),
    "loop": Job(
        "ROC AUC of 1,000 rows, 1,000 times",
        partial(binary_scores, 1000),
        {"hitmiss": hitmiss_loop, "scikit-learn": scikit_learn_loop},
    ),
    "import": Job(
        "Starting Python and importing",
        tuple,
        {"hitmiss": importing("hitmiss"), "numpy": importing("numpy")},
        floors=("hitmiss", "numpy"),
        in_process=False,
    ),
}


def tables_with_ids(rows=2_000_000):
    """The truth and the scores in two files, in different orders."""
    import polars as pl

    paths = DATA / "labels.csv", DATA / "scores_by_id.csv"
    if not paths[1].exists():
        DATA.mkdir(exist_ok=True)
        truth, scores = binary_scores(rows)
        ids = [f"case-{number:08x}" for number in np.random.default_rng(0).permutation(rows).tolist()]
        table = pl.DataFrame({"id": ids, "label": truth.astype(int), "score": scores.round(6)})
        table.select("id", "label").write_csv(paths[0])
        table.select("id", "score").sample(fraction=1, shuffle=True, seed=0).write_csv(paths[1])
    return paths


def hitmiss_join(truth, scores):
    import polars  # noqa: F401

    import hitmiss

    return lambda: [hitmiss.classification(scores, truth_file=truth, id="id").roc_auc]


def polars_join(truth, scores):
    import polars as pl

    return lambda: [pl.read_csv(scores).join(pl.read_csv(truth), on="id").height]


def class_table(rows=10_000, classes=1000):
    import polars as pl

    path = DATA / "classes.parquet"
    if not path.exists():
        DATA.mkdir(exist_ok=True)
        rng = np.random.default_rng(0)
        truth, logits = np.arange(rows) % classes, rng.normal(size=(rows, classes))
        logits[np.arange(rows), truth] += 4
        scores = np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)
        names = [f"c{number}" for number in range(classes)]
        pl.DataFrame(scores, schema=names).with_columns(label=np.array(names)[truth]).write_parquet(path)
    return (path,)


CLASS_COMMANDS = {
    "hitmiss": command("hitmiss", "classification", "{0}"),
    "hitmiss --intervals": command("hitmiss", "classification", "{0}", "--intervals"),
}
JOBS |= {
    "join": Job(
        "Two million rows in two CSV files, joined by a text id",
        tables_with_ids,
        {"hitmiss": hitmiss_join, "Polars' read and join": polars_join},
        floors=("hitmiss", "Polars' read and join"),
    ),
    "class-intervals": Job(
        "The command on 10,000 rows by 1,000 classes",
        class_table,
        CLASS_COMMANDS,
        floors=tuple(CLASS_COMMANDS),
        in_process=False,
    ),
}
