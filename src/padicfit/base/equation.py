"""A model that is a sum of terms, written out."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from padicfit.arithmetic.display import short_text
from padicfit.arithmetic.exact import Exact


def equations(fit: Any, target: str | Sequence[str]) -> list[str]:
    """Write a ``CoefficientFit`` as one equation for each target, with long numbers shortened."""
    rows, names, order = np.atleast_2d(fit.coef_), fit.term_names(), fit.written_order()
    if isinstance(target, str):
        target = [f"{target}{k}" for k in range(len(rows))] if len(rows) > 1 else [target]
    if len(target) != len(rows):
        raise ValueError(f"the model has {len(rows)} targets, but {len(target)} names were given")
    terms = fit.term_powers()
    names = [*(names[k] if terms[k] else "" for k in order), ""]
    sums = (_sum_text([*row[order], fit.intercept_], names, fit.p) for row in rows)
    return [f"{name} = {text}" for name, text in zip(target, sums, strict=True)]


def _sum_text(coef: Sequence[Exact], names: Sequence[str], p: int) -> str:
    """Write ``sum(coef * names)``; the empty name marks a constant."""
    text = ""
    for value, name in zip(coef, names, strict=True):
        if value:
            shown = short_text(value, p)
            size = shown.removeprefix("-")
            term = size if not name else name if size == "1" else f"{size}*{name}"
            text += (" - " if text else "-") + term if size != shown else (" + " if text else "") + term
    return text or "0"
