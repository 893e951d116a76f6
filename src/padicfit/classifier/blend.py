"""The weight of each piece of evidence: a conditional logit over the shortlists of held-out rows."""

import json
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files
from math import exp
from typing import Self

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.classifier.decision import Chances
from padicfit.classifier.doubt import SIGNS, signs
from padicfit.classifier.ensemble import Evidence
from padicfit.classifier.examples import Corpus

_CURVATURE = 0.7  # A ball is easier to foretell than a class, so its likelihood curves less.
_STEPS = 12


@cache
def priors() -> dict[str, dict[str, float]]:
    """Return the weights that ``benchmarks/priors.py`` fitted on public data, for each situation."""
    return json.loads(files("padicfit.classifier").joinpath("priors.json").read_text())


def situation(corpus: Corpus) -> dict[str, float]:
    """Say how much of each set of priors to add. "Other words" are those of texts in another language."""
    coded = len(corpus.coded)
    classes = len(corpus.classes)
    names = len(corpus.names)
    shares = {
        "always": 1,
        "rows": coded / (coded + classes / 2) if names else 1,
        "synonyms": max(1 - 2.5 * classes / max(names, 1), 0),
        "crosswalk": float(corpus.is_crosswalk),
        "mixed": float(corpus.is_mixed),
        "other words": max(1 - corpus.familiarity / 0.3, 0),
    }
    encoder = ", with an encoder" if corpus.coded.rows.vectors.shape[1] else ""
    return {name + encoder: share for name, share in shares.items()}


def prior_rows(corpus: Corpus) -> int:
    """Say as how many rows the priors count. Texts are much alike, and mixed tables are all different."""
    if corpus.is_mixed:
        return 0
    return 40 if corpus.is_crosswalk else 150


def softmax(scores: Array, listed: Array) -> Array:
    """Turn the scores of each row's listed candidates into chances."""
    scores = np.where(listed, scores, -np.inf)
    floor = 1e-30 * (listed | ~listed.any(axis=1, keepdims=True))
    odds = np.exp(scores - np.maximum(scores.max(axis=1, keepdims=True), -1e30)) + floor
    return odds / odds.sum(axis=1, keepdims=True)


def fit_weights(
    values: Array, levels: Array, costs: Array, prior: Array, prior_rows: float, ridge: Array | float = 1
) -> tuple[Array, Array]:
    """Return the weights, and the scores that each row would have had if it had not helped to fit them.

    ``levels`` says how many balls each candidate shares with the nearest true class, or is -1 where a place
    is empty. The weights make the right top ball likely, and the right second ball, and the nearest class.
    The ``prior`` counts as so many rows, so that a few held-out ones hardly move it.
    """
    flat = values.reshape(-1, len(prior))
    listed = levels >= 0
    best = levels.max(axis=1, keepdims=True)
    aims = [
        (share, levels >= np.minimum(best, level)) for share, level in ((0.45, 1), (0.2, 2), (0.35, best))
    ]

    def chances_of(weights: Array) -> Array:
        return softmax((flat @ weights.astype(np.float32)).reshape(listed.shape).astype(float), listed)

    def curvature(chances: Array) -> Array:
        centred = values - chances.astype(np.float32)[:, None] @ values
        variances = _CURVATURE * costs[:, None] * np.maximum(chances, 1e-9)
        centred *= np.sqrt(variances, dtype=np.float32)[..., None]
        return centred.reshape(flat.shape).T @ centred.reshape(flat.shape)

    def assess(weights: Array) -> tuple[float, Array, Array]:
        chances = chances_of(weights)
        loss = (weights - prior) @ penalty @ (weights - prior) / 2
        wanted = np.zeros(chances.shape)
        for share, is_right in aims:
            right = (chances * is_right).sum(axis=1)
            loss -= share * costs @ np.log(right)
            wanted += share * chances * is_right / right[:, None]
        return loss, chances, wanted

    penalty = ridge * np.eye(len(prior)) + prior_rows / costs.sum() * curvature(chances_of(prior))
    weights, (loss, chances, wanted) = prior, assess(prior)
    for _ in range(_STEPS):  # This is Newton's method.
        slopes = ((costs[:, None] * (chances - wanted)).astype(np.float32)[:, None] @ values)[:, 0]
        inverse = np.linalg.inv(curvature(chances) + penalty)
        step = inverse @ (slopes.sum(axis=0) + penalty @ (weights - prior))
        while (trial := assess(weights - step))[0] > loss and np.abs(step).max() > 1e-4:
            step /= 2
        weights = weights - step
        gain = loss - trial[0]
        loss, chances, wanted = trial
        if gain < 0.2:
            break
    # One Newton step takes a row's own pull on the weights back out.
    return weights, np.einsum("rck,rk->rc", values, weights + slopes @ inverse)


