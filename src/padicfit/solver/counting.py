"""The hyperplane through the most rows: the limit of large p (the linear paper's Theorem 7).

It is the digit search with base 1, where a wrong row costs the same at any depth. Over Q the prime is
ours to choose, and modulo a large one almost nothing agrees by chance.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from itertools import count

from padicfit.arithmetic.exact import prime_above
from padicfit.linalg.rational import minor_bound
from padicfit.solver.digits.fit import search_digits, tied_optima
from padicfit.solver.digits.tree import UnluckyPrimeError
from padicfit.solver.problem import Model, Problem, Settings, Solution, Starts
from padicfit.solver.runtime.watch import Watch


def most_rows(
    problem: Problem, settings: Settings, watch: Watch, starts: Starts | Solution | None = None
) -> Solution:
    """Return the model that leaves the least weight of rows unfitted."""
    if problem.precision is not None:
        return search_digits(problem, settings, watch, starts)
    shares = (0.5**attempt for attempt in count(1))

    def searched(at_prime: Problem) -> Solution:
        share = next(shares)  # Any of the searches may be the one that errs, so they share the chance.
        stricter = replace(settings, miss_probability=settings.miss_probability * share)
        found = search_digits(at_prime, stricter, watch, starts)
        return replace(found, miss_probability=min(found.miss_probability / share, 1.0))

    for unconstrained in _at_large_primes(problem):
        with suppress(UnluckyPrimeError):
            found = searched(unconstrained)
            break
    if problem.integral and any(c.denominator % problem.p == 0 for c in found.coef):
        constrained = searched(problem)
        return replace(constrained, lower_bound=max(found.lower_bound, constrained.lower_bound))
    return replace(found, valuations=problem.residual_valuations(found.coef))


def tied_counts(problem: Problem, settings: Settings, loss: Fraction, watch: Watch) -> Iterator[Model]:
    """Yield every model with this count, which must be the least, perhaps more than once."""
    for at_prime in [problem] if problem.is_integral else _at_large_primes(problem):
        with suppress(UnluckyPrimeError):
            yield from tied_optima(at_prime, settings, loss, watch)
            return


def _at_large_primes(problem: Problem) -> Iterator[Problem]:
    prime = prime_above(2**61 if 2**31 <= minor_bound(problem.whole.design) < 2**61 else 2**31)
    while True:
        yield replace(problem, p=prime, integral=False)
        prime = prime_above(max(prime, 2**61))
