"""Metrics and scorecards against scikit-learn's metrics and plain arithmetic."""

from functools import partial

import numpy as np
import pytest
from sklearn import metrics as sk
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import KFold, ShuffleSplit, StratifiedKFold, cross_val_predict, cross_val_score

import outsample
from outsample.core.target import Target
from outsample.metrics.lookup import BUILT_IN
from outsample.metrics.rules import Rule

ON_LABELS = {
    "accuracy": sk.accuracy_score,
    "error_rate": sk.zero_one_loss,
    "balanced_accuracy": sk.balanced_accuracy_score,
    "f1_macro": partial(sk.f1_score, average="macro"),
}
ON_SCORES = {
    "log_loss": sk.log_loss,
    "brier": sk.brier_score_loss,
    "roc_auc": partial(sk.roc_auc_score, multi_class="ovr"),
    "average_precision": sk.average_precision_score,
}
ON_VALUES = {"mse": sk.mean_squared_error, "rmse": sk.root_mean_squared_error, "mae": sk.mean_absolute_error}


def classified(seed, n_classes, tied):
    rng = np.random.default_rng(seed)
    raw = rng.integers(1, 4, (60, n_classes)) if tied else rng.random((60, n_classes))
    target = Target(rng.integers(n_classes, size=60), np.arange(n_classes), 1 if n_classes == 2 else None)
    return target, raw / raw.sum(axis=1, keepdims=True), rng.random(60) + 0.1 if seed else None


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("tied", [False, True])
def test_class_metrics_equal_scikit_learn(seed, n_classes, tied):
    target, scores, weights = classified(seed, n_classes, tied)
    labels = scores.argmax(axis=1)
    for name, theirs in (ON_LABELS | ({"f1": sk.f1_score} if n_classes == 2 else {})).items():
        expected = theirs(target.values, labels, sample_weight=weights)
        assert BUILT_IN[name].score(target, labels[None], weights) == pytest.approx([expected]), name
    for name, theirs in ON_SCORES.items():
        expected = theirs(target.values, scores[:, 1] if n_classes == 2 else scores, sample_weight=weights)
        assert BUILT_IN[name].score(target, scores[None], weights) == pytest.approx([expected]), name


@pytest.mark.parametrize("name", [*ON_VALUES, "r2"])
def test_regression_metrics_equal_scikit_learn_at_a_large_offset(name):
    y, noise, weights = np.random.default_rng(0).random((3, 50)) + np.array([[1e8], [0], [0]])
    expected = ON_VALUES.get(name, sk.r2_score)(y, y + noise, sample_weight=weights)
    assert BUILT_IN[name].score(Target(y), y + noise, weights) == pytest.approx(expected)


@pytest.mark.parametrize("name", ["roc_auc", "average_precision"])
@pytest.mark.parametrize(("n_classes", "tied"), [(2, False), (2, True), (3, True)])
def test_influence_is_the_derivative_in_the_row_weight(name, n_classes, tied):
    target, scores, weights = classified(1, n_classes, tied)
    metric, nudged = BUILT_IN[name], weights * (1 + 1e-6 * np.eye(60))
    slopes = [(metric.score(target, scores, row) - metric.score(target, scores, weights)) / 1e-6 for row in nudged]
    np.testing.assert_allclose(metric.influence(target, scores, weights), slopes, atol=1e-6)


@pytest.mark.parametrize("order", [[0, 1, 2, 3], [3, 2, 1, 0], [2, 0, 3, 1]])
def test_rules_do_not_depend_on_grid_order(order):
    errors, ranks = np.array([0.30, 0.23, 0.215, 0.20])[order], np.array(order)
    picks = [ranks[Rule(name, ranks, np.full(4, 0.02)).choose(errors)] for name in ("best", "one-se", "overlap")]
    assert picks == [3, 2, 1]


def test_exact_ties_go_to_the_simpler_candidate_and_nan_cannot_win():
    assert Rule("best", np.array([2, 1, 0])).choose(np.array([0.1 + 0.2, 0.3, np.nan])) == 1


