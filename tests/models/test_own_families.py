import sys

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge
from sklearn.utils.estimator_checks import parametrize_with_checks

import outsample
from outsample.models import boosted
from outsample.models.additive import AdditiveClassifier, AdditiveRegressor
from outsample.models.blend import BlendClassifier, BlendRegressor
from outsample.models.boosted import BoostedClassifier, BoostedRegressor
from outsample.models.kernel import KernelClassifier, KernelRegressor
from outsample.models.scored.penalised import Penalised
from outsample.models.scored.response import Response, class_response

FEW = {"n_estimators": 25, "random_state": 0}


@parametrize_with_checks(
    [
        AdditiveRegressor(),
        AdditiveRegressor(loss="poisson"),
        AdditiveClassifier(),
        BlendRegressor([AdditiveRegressor(), AdditiveRegressor(3)], (0.3, 0.7)),
        BlendClassifier([AdditiveClassifier(), AdditiveClassifier(3)]),
        KernelRegressor(random_state=0),
        KernelClassifier(random_state=0),
        BoostedRegressor(**FEW),
        BoostedClassifier(**FEW),
        BoostedRegressor(**FEW, start="additive", extra_trees=True),
        BoostedClassifier(**FEW, start="additive", extra_trees=True),
    ]
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("loss", ["squared_error", "poisson", "binary", "multiclass"])
def test_the_solver_agrees_with_scikit_learn_at_the_penalty_that_it_learnt(loss):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(400, 6)), rng.uniform(0.5, 2, 400)
    scores = X @ rng.normal(size=(6, 3)) / 3
    y = {
        "squared_error": scores[:, 0] + rng.normal(size=400),
        "poisson": rng.poisson(np.exp(scores[:, 0])) / 2,
        "binary": 1 * (rng.random(400) < expit(scores[:, 0])),
        "multiclass": (scores + rng.gumbel(size=(400, 3))).argmax(axis=1),
    }[loss]
    response = class_response(3) if loss == "multiclass" else Response(loss)
    fit = Penalised(X.copy(), [(0, 6)], response.encode(y), weights, response)
    penalty = fit._penalties[1]
    peer = {"squared_error": Ridge(penalty), "poisson": PoissonRegressor(alpha=penalty / weights.sum(), tol=1e-8)}
    peer = peer.get(loss, LogisticRegression(tol=1e-8))
    if response.classifies:  # at C = 1, weights in units of the penalty give the same fit
        weights = weights / penalty
    np.testing.assert_allclose(fit.solution().slopes.T, np.atleast_2d(peer.fit(X, y, weights).coef_), atol=2e-3)


def test_the_penalty_is_the_ratio_of_the_noise_to_the_variance_of_the_effects():
    rng = np.random.default_rng(0)
    X, effects = rng.normal(size=(2000, 150)), rng.normal(size=150) / 10
    y = X @ effects + 2 * rng.normal(size=2000)
    fit = Penalised(X, [(0, 150)], y[:, None], np.ones(2000), Response("squared_error"))
    assert fit._penalties[1] == pytest.approx(4 / effects.var(), rel=0.25)


def test_an_additive_model_finds_curves_and_stays_flat_beyond_them():
    rng = np.random.default_rng(0)
    X = rng.uniform(-2, 2, size=(1500, 6))
    truth = np.sin(2 * X[:, 0]) + X[:, 1] ** 2
    model = AdditiveRegressor().fit(X, truth + rng.normal(size=1500) / 2)
    assert np.std(model.predict(X) - truth) < 0.1
    np.testing.assert_allclose(model.predict(np.full((1, 6), 1e9)), model.predict(X.max(axis=0)[None]))


@pytest.mark.parametrize("family", ["kernel", "lightgbm", "boosted-additive"])
def test_an_interaction_with_no_main_effect_is_found(family):
    X = np.random.default_rng(0).normal(size=(500, 3))
    assert outsample.select(family, X, X[:, 0] * X[:, 1] > 0, cv=2, n_jobs=1).estimate.value > 0.8


@pytest.mark.parametrize("family", ["additive", "boosted-additive"])
def test_thousands_of_levels_are_used_in_full(family):
    rng = np.random.default_rng(0)
    levels = rng.integers(2000, size=8000)
    table = pd.DataFrame({"shop": [f"s{level}" for level in levels], "x": rng.normal(size=8000)})
    y = 3 * rng.normal(size=2000)[levels] + table["x"] + rng.normal(size=8000)
    result = outsample.select(family, table[:6000], y[:6000], cv=2, groups="none", n_jobs=1)
    means = (y - table["x"])[:6000].groupby(table["shop"]).mean()
    by_hand = table["shop"][6000:].map(means).fillna(0) + table["x"][6000:]
    assert np.std(result.predict(table[6000:]) - y[6000:]) < 1.03 * np.std(by_hand - y[6000:])


