"""What both evaluations do before they read their input, and what they print and write after it."""

import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from operator import methodcaller
from typing import TYPE_CHECKING, Any

from hitmiss.cli.declare import among
from hitmiss.core.document import Document, Section
from hitmiss.core.errors import InputError
from hitmiss.core.findings import Finding
from hitmiss.core.options import checked_options
from hitmiss.core.threads import set_threads
from hitmiss.core.wording import printable
from hitmiss.present import terminal
from hitmiss.present.output_files import check_not_input
from hitmiss.present.page_options import USUAL_MEGABYTES, PageOptions
from hitmiss.stats.tuning import is_rule
from hitmiss.studies.analysis import Analysis
from hitmiss.studies.request import Request
from hitmiss.studies.study import Study
from hitmiss.studies.tables import study_tables

if TYPE_CHECKING:
    from hitmiss.studies.standings import Standings

_GATE_FAILED = 1


def checked_request(given: Mapping[str, Any], inputs: Sequence[str | None]) -> tuple[Request, Any]:
    """With the threshold, if it is a plain one: that goes to the evaluation. Checks what it can before any reading."""
    request = checked_options(Request, **among(given, Request))
    set_threads(given["threads"])
    _page_options(given)
    check_outputs(given, [path for path in (*inputs, request.baseline) if path])
    return (request, None) if is_rule(request.threshold) else (replace(request, threshold=None), request.threshold)


def _page_options(given: Mapping[str, Any]) -> PageOptions:
    size = given.get("report_size")
    return PageOptions(given["language"] or "en", megabytes=USUAL_MEGABYTES if size is None else size)


def check_outputs(given: Mapping[str, Any], inputs: Sequence[str]) -> None:
    outputs = [path for path in (given["report"], given.get("outcomes")) if path]
    for path in outputs:
        check_not_input(path, inputs)
    if len({os.path.realpath(path) for path in outputs}) < len(outputs):
        raise InputError("--report and --outcomes name the same file. Give each its own.")


def write_files(
    given: Mapping[str, Any],
    subject: "Analysis | Standings",
    inputs: Sequence[str | None],
    title: str,
    pictures: str | None = None,
) -> None:
    paths = [path for path in (*inputs, *subject.input_files) if path]
    check_outputs(given, paths)
    if given["report"] is not None:
        from hitmiss.present.reports import write_report

        write_report(subject, given["report"], replace(_page_options(given), title=title, images=pictures))
    if given["plots"] is not None:
        from hitmiss.present.figures.folder import save_figures

        save_figures(subject, given["plots"], paths, given["plot_format"] or "png")


def print_all(given: Mapping[str, Any], found: Mapping[str, Any] | Document, findings: Sequence[Finding]) -> None:
    """JSON, or a document. Warnings follow its answer, ahead of the long tables."""
    warnings = [finding for finding in findings if finding.severity == "warning"]
    if isinstance(found, Mapping):
        terminal.print_json(found)
        terminal.print_findings(warnings)
    else:
        lead = sum(section.id in ("verdict", "gates") for section in found)
        terminal.print_document([*found[:lead], Section("gap")] if lead else [])
        terminal.print_findings(warnings)
        terminal.print_document(found[lead:])
    terminal.print_findings([finding for finding in findings if finding.severity != "warning"])
    terminal.print_written(
        [path for name in ("report", "plots", "outcomes", "label_faults") if (path := given.get(name))]
    )


def file_title(path: str) -> str:
    return os.path.basename(os.path.abspath(path))


def show(
    given: Mapping[str, Any], analysis: Analysis, inputs: Sequence[str | None], pictures: str | None = None
) -> None:
    """The first of the `inputs` gives the report its title."""
    study = Study(analysis)
    write_files(given, analysis, inputs, file_title(inputs[0] or ""), pictures)
    if given.get("label_faults") is not None:
        from hitmiss.present.relabelling.files import save_faults

        save_faults(analysis.evaluation, given["label_faults"], analysis.input_files)
    if given.get("outcomes") is not None:
        from hitmiss.present.export import save_table

        save_table(methodcaller("outcomes")(study.result), given["outcomes"])
    print_all(given, study.to_dict() if given["json"] else study_tables(analysis, given["normalize"]), study.findings)
    for gate in study.gates:
        if not gate.passed:
            terminal.print_error(f"{printable(gate.rule)}: {gate.detail}", "failed")
    if not study.passed:
        sys.exit(_GATE_FAILED)
