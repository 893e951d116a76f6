"""Input past a stated limit is refused by name, before it can use much memory."""

import re
import subprocess
import sys
import zipfile
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from commands import python

import padicfit
from padicfit import limits
from padicfit.arithmetic.exact import exact, parse_number
from padicfit.io import column, delimited, table, text

# The cap is on memory beyond what the imports take. A job that began its work would end in MemoryError.
CAPPED = """
import resource, sys
import padicfit.cli.fit, padicfit.cli.main
pages = int(open("/proc/self/statm").read().split()[0])
cap = pages * resource.getpagesize() + 500 * 2**20
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
sys.exit(padicfit.cli.main.main())
"""
FIT = "fit data.csv -t y -p 2"
SMALL = "x,y\n1,2\n"
DEEP = "a > " * 200_000 + "a"
TOO_LARGE = {
    "digits": (FIT, lambda: "x,y\n1," + "7" * 30_000_000, "the length of a row"),
    "late digits": (FIT, lambda: SMALL + "1,2\n" * 500 + "1," + "7" * 10**7, "line 503, column 'y'"),
    "exponent": (FIT, lambda: "x,y\n1,1e999999999", "the exponent"),
    "rows": (FIT, lambda: SMALL + "\n" * (limits.MAX_ROWS + 1), "the number of lines"),
    "columns": (FIT, lambda: "x," * 5_000_000 + "y\n1", "the number of columns"),
    "short rows": (FIT, lambda: "y" + ",x" * 2000 + "\n1" * 50_000, "cells missing"),
    "depth": ("fit data.csv -t y", lambda: "x,y\n" + "a > b,c\na > c,d\n" * 20 + DEEP + ",b", "depth"),
    "target's depth": ("fit data.csv -t y", lambda: "x,y\nb," + DEEP, "depth"),
    "degree": (f"{FIT} --degree 1000000000", lambda: SMALL, "degree"),
    "terms": (f"{FIT} --degree 5000", lambda: "a,b,c,y\n1,2,3,4", "the number of terms"),
    "Mahler degree": (f"{FIT} --model mahler --degree 1000000000", lambda: SMALL, "degree"),
    "precision": (f"{FIT} --precision 1000000000", lambda: SMALL, "precision"),
    "prime": ("fit data.csv -t y -p 1e9000", lambda: SMALL, "bits in p"),
}  # fmt: skip


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory through /proc")
@pytest.mark.parametrize("case", TOO_LARGE)
def test_refused_under_a_memory_cap(case, tmp_path):
    arguments, content, cause = TOO_LARGE[case]
    (data := tmp_path / "data.csv").write_text(content())
    done = python("-c", CAPPED, *arguments.split(), cwd=tmp_path, text=True, stdin=subprocess.DEVNULL)
    data.unlink()
    assert done.returncode == 1
    assert re.fullmatch(rf"padicfit: error: .*{cause}.*above the limit of [0-9,]+\n", done.stderr), (
        done.stderr
    )


def test_sizes_of_files(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "MAX_FILE_BYTES", 7)
    (tmp_path / "data.csv").write_text(SMALL)
    for read in (table.read_table, padicfit.load):
        with pytest.raises(ValueError, match=r"size in bytes.*above the limit"):
            read(tmp_path / "data.csv")


def test_a_workbook_that_unpacks_to_too_much(tmp_path, monkeypatch):
    monkeypatch.setattr("padicfit.io.workbook.MAX_FILE_BYTES", 10**5)
    with zipfile.ZipFile(tmp_path / "data.xlsx", "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("xl/sharedStrings.xml", " " * 10**6)
    with pytest.raises(ValueError, match="unpacked size"):
        table.read_table(tmp_path / "data.xlsx")


@pytest.mark.parametrize("row", ["1,2\n", '"1",2\n'])
def test_cells_of_a_table(row, monkeypatch):
    for module in (column, delimited):
        monkeypatch.setattr(module, "MAX_TABLE_CELLS", 10)
    assert len(table.parse_table(("x,y\n" + row * 5).encode(), "t")) == 5
    with pytest.raises(ValueError, match="number of cells"):
        table.parse_table(("x,y\n" + row * 6).encode(), "t")


@pytest.mark.parametrize("shape", [(limits.MAX_ROWS + 1, 1), (1, limits.MAX_COLUMNS + 1)])
@pytest.mark.parametrize("one", [1, 1.5, np.int8(1)])
def test_shapes_of_arrays(shape, one):
    with pytest.raises(ValueError, match="above the limit"):
        padicfit.PadicLinearRegression().fit(np.broadcast_to(one, shape), np.broadcast_to(1, shape[0]))


def test_numbers_up_to_the_limits_are_read():
    half = limits.MAX_DIGITS // 2 - 1
    assert parse_number("9" * limits.MAX_DIGITS) % 1000 == 999
    assert parse_number(f"{'6' * half}/{'9' * half}") == Fraction(2, 3)
    assert parse_number(f"1e-{limits.MAX_EXPONENT}") == Fraction(1, 10**limits.MAX_EXPONENT)
    for beyond in ("9" * (limits.MAX_DIGITS + 1), f"1e{limits.MAX_EXPONENT + 1}", Decimal("1e999999999")):
        with pytest.raises(ValueError, match="above the limit"):
            exact(beyond)


def test_a_model_that_would_not_load_is_not_saved(tmp_path):
    model = padicfit.PadicLinearRegression().fit([[0]], [1 << 4 * limits.MAX_DIGITS])
    with pytest.raises(ValueError, match="length of a number"):
        padicfit.save(model, tmp_path / "m.json")


def test_the_manual_states_every_limit():
    page = (Path(__file__).parent.parent / "docs" / "limits.md").read_text(encoding="utf-8")
    for name, value in vars(limits).items():
        if name.startswith("MAX_"):
            assert f"| {value:,} |" in page, name
