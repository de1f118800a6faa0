"""What the bootstrap and the jackknife ask of a statistic, and the answers for functions of sums over rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from outsample.core.arrays import CHUNK_CELLS, Array, Floats, Ints, chunks
from outsample.core.errors import InputError
from outsample.core.metric import Metric
from outsample.core.resamples import Resamples
from outsample.core.target import Target

BATCH_CELLS = CHUNK_CELLS // 8  # small enough to stay in the processor's cache


class Statistic(ABC):
    """A function of `n_rows` rows. It is NaN where it is undefined."""

    n_rows: int

    @property
    @abstractmethod
    def value(self) -> Floats:
        """On all the rows."""

    @abstractmethod
    def replicates(self, samples: Resamples) -> Floats:
        """On each sample."""

    @abstractmethod
    def without(self, units: Ints) -> Floats:
        """Without each unit in turn. `units` holds each row's unit, numbered from 0."""

    def has_closed_jackknife(self, units: Ints) -> bool:
        """Whether `without` costs about one evaluation, and not one for each unit."""
        return False

    def component_names(self, name: str) -> list[str]:
        return [name] if len(self.value) == 1 else [f"{name}[{at}]" for at in range(len(self.value))]


@dataclass(frozen=True, eq=False)
class OfRows(Statistic):
    """Any function of row positions."""

    n_rows: int
    function: Callable[[Ints], Any]

    @cached_property
    def _answer(self) -> Any:
        return self.function(np.arange(self.n_rows))

    @cached_property
    def value(self) -> Floats:
        return _numbers(self._answer)

    def replicates(self, samples: Resamples) -> Floats:
        return np.array([self._on(rows) for rows in samples])

    def without(self, units: Ints) -> Floats:
        return np.array([self._on(np.flatnonzero(units != unit)) for unit in range(units.max() + 1)])

    def component_names(self, name: str) -> list[str]:
        labelled = isinstance(self._answer, pd.Series)
        return list(map(str, self._answer.index)) if labelled else super().component_names(name)

    def _on(self, rows: Ints) -> Floats:
        answer = self.function(rows)
        if isinstance(answer, pd.Series) and isinstance(self._answer, pd.Series) and self._answer.index.is_unique:
            answer = answer.reindex(self._answer.index)  # a sample may lack a label, or order them differently
        numbers = _numbers(answer)
        if len(numbers) != len(self.value):
            raise InputError(
                f"The statistic gave {len(self.value)} numbers on the data but {len(numbers)} on a resample. "
                "It must always give as many."
            )
        return numbers


class OfCounts(Statistic):
    """A statistic that needs only how often each row occurs, and so can take many samples at once."""

    @abstractmethod
    def of_counts(self, counts: Array) -> Floats:
        """From samples x rows."""

    @cached_property
    def value(self) -> Floats:
        return self._quietly(np.ones((1, self.n_rows), dtype=np.intp))[0]

    def replicates(self, samples: Resamples) -> Floats:
        return np.concatenate([self._quietly(samples.counts(batch)) for batch in samples.batches(BATCH_CELLS)])

    def without(self, units: Ints) -> Floats:
        every = np.arange(units.max() + 1)[:, None]
        batches = chunks(len(every), self.n_rows, BATCH_CELLS)
        return np.concatenate([self._quietly((units != every[batch]).astype(np.intp)) for batch in batches])

    def _quietly(self, counts: Array) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.of_counts(counts)


def are_rows(units: Ints) -> bool:
    """Whether each row is its own unit, with its own position for a number."""
    return np.array_equal(units, np.arange(len(units)))


def _numbers(answer: Any) -> Floats:
    try:
        numbers = np.array(answer, dtype=np.float64).ravel()
    except (TypeError, ValueError):
        numbers = np.zeros(0)
    if answer is None or not numbers.size:
        raise InputError(f"The statistic must return a number or an array of numbers, not {type(answer).__name__}.")
    return numbers


@dataclass(frozen=True, eq=False)
class OfSums(OfCounts):
    """`combine` of the sums of `terms`, which is terms x rows. The first term is the rows' weight."""

    n_rows: int
    terms: Floats
    combine: Callable[..., Array]

    def of_counts(self, counts: Array) -> Floats:
        return self.combine(*(self.terms @ counts.T.astype(np.float64)))[:, None]

    def has_closed_jackknife(self, units: Ints) -> bool:
        return True

    def without(self, units: Ints) -> Floats:
        # Adding what lies on either side keeps the digits that subtracting an outlier from the total would lose.
        own = np.pad([np.bincount(units, term) for term in self.terms], ((0, 0), (1, 1)))
        before, after = own.cumsum(axis=1)[:, :-2], own[:, ::-1].cumsum(axis=1)[:, -3::-1]
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.combine(*(before + after))[:, None]


def mean_statistic(values: Floats, weights: Floats | None) -> OfSums:
    centre = float(np.median(values))
    return _weighted([values - centre], weights, lambda weight, total: centre + total / weight)


def additive_statistic(metric: Metric, target: Target, predicted: Array, weights: Floats | None) -> OfSums:
    return _weighted(list(metric.terms(target, predicted)), weights, metric.combine)


def _weighted(terms: list[Array], weights: Floats | None, combine: Callable[..., Array]) -> OfSums:
    stacked = np.array([np.ones(len(terms[0])), *terms], dtype=np.float64)
    return OfSums(stacked.shape[1], stacked if weights is None else stacked * weights, combine)
