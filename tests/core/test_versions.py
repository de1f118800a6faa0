"""The same answers, on the fast path, whichever supported scikit-learn is installed."""

import json
import warnings
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import special
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor, Ridge
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

import outsample
from outsample.core import versions
from outsample.core.candidate import Base
from outsample.fitting.study import prepare
from outsample.models.families import FAMILIES
from outsample.runs.recipe import build_recipe, write_recipe

RNG = np.random.default_rng(0)
X = RNG.normal(size=(150, 4))
SIGNAL = 1.5 * X[:, 0] - X[:, 1]
TARGETS = {
    "quantity": SIGNAL + RNG.normal(size=150),
    "two classes": (RNG.logistic(size=150) < SIGNAL) * 1,
    "three classes": np.digitize(SIGNAL + RNG.logistic(size=150), [-1, 1]),
}
# The slope is 3 in the rows that count, and -3 in the others.
WEIGHTS = np.where(np.arange(150) % 3, 0.01, 1.0)
CROSSED = np.where(WEIGHTS == 1, 3, -3) * X[:, 0]
FOLDS = KFold(3)
needs_1_10 = pytest.mark.skipif(versions.SKLEARN < (1, 10), reason="new in scikit-learn 1.10")


@pytest.mark.parametrize("library", versions.TESTED)
def test_the_installed_release_is_on_record_as_tested(library):
    """Raise the entry in `TESTED` once the rest of the suite passes on a new release."""
    if not find_spec(library):
        pytest.skip(f"{library} is not installed")
    assert versions.release(library) <= versions.TESTED[library]


@pytest.mark.parametrize(
    ("family", "target"), [(name, y) for name in FAMILIES for y in TARGETS if name != "poisson" or y == "quantity"]
)
def test_no_family_uses_a_deprecated_argument(family, target):
    y = np.abs(TARGETS[target])
    candidate = prepare(family, X, y).candidates[0]
    with warnings.catch_warnings(action="error"):
        assert len(candidate.build().fit(X, y).predict(X)) == len(X)


@pytest.mark.parametrize("target", ["two classes", "three classes"])
@pytest.mark.parametrize("family", ["ridge", "lasso"])
def test_logistic_families_keep_their_names_their_path_and_their_penalty(family, target):
    y = TARGETS[target]
    result = outsample.select(family, X, y, cv=3, metric="log_loss", n_jobs=1)
    C = result.best_params["model__C"]
    assert result.best == f"{family}(C={C:.4g})"
    assert result.table.route.iloc[-1] == "logistic path"
    assert not [note for note in result.notes if note.code == "estimator_warning"]
    # At the optimum, the gradient of the summed log loss balances that of the penalty.
    model, scaled = result.model[-1], StandardScaler().fit_transform(X)
    pull = C * ((np.eye(y.max() + 1)[y] - model.predict_proba(scaled)).T @ scaled)[-len(model.coef_) :]
    used = model.coef_ != 0
    np.testing.assert_allclose(pull[used], (np.sign if family == "lasso" else np.array)(model.coef_[used]), atol=2e-3)
    assert (np.abs(pull[~used]) <= 1.002).all()


def weighted_line(rows=slice(None)):
    return np.polyfit(X[rows, 0], CROSSED[rows], 1, w=np.sqrt(WEIGHTS[rows]))


class Subclass(Pipeline):
    pass


class Extended(Pipeline):
    """As another library's pipeline, or a later release's, with a parameter of its own."""

    def __init__(self, steps, *, transform_input=None, memory=None, verbose=False, novel=1):
        super().__init__(steps, transform_input=transform_input, memory=memory, verbose=verbose)
        self.novel = novel


def pipelines(folder):
    steps = [("scale", StandardScaler()), ("model", LinearRegression())]
    return {
        "family": "linear",
        "plain": Pipeline(steps),
        "subclass": Subclass(steps),
        "own parameter": Extended(steps),
        "subclass inside": Pipeline([("first", StandardScaler()), ("rest", Subclass(steps))]),
        "subclass outside": Subclass([("skip", "passthrough"), ("rest", Pipeline(steps))]),
        "transform_input": Pipeline(steps, transform_input=["X_val", "X_other"]),
        "subclass with transform_input": Subclass(steps, transform_input=["X_other"]),
        "memory": Pipeline(steps, memory=str(folder)),
        "wrapped": TransformedTargetRegressor(Pipeline(steps)),
    }


