"""`hitmiss explain`"""

import os
from functools import partial
from typing import Any

from hitmiss.api.detectors import explained
from hitmiss.cli.declare import Command, among
from hitmiss.cli.options import JSON, PLOT_FORMAT, PLOTS, SIDES, THREADS, parse_protocol
from hitmiss.core.document import Section, document_of
from hitmiss.core.options import Option, options_of
from hitmiss.core.threads import set_threads
from hitmiss.present import terminal
from hitmiss.present.output_files import check_not_input
from hitmiss.readers.detection_options import ReadingOptions, reading_options

_ENDS = {
    "source": Option(
        "The protocol to start from, with any rules after commas: coco,crowds=remove.",
        "PROTOCOL",
        from_text=parse_protocol,
        panel="Metrics",
        flag="--from",
    ),
    "target": Option("The protocol to end at.", "PROTOCOL", from_text=parse_protocol, panel="Metrics", flag="--to"),
}


def explain(truth: str, predictions: str, given: dict[str, Any]) -> None:
    """Show why two protocols give different mAP, one rule at a time.

    Without --from and --to, show mAP under every protocol that applies.
    """
    set_threads(given["threads"])
    options = reading_options(**among(given, ReadingOptions))
    found, origin = explained(truth, predictions, given["source"], given["target"], options)
    findings = [*given["findings"], *found.findings]
    if given["plots"] is not None:
        from hitmiss.present.figures.folder import save_figure
        from hitmiss.present.figures.waterfall import explanation

        check_not_input(
            path := os.path.join(given["plots"], f"explain.{given['plot_format'] or 'png'}"), origin.absolute()
        )
        save_figure(partial(explanation, found), path)
    if given["json"]:
        terminal.print_json(found.to_dict() | {"findings": [finding.to_dict() for finding in findings]})
    else:
        terminal.print_document([*document_of(found), Section("signature", notes=[found.signature])])
    terminal.print_findings(findings)


EXPLAIN = Command(
    explain,
    SIDES,
    {
        **options_of(ReadingOptions),
        "threads": THREADS,
        **_ENDS,
        "json": JSON,
        "plots": PLOTS,
        "plot_format": PLOT_FORMAT,
    },
)
