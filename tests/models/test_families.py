import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
import skops.io
from scipy import sparse
from sklearn.model_selection import KFold, cross_val_predict

import outsample
from outsample.fitting.choice import make_design
from outsample.fitting.study import prepare
from outsample.metrics.baseline import guess
from outsample.models.families import FAMILIES
from outsample.models.family_models import ladder

WORDS = np.array(["the", "parcel", "came", "late", "early", "broken", "fine", "again", "today"])


def messy(n=90, seed=0):
    rng = np.random.default_rng(seed)
    size = rng.normal(size=n)
    table = pd.DataFrame(
        {
            "size": np.where(np.arange(n) % 17 == 0, np.inf, size),
            "count": pd.array([None if at % 11 == 0 else at % 5 for at in range(n)], dtype="Int64"),
            "flag": pd.array([None if at % 13 == 0 else at % 2 == 0 for at in range(n)], dtype="boolean"),
            "colour": rng.choice(np.array(["red", "green", "blue", None]), n),
            "grade": pd.Categorical(rng.integers(1, 4, n)),
            "born": pd.Timestamp("1990-01-01", tz="UTC") + pd.to_timedelta(rng.integers(0, 9000, n), unit="D"),
            "wait": pd.to_timedelta(rng.integers(0, 50, n), unit="h"),
            "remark": [" ".join(rng.choice(WORDS, 5)) for _ in range(n)],
            "empty": np.nan,
        }
    )
    return table, 3 * size + 4 * (table["colour"] == "red").to_numpy() + rng.normal(size=n) / 2


def codes(result):
    return [note.code for note in result.notes]


def quick(models, X, y, **options):
    return outsample.select(models, X, y, **{"cv": 2, "n_jobs": 1} | options)


@pytest.mark.parametrize("task", ["regression", "classification"])
@pytest.mark.parametrize("family", [name for name in FAMILIES if name != "baseline"])
def test_every_family_learns_from_a_messy_table(family, task):
    X, y = messy()
    y = y if task == "regression" else np.where(y > 1, "high", "low")
    if family == "poisson":
        task, y = "regression", np.exp(messy()[1] / 8)
    result = quick(family, X, y)
    assert not result.predictions.errors
    assert not result.predictions.notes
    assert result.best.startswith(family)
    assert result.estimate.value < result.baseline.value if task == "regression" else result.estimate.value > 0.6


def test_preparation_is_fitted_inside_each_split():
    X, y = messy()
    folds = KFold(3, shuffle=True, random_state=0)
    result = quick("linear", X, y, cv=folds)
    refitted = cross_val_predict(result.model, X, y, cv=folds)
    np.testing.assert_allclose(result.predictions.values[0], refitted[result.predictions.rows], atol=1e-6)


@pytest.mark.parametrize("family", ["ridge", "lasso", "knn"])
def test_a_clean_table_takes_a_shortcut_to_the_same_scores(family):
    X, y = messy()
    X = np.column_stack([y + np.sin(np.arange(90)), np.cos(np.arange(90))])
    fast, slow = quick(family, X, y), quick(family, X, y, shortcuts=False)
    assert not any(route.startswith("refit") for route in fast.predictions.routes)
    np.testing.assert_allclose(fast.predictions.values, slow.predictions.values, atol=1e-6)


def test_containers_agree():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 3)) * (rng.random((60, 3)) < 0.8)
    y = X @ [1, 2, 3] + rng.normal(size=60)
    frame = pd.DataFrame(X, columns=list("abc"))
    expected = quick("ridge", X, y).predict(X)
    for same in (frame, pl.from_pandas(frame), sparse.csr_matrix(X), X.tolist(), X.astype(object)):
        np.testing.assert_allclose(quick("ridge", same, y).predict(same), expected)


def test_polars_with_text_and_dates_agrees_with_pandas():
    X, y = messy()
    X = X.drop(columns="grade")
    np.testing.assert_allclose(
        quick("ridge", pl.from_pandas(X), y).predict(pl.from_pandas(X)), quick("ridge", X, y).predict(X)
    )


def test_a_wide_sparse_matrix_stays_sparse_and_suits_every_family():
    X = sparse.random_array((60, 1500), density=0.02, rng=0, format="csr")
    result = quick(["ridge", "knn", "tree", "boosting"], X, np.arange(60) % 2)
    assert not result.predictions.errors
    assert sparse.issparse(result.model[0].transform(X))


