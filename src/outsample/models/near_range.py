"""Keeping a far-out row from throwing a straight line."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin

from outsample.core.arrays import Floats

REACH = 0.5  # of the training range, beyond each end. Less would cut off the ordinary tail of a skewed column


class NearRange(OneToOneFeatureMixin, TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Hold each column near its training range. Training rows pass unchanged, so the fit is the textbook one.

    Parameters
    ----------
    free : positions of the columns that move with time, and so are expected to leave their range.
    """

    ignores_target = True

    def __init__(self, free: tuple[int, ...] = ()) -> None:
        self.free = free

    def fit(self, X: Floats, y: Any = None) -> Self:
        self.n_features_in_ = X.shape[1]
        least, greatest = X.min(axis=0), X.max(axis=0)
        reach = REACH * (greatest - least)
        reach[list(self.free)] = np.inf
        self.low_, self.high_ = least - reach, greatest + reach
        return self

    def fit_transform(self, X: Floats, y: Any = None) -> Floats:
        self.fit(X)
        return X

    def transform(self, X: Floats) -> Floats:
        return np.clip(X, self.low_, self.high_)