@dataclass(frozen=True, eq=False)
class Blend:
    """Turns evidence into calibrated chances."""

    weights: dict[str, float]
    heeded: Sequence[str] = SIGNS  # The signs of an unfair match that limit a chance.
    sharpness: float = 1.0  # It multiplies the scores.
    contrast: float = 0.0  # So does this power of how sure the row's likeliest candidate is.
    model_rows: float = 0.5  # Beside coded rows that have the very same input, the model counts as so many.
    foretold: float = 1.0  # Where such rows disagree, the most that the model may give to their codes.

    @classmethod
    def prior(cls, names: Collection[str], corpus: Corpus) -> Self:
        """Return the blend to start from. Columns that give the same kind of evidence share its weight."""
        kinds = {name: name.partition("#")[0] for name in names}
        counts, shares = Counter(kinds.values()), situation(corpus).items()
        totals = {
            kind: sum(share * priors().get(key, {}).get(kind, 0) for key, share in shares) for kind in counts
        }
        return cls({name: totals[kind] / counts[kind] for name, kind in kinds.items()})

    def scores(self, evidence: Evidence) -> Array:
        """Return the weighted sum of the evidence for each candidate."""
        terms = (values * np.float32(self.weights.get(name, 0)) for name, values in evidence.values.items())
        return np.asarray(sum(terms), float)

    def chances(self, evidence: Evidence, scores: Array) -> Chances:
        """Return the chances of candidates that have these scores, given that the text is a fair match."""
        sure = softmax(scores, evidence.listed).max(axis=1, keepdims=True)
        sharpness = self.sharpness * (sure / 0.75) ** self.contrast
        return Chances(evidence.candidates, softmax(scores * sharpness, evidence.listed))

    def limits(self, evidence: Evidence, scores: Array) -> Array:
        """Return the greatest chance that a class may have in each row."""
        found = signs(evidence, scores)
        return np.min([np.ones(len(scores)), *(found[sign] for sign in self.heeded)], axis=0)

    def calibrated(
        self, evidence: Evidence, scores: Array, chosen: Array, right: Array, costs: Array
    ) -> Self:
        """Return the blend with which the chosen candidates' chances best foretell whether they are right."""
        places = np.arange(len(chosen)), chosen
        sure, heeded = self.chances(evidence, scores).values[places], []
        for sign, limits in signs(evidence, scores).items():
            # Held-out rows have no non-answers, so a sign is dropped only if it misleads on many of them.
            if (right - limits)[sure > limits].sum() < 0.04 * len(right) + 3:
                heeded.append(sign)
        best = replace(self, heeded=heeded)
        limits = best.limits(evidence, scores)

        def loss(trial: Blend) -> float:
            sure = np.minimum(trial.chances(evidence, scores).values[places], limits)
            penalty = 4 * np.log(trial.sharpness) ** 2 + 4 * trial.contrast**2
            return penalty - costs @ np.log(np.where(right, sure, 1 - sure) + 1e-3)

        for step in (0.4, 0.4, 0.3, 0.2, 0.2, 0.1, 0.1, 0.05):
            moves = [(0, 0), (step, 0), (-step, 0), (0, step), (0, -step)]
            sharpness, contrast = best.sharpness, best.contrast
            trials = [replace(best, sharpness=sharpness * exp(x), contrast=contrast + y) for x, y in moves]
            best = min(trials, key=loss)
        return best
