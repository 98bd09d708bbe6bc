"""Connects the command to a Dask cluster."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from hitmiss.core.errors import InputError, option
from hitmiss.core.extras import from_extra
from hitmiss.core.threads import thread_count
from hitmiss.core.wording import printable


@contextmanager
def connected(scheduler: str | None) -> Iterator[None]:
    """`local` starts a worker for each CPU, listening on loopback only; anything else is a scheduler's address."""
    if scheduler is None:
        yield
        return
    import logging

    distributed = from_extra("distributed", "dask")
    from_extra("dask.dataframe", "dask")
    logging.getLogger("distributed").setLevel(logging.ERROR)
    with ExitStack() as stack:
        address = scheduler
        if scheduler == "local":
            # Even without a dashboard the scheduler serves HTTP, on every interface unless it is told otherwise.
            quiet = {
                "dashboard_address": None,
                "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
                "silence_logs": logging.CRITICAL,
            }
            address = stack.enter_context(
                distributed.LocalCluster(host="127.0.0.1", n_workers=thread_count(), threads_per_worker=1, **quiet)
            )
        try:
            stack.enter_context(distributed.Client(address, timeout=10))
        except (OSError, ValueError) as error:
            raise InputError(
                f"{option('scheduler', printable(scheduler))}: no Dask scheduler answers there ({printable(error)})."
            ) from None
        yield
