"""scikit-learn's scorers that are functions of the confusion counts, as sums over rows.

Sums serve every candidate and bootstrap draw at once, where the scorer itself would be called for each.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from outsample.core.arrays import Array, Ints
from outsample.core.errors import InputError
from outsample.core.metric import Metric
from outsample.core.target import Target
from outsample.metrics.builtin import POSITIVE, UNIT, mean_where_defined

AVERAGES = ("binary", "micro", "macro", "weighted")
CORRELATION = (-1.0, 1.0)
NO_CLASS = -1


@dataclass(frozen=True, kw_only=True)
class OfCounts(Metric):
    """A metric that works on class codes, and on many candidates at once."""

    @property
    def is_additive(self) -> bool:
        return True

    def require_two_classes(self, target: Target, remedy: str) -> None:
        if target.n_classes != 2:
            raise InputError(f"The metric `{self.name}` is for two classes, and there are {target.n_classes}. {remedy}")


@dataclass(frozen=True, kw_only=True)
class Overlap(OfCounts):
    """A class's hits, over a weighted sum of its hits, its cases and its calls: precision, recall, F or Jaccard."""

    shares: tuple[float, float, float]
    average: str = "binary"
    labels: tuple[Any, ...] | None = None
    pos_label: Any = None
    zero_division: float = 0.0

    def terms(self, target: Target, predicted: Array) -> Iterator[Array]:
        for code in self._codes(target):
            actual, called = target.values == code, predicted == code
            yield from (actual & called, actual, called)

    def _codes(self, target: Target) -> Ints:
        if self.average != "binary":
            return _codes_of(self.labels, target)
        self.require_two_classes(target, "Choose an `average`, such as macro.")
        codes = np.array([target.positive]) if self.pos_label is None else _codes_of((self.pos_label,), target)
        if codes[0] == NO_CLASS:
            raise InputError(f"The `pos_label` of `{self.name}` is {self.pos_label!r}, which is none of the classes.")
        return codes

    def combine(self, weight: Array, *sums: Array) -> Array:
        by_class = [sums[at : at + 3] for at in range(0, len(sums), 3)]
        if self.average in ("binary", "micro"):
            return self._ratio(*map(sum, zip(*by_class, strict=True)))
        # Unless the labels are given, a class counts only where it is a case or a call.
        ratios = [np.where((own[1] + own[2] > 0) | bool(self.labels), self._ratio(*own), np.nan) for own in by_class]
        plain = mean_where_defined(ratios)
        if self.average == "macro":
            return plain
        cases = np.array([~np.isnan(ratio) * own[1] for ratio, own in zip(ratios, by_class, strict=True)])
        return np.where(cases.any(axis=0), np.nansum(cases * ratios, axis=0) / cases.sum(axis=0), plain)

    def _ratio(self, hits: Any, cases: Any, calls: Any) -> Array:
        whole = self.shares[0] * hits + self.shares[1] * cases + self.shares[2] * calls
        return np.where(whole > 0, hits / whole, self.zero_division)


@dataclass(frozen=True, kw_only=True)
class Kappa(OfCounts):
    """Cohen's. A disagreement costs the steps between its classes to this `power`, so 0 counts them all alike."""

    power: int = 0
    labels: tuple[Any, ...] | None = None
    undefined: float = math.nan

    def terms(self, target: Target, predicted: Array) -> Iterator[Array]:
        ordered = self.labels is None and target.order is not None
        codes = np.asarray(target.order) if ordered else _codes_of(self.labels, target)
        # Unless the classes are laid down, one that is neither a case nor a call makes no step.
        yield np.full(target.values.shape, ordered or self.labels is not None)
        calls = [predicted == code for code in codes]
        yield from (actual & called for actual in (target.values == code for code in codes) for called in calls)

    def combine(self, weight: Array, *sums: Array) -> Array:
        size = math.isqrt(len(sums) - 1)
        table = np.array(sums[1:]).reshape(size, size, *np.shape(sums[1]))
        cases, calls = table.sum(axis=1), table.sum(axis=0)
        places = np.cumsum((cases + calls > 0) | (sums[0] > 0), axis=0)
        steps = np.abs(places[:, None] - places)
        costs = (steps > 0) * steps**self.power
        chance = (costs * cases[:, None] * calls).sum(axis=(0, 1)) / cases.sum(axis=0)
        return np.where(chance > 0, 1 - (costs * table).sum(axis=(0, 1)) / chance, self.undefined)


class AdjustedBalance(OfCounts):
    """Balanced accuracy, rescaled so that guessing scores zero."""

    def terms(self, target: Target, predicted: Array) -> Iterator[Array]:
        right = predicted == target.values
        for code in range(target.n_classes):
            yield from (right & (target.values == code), target.values == code)

    def combine(self, weight: Array, *sums: Array) -> Array:
        recalls = [right / size for right, size in zip(sums[::2], sums[1::2], strict=True)]
        chance = np.divide(1, sum(size > 0 for size in sums[1::2]))
        return np.asarray((mean_where_defined(recalls) - chance) / (1 - chance))


