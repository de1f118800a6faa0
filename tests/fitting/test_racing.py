"""`race=True` drops what the folds show to be worse, and nothing else changes."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import LogisticRegression, Ridge

import outsample
from outsample import InputError, grid, select
from outsample.cli.app import main

ALPHAS = [0.1, 1, 3, 1000, 10_000]


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 3))
    return X, X @ [1, 2, 3] + rng.normal(size=300)


class Shifted(RegressorMixin, BaseEstimator):
    """The true line plus `shift`. It fails on a test fold that holds `poison`."""

    def __init__(self, shift=0.0, poison=None):
        self.shift, self.poison = shift, poison

    def fit(self, X, y):
        self.fitted_ = True
        return self

    def predict(self, X):
        if self.poison in X[:, 0]:
            raise ValueError("poisoned")
        return X @ [1, 2, 3] + self.shift


def test_the_finishers_have_the_full_searchs_scores(rows):
    full, raced = (select(grid(Ridge(), {"alpha": ALPHAS}), *rows, cv=5, race=each) for each in (False, True))
    table, finished = raced.table, raced.table["dropped_after"].isna()
    assert table["dropped_after"].tolist()[3:] == [1, 1]
    assert table["cv"].min() < 1.01 * full.table["cv"].min()
    assert table["error"].isna().all()
    assert table["cv"].isna().equals(~finished)
    np.testing.assert_allclose(table["cv"][finished], full.table["cv"][finished])
    np.testing.assert_allclose(raced.estimate.value, full.estimate.value, rtol=0.01)
    assert "dropped_after" not in full.table


@pytest.mark.parametrize("cv", ["loo", outsample.Folds(3, repeats=2)])
@pytest.mark.parametrize("metric", ["accuracy", "f1", "log_loss", "roc_auc"])
def test_any_metric_and_scheme(rows, metric, cv):
    X, y = rows[0][:120], rows[1][:120] > 0
    models = {
        "good": LogisticRegression(),
        "crippled": outsample.NeighborsClassifier(1 if metric == "roc_auc" else 80),
    }
    cv = 4 if (metric, cv) == ("roc_auc", "loo") else cv
    full, raced = (select(models, X, y, cv=cv, metric=metric, race=each) for each in (False, True))
    assert raced.best == full.best == "good"
    assert raced.predictions.dropped.keys() == {1}
    assert raced.score("error_rate").value < 0.2


def test_a_candidate_that_is_as_good_is_seldom_dropped():
    models, dropped = grid(Shifted(), {"shift": [-0.5, 0.5]}), 0
    for seed in range(40):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(100, 3))
        dropped += len(select(models, X, X @ [1, 2, 3] + rng.normal(size=100), cv=2, race=True).predictions.dropped)
    assert dropped <= 9  # one test at 10% drops more than 9 of 40 one time in 200


def test_rows_of_one_group_count_once(rows):
    X, _ = rows
    groups = np.arange(300) // 30
    y = X @ [1, 2, 3] + np.array([1.0, -1.1, 0.9, -1, 1, 1.2, -0.8, 1, -1, 0.7])[groups]
    models, folds = grid(Shifted(), {"shift": [-0.5, 0.5]}), groups // 5
    assert select(models, X, y, cv=folds, race=True).predictions.dropped
    assert not select(models, X, y, cv=folds, groups=groups, race=True).predictions.dropped


def test_in_time_no_verdict_comes_before_half_the_folds(rows):
    result = select(grid(Ridge(), {"alpha": ALPHAS}), *rows, time=np.arange(300), cv=6, race=True)
    assert min(result.predictions.dropped.values()) == 3


def test_a_rule_keeps_the_simpler_candidate_that_it_would_pick(rows):
    models = grid(Ridge(), {"alpha": np.geomspace(0.1, 100, 25)})
    full, raced = (select(models, *rows, cv=5, rule="one-se", race=each) for each in (False, True))
    assert raced.best == full.best
    assert raced.predictions.dropped


def test_those_dropped_for_a_leader_that_then_fails_are_brought_back(rows):
    X, y = rows
    models = {"leader": Shifted(poison=X[-1, 0]), "second": Shifted(2), "third": Shifted(5)}
    result = select(models, X, y, cv=np.arange(300) // 100, race=True)
    assert result.best == "second"
    assert result.table["error"].notna().tolist() == [True, False, False]
    assert result.predictions.dropped == {2: 1}


def test_a_dropped_candidate_still_counts_in_the_correction():
    """The two are equally good, so the lead that one takes on the first fold is all luck."""
    rng = np.random.default_rng(0)
    X, noise = rng.normal(size=(200, 3)), rng.normal(size=200)
    noise[:100] += 0.19 - noise[:100].mean()
    arguments, folds = (X, X @ [1, 2, 3] + noise), np.arange(200) // 100
    raced = select(grid(Shifted(), {"shift": [-1, 1]}), *arguments, cv=folds, metric="mse", race=True)
    assert raced.predictions.dropped == {0: 1}
    assert raced.estimate.value > select(Shifted(1), *arguments, cv=folds, metric="mse").estimate.value + 0.002


def test_a_raced_run_is_saved_and_reported(rows, tmp_path):
    raced = select(grid(Ridge(), {"alpha": ALPHAS}), *rows, cv=5, race=True)
    loaded = outsample.load(raced.save(tmp_path / "run"))
    pd.testing.assert_frame_equal(loaded.table, raced.table)
    assert loaded.score("mae") == raced.score("mae")
    assert "dropped" in loaded.methods()
    assert json.dumps(loaded.to_dict(), allow_nan=False)
    with pytest.raises(InputError, match="dropped"):
        loaded.compare(0, 4)


def test_the_command(rows, tmp_path, capsys):
    pd.DataFrame(rows[0]).add_prefix("x").assign(y=rows[1]).to_csv(path := tmp_path / "rows.csv", index=False)
    main(["select", str(path), "--target", "y", "--models", "ridge,tree", "--cv", "5", "--race", "--json"])
    table = pd.DataFrame(json.loads(capsys.readouterr().out)["candidates"])
    assert table.loc[table["name"].str.startswith("tree"), "dropped_after"].notna().all()


def test_race_is_a_flag(rows):
    with pytest.raises(InputError, match="`race`"):
        select(Ridge(), *rows, race="yes")
