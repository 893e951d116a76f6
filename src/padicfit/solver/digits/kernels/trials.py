"""Information-set decoding: solve a few random rows, of which one may be wrong (Lee and Brickell).

The tableau has a line for each unknown, one for the residual, and one of zeros. Its first places hold the
witnesses, which are further random rows that try each solution, and the drawn rows follow.
"""

from typing import Any

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.modular import (
    ALWAYS,
    NEVER,
    Modulus,
    add_multiple,
    barrett,
    clear_votes,
    inverse,
    multiply_mod,
    vote,
)
from padicfit.compiled import count_ones, helper, lean_kernel

FOUND, NEEDED, TIGHTENS = range(3)  # The state of the output.
LOW_BITS = 0x0101010101010101  # of the bytes in a word


@lean_kernel
def run_trials(
    rows: Array,
    draws: Array,
    limits: tuple[int, int, int, int],
    space: Any,
    output: tuple[Array, Array, Array],
    bits: Any,
    votes: Any,
    modulus: Modulus,
    inverses: Array,
) -> tuple[int, int, int]:
    """Run a trial for each line of ``draws``. Return the trials run, those left unsearched, and the scans.

    A searched trial records every point that gets at most one drawn row wrong, or two at p = 2, and that
    enough witnesses agree with. Dependent rows leave directions open, and each of their values takes a scan.
    """
    witnesses, size, most_open, most_scans = limits
    tableau, places, directions, _, _ = space
    points, centre, state = output
    k, p = len(places), modulus[0]
    unsearched = scans = 0
    for trial in range(len(draws)):
        _gather(rows, draws[trial], witnesses, size, space, trial + 1)
        nullity = _exchange(witnesses, size, space, modulus, inverses)
        for j in directions[:nullity]:
            add_multiple(tableau[k], tableau[j], centre[j], modulus)
        count = p**nullity if nullity <= most_open else 1
        for index in range(count):
            if index:  # A Gray code, in which each step moves along one direction.
                rest, digit = index, 0
                while rest % p == 0:
                    rest, digit = rest // p, digit + 1
                add_multiple(tableau[k], tableau[directions[digit]], 1, modulus)
            if bits is not None:
                _scan_pairs(tableau, places, bits, index == 0, output, modulus)
            if votes is not None:
                _scan_lines(tableau, places, votes, output, modulus, inverses)
        scans += count
        unsearched += nullity > most_open or state[FOUND] >= len(points)
        if scans >= most_scans or 2 * state[FOUND] >= len(points):
            return trial + 1, unsearched, scans
    return len(draws), unsearched, scans


@helper
def _gather(rows: Array, draws: Array, witnesses: int, size: int, space: Any, stamp: int) -> None:
    """Copy the witnesses, and then the first distinct draws. If those run out, a row of zeros fills in."""
    tableau, _, _, _, stamps = space
    position = 0
    for place in range(witnesses + size):
        while position >= witnesses and position < len(draws) and stamps[draws[position]] == stamp:
            position += 1
        index = draws[position] if position < len(draws) else len(rows) - 1
        position += 1
        if place >= witnesses:
            stamps[index] = stamp
        row, cells = rows[index], tableau[:, place]
        for j in range(len(row)):
            cells[j] = row[j]


@helper
def _exchange(witnesses: int, size: int, space: Any, modulus: Modulus, inverses: Array) -> int:
    """Make the errors of independent drawn rows the unknowns. Return how many directions stay open.

    Each old unknown takes over a drawn row's place, so a point can be read off the tableau.
    """
    tableau, places, directions, pivot, _ = space
    k, p, is_narrow = len(places), modulus[0], tableau.itemsize < 8
    for j in range(k):
        directions[j] = j
    nullity, spare = k, witnesses
    for place in range(witnesses, witnesses + size):
        if not nullity:
            break
        for position in range(nullity - 1, -1, -1):
            value = tableau[directions[position], place]
            if value := barrett(value, modulus) if is_narrow else value:
                break
        if not value:
            continue
        column, nullity = directions[position], nullity - 1
        directions[position], places[column] = directions[nullity], place
        scale = inverse(value, modulus, inverses)
        tableau[column, place] = 1
        _scale(tableau[column], scale, modulus)
        for i in range(len(pivot)):  # The compiler vectorises only what cannot overlap.
            pivot[i] = tableau[column, i]
        pivot[place] = scale + 1 if scale + 1 < p else 0  # The 1 cancels each line's old entry.
        for j in range(k + 1):
            line = tableau[j]
            factor = barrett(line[place], modulus) if is_narrow else line[place]
            factor = p - factor if factor and j != column else 0
            if is_narrow:  # The type has room for k products, so they are reduced only at the end.
                for i in range(len(line)):
                    line[i] += factor * pivot[i]
            else:
                add_multiple(line, pivot, factor, modulus)
    for j in range(k + 1 if is_narrow else 0):
        _scale(tableau[j], 1, modulus)
    for position in range(nullity):
        places[directions[position]] = 0
    for column in directions[:nullity]:
        while _is_taken(places, spare):
            spare += 1
        places[column] = spare
        for j in range(k + 1):
            tableau[j, spare] = int(j == column)
    return nullity


