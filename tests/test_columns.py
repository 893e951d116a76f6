"""What a column is: the same reading from Python and from a file."""

import csv
import io
import random
from dataclasses import asdict
from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import parquet
from scipy.sparse import csr_array

from padicfit import Taxonomy
from padicfit.columns.cells import Cells
from padicfit.columns.guess import holds_numbers, rough_kind, target_is_labels
from padicfit.columns.schema import Schema
from padicfit.io.table import parse_table

DRAW = random.Random(0)
SIX_DIGITS = [f"{DRAW.choice([11, 23, 52])}{DRAW.randrange(1111, 9999)}" for _ in range(100)]
PRICES = [f"{DRAW.uniform(10, 99.9):.2f}" for _ in range(100)]
DAYS = [date(2025, 1, 1) + timedelta(3 * k) for k in range(40)]


def table_of(columns, separator=","):
    text = io.StringIO()
    rows = zip(*columns.values(), strict=True)
    csv.writer(text, delimiter=separator).writerows(
        [["row", *columns], *([k, *row] for k, row in enumerate(rows))]
    )
    return parse_table(text.getvalue().encode(), "data.csv").select(list(columns))


def parquet_of(columns):
    parquet.write_table(pa.table(columns), stream := io.BytesIO())
    return parse_table(stream.getvalue(), "data.parquet")


def contents(inputs):
    labels = [[(part.paths[k], part.titles[k]) for k in part.position] for part in inputs.labels]
    return inputs.texts, labels, np.nan_to_num(inputs.numbers, nan=-1e9).tolist(), inputs.blank.tolist()


def read(cells, **options):
    """Read a column from a dict, from frames and from files, which must agree."""
    columns = {"x": cells}
    sources = [columns, pd.DataFrame(columns), pl.DataFrame(columns), table_of(columns), parquet_of(columns)]
    schemas = [Schema.infer(X, **options) for X in sources]
    inputs = schemas[0].read(columns)
    for schema, X in zip(schemas, sources, strict=True):
        assert schema.readings == schemas[0].readings
        assert contents(schema.read(X)) == contents(schemas[0].read(X)) == contents(inputs)
    return schemas[0], inputs


@pytest.mark.parametrize(
    ("cells", "reading"),
    [
        (PRICES, "codes, 3 levels, and numbers"),
        ([*SIX_DIGITS, "0", "0"], "codes, 5 levels, and numbers"),
        ([*map(int, SIX_DIGITS), 0, None], "codes, 5 levels, and numbers"),
        ([*SIX_DIGITS, "-9", "NA"], "codes, 5 levels, and numbers"),
        ([*SIX_DIGITS, *["0"] * 30], "codes, 5 levels, and numbers"),
        (["0111", "0112", "1010"], "codes, 3 levels"),
        ([*map(str, range(0, 2000, 20)), "007"], "numbers"),
        ([*map(str, range(0, 2000, 20)), "unknown", "n/a"], "numbers (odd cells taken as blank: 1)"),
        ([*(f"{k}.{k % 90}" for k in range(200, 300)), "V01.1", "V45.81", "E800"], "codes, 5 levels"),
        ([1.5, None, 2.25], "numbers"),
        ([True, False, None], "numbers"),
        (["Expenses:Food:Groceries", "Expenses:Food:Cafes", "Income:Pay"], "paths split at ':', 3 levels"),
        (["GO:0008150", "GO:0003674", "GO:0005575"], "text"),
        (["12:30", "12:45", "13:10"], "text"),
        (
            ["Re: the lamp that I bought last week is broken", "Re: when will you send me the green tea"],
            "text",
        ),
        (["tea", "lamp", "12", None], "text"),
        (["1 > 1.2", "1 > 1.3", "2 > 2.1"], "paths, 2 levels"),
        (["[0.5, 1.5]", "[2, -1e-3]", None], "vectors"),
        (["1.2.10", "1.2.9", "2.1.11"], "outline numbers, 3 levels"),
        (["01/02/2025", "03/04/2025"], "dates, day first"),
        ([*map(str, DAYS), "soon"], "dates (odd cells taken as blank: 1)"),
    ],
)
def test_what_a_column_is(cells, reading):
    assert read(cells)[0].readings == [reading]


AWKWARD = [
    "",
    " ",
    "NA",
    "0",
    "007",
    "-9",
    "1.10",
    "10.11",
    "311",
    "1,5",
    "$5",
    "1/2",
    "1e3",
    "A00.1",
    "311 Food",
]
AWKWARD += [
    "a > b",
    "a/b",
    "a:b",
    "2025-01-13",
    "13/1/2025",
    "tea\xa0",
    "e\u0301",
    "-",
    ".",
    "[",
    "true",
]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(AWKWARD), min_size=1, max_size=6))
def test_any_cells_are_read_alike_from_python_and_from_a_file(cells):
    columns = {"x": cells, "other": ["text"] * len(cells)}
    python, table = Schema.infer(columns), Schema.infer(table_of(columns))
    assert python.readings == table.readings
    assert contents(python.read(columns)) == contents(table.read(table_of(columns)))


