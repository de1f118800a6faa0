"""Opening a saved run."""

import io
import json
from functools import partial
from typing import Any
from zipfile import BadZipFile

import numpy as np

from outsample.core.errors import InputError
from outsample.core.placing import Place
from outsample.engine.work import describe
from outsample.runs.codec import RecordCodec
from outsample.runs.folder import ARRAYS, FORMAT, RECIPE, REPORT, RUN, Files, read_folder
from outsample.runs.model import load_model
from outsample.runs.recipe import build_recipe
from outsample.runs.trust import as_names
from outsample.selection.chosen import Deferred
from outsample.selection.result import Selection
from outsample.selection.run_record import chosen_from
from outsample.selection.saving import FINDINGS, KINDS, OPTIONAL


def load(path: Place, *, trust: Any = ()) -> Selection:
    """Open a run that `Selection.save` or `outsample select --out` wrote. Load only runs that you trust.

    Nothing is unpickled. The results always open; the model is loaded and checked when it is first used.

    Parameters
    ----------
    path : str or Path
        The run's folder.
    trust : list of str or type
        Classes and functions outside the fixed list that the model may use, such as your own transformer.

    Raises
    ------
    InputError
        If the folder is not a run, is damaged, or has a newer format.
    """
    files, names = read_folder(path), as_names(trust)
    try:
        return _selection(files, names)
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, EOFError, BadZipFile, RecursionError) as error:
        raise InputError(f"The run `{path}` is damaged ({describe(error)}). Copy it again, or save it anew.") from error


def _selection(files: Files, trust: frozenset[str]) -> Selection:
    content = json.loads(files[RUN])
    if content["format"] != FORMAT:
        raise InputError(f"The run has format {content['format']}, and this version reads {FORMAT}. Upgrade outsample.")
    with np.load(io.BytesIO(files[ARRAYS]), allow_pickle=False) as arrays:
        record = RecordCodec(KINDS, dict(arrays)).decode(content)
    model = Deferred(partial(load_model, files, record["study"]["data"].target, trust))
    chosen = chosen_from(record["study"], model, partial(build_recipe, files.get(RECIPE, b""), trust))
    selection, findings = Selection(chosen, record["interval"]), record["findings"]
    members = FINDINGS | {name: member for name, member in OPTIONAL.items() if name in findings}
    vars(selection).update({member: findings[name] for name, member in members.items()})
    vars(selection._predictor)["margins"] = record["margins"]
    selection._files = {name: part for name, part in files.items() if name != REPORT}
    return selection
