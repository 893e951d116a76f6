"""Encodings, headers, workbooks and Parquet files are read as people have them, and written back whole."""

import bz2
import gzip
import io
import json
import lzma
import zipfile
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
import xlwt
from commands import python

from padicfit.arithmetic.arrays import Scaled
from padicfit.cli.main import main
from padicfit.columns.guess import is_numeric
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


def first_row(found):
    return [column.cells[0].as_py() for column in found.columns]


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


def test_shift_jis_is_what_windows_writes():
    assert table("x\n～①\n".encode("cp932"), encoding="shift_jis").text("x") == ["～①"]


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
    found = table(
        pd.DataFrame({"a": ["tea", "pen", "tea", None], "b": [1 / 3, None, np.inf, 2]}).to_parquet()
    )
    labels, position = found.labels("a")
    assert (labels, position.tolist()) == (["tea", "pen", ""], [0, 1, 0, 2])
    np.testing.assert_array_equal(found.floats("b"), [1 / 3, np.nan, np.nan, 2])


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
    assert first_row(found) == ["0101", "a\rb", "True", "12.5", "2024-05-01", "25"]
    assert found.matrix(["code", "flag"]).tolist() == [[101, 1], [102, 0], [103, 0]]
    assert [is_numeric(found, name) for name in found.names] == [True, False, True, True, False, True]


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


def test_without_a_header_each_cell_keeps_its_type():
    Path("in.xlsx").write_bytes(sheet_of(mixed))
    found = read_table("in.xlsx", header=False)
    write_table("out.xlsx", found.names, found.columns, like=found)
    row = openpyxl.load_workbook("out.xlsx").active[3]
    assert [cell.value for cell in row] == [101, "a\rb", True, 12.5, datetime(2024, 5, 1), 25]
    assert (row[0].number_format, row[4].number_format) == ("0000", "dd.mm.yyyy")


def test_a_list_of_features_may_name_the_index(capsys):
    pd.DataFrame({"k": [5, 3, 9], "x": [1, 2, 4], "y": [6, 5, 13]}).set_index("k").to_parquet("in.parquet")
    run("fit in.parquet -t y --features x,k -p 3")
    assert "y = x + k" in capsys.readouterr().out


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
        Scaled(np.array([Fraction(1, 3), Fraction("0.30000000000000004"), Fraction("-133.08")], object)),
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


@pytest.mark.parametrize("level", [1, 5])
def test_bzip2_at_any_level(level):
    Path("t.bz2").write_bytes(bz2.compress(b"x,y\n1,2\n", level))
    assert read_table("t.bz2").matrix("xy").tolist() == [[1, 2]]


