"""Criteria for Gaussian mixtures, which model the features and have no target."""

import warnings
from collections.abc import Sequence
from typing import Any

from sklearn import config_context
from sklearn.mixture import GaussianMixture

from outsample.core.candidate import Candidate
from outsample.core.features import Features, private_copy
from outsample.core.outputs import final_estimator
from outsample.engine.work import describe
from outsample.metrics.information import Fit
from outsample.models.candidates import Entry


def are_mixtures(entries: Sequence[Entry]) -> list[bool]:
    return [not isinstance(grid, str) and _is_mixture(grid.estimator) for _, grid in entries]


def mixture_fit(candidate: Candidate, X: Features) -> Fit:
    try:
        with warnings.catch_warnings(action="ignore"), config_context(enable_metadata_routing=False):
            model = candidate.build().fit(private_copy(X))
            log_likelihood = float(model.score_samples(private_copy(X)).sum())
    except Exception as error:
        return Fit(missing=(f"it failed: {describe(error)}",))
    mixture = final_estimator(model)
    return Fit(
        df=_parameters(mixture),
        log_likelihood=log_likelihood,
        # After different transformers, the densities are of different variables.
        measure=tuple(step.key() for step in (candidate.chain or ())[:-1]),
        missing=("a mixture predicts no target, so it has no training error, Cp or GCV",),
        caution=_caution(mixture, X.shape[0]),
    )


def _is_mixture(estimator: Any) -> bool:
    return type(final_estimator(estimator)) is GaussianMixture


def _parameters(mixture: GaussianMixture) -> int:
    k, p = mixture.means_.shape
    full = p * (p + 1) // 2
    covariances = {"full": k * full, "tied": full, "diag": k * p, "spherical": k}[mixture.covariance_type]
    return k - 1 + k * p + covariances


def _caution(mixture: GaussianMixture, n_rows: int) -> str | None:
    fewest = {"full": mixture.means_.shape[1] + 1, "tied": 0}.get(mixture.covariance_type, 2)
    if round(mixture.weights_.min() * n_rows) < fewest:
        return "has a component with too few rows for a covariance, which inflates the likelihood."
    return None if mixture.converged_ else "did not converge. Raise `max_iter`."
