"""Regression by a function that is constant on p-adic balls."""

from padicfit.base.estimator import Regressor, forwarded
from padicfit.van_der_put.fit import VanDerPutFit, VanDerPutOptions


class VanDerPutRegression(VanDerPutOptions, Regressor):
    """A list of rules, each a p-adic ball and a value.

    A ball is the numbers that share their lowest digits, and a row takes the value of the smallest ball
    around it that has a rule. Balls are refined until their rows agree; with several inputs, each ball
    refines the input that best separates its targets. Inputs and targets are exact rationals of any size.

    Parameters
    ----------
    p
    base : rational above 1, optional
        A residual of valuation v costs ``base**-v``. The default is p; 2 makes every digit count.
    alpha : rational, default=0
        The price of each rule after the first, in units of the loss.
    max_depth : int, optional
        Look at each input only modulo ``p**max_depth``.

    Attributes
    ----------
    loss_ : Fraction
        The summed loss on the training rows, plus ``alpha`` for each rule after the first.
    lower_bound_ : Fraction
        No list of rules has a smaller ``loss_``, whatever its values and its balls within ``max_depth``.
    optimal_ : bool
        Whether the two are equal. They always are with one input, or with ``alpha=0``.
    n_rules_ : int
        The length of ``rules()``.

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

    rules = forwarded(VanDerPutFit.rules)
    explain = forwarded(VanDerPutFit.explain)
