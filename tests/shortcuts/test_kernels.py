from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest
from shortcuts.conformance import Case, Table, assert_conforms, cases
from sklearn.compose import TransformedTargetRegressor
from sklearn.datasets import make_blobs
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC, SVR, NuSVC, NuSVR

import outsample
from outsample.shortcuts import kernels

GRID = {"C": [0.3, 30, 300], "gamma": ["scale", 0.5]}


def assert_served(estimator, parameters, case):
    """The real estimator is fitted as often as before, so only the route shows that the shortcut ran."""
    routes = assert_conforms(estimator, parameters, case, route=None).routes
    assert set(routes) == {"shared kernel"} or case.data != "plain"


@contextmanager
def restored_generator():
    original = np.random.get_bit_generator()
    np.random.set_bit_generator(np.random.MT19937())
    try:
        yield
    finally:
        np.random.set_bit_generator(original)


def quick(task):
    return [case for case in cases(task) if case.splits != "leave-one-out"][::3]


@pytest.mark.parametrize("case", quick("regression"), ids=str)
def test_svr_conforms(case):
    assert_served(SVR(), GRID, case)


@pytest.mark.parametrize("case", quick("classification"), ids=str)
def test_svc_conforms(case):
    assert_served(SVC(), GRID, replace(case, classes=2 + len(str(case)) % 2))


@pytest.mark.parametrize("data", ["plain", "sparse", "weights", "duplicates"])
@pytest.mark.parametrize(
    ("estimator", "parameters"),
    [
        (SVC(kernel="linear"), {"C": [0.1, 3], "class_weight": [None, "balanced"]}),
        (SVC(kernel="poly", break_ties=True), {"degree": [0, 2, 3], "coef0": [0, 1]}),
        (SVC(probability=True, decision_function_shape="ovo"), {"C": [1, 100, 1000]}),
        (SVR(kernel="linear"), {"epsilon": [0.1, 1, 100]}),
        (SVR(gamma="auto", max_iter=10), {"C": [1, 100, 1000]}),
        (NuSVC(), {"nu": [0.2, 0.4]}),
        (NuSVR(), {"nu": [0.2, 0.6], "C": [1, 100]}),
    ],
    ids=str,
)
def test_other_kernels_and_kinds_conform(estimator, parameters, data):
    assert_served(estimator, parameters, Case(data))


def test_a_fold_of_many_blocks_conforms():
    assert_served(SVC(), GRID, Case(rows=450, columns=30, classes=2))


@pytest.mark.parametrize("parameters", [{"C": [1, -1]}, {"gamma": [1, -1]}, {"C": [100, np.inf]}])
def test_bad_values_fail_as_they_do_alone(parameters):
    assert_conforms(SVC(kernel="rbf"), parameters, Case(), route=None)


@pytest.mark.parametrize(("gammas", "route"), [([0.01], "refit (it has too few"), ([0.01, 5], "shared kernel")])
def test_an_easy_problem_is_left_to_libsvm(gammas, route):
    table = Table(*make_blobs(960, 5, centers=2, random_state=0))
    routes = assert_conforms(SVC(), {"C": [1, 10], "gamma": gammas}, Case(), route=None, table=table).routes
    assert routes[0].startswith(route)


@pytest.mark.parametrize(("model", "shared"), [(SVC(), True), (SVR(), True), (SVC(probability=True), False)], ids=str)
@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_a_script_that_seeds_numpy_keeps_its_numbers_and_the_shortcut(model, shared, monkeypatch):
    table, found, fitted = Case().table(True), [], []
    fit = type(model).fit
    monkeypatch.setattr(type(model), "fit", lambda self, X, y: fitted.append(self.kernel) or fit(self, X, y))
    with restored_generator():
        for search in (GridSearchCV, outsample.GridSearchCV):
            np.random.seed(3)  # noqa: NPY002
            fitted.clear()
            scores = search(model, GRID, cv=3, n_jobs=1).fit(table.X, table.y).cv_results_["mean_test_score"]
            found.append([*scores, np.random.rand()])  # noqa: NPY002
    assert found[1] == pytest.approx(found[0])
    assert (fitted.count("rbf") == 1) == shared


def test_a_transformed_target_leaves_the_generator_where_scikit_learn_does():
    table, model = Case().table(False), TransformedTargetRegressor(SVR(), func=np.arcsinh, inverse_func=np.sinh)
    draws = []
    with restored_generator():
        for search in (GridSearchCV, outsample.GridSearchCV):
            np.random.seed(3)  # noqa: NPY002
            search(model, {"regressor__C": [1, 3]}, n_jobs=1).fit(table.X, table.y)
            draws.append(np.random.rand())  # noqa: NPY002
    assert draws[0] == draws[1]


def test_declines_beyond_its_memory(monkeypatch):
    monkeypatch.setattr(kernels, "MOST_CELLS", 100)
    assert set(assert_conforms(SVR(), GRID, Case(), route=None).routes) == {
        "refit (its kernel would take too much memory)"
    }
