"""`race=True` on 100 random LightGBM settings, beside the full search, successive halving and Optuna's pruning.

The searches choose differently, so "same answer" means that our winner's error on new rows is at most 1% higher.
"""

import sys
from functools import cache, partial

import harness
import numpy as np
from harness import Contest, PeerMissing, Timed
from lightgbm import LGBMRegressor
from scipy.stats import loguniform, randint, uniform
from sklearn.datasets import make_friedman1
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.model_selection import HalvingRandomSearchCV, KFold, ParameterSampler

import outsample

ROWS, COLUMNS, SETTINGS, NEW_ROWS = 3000, 12, 100, 50_000
FOLDS = KFold(5, shuffle=True, random_state=0)
RANGES = {
    "n_estimators": randint(50, 251),
    "learning_rate": loguniform(0.01, 0.3),
    "num_leaves": randint(4, 65),
    "min_child_samples": randint(5, 61),
    "colsample_bytree": uniform(0.5, 0.5),
    "reg_lambda": loguniform(0.01, 30),
}
MODEL = LGBMRegressor(n_jobs=1, verbose=-1, random_state=0)


@cache
def table(rows=ROWS, seed=0):
    return make_friedman1(rows, COLUMNS, noise=1.5, random_state=seed)


def sampled():
    return list(ParameterSampler(RANGES, SETTINGS, random_state=0))


@cache
def timed(search, **options):
    """One run, which several rows share. The answer is the true error of the model that it hands over."""
    X, y = table(NEW_ROWS, 1)
    started = harness.CLOCK()
    model = search(**options)
    seconds, error = harness.CLOCK() - started, np.mean((model.predict(X) - y) ** 2)
    print(f"{search.__name__} {options}: true MSE {error:.3f}", file=sys.stderr)
    return Timed(seconds, error)


def ours(race):
    models = outsample.grid(MODEL, [{name: [value] for name, value in each.items()} for each in sampled()])
    return outsample.select(models, *table(), cv=FOLDS, metric="mse", race=race, n_jobs=1).model


def halving(least):
    options = {"cv": FOLDS, "scoring": "neg_mean_squared_error", "return_train_score": False, "random_state": 0}
    return HalvingRandomSearchCV(MODEL, RANGES, n_candidates=SETTINGS, min_resources=least, **options).fit(*table())


def pruning():
    """The same settings, each stopped after a fold on which its mean is worse than the median of those before."""
    try:
        import optuna
    except ImportError:
        raise PeerMissing("Optuna is not installed") from None
    (X, y), settings = table(), sampled()

    def objective(trial):
        errors = []
        for step, (train, test) in enumerate(FOLDS.split(X)):
            model = LGBMRegressor(**MODEL.get_params() | settings[trial.number]).fit(X[train], y[train])
            errors.append(np.mean((model.predict(X[test]) - y[test]) ** 2))
            trial.report(np.mean(errors), step)
            if trial.should_prune():
                raise optuna.TrialPruned
        return np.mean(errors)

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(0), pruner=optuna.pruners.MedianPruner())
    study.optimize(objective, n_trials=SETTINGS)
    return LGBMRegressor(**MODEL.get_params() | settings[study.best_trial.number]).fit(X, y)


def contests():
    for name, target, peer in [
        ("ours, every fold", 3, partial(timed, ours, race=False)),
        ("HalvingRandomSearchCV, from 1/81 of the rows", 1, partial(timed, halving, least="exhaust")),
        ("HalvingRandomSearchCV, from 1/9 of the rows", 1, partial(timed, halving, least=ROWS // 9)),
        ("Optuna, median pruning", None, partial(timed, pruning)),
    ]:
        work, racing = f"`race=True`, {SETTINGS} LightGBM settings, 5 folds", partial(timed, ours, race=True)
        yield Contest(
            work, f"{ROWS:,} x {COLUMNS}", name, target, racing, peer, lambda own, theirs: own <= 1.01 * theirs
        )
