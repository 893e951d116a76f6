"""Signs that a text is no fair match for its best class, however far that class is ahead of the others.

A *thin* match rests on about one word, which is not a whole name, as with "refused" and "Refuse sorters".
In a *double* one, part of a joined text fits another branch, as with "nurse and truck driver".
"""

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.classifier.ensemble import Evidence

SIGNS = ("thin", "double")
_MOST_TRUST = 0.57  # The greatest chance that a class has under either sign.
_ONE_WORD = 14.5  # About so many letter groups.


def signs(evidence: Evidence, scores: Array) -> dict[str, Array]:
    """Return for each sign the greatest chance that it allows each row. Near source codes can lift a sign."""
    values, branches = evidence.values, evidence.branches
    if "letters covered" not in values:
        return dict.fromkeys(SIGNS, np.ones(len(scores)))
    best = np.arange(len(scores)), np.where(evidence.listed, scores, -np.inf).argmax(axis=1)
    covered = values["letters covered"][best]
    shared = np.expm1(values["letters shared"][best])
    likeness = np.maximum(values["centre"], values.get("name", 0))
    rival = (likeness * (branches != branches[best][:, None])).max(axis=1)
    is_thin = (shared < _ONE_WORD) & (likeness[best] < 0.87) | (shared < 1.5 * _ONE_WORD) & (covered < 0.5)
    meaning = values["meaning of centre"][best] if "meaning of centre" in values else 0
    is_backed = np.any([votes[best] > 0.5 for name, votes in values.items() if "backing" in name], axis=0)
    is_double = evidence.is_joined & (covered < 0.7) & (rival > np.maximum(likeness[best] / 2, 0.2))
    thin_trust = np.minimum(0.15 + 1.5 * np.maximum(covered, meaning), _MOST_TRUST)
    return {
        "thin": np.where(is_thin & (meaning < 0.7) & ~is_backed, thin_trust, 1),
        "double": np.where(is_double & ~is_backed, _MOST_TRUST, 1),
    }
