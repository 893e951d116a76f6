"""The prime p, and the base that turns a valuation into a cost."""

import operator
from contextlib import suppress
from numbers import Real
from typing import Any

import gmpy2

from padicfit.arithmetic.exact import Exact, exact_option, number_text
from padicfit.limits import MAX_PRIME_BITS, check_limit


def prime_above(n: int) -> int:
    """Return the least prime greater than n."""
    return int(gmpy2.next_prime(max(n, 1)))


def check_prime(p: Any) -> int:
    """Return p as an ``int``, or refuse it and suggest a prime."""
    with suppress(TypeError):
        p = operator.index(p)
    if type(p) is int:
        check_limit("the number of bits in p", p.bit_length(), MAX_PRIME_BITS)
        if p > 1 and gmpy2.is_prime(p):
            return p
        if p == 10:
            raise ValueError(
                "p must be a prime integer, got 10. To learn from decimal codes, read them as labels, "
                "with TaxonomyRegressor or --labels, which need no p; for numbers, try p=2 or p=5"
            )
    near = int(float(p) - 0.5) if isinstance(p, Real) and 2 < abs(p) < 2**50 else 1  # type: ignore[operator]
    raise ValueError(
        f"p must be a prime integer, got {p!r}; try p={prime_above(p if type(p) is int else near)}"
    )


def check_base(base: Any, p: int) -> Exact:
    """Return the base of the loss: p for ``None``, else a rational above 1."""
    value = int(p) if base is None else exact_option("base", base)
    if value <= 1:
        raise ValueError(f"base must be above 1, got {number_text(value)}")
    return value
