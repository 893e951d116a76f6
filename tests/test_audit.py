"""The audit finds a table's formulas in spite of wrong cells, and says nothing that chance explains."""

import csv
import itertools
import json
from fractions import Fraction

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from commands import output, python, refusal, run
from hypothesis import given, settings
from hypothesis import strategies as st

import padicfit
from padicfit import audit
from padicfit.auditing import search

ROWS = 300
SPOILT = [7, 50, 123, 200]


def cents(values, places=2):
    return np.floor(values * 10**places + 0.5 + 1e-9) / 10**places


def spoilt(values):
    values = np.array(values, float)
    values[SPOILT] += [37, 512, 88, 1300]
    return values.round(8)


def inputs(seed=0):
    random = np.random.default_rng(seed)
    columns = {name: random.integers(10, 900, ROWS) for name in "abc"}
    prices = {"price": random.integers(99, 20000, ROWS) / 100, "off": random.choice([0, 5, 10, 15, 20], ROWS)}
    return pd.DataFrame(columns | prices)


def invoices(seed=0, wrong=True):
    table = inputs(seed).rename(columns={"a": "quantity"})[["quantity", "price"]]
    table["net"] = cents(table.quantity * table.price)
    table["tax"] = cents(table.net * 0.0825)
    table["total"] = cents(table.net + table.tax)
    if wrong:
        table.loc[4, "net"] = cents(table.net[4] + 90)
        table.loc[9, "total"] = cents(table.total[9] - 0.01)
    return table


def said(result):
    return [(found.formula, found.rounding, found.where) for found in result.formulas]


def written(table, path):
    table.to_csv(path, index=False)
    return path


KINDS = {
    "y = 3*a - 7*b + 11": (lambda t: 3 * t.a - 7 * t.b + 11, None),
    "y = a*price": (lambda t: t.a * t.price, None),
    "y = a*price + c": (lambda t: t.a * t.price + t.c, None),
    "y = a*b + c*price": (lambda t: t.a * t.b + t.c * t.price, None),
    "y = a*price - 0.01*a*price*off": (lambda t: cents(t.a * t.price * (1 - t.off / 100)), "0.01"),
    "y = 0.0825*price": (lambda t: cents(0.0825 * t.price), "0.01"),
    "y = a/(a + b)": (lambda t: cents(t.a / (t.a + t.b), 4), "0.0001"),
    "y = 100*(b - a)/a": (lambda t: cents(100 * (t.b - t.a) / t.a, 1), "0.1"),
    "y = 10000*a/b^2": (lambda t: cents(10000 * t.a / t.b**2, 1), "0.1"),
    "y = (a + b + c)/3": (lambda t: cents((t.a + t.b + t.c) / 3, 1), "0.1"),
}


@pytest.mark.parametrize("formula", KINDS)
def test_each_kind_of_formula_is_found_with_its_wrong_rows(formula):
    (compute, rounding), table = KINDS[formula], inputs()
    result = audit(table.assign(y=spoilt(compute(table))))
    assert said(result) == [(formula, rounding, None)]
    assert result.formulas[0].broken_rows.tolist() == SPOILT


def test_a_basis_is_reported_and_the_cell_that_mends_every_formula_is_named():
    table = invoices()
    result = audit(table)
    assert [found.formula for found in result.formulas] == [
        "net = quantity*price",
        "tax = 0.0825*net",
        "total = net + tax",
    ]
    total = result.formulas[2]
    assert (total.rows, total.rows_fitted, total.optimal) == (ROWS, ROWS - 2, True)
    right = invoices(wrong=False)
    assert [(item.row, item.wrong_cell, item.likely_value) for item in total.first_broken] == [
        (4, "net", f"{right.net[4]:.2f}"),
        (9, "total", f"{right.total[9]:.2f}"),
    ]


def test_no_cell_is_named_where_any_would_do():
    table = inputs()
    [found] = audit(table.assign(y=spoilt(table.a + table.b))).formulas
    assert {item.wrong_cell for item in found.first_broken} == {""}


