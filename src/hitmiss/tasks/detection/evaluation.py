"""A detector's evaluation."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from hitmiss.core import threads
from hitmiss.core.arrays import Array, ArrayLike, Column, Floats, Mask, Rows, Scores, Value
from hitmiss.core.document import Message, message
from hitmiss.core.errors import InputError, as_groups, option
from hitmiss.core.findings import Finding, issue_warnings, warnings_first
from hitmiss.core.keys import Keyed
from hitmiss.core.thresholds import Threshold, check_class_thresholds, threshold_text
from hitmiss.core.wording import exact
from hitmiss.metrics.calibration import Calibration, calibrate
from hitmiss.metrics.catalogue import check_beta
from hitmiss.metrics.confusion import COUNTS, DETECTION_RATES, count_findings
from hitmiss.metrics.curves import INTERPOLATIONS, PrCurve
from hitmiss.metrics.detection import detection_metric
from hitmiss.metrics.froc import CPM_KEYS, FrocCurve, is_froc_key
from hitmiss.metrics.lookup import rate, with_beta
from hitmiss.metrics.matrix import ConfusionMatrix
from hitmiss.metrics.metric import Counts, Metric
from hitmiss.metrics.ranking import Ranking, pr_curve
from hitmiss.tasks.dependence import dependence_text, shared_field
from hitmiss.tasks.detection import caveats
from hitmiss.tasks.detection.accumulation import Measure, Totals, accumulate, mean_of_defined, measures
from hitmiss.tasks.detection.best_f1 import Counted, best_f1
from hitmiss.tasks.detection.dataset import Census, Dataset
from hitmiss.tasks.detection.decisions import Decisions
from hitmiss.tasks.detection.matching import Matches, Outcomes, match, match_at_one_iou
from hitmiss.tasks.detection.per_image import froc_curve, froc_value
from hitmiss.tasks.detection.protocols import (
    Protocol,
    check_iou,
    departures,
    for_geometry,
    place_of_iou,
    rule_text,
    usual_iou,
)
from hitmiss.tasks.evaluation import EVERY_CLASS, Evaluation, Layout, Origin, Sweeps, unpaired
from hitmiss.tasks.scored_rows import ScoredRows

if TYPE_CHECKING:
    from hitmiss.core.resampling import Resampler
    from hitmiss.tasks.detection.errors import DetectionErrors
    from hitmiss.tasks.resampled import Resampled


_PER_IMAGE = ("fppi", "miss_rate", "count_error")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class DetectionEvaluation(Evaluation):
    task: ClassVar[str] = "detection"
    has_negatives: ClassVar[bool] = False
    has_images: ClassVar[bool] = True

    dataset: Dataset
    protocol: Protocol
    matches: Matches
    totals: Totals
    outcomes_by_iou: dict[float, Outcomes] = field(default_factory=dict)
    image_groups: Keyed | None = None
    metadata: Mapping[str, Keyed] = field(default_factory=dict)  # more fields of the images, from a table

    @property
    def outline(self) -> Dataset:
        """For its images, classes and kind of shapes. On Dask it has only a few of the boxes."""
        return self.dataset

    @property
    def census(self) -> Census:
        return self.dataset.census

    @property
    def cap(self) -> int:
        return self.matches.cap

    def doubts_about_rules(self) -> Iterable[Finding]:
        return caveats.doubts(self.dataset, self.protocol, self.matches, self.totals)

    @property
    def map(self) -> float:
        return self.value("map")

    @property
    def has_counts(self) -> bool:
        return self.has_threshold

    @property
    def has_scores(self) -> bool:
        return bool(self.census.predictions.any())

    @property
    def has_probabilities(self) -> bool:
        scores = self.dataset.predictions.scores
        return bool(len(scores) and scores.min() >= 0 and scores.max() <= 1)

    @cached_property
    def measures(self) -> dict[str, Measure]:
        return {one.key: one for one in measures(self.protocol, self.cap, self.outline.geometry)}

    def unmet_needs(self, metric: Metric) -> list[str]:
        return super().unmet_needs(metric) + ["threshold"] * bool(metric.of_counts and not self.has_threshold)

    def offers(self, metric: Metric, per_class: bool) -> bool:
        if measure := self.measures.get(metric.of_ranking):
            return metric.key == (measure.key if per_class else f"m{measure.key}") and not (
                per_class and measure.frequency
            )
        return (
            (not metric.of_ranking or "images" in metric.needs)
            and not detection_metric(metric.key)
            and super().offers(metric, per_class)
        )

    @property
    def threshold_keys(self) -> tuple[str, ...]:
        return (*COUNTS[:3], *with_beta(DETECTION_RATES, self.beta), *_PER_IMAGE) * self.has_threshold

    @property
    def benchmark_keys(self) -> tuple[str, ...]:
        """The protocol's headline and what it is made of, unless that is mAP."""
        return {"map": (), "lamr": ("lamr",), "cpm": ("cpm", *CPM_KEYS)}[self.protocol.headline]

    def usual_keys(self, per_class: bool) -> Sequence[str]:
        if not per_class:
            return [*self.benchmark_keys, *(f"m{key}" for key in self.measures), *self.threshold_keys]
        of_every_size = (key for key, one in self.measures.items() if not (one.size or one.frequency))
        return [
            "support",
            "predictions",
            *self.benchmark_keys[:1],
            *of_every_size,
            *self.threshold_keys,
            *self.class_facts,
        ]

    @cached_property
    def class_facts(self) -> dict[str, Array]:
        return super().class_facts | {"predictions": self.census.predictions}

    def class_support(self) -> Array:
        return self.totals.positives[:, 0]

    @property
    def class_counts(self) -> Counts:
        return self.decisions.per_class

    @property
    def is_idle(self) -> Mask:
        return np.asarray(self.census.objects + self.census.predictions == 0)

    def pool(self, counts: Counts, among: Array | slice = EVERY_CLASS) -> Counts:
        images = counts.images[:, 0] if np.ndim(counts.images) else counts.images
        return counts.mapped(lambda part: part.sum(axis=-1))._replace(images=images)

    def ranked(self, key: str, pooled: bool = False) -> Value:
        if key == "count_error":
            return self.decisions.count_error(pooled)
        if is_froc_key(key):
            if (key, "of classes") not in self.kept:
                each = [
                    froc_value(self.scored_rows(index), key, self.protocol.reference) if count else np.nan
                    for index, count in enumerate(self.class_support())
                ]
                self.kept[key, "of classes"] = np.array(each)
            return mean_of_defined(self.kept[key, "of classes"]) if pooled else self.kept[key, "of classes"]
        measure = self.measures[key]
        values = measure.per_class(self.totals) if measure.at_best_f1 is None else self._best_f1[measure.at_best_f1]
        return mean_of_defined(np.where(measure.is_in_mean(self.outline), values, np.nan)) if pooled else values

    def counted(self) -> Counted:
        """At the usual IoU."""
        place = self.protocol.iou.index(min(self.protocol.iou, key=lambda iou: abs(iou - self.iou_in_use())))
        return Counted(self.dataset.predictions.scores, *self.matches.at_iou(place))

    @cached_property
    def _best_f1(self) -> Floats:
        return best_f1(self.counted(), self.dataset.ranked[0], self.class_support())

    def calibration(self, bins: int) -> Calibration:
        return calibrate(self.ranking(None), bins)

    @property
    def has_overlaps(self) -> bool:
        return not self.outline.geometry.matches_all

    def iou_in_use(self, iou: float | None = None) -> float:
        return usual_iou(self.protocol) if iou is None else check_iou(iou)

    def outcomes(self, iou: float | None = None) -> Outcomes:
        iou = self.iou_in_use(iou)
        if iou not in self.outcomes_by_iou:
            # 0.9 means the protocol's own 0.8999999999999999, so that counts and AP share a matching.
            place = place_of_iou(self.protocol, iou)
            self.outcomes_by_iou[iou] = match_at_one_iou(
                self.dataset, self.protocol, iou if place is None else self.protocol.iou[place]
            )
        return self.outcomes_by_iou[iou]

    def decide(self, threshold: Threshold, iou: float | None) -> Decisions:
        return Decisions(
            self.dataset, self.outcomes(iou), threshold, self.iou_in_use(iou), float(self.protocol.inclusive_pixels)
        )

    @cached_property
    def decisions(self) -> Decisions:
        """Only if the evaluation has a threshold."""
        return self.decide(self.threshold, None)

    def at_threshold(self, threshold: ArrayLike) -> Self:
        return replace(self, threshold=check_class_thresholds(threshold, self.classes), tuning=None)

    def at_working_threshold(self, iou: float | None = None) -> Self:
        """Its own, or else the one with the best F1."""
        if not self.has_threshold and ("best F1", iou) not in self.kept:
            ranking = self.ranking(None, iou)
            candidates = ranking.hits.scores[::-1]
            best = candidates[rate(ranking.counts_at(candidates), "f1").argmax()] if len(candidates) else 0.5
            self.kept["best F1", iou] = self.at_threshold(float(best))
        return self if self.has_threshold else self.kept["best F1", iou]

    def working_decisions(self, iou: float | None = None) -> Decisions:
        working = self.at_working_threshold(iou)
        return working.decisions if iou is None else self.decide(working.threshold, iou)

    def _counted_rows(self, index: int | None, iou: float | None) -> Rows:
        """The predictions that count, of one class in falling score, or of all classes."""
        by_class = self.dataset.ranked[0]
        rows = by_class.rows if index is None else by_class.of(index)
        return rows[self.outcomes(iou).counted[rows]]

    def positives(self, index: int | None) -> int:
        return int(self.class_support()[slice(None) if index is None else index].sum())

    def ranking(self, index: int | None, iou: float | None = None) -> Ranking:
        rows, predictions = self._counted_rows(index, iou), self.dataset.predictions
        scores = Scores(predictions.scores[rows], predictions.score_type)
        return Ranking(scores, self.outcomes(iou).hit[rows], positives=self.positives(index))

    def pr_curve(self, index: int, iou: float | None = None) -> PrCurve:
        """With a point for each prediction, also among equal scores."""
        rows = self._counted_rows(index, iou)
        hit = self.outcomes(iou).hit[rows]
        return pr_curve(hit.cumsum(), (~hit).cumsum(), self.positives(index), self.dataset.predictions.scores[rows])

    def scored_rows(self, index: int | None) -> ScoredRows:
        objects, predictions = self.dataset.objects, self.dataset.predictions
        outcomes, rows = self.outcomes(), self._counted_rows(index, None)
        missed = outcomes.to_find & (True if index is None else objects.label == index)
        missed[outcomes.partners[rows[outcomes.hit[rows]]]] = False
        scores = Scores(predictions.scores[rows], predictions.score_type)
        units = self.drawn_units
        return ScoredRows(
            scores, outcomes.hit[rows], units[predictions.image[rows]], None, units[objects.image[missed]], units
        )

    def froc(self, index: int | None) -> FrocCurve:
        return froc_curve(self.scored_rows(index))

    def sweeps(self) -> Sweeps:
        from hitmiss.tasks.detection.sweeps import sweeps

        return sweeps(self)

    @property
    def interpolation(self) -> str:
        return self.protocol.interpolation if self.protocol.interpolation in INTERPOLATIONS else "envelope"

    def reported_ap(self, index: int | None, iou: float | None) -> float:
        place = place_of_iou(self.protocol, self.iou_in_use(iou))
        return (
            super().reported_ap(index, iou)
            if index is None or place is None
            else float(self.totals.ap[index, 0, place])
        )

    @property
    def sizes(self) -> dict[str, float]:
        return {
            "images": self.outline.image_count,
            "objects": self.positives(None),
            "predictions": int(self.census.predictions.sum() - np.sum(self.outline.copies)),
        }

    @property
    def groups(self) -> Rows | None:
        return None if self.image_groups is None else self.image_groups.codes

    def dependence(self) -> str:
        if self.image_groups is not None:
            return ""
        fields = self.outline.images.fields
        heading, sign = shared_field(dict.fromkeys([*self.metadata, *fields[0], *fields[-1]]), self.unit_column)
        return heading and dependence_text(len(fields), "images", sign, as_groups(heading, False))

    def has_scores_of(self, other: Self) -> bool:
        ours, theirs = self.dataset.predictions, other.dataset.predictions
        return np.array_equal(ours.scores, theirs.scores) and np.array_equal(ours.boxes.values, theirs.boxes.values)

    def subset(self, units: Rows) -> Self:
        dataset, objects, predictions = self.dataset.on_images(units)
        matches = self.matches.take(objects, predictions)
        positives = matches.positives(dataset.objects.label, len(dataset.classes))
        totals = accumulate(matches, dataset.ranked[0], positives, self.protocol)
        outcomes = {iou: one.take(objects, predictions) for iou, one in self.outcomes_by_iou.items()}
        return replace(
            self,
            dataset=dataset,
            matches=matches,
            totals=totals,
            outcomes_by_iou=outcomes,
            image_groups=self.image_groups and self.image_groups.take(units),
            metadata={heading: values.take(units) for heading, values in self.metadata.items()},
            input_findings=(),
            origin=Origin(*self.origin[:2]),
        )

    def unit_column(self, by: ArrayLike) -> Column:
        from hitmiss.tasks.detection.image_fields import image_column

        return image_column(self.outline.images, self.metadata, by)

    def grouped(self, by: ArrayLike) -> Self:
        from hitmiss.tasks.detection.image_fields import image_groups

        groups = image_groups(self.outline.images, self.unit_column(by))
        settings = {**self.input_settings, "groups": by if isinstance(by, str) else len(groups.values)}
        return replace(self, image_groups=groups, input_settings=settings)

    def resampled(self, resampler: "Resampler") -> "Resampled":
        from hitmiss.tasks.detection.resampled import ResampledDetector

        return ResampledDetector(self, resampler)

    def paired(self, baseline: Self) -> Self:
        from hitmiss.tasks.detection.pairing import difference

        if problem := difference(self, baseline):
            raise unpaired(problem, "images")
        return baseline

    @property
    def has_matrix(self) -> bool:
        return self.has_threshold and self.dataset.has_shapes

    def matrix(self) -> ConfusionMatrix:
        return self.decisions.matrix

    def errors(self, iou: float | None, most: int) -> "DetectionErrors":
        from hitmiss.tasks.detection.errors import detection_errors

        return detection_errors(self, iou, most)

    def explanations(self) -> list[Finding]:
        if not self.has_threshold:
            return []
        return count_findings(self.counts(pooled=True)) or caveats.silent_classes(self.classes, self.class_counts)

    @property
    def findings(self) -> list[Finding]:
        is_asked = self.benchmark_keys or any(is_froc_key(key) or key in _PER_IMAGE for key in self.asked)
        is_used = is_asked or (self.tuning and "fp" in self.tuning.rule.partition("<")[0] and "<" in self.tuning.rule)
        if self.outline.lists_images or not (is_used or self.has_threshold):
            return super().findings
        return warnings_first([*super().findings, *caveats.unlisted_images(self.outline, bool(is_used))])

    @property
    def settings(self) -> dict[str, object]:
        settings = {
            "protocol": self.protocol.name,
            "iou": rule_text(self.protocol, "iou"),
            **departures(self.protocol),
            **self.input_settings,
            "threshold": threshold_text(self.threshold),
        }
        return settings | ({"counts_iou": exact(self.iou_in_use())} if self.has_threshold else {})

    @property
    def usual_layout(self) -> Layout:
        geometry, protocol = self.outline.geometry, self.protocol
        overlap = self.outline.objects.boxes.overlap_name
        rules = message("under_protocol", protocol=protocol.name, overlap=overlap, ious=rule_text(protocol, "iou"))
        # With a single IoU, AP50 would only repeat AP.
        shown = [one for one in self.measures.values() if one.iou is None or len(protocol.iou) > 1]
        aps = [one.key for one in shown if not (one.size or one.frequency) and one.cap is None]
        tables: list[tuple[Message | None, Sequence[str]]] = [
            (None, self.benchmark_keys or [f"m{one.key}" for one in shown])
        ]
        tables += [(self.decisions.scope(), self.threshold_keys)] if self.has_threshold else []
        rates = with_beta(("precision", "recall", "f1"), self.beta) * self.has_threshold
        details = [message(f"n_{name}", count=size) for name, size in self.sizes.items()]
        details[1:1] = [message("n_groups", count=len(self.image_groups.values))] if self.image_groups else []
        own = self.benchmark_keys[:1]
        sliced = (*(own or ("map", "map50")), "precision", "recall")
        rules = message("protocol_alone", protocol=protocol.name) if geometry.matches_all else rules
        return Layout(
            heading=message(f"detection_of_{geometry}", rules=rules),
            details=details,
            rules=[message("n_classes", count=len(self.occurring)), rules],
            tables=tables,
            headlines=own or ("map",),
            cards=[*own, *(f"m{key}" for key in aps if key not in ("ap75", "p", "r") or not rates), *rates[:2]],
            slice_keys=sliced,
            slice_columns=sliced,
            class_columns=[
                "support",
                "predictions",
                *own,
                *aps,
                *["threshold"] * isinstance(self.threshold, tuple),
                *rates,
            ],
            class_keys=(*(own or ["ap"]), "precision", "recall"),
            lists_idle_classes=False,
            example="objects",
        )


