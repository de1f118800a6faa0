"""Everything that differs between the supported versions of the libraries whose estimators we serve."""

import math
import re
import warnings
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from inspect import signature
from typing import Any

import numpy as np

from outsample.core.arrays import Array

Settings = Mapping[str, Any]

# The newest release of each library that the tests have passed on. A shortcut checks itself on any later one.
TESTED = {"sklearn": (1, 10), "lightgbm": (4, 7), "xgboost": (3, 4), "catboost": (1, 2)}
DEPRECATED = "deprecated"  # scikit-learn's default for a parameter that is on its way out


@cache
def release(library: str) -> tuple[int, ...]:
    """The major and minor version of a library, by the name under which it is imported."""
    return tuple(map(int, re.findall(r"\d+", import_module(library).__version__)[:2]))


SKLEARN = release("sklearn")


def library_of(kind: type) -> str:
    return kind.__module__.partition(".")[0]


def is_untested(kind: type) -> bool:
    """Whether the class comes from a release that is newer than any we have tested."""
    library = library_of(kind)
    return library != "outsample" and (library not in TESTED or release(library) > TESTED[library])


def callbacks_of(estimator: Any) -> Any:
    """From 1.10 an estimator can carry callbacks beside its parameters, and they may stop its fit."""
    return getattr(estimator, "_skl_callbacks", None)


def inconsistent_splits(expected: int, found: int) -> str:
    """scikit-learn's words for a splitter that miscounts, which callers may match."""
    verb = "return" if SKLEARN >= (1, 9) else "returned"
    return f"cv.split and cv.get_n_splits {verb} inconsistent results. Expected {expected} splits, got {found}"


def needs_routing(pipeline: Any) -> bool:
    """Whether the pipeline refuses to be fitted while metadata routing is off."""
    names = getattr(pipeline, "transform_input", None)
    return names is not None and not (SKLEARN >= (1, 10) and names == ("X_val",))


def rank_cutoff(settings: Settings, X: Any) -> float:
    """LinearRegression ignores directions of dense `X` whose singular value is at most this share of the largest."""
    if CUTS_AT_TOL:
        return float(settings["tol"])
    return max(X.shape) * float(np.finfo(np.float32 if X.dtype == np.float32 else np.float64).eps)


CUTS_AT_TOL = SKLEARN >= (1, 9)
SCREENS_COLUMNS = SKLEARN >= (1, 8)  # coordinate descent then checks its duality gap first, and drops columns by it


# Old names of parameters, with today's. None stands for one that made no difference to the fit.
_SUCCESSORS: dict[str, dict[str, str | None]] = {
    "AdaBoostClassifier": {"algorithm": None},
    "ClassifierChain": {"base_estimator": "estimator"},
    "ColumnTransformer": {"force_int_remainder_cols": None},
    "ElasticNetCV": {"n_alphas": "alphas"},
    "GradientBoostingClassifier": {"criterion": None},
    "GradientBoostingRegressor": {"criterion": None},
    "LassoCV": {"n_alphas": "alphas"},
    "RegressorChain": {"base_estimator": "estimator"},
    "SelfTrainingClassifier": {"base_estimator": "estimator"},
    "TheilSenRegressor": {"copy_X": None},
}


def settings_today(kind: type, chosen: Settings, defaults: Settings) -> dict[str, Any]:
    """Arguments that build, with the installed release, what `chosen` built with one that had these `defaults`."""
    today = {name: parameter.default for name, parameter in signature(kind).parameters.items()}
    current = {name for name, default in today.items() if not _is_deprecated(default)}
    settings = {name: value for name, value in defaults.items() if name in current and value != today[name]}
    settings |= chosen
    if library_of(kind) != "sklearn":
        return settings
    if kind.__name__ == "LogisticRegression":
        # Up to 1.7 the default penalty overruled `l1_ratio`.
        settings = _logistic_today({"penalty": defaults.get("penalty", DEPRECATED)} | settings, today)
    for old, new in _SUCCESSORS.get(kind.__name__, {}).items():
        if old in settings and old not in current:
            value = settings.pop(old)
            settings |= {new: value} if new else {}
    return settings


@contextmanager
def quiet_about_liblinear() -> Iterator[None]:
    """A recipe keeps this solver for as long as it exists, since no other gives quite its predictions."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The (solver 'liblinear'|parameter 'intercept_scaling')", FutureWarning)
        yield


def missing_attributes(estimator: Any) -> dict[str, Any]:
    """What a fitted estimator of scikit-learn lacks because another release stored it."""
    if library_of(type(estimator)) != "sklearn":
        return {}
    declared = signature(type(estimator)).parameters.items()
    missing = {name: each.default for name, each in declared if not hasattr(estimator, name)}
    if "categorical_features" in missing:  # trees and forests learnt to split on categories in 1.10
        fitted = ("is_categorical_", "_categorical_counts", "_categorical_encoder", "_preprocessor")
        missing |= dict.fromkeys(("categorical_features", *fitted))
    return missing


def tree_arguments_added(n_stored: int, n_features: int) -> list[Array]:
    """The arguments that a compiled tree takes beyond those stored: from 1.10, each column's number of categories."""
    return [np.full(n_features, -1, dtype=np.intp)] if SKLEARN >= (1, 10) and n_stored == 3 else []


