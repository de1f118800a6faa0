"""Copying and fitting LightGBM, XGBoost and CatBoost models, which bend scikit-learn's rules. None is imported here."""

import copy
import os
from collections.abc import Hashable, Mapping
from functools import lru_cache
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone, is_classifier
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import accuracy_score, r2_score
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if

from outsample.core.arrays import Array, Floats
from outsample.core.features import Features, with_levels

_ROOTS = {("lightgbm", "LGBMModel"), ("xgboost", "XGBModel"), ("catboost", "CatBoost")}


def booster_library(estimator: Any) -> str | None:
    """The boosting library whose model this is, if any."""
    return _library(type(estimator))  # type: ignore[arg-type]


@lru_cache(maxsize=256)
def _library(kind: type) -> str | None:
    ancestors = ((parent.__module__.partition(".")[0], parent.__name__) for parent in kind.__mro__)
    return next((library for library, name in ancestors if (library, name) in _ROOTS), None)


def unfitted_copy(value: Any) -> Any:
    """`clone`, also for CatBoost models. They copy their lists and dicts, which `clone` takes for a fault."""
    if isinstance(value, dict):
        return {name: unfitted_copy(item) for name, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(unfitted_copy, value))
    if booster_library(value) != "catboost":
        try:
            return clone(value, safe=False)
        except (RuntimeError, KeyError):
            if "catboost" not in map(booster_library, value.get_params().values()):
                raise
    return type(value)(**unfitted_copy(value.get_params(deep=False)))


def fit_model(estimator: Any, X: Features, y: Array, params: Mapping[str, Any]) -> Any:
    """Fit an estimator or pipeline. A booster at its end stays in an EncodedBooster only if it needs one."""
    pipeline, final = None, estimator
    while type(final) is Pipeline:
        pipeline, final = final, final.steps[-1][1]
    if not booster_library(final) and not needs_codes(final):
        estimator.fit(X, y, **params)
        return estimator
    encoded = EncodedBooster(final)
    if pipeline is None:
        return encoded.fit(X, y, **params).unwrapped()
    name = pipeline.steps[-1][0]
    pipeline.steps[-1] = (name, encoded)
    estimator.fit(X, y, **params)
    pipeline.steps[-1] = (name, encoded.unwrapped())
    return estimator


def needs_codes(estimator: Any) -> bool:
    """XGBoost takes only the labels 0, 1, 2 and so on."""
    inner = None if isinstance(estimator, FrozenEstimator) else getattr(estimator, "estimator", None)
    return "xgboost" in (booster_library(estimator), booster_library(inner)) and is_classifier(estimator)


