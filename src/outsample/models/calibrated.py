"""Probabilities from a classifier that counts votes, and so can be sure of a class on little evidence."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted

from outsample.core.arrays import Array, Floats
from outsample.core.features import Features
from outsample.core.step import Estimator


def recalibrated(chances: Floats, shares: Floats, shrinkage: Any, power: Any) -> Floats:
    """Draw the `chances` towards the classes' `shares`, then sharpen what difference is left."""
    sharpened = shares * ((1 - shrinkage) * chances / shares + shrinkage) ** power
    return sharpened / sharpened.sum(axis=-1, keepdims=True)


class Calibrated(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """A classifier whose probabilities pass through `recalibrated`. Its other attributes are those of `estimator`.

    With any `shrinkage` above 0, no probability is 0. It predicts the likeliest class.
    """

    def __init__(self, estimator: Estimator, shrinkage: float = 0.03, power: float = 1.0) -> None:
        self.estimator = estimator
        self.shrinkage = shrinkage
        self.power = power

    def fit(self, X: Features, y: Array | Sequence[Any], **fit_params: Any) -> Self:
        self.estimator_ = clone(self.estimator).fit(X, y, **fit_params)
        self.shares_ = class_shares(np.unique(np.ravel(y), return_inverse=True)[1], fit_params.get("sample_weight"))
        return self

    def predict_proba(self, X: Features) -> Floats:
        check_is_fitted(self)
        return recalibrated(self.estimator_.predict_proba(X), self.shares_, self.shrinkage, self.power)

    def predict(self, X: Features) -> Array:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.estimator_.classes_[likeliest]

    def __getattr__(self, name: str) -> Any:
        if name.startswith(("_", "predict", "staged", "decision")) or name in ("estimator", "estimator_"):
            raise AttributeError(name)
        return getattr(vars(self).get("estimator_", self.estimator), name)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self.estimator).input_tags
        return tags


def class_shares(codes: Array, weights: Floats | None, n_classes: int = 0) -> Floats:
    sizes = np.bincount(codes, weights, n_classes)
    return np.maximum(sizes / sizes.sum(), 1e-9)
