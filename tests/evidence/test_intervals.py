"""The intervals against plain refitting, their formulas and quick simulations. The long ones are benchmarks."""

import numpy as np
import pytest
import spies
from scipy import stats
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from outsample import Folds, InputError, assess, datasets, grid, select
from outsample.core.holdout import hold_out
from outsample.core.inputs import make_dataset
from outsample.core.seeds import stream
from outsample.evidence.corrected import choose_again

METHODS = ["corrected", "wald", "corrected-t", "conservative-z", "nested"]
Z = stats.norm.ppf(0.975)


def linear(seed, n=50, p=3):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p))
    return X, X[:, 0] + rng.normal(size=n)


def true_mse(model):
    """For `linear`, exactly."""
    return 1 + model.intercept_**2 + np.sum((model.coef_ - np.eye(len(model.coef_))[0]) ** 2)


def losses(model, X, y, train, test):
    return (model.fit(X[train], y[train]).predict(X[test]) - y[test]) ** 2


def test_wald_is_the_mean_loss_and_its_standard_error():
    X, y = linear(0)
    held_out = (cross_val_predict(LinearRegression(), X, y, cv=KFold(5)) - y) ** 2
    expected = held_out.mean() + Z * stats.sem(held_out) * np.array([-1, 0, 1])
    for metric, ends in (("mse", expected), ("rmse", np.sqrt(expected))):
        estimate = assess(LinearRegression(), X, y, cv=KFold(5), metric=metric, interval="wald")
        assert [estimate.low, estimate.value, estimate.high] == pytest.approx(ends)


def test_corrected_t_equals_plain_refitting():
    X, y = linear(0)
    rng, data = stream(0, "corrected-t"), make_dataset(X, y)[0]
    scores = [losses(LinearRegression(), X, y, *hold_out(data, 5, rng)).mean() for _ in range(25)]
    half = stats.t.ppf(0.975, 24) * np.std(scores, ddof=1) * np.sqrt(1 / 25 + 5 / 45)
    estimate = assess(LinearRegression(), X, y, metric="mse", interval="corrected-t")
    assert [estimate.value, estimate.high] == pytest.approx([np.mean(scores), np.mean(scores) + half])


