"""Bytes and text: reading a file or standard input, replacing a file atomically, and showing users' text."""

import codecs
import io
import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import IO

import webencodings

from padicfit.limits import MAX_FILE_BYTES, check_limit

Source = str | os.PathLike[str]

_COMPRESSORS = {b"\x1f\x8b": "gzip", b"BZh[1-9]1AY&SY": "bz2", b"\xfd7zXZ": "lzma"}  # By the first bytes.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def source_name(path: Source) -> str:
    """Name a path for a message."""
    return "standard input" if path == "-" else os.fspath(path)


def read_bytes(path: Source) -> bytes:
    """Read a file, or standard input for ``-``, and unpack it if it is compressed."""
    what = f"the size in bytes of {source_name(path)}"
    if path == "-":
        data = _read_stream(sys.stdin.buffer, what)
    else:
        check_limit(what, os.path.getsize(path), MAX_FILE_BYTES)
        with open(path, "rb") as stream:
            data = _read_stream(stream, what)
    for start, module in _COMPRESSORS.items():
        if re.match(start, data):
            with reading(source_name(path), "a compressed file"):
                return _read_stream(import_module(module).open(io.BytesIO(data)), f"{what}, unpacked")
    return data


def _read_stream(stream: IO[bytes], what: str) -> bytes:
    whole = io.BytesIO()
    while whole.write(stream.read(1 << 20)):
        check_limit(what, whole.tell(), MAX_FILE_BYTES)
    return whole.getvalue()


@contextmanager
def reading(source: str, kind: str) -> Iterator[None]:
    """Turn whatever a library raises on a damaged file into one message."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        raise ValueError(f"{source} cannot be read as {kind}: {error}") from None


def decode_text(data: bytes, source: str, encoding: str | None) -> str:
    """Decode by the byte-order mark, else in the encoding given, else as UTF-8."""
    try:
        given = encoding or "utf-8"
        codec = webencodings.lookup(given) or webencodings.Encoding(given, codecs.lookup(given))
        text = webencodings.decode(data, codec, "strict")[0]
    except LookupError:
        raise ValueError(f"the encoding {encoding!r} is unknown; use a name such as windows-1252") from None
    except UnicodeDecodeError as error:
        line = error.object[: error.start].decode(error.encoding, "replace").count("\n") + 1
        name = error.encoding.upper() if error.encoding.startswith("utf") else encoding
        raise ValueError(
            f"{source}, line {line}: the text is not {name}, so save the file as UTF-8 or, unless it has a "
            "byte-order mark, name its encoding: try --encoding windows-1252 for Western European text, or "
            "else windows-1250, windows-1251 (Cyrillic), shift_jis or gbk"
        ) from None
    # The kind of break that ends the first line becomes a newline. Another kind may be part of a cell.
    first_end = re.match(r"[^\r\n]*+(\r+\n|\r)", text)
    return text.replace(first_end[1], "\n") if first_end else text


def check_writable(path: Source) -> None:
    """Refuse a path at which ``replacing`` would fail, or would override a file's protection."""
    target = Path(os.path.realpath(path))
    if target.is_dir():
        raise IsADirectoryError(f"{path} is a folder; give the name of a file to write")
    if os.path.exists(path) and not target.is_file():
        return
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: there is no folder {os.path.dirname(path) or '.'}")
    for place in filter(Path.exists, (target, target.parent)):
        if not os.access(place, os.W_OK) or not place.stat().st_mode & 0o222:
            raise PermissionError(f"cannot write {path}: {place} is read-only")


@contextmanager
def replacing(path: Source) -> Iterator[IO[bytes]]:
    """Open a binary file that takes the place of ``path`` only once it is whole."""
    check_writable(path)
    if os.path.exists(path) and not os.path.isfile(path):  # A pipe or a device cannot be replaced.
        with open(path, "wb") as stream:
            yield stream
        return
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".padicfit-{os.urandom(6).hex()}.tmp")
    try:
        with open(draft, "xb") as stream:
            if target.exists():
                shutil.copymode(target, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        os.replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)


def printable(text: str) -> str:
    """Spell out the characters that would steer a terminal, line breaks included.

    >>> print(printable("a\\x1b[2Jb"))
    a\\x1b[2Jb
    """
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ImportError:
        raise ValueError(f"{purpose} needs {module}; install padicfit with its {extra!r} extra") from None
