"""How often the default 90% prediction intervals and sets hold the truth on new rows.

    python benchmarks/prediction_coverage.py [--replications 200] [--seed 0] [--match TEXT]

The targets for intervals are 88 to 93% of new rows, and at least 85% in each fifth of the predictions where the noise
grows. The target for sets is at least 87% in each class.
"""

import argparse
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.tree import DecisionTreeRegressor

import outsample

LEVEL, NEW_ROWS = 0.9, 1000
OVERALL, LEAST_IN_A_FIFTH, LEAST_IN_A_CLASS = (0.88, 0.93), 0.85, 0.87
RIDGE = outsample.grid(Ridge(), {"alpha": [0.1, 1, 10, 100]})
NEIGHBOURS = outsample.grid(outsample.NeighborsRegressor(), {"n_neighbors": [5, 15, 40]})
TREE = outsample.grid(DecisionTreeRegressor(min_samples_leaf=10), {"max_depth": [2, 4]})


@dataclass(frozen=True)
class Setting:
    """`draw(rng, n)` gives X, y and further arguments of `select` for `n` rows and then the new ones."""

    name: str
    n: int
    models: object
    draw: Callable
    noise_grows: bool = False


def even(rng, n):
    X = rng.normal(size=(n + NEW_ROWS, 5))
    return X, X @ [1, 0.5, 0.25, 0, 0] + rng.normal(size=len(X)), {}


def pure_noise(rng, n):
    return rng.normal(size=(n + NEW_ROWS, 5)), rng.normal(size=n + NEW_ROWS), {}


def growing(rng, n):
    X = rng.uniform(size=(n + NEW_ROWS, 3))
    return X, (1 + X @ [10, 5, 0]) * (1 + 0.25 * rng.normal(size=len(X))), {}


def by_column(rng, n):
    X = rng.normal(size=(n + NEW_ROWS, 5))
    return X, X[:, 0] + np.exp(0.7 * X[:, 1]) * rng.normal(size=len(X)), {}


def skewed(rng, n):
    X = rng.normal(size=(n + NEW_ROWS, 3))
    return X, np.exp(X @ [0.8, 0.4, 0] + 0.5 * rng.normal(size=len(X))), {}


def many_zeros(rng, n):
    X, y, _ = skewed(rng, n)
    return X, y * (rng.random(len(y)) < 0.5), {}


def weighted(rng, n):
    X, y, _ = growing(rng, n)
    return X, y, {"sample_weight": np.exp(2 * X[:, 0])}


def grouped(rng, n, size):
    groups = np.append(np.arange(n) // size, n + np.arange(NEW_ROWS))
    X, y, _ = even(rng, n)
    shared = rng.normal(size=(groups.max() + 1, 2))[groups]
    return np.column_stack([X, shared[:, 0]]), y + shared @ [0.5, 1], {"groups": groups}


def in_time(rng, n, growth=0.0):
    """The new rows are the next quarter as many. Noise is autocorrelated, and in proportion to the level."""
    time = np.arange(n + n // 4)
    X = np.column_stack([time / n, np.sin(time * np.pi / 6), rng.normal(size=len(time))])
    noise = np.convolve(rng.normal(size=len(time) + 19), 0.6 ** np.arange(20), "valid")
    return X, (10 + X @ [growth, 2, 1]) * (1 + 0.05 * noise), {"time": time}


def classes(rng, n, count):
    X = rng.normal(size=(n + NEW_ROWS, count))
    return X, (softmax(1.2 * X, axis=1).cumsum(axis=1) < rng.random((len(X), 1))).sum(axis=1), {}


def rare_class(rng, n):
    X = rng.normal(size=(n + 5 * NEW_ROWS, 3))
    return X, (rng.random(len(X)) < expit(1.5 * X[:, 0] - 4.9)).astype(int), {}


SETTINGS = (
    Setting("Even noise", 200, RIDGE, even),
    Setting("Even noise, few rows", 30, RIDGE, even),
    Setting("Nothing to learn", 100, RIDGE, pure_noise),
    Setting("Growing noise", 500, RIDGE, growing, True),
    Setting("Growing noise, few rows", 80, RIDGE, growing, True),
    Setting("Growing noise, tree", 300, TREE, growing, True),
    Setting("Growing noise, weights", 300, RIDGE, weighted, True),
    Setting("Noise set by a column", 500, RIDGE, by_column),
    Setting("Log-normal, ridge", 500, RIDGE, skewed, True),
    Setting("Log-normal, kNN", 500, NEIGHBOURS, skewed, True),
    Setting("Half zeros", 500, NEIGHBOURS, many_zeros, True),
    Setting("40 groups", 200, RIDGE, partial(grouped, size=5)),
    Setting("10 groups", 200, RIDGE, partial(grouped, size=20)),
    Setting("Time", 240, RIDGE, in_time),
    Setting("Time, rising level", 240, RIDGE, partial(in_time, growth=20), True),
    Setting("2 classes", 300, LogisticRegression(), partial(classes, count=2)),
    Setting("5 classes", 300, LogisticRegression(), partial(classes, count=5)),
    Setting("A class of 2%", 1500, LogisticRegression(), rare_class),
)


def replicate(setting, rng):
    """The share covered, the mean width or set size, and the share covered in each class or fifth."""
    X, y, extras = setting.draw(rng, setting.n)
    n = setting.n
    given = {name: values[:n] for name, values in extras.items()}
    result = outsample.select(setting.models, X[:n], y[:n], n_jobs=1, rng=rng, **given)
    weights = extras.get("sample_weight", np.ones(len(y)))[n:]
    if result.task == "classification":
        sets = result.predict_set(X[n:], LEVEL)
        covered = np.array([label in labels for label, labels in zip(y[n:], sets, strict=True)])
        by_class = [covered[y[n:] == code].mean() for code in np.unique(y)]
        return covered.mean(), np.mean([len(labels) for labels in sets]), *by_class
    given = result.caution(X[n:]) == ""
    X, y, weights = X[n:][given], y[n:][given], weights[given]
    low, high = result.predict_interval(X, LEVEL).T
    covered = (low <= y) & (y <= high)
    fifths = np.array_split(np.argsort(result.predict(X), kind="stable"), 5)
    by_fifth = [np.average(covered[rows], weights=weights[rows]) for rows in fifths]
    return np.average(covered, weights=weights), np.mean(high - low), *by_fifth


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--replications", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--match", default="")
    options = parser.parse_args()
    print("| Setting | Rows | Covered, % | By fifth or class, % | Width or size | Target |\n|---|--:|--:|---|--:|---|")
    missed = 0
    for setting in (each for each in SETTINGS if options.match.lower() in each.name.lower()):
        rng = np.random.default_rng([options.seed, SETTINGS.index(setting)])
        runs = np.array([replicate(setting, rng) for _ in range(options.replications)])
        covered, width, *fifths = runs.mean(axis=0)
        met = OVERALL[0] <= covered <= OVERALL[1] and not (setting.noise_grows and min(fifths) < LEAST_IN_A_FIFTH)
        if isinstance(setting.models, LogisticRegression):  # an easy class is held more often
            met = covered >= OVERALL[0] and min(fifths) >= LEAST_IN_A_CLASS
        missed += not met
        shares = " ".join(f"{100 * share:.0f}" for share in fifths)
        overall = f"{100 * covered:.1f} ± {100 * runs[:, 0].std() / np.sqrt(len(runs)):.1f}"
        print(f"| {setting.name} | {setting.n} | {overall} | {shares} | {width:.2f} | {'met' if met else 'MISSED'} |")
    sys.exit(bool(missed))


if __name__ == "__main__":
    main()
