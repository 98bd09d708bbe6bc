"""Checks an installed hitmiss, in an environment with no extras: python tests/installed.py"""

import json
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from importlib import metadata
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
COMMAND = shutil.which("hitmiss", path=sysconfig.get_path("scripts"))


def run(line, folder):
    return subprocess.run([COMMAND, *line.split()], cwd=folder, capture_output=True, text=True)


def metrics(line, folder):
    ran = run(f"{line} --json --report report.html --plots plots", folder)
    assert ran.returncode == 0, ran.stderr
    assert "<html" in Path(folder, "report.html").read_text(encoding="utf-8")
    return json.loads(ran.stdout)["metrics"]


if __name__ == "__main__":
    shipped = {file.name for file in metadata.files("hitmiss")}
    assert shipped >= {"py.typed", "_native.pyi", "report.html", "ko.toml", "LICENSE", "THIRD_PARTY_NOTICES.txt"}
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(ROOT / "examples", folder, dirs_exist_ok=True)
        Path(folder, "rows.csv").write_text("label,score\n1,0.9\n0,0.5\n1,0.5\n0,0.1\n")
        assert metrics("classification rows.csv", folder)["roc_auc"] == 7 / 8
        assert (
            abs(
                metrics("detection plates_truth.json plates_predictions.json --protocol voc12", folder)["map"]
                - 418 / 945
            )
            < 1e-12
        )
        assert "pip install 'hitmiss[dask]'" in run("classification rows.csv --scheduler local", folder).stderr
    print(f"hitmiss {metadata.version('hitmiss')} works on Python {sys.version.split()[0]}.")
