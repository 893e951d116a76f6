import re
import sys
from fractions import Fraction

import pandas as pd
import pytest
import sympy

from padicfit import (
    MahlerRegression,
    PadicLinearRegression,
    PadicPolynomialRegression,
    interleave,
    load,
    save,
)

X = [[a, b] for a in range(-2, 3) for b in range(3)]
Y = [Fraction(a * a, 5) - a * b + 7 for a, b in X]


def formula(model):
    bundle = model._repr_mimebundle_(include=None, exclude=None)
    assert set(bundle) == {"text/plain", "text/latex"} and model._repr_html_() is None
    return bundle["text/latex"]


def test_a_notebook_shows_the_equation_with_its_loss_and_proof(tmp_path):
    model = PadicPolynomialRegression(3, degree=2).fit(X, [Y[0] + 3, *Y[1:]])
    assert formula(model) == (
        r"$$\begin{aligned} y &= \frac{1}{5} \cdot {x_{0}}^{2} - {x_{0}} \cdot {x_{1}} + 7 \\ "
        r"\text{loss} &= \frac{1}{3}, \quad \text{proven optimal} \end{aligned}$$"
    )
    save(model, tmp_path / "model.json")
    assert formula(load(tmp_path / "model.json")) == formula(model)
    assert "<div" in PadicLinearRegression()._repr_html_()


def test_a_notebook_shows_what_is_known():
    series = MahlerRegression(3, degree=1, precision=4).fit([[0], [9]], [0, 18])
    assert r"(2 + O(3^{2})) \cdot \binom{{x_{0}}}{1} \pmod{3^{4}}" in formula(series)
    with pytest.warns(match="not proven"):
        walked = PadicLinearRegression(3, precision=9, solver="walk", beta=[1]).fit(X, Y)
    assert r"\text{unproven: the least loss is at least 0}" in formula(walked)
    huge = PadicLinearRegression(7).fit([[0], [7**6000], [0]], [0, 1, 7**6000])
    assert len(formula(huge)) < 300 and "7^{-6000}" in formula(huge)


@pytest.mark.parametrize("name", ["unit_price", "$ & 50%", r"}\href{a}{b", "<b>x</b>", "a^2~#\n\nb", "größe"])
def test_a_name_stays_text(name):
    model = PadicLinearRegression(3).fit(pd.DataFrame({name: [0, 1]}), [0, 2])
    shown = re.search(r"2 \\cdot \{(.*)\} \\\\", formula(model))[1]
    piece = r"\\text\{([^\\{}$%&#_^~<>\n]+)\}|\{\\?([#$%&_{}<>])\}|\{\\(backslash|sim|hat\{\\ \})\}"
    assert re.fullmatch(f"(?:{piece})+", shown)
    symbols = {"backslash": "\\", "sim": "~", r"hat{\ }": "^", "": ""}
    assert "".join(a + b + symbols[c] for a, b, c in re.findall(piece, shown)) == " ".join(name.split())
    assert model.to_sympy() == 2 * sympy.Symbol(name)


@pytest.mark.parametrize(
    "model",
    [
        PadicLinearRegression(3),
        PadicPolynomialRegression(3, degree=2),
        MahlerRegression(3, degree=2, basis="tensor"),
        MahlerRegression(3, degree=2),
    ],
)
def test_the_sympy_expression_predicts_as_the_model_does(model):
    expression = model.fit(X, Y).to_sympy()
    assert not expression.atoms(sympy.Float)
    for a, b in [(10, 4), (-3, Fraction(1, 2))]:
        value = expression.subs({"x0": a, "x1": b, "z": interleave([a, b], 3)})
        assert value == model.predict([[a, b]])[0]


def test_several_targets_give_a_list_of_expressions(monkeypatch):
    model = MahlerRegression(3, degree=2).fit([[0], [1], [2]], [[0, 1], [1, 1], [4, 1]])
    assert [sympy.expand_func(one).expand() for one in model.to_sympy()] == [sympy.Symbol("x0") ** 2, 1]
    monkeypatch.setitem(sys.modules, "sympy", None)
    with pytest.raises(ImportError, match="pip install sympy"):
        model.to_sympy()
