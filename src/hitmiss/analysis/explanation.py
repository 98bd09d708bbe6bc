"""Why two protocols give different numbers for the same predictions."""

import math
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from hitmiss.core.export import JSON_FORMAT, plain, signature_of
from hitmiss.core.findings import Finding
from hitmiss.core.result import ReadFiles
from hitmiss.core.summary import Printed, Section
from hitmiss.core.wording import counted, decimal
from hitmiss.detectors.dataset import Dataset
from hitmiss.detectors.protocols import PROTOCOLS, Protocol, choose_protocol
from hitmiss.detectors.result import DetectionResult, evaluate_dataset

# The order of the steps: which objects count, which predictions, how they are matched, and how AP is taken.
# Each rule has a sentence for each value that it can change to.
_SENTENCES: dict[str, dict[object, str]] = {
    "hierarchy": {
        True: "Each object counts for the classes above its own too",
        False: "Each object counts for its own class only",
    },
    "crowds": {
        "region": "A crowd region excuses the predictions inside it",
        "difficult": "A crowd excuses only predictions that match its whole box",
        "group": "A crowd is one object, which any prediction inside it finds",
        "remove": "Crowd regions are removed, and excuse nothing",
        "count": "A crowd is an object like any other",
    },
    "difficult": {
        "excuse": "Difficult objects need not be found, and excuse predictions on them",
        "count": "Difficult objects must be found",
    },
    "ignore": {"excuse": "Objects marked `ignore` need not be found", "count": "Objects marked `ignore` must be found"},
    "duplicates": {
        "remove": "Exact duplicates are removed from the truth",
        "count": "Exact duplicates in the truth must each be found",
    },
    "zero_area": {"remove": "Shapes without area are left out", "count": "Shapes without area count"},
    "verified": {
        "all": "Predictions count on every image",
        "federated": "A miss counts only where its class was checked and fully annotated",
        "labels": "A miss counts only where an image-level label verifies its class",
    },
    "max_detections": {},
    "inclusive_pixels": {
        True: "Both end pixels belong to a box, adding 1 to its sides",
        False: "A box's sides are not widened by a pixel",
    },
    "try_next": {
        True: "A prediction whose best object is taken tries the next",
        False: "A prediction whose best object is taken is a miss",
    },
    "equal_iou": {
        "first": "Of two equally good objects the first is taken",
        "last": "Of two equally good objects the last is taken",
    },
    "iou": {},
    "interpolation": {
        "step": "AP sums the raw precision at each hit",
        "trapezoid": "AP joins the raw curve's points by straight lines",
        "envelope": "AP is the whole area under the envelope",
        "11-point": "AP is the envelope's mean at 11 recalls",
        "101-point": "AP is the envelope's mean at 101 recalls",
        "101-drop": "AP integrates the envelope at 101 recalls, dropping to 0 at the last one reached",
        "101-slope": "AP integrates the envelope at 101 recalls, with a slope from the last one reached to recall 1",
    },
}
_CAP_RULES = ("max_detections", "cap_per", "cap_rises")
_ROUNDING = 1e-14


@dataclass(frozen=True)
class Step:
    """`map` holds after the step. `count` is the first count in `sentence`."""

    rule: str
    before: str
    after: str
    delta: float
    map: float
    count: int
    sentence: str


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Explanation(Printed):
    """`start` plus each step's `delta` is `end`. `unchanged` names rules that differ but move nothing."""

    source: str
    target: str
    start: float
    end: float
    steps: list[Step]
    unchanged: list[str]
    signature: str
    findings: list[Finding]
    _files: ReadFiles

    def to_dict(self) -> dict[str, Any]:
        own = {
            "from": self.source,
            "to": self.target,
            "start": self.start,
            "end": self.end,
            "steps": list(map(asdict, self.steps)),
            "unchanged": self.unchanged,
        }
        return _document(self, own)

    def _sections(self) -> list[Section]:
        rows = [[self.source, "", decimal(self.start)]]
        rows += [
            [f"  {step.rule}: {step.before} to {step.after}", f"{step.delta:+.4f}", decimal(step.map)]
            for step in self.steps
        ]
        note = (
            f"These rules differ too, but change nothing here: {', '.join(self.unchanged)}." if self.unchanged else ""
        )
        table = Section(
            f"From {self.source} to {self.target}",
            ["", "Change", "mAP"],
            [*rows, [self.target, f"{self.end - self.start:+.4f}", decimal(self.end)]],
            note=note,
        )
        return [
            table,
            *(
                Section("" if place else "Why", note=f"{step.delta:+.4f}  {step.sentence}")
                for place, step in enumerate(self.steps)
            ),
        ]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ProtocolTable(Printed):
    """The metrics under every protocol that applies, and why each other does not."""

    protocols: dict[str, dict[str, float]]
    skipped: dict[str, str]
    signature: str
    findings: list[Finding]
    _files: ReadFiles

    def to_dict(self) -> dict[str, Any]:
        return _document(self, {"protocols": self.protocols, "skipped": self.skipped})

    def _sections(self) -> list[Section]:
        rows = [
            [name, PROTOCOLS[name]._iou_text, decimal(one["map"]), decimal(one["map50"])]
            for name, one in self.protocols.items()
        ]
        notes = [Section("", note=f"{name} does not apply: {reason}") for name, reason in self.skipped.items()]
        return [Section("The same predictions under each protocol", ["", "IoU", "mAP", "mAP50"], rows, "<<"), *notes]


