"""``padicfit fit`` and ``padicfit predict``."""

import csv
import json
import os
import random
import signal
import subprocess
import sys
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import pytest
from commands import fitted, output, python, refusal, run

import padicfit
from padicfit.cli.main import COMMANDS
from padicfit.solver import dispatch

LINE = ("line.csv", "--target", "y", "-p", 3)


def write(name, *rows):
    Path(name).write_text("".join(",".join(map(str, row)) + "\n" for row in rows), encoding="utf-8")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """y = 2a - b/2 + 1, but for the last row, which is 9 too high."""
    monkeypatch.chdir(tmp_path)
    rows = [(0, 0, 1), (1, 0, 3), (0, 2, 0), (5, 4, 9), (7, 1, "29/2"), (4, 8, 5), (2, 2, 13)]
    write("line.csv", "aby", *rows)


def test_summary():
    assert output("fit", *LINE).splitlines() == [
        "The formula fits 6 of 7 rows exactly (85%).",
        "",
        "y = 2*a - 1/2*b + 1",
        "",
        "loss   1/9 (about 0.11111), proven optimal",
        "prime  3",
        "rows   7",
        "",
        "residual valuation  rows",
        "exact                  6",
        "2                      1",
    ]


def test_json():
    expected = {"coef": {"a": "2", "b": "-1/2"}, "intercept": "1", "loss": "1/9", "lower_bound": "1/9"}
    assert (
        fitted(*LINE).items()
        >= (expected | {"optimal": True, "residual_valuations": {"exact": 6, "2": 1}}).items()
    )


def test_long_coefficients_are_short_in_the_summary_and_whole_in_json():
    long = padicfit.arithmetic.exact.number_text(7**6000)
    write("long.csv", "xy", (0, 0), (long, 1))
    assert "y = [7^-6000, norm 7^6000]*x" in output("fit", "long.csv", "-t", "y", "-p", 7)
    assert fitted("long.csv", "-t", "y", "-p", 7)["coef"] == {"x": f"1/{long}"}


@pytest.mark.parametrize(
    ("flags", "name", "options"),
    [
        ("--loss max", "PadicLinearRegression", {"loss": "max"}),
        ("--loss count", "PadicLinearRegression", {"loss": "count"}),
        ("--base 3/2 --alpha 0.5", "PadicLinearRegression", {"base": "3/2", "alpha": "1/2"}),
        ("--integral --no-intercept", "PadicLinearRegression", {"integral": True, "fit_intercept": False}),
        ("--precision 2 --solver digits", "PadicLinearRegression", {"precision": 2, "solver": "digits"}),
        ("--precision 2 --solver walk --beta 1 9 --seed 4", "PadicLinearRegression",
         {"precision": 2, "solver": "walk", "beta": [1, 9], "random_state": 4}),
        ("--degree 2", "PadicPolynomialRegression", {"degree": 2}),
        ("--model mahler --degree 3 --precision 3", "MahlerRegression", {"degree": 3, "precision": 3}),
        ("--basis tensor --degree 1", "MahlerRegression", {"degree": 1, "basis": "tensor"}),
        ("--model van-der-put --max-depth 1 --base 2", "VanDerPutRegression", {"max_depth": 1, "base": 2}),
    ],
)  # fmt: skip
@pytest.mark.filterwarnings("ignore:the fit is not proven")
def test_every_model_and_option_gives_what_python_gives(flags, name, options):
    *X, y = zip(*(line.split(",") for line in Path("line.csv").read_text().split()[1:]), strict=True)
    X = list(zip(*X, strict=True))
    model = getattr(padicfit, name)(3, **options).fit(X, y)
    assert Fraction(fitted(*LINE, *flags.split(), "-o", "m.json")["loss"]) == model.loss_
    assert ("residual valuation" in output("fit", *LINE, *flags.split())) == (flags != "--loss count")
    predicted = output("predict", "m.json", "line.csv", "--bare").split()[1:]
    assert list(map(Fraction, predicted)) == model.predict(X).tolist()
    assert type(padicfit.load("m.json")) is type(model)


