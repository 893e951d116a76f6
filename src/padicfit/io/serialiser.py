"""The one serialiser: models and codebooks as versioned JSON. Reading a file runs no code from it.

An object with a single key, its *tag*, stands for a value that JSON lacks, as in ``{"number": "1/3"}``.
"""

import json
import math
import re
from base64 import b64decode, b64encode
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, is_dataclass
from decimal import Decimal
from itertools import chain
from numbers import Integral, Rational
from typing import Any, NamedTuple, TypeVar
from zlib import crc32

import numpy as np

from padicfit.arithmetic.arrays import Array, is_sparse
from padicfit.arithmetic.exact import exact, number_text, parse_number, quoted
from padicfit.io.text import Source, reading, replacing
from padicfit.limits import MAX_DIGITS, MAX_FILE_BYTES, check_limit

FORMAT = "padicfit"
VERSION = 3

State = dict[str, Any]  # What an object saves, by name.
Readers = Mapping[str, Callable[[Any], object]]  # By tag. Each is given the decoded content.
Restored = TypeVar("Restored")


class Tagged(NamedTuple):
    """A value to write under a tag."""

    tag: str
    content: object


def write_document(
    path: Source, document: State, convert: Callable[[object], object] = lambda value: value
) -> None:
    """Write a file. ``convert`` turns the caller's own objects into what can be written."""
    whole = _encoded({"format": FORMAT, "version": VERSION} | document, convert)
    data = json.dumps(whole, allow_nan=False, separators=(",", ":")).encode()
    longest = max(map(len, re.findall(b'"([-0-9/]{1000,})', data)), default=0)
    check_limit("the length of a number in the model", longest, MAX_DIGITS)  # Else it would not load.
    with replacing(path) as stream:
        stream.writelines([data, b"\n"])


def read_document(
    data: bytes, source: str, restore: Callable[[State], Restored], readers: Readers | None = None
) -> Restored:
    """Decode the bytes of a file, and ``restore`` what it holds. Any fault there is reported as damage."""
    by_tag = {**_READERS, **(readers or {})}

    def decoded(value: State) -> object:
        tag = next(iter(value), "")
        return by_tag[tag](value[tag]) if len(value) == 1 and tag in by_tag else value

    try:
        document = json.loads(data, object_hook=decoded)
        if document["format"] == FORMAT and document["version"] in range(1, VERSION + 1):
            return restore(document)
        fault = "it has no valid format version"
    except json.JSONDecodeError as error:
        fault = f"its JSON is cut short or invalid ({error})"
    except KeyError as error:
        fault = f"it lacks {quoted(str(error.args[0]))}"
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError) as error:
        fault = str(error)[:300]
    if not re.search(rb'"format":\s*"padicfit"', data):
        raise ValueError(f"{source} is not a padicfit model file, which is JSON")
    version = max(map(int, re.findall(rb'"version":\s*(\d{1,9})', data)), default=0)
    if version > VERSION:
        raise ValueError(f"{source} has format version {version}, which is newer than ours; upgrade padicfit")
    raise ValueError(f"{source} is damaged: {fault}")


def _encoded(value: Any, convert: Callable[[object], object]) -> object:
    match value := convert(value):
        case Tagged(tag, content):
            return {tag: _encoded(content, convert)}
        case None | bool() | str():
            return value
        case np.ndarray() if value.dtype.kind in "biuf":
            return {"zstd": _compressed(value)}
        case np.floating():
            return _encoded(float(str(value)), convert)  # A float32 of 0.1 stays 1/10.
        case np.ndarray() if value.ndim:  # Its integers may be too long for JSON.
            return [_encoded(item, convert) for item in value]
        case np.ndarray() | np.generic():
            return _encoded(value.tolist(), convert)
        case float():
            return value if math.isfinite(value) else {"float": str(value)}
        case Integral() if abs(int(value)) < 2**53:
            return int(value)
        case Rational() | Decimal():
            return {"number": number_text(exact(value))}
        case list() | tuple() | range():
            return list(value) if _is_plain(value) else [_encoded(item, convert) for item in value]
        case dict() if len(value) != 1 and set(map(type, value)) <= {str}:
            return {key: _encoded(item, convert) for key, item in value.items()}
        case dict():  # One key would look like a tag, and JSON has only text for keys.
            return {"dict": _encoded(list(value.items()), convert)}
    if is_sparse(value):
        rows = value.tocsr()
        return {"sparse": _encoded([rows.data, rows.indices, np.diff(rows.indptr), rows.shape[1]], convert)}
    if hasattr(value, "state"):
        return _encoded(value.state(), convert)
    if is_dataclass(value):
        return _encoded({field.name: getattr(value, field.name) for field in fields(value)}, convert)
    raise ValueError(f"the model cannot be saved, since it holds a {type(value).__name__}")


def _is_plain(items: Sequence[Any]) -> bool:
    """Tell, with no call for each item, a list that JSON holds as it is."""
    kinds = set(map(type, items))
    if kinds <= {list, tuple}:
        kinds = set(map(type, chain.from_iterable(items)))
    return kinds <= {str, int, bool, type(None)}


def _compressed(array: Array) -> list[object]:
    """Write all the first bytes of the entries, then all the second, since alike bytes compress better."""
    import pyarrow as pa

    data = np.ascontiguousarray(array).reshape(-1, 1).view(np.uint8).T.tobytes()
    packed = pa.compress(data, "zstd", asbytes=True)
    return [array.dtype.str, array.shape, crc32(packed), b64encode(packed).decode()]


def _decompressed(dtype: str, shape: list[int], checksum: int, text: str) -> Array:
    import pyarrow as pa

    width = np.dtype(dtype).itemsize
    size = math.prod(map(int, shape)) * width
    check_limit("the size of an array", size, 4 * MAX_FILE_BYTES)
    with reading("an array", "zstd data of its stated size"):
        data = pa.decompress(_checked_bytes(dtype, checksum, text), size, "zstd")
    return np.frombuffer(data, np.uint8).reshape(width, -1).T.copy().view(dtype).reshape(shape)


def _uncompressed(dtype: str, stored: str, shape: list[int], checksum: int, text: str) -> Array:
    return np.frombuffer(_checked_bytes(dtype, checksum, text), stored).astype(dtype).reshape(shape)


def _checked_bytes(dtype: str, checksum: int, text: str) -> bytes:
    data = b64decode(text)
    if crc32(data) != checksum or np.dtype(dtype).kind not in "biuf":
        raise ValueError("an array fails its checksum")
    return data


def _sparse(data: Array, columns: Array, lengths: Array, width: int) -> object:
    from scipy.sparse import csr_array

    starts = np.append(0, np.cumsum(lengths)).astype(lengths.dtype)
    matrix = csr_array((data, columns, starts), (len(lengths), width))
    matrix.check_format()  # The kernels do not check their indices.
    return matrix


_READERS: Readers = {
    "float": float,
    "number": parse_number,
    "dict": dict,
    "zstd": lambda parts: _decompressed(*parts),
    "sparse": lambda parts: _sparse(*parts),
    # Only formats 1 and 2 have these.
    "tuple": tuple,
    "array": lambda parts: _uncompressed(*parts),
}
