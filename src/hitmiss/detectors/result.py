"""A detector's result."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from hitmiss.core.arrays import Array, ArrayLike, Rows, Scores
from hitmiss.core.calibration import Calibration, calibrate
from hitmiss.core.confusion import DETECTION_RATES, Confusion, with_beta
from hitmiss.core.curves import PrCurve
from hitmiss.core.errors import InputError, option
from hitmiss.core.findings import Finding
from hitmiss.core.matrix import ConfusionMatrix
from hitmiss.core.metrics import describe
from hitmiss.core.ranking import Ranking, pr_curve
from hitmiss.core.result import ReadFiles, Result
from hitmiss.core.summary import Section, class_section, metric_section
from hitmiss.core.thresholds import Threshold, check_class_thresholds, threshold_text
from hitmiss.core.wording import counted, exact
from hitmiss.detectors import caveats
from hitmiss.detectors.accumulation import Measure, Totals, accumulate, mean_of_defined, measures
from hitmiss.detectors.counts import Decisions, reaches
from hitmiss.detectors.dataset import Dataset
from hitmiss.detectors.matching import Matches, Outcomes, match, match_at_one_iou
from hitmiss.detectors.protocols import Protocol, check_iou

if TYPE_CHECKING:
    import polars

_OF_GEOMETRY = {"box": "", "mask": " of masks", "keypoints": " of keypoints"}
_COUNTS = ("tp", "fp", "fn")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class DetectionResult(Result):
    task: ClassVar[str] = "detection"
    threshold: Threshold | None = None
    _dataset: Dataset
    _protocol: Protocol
    _matches: Matches
    _totals: Totals
    _beta: float | None = None
    _input_findings: tuple[Finding, ...] = ()
    _files: ReadFiles = field(default_factory=ReadFiles)
    _input_settings: Mapping[str, object] = field(default_factory=dict)
    _outcomes_by_iou: dict[float, Outcomes] = field(default_factory=dict)

    @property
    def map(self) -> float:
        """The protocol's headline number."""
        return float(mean_of_defined(self._totals.ap[:, 0].mean(axis=1)))

    @property
    def protocol(self) -> str:
        return self._protocol.name

    @property
    def thresholds(self) -> Array:
        """Every distinct score, falling. `at(thresholds)` gives any metric at each."""
        return self._ranking(None, None).thresholds

    def at(self, threshold: ArrayLike, iou: float | None = None) -> Confusion:
        """Counts at a score threshold, or at one for each class given as a mapping.

        They come with `classes` and `matrix`. An array of thresholds gives the overall counts at each.
        """
        if np.ndim(threshold) and not isinstance(threshold, Mapping):
            return self._ranking(None, iou).at(threshold)
        return self._decide(check_class_thresholds(threshold, self._names), iou).confusion()

    def pr_curve(self, name: object, iou: float | None = None) -> PrCurve:
        """A class's raw curve, with a point for each prediction that counts."""
        return self._class_pr(self.classes[name]._index, iou)  # type: ignore[index]

    def outcomes(self, threshold: ArrayLike = None, iou: float | None = None) -> "polars.DataFrame":
        """A row for each prediction and each object, at this threshold or else the result's own."""
        from hitmiss.detectors.outcomes import outcome_table

        chosen = self.threshold if threshold is None else check_class_thresholds(threshold, self._names)
        kept = reaches(self._dataset, -np.inf if chosen is None else chosen)
        return outcome_table(self._dataset, self._outcomes(iou), kept)

    def _iou_or_usual(self, iou: float | None) -> float:
        return self._protocol._usual_iou if iou is None else check_iou(iou)

    def _outcomes(self, iou: float | None) -> Outcomes:
        iou = self._iou_or_usual(iou)
        if iou not in self._outcomes_by_iou:
            # 0.9 means the protocol's own 0.8999999999999999, so that counts and AP share a matching.
            place = self._protocol._place_of(iou)
            own = iou if place is None else self._protocol.iou[place]
            self._outcomes_by_iou[iou] = match_at_one_iou(self._dataset, self._protocol, own)
        return self._outcomes_by_iou[iou]

    def _decide(self, threshold: Threshold, iou: float | None) -> Decisions:
        padding = float(self._protocol.inclusive_pixels)
        return Decisions(self._dataset, self._outcomes(iou), threshold, self._iou_or_usual(iou), padding)

    @cached_property
    def _decisions(self) -> Decisions | None:
        return None if self.threshold is None else self._decide(self.threshold, None)

    def _counted_rows(self, index: int | None, iou: float | None) -> Rows:
        """The predictions that count, of one class in falling score, or of all classes."""
        by_class = self._dataset.ranked[0]
        rows = by_class.rows if index is None else by_class.of(index)
        return rows[self._outcomes(iou).counted[rows]]

    def _ranking(self, index: int | None, iou: float | None) -> Ranking:
        rows, predictions = self._counted_rows(index, iou), self._dataset.predictions
        positives = self._totals.positives[slice(None) if index is None else index, 0].sum()
        scores = Scores(predictions.scores[rows], predictions.score_type)
        return Ranking(scores, self._outcomes(iou).hit[rows], positives=int(positives))

    def _class_ranking(self, index: int) -> Ranking:
        return self._ranking(index, None)

    def _class_pr(self, index: int, iou: float | None = None) -> PrCurve:
        rows = self._counted_rows(index, iou)
        hit = self._outcomes(iou).hit[rows]
        positives = int(self._totals.positives[index, 0])
        return pr_curve(hit.cumsum(), (~hit).cumsum(), positives, self._dataset.predictions.scores[rows])

    @property
    def _names(self) -> tuple[str, ...]:
        return self._dataset.classes

    @cached_property
    def _measures(self) -> list[Measure]:
        return list(measures(self._protocol, self._matches.cap, self._dataset.geometry))

    @property
    def _threshold_keys(self) -> tuple[str, ...]:
        return (*_COUNTS, *with_beta(DETECTION_RATES, self._beta))

    def _compute_metrics(self) -> dict[str, float]:
        metrics = {
            f"m{one.key}": mean_of_defined(one.of_its_classes(one.per_class(self._totals), self._dataset))
            for one in self._measures
        }
        if self._decisions is not None:
            overall = self._decisions.confusion()
            metrics |= {key: overall[key] for key in self._threshold_keys}
        return metrics

    def _class_columns(self) -> dict[str, Array]:
        columns: dict[str, Array] = {
            "support": self._totals.positives[:, 0],
            "predictions": np.diff(self._dataset.ranked[0].starts),
            **{one.key: one.per_class(self._totals) for one in self._measures if not (one.size or one.frequency)},
        }
        if self._decisions is not None:
            columns |= {key: self._decisions.per_class[key] for key in self._threshold_keys}
        return columns | ({"threshold": np.array(self.threshold)} if isinstance(self.threshold, tuple) else {})

    @property
    def _has_scores(self) -> bool:
        return len(self._dataset.predictions.scores) > 0

    @property
    def _has_probabilities(self) -> bool:
        scores = self._dataset.predictions.scores
        return bool(len(scores) and scores.min() >= 0 and scores.max() <= 1)

    def _calibrate(self, bins: int) -> Calibration:
        return calibrate(self._ranking(None, None), bins)

    def _at_threshold(self, threshold: ArrayLike) -> Self:
        return replace(self, threshold=check_class_thresholds(threshold, self._names))

    def _subset(self, units: Rows) -> Self:
        dataset, objects, predictions = self._dataset.on_images(units)
        matches = self._matches.take(objects, predictions)
        positives = matches.positives(dataset.objects.label, len(dataset.classes))
        totals = accumulate(matches, dataset.ranked[0], positives, self._protocol)
        outcomes = {iou: one.take(objects, predictions) for iou, one in self._outcomes_by_iou.items()}
        return replace(
            self, _dataset=dataset, _matches=matches, _totals=totals, _outcomes_by_iou=outcomes, _input_findings=()
        )

    def _sizes(self) -> dict[str, float]:
        objects, predictions = int(self._totals.positives[:, 0].sum()), len(self._dataset.predictions.scores)
        return {"images": self._dataset.image_count, "objects": objects, "predictions": predictions}

    @property
    def _has_matrix(self) -> bool:
        return self.threshold is not None and self._dataset.has_shapes

    def _matrix(self) -> ConfusionMatrix:
        assert self._decisions is not None
        return self._decisions.matrix

    def _explanations(self) -> list[Finding]:
        if self._decisions is None:
            return []
        each = self._decisions.per_class
        return self._decisions.confusion().findings or caveats.silent_classes(self._names, each)

    def _settings(self) -> dict[str, object]:
        settings = {
            "protocol": self.protocol,
            "iou": self._protocol._iou_text,
            **self._protocol._departures(),
            **self._input_settings,
            "threshold": threshold_text(self.threshold),
        }
        return settings | ({} if self.threshold is None else {"counts_iou": exact(self._protocol._usual_iou)})

    def _metric_tables(self) -> list[Section]:
        dataset, protocol = self._dataset, self._protocol
        title = (
            f"Detection{_OF_GEOMETRY[dataset.geometry]} under {protocol.name}, "
            f"{'OKS' if dataset.geometry == 'keypoints' else 'IoU'} {protocol._iou_text}: "
            f"{counted(dataset.image_count, 'image')}, "
            f"{counted(int(self._totals.positives[:, 0].sum()), 'object')}, "
            f"{counted(len(dataset.predictions.scores), 'prediction')}"
        )
        # With a single IoU, AP50 would only repeat AP.
        shown = [one for one in self._measures if one.iou is None or len(protocol.iou) > 1]
        tables = [metric_section(title, self._metrics, [f"m{one.key}" for one in shown], {})]
        columns = {"support": "Objects", "predictions": "Predictions"}
        columns |= {
            one.key: describe(one.key).title for one in shown if not (one.size or one.frequency) and one.cap is None
        }
        if self._decisions is not None:
            tables.append(metric_section(self._decisions.title, self._metrics, self._threshold_keys, {}))
            rates = with_beta(("precision", "recall", "f1"), self._beta)
            own = ["threshold"] if isinstance(self.threshold, tuple) else []
            columns |= {key: describe(key).title for key in (*own, *rates)}
        occurring = {name: one for name, one in self._classes.items() if one["support"] or one["predictions"]}
        return [*tables, class_section(occurring, columns, "ap")]


def evaluate_dataset(dataset: Dataset, protocol: Protocol, matches: Matches | None = None) -> DetectionResult:
    if protocol.inclusive_pixels and not dataset.pairs_in_pixels:
        raise InputError(
            f"The protocol {protocol.name} adds a pixel to each side of a box, but the boxes are fractions of images "
            f"whose sizes are not all known. Give {option('images')} or {option('image_size')}."
        )
    matches = matches or match(dataset, protocol)
    positives = matches.positives(dataset.objects.label, len(dataset.classes))
    totals = accumulate(matches, dataset.ranked[0], positives, protocol, dataset.ranked[1])
    return DetectionResult(_dataset=dataset, _protocol=protocol, _matches=matches, _totals=totals)


def with_caveats(result: DetectionResult) -> DetectionResult:
    dataset, protocol, totals = result._dataset, result._protocol, result._totals
    found = (
        *caveats.doubts(dataset, protocol, result._matches, totals),
        *caveats.explanations(dataset, protocol, totals),
    )
    return result._with(found)
