"""True and predicted values as p-adic integers, whether they came as labels or as numbers."""

from fractions import Fraction
from statistics import mode
from typing import Any

import numpy as np

from padicfit.arithmetic.arrays import Array, elementwise, exact_array
from padicfit.arithmetic.exact import Exact, exact, number_text
from padicfit.arithmetic.primes import check_prime
from padicfit.arithmetic.valuation import INFINITE, difference, residue, residues, valuations
from padicfit.columns.labels import read_column
from padicfit.metrics import is_abstention, locate_both
from padicfit.taxonomy.codebook import Codebook
from padicfit.taxonomy.columns import target_column

_SHORT = 12  # characters
_SHOWN_DIGITS = 4


class Codes:
    """Numbers, scaled by ``p**-lowest`` into Z_p. Each row's two values share ``shared`` low digits."""

    def __init__(self, true: Array, predicted: Array, p: int) -> None:
        self.p = p
        self.lowest = min(int(valuations(side, p).min(initial=0)) for side in (true, predicted))
        if self.lowest:
            true, predicted = (
                elementwise(lambda x: exact(x * p**-self.lowest), side) for side in (true, predicted)
            )
        self.true, self.predicted = true, predicted
        self.shared = valuations(difference(true, predicted), p)

    def name(self, code: Exact, depth: int, known: int) -> str:
        """Name the ball of this depth around a code. If that is long, give the digits not yet known."""
        if not depth:
            return "all"
        centre = code if depth == INFINITE else residue(code, self.p**depth)
        text = number_text(centre * Fraction(self.p) ** self.lowest)
        if len(text) <= _SHORT:
            return (
                text if depth == INFINITE else f"{text} mod {self.p}^{depth + self.lowest}".removesuffix("^1")
            )
        stop = known + _SHOWN_DIGITS if depth == INFINITE else depth
        low = residue(code, self.p**stop)
        steps = [low // self.p**k % self.p for k in range(max(known, stop - _SHOWN_DIGITS), stop)]
        text = f"from digit {stop - len(steps) + self.lowest}: {', '.join(map(str, steps))}"
        return f"{text}, …" if depth == INFINITE else text

    def commonest(self, rows: Array, depth: int) -> str:
        """Name the ball of this depth that holds the most of these rows' predictions."""
        values = self.predicted[rows]
        code = mode((values if depth == INFINITE else residues(values, self.p**depth)).tolist())
        return self.name(code, depth, int(self.shared[rows].min()))


class LabelCodes(Codes):
    """The codes of nodes in a taxonomy."""

    def __init__(self, taxonomy: Codebook, nodes: Array) -> None:
        true, predicted = np.split(taxonomy.codes[nodes], 2)
        super().__init__(true, predicted, taxonomy.p)
        self.taxonomy = taxonomy

    def name(self, code: Exact, depth: int, known: int) -> str:
        names = self.taxonomy.lookup.path(self.taxonomy.node_of_code(code)[0])[:depth]
        return " > ".join(names[known:]) or (f"{names[-1]} itself" if names else "all")

    def commonest(self, rows: Array, depth: int) -> str:
        return self.name(mode(self.predicted[rows].tolist()), INFINITE, -2)


def codes_of(y_true: Any, y_pred: Any, taxonomy: Any, p: int | None) -> Codes:
    """Read two columns as numbers if there is a prime, else as labels."""
    if p is not None and taxonomy is not None:
        raise ValueError("give p for numbers or a taxonomy for labels, not both")
    true, predicted = (
        target_column(values, name)[0] if p is None else exact_array(values, name).ravel()
        for values, name in ((y_true, "y_true"), (y_pred, "y_pred"))
    )
    if len(true) != len(predicted) or not len(true):
        raise ValueError(f"y_true has {len(true)} rows and y_pred {len(predicted)}; they must pair up")
    if p is not None:
        return Codes(np.asarray(true), np.asarray(predicted), check_prime(p))
    cells = [*true, *predicted]
    if any(map(is_abstention, predicted)):
        raise ValueError(
            "some rows have no prediction, so the tree has no place for them; lower min_confidence"
        )
    if isinstance(taxonomy := getattr(taxonomy, "codebook", taxonomy), Codebook):
        sides = locate_both(list(true), list(predicted), taxonomy)
        if all(side.known.all() for side in sides):
            return LabelCodes(taxonomy, np.concatenate([side.nodes for side in sides]))
        cells = []
        for side in sides:  # Some labels go beyond the taxonomy, so let their paths make a new one.
            paths = [(*taxonomy.lookup.path(place.node), *place.unknown) for place in side.places]
            cells += [paths[k] for k in side.position.tolist()]
        taxonomy = None
    return LabelCodes(*read_column(cells, taxonomy, "y_true followed by y_pred")[:2])
