"""``padicfit verify``: check a saved model's loss, and prove again that it is the least."""

import argparse
from dataclasses import replace

from padicfit.arithmetic.exact import digits_needed, number_text
from padicfit.base.coefficients import CoefficientFit
from padicfit.base.inputs import blank_rows, positions
from padicfit.base.report import Report, loss_text
from padicfit.cli.options import add_table_options, open_model, open_table
from padicfit.cli.output import print_report
from padicfit.verifier import Verification, verify


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL.json", help="a saved linear or polynomial model")
    add("data", metavar="DATA", help="the table that it was fitted to; - for standard input")
    add("-t", "--target", metavar="COLUMN", help="the target's column (default: the one that was fitted)")
    add("--weights", metavar="COLUMN", help="the column of weights (default: the one that was fitted)")
    add("--seed", type=int, metavar="N", help="seeds the random trials (default: a fresh seed)")
    add("--time-limit", type=float, default=60, metavar="SECONDS", help="for the proof (default: 60)")
    add("--json", action="store_true", help="print one JSON object")
    add_table_options(parser)


def run(args: argparse.Namespace) -> int:
    if not isinstance(model := open_model(args.model, args), CoefficientFit):
        raise ValueError(f"{args.model} is not a linear or polynomial model, so it has no proof to check")
    table = open_table(args.data, args, [*(model.features.given_names or ()), *(model.target_names or ())])
    notes, weights = [], args.weights or model.weights_name
    if weights and (blank := blank_rows(table, [weights])).any():
        notes.append(f"rows left out for a blank weight: {blank.sum():,}")
        table = table.take(~blank)
    X, y, left_out = model.answered(table)
    kept = table.take(~blank_rows(table, [*X.names, *y.names]))
    needed = digits_needed(model.options)
    inputs, targets = (part.scaled(positions(part), needed).exact() for part in (X, y))
    sample_weight = kept.numbers(weights) if weights else None
    found = verify(model, inputs, targets, sample_weight, args.seed, time_limit=args.time_limit)
    if found.loss != model.loss_ and not weights:
        notes.append("if the model was fitted with weights, name their column with --weights")
    print_report(replace(_report(model, found, len(kept)), notes=left_out + notes), args.json)
    return int(found.verdict == "refuted")


def _report(model: CoefficientFit, found: Verification, rows: int) -> Report:
    lines = [f"{found.verdict}: {found.reason}", f"loss on {rows:,} rows: {loss_text(found.loss)}"]
    losses = {"loss": number_text(found.loss), "claimed_loss": number_text(model.loss_)}
    fields = found._asdict() | losses | {"rows": rows}
    if found.loss != model.loss_:
        lines.append(f"loss that the model claims: {loss_text(model.loss_)}")
    if better := found.better:
        rival = replace(model, coef_=better.coef, intercept_=better.intercept, saved_digits=None)
        lines += [f"a model with the loss {loss_text(better.loss)}:"]
        lines += rival.equation(model.target_names or "y").split("\n")
        fields["better"] = {
            "coef": dict(zip(model.term_names(), map(number_text, better.coef), strict=True)),
            "intercept": number_text(better.intercept),
            "loss": number_text(better.loss),
        }
    if 0 < found.miss_probability < 1:
        lines.append(f"seed of the trials: {found.seed}")
    return Report(lines, fields)
