import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from scipy.stats import binom
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, StratifiedKFold

import outsample
from outsample import InputError, shuffle_test
from outsample.datasets import mangoes
from outsample.fitting.choice import make_design
from outsample.fitting.study import prepare
from outsample.studies.shuffle_test.rechoosing import Shuffling

KNN = outsample.grid(outsample.NeighborsClassifier(), {"n_neighbors": [1, 5, 15]})
OLS = LinearRegression()


def drifting(rng, n, columns):
    return lfilter([1], [1, -0.8], rng.normal(size=(n + 30, columns)), axis=0)[30:]


def plain(rng):
    return KNN, rng.normal(size=(40, 2)), np.arange(40) % 2, {"cv": 5}


def grouped(rng, sizes=range(2, 22)):
    groups = np.repeat(np.arange(len(sizes)), sizes)
    X = rng.normal(size=(len(sizes), 3))[groups] + rng.normal(0, 0.5, (len(groups), 3))
    return OLS, X, rng.normal(0, 2, len(sizes))[groups] + rng.normal(size=len(groups)), {"groups": groups, "cv": 4}


def few_groups(rng):
    return grouped(rng, [4, 8, 16, 32])


def timed(rng):
    order = rng.permutation(60)
    return OLS, drifting(rng, 60, 2)[order], drifting(rng, 60, 1)[order, 0], {"time": order, "cv": 4}


def panel(rng):
    X, y = drifting(rng, 20, 8).reshape(-1, 1), drifting(rng, 20, 8).ravel()
    return OLS, X, y, {"time": np.repeat(np.arange(20), 8), "groups": np.tile(np.arange(8), 20), "cv": 2}


@pytest.mark.parametrize("scenario", [plain, grouped, few_groups, timed, panel])
def test_false_alarms_are_at_most_the_level(scenario):
    runs = (scenario(np.random.default_rng(seed)) for seed in range(300))
    p = np.array(
        [shuffle_test(*run[:3], **run[3], shuffles=19, rng=at, n_jobs=1).p_value for at, run in enumerate(runs)]
    )
    for level in (0.05, 0.2):
        assert (p <= level).sum() <= binom.ppf(0.99, len(p), level)
    assert (p <= 0.2).mean() > 0.1


@pytest.mark.parametrize("scenario", [grouped, few_groups, timed, panel])
def test_a_real_link_is_found(scenario):
    model, X, y, options = scenario(np.random.default_rng(0))
    assert shuffle_test(model, X, y + 8 * X[:, 0], **options, shuffles=99, n_jobs=1).p_value <= 0.05


@pytest.mark.parametrize("cv", [5, outsample.Folds(5, repeats=2), 0.25, StratifiedKFold(20)])
def test_stratified_folds_give_the_real_labels_no_edge(cv):
    """Class shares do best on folds that all have them, so free shuffles in fixed folds would give p near 0."""
    X = np.random.default_rng(0).normal(size=(40, 1))
    test = shuffle_test(DummyClassifier(), X, np.arange(40) % 2, cv=cv, metric="log_loss", shuffles=5, n_jobs=1)
    assert test.p_value == 1


def test_weights_that_follow_the_label_give_no_edge():
    X, y = mangoes(50)
    test = shuffle_test(DummyClassifier(), X, y, sample_weight=1 + 9 * y, cv=2, shuffles=9, n_jobs=1)
    assert test.null_scores == pytest.approx(np.full(9, test.score))


def test_folds_that_ignore_sorted_labels_do_not_confine_the_shuffles():
    X, y = mangoes(100, noise=0)
    assert shuffle_test(KNN, X[y.argsort()], np.sort(y), cv=KFold(10), shuffles=99, n_jobs=1).p_value == 0.01


def test_copies_trade_labels_together():
    rng = np.random.default_rng(0)
    X, y = np.tile(rng.normal(size=(60, 4)), (3, 1)), np.tile(rng.integers(2, size=60), 3)
    table = shuffle_test(outsample.NeighborsClassifier(n_neighbors=1), X, y, shuffles=19, cv=3, n_jobs=1).table
    assert table["shuffled_train"][0] == 1
    assert table["shuffled_cv"][0] == pytest.approx(0.5, abs=0.08)


@pytest.mark.parametrize(("rule", "metric"), [("best", "accuracy"), ("one-se", "accuracy"), ("overlap", "roc_auc")])
def test_each_shuffle_is_a_whole_selection(rule, metric, monkeypatch):
    monkeypatch.setattr("outsample.studies.batches.BATCH_CELLS", 1500)
    X, y = mangoes(60)
    options = {"cv": np.arange(60) % 4, "rule": rule, "metric": metric, "n_jobs": 1}
    test, study = shuffle_test(KNN, X, y, shuffles=6, **options), prepare(KNN, X, y, metric=metric)
    shuffling = Shuffling(study, make_design(study, options["cv"]), rule, 1.0)
    labels = [y, *y[np.vstack(list(shuffling._donors(6)))]]
    selections = [outsample.select(KNN, X, each, **options) for each in labels]
    scores = [each.table.set_index("name").loc[each.best, "cv"] for each in selections]
    assert [test.score, *test.null_scores] == pytest.approx(scores)
    assert test.p_value == (1 + sum(score >= scores[0] for score in scores[1:])) / 7
    means = pd.concat([each.table for each in selections[1:]]).groupby("name", sort=False)[["train", "cv"]].mean()
    assert test.table[["shuffled_train", "shuffled_cv"]].to_numpy() == pytest.approx(means.to_numpy())


def test_half_shuffled_labels_hurt_one_neighbour_as_theory_says():
    X, y = mangoes(1000, noise=0)
    row = shuffle_test(KNN, X, y, fraction=0.5, shuffles=40, n_jobs=1).table.iloc[0]
    chance = y.mean() ** 2 + (1 - y.mean()) ** 2
    assert row["damaged_cv"] == pytest.approx((row["cv"] + chance) / 2, abs=0.01)
    assert row["shuffled_cv"] == pytest.approx((row["cv"] + 3 * chance) / 4, abs=0.01)


def test_a_fit_that_fails_on_one_shuffle_spoils_no_other():
    class Fussy(LinearRegression):
        def fit(self, X, y):
            if y[0] > 15:
                raise ValueError("too large")
            return super().fit(X, y)

    test = shuffle_test(Fussy(), np.arange(20.0), np.arange(20.0), cv=KFold(2), shuffles=30, n_jobs=1)
    unscored = np.isnan(test.null_scores).sum()
    assert 0 < unscored < 25
    assert test.p_value == (1 + unscored) / 31


@pytest.mark.parametrize("options", [{"shuffles": 0}, {"fraction": 0}, {"fraction": 1.5}, {"rule": "worst"}])
def test_refusals(options):
    with pytest.raises(InputError, match=next(iter(options))):
        shuffle_test(KNN, *mangoes(40), **options)