@dataclass(frozen=True, kw_only=True)
class LikelihoodRatio(OfCounts):
    """How much likelier a call of this class is among the cases of the second class than of the first."""

    call: int

    def terms(self, target: Target, predicted: Array) -> Iterator[Array]:
        self.require_two_classes(target, "Use another.")
        called = predicted == self.call
        for code in (1, 0):
            yield from (called & (target.values == code), target.values == code)

    def combine(self, weight: Array, *sums: Array) -> Array:
        right, cases, wrong, others = sums
        return np.where(wrong > 0, right * others / (wrong * cases), 1.0)


@dataclass(frozen=True, kw_only=True)
class Agreement(OfCounts):
    """The rows that are labelled rightly, or else wrongly: their share, or else their number."""

    right: bool
    normalize: bool = True

    def terms(self, target: Target, predicted: Array) -> Iterator[Array]:
        yield (predicted == target.values) == self.right

    def combine(self, weight: Array, *sums: Array) -> Array:
        return sums[0] / weight if self.normalize else sums[0]


def _codes_of(labels: tuple[Any, ...] | None, target: Target) -> Ints:
    if labels is None:
        return np.arange(target.n_classes)
    codes = {label: code for code, label in enumerate(np.asarray(target.classes).tolist())}
    return np.array([codes.get(label, NO_CLASS) for label in labels])


Make = Callable[..., Metric]


def _labels(labels: Any) -> tuple[Any, ...] | None:
    if labels is not None and not len(labels):
        raise ValueError(labels)
    return None if labels is None else tuple(np.asarray(labels).tolist())


def _overlap(
    shares: tuple[float, float, float],
    /,
    *,
    average: str = "binary",
    labels: Any = None,
    pos_label: Any = None,
    zero_division: Any = "warn",
) -> Make:
    nothing = 0.0 if zero_division == "warn" else float(zero_division)
    if average not in AVERAGES or not (nothing in UNIT or math.isnan(nothing)):
        raise ValueError(average)
    settings = {"average": average, "labels": _labels(labels), "pos_label": pos_label, "zero_division": nothing}
    return partial(Overlap, range=UNIT, shares=shares, **settings)


def _f_score(*, beta: float, **options: Any) -> Make:
    if not (isinstance(beta, Real) and 0 < beta < 1e6):
        raise ValueError(beta)
    return _overlap((0, beta**2 / (1 + beta**2), 1 / (1 + beta**2)), **options)


def _kappa(*, labels: Any = None, weights: str | None = None, replace_undefined_by: float = math.nan) -> Make:
    power = (None, "linear", "quadratic").index(weights)
    return partial(Kappa, range=CORRELATION, power=power, labels=_labels(labels), undefined=float(replace_undefined_by))


def _balance(*, adjusted: bool) -> Make:
    if adjusted is not True:
        raise ValueError(adjusted)
    return partial(AdjustedBalance, range=CORRELATION)


def _agreement(right: bool, /, *, normalize: bool = True) -> Make:
    return partial(Agreement, range=UNIT if normalize else POSITIVE, right=right, normalize=bool(normalize))


# Each takes the scorer's options, and raises on those that it does not know.
_BY_FUNCTION: dict[str, Callable[..., Make]] = {
    "precision_score": partial(_overlap, (0, 0, 1)),
    "recall_score": partial(_overlap, (0, 1, 0)),
    "jaccard_score": partial(_overlap, (-1, 1, 1)),
    "f1_score": partial(_overlap, (0, 0.5, 0.5)),
    "fbeta_score": _f_score,
    "cohen_kappa_score": _kappa,
    "balanced_accuracy_score": _balance,
    "accuracy_score": partial(_agreement, True),
    "zero_one_loss": partial(_agreement, False),
    "hamming_loss": lambda: _agreement(False),
    "positive_likelihood_ratio": lambda: partial(LikelihoodRatio, range=POSITIVE, call=1),
    "negative_likelihood_ratio": lambda: partial(LikelihoodRatio, range=POSITIVE, call=0),
}


def of_counts(name: str, function: Any, options: Mapping[str, Any], greater_is_better: bool) -> Metric | None:
    """The metric for a function of labels with these options, or None if the function itself must be called."""
    read = _BY_FUNCTION.get(getattr(function, "__name__", ""))
    if read is None or not function.__module__.startswith("sklearn.metrics."):
        return None
    try:
        make = read(**options)
    except (TypeError, ValueError):
        return None
    return make(name, needs="labels", greater_is_better=greater_is_better)
