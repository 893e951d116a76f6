"""A taxonomy as the state of a model file."""

from typing import Any

from padicfit.taxonomy.tree import Taxonomy


def state_of(taxonomy: Taxonomy) -> dict[str, Any]:
    """Return a taxonomy as JSON values."""
    return taxonomy.state()


def from_state(state: dict[str, Any]) -> Taxonomy:
    """Check what ``state_of`` returned, with the file's ``"version"`` added, and make the taxonomy again."""
    return Taxonomy.from_state(state)
