import numpy as np
import pandas as pd
import pytest
from shortcuts.conformance import Case, Table, assert_conforms, cases

import outsample
from outsample.models.additive import AdditiveClassifier, AdditiveRegressor
from outsample.models.boosted import BoostedClassifier, BoostedRegressor
from outsample.models.kernel import KernelClassifier, KernelRegressor
from outsample.models.scored import training

ALPHAS, ROUNDS = {"alpha": [3, 1]}, {"n_estimators": [6, 2]}
REGRESSORS = [
    (AdditiveRegressor(), ALPHAS),
    (KernelRegressor(), ALPHAS),
    (BoostedRegressor(min_samples_leaf=2), ROUNDS),
    (BoostedRegressor(min_samples_leaf=2, start="additive", extra_trees=True), ROUNDS),
]
CLASSIFIERS = [
    (AdditiveClassifier(), ALPHAS),
    (KernelClassifier(), ALPHAS),
    (BoostedClassifier(min_samples_leaf=2), ROUNDS),
    (BoostedClassifier(min_samples_leaf=2, start="additive", extra_trees=True), ROUNDS),
]


def turns(task, models):
    """The models take turns over the cases that are quick."""
    quick = [case for case in cases(task) if case.splits != "leave-one-out"]
    return [pytest.param(*models[at % 4], case, id=f"{at % 4}, {case}") for at, case in enumerate(quick[::3])]


@pytest.mark.parametrize(
    ("model", "values", "case"), [*turns("regression", REGRESSORS), *turns("classification", CLASSIFIERS)]
)
def test_paths_conform(model, values, case):
    assert_conforms(model, values, case, route="path")


@pytest.mark.parametrize(("model", "values"), REGRESSORS)
def test_counts_with_codes_and_blanks_conform(model, values):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=150), rng.integers(3, size=150), rng.integers(60, size=150)])
    y = rng.poisson(np.exp(X[:, 0] + X[:, 1])) * 1.5
    X[::7, 0] = X[::11, 2] = np.nan
    settings = values | {"loss": ["poisson"], "categories": [(1, 2)]}
    assert_conforms(model, settings, Case(), route="path", table=Table(X, y, rng.uniform(0.5, 2, 150)))


def test_bad_values_fail_as_they_do_when_refitted():
    assert_conforms(AdditiveRegressor(), {"alpha": [1, -1]}, Case(), route=None)
    assert_conforms(BoostedRegressor(), {"n_estimators": [2, 0]}, Case(), route=None)


def test_one_additive_fit_a_fold_serves_every_family(monkeypatch):
    fits, plan = [], training.plan_terms
    monkeypatch.setattr(training, "plan_terms", lambda *args: fits.append(1) or plan(*args))
    X = np.random.default_rng(0).normal(size=(60, 2))
    table = {"x": X[:, 0], "kind": np.where(X[:, 1] > 0, "a", "b")}
    outsample.select(["additive", "kernel", "boosted-additive"], pd.DataFrame(table), X.sum(axis=1), cv=3, n_jobs=1)
    assert len(fits) == 3 + 1