@pytest.mark.parametrize(
    ("column", "conditions"),
    [
        (["home"] * 200 + ["shop"] * 100, ["k is home", "k is shop"]),
        (np.arange(ROWS) // 10 + 1961, ["k <= 1980", "k >= 1981"]),
        (
            pd.date_range("2024-01-01", periods=ROWS).strftime("%d/%m/%Y"),
            ["k <= 2024-07-18", "k >= 2024-07-19"],
        ),
    ],
)
def test_several_formulas_for_one_column_come_with_their_conditions(column, conditions):
    table = inputs().assign(k=column)
    bill = np.where(np.arange(ROWS) < 200, 21 * table.a + 40 * table.b, 17 * table.a + 65 * table.b)
    bill[[7, 250]] += 99
    result = audit(table.assign(bill=bill).sample(frac=1, random_state=0))
    formulas = ["bill = 21*a + 40*b", "bill = 17*a + 65*b"]
    assert sorted(said(result)) == sorted(zip(formulas, [None, None], conditions, strict=True))
    assert sorted((found.rows, found.rows_fitted) for found in result.formulas) == [(100, 99), (200, 199)]


def test_rates_by_group_are_found_beside_a_sum_of_the_same_columns():
    net, kind = inputs().price, np.random.default_rng(1).choice(["food", "tools"], ROWS)
    vat = cents(net * np.where(kind == "food", 0.07, 0.19))
    assert sorted(said(audit({"kind": kind, "net": net, "vat": vat, "total": spoilt(net + vat)}))) == [
        ("total = net + vat", None, None),
        ("vat = 0.07*net", "0.01", "kind is food"),
        ("vat = 0.19*net", "0.01", "kind is tools"),
    ]


def test_formulas_that_no_column_tells_apart_do_not_break_each_other():
    table = inputs()
    rate = np.random.default_rng(1).choice([2, 5], ROWS)
    result = audit(table.assign(y=spoilt(rate * table.a + table.b)))
    assert sorted(said(result)) == [("y = 2*a + b", None, None), ("y = 5*a + b", None, None)]
    assert sorted(row for found in result.formulas for row in found.broken_rows) == SPOILT


def test_a_few_constants_are_one_finding():
    table = inputs()
    fee = np.random.default_rng(1).choice([0.8, 3.3, 3.8], ROWS)
    result = audit(table.assign(y=spoilt(table.a + table.price + fee)))
    assert said(result) == [("y = a + price + one of 0.8, 3.3 or 3.8", None, None)]


@pytest.mark.parametrize("slip", [lambda y: y + 100, lambda y: 10 * y, lambda y: 0 * y])
def test_the_same_mistake_in_a_few_rows_is_no_formula(slip):
    table = inputs()
    y, wrong = table.a + table.b, np.arange(ROWS) % 25 == 3
    [found] = audit(table.assign(y=np.where(wrong, slip(y), y)).sample(frac=1, random_state=0)).formulas
    assert (found.formula, len(found.broken_rows)) == ("y = a + b", wrong.sum())


def test_a_term_that_is_nearly_always_0_is_found():
    table = inputs()
    bonus = np.where(np.arange(ROWS) % 60 == 1, table.c, 0)
    assert said(audit({"base": table.a, "bonus": bonus, "gross": table.a + bonus})) == [
        ("gross = base + bonus", None, None)
    ]


def test_a_few_terms_are_found_among_more_columns_than_rows():
    X = np.random.default_rng(3).integers(0, 1000, (40, 80))
    y = X[:, [5, 31, 77]] @ [3, -7, 2] + 11
    y[[4, 30]] += 50
    result = audit(pd.DataFrame(X).add_prefix("c").assign(y=y))
    assert said(result) == [("y = 3*c5 - 7*c31 + 2*c77 + 11", None, None)]
    assert "over 60 columns" in result.unsearched[0]


def test_blanks_and_unreadable_cells_are_passed_over_by_the_formulas_that_need_them():
    table = invoices(wrong=False).astype(object)
    table["total"] = [f"${value:,.2f}" for value in table.total]
    table.loc[:29, "total"], table.loc[40, "tax"], table.loc[41, "quantity"] = "pending", None, "1e999"
    result = audit(table.assign(empty=None))
    assert str(result).endswith("not numbers: 1 in quantity and 30 in total.")
    counts = [(found.rows, found.rows_fitted) for found in result.formulas]
    assert counts == [(ROWS - 1,) * 2, (ROWS - 1,) * 2, (ROWS - 31,) * 2]


def test_integers_beyond_floats_are_checked_exactly():
    a, b = ([int(x) * 10**17 + 3 * k for k, x in enumerate(inputs()[name])] for name in "ab")
    total = [x + y + (k == 5) for k, (x, y) in enumerate(zip(a, b, strict=True))]
    [found] = audit({"a": a, "b": b, "total": total}).formulas
    assert (found.formula, found.rounding, found.broken_rows.tolist()) == ("total = a + b", None, [5])
    assert found.first_broken[0].expected == str(a[5] + b[5])


@pytest.mark.parametrize("kind", [np.float64, np.float32])
def test_printed_floats_count_as_rounded(kind):
    table = inputs()
    [found] = audit(table.assign(y=(table.a / table.b).astype(kind).astype(float))).formulas
    assert (found.formula, found.rows_fitted, found.optimal) == ("y = a/b", ROWS, False)


def test_decimals_cut_to_a_width_break_nothing():
    table = inputs()
    shown = [f"{x:.{10 - len(str(int(x)))}f}" for x in table.a / table.b]
    [found] = audit({"a": table.a, "b": table.b, "y": shown}).formulas
    assert (found.formula, found.rows_fitted) == ("y = a/b", ROWS)


def test_frames_and_dicts_give_the_same_audit():
    table = invoices()
    columns = table.to_dict("list")
    assert str(audit(table)) == str(audit(columns)) == str(audit(pl.DataFrame(columns)))


def test_a_target_narrows_the_search():
    found = audit(invoices(), target="TAX").formulas
    assert {item.formula for item in found} == {"tax = 0.0825*net", "tax = total - net"}
    with pytest.raises(ValueError, match="no column 'vat'"):
        audit(invoices(), target="vat")


def test_what_was_not_searched_is_said(monkeypatch):
    assert "Not searched: sums, products" in str(audit(invoices(), time_limit=0))
    monkeypatch.setattr(search, "MOST_COLUMNS", 3)
    result = audit(invoices())
    assert [found.target for found in result.formulas] == ["net"]
    assert result.unsearched == ["the 2 columns of numbers from tax on"]


@pytest.mark.parametrize(
    "table",
    [
        {"a": [1]},
        {"a": ["x", "y"]},
        {"a": [1, 2], "b": [2, 4]},
        {"a": [0] * 50, "b": [None] * 50, "c": [3] * 50},
    ],
)
def test_a_table_with_nothing_to_find_says_so(table):
    result = audit(table)
    assert result.formulas == []
    assert str(result).startswith("No formula")


@settings(max_examples=8, deadline=None, derandomize=True)
@given(seed=st.integers(0, 10**6), rows=st.sampled_from([8, 30, ROWS]))
def test_shuffled_columns_have_no_formula(seed, rows):
    random = np.random.default_rng(seed)
    table = invoices(seed).assign(
        flag=random.integers(0, 2, ROWS),
        small=random.integers(0, 4, ROWS),
        rare=random.integers(1, 50, ROWS) * (random.random(ROWS) < 0.05),
        rarer=random.integers(1, 3, ROWS) * (random.random(ROWS) < 0.03),
    )
    assert audit({name: random.permutation(table[name][:rows]) for name in table}).formulas == []


def test_columns_that_are_only_alike_have_no_formula():
    random = np.random.default_rng(0)
    size = random.uniform(20, 90, ROWS)
    assert audit({name: (size + random.normal(0, 2, ROWS)).round() for name in "abcd"}).formulas == []


def test_smooth_series_with_a_column_for_each_year_break_no_formula():
    level, size, pace, middle = np.random.default_rng(2).uniform([1, 1, 3, 0], [3, 5, 12, 30], (200, 4)).T
    table = {f"y{year}": (level + size / (1 + np.exp((year - middle) / pace))).round(3) for year in range(20)}
    assert [finding for finding in audit(table).formulas if len(finding.broken_rows)] == []


def test_a_table_that_is_divided_by_spaces_names_the_option(tmp_path):
    (file := tmp_path / "t.txt").write_text("a b\n1 2\n3 4\n")
    assert "--separator" in run("audit", file).err


def most_rows_on_a_plane(points):
    """Try the plane y = c1*a + c2*b + c0 through every three points."""
    best = 0
    for p, q, r in itertools.combinations(points, 3):
        u, v = ([s - t for s, t in zip(other, p, strict=True)] for other in (q, r))
        normal = u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0]
        if normal[2]:
            heights = [sum(n * x for n, x in zip(normal, point, strict=True)) for point in (p, *points)]
            best = max(best, heights[1:].count(heights[0]))
    return best


