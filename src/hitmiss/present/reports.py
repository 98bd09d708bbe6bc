"""Writes a report in the form that its suffix names, or else as HTML."""

import os
from dataclasses import replace
from importlib import import_module
from typing import TYPE_CHECKING

from hitmiss.core.words import Words
from hitmiss.present.output_files import write_file
from hitmiss.present.page_options import PageOptions
from hitmiss.studies.analysis import Analysis
from hitmiss.studies.tables import study_tables, with_findings

if TYPE_CHECKING:
    from hitmiss.studies.standings import Standings

# "module.function", loaded on first use.
_RENDERERS = {
    ".md": "markdown.as_markdown",
    ".markdown": "markdown.as_markdown",
    ".tex": "latex.as_latex",
    ".xlsx": "workbook.as_workbook",
}


def write_report(subject: "Analysis | Standings", path: str, options: PageOptions) -> None:
    if isinstance(subject, Analysis):
        subject = replace(subject, request=replace(subject.request, intervals=True))
    if (renderer := _RENDERERS.get(os.path.splitext(path)[1].lower())) is None:
        from hitmiss.present.report import page, ranking

        content = page.render(subject, options) if isinstance(subject, Analysis) else ranking.render(subject, options)
        return write_file(path, content)
    from hitmiss.studies.standing_tables import standing_tables

    document = with_findings(
        study_tables(subject) if isinstance(subject, Analysis) else standing_tables(subject), subject.findings
    )
    module, _, function = renderer.partition(".")
    return write_file(
        path,
        getattr(import_module(f"{__package__}.{module}"), function)(
            document, options.title or "", Words(options.language)
        ),
    )
