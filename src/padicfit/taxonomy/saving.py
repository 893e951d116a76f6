"""A taxonomy as the state of a model file."""

from typing import Any

from padicfit.taxonomy.codebook import Codebook
from padicfit.taxonomy.tree import Taxonomy


def state_of(value: Taxonomy | Codebook) -> dict[str, Any]:
    """Return a taxonomy, or its codebook, as JSON values."""
    return (value.codebook if isinstance(value, Taxonomy) else value).state()


def from_state(state: dict[str, Any]) -> Taxonomy:
    """Check what ``state_of`` returned, and make the taxonomy again."""
    return Taxonomy(Codebook.from_state(state))
