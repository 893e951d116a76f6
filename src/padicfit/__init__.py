"""Exact, provably optimal regression under p-adic loss."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from padicfit.arithmetic.display import digits as digits
    from padicfit.arithmetic.display import expansion as expansion
    from padicfit.arithmetic.valuation import distance as distance
    from padicfit.arithmetic.valuation import norm as norm
    from padicfit.arithmetic.valuation import valuation as valuation
    from padicfit.auditing import audit as audit
    from padicfit.base.model_file import load as load
    from padicfit.base.model_file import save as save
    from padicfit.classifier.estimator import TaxonomyClassifier as TaxonomyClassifier
    from padicfit.inflection.codec import decode_word as decode_word
    from padicfit.inflection.codec import encode_word as encode_word
    from padicfit.inflection.estimator import Inflector as Inflector
    from padicfit.kmedoids.estimator import PadicKMedoids as PadicKMedoids
    from padicfit.label_rules.estimator import TaxonomyRegressor as TaxonomyRegressor
    from padicfit.linear.estimator import NeighboursRegression as NeighboursRegression
    from padicfit.linear.estimator import PadicLinearRegression as PadicLinearRegression
    from padicfit.linear.estimator import PadicPolynomialRegression as PadicPolynomialRegression
    from padicfit.linear.importance import feature_importance as feature_importance
    from padicfit.linear.path import alpha_path as alpha_path
    from padicfit.mahler import deinterleave as deinterleave
    from padicfit.mahler import interleave as interleave
    from padicfit.mahler import mahler_approximation as mahler_approximation
    from padicfit.mahler import mahler_basis as mahler_basis
    from padicfit.mahler import mahler_coefficients as mahler_coefficients
    from padicfit.mahler import mahler_interpolant as mahler_interpolant
    from padicfit.mahler.estimator import MahlerRegression as MahlerRegression
    from padicfit.taxonomy.tree import Taxonomy as Taxonomy
    from padicfit.theory.approximation import approximate as approximate
    from padicfit.theory.approximation import check_residual as check_residual
    from padicfit.theory.fields import RationalFunction as RationalFunction
    from padicfit.theory.fields import degree_valuation as degree_valuation
    from padicfit.theory.fields import fit_ultrametric as fit_ultrametric
    from padicfit.theory.hyperplanes import descend as descend
    from padicfit.theory.hyperplanes import large_prime as large_prime
    from padicfit.theory.polynomials import Polynomial as Polynomial
    from padicfit.theory.step_law import step_law as step_law
    from padicfit.van_der_put.estimator import VanDerPutRegression as VanDerPutRegression
    from padicfit.verifier import verify as verify

__version__ = "0.3.0"

# Names load on first use, so that the command line pays only for what it runs.
_HOMES = {
    "valuation": "arithmetic.valuation",
    "norm": "arithmetic.valuation",
    "distance": "arithmetic.valuation",
    "digits": "arithmetic.display",
    "expansion": "arithmetic.display",
    "PadicLinearRegression": "linear.estimator",
    "PadicPolynomialRegression": "linear.estimator",
    "MahlerRegression": "mahler.estimator",
    "VanDerPutRegression": "van_der_put.estimator",
    "TaxonomyRegressor": "label_rules.estimator",
    "Inflector": "inflection.estimator",
    "Taxonomy": "taxonomy.tree",
    "NeighboursRegression": "linear.estimator",
    "encode_word": "inflection.codec",
    "decode_word": "inflection.codec",
    "feature_importance": "linear.importance",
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
    "save": "base.model_file",
    "load": "base.model_file",
    "step_law": "theory.step_law",
    "TaxonomyClassifier": "classifier.estimator",
    "PadicKMedoids": "kmedoids.estimator",
    "alpha_path": "linear.path",
    "audit": "auditing",
    "verify": "verifier",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'padicfit' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"padicfit.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
