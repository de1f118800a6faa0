"""The `lightgbm` and `boosted-additive` families: LightGBM's trees, from a constant or from an additive model."""

import sys
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from numbers import Integral
from typing import Any

import numpy as np

from outsample.core.arrays import Floats
from outsample.models.scored.estimator import Scored, ScoredClassifier, ScoredRegressor
from outsample.models.scored.penalised import Coefficients
from outsample.models.scored.terms import Terms
from outsample.models.scored.training import AdditiveFit, Training
from outsample.models.traits import TREE_ENSEMBLE

_OBJECTIVES = {"squared_error": "l2", "log_squared_error": "l2", "absolute_error": "l1"}
# One thread and one way to build histograms, so that the trees are the same on any machine.
_FIXED = {"num_threads": 1, "deterministic": True, "force_col_wise": True, "verbosity": -1, "metric": "none"}
_CATEGORIES = {"min_data_per_group": 50, "cat_smooth": 20, "max_cat_threshold": 8}
START_SHARE = 0.6  # of the additive effects: trees can add the rest, but cannot undo what is wrong in a few rows
SMALL_ROWS, SMALL_BINS, BINS = 3_000, 63, 127
BINNING_ROWS, ROUNDS_A_SAMPLE = 30_000, 5


@cache
def lightgbm_problem() -> str | None:
    """Why LightGBM cannot be loaded, and the command that mends it. None when it can."""
    try:
        import lightgbm  # noqa: F401
    except ImportError:
        return "LightGBM is not installed. Run `pip install lightgbm`"
    except OSError:
        command = {"darwin": "brew install libomp", "win32": "winget install Microsoft.VCRedist.2015+.x64"}
        return f"LightGBM lacks the system's OpenMP library. Run `{command.get(sys.platform, 'apt install libgomp1')}`"
    return None


def _lightgbm() -> Any:
    if problem := lightgbm_problem():
        raise ImportError(f"{problem}.")
    import lightgbm

    return lightgbm


@lru_cache(maxsize=8)
def _parsed(text: str) -> Any:
    return _lightgbm().Booster(model_str=text)


def _tree_scores(booster: Any, X: Floats, first: int = 0) -> Floats:
    return booster.predict(X, start_iteration=first, raw_score=True, num_threads=1).reshape(len(X), -1)


class _Growth:
    """A booster that can be grown further."""

    def __init__(self, training: Training, start: Floats, settings: dict[str, Any]) -> None:
        self.training = training
        labels = training.y if training.response.classifies else training.encoded[:, 0]
        data = _lightgbm().Dataset(
            training.X,
            labels,
            weight=None if (training.weights == 1).all() else training.weights,
            init_score=start.ravel(order="F"),
            categorical_feature=np.flatnonzero(training.categorical).tolist(),
            params=settings,
        )
        self.booster = _lightgbm().Booster(settings, data)
        self.rounds = 0

    def grow_to(self, rounds: int) -> None:
        for _ in range(rounds - self.rounds):
            self.booster.update()
        self.rounds = rounds

    def factor(self) -> float:
        if not self.training.response.keeps_total:
            return 1.0

        def from_fitted(fitted: Floats, _: Any) -> tuple[str, float, bool]:
            return "factor", self.training.total_factor(np.log(fitted)[:, None]), False

        # LightGBM shows the training rows' scores only to a metric. Predicting them again would double the time.
        return float(self.booster.eval_train(from_fitted)[0][2])


