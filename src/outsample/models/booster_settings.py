"""The parameters of LightGBM, XGBoost and CatBoost models: `get_params` omits some, and many have aliases."""

import sys
import warnings
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache
from inspect import signature
from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator

from outsample.core.boosters import booster_library
from outsample.core.errors import unknown
from outsample.core.step import Estimator

_XGBOOST_ALIASES = (
    ("learning_rate", "eta"),
    ("gamma", "min_split_loss"),
    ("reg_lambda", "lambda"),
    ("reg_alpha", "alpha"),
    ("random_state", "seed"),
    ("n_jobs", "nthread"),
)
_CATBOOST_ALIASES = (
    ("iterations", "n_estimators", "num_boost_round", "num_trees"),
    ("learning_rate", "eta"),
    ("depth", "max_depth"),
    ("l2_leaf_reg", "reg_lambda"),
    ("loss_function", "objective"),
    ("border_count", "max_bin"),
    ("rsm", "colsample_bylevel"),
    ("random_seed", "random_state"),
    ("od_wait", "early_stopping_rounds"),
    ("custom_metric", "custom_loss"),
    ("max_leaves", "num_leaves"),
    ("min_data_in_leaf", "min_child_samples"),
)
_CATBOOST_LOGGING = {"verbose", "logging_level", "silent", "metric_period"}
_CATBOOST_FILES = {"allow_writing_files", "train_dir", "save_snapshot"}


def boosters_in(estimator: Estimator) -> dict[str, Estimator]:
    """The boosters that fitting this estimator fits, by the prefix of their parameters."""
    if sys.modules.keys().isdisjoint(("lightgbm", "xgboost", "catboost")):
        return {}
    if booster_library(estimator):
        return {"": estimator}
    parts = {"": estimator} | {f"{name}__": part for name, part in estimator.get_params().items()}
    frozen = tuple(path for path, part in parts.items() if isinstance(part, FrozenEstimator))
    return {path: part for path, part in parts.items() if booster_library(part) and not path.startswith(frozen)}


def aliases(booster: Estimator, name: str) -> tuple[str, ...]:
    """Every name of a parameter."""
    return alias_table(booster_library(booster)).get(name, (name,))


@cache
def alias_table(library: str | None) -> dict[str, tuple[str, ...]]:
    """From each name of a library's parameters to all the names of that parameter."""
    groups: Iterable[Iterable[str]] = {"xgboost": _XGBOOST_ALIASES, "catboost": _CATBOOST_ALIASES}.get(
        library or "", ()
    )
    if library == "lightgbm":
        from lightgbm.basic import _ConfigAliases

        groups = _ConfigAliases._get_all_param_aliases().values()
    return {name: tuple(group) for group in groups for name in group}


def spellings(booster: Estimator, name: str) -> list[str]:
    """The names under which a value must be set to take effect. One that the model holds may overrule another."""
    held = booster.get_params()
    return [alias for alias in aliases(booster, name) if alias in held] or [name]


def require_parameter(booster: Estimator, name: str, contexts: Iterable[Mapping[str, Any]]) -> None:
    """Raise for a name that the library does not know. `contexts` are the settings in which it is used."""
    library, known = booster_library(booster), {*booster.get_params(), *alias_table(booster_library(booster))}
    if library == "catboost":
        known |= {name for kind in type(booster).__mro__[:-3] for name in signature(kind).parameters}
    if name not in known and not (library == "xgboost" and any(_is_used(booster, name, each) for each in contexts)):
        raise unknown(f"parameter of {type(booster).__name__} called", name, sorted(known))


def _is_used(booster: Estimator, name: str, settings: Mapping[str, Any]) -> bool:
    """XGBoost keeps no list of its parameters, but names those that a fit leaves unused."""
    import xgboost

    params = booster.get_xgb_params() | dict(settings) | {"validate_parameters": True, "verbosity": 1}
    params = {key: value for key, value in params.items() if not callable(value)}
    with warnings.catch_warnings(record=True, action="always") as caught, suppress(ValueError, TypeError):
        xgboost.train(params, xgboost.DMatrix(np.eye(2), label=[1, 1]), num_boost_round=1)
    return not any(f'"{name}"' in (text := str(each.message)) and "not used" in text for each in caught)


def ignored_parameters(booster: Estimator) -> list[str]:
    """The arguments that LightGBM does not know. It would say so only on the terminal."""
    if booster_library(booster) != "lightgbm":
        return []
    declared = {name for kind in type(booster).__mro__[:-1] for name in signature(kind).parameters}
    return sorted(booster.get_params().keys() - declared - alias_table("lightgbm").keys())


def silence(booster: Estimator) -> None:
    """Turn off the logs and log files that the user did not ask for."""
    library, given = booster_library(booster), booster.get_params().keys()
    if library == "lightgbm" and given.isdisjoint(aliases(booster, "verbose")):
        booster.set_params(verbose=-1)
    if library == "catboost" and given.isdisjoint(_CATBOOST_LOGGING):
        booster.set_params(verbose=False)
    if library == "catboost" and given.isdisjoint(_CATBOOST_FILES):
        booster.set_params(allow_writing_files=False)
