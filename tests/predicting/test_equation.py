import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.special import expit, softmax
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression, PoissonRegressor, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    MinMaxScaler,
    Normalizer,
    PolynomialFeatures,
    PowerTransformer,
    QuantileTransformer,
    StandardScaler,
)

import outsample
from outsample import InputError

rng = np.random.default_rng(0)
FLATS = pd.DataFrame(
    {"area": rng.uniform(30, 120, 200), "age": rng.normal(2000, 9, 200), "floor": rng.choice(list("abc"), 200)}
)
RENT = 12 * FLATS["area"] + 150 * (FLATS["floor"] == "b") + rng.normal(0, 200, 200)
NUMBERS = FLATS[["area", "age"]]


def select(*arguments, **options):
    return outsample.select(*arguments, cv=3, n_jobs=1, **options)


def by_hand(table, rows=FLATS):
    terms = pd.get_dummies(rows).assign(intercept=1.0).astype(float)
    terms = terms.assign(
        **{"area^2": rows["area"] ** 2, "age^2": rows["age"] ** 2, "area age": rows["area"] * rows["age"]}
    )
    return terms[table["name"]].to_numpy() @ table["coefficient"].to_numpy()


@pytest.mark.parametrize("groups", [None, np.arange(200) // 4])
def test_least_squares_agrees_with_statsmodels(groups):
    table = select("linear", FLATS, RENT, groups=groups).equation().table.set_index("name")
    options = {} if groups is None else {"cov_type": "cluster", "cov_kwds": {"groups": groups}, "use_t": True}
    fit = smf.ols("rent ~ floor + area + age", FLATS.assign(rent=RENT)).fit(**options)
    rows = table.loc[["intercept", "floor_b", "floor_c", "area", "age"]]
    np.testing.assert_allclose(rows["coefficient"], fit.params, rtol=1e-6)
    np.testing.assert_allclose(rows[["low", "high"]], fit.conf_int(), rtol=1e-5)
    assert (table.index[0], table.loc["floor_a", "coefficient"]) == ("intercept", 0)


@pytest.mark.parametrize(
    ("model", "X"),
    [
        ("ridge", FLATS),
        ("lasso", FLATS),
        (make_pipeline(MinMaxScaler(), Ridge()), NUMBERS),
        (make_pipeline(StandardScaler(), PCA(1), LinearRegression()), NUMBERS),
        (make_pipeline(StandardScaler(), PolynomialFeatures(2, include_bias=False), Ridge()), NUMBERS),
    ],
)
def test_a_penalised_or_mixed_model_is_exact_and_has_no_intervals(model, X):
    result = select(model, X, RENT)
    table = result.equation().table
    np.testing.assert_allclose(by_hand(table), result.predict(X), rtol=1e-6)
    assert table["low"].isna().all()


@pytest.mark.parametrize("cut", [700, 1200])
def test_classes_get_odds_ratios_for_the_positive_one(cut, tmp_path):
    result = select("linear", FLATS, np.where(cut < RENT, "dear", "cheap"))
    found = outsample.load(result.save(tmp_path / "run")).equation()
    chance = result.predict_proba(FLATS)[:, list(result.classes).index(found.outcome)]
    np.testing.assert_allclose(expit(by_hand(found.table)), chance, atol=1e-6)
    np.testing.assert_allclose(np.log(found.table["odds_ratio"][1:]), found.table["coefficient"][1:], atol=1e-12)
    assert found.outcome == ("cheap" if cut == 700 else "dear")
    assert found.plot().axes


@pytest.mark.parametrize("step", [PowerTransformer(), QuantileTransformer(n_quantiles=20), Normalizer()])
def test_a_column_that_was_reshaped_does_not_pass_for_itself(step):
    found = select(make_pipeline(step, Ridge()), NUMBERS, RENT).equation()
    assert found.table["name"].tolist() == ["intercept", "area (transformed)", "age (transformed)"]
    assert "not in its own units" in found.notes[-1].message


def test_three_classes_are_set_against_the_first():
    band = np.digitize(RENT, [700, 1200])
    result = select("linear", NUMBERS, band, task="classification")
    table, fit = result.equation().table, smf.mnlogit("band ~ area + age", NUMBERS.assign(band=band)).fit(disp=0)
    sums = np.column_stack([np.zeros(200), *(by_hand(rows) for _, rows in table.groupby("class"))])
    np.testing.assert_allclose(softmax(sums, axis=1), result.predict_proba(NUMBERS), atol=1e-6)
    np.testing.assert_allclose(table["high"] - table["coefficient"], 1.96 * fit.bse.T.to_numpy().ravel(), rtol=0.01)


def test_counts_blanks_and_models_with_no_equation():
    counts = select(make_pipeline(StandardScaler(), PoissonRegressor(alpha=0)), NUMBERS, np.round(RENT / 30))
    np.testing.assert_allclose(np.exp(by_hand(counts.equation().table)), counts.predict(NUMBERS), rtol=1e-6)
    holed = NUMBERS.assign(area=NUMBERS["area"].mask(FLATS.index < 9))
    assert f"{holed['area'].mean():.6g} for `area`" in str(select("linear", holed, RENT).equation())
    with pytest.raises(InputError, match="no equation"):
        select("tree", FLATS, RENT).equation()


@pytest.mark.parametrize("model", ["linear", "knn", "tree"])
def test_the_verdict_names_what_the_model_leans_on(model):
    assert "It leans most on `area`" in select(model, FLATS, RENT).reading
