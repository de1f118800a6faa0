"""scikit-learn's fold scores, from kept predictions."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from sklearn import metrics
from sklearn.base import BaseEstimator
from sklearn.model_selection._validation import _score
from sklearn.utils import _safe_indexing

from outsample.core.arrays import Array, Bools, Floats
from outsample.core.dataset import Dataset
from outsample.core.metric import Metric
from outsample.core.predictions import Predictions
from outsample.core.target import Target
from outsample.metrics.builtin import ACCURACY, LOG_LOSS
from outsample.metrics.lookup import BUILT_IN
from outsample.metrics.scorecard import Scorecard

NEAR_TIE = 1e-12
_CLIP = np.finfo(np.float64).eps

# By scikit-learn's function and its options.
_OURS = {
    (metrics.accuracy_score, ()): "accuracy",
    (metrics.balanced_accuracy_score, ()): "balanced_accuracy",
    (metrics.f1_score, (("average", "binary"),)): "f1",
    (metrics.f1_score, (("average", "macro"), ("pos_label", None))): "f1_macro",
    (metrics.roc_auc_score, ()): "roc_auc",
    (metrics.roc_auc_score, (("multi_class", "ovr"),)): "roc_auc",
    (metrics.average_precision_score, ()): "average_precision",
    (metrics.log_loss, ()): "log_loss",
    (metrics.brier_score_loss, ()): "brier",
    (metrics.mean_squared_error, ()): "mse",
    (metrics.root_mean_squared_error, ()): "rmse",
    (metrics.mean_absolute_error, ()): "mae",
    (metrics.r2_score, ()): "r2",
}
_ONE_IS_POSITIVE = frozenset({"f1", "average_precision", "brier"})
_RATIOS_OF_COUNTS = frozenset({"accuracy", "f1"})  # unweighted, these equal scikit-learn's to the last bit


@dataclass(frozen=True, eq=False)
class Scoring:
    """One of scikit-learn's scorers. Our metrics stand in for it where they agree; it scores the other cells itself.

    `y` and `sample_weight` are as the caller gave them, since a metric of theirs may read an index or rely on a type.
    `single` are the candidates whose probabilities came in single precision, as the scorer must then see them.
    """

    scorer: Any
    y: Any
    sample_weight: Any
    error_score: Any
    single: frozenset[int] = frozenset()

    @property
    def weighted(self) -> bool:
        return self.sample_weight is not None

    @cached_property
    def methods(self) -> tuple[str, ...]:
        """The estimator's methods that the scorer can use, from the one that it prefers."""
        methods = self.scorer._response_method
        return (methods,) if isinstance(methods, str) else tuple(methods)

    def metric(self, target: Target) -> Metric | None:
        """The built-in metric that the scorer computes for this target, if there is one."""
        function, options = self.scorer._score_func, tuple(sorted(self.scorer._kwargs.items()))
        if not all(isinstance(value, str | None) for _, value in options):
            return None
        metric = BUILT_IN.get(next((name for key, name in _OURS.items() if key == (function, options)), ""))
        if metric is None or metric.task != target.task or metric.uses_scores == (self.methods == ("predict",)):
            return None
        if metric.name in _ONE_IS_POSITIVE and np.asarray(target.classes).tolist() not in ([0, 1], [-1, 1]):
            return None
        if metric.name == "roc_auc" and target.n_classes > 2 and not (options and self.methods == ("predict_proba",)):
            return None
        return metric if metric.sign == -self.scorer._sign else None

    def can_score(self, predictions: Predictions) -> Bools:
        """Which candidates gave the kind of prediction that the scorer needs."""
        if self.methods == ("predict",) or predictions.scores is None:
            return np.full(len(predictions), self.methods == ("predict",))
        usable = np.where(
            predictions.probabilistic, "predict_proba" in self.methods, "decision_function" in self.methods
        )
        return usable & ~np.isnan(predictions.scores[:, 0, 0])

    def rows(self, data: Dataset) -> Dataset:
        """The data with the weights that count in this score."""
        return data if self.weighted else replace(data, weights=None)

    def fold_scores(self, data: Dataset, predictions: Predictions, wanted: Bools) -> Floats:
        """Candidates x splits, for the `wanted` candidates."""
        data, metric = self.rows(data), self.metric(data.target)
        scores = np.full((len(predictions), len(predictions.splits)), np.nan)
        if metric is not None:
            card = Scorecard(data, predictions, _CLIPPED_LOG_LOSS if metric is LOG_LOSS else metric)
            scores = self.scorer._sign * card.fold_scores
            if metric is ACCURACY and not self.weighted:
                sizes = predictions.splits.test_sizes
                scores = np.rint(scores * sizes) / sizes  # one minus the error rate can differ in its last bit
            if metric.uses_scores:
                scores[:, ~_tests_every_class(card)] = np.nan  # scikit-learn refuses these or warns
                scores[list(self.single)] = np.nan
        self._ask_scorer(data.target, predictions, np.isnan(scores) & wanted[:, None], scores)
        return scores

    def settle_ties(self, data: Dataset, predictions: Predictions, scores: Floats) -> None:
        """Equal scores can differ in their last bit, which then decides the ranks. Let the scorer supply that bit."""
        metric = self.metric(data.target)
        if metric is None or metric.task == "regression" or (metric.name in _RATIOS_OF_COUNTS and not self.weighted):
            return
        means, predicted = scores.mean(axis=1), self._predicted(predictions)
        order = np.argsort(means)
        unsettled = np.zeros(scores.shape, dtype=bool)
        for tied in np.split(order, np.flatnonzero(~(np.diff(means[order]) <= NEAR_TIE)) + 1):
            if any(not np.array_equal(predicted[tied[0]], predicted[other]) for other in tied[1:]):
                unsettled[tied] = True
        self._ask_scorer(data.target, predictions, unsettled, scores)

    def _predicted(self, predictions: Predictions) -> Array:
        return predictions.values if self.methods == ("predict",) or predictions.scores is None else predictions.scores

    def _ask_scorer(self, target: Target, predictions: Predictions, cells: Bools, scores: Floats) -> None:
        splits, predicted = predictions.splits, self._predicted(predictions)
        for index in np.flatnonzero(cells.any(axis=0)).tolist():
            rows, slots = splits.test(index), splits.slots(range(index, index + 1))
            params = {"sample_weight": _safe_indexing(self.sample_weight, rows)} if self.weighted else {}
            known: dict[tuple[bool, bytes], float] = {}  # neighbouring candidates often predict alike
            for position in np.flatnonzero(cells[:, index]):
                answer, probabilistic = predicted[position, slots], bool(predictions.probabilistic[position])
                if position in self.single and predicted is predictions.scores:
                    answer = answer.astype(np.float32)
                if (key := (probabilistic, answer.tobytes())) not in known:
                    model = (_Probabilities if probabilistic else _Decisions)(target)
                    truth = _safe_indexing(self.y, rows)
                    known[key] = _score(model, answer, truth, self.scorer, params, self.error_score)
                scores[position, index] = known[key]


