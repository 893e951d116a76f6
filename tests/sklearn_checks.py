"""scikit-learn's checks feed random floats and want floats back; this mixin adapts an exact estimator."""

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

TIED_OPTIMA = "tied optima may differ between weighted and repeated rows"


def rounded(values):
    if values is None:
        return None
    if sparse.issparse(values):
        return sparse.csr_array(values).rint()
    if hasattr(values, "columns"):
        return values.astype(float).round()
    array = np.asarray(values)
    if array.dtype == object:
        array = check_array(array, ensure_2d=False, ensure_all_finite=False)
    return array.round() if array.dtype.kind == "f" else array


class Rounding:
    """Use as ``class RoundingModel(Rounding, Model)``, at module level so that it pickles."""

    def fit(self, X, y, sample_weight=None):
        weights = {} if sample_weight is None else {"sample_weight": np.ceil(np.asarray(sample_weight))}
        return super().fit(rounded(X), rounded(y), **weights)

    def predict(self, X):
        return super().predict(rounded(X)).astype(float)

    def score(self, X, y, sample_weight=None):
        exact = type(self).__mro__[2].__new__(type(self).__mro__[2])
        vars(exact).update(vars(self))
        return exact.score(rounded(X), rounded(y), rounded(sample_weight))
