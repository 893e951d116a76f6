"""The plots show the right numbers, from Python and from the command line."""

import io
import math
import sys
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from theory_cases import numbers, size

from padicfit import PadicLinearRegression, Taxonomy, plots, save
from padicfit.arithmetic.arrays import exact_array
from padicfit.cli.main import main
from padicfit.plots.landscape import _axis, log_losses
from padicfit.solver.problem import Problem

TIED = [0, 1, 1, 1, 1], [0, 0, 1, 2, 3]
TRUE = ["a > b", "a > b", "a > c", "a", "d > e"]
PREDICTED = ["a > b", "a > c", "a > c", "a > b", "a > b"]


@pytest.fixture
def ax():
    return Figure().subplots()


def bars(ax):
    return dict(
        zip((label.get_text() for label in ax.get_xticklabels()), ax.containers[0].datavalues, strict=True)
    )


def tree_lines(ax):
    """Return each line of a tree as its texts, then the shares of its bar."""
    shares = np.array([bar.datavalues for bar in ax.containers]).T
    return [
        (*(text.get_text() for text in ax.texts if text.get_position()[1] == k), *(row / row.sum()).round(2))
        for k, row in enumerate(shares)
    ]


def test_residuals(ax):
    model = PadicLinearRegression(2).fit([[0], [1]], [0, 1])
    plots.plot_residuals(model, [[0]] * 6, [0, 0, "1/2", 4, 12, 1], ax=ax)
    assert bars(ax) == {"-1": 1, "0": 1, "1": 0, "2": 2, "exact": 2}


def test_residuals_past_the_precision_are_exact_and_deep_ones_share_a_bar(ax):
    model = PadicLinearRegression(2, precision=100).fit([[0], [1]], [0, 1])
    plots.plot_residuals(model, [[0]] * 60, [4**k for k in range(60)], ax=ax)
    assert list(bars(ax).items())[-3:] == [("44", 1), ("≥46", 27), ("exact", 10)]


def test_landscape_rings_the_four_optima(ax):
    plots.plot_landscape(*TIED, 2, ax=ax)
    losses = 10 ** ax.images[0].get_array()
    ringed = {(int(row), int(column)) for column, row in ax.collections[0].get_offsets()}
    assert ringed == set(map(tuple, np.argwhere(np.isclose(losses, 2.5)).tolist()))
    assert ax.get_title("left") == "4 optimal lines, with 2-adic loss 5/2"


@settings(max_examples=60)
@given(st.data(), st.sampled_from([2, 3, 409, 2**89 - 1]), st.integers(-2, 3))
def test_landscape_heights_are_the_losses(data, p, level):
    rows = data.draw(st.lists(st.tuples(numbers(p), numbers(p), st.integers(1, 3)), min_size=1, max_size=5))
    x, y, weights = map(exact_array, zip(*rows, strict=True))
    slopes, intercepts = [0, data.draw(numbers(p))], _axis([rows[0][1], data.draw(numbers(p))], level, p)
    heights = log_losses(Problem(x[:, None], y, p, p, weights), slopes, intercepts)
    for (i, j), height in np.ndenumerate(heights):
        loss = sum(w * size(b - slopes[j] * a - intercepts.values[i], p) for a, b, w in rows)
        expected = math.log10(loss.numerator) - math.log10(loss.denominator) if loss else -math.inf
        assert height == pytest.approx(expected)


@pytest.mark.parametrize(
    ("x", "y", "p"),
    [([0, 1], [0, 1], 2), ([0, 0, 1], [0, 2**2000, 1], 2), (["1/9", 2, 5], [1, "1/3", 0], 2**61 - 1)],
    ids=["exact", "tiny loss", "large prime"],
)
def test_landscape_of_extreme_fits(ax, x, y, p):
    plots.plot_landscape(x, y, p, ax=ax).figure.savefig(io.BytesIO())
    heights = ax.images[0].get_array()
    assert all(
        heights[int(row), int(column)] == pytest.approx(heights.min())
        for column, row in ax.collections[0].get_offsets()
    )


@pytest.mark.parametrize("taxonomy", [None, Taxonomy.from_paths(TRUE), Taxonomy.from_paths(["a > b"])])
def test_tree_of_labels(ax, taxonomy):
    assert tree_lines(plots.plot_tree(TRUE, PREDICTED, taxonomy=taxonomy, ax=ax)) == [
        ("all", "5", 0.4, 0.6, 0),
        ("a", "4", 0.5, 0.5, 0),
        ("b", "2", "a > c", 0.5, 0, 0.5),
        ("a itself", "1", "a > b", 0, 0, 1),
        ("c", "1", 1, 0, 0),
        ("d > e", "1", "a > b", 0, 0, 1),
    ]


def test_tree_of_numbers(ax):
    plots.plot_tree([1, 5, 5, "1/2"], [1, 9, 2, "1/2"], p=2, max_nodes=3, ax=ax)
    assert tree_lines(ax) == [
        ("all", "4", 0.5, 0.5, 0),
        ("1 mod 2^2", "3", "2 mod 2^2", 0.33, 0.33, 0.33),
        ("5", "2", "9", 0, 0, 1),
    ]


