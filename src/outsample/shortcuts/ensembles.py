"""Ensemble sizes: a smaller forest or boosted model is the start of a larger one with the same seed."""

from collections.abc import Collection, Iterable, Sequence
from functools import cache
from itertools import accumulate, islice
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.ensemble import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)

from outsample.core.arrays import Array, Floats
from outsample.core.outputs import Outputs, align_scores, read_outputs
from outsample.core.step import Estimator, Step
from outsample.core.versions import DEPRECATED
from outsample.shortcuts.counts import require_count
from outsample.shortcuts.protocol import ANY, FLAG, NUMBER, SEED, Fold, OneTargetShortcut, Verified

FORESTS = (RandomForestClassifier, RandomForestRegressor, ExtraTreesClassifier, ExtraTreesRegressor)
BOOSTERS = (GradientBoostingClassifier, GradientBoostingRegressor)
HISTOGRAM_BOOSTERS = (HistGradientBoostingClassifier, HistGradientBoostingRegressor)
CLOSE_CALL = 1e-9

# With these, a tree does not depend on how many follow it. Each fit starts from a fresh copy of the estimator, so a
# warm start has nothing to continue and a RandomState always begins in the same state.
_ENSEMBLE: Verified = {
    "max_depth": (None, *NUMBER),
    "max_features": (None, "sqrt", "log2", *NUMBER),
    "max_leaf_nodes": (None, *NUMBER),
    "min_samples_leaf": NUMBER,
    "random_state": SEED,
    "verbose": (0,),
    "warm_start": FLAG,
}
_EXACT_TREES = "ccp_alpha min_impurity_decrease min_samples_split min_weight_fraction_leaf n_estimators"
_CLASS_WEIGHT = (None, "balanced", "balanced_subsample", dict)
_FOREST: Verified = {
    **_ENSEMBLE,
    **dict.fromkeys(_EXACT_TREES.split(), NUMBER),
    "bootstrap": FLAG,
    "categorical_features": (None, "from_dtype", list, tuple, np.ndarray),
    "class_weight": _CLASS_WEIGHT,
    "criterion": ("gini", "entropy", "log_loss", "squared_error", "absolute_error", "friedman_mse", "poisson"),
    "max_samples": (None, *NUMBER),
    "monotonic_cst": ANY,
    "n_jobs": (None, *NUMBER),
    "oob_score": FLAG,
}
_BOOSTING: Verified = {
    **_ENSEMBLE,
    **dict.fromkeys(("learning_rate", "tol"), NUMBER),
    **dict.fromkeys(("n_iter_no_change", "validation_fraction"), (None, *NUMBER)),
}
_BOOSTER: Verified = {
    **_BOOSTING,
    **dict.fromkeys((*_EXACT_TREES.split(), "alpha", "subsample"), NUMBER),
    "criterion": (DEPRECATED, "friedman_mse", "squared_error"),
    "init": ANY,
    "loss": ("log_loss", "exponential", "squared_error", "absolute_error", "huber", "quantile"),
}
_HISTOGRAM_BOOSTER: Verified = {
    **_BOOSTING,
    **dict.fromkeys(("l2_regularization", "max_bins", "max_iter"), NUMBER),
    **dict.fromkeys(("categorical_features", "interaction_cst", "monotonic_cst", "scoring"), ANY),
    "class_weight": _CLASS_WEIGHT,
    "early_stopping": ("auto", *FLAG),
    "loss": ("log_loss", "squared_error", "absolute_error", "gamma", "poisson", "quantile"),
    "quantile": (None, *NUMBER),
}


