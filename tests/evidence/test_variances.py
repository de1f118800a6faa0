"""What the interval measures beyond the held-out rows, against simulations whose truth is known."""

import numpy as np
import pytest
import spies
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.tree import DecisionTreeClassifier

import outsample
from outsample import Metric, assess, grid, select
from outsample.evidence.variances import Variance, total

RIDGE = grid(Ridge(), {"alpha": [0.1, 30, 300]})


def ends(estimate):
    return [estimate.low, estimate.value, estimate.high]


def test_degrees_of_freedom_are_welchs():
    assert total([Variance(2, 4), Variance(3, 9)]) == pytest.approx((5, 25 / (4 / 4 + 9 / 9)))


def test_a_tree_that_finds_its_pattern_by_luck_is_covered():
    rng, covered = np.random.default_rng(0), []
    new = rng.normal(size=(3000, 5))
    for seed in range(40):
        X = rng.normal(size=(200, 5))
        result = select(DecisionTreeClassifier(max_depth=4), X, X[:, 0] * X[:, 1] > 0, rng=seed)
        truth = np.mean(result.predict(new) == (new[:, 0] * new[:, 1] > 0))
        covered.append(result.estimate.low <= truth <= result.estimate.high)
    assert np.mean(covered) >= 0.85  # the rows alone give under a half


def test_shocks_that_a_period_shares_are_covered():
    rng, (groups, time), covered = np.random.default_rng(0), np.divmod(np.arange(40 * 24), 24), []
    for _ in range(60):
        y = rng.normal(size=24)[time] + rng.normal(size=len(time))
        result = select(DummyRegressor(), rng.normal(size=len(y)), y, groups=groups, time=time, cv=3, metric="mse")
        covered.append(result.estimate.low <= 2 + result.predict([0.0])[0] ** 2 <= result.estimate.high)
    assert np.mean(covered) >= 0.85


def test_a_proportion_from_large_groups_is_as_precise_as_they_agree():
    rng = np.random.default_rng(0)
    x = rng.normal(size=3000)
    estimate = assess(LogisticRegression(), x, x + rng.normal(size=3000) > 0, groups=np.arange(3000) // 200)
    assert estimate.low < 0.75 < estimate.high < estimate.low + 0.08


class ThrownByOneRow(LinearRegression):
    def predict(self, X):
        return super().predict(X) + 1000 * (X[:, 1] == 0)


def test_a_wild_rival_leaves_the_estimate_where_it_was():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 2))
    X[0, 1], y = 0, 3 * X[:, 0] + rng.normal(size=100)
    tame = grid(Ridge(), {"alpha": [20, 30]})
    assert ends(select([tame, ThrownByOneRow()], X, y).estimate) == pytest.approx(ends(select(tame, X, y).estimate))


@pytest.mark.parametrize(
    ("name", "own"),
    [
        ("mse", Metric("own", loss=lambda y, f: (y - f) ** 2)),
        ("rmse", Metric("own", statistic=lambda y, f: np.sqrt(np.mean((y - f) ** 2)))),
        ("accuracy", Metric("own", loss=lambda y, f: y == f, needs="labels", greater_is_better=True)),
        ("f1", Metric("own", statistic=f1_score, needs="labels", greater_is_better=True)),
        ("roc_auc", Metric("own", statistic=roc_auc_score, needs="scores", greater_is_better=True)),
    ],
)
def test_your_own_metric_is_treated_like_the_same_built_in_one(name, own, tmp_path):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 3))
    y = X[:, 0] + rng.standard_t(2, size=200)
    models, y = (RIDGE, y) if "mse" in name else (grid(LogisticRegression(), {"C": [0.01, 1]}), (y > 0.5) * 1)
    ours, theirs = (select(models, X, y, metric=metric) for metric in (name, own))
    assert ends(theirs.estimate) == pytest.approx(ends(ours.estimate))
    assert theirs.baseline.value == pytest.approx(ours.baseline.value)
    theirs.save(tmp_path / "run")
    assert outsample.load(tmp_path / "run").compare(0, 1).high == pytest.approx(ours.compare(0, 1).high)


def test_the_scale_and_tail_of_another_loss_are_measured():
    rng = np.random.default_rng(1)
    X, y = rng.normal(size=(300, 3)), rng.lognormal(0, 0.8, 300)
    tripled = select(RIDGE, X, y, metric=Metric("tripled", loss=lambda y, f: 3 * (y - f) ** 2)).estimate
    assert ends(tripled) == pytest.approx(3 * np.array(ends(select(RIDGE, X, y, metric="mse").estimate)))


@pytest.mark.parametrize("seed", range(5))
def test_ties_agree_with_compare_and_the_verdict_with_the_interval(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(80, 5))
    result = select(grid(Ridge(), {"alpha": np.logspace(-1, 4, 12)}), X, X[:, 0] + rng.normal(size=80))
    assert result.table.tied.tolist() == [result.compare(name, result.best).tied for name in result.table.name]
    assert result.beats_baseline or result.estimate.high >= result.baseline.value


def test_an_exact_fit_is_covered_to_rounding():
    X = np.random.default_rng(0).uniform(size=(60, 2))
    result = select(LinearRegression(), X[:30], X[:30] @ [1e3, 7])
    assert result.estimate.low == 0
    assert np.sqrt(np.mean((result.predict(X[30:]) - X[30:] @ [1e3, 7]) ** 2)) <= result.estimate.high < 1e-5


def test_equal_candidates_are_seldom_called_worse_than_the_luckiest():
    rng, signs = np.random.default_rng(0), grid(spies.ColumnSign(), {"column": range(100)})
    results = [select(signs, rng.normal(size=(100, 100)), np.arange(100) % 2, cv=2) for _ in range(10)]
    assert np.mean([each.table.tied.mean() for each in results]) >= 0.93


def test_a_constant_guess_has_no_wild_auc_on_few_groups():
    rows = np.arange(400)
    estimate = select("baseline", rows % 7, rows % 5 == 0, groups=rows // 100, metric="roc_auc").estimate
    assert 0.35 < estimate.low <= estimate.value == 0.5 <= estimate.high < 0.65