@pytest.mark.parametrize("kind", [AdditiveRegressor, KernelRegressor, BoostedRegressor])
def test_costs_with_many_zeros_are_never_negative_and_keep_their_total(kind):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(400, 3)), rng.uniform(0.5, 2, 400)
    y = rng.poisson(np.exp(X[:, 0] - 1.5)) * rng.lognormal(6, 1, 400)
    model = kind(loss="poisson").fit(X, y, weights)
    assert weights @ model.predict(X) == pytest.approx(weights @ y)
    assert 0 <= model.predict(100 * X).min() <= model.predict(100 * X).max() < 10 * y.max()


@pytest.mark.parametrize("kind", [AdditiveClassifier, KernelClassifier, BoostedClassifier])
def test_classes_that_can_be_separated_get_no_probability_of_zero(kind):
    X = np.linspace(-1, 1, 90)[:, None]
    chances = kind().fit(X, np.arange(90) // 30).predict_proba(1000 * X)
    assert chances.min() > 0
    np.testing.assert_allclose(chances.sum(axis=1), 1)


def test_the_trees_are_those_of_lightgbms_own_estimator():
    from lightgbm import LGBMClassifier

    rng = np.random.default_rng(0)
    X, y = rng.integers(20, size=(300, 3)).astype(float), np.arange(300) % 3
    X[:, 0] += 5 * y
    ours = BoostedClassifier(10, max_features=1.0, min_samples_leaf=1, num_leaves=4).fit(X, y)
    settings = {"min_child_samples": 1, "min_data_in_bin": 1, "reg_lambda": 1, "n_jobs": 1, "verbose": -1}
    theirs = LGBMClassifier(n_estimators=10, num_leaves=4, **settings).fit(X, y)
    np.testing.assert_allclose(ours.predict_proba(X), softmax(theirs.predict(X, raw_score=True), axis=1), atol=1e-4)


@pytest.mark.parametrize("family", ["additive", "kernel", "boosted-additive"])
def test_the_units_of_the_weights_and_the_target_do_not_matter(family):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(100, 2)), rng.uniform(0.5, 2, 100)
    y = X[:, 0] ** 2 - X[:, 1] + rng.normal(size=100)
    plain = outsample.select(family, X, y, sample_weight=weights, cv=2, n_jobs=1).predict(X)
    scaled = outsample.select(family, X, y * 2.0**70, sample_weight=weights / 4096, cv=2, n_jobs=1).predict(X)
    np.testing.assert_allclose(scaled / 2.0**70, plain, atol=1e-6)


def test_poisson_refuses_a_negative_target():
    with pytest.raises(outsample.InputError, match="has negative values"):
        outsample.select("poisson", np.eye(6), [-1.5, 2, 3, 4, 5, 9])


@pytest.fixture
def without_openmp(monkeypatch):
    class Broken:
        def find_spec(self, name, *_):
            if name == "lightgbm":
                raise OSError("libgomp.so.1: cannot open shared object file")

    monkeypatch.delitem(sys.modules, "lightgbm", raising=False)
    monkeypatch.setattr(sys, "meta_path", [Broken(), *sys.meta_path])
    monkeypatch.setattr(sys, "platform", "linux")
    boosted.lightgbm_problem.cache_clear()
    yield
    boosted.lightgbm_problem.cache_clear()


def test_boosting_stands_in_when_lightgbm_cannot_load(without_openmp):
    X = np.random.default_rng(0).normal(size=(60, 2))
    result = outsample.select(["lightgbm", "boosted-additive"], X, X[:, 0] ** 2, cv=2, n_jobs=1)
    assert result.best.startswith("boosting")
    assert not any("#" in name for name in result.fold_scores.index)
    assert "apt install libgomp1" in result.reading


def test_a_trend_goes_on_beyond_the_training_range():
    days = np.arange(200.0)[:, None]
    y = days[:, 0] / 50 + np.random.default_rng(0).normal(size=200) / 5
    assert AdditiveRegressor(drifting=[0]).fit(days, y).predict([[300]]) == pytest.approx(6, abs=0.3)
