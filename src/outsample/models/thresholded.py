"""A classifier together with its threshold."""

from typing import Any

from sklearn.model_selection import FixedThresholdClassifier


class Thresholded(FixedThresholdClassifier):
    """Predicts the positive class from `threshold` up. Its steps, coefficients and so on are those of `estimator`."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name in ("estimator", "estimator_", "transform", "fit_transform"):
            raise AttributeError(name)
        return getattr(self._fitted, name)

    def __getitem__(self, step: Any) -> Any:
        return self._fitted[step]

    @property
    def _fitted(self) -> Any:
        return vars(self).get("estimator_", self.estimator)
