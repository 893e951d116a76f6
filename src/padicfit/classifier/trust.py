"""Signs that a text is no fair match for its best class, however far that class is ahead of the others.

A few letters in common are one such sign, as with "refused" and "Refuse sorters". Another is that the rest of
the text fits a class in another branch, as with "nurse and truck driver".
"""

import numpy as np

from padicfit.arithmetic.arrays import Array

_OWN = ("letters shared", "letters covered", "words covered", "name", "centre", "meaning of centre")


def signs(evidence: dict[str, Array], scores: Array, branches: Array) -> dict[str, Array]:
    """Describe each row's best candidate. ``branches`` has the top ball of every candidate."""
    if "letters covered" not in evidence:
        return {}
    best = np.arange(len(scores)), scores.argmax(axis=1)
    found = {name: evidence[name][best] for name in _OWN if name in evidence}
    rivals = (branches != branches[best][:, None]) * np.maximum(evidence["centre"], evidence.get("name", 0))
    found["rival"] = rivals.max(axis=1) * (1 - found["letters covered"])
    found["few letters"] = np.maximum(3.3 - found.pop("letters shared"), 0)
    return found | {"always": np.ones(len(scores))}


def doubt_of(found: dict[str, Array], weights: dict[str, float]) -> Array | float:
    """Return the share of each row's chance that its evidence does not earn."""
    if not found:
        return 0.0
    return 1 / (1 + np.exp(sum(weights.get(name, 0) * values for name, values in found.items())))
