"""Moved to ``series``."""

from padicfit.mahler.series import mahler_interpolant as mahler_interpolant
