"""Results as data frames, Markdown, LaTeX, workbooks and vector figures, and the order of the terminal."""

import re
import shutil
import subprocess

import numpy as np
import polars as pl
import pytest
from markdown_it import MarkdownIt
from pytest import approx
from support.scenes import natural, save

import hitmiss as hm

NAMES = ["=1+1", r"[a](x) *b* <i>|`c` \input{x} 5% #1 $y$ ~^&", "naive_bayes _z_"]
LABELS = np.arange(90) % 3
RNG = np.random.default_rng(0)
RESULTS = [
    hm.multiclass(LABELS, RNG.normal(size=(90, 3)) + gain * np.eye(3)[LABELS], classes=NAMES) for gain in (1, 3, 2)
]
BOARD = hm.rank(
    dict(zip(NAMES, RESULTS, strict=True)), by={"half": np.arange(90) < 45}, metrics="f1_macro", resamples=64
)
STUDY = hm.study(RESULTS[0], baseline=RESULTS[1], require="accuracy>=0.99", resamples=64)


def test_frames():
    result = RESULTS[0]
    frame = result.to_frame(intervals=True)
    assert frame["class"].to_list() == NAMES
    assert frame.select("recall", "recall_low", "recall_high").row(0) == hm.interval(result, f"recall[{NAMES[0]}]")[:3]
    assert "recall_low" not in result.to_frame().columns
    parts = hm.slices(result, np.arange(90) < 45)
    assert parts.to_frame(intervals=True)["accuracy_low"].to_list() == [hm.interval(one).low for one in parts.values()]
    each = hm.compare(*RESULTS[:2], "recall[*]")
    assert each.to_frame()["p"].to_list() == [one.p for one in each.values()]
    assert BOARD.to_frame().select("model", "value").rows() == [(name, one.value) for name, one in BOARD.models.items()]
    for shown in (result, parts, each, hm.compare(*RESULTS[:2]), BOARD, STUDY.comparison):
        assert ("<table>" in shown._repr_html_(), "<i>" in shown._repr_html_()) == (True, False)


def test_a_flat_dict_for_trackers():
    flat = hm.multiclass(["a b", "a/b", "..", "고양이"], predicted=["a b", "a b", "..", "고양이"]).to_flat_dict()
    assert all(re.fullmatch(r"[\w.]+(/[\w-]+)?", key) for key in flat)
    assert sorted(value for key, value in flat.items() if key.startswith("recall/")) == [0, 1, 1, 1]


@pytest.mark.parametrize("subject", [BOARD, STUDY], ids=["ranking", "study"])
def test_markdown_keeps_names_as_text(tmp_path, subject):
    parsed = MarkdownIt("gfm-like", {"linkify": False}).parse(hm.report(subject, tmp_path / "r.md").read_text())
    pieces = [[child for child in token.children if child.content] for token in parsed if token.type == "inline"]
    texts = ["".join(child.content for child in children) for children in pieces]
    assert (texts[0], set(NAMES) <= set(texts)) == (subject.verdict, True)
    assert {child.type for children in pieces[:-1] for child in children} == {"text"}


@pytest.mark.parametrize("subject", [BOARD, STUDY], ids=["ranking", "study"])
def test_latex(tmp_path, subject):
    text = hm.report(subject, tmp_path / "r.tex").read_text()
    assert (r"\toprule" in text, r"\input" in text, r"naive\_bayes" in text) == (True, False, True)
    if shutil.which("pdflatex"):
        save(tmp_path / "p.tex", r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{r}\end{document}")
        subprocess.run(["pdflatex", "-halt-on-error", "p.tex"], cwd=tmp_path, check=True, capture_output=True)


def test_a_workbook_has_a_sheet_for_each_table(tmp_path):
    sheets = pl.read_excel(hm.report(BOARD, tmp_path / "r.XLSX"), sheet_id=0, has_header=False, drop_empty_rows=False)
    assert list(sheets) == ["Summary", "Ranking", "Metrics", "Slices", "Class ranking"]
    rows = sheets["Ranking"].rows()[2:5]
    assert [row[0] for row in rows] == list(BOARD.models)
    assert [float(row[2]) for row in rows] == approx([one.low for one in BOARD.models.values()])


@pytest.mark.parametrize("language", ["en", "ko"])
def test_the_page_of_a_ranking(tmp_path, language):
    page = hm.report(BOARD, tmp_path / "r.html", language=language).read_text()
    assert (page.count("<figure"), "<i>|" in page, "&lt;i&gt;" in page) == (3, False, True)


@pytest.mark.parametrize(("form", "start"), [("svg", b"<?xml"), ("pdf", b"%PDF")])
def test_vector_figures(tmp_path, form, start):
    paths = hm.plot.save(BOARD, tmp_path, format=form)
    assert {path.name: path.read_bytes().startswith(start) for path in paths} == {
        f"{name}.{form}": True for name in ("ranking", "roc", "pr", "classes")
    }


def test_the_terminal_leads_with_the_answer_and_fits(command, tmp_path):
    truth, found = natural(0)
    paths = [
        save(tmp_path / f"{name}.json", one) for name, one in (("truth", truth), ("new", found[::2]), ("old", found))
    ]
    line = ["--intervals", "--threshold", "f1", "--per-class", "--by", "width", "--errors", "--require", "map>=0.9"]
    first, model, baseline, _, _, gate, *rest = command(
        "detection", *paths[:2], "--baseline", paths[2], *line
    ).out.splitlines()
    assert (first[:19], model[-8:], baseline[-8:], gate.split()[0]) == (
        "This model is worse",
        "new.json",
        "old.json",
        "FAILED",
    )
    assert max(len(row) for row in rest[:-1]) <= 100
