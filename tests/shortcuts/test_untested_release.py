"""What shortcuts do on a release of scikit-learn that nobody has tested, here one whose estimators were changed."""

import functools

import numpy as np
import pytest
from shortcuts.conformance import Case, assert_conforms
from sklearn.compose import TransformedTargetRegressor
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Lasso, LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from spelling import strengths

from outsample.core import versions
from outsample.core.step import Step, Template
from outsample.shortcuts.checked import DIFFERS
from outsample.shortcuts.linear import least_squares
from outsample.shortcuts.protocol import ANY, NUMBER, Declined, require_verified
from outsample.shortcuts.registry import SERVED, find_shortcut

ALPHAS = {"alpha": [0.01, 0.03, 0.1, 0.3, 1.0]}
STRENGTHS = strengths(ALPHAS["alpha"])
GRIDS = {
    "ridge": (Ridge(), ALPHAS),
    "lasso path": (Lasso(tol=1e-10), ALPHAS),
    "logistic path": (LogisticRegression(solver="newton-cholesky", tol=1e-10), STRENGTHS),
    "knn": (KNeighborsClassifier(), {"n_neighbors": [1, 3, 5, 7]}),
    "ensemble": (RandomForestRegressor(), {"n_estimators": [2, 3, 5]}),
    "transformed target": (
        TransformedTargetRegressor(Ridge(), func=np.arcsinh, inverse_func=np.sinh),
        {"regressor__alpha": ALPHAS["alpha"]},
    ),
}
CASES = [Case(), Case(prefix="scaler"), Case(prefix="transformer"), Case(splits="shuffled targets")]


@pytest.fixture
def untested(monkeypatch):
    monkeypatch.setitem(versions.TESTED, "sklearn", (1, 0))


def change_fit(monkeypatch, kind, change):
    fit = kind.fit

    @functools.wraps(fit)
    def changed(self, X, y, *args, **kwargs):
        return fit(self, X, change(self, y), *args, **kwargs)

    monkeypatch.setattr(kind, "fit", changed)


@pytest.mark.parametrize("case", CASES, ids=str)
@pytest.mark.parametrize("route", GRIDS)
def test_a_shortcut_that_agrees_stays_on(untested, route, case):
    assert_conforms(*GRIDS[route], case, route=route, tolerance=1e-6)


@pytest.mark.parametrize("case", CASES, ids=str)
@pytest.mark.parametrize("route", ["ridge", "lasso path", "logistic path", "knn"])
def test_a_changed_estimator_is_refitted(untested, monkeypatch, route, case):
    estimator, parameters = GRIDS[route]
    change_fit(monkeypatch, type(estimator), lambda model, y: np.roll(y, 1))
    assert all(taken.startswith("refit") for taken in assert_conforms(estimator, parameters, case, route=None).routes)


def test_a_forest_whose_trees_depend_on_its_size_is_refitted(untested, monkeypatch):
    change_fit(monkeypatch, RandomForestRegressor, lambda model, y: y + model.n_estimators)
    assert set(assert_conforms(*GRIDS["ensemble"], Case(), route=None).routes) == {f"refit ({DIFFERS})"}


def test_a_changed_scaler_is_noticed(untested, monkeypatch):
    transform = StandardScaler.transform
    monkeypatch.setattr(StandardScaler, "transform", lambda self, X: transform(self, X) / 2)
    assert set(assert_conforms(*GRIDS["ridge"], Case(prefix="scaler"), route=None).routes) == {f"refit ({DIFFERS})"}


def test_a_changed_pca_is_fitted_for_each_size(untested, monkeypatch):
    fit = PCA._fit
    monkeypatch.setattr(PCA, "_fit", lambda self, X: fit(self, np.asarray(X) ** (1 + 2 * (self.n_components == 1))))
    assert_conforms(make_pipeline(PCA(), Ridge()), {"pca__n_components": [1, 2, 3]}, Case(), route=None)


def test_a_shortcut_that_breaks_costs_only_time(untested, monkeypatch):
    monkeypatch.setattr(least_squares, "_penalties", None)
    routes = assert_conforms(*GRIDS["ridge"], Case(), route=None).routes
    assert all("TypeError" in taken for taken in routes)


def test_a_parameter_that_is_gone_declines(untested):
    template = Template(Ridge())
    del template.settings["alpha"]
    with pytest.raises(Declined, match="KeyError"):
        find_shortcut(Step(template, {}))


@pytest.mark.parametrize(
    ("params", "reason"),
    [
        ({"alpha": "auto"}, "alpha='auto'"),
        ({"alpha": np.ones(2)}, "alpha=array"),
        ({"solver": "new"}, "solver='new'"),
        ({"novel": 1}, "unknown parameter novel"),
        ({"alpha__part": 1}, "alpha__part=1"),
    ],
)
def test_only_listed_values_are_accepted(params, reason):
    verified = dict.fromkeys(Ridge().get_params(), ANY) | {"alpha": NUMBER, "solver": ("auto",)}
    require_verified(Step(Template(Ridge()), {"alpha": np.float32(2)}), verified)
    with pytest.raises(Declined, match=reason):
        require_verified(Step(Template(Ridge()), params), verified)


def test_a_class_can_be_listed_by_name(monkeypatch):
    shortcut = SERVED[Ridge]
    monkeypatch.setattr(shortcut, "verified", {"sklearn.Ridge": shortcut.verified[Ridge]})
    monkeypatch.delitem(SERVED, Ridge)
    monkeypatch.setitem(SERVED, "sklearn.Ridge", shortcut)
    assert find_shortcut(Step(Template(Ridge()), {}))[1] == ("alpha",)
    with pytest.raises(Declined, match="a subclass of Ridge"):
        find_shortcut(Step(Template(type("Ridge", (Ridge,), {})()), {}))
