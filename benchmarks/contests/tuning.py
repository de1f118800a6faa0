"""The searches that people wait for: boosting libraries, kernels, pruning, text, column selectors, the elastic net."""

from functools import cache, partial
from importlib import import_module

import numpy as np
from harness import Contest, PeerMissing, best_time
from sklearn.base import is_classifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import ElasticNet, ElasticNetCV, LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, ParameterGrid
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier

import outsample
from outsample.core.versions import HAS_ALPHA

FOLDS = KFold(3)
SIZES = [50, 100, 150, 200, 250]
PENALTIES = [0.01, 0.1, 1.0, 10.0, 100.0]
LOGISTIC_PENALTIES = {"logistic__alpha": [1 / C for C in PENALTIES]} if HAS_ALPHA else {"logistic__C": PENALTIES}
ALPHAS, RATIOS = np.geomspace(1, 1e-3, 15), [0.2, 0.5, 0.8]


@cache
def table(rows, columns, classify):
    """Mildly correlated columns, of which the first four matter, partly in a curved way."""
    rng = np.random.default_rng(0)
    X = np.sqrt(0.8) * rng.normal(size=(rows, columns)) + np.sqrt(0.2) * rng.normal(size=(rows, 1))
    y = X[:, 0] + X[:, 1] * X[:, 2] + np.abs(X[:, 3]) + rng.normal(size=rows)
    return X, (y > 1) * 1 if classify else y


@cache
def documents(rows, words, classify):
    """Words drawn by Zipf's law from 20,000, at rates that differ a little between two classes."""
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=rows)
    rates = np.exp(0.15 * rng.normal(size=(2, 20_000))) / np.arange(1, 20_001)
    drawn = [rng.choice(20_000, size=(rows, words), p=each / each.sum()) for each in rates]
    return np.array([" ".join(f"w{n}" for n in drawn[label][at]) for at, label in enumerate(y)], dtype=object), y


def library(name):
    try:
        return import_module(name)
    except ImportError:
        raise PeerMissing(f"{name} is not installed") from None


def lightgbm():
    return library("lightgbm").LGBMClassifier(n_jobs=1, verbose=-1, random_state=0)


def xgboost():
    return library("xgboost").XGBClassifier(n_jobs=1, random_state=0)


def catboost():
    settings = {"learning_rate": 0.1, "thread_count": 1, "verbose": False, "allow_writing_files": False}
    return library("catboost").CatBoostClassifier(**settings)


def ours(make, parameters, source, shape, metric):
    model = make()
    X, y = source(*shape, is_classifier(model))
    return outsample.select(outsample.grid(model, parameters), X, y, cv=FOLDS, metric=metric, n_jobs=1)


def our_search(make, parameters, source, shape, metric):
    return grid_search(make, parameters, source, shape, metric, outsample.GridSearchCV)


def grid_search(make, parameters, source, shape, metric, kind=GridSearchCV):
    model, scoring = make(), {"mse": "neg_mean_squared_error", "log_loss": "neg_log_loss"}.get(metric, metric)
    search = kind(model, parameters, cv=FOLDS, scoring=scoring, n_jobs=1).fit(*source(*shape, is_classifier(model)))
    return np.abs(search.cv_results_["mean_test_score"])


def native_cv(name, parameters, shape):
    """The library's own `cv` for each of the other settings, and then a fit of the best, as the others make."""
    module, (X, y) = library(name), table(*shape, True)
    others = list(ParameterGrid({key: values for key, values in parameters.items() if key != "n_estimators"}))
    if name == "lightgbm":
        data, fixed = module.Dataset(X, y), {"objective": "binary", "num_threads": 1, "verbose": -1, "seed": 0}
    else:
        data, fixed = module.DMatrix(X, y, nthread=1), {"objective": "binary:logistic", "nthread": 1, "seed": 0}
    column = "valid binary_logloss-mean" if name == "lightgbm" else "test-logloss-mean"
    curves = [module.cv(fixed | each, data, SIZES[-1], folds=list(FOLDS.split(X)))[column] for each in others]
    scores = np.array(curves)[:, np.array(SIZES) - 1]
    setting, size = np.unravel_index(scores.argmin(), scores.shape)
    module.train(fixed | others[setting], data, SIZES[size])
    return scores.ravel()


