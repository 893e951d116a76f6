"""Running the command line from tests."""

import contextlib
import io
import json
import subprocess
import sys
from typing import NamedTuple

from padicfit.cli.main import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


def run(*arguments):
    """Run a command in this process."""
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        status = main(list(map(str, arguments)))
    return Outcome(status, out.getvalue(), err.getvalue())


def output(*arguments):
    """Return what a command prints, which must succeed."""
    outcome = run(*arguments)
    assert outcome.status == 0, outcome.err
    return outcome.out


def refusal(*arguments):
    """Return the one line with which a command refuses."""
    outcome = run(*arguments)
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (1, "", 1), outcome
    return outcome.err


def fitted(*arguments):
    """Return the JSON of ``padicfit fit``."""
    return json.loads(output("fit", *arguments, "--json"))


def python(*arguments, **options):
    """Run Python in a new process."""
    return subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, **options)
