"""Count the agreeing rows of all p**k candidates at once.

A row is packed into one word, its tag: its index, its residual mod p, and its k entries mod p as two
numbers in base p, for the first and the second half of the columns.
"""

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.modular import helper
from padicfit.compiled import lean_kernel

ROW_SHIFT, DIGIT_SHIFT, HIGH_SHIFT = 36, 26, 12
DIGIT_MASK, HIGH_MASK, LOW_MASK = 2**10 - 1, 2**14 - 1, 2**12 - 1


@helper
def power(p: int, exponent: int) -> int:
    value = 1
    for _ in range(exponent):
        value *= p
    return value


@helper
def cell_of(tag: int, low_size: int) -> int:
    return ((tag >> HIGH_SHIFT) & HIGH_MASK) * low_size + (tag & LOW_MASK)


@helper
def weight_of(tag: int, weights: Array) -> int:
    return weights[np.uint64(tag >> ROW_SHIFT)] if len(weights) else 1


@lean_kernel
def count_agreements(
    tags: Array, weights: Array, p: int, k: int, inverses: Array, table: Array, spare: Array, votes: Array
) -> int:
    """Fill the table with the weight of the rows where ``a . t + r = 0``, and return the total weight.

    No weights mean ones. Up to ``votes.shape[1]`` rows vote; more are counted by a transform.
    """
    size, low_size, total = power(p, k), power(p, k // 2), 0 if len(weights) else len(tags)
    for i in range(len(tags) if len(weights) else 0):
        total += weight_of(tags[i], weights)
    if p > 2 and len(tags) <= votes.shape[1]:
        _by_votes(tags, weights, p, k, inverses, table[:size], votes)
        return total
    source, target = (spare, table) if k % 2 else (table, spare)
    for i in range(size * p):
        source[i] = 0
    for i in range(len(tags)):
        cell = ((tags[i] >> DIGIT_SHIFT) & DIGIT_MASK) * size + cell_of(tags[i], low_size)
        source[np.uint64(cell)] += weight_of(tags[i], weights)
    if p == 2:
        odd = source[size:]
        for i in range(size):
            source[i] -= odd[i]
    for axis in range(k):
        if p == 2:
            _hadamard_pass(source, target, size // 2)
        else:
            _radon_pass(source, target, p, size // p, p if axis < k - 1 else 1)
        source, target = target, source
    if p == 2:
        for i in range(size):
            table[i] = (table[i] + total) >> 1
    return total


@helper
def _hadamard_pass(source: Array, target: Array, half: int) -> None:
    """Transform the outermost axis, and make it the innermost."""
    upper = source[half:]
    for i in range(half):
        a, b = source[i], upper[i]
        target[2 * i] = a + b
        target[2 * i + 1] = a - b


@helper
def _radon_pass(source: Array, target: Array, p: int, run: int, sums: int) -> None:
    """The same for odd p: ``target[s, ..., t]`` adds up ``source[s - a t, a, ...]`` over a."""
    total = target[p * p * run : (p * p + 1) * run]
    for s in range(sums):
        for t in range(p):
            before = s
            for i in range(run):
                total[i] = 0
            for a in range(p):
                part = source[(before * p + a) * run :]
                for i in range(run):
                    total[i] += part[i]
                before = before - t if before >= t else before - t + p
            out = target[s * p * run + t :]
            for i in range(run):
                out[np.uint64(i * p)] = total[i]


@helper
def _by_votes(
    tags: Array, weights: Array, p: int, k: int, inverses: Array, table: Array, votes: Array
) -> None:
    """Step through all digits but the last, and let the rows vote on that one."""
    wanted, row_weights = votes[k - 1], votes[k]
    voters, rest, low_size = 0, len(tags), power(p, k // 2)
    for i in range(len(tags)):
        cell = cell_of(tags[i], low_size)
        if cell % p:
            place, scale = voters, p - inverses[cell % p]
            voters += 1
        else:
            rest -= 1
            place, scale = rest, 1
        wanted[place] = ((tags[i] >> DIGIT_SHIFT) & DIGIT_MASK) * scale % p
        row_weights[place] = weight_of(tags[i], weights)
        for j in range(k - 1):
            cell //= p
            votes[j, place] = cell % p * scale % p
    others, other_weights = wanted[voters : len(tags)], row_weights[voters:]
    for prefix in range(len(table) // p):
        tally, always = table[prefix * p :], 0
        for i in range(len(others)):
            always += other_weights[i] * (others[i] == 0)
        for digit in range(p):
            tally[digit] = always
        for i in range(voters):
            tally[np.uint32(wanted[i])] += row_weights[i]
        carried = prefix + 1
        for j in range(k - 1):
            step = votes[j]
            for i in range(len(tags)):
                value = wanted[i] + step[i]
                wanted[i] = value - p if value >= p else value
            if carried % p:
                break
            carried //= p
