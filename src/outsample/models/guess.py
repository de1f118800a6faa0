"""The `baseline` family's classifier."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from outsample.core.arrays import Array, Floats
from outsample.core.features import Features
from outsample.models.traits import LINEAR


class GuessClassifier(ClassifierMixin, BaseEstimator):
    """Give every row the same class and the same probabilities.

    Parameters
    ----------
    shares : pairs of a class and its share, optional
        By default the training rows' shares. Under leave-one-out those always point away from the held-out row.
    label : optional
        The class to predict. By default the one with the largest share.
    """

    traits = LINEAR

    def __init__(self, shares: tuple[tuple[Any, float], ...] | None = None, label: Any = None) -> None:
        self.shares = shares
        self.label = label

    def fit(self, X: Features, y: Array, sample_weight: Floats | None = None) -> Self:
        if self.shares is None:
            self.classes_, codes = np.unique(y, return_inverse=True)
            sizes = np.bincount(codes, sample_weight)
        else:
            self.classes_ = np.array([label for label, _ in self.shares], dtype=np.asarray(y).dtype)
            sizes = np.array([share for _, share in self.shares])
        self.shares_ = sizes / sizes.sum()
        return self

    def predict(self, X: Features) -> Array:
        label = self.classes_[self.shares_.argmax()] if self.label is None else self.label
        return np.full(X.shape[0], label, dtype=self.classes_.dtype)

    def predict_proba(self, X: Features) -> Floats:
        return np.tile(self.shares_, (X.shape[0], 1))
