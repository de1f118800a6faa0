import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.metrics import root_mean_squared_error

import outsample
from outsample import InputError


def sites(n=400, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"x": rng.normal(size=n), "hospital": np.array(list("ABCD"))[np.arange(n) % 4]})
    return table.assign(y=table["x"] + np.where(table["hospital"] == "C", 3, 1) * rng.normal(size=n))


def test_each_subgroup_has_its_own_score_and_only_the_bad_one_is_worse():
    table = sites()
    found = outsample.compare({"m": table["x"]}, table["y"]).by(table["hospital"])
    assert list(found.table) == ["name", "rows", "value", "low", "high", "worse"]
    expected = [root_mean_squared_error(rows["y"], rows["x"]) for _, rows in table.groupby("hospital")]
    np.testing.assert_allclose(found.table["value"], expected)
    assert found.table["worse"].tolist() == [False, False, True, False]
    assert "`C`" in found.reading
    assert found.plot().axes


def test_alike_subgroups_raise_few_alarms():
    rng = np.random.default_rng(0)
    results = [outsample.compare({"m": rng.random(240) < 0.8}, np.arange(240) > 3) for _ in range(40)]
    assert sum(each.by(np.arange(240) % 8, "accuracy").table["worse"].any() for each in results) <= 3


def test_few_groups_are_scored_by_name_and_kept_with_the_run(tmp_path):
    result = outsample.select("linear", sites(), "y", groups="hospital", by="x", n_jobs=1)
    loaded = outsample.load(result.save(tmp_path / "run", report=True))
    for each in (result, loaded):
        hospitals = each.by("Hospital").table
        assert hospitals["name"].tolist() == list("ABCD")
        assert np.isfinite(hospitals["high"]).all()
        assert "by hospital" in str(each)
        assert each.by("x").table["rows"].tolist() == [100] * 4
    assert "clearly worse for <code>C</code>" in (tmp_path / "run" / "report.html").read_text()
    assert loaded.by(np.arange(400) < 100).table["rows"].tolist() == [300, 100]
    with pytest.raises(InputError, match="not given as `by`"):
        loaded.by("y")


def test_blanks_and_subgroups_of_one_class():
    y, scores = np.arange(60) % 2, np.linspace(0, 1, 60)
    labels = np.where(np.arange(60) < 20, None, np.where((y == 1) & (scores > 0.6), "only", "mixed"))
    found = outsample.compare({"m": scores}, y, "roc_auc").by(labels)
    assert found.table["name"].tolist() == ["mixed", "only", "(blank)"]
    assert found.table["value"].isna().tolist() == [False, True, False]
    assert not found.table["worse"][1]


@pytest.mark.parametrize("metric", ["roc_auc", "r2"])
def test_a_model_that_tells_sites_apart_is_not_worse_in_each_of_them(metric):
    rng = np.random.default_rng(0)
    site, signal = np.arange(3000) % 4, rng.normal(size=3000)
    predicted, noise = signal + 1.5 * (site - 1.5), rng.logistic(size=3000)
    for spoilt in (False, True):
        y = predicted + noise - spoilt * (site == 1) * signal
        found = outsample.compare({"m": predicted}, y > 0 if metric == "roc_auc" else y, metric).by(site)
        assert found.table["worse"].tolist() == [False, spoilt, False, False]


@pytest.mark.parametrize(
    ("values", "names"),
    [
        (np.arange(400) % 25, list(range(25))),
        (pd.Series(np.arange(400) % 200, name="site_id"), list(range(200))),
        (pd.Series(np.arange(400) % 40, name="age"), ["0 to 9", "10 to 19", "20 to 29", "30 to 39"]),
        (np.maximum(np.arange(400) - 349, 0) / 2, ["0", "0.5 to 25"]),
        (pd.Categorical(["low", "high"] * 200, ["low", "high"]), ["low", "high"]),
        (pd.array([1, None] * 200), [1, "(blank)"]),
        (["a", " ", None, "a"] * 100, ["a", "(blank)"]),
    ],
)
def test_what_the_subgroups_are(values, names):
    table = sites()
    found = outsample.compare({"m": table["x"]}, table["y"]).by(values)
    assert found.table["name"].tolist() == names
    assert bool(found.notes) == (" to " in str(names[-1]))


def test_few_groups_are_scored_by_name_for_given_models_too():
    table = sites().rename(index=lambda row: row + 1000)
    model, groups = LinearRegression().fit(table[["x"]], table["y"]), table["hospital"][::-1]
    for result in (
        outsample.evaluate(model, table, "y", groups=groups),
        outsample.compare(table[["x"]], table["y"], groups=groups),
    ):
        assert "clearly worse for `C`" in result.reading
