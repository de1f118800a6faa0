"""An unfitted estimator as plain JSON, which outlives the version of scikit-learn that wrote it."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from inspect import isclass, isroutine, signature
from typing import Any

import numpy as np
from sklearn.utils import all_estimators

from outsample.core.errors import InputError
from outsample.core.fit_params import FitParams, is_validation_data
from outsample.core.step import PLAIN, Estimator, freeze, is_estimator
from outsample.core.versions import is_placeholder, settings_today
from outsample.runs.codec import Codec, Tagged
from outsample.runs.trust import BUILDING_BLOCKS, public_name, require_trusted


def write_recipe(estimator: Estimator, fit_params: FitParams | None = None) -> bytes:
    """Of the arguments to `fit`, plain ones are kept. The rest may hold rows, and are only named."""
    given = fit_params or FitParams()
    kept = {name: value for name, value in given.fixed.items() if _is_plain(value) and not _holds_rows(name)}
    arguments = {"kept": kept, "missing": [name for name in given.names if name not in kept]}
    try:
        return _Recipes().dumps({"estimator": estimator} | ({"fit_params": arguments} if given else {}))
    except TypeError as error:
        return Codec().dumps({"problem": str(error)})


def recipe_fit_params(content: bytes) -> tuple[dict[str, Any], list[str]]:
    """The arguments to `fit` that were kept, and the names of the others."""
    arguments = _Survey().loads(content).get("fit_params", {"kept": {}, "missing": []})
    return arguments["kept"], arguments["missing"]


def _holds_rows(name: str) -> bool:
    return is_validation_data(name) and not name.endswith(("eval_metric", "eval_names"))


def _is_plain(value: Any) -> bool:
    return all(isinstance(item, PLAIN) for item in (value if isinstance(value, list | tuple) else [value]))


def build_recipe(content: bytes, trust: Collection[str]) -> Estimator:
    """Every name is checked before anything is imported."""
    try:
        survey = _Survey()
        problem = survey.loads(content).get("problem")
        if problem is None:
            require_trusted("The recipe", survey.names - _listed(), trust)
            return _Recipes().loads(content)["estimator"]
    except InputError:
        raise
    except Exception as error:
        problem = f"{type(error).__name__}: {error}"
    raise InputError(f"The model cannot be built from this run's recipe ({problem}). Run `select` again.")


@cache
def _listed() -> frozenset[str]:
    return BUILDING_BLOCKS | {public_name(kind) for _, kind in all_estimators()}


@dataclass(frozen=True)
class _Survey(Codec):
    names: set[str] = field(default_factory=set)

    def decode_other(self, kind: str, parts: Tagged) -> None:
        self.names.add(parts["name"])


class _Recipes(Codec):
    def encode_other(self, value: Any) -> tuple[str, Tagged]:
        if isclass(value) or isroutine(value) or isinstance(value, np.ufunc):
            return "name", {"name": public_name(value)}
        name = public_name(type(value))
        if name == "sklearn.frozen.FrozenEstimator" or not (is_estimator(value) or name.startswith("sklearn.")):
            return super().encode_other(value)
        output = getattr(value, "_sklearn_output_config", {}).get("transform")
        params = _changed_settings(value)
        parts = {"name": name, "params": params, "defaults": _plain_defaults(type(value), params)}
        return "build", parts | ({"output": output} if output else {})

    def decode_other(self, kind: str, parts: Tagged) -> Any:
        module, _, name = parts["name"].rpartition(".")
        thing = getattr(import_module(module), name)
        if kind == "name":
            return thing
        if not isclass(thing):
            raise TypeError(f"{parts['name']} is not a class")
        built: Estimator = thing(**settings_today(thing, parts["params"], parts.get("defaults", {})))
        return built.set_output(transform=parts["output"]) if "output" in parts else built


def _plain_defaults(kind: type, changed: Collection[str]) -> Tagged:
    """Kept apart from the user's choices, since a later version may drop a parameter, or change its default."""
    defaults = {name: each.default for name, each in signature(kind).parameters.items() if name not in changed}
    return {name: value for name, value in defaults.items() if isinstance(value, PLAIN) and not is_placeholder(value)}


def _changed_settings(value: Any) -> Tagged:
    declared = signature(type(value)).parameters
    if is_estimator(value):
        settings = value.get_params(deep=False)
    elif all(hasattr(value, name) for name in declared):
        settings = {name: getattr(value, name) for name in declared}
    else:
        raise TypeError(f"the settings of `{type(value).__name__}` cannot be read")
    return {
        name: setting
        for name, setting in settings.items()
        if name not in declared
        or (setting is not declared[name].default and freeze(setting) != freeze(declared[name].default))
    }
