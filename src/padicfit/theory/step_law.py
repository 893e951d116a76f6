"""The law of one step of the random walk, summed over every state (the Mahler paper, (17) to (19)).

The step from w has the density ``exp(-beta (L(w + xi) - L(w))) / N(w, beta)``, where L is the mean loss.
The Haar measure does not change under a shift, so the formulas need only the measure of each value of L.
"""

import math
from fractions import Fraction
from numbers import Integral

import numpy as np

from padicfit.arithmetic.arrays import exact_array
from padicfit.arithmetic.display import logarithm
from padicfit.arithmetic.valuation import check_integral
from padicfit.base.coefficients import SearchOptions
from padicfit.base.options import fit_model
from padicfit.solver.local.walk import StateSpace, log_schedule
from padicfit.solver.problem import Problem

MAX_STATES = 2**21
MAX_CELLS = 2**28  # states times rows


class StepLaw:
    """The law (17) of the walk's next state, on one set of training rows. ``step_law`` makes it.

    A state w is a list of the model's coefficients, followed by the intercept if it has one.

    Attributes
    ----------
    measure : dict of Fraction to Fraction
        Each value of the mean loss L, in rising order, with the exact share of the states that have it.

    Examples
    --------
    >>> from padicfit import MahlerRegression
    >>> step_law(MahlerRegression(3, degree=0, precision=1), [[0], [1]], [1, 1]).measure
    {Fraction(0, 1): Fraction(1, 3), Fraction(1, 1): Fraction(2, 3)}
    """

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._space = space = StateSpace(problem)
        shares = space.counts.astype(object) / Fraction(int(space.counts.sum()))
        self.measure = {loss / space.total_weight: x for loss, x in zip(space.losses, shares, strict=True)}

    def mean_loss(self, w: object) -> Fraction:
        """Find the paper's L(w), with any penalty as more rows, of formula (9).

        Parameters
        ----------
        w : array-like of shape (n_unknowns,)
            A state, in Z_p.

        Returns
        -------
        Fraction

        Examples
        --------
        >>> from padicfit import MahlerRegression
        >>> step_law(MahlerRegression(3, degree=0, precision=2), [[0], [1]], [1, 3]).mean_loss([0])
        Fraction(2, 3)
        """
        problem = self._problem
        state = exact_array(w, "w")
        if state.shape != (problem.width,):
            raise ValueError(f"w must be {problem.width} numbers: the coefficients, then any intercept")
        check_integral(state, problem.p, "w", "the walk")
        return problem.loss_of(problem.coefficients(state.tolist())) / self._space.total_weight

    def partition_function(self, w: object, beta: object, *, log: bool = False) -> float:
        """Find N(w, beta): the mean of ``exp(-beta (L(v) - L(w)))`` over all states v.

        Parameters
        ----------
        w : array-like of shape (n_unknowns,)
        beta : number, not negative
        log : bool, default=False
            Give the natural logarithm, since N soon outgrows a float.

        Returns
        -------
        float

        Examples
        --------
        >>> from padicfit import MahlerRegression
        >>> law = step_law(MahlerRegression(3, degree=0, precision=1), [[0], [1]], [1, 1])
        >>> round(law.partition_function([0], beta=1), 6)  # (e + 2) / 3
        1.572761
        """
        log_beta = log_schedule([beta])[0]
        mean = np.logaddexp.reduce(self._space.log_masses(log_beta)) - math.log(self._space.counts.sum())
        with np.errstate(over="ignore"):
            result = mean + np.exp(log_beta + logarithm(self.mean_loss(w) - min(self.measure)))
            return float(result if log else np.exp(result))

    def expected_loss(self, beta: object) -> float:
        """Find the expected mean loss after one step, of formula (18). It is the same from every state.

        Parameters
        ----------
        beta : number, not negative

        Returns
        -------
        float

        Examples
        --------
        >>> from padicfit import MahlerRegression
        >>> law = step_law(MahlerRegression(3, degree=0, precision=1), [[0], [1]], [1, 1])
        >>> round(law.expected_loss(0), 6), round(law.expected_loss(5), 6)
        (0.666667, 0.013297)
        """
        masses = self._space.log_masses(log_schedule([beta])[0])
        excess = np.logaddexp.reduce(masses + self._space.log_excess) - np.logaddexp.reduce(masses)
        return float(min(self.measure)) + math.exp(excess)

    def critical_beta(self, w: object) -> float:
        """Find the beta above which a step from w lowers the loss on average, as inequality (19) says.

        Parameters
        ----------
        w : array-like of shape (n_unknowns,)

        Returns
        -------
        float
            0 if w is no better than a random state, and ``math.inf`` if it is optimal. In between, the
            expected loss falls strictly as beta rises, and meets L(w) at this beta.

        Examples
        --------
        >>> from padicfit import MahlerRegression
        >>> law = step_law(MahlerRegression(3, degree=0, precision=1), [[0], [1], [2]], [1, 1, 2])
        >>> law.critical_beta([0]), law.critical_beta([1])
        (0.0, inf)
        """
        here = self.mean_loss(w)
        if here == min(self.measure):
            return math.inf
        if here >= sum(loss * share for loss, share in self.measure.items()):
            return 0.0
        # Gains and losses are weighed apart, as logarithms of exact differences, so nothing cancels.
        sizes = np.array([logarithm(abs(loss - here)) for loss in self.measure])
        better = np.array([loss < here for loss in self.measure])
        low, high = -745.0, 709.0  # The logarithms of the least and the largest float.
        for _ in range(64):
            middle = (low + high) / 2
            terms = self._space.log_masses(middle) + sizes
            falls = np.logaddexp.reduce(terms[better]) > np.logaddexp.reduce(terms[~better])
            low, high = (low, middle) if falls else (middle, high)
        return math.exp(high)


