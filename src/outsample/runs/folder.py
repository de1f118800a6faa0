"""The files of a run, written and read as a whole.

A folder that exists is never renamed: it may be a mount point, and may hold the user's own files. The new run is
drafted inside it, takes effect when the draft is renamed to `PENDING`, and then moves up a file at a time.
"""

import io
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from outsample.core.arrays import Array
from outsample.core.errors import InputError
from outsample.core.placing import OVERWRITE, Place, as_path, beside, explaining, write_new
from outsample.engine.checkpoint import is_checkpoint

FORMAT = 2
RESULTS, RUN, ARRAYS, RECIPE = "results.json", "run.json", "arrays.npz", "recipe.json"
MODEL, MODEL_FACTS, REPORT = "model.skops", "model.json", "report.html"
NAMES = (RUN, RESULTS, ARRAYS, RECIPE, MODEL, MODEL_FACTS, REPORT)
PENDING = ".new-run"

MOST_BYTES_READ = 1 << 24

Files = Mapping[str, bytes]


def require_free_folder(place: Place, overwrite: bool) -> Path:
    """A run can be written there: the folder is new or unused or, with `overwrite`, holds another run."""
    with explaining(place):
        path = as_path(place)
        if path.exists() and not _is_unused(path):
            if not {RUN, ARRAYS} <= _run_files(path).keys():
                raise InputError(
                    f"`{place}` already exists and is not a saved run, so it is kept. Choose another name."
                )
            if not overwrite:
                raise InputError(
                    f"The run `{place}` already exists. Choose another name, or replace it with {OVERWRITE}."
                )
        with _draft_in(next(folder for folder in (path, *path.parents) if folder.exists())):
            return path  # only trying shows that a folder can be written


def write_folder(place: Place, files: Files, overwrite: bool) -> Path:
    """Wherever this is stopped, the folder opens as it was before or as the whole new run."""
    path = require_free_folder(place, overwrite)
    with explaining(place):
        exists = path.exists()
        if exists:
            _move_in(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        with _draft_in(path if exists else path.parent) as draft:
            for name, content in files.items():
                write_new(draft / name, content)
            require_free_folder(place, overwrite)  # another run may have appeared since
            draft.rename(path / PENDING if exists else path)
        _move_in(path)
    return path


def read_folder(place: Place, names: tuple[str, ...] = NAMES) -> dict[str, bytes]:
    try:
        files = _run_files(as_path(place))
        if RUN not in files:
            raise InputError(f"`{place}` is not a saved run. Give the folder that `select --out` or `.save` wrote.")
        return {name: file.read_bytes() for name, file in files.items() if name in names}
    except OSError as error:
        raise InputError(f"Cannot read the run `{place}`: {error.strerror or error}.") from error


def _is_unused(path: Path) -> bool:
    """Whether a folder holds only checkpoints, hidden files such as drafts, and what a new disk comes with."""
    if not path.is_dir() or (path / PENDING / RUN).exists():
        return False
    entries = (entry for entry in path.iterdir() if not entry.name.startswith(".") and entry.name != "lost+found")
    return all(entry.name not in NAMES and (_is_unused(entry) or is_checkpoint(entry)) for entry in entries)


@contextmanager
def _draft_in(folder: Path) -> Iterator[Path]:
    draft = beside(folder / "draft")
    draft.mkdir()
    try:
        yield draft
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _run_files(path: Path) -> dict[str, Path]:
    """Where each file of the run lies. Until `RUN` has moved up, those in the folder itself are the old run's."""
    pending = path / PENDING
    folders = [pending] if (pending / RUN).is_file() else [path, pending]
    return {name: folder / name for folder in folders for name in NAMES if (folder / name).is_file()}


def _move_in(path: Path) -> None:
    """Put a pending run in the old one's place, or finish doing so."""
    pending = path / PENDING
    if not pending.is_dir():
        return
    if (pending / RUN).is_file():
        for name in NAMES:
            (path / name).unlink(missing_ok=True)
    for name in NAMES:
        if (pending / name).is_file():
            (pending / name).replace(path / name)
    shutil.rmtree(pending)


class Arrays:
    """A run's arrays, each read when it is asked for. A large file stays open, to outlast a change of the folder."""

    def __init__(self, place: Place) -> None:
        path = _run_files(as_path(place))[ARRAYS]
        self._file = np.load(path if path.stat().st_size > MOST_BYTES_READ else io.BytesIO(path.read_bytes()))

    def __getitem__(self, key: str) -> Array:
        return self._file[key]

    def __reduce__(self) -> tuple[type, tuple[dict[str, Array]]]:
        return dict, (dict(self._file),)
