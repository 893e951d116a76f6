"""A model that is a sum of terms, written out as text or as LaTeX."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import starmap
from typing import TYPE_CHECKING

import numpy as np

from padicfit.arithmetic.display import LONG, known_part, short_text
from padicfit.arithmetic.exact import number_text
from padicfit.base.chance import decimal_text
from padicfit.base.report import loss_text, proof_text

if TYPE_CHECKING:
    from padicfit.base.coefficients import CoefficientFit

MOST_TERMS = 40  # In a notebook.
_LINE_TERMS = 5

# These are set outside \text, within which MathJax and KaTeX escape differently.
_SYMBOLS = {c: f"\\{c}" for c in "#$%&_{}"} | {"<": "<", ">": ">"}
_SYMBOLS |= {"\\": r"\backslash", "^": r"\hat{\ }", "~": r"\sim"}


def equations(fit: "CoefficientFit", target: str | Sequence[str], decimals: bool = False) -> list[str]:
    """Write one equation for each target, in ``decimals`` or with long numbers shortened."""
    modulus = "" if fit.options.precision is None else f" (mod {fit.p}^{fit.options.precision})"
    sums = _sums(fit, fit.term_names(), "*", str, decimals)
    return [f"{y} = {' '.join(terms)}{modulus}" for y, terms in zip(_targets(fit, target), sums, strict=True)]


def latex(fit: "CoefficientFit") -> str:
    """Write the model as displayed mathematics, with its loss and proof."""
    variables, times, lines = list(map(_latex_name, fit.variable_names())), r" \cdot ", []
    modulus = "" if fit.options.precision is None else rf" \pmod{{{fit.p}^{{{fit.options.precision}}}}}"

    def power(j: int, degree: int) -> str:
        if fit.binomial:
            return rf"\binom{{{variables[j]}}}{{{degree}}}"
        return f"{{{variables[j]}}}^{{{degree}}}" if degree > 1 else f"{{{variables[j]}}}"

    names = [times.join(starmap(power, term.items())) for term in fit.term_powers()]
    targets = map(_latex_name, _targets(fit, fit.target_names or "y"))
    for target, terms in zip(targets, _sums(fit, names, times, _latex_number), strict=True):
        if (more := len(terms) - MOST_TERMS) > 0:
            terms[MOST_TERMS:] = [rf"+ \cdots \text{{ ({more:,} more)}}"]
        rows = (" ".join(terms[k : k + _LINE_TERMS]) for k in range(0, len(terms), _LINE_TERMS))
        lines.append(f"{target} &= " + r" \\ &\quad ".join(rows) + modulus)
    text = number_text(fit.loss_)
    loss = _latex_number(text) if len(text) <= LONG else rf"\text{{{loss_text(fit.loss_)}}}"
    lines.append(rf"\text{{loss}} &= {loss}, \quad \text{{{proof_text(fit.certificate)}}}")
    return r"$$\begin{aligned} " + r" \\ ".join(lines) + r" \end{aligned}$$"


def _targets(fit: "CoefficientFit", target: str | Sequence[str]) -> Sequence[str]:
    count = fit.target_count
    if isinstance(target, str):
        return [f"{target}{k}" for k in range(count)] if count > 1 else [target]
    if len(target) != count:
        raise ValueError(f"the model has {count} targets, but {len(target)} names were given")
    return target


def _sums(
    fit: "CoefficientFit", names: list[str], times: str, number: Callable[[str], str], decimals: bool = False
) -> Iterator[list[str]]:
    """Yield for each target the terms not known to be 0. Each but the first starts with its sign."""
    p, powers, precision, digits = fit.p, [*fit.term_powers(), {}], fit.options.precision, fit.known_digits
    order = sorted(range(len(powers)), key=lambda k: 0 if fit.binomial else -sum(powers[k].values()))
    for target, row in enumerate(np.atleast_2d(fit.coef_)):
        values, terms = [*row, fit.intercept_], []
        for k in order:
            known = precision if digits is None else int(digits[target, k])
            # Where no digit is known, the fit's own choice is more use than none.
            value = values[k] if precision is None else known_part(values[k], p ** (known or precision))
            factor = decimal_text(value) if decimals else short_text(value, p)
            if known != precision:
                factor = f"({factor} + O({p}^{known}))" if value else f"O({p}^{known})"
            if powers[k] and factor in ("1", "-1") and not names[k].startswith("-"):
                terms.append(factor.removesuffix("1") + names[k])
            elif factor != "0":
                terms.append(number(factor) + times + names[k] if powers[k] else number(factor))
        yield (terms[:1] or ["0"]) + [f"- {t[1:]}" if t.startswith("-") else f"+ {t}" for t in terms[1:]]


def _latex_name(name: str) -> str:
    """Keep a column's name as text, whatever it holds. A letter, with any index, is a variable."""
    if match := re.fullmatch("([A-Za-z])([0-9]*)", name):
        return f"{match[1]}_{{{match[2]}}}" if match[2] else name
    pieces = re.split(f"([{re.escape(''.join(_SYMBOLS))}])", " ".join(name.split()))
    return "".join(f"{{{_SYMBOLS[one]}}}" if one in _SYMBOLS else rf"\text{{{one}}}" for one in pieces if one)


def _latex_number(text: str) -> str:
    text = re.sub(r"^\((.*)\)$", r"\\left(\1\\right)", re.sub(r"\^(-?[0-9]+)", r"^{\1}", text))
    text = text.replace("*", r" \cdot ").replace(" norm ", r"\text{ norm }")
    return re.sub("([0-9]+)/([0-9]+)", r"\\frac{\1}{\2}", text)
