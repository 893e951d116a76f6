"""Tables as users save them give the same numbers as a clean file, or a message that names the cause."""

import csv
import io
import re
import sys
from decimal import Decimal
from fractions import Fraction

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from padicfit.arithmetic.exact import parse_number
from padicfit.columns.guess import is_numeric
from padicfit.io.table import parse_table, read_table
from padicfit.io.text import printable
from padicfit.io.writing import write_table

CLEAN = "größe,y\n1,4052555153018976267\n-2,1/2\n3000,2.5\n"
VALUES = [[1, 3**39], [-2, Fraction(1, 2)], [3000, Fraction(5, 2)]]
SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "declared separator": "sep=;\n" + CLEAN.replace(",", ";"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "decomposed": CLEAN.replace("ö", "o\u0308"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.strip(),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,\n  \n"),
    "title": "Results\n\n" + CLEAN,
    "padded title": "Results,\n,\n" + CLEAN,
    "comments": "# made by hand, in May\n# twice\n" + CLEAN,
    "header case": CLEAN.replace("größe,y", " Größe , Y"),
    "spaces": CLEAN.replace(",", " , "),
    "quotes": "\n".join('"' + line.replace(",", '" , "') + '"' for line in CLEAN.split()),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "empty first column": "," + CLEAN.replace("\n", "\n,"),
    "kept as text": CLEAN.replace("4052555153018976267", "'4052555153018976267"),
    "grouped": CLEAN.replace("3000", "3\u202f000").replace(
        "4052555153018976267", '"4,052,555,153,018,976,267"'
    ),
    "wide digits": CLEAN.replace("2.5", "２．５"),
    "Markdown fence": f"```csv\n{CLEAN}```\n",
    "Markdown table": re.sub("(.+),(.+)", r"| \1 | \2 |", CLEAN).replace("\n", "\n| --- | ---: |\n", 1),
    "minus sign": CLEAN.replace("-", "−"),
}


def table(content, *wanted, **options):
    return parse_table(content.encode() if isinstance(content, str) else content, "t.csv", wanted, **options)


def workbook(**sheets):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(stream)
    return stream.getvalue()


def parquet(**columns):
    stream = io.BytesIO()
    pq.write_table(pa.table(columns), stream)
    return stream.getvalue()


@pytest.mark.parametrize("wanted", [(), ("y",)])
@pytest.mark.parametrize("form", SAVED)
def test_the_same_numbers_however_saved(form, wanted):
    found = table(SAVED[form], *wanted)
    assert len(found.names) == 2
    assert found.matrix(["größe", "y"]).tolist() == VALUES


@pytest.mark.parametrize("title", ["Results, May", "y", "Date,2024\nPlace,Oslo", "a;b;c"])
def test_a_wanted_name_finds_the_header_under_any_title(title):
    assert table(f"{title}\n{CLEAN}", "y").matrix([0, 1]).tolist() == VALUES


def test_a_numeral_as_a_wanted_name_drops_no_rows():
    assert len(table("1,2\n3,4\n5,6\n7,8\n", "5")) == 3


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("2.73117E+29", "rounded by a spreadsheet"),
        ('"1,234"', "ambiguous: it may be 1234 or 1.234"),
        ("1 2", "not a number"),
        ("0x10", "not a number"),
        ("1_0", "not a number"),
        ("1-2", "not a number"),
        ("-", "not a number"),
        ("1e999999999", "above the limit"),
        ("", "empty"),
        ("NaN", "not a number"),
        ("1O", "not a number"),
        ("(5", "not a number"),
        ("5%", "not a number"),
    ],
)
def test_a_bad_cell_is_named(cell, cause):
    found = table(f"Title\n\nx,y\n1,2\n\n3,{cell}\n5,6\n")
    assert is_numeric(found, "y")
    with pytest.raises(ValueError, match=f"t.csv, line 6, column 'y': .*{cause}"):
        found.numbers("y")


