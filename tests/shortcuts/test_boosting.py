from dataclasses import replace
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from shortcuts.conformance import Case, Table, assert_conforms, cases
from sklearn.model_selection import GridSearchCV

import outsample

ROUTE = "boosting rounds"
SIZES = {"n_estimators": [1, 6, 3]}
MODELS = {
    "lightgbm": ("LGBM", {"min_child_samples": 2, "min_data_in_bin": 1, "subsample": 0.8, "subsample_freq": 1}),
    "xgboost": ("XGB", {"subsample": 0.8, "colsample_bytree": 0.7}),
    "catboost": ("CatBoost", {"learning_rate": 0.3, "depth": 2, "border_count": 8}),
}
TASKS = {"regression": "Regressor", "classification": "Classifier"}


def booster(library, task, **settings):
    prefix, usual = MODELS[library]
    return getattr(pytest.importorskip(library), prefix + TASKS[task])(**usual | settings)


def some_cases():
    """Each kind of data once for each task, with the kinds of split taking turns."""
    for task in TASKS:
        for at, case in enumerate(case for case in cases(task) if case.splits != "leave-one-out"):
            if at % 8 == at // 8 % 8:
                yield pytest.param(task, replace(case, classes=2 + at % 2), id=f"{task}, {case}")


@pytest.mark.parametrize(("task", "case"), list(some_cases()))
@pytest.mark.parametrize("library", MODELS)
def test_conforms(library, task, case):
    assert_conforms(booster(library, task), SIZES, case, route=ROUTE)


@pytest.mark.parametrize(
    ("library", "task", "settings", "size"),
    [
        ("lightgbm", "regression", {"objective": "poisson"}, "num_boost_round"),
        ("lightgbm", "regression", {"objective": "quantile", "alpha": 0.2, "num_iterations": 9}, "n_estimators"),
        ("lightgbm", "regression", {"reg_sqrt": True, "extra_trees": True, "feature_fraction": 0.6}, "n_estimators"),
        ("lightgbm", "regression", {"linear_tree": True}, "n_estimators"),
        ("lightgbm", "regression", {"min_split_gain": 8.0, "learning_rate": 0.9}, "n_estimators"),
        ("lightgbm", "classification", {"boosting_type": "goss", "subsample": 1, "learning_rate": 0.6}, "n_estimators"),
        ("lightgbm", "classification", {"objective": "multiclassova", "class_weight": "balanced"}, "n_estimators"),
        ("xgboost", "regression", {"objective": "reg:absoluteerror", "num_parallel_tree": 2}, "n_estimators"),
        ("xgboost", "classification", {"tree_method": "exact", "eta": 0.5}, "n_estimators"),
        ("catboost", "regression", {"loss_function": "MAE", "rsm": 0.6}, "iterations"),
        ("catboost", "classification", {"grow_policy": "Lossguide", "bootstrap_type": "Bernoulli"}, "iterations"),
    ],
)
def test_other_settings_conform(library, task, settings, size):
    table = Case().table(task == "classification")
    table = replace(table, y=np.abs(table.y))
    assert_conforms(booster(library, task, **settings), {size: [1, 6, 3]}, Case(), route=ROUTE, table=table)


@pytest.mark.parametrize("columns", [19, 20])
def test_catboost_changes_its_own_settings_at_200_rounds(columns):
    case = Case(splits="all rows", classes=2, columns=columns)
    assert_conforms(booster("catboost", "classification"), {"iterations": [5, 199, 200, 210]}, case, route=ROUTE)


@pytest.mark.parametrize(
    ("library", "settings", "reason"),
    [
        ("lightgbm", {"boosting_type": "dart"}, "boosting_type='dart'"),
        ("lightgbm", {"boosting": "dart"}, "boosting='dart'"),
        ("xgboost", {"booster": "dart", "rate_drop": 0.5}, "booster='dart'"),
        ("xgboost", {"booster": "gblinear"}, "booster='gblinear'"),
        ("catboost", {"learning_rate": None}, "its learning rate is not set"),
        ("catboost", {"model_shrink_rate": 0.1}, "unknown parameter"),
    ],
)
def test_declines(library, settings, reason):
    routes = assert_conforms(booster(library, "regression", **settings), SIZES, Case(), route=None).routes
    assert all(route.startswith(f"refit ({reason}") for route in routes)


@pytest.mark.parametrize("dtype", [object, "category"])
@pytest.mark.parametrize("library", MODELS)
def test_categories_are_served_except_by_catboost(library, dtype):
    plain = Case().table(False)
    X = pd.DataFrame({"a": plain.X[:, 0], "town": pd.Series(np.where(plain.y > 0, "York", "Ely"), dtype=dtype)})
    routes = assert_conforms(booster(library, "regression"), SIZES, Case(), route=None, table=Table(X, plain.y)).routes
    assert set(routes) == {"refit (it has categories)" if library == "catboost" else ROUTE}


@pytest.mark.parametrize("scoring", [None, "roc_auc", "neg_log_loss"])
@pytest.mark.parametrize("library", MODELS)
def test_our_search_gives_scikit_learns_scores_from_one_fit_a_fold(library, scoring):
    table = Case(rows=60, classes=2).table(True)
    quiet = {"lightgbm": {"verbose": -1}, "catboost": {"verbose": False, "allow_writing_files": False}}
    model = booster(library, "classification", **quiet.get(library, {}))
    theirs = GridSearchCV(model, SIZES, scoring=scoring, cv=2).fit(table.X, table.y)
    with mock.patch.object(type(model), "fit", autospec=True, side_effect=type(model).fit) as fit:
        ours = outsample.GridSearchCV(model, SIZES, scoring=scoring, cv=2, n_jobs=1).fit(table.X, table.y)
    np.testing.assert_allclose(ours.cv_results_["mean_test_score"], theirs.cv_results_["mean_test_score"], rtol=1e-9)
    assert fit.call_count == 2 + 1


def test_our_search_fails_on_labels_that_xgboost_refuses():
    table = Case(classes=2).table(True)
    with pytest.raises(ValueError, match="Invalid classes"):
        outsample.GridSearchCV(booster("xgboost", "classification"), SIZES, refit=False).fit(table.X, table.y + 1)