class EncodedBooster(MetaEstimatorMixin, BaseEstimator):
    """A boosted model that is shown its labels or its text columns as codes, and answers in the user's own terms.

    Whatever else the fitted model offers, such as `feature_importances_`, is offered here too.

    Attributes
    ----------
    estimator_ : the library's own fitted model.
    labels_ : the label of each class code, or None when the model was given the labels themselves.
    levels_ : the levels of each column that is encoded. Any other value counts as a blank.
    """

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, X: Features, y: Any, **params: Any) -> Self:
        model = self.estimator_ = unfitted_copy(self.estimator)
        self.labels_ = _labels_to_encode(y) if needs_codes(model) else None
        self.levels_ = _declare_categories(model, X, params) if isinstance(X, pd.DataFrame) else {}
        _limit_threads(model)
        if isinstance(pairs := params.get("eval_set"), list | tuple):
            params["eval_set"] = self._eval_set(pairs)
        if isinstance(tables := params.get("eval_X"), pd.DataFrame | tuple):
            params["eval_X"] = tuple(map(self.encode, tables)) if isinstance(tables, tuple) else self.encode(tables)
        model.fit(self.encode(X), self._codes(y), **_quietly(model, params))
        return self

    def unwrapped(self) -> Any:
        """The library's own model, unless something had to be encoded for it."""
        return self.estimator_ if self.labels_ is None and not self.levels_ else self

    def encode(self, X: Features) -> Features:
        """The rows as `estimator_` takes them."""
        if not self.levels_:
            return X
        X = with_levels(X, self.levels_)
        if booster_library(self.estimator) == "catboost":  # it refuses blanks
            for name in self.levels_:
                X[name] = X[name].cat.codes
        return X

    @property
    def classes_(self) -> Array:
        return self.estimator_.classes_ if self.labels_ is None else self.labels_

    def predict(self, X: Features, **options: Any) -> Array:
        predicted = self.estimator_.predict(self.encode(X), **options)
        return predicted if self.labels_ is None else self.labels_[predicted]

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Features, **options: Any) -> Floats:
        return self.estimator_.predict_proba(self.encode(X), **options)

    @available_if(lambda self: hasattr(self.estimator, "decision_function"))  # type: ignore[untyped-decorator]
    def decision_function(self, X: Features, **options: Any) -> Floats:
        return self.estimator_.decision_function(self.encode(X), **options)

    def score(self, X: Features, y: Any, sample_weight: Floats | None = None) -> float:
        metric = accuracy_score if is_classifier(self) else r2_score
        return float(metric(y, self.predict(X), sample_weight=sample_weight))

    def __getattr__(self, name: str) -> Any:
        # Other ways to predict would be given rows that are not encoded.
        passed_on = name.startswith(("get_", "best_", "evals_")) or name.endswith("_")
        if name.startswith("_") or not passed_on or "estimator_" not in vars(self):
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return getattr(self.estimator_, name)

    def __sklearn_tags__(self) -> Tags:
        return get_tags(self.estimator)

    def _codes(self, y: Any) -> Any:
        if self.labels_ is None:
            return y
        codes = pd.Index(self.labels_).get_indexer(np.asarray(y))
        if (codes < 0).any():
            raise ValueError("`eval_set` has a class that the training rows lack")
        return codes

    def _eval_set(self, pairs: Any) -> Any:
        if isinstance(pairs, tuple) and not isinstance(pairs[0], tuple):
            return self._eval_set([pairs])
        return [(self.encode(pair[0]), self._codes(pair[1])) if isinstance(pair, tuple) else pair for pair in pairs]


def _labels_to_encode(y: Any) -> Array | None:
    labels = np.unique(y)
    return None if labels.dtype.kind in "iuf" and np.array_equal(labels, np.arange(len(labels))) else labels


def _declare_categories(model: Any, X: pd.DataFrame, params: Mapping[str, Any]) -> dict[Hashable, list[Any]]:
    """Tell the model of the columns that it would refuse, and return the levels of those that must be encoded."""
    library = booster_library(model)
    others = [name for name, dtype in X.dtypes.items() if dtype.kind == "O"] if library else []
    categories = [name for name in others if isinstance(X[name].dtype, pd.CategoricalDtype)]
    texts = [name for name in others if pd.api.types.infer_dtype(X[name]) in ("string", "boolean", "empty")]
    if library == "xgboost" and categories + texts:
        model.set_params(enable_categorical=True)
    if library == "catboost" and others:
        if {"cat_features", "text_features", "embedding_features"} & {*model.get_params(), *params}:
            return {}
        texts += categories
        model.set_params(cat_features=[X.columns.get_loc(name) for name in texts])
    return {name: sorted(X[name].dropna().unique().tolist(), key=str) for name in texts}


def _limit_threads(model: Any) -> None:
    """Workers share out the cores by this variable. Two of the libraries ignore it, and would each take them all."""
    limit = os.environ.get("OMP_NUM_THREADS", "")
    name = {"lightgbm": "n_jobs", "catboost": "thread_count"}.get(booster_library(model) or "")
    if name and limit.isdecimal() and model.get_params().get(name) is None:
        model.set_params(**{name: int(limit)})


def _quietly(model: Any, params: dict[str, Any]) -> dict[str, Any]:
    """Without the lines that early stopping prints by default."""
    library = booster_library(model)
    if library == "xgboost" and "eval_set" in params:
        return {"verbose": False} | params
    if library == "lightgbm" and params.get("callbacks"):
        callbacks = [copy.copy(each) if hasattr(each, "stopping_rounds") else each for each in params["callbacks"]]
        for callback in callbacks:
            if hasattr(callback, "stopping_rounds"):
                callback.verbose = False
        return params | {"callbacks": callbacks}
    return params
