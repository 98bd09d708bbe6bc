"""The hits and misses of a result, or of one of its classes, with the unit that each belongs to."""

from functools import cached_property

import numpy as np

from hitmiss.classifiers.binary import BinaryResult
from hitmiss.classifiers.multiclass import MulticlassResult
from hitmiss.classifiers.multilabel import MultilabelResult
from hitmiss.core.arrays import Floats, Mask, Rows, Scores
from hitmiss.core.ranking import Ranking
from hitmiss.core.result import Result
from hitmiss.detectors.result import DetectionResult


class ScoredRows:
    """`unreached` holds the images of a detector's objects that no prediction hit; a classifier has None."""

    def __init__(
        self,
        scores: Scores,
        is_hit: Mask,
        units: Rows,
        weights: Floats | None,
        unreached: Rows | None = None,
        images: int = 1,
    ) -> None:
        self.scores, self.is_hit, self.units, self.weights = scores, is_hit, units, weights
        self.unreached, self.images = unreached, images

    @cached_property
    def ranking(self) -> Ranking:
        positives = None if self.unreached is None else int(self.is_hit.sum()) + len(self.unreached)
        return Ranking(self.scores, self.is_hit, self.weights, positives)


def scored_rows(result: Result, index: int | None, iou: float | None = None) -> ScoredRows:
    """Of the class at `index`, or else of all classes together."""
    if isinstance(result, DetectionResult):
        dataset, outcomes, rows = result._dataset, result._outcomes(iou), result._counted_rows(index, iou)
        objects, predictions, is_hit = dataset.objects, dataset.predictions, outcomes.hit[rows]
        missed = outcomes.to_find & (True if index is None else objects.label == index)
        missed[outcomes.partners[rows[is_hit]]] = False
        scores = Scores(predictions.scores[rows], predictions.score_type)
        return ScoredRows(scores, is_hit, predictions.image[rows], None, objects.image[missed], dataset.image_count)
    assert isinstance(result, BinaryResult | MulticlassResult | MultilabelResult)
    (count, weights, groups), (values, own_type) = result._rows, result._scores
    units = np.arange(count, dtype=np.int32) if groups is None else groups.codes.astype(np.int32)
    if isinstance(result, BinaryResult):
        scored = ScoredRows(result._scores, result._is_positive, units, weights)
        scored.ranking = result._ranking
        return scored
    if index is not None:
        return ScoredRows(
            Scores(np.ascontiguousarray(values[:, index]), own_type), result._is_class(index), units, weights
        )
    size = values.shape[1]
    pooled = Scores(values.reshape(-1), own_type)
    return ScoredRows(
        pooled, result._truth_matrix.reshape(-1), units.repeat(size), None if weights is None else weights.repeat(size)
    )
