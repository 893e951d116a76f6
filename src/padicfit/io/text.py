"""Bytes and text: reading a file or standard input, replacing a file atomically, and showing users' text."""

import logging
import os
import re
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import IO, Any

from padicfit.limits import MAX_FILE_BYTES, check_limit

Source = str | os.PathLike[str]

_CHUNK = 1 << 26
_ENCODINGS = re.compile("utf-|windows-1252")
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")

logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())  # decode_text reports its failures.


def source_name(path: Source) -> str:
    """Name a path for a message."""
    return "standard input" if path == "-" else os.fspath(path)


def read_bytes(path: Source) -> bytes:
    """Read a file, or standard input for ``-``."""
    what = f"the size in bytes of {source_name(path)}"
    if path == "-":
        return _read_stream(sys.stdin.buffer, what)
    with open(path, "rb") as stream:
        size = os.fstat(stream.fileno()).st_size
        check_limit(what, size, MAX_FILE_BYTES)
        return stream.read() if size else _read_stream(stream, what)


def _read_stream(stream: IO[bytes], what: str) -> bytes:
    chunks, size = [], 0
    while chunk := stream.read(_CHUNK):
        chunks.append(chunk)
        size += len(chunk)
        check_limit(what, size, MAX_FILE_BYTES)
    return b"".join(chunks)


def decode_text(data: bytes, source: str = "the file") -> str:
    """Decode by the byte-order mark, else as UTF-8, else as Windows-1252. Lines then end in ``\\n``."""
    from bs4.dammit import UnicodeDammit

    decoded = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"])
    if data and (
        decoded.contains_replacement_characters or not _ENCODINGS.match(decoded.original_encoding or "")
    ):
        raise ValueError(f"{source} is not text in UTF-8, UTF-16 or Windows-1252; save it as UTF-8")
    text = decoded.unicode_markup or ""
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def read_text(path: Source) -> str:
    """Read a text file, or standard input for ``-``."""
    return decode_text(read_bytes(path), source_name(path))


@contextmanager
def replacing(path: Source) -> Iterator[IO[bytes]]:
    """Open a binary file that takes the place of ``path`` only once it is whole."""
    if os.path.exists(path) and not os.path.isfile(path):  # A pipe or a device cannot be replaced.
        with open(path, "wb") as stream:
            yield stream
        return
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".padicfit-{os.urandom(6).hex()}.tmp")
    try:
        with open(draft, "xb") as stream:
            if target.exists():
                draft.chmod(stat.S_IMODE(target.stat().st_mode))
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        os.replace(draft, target)
    except OSError as error:
        if error.errno is not None:
            error.filename, error.filename2 = os.fspath(path), None
        raise
    finally:
        if draft.exists():
            draft.unlink()


def printable(text: str) -> str:
    """Spell out the characters that would steer a terminal, line breaks included.

    >>> print(printable("a\\x1b[2Jb"))
    a\\x1b[2Jb
    """
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def import_extra(module: str, extra: str, purpose: str) -> Any:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ImportError:
        raise ValueError(f"{purpose} needs {module}; install padicfit with its {extra!r} extra") from None
