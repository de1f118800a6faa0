"""A file of finished work: JSON and plain arrays in an SQLite database, so that opening one runs no code."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from outsample.core.arrays import Array
from outsample.core.errors import InputError

APPLICATION_ID = b"OSM1"  # it names the format too
_ID_BYTES = slice(68, 72)  # where SQLite's header holds it
BUSY_SECONDS = 60
MOST_BYTES = 1 << 28  # only shortcuts give this much at once, and they repeat it about as fast as it is read

_SCHEMA = f"""
BEGIN IMMEDIATE;
PRAGMA application_id = {int.from_bytes(APPLICATION_ID)};
CREATE TABLE IF NOT EXISTS work (job TEXT NOT NULL, facts TEXT NOT NULL, shapes TEXT NOT NULL, arrays BLOB NOT NULL);
CREATE INDEX IF NOT EXISTS work_by_job ON work (job);
COMMIT;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
"""


class Checkpoint:
    """The records of the job with the fingerprint `key`. Other jobs share the file and are left alone."""

    def __init__(self, path: str | PathLike[str], key: str) -> None:
        self._path, self._key = Path(path).expanduser().absolute(), key
        with self._explaining():
            _refuse_other_files(self._path)
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._database = sqlite3.connect(self._path, timeout=BUSY_SECONDS, isolation_level=None)
            self._database.executescript(_SCHEMA)

    def records(self) -> Iterator[tuple[Any, list[Array]]]:
        """In the order in which they were added."""
        query = "SELECT facts, shapes, arrays FROM work WHERE job = ? ORDER BY rowid"
        with self._explaining():
            for facts, shapes, content in self._database.execute(query, (self._key,)):
                yield json.loads(facts), list(_arrays(json.loads(shapes), content))

    def add(self, facts: Any, arrays: Sequence[Array] = ()) -> None:
        """Once this returns, the record outlives the process."""
        if sum(array.nbytes for array in arrays) > MOST_BYTES:
            return
        shapes = json.dumps([(array.dtype.str, array.shape) for array in arrays])
        row = (self._key, json.dumps(facts, default=_number), shapes, b"".join(array.tobytes() for array in arrays))
        with self._explaining():
            self._database.execute("INSERT INTO work VALUES (?, ?, ?, ?)", row)

    def clear(self) -> None:
        with self._explaining():
            self._database.execute("DELETE FROM work WHERE job = ?", (self._key,))

    def close(self) -> None:
        self._database.close()

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.OperationalError, OSError) as error:
            raise InputError(
                f"The checkpoint `{self._path}` cannot be used: {error}. Check the disk's free space and the "
                "folder's permissions, and run again; the work that it holds is kept."
            ) from error
        except sqlite3.DatabaseError as error:
            raise InputError(f"The checkpoint `{self._path}` is damaged: {error}. Delete it to start again.") from error


def is_checkpoint(path: Path) -> bool:
    """Whether a file is a checkpoint, or a journal that SQLite keeps beside one."""
    database = Path(str(path).removesuffix("-wal").removesuffix("-shm"))
    if not database.is_file():
        return False
    with database.open("rb") as file:
        return file.read(_ID_BYTES.stop)[_ID_BYTES] == APPLICATION_ID


def _refuse_other_files(path: Path) -> None:
    """Read the header ourselves, because SQLite may change a database just by opening it."""
    if path.is_file():
        with path.open("rb") as file:
            header = file.read(_ID_BYTES.stop)
        if not header or header[_ID_BYTES] == APPLICATION_ID:
            return
    if path.exists():
        raise InputError(f"`{path}` exists and is not a checkpoint, so it is left alone. Give the path of a new file.")


def _arrays(shapes: list[tuple[str, list[int]]], content: bytes) -> Iterator[Array]:
    offset = 0
    for dtype, shape in shapes:
        array = np.frombuffer(content, dtype, int(np.prod(shape)), offset)
        offset += array.nbytes
        yield array.reshape(shape).copy()


def _number(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else float(value)