@settings(max_examples=15, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 10**6),
    slopes=st.tuples(*[st.sampled_from([1, -1, 2, -7, 64, Fraction(1, 4), Fraction(-3, 10)])] * 2),
    scale=st.sampled_from([1, 2**20, 3**25]),
    wrong=st.integers(0, 4),
)
def test_an_exact_linear_formula_fits_as_many_rows_as_enumeration(seed, slopes, scale, wrong):
    random = np.random.default_rng(seed)
    pairs = random.integers(-400, 400, (16, 2)).tolist()
    points = [[20 * a * scale, 20 * b * scale] for a, b in pairs + pairs[:3]]
    for k, point in enumerate(points):
        point.append(int(slopes[0] * point[0] + slopes[1] * point[1]) + (k < wrong) * (k + 1) * 777 * scale)
    [found] = audit(dict(zip("aby", map(list, zip(*points, strict=True)), strict=True))).formulas
    assert (found.rows_fitted, found.optimal) == (most_rows_on_a_plane(points), True)


@pytest.fixture(scope="module")
def rules():
    table = inputs()
    return audit({"a": table.a, "b": table.b, "y": cents(table.a / table.b)})


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.lists(st.tuples(*[st.integers(-(10**12), 10**12)] * 2, st.integers(-1, 1)), min_size=1, max_size=20)
)
def test_a_rounded_formula_is_checked_as_fractions_would(rules, rows):
    y = [round(Fraction(a, b or 1) * 100) + slip for a, b, slip in rows]
    other = {"a": [row[0] for row in rows], "b": [row[1] for row in rows], "y": [f"{n}e-2" for n in y]}
    gaps = [abs(Fraction(a, b) * 100 - n) if b else 0 for (a, b, _), n in zip(rows, y, strict=True)]
    [found] = rules.check(other).formulas
    assert found.broken_rows.tolist() == [k for k, gap in enumerate(gaps) if gap > Fraction(1, 2)]


