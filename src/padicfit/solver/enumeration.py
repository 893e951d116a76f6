"""The linear paper's algorithm (section 6.1): try the model through every set of d independent rows.

It works over any ultrametric field (Remark 2): the entries need only field arithmetic, and the caller
gives the size of a residual.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from padicfit.linalg.echelon import Echelon, Row, back_substituted, extended

ROWS_PER_CHECK = 32


def models_through_rows(rows: Sequence[Row], zero: Any) -> Iterator[tuple[Any, ...] | None]:
    """Yield the model through each largest independent set of rows ``[a | y]``.

    ``None`` marks every other step, so that the caller can watch the clock.
    """
    width = len(rows[0]) - 1
    rank: int | None = None  # The first set takes every independent row, and so shows it.
    stack: list[tuple[int, Echelon]] = [(0, [])]
    while stack:
        index, echelon = stack.pop()
        if len(echelon) in (rank, width) or (rank is None and index == len(rows)):
            rank = len(echelon)
            yield back_substituted(echelon, width, zero)
        elif len(rows) - index >= (rank or 0) - len(echelon):
            stack.append((index + 1, echelon))
            if grown := extended(echelon, rows[index], width):
                stack.append((index + 1, grown))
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
        for index, (row, weight) in enumerate(zip(rows, weights, strict=True), 1):
            if not index % ROWS_PER_CHECK and stopped():
                return least, list(best), False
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
