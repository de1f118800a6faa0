import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import spies
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestRegressor
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import precision_score, recall_score
from sklearn.model_selection import GridSearchCV, KFold, RandomizedSearchCV, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC, LinearSVC

from outsample import InputError, assess, datasets, grid, select, split

F = ([0, 1, 2, 3, 4], [1, 3, 2, 5, 4])


@pytest.fixture(autouse=True)
def _forget_fits():
    spies.FITS.clear()


@pytest.fixture
def regression():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 3))
    return X, 2 * X[:, 0] + rng.normal(size=60)


def codes(result):
    return {note.code for note in result.notes}


@pytest.mark.parametrize(
    ("metric", "value"), [("mse", 1.811480), ("rmse", 1.345912), ("mae", 1.321429), ("r2", 0.094260)]
)
def test_leave_one_out_on_five_rows(metric, value):
    assert select(LinearRegression(), *F, cv="loo", metric=metric).table.cv[0] == pytest.approx(value, abs=1e-6)


def test_the_table_follows_the_order_given(regression):
    X, y = regression
    result = select({"mine": grid(Ridge(), {"alpha": [100, 0.1]}), "plain": LinearRegression()}, X, y, cv=KFold(3))
    assert result.table.name.tolist() == ["mine(alpha=100)", "mine(alpha=0.1)", "plain"]
    assert result.table.columns.tolist() == ["name", "train", "cv", "se", "gap", "tied", "route", "error"]
    train = np.sqrt(np.mean((Ridge(100).fit(X, y).predict(X) - y) ** 2))
    held_out = np.sqrt(np.mean((cross_val_predict(Ridge(100), X, y, cv=KFold(3)) - y) ** 2))
    assert result.table.loc[0, ["train", "cv", "gap"]].tolist() == pytest.approx([train, held_out, held_out - train])


@pytest.mark.parametrize("container", [np.asarray, np.ndarray.tolist, sparse.csc_array, pd.DataFrame, pl.DataFrame])
def test_containers_give_the_same_result(regression, container):
    X, y = regression
    expected = select(grid(KNeighborsRegressor(), {"n_neighbors": [1, 5]}), X, y)
    result = select(grid(KNeighborsRegressor(), {"n_neighbors": [1, 5]}), container(X), y[:, None])
    np.testing.assert_allclose(result.table.cv, expected.table.cv)
    np.testing.assert_allclose(result.predict(container(X)), expected.predict(X))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_pipeline_picks_columns_by_name_and_predicts_text_labels(frame):
    X, y = datasets.mangoes(80)
    table = {
        "colour": X[:, 0],
        "firm": X[:, 1],
        "shop": list("ab") * 40,
        "state": np.where(y, "ripe", "green").tolist(),
    }
    columns = make_column_transformer((OneHotEncoder(), ["shop"]), (StandardScaler(), ["colour", "firm"]))
    result = select(make_pipeline(columns, LogisticRegression()), frame(table), "state")
    reordered = frame(dict(reversed(table.items())))
    assert (result.predict(reordered) == table["state"]).mean() > 0.75
    with pytest.raises(InputError, match="lack `firm`"):
        result.predict(frame({"colour": [0.5], "shop": ["a"]}))


def test_documents_and_precomputed_kernels_reach_the_estimator():
    X, y = datasets.mangoes(60)
    texts = [f"{'sweet' if label else 'sour'} number{row}" for row, label in enumerate(y)]
    assert assess(make_pipeline(CountVectorizer(), LogisticRegression()), texts, y).value == 1
    assert assess(SVC(kernel="precomputed"), X @ X.T, y).value == assess(SVC(kernel="linear"), X, y).value


