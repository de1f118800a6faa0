from dataclasses import replace

import numpy as np
import pytest
from shortcuts.conformance import assert_conforms, cases
from sklearn.linear_model import ElasticNet, Lasso, LogisticRegression
from spelling import logistic, strengths

from outsample.core.versions import HAS_ALPHA

ALPHAS = {"alpha": np.geomspace(0.02, 3, 8)}
CS = strengths([0.03, 0.3, 1, 5])


def quick(all_cases, step):
    """Every few cases. Leave-one-out refits many times, so it gets few rows."""
    return [replace(case, rows=18) if case.splits == "leave-one-out" else case for case in all_cases[::step]]


@pytest.mark.parametrize("case", quick(cases("regression"), 2), ids=str)
def test_lasso_conforms(case):
    tolerance = 1e-3 if case.data == "float32" else 1e-7
    assert_conforms(Lasso(), ALPHAS, case, route="lasso path", tolerance=tolerance)


@pytest.mark.parametrize("case", quick(cases("regression"), 7), ids=str)
@pytest.mark.parametrize("settings", [{}, {"positive": True, "fit_intercept": False}], ids=str)
def test_elastic_net_conforms(case, settings):
    grid = {"alpha": [0.05, 0.3, 1], "l1_ratio": [0.2, 0.9]}
    tolerance = 1e-3 if case.data in ("float32", "offset") else 1e-7
    assert_conforms(ElasticNet(**settings), grid, case, route="lasso path", tolerance=tolerance)


@pytest.mark.parametrize(
    "case", quick(cases("classification"), 4) + quick(cases("classification", classes=2)[1:], 4), ids=str
)
def test_default_logistic_regression_conforms(case):
    assert_conforms(LogisticRegression(), CS, case, route="logistic path", tolerance=1e-3)


SOLVERS = {
    "tight lbfgs": (LogisticRegression(tol=1e-9, max_iter=1000, class_weight="balanced"), 3),
    "newton": (LogisticRegression(solver="newton-cholesky", tol=1e-8), 3),
    "no intercept": (LogisticRegression(solver="newton-cg", tol=1e-8, fit_intercept=False), 2),
    "liblinear": (logistic(solver="liblinear", l1_ratio=1, tol=1e-7, intercept_scaling=3), 2),
    "lasso": (logistic(solver="saga", l1_ratio=1, tol=1e-7, max_iter=3000), 3),
    "elastic net": (logistic(solver="saga", l1_ratio=0.5, tol=1e-7, max_iter=3000), 2),
}
if HAS_ALPHA:
    SOLVERS |= {
        "automatic lasso": (LogisticRegression(l1_ratio=1, tol=1e-8), 2),
        "lasso by Gram matrix": (LogisticRegression(solver="newton-cd-gram", l1_ratio=1, tol=1e-8), 3),
        "elastic net by descent": (LogisticRegression(solver="newton-cd", l1_ratio=0.5, tol=1e-8), 3),
        "loose elastic net": (LogisticRegression(l1_ratio=0.5), 2),
    }


@pytest.mark.parametrize(
    ("solver", "case"),
    [(name, case) for at, name in enumerate(SOLVERS) for case in quick(cases("classification")[at:], 11)],
    ids=str,
)
def test_other_logistic_solvers_conform(solver, case):
    model, classes = SOLVERS[solver]
    grid = strengths([0.5, 1, 2, 4])
    assert_conforms(model, grid, replace(case, classes=classes), route="logistic path", tolerance=1e-3)
