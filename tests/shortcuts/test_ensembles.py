import numpy as np
import pytest
from shortcuts.conformance import Case, Table, assert_conforms, cases
from sklearn import ensemble
from sklearn.base import is_classifier

from outsample import grid
from outsample.core.splits import from_fold_labels
from outsample.engine.job import Job, Options
from outsample.engine.run import cross_predict
from outsample.fitting.study import prepare

CLASSIFIERS = [
    ensemble.RandomForestClassifier(),
    ensemble.ExtraTreesClassifier(class_weight="balanced"),
    ensemble.GradientBoostingClassifier(subsample=0.8),
    ensemble.HistGradientBoostingClassifier(min_samples_leaf=2, max_features=0.5),
]
REGRESSORS = [
    ensemble.RandomForestRegressor(max_samples=0.7),
    ensemble.ExtraTreesRegressor(),
    ensemble.GradientBoostingRegressor(loss="huber"),
    ensemble.HistGradientBoostingRegressor(min_samples_leaf=2),
]


def sized(model, sizes):
    return {"max_iter" if "max_iter" in model.get_params() else "n_estimators": sizes}


def some_cases(task, models):
    chosen = [case for case in cases(task) if case.splits != "leave-one-out"][::3]
    return [(models[at % len(models)], case) for at, case in enumerate(chosen)]


@pytest.mark.parametrize(
    ("model", "case"), some_cases("classification", CLASSIFIERS) + some_cases("regression", REGRESSORS), ids=str
)
def test_conforms(model, case):
    assert_conforms(model, sized(model, [2, 3, 1]), case, route="ensemble", tolerance=0)


@pytest.mark.parametrize(
    "model",
    [
        ensemble.GradientBoostingRegressor(n_iter_no_change=1, learning_rate=0.9, validation_fraction=0.3),
        ensemble.HistGradientBoostingClassifier(early_stopping=True, n_iter_no_change=1, validation_fraction=0.3),
        ensemble.RandomForestRegressor(random_state=np.random.RandomState(1), warm_start=True, oob_score=True),
        ensemble.HistGradientBoostingRegressor(
            random_state=np.random.RandomState(1), max_features=0.5, warm_start=True
        ),
        ensemble.GradientBoostingClassifier(random_state=np.random.RandomState(1), subsample=0.5, warm_start=True),
    ],
    ids=lambda model: type(model).__name__,
)
def test_early_stopping_and_carried_state_change_nothing(model):
    assert_conforms(model, sized(model, [1, 3, 11, 12]), Case(rows=90, classes=2), route="ensemble", tolerance=0)


@pytest.mark.parametrize("model", CLASSIFIERS + REGRESSORS[:1], ids=lambda model: type(model).__name__)
def test_blanks_are_handled_or_refused_as_in_refitting(model):
    table = Case().table(is_classifier(model))
    table.X[4, 1] = np.nan
    assert_conforms(model, sized(model, [1, 2]), Case("blank"), route=None, table=Table(table.X, table.y), tolerance=0)


@pytest.mark.parametrize("model", CLASSIFIERS[1:], ids=lambda model: type(model).__name__)
@pytest.mark.parametrize("classes", [2, 3])
def test_decision_values(model, classes):
    table = Case(classes=classes).table(classify=True)
    study = prepare(grid(model, sized(model, [1, 3])), table.X, table.y)
    job = Job(study.data, study.candidates, from_fold_labels(np.arange(36)[None] % 2), "decisions")
    fast, slow = (cross_predict(job, Options(shortcuts=on, n_jobs=1)) for on in (True, False))
    assert fast.routes == ("ensemble", "ensemble")
    np.testing.assert_array_equal(fast.scores, slow.scores)
    np.testing.assert_array_equal(fast.probabilistic, slow.probabilistic)


@pytest.mark.parametrize("model", REGRESSORS, ids=lambda model: type(model).__name__)
def test_invalid_settings_fail_as_in_refitting(model):
    fast = assert_conforms(model, sized(model, [1, 2]) | {"max_depth": [0]}, Case(), route=None)
    assert list(fast.errors) == [0, 1]


def test_a_mixed_grid_is_grouped_and_a_bad_size_fails_alone():
    parameters = {"n_estimators": [0, 2, 3], "max_depth": [1, 4]}
    fast = assert_conforms(ensemble.ExtraTreesRegressor(), parameters, Case("ties"), route=None)
    assert list(fast.errors) == [0, 3]
    assert {fast.routes[at] for at in (1, 2, 4, 5)} == {"ensemble"}