def test_conservative_z_equals_plain_refitting():
    X, y = linear(0, n=40)
    rng = stream(0, "conservative-z")

    def mean_score(X, y):
        data = make_dataset(X, y)[0]
        return np.mean([losses(LinearRegression(), X, y, *hold_out(data, len(y) // 10, rng)) for _ in range(15)])

    halves = [hold_out(make_dataset(X, y)[0], 20, rng) for _ in range(10)]
    a, b = np.array([[mean_score(X[rows], y[rows]) for rows in pair] for pair in halves]).T
    estimate = assess(LinearRegression(), X, y, metric="mse", interval="conservative-z")
    assert [estimate.value, estimate.se] == pytest.approx([mean_score(X, y), np.sqrt(np.sum((a - b) ** 2) / 20)])


def test_nested_equals_plain_refitting_with_the_choice_redone():
    X, y = linear(1, n=40)
    penalties, rng = [30.0, 0.1], stream(0, "nested")

    def plain(alpha, folds, test):
        train = np.concatenate(folds)
        centre, level = X[train].mean(axis=0), y[train].mean()
        centred = X[train] - centre
        slopes = np.linalg.solve(centred.T @ centred + alpha * np.eye(3), centred.T @ y[train])
        return (level + (X[test] - centre) @ slopes - y[test]) ** 2

    def rotate(fit, folds):
        return np.concatenate([fit(folds[:at] + folds[at + 1 :], folds[at]) for at in range(len(folds))])

    def tuned(folds, test):
        return plain(
            min(penalties, key=lambda alpha: rotate(lambda *rows: plain(alpha, *rows), folds).mean()), folds, test
        )

    inner, outer = [], []
    for _ in range(10):
        splits = Folds(5).make(make_dataset(X, y)[0], rng)
        folds = [splits.test(at) for at in range(5)]
        inner += [rotate(tuned, folds[:at] + folds[at + 1 :]) for at in range(5)]
        outer += [tuned(folds[:at] + folds[at + 1 :], folds[at]) for at in range(5)]
    inner, outer = np.array(inner), np.array(outer)
    excess = np.mean((inner.mean(axis=1) - outer.mean(axis=1)) ** 2 - outer.var(axis=1, ddof=1) / 8)
    naive = np.sqrt(inner.var(axis=1, ddof=1).mean() / 40)
    estimate = select(grid(Ridge(), {"alpha": penalties}), X, y, metric="mse", interval="nested").estimate
    assert estimate.value == pytest.approx(inner.mean() - 1.6 * (inner.mean() - outer.mean()))
    assert estimate.se == pytest.approx(np.clip(np.sqrt(0.8 * max(excess, 0)), naive, np.sqrt(5) * naive))


def test_the_correction_equals_a_loop_over_the_draws():
    X, y = linear(2)
    result = select(grid(KNeighborsRegressor(), {"n_neighbors": [3, 6, 12]}), X, y, metric="mse")
    choice, loss = result._choice, np.empty((3, 50))
    loss[:, result.predictions.rows] = (result.predictions.values - y[result.predictions.rows]) ** 2
    counts = choice.evidence.rescored.draws.counts
    picks = [np.argmin(loss @ drawn) for drawn in counts]
    shifts = [(loss[pick] - loss[choice.winner])[drawn == 0].mean() for pick, drawn in zip(picks, counts, strict=True)]
    assert choose_again(choice.evidence.rescored, choice.rule, choice.winner).tolist() == picks
    assert result.estimate.value == pytest.approx(loss[choice.winner].mean() + np.mean(shifts))


@pytest.mark.parametrize(("n", "p", "least"), [(50, 3, 0.92), (40, 32, 0.85)])
def test_the_default_interval_covers(n, p, least):
    results = [select(LinearRegression(), *linear(seed, n, p), metric="mse", rng=seed) for seed in range(100)]
    assert np.mean([each.estimate.low <= true_mse(each.model) <= each.estimate.high for each in results]) >= least
    assert np.mean([np.isinf(each.estimate.high) for each in results]) <= 0.03


def test_heavy_tails_are_covered_and_an_unbounded_end_brings_the_mae():
    rng = np.random.default_rng(0)
    samples = [(rng.normal(size=(500, 2)), rng.integers(2, size=500) * rng.lognormal(0, 1.5, 500)) for _ in range(50)]
    results = [select(Ridge(), X, y, metric="mse") for X, y in samples]
    variance = np.exp(4.5) / 2 - np.exp(2.25) / 4
    assert np.mean([each.estimate.high >= variance for each in results]) >= 0.88
    unbounded = next(each for each in results if np.isinf(each.estimate.high))
    assert unbounded.to_dict()["estimate"]["high"] is None
    assert "mean absolute error" in unbounded.reading


def test_coin_flips_are_not_better_than_guessing():
    rng, signs = np.random.default_rng(0), grid(spies.ColumnSign(), {"column": range(50)})
    results = [select(signs, rng.normal(size=(20, 50)), np.arange(20) % 2, cv=2) for _ in range(20)]
    assert np.mean([each.table.cv.max() for each in results]) > 0.72
    assert np.mean([each.estimate.value for each in results]) == pytest.approx(0.5, abs=0.07)
    assert not any(each.beats_baseline for each in results)


def test_small_folds_do_not_flatter_average_precision():
    rng, y = np.random.default_rng(0), np.arange(250) < 50
    results = [select(LogisticRegression(), rng.normal(size=250), y, metric="average_precision") for _ in range(20)]
    assert np.mean([each.table.cv[0] for each in results]) > 0.26
    assert np.mean([each.estimate.value for each in results]) == pytest.approx(0.2, abs=0.03)


@pytest.mark.parametrize("interval", METHODS)
def test_a_perfect_model_still_has_an_interval(interval):
    y = np.arange(60) % 2
    estimate = assess(spies.ColumnSign(), y - 0.5 + np.arange(60) / 1000, y, interval=interval)
    assert 0.8 < estimate.low < 0.97 < estimate.value == estimate.high == 1


@pytest.mark.parametrize("interval", ["wald", "corrected-t", "nested"])
@pytest.mark.parametrize("metric", ["roc_auc", "f1", "log_loss"])
def test_the_named_intervals_serve_any_metric(interval, metric):
    X, y = datasets.mangoes(120)
    models = grid(KNeighborsClassifier(), {"n_neighbors": [15, 25]})
    default, named = (select(models, X, y, metric=metric, interval=name).estimate for name in ("corrected", interval))
    assert named.method == interval
    assert default.low < named.value < default.high
    assert named.low < named.value < named.high


def test_groups_are_the_unit_of_resampling():
    X, y = linear(0, n=30)
    once = assess(LinearRegression(), X, y, metric="mse", cv="loo")
    groups = np.arange(30).repeat(10)
    repeated = assess(LinearRegression(), X[groups], y[groups], groups=groups, metric="mse", cv="loo")
    assert repeated.value == pytest.approx(once.value)
    assert repeated.se == pytest.approx(once.se, rel=0.15)


def test_identical_candidates_are_tied_and_a_bad_one_is_not():
    result = select({"a": Ridge(), "b": Ridge(), "flat": Ridge(1e9)}, *linear(0, n=200))
    assert result.table.tied.tolist() == [True, True, False]
    same, different = result.compare("a", "b"), result.compare("flat", "a")
    assert (same.tied, same.difference, same.p_value) == (True, 0, 1)
    assert different.better == "a"
    assert 0 < different.low < result.table.cv[2] - result.table.cv[0] < different.high
    assert result.beats_baseline


def test_score_in_another_metric_needs_no_fit():
    X, y = linear(0)
    result = select(spies.Recording(), X, y)
    fits = len(spies.FITS)
    assert result.score("mae").value == pytest.approx(
        np.abs(result.predictions.values - y[result.predictions.rows]).mean()
    )
    assert len(spies.FITS) == fits


def test_a_named_interval_says_when_its_training_sets_are_too_small():
    X, y = np.random.default_rng(0).normal(size=(40, 2)), np.arange(40) < 2
    result = select(grid(LogisticRegression(), {"C": [0.1, 1]}), X, y, metric="error_rate", interval="nested")
    with pytest.raises(InputError, match=r"`nested` interval fails on its smaller training sets.*Use `corrected`"):
        _ = result.estimate
