"""Python and the command build the same study, and every form of output shows the same numbers."""

import html
import re

import numpy as np
import polars as pl
import pytest
from support.scenes import natural, save

import hitmiss as hm
from hitmiss.core.document import Number, document_of
from hitmiss.core.words import Words

ASKED = {"intervals": True, "errors": True, "calibration": True, "resamples": 32, "seed": 2}


@pytest.fixture(params=["binary", "multiclass", "multilabel", "detection"])
def case(request, tmp_path):
    """The command's arguments, and the same study from Python."""
    if request.param == "detection":
        truth, found = natural(0)
        paths = [save(tmp_path / f"{place}.json", one) for place, one in enumerate((truth, found, found[::2]))]
        arguments, result = ["detection", *paths[:2]], hm.detection(*paths[:2])
        asked = {"baseline": paths[2], "by": "width", "threshold": "f1", "require": "not_worse(ap[*])"}
    else:
        rng, paths = np.random.default_rng(0), [tmp_path / "new.csv", tmp_path / "old.csv"]
        labels = rng.integers(0, 2 if request.param == "binary" else 3, 300)
        flags = np.eye(labels.max() + 1, dtype=int)[labels]
        truth = (
            {f"true_{place}": one for place, one in enumerate(flags.T)}
            if request.param == "multilabel"
            else {"label": labels}
        )
        for path, skill in zip(paths, (0.8, 0.4), strict=True):
            raw = rng.random(flags.shape) + skill * flags
            scores = {f"p_{place}": one for place, one in enumerate(raw.T / raw.sum(axis=1))}
            pl.DataFrame(truth | scores | {"site": np.where(np.arange(300) % 2, "north", "south")}).write_csv(path)
        arguments, result = ["classification", paths[0]], hm.classification(paths[0])
        asked = {"baseline": paths[1], "by": "site", "require": "recall[*]>=0.5"}
        asked |= {} if request.param == "multiclass" else {"threshold": "f2"}
    for name, value in (asked | ASKED).items():
        arguments += [f"--{name}"] if value is True else [f"--{name}", value]
    return arguments, hm.study(result, **asked, **ASKED)


def without_findings(document):
    """Their messages spell options as the command or as Python takes them."""
    return document | {"findings": [finding["code"] for finding in document["findings"]]}


def test_python_gives_the_commands_json_and_text(command, case):
    arguments, study = case
    run = command(*arguments, "--json")
    assert without_findings(study.to_dict()) == without_findings(run.json)
    assert study.passed == (run.status == 0)
    assert re.sub(r"(Findings|Warnings)\n(  .*\n)+\n", "", repr(study)) + "\n" == command(*arguments).out


def numbers_in(text):
    return re.findall(r"[-+]?\d+\.\d{4}\b", html.unescape(re.sub(r"<[^>]*>", " ", text)))


def test_terminal_notebook_and_report_show_the_same_numbers(case, tmp_path):
    study = case[1]
    assert sorted(numbers_in(study._repr_html_())) == sorted(numbers_in(re.sub(r"<", "&lt;", repr(study)))) != []
    page = hm.report(study, tmp_path / "report.html").read_text(encoding="utf-8")
    parts = dict(re.findall(r'<section id="(\w+)">(.*?)</section>', page, re.DOTALL))
    homes = {"metrics": "glossary", "class_comparison": "classes", "kinds": "errors"}
    checked = set()
    for section in document_of(study):
        rows = [row for row in section.rows if not (section.id == "classes" and not isinstance(row[1], Number))]
        cells = [cell for row in rows for cell in row if isinstance(cell, Number) and cell.style in ("rate", "change")]
        cells = [cell for cell in cells if section.id != "class_comparison" or cell.style == "change"]
        if cells and (home := homes.get(section.id, section.id)) in parts:
            assert {Words()(cell) for cell in cells if cell.value == cell.value} <= set(numbers_in(parts[home])), (
                section.id
            )
            checked.add(section.id)
    assert checked >= {"metrics", "comparison", "slices", "calibration"} | (
        {"classes", "class_comparison"} if "classes" in parts else set()
    )
    assert study.verdict in html.unescape(re.sub(r"<[^>]*>", "", parts["summary"]))


def test_a_threshold_choice_is_reported_as_tuned_only_on_its_own_data(tmp_path):
    rng = np.random.default_rng(0)
    validation, test = (hm.binary(truth, rng.normal(truth)) for truth in rng.integers(0, 2, (2, 200)))
    choice = hm.choose_threshold(validation, "recall>=0.9", assurance=0.9)
    page = hm.report(validation, tmp_path / "report.html", threshold=choice).read_text(encoding="utf-8")
    assert ("Chosen by recall&gt;=0.9" in page, "threshold-tuned" in page) == (True, True)
    applied = hm.study(test, threshold=choice)
    assert (applied.result.recall, applied.choice) == (test.at(choice.threshold).recall, None)


def test_a_report_never_overwrites_the_table_or_drops_a_setting(tmp_path):
    path = save(tmp_path / "rows.csv", "label,score\n1,.9\n0,.2\n")
    with pytest.raises(hm.InputError, match="overwritten"):
        hm.report(hm.classification(path), path)
    with pytest.raises(hm.InputError, match="own settings"):
        hm.report(hm.study(hm.classification(path)), tmp_path / "report.html", seed=1)
