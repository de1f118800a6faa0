"""`compare` on 100 models x 1,000,000 rows, beside ten passes of scikit-learn's metric over them.

It agrees when the scores are the same, and its peak memory is within twice that of the predictions.
"""

import tracemalloc
from functools import lru_cache, partial

import numpy as np
from harness import Contest, Timed, best_time
from scipy.special import expit
from sklearn import metrics

import outsample

MODELS, ROWS, PASSES = 100, 1_000_000, 10
PEERS = {"mse": metrics.mean_squared_error, "roc_auc": metrics.roc_auc_score, "accuracy": metrics.accuracy_score}


@lru_cache(maxsize=1)
def problem(metric):
    rng = np.random.default_rng(0)
    signal = rng.normal(size=ROWS)
    y, shape = signal + rng.normal(size=ROWS), {"mse": np.positive, "roc_auc": expit}.get(metric, lambda x: (x > 0) * 1)
    return {at: shape(signal + rng.uniform(-1, 1, ROWS)) for at in range(MODELS)}, y if metric == "mse" else (y > 0) * 1


def ours(metric):
    """Memory is traced in a run of its own, since tracing takes time."""
    tracemalloc.start()
    outsample.compare(*problem(metric), metric)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    timed = best_time(lambda: outsample.compare(*problem(metric), metric).table["value"])
    return Timed(timed.seconds, (timed.answer, peak / (MODELS * ROWS * 8)))


def tenth_of_a_pass(metric):
    predictions, y = problem(metric)
    return [PEERS[metric](y, predictions[at]) for at in range(MODELS // 10)]


def agree(answer, scores):
    return np.allclose(answer[0][: len(scores)], scores) and answer[1] <= 2


def contests():
    for metric in PEERS:
        work, peer = partial(ours, metric), partial(tenth_of_a_pass, metric)
        problem(metric)
        size = f"{MODELS} x {ROWS:,}"
        yield Contest(
            f"`compare`, {metric}", size, "ten passes of scikit-learn", 1, work, peer, agree, 10 * PASSES, False
        )
