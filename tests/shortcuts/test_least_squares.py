"""Least squares and ridge against plain refitting."""

from dataclasses import replace

import numpy as np
import pytest
from shortcuts.conformance import SPLITS, Case, Table, assert_conforms, cases
from sklearn.base import is_classifier
from sklearn.linear_model import LinearRegression, Ridge, RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import outsample
from outsample.core.splits import from_fold_labels, listed
from outsample.core.versions import CUTS_AT_TOL
from outsample.fitting.study import prepare

PENALTIES = {"alpha": [1e-3, 50]}
MANY_PENALTIES = {"alpha": np.logspace(-3, 4, 7)}


def tolerance(case):
    return 1e-4 if case.data == "float32" else 1e-8


@pytest.mark.parametrize("case", cases("regression", rows=24), ids=str)
def test_least_squares_conforms(case):
    assert_conforms(LinearRegression(), {}, case, route="least squares", tolerance=tolerance(case))


@pytest.mark.parametrize("case", cases("regression", rows=24, seed=1), ids=str)
def test_ridge_conforms(case):
    assert_conforms(Ridge(), PENALTIES, case, route="ridge", tolerance=tolerance(case))


@pytest.mark.parametrize("case", cases("classification", rows=24), ids=str)
def test_ridge_classifier_conforms(case):
    case = replace(case, classes=2 + len(case.splits) % 2)
    assert_conforms(RidgeClassifier(), {"alpha": [0.3]}, case, route="ridge", tolerance=tolerance(case))


def assert_served(estimator, parameters, case, **options):
    routes = assert_conforms(estimator, parameters, case, route=None, **options).routes
    assert set(routes) <= {"least squares", "ridge"}


@pytest.mark.parametrize("splits", ["folds", "leave-one-out"])
@pytest.mark.parametrize("data", ["offset", "rank deficient", "constant in a fold", "weights", "wide"])
def test_awkward_data_is_served_and_not_only_refitted(data, splits):
    assert_served(Ridge(), MANY_PENALTIES, Case(data, splits, rows=15))
    assert_served(Ridge(), MANY_PENALTIES, Case(data, splits, "scaler", rows=15))
    if CUTS_AT_TOL or data not in ("rank deficient", "constant in a fold"):  # or else rounding decides the rank
        assert_served(LinearRegression(), {}, Case(data, splits, "scaler"))


@pytest.mark.parametrize("prefix", ["bare", "scaler"])
@pytest.mark.parametrize("splits", ["folds", "leave-one-out", "bootstrap"])
@pytest.mark.parametrize("data", ["weights", "wide"])
def test_without_an_intercept(data, splits, prefix):
    assert_served(Ridge(fit_intercept=False), PENALTIES, Case(data, splits, prefix, rows=15))


@pytest.mark.parametrize("splits", ["folds", "bootstrap", "subsets", "forward", "shuffled targets"])
@pytest.mark.parametrize("data", ["outlier", "weights"])
def test_larger_tables(data, splits):
    assert_served(Ridge(), PENALTIES, Case(data, splits, "scaler", rows=1500, columns=40))


@pytest.mark.parametrize("data", ["outlier", "constant in a fold", "weights"])
def test_many_bootstrap_samples_are_counted_instead_of_gathered(data, monkeypatch):
    def many_samples(n, rng):
        return listed(n, list(rng.integers(n, size=(50, n))), [np.arange(n)] * 50)

    monkeypatch.setitem(SPLITS, "bootstrap", many_samples)
    assert_served(Ridge(), {}, Case(data, "bootstrap", rows=400))


@pytest.mark.parametrize("shuffles", [0, 6])
@pytest.mark.parametrize("data", ["outlier", "constant in a fold", "weights"])
def test_nested_subsets_in_any_order_that_also_predict_their_training_rows(data, shuffles):
    rng, table = np.random.default_rng(0), Case(data, rows=6000).table(classify=False)
    orders = [rng.permutation(6000) for _ in range(2)]
    trains = [np.sort(order[:size]) for size in (3000, 40, 5500, 40) for order in orders]
    splits = listed(6000, trains, [np.append(train, np.arange(10, 99)) for train in trains])
    targets = np.array([rng.permutation(table.y) for _ in range(shuffles)]) if shuffles else None
    fast, slow = (
        prepare(Ridge(), table.X, table.y, sample_weight=table.weights, shortcuts=on, n_jobs=1)
        .predict(splits, targets=targets)
        .values
        for on in (True, False)
    )
    np.testing.assert_allclose(fast, slow, rtol=1e-8, atol=1e-8)


@pytest.mark.parametrize("splits", ["folds", "leave-one-out"])
@pytest.mark.parametrize("gap", 10.0 ** np.arange(-9, -1))
def test_nearly_collinear_columns_on_either_side_of_the_rank_cut_off(gap, splits):
    X, y = Case(rows=20).table(classify=False).X, np.random.default_rng(1).normal(size=20)
    collinear = Table(np.column_stack([X[:, :3], X[:, 0] + gap * X[:, 3]]), y)
    assert_conforms(LinearRegression(), {}, Case(splits=splits), route=None, table=collinear, tolerance=1e-7)
    assert_conforms(Ridge(), {"alpha": [0, 1e-9]}, Case(splits=splits), route=None, table=collinear, tolerance=1e-7)


