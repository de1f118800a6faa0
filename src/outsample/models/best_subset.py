"""Least squares on the best subset of the columns, as an estimator."""

from collections.abc import Hashable
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags, check_array, check_consistent_length, column_or_1d
from sklearn.utils.validation import check_is_fitted, validate_data

from outsample.core.arrays import Floats
from outsample.core.features import Features, is_frame
from outsample.models.subset_path import SubsetPath, subset_path
from outsample.models.subset_terms import as_table
from outsample.models.traits import LINEAR


class BestSubsetRegressor(RegressorMixin, BaseEstimator):
    """Searches for the best columns in every fit, so that cross-validation charges for the search.

    A categorical column enters whole. Rows with a blank are left out of the fit. In a prediction, a blank or an
    unknown level counts as the training rows' mean.

    Parameters
    ----------
    size : int, optional
        The number of columns. By default the criterion chooses it.
    criterion : {"bic", "aic", "aicc", "cp", "gcv"}
    ignore : tuple
        Columns that are never chosen, such as identifiers.

    Attributes
    ----------
    columns_ : list
        The chosen columns: names, or positions in an array.
    support_ : array of bool
        Whether each column was chosen.
    coef_ : array
        One for each chosen number, and for each level but the first of a chosen category.
    intercept_ : float

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(50, 6))
    >>> BestSubsetRegressor().fit(X, X[:, 1] - X[:, 4]).columns_
    [1, 4]
    """

    traits = LINEAR

    def __init__(self, size: int | None = None, criterion: str = "bic", *, ignore: tuple[Hashable, ...] = ()) -> None:
        self.size = size
        self.criterion = criterion
        self.ignore = ignore

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        self.subset_ = self.search(X, y).pick(self.size, self.criterion)
        self.columns_, self.coef_ = self.subset_.columns, self.subset_.coefficients
        self.intercept_ = self.subset_.intercept
        self.support_ = np.isin(np.arange(self.n_features_in_), [term.position for term in self.subset_.terms])
        return self

    def search(self, X: Any, y: Any) -> SubsetPath:
        """The best subset of every size, which does not depend on `size` or `criterion`."""
        X = _table_or_array(X)
        validate_data(self, X, y, skip_check_array=True)
        y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=np.float64, input_name="y")
        check_consistent_length(X, y)
        return subset_path(X, y, self.ignore)

    def predict(self, X: Any) -> Floats:
        check_is_fitted(self, "subset_")
        X = validate_data(self, _table_or_array(X), skip_check_array=True, reset=False)
        return self.subset_.predict(as_table(X))


def _table_or_array(X: Any) -> Features:
    return X if is_frame(X) else check_array(X, accept_sparse="csr", dtype=None, ensure_all_finite=False)
