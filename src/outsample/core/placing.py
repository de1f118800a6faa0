"""Putting a file in place whole, and never over another one unasked."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from outsample.core.errors import InputError

Place = str | os.PathLike[str]
OVERWRITE = "`--overwrite` (`overwrite=True` in Python)"


def as_path(place: Place) -> Path:
    if not isinstance(place, str | os.PathLike) or not os.fspath(place):
        raise InputError(f"A path is needed, not {place!r}.")
    return Path(place).expanduser().resolve()


def require_free_file(place: Place, overwrite: bool) -> Path:
    with explaining(place):
        path = as_path(place)
        if path.exists() and not path.is_file():
            raise InputError(f"`{place}` is not a file. Give the name of a file to write.")
        if path.exists() and not overwrite:
            raise InputError(f"`{place}` already exists. Choose another name, or replace it with {OVERWRITE}.")
    return path


def write_file(place: Place, content: bytes, overwrite: bool) -> Path:
    path = require_free_file(place, overwrite)
    with explaining(place):
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = beside(path)
        try:
            write_new(draft, content)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    return path


def write_new(path: Path, content: bytes) -> None:
    with path.open("xb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def beside(path: Path) -> Path:
    """An unused name on the same disk, so that renaming it is atomic."""
    return path.with_name(f".{path.name[:100]}.{secrets.token_hex(6)}")


@contextmanager
def explaining(place: Place) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write `{place}`: {error.strerror or error}. Choose another place.") from error
