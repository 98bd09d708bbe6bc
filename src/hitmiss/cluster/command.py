"""The two evaluations as the command runs them with `--scheduler`."""

from collections.abc import Mapping
from typing import Any

from hitmiss.analysis.diagnosis import finished
from hitmiss.cluster import binary, detection, partitions
from hitmiss.cluster.connection import connected
from hitmiss.core.errors import InputError, option
from hitmiss.core.result import Result
from hitmiss.core.wording import heading_key
from hitmiss.detectors.protocols import choose_protocol
from hitmiss.readers import columns
from hitmiss.readers.classification import Request
from hitmiss.readers.detection.load import check_options
from hitmiss.readers.detection.side import Options
from hitmiss.readers.tables.formats import TableOptions

_ROWS_TO_PICK_COLUMNS = 10_000


def classify(scheduler: str, request: Request, threshold: Any, beta: float | None) -> Result:
    named = {role: heading for role in ("truth", "score", "predicted", "weight") if (heading := getattr(request, role))}
    options = TableOptions(columns.LIKELY_HEADINGS | set(map(heading_key, named.values())), request.encoding)
    head = partitions.read_piece(*partitions.pieces(request.tables)[0], _ROWS_TO_PICK_COLUMNS, options)
    found, picked = {role: head.find_all(heading, option(role)) for role, heading in named.items()}, {}
    free = [heading for heading in head.headings if [heading] not in found.values()]
    if "truth" not in found:
        picked["truth"] = columns.pick_truth(head, free, own_file=False)
    if not found.keys() & {"score", "predicted"}:
        picked["score"], picked["predicted"] = columns.pick_for_classes(
            head, [one for one in free if [one] != picked.get("truth")], []
        )
        picked["predicted"] = [] if picked["score"] and request.uses_threshold else picked["predicted"]
    picked = {role: headings for role, headings in picked.items() if headings}
    if any(len(headings) > 1 or head.width(headings[0]) > 1 for headings in (found | picked).values()):
        raise InputError(
            f"With {option('scheduler')}, hitmiss evaluates binary classifiers. Name one column of scores."
        )
    with connected(scheduler):
        roles = {role: headings[0] for role, headings in (found | picked).items()}
        result = binary.evaluate(
            partitions.delayed_tables(request.tables, "", options), roles, request.positive, threshold, beta
        )
    return result._with([columns.picked_finding(picked)] if picked else [])


def detect(scheduler: str, truth: str, predictions: str, given: Mapping[str, Any]) -> Result:
    """`given` holds the keyword arguments of `detection`."""
    options = check_options({name: value for name, value in given.items() if name in Options._fields})
    protocol = choose_protocol(given["protocol"], "box", {name: given[name] for name in ("iou", "max_detections")})
    with connected(scheduler):
        return finished(
            detection.evaluate([truth], [predictions], protocol, options), given["threshold"], given["beta"]
        )
