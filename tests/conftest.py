import pytest
from support.command import command  # noqa: F401


@pytest.fixture
def classify(command, tmp_path):  # noqa: F811
    """Runs `hitmiss classification --json` on a table's content."""

    def run(content, *arguments, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return command("classification", path, "--json", *arguments)

    return run
