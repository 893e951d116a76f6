"""Running on a Dask cluster, which is an optional extra. Whatever a cluster fails to do is done locally."""

import hashlib
import pickle
import threading
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from functools import cache, cached_property
from pathlib import Path
from queue import PriorityQueue
from typing import Any

__all__ = ["parallel_jobs"]

ANSWER_SECONDS = 10
POLL_SECONDS = 1  # between checks that a job still has a scheduler and workers


@contextmanager
def parallel_jobs(scheduler: str | None) -> Iterator[None]:
    """Send joblib's jobs, such as cross-validation folds, to a Dask cluster.

    If the cluster cannot run them, a warning says why, and they run in the calling process.

    Parameters
    ----------
    scheduler : str or None
        The address of a Dask scheduler, such as ``"tcp://127.0.0.1:8786"``. ``None`` keeps the jobs local.

    Returns
    -------
    context manager
        Within it, joblib uses the cluster.

    Examples
    --------
    >>> from joblib import Parallel, delayed
    >>> with parallel_jobs(None):
    ...     Parallel()(delayed(abs)(x) for x in (-1, 2))
    [1, 2]
    """
    if scheduler is None:
        yield
        return
    from joblib import ParallelBackendBase, parallel_config

    class Backend(ParallelBackendBase):
        supports_retrieve_callback = True

        def effective_n_jobs(self, n_jobs: int) -> int:
            return 1 if n_jobs == 1 else cluster.slots

        def submit(self, func: Callable[[], Any], callback: Any = None) -> Future[Any]:
            future = cluster.submit(lambda _: func())
            future.add_done_callback(callback)
            return future

        def retrieve_result_callback(self, future: Future[Any]) -> Any:
            return future.result()

    cluster = Cluster(scheduler, 1, ANSWER_SECONDS)
    with closing(cluster), parallel_config(Backend(nesting_level=0), n_jobs=-1):
        yield


@cache
def fingerprint() -> str:
    """Identify this padicfit by its source, since a worker with any other could give a false proof."""
    sources = sorted(path.read_text("utf-8") for path in Path(__file__).parent.rglob("*.py"))
    return hashlib.sha256("".join(sources).encode()).hexdigest()


class Cluster:
    """Runs jobs on a scheduler's workers or, once that has failed, on so many local threads.

    It connects when it is first needed. A thread waits for each job, so no caller blocks on the network.
    A scheduler that is silent for ``seconds`` counts as lost.
    """

    def __init__(self, scheduler: str, threads: int, seconds: float) -> None:
        try:
            from distributed.comm import get_address_host
        except ImportError:
            raise ValueError("a scheduler needs Dask; install padicfit with its 'cluster' extra") from None
        if not isinstance(scheduler, str):
            raise ValueError(f"scheduler must be an address such as 'tcp://HOST:8786', got {scheduler!r}")
        get_address_host(scheduler)  # Refuses a malformed address.
        self._address, self._threads, self._seconds = scheduler, threads, seconds
        self._local, self._first_failure = threading.Semaphore(threads), threading.Lock()
        self._client: Any = None
        self._pool: ThreadPoolExecutor | None = None
        self._free_slots: PriorityQueue[tuple[int, str]] = PriorityQueue()  # A rank, and its worker.
        self._value: object = None  # The latest argument of a job,
        self._remote: object = None  # and its copy on the cluster.
        self._is_closed = False

    @cached_property
    def slots(self) -> int:
        """How many jobs to keep under way: two for each thread, so that one waits when another ends."""
        from distributed import Client

        try:
            self._client = Client(self._address, timeout=self._seconds, set_as_default=False)
            for worker, threads in self._worker_threads().items():
                for slot in range(2 * threads):
                    self._free_slots.put((slot // threads, worker))
            return self._free_slots.qsize()
        except Exception as error:
            self._give_up(error)
            return self._threads

    def submit(self, job: Callable[[Any], Any], value: object = None) -> Future[Any]:
        """Start a job that changes nothing. Its argument is sent once, however many jobs in a row take it."""
        self._pool = self._pool or ThreadPoolExecutor(self.slots, "padicfit")
        if value is not self._value:
            self._value, self._remote = value, None
            with suppress(Exception):  # The jobs will then fail too, and tell why.
                # Unlike scattered data, a task's result is rebuilt if its worker dies.
                self._remote = self._sent(lambda _: value, None)
        return self._pool.submit(self._run, job, value, self._remote)

    def close(self) -> None:
        self._is_closed = True
        if self._pool is not None:
            self._pool.shutdown(wait=False, cancel_futures=True)
        if self._client is not None:
            with suppress(Exception):
                self._client.close(timeout=POLL_SECONDS)

    def is_usable(self) -> bool:
        """Connect, and tell whether the cluster has not failed yet."""
        return bool(self.slots) and not self._first_failure.locked()

    def _run(self, job: Callable[[Any], Any], value: object, remote: object) -> Any:
        failure = None
        if self.is_usable():
            slot = self._free_slots.get()
            try:
                # Left to itself, Dask would queue every job at the worker that holds their argument.
                future = self._sent(job, remote, workers=slot[1], allow_other_workers=True)
                while not future.done():
                    try:
                        future.exception(POLL_SECONDS)
                    except TimeoutError:
                        self._worker_threads()
                return future.result()
            except BaseException as error:  # A closing client cancels; Ctrl-C never reaches this thread.
                failure = error
            finally:
                self._free_slots.put(slot)
        with self._local:
            result = None if self._is_closed else job(value)
        if failure is not None and not self._is_closed:  # The job ran here, so the fault was not its own.
            self._give_up(failure)
        return result

    def _sent(self, job: Callable[[Any], Any], argument: object, **placement: object) -> Any:
        import cloudpickle

        def padicfit_job(ours: str, pickled: bytes, argument: object) -> object:
            """Being local, this travels as code, and so runs even where padicfit is missing."""
            from padicfit.cluster import fingerprint

            if fingerprint() != ours:
                raise ImportError("the source differs")
            return pickle.loads(pickled)(argument)

        pickled = cloudpickle.dumps(job)
        return self._client.submit(padicfit_job, fingerprint(), pickled, argument, pure=False, **placement)

    def _worker_threads(self) -> dict[str, int]:
        if not (threads := self._client.nthreads(callback_timeout=self._seconds)):
            raise _NoWorkersError
        return threads

    def _give_up(self, error: BaseException) -> None:
        if isinstance(error, _NoWorkersError):
            reason = "has no workers"
        elif isinstance(error, ImportError):
            reason = f"has workers that cannot import the same padicfit, or a job's modules ({error})"
        elif isinstance(error, OSError) or self._client is None or self._client.status != "running":
            reason = "does not answer"
        else:
            reason = f"failed with {error!r}"
        if self._first_failure.acquire(blocking=False):
            message = f"the Dask cluster at {self._address} {reason}, so the work is finished locally"
            warnings.warn(message, RuntimeWarning, stacklevel=2)


class _NoWorkersError(Exception):
    pass
