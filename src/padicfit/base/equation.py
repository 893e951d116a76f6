"""A model that is a sum of terms, written out as text or as LaTeX."""

import re
from collections.abc import Iterator, Sequence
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
    names, precision, lines = fit.term_names(), fit.options.precision, []
    modulus = "" if precision is None else f" (mod {fit.p}^{precision})"
    for name, terms in zip(_targets(fit, target), _terms(fit, decimals), strict=True):
        parts = [factor if k is None else _product(factor, "*", names[k]) for factor, k in terms]
        lines.append(f"{name} = {' '.join(_signed(parts))}{modulus}")
    return lines


def latex(fit: "CoefficientFit") -> str:
    """Write the model as displayed mathematics, with its loss and proof."""
    p, powers, variables = fit.p, fit.term_powers(), [_latex_name(name) for name in fit.variable_names()]

    def term(factor: str, position: int | None) -> str:
        if position is None:
            return _latex_number(factor)
        parts = (_latex_power(variables[j], k, fit.binomial) for j, k in powers[position].items())
        return _product(_latex_number(factor), r" \cdot ", r" \cdot ".join(parts))

    lines = []
    for name, terms in zip(_targets(fit, fit.target_names or "y"), _terms(fit, False), strict=True):
        parts = _signed([term(*one) for one in terms[:MOST_TERMS]])
        if (more := len(terms) - MOST_TERMS) > 0:
            parts.append(rf"+ \cdots \text{{ ({more:,} more)}}")
        rows = (" ".join(parts[k : k + _LINE_TERMS]) for k in range(0, len(parts), _LINE_TERMS))
        modulus = "" if fit.options.precision is None else rf" \pmod{{{p}^{{{fit.options.precision}}}}}"
        lines.append(f"{_latex_name(name)} &= " + r" \\ &\quad ".join(rows) + modulus)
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


def _terms(fit: "CoefficientFit", decimals: bool) -> Iterator[list[tuple[str, int | None]]]:
    """Yield for each target the coefficients not known to be 0, with their terms. A constant has none."""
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
            if factor != "0":
                terms.append((factor, k if powers[k] else None))
        yield terms


def _product(factor: str, times: str, name: str) -> str:
    is_unit = factor in ("1", "-1") and not name.startswith("-")
    return factor.removesuffix("1") + name if is_unit else factor + times + name


def _signed(terms: list[str]) -> list[str]:
    """Put a sign and a space before each term but the first."""
    return (terms[:1] or ["0"]) + [f"- {t[1:]}" if t.startswith("-") else f"+ {t}" for t in terms[1:]]


def _latex_name(name: str) -> str:
    """Keep a column's name as text, whatever it holds. A letter, with any index, is a variable."""
    if match := re.fullmatch("([A-Za-z])([0-9]*)", name):
        return f"{match[1]}_{{{match[2]}}}" if match[2] else name
    pieces = re.split(f"([{re.escape(''.join(_SYMBOLS))}])", " ".join(name.split()))
    return "".join(f"{{{_SYMBOLS[one]}}}" if one in _SYMBOLS else rf"\text{{{one}}}" for one in pieces if one)


def _latex_power(variable: str, degree: int, binomial: bool) -> str:
    if binomial:
        return rf"\binom{{{variable}}}{{{degree}}}"
    return f"{{{variable}}}^{{{degree}}}" if degree > 1 else f"{{{variable}}}"


def _latex_number(text: str) -> str:
    text = re.sub(r"^\((.*)\)$", r"\\left(\1\\right)", re.sub(r"\^(-?[0-9]+)", r"^{\1}", text))
    text = text.replace("*", r" \cdot ").replace(" norm ", r"\text{ norm }")
    return re.sub("([0-9]+)/([0-9]+)", r"\\frac{\1}{\2}", text)
