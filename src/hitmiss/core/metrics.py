"""What a metric's key means: its title, its direction and its range."""

import math
import re
from typing import NamedTuple

from hitmiss.core.wording import exact

AVERAGES = ("macro", "micro", "weighted")


class Metric(NamedTuple):
    title: str
    higher_is_better: bool = True
    low: float = 0
    high: float = 1
    is_count: bool = False


def _count(title: str, higher_is_better: bool = True) -> Metric:
    return Metric(title, higher_is_better, high=math.inf, is_count=True)


_METRICS = {
    "support": _count("Support"),
    "predictions": _count("Predictions"),
    "rows": _count("Rows"),
    "positives": _count("Positives"),
    "images": _count("Images"),
    "objects": _count("Objects"),
    "cost": _count("Cost", higher_is_better=False),
    "fppi": Metric("False positives per image", higher_is_better=False, high=math.inf),
    "youden": Metric("Youden's J", low=-1),
    "ece": Metric("Calibration error", higher_is_better=False),
    "brier": Metric("Brier score", higher_is_better=False, high=2),
    "log_loss": Metric("Log loss", higher_is_better=False, high=math.inf),
    "threshold": Metric("Threshold", low=-math.inf, high=math.inf),
    "tp": _count("True positives"),
    "fp": _count("False positives", higher_is_better=False),
    "fn": _count("False negatives", higher_is_better=False),
    "tn": _count("True negatives"),
    "accuracy": Metric("Accuracy"),
    "balanced_accuracy": Metric("Balanced accuracy"),
    "precision": Metric("Precision"),
    "recall": Metric("Recall"),
    "specificity": Metric("Specificity"),
    "npv": Metric("NPV"),
    "fpr": Metric("FPR", higher_is_better=False),
    "fnr": Metric("FNR", higher_is_better=False),
    "mcc": Metric("MCC", low=-1),
    "kappa": Metric("Kappa", low=-1),
    "hamming_loss": Metric("Hamming loss", higher_is_better=False),
    "roc_auc": Metric("ROC AUC"),
    "roc_auc_ovo": Metric("ROC AUC, one-vs-one"),
    "partial_auc": Metric("Partial AUC"),
    "partial_auc_corrected": Metric("Partial AUC, McClish"),
    "average_precision": Metric("Average precision"),
    "interpolated_ap": Metric("Interpolated AP"),
    "pr_auc": Metric("PR AUC (trapezoid)"),
    "ap_11_point": Metric("11-point AP"),
    "ap_101_point": Metric("101-point AP"),
}


def fbeta_key(beta: float) -> str:
    return f"f{exact(beta)}"


def fbeta_of(key: str) -> float | None:
    return float(key[1:]) if re.fullmatch(r"f\d*\.?\d+(e[-+]\d+)?", key) else None


def top_k_of(key: str) -> int | None:
    return int(found[1]) if (found := re.fullmatch(r"top(\d+)_accuracy", key)) else None


def split_average(key: str) -> tuple[str, str]:
    """`f1_macro` is (`f1`, `macro`); the second part is empty for a key that is no average."""
    base, _, average = key.rpartition("_")
    return (base, average) if average in AVERAGES else (key, "")


def describe(key: str) -> Metric:
    base, average = split_average(key)
    if average:
        return describe(base)._replace(title=f"{describe(base).title}, {average}")
    if key in _METRICS:
        return _METRICS[key]
    if fbeta_of(key) is not None:
        return Metric(key.upper())
    if (k := top_k_of(key)) is not None:
        return Metric(f"Top-{k} accuracy")
    if detection := re.fullmatch(r"(m?)(ap|ar)(\d*)(?:_(\w+))?", key):
        mean, kind, number, size = detection.groups()
        return Metric(f"{mean}{kind.upper()}{number}{f' {size}' if size else ''}")
    raise KeyError(key)
