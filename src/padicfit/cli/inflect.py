"""``padicfit inflect``: learn, apply, list and evaluate rules of inflection, and run the study."""

import argparse
from collections.abc import Sequence

import numpy as np

from padicfit.arithmetic.exact import quoted
from padicfit.base.model_file import load_fit, save
from padicfit.base.report import Report, aligned
from padicfit.cli.main import show
from padicfit.cli.options import add_running_options, add_table_options, shows_progress, table_options
from padicfit.cli.output import check_output, print_report
from padicfit.errors import CellError
from padicfit.inflection.fit import METHODS, InflectorFit, InflectorOptions, columns_of
from padicfit.inflection.published import LOCAL_METHODS, line_text
from padicfit.inflection.rules import Example, examples_text
from padicfit.inflection.study import STUDY_METHODS, run_study
from padicfit.inflection.tables import (
    FLAGS,
    USUAL_NAMES,
    Names,
    read_words,
    role_cells,
    role_columns,
    table_examples,
)
from padicfit.io.layout import unused_names
from padicfit.io.writing import write_table

SUMMARY_RULES = 10
_DATA = "a table with a header, or UniMorph's lemma, form and tags without one; - is standard input"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", dest="action", required=True)

    def action(name: str, summary: str, output: str) -> argparse.ArgumentParser:
        made = actions.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        made.add_argument("-o", "--output", metavar="FILE", help=output)
        return made

    table = "write a .csv, .tsv, .xlsx or .parquet table"
    learn = action("learn", "learn rules from lemmas and their forms", "save the model as JSON")
    apply = action("apply", "inflect words with a saved model", f"{table} (default: standard output)")
    rules = action("rules", "list the rules of a saved model", table)
    evaluate = action("evaluate", "score by leave-one-out or on a test file", f"{table} of predictions")
    study = action("study", "compare methods over many languages", f"{table} with a row for each language")
    for command in (apply, rules):
        command.add_argument("model", help="a file from 'inflect learn'")
    apply.add_argument("data", help="a list of words, or a table of lemmas and tags; - is standard input")
    apply.add_argument("--alternatives", type=int, default=0, metavar="N", help="add the next N forms")
    rules.add_argument("--min-support", type=int, default=1, metavar="N", help="only rules with N examples")
    for command in (learn, evaluate):
        command.add_argument("data", help=_DATA)
        command.add_argument("--method", choices=METHODS, default="balls", help="default: balls")
        command.add_argument("-k", "--neighbours", type=int, default=20, metavar="K", help="default: 20")
    evaluate.add_argument("--test", metavar="FILE", help="score on this file instead of by leave-one-out")
    study.add_argument("data", help="a table of languages, lemmas and forms")
    study.add_argument("--methods", default=",".join(STUDY_METHODS), help="default: %(default)s")
    add_running_options(study)
    for command in (evaluate, study):
        command.add_argument("--json", action="store_true", help="print the results as one JSON object")
    for command in (learn, apply, evaluate, study):
        add = command.add_argument_group("columns").add_argument
        for role, flag in FLAGS.items():
            usual = ", ".join(USUAL_NAMES[role][:3])
            add(flag, dest=f"{role}_column", metavar="COLUMN", help=f"default: {usual}, ...")
        add("--language", action="append", metavar="NAME", help="use only this language's rows")
        add_table_options(command)


def run(args: argparse.Namespace) -> None:
    inputs = [getattr(args, name, None) for name in ("data", "model", "test")]
    check_output(args.output, *inputs, kind="model" if args.action == "learn" else "table")
    actions = {"learn": _learn, "apply": _apply, "rules": _rules, "evaluate": _evaluate, "study": _study}
    actions[args.action](args)


def _learn(args: argparse.Namespace) -> None:
    if args.output == "-":
        raise ValueError("a model is saved to a file; give -o a name")
    model = _fitted(args)
    lines = [f"examples: {len(model.examples_):,}"]
    if model.tag_sets_ != [""]:
        lines.append(f"tag sets: {len(model.tag_sets_):,}")
    if model.options.method in ("global", "siegel") and len(model.tag_sets_) == 1:
        lines.append(f"line: {line_text(model.rules()[0].suffix_line)}")
    if model.options.method not in LOCAL_METHODS:
        best = sorted(model.rules(2) or model.rules(), key=lambda rule: -rule.support)[:SUMMARY_RULES]
        lines += ["best supported rules:", *(f"  {rule}" for rule in best)]
    if args.output:
        save(model, args.output)
    show(*lines)


def _apply(args: argparse.Namespace) -> None:
    if args.alternatives < 0:
        raise ValueError(f"--alternatives must not be negative, got {args.alternatives}")
    model = _loaded(args.model)
    roles = ["lemma"] if model.tag_sets_ == [""] else ["lemma", "tags"]
    table = read_words(args.data, _given(args), roles, **table_options(args))
    report = model.annotate(table, _given(args), args.alternatives)
    names = [*table.names, *unused_names(list(report.columns), table.names)]
    write_table(args.output, names, [*table.columns, *report.columns.values()], separator="\t")
    print_report(report)


