from dataclasses import astuple
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, cross_validate
from sklearn.naive_bayes import GaussianNB

import outsample
from outsample import InputError, learning_curve
from outsample.datasets import mangoes
from outsample.studies.learning_curve.doubling import doubling_gain


def line(n, p, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p))
    return X, X[:, 0] + rng.normal(size=n)


def subsets(y, sizes, **options):
    """The rows of each fit, by size and then by split, and the rows that the splits test."""

    class Spy(DummyClassifier):
        seen: ClassVar = []

        def predict(self, X):
            if new := set(X[:, 0].astype(int)) - set(self.rows_):  # the training rows come in a batch of their own
                self.seen.append((set(self.rows_), new))
            return super().predict(X)

        def fit(self, X, y):
            self.rows_ = X[:, 0].astype(int)
            return super().fit(X, y)

    learning_curve(Spy(), np.arange(len(y))[:, None], y, sizes=sizes, metric="accuracy", n_jobs=1, **options)
    return np.array(Spy.seen).reshape(len(sizes), -1, 2).transpose(2, 0, 1)


def test_subsets_are_nested_stratified_and_tested_on_the_same_rows():
    y = (np.arange(200) < 40).astype(int)
    trains, tests = subsets(y, [10, 50, 160], cv=5)
    assert (trains[:-1] < trains[1:]).all()
    assert (tests == tests[0]).all()
    for size, sets in zip([10, 50, 160], trains, strict=True):
        assert {(len(rows), y[list(rows)].sum()) for rows in sets} == {(size, size // 5)}


def test_subsets_hold_whole_groups():
    groups = np.repeat(np.arange(30), np.arange(30) % 5 + 2)
    trains, tests = subsets(groups % 2, [20, 60], groups=groups, cv=3)
    for train, test in zip(trains.flat, tests.flat, strict=True):
        assert set(np.flatnonzero(np.isin(groups, groups[list(train)]))) == train
        assert not set(groups[list(train)]) & set(groups[list(test)])
    assert all(abs(len(rows) - 20) <= 3 for rows in trains[0])


def test_with_time_subsets_are_the_most_recent_rows():
    time = np.random.default_rng(0).permutation(90)
    trains, tests = subsets(time % 2, [10, 40], time=time, cv=3)
    for train, test in zip(trains.flat, tests.flat, strict=True):
        start = time[list(test)].min()
        assert sorted(time[list(train)]) == list(range(start - len(train), start))


@pytest.mark.parametrize("metric", ["accuracy", "roc_auc", "neg_log_loss"])
def test_the_largest_size_is_plain_cross_validation(metric):
    X, y = mangoes(100)
    expected = cross_validate(GaussianNB(), X, y, cv=KFold(5), scoring=metric, return_train_score=True)
    last = learning_curve(GaussianNB(), X, y, cv=KFold(5), metric=metric, n_jobs=1).table.iloc[-1]
    assert last["size"] == 80
    assert [last["train"], last["cv"]] == pytest.approx(
        [abs(expected[f"{on}_score"].mean()) for on in ("train", "test")]
    )


def test_batches_and_shortcuts_change_nothing(monkeypatch):
    X, y = line(80, 3)
    models, options = [LinearRegression(), outsample.NeighborsRegressor()], {"sample_weight": 1 + X[:, 1] ** 2, "cv": 4}
    whole = learning_curve(models, X, y, n_jobs=1, **options).table
    monkeypatch.setattr("outsample.studies.batches.BATCH_CELLS", 1200)
    pd.testing.assert_frame_equal(learning_curve(models, X, y, shortcuts=False, n_jobs=1, **options).table, whole)


def test_a_candidate_fails_only_at_the_sizes_too_small_for_it():
    curve = learning_curve(outsample.NeighborsClassifier(n_neighbors=30), *mangoes(100), sizes=[20, 40, 80], n_jobs=1)
    assert curve.table["cv"].isna().tolist() == curve.table["error"].notna().tolist() == [True, False, False]
    assert "sizes_failed" in [note.code for note in curve.notes]


def test_an_exact_power_law_is_continued():
    sizes = np.array([100.0, 200, 300, 400])
    losses = (2 + 30 / np.sqrt(sizes))[:, None] + np.random.default_rng(0).normal(0, 1e-6, (4, 10))
    assert astuple(doubling_gain(sizes, losses, 450, 0.95, 3.5)) == pytest.approx(
        [30 / 450**0.5 - 30 / 900**0.5] * 3, rel=1e-3
    )


@pytest.mark.parametrize(("n", "p", "answer"), [(300, 40, True), (2000, 3, False)])
def test_the_interval_covers_what_theory_says_twice_the_data_brings(n, p, answer):
    def error(rows):
        return (1 + 1 / rows) * (1 + p / (rows - p - 2))

    curves = [learning_curve(LinearRegression(), *line(n, p, seed), metric="mse", n_jobs=1) for seed in range(40)]
    gains, truth = pd.concat([curve.doubling for curve in curves]), error(n) - error(2 * n)
    assert ((gains["low"] < truth) & (truth < gains["high"])).mean() >= 0.9
    assert truth / 2 < gains["gain"].median() < 2 * truth
    assert np.mean([curve.more_data_helps is answer for curve in curves]) > 0.6


def test_choosing_among_many_does_not_make_noise_look_worth_collecting():
    models = outsample.grid(outsample.NeighborsClassifier(), {"n_neighbors": range(1, 21)})
    curves = [learning_curve(models, *mangoes(200, noise=0.5, rng=seed), n_jobs=1) for seed in range(40)]
    assert sum(curve.more_data_helps is True for curve in curves) <= 2


@pytest.mark.parametrize("options", [{"cv": 0.3}, {"cv": "loo", "metric": "r2"}, {"cv": 2}])
def test_any_splits_give_an_interval(options):
    gain = learning_curve(LinearRegression(), *line(60, 3), n_jobs=1, **options).doubling.iloc[0]
    assert gain["low"] < gain["gain"] < gain["high"]


@pytest.mark.parametrize(("n", "answer"), [(20, None), (1000, False)])
def test_a_flat_curve_settles_the_question_only_with_enough_rows(n, answer):
    y = np.arange(n) % 2
    X = 100 * y + np.random.default_rng(0).normal(size=n)
    curve = learning_curve(outsample.NeighborsClassifier(n_neighbors=1), X, y, n_jobs=1)
    assert curve.gain.value == 0
    assert curve.more_data_helps is answer


def test_one_size_gives_no_answer():
    curve = learning_curve(LinearRegression(), *line(60, 3), sizes=[0.5], n_jobs=1)
    assert curve.table["size"].tolist() == [27]
    assert curve.more_data_helps is None
    assert curve.reading.startswith("Too few sizes")


@pytest.mark.parametrize("sizes", [[], [0], [55], [0.5, 20], 5, ["a"], [np.nan]])
def test_bad_sizes_are_refused(sizes):
    with pytest.raises(InputError, match="`sizes`"):
        learning_curve(LinearRegression(), *line(60, 3), sizes=sizes)
