"""From the `metric` argument to a Metric."""

import math
import warnings
from dataclasses import dataclass
from inspect import signature
from typing import Any

import numpy as np
from sklearn import metrics as sklearn_metrics

from outsample.core.arrays import Array, Floats
from outsample.core.errors import InputError, unknown
from outsample.core.metric import Metric, Needs
from outsample.core.target import Target, Task
from outsample.metrics import builtin
from outsample.metrics.confusion import of_counts
from outsample.metrics.ranking import AVERAGE_PRECISION, ROC_AUC

DOMINANT_SHARE = 0.8

BUILT_IN: dict[str, Metric] = {
    metric.name: metric
    for metric in (
        builtin.ACCURACY,
        builtin.ERROR_RATE,
        builtin.BALANCED_ACCURACY,
        builtin.F1_SCORE,
        builtin.F1_MACRO,
        builtin.SENSITIVITY,
        builtin.RECALL,
        builtin.SPECIFICITY,
        builtin.PRECISION,
        builtin.MCC,
        ROC_AUC,
        AVERAGE_PRECISION,
        builtin.LOG_LOSS,
        builtin.BRIER,
        builtin.MSE,
        builtin.RMSE,
        builtin.MAE,
        builtin.R_SQUARED,
        builtin.POISSON_DEVIANCE,
    )
}

# scikit-learn's functions that, with no options, are one of ours.
_EQUIVALENT = {
    sklearn_metrics.accuracy_score: "accuracy",
    sklearn_metrics.zero_one_loss: "error_rate",
    sklearn_metrics.balanced_accuracy_score: "balanced_accuracy",
    sklearn_metrics.matthews_corrcoef: "mcc",
    sklearn_metrics.log_loss: "log_loss",
    sklearn_metrics.brier_score_loss: "brier",
    sklearn_metrics.mean_squared_error: "mse",
    sklearn_metrics.root_mean_squared_error: "rmse",
    sklearn_metrics.mean_absolute_error: "mae",
    sklearn_metrics.r2_score: "r2",
}
_ALIASES = {"auc": "roc_auc", "roc_auc_ovr": "roc_auc"}
_PROPORTIONS = (
    "precision_score",
    "recall_score",
    "f1_score",
    "fbeta_score",
    "jaccard_score",
    "roc_auc_score",
)


@dataclass(frozen=True, kw_only=True)
class Scorer(Metric):
    """A scikit-learn scorer's function, applied to kept predictions."""

    options: dict[str, Any]
    known_task: Task | None

    @property
    def task(self) -> Task | None:
        return self.known_task

    def score(self, target: Target, predicted: Array, weights: Floats | None = None) -> Floats:
        assert self.statistic is not None
        accepted = signature(self.statistic).parameters
        options = self.options | self._weighting(weights)
        if target.classes is not None:
            target = self._orient(target, options, "pos_label" in accepted)
            if "labels" in accepted and self.uses_scores:
                options.setdefault("labels", target.classes)
        return self._call(self._quietly, target, predicted, (), **options)

    def _orient(self, target: Target, options: dict[str, Any], takes_label: bool) -> Target:
        """Agree with the function on the positive class: its own, or ours, or else the later in sorted order."""
        if target.classes is None or target.n_classes != 2:
            return target
        if takes_label and options.get("pos_label") is None and options.get("average", "binary") == "binary":
            options["pos_label"] = target.classes[target.positive]
        label = options.get("pos_label")
        positive = 1 if label is None else int(target.encode(np.array([label]))[0])
        return Target(target.values, target.classes, positive, target.name)

    def _quietly(self, truth: Array, predicted: Array, **options: Any) -> float:
        assert self.statistic is not None
        try:
            with warnings.catch_warnings(action="ignore"):
                return self.statistic(truth, predicted, **options)
        except ValueError as error:
            raise InputError(f"The metric `{self.name}` cannot score these predictions: {error}") from error


def find_metric(metric: Any) -> Metric:
    """The Metric for a name, a scikit-learn scorer or a Metric."""
    if isinstance(metric, Metric):
        return metric
    if isinstance(metric, str):
        name = _ALIASES.get(metric.lower(), metric.lower())
        if name in BUILT_IN:
            return BUILT_IN[name]
        if name not in sklearn_metrics.get_scorer_names():
            raise unknown("metric", metric, BUILT_IN)
        return _from_scorer(sklearn_metrics.get_scorer(name), name.removeprefix("neg_"))
    if hasattr(metric, "_score_func"):
        return _from_scorer(metric, getattr(metric._score_func, "__name__", "score"))
    raise InputError(
        f"`metric` cannot be {metric!r}. Give a name, or wrap a function in `sklearn.metrics.make_scorer` "
        "or `outsample.Metric`."
    )


def settle_metric(metric: Metric | None, target: Target) -> Metric:
    """The metric if it suits the target, or the default one."""
    if metric is None:
        if target.classes is None:
            return builtin.RMSE
        if target.class_counts().max() < DOMINANT_SHARE * len(target.values):
            return builtin.ACCURACY
        return ROC_AUC if target.n_classes == 2 else builtin.BALANCED_ACCURACY
    if metric.task not in (None, target.task):
        raise InputError(f"The metric `{metric.name}` is for {metric.task}, but the task is {target.task}.")
    if metric is builtin.POISSON_DEVIANCE and target.values.min() < 0:
        raise InputError(f"The Poisson deviance is for counts and rates, but `{target.name}` has negative values.")
    return metric


def _from_scorer(scorer: Any, name: str) -> Metric:
    function, greater_is_better = scorer._score_func, scorer._sign > 0
    ours = BUILT_IN.get(_EQUIVALENT.get(function, ""))
    if ours and not scorer._kwargs and ours.greater_is_better == greater_is_better:
        return ours
    methods = (scorer._response_method,) if isinstance(scorer._response_method, str) else scorer._response_method
    if list(methods) == ["predict"] and (counted := of_counts(name, function, scorer._kwargs, greater_is_better)):
        return counted
    module, function_name = getattr(function, "__module__", ""), getattr(function, "__name__", "")
    ranks = "decision_function" in methods or function_name in ("roc_auc_score", "average_precision_score")
    needs: Needs = "values" if "predict" in methods else "scores" if ranks else "probabilities"
    task: Task | None = "regression" if module == "sklearn.metrics._regression" else None
    if needs != "values" or module == "sklearn.metrics._classification":
        task = "classification"
    is_loss = module.startswith("sklearn.") and not greater_is_better
    return Scorer(
        name,
        statistic=function,
        greater_is_better=greater_is_better,
        needs=needs,
        range=builtin.UNIT if function_name in _PROPORTIONS else builtin.POSITIVE if is_loss else (-math.inf, math.inf),
        options=scorer._kwargs,
        known_task=task,
    )