def step_law(model: object, X: object, y: object, sample_weight: object = None) -> StepLaw:
    """Score every state of a model, to find the exact law of a step of ``solver="walk"``.

    Parameters
    ----------
    model : MahlerRegression, PadicLinearRegression or PadicPolynomialRegression
        Gives the options, which must include a ``precision``. It is left as it is, fitted or not. There are
        ``p**(precision * n_unknowns)`` states, and the limits are ``2**21`` states and ``2**28``
        states times rows.
    X : array-like or frame of shape (n_samples, n_features)
    y : array-like of shape (n_samples,)
    sample_weight : array-like of shape (n_samples,), optional

    Returns
    -------
    StepLaw
        With ``measure``, ``mean_loss``, ``partition_function``, ``expected_loss`` and ``critical_beta``.
        Losses and measures are exact, and only the exponentials are floats.

    Examples
    --------
    >>> from padicfit import MahlerRegression
    >>> law = step_law(MahlerRegression(2, degree=1, precision=4), [[0], [1], [2], [3]], [1, 4, 7, 10])
    >>> law.mean_loss([1, 1]), round(law.critical_beta([1, 1]), 3)
    (Fraction(5, 16), 5.81)
    """
    if not isinstance(model, SearchOptions):
        raise ValueError("the walk needs a linear, polynomial or Mahler model")
    if not isinstance(getattr(model, "degree", 0), Integral):
        raise ValueError("the walk's states have one degree, so give one")
    # A walk with no time takes no step, and leaves the problem as the model poses it.
    fit = fit_model(model, X, y, sample_weight, solver="walk", time_limit=0, verbose=False)
    if fit.target_count > 1:
        raise ValueError("each target has a walk of its own, so give one")
    rows, width = fit.problem.design.shape
    digits = fit.options.precision * width
    if fit.p ** min(digits, 64) > min(MAX_STATES, MAX_CELLS / rows):
        raise ValueError(
            f"there are {fit.p}**{digits} states and {rows:,} rows, and the limits are {MAX_STATES:,} "
            f"states and {MAX_CELLS:,} states times rows; use a lower precision or fewer terms"
        )
    return StepLaw(fit.problem)
