"""BCa intervals beside SciPy, and best subsets beside R's leaps."""

import tracemalloc
from functools import cache, partial

import harness
import numpy as np
from harness import Contest, Timed
from scipy import stats

import outsample

ROWS, RESAMPLES = 100_000, 9_999
PEER_BATCH = 20
MOST_BYTES = 300e6


def auc(labels, scores, axis=-1):
    """From the rank sum, so that SciPy can take a batch at a time."""
    cases = labels.sum(axis=axis)
    ranks = (stats.rankdata(scores, axis=axis) * labels).sum(axis=axis)
    return (ranks - cases * (cases + 1) / 2) / (cases * (labels.shape[axis] - cases))


@cache
def sample(name, rows):
    rng = np.random.default_rng(0)
    if name != "roc_auc":
        return (rng.lognormal(size=rows),)
    labels = (rng.random(rows) < 0.3).astype(int)
    return labels, labels + rng.normal(size=rows)


class Enough(Exception):
    """SciPy has done the share of its work that is timed."""


def scipy_bca(name, rows, function, share):
    """The time of 1/`share` of the resamples, and of 1/`share` of the jackknife that SciPy runs after them."""
    budget = (RESAMPLES + rows) // share

    def counted(*arrays, axis):
        nonlocal budget
        values = function(*arrays, axis=axis)
        budget -= np.size(values)
        if budget <= 0:
            raise Enough
        return values

    options = {"n_resamples": RESAMPLES // share, "batch": PEER_BATCH, "paired": True, "vectorized": True, "rng": 0}
    started = harness.CLOCK()
    try:
        stats.bootstrap(sample(name, rows), counted, **options)
    except Enough:
        return Timed(harness.CLOCK() - started, None)
    raise RuntimeError("SciPy finished before its share of the jackknife")


def bca_agrees(name, rows, function, ours, _):
    """SciPy's run is cut short, so its statistic is checked on our samples. Memory is checked here too."""
    data, few = sample(name, rows), partial(outsample.bootstrap, resamples=10, interval="percentile")
    tracemalloc.start()
    outsample.bootstrap(name, data, resamples=RESAMPLES // 20)  # each further resample keeps only one number
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    normal = ours.value + np.array([-1.96, 1.96]) * ours.se
    return (
        np.allclose(ours.replicates[:10], few(function, data).replicates, rtol=1e-10)
        and np.allclose([ours.low, ours.high], normal, rtol=0, atol=0.3 * ours.se)
        and peak < MOST_BYTES
    )


@cache
def regression(width):
    """Neighbouring columns are correlated, and a quarter of them matter."""
    rng = np.random.default_rng(0)
    correlation = 0.5 ** np.abs(np.subtract.outer(np.arange(width), np.arange(width)))
    X = rng.normal(size=(500, width)) @ np.linalg.cholesky(correlation).T
    return X, X[:, ::4] @ rng.normal(size=len(X[0, ::4])) + rng.normal(size=500)


def leaps(width):
    X, y = regression(width)
    return harness.time_in_r("leaps", f"summary(regsubsets(X, y, nvmax = {width}, really.big = TRUE))$rss", X=X, y=y)


def contests():
    for name, rows, function, target, share in (
        ("mean", ROWS, np.mean, 7, 50),
        ("median", ROWS, np.median, 25, 100),
        ("median", 16_000, np.median, 8, 9),
        ("roc_auc", ROWS, auc, 100, 499),
    ):
        yield Contest(
            f"BCa, 9,999 resamples: {name}",
            f"{rows:,}",
            "SciPy, batched",
            target,
            partial(outsample.bootstrap, name, sample(name, rows), resamples=RESAMPLES),
            partial(scipy_bca, name, rows, function, share),
            partial(bca_agrees, name, rows, function),
            scale=share,
        )
    for width, target in ((30, 2), (40, 20)):
        yield Contest(
            "Best subsets",
            f"500 x {width}",
            "R leaps",
            target,
            lambda width=width: outsample.best_subsets(*regression(width)),
            partial(leaps, width),
            lambda ours, rss: np.allclose(ours.table["rss"], rss, rtol=1e-8),
        )
