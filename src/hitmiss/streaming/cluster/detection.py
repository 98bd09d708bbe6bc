"""A detector on Dask. Workers match whole images, and sum AP by ranges of scores.

Only what goes beyond AP and recall collects the matched boxes, when it is first asked for.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from operator import getitem
from typing import Any, NamedTuple

import numpy as np

from hitmiss.core.arrays import Array, Floats, Longs, Rows, ratio
from hitmiss.core.errors import InputError, option
from hitmiss.core.findings import Finding
from hitmiss.core.keys import Key
from hitmiss.core.options import unusable_on_dask
from hitmiss.core.wording import said
from hitmiss.metrics.curves import INTERPOLATIONS
from hitmiss.readers.detection import Joined, join
from hitmiss.readers.detection_options import ReadingOptions
from hitmiss.readers.formats.box_headings import BOX_HEADINGS, NUMERIC_HEADINGS
from hitmiss.readers.infer.diagnosis import diagnosed
from hitmiss.readers.join.images import join_images
from hitmiss.readers.tables.table import TableOptions
from hitmiss.streaming.cluster import box_ranges, graphs, partitions
from hitmiss.streaming.cluster.image_groups import Reading, shuffled_boxes, sides_in
from hitmiss.streaming.cluster.outline import outline_of, side_of
from hitmiss.streaming.cluster.score_ranges import floors_of
from hitmiss.streaming.image_batches import ImageBatch, evaluate_batches, matched, on_images
from hitmiss.tasks.detection.accumulation import Totals
from hitmiss.tasks.detection.dataset import Census, Dataset, Images
from hitmiss.tasks.detection.evaluation import DetectionEvaluation, evaluate_dataset
from hitmiss.tasks.detection.matching import Matches
from hitmiss.tasks.detection.protocols import Protocol


class _Rules(NamedTuple):
    readings: Sequence[Reading]
    protocol: Protocol
    options: ReadingOptions


def _match(frame: Any, sizes: Floats, rules: _Rules) -> ImageBatch:
    truth, predictions = sides_in(frame, Images.of(range(len(sizes)), None, sizes), rules.readings)
    return matched(ImageBatch(truth, predictions, True), rules.protocol, rules.options)


def _named(batch: ImageBatch, images: Images) -> ImageBatch:
    """Workers know images only by their places."""
    truth, predictions = (on_images(side, images, side.image) for side in (batch.truth, batch.predictions))
    return batch._replace(truth=truth, predictions=predictions)


@dataclass(frozen=True, eq=False)
class _Buckets:
    """Each has every so-manyth image."""

    frames: Sequence[Any]
    images: Images
    rules: _Rules

    def shares(self) -> Iterable[tuple[Any, Images]]:
        for bucket, frame in enumerate(self.frames[: len(self.images.ids)]):
            yield frame, self.images.take(list(range(bucket, len(self.images.ids), len(self.frames))))

    @cached_property
    def collected(self) -> DetectionEvaluation:
        rules, shares = graphs.shared(self.rules), list(self.shares())
        batches = graphs.computed([graphs.delayed(_match)(frame, images.sizes, rules) for frame, images in shares])
        named = [_named(batch, images) for batch, (_, images) in zip(batches, shares, strict=True)]
        return evaluate_batches(named, self.rules.protocol, self.rules.options)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ClusterDetection(DetectionEvaluation):
    dataset: Dataset = field(init=False)
    matches: Matches = field(init=False)
    buckets: _Buckets
    outlined: DetectionEvaluation
    summed_census: Census

    def __getattr__(self, name: str) -> Any:
        if name not in ("dataset", "matches"):
            raise AttributeError(name)
        return getattr(self.buckets.collected, name)

    def in_memory(self) -> DetectionEvaluation:
        return DetectionEvaluation(**{one.name: getattr(self, one.name) for one in fields(DetectionEvaluation)})

    def __reduce__(self) -> tuple[Any, ...]:
        return _as_it_is, (self.in_memory(),)

    def subset(self, units: Rows) -> Any:
        return self.in_memory().subset(units)

    @property
    def outline(self) -> Dataset:
        return self.outlined.dataset

    @property
    def census(self) -> Census:
        return self.summed_census

    @property
    def cap(self) -> int:
        return self.outlined.cap

    def doubts_about_rules(self) -> Iterable[Finding]:
        """They are among those of the parts."""
        return ()


def _as_it_is(value: object) -> object:
    return value


class _Summed(NamedTuple):
    census: Census
    positives: Longs
    found: Floats  # beside `Totals.recall`
    findings: list[Finding]


def _of_bucket(
    frame: Any, images: Images, places: Array, rules: _Rules, floors: Floats, form: tuple[Any, ...]
) -> tuple[_Summed | None, Any]:
    """With its matched predictions. Nothing, unless it has the classes and the lanes of the `form`."""
    truth, predictions = sides_in(frame, images, rules.readings)
    joined = join([truth], [predictions], rules.options, is_whole=False)
    evaluation = evaluate_dataset(joined.dataset, rules.protocol)
    if _form_of(evaluation) != form:
        return None, box_ranges.no_matches()
    findings = [*diagnosed(joined._replace(findings=()), evaluation).input_findings, *evaluation.doubts_about_rules()]
    totals, place_of = evaluation.totals, dict(zip(images.ids, places.tolist(), strict=True))
    found = np.nan_to_num(totals.recall * totals.positives[:, :, None, None]).round()
    rows = box_ranges.matched_rows(evaluation, np.array([place_of[key] for key in joined.dataset.images.ids]), floors)
    return _Summed(evaluation.census, totals.positives, found, findings), rows


def _form_of(evaluation: DetectionEvaluation) -> tuple[Any, ...]:
    return evaluation.classes, evaluation.totals.recall.shape


def _in_a_part(finding: Finding) -> Finding:
    text = said(f"In a part of the images: {finding.message}", "in-a-part", text=finding.message)
    return finding._replace(message=text)


def _summed(buckets: _Buckets, joined: Joined, floors: Floats) -> DetectionEvaluation | None:
    """`joined` has the outline. None where the rules, or the buckets' differences, call for all boxes in one place."""
    outlined = evaluate_dataset(joined.dataset, buckets.rules.protocol)
    protocol, count = outlined.protocol, len(buckets.images.ids)
    if protocol.cap_rises or protocol.interpolation not in INTERPOLATIONS or len(outlined.matches.lanes) > 1:
        return None
    known, tasks = [graphs.shared(one) for one in (buckets.rules, floors, _form_of(outlined))], []
    for bucket, (frame, images) in enumerate(buckets.shares()):
        bare = graphs.shared(Images.of(images.ids, images.names, images.sizes))
        tasks.append(graphs.delayed(_of_bucket)(frame, bare, np.arange(bucket, count, len(buckets.frames)), *known))
    sums, frames = ([graphs.delayed(getitem)(task, place) for task in tasks] for place in (0, 1))
    kept = graphs.persisted([*sums, *graphs.shuffled(frames, box_ranges.no_matches(), len(floors))])
    if not all(parts := graphs.computed(kept[: len(sums)])):
        return None
    censuses, positives, found, findings = zip(*parts, strict=True)
    positives = np.sum(positives, axis=0)
    ap = box_ranges.average_precisions(kept[len(sums) :], positives, len(protocol.iou), protocol.interpolation)
    recall = ratio(np.sum(found, axis=0), positives[:, :, None, None])
    of_parts = {finding.code: finding for own in reversed(findings) for finding in own}
    return ClusterDetection(
        classes=outlined.classes,
        protocol=protocol,
        totals=Totals(positives, ap, recall, np.full_like(outlined.totals.tie_bounds, np.nan)),
        input_findings=(*map(_in_a_part, of_parts.values()), *joined.classes.findings),
        input_settings=joined.settings,
        buckets=buckets,
        outlined=outlined,
        summed_census=Census(*(np.sum(column, axis=0) for column in zip(*censuses, strict=True))),
    )


