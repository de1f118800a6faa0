import numpy as np
import pytest
from shortcuts.conformance import Case, assert_conforms, cases
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import HuberRegressor, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.preprocessing import StandardScaler

ROUTE = "transformed target"
ALPHAS = {"regressor__alpha": [0.5, 20]}
INNER = [(Ridge(), ALPHAS), (KNeighborsRegressor(), {"regressor__n_neighbors": [1, 3]})]


def wrapped(model, **settings):
    return TransformedTargetRegressor(model, **({"func": np.arcsinh, "inverse_func": np.sinh} | settings))


@pytest.mark.parametrize(("at", "case"), list(enumerate(cases("regression", rows=18)[::2])), ids=str)
def test_conforms(at, case):
    model, parameters = INNER[at % 2]
    tolerance = 1e-3 if case.data == "float32" else 1e-6
    assert_conforms(wrapped(model), parameters, case, route=ROUTE, tolerance=tolerance)


def test_boosting_rounds_are_shared():
    model = wrapped(HistGradientBoostingRegressor(min_samples_leaf=2))
    assert_conforms(model, {"regressor__max_iter": [1, 3]}, Case(), route=ROUTE)


def test_a_function_of_the_whole_column_sees_one_split_at_a_time():
    model = wrapped(Ridge(), func=lambda y: y - y.mean(axis=0), inverse_func=lambda y: y / y.std(), check_inverse=False)
    assert_conforms(model, ALPHAS, Case(splits="shuffled targets"), route=ROUTE)


@pytest.mark.parametrize(
    ("model", "parameters"),
    [
        (wrapped(Ridge(), func=np.log, inverse_func=np.exp), ALPHAS),
        (wrapped(Ridge(), inverse_func=np.exp), ALPHAS),
        (wrapped(Ridge(), inverse_func=None), ALPHAS),
        (wrapped(HuberRegressor()), {"regressor__epsilon": [1.5, 2]}),
        (wrapped(None), {}),
        (TransformedTargetRegressor(Ridge(), transformer=StandardScaler()), ALPHAS),
    ],
    ids=["not finite", "not inverse", "no inverse", "no shortcut", "no regressor", "transformer"],
)
def test_the_rest_is_refitted(model, parameters):
    fast = assert_conforms(model, parameters, Case(rows=18), route=None)
    assert all(route.startswith("refit") for route in fast.routes)
