"""Refuse, before any of it is allocated, a job that cannot fit in memory."""

import os
import sys

from padicfit.limits import MAX_DENSE_CELLS

OBJECT_BYTES = 40  # A pointer and the header of an ``int``.
_COPIES = 3  # A solver holds the matrix and working copies of it.


def check_memory(what: str, size: int) -> None:
    """Refuse a matrix of this many bytes if it is above the stated limit, or too large for this machine."""
    limit = min(8 * MAX_DENSE_CELLS, _available() // _COPIES)
    if size > limit:
        raise ValueError(
            f"{what} needs about {size // 10**6:,} MB of memory, above the limit of {limit // 10**6:,} MB; "
            "use a lower degree, fewer rows or a smaller precision"
        )


def _available() -> int:
    if sys.platform == "win32":
        return sys.maxsize
    import resource

    cap = resource.getrlimit(resource.RLIMIT_AS)[0]
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return physical if cap == resource.RLIM_INFINITY else min(cap, physical)
