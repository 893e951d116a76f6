"""Limits of size and nesting. Past them, input is refused before any work is done."""

import os

MAX_DIGITS = 1_000_000  # characters in one number
MAX_EXPONENT = 10_000  # as in 1e-300
MAX_ROWS = 100_000_000
MAX_COLUMNS = 100_000
MAX_SPARSE_COLUMNS = 2**22
MAX_TABLE_CELLS = 500_000_000
MAX_MISSING_CELLS = 50_000_000  # left off the ends of a table's rows
MAX_FILE_BYTES = 4_000_000_000  # of a table or a model, and of a workbook when unpacked
MAX_DENSE_CELLS = 500_000_000  # of a design matrix
MAX_DEPTH = 10_000  # levels of a taxonomy
MAX_DEGREE = 10_000  # of a polynomial
MAX_POLYNOMIAL_NESTING = 100  # brackets and powers in the text of a polynomial
MAX_POLYNOMIAL_BITS = 2**28  # computed while expanding that text
MAX_PRECISION = 100_000  # p-adic digits
MAX_PRIME_BITS = 4096
OBJECT_BYTES = 40  # a pointer and the header of an ``int``


def check_limit(what: str, size: int, limit: int) -> None:
    """Refuse a size above its limit."""
    if size > limit:
        shown = f"{size:,}" if size < 10**30 else "over 10**30"
        raise ValueError(f"{what} is {shown}, above the limit of {limit:,}")


def check_memory(what: str, size: int) -> None:
    """Refuse a matrix of this many bytes if it is above the stated limit, or too large for this machine."""
    limit = 8 * MAX_DENSE_CELLS
    if hasattr(os, "sysconf"):  # A solver holds about three copies of the matrix.
        limit = min(limit, os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 3)
    if size > limit:
        raise ValueError(
            f"{what} needs about {size // 10**6:,} MB of memory, above the limit of {limit // 10**6:,} MB; "
            "use a lower degree, fewer rows or a smaller precision"
        )
