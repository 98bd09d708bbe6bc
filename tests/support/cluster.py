"""A Dask cluster of two workers, with small tasks."""

import pytest


@pytest.fixture(scope="module")
def cluster():
    from distributed import LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as started:
        yield started


@pytest.fixture
def client(cluster, monkeypatch):
    from distributed import Client

    monkeypatch.setattr("hitmiss.streaming.cluster.partitions.ROWS_PER_TASK", 4000)
    with Client(cluster) as connected:
        yield connected
