"""The labels of a target: none is merged, changed or given a meaning without a word."""

import json
from itertools import product

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from padicfit import Taxonomy
from padicfit.columns.labels import Style
from padicfit.columns.target import read_target
from padicfit.io.table import read_table
from padicfit.metrics import mean_padic_loss

LEAVES = ["".join(digits) for digits in product("1389", "13", "12", "12")]
JOBS = Taxonomy.from_codes(sorted({code[:end] for code in LEAVES for end in range(1, 5)}))
TITLES = {"01": "Farms", "011": "Crops", "0111": "Rice", "014": "Herds", "0141": "Cows", "10": "Food"}
TITLES |= {"107": "Bakers", "1071": "Bread", "14": "Clothes", "141": "Wear", "1410": "Coats"}
TRADES = Taxonomy.from_codes(TITLES, TITLES)


def written(target, nodes=None):
    """Write nodes by a style that has been through a file."""
    saved = target.style._replace(spellings=list(target.style.spellings.items()))
    style = Style(*json.loads(json.dumps(saved))).checked()
    return style.write(target.codebook, target.nodes if nodes is None else np.array(nodes)).tolist()


def ids(target):
    return [target.codebook.ids[node] for node in target.nodes]


@pytest.mark.parametrize(
    "y",
    [
        ["tea ", "green\xa0tea", "cafe\u0301", None],
        ["Tea > Green ", "Tea  > Black", "Lamps"],
        ["A00.1 ", "A00.2", "B11.1"],
        [("Tea ", "Green"), ("Tea", "Black")],
        [2**63 + 1, 5],
        [2**70, -5],
        [True, False],
        ["12345678-1", "12345678-2", "22345678-1"],
        ["A1-1", "A11", "B2-10", "C333"],
        ["-8", "8", "11", "12", "81", "82"],
    ],
)
def test_labels_come_back_as_they_were_spelt(y):
    target = read_target(y)
    assert written(target) == y
    assert list(map(type, written(target))) == list(map(type, y))
    assert not any("one label" in note for note in target.notes)


AWKWARD = [
    "1311",
    "1312",
    "1300",
    "13",
    "13xx",
    "1",
    "0",
    "0111",
    "111",
    "111.0",
    "-1",
    "+1",
    "1.3",
    "1.30",
    "13-11",
]
AWKWARD += ["1311 ", "1311 Tea", "A1-1", "A11", "a > b", "x", "9xxx", "1000", None]


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(AWKWARD), max_size=8), st.sampled_from([None, JOBS, TRADES]))
def test_a_label_comes_back_as_it_was_or_a_note_names_it(y, taxonomy):
    target = read_target(y := ["1111", *y], taxonomy, "keep")
    for label, back in zip(y, written(target), strict=True):
        assert label == back or label.removesuffix(".0") in " ".join(target.notes) or label == back + ".0"


@pytest.mark.parametrize("dtype", ["uint8", "int64", "float32", "bool"])
def test_numbers_keep_their_type(dtype):
    target = read_target(np.array([1, 0], dtype))
    assert target.style.write(target.codebook, target.nodes).dtype == dtype


def test_spellings_that_the_column_shows_to_be_one_are_noted():
    target = read_target(["I21.9", "I219", "I219", "E11.9", "tea", "tea "])
    assert written(target)[:3] == ["I219"] * 3
    assert target.notes[-1].endswith("one label: 'I219' and 'I21.9', 'tea' and 'tea '")


def test_metrics_keep_labels_apart():
    assert mean_padic_loss(["12345678-1", "A1-1"], ["12345678-2", "A1-1"]) > 0
    assert mean_padic_loss(["A1-1", "B2-10", "C333"], ["A11", "B2-10", "C333"]) > 0
    assert mean_padic_loss(["-9", "1111"], ["9", "1111"], taxonomy=JOBS) == 0.5
    assert mean_padic_loss(["-9", "1111", "9111", "1112"], ["9111", "1112", "9111", "1112"]) == 9 / 32


def test_metrics_restore_the_same_zeros_on_both_sides():
    assert mean_padic_loss([141, 1071], [141, 141], taxonomy=TRADES) == 0.5
    assert mean_padic_loss(["111", "141"], ["0111", "0141"], taxonomy=TRADES) == 0
    with pytest.raises(ValueError, match="141 may be"):
        mean_padic_loss(["141", "1071"], ["0141", "1071"], taxonomy=TRADES)


def test_all_unlisted_codes_are_reported_at_once():
    y = ["1111", "-8", "-9", "-9", "7777", None]
    with pytest.raises(
        ValueError, match=r"row 1: '-8' is not in .* 4 rows: '-9' \(2\), '-8' \(1\), '7777' \(1\)"
    ):
        read_target(y, JOBS)
    kept, blanked = read_target(y, JOBS, "keep"), read_target(y, JOBS, "blank")
    assert written(kept) == y and written(blanked) == ["1111", *[None] * 5]
    assert (kept.nodes[1:5] >= len(JOBS)).all() and not kept.partial.any()
    assert (kept.codebook.depths[kept.nodes[1:5]] == 1).all()
    assert "4 rows" in kept.notes[0] and "4 rows" in blanked.notes[0]
    assert written(read_target([1111, -9], JOBS, "keep")) == [1111, -9]
    assert written(read_target(["a > z"], Taxonomy.from_paths(["a > b"]), "keep")) == ["a > z"]


