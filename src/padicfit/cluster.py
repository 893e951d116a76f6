"""Running on a Dask cluster, which is an optional extra."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

CONNECT_SECONDS = 10


@contextmanager
def connected(scheduler: str) -> Iterator[Any]:
    """Open a client of the Dask scheduler at this address."""
    try:
        from distributed import Client
        from distributed.comm import get_address_host_port
    except ImportError:
        raise ValueError("a scheduler needs Dask; install padicfit with its 'cluster' extra") from None
    if not isinstance(scheduler, str):
        raise ValueError(f"scheduler must be an address such as 'tcp://127.0.0.1:8786', got {scheduler!r}")
    get_address_host_port(scheduler)  # A client that fails on a malformed address hangs as it closes.
    with Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False) as client:
        yield client


@contextmanager
def parallel_jobs(scheduler: str | None) -> Iterator[None]:
    """Send joblib's jobs, such as cross-validation folds, to a cluster. ``None`` keeps them local."""
    if scheduler is None:
        yield
        return
    from joblib import parallel_config

    with connected(scheduler) as client, parallel_config(backend="dask", client=client, n_jobs=-1):
        yield
