"""The first compilation, and the cache that spares later ones."""

import os
import subprocess
import sys

import pytest

HELPERS = """
from padicfit.compiled import helper

@helper
def step():
    return {}
"""
KERNELS = """
from helpers import step
from padicfit.compiled import Kernel

@Kernel
def following(n):
    return n + step()
"""
# Ctrl-C arrives while LLVM calls back into Python, where an exception has nowhere to go.
INTERRUPT = """
import os, signal, threading, time
from numba.core.codegen import JITCodeLibrary

def hook(*arguments):
    if not pressed:
        pressed.append(signal.pthread_kill(threading.main_thread().ident, signal.SIGINT))
        time.sleep(0.1)
    return compiled(*arguments)

signal.signal(signal.SIGINT, signal.default_int_handler)
pressed, compiled, JITCodeLibrary._object_compiled_hook = [], JITCodeLibrary._object_compiled_hook, hook
from kernels import following
try:
    following(1)
except KeyboardInterrupt:
    print("interrupted", flush=True)
if not os.fork():  # The kernel is still being compiled.
    signal.alarm(120)
    print(following(7), flush=True)
    os._exit(0)
os.wait()
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "helpers.py").write_text(HELPERS.format(1))
    (tmp_path / "kernels.py").write_text(KERNELS)

    def output(first=""):
        code = f"{first}\nfrom kernels import following as f\nprint(f(1), len(f.compiled.stats.cache_hits))"
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        done = subprocess.run(
            [sys.executable, "-Wignore::DeprecationWarning", "-Bc", code],
            cwd=tmp_path,
            env=environment,
            capture_output=True,
            text=True,
        )
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout.split()

    return output


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_during_compilation_reaches_the_caller_and_spares_a_later_fork(run):
    assert run(INTERRUPT) == ["interrupted", "8", "2", "0"]


def test_a_truncated_or_outdated_cache_is_rebuilt(run, tmp_path):
    assert run() == ["2", "0"]
    for pattern, size in ("*.nbc", 100), ("*.nbi", 0):
        (file,) = tmp_path.rglob(pattern)
        file.write_bytes(file.read_bytes()[:size])
        assert run() == ["2", "0"]
    assert run() == ["2", "1"]
    (tmp_path / "helpers.py").write_text(HELPERS.format(5))
    assert run() == ["6", "0"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_a_full_disk_stops_nothing_and_revives_no_old_code(run, tmp_path):
    is_full = "import resource\nresource.setrlimit(resource.RLIMIT_FSIZE, ({0}, {0}))"
    assert run(is_full.format(10)) == run() == ["2", "0"]
    (tmp_path / "helpers.py").write_text(HELPERS.format(5))
    assert run(is_full.format(4000)) == run() == ["6", "0"]  # There is room for the index alone.
