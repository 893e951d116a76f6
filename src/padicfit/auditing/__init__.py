"""Find the formulas that a table obeys, and the cells that break them."""

from padicfit.auditing.fit import audit

__all__ = ["audit"]
