"""Evaluates 20 and 100 million scores on two Dask workers of 1 GB each: python benchmarks/cluster.py"""

import contextlib
import io
import json
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from distributed import Client, LocalCluster
from workloads import binary_scores

import hitmiss as hm
from hitmiss.cli.app import main

ROWS_PER_FILE = 5_000_000


def peak_megabytes():
    return (
        next(int(line.split()[1]) for line in Path("/proc/self/status").read_text().splitlines() if "VmHWM" in line)
        / 1024
    )


def measure(rows, prevalence, folder):
    parts = [binary_scores(ROWS_PER_FILE, prevalence, seed) for seed in range(rows // ROWS_PER_FILE)]
    for number, (truth, scores) in enumerate(parts):
        pl.DataFrame({"label": truth, "score": scores}).write_parquet(
            folder / f"{number}.parquet", compression="uncompressed"
        )
    expected = hm.binary(*map(np.concatenate, zip(*parts, strict=True))).metrics
    quiet = {"dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with (
        LocalCluster(host="127.0.0.1", n_workers=2, threads_per_worker=1, memory_limit="1GB", **quiet) as cluster,
        Client(cluster) as client,
    ):
        start, printed = time.perf_counter(), io.StringIO()
        with (
            contextlib.redirect_stdout(printed),
            contextlib.redirect_stderr(io.StringIO()),
            contextlib.suppress(SystemExit),
        ):
            main(["classification", str(folder), "--scheduler", cluster.scheduler_address, "--json"])
        seconds, peak = time.perf_counter() - start, max(client.run(peak_megabytes).values())
    gap = max(abs(value - expected[key]) for key, value in json.loads(printed.getvalue())["metrics"].items())
    print(f"| {rows:,} | {prevalence:.0%} | {seconds:.0f} | {peak:.0f} | {gap:.0e} |", flush=True)
    if gap > 1e-12:
        raise SystemExit("The result differs from the one in memory.")


if __name__ == "__main__":
    print("| Rows | Positive | Seconds | Peak worker MB | Largest difference from memory |\n|--:|--:|--:|--:|--:|")
    for share in (0.5, 0.01):
        for count in (20_000_000, 100_000_000):
            with tempfile.TemporaryDirectory() as temporary:
                measure(count, share, Path(temporary))