def test_search_objects_give_their_candidates_and_steps_can_be_swapped(regression):
    pipeline = Pipeline([("scale", StandardScaler()), ("model", Ridge())])
    space = [
        {"model__alpha": [1, 10]},
        {"scale": ["passthrough"], "model": [KNeighborsRegressor()], "model__n_neighbors": [3]},
    ]
    search = GridSearchCV(pipeline, space, cv=KFold(3), scoring="neg_mean_squared_error")
    result = select(search, *regression, cv=KFold(3), metric="mse")
    np.testing.assert_allclose(result.table.cv, -search.fit(*regression).cv_results_["mean_test_score"])
    assert len(select(RandomizedSearchCV(Ridge(), {"alpha": [1, 2, 3]}, n_iter=2), *regression).table) == 2


def test_the_users_objects_are_unchanged_and_the_seed_is_fixed(regression):
    X, y = regression
    model = make_pipeline(StandardScaler(copy=False), RandomForestRegressor(3))
    before = pickle.dumps((model, X, y))
    scores = [select(model, X, y, cv=3, rng=seed).table.cv[0] for seed in (0, 0, 1)]
    assert scores[0] == scores[1] != scores[2]
    assert pickle.dumps((model, X, y)) == before


@pytest.mark.parametrize("ks", [[1, 5, 9], [9, 1, 5]])
def test_ties_go_to_the_simplest_in_a_grid_or_a_list(ks):
    X, y = np.r_[np.arange(20), 100 + np.arange(20)], np.repeat([0, 1], 20)
    assert select(grid(KNeighborsClassifier(), {"n_neighbors": ks}), X, y).best_params == {"n_neighbors": 9}
    assert select([KNeighborsClassifier(k) for k in ks], X, y).best == "KNeighborsClassifier(n_neighbors=9)"


def test_a_shared_prefix_is_fitted_once_for_each_split(regression):
    select(grid(make_pipeline(spies.CountingTransformer(), Ridge()), {"ridge__alpha": [1, 2, 3, 4]}), *regression, cv=3)
    assert spies.FITS == [40, 40, 40, 60]


def test_failing_candidates_are_listed_and_the_rest_go_on(regression):
    result = select([spies.Broken(), spies.Broken("nan"), KNeighborsRegressor(500), Ridge()], *regression)
    assert result.best == "Ridge"
    assert result.table.cv.isna().tolist() == [True, True, True, False]
    assert not result.table.tied[:3].any()
    for error, reason in zip(result.table.error, ["no luck", "not finite", "n_neighbors"], strict=False):
        assert reason in error
    assert "candidates_failed" in codes(result)


def test_no_scored_candidate_is_an_error(regression):
    with pytest.raises(InputError, match="No candidate could be scored"):
        select([spies.Broken("nan"), spies.Broken("nan")], *regression)
    with pytest.raises(InputError, match="no probabilities"):
        select(LinearSVC(), *datasets.mangoes(50), metric="log_loss")


def test_whole_weights_act_as_repeated_rows(regression):
    X, y = regression
    weights, folds = np.arange(60) % 3 + 1, np.arange(60) % 4
    model = make_pipeline(StandardScaler(), Ridge(30))
    weighted = select(model, X, y, sample_weight=weights, cv=folds)
    repeated = select(model, X.repeat(weights, axis=0), y.repeat(weights), cv=folds.repeat(weights))
    assert weighted.table.cv[0] == pytest.approx(repeated.table.cv[0])
    np.testing.assert_allclose(weighted.predict(X), repeated.predict(X))
    assert "weights_not_fitted" in codes(select(KNeighborsRegressor(), X, y, sample_weight=weights))


def test_locked_rows_are_never_fitted_and_are_scored_for_the_winner_only():
    X, y = np.arange(50.0), np.random.default_rng(0).normal(size=50)
    locked = set(X[split(X, y, test=0.2, validation=0).test])
    result = select(grid(spies.Recording(), {"shift": [0, 5]}), X, y, test=0.2, metric="mse")
    assert result.test.value == pytest.approx(np.mean((y[np.isin(X, list(locked))] - result.model.mean_) ** 2))
    assert not any(fit["train"] & locked for fit in spies.FITS)
    assert sum(bool(fit["test"] & locked) for fit in spies.FITS) == 1


