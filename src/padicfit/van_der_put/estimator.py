"""Regression by a function that is constant on p-adic balls."""

from padicfit.base.estimator import Regressor
from padicfit.van_der_put.fit import Rule, VanDerPutOptions


class VanDerPutRegression(VanDerPutOptions, Regressor):
    """A list of rules, each a p-adic ball and a value.

    A ball is the numbers that share their lowest digits, and a row takes the value of the smallest ball
    around it that has a rule. Balls are refined until their rows agree; with several inputs, each ball
    refines the input that best separates its targets. Inputs and targets are exact rationals of any size.

    Parameters
    ----------
    p : int, default=2
        The prime.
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

    def rules(self, *, redundant: bool = False, limit: int | None = None) -> list[Rule]:
        """List the rules, each before its exceptions, so that the last to match a row applies.

        Parameters
        ----------
        redundant : bool, default=False
            Also list the balls that repeat the value around them.
        limit : int, optional
            List only so many: those with which most rows agree.

        Returns
        -------
        list of Rule
            Each has ``conditions``, a ``(column, centre, level)`` for each input that it restricts; a
            ``value``; its ``support``, the number of training rows in the ball; and its ``agreement``,
            their share by weight that has the value.

        Examples
        --------
        >>> model = VanDerPutRegression(p=3).fit([[0], [1], [2]], [5, 5, 7])
        >>> model.rules()[1].conditions
        (Condition(column=0, centre=2, level=1),)
        """
        return self._fitted().rules(redundant=redundant, limit=limit)

    def explain(self, X: object) -> list[Rule]:
        """Find the rule that predicts each row.

        Parameters
        ----------
        X : array-like or frame of shape (n_samples, n_features)

        Returns
        -------
        list of n_samples Rule
            The smallest kept ball around each row, redundant or not.

        Examples
        --------
        >>> model = VanDerPutRegression(p=3).fit([[0], [1], [2]], [5, 5, 7])
        >>> print(model.explain([[11]])[0])
        x0 = 2 mod 3^1 -> 7  (1 row)
        """
        return self._fitted().explain(X)
