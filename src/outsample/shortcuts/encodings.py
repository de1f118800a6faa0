"""Filling, scaling and one-hot encoding as one matrix for all splits, and what each split would do differently."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from outsample.core.arrays import Floats
from outsample.core.features import Features, is_single_precision, numeric_matrix, private_copy
from outsample.core.splits import Complements, Splits
from outsample.core.step import Estimator, Step, Template
from outsample.shortcuts.protocol import FLAG, Declined, Encoding, Scaling, Sweep, Verified, is_verified
from outsample.shortcuts.transformers import VERIFIED

_VERIFIED: dict[type, Verified] = {
    ColumnTransformer: {
        "force_int_remainder_cols": (bool, "deprecated"),
        "n_jobs": (None,),
        "remainder": ("drop", "passthrough"),
        "sparse_threshold": (int, float),
        "transformer_weights": (None,),
        "transformers": (list,),
        "verbose": (False,),
        "verbose_feature_names_out": FLAG,
    },
    OneHotEncoder: {
        "categories": ("auto",),
        "drop": (None,),
        "dtype": (type,),
        "feature_name_combiner": ("concat",),
        "handle_unknown": ("error", "ignore", "infrequent_if_exist"),
        "max_categories": (None, int),
        "min_frequency": (None, int),
        "sparse_output": FLAG,
    },
    Pipeline: {"memory": (None,), "steps": (list,), "transform_input": (None, tuple), "verbose": (False,)},
    SimpleImputer: {**VERIFIED[SimpleImputer], "strategy": ("mean",), "fill_value": (None,)},
    StandardScaler: {"copy": FLAG, "with_mean": (True,), "with_std": (True,)},
}
_PARTS: tuple[list[type], ...] = (
    [],
    [SimpleImputer],
    [StandardScaler],
    [SimpleImputer, StandardScaler],
    [OneHotEncoder],
)
UNKNOWN = "its transformers are not a known encoding"


def encode(steps: Sequence[Step], X: Features, splits: Splits) -> tuple[Floats, Scaling, Encoding] | None:
    """What the steps make of all the rows but for scaling, the scaling, and how else the splits differ.

    The steps are an imputer and a scaler, or a ColumnTransformer of those and of one-hot encoders. Otherwise None.
    """
    if any(step.weighted for step in steps) or is_single_precision(X):
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            matrix, layout = _encode([step.build() for step in steps], X)
    except Exception:
        return None  # if they are at fault, they fail again inside each split, where failures are recorded
    scaled = np.isin(np.arange(matrix.shape[1]), layout.scaled)
    indicators, filled, marks = (np.array(part, np.intp) for part in (layout.indicators, layout.filled, layout.marks))
    own = _training_sums(matrix[:, indicators], splits) >= np.array(layout.least_rows)
    return matrix, Scaling(True, True, None, scaled), Encoding(filled, marks, indicators, own)


def stand_in(sweep: Sweep) -> Step:
    """A quick step from the sweep's matrix to a split's features, to within rounding, if no indicator is missing."""
    assert sweep.scaling
    assert sweep.encoding
    return Step(Template(_Refill(sweep.scaling, sweep.encoding)), {})


class _Refill(BaseEstimator):
    ignores_target = True

    def __init__(self, scaling: Scaling, encoding: Encoding) -> None:
        self.scaling, self.encoding = scaling, encoding

    def __sklearn_clone__(self) -> "_Refill":
        return _Refill(self.scaling, self.encoding)

    def fit(self, X: Floats, y: Any = None) -> Self:
        known = X[:, self.encoding.marks] == 0
        self.fills_ = (X[:, self.encoding.filled] * known).sum(axis=0) / np.maximum(known.sum(axis=0), 1)
        scaler = StandardScaler().fit(self._filled(X))
        self.mean_, self.scale_ = self.scaling.where(scaler.mean_, 0), self.scaling.where(scaler.scale_, 1)
        return self

    def transform(self, X: Floats) -> Floats:
        return (self._filled(X) - self.mean_) / self.scale_

    def _filled(self, X: Floats) -> Floats:
        filled, marks = self.encoding.filled, self.encoding.marks
        if len(filled):
            X = X.copy()
            X[:, filled] = np.where(X[:, marks], self.fills_, X[:, filled])
        return X


@dataclass
class _Layout:
    """Columns by what they hold. An indicator is a column of a split only if `least_rows` training rows have it."""

    scaled: list[int] = field(default_factory=list)
    filled: list[int] = field(default_factory=list)
    marks: list[int] = field(default_factory=list)
    indicators: list[int] = field(default_factory=list)
    least_rows: list[float] = field(default_factory=list)

    def add(self, columns: range, fitted: Estimator, scaled: bool) -> None:
        self.scaled += columns if scaled else []
        if type(fitted) is OneHotEncoder:
            self.indicators += columns
            self.least_rows += _least_rows(fitted)
        elif type(fitted) is SimpleImputer:
            self.filled += [columns[at] for at in fitted.indicator_.features_]
            marks = columns[fitted.n_features_in_ :]
            self.marks += marks
            self.indicators += marks
            self.least_rows += [1] * len(marks)


def _encode(estimators: list[Estimator], X: Features) -> tuple[Floats, _Layout]:
    if [type(estimator) for estimator in estimators] == [ColumnTransformer]:
        whole = _verified(estimators[0])
    else:
        whole = ColumnTransformer([("all", Pipeline([(str(at), e) for at, e in enumerate(estimators)]), slice(None))])
    parts = {name: _read_part(part) for name, part, _ in whole.transformers if part != "drop"}
    # Every imputer marks its blanks here, so that one which hides them from the model shows itself.
    unscaled = [(name, _marking(parts[name][0]), columns) for name, _, columns in whole.transformers if name in parts]
    output = whole.set_params(transformers=unscaled).fit_transform(private_copy(X))
    matrix, layout = numeric_matrix(output), _Layout()
    if matrix is None or matrix.dtype != np.float64:
        raise Declined(UNKNOWN)
    for name, (given, scaled) in parts.items():
        columns, fitted = range(matrix.shape[1])[whole.output_indices_[name]], whole.named_transformers_[name]
        if not columns:
            continue
        if type(fitted) is SimpleImputer:
            blanks = len(fitted.indicator_.features_)
            whole_columns = np.isfinite(fitted.statistics_).all() and len(columns) == fitted.n_features_in_ + blanks
            if not whole_columns or (blanks and not given.add_indicator):
                raise Declined(UNKNOWN)
        layout.add(columns, fitted, scaled)
    return np.ascontiguousarray(matrix), layout


def _verified(estimator: Estimator) -> Estimator:
    if type(estimator) not in _VERIFIED or not is_verified(Step(Template(estimator), {}), _VERIFIED[type(estimator)]):
        raise Declined(UNKNOWN)
    if type(estimator) is SimpleImputer and not np.isnan(estimator.missing_values):
        raise Declined(UNKNOWN)
    return estimator


def _read_part(part: Estimator) -> tuple[Estimator, bool]:
    """A part without its scaler, and whether it had one."""
    members = [member for _, member in _verified(part).steps] if type(part) is Pipeline else [part]
    members = [_verified(member) for member in members if member != "passthrough"]
    if [type(member) for member in members] not in _PARTS:
        raise Declined(UNKNOWN)
    rest = [member for member in members if type(member) is not StandardScaler]
    return rest[0] if rest else "passthrough", len(rest) < len(members)


def _marking(part: Estimator) -> Estimator:
    return clone(part).set_params(add_indicator=True) if type(part) is SimpleImputer else part


def _least_rows(encoder: Any) -> Iterator[float]:
    pools = getattr(encoder, "infrequent_categories_", [None] * len(encoder.categories_))
    for levels, pooled in zip(encoder.categories_, pools, strict=True):
        if len(levels) >= (encoder.max_categories or np.inf) or encoder.dtype is not np.float64:
            raise Declined(UNKNOWN)  # each split would rank the levels for itself
        yield from [encoder.min_frequency or 1] * (len(levels) - (0 if pooled is None else len(pooled)))
        if pooled is not None:
            yield np.inf  # which levels the pool holds is up to each split


def _training_sums(values: Floats, splits: Splits) -> Floats:
    if isinstance(splits, Complements):
        return values.sum(axis=0) - np.add.reduceat(values[splits.test_rows], splits.offsets[:-1])
    return np.array([np.bincount(splits.train(at), minlength=len(values)) @ values for at in range(len(splits))])
