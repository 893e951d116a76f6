"""``padicfit demo``: an audit, a few texts coded from a list, and the linear paper's faulty robot."""

import argparse
import re
from collections.abc import Sequence
from fractions import Fraction

from padicfit import zorgette
from padicfit.arithmetic.display import approximate_text
from padicfit.arithmetic.exact import Exact, number_text
from padicfit.arithmetic.valuation import scalar_valuation
from padicfit.auditing import audit
from padicfit.base.options import fit_model
from padicfit.base.report import Report, aligned, loss_fields, proof_text
from padicfit.classifier.predictor import ClassifierOptions
from padicfit.cli.main import show
from padicfit.cli.output import check_output, print_report
from padicfit.io.table import parse_table
from padicfit.io.writing import write_table
from padicfit.taxonomy.tree import Taxonomy
from padicfit.zorgette import ROBOTS

_SHOWN = 10  # missions
_INVOICES = """item,quantity,price,net,tax,total
paper,12,4.35,52.20,4.31,56.51
toner,3,61.90,185.70,15.32,201.02
chairs,4,89.99,359.96,29.70,389.66
lamps,7,23.45,146.15,13.54,177.69
pens,40,0.79,31.60,2.61,34.21
desk,1,249.00,249.00,20.54,269.54
cables,15,6.49,97.35,8.03,105.38
folders,25,1.19,29.75,2.45,32.20
monitors,2,174.50,349.00,28.79,377.79
coffee,9,11.25,101.25,8.35,109.60
"""
_JOBS = [
    *("Health > Nurses", "Health > Dentists", "Teaching > School teachers", "Teaching > Driving instructors"),
    *("Transport > Bus drivers", "Transport > Aircraft pilots", "Food > Bakers", "Food > Cooks and chefs"),
]
_ANSWERS = ["night nurse on a ward", "I drive a city bus", "teacher at a primary school", "bread baker"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("story", nargs="?", choices=["zorgette"], help="only the faulty robot, which the options are for")
    add("--seed", type=int, help="generate new missions from this seed")
    add("--missions", type=int, metavar="N", help="how many to generate (default: 30)")
    add("--faulty", type=int, choices=(1, 2, 3), help="the robot to break in them (default: drawn by lot)")
    add("-o", "--output", metavar="FILE", help="write the missions as a table of synset names")
    add("--json", action="store_true", help="print one JSON object, with every number in full")


def run(args: argparse.Namespace) -> None:
    check_output(args.output)
    if not (args.story or args.json):
        _show_audit()
        _show_coding()
        show("3. The mathematics behind both: padicfit demo zorgette", "")
    missions, planted = zorgette.TABLE_1, None
    if (args.seed, args.missions, args.faulty) != (None, None, None):
        count = 30 if args.missions is None else args.missions
        missions, planted = zorgette.generate(args.seed or 0, count, args.faulty)
    if args.output:
        write_table(args.output, ROBOTS, list(zip(*missions, strict=True)))
    print_report(_robots(missions, planted), args.json)


def _show_audit() -> None:
    table = parse_table(_INVOICES.encode(), "the invoices")
    show("1. Find a table's formulas, and the cells that break them: padicfit audit invoices.csv", "")
    rows = [[number, *line.split(",")] for number, line in enumerate(_INVOICES.splitlines(), 1)]
    show(*_indented(rows), "", *(f"  {line}".rstrip() for line in audit(table).report(table).lines), "")


def _show_coding() -> None:
    model = fit_model(ClassifierOptions(y_taxonomy=Taxonomy.from_paths(_JOBS)), _ANSWERS)
    show("2. Code texts from a list alone: padicfit fit answers.csv --target job --y-taxonomy jobs.txt", "")
    show(f"  The list has {len(_JOBS)} jobs, such as {_JOBS[0]} and {_JOBS[1]}. No answer has a code yet.")
    show("", *_indented([("answer", "job"), *zip(_ANSWERS, model.predict(_ANSWERS), strict=True)]), "")


def _robots(missions: list[list[str]], planted: str | None) -> Report:
    """Find the faulty robot, which is the ``planted`` one if the missions were generated."""
    codes = zorgette.encode(missions)
    model, (losses, suspects) = zorgette.regress(codes), zorgette.diagnose(codes)
    slopes, offset = zorgette.least_squares(codes)
    faulty, blamed = " or ".join(suspects), "robot3" if abs(slopes[1]) < abs(slopes[0]) else "robot2"
    euclidean = {"coef": dict(zip(ROBOTS[1:], slopes, strict=True)), "intercept": offset, "blames": blamed}
    fields = model.formula().fields | loss_fields(model.certificate)
    fields["loss_without"] = {robot: number_text(fit.loss) for robot, fit in losses.items()}
    fields |= {"faulty": faulty, "planted": planted, "least_squares": euclidean, "missions": missions}

    p, size = int(model.p), max(model.intercept_, -model.intercept_)
    equation = re.sub(f" {number_text(size)}$", f" {_by_powers(size, p)}", model.equation(ROBOTS[0]))
    verdict = "" if blamed == (planted or "robot3") else ", the wrong robot"
    pairs = [(f"without {name}", approximate_text(fit.loss), proof_text(fit)) for name, fit in losses.items()]
    lines = [
        "Zorgette sends three robots for the same kind of plant. One is faulty, and brings back anything.",
        "",
        *_indented([ROBOTS, *missions[:_SHOWN]]),
        *([f"  ... and {len(missions) - _SHOWN:,} more missions"] if len(missions) > _SHOWN else []),
        "",
        f"Each path in WordNet is a {p}-adic number: {missions[0][0]} is {codes[0, 0]}.",
        "",
        f"{p}-adic regression",
        f"  {equation}",
        f"  loss {_by_powers(model.loss_, p)}, {proof_text(model.certificate)}",
        "",
        "Least squares",
        f"  robot1 = {slopes[0]:.4g}*robot2 + {slopes[1]:.4g}*robot3 + {offset:.4g}".replace("+ -", "- "),
        f"  Its smallest coefficient blames {blamed}{verdict}.",
        "",
        "The least loss of a line between two robots, at base 2",
        *_indented(pairs),
        "",
        f"The faulty robot is {faulty}: the other two agree best without it.",
    ]
    if planted:
        lines.append(f"(These missions were generated with {planted} broken.)")
    return Report(lines, fields)


def _by_powers(x: Exact, p: int) -> str:
    """Write a small multiple of a power of p as such."""
    level = scalar_valuation(x, p) if x else 0
    unit = x / Fraction(p) ** level
    if not level or unit.denominator > 1 or unit >= p:
        return number_text(x) if len(number_text(x)) < 33 else f"about {approximate_text(x)}"
    return f"{unit}/{p}**{-level}" if level < 0 else f"{unit}*{p}**{level}".removeprefix("1*")


def _indented(rows: Sequence[Sequence[object]]) -> list[str]:
    return [f"  {line}" for line in aligned(rows)]
