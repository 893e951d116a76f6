"""Encodings, headers, workbooks and Parquet files are read as people have them, and written back whole."""

import bz2
import gzip
import io
import json
import lzma
from datetime import date, datetime
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from commands import python

from padicfit.arithmetic.scaled import Scaled
from padicfit.cli.main import main
from padicfit.io.table import parse_table, read_table
from padicfit.io.writing import write_table


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def table(content, *wanted, **options):
    return parse_table(content.encode() if isinstance(content, str) else content, "t", wanted, **options)


def sheet_of(fill):
    """Return a workbook whose sheet a function has filled."""
    with xlsxwriter.Workbook(stream := io.BytesIO()) as book:
        fill(book.add_worksheet(), lambda code: book.add_format({"num_format": code}))
    return stream.getvalue()


def run(command):
    assert main(command.split()) == 0


@pytest.mark.parametrize(
    ("word", "encoding"),
    [("Чай", "windows-1251"), ("słodzik", "windows-1250"), ("猫", "shift_jis"), ("café", "cp1252")],
)
def test_text_that_is_not_utf_8_needs_its_encoding(word, encoding):
    data = f"x,y\na,1\n{word},2\n".encode(encoding)
    with pytest.raises(ValueError, match=r"t, line 3: .*--encoding"):
        table(data)
    assert table(data, encoding=encoding).text("x") == ["a", word]


def test_a_stray_byte_after_a_byte_order_mark_and_an_unknown_encoding():
    with pytest.raises(ValueError, match=r"line 3: .*byte-order mark"):
        table("x\né\n".encode("utf-8-sig") + b"\xe9\n")
    with pytest.raises(ValueError, match="'klingon' is unknown"):
        table("x\n1", encoding="klingon")


@pytest.mark.parametrize("module", [gzip, bz2, lzma])
def test_compressed_files(module):
    Path("t.csv.z").write_bytes(packed := module.compress(b"x,y\n1,2\n"))
    assert read_table("t.csv.z").matrix("xy").tolist() == [[1, 2]]
    Path("t.csv.z").write_bytes(packed[:-9])
    with pytest.raises(ValueError, match="as a compressed file"):
        read_table("t.csv.z")


def test_a_folder_of_parquet_files():
    pq.write_to_dataset(pa.table({"x": [1, 2, 3], "code": ["007", "a/b", "007"]}), "d", ["code"])
    Path("d/_SUCCESS").touch()
    found = read_table("d")
    assert (found.numbers("x").tolist(), found.text("code")) == ([1, 3, 2], ["007", "007", "a/b"])


@pytest.mark.parametrize("wanted", [(), ("y",), ("# of legs",)])
def test_a_header_that_starts_like_a_comment(wanted):
    found = table("# counted in May, twice\n# of legs,y\n4,1\n2,3\n", *wanted)
    assert (found.names, len(found), found.left_out) == (["# of legs", "y"], 2, 1)


@pytest.mark.parametrize("first", [("tea", "pen", "ink", "cup"), (1, 2, 3, 4)])
@pytest.mark.parametrize("title", ["", "Stock\n\n"])
def test_a_mistyped_name_that_matches_a_row_of_data(first, title):
    found = table(title + "item,kind\n{},drink\n{},tool\n{},label\n{},ware\n".format(*first), "label")
    assert len(found) == 4
    with pytest.raises(ValueError, match="Its columns are 'item', 'kind'"):
        found.find("label")


@pytest.mark.parametrize("title", ["Stock", "Stock,May\n", "Exported,2024-05-01", '"Best" stock'])
def test_titles_above_labels(title):
    found = table(f'{title}\n"item",kind\ntea,drink\npen,tool\n', "kind")
    assert (found.text("item"), found.left_out) == (["tea", "pen"], 1)


def test_without_a_header_no_row_is_a_title():
    assert table("Lamps,,\nDrinks,Tea,Black\nDrinks,Tea,Green", header=False).text(0)[0] == "Lamps"