@pytest.mark.parametrize("routing", [False, True], ids=["", "routing"])
@pytest.mark.parametrize("shortcuts", [False, True], ids=["refit", "shortcuts"])
@pytest.mark.parametrize("name", pipelines(""))
def test_weights_reach_the_fit_of_any_pipeline(name, shortcuts, routing, tmp_path):
    options = {"cv": FOLDS, "metric": "mse", "sample_weight": WEIGHTS, "shortcuts": shortcuts, "n_jobs": 1}
    with sklearn.config_context(enable_metadata_routing=routing):
        result = outsample.select(pipelines(tmp_path)[name], X[:, :1], CROSSED, **options)
    np.testing.assert_allclose(result.predict(X[:, :1]), np.polyval(weighted_line(), X[:, 0]))
    held_out = np.concatenate([np.polyval(weighted_line(train), X[test, 0]) for train, test in FOLDS.split(X)])
    assert result.table.cv.iloc[0] == pytest.approx(np.average((held_out - CROSSED) ** 2, weights=WEIGHTS))
    if shortcuts and name in ("family", "plain", "transform_input", "memory"):
        assert result.table.route.iloc[0] == "least squares"


@pytest.mark.parametrize("kind", [Pipeline, Subclass])
def test_weights_that_reach_only_the_scaler_are_not_said_to_be_fitted(kind):
    assert not Base(kind([("scale", StandardScaler()), ("model", KNeighborsRegressor())])).fits_with_weights
    assert Base(kind([("scale", StandardScaler()), ("model", Ridge())])).fits_with_weights


@needs_1_10
@pytest.mark.filterwarnings("ignore:X does not have valid feature names")  # the real forest says so to itself
def test_a_forest_with_categorical_features_scores_as_it_does_when_refitted():
    codes = RNG.choice([3, 40, 17, 250, 9], size=150)
    table, y = pd.DataFrame({"size": X[:, 0], "code": codes}), codes % 7 + X[:, 0]
    forest = RandomForestRegressor(categorical_features=["code"], random_state=0)
    result = outsample.select(outsample.grid(forest, {"n_estimators": [5, 10]}), table, y, cv=FOLDS, metric="mse")
    expected = [cross_val_predict(forest.set_params(n_estimators=size), table, y, cv=FOLDS) for size in (5, 10)]
    assert set(result.table.route) == {"ensemble"}
    np.testing.assert_allclose(result.table.cv, ((np.array(expected) - y) ** 2).mean(axis=1))


@needs_1_10
def test_callbacks_are_left_to_the_real_estimator():
    from sklearn.callback import ProgressBar

    models = outsample.grid(LogisticRegression(solver="lbfgs").set_callbacks(ProgressBar()), {"alpha": [0.1, 1, 10]})
    result = outsample.select(models, X, TARGETS["two classes"], cv=2, n_jobs=1)
    assert set(result.table.route) == {"refit (it has callbacks)"}


@pytest.mark.parametrize("cv", [FOLDS, KFold(150)], ids=["folds", "leave-one-out"])
@pytest.mark.parametrize("gap", [0, 1e-13, 1e-9, 1e-7, 1e-4])
def test_nearly_collinear_columns_get_the_real_estimators_answer(gap, cv):
    table, y = np.column_stack([X[:, 0], X[:, 0] + gap * X[:, 1]]), TARGETS["quantity"]
    result = outsample.select(LinearRegression(), table, y, cv=cv, metric="mse", n_jobs=1)
    expected = ((cross_val_predict(LinearRegression(), table, y, cv=cv) - y) ** 2).mean()
    assert result.table.cv.iloc[0] == pytest.approx(expected, rel=1e-3 if gap == 1e-13 else 1e-6)


def test_a_tiny_column_is_dropped_only_where_the_real_estimator_drops_it():
    table, y = X[:, :2] * [1, 1e-8], TARGETS["quantity"]
    result = outsample.select(LinearRegression(), table, y, cv=FOLDS, metric="mse", n_jobs=1)
    expected = ((cross_val_predict(LinearRegression(), table, y, cv=FOLDS) - y) ** 2).mean()
    assert result.table.cv.iloc[0] == pytest.approx(expected)
    rank = LinearRegression().fit(table, y).rank_
    assert outsample.criteria(LinearRegression(), table, y).table.df.iloc[0] == rank + 2  # the intercept and variance


