"""Several p-adic integers as one, by taking their digits in turn (the Mahler paper, (5) and (6)).

``phi(x) = sum_j x_j p**(n j)`` spreads out the digits of x, and ``z = sum_i p**(i-1) phi(x_i)``.
"""

from bisect import bisect

import numpy as np

from padicfit.arithmetic.arrays import Array, elementwise, exact_array, integer_product, magnitude, narrowed
from padicfit.arithmetic.exact import Exact, check_prime, number_text, quoted, ratio, whole_option
from padicfit.arithmetic.valuation import check_integral, residue_type, residues
from padicfit.limits import MAX_COLUMNS, MAX_PRECISION

MAX_PERIOD = 10_000  # digits that repeat in a fraction which is interleaved exactly


def spread(x: object, p: int, n_inputs: int) -> Exact | Array:
    """Put ``n_inputs - 1`` zeros after each digit of x. This is the map phi of formula (6).

    Parameters
    ----------
    x : number in Z_p, or array-like of any shape
    p, n_inputs : int

    Returns
    -------
    int or Fraction, or an object array of the shape of x

    Examples
    --------
    >>> spread(0b111, 2, 2) == 0b10101, spread(-1, 2, 2)
    (True, Fraction(-1, 3))
    """
    p = check_prime(p)
    count = whole_option("n_inputs", n_inputs, 1, MAX_COLUMNS)
    values = integral_array(x, p, "x")
    return _moved(values.ravel(), p, 1, count).astype(object).reshape(values.shape)[()]


def interleave(X: object, p: int, precision: int | None = None) -> Exact | Array:
    """Take the digits of several inputs in turn, to make the one number z of formula (5).

    Digit j of input i (both from 0) becomes digit ``n_inputs * j + i`` of z.

    Parameters
    ----------
    X : array-like of shape (n_inputs,) or (n_points, n_inputs)
        Numbers in Z_p.
    p : int
        The prime.
    precision : int, optional
        Give z modulo ``p**precision``.

    Returns
    -------
    int or Fraction, or an object array of shape (n_points,)
        Negative inputs and fractions have digits that repeat for ever, so their exact z may be a fraction.

    Examples
    --------
    >>> interleave([0b11, 0b01], 2) == 0b0111, interleave([[-1, 0], [-1, -1]], 2)
    (True, array([Fraction(-1, 3), -1], dtype=object))
    """
    p = check_prime(p)
    points = integral_array(X, p, "X")
    if points.ndim not in (1, 2) or not points.shape[-1]:
        raise ValueError(f"X must be one point or rows of points, got shape {points.shape}")
    z = interleaved(np.atleast_2d(points), p, optional_precision(precision)).astype(object)
    return z if points.ndim == 2 else z[0]


def deinterleave(z: object, p: int, n_inputs: int) -> Array:
    """Undo ``interleave``: deal the digits of z out to several inputs.

    Parameters
    ----------
    z : number in Z_p, or array-like of any shape
    p, n_inputs : int

    Returns
    -------
    object array of shape (*z.shape, n_inputs)

    Examples
    --------
    >>> deinterleave("-1/3", 2, 2), deinterleave([7, 8], 2, 2).tolist()
    (array([-1, 0], dtype=object), [[3, 1], [0, 2]])
    """
    p = check_prime(p)
    count = whole_option("n_inputs", n_inputs, 1, MAX_COLUMNS)
    values = integral_array(z, p, "z")
    inputs = [_moved(values.ravel(), p, count, 1, place).astype(object) for place in range(count)]
    return np.stack(inputs, axis=-1).reshape(*values.shape, count)


def integral_array(values: object, p: int, name: str) -> Array:
    """Return an exact array, refusing by its place any value outside Z_p."""
    array = exact_array(values, name)
    check_integral(array, p, name, "the Mahler basis")
    return array


def optional_precision(precision: object) -> int | None:
    """Check a number of digits, where ``None`` stands for all of them."""
    return None if precision is None else whole_option("precision", precision, 1, MAX_PRECISION)


def digit_count(value: int, p: int) -> int:
    """Return the least k with ``p**k > value``."""
    return bisect(range(value.bit_length() // (p.bit_length() - 1) + 1), value, key=lambda k: p**k)


def interleaved(X: Array, p: int, digits: int | None = None) -> Array:
    """Interleave the rows of an exact matrix over Z_p, whole or only to so many digits."""
    count = X.shape[1]
    if digits is not None:
        X = residues(X[:, :digits], p ** -(-digits // count))
    z = integer_product(_moved(X, p, 1, count), [p**place for place in range(X.shape[1])])
    return exact_array(z) if digits is None else residues(z, p**digits)


def _moved(values: Array, p: int, stride: int, new_stride: int, place: int = 0) -> Array:
    """Move digit ``stride * j + place`` of each value to position ``new_stride * j``, for all j."""
    if stride == new_stride:
        return values
    old, new = p**stride, p**new_stride
    if values.dtype == object or old >= 2**63 or values.min(initial=0) < 0:
        return narrowed(elementwise(lambda x: _moved_value(x, p, old, new, place), values))
    length = digit_count(magnitude(values), old)
    total: Array = np.zeros(values.shape, residue_type(new**length))
    for j in reversed(range(length)):
        total = total * new + values // old**j // p**place % p
    return narrowed(total)


def _moved_value(x: Exact, p: int, old: int, new: int, place: int) -> Exact:
    """Read a rational in base ``old``. Once what is left of it lies between -1 and 0, its digits repeat."""
    top, bottom = x.as_integer_ratio()
    inverse = pow(bottom, -1, old)
    total, factor = 0, 1
    repeating: dict[int, tuple[int, int]] = {}  # For each such numerator, the total and the factor there.
    while top not in repeating:
        if len(repeating) == MAX_PERIOD:
            raise ValueError(
                f"the digits of {quoted(number_text(x))} repeat only after more than {MAX_PERIOD:,} "
                "places, too many to interleave exactly; give a precision"
            )
        if -bottom <= top <= 0:
            repeating[top] = total, factor
        block = top % old * inverse % old
        total += block // p**place % p * factor
        factor *= new
        top = (top - block * bottom) // old
    head, start = repeating[top]
    return head + ratio(total - head, 1 - factor // start)
