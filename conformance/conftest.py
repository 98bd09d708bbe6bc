"""Checks on public data sets, which are not part of the repository: pytest conformance --data FOLDER"""

import json
from pathlib import Path

import pytest
from support.command import command  # noqa: F401


def pytest_addoption(parser):
    parser.addoption("--data", type=Path, required=True, help="The folder of data sets; see docs/conformance.md.")


@pytest.fixture
def data(request, monkeypatch):
    """Enters the folder, and gives a function that reads a JSON file in it."""
    monkeypatch.chdir(request.config.invocation_params.dir / request.config.getoption("--data"))
    return lambda path: json.loads(Path(path).read_text())
