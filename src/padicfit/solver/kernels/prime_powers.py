"""The arithmetic of ``modular`` needs only a small or odd modulus, so it serves powers of p too."""

from padicfit.solver.kernels.modular import SMALL, Modulus, field_of


def word_modulus(size: int) -> Modulus:
    """Prepare a prime power below ``WORD``. Kernels must reduce by a power of 2 with a mask instead."""
    return field_of(size).modulus if size >= SMALL and size % 2 else (size, 2**32 // size, 0)
