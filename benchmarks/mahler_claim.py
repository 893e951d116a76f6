"""Test the Mahler paper's claim that its model is a simple alternative to a neural network.

Each model learns 8 binary digits of a function of two 16-bit inputs, and is scored by its mean 2-adic loss
on clean rows that it has not seen. Degrees and pruning are chosen on the training rows alone.
"""

import argparse
import warnings

import numpy as np
from harness import row, timed
from sklearn.model_selection import GridSearchCV, ShuffleSplit
from sklearn.neural_network import MLPClassifier

from padicfit import MahlerRegression, VanDerPutRegression
from padicfit.base.scoring import mean_loss

DIGITS, INPUT_DIGITS, TRAIN, TEST, SECONDS = 8, 16, 8000, 4000, 10


def polynomial(a, b, rng):
    return 3 * a * a * b + 5 * a * b - b**3 + 7 * a + 11


def bitwise(a, b, rng):
    return (a ^ b) + (a & (b << 1))


def lipschitz(a, b, rng):
    """Digit j is a random function of the inputs' digits 0..j."""
    sizes = [2 ** (j + 1) for j in range(DIGITS)]
    return sum(rng.integers(2, size=(size, size))[a % size, b % size] * size // 2 for size in sizes)


def bits(values, count):
    return (values[..., None] >> np.arange(count) & 1).reshape(len(values), -1)


class DigitNetwork:
    """An MLP from the digits that matter, the lowest 8 of each input, to each digit of the target."""

    def fit(self, X, y):
        self.network = MLPClassifier((128, 128), learning_rate_init=0.003, max_iter=100, random_state=0)
        self.network.fit(2.0 * bits(X, DIGITS) - 1, bits(y, DIGITS))
        return self

    def predict(self, X):
        return self.network.predict(2.0 * bits(X, DIGITS) - 1) @ 2 ** np.arange(DIGITS)


def models():
    mahler = {"degree": "auto", "precision": DIGITS, "time_limit": SECONDS, "n_jobs": -1}
    split = ShuffleSplit(1, test_size=0.25, random_state=0)
    return {
        "constant": MahlerRegression(2, degree=0, precision=DIGITS),
        "Mahler, interleaved": MahlerRegression(2, **mahler),
        "Mahler, tensor": MahlerRegression(2, basis="tensor", **mahler),
        "van der Put": GridSearchCV(VanDerPutRegression(2), {"alpha": [0, "1/16", "1/4", 1]}, cv=split),
        "MLP": DigitNetwork(),
    }


if __name__ == "__main__":
    functions = {function.__name__: function for function in (polynomial, bitwise, lipschitz)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("function", choices=functions)
    parser.add_argument("--outliers", type=float, default=0, help="share of the training rows")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    warnings.simplefilter("ignore")

    rng = np.random.default_rng(args.seed)
    X = rng.integers(2**INPUT_DIGITS, size=(TRAIN + TEST, 2))
    y = functions[args.function](*X.T, rng) % 2**DIGITS
    seen = np.where(rng.random(TRAIN) < args.outliers, rng.integers(2**DIGITS, size=TRAIN), y[:TRAIN])
    MahlerRegression(2, degree=31, precision=DIGITS, time_limit=1).fit(X[:TRAIN], seen)  # Warm up.
    row("model", "held-out loss", "seconds", "degree")
    for name, model in models().items():
        seconds = timed(model.fit, X[:TRAIN], seen)[1]
        loss = mean_loss(y[TRAIN:] - model.predict(X[TRAIN:]), 2, 2, precision=DIGITS)
        row(name, f"{float(loss):.4f}", f"{seconds:.2f}", getattr(model, "degree_", ""))
