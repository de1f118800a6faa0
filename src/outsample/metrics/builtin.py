"""The built-in metrics that are functions of sums over rows."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
from scipy.special import xlogy

from outsample.core.arrays import Array
from outsample.core.metric import Metric
from outsample.core.target import Target, Task

PROBABILITY_CLIP = 1e-15
UNIT = (0.0, 1.0)
POSITIVE = (0.0, math.inf)

_INSTANCES: dict[str, Metric] = {}


@dataclass(frozen=True, kw_only=True)
class BuiltIn(Metric):
    """A metric that works on class codes, and on many candidates at once."""

    words: str

    def __post_init__(self) -> None:
        super().__post_init__()
        _INSTANCES.setdefault(self.name, self)

    def __reduce__(self) -> tuple[Callable[..., Metric], tuple[Any, ...]]:
        """These are told apart by identity, so a copied or unpickled result must hold the very same one."""
        return _by_name, (self.name,)

    @property
    def task(self) -> Task:
        return "regression" if self.needs == "values" else "classification"

    @property
    def label(self) -> str:
        return self.words

    @property
    def is_additive(self) -> bool:
        return True


@dataclass(frozen=True, kw_only=True)
class MeanLoss(BuiltIn):
    per_row: Callable[[Target, Array], Array]
    finish: Callable[[Array], Array] = np.positive

    @property
    def has_row_loss(self) -> bool:
        return True

    def row_losses(self, target: Target, predicted: Array) -> Array:
        return self.per_row(target, predicted)

    def from_mean_loss(self, mean: Array) -> Array:
        return self.finish(mean)


class R2(BuiltIn):
    def terms(self, target: Target, predicted: Array) -> Iterable[Array]:
        # Centred, so that a large offset does not swamp the variance.
        centred = target.values - target.values.mean(axis=-1, keepdims=True)
        return squared_error(target, predicted), centred, centred**2

    def combine(self, weight: Array, *sums: Array) -> Array:
        errors, total, squares = sums
        spread = squares - total**2 / weight
        return 1 - errors / np.where(spread > 1e-12 * squares, spread, np.nan)


@dataclass(frozen=True, kw_only=True)
class F1(BuiltIn):
    """For the positive class of two. With more classes, or `macro`, the mean over the classes that occur."""

    macro: bool = False

    def terms(self, target: Target, predicted: Array) -> Iterator[Array]:
        for code in range(target.n_classes) if self.macro or target.positive is None else [target.positive]:
            actual, called = target.values == code, predicted == code
            yield actual & called
            yield actual ^ called

    def combine(self, weight: Array, *sums: Array) -> Array:
        hits, misses = sums[::2], sums[1::2]
        return mean_where_defined([2 * hit / (2 * hit + miss) for hit, miss in zip(hits, misses, strict=True)])


@dataclass(frozen=True, kw_only=True)
class Rate(BuiltIn):
    """The share of some rows that are labelled rightly: for the positive class of two, or the mean over more."""

    of: Literal["cases", "others", "calls"]

    def among(self, truth: Array, predicted: Array, code: int) -> Array:
        return predicted == code if self.of == "calls" else (truth == code) == (self.of == "cases")

    def terms(self, target: Target, predicted: Array) -> Iterator[Array]:
        for code in range(target.n_classes) if target.positive is None else [target.positive]:
            counted = self.among(target.values, predicted, code)
            yield counted & ((target.values == code) == (predicted == code))
            yield counted

    def combine(self, weight: Array, *sums: Array) -> Array:
        # A model that calls no case has a precision of 0, as in scikit-learn.
        nothing = 0.0 if self.of == "calls" else np.nan
        pairs = zip(sums[::2], sums[1::2], strict=True)
        return mean_where_defined([np.where(size > 0, right / size, nothing) for right, size in pairs])


class MatthewsCorrelation(BuiltIn):
    def terms(self, target: Target, predicted: Array) -> Iterator[Array]:
        yield predicted == target.values
        for code in range(target.n_classes):
            yield target.values == code
            yield predicted == code

    def combine(self, weight: Array, *sums: Array) -> Array:
        right, actual, called = sums[0] / weight, [n / weight for n in sums[1::2]], [n / weight for n in sums[2::2]]
        chance = sum(share * calls for share, calls in zip(actual, called, strict=True))
        spread = (1 - sum(share**2 for share in actual)) * (1 - sum(share**2 for share in called))
        return np.where(spread > 1e-14, (right - chance) / np.sqrt(spread), 0.0)


@dataclass(frozen=True, kw_only=True)
class Cost(MeanLoss):
    """The mean cost of a case, from the `costs` of a false alarm and of a miss."""

    costs: tuple[float, float]

    @classmethod
    def of(cls, false_alarm: float, miss: float) -> "Cost":
        costs = (false_alarm, miss)
        per_row = partial(_cost, costs)
        return cls("cost", words="cost per case", needs="labels", range=(0.0, max(costs)), per_row=per_row, costs=costs)

    def __reduce__(self) -> tuple[Callable[..., Metric], tuple[Any, ...]]:
        return Cost.of, self.costs


class BalancedAccuracy(BuiltIn):
    def terms(self, target: Target, predicted: Array) -> Iterator[Array]:
        right = predicted == target.values
        for code in range(target.n_classes):
            actual = target.values == code
            yield right & actual
            yield actual

    def combine(self, weight: Array, *sums: Array) -> Array:
        recalls = [right / size for right, size in zip(sums[::2], sums[1::2], strict=True)]
        present = sum(size > 0 for size in sums[1::2])
        return np.where(present > 1, mean_where_defined(recalls), np.nan)


def mean_where_defined(parts: list[Array]) -> Array:
    """The mean over classes, leaving out those with no value."""
    with np.errstate(invalid="ignore"):
        return np.nansum(parts, axis=0) / np.sum(~np.isnan(parts), axis=0)


def squared_error(target: Target, predicted: Array) -> Array:
    residuals = predicted - target.values
    return np.square(residuals, out=residuals)


def absolute_error(target: Target, predicted: Array) -> Array:
    residuals = predicted - target.values
    return np.abs(residuals, out=residuals)


def mistakes(target: Target, predicted: Array) -> Array:
    return predicted != target.values


def _by_name(name: str) -> Metric:
    return _INSTANCES[name]


def _cost(costs: tuple[float, float], target: Target, predicted: Array) -> Array:
    return mistakes(target, predicted) * np.where(target.values == target.positive, costs[1], costs[0])


def _poisson_deviance(target: Target, predicted: Array) -> Array:
    with np.errstate(divide="ignore", invalid="ignore"):
        means = np.where(predicted >= 0, predicted, np.nan)
        return 2 * (xlogy(target.values, target.values) - xlogy(target.values, means) - target.values + means)


def _one_minus(mean: Array) -> Array:
    return 1 - mean


def _of_true_class(target: Target, probabilities: Array) -> Array:
    if target.values.ndim == 1:  # one index then serves every candidate
        cells = target.values + probabilities.shape[-1] * np.arange(len(target.values))
        return probabilities.reshape(*probabilities.shape[:-2], -1).take(cells, axis=-1)
    codes = np.broadcast_to(target.values, probabilities.shape[:-1])
    return np.take_along_axis(probabilities, codes[..., None], axis=-1)[..., 0]


def _log_loss(target: Target, probabilities: Array) -> Array:
    return -np.log(np.clip(_of_true_class(target, probabilities), PROBABILITY_CLIP, 1))


def _brier(target: Target, probabilities: Array) -> Array:
    """Summed over the classes, and halved for two, as in scikit-learn."""
    true = _of_true_class(target, probabilities)
    if target.n_classes == 2:
        return (1 - true) ** 2
    return np.maximum(np.einsum("...c,...c->...", probabilities, probabilities) - 2 * true + 1, 0)


ACCURACY = MeanLoss(
    "accuracy",
    words="accuracy",
    needs="labels",
    range=UNIT,
    greater_is_better=True,
    per_row=mistakes,
    finish=_one_minus,
)
ERROR_RATE = MeanLoss("error_rate", words="error rate", needs="labels", range=UNIT, per_row=mistakes)
BALANCED_ACCURACY = BalancedAccuracy(
    "balanced_accuracy", words="balanced accuracy", needs="labels", range=UNIT, greater_is_better=True
)
F1_SCORE = F1("f1", words="F1 score", needs="labels", range=UNIT, greater_is_better=True)
F1_MACRO = F1("f1_macro", words="macro F1 score", needs="labels", range=UNIT, greater_is_better=True, macro=True)
_rate = partial(Rate, needs="labels", range=UNIT, greater_is_better=True)
SENSITIVITY = _rate("sensitivity", words="sensitivity", of="cases")
RECALL = _rate("recall", words="recall", of="cases")
SPECIFICITY = _rate("specificity", words="specificity", of="others")
PRECISION = _rate("precision", words="precision", of="calls")
MCC = MatthewsCorrelation(
    "mcc", words="Matthews correlation", needs="labels", range=(-1.0, 1.0), greater_is_better=True
)
LOG_LOSS = MeanLoss("log_loss", words="log loss", needs="probabilities", range=POSITIVE, per_row=_log_loss, degree=2)
BRIER = MeanLoss("brier", words="Brier score", needs="probabilities", range=(0.0, 2.0), per_row=_brier, degree=2)
MSE = MeanLoss("mse", words="MSE", range=POSITIVE, per_row=squared_error, degree=2, tail=2)
RMSE = MeanLoss("rmse", words="RMSE", range=POSITIVE, per_row=squared_error, finish=np.sqrt, degree=1, tail=2)
MAE = MeanLoss("mae", words="MAE", range=POSITIVE, per_row=absolute_error, degree=1, tail=1)
POISSON_DEVIANCE = MeanLoss(
    "poisson_deviance", words="Poisson deviance", range=POSITIVE, per_row=_poisson_deviance, degree=2, tail=2
)
R_SQUARED = R2("r2", words="R²", range=(-math.inf, 1.0), greater_is_better=True, degree=2, tail=2)
