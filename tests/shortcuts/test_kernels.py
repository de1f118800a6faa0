from dataclasses import replace

import numpy as np
import pytest
from shortcuts.conformance import Case, Table, assert_conforms, cases
from sklearn.datasets import make_blobs
from sklearn.svm import SVC, SVR, NuSVC, NuSVR

from outsample.shortcuts import kernels

GRID = {"C": [0.3, 30, 300], "gamma": ["scale", 0.5]}


def assert_served(estimator, parameters, case):
    """The real estimator is fitted as often as before, so only the route shows that the shortcut ran."""
    routes = assert_conforms(estimator, parameters, case, route=None).routes
    assert set(routes) == {"shared kernel"} or case.data != "plain"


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


def test_declines_beyond_its_memory(monkeypatch):
    monkeypatch.setattr(kernels, "MOST_CELLS", 100)
    assert set(assert_conforms(SVR(), GRID, Case(), route=None).routes) == {
        "refit (its kernel would take too much memory)"
    }
