"""One hard search on a local cluster of one and of two single-threaded workers.

python benchmarks/cluster.py
"""

import numpy as np
import workloads
from distributed import LocalCluster
from harness import options, row, timed

from padicfit import PadicLinearRegression

FEATURES, ROWS = 13, 1500


def on_cluster(workers, X, y):
    with LocalCluster(
        n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        model = PadicLinearRegression(time_limit=None, scheduler=cluster.scheduler_address)
        return timed(model.fit, X, y)


if __name__ == "__main__":
    args = options(__doc__)
    X, y, _ = map(np.array, workloads.make("noise", 2, FEATURES, ROWS, args.seed))
    PadicLinearRegression().fit(X[:, :10], y)  # Fills the compile cache.
    (one, one_seconds), (two, two_seconds) = on_cluster(1, X, y), on_cluster(2, X, y)
    assert one.optimal_
    assert (one.loss_, one.coef_.tolist()) == (two.loss_, two.coef_.tolist())
    row(
        f"noise 2 {FEATURES} {ROWS}",
        f"{one_seconds:.1f} s",
        f"{two_seconds:.1f} s",
        f"{one_seconds / two_seconds:.2f}x",
    )
