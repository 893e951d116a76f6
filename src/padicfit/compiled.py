"""The one way in which kernels are compiled. Only modules of kernels import this, and with it Numba.

Whatever Numba does not document is used here and nowhere else, which is why its version is capped.
"""

import hashlib
import inspect
import os
import pickle
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Any, TypeVar

from llvmlite import ir
from numba import njit, types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime import rtsys
from numba.extending import intrinsic, register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}  # A wrapper for C doubles the code to compile.
_COMPILED_MODULES = {__name__}

if hasattr(os, "register_at_fork"):  # A child would wait for ever on the lock of a thread that it lacks.
    _release = global_compiler_lock.release
    os.register_at_fork(
        before=global_compiler_lock.acquire, after_in_parent=_release, after_in_child=_release
    )


def helper(function: Function) -> Function:
    """Let kernels call a function that allocates nothing. For other callers it stays plain Python."""
    _COMPILED_MODULES.add(function.__module__)
    return register_jitable(**_OPTIONS, _nrt=False)(function)


def instruction(function: Callable[..., Any]) -> Any:
    """Let kernels call a function that returns a signature and a generator of LLVM code."""
    _COMPILED_MODULES.add(function.__module__)
    return intrinsic(function)


def kernel(function: Callable[..., Any], **options: Any) -> Any:
    """Compile a serial function that releases the GIL, cached on disk if some folder is writable."""
    _COMPILED_MODULES.add(function.__module__)
    options |= _OPTIONS | {"nogil": True}
    try:
        dispatcher: Any = njit(cache=True, **options)(function)
        dispatcher._cache._cache_file._source_stamp = _stamp(function.__module__)
        dispatcher._cache.load_overload = partial(_load, dispatcher._cache)
    except (RuntimeError, OSError):  # There is no folder for a cache, or no source to check it against.
        dispatcher = njit(**options)(function)
    dispatcher.compile = partial(_compile, dispatcher)
    return dispatcher


def lean_kernel(function: Callable[..., Any]) -> Any:
    """Compile a kernel that allocates nothing. Without reference counts it compiles and slices faster."""
    return kernel(function, _nrt=False)


@cache
def _stamp(name: str) -> bytes:
    """Hash a module and those whose compiled code it imports. Numba alone would miss a change in them."""
    module = sys.modules[name]
    others = {getattr(value, "__module__", name) for value in vars(module).values() if callable(value)}
    stamps = [_stamp(other) for other in sorted(others - {name}) if other in _COMPILED_MODULES]
    return hashlib.sha256(b"".join([inspect.getsource(module).encode(), *stamps])).digest()


def _compile(dispatcher: Any, signature: Any) -> Any:
    """Load or compile a kernel, away from the main thread, where LLVM's callbacks would swallow Ctrl-C."""
    if threading.current_thread() is threading.main_thread() and not global_compiler_lock.is_locked():
        pool = ThreadPoolExecutor(1, "padicfit-compiler")
        compiling = pool.submit(_compile, dispatcher, signature)
        pool.shutdown(wait=False)
        return compiling.result()
    return type(dispatcher).compile(dispatcher, signature)


def _load(files: Any, signature: Any, context: Any) -> Any:
    """Load a kernel, or return None. Numba would first spend 0.3 s on what only compiling needs."""
    rtsys.initialize(context)
    with files._guard_against_spurious_io_errors():
        try:
            return files._load_overload(signature, context)
        except (EOFError, pickle.UnpicklingError):  # A file is truncated.
            files.flush()


@instruction
def count_ones(typing_context: Any, word: Any) -> Any:
    """Count the bits that are set in a word."""
    return word(word), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


@instruction
def trailing_zeros(typing_context: Any, word: Any) -> Any:
    """Count the bits below the lowest one that is set, in a word that is not 0."""
    defined = ir.Constant(ir.IntType(1), 0)
    return word(word), lambda context, builder, signature, arguments: builder.cttz(arguments[0], defined)


@instruction
def high_word(typing_context: Any, a: Any, b: Any) -> Any:
    """Return the upper half of the 128-bit product of two signed words."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        wide = ir.IntType(128)
        product = builder.mul(*(builder.sext(argument, wide) for argument in arguments))
        return builder.trunc(builder.ashr(product, wide(64)), ir.IntType(64))

    return types.int64(types.int64, types.int64), generate
