"""Each solver against scikit-learn's, on problems of its own."""

import warnings

import numpy as np
import pytest
from sklearn.linear_model import ElasticNet, lars_path
from spelling import logistic

from outsample.core.target import Target
from outsample.shortcuts.paths import homotopy, quadratic
from outsample.shortcuts.paths.agreement import disagreeing
from outsample.shortcuts.paths.descent import Nets, descend
from outsample.shortcuts.paths.lbfgs import lbfgs_path
from outsample.shortcuts.paths.likelihood import probabilities
from outsample.shortcuts.paths.logistic_problem import Settings, pose
from outsample.shortcuts.paths.newton import newton_path
from outsample.shortcuts.protocol import Fold


def correlated(rng, rows, columns, share=0.5):
    X = np.sqrt(1 - share) * rng.normal(size=(rows, columns)) + np.sqrt(share) * rng.normal(size=(rows, 1))
    return X, X[:, :4] @ rng.normal(size=4) + rng.normal(size=rows)


def classification(seed, classes, rows=120, columns=5):
    rng = np.random.default_rng(seed)
    X, y = correlated(rng, rows, columns)
    X *= rng.uniform(0.3, 3, columns)
    codes, weights = np.argsort(np.argsort(y)) ** 2 * classes // rows**2, rng.uniform(0.2, 1, rows)
    fold = Fold(X, X, Target(codes[None], np.arange(classes)), weights, None)
    return X, codes, weights, pose([fold], np.arange(classes), Settings("lbfgs", 0, 1, None, 1e-4, 100))


@pytest.mark.parametrize("seed", range(8))
def test_lbfgs_stops_where_and_when_scikit_learn_does(seed):
    X, y, weights, problem = classification(seed, classes=2 + seed % 3)
    Cs, tol = np.logspace(-4, 2, 7), 10.0 ** -(2 + seed % 4)
    coefs, iterations = lbfgs_path(problem.model, problem.unit_strength[:, None] / Cs[:, None], tol, 200)
    for at, C in enumerate(Cs):
        real = logistic(C=C, tol=tol, max_iter=200).fit(X, y, weights)
        assert iterations[0, at] == real.n_iter_[0]
        np.testing.assert_allclose(coefs[0, at], np.column_stack([real.coef_, real.intercept_]), atol=1e-5)


@pytest.mark.parametrize(("classes", "l1_ratio"), [(2, 0), (4, 0), (2, 1), (3, 1), (4, 1), (3, 0.5)])
@pytest.mark.parametrize("costly", [0, np.inf], ids=["kept Hessian", "fresh Hessian"])
def test_newton_finds_the_optimum(classes, l1_ratio, costly, monkeypatch):
    monkeypatch.setattr("outsample.shortcuts.paths.newton.COSTLY_HESSIAN", costly)
    X, y, weights, problem = classification(1, classes)
    Cs = np.geomspace(0.2, 2, 4)
    path = newton_path(problem.model, problem.unit_strength[:, None] / Cs[:, None], l1_ratio, 1e-8)
    for C, (coefs, _) in zip(Cs, path, strict=True):
        real = logistic(C=C, l1_ratio=l1_ratio, solver="saga", tol=1e-10, max_iter=10**5, random_state=0)
        expected = real.fit(X, y, weights).predict_proba(X).T[int(classes == 2) :]
        np.testing.assert_allclose(probabilities(coefs[0] @ problem.test[0]), expected, atol=1e-6)


@pytest.mark.parametrize("seed", range(10))
def test_the_active_set_method_meets_the_conditions_for_an_optimum(seed):
    rng = np.random.default_rng(seed)
    root = rng.normal(size=(5, 12, 8 + seed))
    hessian = root @ root.mT + 1e-9 * np.eye(12)
    start = rng.normal(size=(5, 12)) * rng.integers(2, size=(5, 12))
    gradient = (root @ rng.normal(size=(5, 8 + seed, 1)))[..., 0]
    l1 = np.tile([0.0] + [1.5] * 11, (5, 1))
    x = quadratic.minimise(hessian, gradient, l1, start)
    slope = gradient + (hessian @ (x - start)[..., None])[..., 0]
    assert np.where(x == 0, np.abs(slope) - l1, np.abs(slope + l1 * np.sign(x))).max() < 1e-7


@pytest.mark.parametrize("seed", range(8))
def test_descent_stops_where_scikit_learn_does(seed):
    X, y = correlated(np.random.default_rng(seed), 60, 10, share=0.8)
    alphas = np.abs(y @ X).max() / 60 * np.geomspace(0.995, 1e-3, 25)
    ratios = np.linspace(0.2, 0.9, 25) if seed % 2 else np.ones(25)
    settings = {"positive": seed == 2, "tol": 10.0 ** -(1 + seed % 5), "max_iter": 60}
    nets = Nets((X.T @ X)[None] / 60, (y @ X)[None, :, None] / 60, np.array([[y @ y / 60]]), alphas, ratios, **settings)
    coefs, converged = descend(nets)
    for at, alpha in enumerate(alphas):
        with warnings.catch_warnings(record=True, action="always") as caught:
            real = ElasticNet(alpha, l1_ratio=ratios[at], fit_intercept=False, **settings).fit(X, y)
        np.testing.assert_allclose(coefs[0, :, at], real.coef_, atol=1e-10)
        assert converged[0, at] == (not caught)


@pytest.mark.parametrize("shape", [(40, 10), (30, 30), (25, 120)], ids=str)
@pytest.mark.parametrize("share", [0, 0.9])
def test_the_homotopy_passes_through_the_knots_of_least_angle_regression(shape, share):
    X, y = correlated(np.random.default_rng(0), *shape, share)
    knots, _, expected = lars_path(X, y, method="lasso", alpha_min=1e-3)
    coefs, _ = homotopy.lasso_path(X, y, knots * len(y))
    np.testing.assert_allclose(coefs, expected, atol=1e-6)


def test_the_homotopy_says_when_copied_columns_make_the_answer_ambiguous():
    X, y = correlated(np.random.default_rng(0), 30, 50)
    alphas = np.geomspace(10, 0.1, 9)
    plain, unique = homotopy.lasso_path(X, y, alphas)
    doubled, also_unique = homotopy.lasso_path(np.hstack([X, X]), y, alphas)
    assert (unique, also_unique) == (True, False)
    np.testing.assert_allclose(doubled[:50] + doubled[50:], plain, atol=1e-8)


def test_a_homotopy_that_goes_astray_gives_no_answer(monkeypatch):
    monkeypatch.setattr(homotopy, "DEPENDENT", 0.5)  # wrongly shuts out correlated columns
    X, y = correlated(np.random.default_rng(0), 30, 50, share=0.9)
    assert np.isnan(homotopy.lasso_path(X, y, np.array([0.1]))[0]).all()


@pytest.mark.parametrize("failing", range(8))
def test_bisection_finds_the_candidates_that_disagree(failing):
    assert list(disagreeing(range(7), lambda at: at >= failing)) == list(range(failing))
