"""Who runs the jobs of a search: the calling thread, a pool of threads, or a Dask cluster.

A job is a picklable function of one shared argument. It does bounded work and changes nothing, so the
caller can watch the clock, and a job that a cluster loses can be repeated.
"""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import partial
from itertools import islice
from typing import TypeVar

from padicfit.cluster import ANSWER_SECONDS, Cluster
from padicfit.solver.runtime.watch import Watch

JOB_COST = 2e7
THREADS_FROM = 4e6  # Less work than this stays on the calling thread.
CLUSTER_FROM = 3e8  # A search with less work than this is not worth a connection.
MESSAGE_COST = 3e6  # What a bundle of jobs costs the caller and the scheduler.
LARGEST_BUNDLE = 2e9
POLL_SECONDS = 0.05

Value = TypeVar("Value")
Result = TypeVar("Result")


class Workers:
    """Threads start, and a cluster is contacted, only when some jobs are worth it."""

    def __init__(self, threads: int, watch: Watch, scheduler: str | None = None) -> None:
        self.watch, self._threads, self._pool = watch, threads, ThreadPoolExecutor(threads, "padicfit")
        seconds = min(ANSWER_SECONDS, max(watch.limit / 4, 1))  # This leaves time for local work.
        self._cluster = None if scheduler is None else Cluster(scheduler, threads, seconds)

    def map(self, jobs: Iterable[Callable[[Value], Result]], value: Value, cost: float) -> Iterator[Result]:
        """Yield each job's result in order. ``cost`` estimates the work of them all."""
        cluster = self._cluster
        if cluster and min(self.watch.work + cost, 6 * cost) >= CLUSTER_FROM and cluster.is_usable():
            jobs = list(jobs)
            size = bundle_size(len(jobs), cost, cluster.slots // 2)
            bundles = (partial(_run_all, jobs[start : start + size]) for start in range(0, len(jobs), size))
            results = self._in_order((cluster.submit(bundle, value) for bundle in bundles), cluster.slots)
        elif self._threads > 1 and cost >= THREADS_FROM:
            futures = (self._pool.submit(_run_all, [job], value) for job in jobs)
            results = self._in_order(futures, 2 * self._threads)
        else:
            results = (job(value) for job in jobs)
        self.watch.check()
        for result in results:
            yield result
            self.watch.check()

    def _in_order(self, futures: Iterator[Future[list[Result]]], slots: int) -> Iterator[Result]:
        """Keep so many bundles under way, each of which starts when it is taken from ``futures``."""
        running = deque(islice(futures, slots))
        while running:
            self.watch.check()
            if wait([running[0]], POLL_SECONDS).done:
                running.extend(islice(futures, 1))
                yield from running.popleft().result()

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)
        if self._cluster is not None:
            self._cluster.close()


def bundle_size(jobs: int, cost: float, threads: int) -> int:
    """Give each thread of a cluster one bundle of jobs, unless that makes them too short or too long."""
    bundles = min(threads * math.ceil(cost / threads / LARGEST_BUNDLE), math.sqrt(cost / MESSAGE_COST))
    return math.ceil(jobs / max(bundles, 1))


def _run_all(jobs: list[Callable[[Value], Result]], value: Value) -> list[Result]:
    return [job(value) for job in jobs]