def test_tree_names_long_numbers_by_their_digits(ax):
    stem = 409**9 - 1
    plots.plot_tree([stem + 409**9 * k for k in (1, 2 + 409 * 7)], [stem] * 2, p=409, ax=ax)
    assert [line[0] for line in tree_lines(ax)] == [
        "from digit 5: 408, 408, 408, 408",
        "from digit 9: 1, 0, 0, 0, …",
        "from digit 9: 2, 7, 0, 0, …",
    ]


def test_accuracy_by_level(ax):
    plots.plot_accuracy_by_level(TRUE, PREDICTED, ax=ax)
    plots.plot_accuracy_by_level([0, 0, 0, 0], [0, 1, 3, 9], p=3, ax=ax)
    assert [line.get_xydata().tolist() for line in ax.lines] == [
        [[1, 0.8], [2, 0.5]],
        [[1, 0.75], [2, 0.5], [3, 0.25]],
    ]


def test_users_text_stays_text():
    names = [r"$\nonsense$", "_a\nb"]
    left, right = Figure().subplots(1, 2)
    plots.plot_tree(names[:1], names[:1], ax=left)
    plots.plot_accuracy_by_level(TRUE, dict.fromkeys(names, PREDICTED), ax=right)
    left.figure.savefig(io.BytesIO())  # Mathtext would refuse the first name.
    assert [text.get_text() for text in right.get_legend().get_texts()] == [r"$\nonsense$", r"_a\nb"]


@pytest.mark.filterwarnings("ignore:the fit is not proven")
def test_walk(ax):
    model = PadicLinearRegression(3, precision=3, solver="walk").fit(
        [[x] for x in range(20)], [x * x for x in range(20)]
    )
    walk, least = (line.get_ydata() for line in plots.plot_walk(model, ax=ax).lines)
    assert walk.tolist() == list(map(float, model.loss_history_))
    assert least[-1] == float(Fraction(model.loss_, 20))


def test_refusals(ax):
    line = PadicLinearRegression().fit([[0], [1]], [0, 1])
    for message, draw in {
        "solver='walk'": lambda: plots.plot_walk(line, ax=ax),
        "y must have one value": lambda: plots.plot_residuals(line, [[0]], [0, 1], ax=ax),
        "exactly one feature": lambda: plots.plot_landscape([[1, 2]], [1], 2, ax=ax),
        "two different values": lambda: plots.plot_landscape([1, 1], [1, 2], 2, ax=ax),
        "pair up": lambda: plots.plot_tree(TRUE, TRUE[1:], ax=ax),
    }.items():
        with pytest.raises(ValueError, match=message):
            draw()


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "line.csv").write_text("x,y\n" + "".join(f"{x},{y}\n" for x, y in zip(*TIED, strict=True)))
    pairs = "".join(f"{x},{y}\n" for x, y in zip(PREDICTED, TRUE, strict=True))
    (tmp_path / "labels.csv").write_text(f"shop,ours\n{pairs}a > b,\n")
    assert main(["fit", "line.csv", "--target", "y", "-p", "2", "-o", "line.json"]) == 0
    assert main(["fit", "labels.csv", "--target", "ours", "-o", "labels.json"]) == 0
    save(PadicLinearRegression().fit([[0], [1]], [0, 1]), "unnamed.json")
    return tmp_path


@pytest.mark.parametrize(
    ("command", "title"),
    [
        ("residuals line.json line.csv", "2 of 5 residuals are zero"),
        ("residuals unnamed.json line.csv --target y", "2 of 5 residuals are zero"),
        ("tree line.json line.csv", "2 of 5 predictions are exact"),
        ("tree labels.json labels.csv", "of 5 predictions are exact"),
        ("levels labels.json labels.csv", "level of the taxonomy"),
        ("acceptance labels.json labels.csv", "Accuracy of the accepted rows"),
        ("landscape line.csv --target y -p 2", "4 optimal lines"),
        ("walk line.csv --target y -p 2 --precision 3", "The walk reached"),
    ],
)
def test_command(files, command, title):
    assert main(["plot", *command.split(), "-o", "out.svg"]) == 0
    assert title in (files / "out.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("residuals line.json line.csv -o out.txt", "must end in"),
        ("residuals unnamed.json line.csv -o out.png", "--target"),
        ("residuals labels.json labels.csv -o out.png", "model of numbers"),
        ("acceptance line.json line.csv -o out.png", "no confidence"),
        ("walk line.csv --target y -p 2 -o out.png", "precision"),
    ],
)
def test_command_refusals(files, capsys, command, message):
    assert main(["plot", *command.split()]) == 1
    assert message in capsys.readouterr().err
    assert not list(files.glob("out.*"))


def test_without_matplotlib(files, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert main(["plot", "residuals", "line.json", "line.csv", "-o", "out.png"]) == 1
    assert "'plot' extra" in capsys.readouterr().err
