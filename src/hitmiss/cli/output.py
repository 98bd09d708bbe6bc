"""The options that both evaluations share after their input, and what is printed for them."""

import os
import sys
from collections.abc import Mapping
from typing import Any, NamedTuple

from hitmiss.analysis.gates import Requirement, parse_requirement
from hitmiss.analysis.study import Study
from hitmiss.cli.options import numbers
from hitmiss.core.errors import InputError
from hitmiss.core.result import Result
from hitmiss.core.threads import set_threads
from hitmiss.core.wording import printable
from hitmiss.detectors.result import DetectionResult
from hitmiss.present import terminal
from hitmiss.present.output_files import check_not_input, write_file
from hitmiss.present.study_tables import study_tables

_GATE_FAILED = 1


class Wishes(NamedTuple):
    threshold: str | None
    assurance: float | None
    per_class: bool
    intervals: bool
    confidence: float
    seed: int
    resamples: int
    baseline: str | None
    require: list[str] | None
    calibration: bool
    as_json: bool
    normalize: Any
    errors: bool
    report: str | None
    plots: str | None
    language: str
    outcomes: str | None = None

    @staticmethod
    def among(arguments: Mapping[str, Any]) -> "Wishes":
        """Checks what can be checked before any file is read."""
        wishes = Wishes(**{name: arguments[name] for name in Wishes._fields if name in arguments})
        if wishes.rule is None and (wishes.assurance is not None or wishes.per_class):
            flag = "--per-class" if wishes.per_class else "--assurance"
            raise InputError(f"{flag} needs a rule to choose by, such as --threshold 'recall>=0.95'.")
        wishes.requirements()
        set_threads(arguments["threads"])
        return wishes

    def inputs(self, *paths: str | None) -> list[str]:
        """The given paths, of which no output may be one."""
        given = [path for path in paths if path]
        for output in filter(None, (self.report, self.outcomes)):
            check_not_input(output, given)
        if self.report and self.outcomes and os.path.realpath(self.report) == os.path.realpath(self.outcomes):
            raise InputError("--report and --outcomes name the same file. Give each its own.")
        return given

    def requirements(self) -> list[Requirement]:
        return [parse_requirement(text, self.baseline is not None) for text in self.require or ()]

    @property
    def rule(self) -> str | None:
        text = (self.threshold or "").strip()
        return text if text[:1].isalpha() and not text.lower().startswith("inf") else None

    @property
    def fixed_threshold(self) -> float | list[float] | None:
        values = None if self.threshold is None or self.rule else numbers(self.threshold, "--threshold")
        return values[0] if values and len(values) == 1 else values


def finish(wishes: Wishes, result: Result, baseline: Result | None, by: Mapping[str, Any]) -> Study:
    """Under a rule, each model gets its own threshold."""
    choice = None
    if wishes.rule is not None:
        from hitmiss.analysis.threshold_choice import choose

        choice = choose(result, wishes.rule, wishes.assurance, wishes.per_class, wishes.seed)
        result = result._at_threshold(choice.threshold)
        if baseline is not None:
            baseline = baseline._at_threshold(
                choose(baseline, wishes.rule, wishes.assurance, wishes.per_class, wishes.seed).threshold
            )
    if baseline is not None:
        from hitmiss.analysis.uncertainty.pairing import check_paired

        check_paired(result, baseline)
    return Study(
        result=result,
        baseline=baseline,
        choice=choice,
        requirements=wishes.requirements(),
        by=by,
        with_intervals=wishes.intervals,
        with_calibration=wishes.calibration,
        with_errors=wishes.errors,
        options={"confidence": wishes.confidence, "seed": wishes.seed, "resamples": wishes.resamples},
    )


def show(wishes: Wishes, study: Study, named: list[str]) -> None:
    """`named` are the input paths of the command. The first gives the report its title."""
    inputs = wishes.inputs(*named, *study.input_files)
    # A misspelt rule should not wait for the resampling.
    failed = [gate for gate in study.gates if not gate.passed]
    if wishes.outcomes is not None and isinstance(study.result, DetectionResult):
        from hitmiss.present.export import save_table

        save_table(study.result.outcomes(), wishes.outcomes)
    if wishes.report is not None:
        from hitmiss.present.report.page import render

        write_file(
            wishes.report, render(study, str(wishes.language), os.path.basename(os.path.abspath(inputs[0])), None)
        )
    if wishes.plots is not None:
        from hitmiss.present.figures.folder import save_figures

        save_figures(study, wishes.plots, inputs)
    if wishes.as_json:
        terminal.print_json(study.to_dict())
    else:
        terminal.print_sections(study_tables(study, wishes.normalize))
    terminal.print_findings(study.findings)
    terminal.print_written([path for path in (wishes.report, wishes.plots, wishes.outcomes) if path])
    for gate in failed:
        terminal.print_error(f"{printable(gate.rule)}: {gate.detail}", "failed")
    if failed:
        sys.exit(_GATE_FAILED)
