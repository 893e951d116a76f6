"""Who runs the jobs of a search: the calling thread, a pool of threads, or a Dask cluster.

A job is a picklable function of one shared argument. It does bounded work and changes nothing, so the
caller can watch the clock, and a job that a cluster loses can be repeated.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing
from functools import partial
from itertools import islice
from typing import Any

from padicfit.cluster import ANSWER_SECONDS, Cluster
from padicfit.solver.problem import Settings
from padicfit.solver.runtime.watch import Watch

JOB_COST = 2e7  # nanoseconds
CLUSTER_FROM = 3e8  # Less work than this is not worth its messages.
BUNDLE_COST = 1e8  # of the jobs in one message
POLL_SECONDS = 0.05


class Workers:
    """Threads start, and a cluster is contacted, only when some jobs are worth it."""

    least_cost = 4e6  # Less work than this stays on the calling thread.

    def __init__(self, threads: int, watch: Watch, cluster: Cluster | None = None) -> None:
        self.watch, self._threads, self._cluster = watch, threads, cluster
        self._pool: ThreadPoolExecutor | None = None

    def map(self, jobs: Iterable[Callable[[Any], Any]], value: Any, cost: float) -> Iterator[Any]:
        """Yield each job's result in order. ``cost`` estimates the nanoseconds of them all."""
        if self._cluster is not None and cost >= CLUSTER_FROM and self._cluster.is_usable():
            cluster, shared, jobs = self._cluster, self._cluster.share(value), list(jobs)
            bundle = int(len(jobs) * min(BUNDLE_COST / cost, 1 / cluster.slots)) or 1
            yield from self._in_order(lambda job: cluster.submit(job, shared), jobs, cluster.slots, bundle)
        elif self._threads > 1 and cost >= self.least_cost:
            pool = self._pool = self._pool or ThreadPoolExecutor(self._threads, "padicfit")
            yield from self._in_order(lambda job: pool.submit(job, value), jobs, 2 * self._threads, 1)
        else:
            for job in jobs:
                self.watch.check()
                yield job(value)

    def _in_order(
        self, submit: Callable[[Any], Future[Any]], jobs: Iterable[Any], slots: int, bundle: int
    ) -> Iterator[Any]:
        waiting, running = iter(jobs), deque[Future[Any]]()
        while True:
            while len(running) < slots and (some := list(islice(waiting, bundle))):
                running.append(submit(partial(_run_all, some)))
            if not running:
                return
            self.watch.check()
            if wait([running[0]], POLL_SECONDS).done:
                yield from running.popleft().result()

    def close(self) -> None:
        if self._pool is not None:
            self._pool.shutdown(cancel_futures=True)
        if self._cluster is not None:
            self._cluster.close()


def workers_for(settings: Settings, watch: Watch) -> closing[Workers]:
    seconds = min(ANSWER_SECONDS, max(watch.limit / 4, 1))  # This leaves time for local work.
    cluster = None if settings.scheduler is None else Cluster(settings.scheduler, settings.threads, seconds)
    return closing(Workers(settings.threads, watch, cluster))


def _run_all(jobs: list[Callable[[Any], Any]], value: Any) -> list[Any]:
    return [job(value) for job in jobs]
