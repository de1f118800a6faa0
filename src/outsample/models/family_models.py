"""Each named family's estimator, and the values to try on a table of a given shape."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.decomposition import TruncatedSVD
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression, Ridge
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from outsample.core.dataset import Dataset
from outsample.core.metric import Metric
from outsample.core.step import Estimator
from outsample.core.versions import lasso_logistic_settings, respell
from outsample.metrics.builtin import F1, MAE
from outsample.models.grid import Grid, grid
from outsample.models.guess import GuessClassifier
from outsample.models.near_range import NearRange
from outsample.models.neighbors import NeighborsClassifier, NeighborsRegressor
from outsample.models.preparation import Preparation, Steps

NEIGHBOURS = (1, 2, 3, 5, 7, 10, 15, 20, 30, 50, 70, 100)
DEPTHS = (1, 2, 3, 4, 6, 9)
FOREST_TREES = (50, 75, 100)
BOOSTING_ROUNDS = (5, 10, 15, *range(20, 201, 10))
NEWTON_COEFFICIENTS = 400  # above this, forming the Hessian costs more than it saves
SPARSE_COMPONENTS = 50
# So weak that it only keeps the coefficients finite when the classes can be separated.
UNPENALISED_C = 1e4


@dataclass(frozen=True, eq=False)
class Problem:
    """What the grids are suited to. `most_trees` is how "auto" shortens boosting."""

    data: Dataset
    metric: Metric
    preparation: Preparation
    most_trees: int = 1000

    @property
    def classifies(self) -> bool:
        return self.data.task == "classification"

    @property
    def n_rows(self) -> int:
        return len(self.data)

    @property
    def total_weight(self) -> float:
        """Penalties are set against a sum of weighted losses."""
        return self.n_rows if self.data.weights is None else float(self.data.weights.sum())

    @property
    def width(self) -> int:
        return self.preparation.width

    @property
    def n_outputs(self) -> int:
        """How many sets of coefficients, or boosted trees a round, one model has."""
        return self.data.target.n_classes if self.data.target.n_classes > 2 else 1

    def grid(self, name: str, words: str, model: Estimator, extra: Steps = (), /, **values: Sequence[Any]) -> Grid:
        pipeline = Pipeline([*self.preparation.steps, *extra, ("model", model)])
        return Grid(
            pipeline, grid(pipeline, {f"model__{key}": each for key, each in values.items()}).settings, name, words
        )

    @property
    def bounding(self) -> Steps:
        """The step for a straight line, which a far-out row would throw."""
        return () if self.preparation.sparse else (("bound", NearRange(self.drifting)),)

    @property
    def drifting(self) -> tuple[int, ...]:
        """Where the columns that move with time lie, once they are prepared."""
        return () if self.preparation.sparse else self.preparation.steps[0][1].positions(self.data.drifting)

    @property
    def densifying(self) -> Steps:
        """The step for a model that cannot take a sparse matrix."""
        components = max(1, min(SPARSE_COMPONENTS, self.n_rows // 2))
        return (("reduce", TruncatedSVD(components)),) if self.preparation.sparse else ()


def ladder(low: float, high: float, rungs: Iterable[float] = (1, 3)) -> list[float]:
    """Round numbers from `low` to `high`, such as 0.1, 0.3, 1, 3."""
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    return [value for power in powers for rung in rungs if low <= (value := float(f"{rung}e{power}")) <= high]


def baseline(problem: Problem) -> Grid:
    """The same guess as `stats.baseline`, as a model that can be chosen."""
    median = problem.metric is MAE
    model = _guess(problem) if problem.classifies else DummyRegressor(strategy="median" if median else "mean")
    return Grid(Pipeline([problem.preparation.steps[0], ("model", model)]), name="baseline", words="a constant guess")


def _guess(problem: Problem) -> GuessClassifier:
    data, metric = problem.data, problem.metric
    classes, counts = np.asarray(data.target.classes).tolist(), data.target.class_counts(data.weights)
    shares = tuple(zip(classes, (counts / counts.sum()).tolist(), strict=True))
    positive = data.target.positive if isinstance(metric, F1) and not metric.macro else None
    return GuessClassifier(shares if data.time is None else None, None if positive is None else classes[positive])


def linear(problem: Problem) -> Grid:
    if problem.classifies:
        model = _logistic(problem).set_params(**dict([respell(LogisticRegression, "C", UNPENALISED_C)]))
        return problem.grid("linear", "plain logistic regression", model, problem.bounding)
    return problem.grid("linear", "least squares", LinearRegression(), problem.bounding)


def _logistic(problem: Problem) -> LogisticRegression:
    newton = not problem.preparation.sparse and problem.width * problem.n_outputs <= NEWTON_COEFFICIENTS
    return LogisticRegression(solver="newton-cholesky" if newton else "newton-cg", tol=1e-8, max_iter=1000)


def ridge(problem: Problem) -> Grid:
    mean_weight = problem.total_weight / problem.n_rows
    strongest = 10 * max(problem.n_rows, problem.width) * mean_weight
    if problem.classifies:
        values = ladder(1 / strongest, 1000 / mean_weight)
        return problem.grid(
            "ridge", "logistic regression with a ridge penalty", _logistic(problem), problem.bounding, C=values
        )
    model = Ridge(tol=1e-8) if problem.preparation.sparse else Ridge()
    return problem.grid(
        "ridge", "ridge regression", model, problem.bounding, alpha=ladder(0.001 * mean_weight, strongest, (1, 2, 5))
    )


def lasso(problem: Problem) -> Grid:
    """The grids start where every coefficient is zero, and stop sooner when columns outnumber rows."""
    tall = problem.n_rows > 2 * problem.width and not problem.preparation.sparse
    if problem.classifies:
        values = ladder(2 / problem.total_weight, (1000 if tall else 100) / problem.total_weight, (1, 2, 5))
        return problem.grid(
            "lasso", "logistic regression with a lasso penalty", _lasso_logistic(problem), problem.bounding, C=values
        )
    spread = float(np.std(problem.data.target.values)) or 1.0
    values = ladder(spread / (3000 if tall else 1000 if problem.preparation.sparse else 100), spread, (1, 2, 3, 5, 7))
    model = Lasso(precompute=tall, tol=1e-8, max_iter=1_000_000)
    return problem.grid("lasso", "the lasso", model, problem.bounding, alpha=values)


def _lasso_logistic(problem: Problem) -> LogisticRegression:
    return LogisticRegression(**lasso_logistic_settings(binary=problem.n_outputs == 1))


def knn(problem: Problem) -> Grid:
    model = NeighborsClassifier() if problem.classifies else NeighborsRegressor()
    values = [k for k in NEIGHBOURS if k <= max(1, problem.n_rows // 3)]
    return problem.grid("knn", "nearest neighbours", model, problem.densifying, n_neighbors=values)


def tree(problem: Problem) -> Grid:
    kind = DecisionTreeClassifier if problem.classifies else DecisionTreeRegressor
    depths = [depth for depth in DEPTHS if 2**depth <= max(2, problem.n_rows)]
    return problem.grid("tree", "a decision tree", kind(min_samples_leaf=_leaf_rows(problem, 5)), max_depth=depths)


def _leaf_rows(problem: Problem, most: int) -> int:
    return max(1, min(most, problem.n_rows // 20))


def forest(problem: Problem) -> Grid:
    if problem.classifies:
        model = RandomForestClassifier()
    else:
        model = RandomForestRegressor(max_features="sqrt" if problem.width > 200 else 0.5 if problem.width > 4 else 1.0)
    return problem.grid("forest", "a random forest", model, n_estimators=FOREST_TREES)


def boosting(problem: Problem) -> Grid:
    """The number of rounds is chosen on the study's own splits, in place of early stopping on a hidden one."""
    kind = HistGradientBoostingClassifier if problem.classifies else HistGradientBoostingRegressor
    leaves = 8 if problem.n_rows < 2000 else 31
    model = kind(early_stopping=False, max_leaf_nodes=leaves, min_samples_leaf=_leaf_rows(problem, 20))
    rounds = [count for count in BOOSTING_ROUNDS if count <= problem.most_trees]
    return problem.grid("boosting", "gradient boosting", model, problem.densifying, max_iter=rounds)


SKLEARN_FAMILIES: dict[str, Callable[[Problem], Grid]] = {
    family.__name__: family for family in (baseline, linear, ridge, lasso, knn, tree, forest, boosting)
}
