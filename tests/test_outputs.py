"""What the user gave comes back as it was, with our block of columns, and a bad output is refused first."""

import io
import os
import re
import zipfile
from datetime import date, datetime, time, timedelta
from fractions import Fraction
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
import xlwt
from commands import output, python, refusal, run
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from padicfit.arithmetic.arrays import Scaled
from padicfit.base.report import Report
from padicfit.cli.output import added_columns, check_output, write_report
from padicfit.io import sheet_writing
from padicfit.io.table import parse_table, read_table
from padicfit.io.writing import write_table

BLOCK = ("prediction", "[prediction_title]", "confidence", "[accept]", "second_choice", "reason")


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def csv(text):
    return parse_table(text.encode(), "t")


def write_back(path, table, added, used=(), **options):
    """Write a table with the columns that a model adds, which has read those ``used``."""
    model = SimpleNamespace(features=SimpleNamespace(names=used), target_names=None)
    write_report(path, table, model, Report(columns=added, **options))


def ours(table, *names):
    return {name: [f"new {name}"] * len(table) for name in names}


def classified(path, table, *optional, **options):
    names = [name.strip("[]") for name in BLOCK if name[0] != "[" or name[1:-1] in optional]
    write_back(path, table, ours(table, *names), block=BLOCK, **options)
    return read_table(path, table.names[:1])


def texts(table):
    return [(column.heading, column.text.to_pylist()) for column in table.columns]


def parts(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


# Every pair of formats.

WORDS = [
    *(
        "",
        " ",
        "007",
        "1.1",
        "1.10",
        "1.9",
        "1.234",
        "1,5",
        "-0",
        "-0.0",
        "+1",
        "1e3",
        "12",
        "-7",
        " 12",
        "0.5",
    ),
    *(
        "2.50",
        "12345678901234567",
        "0.30000000000000004",
        "TRUE",
        "NA",
        "#N/A",
        "2024-05-01",
        "1/2",
        "a",
        " b ",
    ),
    *(
        "=1+1",
        "'=1",
        "'tis",
        "-ies",
        "@x",
        "a;=1+1;",
        "a,b",
        'say "so"',
        '"',
        "a\tb",
        "a|b",
        "a\nb",
        "a\r\nb",
    ),
    *("a\rb", "é", "e\u0301", "\xa0x", "猫", "🙂", "\x01", "_x000A_", "<b>&amp;", "# c", "\ufffe", "\u2028"),
]
COLUMNS = st.lists(st.sampled_from(WORDS), min_size=1, max_size=3).flatmap(
    lambda words: st.lists(st.sampled_from(words), min_size=4, max_size=4)
)
WRITTEN = ["csv", "tsv", "csv.gz", "xlsx", "parquet"]


def saved(ending, names, columns):
    """Write a table of text with another library than ours."""
    rows = [names, *zip(*columns, strict=True)]
    if ending == "parquet":
        pq.write_table(pa.table(dict(zip(names, columns, strict=True))), "in.parquet")
    elif ending.startswith("xls"):
        book = xlwt.Workbook() if ending == "xls" else xlsxwriter.Workbook("in.xlsx")
        sheet = book.add_sheet("s") if ending == "xls" else book.add_worksheet()
        for i, row in enumerate(rows):
            for j, cell in enumerate(row):
                (sheet.write if ending == "xls" else sheet.write_string)(i, j, cell)
        book.save("in.xls") if ending == "xls" else book.close()
    else:
        separator = {"csv": ",", "tsv": "\t", "txt": ";"}[ending]
        lines = (separator.join('"' + cell.replace('"', '""') + '"' for cell in row) + "\n" for row in rows)
        Path(f"in.{ending}").write_bytes("".join(lines).encode())
    return read_table(f"in.{ending}", ["id"])


@pytest.mark.filterwarnings("ignore:these parts")
@pytest.mark.parametrize("source", ["csv", "tsv", "txt", "xlsx", "xls", "parquet"])
@settings(
    max_examples=5,
    phases=[Phase.generate],
    derandomize=True,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
@given(st.lists(COLUMNS, min_size=8, max_size=16), st.permutations(WRITTEN))
def test_awkward_cells_come_back_through_every_pair_of_formats(source, columns, endings):
    names = ["id", *(f" n{j}, é" for j in range(len(columns)))]
    columns = [["p", "q", "r", "s"], *columns]
    table = saved(source, names, columns)
    # In text files, an apostrophe before a formula is the guard that we write too.
    unguarded = {"'=1": "=1"} if source in ("csv", "tsv", "txt") else {}
    if source == "xlsx":  # In other programs' workbooks, openpyxl hides whether this is an escape.
        unguarded = {"_x000A_": "\n"}
    expected = [
        (name, [unguarded.get(x, x) for x in cells]) for name, cells in zip(names, columns, strict=True)
    ]
    for first, second in zip(endings, endings[1:] + endings[:1], strict=True):
        write_back(f"first.{first}", table, ours(table, "a"))
        written = read_table(f"first.{first}", ["id"])
        write_back(f"second.{second}", written, ours(table, "b"))
        assert texts(written)[:-1] == texts(read_table(f"second.{second}", ["id"]))[:-2] == expected


@pytest.mark.parametrize("ending", ["xlsx", "parquet"])
@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        ("1.1 1.10 1.9", False),
        ("1 1.0 2", False),
        ("0141 141 2", False),
        ("-0 1 2", False),
        ("1.50 -2.10 0.00", True),
        ("12.5 3 7.25", True),
        ("1 -2 3", True),
    ],
)
def test_a_column_gets_a_type_only_if_its_spelling_stays(cells, numbers, ending):
    write_back(f"out.{ending}", csv("code\n" + cells.replace(" ", "\n")), {})
    found = read_table(f"out.{ending}")
    assert (found.text("code"), found.columns[0].stored.tolist()) == (cells.split(), [numbers] * 3)


