"""``padicfit audit``: find a table's formulas, and the cells that break them."""

import argparse

from padicfit.auditing import audit
from padicfit.base.model_file import save
from padicfit.cli.main import note
from padicfit.cli.options import add_table_options, open_table
from padicfit.cli.output import check_output, print_report, write_report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", metavar="DATA", help="a CSV, TSV, workbook or Parquet file; - for standard input")
    add("-t", "--target", metavar="COLUMN", help="look only for formulas for this column")
    add("--report", metavar="FILE", help="write the table, with what each row breaks and the values expected")
    add("-o", "--output", metavar="RULES.json", help="save the formulas, for padicfit evaluate")
    add("--json", action="store_true", help="print one JSON object")
    add("--time-limit", type=float, default=60, metavar="SECONDS", help="for the search (default: 60)")
    add_table_options(parser)


def run(args: argparse.Namespace) -> None:
    check_output(args.output, args.data, kind="model")
    table = open_table(args.data, args, [args.target] if args.target else [])
    check_output(args.report, args.data, args.output, table=table)
    if len(table.names) == 1:
        note(f"{table.source} has one column; if that is several, give what divides them with --separator")
    target = table.names[table.find(args.target)] if args.target else None
    result = audit(table, target=target, time_limit=args.time_limit)
    report = result.report(table, annotated=bool(args.report))
    if args.output:
        save(result, args.output)
    if args.report:
        write_report(args.report, table, result, report)
    if args.report != "-":
        print_report(report, args.json)
