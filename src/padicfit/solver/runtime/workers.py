"""Who runs the jobs of a search: the calling thread, a pool of threads, or a Dask cluster.

A job is a picklable function of one shared argument. It runs for a bounded time and changes nothing, so
the caller can watch the clock, and a cluster can repeat the job of a worker that it loses.
"""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import closing
from functools import partial
from itertools import islice
from typing import Any

from padicfit.cluster import ANSWER_SECONDS, Cluster
from padicfit.solver.problem import Settings
from padicfit.solver.runtime.watch import Watch

JOB_COST = 2e7  # nanoseconds
POLL_SECONDS = 0.05


class Workers:
    """Threads, which start only when a job is worth them."""

    first_turn_seconds = 0.002  # on the calling thread, which is all that most subtrees need
    turn_seconds = 0.02  # How long a subtree runs before it reports its best model.
    least_cost = 4e6  # Less work than this stays on the calling thread.
    bundle = 1  # Jobs sent at a time.

    def __init__(self, count: int, watch: Watch) -> None:
        self._threads, self.watch = count, watch
        self._pool: ThreadPoolExecutor | None = None

    @property
    def count(self) -> int:
        return self._threads

    def share(self, value: Any) -> Any:
        """Prepare the argument that many jobs will take."""
        return value

    def submit(self, job: Callable[[Any], Any], shared: Any) -> Any:
        self._pool = self._pool or ThreadPoolExecutor(self.count, "padicfit")
        return self._pool.submit(job, shared)

    def finished(self, futures: Iterable[Any]) -> set[Any]:
        """Wait briefly, and return the futures that are done."""
        return wait(futures, POLL_SECONDS, FIRST_COMPLETED).done

    def map(self, jobs: Iterable[Callable[[Any], Any]], value: Any, cost: float) -> Iterator[Any]:
        """Yield each job's result in order. ``cost`` estimates the nanoseconds of them all."""
        if cost < self.least_cost or self.count == 1:
            for job in jobs:
                self.watch.check()
                yield job(value)
            return
        shared, waiting = self.share(value), iter(jobs)
        running: deque[Any] = deque()
        while True:
            while len(running) < 2 * self.count and (bundle := list(islice(waiting, self.bundle))):
                running.append(self.submit(partial(_run_all, bundle), shared))
            if not running:
                return
            self.watch.check()
            if self.finished([running[0]]):
                yield from running.popleft().result()

    def close(self) -> None:
        if self._pool is not None:
            self._pool.shutdown(cancel_futures=True)


class ClusterWorkers(Workers):
    """The workers of a Dask scheduler. Longer turns hide the cost of messages."""

    first_turn_seconds = 0.2
    turn_seconds = 1.0
    least_cost = 5e8
    bundle = 4

    def __init__(self, cluster: Cluster, watch: Watch) -> None:
        self._cluster, self.watch = cluster, watch
        self._shared: Any = None

    @property
    def count(self) -> int:
        return self._cluster.slots

    def share(self, value: Any) -> Any:
        if self._shared is None or self._shared.value is not value:
            self._shared = self._cluster.share(value)
        return self._shared

    def submit(self, job: Callable[[Any], Any], shared: Any) -> Any:
        return self._cluster.submit(job, shared)

    def close(self) -> None:
        self._cluster.close()


def workers_for(settings: Settings, watch: Watch) -> closing[Workers]:
    if settings.scheduler is None:
        return closing(Workers(settings.threads, watch))
    limit = math.inf if settings.time_limit is None else settings.time_limit
    seconds = min(ANSWER_SECONDS, max(limit / 4, 1))  # A silent scheduler must leave time to work locally.
    return closing(ClusterWorkers(Cluster(settings.scheduler, settings.threads, seconds), watch))


def _run_all(jobs: list[Callable[[Any], Any]], value: Any) -> list[Any]:
    return [job(value) for job in jobs]
