"""The families whose estimators are our own, and the values to try on a table of a given shape."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from outsample.core.errors import InputError
from outsample.core.notes import Note
from outsample.metrics.builtin import MAE
from outsample.models.additive import AdditiveClassifier, AdditiveRegressor
from outsample.models.boosted import BoostedClassifier, BoostedRegressor, lightgbm_problem
from outsample.models.family_models import Problem, boosting
from outsample.models.grid import Grid
from outsample.models.kernel import KernelClassifier, KernelRegressor
from outsample.models.scored.estimator import Scored

ALPHAS = (0.3, 1, 3, 10, 100)
KERNEL_ALPHAS = (0.03, 0.1, 0.3, 1, 3, 10)
ROUNDS = (5, 10, 15, 20, 30, 40, 50, 65, 80, 100, 125, 150, 200, 250, 300, 400, 500, 650, 800, 1000)
ROWS_A_LANDMARK, FEWEST_LANDMARKS, MOST_LANDMARKS = 14, 100, 300
LONG_TAIL = 1.0  # of skewness
MANY_ZEROS = 0.1
NEED_LIGHTGBM = frozenset({"lightgbm", "boosted-additive"})


def skewness(problem: Problem) -> float:
    """Of a quantity that is never negative. Zero for any other target."""
    y = problem.data.target.values
    if problem.classifies or y.min() < 0:
        return 0.0
    with np.errstate(all="ignore"):
        return float(np.nan_to_num((((y - y.mean()) / y.std()) ** 3).mean()))


def has_many_zeros(problem: Problem) -> bool:
    y = problem.data.target.values
    return not problem.classifies and y.min() == 0 and bool((y == 0).mean() >= MANY_ZEROS)


def suited_loss(problem: Problem) -> str:
    """Counts and costs get a log link. The absolute error asks for typical values, not means."""
    if not has_many_zeros(problem) and skewness(problem) < LONG_TAIL:
        return "squared_error"
    return "log_squared_error" if problem.metric is MAE else "poisson"


def _grid(problem: Problem, name: str, words: str, model: Scored, values: Sequence[Any], loss: str) -> Grid:
    preparation = problem.preparation
    model.set_params(categories=preparation.categories, unit_weight=problem.total_weight / problem.n_rows)
    model.set_params(drifting=problem.drifting)
    if not problem.classifies:
        model.set_params(loss=loss)
    pipeline = Pipeline([*preparation.coded, *problem.densifying, ("model", model)])
    return Grid(pipeline, [{f"model__{model.varied}": value} for value in values], name, words)


def additive(problem: Problem) -> Grid:
    model = AdditiveClassifier() if problem.classifies else AdditiveRegressor()
    typical = suited_loss(problem) == "log_squared_error"
    loss = "log_squared_error" if typical else "squared_error"
    return _grid(problem, "additive", "an additive model", model, ALPHAS, loss)


def poisson(problem: Problem) -> Grid:
    if problem.classifies or problem.data.target.values.min() < 0:
        found = "was taken to be classes (see `task`)" if problem.classifies else "has negative values"
        raise InputError(f"The `poisson` family is for counts and costs, and `{problem.data.target.name}` {found}.")
    return _grid(problem, "poisson", "additive Poisson regression", AdditiveRegressor(), ALPHAS, "poisson")


def kernel(problem: Problem) -> Grid:
    kind = KernelClassifier if problem.classifies else KernelRegressor
    model = kind(n_components=int(np.clip(problem.n_rows // ROWS_A_LANDMARK, FEWEST_LANDMARKS, MOST_LANDMARKS)))
    return _grid(problem, "kernel", "a kernel model", model, KERNEL_ALPHAS, suited_loss(problem))


def lightgbm(problem: Problem) -> Grid:
    loss = "absolute_error" if problem.metric is MAE else suited_loss(problem)
    return _boosted(problem, "lightgbm", "gradient boosting by LightGBM", loss, max_features=0.5)


def boosted_additive(problem: Problem, **changes: Any) -> Grid:
    settings = {"start": "additive", "extra_trees": True, "max_features": 1.0} | changes
    return _boosted(problem, "boosted-additive", "a boosted additive model", suited_loss(problem), **settings)


def _boosted(problem: Problem, name: str, words: str, loss: str, **settings: Any) -> Grid:
    if lightgbm_problem():
        return boosting(problem)
    kind, rows = BoostedClassifier if problem.classifies else BoostedRegressor, problem.n_rows
    leaves = 12 if rows < 2_000 else 20 if rows < 8_000 else 31
    model = kind(num_leaves=leaves, min_samples_leaf=max(1, min(5, rows // 20))).set_params(**settings)
    return _grid(problem, name, words, model, [rounds for rounds in ROUNDS if rounds <= problem.most_trees], loss)


def stand_in_notes(names: Collection[str]) -> list[Note]:
    if {"auto", *NEED_LIGHTGBM}.isdisjoint(names) or not (problem := lightgbm_problem()):
        return []
    return [Note("no_lightgbm", f"`boosting` stood in for LightGBM, which may do better. {problem}.", "verdict")]


OWN_FAMILIES: dict[str, Callable[[Problem], Grid]] = {
    "additive": additive,
    "poisson": poisson,
    "kernel": kernel,
    "lightgbm": lightgbm,
    "boosted-additive": boosted_additive,
}
