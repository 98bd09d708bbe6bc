"""What ten times the input costs, for awkward kinds of input: python benchmarks/scaling.py [KIND ...]"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from workloads import records


def boxes(folder, count, spread, classes=1, images=1):
    """Objects of 30 pixels within a square of side `spread`, and a prediction near each."""
    rng = np.random.default_rng(0)
    true = np.column_stack([rng.random((count, 2)) * spread, np.full((count, 2), 30)])
    shared = {"image_id": np.arange(count) % images, "category_id": np.arange(count) % classes}
    near = {"bbox": (true + rng.normal(0, 1.5, true.shape)).round(2), "score": rng.random(count)}
    truth = {"images": [{"id": one} for one in range(images)], "annotations": records(shared | {"bbox": true.round(2)})}
    (folder / "truth.json").write_text(json.dumps(truth))
    (folder / "found.json").write_text(json.dumps(records(shared | near)))
    return f"detection truth.json found.json --max-detections {count} --threshold 0.5 --errors"


def labels(folder, count):
    rows = pl.int_range(3 * count)
    pl.select(label=rows // 3, pred=(rows + 1) // 3).write_csv(folder / "rows.csv")
    return "classification rows.csv"


def ids(folder, count):
    rng = np.random.default_rng(0)
    names = [f"row-{one}" for one in range(count)]
    pl.DataFrame({"id": names, "label": rng.integers(0, 2, count)}).write_csv(folder / "truth.csv")
    pl.DataFrame({"id": names[::-1], "score": rng.random(count)}).write_csv(folder / "rows.csv")
    return "classification rows.csv --truth-file truth.csv --id id"


KINDS = {
    "objects in one image": (20_000, lambda folder, count: boxes(folder, count, 30 * count**0.5)),
    "objects on one spot": (20_000, lambda folder, count: boxes(folder, count, 5)),
    "images with one object": (500_000, lambda folder, count: boxes(folder, count, 500, images=count)),
    "classes of a detector": (100_000, lambda folder, count: boxes(folder, count, 500, count, count // 10)),
    "classes of a classifier": (499_999, labels),
    "rows joined by a text id": (2_000_000, ids),
}
PEAK = "import atexit; atexit.register(lambda: print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0]))"


def measure(make, count):
    with tempfile.TemporaryDirectory() as folder:
        arguments = make(Path(folder), count).split()
        command = [sys.executable, "-c", f"{PEAK}; from hitmiss.cli.app import main; main()", *arguments]
        start = time.perf_counter()
        printed = subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout
        return time.perf_counter() - start, int(printed.split()[-1]) / 1024


if __name__ == "__main__":
    print("| Input | Count | Seconds | For a tenth | Peak MB | For a tenth |\n|---|--:|--:|--:|--:|--:|")
    for kind in sys.argv[1:] or KINDS:
        count, make = KINDS[kind]
        (seconds, peak), (fewer_seconds, lower_peak) = measure(make, count), measure(make, count // 10)
        print(
            f"| {kind} | {count:,} | {seconds:.1f} | {fewer_seconds:.1f} | {peak:.0f} | {lower_peak:.0f} |", flush=True
        )
