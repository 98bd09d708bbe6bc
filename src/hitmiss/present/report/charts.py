"""Paths in the page's charts. They are what a reader without JavaScript sees; scripts/charts.js draws the same."""

from typing import Any

import numpy as np

from hitmiss.core.arrays import Array, ratio
from hitmiss.present.report.explorer import Counted, Explorer

# As the frames in templates/parts.html and explorer.html have them.
_LEFT, _BOTTOM, _WIDTH, _HEIGHT = 44, 210, 240, 200
_BARS_LEFT, _BARS_WIDTH, _BARS_MIDDLE, _BARS_HEIGHT, _BINS = 14, 272, 110, 88, 25


def curve_path(xs: Array, ys: Array) -> str:
    points = np.column_stack([_LEFT + _WIDTH * xs, _BOTTOM - _HEIGHT * ys]).round(1)
    texts = dict.fromkeys(f"{x:g} {y:g}" for x, y in points[np.isfinite(points).all(axis=1)].tolist())
    return "M" + "L".join(texts) if texts else ""


def _curves(counted: Counted, lane: int) -> dict[str, Any]:
    hits, false_alarms = counted.hits[lane], counted.false_alarms[lane]
    recall, precision = ratio(hits, counted.positives), ratio(hits, hits + false_alarms)
    fpr = ratio(false_alarms, counted.negatives or 0)

    def point(xs: Array, ys: Array) -> list[float]:
        x, y = _LEFT + _WIDTH * xs[counted.start], _BOTTOM - _HEIGHT * ys[counted.start]
        return [x, y] if np.isfinite(x + y) else []

    return {
        "pr": (curve_path(recall, precision), point(recall, precision)),
        "roc": (curve_path(np.r_[1, fpr, 0], np.r_[1, recall, 0]), point(fpr, recall)),
    }


def first_view(explorer: Explorer, beta: float) -> dict[str, Any]:
    counted, thresholds, lane = explorer.first, explorer.thresholds, explorer.data["iou"]
    sides = np.array([counted.hits[lane], counted.false_alarms[lane]])
    (tp, fp), negatives = sides[:, counted.start].tolist(), counted.negatives or 0
    fn, low, high = max(counted.positives - tp, 0), thresholds[0], thresholds[-1]
    edges = np.unique(np.searchsorted(thresholds, np.linspace(low, high, _BINS + 1)[:-1] - (high - low) * 1e-9))
    bins = -np.diff(sides[:, edges], append=0)
    heights = _BARS_HEIGHT * np.nan_to_num(ratio(np.log1p(bins), np.log1p(bins.max()))) * np.array([[-1], [1]])
    lefts = _BARS_LEFT + _BARS_WIDTH * (np.append(thresholds[edges], high) - low) / (high - low)
    widths = np.maximum(np.diff(lefts) - 1, 1)
    return {
        "counts": {"tp": tp, "fp": fp, "fn": fn, "tn": max(negatives - fp, 0), "flagged": tp + fp},
        "rates": {
            "precision": ratio(tp, tp + fp),
            "recall": ratio(tp, counted.positives),
            "specificity": ratio(negatives - fp, negatives),
            "fbeta": ratio((1 + beta**2) * tp, (1 + beta**2) * tp + beta**2 * fn + fp),
        },
        "bars": [
            "".join(
                f"M{x:.1f} {_BARS_MIDDLE}v{height:.1f}h{width:.1f}V{_BARS_MIDDLE}z"
                for x, height, width in zip(lefts, side, widths, strict=False)
            )
            for side in heights
        ],
        "ticks": [f"{tick:.3g}" for tick in (low, (low + high) / 2, high)],
        "cursor": round(_BARS_WIDTH * (thresholds[counted.start] - low) / (high - low), 1),
        "model": _curves(counted, lane),
        "baseline": explorer.baseline and _curves(explorer.baseline, lane),
    }
