import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

import outsample


def table(n=80, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"size": rng.lognormal(size=n), "depth": rng.normal(size=n)})
    return X, 2 * X["size"] - X["depth"] + rng.normal(size=n)


def test_linear_is_least_squares_within_the_training_range():
    X, y = table()
    new = pd.DataFrame(np.random.default_rng(1).uniform(X.min(), X.max(), (50, 2)), columns=X.columns)
    assert outsample.select("linear", X, y).predict(new) == pytest.approx(LinearRegression().fit(X, y).predict(new))


@pytest.mark.parametrize("family", ["linear", "ridge", "lasso"])
def test_a_far_out_row_is_predicted_like_one_at_the_edge(family):
    X, y = table()
    edge = X["size"].max() + np.ptp(X["size"]) / 2
    far, near = outsample.select(family, X, y).predict(pd.DataFrame({"size": [1e6, edge], "depth": 0.0}))
    assert far == pytest.approx(near)


@pytest.mark.parametrize("cv", [5, "loo", outsample.Folds(4, 2), outsample.Forward(4)])
@pytest.mark.parametrize("classes", [False, True])
def test_shortcuts_agree_with_refitting_when_a_held_out_row_is_far_out(cv, classes):
    X, y = table(24)
    X.loc[20, "size"] = 500
    y, metric = (y > y.median(), "brier") if classes else (y, "rmse")
    quick = outsample.select(["linear", "ridge"], X, y, cv=cv, metric=metric)
    slow = outsample.select("linear", X, y, cv=cv, metric=metric, shortcuts=False)
    assert "refit" not in quick.predictions.routes[-1]
    assert quick.table.set_index("name").cv["linear"] == pytest.approx(slow.table.cv[0], rel=1e-5)


@pytest.mark.parametrize("name", ["year", "day", "index of prices"])
def test_a_line_follows_time_beyond_its_range(name):
    steps = np.arange(120.0)
    columns = {"year": 1900 + steps, "day": pd.date_range("2020-01-01", periods=120), "index of prices": steps**1.01}
    X, y = pd.DataFrame({name: columns[name]}), steps
    time = steps[:60] if name == "index of prices" else None
    assert outsample.select("linear", X[:60], y[:60], time=time).predict(X[-1:]) == pytest.approx(119, rel=0.02)


def test_the_jackknife_holds_rows_to_each_fits_own_range():
    X, y = table(25)
    quick, slow = (outsample.select("linear", X, y, cv=2, shortcuts=on) for on in (True, False))
    bounds = [each.predict_interval(3 * X, 0.8, method="jackknife+") for each in (quick, slow)]
    np.testing.assert_allclose(*bounds, atol=1e-8)
