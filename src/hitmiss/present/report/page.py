"""Fills in the report's template."""

from dataclasses import replace

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from hitmiss.analysis.study import Study
from hitmiss.core.wording import amount, decimal, exact, printable
from hitmiss.present.report.content import Content
from hitmiss.present.report.explorer import explorer_data
from hitmiss.present.report.mistakes import Mistakes
from hitmiss.present.report.words import Words, asset
from hitmiss.readers.files import PathLike


def render(study: Study, language: str, title: str | None, images: PathLike | None) -> bytes:
    words, study = Words(language), replace(study, with_intervals=True)
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.filters |= {
        "decimal": decimal,
        "amount": amount,
        "printable": printable,
        "percent": lambda share: f"{100 * min(max(share, 0), 1):.1f}%",
    }
    page = environment.from_string(asset("report.html")).render(
        t=words,
        title=title,
        study=study,
        result=study.result,
        content=Content(study, words),
        mistakes=Mistakes(study, words, images),
        explorer=explorer_data(study.result, words("all_classes")),
        betas=list(dict.fromkeys(map(exact, (getattr(study.result, "_beta", None) or 1, 1, 2, 0.5)))),
        style=Markup(asset("report.css")),
        script=Markup(asset("explorer.js") + asset("tables.js")),
    )
    return page.encode(errors="backslashreplace")
