"""A model that is a sum of terms, written out as text or as LaTeX."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from padicfit.arithmetic.display import LONG, decimal_text, known_part, short_text
from padicfit.arithmetic.exact import number_text
from padicfit.base.report import loss_text, proof_text

if TYPE_CHECKING:
    from padicfit.base.coefficients import CoefficientFit

MOST_TERMS = 40  # In a notebook.
_LINE_TERMS = 5

# These turn the text of an equation into LaTeX. There, @j stands for the name of variable j.
_NOTATION = {
    r"\^(-?[0-9]+)": r"^{\1}",
    r"([0-9]+)/([0-9]+)": r"\\frac{\1}{\2}",
    r"C\((@[0-9]+),([0-9]+)\)": r"\\binom{\1}{\2}",
    r"\(mod (\S+)\)": r"\\pmod{\1}",
    r"\*": r" \\cdot ",
    " norm ": r"\\text{ norm }",
}
# These are set outside \text, within which MathJax and KaTeX escape differently.
_SYMBOLS = {c: f"\\{c}" for c in "#$%&_{}"} | {"<": "<", ">": ">"}
_SYMBOLS |= {"\\": r"\backslash", "^": r"\hat{\ }", "~": r"\sim"}


def term_name(powers: dict[int, int], variables: Sequence[str], binomial: bool) -> str:
    """Write a product of the variables' powers, or of their binomials."""
    if binomial:
        return "*".join(f"C({variables[j]},{k})" for j, k in powers.items()) or "1"
    return "*".join(f"{variables[j]}^{k}" if k > 1 else variables[j] for j, k in powers.items())


def equations(fit: "CoefficientFit", target: str | Sequence[str], decimals: bool = False) -> list[str]:
    """Write one equation for each target, in ``decimals`` or with long numbers shortened."""
    names = enumerate(_targets(fit, target))
    return [f"{name} = {' '.join(_terms(fit, k, fit.variable_names(), decimals))}" for k, name in names]


def latex(fit: "CoefficientFit") -> str:
    """Write the model as displayed mathematics, with its loss and proof."""
    variables = fit.variable_names()

    def typeset(text: str) -> str:
        for pattern, replacement in _NOTATION.items():
            text = re.sub(pattern, replacement, text)
        return re.sub("@([0-9]+)", lambda match: f"{{{_latex_name(variables[int(match[1])])}}}", text)

    lines = []
    for k, target in enumerate(_targets(fit, fit.target_names or "y")):
        terms = _terms(fit, k, [f"@{j}" for j in range(len(variables))])
        if len(terms) > MOST_TERMS + 1:  # The last stays, since it carries any modulus.
            terms[MOST_TERMS:-1] = [r"+ \cdots"]
        rows = (" ".join(terms[start : start + _LINE_TERMS]) for start in range(0, len(terms), _LINE_TERMS))
        lines.append(f"{_latex_name(target)} &= " + typeset(r" \\ &\quad ".join(rows)))
    text = number_text(fit.loss_)
    loss = typeset(text) if len(text) <= LONG else rf"\text{{{loss_text(fit.loss_)}}}"
    lines.append(rf"\text{{loss}} &= {loss}, \quad \text{{{proof_text(fit.certificate)}}}")
    return r"$$\begin{aligned} " + r" \\ ".join(lines) + r" \end{aligned}$$"


def _targets(fit: "CoefficientFit", target: str | Sequence[str]) -> Sequence[str]:
    count = fit.target_count
    if isinstance(target, str):
        return [f"{target}{k}" for k in range(count)] if count > 1 else [target]
    if len(target) != count:
        raise ValueError(f"the model has {count} targets, but {len(target)} names were given")
    return target


def _terms(fit: "CoefficientFit", target: int, variables: list[str], decimals: bool = False) -> list[str]:
    """Write one target's terms, unless they are known to be 0. Each but the first starts with its sign."""
    p, precision = fit.p, fit.options.precision
    powers = [*fit.term_powers(), {}]
    values = [*np.atleast_2d(fit.coef_)[target], fit.intercept_]
    terms = []
    for k in sorted(range(len(powers)), key=lambda k: 0 if fit.binomial else -sum(powers[k].values())):
        known = precision if fit.known_digits is None else int(fit.known_digits[target, k])
        # Where no digit is known, the fit's own choice is more use than none.
        value = values[k] if precision is None else known_part(values[k], p ** (known or precision))
        factor = decimal_text(value) if decimals else short_text(value, p)
        if known != precision:
            factor = f"({factor} + O({p}^{known}))" if value else f"O({p}^{known})"
        name = term_name(powers[k], variables, fit.binomial)
        if powers[k] and factor in ("1", "-1") and not name.startswith("-"):
            terms.append(factor.removesuffix("1") + name)
        elif factor != "0":
            terms.append(f"{factor}*{name}" if powers[k] else factor)
    terms = (terms[:1] or ["0"]) + [f"- {t[1:]}" if t.startswith("-") else f"+ {t}" for t in terms[1:]]
    if precision is not None:
        terms[-1] += f" (mod {p}^{precision})"
    return terms


def _latex_name(name: str) -> str:
    """Keep a column's name as text, whatever it holds. A letter, with any index, is a variable."""
    if match := re.fullmatch("([A-Za-z])([0-9]*)", name):
        return f"{match[1]}_{{{match[2]}}}" if match[2] else name
    pieces = re.split(f"([{re.escape(''.join(_SYMBOLS))}])", " ".join(name.split()))
    return "".join(f"{{{_SYMBOLS[one]}}}" if one in _SYMBOLS else rf"\text{{{one}}}" for one in pieces if one)
