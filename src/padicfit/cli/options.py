"""Options that several commands share."""

import argparse
import os
import sys
from collections.abc import Sequence
from dataclasses import fields
from typing import Any

from padicfit.arithmetic.exact import Exact, parse_number
from padicfit.base.options import model_of
from padicfit.io.numerals import DECIMAL_MARKS
from padicfit.io.table import Table, read_table
from padicfit.solver.problem import LOSSES, SOLVERS

MODELS = ("linear", "polynomial", "mahler", "van-der-put")

# The options that set a model's parameter of the same name. None has a default here, so the model's applies.
MODEL_FLAGS = {
    "p": "-p",
    "degree": "--degree",
    "basis": "--basis",
    "validation_fraction": "--validation-fraction",
    "max_depth": "--max-depth",
    "fit_intercept": "--no-intercept",
    "loss": "--loss",
    "base": "--base",
    "alpha": "--alpha",
    "integral": "--integral",
    "precision": "--precision",
    "solver": "--solver",
    "beta": "--beta",
}


def number(text: str) -> Exact:
    """Read an option that is an exact number."""
    try:
        return parse_number(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _degree(text: str) -> int | str | list[int]:
    try:
        return text if text == "auto" else [int(k) for k in text.split(",")] if "," in text else int(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not an integer, a list of them, or 'auto'") from None


def add_table_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that ``table_options`` and ``open_table`` read."""
    group = parser.add_argument_group("reading the table")
    group.add_argument(
        "--no-header", action="store_true", help="the first row is data; columns are c1, c2, ..."
    )
    group.add_argument(
        "--separator", metavar="CHAR", help="a character, or 'tab' (default: found in the file)"
    )
    group.add_argument(
        "--decimal", choices=DECIMAL_MARKS, help="the decimal mark, where 1,234 leaves it open"
    )
    group.add_argument("--sheet", help="the sheet of a workbook")
    group.add_argument("--encoding", metavar="NAME", help="such as windows-1252, if the text is not UTF-8")


def table_options(args: argparse.Namespace) -> dict[str, Any]:
    """Return the keyword arguments of ``read_table``."""
    separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(args.separator, args.separator)
    return {
        "header": not args.no_header,
        "separator": separator,
        "decimal": args.decimal,
        "sheet": args.sheet,
        "encoding": args.encoding,
    }


def open_table(path: str, args: argparse.Namespace, wanted: Sequence[str] = ()) -> Table:
    """Read a table as the options say."""
    return read_table(path, wanted, **table_options(args))


def add_running_options(parser: argparse.ArgumentParser) -> Any:
    """Add ``--jobs``, ``--scheduler`` and ``--quiet``, and return their group."""
    group = parser.add_argument_group("running")
    group.add_argument("-j", "--jobs", type=int, default=-1, metavar="N", help="cores to use (default: all)")
    group.add_argument("--scheduler", metavar="ADDRESS", help="a Dask scheduler to share the work with")
    group.add_argument("-q", "--quiet", action="store_true", help="show no progress bar")
    return group


def shows_progress(args: argparse.Namespace) -> bool:
    """Tell whether to draw a progress bar."""
    return sys.stderr.isatty() and not args.quiet


def add_model_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that ``model_options`` reads, the running options among them."""
    group = parser.add_argument_group("model")
    add = group.add_argument
    add("-p", "--prime", dest="p", type=number, help="the prime; optional when the columns are labels")
    add("--model", choices=MODELS, help="default: linear, polynomial with --degree, a classifier for labels")
    add(
        "--degree",
        type=_degree,
        metavar="K",
        help="of a polynomial or Mahler series; Mahler: or auto, or 2,8,26",
    )
    add("--basis", choices=("interleaved", "tensor"), help="of a Mahler series in several variables")
    add("--validation-fraction", type=number, metavar="SHARE", help="of rows that choose a Mahler degree")
    add("--max-depth", type=int, metavar="DIGITS", help="the most digits that a van der Put rule reads")
    add("--no-intercept", dest="fit_intercept", action="store_false", default=None, help="fit no constant")
    add("--loss", choices=LOSSES, help="the sum of the rows' costs (default), the largest, or the wrong rows")
    add("--base", type=number, help="a residual of valuation v costs BASE**-v (default: p)")
    add("--alpha", type=number, help="the weight of the penalty on each coefficient or ball")
    add("--integral", action="store_true", default=None, help="keep the coefficients in Z_p")
    add("--precision", type=int, metavar="DIGITS", help="work modulo p**DIGITS")
    add("--solver", choices=SOLVERS, help="default: auto")
    add("--beta", type=float, nargs="+", help="the schedule of --solver walk")
    add = add_running_options(parser).add_argument
    add("--time-limit", type=float, metavar="SECONDS", help="then report the best fit so far (default: 60)")
    add("--seed", type=int, help="may decide between tied optima (default: 0)")


def model_options(args: argparse.Namespace, default: str = "linear", **defaults: Any) -> Any:
    """Return the options of the model that is asked for. ``defaults`` stand in for those not given."""
    name = args.model or ("mahler" if args.basis else "polynomial" if args.degree is not None else default)
    made = model_of(name.replace("-", "_")).options
    accepted = {field.name for field in fields(made)}
    given = {key: getattr(args, key) for key in MODEL_FLAGS if getattr(args, key) is not None}
    if unknown := [MODEL_FLAGS[key] for key in given if key not in accepted]:
        raise ValueError(f"the {name} model has no option {unknown[0]}")
    if len(given.get("beta", ())) == 1:
        given["beta"] = given["beta"][0]
    running = {
        "time_limit": args.time_limit,
        "random_state": args.seed,
        "n_jobs": args.jobs,
        "scheduler": args.scheduler,
        "verbose": shows_progress(args),
    }
    return made(**{k: v for k, v in (defaults | running | given).items() if k in accepted and v is not None})


def check_output(path: str | None, *inputs: str | None) -> None:
    """Refuse, before any work, an output that cannot be written or that would replace an input."""
    if path is None or path == "-":
        return
    if os.path.isdir(path):
        raise ValueError(f"{path} is a folder; give the name of a file to write")
    if not os.path.isdir(folder := os.path.dirname(path) or "."):
        raise ValueError(f"cannot write {path}: there is no folder {folder}")
    if os.path.isfile(path) and any(os.path.exists(i) and os.path.samefile(path, i) for i in inputs if i):
        raise ValueError(f"{path} is an input, and writing there would replace it; choose another name")