def test_a_column_of_lineages_is_not_split():
    assert table("taxon\nk__A; p__B\nk__A; p__C\n").text("taxon") == ["k__A; p__B", "k__A; p__C"]


def test_labels_and_floats():
    found = table('a;b\ntea;"1.234,5"\npen;NA\ntea;1/4\n;2,7E+29\n')
    labels, position = found.labels("a")
    assert (labels, position.tolist()) == (["tea", "pen", ""], [0, 1, 0, 2])
    np.testing.assert_array_equal(found.floats("b"), [1234.5, np.nan, 0.25, 2.7e29])
    with pytest.raises(ValueError, match="line 2, column 'a': 'tea' is not a number"):
        found.floats("a")


def test_formulas_that_were_never_calculated():
    def formulas(*results):
        def fill(sheet, _):
            sheet.write_column("A1", ["y", 5])
            for row, result in enumerate(results, 2):
                sheet.write_formula(row, 0, "=A2-5", None, result)

        return sheet_of(fill)

    book, stream = openpyxl.Workbook(), io.BytesIO()
    for value in ("y", 5, "=A2-5"):
        book.active.append([value])
    book.save(stream)
    for data in (formulas(0, 0), stream.getvalue()):
        with pytest.raises(ValueError, match=r"cell A3: .*never been calculated; open"):
            table(data)
    assert table(formulas(0, 7)).numbers("y").tolist() == [5, 0, 7]


def test_a_failed_look_up_is_blank():
    def fill(sheet, _):
        sheet.write_column("A1", ["x", "a", "b"])
        sheet.write_column("B1", ["y", "c"])
        sheet.write_formula("B3", "=NA()", None, "#N/A")

    for data in (sheet_of(fill), "x,y\na,c\nb,#N/A\n"):
        assert table(data).blanks("y").tolist() == [False, True]


def mixed(sheet, style):
    sheet.write_row("A1", ["code", "note", "flag", "x", "day", "y"])
    for row, x in enumerate([12.5, 1, 2], 1):
        sheet.write(row, 0, 100 + row, style("0000"))
        sheet.write_row(row, 1, ["a\rb", row == 1, x])
        sheet.write(row, 4, datetime(2024, 5, row), style("dd.mm.yyyy"))
        sheet.write(row, 5, 2 * x)


def test_cells_are_read_as_they_are_shown():
    found = table(sheet_of(mixed))
    assert found.first_row() == ["0101", "a\rb", "True", "12.5", "2024-05-01", "25"]
    assert found.matrix(["code", "flag"]).tolist() == [[101, 1], [102, 0], [103, 0]]
    assert list(map(found.is_numeric, found.names)) == [True, False, True, True, False, True]


def test_a_merged_cell_belongs_to_each_of_its_rows():
    def fill(sheet, _):
        sheet.write_column("A1", ["item", "apple", "pear", "milk"])
        sheet.write("B1", "kind")
        sheet.merge_range("B2:B3", "fruit")

    assert table(sheet_of(fill)).text("kind") == ["fruit", "fruit", ""]


def test_a_workbook_is_written_back_as_it_came():
    Path("in.xlsx").write_bytes(sheet_of(mixed))
    run("fit in.xlsx -t y --features x -p 3 --predictions out.xlsx")
    before, after = (openpyxl.load_workbook(name).active for name in ("in.xlsx", "out.xlsx"))
    for old, new in zip(before[2], after[2], strict=False):
        assert new.value == old.value
        assert type(new.value) is type(old.value)
        assert new.number_format == old.number_format or old.data_type == "s"
    assert after["G2"].value == 25