def test_new_rows_may_have_blanks_and_unseen_values():
    train = pd.DataFrame({"x": np.sin(np.arange(40)), "kind": ["a", "b"] * 20, "day": datetime.date(2020, 1, 1)})
    train.loc[::3, "day"] = datetime.date(2021, 5, 1)
    result = quick("linear", train, 2 * train["x"] + (train["kind"] == "a"))
    new = pd.DataFrame({"day": ["2020-01-01", None, None], "kind": ["a", "z", None], "x": [1.0, 1.0, np.nan]})
    np.testing.assert_allclose(result.predict(new), [3, 2.5, 2 * train["x"].mean() + 0.5], atol=1e-6)
    with pytest.raises(outsample.InputError, match="column `x`, `tall` is no number"):
        result.predict(new.assign(x=["1", "tall", None]))


def test_a_code_is_the_same_however_it_was_read():
    train = pd.DataFrame({"zone": ["1", "2", "x"] * 10})
    result = quick("linear", train, [5.0, 7.0, 20.0] * 10)
    np.testing.assert_allclose(result.predict(pd.DataFrame({"zone": [1.0, 2.0]})), [5, 7])


def test_numbers_written_as_text_are_numbers():
    x = np.round(np.linspace(1, 9, 60) ** 2, 2)
    result = quick("linear", pd.DataFrame({"power": ["?", *map(str, x[1:])], "other": np.sin(x)}), 2 * x)
    assert result.predict(pd.DataFrame({"power": [10.5], "other": [0]})) == pytest.approx(21)


def test_left_out_columns_are_unused():
    X, y = messy()
    result = quick("ridge", X.assign(id=np.arange(90)), y)
    np.testing.assert_array_equal(result.model.predict(X.assign(id=-1)), result.model.predict(X.drop(columns="empty")))


def test_many_categories_and_free_text_stay_narrow():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"town": rng.integers(0, 900, 4000), "words": rng.integers(0, 9000, (4000, 6)).tolist()})
    X = pd.DataFrame({"town": "t" + X["town"].astype(str), "words": [" ".join(map(str, row)) for row in X["words"]]})
    study = prepare("linear", X, rng.normal(size=4000))
    assert study.candidates[0].build()[:-1].fit_transform(X).shape[1] == 100 + 300
    assert {"many_categories", "free_text"} <= set(codes(study))


def test_blanks_are_counted():
    X = pd.DataFrame({"a": [1, np.nan, 3, np.inf, 5, 6], "b": ["u", "v", None, "u", "v", "u"]})
    assert "Filled 3 blanks." in map(str, prepare("ridge", X, np.arange(6) / 2).notes)


def test_the_baseline_family_scores_a_half_under_leave_one_out():
    X = np.random.default_rng(0).normal(size=(20, 2))
    assert quick("baseline", X, ["a", "b"] * 10, cv="loo").table["cv"][0] == 0.5


@pytest.mark.parametrize("timed", [False, True])
@pytest.mark.parametrize("metric", ["accuracy", "f1", "log_loss", "rmse", "mae"])
def test_the_baseline_family_is_the_guess_that_results_are_compared_with(metric, timed):
    rng = np.random.default_rng(1)
    y = rng.lognormal(size=45) if metric in ("rmse", "mae") else rng.random(45) < 0.3
    study = prepare("baseline", rng.normal(size=(45, 2)), y, metric=metric, time=np.arange(45) if timed else None)
    splits = make_design(study, 3).splits
    ours, theirs = study.predict(splits, keep_scores=True), guess(study.data, splits, study.metric)
    np.testing.assert_allclose(ours.values, theirs.values)
    if theirs.scores is not None:
        np.testing.assert_allclose(ours.scores, theirs.scores)


def test_no_family_splits_its_rows():
    X = np.random.default_rng(0).normal(size=(12_000, 2))
    assert "inner_splits" not in codes(prepare("auto", X, X[:, 0], groups=np.arange(12_000) // 4))


def test_an_unknown_family_is_named_with_the_choices():
    with pytest.raises(outsample.InputError, match=r"`forrest`.*Did you mean `forest`"):
        quick("forrest", np.eye(4), [1.0, 2, 3, 5])


def test_a_table_of_only_identifiers_is_refused():
    with pytest.raises(outsample.InputError, match="No column is left"):
        quick("auto", pd.DataFrame({"id": range(30), "one": 1}), np.sin(np.arange(30)))


def test_every_model_of_auto_survives_skops():
    X, y = messy()
    study = prepare("auto", X, np.exp(y / 2))
    for candidate in {candidate.family: candidate for candidate in reversed(study.candidates)}.values():
        model = candidate.fit(X, study.data.target.labels)
        saved = skops.io.dumps(model)
        loaded = skops.io.loads(saved, trusted=skops.io.get_untrusted_types(data=saved))
        np.testing.assert_array_equal(loaded.predict(X), model.predict(X))


def test_a_ladder_has_round_numbers_within_its_ends():
    assert ladder(0.02, 12) == [0.03, 0.1, 0.3, 1, 3, 10]
