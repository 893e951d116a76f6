"""The one way in which kernels are compiled. Only modules of kernels import this, and with it Numba."""

from collections.abc import Callable
from typing import Any

from numba import njit


def kernel(function: Callable[..., Any], **options: Any) -> Any:
    """Compile a serial function that releases the GIL, cached on disk if some folder is writable."""
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        return njit(cache=True, **options)(function)
    except RuntimeError:  # Numba found no folder for its cache.
        return njit(**options)(function)


def lean_kernel(function: Callable[..., Any]) -> Any:
    """Compile a kernel that allocates nothing. Without reference counts it compiles and slices faster."""
    return kernel(function, _nrt=False)