@pytest.mark.parametrize(
    ("content", "decimal", "expected"),
    [
        ("x\ty\n1,234\t0", "point", "1234"),
        ("x\ty\n1,234\t0", "comma", "1.234"),
        ("x;y\n1.234;0", "comma", "1234"),
        ("x,y\n1.234,0", None, "1.234"),
        ("x;y\n1.234;0\n0,5;0", None, "1234"),
        ("x;y\n1,234;0\n0,5;0", None, "1.234"),
        ("x;y\n1.234;0\n0.5;0", None, "1.234"),
        ("x\ty\n1,234.5\t0", None, "1234.5"),
        ("x\ty\n1.234.567\t0", None, "1234567"),
        ("x\ty\n$21.76\t0", None, "21.76"),
        ("x\ty\n-$1,075.40\t0", None, "-1075.4"),
        ("x\ty\n75.40-\t0", None, "-75.4"),
        ("x\ty\n($75.40)\t0", None, "-75.4"),
        ("x\ty\n1 234,50 €\t0", None, "1234.5"),
        ("x\ty\n₹1,23,456\t0", None, "123456"),
    ],
)
def test_decimal_marks(content, decimal, expected):
    assert table(content, decimal=decimal).numbers("x")[0] == Fraction(expected)


@pytest.mark.parametrize(
    "content",
    ["x;y\n1.234;0", "x\ty\n1.234\t0,5", workbook(s=[["x"], ["1.234"]])],
    ids=["csv", "tsv", "xlsx"],
)
def test_a_point_is_ambiguous_where_commas_may_be_decimal(content):
    with pytest.raises(ValueError, match="ambiguous"):
        table(content).numbers("x")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("x,y\n", "no rows below"),
        ("x,y\n1,2\n3,1,234\n", "line 3: the row has 3 cells, but the header has 2"),
        ('x,y\n1,2\n"3,4\n5,6\n', "line 3: a quotation mark"),
        ("x,y\n1,2\n\0", "line 3: a NUL byte"),
        (b"x,y\n1,\x81\n", "t.csv, line 2: the text is not UTF-8"),
        (b"\xd0\xcf\x11\xe0junk", "cannot be read as an xls workbook"),
        (b"PK\3\4junk", "cannot be read as an xlsx workbook"),
        (b"PAR1junk\0\0\0\0PAR1", "cannot be read as a Parquet file"),
    ],
)
def test_bad_files(content, message):
    with pytest.raises(ValueError, match=message):
        table(content, "y")


def test_finding_columns():
    found = table("Robot 1,a,A,b,b\n1,2,3,4,5\n")
    assert [found.find(name) for name in ("robot_1", "ROBOT1", "a", "A")] == [0, 0, 1, 2]
    with pytest.raises(ValueError, match="2 columns named 'b'"):
        found.find("b")
    with pytest.raises(ValueError, match="did you mean 'Robot 1'"):
        found.find("Robt 1")
    with pytest.raises(ValueError, match=r"'x y'; if that is several columns.*--separator"):
        table("x y\n1 2\n").find("y")


def test_text_is_kept():
    found = table('id,word\n007,NA\n-0,null\n+1,"two\nlines, too"\n8,nan\n')
    assert found.text("id") == ["007", "-0", "+1", "8"]
    assert found.text("word") == ["NA", "null", "two\nlines, too", "nan"]
    assert found.lines.tolist() == [2, 3, 4, 6]
    assert table("a,b\n007,1\nb\xa0c,2").text("a") == ["007", "b c"]


@pytest.mark.parametrize(
    ("cells", "numeric"),
    [
        ("1 2 x", True),
        ("$1 $2 $3", True),
        ("NA NA 1", True),
        ("a b 007", False),
        ("A01.1 B2", False),
        ("null nan", False),
        ("2024-01-05 5.1.24 1/5/2024", False),
    ],
)
def test_telling_numbers_from_labels(cells, numeric):
    assert is_numeric(table("x\n" + cells.replace(" ", "\n")), "x") == numeric


def test_no_header():
    found = table('go\twent\tV;PST\n"so\t"so"s\tN;PL\n', header=False)
    assert (found.names, found.text("c1"), found.lines.tolist()) == (
        ["c1", "c2", "c3"],
        ["go", '"so'],
        [1, 2],
    )
    assert found.text("c2") == ["went", '"so"s']


