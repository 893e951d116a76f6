"""Share one search among the workers of a Dask cluster."""

import numpy as np
from distributed import LocalCluster

from padicfit import PadicLinearRegression

if __name__ == "__main__":
    table = np.random.default_rng(0).integers(2**30, size=(1000, 10))
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        model = PadicLinearRegression(p=2, scheduler=cluster.scheduler_address).fit(table[:, 1:], table[:, 0])
    print(f"loss about {float(model.loss_):.3f}, proven optimal: {model.optimal_}")
