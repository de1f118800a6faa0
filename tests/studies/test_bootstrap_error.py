from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeCV
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

import outsample
from outsample import InputError, bootstrap_error
from outsample.datasets import mangoes

R_NAMES = {
    "train": "train",
    "naive": "naive",
    "leave_one_out": "loo_boot",
    "no_information": "gamma",
    "e632": "e632",
    "e632_plus": "e632plus",
}


def row(*args, **kwargs):
    return bootstrap_error(*args, n_jobs=1, **kwargs).table.iloc[0]


def line(n, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 3))
    return X, X[:, 0] + rng.normal(size=n)


class MassLda(ClassifierMixin, BaseEstimator):
    """Linear discriminants with R's pooled covariance, which divides by n - 2."""

    def fit(self, X, y):
        X, self.classes_ = np.asarray(X), np.array([0, 1])
        means = np.array([X[y == code].mean(axis=0) for code in (0, 1)])
        within = X - means[y]
        self.coef_ = np.linalg.solve(within.T @ within / (len(y) - 2), means[1] - means[0])
        self.intercept_ = np.log(y.mean() / (1 - y.mean())) - means.mean(axis=0) @ self.coef_
        return self

    def predict(self, X):
        return (np.asarray(X) @ self.coef_ + self.intercept_ > 0).astype(int)


@pytest.mark.parametrize("entry", ["ols", "1nn", "lda", "1nn_no_signal"])
def test_matches_r_on_prostate(entry, reference, data_file):
    prostate, expected = pd.read_csv(data_file("prostate.csv")), reference[f"prostate_boot_{entry}"]
    three = prostate[["lcavol", "lweight", "lpsa"]]
    model, X, y = {
        "ols": (LinearRegression(), prostate.iloc[:, :8], prostate["lpsa"]),
        "1nn": (KNeighborsClassifier(1), three, prostate["svi"]),
        "lda": (MassLda(), three, prostate["svi"]),
        "1nn_no_signal": (KNeighborsClassifier(1), three, np.arange(97) % 2),
    }[entry]
    samples = reference["resamples"]["prostate_boot50"]
    found = row(model, X, y, resamples=samples, metric="mse" if entry == "ols" else "error_rate")
    assert found[list(R_NAMES)].tolist() == pytest.approx([expected[name] for name in R_NAMES.values()], rel=1e-8)
    if entry == "ols":
        assert found["optimism_corrected"] - found["train"] == pytest.approx(expected["bootpred_optimism"], rel=1e-8)


@pytest.mark.parametrize("metric", ["error_rate", "accuracy"])
def test_all_256_samples_of_four_rows(metric):
    samples = list(product(range(4), repeat=4))
    found = row(KNeighborsClassifier(1), [[0], [1], [3], [7]], [0, 0, 1, 1], resamples=samples, metric=metric)
    errors = np.array([0, 1 / 8, 32 / 81, 0.5, 0.249679, 0.352040, 1 / 8])
    expected = errors if metric == "error_rate" else 1 - errors
    assert found[[*R_NAMES, "optimism_corrected"]].tolist() == pytest.approx(expected, abs=1e-6)


ROW_LOSSES = {
    "mse": (lambda y, f: (y - f) ** 2, lambda loss, y, w: loss),
    "rmse": (lambda y, f: (y - f) ** 2, lambda loss, y, w: np.sqrt(loss)),
    "r2": (lambda y, f: (y - f) ** 2, lambda loss, y, w: 1 - loss / np.cov(y, aweights=w, ddof=0)),
    "mae": (lambda y, f: abs(y - f), lambda loss, y, w: loss),
    "own": (lambda y, f: np.maximum(y - f, 0), lambda loss, y, w: loss),
    "brier": (lambda y, f: (y - f) ** 2, lambda loss, y, w: loss),
    "log_loss": (lambda y, f: -np.log(np.where(y, f, 1 - f)), lambda loss, y, w: loss),
}


@pytest.mark.parametrize("name", ROW_LOSSES)
def test_weighted_row_losses_match_a_refit_loop(name, monkeypatch):
    monkeypatch.setattr("outsample.studies.batches.BATCH_CELLS", 1000)
    rng, (loss, finish), classes = np.random.default_rng(1), ROW_LOSSES[name], name in ("brier", "log_loss")
    X, y = mangoes(40) if classes else line(40)
    model, w, samples = (
        GaussianNB() if classes else LinearRegression(),
        rng.uniform(1, 3, 40),
        rng.integers(40, size=(25, 40)),
    )

    def fitted(rows):
        fit = clone(model).fit(X[rows], y[rows], sample_weight=w[rows])
        return fit.predict_proba(X)[:, 1] if classes else fit.predict(X)

    losses, full = np.array([loss(y, fitted(rows)) for rows in samples]), fitted(np.arange(40))
    omitted = np.array([~np.isin(np.arange(40), rows) for rows in samples])
    own = np.mean([np.average(each[rows], weights=w[rows]) for each, rows in zip(losses, samples, strict=True)])
    train, naive = np.average(loss(y, full), weights=w), np.average(losses.mean(axis=0), weights=w)
    expected = {
        "train": train,
        "naive": naive,
        "leave_one_out": np.average((losses * omitted).sum(axis=0) / omitted.sum(axis=0), weights=w),
        "no_information": np.average(loss(y[:, None], full), weights=np.outer(w, w)),
        "optimism_corrected": train + naive - own,
    }
    metric = outsample.Metric("own", loss=loss) if name == "own" else name
    found = row(model, X, y, resamples=samples, sample_weight=w, metric=metric)
    assert found[list(expected)].tolist() == pytest.approx([finish(value, y, w) for value in expected.values()])