def _rules(args: argparse.Namespace) -> None:
    rules = _loaded(args.model).rules(args.min_support)
    if args.output is None:
        return show(*map(str, rules))
    rows = [
        (r.tags, r.rule, r.support, r.scope, examples_text(r.examples), *r.suffix_line, *r.prefix_line)
        for r in rules
    ]
    lines = ["slope", "intercept", "prefix_slope", "prefix_intercept"]
    _write(args.output, ["tags", "rule", "support", "scope", "examples", *lines], rows)


def _evaluate(args: argparse.Namespace) -> None:
    tests = None if args.test is None else _one_language(args.test, args)
    model = _fitted(args)
    try:
        forms = model.predict(columns_of(tests)[0]) if tests else model.leave_one_out()
    except CellError as error:
        raise ValueError(f"{args.test}: {error.problem}") from None
    examples = tests or model.examples_
    rows = [
        (*example, form, int(example.form == form)) for example, form in zip(examples, forms, strict=True)
    ]
    if args.output:
        _write(args.output, [*Example._fields, "prediction", "correct"], rows)
    correct, copied, total = sum(row[-1] for row in rows), sum(e.lemma == e.form for e in examples), len(rows)
    lines = [
        f"{'test' if tests else 'leave-one-out'}: {correct:,} of {total:,} right ({correct / total:.1%})",
        f"copying the lemma: {copied:,} ({copied / total:.1%})",
    ]
    counts = {"method": model.options.method, "correct": correct, "total": total}
    _print(args, Report(lines, counts | {"accuracy": correct / total, "copy_accuracy": copied / total}))


def _study(args: argparse.Namespace) -> None:
    languages = _languages(args.data, args, by_language=True)
    methods = [method.strip() for method in args.methods.split(",")]
    study = run_study(
        languages, methods, n_jobs=args.jobs, scheduler=args.scheduler, verbose=shows_progress(args)
    )
    names, lines = ["language", "words", *study.correct], []
    accuracies = [[f"{float(share):.4f}" for share in study.accuracies(method)] for method in study.correct]
    rows = list(zip(study.words, study.words.values(), *accuracies, strict=True))
    if args.output:
        _write(args.output, names, rows)
    else:
        lines += [*aligned([names, *rows]), ""]
    means, tests = {method: study.mean_accuracy(method) for method in study.correct}, study.comparisons()
    lines += [f"{len(study.words):,} languages, {sum(study.words.values()):,} words, leave-one-out", ""]
    lines += aligned([("method", "mean accuracy"), *((method, f"{means[method]:.4f}") for method in means)])
    if tests:
        cells = [
            (*test[:4], f"{p:.3g}" if (p := test.adjusted_p_value) > 1e-300 else "<1e-300") for test in tests
        ]
        lines += ["", f"Wilcoxon signed-rank tests by language, Bonferroni-adjusted for {len(tests)} pairs"]
        lines += aligned([("method", "against", "wins", "losses", "adjusted p"), *cells])
    _print(args, Report(lines, vars(study) | {"mean_accuracy": means, "tests": [t._asdict() for t in tests]}))


def _write(path: str, names: list[str], rows: Sequence[Sequence[object]]) -> None:
    write_table(path, names, [[row[j] for row in rows] for j in range(len(names))], separator="\t")


def _print(args: argparse.Namespace, report: Report) -> None:
    if args.json or args.output != "-":  # The lines would spoil a table on standard output.
        print_report(report, args.json)


def _given(args: argparse.Namespace) -> Names:
    return {role: name for role in FLAGS if (name := getattr(args, f"{role}_column"))}


def _languages(path: str, args: argparse.Namespace, by_language: bool = False) -> dict[str, list[Example]]:
    """Read the examples of the languages that the options ask for."""
    table = read_words(path, _given(args), Example._fields, **table_options(args))
    columns = role_columns(table.names, _given(args))
    if by_language or args.language:
        languages = role_cells(table, columns, "language")
        if missing := set(args.language or ()) - set(languages):
            raise ValueError(f"{table.source} has no rows in the language {quoted(min(missing))}")
        table = table.take(np.isin(languages, args.language)) if args.language else table
    return table_examples(table, columns)


def _one_language(path: str, args: argparse.Namespace) -> list[Example]:
    languages = _languages(path, args)
    if len(languages) > 1 and not args.language:
        advice = "choose one with --language, or use 'padicfit inflect study'"
        raise ValueError(f"{path} has {len(languages):,} languages; {advice}")
    return [example for examples in languages.values() for example in examples]


def _fitted(args: argparse.Namespace) -> InflectorFit:
    options = InflectorOptions(args.method, n_neighbors=args.neighbours)
    return InflectorFit.train(options.checked(), *columns_of(_one_language(args.data, args)))


def _loaded(path: str) -> InflectorFit:
    if not isinstance(model := load_fit(path), InflectorFit):
        raise ValueError(f"{path} holds a model of the kind {model.kind!r}; make one with 'inflect learn'")
    return model