def _tests_every_class(card: Scorecard) -> Bools:
    present = np.zeros((len(card.splits), card.target.n_classes), dtype=bool)
    present[card.splits.split_of_slot, card.target.values] = True
    return np.asarray(present.all(axis=1))


def _clipped_log_loss(target: Target, probabilities: Array) -> Array:
    """Of two classes, scikit-learn looks at the second alone."""
    if target.n_classes == 2:
        true = np.where(target.values, probabilities[..., 1], 1 - probabilities[..., 1])
    else:
        true = probabilities[..., np.arange(len(target.values)), target.values]
    return -np.log(np.clip(true, _CLIP, 1 - _CLIP))


_CLIPPED_LOG_LOSS = replace(LOG_LOSS, per_row=_clipped_log_loss)


class _Kept(BaseEstimator):
    """Stands in for a fitted model. It is handed the kept predictions in place of features."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self.classes_ = target.classes

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "classifier" if self.target.n_classes else "regressor"
        return tags

    def predict(self, values: Array) -> Array:
        return self.target.decode(values).copy()


class _Probabilities(_Kept):
    def predict_proba(self, scores: Floats) -> Floats:
        return scores.copy()


class _Decisions(_Kept):
    def decision_function(self, scores: Floats) -> Floats:
        return (scores[:, 1] if self.target.n_classes == 2 else scores).copy()
