"""Means, shares and quantiles of held-out values that are weighted, repeated, and alike within blocks."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from outsample.core.arrays import Array, Bools, Floats, Ints
from outsample.core.interval import Interval
from outsample.evidence.ends import t_quantile, wilson


@dataclass(frozen=True, eq=False)
class Sample:
    """For each value its weight, its row (repeats share one) and its block. Only blocks are independent."""

    weights: Floats
    rows: Ints
    blocks: Ints

    def __len__(self) -> int:
        return len(self.weights)

    def take(self, where: Bools | Ints) -> "Sample":
        return Sample(self.weights[where], self.rows[where], self.blocks[where])

    @cached_property
    def n_rows(self) -> int:
        return int(np.count_nonzero(np.bincount(self.rows)))

    @cached_property
    def effective_rows(self) -> float:
        return _kish(np.bincount(self.rows, self.weights))

    @cached_property
    def effective_blocks(self) -> float:
        return _kish(np.bincount(self.blocks, self.weights))

    def mean(self, values: Array) -> float:
        return float(values @ self.weights / self.weights.sum())

    def quantiles(self, values: Array, shares: Floats) -> Floats:
        return np.quantile(values, shares, weights=self.weights, method="inverted_cdf")

    def bins(self, values: Array, count: int) -> Ints:
        """Up to `count` bins of about equal weight, numbered upwards. Equal values share a bin."""
        edges = self.quantiles(values, np.arange(1, count) / count)
        return np.unique(np.searchsorted(edges, values), return_inverse=True)[1]

    def standard_error(self, influence: Floats) -> float:
        """Of an estimate whose error is the weighted sum of `influence`. Infinite with one block."""
        count, sums = self.effective_blocks, np.bincount(self.blocks, self.weights * influence)
        return math.sqrt(sums @ sums * count / (count - 1)) if count > 1 + 1e-9 else math.inf

    def interval(self, value: float, influence: Floats, level: float) -> Interval:
        se = self.standard_error(influence)
        half = se * t_quantile(level, max(self.effective_blocks - 1, 1))
        return Interval(value, value - half, value + half, se)

    def mean_interval(self, values: Array, level: float) -> Interval:
        mean = self.mean(values)
        return self.interval(mean, (values - mean) / self.weights.sum(), level)

    def effective_size(self, events: Bools) -> float:
        """How many independent rows would tell the share of these events as well."""
        share = self.mean(events)
        variance = self.standard_error((events - share) / self.weights.sum()) ** 2
        size = share * (1 - share) / variance if events.any() and not events.all() and variance > 0 else 0.0
        return min(max(size, self.effective_blocks), self.effective_rows)

    def share_interval(self, events: Bools, level: float) -> Interval:
        """Wilson's interval at the effective size."""
        share, size = min(self.mean(events), 1.0), self.effective_size(events)
        low, high = wilson(share, size, t_quantile(level, max(self.effective_blocks - 1, 1)))
        return Interval(share, low, high, math.sqrt(share * (1 - share) / size))


def _kish(weights: Array) -> float:
    return float(weights.sum() ** 2 / (weights @ weights))
