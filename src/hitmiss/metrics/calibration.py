"""Whether scores can be taken at their word as probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from hitmiss.core import threads
from hitmiss.core.arrays import Array, Floats, Value, ratio
from hitmiss.core.document import Cell, Document, Number, Printed, Section, message
from hitmiss.core.findings import Finding, note
from hitmiss.core.thresholds import in_score_type
from hitmiss.metrics.lookup import metric_section
from hitmiss.metrics.ranking import Ranking, SortedScores

CALIBRATION_METRICS = ("ece", "brier", "log_loss")
USUAL_BINS = 15
_SMALL_ERROR = 0.1
# Temporary arrays of this length stay in the cache.
_BLOCK = 1 << 16


class Reliability(NamedTuple):
    """Bins of equal width; the last holds the score 1. An empty bin has NaN for its means."""

    edges: Floats
    rows: Floats  # or their weight
    score: Floats  # the mean
    frequency: Floats  # the share of hits


@dataclass(frozen=True, repr=False, eq=False)
class Calibration(Printed):
    """What a result's `calibration` returns.

    Attributes
    ----------
    ece, brier, log_loss : float
        The calibration error, the Brier score and the log loss. `metrics` has them as a dict.
    reliability
        Bins of equal width: their `edges`, their `rows`, their mean `score` and the `frequency` of positives.

    Examples
    --------
    >>> import hitmiss as hm
    >>> result = hm.binary([1, 0, 1, 0], [0.9, 0.5, 0.5, 0.1])
    >>> result.calibration(2).reliability.frequency.round(2).tolist()
    [0.0, 0.67]
    """

    ece: float
    brier: float
    log_loss: float
    reliability: Reliability

    @property
    def metrics(self) -> dict[str, float]:
        return {key: getattr(self, key) for key in CALIBRATION_METRICS}

    def to_dict(self) -> dict[str, Any]:
        """As JSON has it.

        Returns
        -------
        dict
            Plain values, with None for an undefined one.

        Examples
        --------
        >>> import hitmiss as hm
        >>> result = hm.binary([1, 0, 1, 0], [0.9, 0.5, 0.5, 0.1])
        >>> result.calibration(2).to_dict()["reliability"]["rows"]
        [1.0, 3.0]
        """
        curve = {
            name: [None if np.isnan(v) else v for v in values.tolist()]
            for name, values in self.reliability._asdict().items()
        }
        return {**self.metrics, "reliability": curve}

    def _document(self) -> Document:
        edges, *columns = self.reliability
        rows: list[list[Cell]] = [
            [
                message("range", low=Number(low, "share"), high=Number(high, "share")),
                Number(count, "count"),
                Number(score),
                Number(frequency),
            ]
            for low, high, count, score, frequency in zip(edges, edges[1:], *columns, strict=False)
            if count
        ]
        header = list(map(message, ("scores", "count", "mean_score", "share_right")))
        return [
            metric_section("calibration", message("calibration"), self.metrics),
            Section("reliability", message("reliability"), header, rows),
        ]


def bin_edges(bins: int, score_type: str) -> Array:
    """Between the bins."""
    return in_score_type(np.arange(1, bins) / bins, score_type)


def surprise(given_to_truth: Array, score_type: str) -> Floats:
    """Each row's log loss. As in scikit-learn, a probability is kept one rounding step away from 0 and 1."""
    least = float(np.finfo(np.float64 if score_type == "float64" else np.float32).eps)
    losses: Floats = -np.log(np.clip(given_to_truth, least, 1 - least, dtype=np.float64))
    return losses


def calibration_error(scores: Array, hits: Array, total: Value) -> Value:
    """From each bin's sums, along the last axis."""
    return ratio(np.abs(scores - hits).sum(axis=-1), total)


def overall_findings(calibration: Calibration) -> list[Finding]:
    """Where positives are rare, scores can be several times too high and still leave the calibration error small."""
    curve = calibration.reliability
    expected, observed = (float(np.nansum(curve.rows * shares)) for shares in (curve.score, curve.frequency))
    is_clear = abs(expected - observed) > 4 * np.sqrt(max(expected, observed))
    if not (observed and is_clear and calibration.ece < _SMALL_ERROR and not 2 / 3 < expected / observed < 1.5):
        return []
    message = (
        f"The scores add up to {expected / observed:.2g} times the number of positives, so they cannot be read as "
        f"probabilities. The calibration error ({calibration.ece:.2g}) is small only because positives are rare."
    )
    return [note("calibration-misleads", message, times=expected / observed, ece=calibration.ece)]


def calibrate(ranking: Ranking, bins: int = USUAL_BINS) -> Calibration:
    """The scores must lie between 0 and 1."""
    edges, sums = bin_edges(bins, ranking.score_type), np.zeros((2, bins, 4))

    def block_sums(block: tuple[SortedScores, int, int, int, int]) -> list[float]:
        side, is_hit, _, start, stop = block
        scores = side.scores[start:stop].astype(np.float64, copy=False)
        right = scores if is_hit else 1 - scores
        terms = (scores, (1 - right) ** 2, surprise(right, ranking.score_type))
        if not len(side.totals):
            return [stop - start, *(float(term.sum()) for term in terms)]
        weights = side.totals[start:stop] - side.totals[start + 1 : stop + 1]
        return [float((term * weights).sum()) for term in (1, *terms)]

    blocks = []
    for is_hit, side in enumerate((ranking.false_alarms, ranking.hits)):
        cuts = [0, *np.searchsorted(side.scores, edges).tolist(), len(side.scores)]
        for place in range(bins):
            starts = range(cuts[place], cuts[place + 1], _BLOCK)
            blocks += [(side, is_hit, place, start, min(start + _BLOCK, cuts[place + 1])) for start in starts]
    rows = len(ranking.hits.scores) + len(ranking.false_alarms.scores)
    for block, values in zip(blocks, threads.each(block_sums, blocks, rows), strict=True):
        sums[block[1:3]] += values
    (counts, scores, squares, losses), hits = sums.sum(axis=0).T, sums[1, :, 0]
    total = float(counts.sum())
    curve = Reliability(np.linspace(0, 1, bins + 1), counts, ratio(scores, counts), ratio(hits, counts))
    return Calibration(
        calibration_error(scores, hits, total), ratio(squares.sum(), total), ratio(losses.sum(), total), curve
    )


def pooled_calibration(parts: Sequence[Calibration]) -> Calibration:
    """That of all the parts' rows together. Each part has some."""
    curves = [part.reliability for part in parts]
    counts = np.sum([curve.rows for curve in curves], axis=0)
    scores, hits = (np.nansum([curve.rows * curve[place] for curve in curves], axis=0) for place in (2, 3))
    losses, sizes = [(part.brier, part.log_loss) for part in parts], [curve.rows.sum() for curve in curves]
    brier, log_loss = np.average(losses, axis=0, weights=sizes)
    curve = Reliability(curves[0].edges, counts, ratio(scores, counts), ratio(hits, counts))
    return Calibration(calibration_error(scores, hits, counts.sum()), float(brier), float(log_loss), curve)
