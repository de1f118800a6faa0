"""What the commands that write or read a saved run share."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from outsample.cli.options import Reading
from outsample.cli.output import show, tell
from outsample.core.errors import InputError
from outsample.core.placing import as_path
from outsample.reading.description import describe_table
from outsample.reading.new_rows import read_labelled_rows
from outsample.reading.options import Options
from outsample.render.text import paragraph
from outsample.runs.folder import NAMES, REPORT, require_free_folder
from outsample.runs.model import KeptRowsWarning, RunWarning
from outsample.selection.result import Selection


def require_new_folder(out: str | None, overwrite: bool, checkpoint: str | None = None) -> None:
    """Stop before anything is fitted if the run could not be saved."""
    if out is None:
        return
    folder = require_free_folder(out, overwrite)
    if checkpoint is not None:
        kept = as_path(checkpoint)
        if folder.is_relative_to(kept) or any(kept.is_relative_to(folder / name) for name in NAMES):
            raise InputError(f"The checkpoint `{checkpoint}` would be in the way of the run `{out}`. Rename it.")


@contextmanager
def checkpoint_for(out: str | None, given: str | None) -> Iterator[str | None]:
    """The user's own checkpoint, or one that lasts until the run is saved: beside its folder, if that can be."""
    if given is not None or out is None:
        yield given
        return
    folder = as_path(out)
    inside = folder.is_dir() and (folder.is_mount() or not os.access(folder.parent, os.W_OK))
    ending = f"{os.sep}run.checkpoint" if inside else ".checkpoint"
    path = f"{folder}{ending}"
    try:
        yield path
    except KeyboardInterrupt:
        if Path(path).exists():
            tell(f"Interrupted. The same command resumes from {out.rstrip('/')}{ending}.")
        raise
    for suffix in ("", "-wal", "-shm"):
        Path(path + suffix).unlink(missing_ok=True)


def finish(selection: Selection, out: str | None, *, overwrite: bool, thorough: bool, as_json: bool) -> None:
    """Save before printing, so that a closed pipe cannot cost the run; print even if saving fails."""
    extras = vars(selection.thorough()) if thorough else {}
    try:
        with warnings.catch_warnings(record=True, action="ignore") as cautions:
            warnings.filterwarnings("always", category=RunWarning)
            warnings.filterwarnings("always", category=KeptRowsWarning)
            if out is not None:
                selection.save(out, overwrite=overwrite, report=True)
    except InputError:
        show(selection, as_json)
        raise
    show(selection, as_json, {name: each.to_dict() for name, each in extras.items()})
    for each in () if as_json else extras.values():
        print(f"\n{paragraph(each.reading)}")
    for caution in cautions:
        tell(caution.message)
    if out is not None:
        tell(f"Saved the run in {out}. Its report is {Path(out, REPORT)}.")


def read_like_training(selection: Selection, file: str, reading: Reading) -> pd.DataFrame:
    """A table of cases with their target, with the model's columns read as in training."""
    return read_labelled_rows(file, Options.checked(**asdict(reading)), selection.fitted.columns)


def read_like(table: pd.DataFrame, file: str, reading: Reading) -> pd.DataFrame:
    """A second file, with the types, units and spellings of the first, however its own cells happen to look."""
    description = describe_table(table, list(table.columns), table.attrs.get("written", {}), by_content=False)
    return read_labelled_rows(file, Options.checked(**asdict(reading)), description)
