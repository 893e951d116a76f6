"""The parts of the Mahler paper (Zubarev, arXiv 2503.23488), each callable by itself."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from padicfit.mahler.approximation import mahler_approximation as mahler_approximation
    from padicfit.mahler.basis import mahler_basis as mahler_basis
    from padicfit.mahler.interleaving import deinterleave as deinterleave
    from padicfit.mahler.interleaving import interleave as interleave
    from padicfit.mahler.interleaving import spread as spread
    from padicfit.mahler.interpolant import mahler_interpolant as mahler_interpolant
    from padicfit.mahler.series import mahler_coefficients as mahler_coefficients

# Names load on first use, since a fit needs few of them.
_HOMES = dict.fromkeys(["deinterleave", "interleave", "spread"], "interleaving") | {
    "mahler_approximation": "approximation",
    "mahler_basis": "basis",
    "mahler_coefficients": "series",
    "mahler_interpolant": "interpolant",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'padicfit.mahler' has no attribute {name!r}")
    return getattr(import_module(f"padicfit.mahler.{_HOMES[name]}"), name)
