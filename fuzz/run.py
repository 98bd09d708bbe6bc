"""Fuzzes the native code under a sanitizer: python fuzz/run.py [--sanitizer thread] [--seconds N] [--seed N]

It builds an instrumented copy of the compiled module under build/, and starts again with that one loaded. Each case
follows from the seed and its own number, so `--first N --cases 1` repeats one that failed.
"""

import argparse
import importlib.util
import itertools
import os
import random
import subprocess
import sys
import time
import warnings
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# For each sanitizer, the compiler's flags and the library that has to be loaded before Python.
SANITIZERS = {
    "address": ("-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all", "libasan.so"),
    "thread": ("-fsanitize=thread", "libtsan.so"),
}


def build(sanitizer):
    folder = ROOT / "build" / sanitizer
    settings = {
        "build-dir": folder / "cmake",
        "cmake.build-type": "RelWithDebInfo",
        "cmake.define.CMAKE_CXX_FLAGS": f"{SANITIZERS[sanitizer][0]} -D_GLIBCXX_ASSERTIONS",
        "cmake.define.CMAKE_CXX_FLAGS_RELWITHDEBINFO": "-O1 -g1 -DNDEBUG",
        "install.strip": "false",
    }
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--upgrade", "--target", folder / "site"]
    subprocess.run([*pip, *(f"-C{name}={value}" for name, value in settings.items()), ROOT], check=True)
    return next((folder / "site" / "hitmiss").glob("_native*.so"))


def start_instrumented(sanitizer):
    # The sanitizer can follow exceptions only if the C++ library is there when it starts.
    libraries = [
        subprocess.check_output(["c++", f"-print-file-name={name}"], text=True).strip()
        for name in (SANITIZERS[sanitizer][1], "libstdc++.so")
    ]
    environment = os.environ | {
        "LD_PRELOAD": " ".join(libraries),
        "PYTHONMALLOC": "malloc",  # Python's own pools would hide a read past the end of an object
        "ASAN_OPTIONS": "detect_leaks=0:abort_on_error=1",
        "UBSAN_OPTIONS": "print_stacktrace=1:abort_on_error=1",
        "TSAN_OPTIONS": "halt_on_error=1",
        "OPENBLAS_NUM_THREADS": "1",
    }
    command = [sys.executable, "-X", "faulthandler", __file__, *sys.argv[1:], "--module", build(sanitizer)]
    return subprocess.run(command, env=environment).returncode


def load_module(path):
    spec = importlib.util.spec_from_file_location("hitmiss._native", path)
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[spec.name])


def fuzz(arguments):
    import targets

    warnings.simplefilter("error")
    warnings.simplefilter("ignore", targets.hm.FindingWarning)
    chosen = targets.THREADED if arguments.sanitizer == "thread" else targets.SINGLE
    outcomes, end = Counter(), time.monotonic() + arguments.seconds
    # A sanitizer ends the process at once, so the case is written down before it runs.
    with open(ROOT / "build" / arguments.sanitizer / "last-case", "wb", buffering=0) as last:
        for case in itertools.islice(itertools.count(arguments.first), arguments.cases):
            if time.monotonic() > end:
                break
            os.pwrite(last.fileno(), f"--seed {arguments.seed} --first {case} --cases 1\n".encode(), 0)
            target = chosen[case % len(chosen)]
            outcomes[target.__name__, target(random.Random(f"{arguments.seed} {case}"))] += 1
    for (name, outcome), count in sorted(outcomes.items()):
        print(f"{name:26}{outcome:10}{count:>12,}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sanitizer", choices=SANITIZERS, default="address")
    parser.add_argument("--seconds", type=float, default=1200)
    parser.add_argument("--cases", type=int)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--module", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.module:
        load_module(arguments.module)
        fuzz(arguments)
    elif start_instrumented(arguments.sanitizer):
        sys.exit(f"Failed. Repeat it with {(ROOT / 'build' / arguments.sanitizer / 'last-case').read_text()}")


if __name__ == "__main__":
    main()
