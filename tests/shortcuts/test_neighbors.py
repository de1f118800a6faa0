import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from shortcuts.conformance import Case, Table, assert_conforms, cases
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from outsample import NeighborsClassifier, NeighborsRegressor, grid
from outsample.core.splits import from_fold_labels, listed
from outsample.fitting.study import prepare

KINDS = [NeighborsClassifier, NeighborsRegressor, KNeighborsClassifier, KNeighborsRegressor]
WEIGHTS = ["uniform", "distance"]


def taking_turns(task, kinds):
    """Every case once, so that each estimator and weighting meets each kind of data and split."""
    pairs = [(kind, weights) for kind in kinds for weights in WEIGHTS]
    return [(*pairs[at % len(pairs)], case) for at, case in enumerate(cases(task, rows=24))]


@pytest.mark.parametrize(
    ("kind", "weights", "case"),
    taking_turns("classification", KINDS[::2]) + taking_turns("regression", KINDS[1::2]),
    ids=str,
)
def test_conforms(kind, weights, case):
    assert_conforms(kind(weights=weights), {"n_neighbors": [4, 1]}, case, route="knn")


def awkward_table(rng, n, classify):
    width = rng.choice([1, 2, 3, 6, 20])
    X = rng.normal(size=(n, width)) * rng.choice([0.6, 2, 10], width)
    X = X.round(rng.choice([0, 1, 15, 15]))
    if rng.random() < 0.3:
        X = X[rng.integers(n, size=n)]
    if rng.random() < 0.2:
        X[rng.integers(n), 0] = 1e9
    if rng.random() < 0.2:
        X[:, -1] = np.arange(n) == 3
    X = (X + rng.choice([0, 0, 1e3, 1e6])).astype(rng.choice([np.float64] * 4 + [np.float32]))
    y = rng.permutation(n) % rng.choice([2, 3, 7]) if classify else rng.normal(size=n).round(rng.choice([0, 9]))
    return Table(X, y, rng.uniform(0.2, 3, n) if rng.random() < 0.2 else None)


def check_awkward(seed):
    rng = np.random.default_rng(seed)
    kind = KINDS[seed % 4]
    splits = rng.choice(["folds", "repeats", "leave-one-out", "groups", "bootstrap", "subsets", "shuffled targets"])
    n = 18 if splits == "leave-one-out" else rng.choice([30, 150, 400])
    case = Case("awkward", splits, rng.choice(["bare", "scaler"]), seed)
    ks = rng.choice(np.arange(1, 20), 3).tolist()
    table = awkward_table(rng, n, classify=seed % 2 == 0)
    # Far from the origin, distances from matrix products keep few digits, and the rest depend on the BLAS.
    tolerance = 1e-5 if table.X.shape[1] > 15 and table.X.min() > 1e5 and case.prefix == "bare" else 1e-8
    model = kind(weights=rng.choice(WEIGHTS).item())
    assert_conforms(model, {"n_neighbors": ks}, case, route=None, table=table, tolerance=tolerance)


@pytest.mark.parametrize("seed", range(80))
def test_equals_refitting_on_awkward_tables(seed):
    check_awkward(seed)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int64])
def test_rows_that_are_mostly_zero(kind, dtype):
    rng = np.random.default_rng(0)
    X = sparse.csr_array((3 * rng.random((90, 60)) * (rng.random((90, 60)) < 0.05)).astype(dtype))
    parameters, table = {"n_neighbors": [1, 6], "weights": WEIGHTS}, Table(X, np.arange(90) % 3)
    assert_conforms(kind(), parameters, Case(), route="knn", table=table)


def both_ways(models, X, y, splits):
    return [prepare(models, X, y, groups=False, n_jobs=1, shortcuts=on).predict(splits) for on in (True, False)]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize("decimals", [1, 15])
def test_labels_of_many_bootstrap_samples(kind, weights, decimals):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(300, 4)).round(decimals), rng.integers(3, size=300)
    X[:6], y[:3] = X[6:12], y[6:9]
    splits = listed(300, list(rng.integers(300, size=(12, 300))), [np.arange(300)] * 12)
    fast, slow = both_ways(grid(kind(weights=weights), {"n_neighbors": [1, 2, 8]}), X, y, splits)
    np.testing.assert_allclose(fast.values, slow.values, atol=1e-12)


@pytest.mark.parametrize("scaler", [StandardScaler(), StandardScaler(with_mean=False), StandardScaler(with_std=False)])
def test_leave_one_out_uses_each_rows_own_scaler(scaler):
    rng = np.random.default_rng(2)
    X, y = rng.standard_t(1.5, size=(60, 3)) + 5, rng.normal(size=60)
    models = grid(make_pipeline(scaler, NeighborsRegressor()), {"neighborsregressor__n_neighbors": [3]})
    fast, slow = both_ways(models, X, y, from_fold_labels(np.arange(60)[None]))
    np.testing.assert_allclose(fast.values, slow.values, atol=1e-12)


def test_a_huge_target_does_not_spoil_the_prediction_from_its_copies():
    X, y = np.repeat(np.arange(4.0), 3)[:, None], np.append(np.linspace(0.1, 1, 11), 1e15)
    fast, slow = both_ways(NeighborsRegressor(2), X, y, from_fold_labels(np.arange(12)[None]))
    np.testing.assert_allclose(fast.values, slow.values, rtol=1e-12)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("splits", ["folds", "subsets", "all rows"])
def test_too_many_neighbours_fail_as_in_refitting(kind, splits):
    fast = assert_conforms(kind(), {"n_neighbors": [3, 20, 37]}, Case("ties", splits), route=None)
    assert 2 in fast.errors
    assert fast.routes[0] == "knn"


@pytest.mark.parametrize(
    "settings", [{"p": 1}, {"metric": "cosine"}, {"weights": np.exp}, {"leaf_size": 0}, {"n_neighbors": 2.5}]
)
def test_other_settings_are_refitted(settings):
    fast = assert_conforms(
        KNeighborsRegressor(), {name: [value] for name, value in settings.items()}, Case(), route=None
    )
    assert fast.routes[0].startswith("refit")


@pytest.mark.parametrize("algorithm", ["brute", "ball_tree"])
@pytest.mark.parametrize("data", ["ties", "offset", "duplicates"])
def test_each_algorithm_keeps_its_own_ties_and_rounding(algorithm, data):
    parameters = {"n_neighbors": [1, 2, 5], "weights": WEIGHTS}
    assert_conforms(KNeighborsClassifier(algorithm=algorithm), parameters, Case(data, rows=90), route="knn")


@pytest.mark.parametrize("kind", KINDS[::2])
def test_leave_one_out_errors_match_r(kind, data_file, reference):
    table, expected = pd.read_csv(data_file("prostate.csv")), reference["prostate_knn_loo"]
    models = grid(kind(), {"n_neighbors": [entry["k"] for entry in expected]})
    study = prepare(models, table[["lcavol", "lweight", "lpsa"]], table["svi"], n_jobs=1)
    predictions = study.predict(from_fold_labels(np.arange(97)[None]))
    assert set(predictions.routes) == {"knn"}
    for values, entry in zip(predictions.values, expected, strict=True):
        assert np.flatnonzero(values != table["svi"]).tolist() == entry["wrong_rows"]