def test_parquet_is_written_back_as_it_came_and_its_index_is_no_input(capsys):
    frame = pd.DataFrame(
        {
            "id": [7, 3, 9],
            "x": pd.array([1, 2, 4], "Int16"),
            "y": [Decimal("497.56"), Decimal("995.12"), Decimal("1990.24")],
            "code": ["1", "2", None],
            "kind": pd.Categorical(["a", "b", "a"]),
            "day": [date(2024, 5, 1)] * 3,
            "share": [1 / 3, np.nan, 1e300],
        }
    ).set_index("id")
    frame.to_parquet("in.parquet")
    assert read_table("in.parquet").names == list(frame)
    assert read_table("in.parquet", ["id"]).numbers("id").tolist() == [7, 3, 9]
    for ending in ("parquet", "xlsx"):
        run(f"fit in.parquet -t y --features x -p 3 --predictions out.{ending}")
    written = pd.read_parquet("out.parquet")
    pd.testing.assert_frame_equal(written[list(frame)], frame)
    assert written["prediction"].tolist() == frame["y"].tolist()
    row = [cell.value for cell in openpyxl.load_workbook("out.xlsx").active[2]]
    assert row[:8] == [7, 1, 497.56, "1", "a", datetime(2024, 5, 1), 1 / 3, 497.56]


def test_the_numbers_of_a_csv_file_get_types():
    found = table("a,b,c,d\n12.50,007,3,1.234\n,8,-4,2.000\n")
    write_table("out.parquet", found.names, found.columns)
    assert pq.read_table("out.parquet").to_pydict() == {
        "a": [Decimal("12.5"), None],
        "b": ["007", "8"],
        "c": [3, -4],
        "d": ["1.234", "2.000"],
    }
    write_table("out.xlsx", found.names, found.columns)
    assert [cell.value for cell in openpyxl.load_workbook("out.xlsx").active[2]] == [12.5, "007", 3, "1.234"]


def test_a_list_in_parquet_is_a_path():
    pq.write_table(pa.table({"y": [["D", "Black"], ["a > b"], None]}), "t.parquet")
    assert read_table("t.parquet").text("y") == ["D > Black", r"a \> b", ""]


def test_a_column_of_decimals_is_predicted_in_decimals(capsys):
    Path("t.csv").write_text("Prices\nn,price\n1,124.39\n2,248.78\n3,373.17\n5,1.00\n6,746.34\n")
    Path("new.csv").write_text("n,note\n4,a\n,b\n")
    run("fit t.csv -t price -p 2 -o m.json --json --predictions out.csv")
    assert "lines above the header: 1" in json.dumps(json.loads(capsys.readouterr().out))
    assert "5,1.00,621.95,no,-620.95\n" in Path("out.csv").read_text()
    run("predict m.json new.csv")
    assert capsys.readouterr().out == "n,note,prediction\n4,a,497.56\n,b,\n"


@pytest.mark.parametrize("ending", ["csv", "csv.gz", "xlsx", "parquet"])
@pytest.mark.parametrize(
    "numbers",
    [
        Scaled(np.array([-5, 1, 0]), 10**9),
        Scaled(np.array([30000000000000004, 1, 0]), 10**17),
        Scaled(np.array([1, 2, 3]), 6),
        Scaled(np.array([3**60, 2, 3], object), 100),
        Scaled(np.array([Fraction(1, 8), 2, 3], object)),
    ],
)
def test_awkward_cells_read_back(ending, numbers):
    labels = ["a\rb", "a\ufffeb _x0001_", "é → \x01"]
    write_table(path := f"out.{ending}", ["label", "n"], [labels, numbers])
    found = read_table(path)
    assert (found.text("label"), found.numbers("n").tolist()) == (labels, numbers.exact().tolist())


def test_only_csv_that_excel_would_garble_gets_a_byte_order_mark():
    for cell, start in (("é", b"\xef\xbb\xbfa\n"), ("e", b"a\n")):
        write_table("out.csv", ["a"], [[cell]])
        assert Path("out.csv").read_bytes().startswith(start)


def test_a_small_fit_does_not_load_pandas():
    Path("t.csv").write_text('a,b,y\n1,"x, z",2.5\n2,,3.5\n\n3,é\n')
    code = "import sys; from padicfit.cli.main import main; main(); assert 'pandas' not in sys.modules"
    arguments = ["fit", "t.csv", "-t", "y", "-p", "3", "--skip-blanks", "--predictions", "out.csv"]
    done = python("-c", code, *arguments, text=True)
    assert (done.returncode, Path("out.csv").exists()) == (0, True), done.stderr
