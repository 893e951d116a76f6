"""``padicfit approximate``: the best polynomials of lower degree on a finite set."""

import argparse
import re

from padicfit.arithmetic.exact import Exact, exact_option, number_text, quoted
from padicfit.base.report import Report
from padicfit.cli.options import number
from padicfit.cli.output import print_report
from padicfit.limits import check_limit
from padicfit.theory.approximation import Approximation, approximate, check_residual
from padicfit.theory.polynomials import Polynomial

MAX_POINTS = 10_000_000
_RANGE = re.compile(r"([+-]?[0-9]+)\.\.([+-]?[0-9]+)")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("polynomial", help="P, as 'x^3 - x/2' or as coefficients from the constant up, '[0, -1/2, 0, 1]'")
    add("--degree", type=int, metavar="N", help="the largest degree of an approximation")
    add("-p", "--prime", dest="p", type=number, help="the prime")
    add("--points", nargs="+", metavar="X", help="the set S, such as 0 1/2 -3, or 0,1,2, or 0..9")
    add("--base", type=number, help="a residual of valuation v costs BASE**-v (default: p)")
    add("--limit", type=int, default=1000, metavar="N", help="list at most this many optima (default: 1000)")
    add("--time-limit", type=float, default=60, metavar="SECONDS", help="for the proof (default: 60)")
    add("-j", "--jobs", type=int, default=-1, metavar="N", help="cores to use (default: all)")
    add("--check", action="store_true", help="only test whether the polynomial can be a residual P - Q")
    add("--json", action="store_true", help="print one JSON object")
    parser.epilog = "Example: padicfit approximate x^3 --degree 2 -p 5 --points 0..3"


def run(args: argparse.Namespace) -> None:
    text = args.polynomial.strip()
    listed = text.startswith("[") and text.endswith("]")
    target = Polynomial(_numbers(text[1:-1], "the coefficients") if listed else text)
    print_report(_check(target, args) if args.check else _optima(target, args), args.json)


def _optima(target: Polynomial, args: argparse.Namespace) -> Report:
    needed = {"--degree": args.degree, "-p": args.p, "--points": args.points}
    if missing := [flag for flag, value in needed.items() if value is None]:
        raise ValueError(f"an approximation needs {' and '.join(missing)}")
    if args.limit < 1:
        raise ValueError(f"--limit must be at least 1, got {args.limit}")
    points = _numbers(" ".join(args.points).strip("{}[] "), "--points")
    options = {"base": args.base, "time_limit": args.time_limit, "n_jobs": args.jobs}
    best = approximate(target, args.degree, args.p, points, limit=args.limit + 1, **options)
    complete = len(best) <= args.limit
    best = best[: args.limit]
    loss = number_text(best[0].loss)
    lines = [
        f"P = {target}",
        f"least {args.p}-adic loss on {len(set(points))} points: {loss}, proven",
        f"optimal Q of degree at most {args.degree}: {'' if complete else 'more than '}{len(best)}",
    ]
    for one in best:
        roots = "every number" if one.roots is None else ", ".join(map(number_text, one.roots))
        lines += ["", f"Q = {one.polynomial}", f"  P - Q = {one.residual}", f"  rational roots: {roots}"]
    notes = [] if complete else [f"only {args.limit} of the optima are listed; raise --limit for more"]
    return Report(lines, {"loss": loss, "complete": complete, "optima": list(map(_record, best))}, notes)


def _check(residual: Polynomial, args: argparse.Namespace) -> Report:
    if args.p is not None or args.points is not None:
        raise ValueError("--check tests conditions that hold at every prime and set; drop -p and --points")
    verdict = check_residual(residual, args.degree)
    line = f"{residual} {'can' if verdict else 'cannot'} be a residual: {verdict.reason}"
    return Report([line], verdict._asdict())


def _numbers(text: str, name: str) -> list[Exact]:
    """Read numbers and ranges that commas or spaces separate."""
    found: list[Exact] = []
    for item in re.split(r"\s*,\s*|\s+", text.strip().removesuffix(",")):
        if match := _RANGE.fullmatch(item):
            first, last = (int(exact_option(name, end)) for end in match.groups())
            if last < first:
                raise ValueError(f"{name}: the range {quoted(item)} runs backwards")
            check_limit(f"the size of {name}", len(found) + last - first + 1, MAX_POINTS)
            found += range(first, last + 1)
        else:
            found.append(exact_option(name, item))
    return found


def _record(one: Approximation) -> dict[str, object]:
    return {
        "polynomial": str(one.polynomial),
        "coef": [number_text(c) for c in one.polynomial.coef],
        "residual": str(one.residual),
        "residual_coef": [number_text(c) for c in one.residual.coef],
        "roots": None if one.roots is None else [number_text(x) for x in one.roots],
    }