def elastic_net_cv(shape):
    model = ElasticNetCV(alphas=ALPHAS, l1_ratio=RATIOS, cv=FOLDS).fit(*table(*shape, False))
    return model.mse_path_.mean(axis=2).T.ravel()


def close(tolerance):
    def agree(answer, scores):
        own = answer if isinstance(answer, np.ndarray) else answer.table["cv"]
        return np.allclose(own, scores, rtol=tolerance, atol=0)

    return agree


def rows(work, make, parameters, shape, metric, target, source=table, tolerance=1e-6):
    """`select` and our search, beside GridSearchCV. Folds are of one size, so pooled scores are the folds' means."""
    arguments, size = (make, parameters, source, shape, metric), "{:,} x {:,}".format(*shape)
    peer = cache(partial(best_time, partial(grid_search, *arguments)))
    yield Contest(work, size, "GridSearchCV", target, partial(ours, *arguments), peer, close(tolerance))
    work += ", our `GridSearchCV`"
    yield Contest(work, size, "GridSearchCV", target, partial(our_search, *arguments), peer, close(tolerance))


def contests():
    shape = (1800, 20)
    for name, words, make, others in [
        ("lightgbm", "LightGBM", lightgbm, {"learning_rate": [0.03, 0.1], "max_depth": [3, 6]}),
        ("xgboost", "XGBoost", xgboost, {"learning_rate": [0.03, 0.1], "max_depth": [3, 6]}),
    ]:
        work, parameters = f"{words}, 5 sizes x 4 settings", others | {"n_estimators": SIZES}
        yield from rows(work, make, parameters, shape, "log_loss", 2.3)
        call, peer = (
            partial(ours, make, parameters, table, shape, "log_loss"),
            partial(native_cv, name, parameters, shape),
        )
        # lightgbm.cv takes its bins from all the rows, the held-out ones too, so its scores differ a little.
        yield Contest(work, "1,800 x 20", f"{name}.cv", round(1 / 1.15, 2), call, peer, close(0.05))
    parameters = {"depth": [3, 5], "n_estimators": SIZES}
    yield from rows("CatBoost, 5 sizes x 2 settings", catboost, parameters, shape, "log_loss", 2)
    parameters = {"C": [0.1, 1, 10, 100], "gamma": [0.001, 0.01, 0.1, 1]}
    yield from rows("SVC, 4 C x 4 gamma", SVC, parameters, shape, "accuracy", 2.5)
    yield from rows("SVR, 4 C x 4 gamma", SVR, parameters, shape, "mse", 2.5)
    tree, parameters = partial(DecisionTreeClassifier, random_state=0), {"ccp_alpha": np.geomspace(1e-4, 0.03, 20)}
    yield from rows("Tree, 20 values of `ccp_alpha`", tree, parameters, shape, "accuracy", 6)
    words = partial(Pipeline, [("tfidf", TfidfVectorizer()), ("logistic", LogisticRegression(max_iter=1000))])
    parameters = {"tfidf__ngram_range": [(1, 1), (1, 2)], "tfidf__min_df": [1, 3], **LOGISTIC_PENALTIES}
    yield from rows("TF-IDF, 4 settings x 5 penalties", words, parameters, (1800, 80), "log_loss", 3.5, documents)
    best = partial(Pipeline, [("best", SelectKBest()), ("logistic", LogisticRegression(max_iter=1000))])
    parameters = {"best__k": [5, 10, 20, 50, 100], **LOGISTIC_PENALTIES}
    yield from rows("`SelectKBest`, 5 sizes x 5 penalties", best, parameters, (1800, 300), "log_loss", 1.5)
    arguments = ElasticNet, {"alpha": ALPHAS, "l1_ratio": RATIOS}, table, (2000, 55), "mse"
    peer = partial(elastic_net_cv, (2000, 55))
    yield Contest(
        "Elastic net, 45 settings", "2,000 x 55", "ElasticNetCV", 2, partial(ours, *arguments), peer, close(5e-3)
    )
