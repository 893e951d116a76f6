"""``padicfit plot``: draw a saved model on a table, a loss landscape, or a walk."""

import argparse
import os

from padicfit import plots
from padicfit.base.inputs import naming_cells
from padicfit.base.options import fit_model
from padicfit.cli import options as shared
from padicfit.cli.fit import add_column_options, chosen_features
from padicfit.cli.main import note
from padicfit.cli.output import check_output
from padicfit.columns.guess import worded_columns
from padicfit.io.text import import_extra, replacing
from padicfit.plots.canvas import Axes

_OF_SAVED_MODELS = {
    "residuals": "a saved model's rows by the valuation of their residuals",
    "tree": "a saved model's predictions on the tree of the targets",
    "levels": "a saved model's accuracy by level",
    "acceptance": "a saved classifier's accuracy against the share of rows accepted",
}
_OF_NEW_FITS = {
    "landscape": "the loss of every line near the optima, for one feature",
    "walk": "the loss along a fit by the random walk",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    kinds = parser.add_subparsers(title="plots", metavar="PLOT", dest="plot", required=True)
    for name, summary in (_OF_SAVED_MODELS | _OF_NEW_FITS).items():
        kind = kinds.add_parser(name, help=summary, description=f"Draw {summary}.")
        add = kind.add_argument
        if name in _OF_SAVED_MODELS:
            add("model_file", metavar="MODEL.json", help="a saved model")
            add("-t", "--target", metavar="COLUMN", help="the target's column (default: the fitted one)")
        else:
            add("-t", "--target", required=True, metavar="COLUMN", help="the target's column")
            add_column_options(kind)
        add("data", metavar="DATA", help="a table with the inputs and the target; - for standard input")
        add("-o", "--output", required=True, metavar="FILE", help="the picture: .png, .svg or .pdf")
        if name == "tree":
            add("--nodes", type=int, default=30, metavar="N", help="the most branches to draw (default: 30)")
        if name == "landscape":
            add("-p", "--prime", dest="p", type=shared.number, required=True, help="the prime")
            add("--base", type=shared.number, help="a residual of valuation v costs BASE**-v (default: p)")
        if name == "walk":
            shared.add_model_options(kind)
        shared.add_table_options(kind)


def run(args: argparse.Namespace) -> None:
    if (form := os.path.splitext(args.output)[1][1:].lower()) not in ("png", "svg", "pdf"):
        raise ValueError(f"{args.output} must end in .png, .svg or .pdf")
    check_output(args.output, args.data, getattr(args, "model_file", None), kind="plot")
    import_extra("matplotlib", "plot", "plotting").use("agg")  # No window opens.
    axes = _of_saved_model(args) if args.plot in _OF_SAVED_MODELS else _of_new_fit(args)
    pyplot = import_extra("matplotlib.pyplot", "plot", "plotting")
    with replacing(args.output) as stream:
        pyplot.figure(axes.figure).savefig(stream, format=form, dpi=150)
    pyplot.close(axes.figure)


def _of_saved_model(args: argparse.Namespace) -> Axes:
    model = shared.open_model(args.model_file, args)
    table = model.read_table(args.data, **shared.table_options(args))
    if args.plot == "acceptance":
        if not hasattr(model.options, "min_confidence"):
            raise ValueError(f"{args.model_file} gives no confidence; only the classifier of labels does")
        model = model.with_options(min_confidence=None)
    X, y, predicted, confidence, taxonomy, p, notes = model.answers(table)
    for text in notes:
        note(text)
    with naming_cells(X, y_true=[]):
        if args.plot == "residuals":
            return plots.plot_residuals(model, X, y)
        if args.plot == "acceptance":
            return plots.plot_accuracy_by_acceptance(y, predicted, confidence, taxonomy=taxonomy)
        if args.plot == "levels":
            return plots.plot_accuracy_by_level(y, predicted, taxonomy=taxonomy, p=p)
        return plots.plot_tree(y, predicted, max_nodes=args.nodes, taxonomy=taxonomy, p=p)


def _of_new_fit(args: argparse.Namespace) -> Axes:
    table = shared.open_table(args.data, args, [args.target])
    features = chosen_features(table, [table.names[table.find(args.target)]], args)
    features = args.features or [name for name in features if not worded_columns(table, [name])]
    if not features or (args.plot == "landscape" and len(features) > 1):
        raise ValueError(f"this plot cannot have {len(features)} features; choose with --features")
    X, y = table.matrix(features), table.numbers(args.target)
    weights = None if args.weights is None else table.numbers(args.weights)
    with naming_cells(table, X=features, y=[args.target], sample_weight=[args.weights]):
        if args.plot == "landscape":
            return plots.plot_landscape(X, y, args.p, base=args.base, sample_weight=weights)
        if args.p is None or args.solver not in (None, "walk") or args.model == "van-der-put":
            raise ValueError("a walk needs -p and --precision, and a linear, polynomial or Mahler model")
        fit = fit_model(shared.model_options(args, solver="walk"), X, y, weights)
    for caution in fit.cautions():
        note(f"warning: {caution}")
    return plots.plot_walk(fit)
