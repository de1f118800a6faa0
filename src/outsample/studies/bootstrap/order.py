"""The median, AUC and average precision. The rows are sorted once, and each sample is a running total of counts."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from outsample.core.arrays import Array, Bools, Floats, Ints
from outsample.core.metric import Metric
from outsample.core.resamples import Drawn, Resamples
from outsample.core.target import Target
from outsample.metrics.builtin import mean_where_defined
from outsample.metrics.ranking import ROC_AUC
from outsample.studies.bootstrap.statistic import OfCounts, are_rows

WINDOW_SDS = 5  # a sample's middle row lies within this many standard deviations of the data's, or all rows are read
MANY_ROWS = 5000


class Median(OfCounts):
    def __init__(self, values: Floats) -> None:
        self.n_rows = n = len(values)
        self.order = np.argsort(values)
        self.ordered = values[self.order]
        reach = math.ceil(WINDOW_SDS * math.sqrt(n) / 2)
        self.window = slice(max(0, n // 2 - reach), n // 2 + reach)
        self.below_window = np.zeros(n, dtype=np.intp)
        self.below_window[self.order[: self.window.start]] = 1

    def of_counts(self, counts: Array) -> Floats:
        totals = counts.sum(axis=1)
        middle = np.array([(totals - 1) // 2, totals // 2])[:, :, None]
        window, skipped = self.window, np.einsum("sr,r->s", counts, self.below_window)[:, None]
        through = skipped + counts.take(self.order[window], axis=1).cumsum(axis=1)
        if (middle < skipped).any() or (middle >= through[:, -1:]).any():
            window, through = slice(None), counts.take(self.order, axis=1).cumsum(axis=1)
        return self.ordered[window][(through <= middle).sum(axis=2)].mean(axis=0)[:, None]

    def replicates(self, samples: Resamples) -> Floats:
        if not isinstance(samples, Drawn) or samples.units is not None or self.n_rows < MANY_ROWS:
            return super().replicates(samples)
        pages = (page for batch in samples.batches() for page in samples.draws_by_page(batch))
        return self.ordered[[self._middle_ranks(rows) for page in pages for rows in page]].mean(axis=1)[:, None]

    @cached_property
    def _ranks(self) -> Ints:
        return np.argsort(self.order).astype(np.min_scalar_type(self.n_rows))

    def _middle_ranks(self, rows: Ints) -> Ints:
        """Looking up a long sample's ranks is quicker than counting its rows."""
        ranks = self._ranks.take(rows)
        upper = ranks >= self.window.start
        near = ranks.take(np.flatnonzero(upper & (ranks < self.window.stop)))
        middle, skipped = np.array([len(rows) - 1, len(rows)]) // 2, len(rows) - np.count_nonzero(upper)
        if skipped <= middle[0] and middle[1] < skipped + len(near):
            ranks, middle = near, middle - skipped
        return np.sort(ranks)[middle]

    def has_closed_jackknife(self, units: Ints) -> bool:
        return are_rows(units)

    def without(self, units: Ints) -> Floats:
        if not are_rows(units):
            return super().without(units)
        middle = np.array([[(self.n_rows - 2) // 2], [(self.n_rows - 1) // 2]])
        return self.ordered[middle + (np.argsort(self.order) <= middle)].mean(axis=0)[:, None]


@dataclass(frozen=True, eq=False)
class _OneClass:
    """One class against the rest. `cases` and `controls` are rows, in increasing order of score."""

    scores: Floats
    cases: Ints
    controls: Ints

    def count(self, among: Ints, rows: Ints | slice, inclusive: bool) -> Ints:
        """For each of `rows`, how many of `among` score lower, or no higher."""
        return np.searchsorted(self.scores[among], self.scores[rows], side="right" if inclusive else "left")

    @cached_property
    def _lower(self) -> tuple[Ints, Ints | None, Ints]:
        """For each case: the controls lower, the controls no higher if that differs, and the cases lower."""
        lower, no_higher = (self.count(self.controls, self.cases, inclusive) for inclusive in (False, True))
        return lower, None if np.array_equal(lower, no_higher) else no_higher, self.count(self.cases, self.cases, False)

    def auc(self, counts: Array) -> Floats:
        cases, controls = counts.take(self.cases, axis=1), _running(counts.take(self.controls, axis=1))
        beaten = [np.vecdot(cases, controls.take(at, axis=1)) for at in self._lower[:2] if at is not None]
        return np.mean(beaten, axis=0) / (cases.sum(axis=1) * controls[:, -1])

    def precision(self, counts: Array) -> Floats:
        cases, controls = counts.take(self.cases, axis=1), _running(counts.take(self.controls, axis=1))
        running = _running(cases)
        hits = running[:, -1:] - running.take(self._lower[2], axis=1)
        called = hits + controls[:, -1:] - controls.take(self._lower[0], axis=1)
        total = np.vecdot(cases, hits / np.where(called > 0, called, 1))
        return np.where(controls[:, -1] > 0, total / running[:, -1], np.nan)

    def auc_without_rows(self) -> Floats:
        """A row takes its own wins with it: DeLong's placements."""
        cases, controls, values = self.cases, self.controls, np.empty(len(self.scores))
        won = (self.count(controls, cases, False) + self.count(controls, cases, True)) / 2
        lost = len(cases) - (self.count(cases, controls, False) + self.count(cases, controls, True)) / 2
        values[cases] = (won.sum() - won) / ((len(cases) - 1) * len(controls))
        values[controls] = (won.sum() - lost) / (len(cases) * (len(controls) - 1))
        return values

    def precision_without_rows(self) -> Floats:
        """A row changes the precision at each case that scores no higher than it does."""
        cases, controls, values = self.cases, self.controls, np.empty(len(self.scores))
        hits = len(cases) - self._lower[2]
        called = hits + len(controls) - self._lower[0]
        precision, others = hits / called, np.maximum(called - 1, 1)
        less_case, less_control = (hits - 1) / others, hits / others
        changes = _running(np.array([less_case, less_control]) - precision)
        totals = precision.sum() + changes[:, self.count(cases, slice(None), True)]
        values[cases] = (totals[0, cases] - less_case) / (len(cases) - 1 or np.nan)
        values[controls] = totals[1, controls] / len(cases) if len(controls) > 1 else np.nan
        return values


class OfRanks(OfCounts):
    """AUC or average precision: for the positive class of two, or the mean over more."""

    def __init__(self, metric: Metric, target: Target, scores: Floats, weights: Floats | None) -> None:
        self.n_rows, self.is_auc, self.weights = len(scores), metric is ROC_AUC, weights
        codes = range(target.n_classes) if target.positive is None else [target.positive]
        self.classes = [_one_class(scores[:, code], target.values == code) for code in codes]

    def of_counts(self, counts: Array) -> Floats:
        counts = counts if self.weights is None else counts * self.weights
        parts = [one.auc(counts) if self.is_auc else one.precision(counts) for one in self.classes]
        return mean_where_defined(parts)[:, None]

    def has_closed_jackknife(self, units: Ints) -> bool:
        return self.weights is None and are_rows(units)

    def without(self, units: Ints) -> Floats:
        if not self.has_closed_jackknife(units):
            return super().without(units)
        with np.errstate(divide="ignore", invalid="ignore"):
            parts = [one.auc_without_rows() if self.is_auc else one.precision_without_rows() for one in self.classes]
        return mean_where_defined(parts)[:, None]


def _one_class(scores: Floats, is_case: Bools) -> _OneClass:
    order = np.argsort(scores)
    return _OneClass(scores, order[is_case[order]], order[~is_case[order]])


def _running(values: Array) -> Array:
    """Running totals along the rows, starting from zero."""
    return np.cumulative_sum(values, axis=1, include_initial=True)
