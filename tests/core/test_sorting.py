import numpy as np
import pytest

from hitmiss.core.sorting import NOTHING_CARRIED, sort_runs

SHAPES = {
    "uniform": lambda rng, size: rng.random(size),
    "signed": lambda rng, size: rng.normal(size=size) * 10.0 ** rng.integers(-30, 30, size),
    "few values": lambda rng, size: rng.integers(0, 5, size) / 4,
    "one value": lambda rng, size: np.ones(size),
    "crowded at one": lambda rng, size: 1 - rng.random(size) ** 30,
    "falling": lambda rng, size: -np.arange(size, dtype=float),
    "extremes": lambda rng, size: rng.choice([-np.inf, -0.0, 0.0, 5e-324, 1.0, np.inf], size),
    "float32": lambda rng, size: rng.normal(size=size).astype(np.float32),
    "int64": lambda rng, size: rng.integers(-(2**63), 2**63, size),
}


@pytest.mark.parametrize("size", [0, 1, 25, 3000, 700_000])
@pytest.mark.parametrize("shape", SHAPES)
def test_the_native_sort_equals_numpys(shape, size):
    given = SHAPES[shape](np.random.default_rng(size), size)
    alone, carrying, rows = given.copy(), given.copy(), np.arange(size)
    sort_runs([(alone, NOTHING_CARRIED), (carrying, rows)])
    assert np.array_equal(alone, np.sort(given))
    assert np.array_equal(carrying, alone)
    assert np.array_equal(given[rows], alone)
    assert np.array_equal(np.sort(rows), np.arange(size))