def test_twenty_right_of_twenty_is_not_certainty():
    X, y = datasets.mangoes(60)
    X[:, 0] = y - 0.5
    test = select(spies.ColumnSign(), X[:40], y[:40], test=(X[40:], y[40:])).test
    assert (test.value, test.low, test.high) == pytest.approx((1, 0.8316, 1), abs=1e-4)


@pytest.mark.parametrize("entry", ["ls", "best_subset", "mean"])
def test_test_set_errors_equal_rs(entry, reference, data_file):
    table, expected = pd.read_csv(data_file("prostate.csv")), reference["prostate_esl_table_3_3"][entry]
    X, y, train = table[list(expected["coef"])[1:] or ["age"]], table.lpsa, table.train
    model = "baseline" if entry == "mean" else LinearRegression()
    result = select(model, X[train], y[train], test=(X[~train], y[~train]), metric="mse")
    assert (result.test.value, result.test.se) == pytest.approx((expected["test_mse"], expected["test_se"]), rel=1e-8)


def test_polynomials_of_high_degree_equal_rs(reference, data_file):
    auto = pd.read_csv(data_file("auto.csv"))
    x = np.interp(auto.horsepower, [46, 230], [-1, 1])
    bases = (np.polynomial.legendre.legvander(x, degree)[:, 1:] for degree in range(6, 11))
    found = [select(LinearRegression(), X, auto.mpg, cv="loo", metric="mse").table["cv"][0] for X in bases]
    assert found == pytest.approx(reference["auto_poly_loo"]["loo_mse_degree_6_to_10"], rel=1e-8)


class GlmnetRidge(Ridge):
    def fit(self, X, y):
        scaled = Ridge(self.alpha * len(y) / np.std(y)).fit(X, y)
        self.coef_, self.intercept_ = scaled.coef_, scaled.intercept_
        return self


def test_the_one_se_ridge_equals_glmnets(reference, data_file):
    table, expected = pd.read_csv(data_file("prostate.csv")), reference["prostate_cv_glmnet_ridge"]
    models = grid(make_pipeline(StandardScaler(), GlmnetRidge()), {"glmnetridge__alpha": expected["lambda"]})
    folds = reference["resamples"]["prostate_10fold"]
    result = select(models, table.iloc[:, :8].to_numpy(), table.lpsa, cv=folds, metric="mse", rule="one-se", n_jobs=1)
    assert result.table["se"].tolist() == pytest.approx(expected["cvsd"], rel=1e-6)
    assert result.best_params == {"glmnetridge__alpha": expected["lambda_1se"]}
    coefficients = result.model[-1].coef_ / result.model[0].scale_
    assert coefficients == pytest.approx(list(expected["coef_1se"].values())[1:], rel=1e-5)


def test_the_baseline_equals_rs_mean_only_model(reference, data_file):
    table, expected = pd.read_csv(data_file("forestfires.csv")), reference["fires_mean_area"]
    for cv, value in [
        ("loo", expected["loo_mse"]),
        (reference["resamples"]["fires_10fold"], expected["kfold"]["pooled"]),
    ]:
        result = select(LinearRegression(), table[["RH", "temp", "wind", "rain"]], table.area, cv=cv, metric="mse")
        assert result.baseline.value == pytest.approx(value, rel=1e-8)
        assert not result.beats_baseline


def test_auc_on_three_rows_of_each_class():
    X, y = np.arange(6), [0, 0, 0, 1, 1, 1]
    assert assess(DummyClassifier(), X, y, metric="roc_auc", cv=3).value == 0.5
    with pytest.raises(InputError, match="leave-one-out"):
        assess(DummyClassifier(), X, y, metric="roc_auc", cv="loo")


def test_three_positive_rows_get_three_folds_and_a_note():
    result = select(LogisticRegression(), datasets.mangoes(60)[0], np.arange(60) < 3)
    assert (result.metric, result.predictions.splits.test_sizes[0]) == ("roc_auc", 20)
    assert "fewer_folds" in codes(result)
    assert 0 <= result.estimate.low < result.estimate.high <= 1


