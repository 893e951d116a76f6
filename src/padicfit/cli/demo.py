"""``padicfit demo zorgette``: from the names of what three robots fetched, to the robot that is faulty."""

import argparse
import json
from fractions import Fraction
from typing import Any

from padicfit import zorgette
from padicfit.arithmetic.display import approximate_text
from padicfit.arithmetic.exact import Exact, number_text
from padicfit.arithmetic.valuation import scalar_valuation
from padicfit.cli.main import show
from padicfit.cli.options import check_output
from padicfit.cli.summary import aligned, loss_fields, proof_text
from padicfit.io.writing import write_table
from padicfit.zorgette import ROBOTS

_SHOWN = 10  # missions


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("story", choices=["zorgette"], help="by default, the ten missions of the linear paper's Table 1")
    add("--seed", type=int, help="generate new missions from this seed")
    add("--missions", type=int, metavar="N", help="how many to generate (default: 30)")
    add("--faulty", type=int, choices=(1, 2, 3), help="the robot to break in them (default: drawn by lot)")
    add("-o", "--output", metavar="FILE", help="write the missions as a table of synset names")
    add("--json", action="store_true", help="print one JSON object, with every number in full")


def run(args: argparse.Namespace) -> None:
    check_output(args.output)
    missions, planted = zorgette.TABLE_1, None
    if (args.seed, args.missions, args.faulty) != (None, None, None):
        count = 30 if args.missions is None else args.missions
        missions, planted = zorgette.generate(args.seed or 0, count, args.faulty)
    if args.output:
        write_table(args.output, ROBOTS, list(zip(*missions, strict=True)))
    codes = zorgette.encode(missions)
    model, diagnosis = zorgette.regress(codes), zorgette.diagnose(codes)
    slopes, offset = zorgette.least_squares(codes)
    blamed = ROBOTS[1 + (abs(slopes[1]) < abs(slopes[0]))]
    if args.json:
        fields = {
            "coef": dict(zip(ROBOTS[1:], map(number_text, model.coef_), strict=True)),
            "intercept": number_text(model.intercept_),
            **loss_fields(model.certificate),
            "loss_without": {robot: number_text(fit.loss) for robot, fit in diagnosis.losses.items()},
            "faulty": " or ".join(diagnosis.suspects),
            "planted": planted,
            "least_squares": {
                "coef": dict(zip(ROBOTS[1:], slopes, strict=True)),
                "intercept": offset,
                "blames": blamed,
            },
            "missions": missions,
        }
        print(json.dumps(fields, indent=2))
        return
    p, wrong = int(model.p), blamed != (planted or "robot3")
    euclidean = f"{slopes[0]:.4g}*robot2 + {slopes[1]:.4g}*robot3 + {offset:.4g}".replace("+ -", "- ")
    show(
        "Zorgette sends three robots for the same kind of plant. One is faulty, and brings back anything.",
        "",
        *_indented([ROBOTS, *missions[:_SHOWN]]),
        *[f"  ... and {len(missions) - _SHOWN:,} more missions"] * (len(missions) > _SHOWN),
        "",
        f"Each path in WordNet is a {p}-adic number: {missions[0][0]} is {codes[0, 0]}.",
        "",
        f"{p}-adic regression",
        f"  {_equation(model)}",
        f"  loss {_by_powers(model.loss_, p)}, {proof_text(model.certificate)}",
        "",
        "Least squares",
        f"  robot1 = {euclidean}",
        f"  Its smallest coefficient blames {blamed}{', the wrong robot' * wrong}.",
        "",
        "The least loss of a line between two robots, at base 2",
        *_indented(
            [
                (f"without {robot}", approximate_text(fit.loss), proof_text(fit))
                for robot, fit in diagnosis.losses.items()
            ]
        ),
        "",
        f"The faulty robot is {' or '.join(diagnosis.suspects)}: the other two agree best without it.",
        *[f"(These missions were generated with {planted} broken.)"] * (planted is not None),
    )


def _equation(model: Any) -> str:
    """Write the equation, with an intercept that is a small multiple of a power of p shown as such."""
    text, size = model.equation(ROBOTS[0]), abs(model.intercept_)
    plain = number_text(size)
    return text.removesuffix(plain) + _by_powers(size, model.p) if text.endswith(f" {plain}") else text


def _by_powers(x: Exact, p: int) -> str:
    level = scalar_valuation(x, p) if x else 0
    unit = x * p**-level if level < 0 else Fraction(x, p**level)
    if not level or unit.denominator > 1 or unit >= p:
        return number_text(x) if len(number_text(x)) < 33 else f"about {approximate_text(x)}"
    return f"{unit}/{p}**{-level}" if level < 0 else f"{unit}*{p}**{level}".removeprefix("1*")


def _indented(rows: list[Any]) -> list[str]:
    return [f"  {line}" for line in aligned(rows)]
