"""Nearest-neighbour estimators whose answers do not depend on the order of the rows."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from outsample.core.arrays import Array, Floats, Ints
from outsample.core.errors import InputError, require_choice, require_count
from outsample.models.nearest.points import as_matrix, distinct_points
from outsample.models.nearest.poll import Poll, Verdicts, find_among
from outsample.models.nearest.search import Search
from outsample.models.nearest.votes import Ballots, Neighbours, Rule, cast_ballots
from outsample.models.traits import NEIGHBOURS

WEIGHTS = ("uniform", "distance")


class _Neighbors(BaseEstimator):
    traits = NEIGHBOURS

    def __init__(self, n_neighbors: int = 5, *, weights: str = "uniform") -> None:
        self.n_neighbors = n_neighbors
        self.weights = weights

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _remember(self, X: Any, values: Array, n_classes: int) -> None:
        self._check_settings(len(values))
        points = distinct_points(as_matrix(X))
        self.points_ = points.matrix.copy()
        self.counts_ = points.total(np.ones(len(values), dtype=np.intp))
        self.ballots_ = points.total(cast_ballots(values[None], n_classes, len(values)), axis=1)

    def _check_settings(self, n_rows: int) -> None:
        require_count("`n_neighbors`", self.n_neighbors, 1)
        require_choice("`weights` called", self.weights, WEIGHTS)
        if self.n_neighbors > n_rows:
            raise InputError(
                f"n_neighbors={self.n_neighbors} is more than the training rows (n_samples={n_rows}). Use fewer."
            )

    def _poll(self, X: Any, keep_scores: bool = False) -> Verdicts:
        check_is_fitted(self)
        self._check_settings(self.counts_.sum())
        queries = as_matrix(validate_data(self, X, accept_sparse="csr", reset=False))
        search = Search(self.points_)

        def find(rows: Ints, depth: int) -> Neighbours:
            index, squared = find_among(search, queries[rows], depth)
            return Neighbours(index, self.counts_[index], squared)

        n_classes = len(getattr(self, "classes_", ()))
        rule = Rule(np.array([self.n_neighbors], dtype=np.intp), self.weights == "distance", n_classes, keep_scores)
        verdicts = Verdicts.blank(rule, 1, queries.shape[0])
        poll = Poll(find, len(self.counts_), Ballots(self.ballots_, summed=True), rule, verdicts)
        poll.run(search.visiting_order(queries), rule.largest)
        return verdicts


class NeighborsClassifier(ClassifierMixin, _Neighbors):
    """Predicts the commonest class among the nearest training rows, by exact Euclidean distance.

    Rows tied at the k-th distance share the remaining votes equally. A tied vote goes to the first class in
    sorted order.

    Parameters
    ----------
    n_neighbors : int
        The number of votes, k. At most the number of training rows.
    weights : "uniform" or "distance"
        With "distance", a vote counts in inverse proportion to its distance, and rows at no distance decide alone.

    Examples
    --------
    >>> NeighborsClassifier(1).fit([[-1], [1]], ["a", "b"]).predict_proba([[0]])
    array([[0.5, 0.5]])
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Remember the training rows."""
        X, y = validate_data(self, X, y, accept_sparse="csr")
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        self._remember(X, codes, len(self.classes_))
        return self

    def predict(self, X: Any) -> Array:
        """The class with the most votes, for each row."""
        codes = self._poll(X).values[0, 0]
        return self.classes_[codes]

    def predict_proba(self, X: Any) -> Floats:
        """Each class's share of the votes, as rows x classes."""
        scores = self._poll(X, keep_scores=True).scores
        assert scores is not None
        return scores[0, 0]


class NeighborsRegressor(RegressorMixin, _Neighbors):
    """Predicts the mean target of the nearest training rows, by exact Euclidean distance.

    Rows tied at the k-th distance share the remaining weight equally.

    Parameters
    ----------
    n_neighbors : int
        The number of rows to average, k. At most the number of training rows.
    weights : "uniform" or "distance"
        With "distance", a row counts in inverse proportion to its distance, and rows at no distance decide alone.

    Examples
    --------
    >>> NeighborsRegressor(2).fit([[0], [-1], [1]], [0, 10, 30]).predict([[0]])
    array([10.])
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Remember the training rows."""
        X, y = validate_data(self, X, y, accept_sparse="csr", y_numeric=True)
        self._remember(X, y.astype(np.float64), 0)
        return self

    def predict(self, X: Any) -> Floats:
        """The mean target of each row's neighbours."""
        return self._poll(X).values[0, 0]
