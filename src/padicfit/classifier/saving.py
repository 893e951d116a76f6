"""The parts of a fit as JSON values: data only, with arrays in base 64."""

from dataclasses import fields, is_dataclass
from typing import Any

from padicfit.classifier.blend import Blend
from padicfit.classifier.encoding import Encoder, Scale
from padicfit.classifier.estimate import HeldOut
from padicfit.classifier.evidence import Knowledge, Sources
from padicfit.classifier.targets import Targets
from padicfit.classifier.words import Vocabulary

_PARTS = {
    part.__name__: part for part in (Blend, Encoder, HeldOut, Knowledge, Scale, Sources, Targets, Vocabulary)
}


def packed(value: Any) -> Any:
    """Write each part under its name."""
    if is_dataclass(value):
        return {type(value).__name__: [packed(getattr(value, field.name)) for field in fields(value)]}
    return list(map(packed, value)) if isinstance(value, list | tuple) else value


def unpacked(value: Any) -> Any:
    """Read what ``packed`` wrote."""
    if isinstance(value, dict):
        [(name, parts)] = value.items()
        return _PARTS[name](*unpacked(parts))
    return list(map(unpacked, value)) if isinstance(value, list) else value
