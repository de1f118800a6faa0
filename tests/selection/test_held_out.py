"""The capacity plot, exceedance, calibration and importance."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse, stats
from scipy.special import logit
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor

import outsample
from outsample import InputError
from outsample.evidence.calibration import logistic_line
from outsample.evidence.clustered import Sample

RNG = np.random.default_rng(0)
X = RNG.normal(size=(300, 3))
Y = X @ [2, 1, 0] + RNG.normal(size=300)
WEIGHTS = RNG.uniform(0.2, 3, size=300)


def select(*arguments, **options):
    return outsample.select(*arguments, **{"n_jobs": 1, "cv": KFold(5)} | options)


def legend(figure):
    return [text.get_text() for text in figure.legends[0].texts]


def test_the_plot_runs_from_simple_to_flexible_and_names_both_faults():
    models = outsample.grid(outsample.NeighborsRegressor(), {"n_neighbors": [1, 200, 8]})
    result = select(models, X, Y)
    axes = result.plot().axes[0]
    assert [label.get_text() for label in axes.get_xticklabels()] == ["200", "8", "1"]
    np.testing.assert_array_equal(axes.lines[1].get_ydata(), result.table["cv"][[1, 2, 0]])
    assert {"underfitting", "overfitting", "chosen"} <= set(legend(axes.figure))


def test_the_plot_has_a_panel_for_each_family_and_skips_failures():
    models = ["linear", "baseline", "ridge", "tree", outsample.NeighborsRegressor(1000)]
    assert len(select(models, X, Y).plot().axes) == 3
    assert legend(select({"$a$": Ridge()}, X, Y).plot())[-1] == "chosen"


def test_exceedance_is_the_weighted_share_of_held_out_errors():
    result = select(Ridge(), X, Y, sample_weight=WEIGHTS)
    errors = np.abs(Y - cross_val_predict(Ridge(), X, Y, cv=KFold(5), params={"sample_weight": WEIGHTS}))
    expected = [np.average(errors > x, weights=WEIGHTS) for x in (-1, 0.5, 2, 99)]
    np.testing.assert_allclose(result.exceedance()([-1, 0.5, 2, 99]), expected)
    assert result.exceedance(2) == pytest.approx(expected[2])
    assert result.exceedance(4, metric="mse") == pytest.approx(expected[2])
    with pytest.raises(InputError, match="number"):
        result.exceedance("mse")


def test_exceedance_of_accuracy_is_the_error_rate():
    result = select(GaussianNB(), X, Y > 0)
    assert result.exceedance(0) == pytest.approx(1 - result.table["cv"][0])


def test_repeats_and_copied_groups_do_not_narrow_the_bands():
    def widths(result):
        band, slope = result.exceedance().interval(1), result.calibration().slope
        return band.high - band.low, slope.high - slope.low

    once = widths(select(Ridge(), X, Y, cv=5))
    np.testing.assert_allclose(widths(select(Ridge(), X, Y, cv=outsample.Folds(5, repeats=4))), once, rtol=0.1)
    copies = select(Ridge(), X.repeat(4, axis=0), Y.repeat(4), groups=np.arange(1200) // 4, cv=5)
    np.testing.assert_allclose(widths(copies), once, rtol=0.1)


def test_regression_calibration_is_the_line_of_truth_on_prediction():
    found, predicted = select(Ridge(300), X, Y).calibration(), cross_val_predict(Ridge(300), X, Y, cv=KFold(5))
    line = stats.linregress(predicted, Y)
    assert (found.slope.value, found.intercept.value) == pytest.approx((line.slope, np.mean(Y - predicted)))
    assert found.slope.se == pytest.approx(line.stderr, rel=0.15)
    assert "too cautious" in found.reading


def test_class_calibration_is_a_logistic_fit_on_the_log_odds():
    model, y = LogisticRegression(C=0.1), Y > 0.5
    odds = logit(cross_val_predict(model, X, y, cv=KFold(5), method="predict_proba")[:, 1:])
    slope = LogisticRegression(C=np.inf, tol=1e-10).fit(odds, y).coef_[0, 0]
    assert select(model, X, y).calibration().slope.value == pytest.approx(slope, rel=1e-4)
    with pytest.raises(InputError, match="probabilities"):
        select(RidgeClassifier(), X, y).calibration()


def test_calibration_intervals_cover_the_truth():
    rng, sample, hits = np.random.default_rng(1), Sample(WEIGHTS, np.arange(300), np.arange(300)), []
    for _ in range(300):
        chances = rng.beta(2, 2, size=300)
        slope, intercept = logistic_line(rng.random(300) < chances, chances, sample, 0.95)
        hits.append((slope.low < 1 < slope.high, intercept.low < 0 < intercept.high))
    np.testing.assert_allclose(np.mean(hits, axis=0), 0.95, atol=0.035)


def test_several_classes_get_a_curve_each_and_every_result_shows():
    result = select("ridge", X, np.array(["$a$", "b", "c"])[np.digitize(Y, [-1, 1])], cv=3)
    assert result.calibration().lines["name"].tolist() == ["the likeliest class", "$a$", "b", "c"]
    for found in (result.calibration(), result.exceedance(), result.importance(), result.importance("permutation")):
        assert json.dumps(found.to_dict(), allow_nan=False)
        assert found.reading.endswith(".")
        found.plot().draw_without_rendering()


def test_separated_classes_and_constant_guesses_have_no_made_up_slope():
    assert np.isnan(select(GaussianNB(), X + 9 * (Y > 0)[:, None], Y > 0).calibration().slope.value)
    assert "intercept" in select("baseline", X, Y > 0).calibration().reading


def test_coefficients_are_the_models_own_ranked_by_spread():
    table = pd.DataFrame(X * [1000, 1, 1], columns=["grams", "b", "c"])
    found = select(LinearRegression(), table, Y).importance().table
    assert found["name"].tolist() == ["grams", "b", "c"]
    np.testing.assert_allclose(found["coefficient"], LinearRegression().fit(table, Y).coef_)


def test_coefficients_name_levels_and_blanks_and_point_to_the_positive_class():
    table = pd.DataFrame({"a": np.where(X[:, 2] > 2, np.nan, X[:, 0]), "kind": np.where(X[:, 1] > 0, "u", "v")})
    found = select("ridge", table, np.where(Y > 1, "ill", "well")).importance().table.set_index("name")
    assert set(found.index) == {"a", "a (blank)", "kind_u", "kind_v"}
    assert found.loc["a", "coefficient"] > 0


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame, pl.DataFrame, sparse.csr_matrix])
def test_permutation_adds_twice_the_columns_variance_to_the_squared_error(form):
    found = select(LinearRegression(), form(X), Y, metric="mse").importance("permutation").table
    np.testing.assert_allclose(found["importance"], 2 * np.array([4, 1, 0]) * X.var(axis=0), rtol=0.2, atol=0.05)


def test_permutation_is_held_out_and_serves_components_and_wide_tables():
    memorised = select(DecisionTreeRegressor(), X, Y, cv="loo").importance().table.set_index("name")
    assert memorised.loc["x2", "low"] < 0 < memorised.loc["x1", "low"]
    wide = np.column_stack([0.1 * RNG.normal(size=(300, 150)), X])
    found = select(make_pipeline(PCA(3), Ridge()), wide, Y).importance()
    assert (found.kind, len(found.table), found.table["name"][0]) == ("permutation", 100, "x150")
    assert [note.code for note in found.notes] == ["importance_shortlist"]
