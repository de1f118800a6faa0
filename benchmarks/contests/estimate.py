"""What `.estimate` adds to a choice among 100 candidates, beside GridSearchCV on the ridge grid."""

from functools import cache, partial

import harness
import numpy as np
from contests.ridge import ALPHAS, LARGE, SMALL, grid_search, ours, table
from harness import Contest, Timed
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import cohen_kappa_score, get_scorer, make_scorer

import outsample

RUNS = 5


def by_auc(shape):
    X, y = table(shape)
    models = outsample.grid(RidgeClassifier(), {"alpha": ALPHAS})
    return outsample.select(models, X, y > 0, cv=10, metric="roc_auc", n_jobs=1)


def estimate_alone(select, shape):
    """An estimate is computed once, so each run needs a selection of its own."""
    times = []
    for selection in (select(shape) for _ in range(RUNS)):
        started = harness.CLOCK()
        estimate = selection.estimate
        times.append(harness.CLOCK() - started)
    return Timed(min(times), (estimate, selection.table.set_index("name")["cv"][selection.best]))


def holds_the_score(answer, _):
    """The peer gives no interval to compare with."""
    estimate, score = answer
    return bool(np.isfinite(estimate.high - estimate.low) and estimate.low < score < estimate.high)


@cache
def among_neighbours():
    models = outsample.grid(outsample.NeighborsClassifier(), {"n_neighbors": range(1, 101)})
    return partial(outsample.select, models, *outsample.datasets.mangoes(602), cv=10, n_jobs=1)


def rescoring(metric):
    times = []
    for selection in (among_neighbours()() for _ in range(RUNS)):
        selection.estimate  # noqa: B018
        started = harness.CLOCK()
        estimate = selection.score(metric)
        times.append(harness.CLOCK() - started)
    return Timed(min(times), (estimate, selection))


def holds_the_scorers_value(scorer, answer, _):
    estimate, selection = answer
    rows, winner = selection.predictions.rows, selection.table["name"].tolist().index(selection.best)
    truth, calls = outsample.datasets.mangoes(602)[1], selection.classes[selection.predictions.values[winner]]
    return bool(estimate.low < scorer._score_func(np.asarray(truth)[rows], calls, **scorer._kwargs) < estimate.high)


def contests():
    for name, scorer in [
        ("macro recall", get_scorer("recall_macro")),
        ("weighted Jaccard", get_scorer("jaccard_weighted")),
        ("kappa", make_scorer(cohen_kappa_score)),
    ]:
        timings = partial(rescoring, scorer), partial(rescoring, "f1_macro"), partial(holds_the_scorers_value, scorer)
        yield Contest(f"`.score`, 100 candidates, {name}", "602 x 2", "ours, macro F1", 0.5, *timings)
    for shape, every in ((SMALL, 1), (LARGE, 25)):
        for metric, select, target in (("MSE", ours, 100), ("AUC", by_auc, 20)):
            yield Contest(
                f"`.estimate`, 100 candidates, {metric}",
                f"{shape[0]:,} x {shape[1]:,}",
                "GridSearchCV, ridge",
                target,
                partial(estimate_alone, select, shape),
                partial(grid_search, shape, False, every),
                holds_the_score,
                every,
            )