@pytest.mark.parametrize("splits", ["folds", "leave-one-out"])
@pytest.mark.parametrize("spread", [1e3, 1e5, 1e7])
def test_columns_of_very_different_scales(spread, splits):
    table = Case(rows=20).table(classify=False)
    table = replace(table, X=table.X * [1, spread, 1 / 7, 1])
    assert_served(LinearRegression(), {}, Case(splits=splits), table=table)
    assert_served(Ridge(), MANY_PENALTIES, Case(splits=splits), table=table)


@pytest.mark.parametrize("size", [1e-170, 1e170])
def test_squares_that_leave_the_range_of_floats(size):
    table = Case().table(classify=False)
    assert_conforms(LinearRegression(), {}, Case(), route=None, table=replace(table, X=table.X * size))


@pytest.mark.parametrize(("columns", "data"), [(50, "weights"), (50, "offset"), (90, "weights"), (90, "duplicates")])
def test_many_folds_of_a_nearly_square_table_share_one_spectrum(columns, data, monkeypatch):
    monkeypatch.setitem(SPLITS, "folds", lambda n, rng: from_fold_labels(rng.permutation(n)[None] % 25))
    assert_served(Ridge(), {"alpha": np.logspace(-1, 4, 7)}, Case(data, rows=60, columns=columns))


@pytest.mark.parametrize("splits", ["folds", "bootstrap", "shuffled targets"])
@pytest.mark.parametrize("columns", [6, 60])
@pytest.mark.parametrize(
    "estimator", [Ridge(tol=1e-9), Ridge(tol=1e-9, fit_intercept=False), RidgeClassifier(tol=1e-9)]
)
def test_sparse_ridge(estimator, columns, splits):
    case = Case("sparse", splits, "scaler", columns=columns)
    table = replace(case.table(is_classifier(estimator)), weights=np.linspace(0.5, 2, case.rows))
    assert_served(estimator, {"alpha": [3, 0.1, 1e4, 40]}, case, table=table, tolerance=1e-6)


def test_sparse_ridge_stops_where_the_real_solver_stops():
    assert_served(Ridge(tol=0.05), MANY_PENALTIES, Case("sparse", columns=12), tolerance=1e-10)


def test_sparse_features_with_a_blank_fail_as_refitting_does():
    table = Case("sparse").table(classify=False)
    table.X.data[0] = np.nan
    assert assert_conforms(Ridge(), MANY_PENALTIES, Case("sparse"), route=None, table=table).errors


@pytest.mark.parametrize("class_weight", ["balanced", {0: 3}, {0: 0}, {9: 1}])
@pytest.mark.parametrize("case", [Case("weights"), Case("missing class", "shuffled targets")], ids=str)
def test_class_weights(case, class_weight):
    assert_conforms(RidgeClassifier(class_weight=class_weight), PENALTIES, case, route=None)


def test_a_tie_between_classes_is_left_to_the_real_estimator():
    table = Table(np.tile([[0.1], [0.1], [0.7], [0.7]], (6, 1)), np.arange(24) % 2)
    found = assert_conforms(RidgeClassifier(), {}, Case(splits="all rows"), route=None, table=table)
    assert found.routes == ("refit (rounding decides between two classes)",)


@pytest.mark.parametrize(
    ("estimator", "reason"),
    [
        (Ridge(positive=True), "positive=True"),
        (Ridge(solver="lsqr"), "solver='lsqr'"),
        (Ridge(-1.0), "alpha is not"),
        (Ridge(max_iter=0), "not valid"),
        *[(LinearRegression(tol=0), "tol=0")] * CUTS_AT_TOL,
        (type("Mine", (Ridge,), {})(), "subclass"),
    ],
)
def test_what_is_declined_says_why(estimator, reason):
    assert reason in assert_conforms(estimator, {}, Case(), route=None).routes[0]


def test_leave_one_out_behind_a_scaler_on_a_table_of_several_pieces():
    table = Case("weights", rows=700, columns=6).table(classify=False)
    X, y, weights = np.exp(table.X / 2), table.y, table.weights
    models = outsample.grid(make_pipeline(StandardScaler(), Ridge()), {"ridge__alpha": np.logspace(-1, 5, 100)})
    values = outsample.select(models, X, y, cv="loo", sample_weight=weights, n_jobs=1).predictions.values
    for row in (0, 699, *X.argmax(axis=0)):
        rest = np.arange(700) != row
        scaler = StandardScaler().fit(X[rest], sample_weight=weights[rest])
        model = Ridge(1000).fit(scaler.transform(X[rest]), y[rest], weights[rest])
        assert values[66, row] == pytest.approx(model.predict(scaler.transform(X[[row]]))[0], rel=1e-9)
