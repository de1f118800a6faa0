"""Lasso and logistic paths beside scikit-learn's own path estimators and R's glmnet."""

from functools import cache, partial

import numpy as np
from harness import Contest, time_in_r
from sklearn.linear_model import Lasso, LassoCV, LogisticRegression, LogisticRegressionCV
from sklearn.model_selection import PredefinedSplit

import outsample
from outsample.core.versions import HAS_ALPHA

CS = np.logspace(-4, 4, 30)
PENALTIES = {"alpha": 1 / CS} if HAS_ALPHA else {"C": CS}
PEER_PENALTIES = {"alphas": 1 / CS} if HAS_ALPHA else {"Cs": CS, "use_legacy_attributes": False}


@cache
def table(rows, columns, correlation=0.2):
    """Equally correlated columns, up to ten of which matter; a quantity; two classes; ten folds."""
    rng = np.random.default_rng(0)
    X = np.sqrt(1 - correlation) * rng.normal(size=(rows, columns)) + np.sqrt(correlation) * rng.normal(size=(rows, 1))
    signal = X[:, :10] @ rng.normal(size=min(columns, 10))
    signal *= 2 / signal.std()
    return X, signal + rng.normal(size=rows), (signal > rng.logistic(size=rows)) * 1, rng.permutation(rows) % 10


@cache
def alphas(rows, columns):
    """glmnet's and LassoCV's 100 penalties, down to a thousandth of the strongest, or a hundredth for wide data."""
    X, y, _, _ = table(rows, columns)
    strongest = np.abs((y - y.mean()) @ X).max() / rows
    return strongest * np.geomspace(1, 1e-3 if rows > columns else 1e-2, 100)


def our_lasso(*shape, **settings):
    X, y, _, folds = table(*shape)
    models = outsample.grid(Lasso(**settings), {"alpha": alphas(*shape)})
    return outsample.select(models, X, y, cv=folds, metric="mse", n_jobs=1)


def lasso_cv(*shape):
    X, y, _, folds = table(*shape)
    return LassoCV(alphas=alphas(*shape), cv=PredefinedSplit(folds)).fit(X, y).mse_path_.mean(axis=1)


def glmnet_lasso(*shape):
    X, y, _, folds = table(*shape)
    call = "cv.glmnet(X, y, lambda = alphas, foldid = folds + 1, standardize = FALSE)$cvm"
    return time_in_r("glmnet", call, X=X, y=y, alphas=alphas(*shape), folds=folds)


def our_logistic(*shape):
    X, _, y, folds = table(*shape)
    return outsample.select(
        outsample.grid(LogisticRegression(), PENALTIES), X, y, cv=folds, metric="log_loss", n_jobs=1
    )


def logistic_cv(*shape):
    X, _, y, folds = table(*shape)
    model = LogisticRegressionCV(l1_ratios=(0,), cv=PredefinedSplit(folds), scoring="neg_log_loss", **PEER_PENALTIES)
    return -model.fit(X, y).scores_.mean(axis=0).ravel()


def glmnet_logistic(*shape):
    X, _, y, folds = table(*shape)
    call = (
        'cv.glmnet(X, y, family = "binomial", alpha = 0, lambda = penalties, foldid = folds + 1, '
        "standardize = FALSE)$cvm / 2"
    )
    return time_in_r("glmnet", call, X=X, y=y, penalties=1 / (CS * 0.9 * len(y)), folds=folds)


def same_curve(ours, theirs):
    """The peers start each fit from the last, so they stop at other points within the same tolerance."""
    return np.allclose(ours.table["cv"], theirs, rtol=5e-3)


def contests():
    lasso, logistic = ("Lasso path, 10 folds", our_lasso), ("Logistic, 30 penalties, 10 folds", our_logistic)
    # On wide data the default Lasso stops so far from the optimum that its weakest penalties have to be retraced.
    tight_lasso = "Lasso path, 10 folds, ours at tol=1e-6", partial(our_lasso, tol=1e-6, max_iter=100_000)
    for (work, ours), shape, peer_name, peer, target in [
        (lasso, (500, 8), "LassoCV", lasso_cv, 8),
        (lasso, (500, 8), "R cv.glmnet", glmnet_lasso, 2),
        (lasso, (20_000, 100), "LassoCV", lasso_cv, 2),
        (lasso, (200, 2000), "LassoCV", lasso_cv, 2),
        (tight_lasso, (200, 2000), "LassoCV", lasso_cv, 2),
        (logistic, (500, 8), "LogisticRegressionCV", logistic_cv, 25),
        (logistic, (500, 8), "R cv.glmnet", glmnet_logistic, 2),
        (logistic, (20_000, 100), "LogisticRegressionCV", logistic_cv, 2),
        (logistic, (700, 11, 0.5), "LogisticRegressionCV", logistic_cv, 15),
        (logistic, (700, 11, 0.8), "LogisticRegressionCV", logistic_cv, 15),
    ]:
        size = "{:,} x {:,}".format(*shape) + "".join(f", correlated {each}" for each in shape[2:])
        yield Contest(work, size, peer_name, target, partial(ours, *shape), partial(peer, *shape), same_curve)