def test_a_number_of_another_shape_lies_under_no_code():
    inputs = read(PRICES)[0].read({"x": ["120.00", "9.99", "12.05"]})
    assert inputs.numbers.ravel().tolist() == [120, 9.99, 12.05]
    assert [path[0] for path in inputs.labels[0].paths] == ["120.00", "9.99", "12"]


@pytest.mark.parametrize(
    "spelling",
    ["%d/%m/%Y", "%m/%d/%Y", "%Y/%m/%d", "%d.%m.%Y", "%m/%d/%y", "%d %b %Y", "%B %d, %Y", "%Y%m%d", "%FT%T"],
)
def test_dates_of_any_spelling_are_the_same_numbers(spelling):
    usual, expected = read(DAYS)
    cells = [day.strftime(spelling) for day in DAYS]
    schema, inputs = read(cells)
    assert schema.readings == usual.readings == ["dates"]
    assert contents(inputs) == contents(usual.read({"x": cells})) == contents(expected)
    assert contents(schema.read({"x": cells[1:2]})) == contents(expected.take(np.array([1])))
    assert contents(schema.read({"x": np.array(DAYS, "datetime64[ns]")})) == contents(expected)
    assert inputs.numbers[1].tolist() == [DAYS[1].toordinal(), 1, 5, 0]


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["-$75.40", "$1,200.50", "($3)", "$-2"], [-75.4, 1200.5, -3, -2]),
        (["12,50 €", "1.200,00 €", "−3 €", "1\xa0000 €"], [12.5, 1200, -3, 1000]),
        (["75.40-", "１２．５", "￥３"], [-75.4, 12.5, 3]),
        (["1,234", "950", "1,00,000"], [1234, 950, 100000]),
        (["12.5%", "EUR 3", "1e3", "1/2"], [12.5, 3, 1000, 0.5]),
    ],
)
def test_amounts_are_numbers(cells, numbers):
    schema, inputs = read(cells)
    assert (schema.readings, inputs.numbers.ravel().tolist()) == (["numbers"], numbers)


def test_the_decimal_mark_of_the_training_rows_settles_a_doubt():
    schema = Schema.infer(["12,5", "7,25"])
    assert [schema.read([cell]).numbers.item() for cell in ("1,250", "1.5")] == [1.25, 1.5]


def test_a_word_among_new_numbers_is_named():
    schema = Schema.infer({"x": [1, 20]})
    with pytest.raises(ValueError, match="row 1, column 'x': '2o' is not a number"):
        schema.read({"x": ["NA", "2o"]})
    with pytest.raises(ValueError, match="line 3, column 'x': '2o' is not a number"):
        schema.read(table_of({"x": ["NA", "2o"]}))


@pytest.mark.parametrize("first", [1.0, 1, np.float32(1.5)])
def test_an_infinite_float_is_refused(first):
    X = [[first], [np.inf]]
    with pytest.raises(ValueError, match="row 1, column 0: inf is too large"):
        Schema.infer(X).read(X)


def test_vectors_of_whole_floats_and_paths_of_integers():
    assert Schema.infer({"x": [[0.0, 1.0], [1.0, 0.0]], "y": [[1, 2], [1, 3]]}).readings == [
        "vectors",
        "paths, 2 levels",
    ]


def test_arrow_and_polars_columns_in_a_dict():
    X = {
        "e": pa.array([1.5, None, 2.5, 3]),
        "d": pa.array([1, None, 2, 7]).dictionary_encode(),
        "v": pl.Series([[0.5, 1], None, [1.0, 2], [0.0, None]]),
    }
    expected = [[1.5, 1, 0.5, 1], [np.nan] * 4, [2.5, 2, 1, 2], [3, 7, 0, np.nan]]
    for source in (X, parquet_of(X | {"v": X["v"].to_list()})):
        schema = Schema.infer(source)
        assert schema.readings == ["numbers", "numbers", "vectors"]
        np.testing.assert_array_equal(schema.read(source).numbers, expected)
        assert schema.read(source).blank.tolist() == [False, True, False, False]


@pytest.mark.parametrize("form", [dict, pd.DataFrame, table_of])
def test_blank_columns_and_the_targets_own_title_are_left_out(form):
    waiting = np.arange(40) >= 20
    titles = ["" if k >= 15 else f"title {k}" for k in range(40)]  # Some rows were coded later.
    X = form({"text": ["tea", "lamp"] * 20, "remark": [" "] * 40, "title": titles})
    schema = Schema.infer(X, blank_targets=np.arange(40) >= 15)
    assert schema.readings[1:] == [
        "left out: it is blank in every row",
        "left out: it is blank where the target is",
    ]
    assert Schema.infer(X, blank_targets=waiting).used == ["text"]
    assert schema.read(form({"text": ["tea"]})).texts == [["tea"]]
    assert Schema.infer(X, {"title": "text"}, blank_targets=waiting).used == ["text", "title"]


