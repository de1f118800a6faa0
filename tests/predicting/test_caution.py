"""A row unlike the training rows gets a caution and no bounds, and the bounds that are given hold their level."""

import csv
import io

import numpy as np
import pandas as pd
import pytest

import outsample
from outsample.cli.app import main

QUICK = {"cv": 5, "n_jobs": 1, "groups": "none"}


def houses(n, seed, blanks=0.0, hamlets=0.0):
    """`colour` and `number` do not matter. A hamlet has one house, and a price level of its own."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"area": rng.uniform(500, 3000, n), "town": rng.choice(["Bath", "York", "Ely"], n)})
    X["colour"], X["number"] = rng.choice(["red", "blue"], n), rng.normal(size=n)
    X["town"] = X.town.mask(rng.random(n) < hamlets, [f"hamlet {seed} {row}" for row in range(n)])
    level = X.town.map({"Bath": 300, "York": 100, "Ely": 200}).fillna(pd.Series(rng.normal(200, 80, n)))
    y = X.area / 10 + level + rng.normal(0, 10, n)
    return X.assign(area=X.area.mask(rng.random(n) < blanks)), y.to_numpy()


@pytest.fixture(scope="module", params=["linear", "boosting"])
def result(request):
    return outsample.select(request.param, *houses(400, 0), **QUICK)


def held(result, X, y):
    low, high = result.predict_interval(X).T
    return np.mean((low <= y) & (y <= high))


@pytest.mark.parametrize(
    ("column", "value", "words"),
    [("town", "Bth", "label"), ("area", 150_000, "range"), ("area", 40, "range"), ("area", None, "blank")],
)
def test_an_unusual_cell_that_matters_is_named_and_gets_no_bounds(result, column, value, words):
    X = houses(20, 1)[0]
    X.loc[:9, column] = value
    cautions, bounds = result.caution(X), result.predict_interval(X)
    assert all(f"`{column}`" in text and words in text for text in cautions[:10])
    assert not any(cautions[10:])
    assert np.isnan(bounds[:10]).all()
    np.testing.assert_array_equal(bounds[10:], result.predict_interval(X[10:]))
    assert np.isfinite(result.predict(X)).all()


@pytest.mark.parametrize("change", [{"colour": "green"}, {"number": np.nan}, {"colour": None}])
def test_bounds_hold_where_the_column_does_not_matter(change):
    result, (X, y) = outsample.select("linear", *houses(400, 0), **QUICK), houses(2000, 1)
    assert not any(result.caution(X.assign(**change)))
    assert 0.86 < held(result, X.assign(**change), y) < 0.95


@pytest.mark.parametrize("gap", ["blanks", "hamlets"])
def test_bounds_allow_for_what_training_rows_seldom_had(gap):
    result = outsample.select("linear", *houses(400, 0, **{gap: 0.04}), **QUICK)
    X, y = houses(1000, 1, **{gap: 1})
    assert not any(result.caution(X))
    assert held(result, X, y) > 0.86


def test_a_code_for_missing_counts_as_a_blank_and_not_towards_the_range():
    X, y = houses(400, 0, blanks=0.08)
    result, new = outsample.select("linear", X.fillna(-9999), y, **QUICK), houses(3, 1)[0]
    assert list(map(bool, result.caution(new.assign(area=[-9999, np.nan, 6000])))) == [False, False, True]
    coded, blank = (result.predict_interval(new.assign(area=value)) for value in (-9999, np.nan))
    np.testing.assert_allclose(coded, blank)


def test_a_set_with_a_caution_holds_every_class():
    X, y = houses(300, 0)
    result = outsample.select("linear", X, np.where(y > 400, "dear", "cheap"), **QUICK)
    new = {"area": [2900, 2900], "town": ["Bath", "Bth"], "colour": ["red", "red"], "number": [0, 0]}
    assert result.predict_set(new) == [["dear"], ["cheap", "dear"]]
    assert list(map(bool, result.caution(new))) == [False, True]


def test_a_wide_table_names_a_few_of_its_blank_columns():
    X = np.random.default_rng(0).normal(size=(400, 300))
    result = outsample.select("ridge", X, X.sum(axis=1), **QUICK)
    X[0] = np.nan
    first, *others = result.caution(X)
    assert first.endswith("more")
    assert not any(others)


def test_the_command_counts_the_rows_with_a_caution(result, tmp_path, capsys):
    (tmp_path / "new.csv").write_text("area,town,colour,number\n900,Bth,red,0\n900,Bath,red,0\n,Ely,red,0\n")
    main(["predict", str(result.save(tmp_path / "run")), str(tmp_path / "new.csv")])
    out, err = capsys.readouterr()
    rows = list(csv.DictReader(io.StringIO(out)))
    assert [(bool(row["caution"]), bool(row["low"])) for row in rows] == [(True, False), (False, True), (True, False)]
    assert "2 of 3 rows" in err


@pytest.mark.parametrize("method", ["adaptive", "cv+"])
def test_a_prediction_lies_within_its_bounds(method):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 2))
    result = outsample.select("ridge", X, np.maximum(X[:, 0] + rng.normal(0, 0.2, 200), 0), **QUICK)
    predicted, (low, high) = result.predict(X), result.predict_interval(X, 0.5, method=method).T
    assert predicted.min() < 0
    assert ((low <= predicted) & (predicted <= high)).all()
