"""The three boosting libraries from start to end, against their own fits."""

import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge
from sklearn.metrics import accuracy_score, mean_squared_error, roc_auc_score
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import outsample
from outsample import InputError, assess, grid, select
from outsample.cli.app import main

PREFIXES = {"lightgbm": "LGBM", "xgboost": "XGB", "catboost": "CatBoost"}
QUIET = {"lightgbm": {"verbose": -1}, "xgboost": {}, "catboost": {"verbose": False, "allow_writing_files": False}}
FOLDS = KFold(3)
every_library = pytest.mark.parametrize("library", PREFIXES)


def booster(library, task="Regressor", **settings):
    return getattr(pytest.importorskip(library), PREFIXES[library] + task)(**{"n_estimators": 8} | settings)


def table(n=150, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, 3)), columns=list("abc"))
    return X, (2 * X.a - X.b + rng.normal(0, 0.5, n)).to_numpy()


def with_towns(n=150, seed=0):
    X, y = table(n, seed)
    codes = np.random.default_rng(seed + 1).integers(3, size=n)
    # The levels are not in sorted order, so that codes made afresh would be wrong.
    return X.assign(town=pd.Categorical.from_codes(codes, ["York", "Bath", "Ely"])), y + 5.0 * codes


def categorical(library):
    return {"lightgbm": {}, "xgboost": {"enable_categorical": True}, "catboost": {"cat_features": ["town"]}}[library]


def plain_mse(make, X, y, weights=None):
    predicted = np.empty(len(y))
    for train, test in FOLDS.split(X):
        fitted = make().fit(X.iloc[train], y[train], sample_weight=None if weights is None else weights[train])
        predicted[test] = fitted.predict(X.iloc[test])
    return mean_squared_error(y, predicted, sample_weight=weights)


def cv_scores(result):
    return result.table["cv"].to_numpy()


@pytest.fixture(autouse=True)
def nothing_is_printed_or_left(tmp_path_factory, monkeypatch, capfd):
    monkeypatch.chdir(folder := tmp_path_factory.mktemp("empty"))
    yield
    assert capfd.readouterr() == ("", "")
    assert not list(folder.iterdir())


@pytest.mark.parametrize(
    ("library", "held", "name", "effective", "values"),
    [
        ("lightgbm", {}, "feature_fraction", "colsample_bytree", [0.4, 1.0]),
        ("lightgbm", {}, "eta", "learning_rate", [0.05, 0.5]),
        ("lightgbm", {"min_data_in_leaf": 5}, "min_child_samples", "min_child_samples", [2, 30]),
        ("lightgbm", {}, "max_bin", "max_bin", [3, 60]),
        ("xgboost", {"learning_rate": 0.1}, "eta", "learning_rate", [0.05, 0.5]),
        ("xgboost", {"objective": "reg:pseudohubererror"}, "huber_slope", "huber_slope", [2.0, 9.0]),
        ("catboost", {}, "depth", "depth", [1, 4]),
        ("catboost", {}, "iterations", "n_estimators", [2, 5]),
        ("catboost", {"depth": 1}, "depth", "depth", [None, 2]),
    ],
)
def test_a_grid_on_any_spelling_takes_effect(library, held, name, effective, values):
    X, y = table()
    result = select(grid(booster(library, **held), {name: values}), X, y, cv=FOLDS, metric="mse", n_jobs=1)
    kept = {key: value for key, value in held.items() if key == "objective"} | QUIET[library]
    kept |= {} if library == "catboost" else {"random_state": 0}
    expected = [plain_mse(lambda v=v: booster(library, **kept | {effective: v}), X, y) for v in values]
    assert expected[0] != expected[1]
    assert cv_scores(result) == pytest.approx(expected)
    assert result.best_params == {name: values[np.argmin(expected)]}