def test_empty_rows_leave_no_column_out():
    X = {"text": ["tea", "lamp", "", ""], "size": [1, 20, None, None]}
    assert Schema.infer(X, blank_targets=np.arange(4) > 1).used == ["text", "size"]


def test_a_schema_keeps_codes_but_no_words_of_the_rows():
    X = {
        "path": ["Secret > Tea", "Secret > Lamp"],
        "code": ["311 Secret", "321 Secret wood"],
        "x": ["secret", "b"],
    }
    X = {name: [*cells, cells[0], "ask Mr Secret"] for name, cells in X.items()}
    schema = Schema.infer(X)
    kept = [part.codebook.state() if part.codebook else asdict(part) for part in schema.columns]
    assert "secret" not in str(kept).lower()
    paths, codes = schema.read({"path": ["SECRET > New > Thing"], "code": ["312 Drinks"], "x": [""]}).labels
    assert (paths.paths, paths.titles) == ([("secret", "new", "thing")], [("SECRET", "New", "Thing")])
    assert (codes.paths, codes.titles) == ([("3", "31", "312")], [("", "", "Drinks")])


def test_a_list_gives_the_paths_and_titles_of_ids():
    ids = Taxonomy.from_edges([("t", "d"), ("d", None)], {"t": "Tea", "d": "Drinks"})
    (labels,) = Schema.infer(["t", None], ids).read(["t", None, "x"]).take(np.array([2, 0, 0])).labels
    assert (labels.paths, labels.position.tolist()) == ([("d", "t"), ("x",)], [1, 0, 0])
    assert labels.titles[0] == ("Drinks", "Tea")


def test_only_the_coded_rows_need_be_in_a_list_and_lost_zeros_are_restored():
    codes, X = Taxonomy.from_codes(["0111", "1071"]), [111, 1071, 1079]
    (labels,) = Schema.infer(X, codes, blank_targets=np.arange(3) == 2).read(X).labels
    assert [path[-2:] for path in labels.paths] == [("011", "0111"), ("107", "1071"), ("107", "1079")]
    assert Schema.infer(X, codes, blank_targets=np.ones(3, bool)).readings == ["codes, 3 levels"]
    with pytest.raises(ValueError, match="row 2, column 0: '1079' is not in"):
        Schema.infer(X, codes)


def test_sparse_and_dense_rows_serve_each_others_schema():
    X = np.eye(3) * 1.5
    assert Schema.infer(csr_array(X)).read(X).numbers.tolist() == X.tolist()
    assert Schema.infer(X).read(csr_array(X)).numbers.toarray().tolist() == X.tolist()
    with pytest.raises(ValueError, match="fitted on text"):
        Schema.infer([["a", "b", "c"]]).read(csr_array(X))


def decides(**columns):
    return target_is_labels(table_of(columns), "y", [name for name in columns if name != "y"], False)


def test_a_quantity_or_labels():
    draw = random.Random(1)
    remarks, counts = draw.choices(["late", "ok", ""], k=100), draw.choices(range(1, 60), k=100)
    hundreds = [count + 100 for count in counts]
    for inputs, y in [
        (counts, [3 * count + 100 for count in counts]),
        (counts, [f"{draw.uniform(10, 99):.1f}" for _ in counts]),
        (hundreds, [3 * count + 100 for count in hundreds]),
        (counts, [count + draw.randrange(10, 25) for count in counts]),
    ]:
        with pytest.raises(ValueError, match=r"may be a quantity or a code.*-p.*--labels"):
            decides(qty=inputs, remark=remarks, y=y)
    assert not decides(qty=counts, remark=remarks, y=[count**2 for count in counts])
    assert not decides(qty=counts[:40], day=[day.strftime("%d %b %Y") for day in DAYS], y=hundreds[:40])
    assert decides(size=counts, text=remarks, y=[*SIX_DIGITS[:80], *["-9"] * 20])
    assert decides(size=counts, text=remarks, y=[f"0{count}" for count in counts])
    assert decides(old=SIX_DIGITS, text=remarks, y=[*SIX_DIGITS[:97], *SIX_DIGITS[:3]])
    assert decides(id=range(100), text=remarks, y=[*sorted(SIX_DIGITS)[:50], *[""] * 50])
    assert decides(text=remarks, y=["13xx", *counts[1:]])


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1111", "0111", 10**100, "34/2", "1 + 3 + O(3^2)"], True),
        (["0", "9", "1", "10", "NA"], True),
        (["31-33", "311", "321", "441"], False),
        (["1.2.3", "1.2.4"], False),
        ([("a", "b"), ("a", "c")], False),
    ],
)
def test_exact_numbers_or_labels(cells, expected):
    assert holds_numbers(Cells(cells, "x")) == expected


def test_the_rough_kind_passes_over_many_odd_cells():
    columns = [["00123", "7", "pending"], DAYS, ["tea", "lamp"], [f"remark {k}" for k in range(280)]]
    assert [rough_kind(Cells(cells, "x")) for cells in columns] == ["numbers", "dates", "labels", "left out"]