def evaluate(truth: Any, predictions: Any, protocol: Protocol, options: ReadingOptions) -> DetectionEvaluation:
    """Each side is a path, or a Dask DataFrame."""
    if unusable := unusable_on_dask(options):
        raise InputError(f"On Dask, hitmiss reads tables of boxes alone, so {option(unusable[0])} does not apply.")
    headings = TableOptions(BOX_HEADINGS, options.encoding, numeric=NUMERIC_HEADINGS)
    pieces, outlines, sides, keys, findings = [], [], [], [], list[Finding]()
    for name, source, given in (("truth", truth, options.truth_boxes), ("predictions", predictions, options.boxes)):
        files = partitions.of_files([source], headings) if isinstance(source, str) else None
        pieces.append(files.each if files else partitions.of_frame(source, name))
        outlines.append(outline_of(pieces[-1], name != "truth", given))
        side, own_keys = side_of(outlines[-1], name != "truth", given)
        sides.append(side)
        keys.append(own_keys)
        findings += [*(files.findings if files else ()), *side.findings]
    if not sides[0].images.ids:
        raise InputError(f"{sides[0].name} has no images, so there is nothing to evaluate.")
    box_counts = np.array([outlines[1].box_counts[key] for key in keys[1]], np.int64)
    images, *places, of_images = join_images(sides[0], sides[1], options, box_counts)
    if len(set(images.ids)) < len(images.ids):
        images = images._replace(ids=list(map(images.title, range(len(images.ids)))))
    readings = [
        Reading(bool(place), side.box_format, side.score_type, side.classes) for place, side in enumerate(sides)
    ]
    by_key: list[Mapping[Key, int]] = [
        dict(zip(own, at.tolist(), strict=False)) for own, at in zip(keys, places, strict=True)
    ]
    tasks_needed = math.ceil(sum(one.box_counts.total() for one in outlines) / partitions.ROWS_PER_TASK)
    frames = shuffled_boxes(pieces, readings, by_key, max(2, tasks_needed))
    buckets, evaluation = _Buckets(frames, images, _Rules(readings, protocol, options)), None
    # What one task could hold is collected, and so diagnosed as a whole.
    if tasks_needed > 1 and box_counts.any():
        evaluation = _summed(buckets, join(sides[:1], sides[1:], options), floors_of(outlines[1].surveys))
    return (evaluation or buckets.collected).with_findings([*findings, *of_images])
