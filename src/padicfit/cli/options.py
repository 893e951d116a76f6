"""Options that several commands share."""

import argparse
import sys
from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any

from padicfit.arithmetic.exact import Exact, parse_number
from padicfit.base.fit import Fit
from padicfit.base.model_file import load_fit
from padicfit.base.options import Options, options_class
from padicfit.io.numerals import DECIMAL_MARKS
from padicfit.io.table import Table, read_table
from padicfit.solver.problem import LOSSES, SOLVERS

MODELS = ("linear", "polynomial", "mahler", "van-der-put")

# These set a model's parameter of the same name. None has a default here, so the model's applies.
SEARCH_OPTIONS = (
    *("degree", "basis", "validation_fraction", "max_depth", "fit_intercept"),
    *("loss", "alpha", "integral", "precision", "solver", "beta"),
)
PREDICTION_OPTIONS = ("min_confidence", "quote_rows", "encoder")


def number(text: str) -> Exact:
    """Read an option that is an exact number. If it is none, argparse names this function."""
    return parse_number(text)


def share(text: str) -> float:
    """Read an option that is a share, such as 0.95."""
    if not 0 <= (value := number(text)) <= 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a share from 0 to 1, such as 0.95")
    return float(value)


def degree(text: str) -> int | str | list[int]:
    """Read an integer, a list of them, or ``auto``."""
    if "," in text:
        return [int(k) for k in text.split(",")]
    return text if text == "auto" else int(text)


def add_table_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that ``table_options`` and ``open_table`` read."""
    add = parser.add_argument_group("reading the table").add_argument
    add("--no-header", action="store_true", help="the first row is data; columns are c1, c2, ...")
    add("--separator", metavar="CHAR", help="a character, or 'tab' (default: found in the file)")
    add("--decimal", choices=DECIMAL_MARKS, help="the decimal mark, where 1,234 leaves it open")
    add("--sheet", help="the sheet of a workbook")
    add("--encoding", metavar="NAME", help="such as windows-1252, if the text is not UTF-8")


def table_options(args: argparse.Namespace) -> dict[str, Any]:
    """Return the keyword arguments of ``read_table``."""
    separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(args.separator, args.separator)
    given = given_options(args, ("decimal", "sheet", "encoding"))
    return given | {"header": not args.no_header, "separator": separator}


def open_table(path: str, args: argparse.Namespace, wanted: Sequence[str] = ()) -> Table:
    """Read a table as the options say."""
    return read_table(path, wanted, **table_options(args))


def add_running_options(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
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
    add("--degree", type=degree, metavar="K", help="of a polynomial; of a Mahler series also auto or 2,8,26")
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
    add("--seed", type=int, default=0, help="of all random draws; it may decide between ties (default: 0)")


def add_prediction_options(parser: argparse._ActionsContainer) -> None:
    """Add the classifier's options that a saved model can change."""
    add = parser.add_argument
    add("--min-confidence", type=share, metavar="SHARE", help="back off to an ancestor that is this sure")
    add("--quote-rows", action="store_true", default=None, help="keep and quote the text of training rows")
    add("--encoder", metavar="NAME", help="a pretrained sentence encoder: a hub name, or a folder")


def given_options(args: argparse.Namespace, names: Sequence[str]) -> dict[str, Any]:
    """Return those of some options that the user gave."""
    return {name: value for name in names if (value := getattr(args, name, None)) is not None}


def open_model(path: str, args: argparse.Namespace) -> Fit:
    """Load a saved model, with the options for prediction and the target that the user gave."""
    model = load_fit(path)
    if target := getattr(args, "target", None):
        model = replace(model, target_names=(target,))
    return model.with_options(**changes) if (changes := given_options(args, PREDICTION_OPTIONS)) else model


def model_options(args: argparse.Namespace, default: str = "linear", **defaults: object) -> Options:
    """Return the options of the model that is asked for. ``defaults`` stand in for those not given."""
    if args.basis or args.degree is not None:
        default = "mahler" if args.basis else "polynomial"
    made = options_class((name := args.model or default).replace("-", "_"))
    accepted = {field.name for field in fields(made)}
    given = given_options(args, (*SEARCH_OPTIONS, *PREDICTION_OPTIONS, "base", "unlisted"))
    if unknown := [key for key in given if key not in accepted]:
        flag = "no-intercept" if unknown[0] == "fit_intercept" else unknown[0].replace("_", "-")
        raise ValueError(f"the {name} model has no option --{flag}")
    if args.beta and len(args.beta) == 1:
        given["beta"] = args.beta[0]
    running = {"random_state": args.seed, "n_jobs": args.jobs, "verbose": shows_progress(args)}
    values = defaults | given_options(args, ("p", "time_limit", "scheduler")) | running | given
    return made(**{key: value for key, value in values.items() if key in accepted})
