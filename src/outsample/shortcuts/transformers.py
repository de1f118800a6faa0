"""What is known about transformers, so that they need not be fitted for every split or target."""

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import (
    MinMaxScaler,
    OneHotEncoder,
    OrdinalEncoder,
    PolynomialFeatures,
    RobustScaler,
    StandardScaler,
)

from outsample.core.arrays import Bools, Floats
from outsample.core.features import Features, numeric_matrix
from outsample.core.splits import Complements, Splits
from outsample.core.step import Estimator, Step
from outsample.shortcuts.protocol import ANY, FLAG, NUMBER, Scaling, Verified, is_verified

OUTER_ROWS = 8

_UNSUPERVISED = (
    MinMaxScaler,
    OneHotEncoder,
    OrdinalEncoder,
    PCA,
    PolynomialFeatures,
    RobustScaler,
    SimpleImputer,
    StandardScaler,
)
VERIFIED: dict[type, Verified] = {
    PolynomialFeatures: {
        "degree": (tuple, *NUMBER),
        "include_bias": FLAG,
        "interaction_only": FLAG,
        "order": ("C", "F"),
    },
    SimpleImputer: {
        **dict.fromkeys(("add_indicator", "copy", "keep_empty_features"), FLAG),
        **dict.fromkeys(("fill_value", "strategy"), ANY),
        "missing_values": (float,),
    },
    StandardScaler: dict.fromkeys(("copy", "with_mean", "with_std"), (bool,)),
}


def _is_verified(step: Step, kind: type) -> bool:
    return step.kind is kind and is_verified(step, VERIFIED[kind])


def _marked(estimator: Estimator, mark: str) -> bool:
    """Our own transformers declare what they are with a class attribute, which subclasses do not inherit."""
    return bool(vars(type(estimator)).get(mark))


def is_fixed_map(step: Step, X: Features) -> bool:
    """Whether the step maps each row of `X` in the same way, whichever rows it was fitted on."""
    if _is_verified(step, SimpleImputer):
        return bool(np.isnan(step["missing_values"])) and numeric_matrix(X) is not None
    return _is_verified(step, PolynomialFeatures) or _marked(step.template.estimator, "learns_nothing")


def ignores_target(estimator: Estimator) -> bool:
    """Whether one fit of the transformer serves every shuffled target."""
    if type(estimator) is Pipeline:
        return all(ignores_target(step) for _, step in estimator.steps)
    if type(estimator) is ColumnTransformer:
        return all(ignores_target(part) for part in (estimator.remainder, *(t[1] for t in estimator.transformers)))
    known = type(estimator) in _UNSUPERVISED or isinstance(estimator, str)
    return known or _marked(estimator, "learns_nothing") or _marked(estimator, "ignores_target")


def splits_within_range(step: Step, X: Floats, splits: Splits) -> Bools:
    """The splits on which a `NearRange` step changes nothing, whether or not the columns are scaled first."""
    holder, within = step.build(), np.ones(len(splits), dtype=bool)
    suspects = np.arange(len(splits))
    if isinstance(splits, Complements):  # the rest train on each column's whole range
        extreme = np.isin(splits.test_rows, [X.argmin(axis=0), X.argmax(axis=0)])
        suspects = np.unique(splits.split_of_slot[extreme])
    extremes, outer = np.array([X.min(axis=0), X.max(axis=0)]), np.zeros(len(X), dtype=bool)
    if len(suspects) > OUTER_ROWS and len(X) > 2 * OUTER_ROWS:
        outer[np.argpartition(X, [OUTER_ROWS, -OUTER_ROWS], axis=0)[np.r_[:OUTER_ROWS, -OUTER_ROWS:0]]] = True
    for index in suspects.tolist():
        train = splits.train(index)
        few = train[outer[train]]  # these nearly always span enough of the range to settle it
        if not (len(few) and np.array_equal(holder.fit(X[few]).transform(extremes), extremes)):
            test = X[splits.test(index)]
            within[index] = np.array_equal(holder.fit(X[train]).transform(test), test)
    return within


def as_scaling(step: Step, weights: Floats | None) -> Scaling | None:
    """The step as a scaling that a sweep can reproduce, if it is one."""
    if not _is_verified(step, StandardScaler):
        return None
    return Scaling(step["with_mean"], step["with_std"], weights if step.weighted else None)