def test_several_mahler_targets():
    write("two.csv", "xuv", *((x, x * (x - 1) // 2, 3 * x + 1) for x in range(6)))
    arguments = ("two.csv", "-t", "u", "-t", "v", "-p", 2, "--model", "mahler", "--degree", 2)
    coef = fitted(*arguments, "-o", "m.json")["coef"]
    assert {target: list(terms.values()) for target, terms in coef.items()} == {
        "u": ["0", "0", "1"],
        "v": ["1", "3", "0"],
    }
    assert [line[:3] for line in output("fit", *arguments).splitlines()[2:4]] == ["u =", "v ="]
    assert fitted(*arguments, "--predictions", "out.csv") == fitted("out.csv", *arguments[1:])
    assert output("predict", "m.json", "two.csv", "--bare").split()[::6] == [
        "prediction_u,prediction_v",
        "10,16",
    ]


def test_weights_and_choice_of_features():
    write("w.csv", ("", "Note", "x", "w", "y"), (0, "a", 1, 1, 0), (1, "b", 1, 5, 1), (2, "c", 2, 1, 2))
    for choice in (("--ignore", "note"), ("--features", "X")):
        found = fitted("w.csv", "-t", "Y", "-p", 2, "--weights", "W", *choice)
        assert (found["coef"], found["intercept"], found["loss"]) == ({"x": "1"}, "0", "1")
    assert fitted(*LINE, "--features", "b,a")["coef"] == {"b": "-1/2", "a": "2"}


def test_all_optima():
    write("ties.csv", "xy", (0, 0), (1, 0), (1, 1), (1, 2), (1, 3))
    arguments = ("ties.csv", "-t", "y", "-p", 2, "--all")
    found = fitted(*arguments)
    assert sorted(optimum["coef"]["x"] for optimum in found["optima"]) == ["0", "1", "2", "3"]
    assert found["optima_complete"] and fitted(*arguments, "--limit", 4)["optima_complete"]
    assert "3 optimal models (there are more" in output("fit", *arguments, "--limit", 3)


def test_infinitely_many_optima_are_explained():
    write("twins.csv", "aby", (1, 1, 2), (2, 2, 4), (3, 3, 6))
    assert "infinitely many" in output("fit", "twins.csv", "-t", "y", "-p", 2, "--all")


def test_importance():
    found = fitted(*LINE, "--importance")["importance"]
    assert found["a"]["loss"] == fitted(*LINE, "--ignore", "a")["loss"] != "1/9"
    assert "without  least loss" in output("fit", *LINE, "--importance")


def test_predict_matches_columns_by_name_and_keeps_the_others():
    output("fit", *LINE, "-o", "m.json", "--predictions", "fitted.csv")
    assert Path("fitted.csv").read_text().split()[-1] == "2,2,13,4,no,9"
    write("new.csv", ("prediction", " B", "A"), ("=1+1", 1, 2**62))
    expected = ["prediction, B,A,prediction_2", f"'=1+1,1,{2**62},{2**64 + 1}/2"]
    assert output("predict", "m.json", "new.csv").splitlines() == expected
    write("new.csv", "a", [1])
    assert "no column 'b'" in refusal("predict", "m.json", "new.csv")


def test_predict_with_a_model_that_has_no_names():
    padicfit.save(padicfit.PadicLinearRegression().fit([[0], [1]], [1, 3]), "m.json")
    write("new.csv", [5])
    assert output("predict", "m.json", "new.csv", "--no-header", "--bare").split() == ["prediction", "11"]
    assert "fitted without column names" in refusal("predict", "m.json", "line.csv")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("absent.csv -t y -p 3", "absent.csv: No such file"),
        ("absent.csv -t y -p 4", "try p=5"),
        ("line.csv -t z -p 3", "no column 'z'"),
        ("line.csv -t y", "need a prime"),
        ("line.csv -t y -p 3 --features a y", "both a feature and the target"),
        ("line.csv -t y -p 3 --ignore a b", "no column left"),
        ("line.csv -t y -t a -p 3", "several targets"),
        ("line.csv -t y -p 3 --model van-der-put --loss max", "no option --loss"),
        ("line.csv -t y -p 3 --model van-der-put --all", "need a linear"),
        ("line.csv -t y -p 3 --loss max --alpha 1", "does not combine"),
        ("line.csv -t y -p 2 --precision 3", "line.csv, line 6, column 'y': 29/2 is not in Z_2"),
        ("line.csv -t y -p 3 --predictions line.csv", "is an input"),
        ("line.csv -t y -p 3 -o new --predictions ./new", "the same file as another output"),
        ("line.csv -t y -p 3 -o absent/m.json", "no folder absent"),
    ],
)
def test_refusals(arguments, message):
    assert message in refusal("fit", *arguments.split())


@pytest.mark.parametrize("column", ["x", "y"])
@pytest.mark.parametrize("prime", [(), ("-p", 2)])
def test_a_typo_makes_no_label_column(column, prime):
    write("typo.csv", "xy", (1, 1), ("l2", 2) if column == "x" else (2, "l2"), (3, 3))
    assert f"line 3, column '{column}': 'l2' is not a number" in refusal("fit", "typo.csv", "-t", "y", *prime)


def test_a_typo_is_named_beside_labels_too():
    write("typo.csv", "xy", ("a", 1), ("b", "l2"), ("c", 3))
    assert "line 3, column 'y': 'l2' is not a number" in refusal("fit", "typo.csv", "-t", "y")
    assert fitted("typo.csv", "-t", "y", "--labels")["rows"] == 3


def test_labels_go_to_the_taxonomy_model():
    write("map.csv", "xy", ("a > b", "u > v"), ("a > c", "u > w"), ("a > b", ""))
    output("fit", "map.csv", "-t", "y", "-o", "m.json")
    assert output("predict", "m.json", "map.csv").splitlines()[3].startswith("a > b,,u > v,")


def test_names_cannot_steer_the_terminal():
    write("odd.csv", ("\x1b[2J", "y"), (1, 2), (2, 4))
    assert "y = 2*\\x1b[2J\n" in output("fit", "odd.csv", "-t", "y", "-p", 2)


def test_an_interrupted_fit_is_reported_and_replaces_no_model(monkeypatch):
    solve = dispatch.solve
    monkeypatch.setattr(
        dispatch, "solve", lambda *job: replace(solve(*job), lower_bound=Fraction(0), interrupted=True)
    )
    Path("m.json").write_text("old")
    outcome = run("fit", *LINE, "-o", "m.json", "--importance")
    assert (outcome.status, Path("m.json").read_text()) == (130, "old")
    assert "y = 2*a - 1/2*b + 1" in outcome.out and "unproven" in outcome.out


@pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")
def test_ctrl_c_reports_the_best_fit_so_far():
    rng = random.Random(0)
    write("hard.csv", "abcdefghijkly", *([rng.getrandbits(32) for _ in range(13)] for _ in range(400)))
    # The child announces the search, and the signal comes once it has had time to find some model.
    script = """if True:
        import os, signal, sys, threading, time
        from padicfit.cli.main import main
        from padicfit.solver import dispatch
        signal.signal(signal.SIGINT, signal.default_int_handler)
        solve = dispatch.solve
        def announced(*job):
            threading.Timer(1, print, ["searching"], {"file": sys.stderr}).start()
            return solve(*job)
        dispatch.solve = announced
        sys.exit(main("fit hard.csv -t y -p 3 --json --solver enumerate".split()))
    """
    with subprocess.Popen(
        [sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as child:
        child.stderr.readline()
        child.send_signal(signal.SIGINT)
        out, err = child.communicate()
    found = json.loads(out)
    assert (child.returncode, found["optimal"], len(found["coef"])) == (130, False, 12)
    assert b"Traceback" not in err


def test_standard_input():
    done = python(
        "-m", "padicfit", "fit", "-", *LINE[1:], input=Path("line.csv").read_text().encode("utf-16")
    )
    assert b"y = 2*a - 1/2*b + 1" in done.stdout


@pytest.mark.skipif(os.name != "posix", reason="closes descriptors in a shell")
@pytest.mark.parametrize(
    ("source", "closing", "status", "message"),
    [("line.csv", ">&-", 1, "is closed"), ("-", "<&-", 1, "is closed"), ("line.csv", "2>&-", 0, "")],
)
def test_closed_streams(source, closing, status, message):
    command = f'"$0" -m padicfit fit {source} -t y -p 3 {closing}'
    done = subprocess.run(["sh", "-c", command, sys.executable], capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (status, status) and message in done.stderr


def test_a_closed_pipe_is_no_error():
    output("fit", *LINE, "-o", "m.json")
    write("many.csv", "ab", *[(1, 2)] * 50_000)
    command = [sys.executable, "-m", "padicfit", "predict", "m.json", "many.csv"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        child.stdout.close()
        assert child.stderr.read() == b""


@pytest.mark.parametrize("arguments", ["--help", "fit ten.csv -t y -p 2 -o m.json", "predict m.json ten.csv"])
def test_small_jobs_import_neither_numba_nor_scikit_learn(arguments):
    write("ten.csv", "aby", *((k, k**3 % 11, 5**k % 13) for k in range(10)))
    output("fit", "ten.csv", "-t", "y", "-p", 2, "-o", "m.json")
    script = """if True:
        import atexit, sys
        from padicfit.cli.main import main
        atexit.register(lambda: print(*sys.modules))
        sys.exit(main())
    """
    done = python("-c", script, *arguments.split(), text=True)
    modules = set(done.stdout.splitlines()[-1].split())
    assert done.returncode == 0 and "padicfit" in modules
    assert not modules & {"numba", "sklearn", "scipy", "pandas", "matplotlib"}


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command):
    with pytest.raises(SystemExit, match="0"):
        run(command, "--help")


def test_a_formula_that_fits_few_rows_says_so_and_marks_the_others():
    rows = [(net, round(Fraction(net * 123, 100))) for net in range(1001, 1300, 7)]
    write("invoices.csv", ("net", "total"), *rows)
    arguments = ("invoices.csv", "-t", "total", "--loss", "count")
    found, summary = fitted(*arguments, "--predictions", "out.csv"), output("fit", *arguments)
    assert summary.startswith(f"The formula fits {found['rows_fitted']} of 43 rows") and "rounded" in summary
    header, *lines = [line.split(",") for line in Path("out.csv").read_text("utf-8-sig").split()]
    assert header == ["net", "total", "prediction", "fits", "residual"]
    assert [line[3] for line in lines].count("no") == int(found["loss"]) == 43 - found["rows_fitted"]
    for _, total, prediction, fits, residual in lines:
        assert Fraction(total) - Fraction(prediction) == Fraction(residual.lstrip("'"))
        assert (fits == "yes") == (Fraction(residual.lstrip("'")) == 0)
    assert "That is few" not in output("fit", *LINE)


def test_our_own_output_can_be_fitted_again():
    first = fitted(*LINE, "--predictions", "once.csv")
    assert fitted("once.csv", *LINE[1:], "--predictions", "twice.csv") == first
    assert Path("twice.csv").read_text() == Path("once.csv").read_text()


def test_remarks_and_dates_are_left_out_and_named():
    rows = [(x, f"2024-01-0{x + 1}", "late" * (x == 2), "", 2 * x) for x in range(5)]
    write("notes.csv", ("x", "day", "remark", "spare", "y"), *rows)
    assert fitted("notes.csv", "-t", "y", "-p", 3)["coef"] == {"x": "2"}
    assert "not numbers: 'day', 'remark', 'spare'" in output("fit", "notes.csv", "-t", "y", "-p", 3)
    assert "line 2, column 'day'" in refusal("fit", "notes.csv", "-t", "y", "-p", 3, "--features", "x,day")


def test_a_blank_among_numbers():
    write("gaps.csv", "xy", (0, 1), (1, 3), ("", 4), (3, ""), (4, 9))
    arguments = ("fit", "gaps.csv", "-t", "y", "-p", 3)
    assert "line 4, column 'x'" in (message := refusal(*arguments)) and "--skip-blanks" in message
    assert "blank cell: 2" in output(*arguments, "--skip-blanks", "-o", "m.json", "--predictions", "out.csv")
    assert Path("out.csv").read_text().split()[3:] == [",4,,,", "3,,7,,", "4,9,9,yes,0"]
    outcome = run("predict", "m.json", "gaps.csv")
    assert outcome.out.split()[3] == ",4," and "no prediction: 1" in outcome.err


def test_a_fit_at_finite_precision_says_what_is_known():
    write("evens.csv", "xy", *((25 * x, Fraction(25 * x, 3) + Fraction(2, 7)) for x in range(6)))
    arguments = ("evens.csv", "-t", "y", "-p", 5, "--precision", 8)
    found = fitted(*arguments)
    assert (found["precision"], found["coef_precision"], found["intercept_precision"]) == (8, {"x": 6}, 8)
    assert "O(5^6)" in found["equation"] and "2/7 (mod 5^8)" in output("fit", *arguments)


def test_dates_do_not_make_amounts_labels():
    write("sales.csv", ("day", "qty", "y"), *((f"2024-01-0{k}", k, 2 * k + 1) for k in (1, 2, 3)))
    assert "need a prime" in refusal("fit", "sales.csv", "-t", "y")


def test_evaluate_leaves_out_rows_with_a_blank():
    output("fit", *LINE, "-o", "m.json")
    write("test.csv", "aby", (10, 4, 19), (1, 2, 5), ("", 1, 1), (1, 1, ""))
    assert output("evaluate", "m.json", "test.csv").startswith("exactly right: 1 of 2 rows")
    assert "may end in .csv" in refusal("predict", "m.json", "line.csv", "-o", "out.xls")


def words(*arguments):
    """Return the summary of a fit by the count loss, on one line."""
    return " ".join(output("fit", "t.csv", "-t", "y", "--loss", "count", *arguments).split())


def test_a_count_of_wrong_rows_is_told_in_decimals_and_without_primes():
    write("t.csv", "xy", *((x, Decimal("0.0825") * x + Decimal("3.3") + (x == 7)) for x in range(60)))
    summary = words()
    assert (
        "59 of 60 rows exactly (98%). Chance cannot explain" in summary and "y = 0.0825*x + 3.3 " in summary
    )
    assert "wrong line found expected 9 4.8775 3.8775" in summary
    assert not any(word in summary for word in ("prime", "valuation", "adic", "audit"))


def test_one_tariff_of_three_is_no_reason_for_least_squares():
    rng, tariffs = random.Random(0), [(12, 500), (9, 1200), (20, 0)]
    rows = [(x, *rng.choice(tariffs)) for x in rng.sample(range(1000), 120)]
    write("t.csv", "xy", *((x, Decimal(rate * x + fee) / 100) for x, rate, fee in rows))
    for summary in (words(), " ".join(output("fit", "t.csv", "-t", "y", "-p", 2).split())):
        assert "Chance cannot explain" in summary and "padicfit audit" in summary
        assert "least squares" not in summary


def test_rounded_tax_is_not_called_a_proven_formula():
    nets = [Decimal(cents) / 100 for cents in random.Random(0).sample(range(100, 90_000), 150)]
    write("t.csv", "xy", *((net, round(net * Decimal("0.0825"), 2)) for net in nets))
    assert "probably rounded" in (summary := words()) and "padicfit audit" in summary
    assert "proven" not in summary and "optimal" not in summary


@pytest.mark.parametrize(("zeros", "verdict"), [(0, "Chance could explain"), (0.95, "to rule out chance")])
def test_noise_and_a_column_of_zeros_are_put_down_to_chance(zeros, verdict):
    rng = random.Random(0)
    write(
        "t.csv",
        "xy",
        *((rng.randrange(50), 0 if rng.random() < zeros else rng.randrange(12)) for _ in range(100)),
    )
    assert verdict in words()


def test_json_gives_the_seed():
    assert (fitted(*LINE)["seed"], fitted(*LINE, "--seed", 2**70)["seed"]) == (0, 2**70)


@pytest.mark.parametrize(
    ("inputs", "expected"), [(["2", "5"], ["132.32", "134.00"]), (["0.5", "1/3"], ["132.02", "29702/225"])]
)
def test_a_polynomial_predicts_in_decimals(inputs, expected):
    model = padicfit.PadicPolynomialRegression(3).fit([[0], [5], [10], [15]], [132, 134, 140, 150])
    padicfit.save(model, "m.json")
    write("new.csv", "x", *([x] for x in inputs))
    assert output("predict", "m.json", "new.csv", "--bare").split()[1:] == expected


def test_a_polynomial_of_decimals_keeps_them_beside_a_third():
    write("t.csv", "xy", (0, 79), (1, 81), (2, 87), ("5.2", "133.08"), ("1/3", "713/9"))
    output("fit", "t.csv", "-t", "y", "-p", 3, "--degree", 2, "--predictions", "out.csv")
    assert [line.split(",")[2] for line in Path("out.csv").read_text().split()[-2:]] == ["133.08", "713/9"]


@pytest.mark.parametrize(
    "command",
    [
        "fit w.csv -t x --features y -p 2",
        "fit w.csv -t label",
        "fit w.csv -t label --model van-der-put",
        "cluster w.csv -c label",
    ],
)
def test_a_weight_too_large_for_a_float_gives_a_result_or_one_line(command):
    write(
        "w.csv",
        ("x", "y", "w", "label"),
        *((k, 2 * k, 10**400 if k == 2 else 1, "ab"[k % 2]) for k in range(9)),
    )
    outcome = run(*command.split(), "--weights", "w")
    assert outcome.out or (outcome.status, outcome.err.count("\n")) == (1, 1)


@pytest.mark.parametrize("option", ["-o m.xlsx", "--predictions out.xlsm", "--predictions absent/out.csv"])
def test_an_output_is_refused_before_the_fit(option, monkeypatch):
    monkeypatch.setattr(dispatch, "solve", lambda *_: pytest.fail("the fit started"))
    assert option.split()[1] in refusal("fit", *LINE, *option.split())


def test_an_unproven_fit_warns_without_scikit_learn():
    script = "import sys; from padicfit.cli.main import main; main(); assert 'sklearn' not in sys.modules"
    write("t.csv", "aby", *((k, k**3 % 11, 5**k % 13) for k in range(30)))
    done = python("-c", script, "fit", "t.csv", "-t", "y", "-p", 2, "--time-limit", 0, text=True)
    assert done.returncode == 0 and "warning: the fit is not proven optimal" in done.stderr


def test_the_classifiers_options_are_refused_for_other_models():
    output("fit", *LINE, "-o", "m.json")
    assert "--quote-rows needs the classifier" in refusal("predict", "m.json", "line.csv", "--quote-rows")
    rules = ("fit", "line.csv", "-t", "a", "--model", "van-der-put")
    assert "no option --encoder" in refusal(*rules, "--encoder", "folder")
    assert "--accept needs the classifier" in refusal(*rules, "--accept", 0.9)


@pytest.fixture
def jobs():
    """A list of four occupations, and texts of which some are coded."""
    titles = {"1": "Food", "11": "Bakers", "12": "Butchers", "2": "Metal", "21": "Welders", "22": "Smiths"}
    write("list.csv", ("code", "title"), *titles.items())
    rows = [("bread baker", 11), ("pork butcher", 12), ("pipe welder", 21), ("zinc smith", 22)]
    write("jobs.csv", ("job", "code"), *rows, ("cake baker", ""), ("arc welder", ""))
    return "-t", "code", "--y-taxonomy", "list.csv"


def column(name, path="out.csv"):
    return [row[name] for row in csv.DictReader(Path(path).read_text("utf-8-sig").splitlines())]


@pytest.mark.parametrize(
    "rows", [[("job",), ("bakers",), ("welders",)], [("job", "code"), ("bakers", ""), ("welders", "")]]
)
def test_a_list_alone_codes_a_target_that_is_absent_or_blank(jobs, rows):
    write("texts.csv", *rows)
    output("fit", "texts.csv", *jobs, "--predictions", "out.csv")
    assert (column("prediction"), column("code")) == (["11", "21"], ["", ""])
    assert "'code'" in refusal("fit", "texts.csv", "-t", "code", "--y-taxonomy", "codes")
    assert "'code'" in refusal("fit", "texts.csv", *jobs, "--model", "van-der-put")


def test_unlisted_codes_are_kept_or_blanked(jobs):
    Path("jobs.csv").write_text(Path("jobs.csv").read_text() + "refused,-9\n")
    assert "--unlisted" in refusal("fit", "jobs.csv", *jobs)
    assert [fitted("jobs.csv", *jobs, "--unlisted", way)["rows"] for way in ("keep", "blank")] == [5, 4]


def test_too_few_coded_rows_accept_nothing(jobs):
    output("fit", "jobs.csv", *jobs, "--accept", 0.95, "--predictions", "out.csv")
    assert column("accept")[4:] == ["no", "no"]
    with pytest.raises(SystemExit, match="2"):
        run("fit", "jobs.csv", *jobs, "--accept", 95)


@pytest.mark.parametrize("flag", [(), ("--quote-rows",)])
def test_training_rows_are_quoted_only_when_that_is_asked(jobs, flag):
    output("fit", "jobs.csv", *jobs, "-o", "m.json", *flag)
    write("new.csv", ["job"], ["zinc smith's mate"])
    assert ("'zinc smith'" in output("predict", "m.json", "new.csv", "--bare", *flag)) == bool(flag)
    assert ("zinc smith" in Path("m.json").read_text()) == bool(flag)
