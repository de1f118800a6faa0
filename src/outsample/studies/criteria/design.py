"""The features that a pipeline's final step is fitted on, and their effective degrees of freedom."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import linalg, sparse

from outsample.core.arrays import Array, Bools, Floats, Ints
from outsample.core.dataset import Dataset
from outsample.core.features import Features, numeric_matrix
from outsample.core.step import Step
from outsample.core.target import Target
from outsample.shortcuts.transformers import ignores_target

EPSILON = float(np.finfo(np.float64).eps)


def singular_values(X: Floats, intercept: bool) -> Floats:
    """Those of the columns, centred when there is an intercept, without the ones that are rounding error."""
    if not X.shape[1]:
        return np.zeros(0)
    values = linalg.svdvals(_centred(X) if intercept else X, check_finite=False)
    return values[_significant(values, X)]


def column_rank(X: Floats, intercept: bool) -> int:
    """The number of independent columns, the intercept included, whatever their units."""
    return len(singular_values(_unit_columns(_centred(X) if intercept else X), False)) + intercept


def shrinkage(singular: Floats, penalty: float) -> Floats:
    """The share of each direction that a ridge fit keeps: the eigenvalues of its smoother."""
    return singular**2 / (singular**2 + penalty)


def link_sensitivity(X: Floats, variances: Floats, penalty: float, intercept: bool) -> tuple[Floats, Floats]:
    """For each row of a canonical GLM: the derivative of its linear predictor in its target, and its variance.

    The derivative times the row's variance is its leverage.
    """
    base = 1 / variances.sum() if intercept else 0.0
    X = _centred(X, variances) if intercept else X
    X = X if penalty else _unit_columns(X)
    _, singular, directions = np.linalg.svd(X * np.sqrt(variances)[:, None], full_matrices=False)
    kept = _significant(singular, X)
    parts = (X @ directions[kept].T) ** 2 / (singular[kept] ** 2 + penalty)
    return base + parts.sum(axis=1), base + parts @ shrinkage(singular[kept], penalty)


def multinomial_df(X: Floats, probabilities: Floats, active: Bools, penalty: float, intercept: bool) -> float:
    """The trace of (information + penalty)^-1 information, over the `active` classes x columns coefficients."""
    n_classes, penalties = probabilities.shape[1], np.full(active.shape, penalty)
    if intercept:
        X = np.column_stack([np.ones(len(X)), _centred(X)])
        active, penalties = np.insert(active, 0, True, axis=1), np.insert(penalties, 0, 0.0, axis=1)
    blocks = [
        [(X.T * probabilities[:, a] * ((a == b) - probabilities[:, b])) @ X for b in range(n_classes)]
        for a in range(n_classes)
    ]
    information = np.block(blocks)[np.ix_(active.ravel(), active.ravel())]
    penalised = information + np.diag(penalties[active])
    scale = np.sqrt(np.maximum(np.diag(penalised), EPSILON))
    scales = np.outer(scale, scale)
    return float(np.vdot(linalg.pinvh(penalised / scales, rtol=1e-11), information / scales))


def _centred(X: Floats, weights: Floats | None = None) -> Floats:
    # Shifting by a row first makes a constant column exactly zero.
    shifted = X - X[0]
    return shifted - np.average(shifted, axis=0, weights=weights) if X.size else shifted


def _unit_columns(X: Floats) -> Floats:
    norms = np.linalg.norm(X, axis=0)
    return X / np.where(norms > 0, norms, 1)


def _significant(singular: Floats, X: Floats) -> Bools:
    return singular > singular.max(initial=0) * EPSILON * max(X.shape)


MOST_DENSE_CELLS = 50_000_000


class NoClosedForm(Exception):
    """The formula does not hold for this candidate. The message says why, in a few lower-case words."""


@dataclass(frozen=True, eq=False)
class Design:
    """The output of some transformers, with what the candidates that share them can share."""

    features: Features
    target: Target
    repeats_cases: bool
    _spectra: dict[bool, Floats] = field(default_factory=dict)

    @cached_property
    def matrix(self) -> Floats:
        X = self.features
        if sparse.issparse(X) and X.shape[0] * X.shape[1] > MOST_DENSE_CELLS:
            raise NoClosedForm("its sparse features are too many to decompose")
        matrix = numeric_matrix(X.toarray() if sparse.issparse(X) else X)
        if matrix is None:
            raise NoClosedForm("its features are not all numbers")
        return matrix.astype(np.float64, copy=False)

    def spectrum(self, intercept: bool) -> Floats:
        if intercept not in self._spectra:
            self._spectra[intercept] = singular_values(self.matrix, intercept)
        return self._spectra[intercept]

    @cached_property
    def copies(self) -> Ints:
        """How often each distinct row occurs."""
        return np.unique(self.matrix + 0.0, axis=0, return_counts=True)[1]

    def active(self, step: Step) -> Bools:
        """Which of the step's coefficients are not zero."""
        with warnings.catch_warnings(action="ignore"):  # the engine's fit has reported them
            return np.asarray(step.fit(self.features, self.target.labels, None).coef_ != 0)


def make_design(prefix: Sequence[Step], data: Dataset) -> Design | None:
    """None when the transformers read the target: then the fit depends on it in ways that no formula counts."""
    try:
        features = _transform(prefix, data.X, None)
        known = all(ignores_target(step.build()) for step in prefix)
        blind = known or _equal(features, _transform(prefix, data.X, data.target.labels.copy()))
    except Exception:
        return None  # the engine has fitted them with the target, so it is the target that they lack
    return Design(features, data.target, data.groups is not None) if blind else None


def _equal(first: Features, second: Features) -> bool:
    return not (first != second).nnz if sparse.issparse(first) else np.array_equal(first, second)


def _transform(prefix: Sequence[Step], X: Features, y: Array | None) -> Features:
    with warnings.catch_warnings(action="ignore"):
        for step in prefix:
            X = step.build().fit_transform(step.protect(X), y)
    return X
