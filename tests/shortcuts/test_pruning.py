from dataclasses import replace

import numpy as np
import pytest
from shortcuts.conformance import Case, assert_conforms, cases
from sklearn.base import clone, is_classifier
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeRegressor

ALPHAS = {"ccp_alpha": [0.05, 0, 0.01, 0.02, 5]}


@pytest.mark.parametrize("case", cases("regression")[::4], ids=str)
def test_regression_conforms(case):
    assert_conforms(DecisionTreeRegressor(), ALPHAS, case, route="pruning", tolerance=0)


@pytest.mark.parametrize("case", cases("classification")[::4], ids=str)
def test_classification_conforms(case):
    assert_conforms(DecisionTreeClassifier(class_weight="balanced"), ALPHAS, case, route="pruning", tolerance=0)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", [DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeRegressor])
def test_alphas_at_which_a_branch_falls_conform(kind, seed):
    case, tree = Case("ties", "all rows", seed=seed, rows=90), kind(random_state=0)
    table = case.table(is_classifier(tree))
    path = clone(tree).cost_complexity_pruning_path(table.X, table.y).ccp_alphas
    assert_conforms(tree, {"ccp_alpha": np.unique(path.clip(0))}, case, route="pruning", tolerance=0)


def test_blanks_and_a_bad_alpha_conform():
    table = Case().table(False)
    table = replace(table, X=np.where(np.abs(table.X) < 0.2, np.nan, table.X))
    predictions = assert_conforms(DecisionTreeRegressor(), {"ccp_alpha": [0, 0.1, -1]}, Case(), route=None, table=table)
    assert list(predictions.errors) == [2]


def test_depth_is_not_shared():
    """A deep tree that is cut short is not the shallow tree: they draw different random numbers."""
    assert_conforms(DecisionTreeRegressor(max_features=2), ALPHAS | {"max_depth": [2, 5]}, Case(), route="pruning")
