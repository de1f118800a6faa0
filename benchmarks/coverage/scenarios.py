"""The scenarios of the coverage study."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import worlds
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import GradientBoostingRegressor, RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from outsample import NeighborsClassifier, grid


class ColumnSign(ClassifierMixin, BaseEstimator):
    """Predicts from the sign of one column, so that candidates are independent of each other."""

    def __init__(self, column=0):
        self.column = column

    def fit(self, X, y):
        self.classes_ = np.array([0, 1])
        return self

    def predict(self, X):
        return (X[:, self.column] > 0).astype(int)


@dataclass(frozen=True, eq=False)
class Scenario:
    """`metric` is scored, and None is the default. It also chooses, unless `options` names another.

    A `hard` scenario has heavy tails or under ten groups, and is to reach 90%.
    """

    name: str
    world: Callable
    models: object
    metric: str
    options: dict = field(default_factory=dict)
    hard: bool = False
    slow: bool = False
    pure_noise: bool = False
    gaussian: bool = False
    precise: bool = False  # its bias is too near a target for 1,000 replications to tell


KNN = grid(NeighborsClassifier(), {"n_neighbors": [1, 3, 5, 7, 9, 11, 15, 19, 25, 31]})
SIGNS = grid(ColumnSign(), {"column": range(100)})
RIDGE = grid(Ridge(), {"alpha": np.logspace(-2, 3, 20)})
SCALED_RIDGE = grid(make_pipeline(StandardScaler(), Ridge()), {"ridge__alpha": np.logspace(-2, 3, 20)})
_TIGHT = LogisticRegression(solver="newton-cholesky", tol=1e-8)
LOGISTIC = grid(_TIGHT, {"C": np.logspace(-2, 2, 8)})
SCALED_LOGISTIC = grid(make_pipeline(StandardScaler(), _TIGHT), {"logisticregression__C": np.logspace(-2, 2, 8)})
FOREST = grid(RandomForestClassifier(), {"n_estimators": [20, 40], "min_samples_leaf": [1, 5]})
BOOSTING = grid(GradientBoostingRegressor(learning_rate=0.2), {"n_estimators": [25, 50, 100], "max_depth": [1, 3]})

_regression = partial(Scenario, gaussian=True)
_positive = {"positive": 1}

SCENARIOS = [
    Scenario("Mangoes, kNN, n = 50", partial(worlds.mangoes, n=50), KNN, "error_rate"),
    Scenario("Mangoes, kNN, n = 200", partial(worlds.mangoes, n=200), KNN, "error_rate"),
    Scenario("Mangoes, kNN, n = 1,000", partial(worlds.mangoes, n=1000), KNN, "error_rate"),
    Scenario("Mangoes, one-se rule, n = 200", partial(worlds.mangoes, n=200), KNN, "error_rate", {"rule": "one-se"}),
    Scenario(
        "Coin flips, 100 candidates, n = 100", partial(worlds.coin_flips, n=100), SIGNS, "error_rate", pure_noise=True
    ),
    Scenario(
        "5% positives, error rate, n = 200", partial(worlds.logistic, n=200, intercept=-3.8), LOGISTIC, "error_rate"
    ),
    Scenario("1% error, n = 100", partial(worlds.two_clusters, n=100), KNN, "error_rate"),
    Scenario("Four classes, n = 200", partial(worlds.four_classes, n=200), KNN, "error_rate"),
    Scenario("Four classes, AUC, n = 200", partial(worlds.four_classes, n=200), KNN, "roc_auc"),
    Scenario("AUC, n = 200", partial(worlds.logistic, n=200), LOGISTIC, "roc_auc"),
    Scenario("AUC, 10% positives, n = 200", partial(worlds.logistic, n=200, intercept=-2.9), LOGISTIC, "roc_auc"),
    Scenario("AUC, pure noise, n = 100", partial(worlds.logistic, n=100, strength=0), KNN, "roc_auc", pure_noise=True),
    Scenario(
        "Average precision, n = 300", partial(worlds.logistic, n=300, intercept=-1.5), LOGISTIC, "average_precision"
    ),
    Scenario("F1, n = 200", partial(worlds.logistic, n=200, intercept=-1), LOGISTIC, "f1", _positive),
    Scenario("Log loss, n = 200", partial(worlds.logistic, n=200), LOGISTIC, "log_loss"),
    Scenario(
        "Balanced accuracy, 5% class, n = 200",
        partial(worlds.logistic, n=200, strength=3, intercept=-5.7),
        LOGISTIC,
        "balanced_accuracy",
    ),
    _regression("Ridge, n = 100, p = 20", partial(worlds.linear, n=100, p=20), RIDGE, "mse"),
    _regression("Ridge, R², n = 100, p = 20", partial(worlds.linear, n=100, p=20), RIDGE, "r2", precise=True),
    _regression("Ridge, MAE, n = 100, p = 20", partial(worlds.linear, n=100, p=20), RIDGE, "mae"),
    _regression("Ridge, n = 30, p = 5", partial(worlds.linear, n=30, p=5), RIDGE, "rmse"),
    _regression("Ridge, n = 10,000, p = 20", partial(worlds.linear, n=10_000, p=20), RIDGE, "rmse"),
    _regression(
        "Ridge, pure noise, n = 100",
        partial(worlds.linear, n=100, p=10, signal=0),
        RIDGE,
        "rmse",
        pure_noise=True,
        precise=True,
    ),
    _regression("40 groups of 5", partial(worlds.grouped, n_groups=40, size=5), RIDGE, "mse"),
    _regression("40 unequal groups", partial(worlds.grouped, n_groups=40), RIDGE, "mse"),
    _regression("Weights, n = 200", partial(worlds.weighted, n=200), RIDGE, "mse"),
    Scenario("Forests, mangoes, n = 200", partial(worlds.mangoes, n=200), FOREST, "error_rate", slow=True),
    _regression("Boosting, n = 200", partial(worlds.curved, n=200), BOOSTING, "rmse", slow=True),
    _regression("Auto, n = 100", partial(worlds.curved, n=100), "auto", "rmse", slow=True),
    Scenario("Real wages, n = 300", partial(worlds.log_wages, n=300), SCALED_RIDGE, "rmse"),
    Scenario("Real insurance, AUC, n = 300", partial(worlds.insured, n=300), SCALED_LOGISTIC, "roc_auc"),
    Scenario(
        "One useful candidate in 100, n = 100",
        partial(worlds.coin_flips, n=100, useful_error=0.38),
        SIGNS,
        "error_rate",
    ),
    _regression("Ridge, n = 100, p = 80", partial(worlds.linear, n=100, p=80, signal=4), RIDGE, "mse"),
    _regression("Least squares, n = 100, p = 80", partial(worlds.linear, n=100, p=80), LinearRegression(), "mse"),
    Scenario("Heavy tails, n = 500", partial(worlds.heavy_tailed, n=500), RIDGE, "mse", hard=True),
    _regression("Ten groups of 20", partial(worlds.grouped, n_groups=10, size=20), RIDGE, "mse"),
    _regression("Time series, n = 120", partial(worlds.autocorrelated, n=120, p=15), RIDGE, "mse"),
    _regression("Time series, n = 1,000", partial(worlds.autocorrelated, n=1000, persistence=0.9), RIDGE, "mse"),
    Scenario("A tree on crossed signs, n = 200", partial(worlds.crossed_signs, n=200), "tree", "accuracy"),
    Scenario("Diamond prices, n = 300", partial(worlds.diamonds, n=300), "ridge", "rmse", slow=True),
    _regression("Panel, 30 groups x 24 periods", partial(worlds.panel, n_groups=30, n_periods=24), RIDGE, "rmse"),
    _regression("A year with a trend of 1.5 SDs", partial(worlds.daily, trend=1.5), "ridge", "rmse", slow=True),
    _regression("A year with a trend of 3 SDs", partial(worlds.daily, trend=3), "ridge", "rmse", slow=True),
    _regression("A year with a wave", partial(worlds.daily, wave=1), "ridge", "rmse", slow=True),
    Scenario("Incomes, n = 100", partial(worlds.incomes, n=100), "ridge", "rmse", hard=True, slow=True),
    Scenario(
        "Incomes, MAE beside RMSE, n = 100",
        partial(worlds.incomes, n=100),
        "ridge",
        "mae",
        {"metric": "rmse"},
        slow=True,
    ),
    _regression("Five sites of 60", partial(worlds.sites, n_groups=5, size=60), RIDGE, "rmse", hard=True),
    Scenario("Four hospitals, AUC", partial(worlds.hospitals, n_groups=4, size=150), LOGISTIC, "roc_auc", hard=True),
    _regression("Weights that grow with the noise", partial(worlds.noisy_where_heavy, n=200), RIDGE, "rmse"),
    Scenario(
        "2% positives, F1 after AUC, n = 600",
        partial(worlds.logistic, n=600, intercept=-4.9),
        LOGISTIC,
        "f1",
        {"metric": "roc_auc"},
    ),
    Scenario("15 school districts", partial(worlds.districts, n_groups=15), SCALED_LOGISTIC, "accuracy"),
    Scenario(
        "Churn, log loss, a wild rival, n = 200", partial(worlds.churn, n=200), ["ridge", "knn"], "log_loss", slow=True
    ),
]
