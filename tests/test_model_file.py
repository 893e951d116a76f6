"""Saving and loading: round trips, every format version, and damaged, foreign or newer files."""

import json
import os
import pickle
import stat
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from commands import output, python, refusal
from hypothesis import given, settings
from hypothesis import strategies as st
from saved_models import CASES, answers
from scipy.sparse import csc_array

import padicfit
from padicfit.base.model_file import parse_model
from padicfit.base.options import estimator_of
from padicfit.io.serialiser import read_document, write_document

# These files were written by releases. Every later release must read them, so never rewrite them.
VERSION_1 = Path(__file__).parent / "fixtures" / "models-v1"
VERSION_1_ANSWERS = json.loads((VERSION_1 / "answers.json").read_text(encoding="utf-8"))
KINDS = list(VERSION_1_ANSWERS)


def document(kind="linear", version=1):
    return json.loads((VERSION_1.with_name(f"models-v{version}") / f"{kind}.json").read_bytes())


def parsed(content):
    return parse_model(content if isinstance(content, bytes) else json.dumps(content).encode(), "m.json")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "m.json"


@pytest.mark.parametrize("kind", CASES)
def test_round_trip(kind, path):
    model = CASES[kind][0]()
    padicfit.save(model, path)
    saved, loaded = path.read_bytes(), padicfit.load(path)
    assert type(loaded) is type(model) and answers(loaded) == answers(model)
    padicfit.save(loaded, path)
    assert path.read_bytes() == saved


@pytest.mark.parametrize("kind", KINDS)
def test_version_1_opens(kind):
    assert answers(parsed(document(kind))) == VERSION_1_ANSWERS[kind]
    assert answers(padicfit.load(VERSION_1 / f"{kind}.json")) == VERSION_1_ANSWERS[kind]


@pytest.mark.parametrize("kind", CASES)
@pytest.mark.parametrize("version", [2, 3])
def test_later_versions_open(kind, version):
    folder = VERSION_1.with_name(f"models-v{version}")
    assert (
        answers(padicfit.load(folder / f"{kind}.json"))
        == json.loads((folder / "answers.json").read_bytes())[kind]
    )


def test_saved_formulas_open(tmp_path):
    (table := tmp_path / "t.csv").write_text("qty,fee,total\n2,1.00,29.30\n4,0.51,60.07\n")
    found = output("evaluate", VERSION_1.with_name("models-v3") / "audit.json", table)
    assert "total = 12.5*qty + fee + 3.3" in found and "line 3: total is 60.07, expected 53.81" in found


def test_version_1_keeps_parameters_names_and_proof():
    model = padicfit.load(VERSION_1 / "linear.json")
    assert (model.p, model.base, model.equation()) == (3, Fraction(5, 2), "y = 2*a - 1/2*b + 1")
    assert (model.loss_, model.optimal_, model.support_.tolist()) == (
        Fraction(4, 25),
        True,
        [0, 1, 2, 3, 4, 5, 7],
    )


def test_the_command_line_loads_without_scikit_learn():
    script = (
        "import sys, padicfit.base.model_file as f; [f.parse_model(f.read_bytes(x), x) for x in sys.argv[1:]]"
    )
    script += "; print(*sys.modules)"
    done = python("-c", script, *(VERSION_1 / f"{kind}.json" for kind in KINDS), text=True)
    assert "padicfit" in done.stdout and "sklearn" not in done.stdout.split()


def test_unusual_parameters(path):
    options = {"alpha": np.float32(0.1), "time_limit": float("inf"), "random_state": np.random.RandomState(0)}
    model = padicfit.PadicLinearRegression(2**61 - 1, **options).fit([[1], [2]], [1, 2])
    padicfit.save(model.set_params(scheduler="tcp://127.0.0.1:1"), path)
    loaded = padicfit.load(path)
    assert (loaded.p, loaded.time_limit, loaded.scheduler) == (2**61 - 1, float("inf"), None)
    assert loaded.fit([[1], [2]], [1, 2]).loss_ == model.loss_


def test_a_file_cannot_name_a_scheduler():
    changed = document()
    changed["parameters"]["scheduler"] = "tcp://127.0.0.1:1"
    assert estimator_of(parsed(changed)).scheduler is None


def test_what_cannot_be_saved(path):
    for thing, message in (
        (padicfit.PadicLinearRegression(), "not fitted"),
        ({"kind": "linear"}, "not one of padicfit's"),
    ):
        with pytest.raises(ValueError, match=message):
            padicfit.save(thing, path)
    assert not path.exists()