class _Boosted(Scored):
    traits = TREE_ENSEMBLE
    varied = "n_estimators"
    n_estimators: int
    start: str
    learning_rate: float
    num_leaves: int
    min_samples_leaf: int
    max_features: float
    max_samples: int | None
    reg_lambda: float
    extra_trees: bool
    random_state: int | None

    def _fit(self, training: Training) -> float:
        self.start_ = self._start(training)
        growth = self._growth(training, self.start_)
        growth.grow_to(_require_rounds(self.n_estimators))
        self.trees_ = growth.booster.model_to_string()
        return growth.factor()

    def _scores(self, X: Floats) -> Floats:
        return self.start_.scores(X) + _tree_scores(_parsed(self.trees_), X)

    def path(self, training: Training, X: Floats, values: Sequence[int]) -> Iterator[Floats]:
        start = self._start(training)
        growth, scores = self._growth(training, start), start.scores(X)
        for rounds in values:
            # A round that finds no split adds no tree, so the booster's own count is the one to go by.
            first = growth.booster.current_iteration()
            growth.grow_to(_require_rounds(rounds))
            if growth.booster.current_iteration() > first:
                scores = scores + _tree_scores(growth.booster, X, first)
            yield growth.factor() * training.response.decode(scores)

    def _start(self, training: Training) -> AdditiveFit:
        if self.start not in ("constant", "additive"):
            raise ValueError(f"`start` must be 'constant' or 'additive', not {self.start!r}.")
        constant = training.constant[0]
        if self.start == "constant":
            return AdditiveFit(Terms([], []), Coefficients(constant, np.empty((0, len(constant))), []))
        full = training.start.coefficients
        intercept = constant + START_SHARE * (full.intercept - constant)
        # Trees cannot tell thousands of levels apart, so those effects are kept whole.
        return AdditiveFit(training.start.terms, Coefficients(intercept, START_SHARE * full.slopes, full.levels))

    def _growth(self, training: Training, start: AdditiveFit) -> _Growth:
        response, constant = training.response, training.constant
        # Leaves and penalties are measured in rows of typical curvature, so that weights act as repeated rows do.
        row = float(response.curvature(response.expected(constant)).mean())
        settings = {
            "objective": _OBJECTIVES.get(response.loss, response.loss),
            "num_class": response.n_outputs,
            "learning_rate": self.learning_rate,
            "num_leaves": self.num_leaves,
            "min_data_in_leaf": 1,
            "min_data_in_bin": 1,
            "min_sum_hessian_in_leaf": (self.min_samples_leaf - 0.5) * row * (0.5 if response.classifies else 1),
            "lambda_l2": self.reg_lambda,
            "feature_fraction_bynode": self.max_features,
            "extra_trees": self.extra_trees,
            "max_bin": SMALL_BINS if training.weights.sum() < SMALL_ROWS else BINS,
            "bin_construct_sample_cnt": BINNING_ROWS,
            "poisson_max_delta_step": 0.1,
            "seed": int(np.random.default_rng(self.random_state).integers(2**31 - 1)),
        }
        if self.max_samples is not None and self.max_samples < len(training.X):
            settings |= {"bagging_fraction": self.max_samples / len(training.X), "bagging_freq": ROUNDS_A_SAMPLE}
        return _Growth(training, start.scores(training.X), settings | _CATEGORIES | _FIXED)


def _require_rounds(rounds: Any) -> int:
    if not isinstance(rounds, Integral) or int(rounds) < 1:
        raise ValueError(f"`n_estimators` must be a positive whole number, not {rounds!r}.")
    return int(rounds)


class BoostedRegressor(ScoredRegressor, _Boosted):
    """Gradient boosting by LightGBM. The fitted trees are kept as text, in `trees_`.

    Parameters
    ----------
    n_estimators : the number of rounds.
    start : {"constant", "additive"}
        What the first tree corrects: the best constant, or most of the way from it to the fit of `AdditiveRegressor`.
    learning_rate, num_leaves, reg_lambda, extra_trees : as in LightGBM.
    min_samples_leaf : about the least weight in a leaf, in rows.
    max_features : the share of the columns that each split chooses from.
    max_samples : about the most rows that a tree is grown on. By default all.
    random_state : int, optional
    loss : {"squared_error", "absolute_error", "poisson", "log_squared_error"}
    categories, drifting, unit_weight : as for `AdditiveRegressor`.
    """

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        start: str = "constant",
        learning_rate: float = 0.1,
        num_leaves: int = 12,
        min_samples_leaf: int = 8,
        max_features: float = 0.6,
        max_samples: int | None = None,
        reg_lambda: float = 3.0,
        extra_trees: bool = False,
        random_state: int | None = None,
        loss: str = "squared_error",
        categories: Sequence[int] = (),
        drifting: Sequence[int] = (),
        unit_weight: float = 1.0,
    ) -> None:
        self.n_estimators = n_estimators
        self.start = start
        self.learning_rate = learning_rate
        self.num_leaves = num_leaves
        self.min_samples_leaf = min_samples_leaf
        self.max_features = max_features
        self.max_samples = max_samples
        self.reg_lambda = reg_lambda
        self.extra_trees = extra_trees
        self.random_state = random_state
        self.loss = loss
        self.categories = categories
        self.drifting = drifting
        self.unit_weight = unit_weight


class BoostedClassifier(ScoredClassifier, _Boosted):
    """Gradient boosting of the log loss, with the parameters of `BoostedRegressor`."""

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        start: str = "constant",
        learning_rate: float = 0.1,
        num_leaves: int = 12,
        min_samples_leaf: int = 8,
        max_features: float = 0.6,
        max_samples: int | None = None,
        reg_lambda: float = 1.0,
        extra_trees: bool = False,
        random_state: int | None = None,
        categories: Sequence[int] = (),
        drifting: Sequence[int] = (),
        unit_weight: float = 1.0,
    ) -> None:
        self.n_estimators = n_estimators
        self.start = start
        self.learning_rate = learning_rate
        self.num_leaves = num_leaves
        self.min_samples_leaf = min_samples_leaf
        self.max_features = max_features
        self.max_samples = max_samples
        self.reg_lambda = reg_lambda
        self.extra_trees = extra_trees
        self.random_state = random_state
        self.categories = categories
        self.drifting = drifting
        self.unit_weight = unit_weight