@every_library
@pytest.mark.parametrize("path", ["", "regressor__"])
def test_a_typo_in_a_grid_is_refused(library, path):
    model = TransformedTargetRegressor(booster(library)) if path else booster(library)
    with pytest.raises(InputError, match=r"`max_dept`\. Did you mean `max_depth`"):
        select(grid(model, {f"{path}max_dept": [2]}), *table())


def test_an_argument_that_lightgbm_would_ignore_is_named():
    notes = assess(booster("lightgbm", num_leafs=3, max_bin=9), *table(), cv=3).notes
    assert [note.message for note in notes if note.code == "unknown_parameter"] == [
        "LightGBM knows no `num_leafs`, and ignores it."
    ]


@every_library
@pytest.mark.parametrize("labels", [("no", "yes"), (1, 2), (False, True), ("low", "mid", "top")], ids=str)
def test_the_users_labels_come_back(library, labels):
    X, y = table()
    codes = np.argsort(np.argsort(y)) * len(labels) // len(y)
    model = make_pipeline(FunctionTransformer(), booster(library, "Classifier"))
    result, coded = (select(model, X, target, cv=FOLDS, n_jobs=1) for target in (np.array(labels)[codes], codes))
    expected = np.array(labels)[coded.predict(X)].tolist()
    assert cv_scores(result) == cv_scores(coded)
    assert result.predict(X).tolist() == result.model.predict(X).ravel().tolist() == expected
    assert result.model.classes_.tolist() == list(labels)
    assert len(result.model[-1].feature_importances_) == 3
    assert type(coded.model[-1]) is type(model[-1])


def test_xgboost_survives_a_fold_without_a_class_and_a_wrapper():
    X, y = table()
    codes = np.where(np.arange(150) < 9, 0, 1 + (y > 0))
    assert assess(booster("xgboost", "Classifier"), X, codes, cv=FOLDS, metric="accuracy").value > 0.75
    wrapped = CalibratedClassifierCV(booster("xgboost", "Classifier"), cv=2)
    assert assess(wrapped, X, np.where(y > 0, "up", "down"), cv=FOLDS).value > 0.8


@every_library
def test_categories_and_weights_reach_the_fit(library):
    X, y = with_towns()
    weights = np.random.default_rng(0).uniform(0.1, 3, len(y))
    settings = categorical(library) | {"random_state": 1}
    model = make_pipeline(FunctionTransformer(), booster(library, **settings))
    expected = plain_mse(lambda: booster(library, **settings, **QUIET[library]), X, y, weights)
    for shortcuts in (True, False):
        estimate = assess(model, X, y, sample_weight=weights, cv=FOLDS, metric="mse", shortcuts=shortcuts, n_jobs=1)
        assert estimate.value == pytest.approx(expected)


@every_library
@pytest.mark.parametrize("dtype", [object, "category"])
def test_text_and_categories_need_no_declaring(library, dtype):
    X, y = with_towns()
    X = X.assign(town=X.town.astype(object).mask(np.arange(150) == 3).astype(dtype))
    result = select(booster(library, n_estimators=30, learning_rate=0.3), X, y, cv=FOLDS, n_jobs=1)
    assert cv_scores(result)[0] < 0.5 * y.std()


@every_library
@pytest.mark.parametrize("text", [False, True])
def test_a_saved_run_predicts_and_refits_with_no_trust(library, text, tmp_path):
    X, y = with_towns()
    X, y = X.astype({"town": object}) if text else X, np.where(y > 5, "dear", "cheap")
    model = booster(library, "Classifier", **{} if text else categorical(library))
    result = select(grid(model, {"max_depth": [2, 3]}), X, y, cv=3, n_jobs=1)
    with warnings.catch_warnings(action="error"):
        result.save(tmp_path / "run")
    loaded = outsample.load(tmp_path / "run")
    assert b'"answers"' in (tmp_path / "run" / "model.json").read_bytes()
    np.testing.assert_array_equal(loaded.predict_proba(X), result.predict_proba(X))
    np.testing.assert_array_equal(loaded.refit(X, y).predict_proba(X), result.predict_proba(X))


