"""Do two builds of the native code give the same bits?

python fuzz/replay.py record FILE           stores generated calls of every native function, with their outcomes
python fuzz/replay.py check FILE MODULE     makes the same calls of another build, and needs only NumPy
"""

import hashlib
import pickle
import sys
import warnings
from collections import Counter
from pathlib import Path
from random import Random

import numpy as np
from run import load_module

CASES = 150


def plain(value):
    if isinstance(value, tuple | list):
        return list(map(plain, value))
    if not isinstance(value, np.ndarray):
        return value
    # Processors differ in the sign that they give to a NaN.
    array = np.where(np.isnan(value), np.nan, value) if value.dtype.kind == "f" else value
    return hashlib.sha256(array.tobytes()).hexdigest()


def bare(value):
    """Named tuples become plain ones, which unpickle without hitmiss."""
    return tuple(map(bare, value)) if isinstance(value, tuple) else value


def outcome(native, name, stored):
    """What the function returns or raises, and what it writes into its arguments."""
    arguments = pickle.loads(stored)
    try:
        returned = getattr(native, name)(*arguments)
    except ValueError as error:
        returned = str(error)
    # Given a control character, simdjson's code for x86 and for ARM both refuse, but not for the same reason.
    if name == "read_coco_records" and returned[-2]:
        return "refused"
    return repr(plain([returned, arguments]))


def record(path):
    import targets

    warnings.simplefilter("ignore", targets.hm.FindingWarning)
    with targets.recording(lambda arguments: pickle.dumps(bare(arguments))) as calls:
        targets.call_every_function(rows=200_000)
        for case in range(CASES):
            for target in targets.GENERATED:
                target(Random(case))
    rows = [(name, stored, outcome(targets._native, name, stored)) for name in calls for stored in calls[name]]
    Path(path).write_bytes(pickle.dumps(rows))


def check(path, module):
    load_module(module)
    rows, native = pickle.loads(Path(path).read_bytes()), sys.modules["hitmiss._native"]
    differing = Counter(name for name, stored, expected in rows if outcome(native, name, stored) != expected)
    if differing:
        sys.exit(f"Of {len(rows):,} calls, these differ: {dict(differing)}")
    print(f"{len(rows):,} calls of {len({row[0] for row in rows})} functions give the same bits.")


if __name__ == "__main__":
    {"record": record, "check": check}[sys.argv[1]](*sys.argv[2:])