@pytest.fixture
def regression():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(47, 3))
    return X, X[:, 0] + rng.normal(size=47)


def test_cv_pools_the_rows_and_se_weights_folds_by_size(regression):
    result = outsample.select(LinearRegression(), *regression, cv=KFold(5), metric="mse")
    folds = -cross_val_score(LinearRegression(), *regression, cv=KFold(5), scoring="neg_mean_squared_error")
    sizes = np.array([10, 10, 9, 9, 9])
    pooled = np.average(folds, weights=sizes)
    np.testing.assert_allclose(result.fold_scores.iloc[0], folds)
    assert result.table.cv[0] == pytest.approx(pooled)
    assert result.table.se[0] == pytest.approx(np.sqrt(np.average((folds - pooled) ** 2, weights=sizes) / 4))


def test_leave_one_out_r2_takes_its_se_from_the_jackknife(regression):
    X, y = regression
    held_out = cross_val_predict(LinearRegression(), X, y, cv=len(y))
    without = [sk.r2_score(np.delete(y, row), np.delete(held_out, row)) for row in range(len(y))]
    table = outsample.select(LinearRegression(), X, y, cv="loo", metric="r2").table
    assert table.se[0] == pytest.approx(np.sqrt((len(y) - 1) * np.var(without)))


def test_overlapping_test_sets_average_each_rows_loss_first(regression):
    X, y = regression
    cv, losses = ShuffleSplit(8, test_size=0.3, random_state=0), np.full((8, len(y)), np.nan)
    for at, (train, test) in enumerate(cv.split(X)):
        losses[at, test] = (LinearRegression().fit(X[train], y[train]).predict(X[test]) - y[test]) ** 2
    by_row = np.nanmean(losses[:, ~np.isnan(losses).all(axis=0)], axis=0)
    assert outsample.assess(LinearRegression(), X, y, cv=cv, metric="mse").value == pytest.approx(by_row.mean())
    r2 = cross_val_score(LinearRegression(), X, y, cv=cv).mean()
    assert outsample.assess(LinearRegression(), X, y, cv=cv, metric="r2").value == pytest.approx(r2)


@pytest.mark.parametrize("metric", ["roc_auc", sk.get_scorer("roc_auc")], ids=["name", "scorer"])
def test_auc_compares_rows_within_folds(metric):
    X, y = outsample.datasets.mangoes(100)
    cv = StratifiedKFold(5)
    expected = cross_val_score(LogisticRegression(), X, y, cv=cv, scoring="roc_auc").mean()
    assert outsample.assess(LogisticRegression(), X, y, cv=cv, metric=metric).value == pytest.approx(expected)


def test_every_way_of_naming_a_metric_gives_the_same_estimate(regression):
    def mean_absolute(truth, predicted):
        return np.abs(truth - predicted).mean()

    ways = [
        "mae",
        "neg_mean_absolute_error",
        sk.make_scorer(mean_absolute, greater_is_better=False),
        outsample.Metric("own", loss=lambda truth, predicted: np.abs(truth - predicted), range=(0, np.inf)),
        outsample.Metric("own", statistic=mean_absolute),
    ]
    first, *rest = (outsample.assess(LinearRegression(), *regression, metric=way) for way in ways)
    assert [each.value for each in rest] == pytest.approx([first.value] * 4)
    assert [each.se for each in rest] == pytest.approx([first.se] * 4, rel=0.15)


def test_scorers_see_the_users_labels_and_our_positive_class():
    X, y = outsample.datasets.mangoes(100)
    labels = np.where(y == 1, "ripe", "unripe")
    held_out = cross_val_predict(LogisticRegression(), X, labels, cv=KFold(4))
    estimate = outsample.assess(LogisticRegression(), X, labels, cv=KFold(4), metric="recall", positive="ripe")
    assert estimate.value == pytest.approx(sk.recall_score(labels, held_out, pos_label="ripe"))