@helper
def _is_taken(places: Array, place: int) -> bool:
    taken = False
    for j in range(len(places)):
        taken |= places[j] == place
    return taken


@helper
def _scale(line: Array, factor: int, modulus: Modulus) -> None:
    if line.itemsize == 1:
        for i in range(len(line)):
            line[i] &= 1
    elif line.itemsize == 2:
        for i in range(len(line)):
            line[i] = barrett(line[i] * factor, modulus)
    else:
        for i in range(len(line)):
            line[i] = multiply_mod(line[i], factor, modulus)


@helper
def _scan_pairs(
    tableau: Array, places: Array, bits: Any, is_new: bool, output: Any, modulus: Modulus
) -> None:
    """Try the solution mod 2 with none, one and two of the errors set, on 64 witnesses at a time."""
    words, packed, wrong = bits
    k, state = len(places), output[2]
    for j in range(0 if is_new else k, k + 1):
        for word in range(len(packed)):
            eight = words[j, 8 * word :]
            packed[word, j] = 0
            for shift in range(8):
                packed[word, j] |= (eight[shift] & LOW_BITS) << shift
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
        if 64 * len(packed) - fewest >= state[NEEDED]:
            for second in range(max(first + (first > 0), 0), k):  # Line 0 twice is the solution itself.
                _record(tableau, places, first, 1, second, 64 * len(packed) - wrong[second], output, modulus)


@helper
def _scan_lines(
    tableau: Array, places: Array, votes: Any, output: Any, modulus: Modulus, inverses: Array
) -> None:
    """Try the solution, and let the witnesses vote on each of the errors."""
    ones, tallies = votes
    bins, tally, _ = tallies
    k, p, witnesses, (points, _, state) = len(places), modulus[0], len(ones), output
    residual, agreeing = tableau[k, :witnesses], 0
    for i in range(witnesses):
        agreeing += residual[i] == 0
    _record(tableau, places, -1, 0, -1, agreeing, output, modulus)
    for j in range(k):
        slopes = tableau[j, :witnesses]
        most, always = vote(slopes, residual, ones, tallies, modulus, inverses), tally[ALWAYS]
        if always >= state[NEEDED] and not state[TIGHTENS]:
            for error in range(1, min(p, len(points) + 2)):
                _record(tableau, places, j, error, -1, always, output, modulus)
        elif most + always >= state[NEEDED]:
            for i in range(witnesses):
                agreeing = tally[bins[i]]
                if bins[i] > NEVER and agreeing and agreeing + always >= state[NEEDED] and residual[i]:
                    tally[bins[i]] = 0
                    error = multiply_mod(p - residual[i], inverse(slopes[i], modulus, inverses), modulus)
                    _record(tableau, places, j, error, -1, agreeing + always, output, modulus)
        clear_votes(tallies, witnesses)


@helper
def _record(
    tableau: Array,
    places: Array,
    first: int,
    error: int,
    second: int,
    agreeing: int,
    output: Any,
    modulus: Modulus,
) -> None:
    """Record the solution plus ``error`` times one line plus another, if it passes and is not the centre."""
    points, centre, state = output
    if agreeing < state[NEEDED]:
        return
    k, point, is_centre = len(places), points[min(state[FOUND], len(points) - 1)], True
    for j in range(k):
        cells = tableau[:, places[j]]
        point[j] = (cells[k] + multiply_mod(cells[first], error, modulus) + cells[second]) % modulus[0]
        is_centre &= point[j] == centre[j]
    if not is_centre:
        state[FOUND] += 1
        state[NEEDED] = agreeing + 1 if state[TIGHTENS] else state[NEEDED]
