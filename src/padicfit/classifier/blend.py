"""The weight of each kind of evidence: a conditional logit over the shortlists of held-out rows."""

from collections import Counter
from dataclasses import dataclass, replace
from math import exp
from typing import Self

import numpy as np

from padicfit.arithmetic.arrays import Array

# Where the weights start, and what a small table hardly moves. They were fitted on several public data sets.
_PRIOR = {
    "margin": 1.6,
    "margin, top": 0.7,
    "margin, middle": 1.5,
    "centre": 1.8,
    "nearest": 1.2,
    "title": 1.0,
    "within title": 2.0,
    "best title": 0.3,
    "branch, top": 0.6,
    "order, top": 0.3,
    "ancestor, middle": 0.4,
    "spelling": 1.0,
    "spelling, middle": 0.3,
    "namesake, middle": 0.4,
    "own name": 1.0,
    "seen": -1.0,  # The other evidence already favours classes that have rows.
    "inner": -0.5,
}
_RIDGE = 0.6
_STEPS = 12


def prior_of(kinds: list[str]) -> Array:
    """Return the weights to start from. Columns that give the same kind of evidence share its weight."""
    counts = Counter(kinds)
    return np.array([_PRIOR.get(kind, 0) / counts[kind] for kind in kinds])


def softmax(scores: Array, listed: Array) -> Array:
    """Turn the scores of each row's listed candidates into chances."""
    scores = np.where(listed, scores, -np.inf)
    odds = np.exp(scores - scores.max(axis=1, keepdims=True)) + 1e-30 * listed
    return odds / odds.sum(axis=1, keepdims=True)


def fit_weights(
    values: Array, listed: Array, nearest: Array, found: Array, costs: Array, prior: Array
) -> tuple[Array, Array]:
    """Return the weights, and the scores that each row would have had if it had not helped to fit them.

    ``nearest`` marks the candidates nearest to a row's true classes. If they are ``found``, true themselves,
    any of them will do. Otherwise the truth is off the shortlist, and they should share the chance.
    """
    flat, even = values.reshape(-1, len(prior)), nearest / nearest.sum(axis=1, keepdims=True)

    def assess(weights: Array) -> tuple[float, Array, Array]:
        chances = softmax((flat @ weights.astype(np.float32)).reshape(listed.shape).astype(float), listed)
        right = (chances * nearest).sum(axis=1)
        fits = np.where(found, np.log(right), (even * np.log(chances + ~listed)).sum(axis=1))
        wanted = np.where(found[:, None], chances * nearest / right[:, None], even)
        return _RIDGE * np.square(weights - prior).sum() / 2 - costs @ fits, chances, wanted

    weights, (loss, chances, wanted) = prior, assess(prior)
    for _ in range(_STEPS):  # Newton's method.
        slopes = ((costs[:, None] * (chances - wanted)).astype(np.float32)[:, None] @ values)[:, 0]
        centred = values - chances.astype(np.float32)[:, None] @ values
        centred *= np.sqrt(costs[:, None] * np.maximum(chances, 1e-9)).astype(np.float32)[..., None]
        centred = centred.reshape(flat.shape)
        inverse = np.linalg.inv(centred.T @ centred + _RIDGE * np.eye(len(prior)))
        step = inverse @ (slopes.sum(axis=0) + _RIDGE * (weights - prior))
        while (trial := assess(weights - step))[0] > loss and np.abs(step).max() > 1e-4:
            step /= 2
        weights, gain, (loss, chances, wanted) = weights - step, loss - trial[0], trial
        if gain < 0.2:
            break
    # One Newton step takes a row's own pull on the weights back out.
    return weights, np.einsum("rck,rk->rc", values, weights + slopes @ inverse)


@dataclass(frozen=True, eq=False)
class Blend:
    """Turns evidence into calibrated chances."""

    weights: Array
    sharpness: float = 1.0  # Multiplies the scores...
    contrast: float = 0.0  # ...as does this power of how sure the row's likeliest candidate is.
    model_rows: float = (
        0.5  # Beside training rows that have the very same input, the model counts as so many.
    )

    def chances(self, scores: Array, listed: Array) -> Array:
        """Return the chances of candidates whose evidence, times the weights, gives these scores."""
        sure = softmax(scores, listed).max(axis=1, keepdims=True)
        return softmax(scores * self.sharpness * (sure / 0.75) ** self.contrast, listed)

    def calibrated(self, scores: Array, listed: Array, chosen: Array, right: Array, costs: Array) -> Self:
        """Return the blend with which the chosen candidates' chances best foretell whether they are right."""

        def loss(trial: Blend) -> float:
            sure = trial.chances(scores, listed)[np.arange(len(chosen)), chosen]
            penalty = 4 * np.log(trial.sharpness) ** 2 + 4 * trial.contrast**2
            return penalty - costs @ np.log(np.where(right, sure, 1 - sure) + 1e-3)

        best = self
        for step in (0.4, 0.2, 0.1, 0.05):
            moves = [(0, 0), (step, 0), (-step, 0), (0, 1.5 * step), (0, -step)]
            for _ in range(2):
                a, b = best.sharpness, best.contrast
                best = min((replace(best, sharpness=a * exp(x), contrast=b + y) for x, y in moves), key=loss)
        return best
