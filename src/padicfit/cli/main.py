"""The entry point. It imports only the command that runs, and turns bad input into one message."""

import argparse
import gc
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from padicfit import __version__
from padicfit.io.text import printable

COMMANDS = {
    "fit": "fit a model to a table",
    "predict": "apply a saved model to a table",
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
    """Tell the user something on standard error."""
    print(f"padicfit: {printable(message)}", file=sys.stderr)


def show(*lines: str) -> None:
    """Print lines of results that may hold users' text."""
    print("\n".join(map(printable, lines)))


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    arguments = sys.argv[1:] if arguments is None else list(arguments)
    gc.set_threshold(100_000, 50, 100)  # Tables make millions of objects, none of them in cycles.
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            args = _parser(arguments[0] if arguments else None).parse_args(arguments)
            status = import_module(f"padicfit.cli.{arguments[0]}").run(args)
            sys.stdout.flush()
        return status or 0
    except BrokenPipeError:  # The reader, such as head, has had enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _BROKEN_PIPE
    except KeyboardInterrupt:
        note("interrupted")
        return INTERRUPTED
    except OSError as error:
        note(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
    except ValueError as error:
        note(f"error: {error}")
    except MemoryError:
        note("error: the job needs more memory than there is")
    return 1


def _show_warning(message: Any, *_: Any, **__: Any) -> None:
    note(f"warning: {message}")


def _parser(chosen: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="padicfit",
        description="Exact, provably optimal regression under p-adic loss.",
        epilog="Start with 'padicfit demo zorgette'. Each command has its own --help.",
    )
    parser.add_argument("--version", action="version", version=f"padicfit {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", dest="command", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        if name == chosen:
            import_module(f"padicfit.cli.{name}").add_arguments(command)
    return parser
