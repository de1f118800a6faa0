from dataclasses import replace

import pandas as pd
import pytest
from shortcuts.conformance import Case, assert_conforms, cases
from sklearn.feature_selection import RFE, SelectFdr, SelectKBest, SelectPercentile, f_classif, f_regression
from sklearn.linear_model import Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline

from outsample.core import versions
from outsample.shortcuts.selectors import ROUTE_SUFFIX

SELECTORS = [
    (SelectKBest(f_regression), {"k": [0, 1, 3, 50, "all"]}),
    (SelectPercentile(f_regression), {"percentile": [30, 60]}),
    (SelectFdr(f_regression), {"alpha": [0.3, 0.9]}),
    (RFE(Ridge()), {"n_features_to_select": [3, 1, 2, 50]}),
]


def routes_of(selector, parameters, case, model=None, table=None):
    pipeline = Pipeline([("pick", selector), ("last", model or Ridge())])
    parameters = {f"pick__{name}": values for name, values in parameters.items()}
    return assert_conforms(pipeline, parameters, case, route=None, table=table).routes


@pytest.mark.parametrize("case", cases("classification")[::5], ids=str)
def test_k_best_conforms(case):
    routes_of(SelectKBest(), {"k": [1, 2, 4]}, case, GaussianNB())


@pytest.mark.parametrize("data", ["plain", "rank deficient", "constant in a fold", "sparse", "weights"])
@pytest.mark.parametrize(("selector", "parameters"), SELECTORS, ids=lambda value: type(value).__name__)
def test_each_selector_conforms(selector, parameters, data):
    routes = routes_of(selector, parameters, Case(data))
    assert routes[-1].endswith(ROUTE_SUFFIX) or data != "plain"


def test_frames_stay_frames():
    table = Case().table(False)
    table = replace(table, X=pd.DataFrame(table.X, columns=list("abcd")))
    selector = SelectKBest(f_regression).set_output(transform="pandas")
    assert routes_of(selector, {"k": [1, 3]}, Case(), table=table)[0].endswith(ROUTE_SUFFIX)


def test_the_columns_are_scored_once_a_split():
    calls = []

    def score(X, y):
        calls.append(None)
        return f_classif(X, y)

    routes_of(SelectKBest(score), {"k": [1, 2, 3, 4]}, Case(), GaussianNB())
    assert len(calls) == 3 + 3 * 4  # with the shortcut, and then without


@pytest.mark.parametrize(
    ("selector", "parameters"),
    [(RFE(Ridge(), step=2), {"n_features_to_select": [1, 3]}), (SelectKBest(f_regression), {"k": [-1, 2]})],
)
def test_declines(selector, parameters):
    assert not any(route.endswith(ROUTE_SUFFIX) for route in routes_of(selector, parameters, Case()))


def test_an_untested_release_is_checked(monkeypatch):
    monkeypatch.setitem(versions.TESTED, "sklearn", (1, 0))
    assert routes_of(SelectKBest(f_regression), {"k": [1, 3]}, Case())[0].endswith(ROUTE_SUFFIX)
    fit = SelectKBest.fit
    monkeypatch.setattr(SelectKBest, "fit", lambda self, X, y: fit(self, X[:, :: 1 if self.k == 1 else -1], y))
    assert not routes_of(SelectKBest(f_regression), {"k": [1, 3]}, Case())[0].endswith(ROUTE_SUFFIX)
