"""A classifier together with its threshold, or with the labels that it was asked to learn."""

from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.utils.validation import check_is_fitted

from outsample.core.arrays import Floats


class FractionLabels(FrozenEstimator):
    """A classifier of labels such as 0.5 and 1.5. It was fitted on their text, since scikit-learn refuses them."""

    @property
    def classes_(self) -> Floats:
        return np.asarray(self.estimator.classes_, dtype=np.float64)

    def predict(self, X: Any) -> Floats:
        return np.asarray(self.estimator.predict(X), dtype=np.float64)


class Thresholded(FixedThresholdClassifier):
    """Predicts the positive class from `threshold` up. Its steps, coefficients and so on are those of `estimator`."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name in ("estimator", "estimator_", "transform", "fit_transform"):
            raise AttributeError(name)
        return getattr(self._fitted, name)

    def __getitem__(self, step: Any) -> Any:
        return self._fitted[step]

    def __sklearn_is_fitted__(self) -> bool:
        try:
            check_is_fitted(self._fitted)
        except NotFittedError:
            return False
        return True

    @property
    def _fitted(self) -> Any:
        return vars(self).get("estimator_", self.estimator)