@every_library
def test_the_other_studies_run(library):
    X, y = with_towns(90)
    model = booster(library, "Classifier", min_child_samples=5, learning_rate=0.5, **categorical(library))
    labels = np.where(y > 5, "dear", "cheap")
    assert outsample.shuffle_test(model, X, labels, cv=2, shuffles=9, n_jobs=1).p_value == pytest.approx(0.1)
    assert len(outsample.learning_curve(model, X, labels, cv=2, sizes=[20, 40], n_jobs=1).table) == 2
    assert len(outsample.bootstrap_error(model, X, labels, resamples=5, n_jobs=1).table)


def test_the_users_model_is_not_changed():
    model = make_pipeline(StandardScaler(), booster("lightgbm"))
    before = clone(model).get_params()["lgbmregressor"].get_params()
    select(grid(model, {"lgbmregressor__max_bin": [9]}), *table(), cv=2)
    assert model[-1].get_params() == before


def test_a_frozen_model_gets_its_score_on_those_rows():
    (X, y), (new, truth) = table(), table(seed=1)
    for fitted in (Ridge(), make_pipeline(StandardScaler(), Ridge()), booster("lightgbm", verbose=-1)):
        expected = mean_squared_error(truth, fitted.fit(X, y).predict(new))
        assert assess(FrozenEstimator(fitted), new, truth, metric="mse").value == pytest.approx(expected)
    fitted = booster("xgboost", "Classifier").fit(X, 1 * (y > 0))
    expected = roc_auc_score(truth > 0, fitted.predict_proba(new)[:, 1])
    estimate = assess(FrozenEstimator(fitted), new, 1 * (truth > 0), metric="auc", time=np.arange(150))
    assert estimate.value == pytest.approx(expected)
    assert select([FrozenEstimator(fitted), "baseline"], new, 1 * (truth > 0), cv=3).best == "FrozenEstimator"
    expected = accuracy_score(truth > 0, fitted.predict(new))
    assert assess(FrozenEstimator(fitted), new, 1 * (truth > 0), metric="accuracy").value == pytest.approx(expected)


def test_xgboost_and_catboost_are_not_imported_for_other_models(tmp_path):
    code = f"""
import sys, outsample
X, y = outsample.datasets.mangoes(60)
outsample.select("tree", X, y, cv=2).save({str(tmp_path / "run")!r})
outsample.load({str(tmp_path / "run")!r}).refit(X, y).predict(X)
assert not {{"xgboost", "catboost"}} & sys.modules.keys()
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@every_library
@pytest.mark.parametrize("levels", [["York", "Bath", "Ely"], [30, 10, 20], None], ids=["words", "numbers", "text"])
def test_the_commands_predict_and_refit_from_a_csv_file(library, levels, tmp_path, capfd):
    X, y = with_towns()
    X = X.assign(town=X.town.cat.rename_categories(levels) if levels else X.town.astype(object))
    model = booster(library, **categorical(library) if levels else {})
    result = select(model, X.assign(price=y), "price", cv=2, n_jobs=1)
    result.save(run := tmp_path / "run")
    new = X[X.town != X.town[0]][:20]  # a level is absent, so codes made afresh would be wrong
    new.to_csv(tmp_path / "new.csv", index=False)
    X.assign(price=y).to_csv(tmp_path / "all.csv", index=False)
    assert not main(["refit", str(run), str(tmp_path / "all.csv"), "--out", str(tmp_path / "again"), "--jobs", "1"])
    for name in ("run", "again"):
        assert not main(["predict", str(tmp_path / name), str(tmp_path / "new.csv"), "--out", f"{tmp_path / name}.csv"])
        assert pd.read_csv(tmp_path / f"{name}.csv").prediction.to_numpy() == pytest.approx(
            result.predict(new), rel=1e-5
        )
    capfd.readouterr()
