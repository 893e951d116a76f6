"""Regression by a function that is constant on p-adic balls."""

from typing import Any

from padicfit.base.estimator import Regressor
from padicfit.van_der_put.fit import VanDerPutOptions


class VanDerPutRegression(VanDerPutOptions, Regressor):
    """A list of rules, each a p-adic ball and the medoid of the targets in it.

    A row takes the value of the smallest kept ball around it. Balls are refined until their rows agree; with
    several inputs, each ball refines the input that best separates its targets. Inputs and targets are
    exact rationals of any size.

    Parameters
    ----------
    p : int, default=2
    base : rational above 1, optional
        A residual of valuation v costs ``base**-v``. The default is p; 2 makes every digit count.
    alpha : rational, default=0
        The cost of each kept ball but the outermost. Above 0, the best set of balls is found exactly.
    max_depth : int, optional
        Look at each input only modulo ``p**max_depth``.

    Attributes
    ----------
    loss_ : Fraction
        The loss on the training rows, plus ``alpha`` for each rule after the first.
    lower_bound_ : Fraction
    optimal_ : bool
        With ``alpha=0``, always true: no function of the inputs has less loss. With ``alpha`` above 0 and
        one input, true: no other set of balls, each with its medoid, does better. With several inputs the
        pruning is still exact, but other choices of input might do better, so it may be false.
    n_rules_ : int

    Examples
    --------
    >>> model = VanDerPutRegression(p=2).fit([[0], [1], [2], [3], [4], [6]], [5, 7, 5, 7, 5, 9])
    >>> for rule in model.rules():
    ...     print(rule)
    any input -> 5  (6 rows, 50% agree)
    x0 = 6 mod 2^3 -> 9  (1 row)
    x0 = 1 mod 2^1 -> 7  (2 rows, 100% agree)
    >>> model.predict([[11], [14]]).tolist()
    [7, 9]
    """

    def rules(self, *, redundant: bool = False, limit: int | None = None) -> list[Any]:
        return self._fitted().rules(redundant=redundant, limit=limit)

    def explain(self, X: Any) -> list[Any]:
        return self._fitted().explain(X)
