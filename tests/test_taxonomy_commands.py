import csv
import io
import json
from pathlib import Path

import pytest

from padicfit import load
from padicfit.cli.main import main

SHEET = """sku,shop,catalogue
1,Drinks > Red,Tea > Red
2,Drinks > Green,Tea > Green
3,Drinks > Black,
4,Pens > Red,=Ink
5,Pens > Blue,
6,,
"""
FIT = ("fit", "sheet.csv", "-t", "catalogue", "--ignore", "sku")
RULES = (*FIT, "--model", "van-der-put")


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("sheet.csv").write_text(SHEET)
    Path("goods.txt").write_text("Tea > Red\nTea > Green\nTea > Black\n=Ink\n")
    Path("edges.csv").write_text("k,up\nb,a\nc,a\nc,b\n")

    def runner(*arguments, status=0):
        assert main(arguments) == status
        return capsys.readouterr()

    return runner


def test_rules_complete_a_half_mapped_sheet(run):
    out, err = run(*RULES, "--y-taxonomy", "goods.txt", "-o", "model.json", "--predictions", "done.csv")
    assert "3 fitted, 3 left out for a blank catalogue" in out
    assert "no prediction: 1" in err
    assert run("predict", "model.json", "sheet.csv").out == Path("done.csv").read_text()
    rows = list(csv.reader(io.StringIO(Path("done.csv").read_text())))
    assert rows[0] == ["sku", "shop", "catalogue", "prediction", "rule", "support", "agreement"]
    assert rows[3] == [
        "3",
        "Drinks > Black",
        "",
        "Tea > Black",
        "if shop is in [Drinks], then the names in shop carry over",
        "2",
        "1",
    ]
    assert (rows[5][3], rows[6]) == ("'=Ink", ["6", "", "", "", "", "", ""])
    assert load("model.json").predict(["Drinks > Black"]).tolist() == ["Tea > Black"]


def test_json_and_another_estimator(run):
    fields = json.loads(run(*RULES, "--json").out)
    assert [fields[key] for key in ("p", "loss", "optimal", "rows", "blank_targets")] == [3, "0", True, 3, 3]
    assert list(json.loads(run(*FIT, "--json", "--model", "linear", "-p", "7").out)["coef"]) == ["shop"]


def test_ragged_ranks_and_numerals_as_labels(run):
    Path("ranks.csv").write_text("t1,t2,code\na,x,007\na,,7\nb,,\n")
    run("fit", "ranks.csv", "-t", "code", "--labels", "-o", "model.json")
    assert [
        line.split(",")[3] for line in run("predict", "model.json", "ranks.csv").out.split("\n")[1:3]
    ] == ["007", "7"]


def test_encode_and_decode(run):
    assert run("encode", "goods.txt").out.splitlines()[:3] == ["code,path", "1,'=Ink", "2,Tea"]
    assert run("encode", "goods.txt", "-p", "7", "Tea > Green", "Red").out == "16\n23\n"
    assert run("decode", "goods.txt", "12", "22", "--nearest").out == "Tea > Green\nTea\n"
    assert (
        "several parents: 1"
        in run("encode", "edges.csv", "--id", "k", "--parent", "up", "--save", "book.json").err
    )
    assert run("decode", "book.json", "7", "--form", "path").out == "a > b > c\n"
    run("encode", "goods.txt", "--data", "sheet.csv", "--columns", "catalogue", "-o", "coded.csv")
    assert run("decode", "goods.txt", "--data", "coded.csv", "--columns", "catalogue").out == SHEET.replace(
        "=", "'="
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((*RULES, "-p", "2"), "try -p 3"),
        (
            (*FIT, "--x-taxonomy", "shop=goods.txt"),
            "sheet.csv, line 2, column 'shop': 'Drinks > Red' is not in",
        ),
        ((*FIT, "--y-taxonomy", "wordnet"), "line 2, column 'catalogue'"),
        ((*FIT, "--y-taxonomy", "goods.txt", "-o", "goods.txt"), "goods.txt"),
        (("encode", "goods.txt", "--data", "sheet.csv"), "line 2, column 'sku'"),
        (("encode", "goods.txt", "--save", "goods.txt"), "goods.txt"),
        (("encode", "edges.csv"), "say which columns"),
        (("decode", "goods.txt", "22"), "the nearest is 'Tea'"),
        (("decode", "goods.txt"), "give some codes"),
    ],
)
def test_bad_input_gets_one_message(run, arguments, message):
    assert message in run(*arguments, status=1).err
    assert Path("goods.txt").read_text().startswith("Tea")
