"""The one way in which kernels are compiled. Only modules of kernels import this, and with it Numba.

Compiling takes seconds, which an easy fit would not repay. So a kernel or a helper may have a *plain* form,
in NumPy, which gives the same results and counts the same work. Whatever Numba does not document is used
here and nowhere else, which is why its version is capped.
"""

import hashlib
import inspect
import os
import pickle
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, cached_property, partial, update_wrapper, wraps
from time import thread_time
from types import ModuleType
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, njit, typeof, types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.event import trigger_event
from numba.core.runtime import rtsys
from numba.extending import intrinsic, overload

Untyped = Any  # Numba declares no types for its dispatchers, caches and contexts.
Function = Callable[..., Untyped]
Typed = tuple[object, Function]  # A signature, and a generator of LLVM code for it.

LEAN = {"_nrt": False}  # The options of a kernel that allocates nothing.
PLAIN_WORK = 1e7  # A call with more work than this is compiled at once.
PLAIN_SECONDS = 1.5  # So is any call, once the plain forms have taken this long.
_IS_DISABLED = vars(config)["DISABLE_JIT"]
_OPTIONS: Untyped = {"error_model": "numpy", "no_cfunc_wrapper": True}  # A wrapper for C doubles the code.
instruction: Callable[[Function], Function] = intrinsic  # For a function of its arguments' types.

if hasattr(os, "register_at_fork"):  # A child would wait for ever on the lock of a thread that it lacks.
    _lock = global_compiler_lock
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


class Kernel:
    """Serial loops that release the GIL, cached on disk if some folder is writable."""

    plain_seconds = 0.0  # The time that all plain forms have taken.

    def __init__(self, loops: Function, plain: Function | None = None, **options: bool) -> None:
        update_wrapper(self, loops)
        self.loops = loops
        self.plain = plain
        self.compiled = loops if _IS_DISABLED else _dispatcher(loops, options | _OPTIONS | {"nogil": True})

    def __call__(self, *arguments: object, work: float = 0) -> Untyped:
        """Run a call of about this much work. Both forms give the same result, so the clock may choose."""
        is_worthwhile = not self.plain or work > PLAIN_WORK or Kernel.plain_seconds > PLAIN_SECONDS
        if not _IS_DISABLED and (is_worthwhile or self._is_compiled):
            self._is_compiled = True
            return self.compiled(*arguments)
        origin = thread_time() - Kernel.plain_seconds  # A nested call's time must not count twice.
        with trigger_event("padicfit:plain"), np.errstate(over="ignore"):  # Words wrap round, as in loops.
            result = (self.plain or self.loops)(*arguments)
        Kernel.plain_seconds = max(Kernel.plain_seconds, thread_time() - origin)
        return result

    @cached_property
    def _is_compiled(self) -> bool:
        with suppress(AttributeError, OSError, EOFError, pickle.UnpicklingError):
            return bool(vars(self.compiled)["_cache"]._cache_file._load_index())
        return False

    @property
    def _numba_type_(self) -> types.Type:
        """Let other kernels call this one."""
        return typeof(self.compiled)


def kernel(loops: Function) -> Kernel:
    """Make a kernel whose plain form is its own loops."""
    return Kernel(loops, loops)


def lean_kernel(plain: Function | None = None) -> Callable[[Function], Kernel]:
    """Make a kernel that allocates nothing, and so compiles and slices faster.

    Its plain form is the one given, or else its own loops with the plain forms of their helpers.
    """
    return lambda loops: Kernel(loops, plain or loops, **LEAN)


def helper(loops: Function, plain: Function | None = None) -> Function:
    """Let kernels call a function that allocates nothing. Other callers run it, or its plain form."""
    function = loops if plain is None else wraps(loops)(lambda *arguments: plain(*arguments))
    overload(function, jit_options=_OPTIONS | LEAN, strict=False)(lambda *_: loops)
    return function


def helper_for(plain: Function) -> Callable[[Function], Function]:
    """Make a helper with this plain form."""
    return partial(helper, plain=plain)


def _dispatcher(loops: Function, options: Untyped) -> Function:
    try:
        dispatcher: Untyped = njit(cache=True, **options)(loops)
        dispatcher._cache._cache_file._source_stamp = _stamp(sys.modules[loops.__module__])
        dispatcher._cache.load_overload = partial(_load, dispatcher._cache)
        dispatcher._cache.save_overload = partial(_save, dispatcher._cache)
    except (RuntimeError, OSError):  # There is no folder for a cache, or no source to check it against.
        dispatcher = njit(**options)(loops)
    dispatcher.compile = partial(_compile, dispatcher)
    return dispatcher


@cache
def _stamp(module: ModuleType) -> bytes:
    """Hash a module of kernels and those that it imports. Numba alone would miss a change in the others."""
    imported = {inspect.getmodule(value) or module for value in vars(module).values()}
    if sys.modules[__name__] not in imported:
        return b""
    others = [] if module.__name__ == __name__ else sorted(map(_stamp, imported - {module}))
    return hashlib.sha256(b"".join([inspect.getsource(module).encode(), *others])).digest()


def _compile(dispatcher: Untyped, signature: object) -> object:
    """Load or compile a kernel, away from the main thread, where LLVM's callbacks would swallow Ctrl-C."""
    if threading.current_thread() is threading.main_thread() and not global_compiler_lock.is_locked():
        pool = ThreadPoolExecutor(1, "padicfit-compiler")
        compiling = pool.submit(_compile, dispatcher, signature)
        pool.shutdown(wait=False)
        return compiling.result()
    return type(dispatcher).compile(dispatcher, signature)


def _load(files: Untyped, signature: object, context: object) -> Untyped:
    """Load a kernel, or return None. Numba would first spend 0.3 s on what only compiling needs."""
    rtsys.initialize(context)
    with suppress(OSError):
        try:
            return files._load_overload(signature, context)
        except (EOFError, pickle.UnpicklingError):  # A file is truncated.
            files.flush()


def _save(files: Untyped, signature: object, code: object) -> None:
    """Save a kernel if the disk has room. Otherwise drop its index, which could point to older code."""
    try:
        files._save_overload(signature, code)
    except OSError:
        with suppress(OSError):
            os.unlink(files._cache_file._index_path)


@instruction
def _count_ones(typing_context: object, word: types.Integer) -> Typed:
    return word(word), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


@helper_for(lambda word: (int(word) % 2**64).bit_count())
def count_ones(word: int) -> int:
    """Count the bits that are set in a word."""
    return _count_ones(word)


@instruction
def high_word(typing_context: object, a: types.Integer, b: types.Integer) -> Typed:
    """Return the upper half of the 128-bit product of two signed words."""

    def generate(context: object, builder: ir.IRBuilder, signature: object, arguments: list) -> ir.Value:
        wide = ir.IntType(128)
        product = builder.mul(*(builder.sext(argument, wide) for argument in arguments))
        return builder.trunc(builder.ashr(product, wide(64)), ir.IntType(64))

    return types.int64(types.int64, types.int64), generate
