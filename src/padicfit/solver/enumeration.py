"""The linear paper's algorithm (section 6.1): try the model through every set of d independent rows.

It works over any ultrametric field (Remark 2): the entries need only field arithmetic, and the caller
gives the size of a residual.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

Row = Sequence[Any]


def reduced(row: Row, echelon: Sequence[tuple[int, Row]]) -> Row:
    """Clear from a row the pivot columns of an echelon form, whose pivots are 1."""
    for column, pivot_row in echelon:
        if factor := row[column]:
            row = [x - factor * y for x, y in zip(row, pivot_row, strict=True)]
    return row


def extended(echelon: list[tuple[int, Row]], row: Row, width: int) -> list[tuple[int, Row]] | None:
    """Add a row to an echelon form, or return ``None`` if its first ``width`` entries depend on it."""
    row = reduced(row, echelon)
    column = next((j for j in range(width) if row[j]), None)
    return None if column is None else [*echelon, (column, [x / row[column] for x in row])]


def echelon_form(rows: Sequence[Row], width: int) -> list[tuple[int, Row]]:
    """Return an echelon form of the rows, with pivots among the first ``width`` columns."""
    echelon: list[tuple[int, Row]] = []
    for row in rows:
        if len(echelon) == width:
            break
        echelon = extended(echelon, row, width) or echelon
    return echelon


def back_substituted(echelon: Sequence[tuple[int, Row]], width: int, zero: Any) -> tuple[Any, ...]:
    """Solve an echelon form of rows ``[a | y]``, with zero for each free unknown."""
    coef = [zero] * width
    for column, row in reversed(echelon):
        coef[column] = row[-1] - sum((row[j] * coef[j] for j in range(width) if row[j] and coef[j]), zero)
    return tuple(coef)


def models_through_rows(rows: Sequence[Row], zero: Any) -> Iterator[tuple[Any, ...] | None]:
    """Yield the model through each largest independent set of rows ``[a | y]``.

    ``None`` marks a dependent set, so that the caller can watch the clock.
    """
    width = len(rows[0]) - 1
    rank = len(echelon_form(rows, width))
    stack: list[tuple[int, list[tuple[int, Row]]]] = [(0, [])]
    while stack:
        index, echelon = stack.pop()
        if len(echelon) == rank:
            yield back_substituted(echelon, width, zero)
        elif len(rows) - index >= rank - len(echelon):
            stack.append((index + 1, echelon))
            if grown := extended(echelon, rows[index], width):
                stack.append((index + 1, grown))
            else:
                yield None


def enumerate_optima(
    rows: Sequence[Row],
    weights: Sequence[Any],
    size: Callable[[Any], Any],
    zero: Any,
    *,
    combine: Callable[[Any, Any], Any] = lambda total, term: total + term,
    allowed: Callable[[tuple[Any, ...]], bool] = lambda coef: True,
    stopped: Callable[[], bool] = lambda: False,
    on_improvement: Callable[[Any, tuple[Any, ...]], Any] = lambda loss, coef: None,
) -> tuple[Any, list[tuple[Any, ...]], bool]:
    """Return the least loss, the models through rows that reach it, and whether all were tried.

    Each row is ``[a | y]`` over a field with this ``zero``; a residual r costs ``weight * size(r)``.
    """
    least: Any = None
    best: dict[tuple[Any, ...], None] = {}
    for coef in models_through_rows(rows, zero):
        if stopped():
            return least, list(best), False
        if coef is None or coef in best or not allowed(coef):
            continue
        loss: Any = 0
        for row, weight in zip(rows, weights, strict=True):
            residual = row[-1]
            for entry, factor in zip(row, coef, strict=False):
                residual = residual - entry * factor
            if residual and weight:
                loss = combine(loss, weight * size(residual))
                if least is not None and loss > least:
                    break
        else:
            if least is None or loss < least:
                least, best = loss, {}
                on_improvement(loss, coef)
            best[coef] = None
    return least, list(best), True
