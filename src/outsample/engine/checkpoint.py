"""A file of finished work: JSON and plain arrays in an SQLite database, so that opening one runs no code."""

import json
import os
import sqlite3
import time
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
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
_RUNNING = "running"  # filed like a job
_THIS_PROCESS = json.dumps(uuid.uuid4().hex)  # process ids come again, in containers most of all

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
    """The records of the job with the fingerprint `key`. Other jobs share the file and are left alone.

    If one of the `words` names a file that has changed since the records were added, they are dropped.
    """

    def __init__(self, path: str | PathLike[str], key: str, words: Iterable[str] = ()) -> None:
        self._path, self._key = Path(path).expanduser().absolute(), key
        with self._explaining():
            _refuse_other_files(self._path)
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._database = sqlite3.connect(self._path, timeout=BUSY_SECONDS, isolation_level=None)
            self._create()
        self._unsaved_files = _stamps(words)
        for (files,) in self._execute("SELECT facts FROM work WHERE job = ?", f"{key} files"):
            if any(self._unsaved_files.get(name, stamp) != stamp for name, stamp in json.loads(files).items()):
                self._execute("DELETE FROM work WHERE job IN (?, ?)", key, f"{key} files")

    def _create(self) -> None:
        """SQLite does not wait for another connection when it changes the journal's mode, so we do."""
        deadline = time.monotonic() + BUSY_SECONDS
        while True:
            try:
                self._database.executescript(_SCHEMA)
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)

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
        if self._unsaved_files:
            # A file that the first fit has changed is the estimator's log, and not its input.
            inputs = dict(_stamps(self._unsaved_files).items() & self._unsaved_files.items())
            self._insert(f"{self._key} files", json.dumps(inputs))
            self._unsaved_files = {}
        self._insert(self._key, json.dumps(facts, default=_number), arrays)

    @contextmanager
    def running(self) -> Iterator[bool]:
        """Leaves a mark if the process dies within this context, and says whether another has left one."""
        crashed = self._execute("SELECT 1 FROM work WHERE job = ? AND facts != ?", _RUNNING, _THIS_PROCESS)
        self._insert(_RUNNING, _THIS_PROCESS)
        try:
            yield bool(crashed)
        finally:
            with suppress(InputError):
                self._execute("DELETE FROM work WHERE job = ? AND facts = ?", _RUNNING, _THIS_PROCESS)

    def _insert(self, key: str, facts: str, arrays: Sequence[Array] = ()) -> None:
        shapes = json.dumps([(array.dtype.str, array.shape) for array in arrays])
        content = b"".join(array.tobytes() for array in arrays)
        self._execute("INSERT INTO work VALUES (?, ?, ?, ?)", key, facts, shapes, content)

    def _execute(self, statement: str, *values: str | bytes) -> list[Any]:
        with self._explaining():
            return self._database.execute(statement, values).fetchall()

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
    if not path.exists():  # asked first, since another job may create it at any moment
        return
    if path.is_file():
        with path.open("rb") as file:
            header = file.read(_ID_BYTES.stop)
        if not header or header[_ID_BYTES] == APPLICATION_ID:
            return
    raise InputError(f"`{path}` exists and is not a checkpoint, so it is left alone. Give the path of a new file.")


def _stamps(words: Iterable[str]) -> dict[str, str]:
    """The size and time of each file that is named."""
    found = {word: os.stat(word) for word in words if os.path.isfile(word)}
    return {name: f"{status.st_size} {status.st_mtime_ns}" for name, status in found.items()}


def _arrays(shapes: list[tuple[str, list[int]]], content: bytes) -> Iterator[Array]:
    offset = 0
    for dtype, shape in shapes:
        array = np.frombuffer(content, dtype, int(np.prod(shape)), offset)
        offset += array.nbytes
        yield array.reshape(shape).copy()


def _number(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else float(value)
