"""Runs the examples of every page, in a folder that has the files they name."""

import doctest
import importlib.util
import re
import shlex
import shutil
from pathlib import Path

import matplotlib
import matplotlib.pyplot as plt
import polars as pl
import pytest
from PIL import Image
from support.scenes import save

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("README*.md"), *ROOT.glob("docs/*.md")])

pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::DeprecationWarning")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


def pages_with(language):
    return pytest.mark.parametrize(
        "page", [page for page in PAGES if blocks(page, language)], ids=lambda page: page.name
    )


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    return [shlex.split(line)[1:] for line in lines if line.startswith("hitmiss ")]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    save(tmp_path / "dataset/data.yaml", "val: images/val\nnames: [dog]")
    save(tmp_path / "dataset/labels/val/a.txt", "0 0.5 0.5 0.2 0.2")
    save(tmp_path / "runs/detect/val/labels/a.txt", "0 0.5 0.5 0.2 0.2 0.1")
    for made in ("dataset/images/val", "parts"):
        (tmp_path / made).mkdir(parents=True)
    Image.new("RGB", (64, 48)).save(tmp_path / "dataset/images/val/a.jpg")
    for number, scores in enumerate([[0.9, 0.5], [0.5, 0.1]]):
        pl.DataFrame({"label": [1, 0], "score": scores}).write_parquet(tmp_path / f"parts/{number}.parquet")
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")
    yield
    plt.close("all")


@pages_with("python")
def test_python_examples(page):
    names = {}
    for block in blocks(page, "python"):
        if "import torch" not in block or importlib.util.find_spec("torch"):
            exec(compile(block, page.name, "exec"), names)
    assert "hm" in names


@pages_with("pycon")
def test_printed_values(page):
    session = doctest.DocTestParser().get_doctest("\n".join(blocks(page, "pycon")), {}, page.name, str(page), 0)
    assert doctest.DocTestRunner().run(session) == (0, len(session.examples))


@pages_with("sh")
def test_commands(page, command):
    for arguments in commands(page):
        run = command(*arguments)
        assert run.status == 0, run.err


@pages_with("console")
def test_shown_output_is_real(page, command):
    shown = re.findall(r"^\$ hitmiss (.*?)\n(.*?)^\.\.\.$", "".join(blocks(page, "console")), re.MULTILINE | re.DOTALL)
    assert shown
    for line, output in shown:
        assert command(*shlex.split(line)).out.startswith(output)


@pytest.mark.parametrize("name", ["README", "docs/guide"])
def test_translations_have_the_same_examples(name):
    english, korean = (
        (blocks(page, "(?:python|pycon|console)"), commands(page))
        for page in (ROOT / f"{name}.md", ROOT / f"{name}.ko.md")
    )
    assert english == korean


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for path, anchor in re.findall(r"\]\(([^)#]+)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        assert (page.parent / path).exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", (page.parent / path).read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[`,]", "", heading).lower().replace(" ", "-") for heading in headings]
