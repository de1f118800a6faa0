import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import binomtest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

import outsample
from outsample import InputError


def churn(n=600, seed=0, signal=1.5):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 2))
    return X, np.where(rng.random(n) < expit(signal * X[:, 0] - 1.5), "left", "stayed")


def select(model=None, *data, **options):
    return outsample.select(model or LogisticRegression(), *(data or churn()), cv=5, n_jobs=1, **options)


def held_out(result, y):
    return result.predictions.scores[0, :, 0], y[result.predictions.rows] == "left"


def test_the_table_is_a_count_at_each_cut():
    result = select()
    scores, left = held_out(result, churn()[1])
    found = result.thresholds()
    row, flagged = found.table.set_index("threshold").loc[0.2], scores >= 0.2
    hits, alarms = int((flagged & left).sum()), int((flagged & ~left).sum())
    expected = [flagged.mean(), hits / left.sum(), 1 - alarms / (~left).sum(), hits / flagged.sum()]
    expected += [expected[-1] / left.mean(), (hits - alarms / 4) / 600]
    np.testing.assert_allclose(
        row[["flagged", "sensitivity", "specificity", "precision", "lift", "net_benefit"]], expected
    )
    wilson = binomtest(hits, int(left.sum())).proportion_ci(method="wilson")
    np.testing.assert_allclose(row[["sensitivity_low", "sensitivity_high"]], wilson, atol=1e-3)
    benefits = flagged * np.where(left, 1, -0.25)
    assert row["net_benefit_high"] - row["net_benefit"] == pytest.approx(
        1.964 * benefits.std(ddof=1) / 600**0.5, rel=1e-3
    )
    assert len(found.plot().axes) == 2
    assert select(LinearSVC()).thresholds().table["net_benefit"].isna().all()


@pytest.mark.parametrize("model", [LogisticRegression(), "linear", LinearSVC()])
def test_the_headline_the_model_and_predict_share_a_given_cut(model, tmp_path):
    (X, y), result = churn(), select(model, threshold=0.2, metric="accuracy")
    scores, left = held_out(result, y)
    assert result.estimate.value == pytest.approx(((scores >= 0.2) == left).mean())
    assert result.table["train"][0] == pytest.approx((result.predict(X) == y).mean())
    for each in (result.model, outsample.load(result.save(tmp_path / "run")).model, clone(result.model).fit(X, y)):
        np.testing.assert_array_equal(each.predict(X), result.predict(X))
    assert (result.model[-1] if model == "linear" else result.model).coef_.shape == (1, 2)


def test_costs_pick_the_cheapest_cut_and_allow_for_it(tmp_path):
    (X, y), result = churn(), select(costs=(1, 5))
    scores, left = held_out(result, y)

    def cost(cut):
        return np.where(left, 5 * (scores < cut), scores >= cut).mean()

    assert cost(result.threshold.value) == pytest.approx(min(map(cost, scores)))
    assert cost(result.threshold.value) < result.estimate.value < 1.15 * cost(result.threshold.value)
    assert result.baseline.value == pytest.approx(min((~left).mean(), 5 * left.mean()))
    assert (result.metric, result.beats_baseline) == ("cost", True)
    loaded = outsample.load(result.save(tmp_path / "run"))
    assert loaded.score("recall").value == result.threshold.expected_recall.value
    assert outsample.evaluate(loaded, X, y).estimate.value == pytest.approx(
        np.where(y == "left", 5, 1) @ (result.predict(X) != y) / 600
    )
    assert loaded.refit(*churn(seed=1), n_jobs=1).threshold.value != result.threshold.value


def test_a_cut_tuned_on_noise_is_not_believed():
    results = [select(None, *churn(150, seed, signal=0), metric="roc_auc") for seed in range(15)]
    assert np.mean([each.score("balanced_accuracy").value for each in results]) == pytest.approx(0.5, abs=0.04)
    assert np.mean([each.threshold.recall - each.threshold.expected_recall.value for each in results]) > 0.02


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"costs": (1, -5)}, "two positive"),
        ({"costs": 5}, "two positive"),
        ({"threshold": 20}, "from 0 to 1"),
        ({"costs": (1, 5), "interval": "nested"}, "tuned"),
    ],
)
def test_bad_costs(options, words):
    with pytest.raises(InputError, match=words):
        select(**options)
