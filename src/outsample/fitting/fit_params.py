"""Handing the `params` argument to the candidates whose `fit` takes it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from inspect import Parameter, signature
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import get_config
from sklearn.pipeline import Pipeline

from outsample.checks.overlap import copied_rows
from outsample.core.candidate import Base, Candidate
from outsample.core.dataset import Dataset
from outsample.core.errors import InputError, listing
from outsample.core.features import as_features, column_names, is_frame
from outsample.core.fit_params import FitParams, is_validation_data
from outsample.core.inputs import match_rows
from outsample.core.notes import Note, counted
from outsample.core.step import Estimator


def read_fit_params(params: Any, fit_params: Any, X: Any) -> dict[str, Any]:
    """The one argument that has two names, with its pandas values in the order of the rows of `X`."""
    if params is not None and fit_params is not None:
        raise InputError("`fit_params` is another name for `params`. Give only one of them.")
    given = fit_params if params is None else params
    if given is not None and not (isinstance(given, Mapping) and all(isinstance(name, str) for name in given)):
        raise InputError(f"`params` must be a dict of arguments to `fit`, by name. It is {type(given).__name__}.")
    by_row = FitParams.of(given, as_features(X).shape[0]).by_row if given else {}
    return dict(given or {}) | {name: match_rows({"X": X, "params": value})["params"] for name, value in by_row.items()}


def with_fit_params(
    candidates: Sequence[Candidate], params: Mapping[str, Any], data: Dataset
) -> tuple[list[Candidate], list[Note]]:
    """Each of the user's own estimators gets those of the arguments that it takes. The families get none."""
    if not params:
        return list(candidates), []
    if data.weights is not None and any(name.rpartition("__")[2] == "sample_weight" for name in params):
        raise InputError("Weights are given both as `sample_weight` and in `params`. Give only one of them.")
    own = {candidate.base: candidate.family for candidate in candidates if not candidate.named_family}
    bases = {base: Base(base.estimator, fit_params=_taken(base, params, data)) for base in own}
    taken = {name for base in bases.values() for name in base.fit_params.names}
    for name in sorted(params.keys() - taken):
        paths = [path for base in own for path in base.steps if path and _takes(base.estimator, path + name)]
        hint = f"For a step of a pipeline, write `{paths[-1]}{name}`." if paths else "Check its spelling."
        raise InputError(f"`params` has `{name}`, which no estimator in `models` takes in its `fit`. {hint}")
    notes = dict.fromkeys(note for old, base in bases.items() for note in _notes(base, own[old], params, data))
    return [replace(candidate, base=bases.get(candidate.base, candidate.base)) for candidate in candidates], list(notes)


def _taken(base: Base, params: Mapping[str, Any], data: Dataset) -> FitParams:
    estimator = base.estimator
    routed = get_config()["enable_metadata_routing"] and isinstance(estimator, Pipeline)
    if routed and (requested := estimator.get_metadata_routing().consumes("fit", params)):
        return FitParams.of({name: params[name] for name in sorted(requested)}, data.n_given, routed=True)
    return FitParams.of({name: value for name, value in params.items() if _takes(estimator, name)}, data.n_given)


def _takes(estimator: Estimator, name: str) -> bool:
    if isinstance(estimator, Pipeline):
        step, _, rest = name.partition("__")
        return bool(rest) and _takes(dict(estimator.steps).get(step), rest)
    declared = signature(estimator.fit).parameters if hasattr(estimator, "fit") else {}
    return name in declared or any(each.kind is Parameter.VAR_KEYWORD for each in declared.values())


def _notes(base: Base, family: str, params: Mapping[str, Any], data: Dataset) -> Iterator[Note]:
    if left := [name for name in params if name not in base.fit_params.names]:
        yield Note("params_not_taken", f"`{family}` was fitted without {listing(left)}, which it does not take.")
    for name, value in base.fit_params.fixed.items():
        tables = _validation_tables(name, value)
        if tables and len(base.steps) > 1 and not base.fit_params.routed:
            message = f"`{name}` does not pass through the pipeline's earlier steps, so it must be transformed already."
            yield Note("validation_not_transformed", message)
        if shared := sum(_shared_rows(data, table) for table in tables):
            message = (
                f"`{name}` shares {counted(shared, 'row')} with X. If it stops the fits early, do not rely on the "
                "estimate: give it rows of its own."
            )
            yield Note("validation_overlap", message, "verdict")


def _validation_tables(name: str, value: Any) -> list[Any]:
    """The tables of features in `eval_set`, `eval_X` or `X_val`."""
    if not is_validation_data(name):
        return []
    if isinstance(value, list | tuple):
        return [table for item in value for table in _validation_tables(name, item)]
    return (
        [value]
        if (is_frame(value) or sparse.issparse(value) or isinstance(value, np.ndarray)) and len(value.shape) == 2
        else []
    )


def _shared_rows(data: Dataset, table: Any) -> int:
    alike = len(column_names(table)) == len(column_names(data.X)) and sparse.issparse(table) == sparse.issparse(data.X)
    return int(copied_rows(data, as_features(table)).sum()) if alike else 0
