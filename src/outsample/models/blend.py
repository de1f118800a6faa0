"""A weighted mean of several models' predictions."""

from collections.abc import Hashable, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from outsample.core.arrays import Array, Floats
from outsample.core.candidate import Base, Candidate
from outsample.core.features import Features
from outsample.core.outputs import final_estimator
from outsample.core.step import Estimator, freeze
from outsample.models.scored.estimator import Scored
from outsample.models.scored.training import Training


class _Blend(BaseEstimator):
    def __init__(self, members: Sequence[Estimator] = (), weights: Sequence[float] | None = None) -> None:
        self.members = members
        self.weights = weights

    def fit(self, X: Features, y: Array, sample_weight: Floats | None = None) -> Self:
        if not len(self.members) or (self.weights is not None and len(self.weights) != len(self.members)):
            raise ValueError("A blend needs at least one member, and one weight for each.")
        shared: dict[Hashable, tuple[list[Any], Training]] = {}
        self.members_ = [_fitted(member, X, y, sample_weight, shared) for member in self.members]
        validate_data(self, X, skip_check_array=True)
        return self

    def _mean(self, method: str, X: Features) -> Floats:
        check_is_fitted(self)
        return np.average([getattr(member, method)(X) for member in self.members_], axis=0, weights=self.weights)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = all(get_tags(member).input_tags.allow_nan for member in self.members)
        return tags


def _fitted(
    member: Estimator, X: Features, y: Array, weights: Floats | None, shared: dict[Hashable, tuple[list[Any], Training]]
) -> Estimator:
    """Our own families share their prepared rows and their additive fit."""
    if type(member) is not Pipeline or not isinstance(final_estimator(member), Scored):
        return Candidate("", Base(member), {}, {}).fit(X, np.asarray(y), weights)
    *steps, (name, model) = clone(member).steps
    key = freeze(steps), model.training_key
    if key not in shared:
        shared[key] = steps, model.training(Pipeline(steps).fit_transform(X) if steps else X, y, weights)
    steps, training = shared[key]
    return Pipeline([*steps, (name, model.fit_training(training))])


class BlendRegressor(RegressorMixin, _Blend):
    """The weighted mean of the `members`, each of which is fitted on all the rows.

    Unlike scikit-learn's voting estimators, it hands sample weights on to the steps of a pipeline.
    """

    def predict(self, X: Features) -> Floats:
        return self._mean("predict", X)


class BlendClassifier(ClassifierMixin, _Blend):
    """The weighted mean of the `members`' probabilities."""

    @property
    def classes_(self) -> Array:
        return self.members_[0].classes_

    def predict_proba(self, X: Features) -> Floats:
        return self._mean("predict_proba", X)

    def predict(self, X: Features) -> Array:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]


def blend_of(members: Sequence[Pipeline], weights: Sequence[float], classifies: bool) -> Pipeline:
    """A pipeline like those of the families. The first step is taken out of the members if they all have it."""
    common = int(len({freeze(member.steps[0]) for member in members}) == 1)
    kind = BlendClassifier if classifies else BlendRegressor
    blend = kind([Pipeline(member.steps[common:]) for member in members], tuple(weights))
    return Pipeline([*members[0].steps[:common], ("model", blend)])
