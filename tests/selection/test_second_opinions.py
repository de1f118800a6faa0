import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline

import outsample
from outsample.render.text import figures, rounded


def opinions(models, X, y, **options):
    result = outsample.select(models, X, y, **{"cv": 5, "n_jobs": 1} | options)
    return {note.code: note for note in result.notes}, result


def leaky(n=200):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(n, 3)), columns=list("abc"))
    y = X["a"].to_numpy() + rng.normal(size=n)
    return X.assign(bill=3 * y + rng.normal(size=n) / 10), y


def clustered(effect=3.0):
    rng = np.random.default_rng(0)
    site = rng.permutation(np.repeat(np.arange(30), 8))
    X = pd.DataFrame({"x": rng.normal(size=240), "kiln": [f"k{at}" for at in site]})
    return X, X["x"] + effect * rng.normal(size=30)[site] + rng.normal(size=240)


def drifting(drift=1.0):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=300), "sold": pd.date_range("2020-01-01", periods=300, freq="W")})
    return X, X["x"] + drift * rng.normal(size=300).cumsum() + rng.normal(size=300) / 3


def test_a_leak_puts_both_scores_in_the_verdict_and_changes_nothing():
    X, y = leaky()
    found, result = opinions("linear", X, y)
    _, without = opinions("linear", X.drop(columns="bill"), y)
    scores = [rounded(each.estimate.value, figures(each.estimate)) for each in (result, without)]
    assert f"{scores[0]} with it and {scores[1]} without" in found["giveaway"].message
    assert found["giveaway"].message in result.reading
    assert "bill" in result.features


@pytest.mark.parametrize("convert", [lambda X: X, pl.from_pandas, lambda X: X.to_numpy()])
def test_a_leak_is_found_for_the_users_own_estimator(convert):
    X, y = leaky()
    given = convert(X)
    picked = ["a", "bill"] if hasattr(given, "columns") else [0, 3]
    model = make_pipeline(make_column_transformer(("passthrough", picked)), LinearRegression())
    assert opinions(model, given, y)[0]["giveaway"].kind == "verdict"
    np.testing.assert_array_equal(np.asarray(given), leaky()[0].to_numpy())


@pytest.mark.parametrize("form", ["words", "blanks"])
def test_a_leak_of_a_class_may_be_in_words_or_in_blanks(form):
    X, y = leaky()
    column = np.where(y > 0, "paid", "open") if form == "words" else np.where(y > 0, X["b"], np.nan)
    assert "giveaway" in opinions("ridge", X.assign(bill=column), y > 0)[0]


def test_locked_rows_are_not_looked_at():
    X, y = leaky(1000)
    honest = X[:40].assign(bill=np.sin(np.arange(40)))
    assert "giveaway" not in opinions("linear", honest, y[:40], test=(X[40:], y[40:]))[0]


def test_a_strong_model_of_several_columns_is_no_leak():
    X, _ = leaky()
    assert "giveaway" not in opinions("linear", X, X["a"] + X["b"] + X["c"])[0]


def test_a_less_plain_identifier_speaks_only_when_it_matters():
    found, result = opinions("ridge", *clustered())
    assert "`kiln`" in found["possible_groups"].message
    assert found["possible_groups"].message in result.reading
    assert "possible_groups" not in opinions("ridge", *clustered(effect=0))[0]
    assert "possible_groups" not in opinions("ridge", *clustered(), cv=KFold(5))[0]


def test_an_undeclared_date_speaks_only_when_it_matters():
    assert "`sold`" in opinions("tree", *drifting())[0]["time_found"].message
    assert "time_found" not in opinions("tree", *drifting(drift=0))[0]
    assert "time_found" not in opinions("tree", *drifting(), time="sold")[0]


def test_an_edge_is_noted_only_while_the_score_is_still_improving():
    X, y = leaky()
    X = X[["a", "b"]]
    strong, flat = (outsample.grid(Ridge(), {"alpha": values}) for values in ([300, 1e3, 1e4], [1e-6, 1e-5, 1e-4]))
    assert "smallest tried (300)" in opinions(strong, X, y)[0]["grid_edge"].message
    assert "grid_edge" not in opinions(flat, X, y)[0]


def test_a_natural_limit_is_no_edge():
    x = np.linspace(0, 60, 200)
    models = outsample.grid(outsample.NeighborsRegressor(), {"n_neighbors": [1, 20, 50]})
    found, result = opinions(models, x, np.sin(x))
    assert result.best_params == {"n_neighbors": 1}
    assert "grid_edge" not in found


def test_a_leak_with_some_blanks_is_found():
    X, y = leaky(400)
    X.loc[::20, "bill"] = np.nan
    assert "giveaway" in opinions("linear", X, y)[0]


def test_scattered_numbers_that_label_clusters_are_questioned_and_a_measurement_is_not():
    rng = np.random.default_rng(0)
    value = rng.integers(0, 40, 400)
    X, error = pd.DataFrame({"x": rng.normal(size=400), "prof": value}), rng.normal(size=400) / 3
    assert "`prof`" in opinions("forest", X, rng.normal(size=40)[value] + error)[0]["possible_groups"].message
    assert "possible_groups" not in opinions("forest", X, np.sin(value / 5) + error)[0]


@pytest.mark.parametrize(
    ("name", "values", "is_time"),
    [
        ("year", 1990 + np.arange(300) // 10, True),
        ("time", 1990 + np.arange(300) / 12, True),
        ("created_at", 1_600_000_000 + 3600 * np.arange(300), True),
        ("week", np.arange(300) // 2, True),
        ("birth_year", 1990 + np.arange(300) // 10, False),
        ("time", np.arange(300)[::-1] // 2, False),
    ],
)
def test_numbers_are_questioned_as_time_when_name_and_values_agree(name, values, is_time):
    X, y = drifting(drift=0)
    y += np.arange(300) / 10
    assert ("time_found" in opinions("tree", X[["x"]].assign(**{name: values}), y)[0]) == is_time


def test_dates_in_the_index_are_questioned():
    X, y = drifting()
    X = X.assign(level=np.arange(300) ** 1.5).set_index("sold")
    assert "`sold`" in opinions("tree", X, y.to_numpy())[0]["time_found"].message