def test_the_command_prints_a_short_list_and_json(tmp_path):
    path, table = written(invoices(), tmp_path / "t.csv"), invoices()
    text = output("audit", path)
    assert text.startswith("3 formulas in 300 rows. 2 rows to look at.\n")
    assert f"line 11: total is {table.total[9]:.2f}, expected {table.total[9] + 0.01:.2f}\n" in text
    assert "tax = 0.0825*net, rounded to 0.01\n" in text
    tax = json.loads(output("audit", path, "--json"))["formulas"][1]
    assert tax | {"first_broken": [item["line"] for item in tax["first_broken"]]} == {
        "target": "tax",
        "formula": "tax = 0.0825*net",
        "columns": ["tax", "net"],
        "rows": ROWS,
        "rows_fitted": ROWS - 1,
        "rounding": "0.01",
        "where": None,
        "optimal": False,
        "first_broken": [6],
    }


def test_the_report_is_the_table_with_what_each_row_breaks(tmp_path):
    path, report, again = written(invoices(), tmp_path / "t.csv"), tmp_path / "r.csv", tmp_path / "again.csv"
    output("audit", path, "--report", report)
    rows = list(csv.DictReader(report.open()))
    assert [k for k, row in enumerate(rows) if row["broken_formulas"]] == [4, 9]
    assert rows[4]["broken_formulas"] == "net = quantity*price; tax = 0.0825*net; total = net + tax"
    assert (rows[4]["likely_wrong_cell"], rows[4]["likely_value"]) == (
        "net",
        f"{invoices(wrong=False).net[4]:.2f}",
    )
    assert rows[9]["expected_values"] == f"total = {rows[9]['likely_value']}"
    assert output("audit", report, "--report", again) == output("audit", path)
    assert again.read_text() == report.read_text()
    assert "is an input" in refusal("audit", path, "--report", path)


def test_a_workbook_marks_the_likely_wrong_cells(tmp_path):
    invoices().to_excel(tmp_path / "t.xlsx", index=False)
    output("audit", tmp_path / "t.xlsx", "--report", tmp_path / "r.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "r.xlsx").active
    assert [cell.coordinate for row in sheet.rows for cell in row if cell.fill.fill_type] == ["C6", "E11"]


def test_saved_formulas_check_the_next_table(tmp_path):
    def with_plans(table):
        plan = np.where(table.quantity % 3, "home", "shop")
        return table.assign(plan=plan, fee=np.where(plan == "home", 3, 8) * table.quantity + 25)

    rules = tmp_path / "rules.json"
    output("audit", written(with_plans(invoices(wrong=False)), tmp_path / "may.csv"), "-o", rules)
    june = with_plans(invoices(seed=1)).rename(columns={"net": "NET"}).iloc[:12, ::-1]
    june.loc[2, "fee"] += 1
    result = json.loads(output("evaluate", rules, written(june, tmp_path / "june.csv"), "--json"))
    assert (result["rows"], result["rows_broken"], len(result["formulas"])) == (12, 3, 5)
    assert output("predict", rules, tmp_path / "june.csv").count("net = quantity*price") == 1
    assert padicfit.load(rules).check(june).formulas[0].broken_rows.tolist() == [4]
    assert "'tax'" in refusal("evaluate", rules, written(june.drop(columns="tax"), tmp_path / "less.csv"))
    rules.write_text(rules.read_text().replace('"target":"tax"', '"target":"vat"'))
    assert "is damaged" in refusal("evaluate", rules, tmp_path / "june.csv")


def test_the_command_starts_without_scikit_learn_or_pandas(tmp_path):
    script = "import sys; from padicfit.cli.main import main; main(sys.argv[1:]); print(*sys.modules)"
    done = python("-c", script, "audit", written(invoices(), tmp_path / "t.csv"), text=True)
    assert "total = net + tax" in done.stdout
    assert {"sklearn", "pandas"}.isdisjoint(done.stdout.split())


def test_the_demo_audits_and_codes_before_the_robots():
    text = run("demo").out
    assert "tax = 0.0825*net" in text
    assert text.index("probably net") < text.index("Transport > Bus drivers") < text.index("Zorgette")
