"""``padicfit inflect``, and the study."""

import json

import pytest
from commands import output, python, refusal, run
from scipy.stats import wilcoxon

from padicfit.inflection import study
from padicfit.inflection.study import STUDY_METHODS, run_study

PAIRS = [
    ("word", "words"),
    ("null", "nulls"),
    ("NA", "NAs"),
    ("café", "cafés"),
    ("city", "cities"),
    ("fly", "flies"),
]
CLEAN = "singular,plural\n" + "".join(f"{a},{b}\n" for a, b in PAIRS)
UNIMORPH = "form\tforms\tN;PL\ncat\tcats\tN;PL\n\nwalk\twalked\tV;PST\njump\tjumped\tV;PST\n"
LANGUAGES = {f"l{k}": [*PAIRS[: 3 + k % 3], *((w, w) for w in ("ox", "elk")[: k % 2])] for k in range(8)}


@pytest.fixture
def file(tmp_path):
    def write(text, name="words.txt", encoding="utf-8"):
        (tmp_path / name).write_text(text, encoding)
        return tmp_path / name

    return write


@pytest.fixture
def languages(file):
    rows = [f"{name}\t{a}\t{b}\n" for name, pairs in LANGUAGES.items() for a, b in pairs]
    return file("language\tsingular\tplural\n" + "".join(rows))


def cells(text):
    return [line.split("\t") for line in text.splitlines()]


def test_learn_apply_and_list(file, tmp_path):
    model = tmp_path / "model.json"
    assert "-y → -ies (2 of 2: city → cities, fly → flies)" in output(
        "inflect", "learn", file(CLEAN), "-o", model
    )
    header, lady, nan = cells(output("inflect", "apply", model, file("lady\nnan\n"), "--alternatives", 1))
    assert header == ["lemma", "prediction", "rule", "flag", "support", "examples", "alternatives"]
    assert (lady[1], lady[2], lady[-1], nan[1]) == ("ladies", "'-y → -ies", "ladys", "nans")
    assert output("inflect", "rules", model, "--min-support", 3).startswith("-∅ → -s (4 of 6")
    assert cells(output("inflect", "rules", model, "-o", "-"))[1][5:7] == ["1114112", "115"]


def test_predict_takes_a_model_of_words(file, tmp_path):
    model = tmp_path / "model.json"
    output("inflect", "learn", file(CLEAN), "-o", model)
    header, row = output("predict", model, file("id,singular\n7,lady\n")).splitlines()
    assert header == "id,singular,prediction,rule,flag,support,examples"
    assert row.startswith("7,lady,ladies,")


def test_unimorph_needs_no_header(file, tmp_path):
    model = tmp_path / "model.json"
    assert "examples: 4\ntag sets: 2" in output("inflect", "learn", file(UNIMORPH), "-o", model)
    for text in (
        "word\tV;PST\nbig\tADJ\n",
        "word\t\tV;PST\nbig\t\tADJ\n",
        "Tags,Lemma\nV;PST,word\nADJ,big\n",
    ):
        outcome = run("inflect", "apply", model, file(text))
        assert [row[-5:-2] for row in cells(outcome.out)[1:]] == [
            ["worded", "'-∅ → -ed", ""],
            ["big", "no rule", "copied"],
        ]
        assert "'copied': 1 of 2" in outcome.err
    assert "line 1: 'cat' needs tags" in refusal("inflect", "apply", model, file("cat\n"))


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("My nouns\n\n" + CLEAN.replace(",", " ; ").replace("singular", "SINGULAR"), []),
        (CLEAN.replace("é", "e\u0301"), []),
        ("id,plural,lemma\n" + "".join(f"{k},{b},{a}\n" for k, (a, b) in enumerate(PAIRS)), []),
        (CLEAN.replace("singular,plural", "eins,viele"), ["--lemma", "eins", "--form", "viele"]),
        (CLEAN.partition("\n")[2], ["--no-header"]),
    ],
)
def test_tables_as_people_save_them(file, text, options):
    expected = output("inflect", "learn", file(CLEAN))
    assert output("inflect", "learn", file(text, encoding="utf-16"), *options) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("eins,viele\nHund,Hunde\n", "--lemma and --form, or use --no-header"),
        ("Wort\tFormen\tZelle\n" + UNIMORPH, "cannot tell which columns"),
        ("eng\tcat\tcats\neng\tdog\tdogs\n", "cannot tell which columns"),
        ("cat\ndog\n", "no column of forms"),
        (CLEAN + "a" * 300 + ",b\n", "line 8, column 'singular': the length"),
    ],
)
def test_doubtful_tables_are_refused(file, text, message):
    assert message in refusal("inflect", "learn", file(text))