class EnsembleSizes(OneTargetShortcut):
    name = "ensemble"
    verified = (
        dict.fromkeys(FORESTS, _FOREST)
        | dict.fromkeys(BOOSTERS, _BOOSTER)
        | dict.fromkeys(HISTOGRAM_BOOSTERS, _HISTOGRAM_BOOSTER)
    )

    def claim(self, step: Step) -> Collection[str]:
        require_count(step, _size_parameter(step))
        return (_size_parameter(step),)

    def predict_one(self, steps: Sequence[Step], fold: Fold) -> Outputs:
        parameter = _size_parameter(steps[0])
        sizes, order = np.unique([step[parameter] for step in steps], return_inverse=True)
        model = _fit(steps[0], fold, int(sizes[-1]))
        if len(steps) == 1:
            return read_outputs(model, fold.test, fold.target, fold.wanted)
        read = _read_forest if steps[0].kind in FORESTS else _read_booster
        values, scores = read(model, fold, sizes.tolist())
        if scores is None:
            return Outputs(values[order, None])
        probabilistic = fold.wanted == "probabilities" or steps[0].kind in FORESTS
        scores = align_scores(scores, fold.target.encode(model.classes_), fold.target.n_classes, probabilistic)
        return Outputs(values[order, None], scores[order, None], probabilistic)


def _size_parameter(step: Step) -> str:
    return "max_iter" if step.kind in HISTOGRAM_BOOSTERS else "n_estimators"


def _fit(step: Step, fold: Fold, size: int) -> Estimator:
    """Fit the real estimator, sparing it the checks that it would repeat for every tree."""
    model = step.build(**{_size_parameter(step): size})
    if step.kind in FORESTS:
        model.estimator = _quick_to_clone(type(model.estimator))()  # type: ignore[arg-type]
    checked = step.kind in BOOSTERS and step["init"] is None
    if checked:
        model._validate_params()  # these include its trees' parameters
    with config_context(skip_parameter_validation=checked or None):
        return model.fit(step.protect(fold.train), fold.target.labels[0].copy(), **step.fit_params(fold.weights))


@cache
def _quick_to_clone(tree: Any) -> Any:
    """The same tree, knowing its parameters' names. Inspecting its signature is a fifth of a small forest's time."""
    names = list(tree().get_params(deep=False))
    return type(tree.__name__, (tree,), {"_get_param_names": staticmethod(lambda: names)})


def _read_forest(model: Estimator, fold: Fold, sizes: list[int]) -> tuple[Array, Floats | None]:
    X = model._validate_X_predict(fold.test)  # it also encodes categories, as the trees were given them
    # Added in the forest's own order, so that tied votes fall alike.
    totals = accumulate(tree.tree_.predict(X) for tree in model.estimators_)
    means = _at_sizes(totals, sizes) / np.array(sizes)[:, None, None]
    if not fold.target.n_classes:
        return means[..., 0], None
    return fold.target.encode(model.classes_)[means.argmax(axis=-1)], means if fold.wanted else None


def _read_booster(model: Estimator, fold: Fold, sizes: list[int]) -> tuple[Array, Floats | None]:
    scores = _staged_scores(model, fold, sizes) if fold.wanted and fold.target.n_classes else None
    if scores is not None and has_clear_winners(scores):  # which spares a second pass through the trees
        return fold.target.encode(model.classes_)[scores.argmax(axis=-1)], scores
    return fold.target.encode(_at_sizes(model.staged_predict(fold.test), sizes)), scores


def _staged_scores(model: Estimator, fold: Fold, sizes: list[int]) -> Floats:
    if fold.wanted == "probabilities":
        return _at_sizes(model.staged_predict_proba(fold.test), sizes)
    decisions = np.atleast_3d(_at_sizes(model.staged_decision_function(fold.test), sizes))
    return decisions if decisions.shape[-1] > 1 else np.concatenate([-decisions, decisions], axis=-1)


def has_clear_winners(scores: Floats) -> bool:
    return bool(((scores >= scores.max(axis=-1, keepdims=True) - CLOSE_CALL).sum(axis=-1) == 1).all())


def _at_sizes(stages: Iterable[Array], sizes: list[int]) -> Array:
    """The stages at ascending sizes. Where early stopping ended the fit, larger sizes get its last stage."""
    stages, kept, latest = iter(stages), [], np.empty(0)
    for steps in np.diff(sizes, prepend=0).tolist():
        for stage in islice(stages, steps):
            latest = stage
        kept.append(latest)
    return np.stack(kept)