def tree_nodes_today(stored: Array) -> Array:
    """The nodes of a tree from before 1.10, each of which is a leaf (-1) or splits on a number (0)."""
    nodes = np.zeros(len(stored), dtype=import_module("sklearn.tree._tree").NODE_DTYPE)
    for name in stored.dtype.names or ():
        nodes[name] = stored[name]
    nodes["split_kind"] = np.where(stored["left_child"] < 0, -1, 0)
    return nodes


# LogisticRegression took `penalty` and `C` up to 1.7, `l1_ratio` and `C` in 1.8 and 1.9, and then `l1_ratio` and
# `alpha`. The functions below read any of these spellings, and write the installed one.

HAS_ALPHA = SKLEARN >= (1, 10)
_RATIO_OF_PENALTY = {"l1": 1.0, "l2": 0.0, None: 0.0}


def logistic_strength(settings: Settings) -> str:
    """The parameter that sets the strength of the penalty."""
    return "alpha" if "alpha" in settings and not _is_set(settings, "C") else "C"


def logistic_c(settings: Settings) -> float:
    """The inverse of the strength of the penalty; infinite when there is none."""
    if settings.get("penalty", "l2") is None:
        return math.inf
    return float(settings["C"]) if _is_set(settings, "C") else _inverse(settings.get("alpha", 1.0))


def logistic_l1_ratio(settings: Settings) -> float:
    return float(_RATIO_OF_PENALTY.get(settings.get("penalty", DEPRECATED), settings.get("l1_ratio") or 0.0))


def logistic_solver(settings: Settings) -> str:
    """The solver that runs. For an L1 penalty "auto" picks one of two that stop by the same rule."""
    solver: str = settings.get("solver", "auto")
    return solver if solver != "auto" else "newton-cd-gram" if logistic_l1_ratio(settings) else "lbfgs"


def logistic_intercept_scaling(settings: Settings) -> float:
    """The value in the intercept's column."""
    scales = logistic_solver(settings) == "liblinear" and _is_set(settings, "intercept_scaling")
    return float(settings["intercept_scaling"]) if scales else 1.0


def logistic_is_standard(settings: Settings, n_classes: int) -> bool:
    """Whether two classes get one set of coefficients, and more a joint fit. Only 1.7 can do otherwise."""
    way = settings.get("multi_class")
    return way != "multinomial" if n_classes == 2 else way != "ovr" and logistic_solver(settings) != "liblinear"


def lasso_logistic_settings(binary: bool) -> dict[str, Any]:
    """The quickest way to an accurate fit with an L1 penalty that is not deprecated."""
    if HAS_ALPHA:
        return {"l1_ratio": 1.0, "solver": "auto", "tol": 1e-8, "max_iter": 1000}
    if not binary:
        return _spell_ratio(1.0) | {"solver": "saga", "tol": 1e-6, "max_iter": 100_000}
    # This solver penalises the intercept too, which the scaling all but undoes.
    return _spell_ratio(1.0) | {"solver": "liblinear", "intercept_scaling": 100.0, "tol": 1e-6, "max_iter": 1000}


def respell(kind: type, name: str, value: Any) -> tuple[str, Any]:
    """A parameter that the named families vary, which they always call by its name in 1.9, as it is set today."""
    if HAS_ALPHA and name == "C" and kind.__name__ == "LogisticRegression":
        return "alpha", _inverse(value)
    return name, value


def _logistic_today(settings: Settings, taken: Collection[str]) -> dict[str, Any]:
    C, ratio, solver = logistic_c(settings), logistic_l1_ratio(settings), settings.get("solver", "auto")
    respelled = ("C", "alpha", "l1_ratio", "penalty", "n_jobs")  # the last never changed the fit
    kept = {name: value for name, value in settings.items() if name not in respelled}
    # liblinear and its own parameters leave together.
    if "dual" not in taken:
        kept = {name: value for name, value in kept.items() if name not in ("dual", "intercept_scaling")}
        solver = "auto" if solver == "liblinear" else solver
    if not HAS_ALPHA and solver in ("auto", "newton-cd", "newton-cd-gram"):
        solver = "saga" if ratio else "lbfgs" if solver == "auto" else "newton-cholesky"
        kept |= {"max_iter": max(100_000, settings.get("max_iter", 0))} if ratio else {}
    alpha = settings["alpha"] if logistic_strength(settings) == "alpha" and math.isfinite(C) else _inverse(C)
    return kept | _spell_ratio(ratio) | {"solver": solver} | ({"alpha": alpha} if HAS_ALPHA else {"C": C})


def _spell_ratio(ratio: float) -> dict[str, Any]:
    if SKLEARN >= (1, 8):
        return {"l1_ratio": ratio}
    return {"penalty": "l1" if ratio else "l2"} if ratio in (0, 1) else {"penalty": "elasticnet", "l1_ratio": ratio}


def _is_set(settings: Settings, name: str) -> bool:
    return not _is_deprecated(settings.get(name, DEPRECATED))


def _is_deprecated(value: Any) -> bool:
    return isinstance(value, str) and value == DEPRECATED


def is_placeholder(value: Any) -> bool:
    """Whether the value only marks a parameter that scikit-learn is about to remove or change."""
    return isinstance(value, str) and value in (DEPRECATED, "warn")


def _inverse(value: float) -> float:
    return 1 / float(value) if value else math.inf