def test_tags_under_another_name(file):
    data = file("lemma,form,cell\ncat,cats,plural\nwalk,walked,past\n")
    assert "not using 'cell'" in run("inflect", "learn", data).err
    assert "tag sets: 2" in output("inflect", "learn", data, "--tags", "cell")


def test_blank_words_are_counted(file):
    outcome = run("inflect", "learn", file(CLEAN + "dog,\n ,pins\n"))
    assert "examples: 6" in outcome.out and "blank word: 2" in outcome.err and "line 8" in outcome.err


def test_evaluate(file, tmp_path):
    data, test = file(CLEAN), file("lemma,form\ndog,dogs\nman,men\n", "test.csv")
    assert "leave-one-out: 6 of 6 right" in output("inflect", "evaluate", data)
    found = json.loads(
        output("inflect", "evaluate", data, "--test", test, "--json", "-o", tmp_path / "out.tsv")
    )
    assert (found["correct"], found["total"], found["accuracy"]) == (1, 2, 0.5)
    assert cells((tmp_path / "out.tsv").read_text())[2] == ["man", "men", "", "mans", "0"]
    assert "is an input" in refusal("inflect", "evaluate", data, "-o", data)


def test_languages_are_not_mixed_by_accident(languages):
    assert "8 languages" in refusal("inflect", "learn", languages)
    assert "no rows in the language 'xx'" in refusal("inflect", "learn", languages, "--language", "xx")
    assert "y = 1114112 x + 115" in output(
        "inflect", "learn", languages, "--language", "l0", "--method", "global"
    )


def test_study(languages, tmp_path):
    found = json.loads(output("inflect", "study", languages, "--json", "-o", tmp_path / "table.tsv"))
    header, first, *rest = cells((tmp_path / "table.tsv").read_text())
    assert header == ["language", "words", *STUDY_METHODS]
    assert first[:3] == ["l0", "3", "1.0000"] and len(rest) == 7
    [test] = [test for test in found["tests"] if (test["first"], test["second"]) == ("copy", "balls")]
    leads = [
        (found["correct"]["copy"][k] - found["correct"]["balls"][k]) / n for k, n in found["words"].items()
    ]
    assert (test["wins"], test["losses"]) == (0, 8)
    assert test["adjusted_p_value"] == pytest.approx(45 * wilcoxon(leads).pvalue)
    assert "adjusted for 1 pair" in output("inflect", "study", languages, "--methods", "copy,neighbours-3")
    assert "'neighbours' is unknown" in refusal("inflect", "study", languages, "--methods", "neighbours")


def test_workers_give_the_same_study(monkeypatch):
    from distributed import LocalCluster

    monkeypatch.setattr(study, "PARALLEL_WORDS", 0)
    expected = run_study(LANGUAGES)
    assert run_study(LANGUAGES, n_jobs=2) == expected
    with LocalCluster(
        n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        assert run_study(LANGUAGES, scheduler=cluster.scheduler_address) == expected
        assert any("padicfit_job" in name for name in cluster.scheduler.task_prefixes)


def test_the_command_loads_no_heavy_library(file):
    code = "import sys; from padicfit.cli.main import main; main(sys.argv[1:]); print(*sys.modules)"
    loaded = python("-c", code, "inflect", "evaluate", file(CLEAN), "--method", "global").stdout.split()
    assert b"numpy" in loaded and not {b"numba", b"sklearn", b"scipy", b"joblib"} & set(loaded)


@pytest.mark.parametrize("order", ["{0}\t{2}\t{1}", "{0}\t{1}\t{2}\t{0}|x", "{0}\t{2}\t{1}\t{0}|x"])
def test_tags_may_come_before_the_form_and_segments_after(file, order):
    rows = [line.split("\t") for line in UNIMORPH.split("\n") if line]
    other = file("".join(order.format(*row) + "\n" for row in rows), "other.tsv")
    assert output("inflect", "learn", other) == output("inflect", "learn", file(UNIMORPH))
