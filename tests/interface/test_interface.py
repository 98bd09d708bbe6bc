import re
from pathlib import Path

import pytest
from interface.surface import PINNED, options, surface

import hitmiss as hm

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def facts():
    return surface(), set(PINNED.read_text().splitlines())


def test_nothing_that_was_released_has_changed(facts):
    present, pinned = facts
    # An argument that was required may gain a default, since every call still gives it.
    assert not sorted(pinned - present - {fact.partition("=")[0] for fact in present})


def test_whatever_is_public_is_pinned(facts):
    present, pinned = facts
    assert not sorted(present - pinned), "Make these private, or run python tests/interface/surface.py."


def page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def test_the_reference_has_every_name_and_option():
    assert [name for name in hm.__all__ if not re.search(rf"[`.]{name}\b", page("library.md"))] == []
    assert {line.split()[-1] for line in options()} - set(re.findall(r"--[a-z-]+", page("command.md"))) == set()


def test_the_reference_has_every_finding():
    source = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "src").rglob("*.py"))
    raised = set(re.findall(r'\b(?:Finding|doubt|note|say|Fix)\(\s*"([a-z-]+)"', source))
    first_cells = "".join(re.findall(r"^\|[^|]*", page("findings.md"), re.MULTILINE))
    assert set(re.findall(r"`([a-z-]+)`", first_cells)) == raised
