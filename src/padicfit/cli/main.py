"""The entry point. It imports only the command that runs, and turns bad input into one message."""

import argparse
import atexit
import errno
import gc
import os
import re
import signal
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module

from padicfit import __version__
from padicfit.io.text import printable

COMMANDS = {
    "fit": "fit a model to a table",
    "predict": "apply a saved model to a table",
    "evaluate": "score a saved model on a table that has the answers",
    "audit": "find a table's formulas, and the cells that break them",
    "verify": "prove a saved formula optimal a second time, by a separate checker",
    "cluster": "roll many categories up into a few groups",
    "demo": "run a worked example",
    "encode": "turn a taxonomy's labels into p-adic codes",
    "decode": "turn p-adic codes back into labels",
    "approximate": "find the best polynomials of lower degree",
    "inflect": "learn, apply and evaluate rules of word inflection",
    "plot": "draw a fit",
}
INTERRUPTED = 130  # The exit status of a program that Ctrl-C stopped.
_BROKEN_PIPE = 141


def note(message: str) -> None:
    """Tell the user something on standard error, if that can be written."""
    with suppress(OSError):
        print(f"padicfit: {printable(message)}", file=sys.stderr)


def show(*lines: str) -> None:
    """Print lines of results that may hold users' text."""
    print("\n".join(map(printable, lines)))


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    if arguments is not None:
        return _run(list(arguments))
    # The process is ours, and need not search its modules for garbage.
    gc.set_threshold(100_000, 50, 100)
    atexit.register(gc.freeze)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # As after Ctrl-C, no draft of a file stays.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # NumPy can reuse what Arrow frees.
    if (status := _run(sys.argv[1:])) == INTERRUPTED:
        os._exit(status)  # All is written, and Python would wait for any compilation that Ctrl-C abandoned.
    return status


def _run(arguments: list[str]) -> int:
    if arguments[:1] == ["approximate"]:  # A leading space makes argparse take -1/2 or -x^2 as a value.
        arguments = [f" {word}" if re.match("-[^-hjp]", word) else word for word in arguments]
    _prepare_streams()
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: note(f"warning: {message}")
            args = _parser(arguments[0] if arguments else None).parse_args(arguments)
            status = import_module(f"padicfit.cli.{arguments[0]}").run(args)
            sys.stdout.flush()
        return status or 0
    except BrokenPipeError:  # The reader, such as head, has had enough.
        return _BROKEN_PIPE
    except KeyboardInterrupt:
        note("interrupted")
        return INTERRUPTED
    except OSError as error:
        cause = "standard input or output is closed" if error.errno == errno.EBADF else error
        note(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {cause}")
    except ValueError as error:
        note(f"error: {error}")
    except MemoryError:
        note("error: the job needs more memory than there is")
    finally:
        for stream in (sys.stdout, sys.stderr):
            try:
                stream.flush()
            except OSError:  # Python would try to write it again as it exits, and complain.
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    return 1


def _prepare_streams() -> None:
    """Write UTF-8 to pipes, and stand in for closed streams. Input and results then fail; notes vanish."""
    sys.stdin = sys.stdin or os.fdopen(os.open(os.devnull, os.O_WRONLY))
    sys.stdout = sys.stdout or os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")
    sys.stderr = sys.stderr or os.fdopen(os.open(os.devnull, os.O_WRONLY), "w")
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")


def _parser(chosen: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="padicfit",
        description="Code texts from a list, map classifications and audit tables, by p-adic loss.",
        epilog="Start with 'padicfit demo'. Each command has its own --help.",
    )
    parser.add_argument("--version", action="version", version=f"padicfit {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", dest="command", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        if name == chosen:
            import_module(f"padicfit.cli.{name}").add_arguments(command)
    return parser
