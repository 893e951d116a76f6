"""Arrow arrays of text, and the ways to and from NumPy. Arrow's own converters would import pandas."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from padicfit.arithmetic.arrays import Array

Texts: TypeAlias = pa.LargeStringArray  # It has no gaps.
TEXT = pa.large_string()
TEXT_TYPES = (TEXT, pa.string())


def from_texts(texts: Sequence[str]) -> Texts:
    """Pack strings into an array."""
    whole = "".join(texts)
    return of_bytes(whole.encode(), map(len, texts if whole.isascii() else map(str.encode, texts)))


def of_bytes(data: bytes, sizes: Iterable[int]) -> Texts:
    """Cut UTF-8 into an array of texts of these sizes, without copying it."""
    offsets = np.cumsum([0, *sizes], dtype=np.int64)
    return pa.Array.from_buffers(TEXT, len(offsets) - 1, [None, pa.py_buffer(offsets), pa.py_buffer(data)])


def from_numpy(array: Array, valid: Array | None = None) -> pa.Array:
    """Convert a vector of machine numbers or booleans, with gaps where it is not ``valid``."""
    bits = None if valid is None else pa.py_buffer(np.packbits(valid, bitorder="little"))
    data = np.packbits(array, bitorder="little") if array.dtype == bool else np.ascontiguousarray(array)
    return pa.Array.from_buffers(pa.from_numpy_dtype(array.dtype), len(array), [bits, pa.py_buffer(data)])


def to_numpy(array: pa.Array) -> Array:
    """Convert an array of machine numbers or booleans that has no gaps."""
    if array.type == pa.bool_():
        return np.from_dlpack(array.cast(pa.uint8())).astype(bool)
    return np.from_dlpack(array)


def _buffer(texts: Texts) -> pa.Buffer:
    _, offsets, data = texts.buffers()
    bounds = np.frombuffer(offsets, np.int64, texts.offset + len(texts) + 1)
    return data[bounds[texts.offset] : bounds[-1]]


def joined(texts: Texts) -> bytes:
    """Return all the text in UTF-8."""
    return _buffer(texts).to_pybytes()


def contains(texts: Texts, byte: bytes) -> bool:
    """Search all the text for one byte, without a copy of the whole."""
    data = _buffer(texts)
    return any(byte in data[start : start + 2**18].to_pybytes() for start in range(0, len(data), 2**18))


def matches(texts: Texts, pattern: str) -> Array:
    """Return a mask of the texts that a regular expression matches from start to end."""
    return to_numpy(pc.match_substring_regex(texts, f"(?s)^(?:{pattern})$"))


def distinct(texts: Texts) -> tuple[list[str], Array]:
    """Return the different texts in order of first appearance, and the position of each text among them."""
    encoded = texts.dictionary_encode()
    return encoded.dictionary.to_pylist(), to_numpy(encoded.indices).astype(np.int64)


def rewritten(texts: Texts, pattern: str, function: Callable[[str], str]) -> Texts:
    """Apply a function to the texts that match a pattern, once to each that differs."""
    chosen = from_numpy(matches(texts, pattern))
    if not chosen.true_count:
        return texts
    found, position = distinct(texts.filter(chosen))
    results = from_texts(list(map(function, found)))
    return pc.replace_with_mask(texts, chosen, results.take(from_numpy(position)))
