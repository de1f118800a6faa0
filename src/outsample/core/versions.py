"""Everything that differs between the supported versions of the libraries whose estimators we serve."""

import math
import re
import sys
from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np

Settings = Mapping[str, Any]

# The newest release of each library that the tests have passed on. A shortcut checks itself on any later one.
TESTED = {"sklearn": (1, 10), "lightgbm": (4, 7), "xgboost": (3, 4), "catboost": (1, 2)}
DEPRECATED = "deprecated"  # scikit-learn's default for a parameter that is on its way out


@cache
def release(library: str) -> tuple[int, ...]:
    """The major and minor version of a library, by the name under which it is imported."""
    __import__(library)
    return tuple(map(int, re.findall(r"\d+", sys.modules[library].__version__)[:2]))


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


def _spell_ratio(ratio: float) -> dict[str, Any]:
    if SKLEARN >= (1, 8):
        return {"l1_ratio": ratio}
    return {"penalty": "l1" if ratio else "l2"} if ratio in (0, 1) else {"penalty": "elasticnet", "l1_ratio": ratio}


def _is_set(settings: Settings, name: str) -> bool:
    return not is_placeholder(settings.get(name, DEPRECATED))


def is_placeholder(value: Any) -> bool:
    """Whether the value only marks a parameter that scikit-learn is about to remove or change."""
    return isinstance(value, str) and value in (DEPRECATED, "warn")


def _inverse(value: float) -> float:
    return 1 / float(value) if value else math.inf
