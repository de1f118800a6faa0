"""The files of a run, written and read as a whole."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from outsample.core.errors import InputError
from outsample.core.placing import OVERWRITE, Place, as_path, beside, explaining, write_new

FORMAT = 1
RESULTS, RUN, ARRAYS, RECIPE = "results.json", "run.json", "arrays.npz", "recipe.json"
MODEL, MODEL_FACTS, REPORT = "model.skops", "model.json", "report.html"
NAMES = (RESULTS, RUN, ARRAYS, RECIPE, MODEL, MODEL_FACTS, REPORT)

Files = Mapping[str, bytes]


def require_free_folder(place: Place, overwrite: bool) -> Path:
    """Only an empty folder or, with `overwrite`, another run may be there."""
    with explaining(place):
        path = as_path(place)
        if not path.exists() or (path.is_dir() and not any(path.iterdir())):
            return path
        if not all((path / name).is_file() for name in (RUN, ARRAYS)):
            raise InputError(f"`{place}` already exists and is not a saved run, so it is kept. Choose another name.")
    if not overwrite:
        raise InputError(f"The run `{place}` already exists. Choose another name, or replace it with {OVERWRITE}.")
    return path


def write_folder(place: Place, files: Files, overwrite: bool) -> Path:
    """The folder appears complete or not at all."""
    path = require_free_folder(place, overwrite)
    with explaining(place):
        draft = beside(path)
        draft.mkdir(parents=True)
        try:
            for name, content in files.items():
                write_new(draft / name, content)
            if overwrite and path.exists():
                _swap(draft, path)
            else:
                draft.replace(path)  # fails if anything has appeared there since the check
        finally:
            shutil.rmtree(draft, ignore_errors=True)
    return path


def _swap(draft: Path, path: Path) -> None:
    """Whatever else the user keeps in the old folder moves to the new one."""
    old = path.rename(beside(path))
    try:
        draft.rename(path)
    except BaseException:
        old.rename(path)
        raise
    for entry in list(old.iterdir()):
        if entry.name not in NAMES:
            entry.rename(path / entry.name)
    shutil.rmtree(old)


def read_folder(place: Place) -> dict[str, bytes]:
    try:
        path = as_path(place)
        if not (path / RUN).is_file():
            raise InputError(f"`{place}` is not a saved run. Give the folder that `select --out` or `.save` wrote.")
        return {name: (path / name).read_bytes() for name in NAMES if (path / name).is_file()}
    except OSError as error:
        raise InputError(f"Cannot read the run `{place}`: {error.strerror or error}.") from error
