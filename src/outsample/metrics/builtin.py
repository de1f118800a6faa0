"""The built-in metrics that are functions of sums over rows."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from outsample.core.arrays import Array
from outsample.core.metric import Metric
from outsample.core.target import Target, Task

PROBABILITY_CLIP = 1e-15
UNIT = (0.0, 1.0)
POSITIVE = (0.0, math.inf)


@dataclass(frozen=True, kw_only=True)
class BuiltIn(Metric):
    """A metric that works on class codes, and on many candidates at once."""

    words: str

    def __reduce__(self) -> tuple[Callable[[str], Metric], tuple[str]]:
        """These are told apart by identity, so a copied or unpickled result must hold the very same one."""
        from outsample.metrics.lookup import find_metric

        return find_metric, (self.name,)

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


def _one_minus(mean: Array) -> Array:
    return 1 - mean


def _of_true_class(target: Target, probabilities: Array) -> Array:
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
LOG_LOSS = MeanLoss("log_loss", words="log loss", needs="probabilities", range=POSITIVE, per_row=_log_loss)
BRIER = MeanLoss("brier", words="Brier score", needs="probabilities", range=(0.0, 2.0), per_row=_brier)
MSE = MeanLoss("mse", words="MSE", range=POSITIVE, per_row=squared_error)
RMSE = MeanLoss("rmse", words="RMSE", range=POSITIVE, per_row=squared_error, finish=np.sqrt)
MAE = MeanLoss("mae", words="MAE", range=POSITIVE, per_row=absolute_error)
R_SQUARED = R2("r2", words="R²", range=(-math.inf, 1.0), greater_is_better=True)
