"""A selection as the files of a run."""

import io
import json
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from platform import python_version
from typing import TYPE_CHECKING, Any

import numpy as np

from outsample import __version__
from outsample.core.dataset import Dataset
from outsample.core.errors import InputError
from outsample.core.folds import Folds
from outsample.core.forward import Forward
from outsample.core.notes import Note
from outsample.core.placing import Place
from outsample.core.predictions import Predictions
from outsample.core.schemes import Holdout
from outsample.core.splits import Complements, Listed
from outsample.core.target import Target
from outsample.evidence.clustered import Sample
from outsample.evidence.estimate import Estimate
from outsample.evidence.exceedance import Exceedance
from outsample.evidence.threshold import Threshold
from outsample.fitting.choice import Design
from outsample.metrics.rules import Rule
from outsample.predicting.margins import Margins
from outsample.predicting.spread import Spread
from outsample.reading.habits import Habits
from outsample.runs.codec import RecordCodec
from outsample.runs.folder import ARRAYS, FORMAT, RECIPE, REPORT, RESULTS, RUN, require_free_folder, write_folder
from outsample.runs.model import model_files, warn_about_model
from outsample.runs.recipe import write_recipe
from outsample.selection.importance import Importance
from outsample.selection.run_record import chosen_record
from outsample.selection.thorough import KeptCurve, KeptShuffles, Thorough

if TYPE_CHECKING:
    from outsample.selection.result import Selection

# The names of these classes and of their fields are part of the format.
_STUDY = (Dataset, Target, Complements, Listed, Folds, Forward, Holdout, Design, Predictions, Rule, Note, Threshold)
_FOUND = (Estimate, Exceedance, Importance, Sample, Margins, Spread, Thorough, KeptCurve, KeptShuffles, Habits)
KINDS: dict[str, type] = {kind.__name__: kind for kind in (*_STUDY, *_FOUND)}

# From each finding's name in the format to the Selection's cached property.
FINDINGS = {name: name for name in ("estimate", "baseline", "beats_baseline", "test", "table", "notes", "checks")}
FINDINGS |= {"versions": "versions"}
FINDINGS |= {name: f"_{name}" for name in ("sentences", "tied", "exceedance", "habits", "digest")}
OPTIONAL = {"importance": "_importance", "thorough": "_thorough"}


def current_versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("scikit-learn", "numpy", "scipy", "pandas")}
    return {"outsample": __version__, "python": python_version(), **libraries}


def save(selection: "Selection", place: Place, overwrite: bool, report: bool) -> Path:
    require_free_folder(place, overwrite)
    files = dict(selection._files or _run_files(selection))
    if report:
        from outsample.writeup.reporting import report_html

        files[REPORT] = report_html(selection, thorough=selection.is_thorough).encode()
    path = write_folder(place, files, overwrite)
    warn_about_model(files)
    return path


def _run_files(selection: "Selection") -> dict[str, bytes]:
    """Everything but the report. Whatever is lazy and needs the rows is computed now."""
    chosen, codec, arrays = selection._chosen, RecordCodec(KINDS), io.BytesIO()
    findings = _findings(selection)
    record = {"format": FORMAT, "interval": selection._interval, "findings": findings, "study": chosen_record(chosen)}
    run = codec.dumps(record | {"margins": selection._predictor.margins})
    np.savez(arrays, allow_pickle=False, **codec.arrays)
    return {
        RESULTS: json.dumps(selection.to_dict(), indent=1, allow_nan=False).encode(),
        RUN: run,
        ARRAYS: arrays.getvalue(),
        RECIPE: write_recipe(chosen.candidate.build()),
        **model_files(chosen.model, chosen.study.data.X, chosen.columns, chosen.study.data.target),
    }


def _findings(selection: "Selection") -> dict[str, Any]:
    with suppress(InputError):  # not every model has an importance
        selection.importance()
    found = {name: vars(selection)[member] for name, member in OPTIONAL.items() if member in vars(selection)}
    return {name: getattr(selection, member) for name, member in FINDINGS.items()} | found