def test_stray_quotes_join_no_tab_separated_rows():
    assert table('a\tb\n"so\t1\nto\t2\nsay"\t3\n').text("a") == ['"so', "to", 'say"']


def test_one_column_of_labels_with_commas():
    assert table("path\nFood, Drink\nFood, Drink > Tea\n", "path").text(0) == [
        "Food, Drink",
        "Food, Drink > Tea",
    ]


CELLS = st.one_of(
    st.integers(-(10**19), 10**19).map(str), st.sampled_from(["", "007", "-", "-0", "é", " 1 "])
)


QUOTED = st.sampled_from(["a", ' "b,c"', '"d""e"', '"f\ng"', 'h"', '""', '" ,"""'])


@given(st.lists(st.lists(CELLS | QUOTED, max_size=3), min_size=1), st.sampled_from(",\t§"))
def test_ragged_and_quoted_rows_agree_with_the_csv_module(rows, separator):
    text = "".join(separator.join(row) + "\n" for row in [["x", "y", "z"], ["1", "2"], *rows])
    reader, expected, line = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True), [], 1
    for row in reader:
        if any(cells := [cell.strip() for cell in row]):
            expected.append((line, *cells, *[""] * (3 - len(cells))))
        line = reader.line_num + 1
    found = table(text, "y", separator=separator)
    assert list(zip(found.lines, *map(found.text, "xyz"), strict=True)) == expected[1:]


@given(st.lists(st.text("019-.", min_size=1, max_size=21), min_size=1, max_size=3))
def test_a_whole_column_is_read_or_refused_as_its_cells_are(cells):
    found = table("x\n" + "\n".join(cells), "x", decimal="point")
    try:
        expected = [parse_number(re.sub(r"^-?([\d.]*\d)-$", r"-\1", cell)) for cell in cells]
    except ValueError:
        with pytest.raises(ValueError, match=r"t\.csv, line"):
            found.numbers("x")
    else:
        assume(all(len(cell) < 17 or "." not in cell for cell in cells))
        assert found.numbers("x").tolist() == expected


@given(
    st.lists(
        st.from_regex(r"-?[0-9]{1,19}(\.[0-9]{1,9}|/[1-9][0-9]{0,18})?", fullmatch=True),
        min_size=1,
        max_size=4,
    )
)
def test_columns_of_decimals_and_fractions(cells):
    cells = [cell + "0" * ("." in cell and len(cell) > 16) for cell in cells]  # No float prints so.
    found = table("x\n" + "\n".join(cells)).numbers("x").tolist()
    assert found == list(map(Fraction, cells))
    assert all(type(value) is (int if value.denominator == 1 else Fraction) for value in found)


@given(st.text("xy01,;\t\n\r\"' .-/#", max_size=40), st.booleans())
def test_any_text_is_read_or_refused(text, header):
    try:
        found = table(text, header=header)
        assert {len(column) for column in found.columns} == {len(found)}
        found.matrix(range(len(found.names)))
    except ValueError as error:
        assert "t.csv" in str(error)


def test_workbook():
    data = workbook(notes=[["Read me"]], data=[["Title"], [], ["x", "y"], [1, str(3**39)], [1.234, "0,5"]])
    found = table(data, "y")
    assert found.matrix(["x", "y"]).tolist() == [[1, 3**39], [Fraction("1.234"), Fraction(1, 2)]]
    assert found.place(1, "x") == "t.csv, row 5, column 'x'"


@pytest.mark.parametrize("rounded", [10**15, -(3**39), 2.73117e29, 1 / 3])
def test_long_workbook_numbers_are_refused(rounded):
    with pytest.raises(ValueError, match=r"row 3, column 'x'.*rounded"):
        table(workbook(s=[["x"], [10**15 - 1], [rounded]])).numbers("x")


def test_choosing_a_sheet():
    data = workbook(old=[["x"], [1]], new=[["x"], [2]])
    assert table(data, sheet="NEW").numbers("x").tolist() == [2]
    with pytest.raises(ValueError, match="choose one with --sheet"):
        table(data, "x")


