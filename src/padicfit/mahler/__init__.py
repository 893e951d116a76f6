"""The parts of the Mahler paper (Zubarev, arXiv 2503.23488), each callable by itself."""

from padicfit.mahler.basis import mahler_basis
from padicfit.mahler.interleaving import deinterleave, interleave, spread
from padicfit.mahler.interpolant import mahler_interpolant
from padicfit.mahler.series import mahler_approximation, mahler_coefficients

__all__ = [
    "deinterleave",
    "interleave",
    "mahler_approximation",
    "mahler_basis",
    "mahler_coefficients",
    "mahler_interpolant",
    "spread",
]