def test_a_truncated_parquet_file_is_named_as_damaged():
    data = pd.DataFrame({"x": range(1000)}).to_parquet()
    for size in (100, len(data) // 2, len(data) - 20, len(data) - 1):
        with pytest.raises(ValueError, match="t is a damaged Parquet file"):
            table(data[:size])


def test_a_strict_workbook_is_named():
    plain, stream = zipfile.ZipFile(io.BytesIO(sheet_of(mixed))), io.BytesIO()
    with zipfile.ZipFile(stream, "w") as strict:
        for name in plain.namelist():
            part = plain.read(name)
            for usual, other in [
                (b"spreadsheetml/2006/main", b"spreadsheetml/main"),
                (b"officeDocument/2006/relationships", b"officeDocument/relationships"),
            ]:
                part = part.replace(b"schemas.openxmlformats.org/" + usual, b"purl.oclc.org/ooxml/" + other)
            strict.writestr(name, part)
    with pytest.raises(ValueError, match="Strict Open XML; save it as"):
        table(stream.getvalue())


@pytest.mark.parametrize(
    ("number", "layout", "shown"),
    [
        (111, "0000_ ", "0111"),
        (111, "[<=9999]0000;General", "0111"),
        (12345, "[<=9999]0000;000000", "012345"),
        (111, r"00\.00", "01.11"),
        (111, '00"."00', "01.11"),
        (11011, "00-0000", "01-1011"),
        (7, '"C"00', "C07"),
        (111, "[Blue]0000;-0000", "0111"),
        (1.1, "00.00", "01.10"),
        (-1.1, "0.00", "-1.10"),
        (1.239, "0.00", "1.239"),
        (1234.5, "#,##0.00", "1234.5"),
        (0.25, "0%", "0.25"),
        (5, '0" kg"', "5"),
        (5, "[$$-409]0", "5"),
    ],
)
def test_a_code_is_read_as_its_format_shows_it(number, layout, shown):
    def fill(sheet, style):
        sheet.write("A1", "code")
        sheet.write("A2", number, style(layout))

    found = table(sheet_of(fill))
    assert (found.text("code"), found.numbers("code").tolist()) == ([shown], [Fraction(str(number))])


def old_workbook():
    book, stream = xlwt.Workbook(), io.BytesIO()
    book.add_sheet("Notes").write(0, 0, "Read me")
    sheet = book.add_sheet("List")
    sheet.write(0, 0, "Occupations")
    for j, name in enumerate(["code", "title", "kind", "flag", "day", "pay"]):
        sheet.write(2, j, name)
    for row, title in enumerate(["Café owners", "Чай"], 3):
        sheet.write(row, 0, 108 + row, xlwt.easyxf(num_format_str="0000"))
        sheet.write(row, 1, title)
        sheet.write(row, 3, row == 3)
        sheet.write(row, 4, date(2024, 5, row), xlwt.easyxf(num_format_str="dd.mm.yyyy"))
        sheet.write(row, 5, row / 2)
    sheet.write_merge(3, 4, 2, 2, "both")
    sheet.col(5).hidden = sheet.row(4).hidden = True
    book.save(stream)
    return stream.getvalue()


def test_an_xls_workbook():
    found = table(old_workbook(), "code")
    assert first_row(found) == ["0111", "Café owners", "both", "True", "2024-05-03", "1.5"]
    assert first_row(found.take([1])) == ["0112", "Чай", "both", "False", "2024-05-04", "2"]
    assert found.place(1, "pay") == "t, row 5, column 'pay'"
    with pytest.raises(ValueError, match=r"\['Notes', 'List'\]; choose one"):
        table(old_workbook())


def test_what_an_xls_workbook_hides_stays_hidden():
    found = table(old_workbook(), sheet="list")
    with pytest.warns(UserWarning, match="lines above the header, any other sheets"):
        write_table("out.xlsx", found.names, found.columns, like=found)
    sheet = openpyxl.load_workbook("out.xlsx").active
    assert [sheet.column_dimensions[name].hidden for name in "EF"] == [False, True]
    assert [sheet.row_dimensions[line].hidden for line in (2, 3)] == [False, True]
    assert first_row(read_table("out.xlsx")) == first_row(found)


@pytest.mark.parametrize("ids", [range(101, 105), range(4), range(8, 0, -2)])
def test_ids_that_pandas_stored_as_a_range_are_kept(ids):
    frame = pd.DataFrame(
        {"x": [1, 2, 3, 4], "y": [2, 4, 6, 8]}, index=pd.RangeIndex.from_range(ids, name="id")
    )
    frame.to_parquet("in.parquet")
    for ending in ("csv", "parquet"):
        run(f"fit in.parquet -t y -p 3 --predictions out.{ending}")
    assert pd.read_csv("out.csv")["id"].tolist() == list(ids)
    pd.testing.assert_frame_equal(pd.read_parquet("out.parquet")[["x", "y"]], frame)


@pytest.mark.parametrize("index", [[5, 3, 9], range(4, 7)])
def test_unnamed_row_numbers_go_to_parquet_alone(index):
    pd.DataFrame({"x": [1, 2, 3], "y": [2, 4, 6]}, index=index).to_parquet("in.parquet")
    for ending in ("csv", "parquet"):
        run(f"fit in.parquet -t y -p 3 --predictions out.{ending}")
    assert pd.read_parquet("out.parquet").index.tolist() == list(index)
    assert Path("out.csv").read_text().startswith("x,y,prediction")


def test_a_delta_table_is_refused():
    Path("d/_delta_log").mkdir(parents=True)
    pq.write_table(pa.table({"x": [1]}), "d/part-0.parquet")
    with pytest.raises(ValueError, match="d is a Delta Lake table"):
        read_table("d")


def test_a_gap_in_a_list_keeps_its_place():
    lists = {"a": [["A", None, "C"], [None]], "b": [[1.5, np.nan, 2.5], []]}
    pq.write_table(pa.table(lists), "t.parquet")
    found = read_table("t.parquet")
    assert (found.text("a"), found.text("b")) == (["A >  > C", ""], ["1.5 >  > 2.5", ""])


writes_views = pytest.mark.skipif(int(pa.__version__.split(".")[0]) < 21, reason="Arrow cannot write a view")


@writes_views
def test_parquet_parts_of_different_types():
    Path("d").mkdir()
    kinds = [
        ["a"] * 100,
        [f"b{k}" for k in range(100)],
        [f"c{k}" for k in range(100)],
        list(map(str, range(300))),
    ]
    for k, (cells, text) in enumerate(
        zip(kinds, [pa.string(), pa.large_string(), pa.string_view()] * 2, strict=False)
    ):
        columns = {"kind": pa.array(pd.Categorical(cells)), "note": pa.array(cells, text)}
        pq.write_table(pa.table(columns), f"d/{k}.parquet")
    pq.write_table(pa.table({"kind": ["plain"], "note": ["plain"]}), "d/4.parquet")
    found = read_table("d")
    assert found.text("kind") == found.text("note") == [*(cell for cells in kinds for cell in cells), "plain"]


@writes_views
def test_rare_types_are_passed_through_without_pandas():
    rare = {
        "view": (pa.array([b"a", None], pa.binary_view()), "a"),
        "ns": (pa.array([10**18 + 1, None], pa.timestamp("ns")), "2001-09-09 01:46:40.000000001"),
        "zoned": (
            pa.array([10**12 + 500, None], pa.timestamp("ms", "+01:00")),
            "2001-09-09 02:46:40.5+01:00",
        ),
        "utc": (pa.array([10**15, None], pa.timestamp("us", "UTC")), "2001-09-09 01:46:40+00:00"),
        "clock": (pa.array([1, None], pa.time64("ns")), "00:00:00.000000001"),
        "span": (pa.array([10**9 + 1, None], pa.duration("ns")), "0:00:01.000000001"),
        "far": (pa.array([3_000_000, None], pa.date32()), "10183-09-21"),
        "days": (pa.array([[3_000_000], None], pa.list_(pa.date32())), "10183-09-21"),
    }
    pq.write_table(pa.table({"x": [1, 2], "y": [2, 4]} | {n: rare[n][0] for n in rare}), "in.parquet")
    code = """if True:
        import sys
        from padicfit.cli.main import main
        for ending in ("csv", "xlsx", "parquet"):
            assert not main(f"fit in.parquet -t y -p 3 --predictions out.{ending}".split())
        assert "pandas" not in sys.modules"""
    done = python("-c", code, text=True)
    assert done.returncode == 0, done.stderr
    for ending in ("csv", "xlsx", "parquet"):
        found = read_table(f"out.{ending}")
        assert {name: found.text(name) for name in rare} == {name: [rare[name][1], ""] for name in rare}
    assert pq.read_table("out.parquet")["ns"].combine_chunks().equals(rare["ns"][0])


@pytest.mark.parametrize("word", ["Total", "Summe:"])
def test_a_row_of_totals_is_named(word):
    with pytest.warns(UserWarning, match="line 4 is read as data; if it holds totals"):
        assert len(table(f"item,n\ntea,1\npen,2\n{word},3\n")) == 3