@pytest.mark.parametrize("name", ["roc_auc", "average_precision", "f1", "balanced_accuracy", "matthews_corrcoef"])
def test_metrics_with_no_row_loss_match_scikit_learn(name):
    X, y = mangoes(60, rng=2)
    samples, scorer = np.random.default_rng(0).integers(60, size=(8, 60)), metrics.get_scorer(name)
    fits = [(GaussianNB().fit(X[rows], y[rows]), rows, np.setdiff1d(np.arange(60), rows)) for rows in samples]
    naive, own, rest = np.mean(
        [[scorer(fit, X[at], y[at]) for at in (np.arange(60), *parts)] for fit, *parts in fits], 0
    )
    found = row(GaussianNB(), X, y, resamples=samples, metric=name, positive=1)
    assert [found["naive"], found["leave_one_out"]] == pytest.approx([naive, rest])
    assert found["optimism_corrected"] == pytest.approx(found["train"] + naive - own)
    p, q = y.mean(), GaussianNB().fit(X, y).predict(X).mean()
    chance = {"f1": 2 * p * q / (p + q), "average_precision": p + 0.04, "matthews_corrcoef": 0}.get(name, 0.5)
    assert found["no_information"] == pytest.approx(chance, abs=0.03)
    assert min(found["e632"], rest) <= found["e632_plus"] <= max(found["e632"], rest)


def test_se_tends_to_efron_and_tibshiranis_formula():
    n, (X, y) = 25, line(25)
    samples = np.random.default_rng(0).integers(n, size=(8000, n))
    counts, design = np.array([np.bincount(rows, minlength=n) for rows in samples]), np.c_[np.ones(n), X]
    weighted = counts[:, None, :] * design.T
    losses = (np.linalg.solve(weighted @ design, (weighted @ y)[..., None])[..., 0] @ design.T - y) ** 2 * (counts == 0)
    by_row, times = losses.sum(axis=0) / (counts == 0).sum(axis=0), (counts == 0).sum(axis=0)
    influence = (2 + 1 / (n - 1)) * (by_row - by_row.mean()) / n + losses.mean(axis=1) @ (
        counts - counts.mean(0)
    ) / times
    found = row(LinearRegression(), X, y, resamples=samples, metric="mse")
    assert found["se"] == pytest.approx(np.linalg.norm(influence), rel=0.05)


@pytest.mark.parametrize(("n", "metric"), [(100, "accuracy"), (1000, "accuracy"), (100, "balanced_accuracy")])
def test_se_is_the_spread_between_data_sets(n, metric):
    model = outsample.NeighborsClassifier(n_neighbors=1)
    rows = pd.DataFrame(
        [row(model, *mangoes(n, rng=seed), resamples=60, metric=metric, rng=seed) for seed in range(40)]
    )
    assert rows["se"].median() == pytest.approx(rows["leave_one_out"].std(), rel=0.35)


def test_groups_are_left_out_whole_and_count_once():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(60), 4)
    X, y = rng.normal(size=(60, 2)), rng.integers(2, size=60)
    grouped = row(KNeighborsClassifier(1), X[groups], y[groups], groups=groups)
    single = row(KNeighborsClassifier(1), X, y)
    assert grouped[["leave_one_out", "e632_plus", "se"]].tolist() == pytest.approx(
        single[["leave_one_out", "e632_plus", "se"]].tolist()
    )
    broken = bootstrap_error(
        KNeighborsClassifier(1), X[groups], y[groups], groups=groups, resamples=rng.integers(240, size=(3, 240))
    )
    assert "splits_share_units" in [note.code for note in broken.notes]


def test_batches_and_shortcuts_change_nothing(monkeypatch):
    X, y = line(50)
    models = [LinearRegression(), KNeighborsRegressor(3)]
    whole = bootstrap_error(models, X, y, resamples=20, n_jobs=1).table
    monkeypatch.setattr("outsample.studies.batches.BATCH_CELLS", 800)
    pd.testing.assert_frame_equal(bootstrap_error(models, X, y, resamples=20, shortcuts=False, n_jobs=1).table, whole)


def test_given_positions_are_in_the_users_table():
    X, y = line(20)
    samples = np.random.default_rng(0).integers(1, 21, size=(10, 21))
    samples[:, 0] = 0
    padded = row(LinearRegression(), np.vstack([X[:1], X]), np.append(np.nan, y), resamples=samples)
    assert padded["e632_plus"] == pytest.approx(
        row(LinearRegression(), X, y, resamples=samples[:, 1:] - 1)["e632_plus"]
    )


def test_a_draw_that_misses_the_rare_class_fails_nobody():
    result = bootstrap_error(LogisticRegression(), line(40)[0], np.arange(40) < 2, resamples=30, n_jobs=1)
    assert np.isfinite(result.table["e632_plus"][0])
    assert "samples_skipped" in [note.code for note in result.notes]


def test_a_model_that_splits_inside_gets_a_note():
    assert "inner_splits" in [note.code for note in bootstrap_error(RidgeCV(), *line(20), resamples=3, n_jobs=1).notes]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time": np.arange(20)}, "cannot honour `time`"),
        ({"resamples": 0}, "`resamples`"),
        ({"resamples": [np.arange(20)]}, "leaves out"),
        ({"groups": np.zeros(20)}, "one group"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        row(LinearRegression(), *line(20), **options)