def test_criteria_finds_the_likelihood_of_the_families():
    y = TARGETS["two classes"]
    table = outsample.criteria(["linear", "ridge", "lasso"], X, y, n_jobs=1).table
    exact = LogisticRegression(**versions.settings_today(LogisticRegression, {"C": np.inf, "tol": 1e-10}, {})).fit(X, y)
    deviance = -2 * special.log_expit((2 * y - 1) * exact.decision_function(X)).sum()
    assert table.aic.iloc[0] == pytest.approx(deviance + 2 * 5, rel=1e-5)
    assert table.aic.notna().all()


@needs_1_10
def test_criteria_charges_a_poisson_lasso_for_the_columns_that_it_keeps():
    counts, model = np.random.default_rng(1).poisson(np.exp(X[:, 0] / 2)), PoissonRegressor(alpha=0.2, l1_ratio=1)
    kept = np.count_nonzero(clone(model).fit(X, counts).coef_)
    assert 0 < kept < 4
    assert outsample.criteria(model, X, counts, n_jobs=1).table.df.iloc[0] == kept + 1


def recipe(name, params, **more):
    return json.dumps({"estimator": {"$": "build", "name": f"sklearn.{name}", "params": params, **more}}).encode()


@pytest.mark.parametrize(
    ("params", "defaults", "C", "ratio"),
    [
        ({"C": 0.1, "penalty": "l1", "solver": "saga"}, {}, 0.1, 1),
        ({"C": 0.1, "penalty": "elasticnet", "l1_ratio": 0.5, "solver": "saga"}, {}, 0.1, 0.5),
        ({"C": 0.1, "l1_ratio": 0.5, "solver": "saga"}, {"penalty": "l2"}, 0.1, 0),
        ({"penalty": None, "n_jobs": 1}, {"C": 1.0, "l1_ratio": None, "dual": False}, np.inf, 0),
        ({"C": 0.1, "l1_ratio": 1.0, "solver": "saga"}, {"intercept_scaling": 1, "n_jobs": None}, 0.1, 1),
        ({"alpha": 10.0, "l1_ratio": 1.0}, {"solver": "auto"}, 0.1, 1),
        ({"alpha": 0}, {"solver": "auto"}, np.inf, 0),
        ({}, {"alpha": 1.0, "solver": "auto"}, 1, 0),
    ],
)
def test_a_logistic_recipe_from_any_release_poses_the_same_problem(params, defaults, C, ratio):
    y, tight = TARGETS["two classes"], {"tol": 1e-9, "max_iter": 10_000}
    with warnings.catch_warnings(action="error"):
        model = build_recipe(recipe("linear_model.LogisticRegression", params | tight, defaults=defaults), ()).fit(X, y)
    pull, coefs = (y - model.predict_proba(X)[:, 1]) @ X, model.coef_[0]
    penalty = (ratio * np.sign(coefs) + (1 - ratio) * coefs) / C
    np.testing.assert_allclose(pull[coefs != 0], penalty[coefs != 0], atol=1e-3)
    assert coefs[:2].all()
    assert (np.abs(pull[coefs == 0]) <= ratio / C).all()


def test_a_recipe_keeps_a_default_that_has_changed_and_forgets_one_that_is_gone():
    written = json.loads(write_recipe(Ridge(alpha=2)))["estimator"]
    assert (written["params"], written["defaults"]["tol"]) == ({"alpha": 2}, Ridge().tol)
    model = build_recipe(recipe("linear_model.Ridge", {"alpha": 2}, defaults={"tol": 0.5, "normalize": False}), ())
    assert model.get_params() == Ridge(alpha=2, tol=0.5).get_params()


def test_a_recipe_drops_what_made_no_difference():
    model = build_recipe(recipe("ensemble.GradientBoostingRegressor", {"criterion": "squared_error"}), ())
    with warnings.catch_warnings(action="error"):
        assert clone(model).set_params(n_estimators=2).fit(X, SIGNAL).n_estimators_ == 2