def test_parquet():
    found = table(
        parquet(
            a=[2**63 - 1, 1],
            b=pa.array([2**64 - 1, 1], pa.uint64()),
            c=pa.array([0.1, 2], pa.float32()),
            d=[Decimal(3**60), Decimal("0.5")],
            gap=[2**53 + 1, None],
            third=[1 / 3, 1.0],
        )
    )
    assert found.matrix("abcd").tolist()[0] == [2**63 - 1, 2**64 - 1, Fraction(1, 10), 3**60]
    assert found.text("gap") == [str(2**53 + 1), ""]
    with pytest.raises(ValueError, match=r"row 1, column 'third'.*rounded"):
        found.numbers("third")


def test_the_index_that_pandas_stores_is_no_column():
    assert table(pd.DataFrame({"x": [1, 2, 3]}, index=[5, 3, 9]).to_parquet()).names == ["x"]


LABELS = ["=SUM(A1)", "+a", "-ies", "@x", "'=kept", "'tis", "007", 'a,"b"\nc', "é", "-"]
NUMBERS = [3**39, -5, Fraction(-7, 2), 7**6000, np.int64(4), 0, 1, 2, 10**11, -(10**15)]


@pytest.mark.parametrize("ending", ["csv", "tsv", "xlsx", "parquet"])
def test_written_tables_read_back(tmp_path, ending):
    write_table(path := tmp_path / f"out.{ending}", ["=label", "n"], [LABELS, NUMBERS])
    found = read_table(path)
    assert (found.text("=label"), found.numbers("n").tolist()) == (LABELS, NUMBERS)


@pytest.mark.parametrize("ending", ["csv", "parquet"])
@pytest.mark.parametrize("last", [5, 2**63, Fraction(1, 2)])
def test_long_arrays_read_back(tmp_path, ending, last):
    columns = [np.arange(-20_000, 20_000), np.array([*range(39_999), last], dtype=object)]
    write_table(path := tmp_path / f"out.{ending}", ["a", "b"], columns)
    assert read_table(path).matrix(["a", "b"]).T.tolist() == [column.tolist() for column in columns]


def test_formulas_and_long_integers_stay_text_in_a_workbook(tmp_path):
    write_table(tmp_path / "out.xlsx", ["a", "b"], [["=SUM(A1)", "x\x1b"], [3**39, 12]])
    rows = openpyxl.load_workbook(tmp_path / "out.xlsx").active.iter_rows(min_row=2)
    cells = [(cell.value, cell.data_type) for row in rows for cell in row]
    assert cells == [("=SUM(A1)", "s"), (str(3**39), "s"), ("x_x001B_", "s"), (12, "n")]


def test_formulas_stay_text_in_csv(capsys):
    write_table(None, ["a"], [["=SUM(A1)", "-1+2", "-1-2", " =1", -3, None]])
    assert capsys.readouterr().out.splitlines() == ["a", "'=SUM(A1)", "'-1+2", "'-1-2", "' =1", "-3", '""']


def test_text_cannot_steer_a_terminal(capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    write_table(None, ["a"], [["\x1b[2J"]])
    assert capsys.readouterr().out == "a\n\\x1b[2J\n"
    assert printable("é\u202e\n") == "é\\u202e\\n"


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (path := tmp_path / "out.csv").write_text("old")
    with pytest.raises(ValueError):
        write_table(path, ["a", "b"], [[1, 2], [3]])
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    "cell", ["0.30000000000000004", "99.98999999999999", "0.10000000000000001", "1.000000000000000056e-01"]
)
def test_a_printed_float_is_refused_but_a_long_decimal_is_exact(cell):
    with pytest.raises(ValueError, match=r"line 3.*probably been rounded"):
        table(f"x,y\n1,0.5\n2,{cell}\n").numbers("y")
    assert table("y\n" + re.sub("(?=e)|$", "0", cell, count=1)).numbers("y").tolist() == [Fraction(cell)]
