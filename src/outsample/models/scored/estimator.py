"""What the estimators of our own families share: checking the rows, and predicting from scores."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from outsample.core.arrays import Array, Floats
from outsample.core.features import Features
from outsample.models.scored.response import class_response, number_response
from outsample.models.scored.threads import one_blas_thread
from outsample.models.scored.training import Training, distinct_rows

_NUMBERS: dict[str, Any] = {"dtype": np.float64, "ensure_all_finite": "allow-nan"}


class Scored(BaseEstimator, ABC):
    """A model that takes numbers with blanks, and codes in the columns that `categories` lists.

    `unit_weight` is the sample weight that counts as one row. `varied` names the parameter that `path` runs along.
    """

    varied: ClassVar[str]
    categories: Sequence[int]
    drifting: Sequence[int]
    unit_weight: float
    loss: str

    def fit(self, X: Features, y: Array, sample_weight: Floats | None = None) -> Self:
        return self.fit_training(self.training(X, y, sample_weight))

    def training(self, X: Features, y: Array, sample_weight: Floats | None = None) -> Training:
        """The checked rows, which other models with the same `training_key` can share."""
        X, y = validate_data(self, X, y, y_numeric=not is_classifier(self), **_NUMBERS)
        weights = _check_sample_weight(sample_weight, X, dtype=np.float64, ensure_non_negative=True) / self.unit_weight
        if not weights.any():
            raise ValueError("Every sample weight is zero.")
        classes = None
        if is_classifier(self):
            check_classification_targets(y)
            classes, y = np.unique(y, return_inverse=True)
            if len(classes) < 2:
                raise ValueError("The training rows hold only one class.")
        if not weights.all():
            X, y, weights = X[weights > 0], y[weights > 0], weights[weights > 0]
        X, y, weights = distinct_rows(X, y.astype(np.float64) if classes is None else y, weights)
        response = number_response(self.loss, y, weights) if classes is None else class_response(len(classes))
        categorical = np.zeros(X.shape[1], dtype=bool)
        categorical[list(self.categories)] = True
        return Training(X, y, weights, categorical, response, classes, tuple(self.drifting))

    @property
    def training_key(self) -> tuple[Any, ...]:
        return (
            tuple(self.categories),
            tuple(self.drifting),
            self.unit_weight,
            None if is_classifier(self) else self.loss,
        )

    def fit_training(self, training: Training) -> Self:
        self.n_features_in_, self.response_ = training.X.shape[1], training.response
        if training.classes is not None:
            self.classes_ = training.classes
        with one_blas_thread():
            self.factor_ = self._fit(training)
        return self

    @abstractmethod
    def _fit(self, training: Training) -> float:
        """Fit, and return the factor for the predictions, which keeps the total of a model on a log scale."""

    @abstractmethod
    def _scores(self, X: Floats) -> Floats:
        """Rows x outputs."""

    @abstractmethod
    def path(self, training: Training, X: Floats, values: Sequence[Any]) -> Iterator[Floats]:
        """The numbers or probabilities for `X` that a fit would give at each of the ascending `values` of `varied`."""

    def _predicted(self, X: Features) -> Floats:
        check_is_fitted(self)
        return self.factor_ * self.response_.decode(self._scores(validate_data(self, X, reset=False, **_NUMBERS)))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class ScoredRegressor(RegressorMixin, Scored):
    """A target that was never negative gets no negative prediction."""

    def predict(self, X: Features) -> Floats:
        return self._predicted(X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.loss in ("poisson", "log_squared_error")
        return tags


class ScoredClassifier(ClassifierMixin, Scored):
    """No probability is ever 0 or 1."""

    def predict_proba(self, X: Features) -> Floats:
        return self._predicted(X)

    def predict(self, X: Features) -> Array:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]
