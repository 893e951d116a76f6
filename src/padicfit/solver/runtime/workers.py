"""Who runs the jobs of a search: the calling thread, a pool of threads, or a Dask cluster.

A job is a picklable function of one shared argument. It runs for a bounded time and changes nothing, so
the caller can watch the clock, and a cluster can repeat the job of a worker that it loses.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from itertools import islice
from typing import Any

from padicfit.cluster import connected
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
        self.count, self.watch = count, watch
        self._pool: ThreadPoolExecutor | None = None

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
        if self.count == 1 or cost < self.least_cost:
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

    def __init__(self, client: Any, watch: Watch) -> None:
        # Two jobs for each thread, so that the next one is there when one ends.
        super().__init__(2 * max(sum(client.nthreads().values()), 1), watch)
        self._client = client
        self._shared: tuple[Any, Any] = None, None

    def share(self, value: Any) -> Any:
        # Unlike scattered data, the result of a task is rebuilt when its worker dies.
        if self._shared[0] is not value:
            self._shared = value, self._client.submit(partial(_identity, value), pure=False)
        return self._shared[1]

    def submit(self, job: Callable[[Any], Any], shared: Any) -> Any:
        return self._client.submit(job, shared, pure=False)

    def finished(self, futures: Iterable[Any]) -> set[Any]:
        from distributed import wait as wait_on_cluster

        try:
            with self._client.as_current():
                return wait_on_cluster(list(futures), 5 * POLL_SECONDS, "FIRST_COMPLETED").done
        except TimeoutError:
            return set()


@contextmanager
def workers_for(settings: Settings, watch: Watch) -> Iterator[Workers]:
    with ExitStack() as stack:
        if settings.scheduler is None:
            yield stack.enter_context(closing(Workers(settings.threads, watch)))
        else:
            yield ClusterWorkers(stack.enter_context(connected(settings.scheduler)), watch)


def _run_all(jobs: list[Callable[[Any], Any]], value: Any) -> list[Any]:
    return [job(value) for job in jobs]


def _identity(value: Any) -> Any:
    return value