@pytest.mark.parametrize("step", ["fsync", "replace"])
@pytest.mark.parametrize("failure", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_failure_while_saving_leaves_the_old_file(path, monkeypatch, step, failure):
    def fail(*_):
        raise failure

    path.write_text("old")
    model = parsed(document())
    monkeypatch.setattr(os, step, fail)
    with pytest.raises(type(failure)):
        padicfit.save(model, path)
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


@pytest.mark.skipif(os.name != "posix", reason="modes and links")
def test_saving_keeps_a_files_mode_and_links(path):
    path.touch(0o600)
    (link := path.with_name("link.json")).symlink_to(path)
    padicfit.save(parsed(document()), link)
    assert link.is_symlink() and stat.S_IMODE(path.stat().st_mode) == 0o600 and padicfit.load(path).p == 3


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_again_by_an_editor(encoding):
    text = json.dumps(document(), indent=2, sort_keys=True).replace("\n", "\r\n")
    assert answers(parsed(text.encode(encoding))) == VERSION_1_ANSWERS["linear"]


@pytest.mark.parametrize(
    "content", [b"", b"x,y\n1,2\n", pickle.dumps([1]), b"[]", b'{"format": "other"}', b"[" * 10**6], ids=len
)
def test_foreign_files(content):
    with pytest.raises(ValueError, match=r"m\.json is not a padicfit model"):
        parsed(content)


def test_a_newer_file(path):
    path.write_text(json.dumps(document() | {"version": 4, "kind": "future"}))
    assert "version 4, which is newer" in refusal("predict", path, "data.csv")


def test_a_file_cut_short():
    whole = (VERSION_1 / "linear.json").read_bytes().strip()
    for length in range(25, len(whole)):
        with pytest.raises(ValueError, match=r"m\.json is damaged"):
            parsed(whole[:length])


def changed(kind, place, value, version=1):
    """Return a saved model with the value at one place replaced, or removed if it is ``...``."""
    whole = holder = document(kind, version)
    for key in place[:-1]:
        holder = holder[key]
    if value is ...:
        del holder[place[-1]]
    else:
        holder[place[-1]] = value
    return whole


@pytest.mark.parametrize(
    ("kind", "place", "value"),
    [
        ("linear", ["version"], "1"),
        ("linear", ["kind"], "os.system"),
        ("linear", ["state"], ...),
        ("linear", ["state", "coef"], ["1"]),
        ("linear", ["state", "intercept"], "1e999999999"),
        ("linear", ["parameters", "p"], 4),
        ("linear", ["parameters", "base"], json.loads("[" * 50 + "]" * 50)),
        ("linear", ["feature_names"], ["a"]),
        ("linear", ["feature_count"], None),
        ("polynomial", ["parameters", "degree"], 10**9),
    ],
)
def test_damaged_files(kind, place, value):
    with pytest.raises(ValueError, match=r"m\.json is damaged"):
        parsed(changed(kind, place, value))


def places(value, above=()):
    items = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    return [place for key, item in items for place in [(*above, key), *places(item, (*above, key))]]


ODD_VALUES = [..., None, True, 0, 1, -1, 2, 10**9, 2**63, 10**400, 0.5, "", "x", "0", "-1", "1/3"]
ODD_VALUES += [[], [0], [[]], ["x"], {}]


@pytest.mark.parametrize("version", [1, 2, 3])
@pytest.mark.filterwarnings("ignore:the fit is not proven")  # A time limit may become 0.
@settings(max_examples=400)
@given(st.data())
def test_a_changed_file_is_refused_or_works(version, data):
    kind = data.draw(st.sampled_from(KINDS if version == 1 else list(CASES)))
    place = data.draw(st.sampled_from(places(document(kind, version))))
    content = changed(kind, place, data.draw(st.sampled_from(ODD_VALUES)), version)
    try:
        found = answers(parsed(content))
    except ValueError:
        return
    assert len(found) == len(CASES[kind][1])


def restored(value, path):
    write_document(path, {"value": value})
    return read_document(path.read_bytes(), "m.json", lambda document: document["value"])


@pytest.mark.parametrize("dtype", ["?", "u1", "i4", ">i8", "u8", "f2", "f8"])
@pytest.mark.parametrize("shape", [(), (0,), (0, 3), (5,), (3, 4)])
def test_an_array_comes_back_as_it_was(dtype, shape, path):
    array = np.array(np.random.default_rng(0).random(shape) * 100).astype(dtype).T
    found = restored(array, path)
    assert (found.dtype, found.shape, found.tolist()) == (array.dtype, array.shape, array.tolist())
    assert found.flags.writeable


def test_a_large_array_is_saved_small(path):
    array = np.random.default_rng(0).integers(16, size=10**6)
    assert (restored(array, path) == array).all() and path.stat().st_size < 10**6


def test_other_values_come_back_as_data(path):
    @dataclass
    class Part:
        weights: object
        words: tuple

    matrix = restored(csc_array([[0, 1.5], [2, 0]]), path)
    assert (matrix.format, matrix.toarray().tolist()) == ("csr", [[0, 1.5], [2, 0]])
    exact = [Fraction(1, 3), 7**6000]
    assert restored(Part(np.array(exact), ("a", "b")), path) == {"weights": exact, "words": ["a", "b"]}
    like_tags = [{"number": "title"}, {"dict": [1]}, {1: 2, 3: 4}, {}, float("inf")]
    assert restored(like_tags, path) == like_tags
    with pytest.raises(ValueError, match="holds a builtin_function"):
        restored(len, path)


def test_a_damaged_array_is_named(path):
    restored(np.arange(50), path)
    for place, value in [(0, "O"), (1, [49]), (1, [51]), (1, [10**12]), (2, 0), (3, "AAAA")]:
        content = json.loads(path.read_bytes())
        content["value"]["zstd"][place] = value
        with pytest.raises(ValueError, match=r"m\.json is damaged"):
            read_document(json.dumps(content).encode(), "m.json", dict)


def test_a_fit_says_which_options_are_saved(path, monkeypatch):
    fit = parsed(document())
    fit.options.beta = len
    monkeypatch.setattr(type(fit), "saved_options", lambda self: {"p": 3})
    padicfit.save(fit, path)
    assert answers(padicfit.load(path)) == VERSION_1_ANSWERS["linear"]
