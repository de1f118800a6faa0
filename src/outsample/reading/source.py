"""Get the bytes of a file, unpacked."""

import gzip
import io
import mmap
import os
import sys
import zlib
from pathlib import Path
from typing import IO

from outsample.core.errors import InputError
from outsample.reading import limits

Source = str | os.PathLike[str] | IO[bytes]

_BLOCK = 2**24
_WORTH_MAPPING = 2**22


class Mapped(mmap.mmap):
    """The bytes of a large file, left on disk. Given the path, pandas parses them on several cores."""

    path: Path


Content = bytes | Mapped


def name_of(source: Source) -> str:
    if isinstance(source, str | os.PathLike):
        return "standard input" if source == "-" else str(source)
    return str(getattr(source, "name", "the file"))


def load(source: Source) -> Content:
    try:
        data = _read(source)
        if data[:2] == b"\x1f\x8b":
            limit = limits.unpacked_limit(len(data))
            return _drain(gzip.GzipFile(fileobj=io.BytesIO(data)), limit, "bytes unpacked")
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"It is a damaged gzip file ({error}). Copy or pack it again.") from error
    except OSError as error:
        raise InputError(f"{error.strerror or error}. Check the path.") from error
    return data


def _read(source: Source) -> Content:
    if not isinstance(source, str | os.PathLike):
        if isinstance(source, io.TextIOBase) or not hasattr(source, "read"):
            raise InputError("Give a path, `-`, or a file opened in binary mode.")
        return _drain(source, limits.MAX_BYTES)
    if source == "-":
        return _drain(sys.stdin.buffer, limits.MAX_BYTES)
    path = Path(os.path.expanduser(source))
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        limits.require_within(size, limits.MAX_BYTES, "bytes")
        if size < _WORTH_MAPPING:
            return _drain(file, limits.MAX_BYTES)  # a pipe has no size
        mapped = Mapped(file.fileno(), 0, access=mmap.ACCESS_READ)
        mapped.path = path.resolve()
        return mapped


def _drain(stream: IO[bytes] | gzip.GzipFile, limit: int, what: str = "bytes") -> bytes:
    buffer = io.BytesIO()
    while block := stream.read(_BLOCK):
        buffer.write(block)
        limits.require_within(buffer.tell(), limit, what)
    return buffer.getvalue()
