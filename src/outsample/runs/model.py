"""Storing a fitted model with skops, and making sure that it still predicts the same."""

import json
import warnings
from collections.abc import Collection, Hashable
from zipfile import ZIP_DEFLATED

import numpy as np
import sklearn

from outsample.core.arrays import Floats
from outsample.core.errors import InputError, listing
from outsample.core.features import Features, take_rows
from outsample.core.outputs import read_outputs
from outsample.core.step import Estimator
from outsample.core.target import Target
from outsample.engine.work import describe
from outsample.models.traits import traits_of
from outsample.runs.codec import Codec
from outsample.runs.folder import MODEL, MODEL_FACTS, Files
from outsample.runs.probe import probe_rows
from outsample.runs.trust import BUILDING_BLOCKS, FITTED_PARTS, require_trusted
from outsample.runs.upgrade import complete, upgraded_archive

CHECKED_ROWS = 200
TOLERANCE = 1e-6  # of the largest output; another processor may add in another order
IMPORTABLE = "Every class and function in it must be defined at the top of a module that can be imported."
REFIT = "The results are unharmed. To fit the model again, use `outsample refit RUN FILE` (`.refit(X, y)` in Python)."


class RunWarning(UserWarning):
    """A run was saved, but its model is missing or will need consent to load."""


class KeptRowsWarning(UserWarning):
    """A run was saved with a model from which training rows can be read."""


def model_files(model: Estimator, X: Features, used: list[Hashable], target: Target) -> dict[str, bytes]:
    """The model, which has been loaded again and tried on `X`; or the reason why there is none."""
    import skops.io

    try:
        content = skops.io.dumps(model, compression=ZIP_DEFLATED, compresslevel=1)
        rows = take_rows(X, np.arange(min(X.shape[0], CHECKED_ROWS)))
        if not _agree(_answers(_rebuilt(content), rows, target), _answers(model, rows, target)):
            raise ValueError("it predicts differently once it is loaded")
    except Exception as error:  # skops raises whatever the object's own methods do
        return {MODEL_FACTS: Codec().dumps({"problem": describe(error)})}
    facts = {
        "scikit-learn": sklearn.__version__,
        "needs_trust": _unlisted(content),
        "keeps_rows": traits_of(model).keeps_rows,
    }
    return {MODEL: content, MODEL_FACTS: Codec().dumps(facts | _probe(model, X, used, target))}


def warn_about_model(files: Files) -> None:
    """Say what the user must know of a model that has just been stored."""
    facts = json.loads(files.get(MODEL_FACTS, b"{}"))
    if "problem" in facts:
        message = f"The results were saved, but the model cannot be stored ({facts['problem']}). {IMPORTABLE}"
        warnings.warn(message, RunWarning, stacklevel=3)
    elif facts.get("needs_trust"):
        message = f"The model uses {listing(facts['needs_trust'], 20)}. Loading it will need `--trust` or `trust=`."
        warnings.warn(message, RunWarning, stacklevel=3)
    if facts.get("keeps_rows"):
        message = (
            "The saved model keeps training rows, which can be read from it. Share the run only as you would the table."
        )
        warnings.warn(message, KeptRowsWarning, stacklevel=3)


def load_model(files: Files, target: Target, trust: Collection[str]) -> Estimator:
    version = ""
    try:
        facts = Codec().loads(files[MODEL_FACTS])
        if "problem" in facts:
            raise InputError(f"This run holds no model, because it could not be stored ({facts['problem']}). {REFIT}")
        if facts["scikit-learn"] != sklearn.__version__:
            version = f" It was saved with scikit-learn {facts['scikit-learn']}, and this is {sklearn.__version__}."
        require_trusted("The model", _unlisted(files[MODEL]), trust)
        model = complete(_rebuilt(upgraded_archive(files[MODEL]))) if version else _rebuilt(files[MODEL])
        same = "rows" not in facts or _agree(_answers(model, facts["rows"], target), facts["answers"])
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"The saved model cannot be loaded ({describe(error)}).{version} {REFIT}") from error
    if not same:
        raise InputError(f"The saved model no longer predicts what it did when it was saved.{version} {REFIT}")
    if version and "rows" not in facts:
        raise InputError(f"The saved model's predictions cannot be checked.{version} {REFIT}")
    return model


def _unlisted(content: bytes) -> list[str]:
    import skops.io

    return sorted(set(skops.io.get_untrusted_types(data=content)) - BUILDING_BLOCKS - FITTED_PARTS)


def _rebuilt(content: bytes) -> Estimator:
    """Only for content whose types are the user's own, or have been checked."""
    import skops.io

    with warnings.catch_warnings(action="ignore"):  # the predictions are compared, whatever the versions
        return skops.io.loads(content, trusted=skops.io.get_untrusted_types(data=content))


def _probe(model: Estimator, X: Features, used: list[Hashable], target: Target) -> dict[str, object]:
    """Made-up rows as they will be read back, with the model's answers. Nothing if it refuses them."""
    try:
        rows = Codec().loads(Codec().dumps(probe_rows(X, used)))
        return {"rows": rows, "answers": _answers(model, rows, target)}
    except Exception:
        return {}


def _answers(model: Estimator, X: Features, target: Target) -> Floats:
    with warnings.catch_warnings(action="ignore"):
        outputs = read_outputs(model, X, target, "probabilities")
    return (outputs.values if outputs.scores is None else outputs.scores)[0, 0].astype(np.float64)


def _agree(now: Floats, before: Floats) -> bool:
    size = np.abs(before[np.isfinite(before)]).max(initial=0)
    return now.shape == before.shape and np.allclose(now, before, rtol=0, atol=TOLERANCE * size, equal_nan=True)
