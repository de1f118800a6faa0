import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression

import outsample
from outsample import InputError, bias_variance
from outsample.datasets import Mangoes, mangoes
from outsample.studies.bias_variance.decomposition import ZeroOneTerms

TERMS = ["noise", "bias2", "variance"]
ONE_NEIGHBOUR = outsample.NeighborsClassifier(n_neighbors=1)


class Plane:
    """Five standard normal features, of which the first counts twice, and noise of variance 1."""

    def sample(self, n, rng):
        X = rng.normal(size=(n, 5))
        return X, self.truth(X) + rng.normal(size=n)

    def truth(self, X):
        return 2 * X[:, 0]


class NamedMangoes:
    def sample(self, n, rng):
        X, y = Mangoes().sample(n, rng)
        return pd.DataFrame(X, columns=["colour", "firmness"]), np.array(["green", "ripe"])[y]

    def truth(self, X):
        return np.array(["green", "ripe"])[Mangoes().truth(X)]


def test_squared_terms_match_theory_and_add_up():
    result = bias_variance([LinearRegression(), DummyRegressor()], simulator=Plane(), n=40, resamples=300, n_jobs=1)
    least_squares, mean = result.table[TERMS].to_numpy()
    assert least_squares == pytest.approx([1, 0, (1 + 1 / 40) * (1 + 5 / 33) - 1], rel=0.1, abs=0.003)
    assert mean == pytest.approx([1, 4, 5 / 40], rel=0.15)
    assert result.table["total"].tolist() == pytest.approx(result.true_errors.mean(axis=1))
    # The mean's excess error is its variance times a chi-squared with one degree of freedom.
    assert result.table["spread"][1] == pytest.approx(2**0.5 * 5 / 40, rel=0.25)
    assert result.best == "LinearRegression"


def test_one_neighbour_nears_its_limit_with_variance_alone():
    result = bias_variance(ONE_NEIGHBOUR, simulator=Mangoes(0.2), n=2000, resamples=30, test_size=5000, n_jobs=1)
    assert result.table[TERMS].iloc[0].tolist() == pytest.approx([0.2, 0, 2 * 0.2 * 0.8 - 0.2], abs=0.015)
    assert result.table["total"][0] == pytest.approx(result.true_errors.mean())


def test_variance_is_negative_where_the_main_prediction_is_wrong():
    def terms(predicted):
        tally = ZeroOneTerms(1, *np.zeros((2, len(predicted)), dtype=int))
        tally.add(np.transpose(predicted)[None], np.ones((4, len(predicted)), dtype=bool))
        return [float(values[0]) for values in tally.terms().values()]

    assert terms([[0, 0, 0, 1], [1, 1, 1, 0]]) == [0, 0.5, 0, 0.5]
    assert terms([[1, 1, 1, 0]]) == [0, 1, -0.25, 0.75]


def test_frames_text_labels_batches_and_shortcuts_change_nothing(monkeypatch):
    options = {"n": 50, "resamples": 8, "test_size": 200, "n_jobs": 1}
    expected = bias_variance(ONE_NEIGHBOUR, simulator=Mangoes(), **options).table
    monkeypatch.setattr("outsample.studies.batches.BATCH_CELLS", 4000)
    found = bias_variance(ONE_NEIGHBOUR, simulator=NamedMangoes(), shortcuts=False, **options).table
    pd.testing.assert_frame_equal(found, expected)


@pytest.mark.parametrize("metric", ["mse", "error_rate"])
def test_on_real_data_the_total_is_the_leave_one_out_bootstrap(metric):
    rng = np.random.default_rng(0)
    model, (X, y) = (LinearRegression(), Plane().sample(80, rng)) if metric == "mse" else (ONE_NEIGHBOUR, mangoes(80))
    options = {"groups": np.arange(80) // 2, "sample_weight": rng.uniform(1, 2, 80), "metric": metric, "n_jobs": 1}
    result = bias_variance(model, X, y, **options)
    row = result.table.iloc[0]
    assert row["total"] == pytest.approx(outsample.bootstrap_error(model, X, y, **options).table["leave_one_out"][0])
    assert row["total"] == pytest.approx(row["bias2"] + row["variance"])
    assert np.isnan(row["noise"])
    assert "noise_in_bias" in [note.code for note in result.notes]


def test_on_real_data_the_variance_of_a_mean_matches_theory():
    X, y = Plane().sample(100, np.random.default_rng(0))
    variance = bias_variance(DummyRegressor(), X, y, resamples=400, n_jobs=1).table["variance"][0]
    assert variance == pytest.approx(y.var() / 100, rel=0.2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either"),
        ({"simulator": Mangoes(), "X": [1], "y": [1]}, "either"),
        ({"simulator": Mangoes}, "`simulator` must be an object"),
        ({"simulator": Mangoes(), "groups": [1]}, "`groups`"),
        ({"simulator": Mangoes(), "metric": "roc_auc"}, "no bias and variance"),
        ({"simulator": Mangoes(), "resamples": 1}, "`resamples`"),
        ({"X": np.arange(8), "y": np.arange(8) % 2, "time": np.arange(8)}, "`time`"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        bias_variance(ONE_NEIGHBOUR, **options)
