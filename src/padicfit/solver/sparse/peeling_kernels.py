"""Peeling a sparse system, and substituting along the order that it finds."""

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.modular import Field, add_multiple
from padicfit.compiled import helper, kernel

_GROUP = 256  # columns
_PULL = np.array([0, 0, 256, 16, 2, 1])  # Of a row on each of its open columns, by their number.


@helper
def _strongest(pull: Array, ceilings: Array) -> int:
    """Return the column with the most pull, or -1 if none has any."""
    while True:
        group, column, most = 0, -1, 0
        for k in range(len(ceilings)):
            group = k if ceilings[k] > ceilings[group] else group
        for j in range(group * _GROUP, min((group + 1) * _GROUP, len(pull))):
            if pull[j] > most:
                column, most = j, pull[j]
        if most == ceilings[group]:
            return column
        ceilings[group] = most


@kernel
def peel(by_rows: tuple[Array, ...], by_columns: tuple[Array, ...], is_open: Array, load: Array) -> Array:
    """Settle the open columns one by one, and return the positions of the pivot entries in that order.

    A row with one open column settles it, if its entry there is a unit; of several, the least loaded does.
    When no row can, the column that frees the most rows is set aside. A row's load starts as its own risk,
    infinite to leave it out, and grows by the load of every pivot row that it depends on.
    """
    (starts, columns, units), (column_starts, rows) = by_rows, by_columns
    height, width, longest = len(starts) - 1, len(is_open), len(_PULL) - 1
    degree, last = np.zeros(height, np.int64), np.zeros(height, np.int64)  # One open entry.
    pull, ready = np.zeros(width, np.int64), np.empty(height, np.int64)
    pivots, head, tail, count = np.empty(width, np.int64), 0, 0, 0
    for row in range(height):
        if load[row] < np.inf:
            for entry in range(starts[row], starts[row + 1]):
                if is_open[columns[entry]]:
                    degree[row] += 1
                    last[row] = entry
            for column in columns[starts[row] : starts[row + 1]]:
                pull[column] += _PULL[min(degree[row], longest)] if is_open[column] else 0
            if degree[row] == 1:
                ready[tail] = row
                tail += 1
    ceilings = np.full(width // _GROUP + 1, 2**62)  # No pull in a group of columns is above its ceiling.
    while True:
        passed_on = 0.0
        if head < tail:
            best = ready[head]
            head += 1
            if degree[best] != 1 or not units[last[best]]:
                continue
            column = columns[last[best]]
            for k in range(column_starts[column], column_starts[column + 1]):
                if degree[rows[k]] == 1 and units[last[rows[k]]] and load[rows[k]] < load[best]:
                    best = rows[k]
            pivots[count], passed_on = last[best], min(load[best], 1e30)
            count += 1
        else:
            column = _strongest(pull, ceilings)
            if column < 0:
                return pivots[:count]
        is_open[column], pull[column] = False, 0
        for k in range(column_starts[column], column_starts[column + 1]):
            row = rows[k]
            if degree[row]:
                degree[row] -= 1
                load[row] += passed_on
                if degree[row] < longest:
                    change, last[row] = _PULL[degree[row]] - _PULL[degree[row] + 1], 0
                    for entry in range(starts[row], starts[row + 1]):
                        other = columns[entry]
                        if is_open[other]:
                            pull[other] += change
                            ceilings[other // _GROUP] = max(ceilings[other // _GROUP], pull[other])
                            last[row] = entry
                if degree[row] == 1:
                    ready[tail] = row
                    tail += 1


@kernel
def substitute(steps: tuple[Array, Array, Array], factors: Array, values: Array, field: Field) -> None:
    """For each step in turn, add its combination of rows of ``values`` to the row ``outputs[step]``."""
    (starts, columns, outputs), size, width = steps, field.p, values.shape[1]
    for step in range(len(outputs)):
        total = values[outputs[step]]
        for entry in range(starts[step], starts[step + 1]):
            source, factor = values[columns[entry]], factors[entry]
            if size & (size - 1) == 0:  # Products may wrap, since the modulus divides 2**64.
                for i in range(width):
                    total[i] = (total[i] + factor * source[i]) & (size - 1)
            elif factor == size - 1:
                for i in range(width):
                    rest = total[i] - source[i]
                    total[i] = rest + size if rest < 0 else rest
            else:
                add_multiple(total, source, factor, field)
