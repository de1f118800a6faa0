"""One PCA for every number of components: an exact solver's first few do not depend on how many it keeps."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.decomposition import PCA

from outsample.core.features import Features, column_names, private_copy, take_columns
from outsample.core.step import Estimator, Step
from outsample.core.versions import is_untested
from outsample.shortcuts.chains import Chain, split_steps
from outsample.shortcuts.counts import is_count
from outsample.shortcuts.protocol import FLAG, NUMBER, SEED, Verified, is_verified

ROUTE_SUFFIX = ", PCA shared where exact"
LEAST_VARIANCE = 1e-10  # relative to the first component's; below it a component may be rounding noise
VERIFIED: Verified = {
    **dict.fromkeys(("n_oversamples", "tol"), NUMBER),
    "copy": FLAG,
    "iterated_power": ("auto", *NUMBER),
    "n_components": (None, *NUMBER),
    "power_iteration_normalizer": ("auto", "QR", "LU", "none"),
    "random_state": SEED,
    "svd_solver": ("auto", "full", "covariance_eigh"),
    "whiten": FLAG,
}


@dataclass(frozen=True, eq=False)
class Projected:
    """Rows as they came, and their shared components, whose first columns are what a PCA of any of `sizes` gives."""

    original: Features
    components: Features = None
    sizes: range = range(0)


class SharedPCA(BaseEstimator):
    """Fits `pca`, the largest one, where that can serve smaller ones exactly."""

    ignores_target = True

    def __init__(self, pca: PCA) -> None:
        self.pca = pca

    def fit_transform(self, X: Features, y: Any = None) -> Projected:
        self.sizes_ = range(0)
        try:
            least, most = _least_exact_size(X, self.pca.svd_solver), min(self.pca.n_components, *X.shape)
            if least >= most:
                return Projected(X)
            components = self.pca.set_params(n_components=most).fit_transform(private_copy(X))
            if is_untested(PCA) and not self._agrees(X, components, least):
                return Projected(X)
        except Exception:
            return Projected(X)  # each size fits its own PCA, and reports its own failure
        variances = self.pca.explained_variance_
        self.sizes_ = range(least, int((variances > LEAST_VARIANCE * variances[0]).sum()) + 1)
        return Projected(X, components, self.sizes_)

    def _agrees(self, X: Features, components: Features, size: int) -> bool:
        real = np.asarray(clone(self.pca).set_params(n_components=size).fit_transform(private_copy(X)))
        return np.allclose(np.asarray(components)[:, :size], real, rtol=0, atol=1e-8 * real.std())

    def transform(self, X: Features) -> Projected:
        return Projected(X, self.pca.transform(private_copy(X)), self.sizes_) if self.sizes_ else Projected(X)


class FirstComponents(BaseEstimator):
    """What `pca` would give: the first shared components if they serve its size, else the output of its own fit."""

    ignores_target = True

    def __init__(self, pca: PCA) -> None:
        self.pca = pca

    def fit_transform(self, X: Projected, y: Any = None) -> Features:
        return self._sliced(X) if self.pca.n_components in X.sizes else self.pca.fit_transform(private_copy(X.original))

    def transform(self, X: Projected) -> Features:
        return self._sliced(X) if self.pca.n_components in X.sizes else self.pca.transform(private_copy(X.original))

    def _sliced(self, X: Projected) -> Features:
        return take_columns(X.components, column_names(X.components)[: self.pca.n_components])


def share_components(chains: Sequence[Chain]) -> list[Chain]:
    """Where chains differ in a PCA's size after the same steps, put the largest PCA and its first columns instead."""
    return split_steps(chains, _varied, _split)


def _varied(step: Step) -> Collection[str] | None:
    shares = step.kind is PCA and is_verified(step, VERIFIED) and is_count(step["n_components"])
    return ("n_components",) if shares else None


def _split(steps: list[Step]) -> tuple[Estimator, list[Estimator]] | None:
    largest = max(steps, key=lambda step: step["n_components"])
    return (SharedPCA(largest.build()), [FirstComponents(step.build()) for step in steps]) if len(steps) > 1 else None


def _least_exact_size(X: Features, solver: str) -> int:
    """The fewest components for which the solver is exact, by the rule that PCA documents for "auto"."""
    n_rows, n_columns = X.shape
    if solver == "auto" and sparse.issparse(X):
        return n_columns
    by_shape = (n_columns <= 1000 and n_rows >= 10 * n_columns) or max(X.shape) <= 500
    return 1 if solver != "auto" or by_shape else math.ceil(0.8 * min(X.shape))
