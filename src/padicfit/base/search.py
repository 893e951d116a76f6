"""Moved to ``coefficients``."""

from padicfit.base.coefficients import SearchOptions as SearchOptions
from padicfit.base.options import Options


def depends_on_prime(options: Options) -> bool:
    """Tell whether the prime matters."""
    return options.needs_prime
