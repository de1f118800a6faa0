"""The suite that every shortcut passes: refitting's predictions, scores and failures, from fewer fits.

from shortcuts.conformance import assert_conforms, cases

@pytest.mark.parametrize("case", cases("regression"), ids=str)
def test_ridge_conforms(case):
    assert_conforms(Ridge(), {"alpha": [0.1, 10]}, case, route="ridge")
"""

import functools
import itertools
import warnings
from dataclasses import dataclass, replace
from unittest import mock

import numpy as np
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, StandardScaler

from outsample.core.splits import all_rows, from_fold_labels, listed
from outsample.fitting.study import prepare
from outsample.models.grid import grid


@dataclass(frozen=True)
class Table:
    X: object
    y: np.ndarray
    weights: np.ndarray | None = None


def _with_column(table, column):
    return replace(table, X=np.column_stack([table.X, column]))


def _one_cell(table, row, value):
    return value * (np.arange(len(table.y)) == row)


def _duplicates(table, rng):
    return replace(table, X=table.X[np.arange(len(table.y)) % (len(table.y) // 3)])


def _outlier(table, rng):
    X = table.X.copy()
    X[0, 1] = 1e9
    return replace(table, X=X)


def _rank_deficient(table, rng):
    one_hot = np.eye(3)[rng.permutation(len(table.y)) % 3]
    return _with_column(table, np.column_stack([one_hot, table.X[:, 0] - 2 * table.X[:, 1]]))


def _constant_in_fold(table, rng):
    return _with_column(table, np.column_stack([0.1 + _one_cell(table, 5, 1.0), np.full(len(table.y), 0.7)]))


def _missing_class(table, rng):
    return replace(table, y=np.where(_one_cell(table, 7, 1), -1, table.y))


DATA = {
    "plain": lambda table, rng: table,
    "ties": lambda table, rng: replace(table, X=table.X.round()),
    "duplicates": _duplicates,
    "offset": lambda table, rng: replace(table, X=table.X + 1e6),
    "outlier": _outlier,
    "rank deficient": _rank_deficient,
    "constant in a fold": _constant_in_fold,
    "weights": lambda table, rng: replace(table, weights=rng.uniform(0.2, 3, len(table.y))),
    "wide": lambda table, rng: _with_column(table, rng.normal(size=(len(table.y), 2 * len(table.y)))),
    "float32": lambda table, rng: replace(table, X=table.X.astype(np.float32)),
    "sparse": lambda table, rng: replace(table, X=sparse.csr_array(table.X * (np.abs(table.X) > 0.5))),
    "text labels": lambda table, rng: replace(table, y=np.array(list("zyxwvutsrq"), dtype=object)[table.y]),
    "missing class": _missing_class,
}
CLASSIFICATION_ONLY = ("text labels", "missing class")


def _folds(n, rng, repeats=1):
    return from_fold_labels(np.array([rng.permutation(n) % 3 for _ in range(repeats)]))


def _groups(n, rng):
    return from_fold_labels(
        rng.permutation(np.searchsorted([2, max(3, n // 5), n // 2], np.arange(n), side="right"))[None]
    )


def _forward(n, rng):
    windows = np.array_split(np.arange(n // 2, n), 3)
    return listed(n, [np.arange(window[0] - 1) for window in windows], windows)


def _bootstrap(n, rng):
    return listed(n, list(rng.integers(n, size=(4, n))), [np.arange(n)] * 4)


def _subsets(n, rng):
    folds = _folds(n, rng)
    orders = [rng.permutation(folds.train(fold)) for fold in range(2)]
    pairs = [(orders[fold][:size], folds.test(fold)) for fold in range(2) for size in (n // 3, n // 2, n)]
    return listed(n, *zip(*pairs, strict=True))


SPLITS = {
    "folds": _folds,
    "repeats": lambda n, rng: _folds(n, rng, repeats=2),
    "leave-one-out": lambda n, rng: from_fold_labels(np.arange(n)[None]),
    "groups": _groups,
    "forward": _forward,
    "bootstrap": _bootstrap,
    "subsets": _subsets,
    "all rows": lambda n, rng: all_rows(n),
    "shuffled targets": _folds,
}

PREFIXES = {
    "bare": lambda X: [],
    "scaler": lambda X: [("scale", StandardScaler(with_mean=not sparse.issparse(X)))],
    "transformer": lambda X: [("scale", MaxAbsScaler())],
}


@dataclass(frozen=True)
class Case:
    """Names from DATA, SPLITS and PREFIXES, and the size of the table. `classes` applies to classifiers."""

    data: str = "plain"
    splits: str = "folds"
    prefix: str = "bare"
    seed: int = 0
    rows: int = 36
    columns: int = 4
    classes: int = 3

    def __str__(self):
        return f"{self.data}, {self.splits}, {self.prefix}"

    def table(self, classify):
        rng = np.random.default_rng(self.seed)
        X = rng.normal(size=(self.rows, self.columns))
        y = X @ rng.normal(size=self.columns) + rng.normal(size=self.rows)
        if classify:
            y = np.argsort(np.argsort(y)) * self.classes // self.rows
        return DATA[self.data](Table(X * np.geomspace(0.7, 3, self.columns), y), rng)


def cases(task, every=False, **sizes):
    """Each kind of data with each kind of split, the prefixes taking turns; with `every`, all combinations."""
    names = [name for name in DATA if task == "classification" or name not in CLASSIFICATION_ONLY]
    grid_of_cases = itertools.product(enumerate(names), enumerate(SPLITS), enumerate(PREFIXES))
    return [
        Case(data, splits, prefix, **sizes)
        for (i, data), (j, splits), (k, prefix) in grid_of_cases
        if every or (i + j) % len(PREFIXES) == k
    ]


def assert_conforms(estimator, parameters, case, *, route, tolerance=1e-8, table=None, close_calls=False):
    """Assert that a grid gives what `shortcuts=False` gives, and return its Predictions.

    On plain data `route` must have run for every candidate, with fewer real fits. Pass None to skip that check.
    `tolerance` is relative to one plus the size of the value. `table` replaces the case's own data. With
    `close_calls`, a label may differ where the two best classes score within the tolerance of each other.
    """
    table = table or case.table(is_classifier(estimator))
    fast, fast_fits = _predict(estimator, parameters, case, table, shortcuts=True)
    slow, slow_fits = _predict(estimator, parameters, case, table, shortcuts=False)
    assert fast.errors == slow.errors
    _assert_same(fast, slow, tolerance, close_calls)
    if route and case.data == "plain":
        assert all(taken.startswith(route) for taken in fast.routes), fast.routes
        assert fast_fits < slow_fits
    return fast


def _assert_same(fast, slow, tolerance, close_calls):
    close = functools.partial(np.testing.assert_allclose, rtol=tolerance, atol=tolerance, err_msg=str(fast.routes))
    assert (fast.scores is None) == (slow.scores is None)
    if slow.scores is not None:
        close(fast.scores, slow.scores)
        np.testing.assert_array_equal(fast.probabilistic, slow.probabilistic)
    if slow.values.dtype.kind == "f":
        close(fast.values, slow.values)
        return
    clear = np.ones(slow.values.shape, dtype=bool)
    if close_calls and slow.scores is not None:
        clear = np.diff(np.sort(slow.scores)[..., -2:])[..., 0] > 2 * tolerance
    np.testing.assert_array_equal(fast.values[clear], slow.values[clear], err_msg=str(fast.routes))


def _predict(estimator, parameters, case, table, shortcuts):
    """The case's predictions, and how many times the real estimator was fitted."""
    models = grid(estimator, parameters)
    if prefix := PREFIXES[case.prefix](table.X):
        renamed = [{f"model__{name}": [value] for name, value in params.items()} for params in models.settings]
        models = grid(Pipeline([*prefix, ("model", estimator)]), renamed)
    study = prepare(models, table.X, table.y, sample_weight=table.weights, groups=False, shortcuts=shortcuts, n_jobs=1)
    rng = np.random.default_rng(case.seed + 1)
    splits = SPLITS[case.splits](len(study.data), rng)
    shuffled = case.splits == "shuffled targets"
    targets = np.array([rng.permutation(study.data.target.values) for _ in range(3)]) if shuffled else None
    fits, fit = [], type(estimator).fit

    @functools.wraps(fit)
    def counted_fit(*args, **kwargs):
        fits.append(None)
        return fit(*args, **kwargs)

    with mock.patch.object(type(estimator), "fit", counted_fit), warnings.catch_warnings(action="ignore"):
        return study.predict(splits, targets=targets, keep_scores=True), len(fits)
