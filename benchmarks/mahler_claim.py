"""Test the Mahler paper's claim that its model is a simple alternative to a neural network.

Each model learns 8 binary digits of a function of two 16-bit inputs, and is scored by its mean 2-adic loss
on clean rows that it has not seen. Degrees and pruning are chosen on the training rows alone.
"""

import warnings

import numpy as np
from harness import options, row, timed
from sklearn.model_selection import GridSearchCV, ShuffleSplit
from sklearn.neural_network import MLPClassifier

from padicfit import MahlerRegression, VanDerPutRegression, norm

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


def compare(function, outliers, seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(2**INPUT_DIGITS, size=(TRAIN + TEST, 2))
    y = function(*X.T, rng) % 2**DIGITS
    seen = np.where(rng.random(TRAIN) < outliers, rng.integers(2**DIGITS, size=TRAIN), y[:TRAIN])
    MahlerRegression(2, degree=31, precision=DIGITS, time_limit=0.3).fit(X[:TRAIN], seen)  # Warm up.
    cells = []
    for model in models().values():
        seconds = timed(model.fit, X[:TRAIN], seen)[1]
        loss = norm((y[TRAIN:] - model.predict(X[TRAIN:])) % 2**DIGITS, 2).mean()
        cells.append(f"{float(loss):.4f} ({seconds:.2g} s)")
    row(function.__name__, f"{outliers:.0%}", *cells)


if __name__ == "__main__":
    args = options(__doc__)
    warnings.simplefilter("ignore")
    row("function", "training outliers", *models())
    for function in (polynomial, bitwise, lipschitz):
        for outliers in (0, 0.1):
            if args.only in f"{function.__name__} {outliers:.0%}":
                compare(function, outliers, args.seed)
