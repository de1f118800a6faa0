"""A linear model's coefficients, under the names of the user's columns."""

import re
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import ClassNamePrefixFeaturesOutMixin

from outsample.checks.personal import FEWEST_SHOWN, cases_holding
from outsample.core.arrays import Bools, Floats, Ints
from outsample.core.dataset import Dataset
from outsample.core.features import Features, column_names, is_frame, numeric_matrix
from outsample.core.outputs import final_estimator
from outsample.core.step import Estimator
from outsample.core.target import Target
from outsample.predicting.model import final_inputs, transformers

SPREAD_ROWS = 20_000


def coefficient_table(model: Estimator, data: Dataset, named_family: bool) -> pd.DataFrame | None:
    """`name`, `coefficient`, `importance` and `rare`, with `class` when there are several. None when there are none."""
    final = final_estimator(model)
    coefficients, names = coefficients_of(final, data.target), term_names(transformers(model), data.X, named_family)
    if coefficients is None or names is None or coefficients.shape[1] != len(names):
        return None
    if len(coefficients) == 1 and data.target.positive == 0:
        coefficients = 0 - coefficients  # scikit-learn's are for the later class
    rows = np.arange(0, len(data), -(-len(data) // SPREAD_ROWS))
    inputs = final_inputs(model, data.features(rows, np.arange(len(data))))
    if not sparse.issparse(inputs) and numeric_matrix(inputs) is None:
        return None  # the estimator encodes the columns itself
    spread = _spread(inputs, np.ones(len(rows)) if data.weights is None else data.weights[rows])
    columns: dict[str, Any] = {"name": names * len(coefficients)}
    if len(coefficients) > 1:
        columns["class"] = [str(label) for label in final.classes_ for _ in names]
    columns["rare"] = np.tile(rare_terms(names, inputs, data, rows), len(coefficients))
    return pd.DataFrame(
        columns | {"coefficient": coefficients.ravel(), "importance": np.abs(coefficients * spread).ravel()}
    )


def rare_terms(names: list[str], inputs: Features, data: Dataset, rows: Ints) -> Bools:
    """Which terms are named for a label or a word that too few cases hold. `inputs` has their values in `rows`."""
    own = {str(name) if is_frame(data.X) else f"x{name}" for name in column_names(data.X)}
    made = np.array([name not in own and not name.endswith(("(blank)", "(rare values)")) for name in names])
    if not made.any():
        return made
    cells = inputs if sparse.issparse(inputs) else np.asarray(inputs, dtype=np.float64)
    holders, terms = (cells if sparse.issparse(cells) else cells > cells.min(axis=0)).nonzero()  # it may be scaled
    counts = cases_holding(data, rows[holders], terms, len(names))
    # A term that never varies is no label, unless its few holders are not among these rows.
    return made & (counts < FEWEST_SHOWN) & ((counts > 0) | (len(rows) < len(data)))


def coefficients_of(final: Estimator, target: Target) -> Floats | None:
    """One row of them, or one for each class."""
    found = getattr(final, "coef_", None)
    if found is None or (target.n_classes > 2 and hasattr(final, "support_vectors_")):
        return None  # support vector machines have coefficients for each pair of classes
    coefficients = np.atleast_2d(found.toarray() if sparse.issparse(found) else found).astype(np.float64)
    return coefficients if len(coefficients) == (target.n_classes if target.n_classes > 2 else 1) else None


def term_names(steps: list[Estimator], X: Features, named_family: bool) -> list[str] | None:
    """Of the columns that the fitted steps make. None if they have no names that a reader could use."""
    names: Any = [str(name) if is_frame(X) else f"x{name}" for name in column_names(X)]
    try:
        for step in steps:
            if mixes_columns(step):
                return None
            names = step.get_feature_names_out(getattr(step, "feature_names_in_", names))
    except (AttributeError, ValueError):
        return None
    return [_in_words(str(name), named_family) for name in names]


def mixes_columns(step: Estimator) -> bool:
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
