"""The "auto" plan against a scikit-learn script that searches the same candidates on the same folds."""

import warnings

import harness
import numpy as np
from harness import Contest, Timed
from sklearn.base import clone
from sklearn.datasets import make_classification, make_friedman1
from sklearn.model_selection import GridSearchCV

import outsample
from outsample.fitting.choice import make_design
from outsample.fitting.study import prepare
from outsample.models.auto import FOLDS

COLUMNS = 10
SCORING = {"rmse": "neg_mean_squared_error", "accuracy": "accuracy"}


def make_table(task, rows):
    if task == "regression":
        return make_friedman1(rows, COLUMNS, noise=1.0, random_state=0)
    return make_classification(rows, COLUMNS, n_informative=6, flip_y=0.05, random_state=0)


def first_screen(X, y):
    """All that the command prints, the interval and the checks included."""
    selection = outsample.select("auto", X, y, n_jobs=1)
    str(selection)
    return selection


def script(X, y, tried):
    """One GridSearchCV a family, then the refit. The search runs on the first fold, and its time is multiplied up.

    It is spared the blend, and the rounds of boosting that "auto" did not reach.
    """
    study = prepare("auto", X, y)
    splits, families = make_design(study, "auto").splits, {}
    for candidate in study.candidates:
        if candidate.name in tried:
            families.setdefault(candidate.base, []).append({name: [each] for name, each in candidate.settings.items()})
    fold, scoring = [(splits.train(0), splits.test(0))], SCORING[study.metric.name]
    started = harness.CLOCK()
    with warnings.catch_warnings(action="ignore"):
        searches = [
            GridSearchCV(base.estimator, settings, cv=fold, scoring=scoring, refit=False).fit(X, y)
            for base, settings in families.items()
        ]
        searched = harness.CLOCK()
        best = max(searches, key=lambda search: search.best_score_)
        clone(best.estimator).set_params(**best.best_params_).fit(X, y)
    seconds = searched - started + (harness.CLOCK() - searched) / len(splits)
    return Timed(seconds, np.concatenate([search.cv_results_["mean_test_score"] for search in searches]))


def same_first_fold(ours, theirs):
    scores = ours.fold_scores.to_numpy()[: len(theirs), 0]  # any blend comes last
    if ours.task == "regression":
        return np.allclose(scores**2, -theirs, rtol=1e-4)
    return np.allclose(scores, theirs, atol=1e-3)


def contests():
    for rows in (500, 20_000):
        for task in ("regression", "classification"):
            X, y = make_table(task, rows)
            yield Contest(
                f'"auto", {task}',
                f"{rows:,} x {COLUMNS}",
                "GridSearchCV for each family",
                5,
                lambda X=X, y=y: first_screen(X, y),
                lambda X=X, y=y: script(X, y, outsample.select("auto", X, y, n_jobs=1).fold_scores.index),
                same_first_fold,
                scale=FOLDS,
            )
