"""Exact, provably optimal regression under p-adic loss."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from padicfit.arithmetic.display import digits as digits
    from padicfit.arithmetic.display import expansion as expansion
    from padicfit.arithmetic.valuation import distance as distance
    from padicfit.arithmetic.valuation import norm as norm
    from padicfit.arithmetic.valuation import valuation as valuation
    from padicfit.estimators.linear import PadicLinearRegression as PadicLinearRegression

__version__ = "0.1.0"

# Names load on first use, so that the command line pays only for what it runs.
_HOMES = {
    "valuation": "arithmetic.valuation",
    "norm": "arithmetic.valuation",
    "distance": "arithmetic.valuation",
    "digits": "arithmetic.display",
    "expansion": "arithmetic.display",
    "PadicLinearRegression": "estimators.linear",
    "PadicPolynomialRegression": "estimators.polynomial",
    "MahlerRegression": "estimators.mahler",
    "VanDerPutRegression": "estimators.van_der_put",
    "TaxonomyRegressor": "estimators.taxonomy",
    "Inflector": "estimators.inflector",
    "Taxonomy": "taxonomy.tree",
    "NeighboursRegression": "estimators.neighbours",
    "encode_word": "inflection.codec",
    "decode_word": "inflection.codec",
    "feature_importance": "models.importance",
    "descend": "theory.hyperplanes",
    "large_prime": "theory.hyperplanes",
    "approximate": "theory.approximation",
    "check_residual": "theory.approximation",
    "Polynomial": "theory.polynomials",
    "fit_ultrametric": "theory.fields",
    "RationalFunction": "theory.fields",
    "degree_valuation": "theory.fields",
    "mahler_basis": "mahler",
    "mahler_coefficients": "mahler",
    "interleave": "mahler",
    "deinterleave": "mahler",
    "mahler_approximation": "mahler",
    "mahler_interpolant": "mahler",
    "save": "io.model_file",
    "load": "io.model_file",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'padicfit' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"padicfit.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
