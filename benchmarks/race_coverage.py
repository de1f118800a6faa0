"""Racing beside the full search on simulated tables: coverage of the 95% interval, and the winner's true error.

    python benchmarks/race_coverage.py [--tables 200] [--seed 1] [WORLD ...]

The 40 candidates are ridge regressions on random features, which fit in no time and differ as boosters do: some are
clearly worse, and many are nearly alike. In "noise" nothing predicts the target, so all that a leader has is luck.
"""

import argparse
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

import outsample

COLUMNS, CANDIDATES, FOLDS, NEW_ROWS = 4, 40, 5, 20_000


@cache
def directions(seed, width):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(COLUMNS, width)), rng.uniform(0, 2 * np.pi, width)


class Waves(BaseEstimator):
    def __init__(self, seed=0, width=10, frequency=1.0, penalty=1.0):
        self.seed, self.width, self.frequency, self.penalty = seed, width, frequency, penalty

    def features(self, X):
        slopes, phases = directions(self.seed, self.width)
        return np.cos((self.frequency * X @ slopes + phases).astype(np.float32)).astype(np.float64)

    def fit(self, X, y):
        Z, self.classes_ = self.features(X), np.array([0, 1])
        self.centre_, self.mean_ = Z.mean(axis=0), y.mean()
        Z -= self.centre_
        self.slopes_ = np.linalg.solve(Z.T @ Z + self.penalty * np.eye(self.width), Z.T @ y)
        return self

    def fitted(self, X):
        return self.mean_ + (self.features(X) - self.centre_) @ self.slopes_


class WavesRegressor(RegressorMixin, Waves):
    def predict(self, X):
        return self.fitted(X)


class WavesClassifier(ClassifierMixin, Waves):
    def predict(self, X):
        return (self.fitted(X) > 0.5).astype(int)


@dataclass(frozen=True)
class World:
    rows: int
    strength: float = 1.0
    classes: bool = False
    group_size: int = 1
    in_time: bool = False

    def sample(self, rows, rng):
        groups = np.arange(rows) // self.group_size
        X, noise = rng.normal(size=(rows, COLUMNS)), rng.normal(size=rows)
        if self.group_size > 1:
            X = 0.8 * X[groups] + 0.6 * rng.normal(size=X.shape)
            noise = 0.6 * noise[groups] + 0.8 * rng.normal(size=rows)
        if self.in_time:
            noise = np.convolve(rng.normal(size=rows + 3), [0.5] * 4, "valid")
        signal = self.strength * (X[:, 0] + np.sin(1.5 * X[:, 1]) + 0.5 * X[:, 2] * X[:, 3])
        y = (rng.random(rows) < expit(2 * signal)).astype(int) if self.classes else signal + noise
        roles = {"groups": groups} if self.group_size > 1 else {"time": np.arange(rows)} if self.in_time else {}
        return X, y, roles


WORLDS = {
    "quantity": World(500),
    "classes": World(500, classes=True),
    "noise": World(300, strength=0, classes=True),
    "groups": World(600, group_size=5),
    "time": World(600, in_time=True),
}


def one_table(world, rng):
    """For the full search and the race: true error, estimate, whether the interval holds it, and the share of fits."""
    X, y, roles = world.sample(world.rows, rng)
    new_X, new_y, _ = world.sample(NEW_ROWS, rng)
    settings = [
        {
            "seed": [int(rng.integers(1000))],
            "width": [int(rng.integers(8, 40))],
            "frequency": [10 ** rng.uniform(-0.7, 0.1)],
            "penalty": [10 ** rng.uniform(-1.5, 1.5)],
        }
        for _ in range(CANDIDATES)
    ]
    models = outsample.grid(WavesClassifier() if world.classes else WavesRegressor(), settings)
    options = {"metric": "error_rate" if world.classes else "mse", "cv": FOLDS, "rng": int(rng.integers(2**31))}
    for race in (False, True):
        result = outsample.select(models, X, y, race=race, n_jobs=1, **options, **roles)
        error, estimate, kept = np.mean((result.predict(new_X) - new_y) ** 2), result.estimate, result.predictions
        fits = np.mean([kept.dropped.get(at, len(kept.splits)) for at in range(len(kept))]) / len(kept.splits)
        yield error, estimate.value, estimate.low <= error <= estimate.high, fits


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("worlds", nargs="*", default=list(WORLDS), help=", ".join(WORLDS))
    parser.add_argument("--tables", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    print(
        "| World | Coverage: full | Race | Bias: full | Race | True error over the full search's | Share of the fits |"
    )
    print("|---" * 7 + "|")
    for name in arguments.worlds:
        rng = np.random.default_rng([arguments.seed, list(WORLDS).index(name)])
        errors, values, held, fits = np.array([list(one_table(WORLDS[name], rng)) for _ in range(arguments.tables)]).T
        bias, excess = (values - errors).mean(axis=1) / errors.mean(axis=1), (errors[1] - errors[0]) / errors[0].mean()
        cells = [f"{share:.1%}" for share in held.mean(axis=1)] + [f"{share:+.1%}" for share in bias]
        cells += [f"{excess.mean():+.2%} ± {excess.std() / len(excess) ** 0.5:.2%}", f"{fits[1].mean():.0%}"]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