def test_signed_codes_lie_outside_the_tree_without_a_list():
    target = read_target([*map(int, LEAVES), -8, -9, -9])
    assert target.reading == "codes, 4 levels" and written(target)[-3:] == [-8, -9, -9]
    assert target.notes == ["Classes outside the tree, in 3 rows: '-9' (2), '-8' (1)"]


@pytest.mark.parametrize("given", [JOBS, None])
@pytest.mark.parametrize("short", ["13", "1300", "13xx", "13XX", "13**"])
def test_a_partial_code_stands_for_its_group(short, given):
    target = read_target([*LEAVES, *[short] * 14], given)
    assert ids(target)[-1] == "13" and target.partial.tolist() == [False] * 32 + [True] * 14
    assert target.codebook.height == 4 and f"'{short}' (14)" in target.notes[0]


@pytest.mark.parametrize(
    ("y", "given"),
    [
        (["11", "13", "31", "1111"], JOBS),
        (["1", "11", "111", "1111", "3", "31"], JOBS),
        (["Tea", "Tea > Green", "Tea > Black", "Home > Lamps"], None),
        (["1200", "1201", "1311", "1312", "1400", "2111"], None),
    ],
)
def test_rows_may_really_stop_at_inner_nodes(y, given):
    assert not read_target(y, given).partial.any()


def test_a_partial_code_whose_group_no_row_has_teaches_the_nearest_one():
    target = read_target([*LEAVES, "139x"])
    assert ids(target)[-1] == "13" and target.partial[-1] and target.codebook.height == 4


def test_short_codes_among_longer_groups_are_partial():
    assert read_target(["111", "112", "131", "13"], JOBS).partial.tolist() == [False, False, False, True]


@pytest.mark.parametrize(
    ("y", "expected"),
    [
        (["111", "141", "1071"], ["0111", "0141", "1071"]),
        ([111, 141, 1071], ["0111", "0141", "1071"]),
        ([141.0, 1410.0], ["0141", "1410"]),
        (["111.0", "141.0"], ["0111", "0141"]),
        (["0111", 141, "1071"], ["0111", "0141", "1071"]),
        (["011", "141", "107"], ["011", "141", "107"]),
        (["0111", "141", "107", "1071"], ["0111", "141", "107", "1071"]),
        (["0111", "141x", "1071"], ["0111", "141", "1071"]),
    ],
)
def test_the_column_shows_whether_a_zero_was_lost(y, expected):
    target = read_target(y, TRADES)
    assert ids(target) == expected
    assert any("141 as 0141" in note for note in target.notes) == ("0141" in expected)


@pytest.mark.parametrize("y", [["0111", "141", "1071"], ["1410", "141"]])
def test_a_code_that_is_listed_with_and_without_a_zero_is_a_question(y):
    with pytest.raises(ValueError, match=r"row 1: 141 may be '141: Wear', or '0141: Cows'"):
        read_target(y, TRADES)


def test_a_number_among_a_workbooks_text_cells_has_lost_its_zero(tmp_path):
    book = openpyxl.Workbook()
    for row in (["text", "code"], ["a", "0111"], ["b", 141], ["c", None], ["d", "1071"]):
        book.active.append(row)
    book.save(tmp_path / "coded.xlsx")
    table = read_table(tmp_path / "coded.xlsx").select(["code"])
    assert written(read_target(table, TRADES)) == ["0111", "0141", None, "1071"]
    with pytest.raises(ValueError, match="row 2, column 'code': '0111' is not in"):
        read_target(table, JOBS)


@pytest.mark.parametrize(
    ("y", "expected"),
    [
        (None, "0141"),
        ([None], "0141"),
        ([1071], 141),
        (["1071 - Bread"], "0141 - Cows"),
        (["Bread"], "Cows"),
        (["Food/Bakers/Bread"], "Farms/Herds/Cows"),
    ],
)
def test_a_code_that_no_row_has_is_written_in_the_style_of_y(y, expected):
    assert written(read_target(y, TRADES, rows=1), [TRADES.codebook.node_of("0141")]) == [expected]


def test_ranks_with_a_blank_row():
    y = pd.DataFrame([["Tea ", "Green"], [None, None], ["Home", None]])
    assert written(read_target(y)) == [["Tea ", "Green"], [None, None], ["Home", None]]


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (None, "requires y"),
        ([None, ""], "blank or NaN in every row"),
        ([None, 10.11], "row 1: Unknown label"),
    ],
)
def test_bad_targets(y, message):
    with pytest.raises(ValueError, match=message):
        read_target(y)


def test_a_listed_sign_is_written_as_it_is_beside_codes_without_dots():
    codes = Taxonomy.from_codes(["01.11", "01.12", "-9"])
    assert written(read_target(["0111"], codes), [codes.codebook.node_of("-9")]) == ["-9"]