def test_a_class_missing_from_training_costs_the_clipped_log_loss():
    result = select(LogisticRegression(), np.arange(9), list("aaaabbbbc"), metric="log_loss", cv="loo")
    assert result.predictions.scores[0, -1, 2] == 0
    assert result.fold_scores.iloc[0, -1] == pytest.approx(-np.log(1e-15))
    assert any("`c`" in note.message for note in result.notes)


def test_guessing_scores_half_on_equal_classes_under_leave_one_out():
    X = np.random.default_rng(0).normal(size=(40, 2))
    result = select(KNeighborsClassifier(), X, np.arange(40) % 2, cv="loo")
    assert (result.baseline.value, result.beats_baseline) == (0.5, False)


def test_a_rare_class_chosen_by_auc_gets_a_threshold():
    rng = np.random.default_rng(0)
    y = (rng.random(600) < 0.07).astype(int)
    X = rng.normal(size=(600, 2)) + y[:, None]
    result = select(LogisticRegression(C=0.01), X, y)
    assert not result.model.estimator.predict(X).any()
    np.testing.assert_array_equal(result.model.predict(X), result.predict(X))
    assert recall_score(y, result.predict(X)) > 0.5
    called = result.predictions.scores[0, :, 1] >= result.threshold.value
    truth = y[result.predictions.rows]
    assert result.threshold.recall == pytest.approx(recall_score(truth, called))
    assert result.threshold.precision == pytest.approx(precision_score(truth, called))
    assert result.score("balanced_accuracy").value > 0.65


def test_iris_in_file_order_is_shuffled():
    assert assess(KNeighborsClassifier(), *load_iris(return_X_y=True), cv=3).value > 0.9


@pytest.mark.parametrize("interval", ["corrected", "corrected-t", "nested"])
def test_a_search_assessed_as_a_whole_never_parts_a_group(interval):
    groups = np.repeat(np.arange(6.0), 2)
    search = GridSearchCV(spies.Recording(), {"shift": [0, 1]}, cv=KFold(2, shuffle=True))
    assess(search, groups, np.random.default_rng(0).normal(size=12), groups=groups, interval=interval)
    assert len(spies.FITS) > 20
    assert not any(fit["train"] & fit["test"] for fit in spies.FITS)


def test_assessing_a_search_equals_plain_nested_cross_validation(regression):
    X, y = regression
    search = GridSearchCV(
        KNeighborsRegressor(), {"n_neighbors": [1, 3, 9]}, cv=KFold(4), scoring="neg_mean_squared_error"
    )
    expected = np.mean((cross_val_predict(search, X, y, cv=KFold(3)) - y) ** 2)
    assert assess(search, X, y, cv=KFold(3), metric="mse").value == pytest.approx(expected)


def test_results_are_plain_json_and_users_text_stays_text(regression):
    result = select({"<b>\x1b[2J$x$": Ridge()}, *regression)
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["best"] == result.best
    assert "\x1b" not in str(result)
    assert "<b>" not in result._repr_html_()
    result.estimate.plot().draw_without_rendering()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"models": Ridge}, r"Ridge\(\)"),
        ({"models": []}, "not empty"),
        ({"models": [Ridge(), SVC()]}, "mixes"),
        ({"models": grid(Ridge(), {"alpah": [1]})}, "Did you mean `alpha`"),
        ({"metric": "accuracy"}, "is for classification"),
        ({"metric": "rmsee"}, "Did you mean `rmse`"),
        ({"rule": "worst"}, "no rule"),
        ({"interval": "wide"}, "no interval"),
        ({"interval": "nested", "time": np.arange(60)}, "`time`"),
        ({"confidence_level": 95}, "between 0 and 1"),
        ({"test": 1.5}, "fraction"),
        ({"threshold": 0.5}, "two classes"),
    ],
)
def test_bad_arguments_name_their_cause(regression, arguments, cause):
    with pytest.raises(InputError, match=cause):
        select(**{"models": Ridge(), "X": regression[0], "y": regression[1]} | arguments)
