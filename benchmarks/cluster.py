"""One hard search on Dask workers of one thread each, on this machine.

python benchmarks/cluster.py two|many

`two` times the search on one worker and on two, after a smaller one has loaded their kernels.

`many` estimates a search of ten core-minutes on up to 64 workers. It runs a shorter search with its turns
shortened in proportion, which gives it the rounds and jobs of the long one, and scales their counted work
back up. It then replays the rounds. The caller sends the bundles one at a time, each goes to the first idle
worker, and the caller reads the answers one at a time before it starts the next round. The costs of a message
and of a job are measured first, as processor time of the caller and the scheduler together, and a worker
pays them again. Network delay and the start of the workers are left out.
"""

import heapq
import pickle
import time
from functools import partial
from unittest.mock import patch

import cloudpickle
import numpy as np
import workloads
from distributed import LocalCluster
from hard_cases import compile_kernels
from harness import options, row, timed

from padicfit import PadicLinearRegression
from padicfit.cluster import Cluster
from padicfit.solver.digits import subtrees
from padicfit.solver.runtime import workers

LONG_SEARCH = 6e11  # Ten minutes, at a nanosecond for each unit of work.
local_cluster = partial(LocalCluster, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)


def noise(features, rows):
    return [np.array(part) for part in workloads.make("noise", 2, features, rows, args.seed)[:2]]


def two():
    fits = []
    for count in (1, 2):
        with local_cluster(n_workers=count) as cluster:
            model = PadicLinearRegression(time_limit=None, scheduler=cluster.scheduler_address)
            model.fit(*noise(12, 1500))
            fits.append(timed(model.fit, *noise(13, 1500)))
    (first, one_seconds), (second, two_seconds) = fits
    assert first.optimal_
    assert (first.loss_, first.coef_.tolist()) == (second.loss_, second.coef_.tolist())
    row("Search", "One worker", "Two workers", "Speed-up")
    row(
        "noise 2 13 1500", f"{one_seconds:.1f} s", f"{two_seconds:.1f} s", f"{one_seconds / two_seconds:.2f}x"
    )


def recorded_rounds(scale):
    """Return each round's estimate and its jobs' work, times the scale, and the widest round's branches."""
    rounds, widest, run, shape = [], [], workers.Workers.map, subtrees.round_shape

    def recording(self, jobs, value, cost):
        rounds.append((cost * scale, works := []))
        stacks = []
        for turn in run(self, jobs, value, cost):
            works.append(turn.work * scale)
            if turn.branches:
                stacks.append(turn.branches)
            yield turn
        widest[:] = max(widest, stacks, key=len)

    def shortened(done, shortest):
        count, work = shape(done * scale, shortest)
        return count, work / scale

    with patch.object(workers.Workers, "map", recording), patch.object(subtrees, "round_shape", shortened):
        assert PadicLinearRegression(time_limit=None).fit(*noise(13, 1000)).optimal_
    return rounds, widest


def message_cost():
    with local_cluster(n_workers=1, threads_per_worker=32) as local:  # As busy as a large cluster.
        cluster = Cluster(local.scheduler_address, 1, 60)
        job, shared = partial(max, 0), 1
        cluster.submit(job, shared).result()
        costs = []
        for _ in range(8):
            started = time.process_time_ns()
            for future in [cluster.submit(job, shared) for _ in range(64)]:
                future.result()
            costs.append((time.process_time_ns() - started) / 64)
        cluster.close()
    return np.median(costs)


def job_cost(stacks):
    started = time.process_time_ns()
    for stack in stacks:
        pickle.loads(cloudpickle.dumps(stack))
    subtrees._divide(list(stacks), 2 * len(stacks))
    return (time.process_time_ns() - started) / len(stacks)


def replayed(rounds, count, per_message, per_job):
    """Return the time of the rounds on so many workers."""
    clock = done = 0
    for cost, works in rounds:
        if min(done + cost, 6 * cost) < workers.CLUSTER_FROM:
            clock += sum(works)
        else:
            size, idle, ends = workers.bundle_size(len(works), cost, count), [clock] * count, []
            for bundle in (works[start : start + size] for start in range(0, len(works), size)):
                overhead = per_message + per_job * len(bundle)
                clock += overhead / 2
                ends.append((max(heapq.heappop(idle), clock) + overhead + sum(bundle), overhead / 2))
                heapq.heappush(idle, ends[-1][0])
            for end, reading in sorted(ends):
                clock = max(clock, end) + reading
        done += sum(works)
    return clock


def many():
    scale = LONG_SEARCH / sum(sum(works) for _, works in recorded_rounds(1)[0])
    rounds, stacks = recorded_rounds(scale)
    costs = message_cost(), job_cost(stacks)
    work, count = sum(sum(works) for _, works in rounds), sum(len(works) for _, works in rounds)
    print(f"{work / 1e9:.0f} s of work in {len(rounds)} rounds and {count} jobs, scaled {scale:.0f} times.")
    print(f"A message costs {costs[0] / 1e6:.1f} ms, and a job {costs[1] / 1e6:.1f} ms.")
    row("Workers", "Estimated time", "Speed-up")
    for count in (1, 2, 8, 32, 64):
        nanoseconds = replayed(rounds, count, *costs)
        row(count, f"{nanoseconds / 1e9:.1f} s", f"{work / nanoseconds:.1f}x")


if __name__ == "__main__":
    args = options(__doc__, ["two", "many"])
    compile_kernels()
    {"two": two, "many": many}[args.part]()
