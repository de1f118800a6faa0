"""Restating a search in the engine's terms, where that changes none of its numbers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import get_config
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer
from sklearn.metrics._scorer import _PassthroughScorer, _Scorer
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils import Bunch, get_tags

from outsample.core.arrays import Floats
from outsample.core.boosters import booster_library, needs_codes
from outsample.core.candidate import Base, Candidate
from outsample.core.dataset import Dataset
from outsample.core.features import Features, is_frame
from outsample.core.predictions import ScoreKind
from outsample.core.splits import Complements, Splits
from outsample.core.target import MAX_CLASSES, Target
from outsample.engine.job import Job
from outsample.models.candidates import make_candidates
from outsample.models.grid import Grid
from outsample.searches.request import SINGLE, Request
from outsample.searches.scoring import Scoring
from outsample.shortcuts.protocol import Declined

_DEFAULT_SCORES = {
    ClassifierMixin.score: "accuracy",
    KNeighborsClassifier.score: "accuracy",
    RegressorMixin.score: "r2",
}
_CATBOOST_SCORES = {"CatBoostClassifier.score": "accuracy", "CatBoostRegressor.score": "r2"}


@dataclass(frozen=True, eq=False)
class Translation:
    job: Job
    scorings: dict[str, Scoring]


def translate(request: Request) -> Translation:
    """Raises Declined, with the reason, for a search that only scikit-learn's own code can do exactly."""
    if request.verbose > 1:
        raise Declined("`verbose` above 1 reports each fit")
    if get_config()["array_api_dispatch"] or not request.splits.test_sizes.all():
        raise Declined("the arrays or the splits are unusual")
    if any(request.splits.tests_training_rows(index).any() for index in range(len(request.splits))):
        raise Declined("a split tests rows that it trains on")
    candidates = _candidates(request)
    weights = _weights(request.fit_params.values(), request.splits.n_rows)
    bases = list(dict.fromkeys(candidate.base for candidate in candidates))
    is_classifier, pairwise = _kind(bases, request)
    X, target = _features(request.X, pairwise), _target(request.y, is_classifier)
    data = Dataset(X, target, np.arange(len(target.values)), len(target.values), weights=weights, pairwise=pairwise)
    if any(needs_codes(base.final.template.estimator) for base in bases) and not _has_codes(target, request.splits):
        raise Declined("XGBoost refuses these labels")
    scorers = request.named_scorers or {SINGLE: request.scorer}
    scorings = {name: _scoring(scorer, bases, request) for name, scorer in scorers.items()}
    wanted = _wanted(scorings.values(), bases, data, request.splits)
    return Translation(Job(data, candidates, request.splits, wanted, own_precision=True), scorings)


def _weights(given: Iterable[Any], n_rows: int) -> Floats | None:
    """The one vector of positive numbers that all the parameters hold."""
    vectors = [np.asarray(vector) for vector in given]
    if not vectors:
        return None
    first = vectors[0]
    usable = first.shape == (n_rows,) and (first.dtype == np.float64 or first.dtype.kind in "iu")
    if not usable or not (np.isfinite(first) & (first > 0)).all() or any(not np.array_equal(first, v) for v in vectors):
        raise Declined("the fit parameters are not one set of positive weights")
    return first.astype(np.float64)


def _candidates(request: Request) -> list[Candidate]:
    if get_config()["enable_metadata_routing"] and (request.fit_params or _holds_metadata(request.score_params)):
        raise Declined("metadata is routed")
    try:
        candidates = make_candidates([(None, Grid(request.estimator, request.settings))], seed=None)
    except Exception as error:  # scikit-learn asks less of an estimator, and words its own errors
        raise Declined("the estimator is unusual") from error
    if not request.fit_params:
        return candidates
    bases = {base: _weighted(base, request.fit_params) for base in {candidate.base for candidate in candidates}}
    return [replace(candidate, base=bases[candidate.base]) for candidate in candidates]


def _holds_metadata(routed: Any) -> bool:
    """Routing nests the values by consumer and method, and leaves the nests there when they are empty."""
    return any(not isinstance(value, Bunch) or _holds_metadata(value) for value in routed.values())


def _weighted(base: Base, fit_params: dict[str, Any]) -> Base:
    paths = frozenset(path for path in base.weighted if f"{path}sample_weight" in fit_params)
    if len(paths) != len(fit_params) or any(isinstance(value, dict) for value in fit_params.values()):
        raise Declined("there are fit parameters other than weights")
    return Base(base.estimator, paths)


