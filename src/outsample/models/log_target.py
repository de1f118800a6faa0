"""Models of the logarithm of a skewed, non-negative target."""

from collections.abc import Sequence

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler

from outsample.core.arrays import Floats
from outsample.core.dataset import Dataset
from outsample.models.grid import Grid

LEAST_SKEW = 1.5
SKEW_LEFT = 0.6  # the share of the skew that may remain after taking logarithms
PREFIX = "log-"


def is_skewed(data: Dataset) -> bool:
    """Whether the target has a long right tail, which the logarithm mostly removes."""
    y = data.target.values
    if data.task != "regression" or y.min() < 0:
        return False
    return _skew(y) >= LEAST_SKEW and abs(_skew(np.log1p(y))) <= SKEW_LEFT * _skew(y)


def _skew(values: Floats) -> float:
    with np.errstate(all="ignore"):
        return float((((values - values.mean()) / values.std()) ** 3).mean())


def log_grids(grids: Sequence[Grid], sparse: bool) -> list[Grid]:
    """Ridge and boosting again, on log(1 + y). Their predictions are turned back before they are scored."""
    return [
        _of_logarithm(entry) for entry in grids if entry.name == "boosting" or (entry.name == "ridge" and not sparse)
    ]


def _of_logarithm(entry: Grid) -> Grid:
    *steps, (name, model) = entry.estimator.steps
    if entry.name == "ridge":
        # A straight line through a far-out row would be exponentiated, so features are held to the training range.
        steps[-1] = ("bound", MinMaxScaler((0, 5), clip=True))
    wrapped = TransformedTargetRegressor(model, func=np.log1p, inverse_func=np.expm1, check_inverse=False)
    settings = [{key.replace("__", "__regressor__"): value for key, value in each.items()} for each in entry.settings]
    words = f"{entry.words} on the logarithm of the target"
    return Grid(Pipeline([*steps, (name, wrapped)]), settings, f"{PREFIX}{entry.name}", words)
