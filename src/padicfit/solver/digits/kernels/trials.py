"""Information-set decoding: solve a few random rows, of which one may be wrong (Lee and Brickell)."""

from typing import NamedTuple, Self

import numpy as np

from padicfit.arithmetic import modular
from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.modular import Field, Tallies, add_multiple, barrett, inverse, multiply_mod
from padicfit.compiled import count_ones, helper, helper_for, lean_kernel
from padicfit.solver.digits.kernels.vectors import empty_vectors

MOST_POINTS = 512  # that a job records
FOUND, NEEDED, TIGHTENS = range(3)  # The state of the output.
LOW_BITS = 0x0101010101010101  # of the bytes in a word

Bits = tuple[Array, Array, Array]  # The tableau as words, its witnesses as bits, and a count for each line.
Votes = tuple[Array, Tallies]  # A weight of 1 for each witness, and their tallies.


class Space(NamedTuple):
    """The shape of some trials, their work space, and the points that they find."""

    witnesses: int  # Further random rows, which try each solution.
    size: int  # The rows that are drawn to be solved.
    most_open: int  # The directions that a trial can go through, if the drawn rows leave them open.
    tableau: Array  # Lines for the unknowns, the residual and zeros. The witnesses have the first places.
    pivot: Array  # A copy of the pivot's line.
    places: Array  # Where each unknown can be read off.
    directions: Array
    idle: Array  # The places of dependent rows.
    stamps: Array  # The last trial that drew each row.
    points: Array
    state: Array

    @classmethod
    def of(
        cls, rows: Array, witnesses: int, size: int, most_open: int, needed: int | None, field: Field
    ) -> Self:
        """Allocate the space. Without ``needed`` witnesses, each point must beat those before it."""
        k = rows.shape[1] - 1
        lines = empty_vectors((k + 3) * -(-(witnesses + size) * rows.itemsize // 64)).reshape(k + 3, -1)
        lines = lines.astype(object) if rows.dtype == object else lines.view(rows.dtype)
        lines[:] = 0
        indices = (np.zeros(length, np.int64) for length in (k, k, size, len(rows)))
        output = np.zeros((MOST_POINTS, k + 1), field.dtype), np.array([0, needed or 1, needed is None])
        return cls._make([witnesses, size, most_open, lines[:-1], lines[-1], *indices, *output])


@lean_kernel()
def run_trials(
    rows: Array,
    draws: Array,
    space: Space,
    narrow: bool | None,
    bits: Bits | None,
    votes: Votes | None,
    field: Field,
) -> tuple[int, int, int]:
    """Run a trial for each line of ``draws``. Return the trials run, those left unsearched, and the scans.

    A searched trial records every point that gets at most one drawn row wrong, or two at p = 2, and that
    enough witnesses agree with. Dependent rows leave directions open, and each of their values takes a scan.
    Only p = 2 in bytes has ``bits``, and all else has ``votes``. Numba leaves out the code for a None.
    """
    k, p = len(space.places), field.p
    unsearched = scans = 0
    for trial in range(len(draws)):
        _gather(rows, draws[trial], space, trial + 1)
        nullity = _exchange(space, narrow, field)
        count = p**nullity if nullity <= space.most_open else 1
        for index in range(count):
            if index:  # A Gray code, in which each step moves along one direction.
                rest, digit = index, 0
                while rest % p == 0:
                    rest, digit = rest // p, digit + 1
                add_multiple(space.tableau[k], space.tableau[space.directions[digit]], 1, field)
            if bits is not None:
                _scan_pairs(space, bits, index == 0, field)
            if votes is not None:
                _scan_lines(space, votes, field)
        scans += count
        unsearched += nullity > space.most_open or space.state[FOUND] >= len(space.points)
        if scans >= 4 * len(draws) or 2 * space.state[FOUND] >= len(space.points):
            return trial + 1, unsearched, scans
    return len(draws), unsearched, scans


@helper
def _gather(rows: Array, draws: Array, space: Space, stamp: int) -> None:
    """Copy the witnesses, and then the first distinct draws. If those run out, a row of zeros fills in."""
    position = 0
    for place in range(space.witnesses + space.size):
        while space.witnesses <= position < len(draws) and space.stamps[draws[position]] == stamp:
            position += 1
        index = draws[position] if position < len(draws) else len(rows) - 1
        position += 1
        if place >= space.witnesses:
            space.stamps[index] = stamp
        for j in range(rows.shape[1]):
            space.tableau[j, place] = rows[index, j]


@helper
def _exchange(space: Space, narrow: bool | None, field: Field) -> int:
    """Make the errors of independent drawn rows the unknowns. Return how many directions stay open.

    Each old unknown takes over a drawn row's place, so a point can be read off the tableau. A narrow type has
    room for k products, which are reduced only at the end.
    """
    witnesses, size, _, tableau, pivot, places, directions, idle, _, _, _ = space
    k, p = len(places), field.p
    for j in range(k):
        directions[j] = j
    nullity = k
    for place in range(witnesses, witnesses + size):
        position, value = nullity, 0
        while position and not value:
            position -= 1
            value = multiply_mod(tableau[directions[position], place], 1, field)
        if not value:
            idle[place - witnesses - (k - nullity)] = place
            continue
        column = directions[position]
        nullity -= 1
        directions[position] = directions[nullity]
        places[column] = place
        line, scale = tableau[column], inverse(value, field)
        line[place] = 1
        for i in range(len(pivot)):  # The compiler vectorises only what cannot overlap, so this is a copy.
            line[i] = pivot[i] = line[i] & 1 if p == 2 else multiply_mod(line[i], scale, field)
        pivot[place] = scale + 1 if scale + 1 < p else 0  # The 1 cancels each line's old entry.
        if narrow is None:
            for j in range(k + 1):
                factor = tableau[j, place]
                add_multiple(tableau[j], pivot, p - factor if factor and j != column else 0, field)
        else:
            _cancel_unreduced(tableau, pivot, place, column, field)
    for j in range(k + 1):
        line = tableau[j]
        if narrow is not None:
            for i in range(len(line)):
                line[i] = line[i] & 1 if p == 2 else barrett(line[i], field)
        for position in range(nullity):
            places[directions[position]] = idle[position]
            line[idle[position]] = 1 if j == directions[position] else 0
    return nullity


def _plain_cancel(tableau: Array, pivot: Array, place: int, column: int, field: Field) -> None:
    factors = -tableau[:, place] % field.p
    factors[column] = 0
    tableau += np.outer(factors, pivot)


@helper_for(_plain_cancel)
def _cancel_unreduced(tableau: Array, pivot: Array, place: int, column: int, field: Field) -> None:
    """Add to each other line the multiple of the pivot that cancels its entry at a place."""
    for j in range(len(tableau)):
        line = tableau[j]
        factor = barrett(line[place], field)
        factor = field.p - factor if factor and j != column else 0
        for i in range(len(line)):
            line[i] += factor * pivot[i]


@helper
def _scan_pairs(space: Space, bits: Bits, is_new: bool, field: Field) -> None:
    """Try the solution mod 2 with none, one and two of the errors set, on 64 witnesses at a time."""
    words, packed, wrong = bits
    k = len(space.places)
    for j in range(0 if is_new else k, k + 1):
        for word in range(len(packed)):
            packed[word, j] = 0
            for shift in range(8):
                packed[word, j] |= (words[j, 8 * word + shift] & LOW_BITS) << shift
    for first in range(-1, k):  # Line -1 has the zeros.
        fewest = 64 * len(packed)
        for second in range(k):
            wrong[second] = 0
        for word in range(len(packed)):
            lines = packed[word]
            residual = lines[k] ^ lines[first]
            for second in range(k):
                wrong[second] += count_ones(residual ^ lines[second])
        for second in range(k):
            fewest = min(fewest, wrong[second])
        if 64 * len(packed) - fewest >= space.state[NEEDED]:
            for second in range(max(first + (first > 0), 0), k):  # Line 0 twice is the solution itself.
                _record(space, first, 1, second, 64 * len(packed) - wrong[second], field)


@helper
def _scan_lines(space: Space, votes: Votes, field: Field) -> None:
    """Try the solution, and let the witnesses vote on each of the errors."""
    ones, tallies = votes
    bins, tally, _ = tallies
    state, residual = space.state, space.tableau[len(space.places), : len(ones)]
    agreeing = 0
    for i in range(len(ones)):
        agreeing += residual[i] == 0
    _record(space, -1, 0, -1, agreeing, field)
    for j in range(len(space.places)):
        slopes = space.tableau[j, : len(ones)]
        most = modular.vote(slopes, residual, ones, tallies, field)
        always = tally[modular.ALWAYS]
        if always >= state[NEEDED] and not state[TIGHTENS]:  # Every value of the error passes.
            for error in range(1, min(field.p, len(space.points) + 2)):
                _record(space, j, error, -1, always, field)
        elif always + most >= state[NEEDED]:
            for i in range(len(ones)):
                if bins[i] > modular.NEVER and residual[i] and always + tally[bins[i]] >= state[NEEDED]:
                    error = multiply_mod(field.p - residual[i], inverse(slopes[i], field), field)
                    _record(space, j, error, -1, always + tally[bins[i]], field)
                    tally[bins[i]] = 0
        modular.clear_votes(tallies, len(ones))


@helper
def _record(space: Space, first: int, error: int, second: int, agreeing: int, field: Field) -> None:
    """Record the solution plus ``error`` times one line plus another, if it passes and is not 0."""
    k, state = len(space.places), space.state
    if agreeing >= state[NEEDED]:
        point = space.points[min(state[FOUND], len(space.points) - 1)]
        is_zero = True
        for j in range(k):
            column = space.tableau[:, space.places[j]]
            point[j] = (multiply_mod(column[first], error, field) + column[k] + column[second]) % field.p
            is_zero &= point[j] == 0
        if not is_zero:
            state[FOUND] += 1
            state[NEEDED] = agreeing + 1 if state[TIGHTENS] else state[NEEDED]