def _kind(bases: Sequence[Base], request: Request) -> tuple[bool, bool]:
    """Whether the candidates are classifiers, and whether they take a precomputed kernel."""
    if any(getattr(step.template.estimator, "_skl_callbacks", None) for base in bases for step in base.steps.values()):
        raise Declined("the estimator has callbacks")
    kinds = {(tags.estimator_type, tags.input_tags.pairwise) for tags in (get_tags(base.estimator) for base in bases)}
    kind, pairwise = kinds.pop()
    if kinds or kind not in ("classifier", "regressor"):
        raise Declined("the candidates are not all classifiers or all regressors")
    words = (value for settings in request.settings for value in settings.values() if isinstance(value, str))
    if any(pairwise or word == "precomputed" for word in words):
        raise Declined("the grid may switch between features and a precomputed kernel")
    return kind == "classifier", pairwise


def _features(X: Any, pairwise: bool) -> Features:
    if isinstance(X, list | pd.Series) and all(isinstance(text, str) for text in X) and not pairwise:
        return np.array(X, dtype=object)
    is_array = type(X) in (np.ndarray, np.memmap)
    if pairwise and not (is_array and X.shape == (len(X), len(X))):
        raise Declined("the kernel is not a square array")
    if not (is_array or sparse.issparse(X) or is_frame(X)):
        raise Declined("X is not an array, a sparse matrix or a frame")
    return X


def _target(y: Any, is_classifier: bool) -> Target:
    labels = np.asarray(y) if isinstance(y, list | np.ndarray) or hasattr(y, "to_numpy") else np.empty(())
    if labels.ndim != 1 or pd.isna(labels).any():
        raise Declined("y is not one column without blanks")
    kind = labels.dtype.kind
    if not is_classifier and (kind in "iu" or labels.dtype == np.float64) and np.isfinite(labels).all():
        return Target(labels.astype(np.float64, copy=False))
    whole = kind in "biu" or (kind == "f" and np.isfinite(labels).all() and not (labels % 1).any())
    if is_classifier and (whole or pd.api.types.infer_dtype(labels) == "string"):
        classes, codes = np.unique(labels, return_inverse=True)
        if 2 <= len(classes) <= MAX_CLASSES:
            return Target(codes, classes, 1 if len(classes) == 2 else None)
    raise Declined("y is neither classes nor double-precision numbers")


def _scoring(scorer: Any, bases: Sequence[Base], request: Request) -> Scoring:
    if type(scorer) is _PassthroughScorer:
        names = {_default_score(base, request) for base in bases}
        if len(names) > 1 or None in names:
            raise Declined("the estimator has a `score` method of its own")
        scorer = get_scorer(names.pop())
    if type(scorer) is not _Scorer:
        raise Declined("the scorer is a function of the fitted estimator")
    weights = request.score_params.get("sample_weight")
    weighted = weights is not None and scorer._accept_sample_weight()
    return Scoring(scorer, request.y, weights if weighted else None, request.error_score)


def _default_score(base: Base, request: Request) -> str | None:
    kind = _final_kind(base)
    if booster_library(base.final.template.estimator) == "catboost" and not request.fit_params:
        return _CATBOOST_SCORES.get(getattr(getattr(kind, "score", None), "__qualname__", ""))
    return _DEFAULT_SCORES.get(getattr(kind, "score", None))


def _has_codes(target: Target, splits: Splits) -> bool:
    is_counted = np.array_equal(np.asarray(target.classes), np.arange(target.n_classes))
    return is_counted and _trains_on_every_class(target, splits)


def _wanted(scorings: Iterable[Scoring], bases: Sequence[Base], data: Dataset, splits: Splits) -> ScoreKind | None:
    """The one kind of class score that serves every scorer."""
    methods = {scoring.methods for scoring in scorings} - {("predict",)}
    if not methods:
        return None
    if not data.target.n_classes or not {"predict_proba", "decision_function"}.issuperset(sum(methods, ())):
        raise Declined("the scorer needs an unusual kind of prediction")
    if not _trains_on_every_class(data.target, splits):
        raise Declined("a training fold lacks a class")
    if all(first == "decision_function" for first, *_ in methods):
        return "decisions"
    if any(first == "decision_function" for first, *_ in methods) and any(map(_may_decide, bases)):
        raise Declined("the scorers need both probabilities and decision values")
    return "probabilities"


def _final_kind(base: Base) -> type:
    return next(reversed(base.steps.values())).kind


def _may_decide(base: Base) -> bool:
    return hasattr(_final_kind(base), "decision_function")


def _trains_on_every_class(target: Target, splits: Splits) -> bool:
    if isinstance(splits, Complements):
        total = target.class_counts()
        return all((target.take(splits.test(index)).class_counts() < total).all() for index in range(len(splits)))
    return all(target.take(splits.train(index)).class_counts().all() for index in range(len(splits)))
