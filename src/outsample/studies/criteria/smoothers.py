"""Closed forms for regressions whose optimism is set by the trace of their smoother."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from outsample.core.arrays import Floats
from outsample.core.step import Step
from outsample.core.versions import rank_cutoff
from outsample.metrics.information import Fit, smoother_fit
from outsample.studies.criteria.design import Design, NoClosedForm, shrinkage, singular_values

# Under these, only a copy of a row is at distance zero from it.
_NORMS = ("minkowski", "euclidean", "l2", "manhattan", "cityblock", "l1", "chebyshev")


def least_squares(step: Step, design: Design, train: float, fitted: Floats) -> Fit:
    if step["positive"]:
        return _sparse_linear(step, design, train, 0.0)
    singular = design.spectrum(step["fit_intercept"])
    cutoff = (
        0 if sparse.issparse(design.features) else rank_cutoff(step.settings, design.matrix) * singular.max(initial=0)
    )
    fit = smoother_fit(train, design.target.values, int((singular > cutoff).sum()) + step["fit_intercept"])
    if ((singular <= cutoff) & (singular > cutoff * 1e-6)).any():
        caution = "ignores part of its columns, which are nearly collinear or differ vastly in scale. Scale them first."
        return replace(fit, caution=caution)
    return fit


def ridge(step: Step, design: Design, train: float, fitted: Floats) -> Fit:
    penalty = float(np.ravel(step["alpha"])[0])
    if step["positive"]:
        return _sparse_linear(step, design, train, penalty)
    return _shrunk(step, design, train, shrinkage(design.spectrum(step["fit_intercept"]), penalty))


def lasso(step: Step, design: Design, train: float, fitted: Floats) -> Fit:
    """The elastic net too, whose squared penalty shrinks the columns that it keeps."""
    penalty = len(fitted) * step["alpha"] * (1 - step.settings.get("l1_ratio", 1))
    return _sparse_linear(step, design, train, penalty)


def neighbours(step: Step, design: Design, train: float, fitted: Floats) -> Fit:
    """A row has 1/k of its own vote, or less when more than k copies of it share the vote."""
    weighting, metric = step.settings.get("weights") or "uniform", step.settings.get("metric", "euclidean")
    if weighting not in ("uniform", "distance") or metric not in _NORMS or step.settings.get("metric_params"):
        raise NoClosedForm("it has its own distance or weights")
    if design.repeats_cases:
        raise NoClosedForm("a row's copies vote for it, which the formula does not count")
    voters = np.maximum(design.copies, step["n_neighbors"] if weighting == "uniform" else 1)
    return replace(smoother_fit(train, design.target.values, float((design.copies / voters).sum())), local=True)


def constant(step: Step, design: Design, train: float, fitted: Floats) -> Fit:
    if step["strategy"] not in ("mean", "constant"):
        raise NoClosedForm("a quantile is not linear in the target")
    return smoother_fit(train, design.target.values, int(step["strategy"] == "mean"))


def _sparse_linear(step: Step, design: Design, train: float, penalty: float) -> Fit:
    """A fit that sets some coefficients to zero is charged for the others."""
    active, intercept = design.active(step), step["fit_intercept"]
    if penalty:
        return _shrunk(step, design, train, shrinkage(singular_values(design.matrix[:, active], intercept), penalty))
    return _shrunk(step, design, train, np.ones(min(active.sum(), len(design.spectrum(intercept)))))


def _shrunk(step: Step, design: Design, train: float, shares: Floats) -> Fit:
    y, intercept = design.target.values, step["fit_intercept"]
    residual_df = len(y) - intercept - len(shares) + ((1 - shares) ** 2).sum()
    return smoother_fit(train, y, shares.sum() + intercept, residual_df)
