"""Sweeps behind imputers and one-hot encoders, and work kept between jobs, against plain refitting."""

from unittest import mock

import numpy as np
import pandas as pd
import pytest
from shortcuts.conformance import SPLITS
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Lasso, LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from outsample import NeighborsClassifier, NeighborsRegressor, grid
from outsample.core.splits import from_fold_labels, listed
from outsample.fitting.study import prepare
from outsample.models.nearest.search import Search


def mixed_table(rng, n, classify, awkward=True):
    """Numbers and categories; if `awkward`, with some of ties, copies, an offset, blanks and rare values."""

    def happens():
        return awkward and rng.random() < 0.35

    numbers = rng.normal(size=(n, 3)) * [0.5, 2, 30] + 1e4 * happens()
    table = pd.DataFrame(numbers.round(0 if happens() else 9), columns=list("abc"))
    if happens():
        table["c"] = (np.arange(n) < 3) * 1.0
    for name in "ab":
        if happens():
            table.loc[rng.choice(n, rng.choice([1, 3, n // 4]), replace=False), name] = np.nan
    table["kind"] = rng.choice(["x", "y", "z"], n)
    table["place"] = np.minimum(rng.geometric(0.4, n), 99 if happens() else 2).astype(str)
    if happens():
        table = table.iloc[rng.integers(n, size=n)].reset_index(drop=True)
    return table, rng.permutation(n) % 3 if classify else rng.normal(size=n) + (table["kind"] == "x")


def own_pipeline(model, indicator=True, **encoding):
    numbers = make_pipeline(SimpleImputer(add_indicator=indicator), StandardScaler())
    levels = OneHotEncoder(**{"handle_unknown": "ignore"} | encoding)
    return make_pipeline(ColumnTransformer([("l", levels, ["kind", "place"]), ("n", numbers, ["a", "b", "c"])]), model)


def five_folds(n, rng):
    return from_fold_labels(rng.permutation(n)[None] % 5)


def check(models, table, y, splits, tolerance=1e-8):
    """Assert that the shortcuts give what refitting gives, and return how many encoders they fitted."""
    slow = prepare(models, table, y, groups=False, n_jobs=1, shortcuts=False).predict(splits, keep_scores=True)
    study = prepare(models, table, y, groups=False, n_jobs=1)
    with mock.patch.object(OneHotEncoder, "fit", autospec=True, side_effect=OneHotEncoder.fit) as fit:
        fast = study.predict(splits, keep_scores=True)
    assert fast.errors == slow.errors
    np.testing.assert_allclose(fast.values, slow.values, tolerance, tolerance)
    if slow.scores is not None:
        np.testing.assert_allclose(fast.scores, slow.scores, tolerance, tolerance)
    return fit.call_count


def check_neighbours(seed):
    rng = np.random.default_rng(seed)
    kind = (NeighborsClassifier, NeighborsRegressor, KNeighborsClassifier, KNeighborsRegressor)[seed % 4]
    n = int(rng.choice([40, 200, 600]))
    table, y = mixed_table(rng, n, classify=seed % 2 == 0)
    encoding = {"handle_unknown": "infrequent_if_exist", "min_frequency": 2} if rng.random() < 0.5 else {}
    pipeline = own_pipeline(kind(weights="distance" if rng.random() < 0.2 else "uniform"), seed % 7 > 0, **encoding)
    if seed % 5 == 0:
        table = table[["a", "b", "c"]]
        pipeline = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler(), pipeline[-1])
    models = grid(pipeline, {f"{pipeline.steps[-1][0]}__n_neighbors": [1, int(rng.integers(2, 13))]})
    splits = (SPLITS["bootstrap"], SPLITS["bootstrap"], SPLITS["subsets"], five_folds)[rng.integers(4)](n, rng)
    check(models, table, y, splits)


@pytest.mark.parametrize("seed", range(16))
def test_neighbours_equal_refitting_on_awkward_tables(seed):
    check_neighbours(seed)


@pytest.mark.parametrize("awkward", [False, True])
@pytest.mark.parametrize(
    ("model", "values", "splits"),
    [
        (Ridge(), {"alpha": [30]}, SPLITS["leave-one-out"]),
        (Ridge(fit_intercept=False), {"alpha": [0.1, 30]}, SPLITS["bootstrap"]),
        (Lasso(), {"alpha": [0.01, 0.1]}, five_folds),
        (LogisticRegression(), {"C": [0.1, 1]}, five_folds),
        (NeighborsRegressor(), {"n_neighbors": [1, 5]}, SPLITS["bootstrap"]),
    ],
)
def test_one_encoding_serves_every_split(model, values, splits, awkward):
    rng = np.random.default_rng(3)
    table, y = mixed_table(rng, 30, "C" in values, awkward)
    pipeline = own_pipeline(model)
    models = grid(pipeline, {f"{pipeline.steps[-1][0]}__{name}": each for name, each in values.items()})
    fits = check(models, table, y, splits(30, rng), 1e-6)
    assert awkward or fits == 1


@pytest.mark.parametrize("model", [Ridge(), LogisticRegression()])
@pytest.mark.parametrize("columns", [3, 50])
def test_one_encoding_serves_splits_with_blanks_or_few_rows(model, columns):
    rng = np.random.default_rng(4)
    table, y = mixed_table(rng, 45, type(model) is LogisticRegression, awkward=False)
    table.loc[::4, "a"] = np.nan
    table = table.join(pd.DataFrame(rng.normal(size=(45, columns - 3))).add_prefix("x"))
    pipeline = own_pipeline(model)
    pipeline[0].transformers[1][2].extend(table.filter(like="x"))
    assert check(pipeline, table, y, five_folds(45, rng), 1e-6) == 1


def test_an_unseen_level_fails_as_in_refitting():
    rng = np.random.default_rng(0)
    table, y = mixed_table(rng, 40, False, awkward=False)
    table.loc[5, "kind"] = "once"
    for model in (NeighborsRegressor(), Ridge()):
        check(own_pipeline(model, handle_unknown="error"), table, y, five_folds(40, rng))


def test_the_families_equal_refitting():
    rng = np.random.default_rng(0)
    table, y = mixed_table(rng, 15, False, awkward=False)
    table = pd.concat([table] * 4, ignore_index=True)  # copies keep every sample's range the same
    assert check(["linear", "knn"], table, np.tile(y, 4) + rng.normal(size=60), five_folds(60, rng)) == 1


@pytest.mark.parametrize("classify", [False, True])
@pytest.mark.parametrize("supervised", [False, True])
def test_jobs_share_searches_but_nothing_that_saw_a_target(classify, supervised):
    rng = np.random.default_rng(1)
    table, y = mixed_table(rng, 700, classify, awkward=False)
    model = NeighborsClassifier(9) if classify else NeighborsRegressor(9)
    pipeline = make_pipeline(SelectKBest(k=1), model) if supervised else own_pipeline(model)
    table = table[["a", "b", "c"]] if supervised else table
    splits = from_fold_labels(np.arange(700)[None] % 2)
    fast = prepare(pipeline, table, y, groups=False, n_jobs=1).remembering()
    slow = prepare(pipeline, table, y, groups=False, n_jobs=1, shortcuts=False)
    first, second = rng.permuted(np.tile(fast.data.target.values, (2, 1 if supervised else 8, 1)), axis=2)
    fast.predict(splits, targets=first)
    with mock.patch.object(Search, "nearest", autospec=True, side_effect=Search.nearest) as search:
        found = fast.predict(splits, targets=second)
    assert search.called == supervised
    np.testing.assert_allclose(found.values, slow.predict(splits, targets=second).values)


def test_a_wide_tables_samples_are_ranked_from_whole_lists():
    rng = np.random.default_rng(5)
    X, y = rng.normal(size=(60, 200)), rng.normal(size=60)
    check(make_pipeline(StandardScaler(), NeighborsRegressor(9)), X, y, SPLITS["bootstrap"](60, rng))


def test_lists_of_earlier_samples_serve_later_ones():
    rng = np.random.default_rng(2)
    table, y = mixed_table(rng, 400, False, awkward=False)
    fast = prepare(own_pipeline(NeighborsRegressor()), table, y, n_jobs=1).remembering()
    slow = prepare(own_pipeline(NeighborsRegressor()), table, y, n_jobs=1, shortcuts=False)
    for size in (400, 300):
        splits = listed(400, list(rng.integers(400, size=(5, size))), [np.arange(400)] * 5)
        np.testing.assert_allclose(fast.predict(splits).values, slow.predict(splits).values)
