"""The .632+ bootstrap, the shuffle test and the learning curve."""

from functools import cache, partial

import numpy as np
from harness import Contest
from sklearn import model_selection
from sklearn.base import clone, is_classifier
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsClassifier

import outsample

RESAMPLES, SHUFFLES = 200, 1000
MODELS = {"kNN": KNeighborsClassifier(15), "least squares": LinearRegression()}


@cache
def problem(kind, rows, columns):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, columns))
    y = X @ rng.normal(size=columns) + rng.normal(size=rows)
    return MODELS[kind], X, (y > 0).astype(int) if kind == "kNN" else y


def scoring(model):
    return "accuracy" if is_classifier(model) else "neg_mean_squared_error"


def folds(model, k):
    kind = model_selection.StratifiedKFold if is_classifier(model) else model_selection.KFold
    return kind(k, shuffle=True, random_state=0)


def our_bootstrap(case, resamples=RESAMPLES):
    model, X, y = problem(*case)
    metric = "error_rate" if is_classifier(model) else "mse"
    return outsample.bootstrap_error(model, X, y, resamples=resamples, metric=metric, n_jobs=1).table["e632_plus"][0]


def refit_loop(case, count):
    """.632+ as one would write it by hand, predicting only the rows that each sample leaves out."""
    model, X, y = problem(*case)
    loss = np.not_equal if is_classifier(model) else lambda a, b: (a - b) ** 2
    samples = np.random.default_rng(1).integers(len(y), size=(count, len(y)))
    totals, times = np.zeros(len(y)), np.zeros(len(y))
    for sample in samples:
        out = np.bincount(sample, minlength=len(y)) == 0
        totals[out] += loss(y[out], clone(model).fit(X[sample], y[sample]).predict(X[out]))
        times += out
    fitted = clone(model).fit(X, y).predict(X)
    train, e1 = loss(y, fitted).mean(), (totals[times > 0] / times[times > 0]).mean()
    # On labels of 0 and 1, the squared loss is the 0-1 loss.
    chance = y.var() + fitted.var() + (y.mean() - fitted.mean()) ** 2
    excess = max(min(e1, chance) - train, 0)
    rate = excess / (chance - train)
    return samples, 0.368 * train + 0.632 * e1 + excess * 0.368 * 0.632 * rate / (1 - 0.368 * rate)


def same_bootstrap(case, ours, peer):
    samples, value = peer
    return np.isclose(our_bootstrap(case, samples), value, rtol=1e-8) and np.isclose(ours, value, rtol=0.05)


def our_shuffles(case):
    model, X, y = problem(*case)
    test = outsample.shuffle_test(model, X, y, shuffles=SHUFFLES, cv=folds(model, 10), metric=scoring(model), n_jobs=1)
    return test.score, test.null_scores, test.p_value


def peer_shuffles(case, count):
    model, X, y = problem(*case)
    fixed = list(folds(model, 10).split(X, y))
    return model_selection.permutation_test_score(model, X, y, cv=fixed, n_permutations=count, scoring=scoring(model))


def same_shuffles(ours, peer):
    """The same real score, and null scores that differ by no more than the peer's few shuffles explain."""
    apart = abs(ours[1].mean() - np.abs(peer[1]).mean())
    return np.isclose(ours[0], abs(peer[0])) and apart < 4 * ours[1].std() / np.sqrt(len(peer[1]))


def our_curve(case, sizes, k):
    model, X, y = problem(*case)
    curve = outsample.learning_curve(model, X, y, sizes=sizes, cv=folds(model, k), metric=scoring(model), n_jobs=1)
    return curve.table[["train", "cv"]].to_numpy(), curve.reading


def peer_curve(case, sizes, k, count):
    model, X, y = problem(*case)
    some = list(folds(model, k).split(X, y))[:count]
    _, train, test = model_selection.learning_curve(model, X, y, train_sizes=sizes, cv=some, scoring=scoring(model))
    return np.abs(np.column_stack([train.mean(axis=1), test.mean(axis=1)]))


def same_curve(ours, peer):
    """The smaller subsets are different draws, so the curves agree within sampling error."""
    return np.allclose(ours[0], peer, rtol=0.06)


def size(case):
    return f"{case[1]:,} x {case[2]}"


def contests():
    for case, target, count in [
        (("kNN", 5000, 8), 100, 40),
        (("least squares", 500, 8), 20, 200),
        (("least squares", 20_000, 50), 10, 40),
    ]:
        work, agree = f".632+, {RESAMPLES} resamples, {case[0]}", partial(same_bootstrap, case)
        ours, peer = partial(our_bootstrap, case), partial(refit_loop, case, count)
        yield Contest(work, size(case), "refit loop", target, ours, peer, agree, (RESAMPLES + 1) / (count + 1))
    for case, target in [(("kNN", 200, 2), 1000), (("least squares", 500, 8), 500)]:
        work = f"Shuffle test, {SHUFFLES:,} shuffles, 10 fixed folds, {case[0]}"
        ours, peer = partial(our_shuffles, case), partial(peer_shuffles, case, 49)
        yield Contest(work, size(case), "scikit-learn", target, ours, peer, same_shuffles, (SHUFFLES + 1) / 50)
    for case, n_sizes, k, target, count in [
        (("kNN", 5000, 8), 10, 10, 10, 5),
        (("least squares", 20_000, 50), 10, 10, 20, 10),
        (("least squares", 16_000, 40), 5, 10, 12, 10),
        (("least squares", 16_000, 40), 5, 5, 12, 5),
    ]:
        work, sizes = f"Learning curve, {n_sizes} sizes, {k} folds, {case[0]}", np.linspace(0.1, 1, n_sizes)
        ours, peer = partial(our_curve, case, sizes, k), partial(peer_curve, case, sizes, k, count)
        yield Contest(work, size(case), "scikit-learn", target, ours, peer, same_curve, k / count)