def _matched_and_ranked(dataset: Dataset, protocol: Protocol) -> Matches:
    """Side by side, since much of the ranking can use only one thread."""
    jobs: list[Callable[[], Any]] = [lambda: match(dataset, protocol), lambda: dataset.ranked]
    matches: Matches = threads.each(lambda job: job(), jobs, len(dataset.predictions_by_image.rows))[0]
    return matches


def evaluate_dataset(dataset: Dataset, protocol: Protocol, matches: Matches | None = None) -> DetectionEvaluation:
    dataset, protocol = dataset.under(protocol), for_geometry(protocol, dataset.geometry)
    if protocol.inclusive_pixels and not dataset.pairs_in_pixels:
        raise InputError(
            f"The protocol {protocol.name} adds a pixel to each side of a box, but the boxes are fractions of images "
            f"whose sizes are not all known. Give {option('images')} or {option('image_size')}."
        )
    matches = matches or _matched_and_ranked(dataset, protocol)
    positives = matches.positives(dataset.objects.label, len(dataset.classes))
    totals = accumulate(matches, dataset.ranked[0], positives, protocol, dataset.ranked[1])
    return DetectionEvaluation(
        classes=dataset.classes, dataset=dataset, protocol=protocol, matches=matches, totals=totals
    )


def finished(evaluation: DetectionEvaluation, threshold: ArrayLike, beta: float | None) -> DetectionEvaluation:
    """As the caller gets it: with the protocol's caveats and the threshold, and after the warnings."""
    dataset, protocol, totals = evaluation.outline, evaluation.protocol, evaluation.totals
    evaluation = evaluation.with_findings(
        [
            *evaluation.doubts_about_rules(),
            *caveats.explanations(dataset, protocol, totals, evaluation.census),
        ],
        threshold=None if threshold is None else check_class_thresholds(threshold, dataset.classes),
        beta=None if beta is None else check_beta(beta),
    )
    issue_warnings([*evaluation.input_findings, *caveats.unlisted_images(dataset, True) * (protocol.headline != "map")])
    return evaluation
