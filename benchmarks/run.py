"""Times hitmiss beside its peers: python benchmarks/run.py [JOB ...] [--runs N]

Every run is a fresh process, the tools take turns, and their results must agree.
"""

import argparse
import compileall
import contextlib
import importlib.util
import json
import os
import subprocess
import sys
import time
import warnings
from pathlib import Path
from statistics import median

import classification_jobs
import detection_jobs
import numpy as np
import variant_jobs

JOBS = detection_jobs.JOBS | variant_jobs.JOBS | classification_jobs.JOBS


def memory(field):
    """In MB, from Linux's account of this process."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


def measure_here(name, tool):
    warnings.simplefilter("ignore")
    job = JOBS[name]
    work = job.tools[tool](*job.inputs())
    # Forgets the peak that making the inputs reached.
    Path("/proc/self/clear_refs").write_text("5")
    before, start = memory("VmRSS"), time.perf_counter()
    with contextlib.redirect_stdout(sys.stderr):
        values = work()
    seconds, peak = time.perf_counter() - start, memory("VmHWM")
    values = None if values is None else [float(value) for value in values]
    print(
        "\n"
        + json.dumps(
            {"seconds": seconds * job.scaled.get(tool, 1), "peak": peak, "extra": peak - before, "values": values}
        )
    )


def measure(name, tool):
    ran = subprocess.run([sys.executable, __file__, name, "--tool", tool], capture_output=True, text=True)
    if ran.returncode:
        sys.exit(f"{tool} failed on {name}:\n{ran.stderr[-2000:]}")
    return json.loads(ran.stdout.splitlines()[-1])


def check_agreement(job, runs):
    for tool, own in runs.items():
        if tool not in job.floors:
            # The peers write -1 for an undefined number.
            ours, theirs = (np.nan_to_num(one[0]["values"], nan=-1) for one in (runs["hitmiss"], own))
            if not np.allclose(ours, theirs, rtol=0, atol=job.tolerance):
                sys.exit(f"{tool} disagrees: {theirs} against {ours}")


def report(job, runs):
    """The memory of a tool that starts a process of its own is not seen."""
    columns = {"peak": "Peak MB", "extra": "Extra MB"} if job.in_process else {}
    print(f"\n{job.title}\n\n| " + " | ".join(["Tool", "Seconds", "Times hitmiss", *columns.values()]) + " |")
    print("|---|" + "--:|" * (2 + len(columns)))
    medians = {
        tool: {key: median(run[key] for run in own) for key in ("seconds", *columns)} for tool, own in runs.items()
    }
    for tool, one in sorted(medians.items(), key=lambda item: (item[0] in job.floors, item[1]["seconds"])):
        ratio = one["seconds"] / medians["hitmiss"]["seconds"]
        cells = [tool, f"{one['seconds']:.3f}", f"{ratio:.2f}", *(f"{one[key]:.0f}" for key in columns)]
        print(f"| {' | '.join(cells)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=", ".join(JOBS))
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--skip", default="", help="tools to leave out, with commas between")
    parser.add_argument("--tool", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.tool:
        return measure_here(arguments.jobs[0], arguments.tool)
    compileall.compile_dir(Path(importlib.util.find_spec("hitmiss").origin).parent, quiet=1)
    print(f"{len(os.sched_getaffinity(0))} CPUs, Python {sys.version.split()[0]}, median of {arguments.runs} runs")
    for name in arguments.jobs or JOBS:
        job = JOBS[name]
        job.inputs()
        runs = {tool: [] for tool in job.tools if tool not in arguments.skip.split(",")}
        for turn in range(arguments.runs):
            for tool, own in runs.items():
                own += [] if turn and tool in job.slow else [measure(name, tool)]
        check_agreement(job, runs)
        report(job, runs)
    return None


if __name__ == "__main__":
    main()
