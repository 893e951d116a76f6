"""Zorgette's robots (the linear paper, section 7.1).

On each mission, two sound robots bring back plants of one kind and a faulty robot brings back anything.
The objects are WordNet synsets. Which robot is faulty?
"""

import random
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.exact import whole_option
from padicfit.base.options import Number
from padicfit.certificate import Certificate
from padicfit.columns.cells import split_columns
from padicfit.columns.labels import read_column
from padicfit.linear.fit import LinearFit, LinearOptions
from padicfit.taxonomy.tree import Taxonomy

__all__ = ["ROBOTS", "TABLE_1", "Diagnosis", "diagnose", "encode", "generate", "least_squares", "regress"]

ROBOTS = ("robot1", "robot2", "robot3")
FEWEST_MISSIONS = 4  # Any three are fitted exactly.
TABLE_1 = [
    ["japanese_chestnut.n.01", "ozark_chinkapin.n.01", "strickle.n.02"],
    ["european_hornbeam.n.01", "american_hornbeam.n.01", "cleric.n.01"],
    ["old_world_hop_hornbeam.n.01", "eastern_hop_hornbeam.n.01", "switchboard.n.01"],
    ["american_beech.n.01", "copper_beech.n.01", "nun's_habit.n.01"],
    ["bead_tree.n.01", "jumby_bead.n.01", "white_slave.n.01"],
    ["european_hackberry.n.01", "american_hackberry.n.01", "venetian_glass.n.01"],
    ["clammy_locust.n.01", "honey_locust.n.01", "range.n.02"],
    ["bush_willow.n.02", "terebinth.n.01", "standard_cell.n.01"],
    ["ming_tree.n.02", "ming_tree.n.01", "vegetable.n.02"],
    ["gumbo-limbo.n.01", "elephant_tree.n.01", "fumigator.n.02"],
]

nouns = cache(Taxonomy.wordnet)


class Diagnosis(NamedTuple):
    """For each robot, the least loss of a line between the other two; and the robots with the lowest."""

    losses: dict[str, Certificate]
    suspects: list[str]


def generate(seed: int, missions: int = 30, faulty: int | None = None) -> tuple[list[list[str]], str]:
    """Make up new missions.

    Parameters
    ----------
    seed : int
    missions : int, default=30
    faulty : {1, 2, 3}, optional
        The robot to break. By default it is drawn by lot.

    Returns
    -------
    missions : list of lists of 3 str
        The name of the synset that each robot fetched.
    faulty : str
        The faulty robot's name.

    Examples
    --------
    >>> missions, faulty = generate(seed=7, missions=5, faulty=1)
    >>> len(missions), faulty
    (5, 'robot1')
    """
    draw = random.Random(whole_option("seed", seed, 0, 2**64))
    tree = nouns().codebook
    missions = whole_option("the number of missions", missions, FEWEST_MISSIONS, 1_000_000)
    broken = draw.randint(1, 3) if faulty is None else whole_option("the faulty robot", faulty, 1, 3)
    roots = map(tree.node_of, ("plant.n.02", "object.n.01"))
    plants, things = (range(node, tree.ends[node]) for node in roots)
    requests = [kinds.tolist() for kinds in map(tree.child_nodes, plants) if len(kinds) > 1]
    rows = []
    for _ in range(missions):
        loot = draw.sample(draw.choice(requests), 2)
        loot.insert(broken - 1, draw.choice(things))
        rows.append([tree.names[node] for node in loot])
    return rows, ROBOTS[broken - 1]


def encode(missions: Sequence[Sequence[str]]) -> Array:
    """Turn each synset's path in WordNet into a 409-adic number.

    Parameters
    ----------
    missions : array-like of str, of shape (n_missions, 3)

    Returns
    -------
    array of int, of shape (n_missions, 3)

    Examples
    --------
    >>> encode(TABLE_1)[0, 2]
    45991216075942090948
    """
    columns = zip(split_columns(missions, None, len(ROBOTS))[0], ROBOTS, strict=True)
    return np.array([nouns().codes[read_column(x.items, nouns(), robot).nodes] for x, robot in columns]).T


def regress(codes: Array) -> LinearFit:
    """Fit the paper's equation: the first robot from the other two.

    Parameters
    ----------
    codes : array of shape (n_missions, 3)
        What ``encode`` gives.

    Returns
    -------
    fit
        It has ``equation()``, ``predict`` and the attributes of a ``PadicLinearRegression``.

    Examples
    --------
    >>> regress(encode(TABLE_1)).equation("robot1")
    'robot1 = robot2 + 53574285543133366239295624009'
    """
    return _fitted(codes[:, 1:], codes[:, 0]).named(ROBOTS[1:])


def diagnose(codes: Array, base: Number = 2) -> Diagnosis:
    """Leave out each robot in turn. The two sound ones predict each other, and nothing else does as well.

    Parameters
    ----------
    codes : array of shape (n_missions, 3)
        What ``encode`` gives.
    base : rational above 1, default=2
        At 2 every mission counts. At 409, little does but the one with the least similar plants.

    Returns
    -------
    Diagnosis
        Its ``losses`` give for each robot the least ``loss`` without it, and its ``suspects`` name the robots
        for which that is lowest.

    Examples
    --------
    >>> diagnose(encode(TABLE_1)).suspects
    ['robot3']
    """
    losses = {}
    for k, robot in enumerate(ROBOTS):
        pair = np.delete(codes, k, axis=1)
        losses[robot] = _fitted(pair[:, 1:], pair[:, 0], base).certificate
    least = min(fit.loss for fit in losses.values())
    return Diagnosis(losses, [robot for robot, fit in losses.items() if fit.loss == least])


def least_squares(codes: Array) -> tuple[list[float], float]:
    """Fit the paper's equation by ordinary least squares, for comparison.

    Parameters
    ----------
    codes : array of shape (n_missions, 3)
        What ``encode`` gives.

    Returns
    -------
    coef : list of 2 float
    intercept : float

    Examples
    --------
    >>> [round(c, 2) for c in least_squares(encode(TABLE_1))[0]]
    [0.1, -112.48]
    """
    values = codes.astype(float)
    means = values.mean(axis=0)
    coef = np.linalg.lstsq((values - means)[:, 1:], (values - means)[:, 0])[0]
    return coef.tolist(), float(means[0] - means[1:] @ coef)


def _fitted(X: Array, y: Array, base: Number | None = None) -> LinearFit:
    fit = LinearFit.train(LinearOptions(nouns().p, base=base).checked(), X, y)
    fit.announce()
    return fit