def test_codes_that_a_workbook_spells_by_their_formats_stay_apart():
    with xlsxwriter.Workbook("in.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["code", 1.1])
        sheet.write("A3", 1.1, book.add_format({"num_format": "0.00"}))
    write_back("out.parquet", read_table("in.xlsx"), {})
    assert pq.read_table("out.parquet")["code"].to_pylist() == ["1.1", "1.10"]


def test_times_come_back_through_a_workbook():
    columns = {
        "day": [date(2024, 5, 1), None],
        "moment": [datetime(2024, 5, 1, 2, 3, 4, 5000), datetime(2024, 5, 1)],
        "clock": [time(1, 2, 3), None],
        "span": [timedelta(2, 5), timedelta(0, 1, 500_000)],
        "flag": [True, False],
    }
    pq.write_table(pa.table(columns), "in.parquet")
    write_back("out.xlsx", read_table("in.parquet"), {})
    write_back("out.parquet", read_table("out.xlsx"), {})
    assert pq.read_table("out.parquet").to_pydict() == columns


def test_a_date_before_1900_is_text_in_a_workbook():
    pq.write_table(pa.table({"day": [date(1850, 5, 1), date(1900, 2, 28), date(1900, 3, 1)]}), "in.parquet")
    write_back("out.xlsx", read_table("in.parquet"), {})
    cells = [cell.value for cell in openpyxl.load_workbook("out.xlsx").active["A"]]
    assert cells == ["day", "1850-05-01", "1900-02-28", datetime(1900, 3, 1)]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\x0b"])
def test_a_long_cell_with_line_breaks_is_whole(end):
    write_table("out.xlsx", ["a"], [[cell := f"word{end}" * 5400 + "end"]])
    assert read_table("out.xlsx").text("a") == [cell]


def test_columns_of_one_name_in_parquet():
    with pytest.warns(UserWarning, match="'a' is now 'a_3'"):
        write_back("out.parquet", csv("a,a,a_2\n1,2,3\n"), {})
    assert pq.read_table("out.parquet").to_pydict() == {"a": [1], "a_3": [2], "a_2": [3]}


def test_what_a_parquet_file_says_of_itself_is_kept():
    pq.write_table(pa.table({"a": [1]}, metadata={"source": "census"}), "in.parquet")
    write_back("out.parquet", read_table("in.parquet"), {"b": [2]})
    assert pq.read_schema("out.parquet").metadata == {b"source": b"census"}


def test_the_separator_is_kept_and_no_other_finds_a_formula(capsys):
    table = csv('text;n\n"a;=1+1;";1\nb,=1+1;2\n')
    write_back("out.csv", table, {"c": [0.5, 1.0]})
    write_back(None, table, {"c": [0.5, 1.0]})
    assert (
        Path("out.csv").read_text() == capsys.readouterr().out == 'text;n;c\n"a;=1+1;";1;0.5\n"b,=1+1";2;1\n'
    )
    write_back("out.csv", csv('text,n\n"a;=1+1;",1\n'), {})
    assert Path("out.csv").read_text() == 'text,n\n"a;=1+1;",1\n'


def test_our_numbers_follow_the_decimal_commas_of_the_file():
    write_back("out.csv", csv("code;price\n1.10;12,5\n"), {"a": [0.953], "b": Scaled(np.array([-125]), 100)})
    assert Path("out.csv").read_text() == "code;price;a;b\n1.10;12,5;0,953;-1,25\n"


def test_a_decimal_beside_a_fraction_is_written_as_a_decimal(capsys):
    write_table(None, ["a"], [Scaled(np.array([39924, 100, 600]), 300)])
    assert capsys.readouterr().out.split() == ["a", "133.08", "1/3", "2"]


# Our block.


@pytest.mark.parametrize(
    "own",
    [
        "prediction_2024,support,group",
        "prediction,confidence,reason",
        "prediction",
        "prediction,mine,confidence,second_choice,reason",
    ],
)
def test_the_users_own_columns_stay(own):
    table = csv(f"text,{own}\na,{own}\n")
    once = classified("once.csv", table)
    assert texts(once)[: len(table.names)] == texts(table)
    assert len(set(once.names)) == len(once.names) == len(table.names) + 4
    assert texts(classified("twice.csv", once)) == texts(once)


@pytest.mark.parametrize(
    "own", ["prediction_2024,support,group", "prediction,confidence,reason", "prediction"]
)
def test_the_users_own_columns_are_inputs(own):
    assert added_columns(csv(f"text,{own}\na,{own}\n"), ["text"]) == []


@pytest.mark.parametrize(
    "block",
    [
        "prediction,prediction_title,confidence,second_choice,second_confidence,third_choice,third_confidence,reason",
        "prediction,confidence,second_choice,second_confidence,third_choice,third_confidence,reason_2",
        "confidence,prediction,second_choice,second_confidence,reason",
        "prediction,fits,residual",
        "prediction,rule,support,agreement",
        "group,group_branch,group_medoid",
    ],
)
def test_an_earlier_block_is_no_input_even_after_a_review(block):
    assert added_columns(csv(f"text,{block},mine\na,{block},b\n"), ["text"]) == block.split(",")


def test_a_whole_block_is_replaced_unless_the_model_read_it():
    table = csv("text,prediction,confidence,second_choice,reason,accept\na,b,c,d,e,mine\n")
    names = ["text", "accept", "prediction", "confidence", "second_choice", "reason"]
    assert classified("out.csv", table).names == names
    assert classified("out.csv", table, used=["confidence"]).names[:6] == table.names


# Workbooks.


def rich_workbook(excel_table=False):
    with xlsxwriter.Workbook("in.xlsx") as book:
        book.add_worksheet("Rates").write("A1", 2)
        sheet = book.add_worksheet("Tom's data")
        sheet.write("A1", "Survey")
        sheet.write_row("A3", names := ["x", "salary", "y", "code"], book.add_format({"italic": True}))
        for line in range(4, 9):
            sheet.write_row(line - 1, 0, [line, 1000 * line])
            sheet.write_formula(f"C{line}", f"=A{line}*Rates!A1", None, 2 * line)
        sheet.write_column("D4", ["0141", 1120])
        sheet.write("D6", 111, book.add_format({"num_format": "0000"}))
        sheet.write_url("D7", "https://example.org/", string="2310")
        sheet.write_comment("A4", "Checked")
        sheet.set_column("B:B", 30, None, {"hidden": True})
        sheet.set_column("E:XFD", None, None, {"hidden": True})
        sheet.set_row(4, None, None, {"hidden": True})
        sheet.insert_textbox("A12", "A shape")
        (chart := book.add_chart({"type": "line"})).add_series({"values": ["Rates", 0, 0, 0, 0]})
        sheet.insert_chart("A20", chart)
        if excel_table:
            sheet.add_table("A3:D8", {"columns": [{"header": name} for name in names]})
    return read_table("in.xlsx", ["y"])


def test_a_workbook_keeps_all_that_it_had_and_can_be_fitted_again():
    rich_workbook()
    options = ("-t", "y", "--features", "x", "-p", 3, "--predictions")
    assert output("fit", "in.xlsx", *options, "once.xlsx") == output(
        "fit", "once.xlsx", *options, "twice.xlsx"
    )
    before, after = parts("in.xlsx"), parts("twice.xlsx")
    edited = {"xl/worksheets/sheet2.xml", "xl/styles.xml", "xl/workbook.xml", "xl/_rels/workbook.xml.rels"}
    assert {name for name in before if before[name] != after[name]} <= {"[Content_Types].xml", *edited}
    sheet = openpyxl.load_workbook("twice.xlsx")["Tom's data"]
    assert [cell.value for cell in sheet[3]] == ["x", "salary", "y", "code", "prediction", "fits", "residual"]
    assert [cell.value for cell in sheet[4]] == [4, 4000, "=A4*Rates!A1", "0141", 8, "yes", 0]
    assert (sheet["A1"].value, sheet["A4"].comment.text, sheet["E3"].font.i) == ("Survey", "Checked", True)
    assert sheet["D7"].hyperlink.target == "https://example.org/"
    assert [sheet.column_dimensions[name].hidden for name in "ABEGH"] == [False, True, False, False, True]
    assert sheet.row_dimensions[5].hidden


def test_what_another_format_cannot_keep_is_named():
    rich_workbook()
    outcome = run("fit", "in.xlsx", "-t", "y", "--features", "x", "-p", 3, "--predictions", "out.csv")
    assert "the output shows column 'salary', 1 of the rows" in outcome.err
    assert "lines above the header, formulas, comments, links, drawings, other sheets" in outcome.err


def test_the_users_workbook_is_ready_for_review():
    table = rich_workbook()
    assert texts(classified("out.xlsx", table, code_columns=["code", "y"]))[:4] == texts(table)
    sheet = openpyxl.load_workbook("out.xlsx")["Tom's data"]
    assert (sheet.freeze_panes, sheet.auto_filter.ref) == ("A4", "A3:H8")
    assert [cell.number_format for cell in sheet["D"][3:8]] == ["@", "@", "0000", "@", "@"]
    assert sheet["C4"].number_format == "General"  # As text, a formula would no longer be run.
    assert [int(sheet.column_dimensions[name].width) for name in "BE"] == [30, 16]


def test_a_new_workbook_is_ready_for_review():
    classified("out.xlsx", csv(f"text,code\n{'long ' * 50},1120\nb,\n"), code_columns=["code", "prediction"])
    sheet = openpyxl.load_workbook("out.xlsx").active
    assert (sheet.freeze_panes, sheet.auto_filter.ref, sheet["F1"].font.b) == ("A2", "A1:F3", True)
    assert [(cell.value, cell.number_format) for cell in sheet["B"][1:]] == [("1120", "@"), (None, "@")]
    assert sheet.column_dimensions["B"].number_format == "@"
    assert [sheet.column_dimensions[name].width for name in "ABC"] == [60, 9, 16]


def test_a_blank_among_numbers_takes_a_number_when_it_is_filled():
    write_table("out.xlsx", ["2017", "b"], [[Fraction(1, 3), None, 5], ["x", "y", "z"]])
    cells = [(cell.value, cell.number_format) for cell in openpyxl.load_workbook("out.xlsx").active["A"]]
    assert cells == [("2017", "General"), ("1/3", "@"), (None, "General"), (5, "General")]


def test_an_excel_table_takes_in_our_columns():
    once = classified("once.xlsx", rich_workbook(excel_table=True))
    with pytest.warns(UserWarning, match="check any formula that reads them"):
        twice = classified("twice.xlsx", once, "accept")
    sheet = openpyxl.load_workbook("twice.xlsx")["Tom's data"]
    (found,) = sheet.tables.values()
    assert (found.ref, found.autoFilter.ref, sheet.auto_filter.ref) == ("A3:I8", "A3:I8", None)
    assert found.column_names == twice.names == [cell.value for cell in sheet[3]]


def test_no_column_of_the_user_moves_when_our_block_changes():
    table = csv("text,prediction,confidence,accept,second_choice,reason,mine\na,b,c,d,e,f,g\n")
    write_back("in.xlsx", table, {})

    def header(*optional):
        classified("out.xlsx", read_table("in.xlsx"), *optional)
        return " ".join(cell.value or "-" for cell in openpyxl.load_workbook("out.xlsx").active[1])

    assert header("accept") == "text prediction confidence accept second_choice reason mine"
    assert header() == "text prediction confidence second_choice reason - mine"
    assert header("accept", "prediction_title").startswith("text - - - - - mine prediction prediction_title")


def test_a_formula_that_shows_nothing_is_not_overwritten():
    book = openpyxl.Workbook()
    book.active.append(["x"])
    book.active.append([1, '=IF(A2>5,"big","")'])
    book.save("plain.xlsx")
    rewrite("plain.xlsx", lambda xml: xml.replace(b'<c r="B2">', b'<c r="B2" t="str">'))
    write_back("out.xlsx", read_table("in.xlsx"), {"a": [2]})
    assert [cell.value for cell in openpyxl.load_workbook("out.xlsx").active[2]] == [
        1,
        '=IF(A2>5,"big","")',
        2,
    ]


def rewrite(path, change):
    """Save a workbook as in.xlsx, with a change to the XML of its sheet."""
    found = parts(path)
    with zipfile.ZipFile("in.xlsx", "w") as archive:
        for name, part in found.items():
            archive.writestr(name, change(part) if name.endswith("sheet1.xml") else part)


@pytest.mark.parametrize(
    "change",
    [
        lambda xml: re.sub(rb' r="\w+"', b"", xml),
        lambda xml: re.sub(rb"<(/?)(?=\w)", rb"<\1x:", xml).replace(b"xmlns=", b"xmlns:x="),
        lambda xml: re.sub(rb"<sheetViews>.*</sheetViews>|<dimension.*?>", b"", xml),
    ],
    ids=["no cell names", "prefixes", "no views"],
)
def test_sheets_as_other_programs_write_them(change):
    with xlsxwriter.Workbook("plain.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row("A1", ["x", "y"])
        sheet.write_row("A2", [1, "b"])
    rewrite("plain.xlsx", change)
    write_back("out.xlsx", read_table("in.xlsx"), {"a": ["c"]}, code_columns=["y"])
    assert texts(read_table("out.xlsx")) == [("x", ["1"]), ("y", ["b"]), ("a", ["c"])]
    assert openpyxl.load_workbook("out.xlsx").active.freeze_panes == "A2"


def test_macros_are_named_and_left_out():
    with xlsxwriter.Workbook("in.xlsm") as book:
        book.add_worksheet().write_column("A1", ["x", 1])
        book.add_vba_project(io.BytesIO(b"macros"), is_stream=True)
    with pytest.warns(UserWarning, match="cannot hold macros"):
        write_back("out.xlsx", read_table("in.xlsm"), {"a": [2]})
    found = parts("out.xlsx")
    assert "xl/vbaProject.bin" not in found and b"vbaProject" not in found["xl/_rels/workbook.xml.rels"]
    assert b"macroEnabled" not in found["[Content_Types].xml"]


def test_marks_replace_those_of_an_earlier_run():
    def marked(table, path, marks):
        write_back(path, table, ours(table, "a", "b"), marks=marks)
        rows = openpyxl.load_workbook(path).worksheets[-1]
        return [cell.coordinate for row in rows for cell in row if cell.fill.fill_type == "solid"]

    assert marked(csv("x,y\n1,2\n3,\n"), "new.xlsx", {"y": np.array([False, True]), 0: np.array([0])}) == [
        "A2",
        "B3",
    ]
    assert marked(rich_workbook(), "once.xlsx", {"y": np.array([0, 2])}) == ["C4", "C6"]
    assert marked(read_table("once.xlsx", ["y"]), "twice.xlsx", {"y": np.array([2])}) == ["C6"]


def test_nothing_stays_if_writing_a_workbook_is_interrupted(tmp_path, monkeypatch):
    def interrupted(value, text):
        if text == "last":
            raise KeyboardInterrupt
        return "", "@"

    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(temporary))
    monkeypatch.setattr(sheet_writing, "_number", interrupted)
    Path("out.xlsx").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_table("out.xlsx", ["a"], [["first", "last"]])
    assert [path.read_text() for path in tmp_path.rglob("*") if path.is_file()] == ["old"]


def test_nothing_stays_after_sigterm():
    Path("in.csv").write_text("x,y\n1,2\n2,4\n")
    code = """if True:
        import signal, sys
        from padicfit.cli.main import main
        from padicfit.io import sheet_writing
        sheet_writing._number = lambda *_, **__: signal.raise_signal(signal.SIGTERM)
        sys.exit(main())"""
    arguments = ["fit", "in.csv", "-t", "y", "-p", "3", "--predictions", "out.xlsx"]
    done = python("-c", code, *arguments, env=os.environ | {"TMPDIR": os.getcwd()}, text=True)
    assert "interrupted" in done.stderr
    assert os.listdir() == ["in.csv"]


# Refusals.


@pytest.mark.parametrize(
    "outputs",
    ["-o old.xlsx", "--predictions old.xlsx", "--predictions old.jsonl", "-o m.json --predictions old.xlsx"],
)
def test_a_refusal_comes_before_the_fit(outputs):
    """The fit itself would be refused for the blank cell."""
    Path("in.csv").write_text(f"x,y,note\n1,2,{'a' * 40_000}\n,4,b\n")
    (old := Path(outputs.split()[-1])).write_text("old")
    message = refusal("fit", "in.csv", "-t", "y", "-p", 3, *outputs.split())
    assert re.search("a model is a JSON file|cell holds 32,767|may end in", message)
    assert (old.read_text(), len(os.listdir())) == ("old", 2)


@pytest.mark.parametrize(
    ("name", "kind", "message"),
    [
        ("done.xlsx", "model", "a model is a JSON file"),
        ("done.CSV", "model", "a model is a JSON file"),
        ("out.xlsm", "table", "may end in .csv"),
        ("out.feather", "table", "may end in .csv"),
        ("out.jsonl", "table", "may end in .csv"),
        ("out.jsonl.gz", "table", "may end in .csv"),
        ("parts/out.parquet", "table", "inside the input parts"),
        ("parts/deep/m.json", "model", "inside the input parts"),
        ("locked.csv", "table", "read-only"),
        ("link.csv", "table", "is an input"),
        ("parts", "table", "is a folder"),
        ("absent/out.csv", "table", "no folder absent"),
    ],
)
def test_refused_outputs(name, kind, message):
    Path("parts/deep").mkdir(parents=True)
    Path("in.csv").touch()
    Path("locked.csv").touch(0o444)
    os.symlink("in.csv", "link.csv")
    with pytest.raises((ValueError, OSError), match=message):
        check_output(name, "in.csv", "parts", None, kind=kind)
    for allowed in ("out.csv", "out.txt", "out", "out.tsv.gz", os.devnull, "-"):
        check_output(allowed, "in.csv", "parts", "/")


@pytest.mark.parametrize(
    ("cells", "name", "message"),
    [
        (["a", "b" * 32_768], "out.xlsx", "row 2, column 'a': a sheet's cell holds 32,767 characters"),
        (["🙂" * 20_000], "out.xlsx", "row 1, column 'a': a sheet's cell holds"),
        (np.zeros(2**20, bool), "out.xlsx", "a sheet holds 1,048,576 rows"),
    ],
    ids=["long", "emoji", "rows"],
)
def test_a_table_that_the_format_cannot_hold(cells, name, message):
    pq.write_table(pa.table({"a": cells}), "in.parquet")
    check_output("out.parquet", table=(table := read_table("in.parquet")))
    with pytest.raises(ValueError, match=message):
        check_output(name, table=table)
