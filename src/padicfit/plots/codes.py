"""True and predicted values as p-adic integers, whether they came as labels or as numbers."""

from fractions import Fraction
from functools import partial
from statistics import mode
from typing import Any

from padicfit.arithmetic.arrays import Array, elementwise, exact_array
from padicfit.arithmetic.exact import Exact, exact, number_text
from padicfit.arithmetic.primes import check_prime
from padicfit.arithmetic.valuation import INFINITE, difference, residue, residues, valuations
from padicfit.metrics import paired_nodes
from padicfit.taxonomy.codebook import Codebook
from padicfit.trees.forest import NO_NODE

_SHORT = 12  # characters
_SHOWN_DIGITS = 4


class Codes:
    """Numbers, scaled by ``p**-lowest`` into Z_p. Each row's two values share ``shared`` low digits."""

    def __init__(self, true: Array, predicted: Array, p: int) -> None:
        self.p = p
        self.lowest = min(int(valuations(side, p).min(initial=0)) for side in (true, predicted))
        scaled = partial(elementwise, lambda x: exact(x * p**-self.lowest))
        self.true, self.predicted = map(scaled, (true, predicted)) if self.lowest else (true, predicted)
        self.shared = valuations(difference(self.true, self.predicted), p)

    def name(self, code: Exact, depth: int, known: int) -> str:
        """Name the ball of this depth around a code. If that is long, give the digits not yet known."""
        if not depth:
            return "all"
        centre = code if depth == INFINITE else residue(code, self.p**depth)
        text = number_text(centre * Fraction(self.p) ** self.lowest)
        if len(text) <= _SHORT:
            modulus = f"{self.p}^{depth + self.lowest}".removesuffix("^1")
            return text if depth == INFINITE else f"{text} mod {modulus}"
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

    def __init__(self, taxonomy: Codebook, true: Array, predicted: Array) -> None:
        super().__init__(taxonomy.codes[true], taxonomy.codes[predicted], taxonomy.p)
        self.taxonomy = taxonomy

    def name(self, code: Exact, depth: int, known: int) -> str:
        names = self.taxonomy.lookup.path(self.taxonomy.node_of_code(code)[0])[:depth]
        return " > ".join(names[known:]) or (f"{names[-1]} itself" if names else "all")

    def commonest(self, rows: Array, depth: int) -> str:
        return self.name(mode(self.predicted[rows].tolist()), INFINITE, -2)


def codes_of(y_true: Any, y_pred: Any, taxonomy: Any, p: int | None) -> Codes:
    """Read two columns as numbers if there is a prime, else as labels."""
    if p is None:
        tree, true, predicted = paired_nodes(y_true, y_pred, taxonomy)
        if (predicted == NO_NODE).any():
            raise ValueError("the tree has no place for rows with no prediction; lower min_confidence")
        return LabelCodes(tree, true, predicted)
    if taxonomy is not None:
        raise ValueError("give p for numbers or a taxonomy for labels, not both")
    true, predicted = exact_array(y_true, "y_true").ravel(), exact_array(y_pred, "y_pred").ravel()
    if len(true) != len(predicted) or not len(true):
        raise ValueError(f"y_true has {len(true)} rows and y_pred {len(predicted)}; they must pair up")
    return Codes(true, predicted, check_prime(p))
