"""A linear model's coefficients, under the names of the user's columns."""

import re
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import ClassNamePrefixFeaturesOutMixin

from outsample.core.arrays import Floats
from outsample.core.features import Features, column_names, is_frame
from outsample.core.outputs import final_estimator
from outsample.core.step import Estimator
from outsample.selection.chosen import Chosen

SPREAD_ROWS = 20_000


def coefficient_table(chosen: Chosen) -> pd.DataFrame | None:
    """`name`, `coefficient` and `importance`, with `class` when there are several. None when there are none."""
    final, data = final_estimator(chosen.model), chosen.study.data
    found, names = getattr(final, "coef_", None), _names(chosen)
    if found is None or names is None or (data.target.n_classes > 2 and hasattr(final, "support_vectors_")):
        return None  # support vector machines have coefficients for each pair of classes
    coefficients = np.atleast_2d(found.toarray() if sparse.issparse(found) else found).astype(np.float64)
    if coefficients.shape not in ((1, len(names)), (data.target.n_classes, len(names))):
        return None
    if len(coefficients) == 1 and data.target.positive == 0:
        coefficients = 0 - coefficients  # scikit-learn's are for the later class
    rows = np.arange(0, len(data), -(-len(data) // SPREAD_ROWS))
    inputs = chosen.final_inputs(data.features(rows, np.arange(len(data))))
    spread = _spread(inputs, np.ones(len(rows)) if data.weights is None else data.weights[rows])
    columns: dict[str, Any] = {"name": names * len(coefficients)}
    if len(coefficients) > 1:
        columns["class"] = [str(label) for label in final.classes_ for _ in names]
    return pd.DataFrame(
        columns | {"coefficient": coefficients.ravel(), "importance": np.abs(coefficients * spread).ravel()}
    )


def _names(chosen: Chosen) -> list[str] | None:
    X = chosen.study.data.X
    names: Any = [str(name) if is_frame(X) else f"x{name}" for name in column_names(X)]
    try:
        for step in chosen.transformers:
            if _mixes_columns(step):
                return None
            names = step.get_feature_names_out(getattr(step, "feature_names_in_", names))
    except (AttributeError, ValueError):
        return None
    return [_in_words(str(name), chosen.candidate.named_family) for name in names]


def _mixes_columns(step: Estimator) -> bool:
    """Components, such as `pca0`, say nothing about any one column."""
    return any(isinstance(part, ClassNamePrefixFeaturesOutMixin) for part in (step, *step.get_params().values()))


def _in_words(name: str, named_family: bool) -> str:
    if named_family:
        name = re.sub(r"^text\d+__(.*)", r"word \1", re.sub(r"^(numbers|categories)__", "", name))
    return re.sub(r"_infrequent_sklearn$", " (rare values)", re.sub(r"^missingindicator_(.*)", r"\1 (blank)", name))


def _spread(X: Features, weights: Floats) -> Floats:
    shares = weights / weights.sum()
    if sparse.issparse(X):
        return np.sqrt(np.maximum(shares @ X.multiply(X) - (shares @ X) ** 2, 0))
    X = np.asarray(X, dtype=np.float64)
    return np.sqrt(shares @ (X - shares @ X) ** 2)
