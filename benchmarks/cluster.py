"""Large inputs on two Dask workers of 1 GB each: python benchmarks/cluster.py [rows] [boxes]

The command runs in a process of its own, whose memory is the client's.
"""

import json
import logging
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from distributed import Client, LocalCluster
from workloads import binary_scores, scene

ROWS_PER_FILE, IMAGES_PER_FILE = 5_000_000, 10_000
SITES = ["east", "north", "south", "west"]
# The peak that the system tells a parent starts from the parent's own, so the command reports its peak itself.
COMMAND = """
import atexit, sys
from hitmiss.cli.app import start
atexit.register(lambda: print(open("/proc/self/status").read(), file=sys.stderr))
start()
"""


def peak_megabytes():
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if "VmHWM" in line) / 1024


def rows(count, folder):
    """Distinct float64 scores, a tenth of them positive."""
    (folder / "rows").mkdir()
    for number in range(count // ROWS_PER_FILE):
        truth, scores = binary_scores(ROWS_PER_FILE, seed=number)
        sites = pl.Series(SITES).gather(np.random.default_rng(number).integers(0, len(SITES), len(truth)))
        pl.DataFrame({"label": truth, "score": scores, "site": sites}).write_parquet(folder / f"rows/{number}.parquet")
    return ["classification", folder / "rows"], ["--by", "site", "--report", folder / "report.html"]


def boxes(count, folder):
    """The first workload of run.py, many times over, with 100 predictions on each image."""
    for number in range(count // (100 * IMAGES_PER_FILE)):
        for side, columns in zip(("truth", "found"), scene(IMAGES_PER_FILE, seed=number), strict=True):
            (folder / side).mkdir(exist_ok=True)
            columns["image_id"] += number * IMAGES_PER_FILE
            corners = dict(zip("xywh", columns.pop("bbox").T, strict=True))
            pl.DataFrame(columns | corners).write_parquet(folder / f"{side}/{number}.parquet")
    return ["detection", folder / "truth/*.parquet", folder / "found/*.parquet", "--unknown-images", "background"], []


def run(words):
    """The command's metrics, its seconds and its peak MB."""
    start = time.perf_counter()
    ran = subprocess.run([sys.executable, "-c", COMMAND, *words, "--json"], capture_output=True, text=True)
    if ran.returncode:
        sys.exit(ran.stderr)
    peak = int(re.search(r"VmHWM:\s*(\d+)", ran.stderr)[1]) / 1024
    return json.loads(ran.stdout)["metrics"], time.perf_counter() - start, peak


def measure(work, count, folder):
    words, asked = work(count, folder)
    quiet = {"dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with (
        LocalCluster(
            host="127.0.0.1", silence_logs=logging.ERROR, n_workers=2, threads_per_worker=1, memory_limit="1GB", **quiet
        ) as cluster,
        Client(cluster) as client,
    ):
        workers = client.run(os.getpid)
        metrics, seconds, peak = run([*words, *asked, "--scheduler", cluster.scheduler_address])
        if client.run(os.getpid) != workers:
            sys.exit("A worker ran out of memory, and was restarted.")
        worker_peak = max(client.run(peak_megabytes).values())
    gap = max(abs(metrics[key] - value) for key, value in run(words)[0].items())
    print(f"| {count:,} {work.__name__} | {seconds:.0f} | {worker_peak:.0f} | {peak:.0f} | {gap:.0e} |", flush=True)
    if gap > 1e-12:
        sys.exit("The result differs from the one in memory.")


if __name__ == "__main__":
    print(
        "| Input | Seconds | Peak worker MB | Peak client MB | Largest difference from memory |\n|---|--:|--:|--:|--:|"
    )
    for kind, largest in ((rows, 100_000_000), (boxes, 50_000_000)):
        for size in (largest // 5, largest) if kind.__name__ in (sys.argv[1:] or [kind.__name__]) else ():
            with tempfile.TemporaryDirectory() as temporary:
                measure(kind, size, Path(temporary))