def _document(answer: Explanation | ProtocolTable, own: dict[str, Any]) -> dict[str, Any]:
    findings = [finding.to_dict() for finding in answer.findings]
    return {"format": JSON_FORMAT, "task": "explain", "signature": answer.signature, **plain(own), "findings": findings}


def _cap_text(protocol: Protocol) -> str:
    scope = "image and class" if protocol.cap_per == "class" else "image"
    return (
        "none"
        if protocol.max_detections is None
        else f"{protocol.max_detections:,}{'+' * protocol.cap_rises} per {scope}"
    )


def _changed(before: DetectionResult, after: DetectionResult) -> tuple[int, int]:
    """How many predictions and objects count otherwise, at some IoU."""
    outcomes = [[result._matches.any_size(lanes) for lanes in result._matches.lanes] for result in (before, after)]
    differing = np.any([(first != second).any(axis=0) for first, second in zip(*outcomes, strict=True)], axis=0)
    return int(differing.sum()), int((before._matches.to_find[0] != after._matches.to_find[0]).sum())


def _step(rule: str, before: DetectionResult, after: DetectionResult) -> Step:
    old, new = before._protocol, after._protocol
    values = (_cap_text(old), _cap_text(new)) if rule == "max_detections" else (old._told(rule), new._told(rule))
    if rule == "iou":
        hits = [int(result._outcomes(result._protocol.iou[-1]).hit.sum()) for result in (before, after)]
        count, strictest = abs(hits[0] - hits[1]), [f"{one.iou[-1]:.3g}" for one in (old, new)]
        sentence = (
            f"The IoU needed is {values[1]}: {counted(count, 'hit')} {'fewer' if hits[1] < hits[0] else 'more'} at "
            f"{strictest[1]} than at {strictest[0]}."
        )
    elif rule == "interpolation":
        count = int((np.abs(after._totals.ap[:, 0] - before._totals.ap[:, 0]) > _ROUNDING).any(axis=1).sum())
        sentence = f"{_SENTENCES[rule][new.interpolation]}, which changes it for {counted(count, 'class')}."
    else:
        predictions, objects = _changed(before, after)
        parts = [counted(number, noun) for number, noun in ((predictions, "prediction"), (objects, "object")) if number]
        claim = _SENTENCES[rule].get(getattr(new, rule), f"The cap on predictions is {values[1]}")
        count, sentence = predictions or objects, f"{claim}, which affects {' and '.join(parts)}."
    return Step(rule, *values, after.map - before.map, after.map, count, sentence)


def explain_difference(start: DetectionResult, target: Protocol) -> Explanation:
    """A step's size depends on the steps before it, which is why their order is fixed."""
    dataset, source, steps, unchanged = start._dataset, start._protocol, [], []
    current = evaluate_dataset(dataset, source._replace(size_ranges=False))
    for rule in _SENTENCES:
        changed = current._protocol._replace(
            **{one: getattr(target, one) for one in (_CAP_RULES if rule == "max_detections" else [rule])}
        )
        if changed != current._protocol:
            before, current = current, evaluate_dataset(dataset, changed)
            if abs(current.map - before.map) <= _ROUNDING or math.isnan(current.map) & math.isnan(before.map):
                unchanged.append(rule)
            else:
                steps.append(_step(rule, before, current))
    names = [
        one.name + "".join(f",{rule}={value}" for rule, value in one._departures().items()) for one in (source, target)
    ]
    return Explanation(
        source=names[0],
        target=names[1],
        start=start.map,
        end=current.map,
        steps=steps,
        unchanged=unchanged,
        signature=signature_of("explain", {"from": names[0], "to": names[1], **start._input_settings}),
        findings=list(start._input_findings),
        _files=start._files,
    )


def _obstacle(dataset: Dataset, protocol: Protocol) -> str:
    if protocol.verified == "federated" and not dataset.is_federated:
        return "the truth has no lists of negative classes."
    if protocol.inclusive_pixels and not dataset.pairs_in_pixels:
        return "it needs the images' sizes."
    return ""


def side_by_side(any_result: DetectionResult) -> ProtocolTable:
    dataset, protocols, skipped = any_result._dataset, {}, {}
    for name in PROTOCOLS:
        rules = choose_protocol(name, dataset.geometry, {})
        if obstacle := _obstacle(dataset, rules):
            skipped[name] = obstacle
        else:
            protocols[name] = evaluate_dataset(dataset, rules).metrics
    signature = signature_of("explain", any_result._input_settings)
    return ProtocolTable(
        protocols=protocols,
        skipped=skipped,
        signature=signature,
        findings=list(any_result._input_findings),
        _files=any_result._files,
    )
