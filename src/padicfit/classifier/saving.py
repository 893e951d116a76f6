"""The parts of a fit as JSON values: data only, with arrays in base 64."""

from base64 import b64decode, b64encode
from dataclasses import fields, is_dataclass
from typing import Any
from zlib import crc32

import numpy as np
from scipy.sparse import csr_array, issparse

from padicfit.classifier.blend import Blend
from padicfit.classifier.encoding import Encoder, Scale
from padicfit.classifier.estimate import HeldOut
from padicfit.classifier.evidence import Knowledge, Sources
from padicfit.classifier.targets import Targets
from padicfit.classifier.words import Vocabulary
from padicfit.taxonomy.codebook import Codebook

_PARTS = {
    part.__name__: part for part in (Blend, Encoder, HeldOut, Knowledge, Scale, Sources, Targets, Vocabulary)
}
_NARROW = {"f": ("<f2", "<f4"), "i": ("<u1", "<u2", "<i4"), "u": ("<u4",)}


def packed(value: Any) -> Any:
    """Write a value. An object with one key stands for what JSON lacks."""
    if isinstance(value, np.ndarray):
        with np.errstate(over="ignore"):
            narrow = (value.astype(dtype) for dtype in _NARROW[value.dtype.kind])
            stored = next((array for array in narrow if np.array_equal(array, value)), value)
        data = stored.tobytes()
        return {
            "array": [value.dtype.str, stored.dtype.str, value.shape, crc32(data), b64encode(data).decode()]
        }
    if issparse(value):
        return {"sparse": packed([value.data, value.indices, np.diff(value.indptr), value.shape[1]])}
    if isinstance(value, Codebook):
        return {"codebook": value.state()}
    if is_dataclass(value):
        return {type(value).__name__: [packed(getattr(value, field.name)) for field in fields(value)]}
    return list(map(packed, value)) if isinstance(value, list | tuple) else value


def unpacked(value: Any) -> Any:
    """Read what ``packed`` wrote."""
    match value:
        case {"array": [dtype, stored, shape, checksum, text]}:
            if crc32(data := b64decode(text)) != checksum or np.dtype(dtype).kind not in _NARROW:
                raise ValueError("an array fails its checksum")
            return np.frombuffer(data, stored).astype(dtype).reshape(shape)
        case {"sparse": parts}:
            data, columns, lengths, width = unpacked(parts)
            starts = np.append(0, np.cumsum(lengths)).astype(lengths.dtype)
            matrix = csr_array((data, columns, starts), (len(lengths), width))
            matrix.check_format()  # The kernels do not check their indices.
            return matrix
        case {"codebook": state}:
            return Codebook.from_state(state)
        case dict():
            [(name, parts)] = value.items()
            return _PARTS[name](*unpacked(parts))
    return list(map(unpacked, value)) if isinstance(value, list) else value
