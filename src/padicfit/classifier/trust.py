"""Signs that a text is no fair match for its best class, however far that class is ahead of the others.

A few letters in common are one such sign, as with "refused" and "Refuse sorters". Another is that the rest of
the text fits a class in another branch, as with "nurse and truck driver".
"""

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.classifier.panel import Hearing

_OWN = ("letters covered", "meaning of centre")


def signs(hearing: Hearing, scores: Array) -> dict[str, Array]:
    """Describe each row's best candidate. Without text there is nothing to say."""
    evidence, branches = hearing.evidence, hearing.branches
    if "letters covered" not in evidence:
        return {}
    best = np.arange(len(scores)), np.where(hearing.listed, scores, -np.inf).argmax(axis=1)
    found = {name: evidence[name][best] for name in _OWN if name in evidence}
    likeness = np.maximum(evidence["centre"], evidence.get("name", 0))
    rival = (likeness * (branches != branches[best][:, None])).max(axis=1)
    found["second thing"] = hearing.is_joined * np.sqrt(rival) * (1 - found["letters covered"])
    found["likeness"] = likeness[best]
    found["few letters"] = np.maximum(3.3 - evidence["letters shared"][best], 0)
    return found | {"always": np.ones(len(scores))}


def doubt_of(found: dict[str, Array], weights: dict[str, float], rows: int) -> Array:
    """Return the share of each row's chance that its evidence does not earn."""
    if not found:
        return np.zeros(rows)
    return 1 / (1 + np.exp(sum(weights.get(name, 0) * values for name, values in found.items())))
