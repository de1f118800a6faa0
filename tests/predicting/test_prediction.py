import numpy as np
import pandas as pd
import pytest
from mapie.classification import CrossConformalClassifier
from mapie.regression import CrossConformalRegressor
from sklearn.base import clone
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import KFold, LeaveOneGroupOut, LeaveOneOut
from sklearn.multiclass import OutputCodeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.tree import DecisionTreeRegressor

import outsample
from outsample import InputError
from outsample.fitting.winner import Winner


def select(*arguments, **options):
    return outsample.select(*arguments, n_jobs=1, **options)


def even(n, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 3))
    return X, X @ [1, 0.5, 0] + rng.normal(size=n)


def growing(n, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(size=(n, 2))
    return X, (1 + 15 * X[:, 0]) * rng.gamma(10, 0.1, size=n)


def covered(result, X, y, **options):
    low, high = result.predict_interval(X, **options).T
    return (low <= y) & (y <= high)


@pytest.mark.parametrize("level", [0.8, 0.9])
@pytest.mark.parametrize(
    "model", [Ridge(3), make_pipeline(StandardScaler(), Ridge(9)), DecisionTreeRegressor(random_state=0)]
)
@pytest.mark.parametrize(("method", "cv"), [("cv+", KFold(5)), ("jackknife+", LeaveOneOut())])
def test_named_intervals_equal_mapie(method, cv, model, level):
    (X, y), new = even(43), even(20, 1)[0]
    peer = CrossConformalRegressor(model, confidence_level=level, method="plus", cv=cv).fit_conformalize(X, y)
    ours = select(model, X, y, cv=KFold(5)).predict_interval(new, level, method=method)
    np.testing.assert_allclose(ours, peer.predict_interval(new)[1][:, :, 0], atol=1e-9)


def test_jackknife_plus_leaves_out_whole_groups():
    (X, y), new, groups = even(200), even(5, 1)[0], np.arange(200) // 2
    fits = [(clone(Ridge()).fit(X[a], y[a]), b) for a, b in LeaveOneGroupOut().split(X, y, groups)]
    uppers = np.array([fit.predict(new) + abs(y[at] - fit.predict(X[[at]])) for fit, rows in fits for at in rows])
    high = select(Ridge(), X, y, groups=groups).predict_interval(new, method="jackknife+")[:, 1]
    assert np.isin(high.round(9), np.sort(uppers, axis=0)[180:182].round(9)).all()


def test_cv_plus_sets_equal_mapie_where_those_are_not_empty():
    (X, y), new = even(100), even(200, 1)[0]
    y = np.digitize(y, [-0.7, 0.7])
    peer = CrossConformalClassifier(LogisticRegression(), confidence_level=0.9, cv=KFold(5)).fit_conformalize(X, y)
    expected = [np.flatnonzero(row).tolist() for row in peer.predict_set(new, agg_scores="crossval")[1][:, :, 0]]
    assert select(LogisticRegression(), X, y, cv=KFold(5)).predict_set(new, method="cv+") == expected


def awkward(kind):
    X, y = even(30)
    columns = {"plain": X[:, 0] ** 3, "offset": 1e6 + X[:, 0] ** 2, "lone": np.eye(30)[4], "constant": np.full(30, 0.1)}
    columns |= {"copy": X[:, 0], "outlier": np.append(X[1:, 0] ** 2, 1e9)}
    return np.column_stack([X, columns[kind]]), y


@pytest.mark.parametrize("kind", ["plain", "offset", "lone", "constant", "copy", "outlier"])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("model", [LinearRegression(), Ridge(2), make_pipeline(StandardScaler(), Ridge(5))])
def test_the_closed_form_equals_refitting(model, weighted, kind):
    X, y = awkward(kind)
    weights, new = np.linspace(1, 3, 30) if weighted else None, X[:5] + 0.3
    quick, slow = (select(model, X, y, cv=2, sample_weight=weights, shortcuts=on) for on in (True, False))
    bounds = [each.predict_interval(new, 0.8, method="jackknife+") for each in (quick, slow)]
    np.testing.assert_allclose(*bounds, atol=1e-6)


@pytest.mark.parametrize("model", ["ridge", make_pipeline(PolynomialFeatures(include_bias=False), Ridge())])
def test_the_closed_form_refits_nothing(model, monkeypatch):
    X, y = even(30)
    expected = select(model, X, y, cv=2, shortcuts=False).predict_interval(X / 2, method="jackknife+")
    monkeypatch.delattr(Winner, "fit_on")
    np.testing.assert_allclose(select(model, X, y, cv=2).predict_interval(X / 2, method="jackknife+"), expected)


@pytest.mark.parametrize("method", ["adaptive", "cv+", "jackknife+"])
@pytest.mark.parametrize(("n", "half"), [(5, np.inf), (9, 9), (10, 10), (19, 18)])
def test_ranks_are_exact(n, half, method):
    y = np.arange(1.0, n + 1) * (-1) ** np.arange(n)
    result = select(DummyRegressor(strategy="constant", constant=0), np.arange(n), y, cv="loo")
    assert result.predict_interval([[0]], 0.9, method=method).tolist() == [[-half, half]]


def test_the_default_adapts_and_stays_non_negative():
    result, (X, y) = select(Ridge(), *growing(800)), growing(5000, 1)
    by_fifth = covered(result, X, y)[np.argsort(X[:, 0])].reshape(5, -1).mean(axis=1)
    assert by_fifth.min() > 0.85
    assert 0.88 < by_fifth.mean() < 0.93
    assert result.predict_interval([[0, 0.5]], 0.995)[0, 0] == 0
    table = result.coverage().table
    assert (len(table), table["rows"][1:].sum()) == (6, 800)
    assert table["coverage"][0] == pytest.approx(0.9, abs=0.005)
    assert result.coverage().plot().axes


def test_the_width_follows_a_column_that_sets_the_noise():
    X, y = even(600)
    result = select(Ridge(), X, X[:, 0] + (y - X @ [1, 0.5, 0]) * np.exp(X[:, 2]))
    narrow, wide = np.diff(result.predict_interval([[0, 0, -1], [0, 0, 1]]))[:, 0]
    assert 4 < wide / narrow < 10  # the truth is e²


def test_a_guess_under_leave_one_out_is_not_taken_for_a_pattern():
    result = select(DummyRegressor(), *even(200), cv="loo")
    assert covered(result, *even(2000, 1)).mean() > 0.85


def test_weights_choose_the_rows_to_cover():
    noise = np.random.default_rng(0).normal(size=400) * np.repeat([1, 10], 200)
    result = select(DummyRegressor(), np.arange(400) % 2, noise, sample_weight=np.repeat([1000, 1], 200), groups="none")
    assert result.predict_interval([[0]])[0, 1] == pytest.approx(1.645, abs=0.3)


def test_time_is_served_by_the_default_alone():
    results = [select(Ridge(), *even(300, seed), time=np.arange(300)) for seed in range(15)]
    X, y = even(2000, 99)
    assert 0.88 < np.mean([covered(result, X, y) for result in results]) < 0.93
    with pytest.raises(InputError, match="time"):
        results[0].predict_interval(X, method="cv+")


@pytest.mark.parametrize("model", [LogisticRegression(), RidgeClassifier(), OutputCodeClassifier(LogisticRegression())])
def test_sets_hold_the_prediction_and_cover(model):
    (X, y), (new, truth) = even(400), even(2000, 1)
    y, truth = (np.array(["low", "mid", "top"])[np.digitize(each, [-0.7, 0.7])] for each in (y, truth))
    result = select(model, pd.DataFrame(X, columns=list("abc")), y, cv=4)
    sets = result.predict_set(new)
    assert all(label in labels for label, labels in zip(result.predict(new), sets, strict=True))
    assert np.mean([label in labels for label, labels in zip(truth, sets, strict=True)]) > 0.87
    assert all(result.predict_set(new, 0.05, method="cv+"))
    assert result.coverage().table["name"].tolist() == ["all rows", "class low", "class mid", "class top"]


def test_bad_requests_are_explained():
    X, y = even(30)
    numbers, classes = select(Ridge(), X, y), select(LogisticRegression(), X, y > 0)
    for ask, words in [
        (lambda: numbers.predict_set(X), "predict_interval"),
        (lambda: classes.predict_interval(X), "predict_set"),
        (lambda: numbers.predict_interval(X, 90), "between 0 and 1"),
        (lambda: numbers.predict_interval(X, method="jackknife"), "Did you mean"),
        (lambda: numbers.predict_interval(X[:, :2]), "3 columns"),
    ]:
        with pytest.raises(InputError, match=words):
            ask()
