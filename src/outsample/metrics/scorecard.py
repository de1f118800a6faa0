"""A metric applied to kept predictions: cross-validated scores, fold scores and their standard errors."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from outsample.core.arrays import Array, Floats, Ints, chunks
from outsample.core.dataset import Dataset
from outsample.core.errors import InputError
from outsample.core.metric import Metric
from outsample.core.predictions import Predictions
from outsample.core.splits import Splits
from outsample.core.target import Target

CACHE_CELLS = 1 << 17  # temporaries of this size stay in the processor's cache
JACKKNIFE_PARTS = 50


@dataclass(frozen=True, eq=False)
class Scorecard:
    """The scores of all candidates. Results have the candidates on their first axis.

    `targets` replaces the data's target for predictions that have a target axis; only `cv` supports it.
    """

    data: Dataset
    predictions: Predictions
    metric: Metric
    targets: Array | None = None

    def __len__(self) -> int:
        return len(self.predictions)

    @property
    def splits(self) -> Splits:
        return self.predictions.splits

    def pick(self, positions: list[int]) -> "Scorecard":
        return replace(self, predictions=self.predictions.pick(positions))

    @cached_property
    def target(self) -> Target:
        """The truth for each slot."""
        own = self.data.target
        return (own if self.targets is None else own.with_values(self.targets)).take(self.splits.test_rows)

    @cached_property
    def predicted(self) -> Array:
        if not self.metric.uses_scores:
            return self.predictions.values
        if self.predictions.scores is not None:
            return self.predictions.scores
        return np.broadcast_to(np.nan, (*self.predictions.values.shape, self.data.target.n_classes))

    @cached_property
    def row_weights(self) -> Floats | None:
        return None if self.data.weights is None else self.data.weights[self.splits.test_rows]

    @cached_property
    def overlaps(self) -> bool:
        """Whether test sets share rows, other than by whole repeats."""
        return len(self.splits) > 1 and bool(self.splits.times_tested.max() > self.splits.repeats)

    @cached_property
    def slot_weights(self) -> Floats | None:
        """Weights under which a row counts once in a repeat, however many splits test it."""
        if not self.overlaps:
            return self.row_weights
        shares = 1 / self.splits.times_tested[self.splits.test_rows]
        return shares if self.row_weights is None else shares * self.row_weights

    @cached_property
    def repeat_edges(self) -> Ints:
        return self.splits.offsets[:: len(self.splits) // self.splits.repeats]

    @cached_property
    def fold_weights(self) -> Floats:
        if self.row_weights is None:
            return self.splits.test_sizes.astype(np.float64)
        return np.add.reduceat(self.row_weights, self.splits.offsets[:-1])

    @property
    def averages_folds(self) -> bool:
        return self.metric.ranks_rows or (self.overlaps and not self.metric.has_row_loss)

    @cached_property
    def cv(self) -> Floats:
        """The metric on the pooled held-out rows, averaged over repeats. NaN for a failed candidate."""
        if not self.averages_folds:
            return self._masked(self._score_runs(self.repeat_edges, self.slot_weights).mean(axis=-1))
        if self.metric.ranks_rows and not self.folds_with_pairs.any():
            raise InputError(
                f"The {self.metric.label} compares rows within a test fold, and no fold holds two classes. "
                "Use fewer folds (not leave-one-out), or another metric."
            )
        return self._masked(_weighted_mean(self.fold_scores, self.fold_weights))

    @cached_property
    def folds_with_pairs(self) -> Array:
        codes, starts = self.target.values, self.splits.offsets[:-1]
        return np.minimum.reduceat(codes, starts, axis=-1) < np.maximum.reduceat(codes, starts, axis=-1)

    @cached_property
    def fold_scores(self) -> Floats:
        """Candidates x splits. NaN where a fold has no score of its own."""
        scores = self._score_runs(self.splits.offsets, self.row_weights)
        masked = self._masked(scores)
        for position, count in self.predictions.dropped.items():
            masked[position, :count] = scores[position, :count]
        return masked

    @cached_property
    def se(self) -> Floats:
        """The standard error of `cv` from the spread between folds, averaged over repeats."""
        per_repeat = len(self.splits) // self.splits.repeats
        if per_repeat == 1:
            return self._masked(self.jackknife_se(self.data.units[self.splits.test_rows]))
        if not self.averages_folds and not self._folds_have_scores():
            return self._masked(self.jackknife_se(self.splits.split_of_slot))
        scores = self.fold_scores.reshape(len(self), -1, per_repeat)
        weights = self.fold_weights.reshape(-1, per_repeat)
        spread = _weighted_mean((scores - _weighted_mean(scores, weights)[..., None]) ** 2, weights)
        with np.errstate(divide="ignore", invalid="ignore"):
            variance = spread / (np.isfinite(scores).sum(axis=-1) - 1)
        return self._masked(np.sqrt(_weighted_mean(variance, np.ones(self.splits.repeats))))

    @cached_property
    def errors(self) -> dict[int, str]:
        """Why each candidate with no score has none, unless a race dropped it."""
        unscored = np.flatnonzero(np.isnan(self.cv).reshape(len(self), -1).any(axis=1)).tolist()
        return {
            position: self.predictions.errors.get(position) or self._why(position)
            for position in unscored
            if position not in self.predictions.dropped
        }

    def _why(self, position: int) -> str:
        if self.metric.needs == "probabilities" and not self.predictions.probabilistic[position]:
            return f"it gives no probabilities, which the {self.metric.label} needs"
        if self.metric.uses_scores and np.isnan(self.predicted[position]).all():
            return f"it gives no probabilities or decision values, which the {self.metric.label} needs"
        if not np.isfinite(self.predicted[position]).all():
            return "some of its predictions are not finite numbers"
        return f"its {self.metric.label} is undefined on the held-out rows"

    def _masked(self, scores: Floats) -> Floats:
        scores = np.where(np.isfinite(scores), scores, np.nan)
        scores[[*self.predictions.errors, *self.predictions.dropped]] = np.nan
        if self.metric.needs == "probabilities":
            scores[~self.predictions.probabilistic] = np.nan
        if self.metric.ranks_rows:  # one unscored fold must not pass for a fold without pairs
            for part in self.candidate_chunks():
                blanks = np.isnan(self.predicted[part][..., 0])
                scores[part][blanks.reshape(len(blanks), -1).any(axis=1)] = np.nan
        return scores

    def _folds_have_scores(self) -> bool:
        if self.metric.has_row_loss:
            return True
        return self.splits.test_sizes.min() > 1 and not np.isnan(self.fold_scores[~np.isnan(self.cv)]).any()

    def candidate_chunks(self) -> Iterator[slice]:
        return chunks(len(self), self.predicted[0].size, CACHE_CELLS)

    def _score_runs(self, edges: Ints, weights: Floats | None) -> Floats:
        """The metric on each run of slots between two edges."""
        if not self.metric.is_additive:
            return np.stack([self.score_slots(slice(*run), weights) for run in pairwise(edges.tolist())], axis=-1)
        starts = edges[:-1]
        totals = np.diff(edges) if weights is None else np.add.reduceat(weights, starts)
        parts = []
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            for part in self.candidate_chunks():
                terms = self.metric.terms(self.target, self.predicted[part])
                sums = [_sum_runs(term if weights is None else term * weights, starts) for term in terms]
                parts.append(self.metric.combine(totals, *sums))
        return np.concatenate(parts)

    def score_slots(self, slots: slice | Ints, weights: Floats | None) -> Floats:
        """The metric on some slots, pooled."""
        target = self.target.take(slots)
        if self.metric.ranks_rows and (target.values == target.values[..., :1]).all():
            return np.full(self.predictions.values.shape[:-1], np.nan)
        where = (..., slots, slice(None)) if self.metric.uses_scores else (..., slots)
        weights = None if weights is None else weights[slots]
        parts = chunks(len(self), target.values.size, CACHE_CELLS)
        return np.concatenate([self.metric.score(target, self.predicted[part][where], weights) for part in parts])

    def jackknife_se(self, parts: Ints) -> Floats:
        """From how the pooled metric moves when each part of the slots is left out."""
        left_out = self.scores_without(parts)
        equal = np.ones(left_out.shape[-1])
        spread = _weighted_mean((left_out - _weighted_mean(left_out, equal)[:, None]) ** 2, equal)
        return np.sqrt((len(equal) - 1) * spread) if len(equal) > 1 else np.full(len(self), np.nan)

    def scores_without(self, parts: Ints) -> Floats:
        """Candidates x parts: the pooled metric on the first repeat's slots, with each part left out in turn."""
        slots = np.arange(self.repeat_edges[1])
        parts = (np.cumsum(np.bincount(parts[slots]) > 0) - 1)[parts[slots]]
        if self.metric.is_additive:
            return np.concatenate([self._without_each(part, slots, parts) for part in self.candidate_chunks()])
        parts %= JACKKNIFE_PARTS
        kept = (slots[parts != part] for part in range(parts.max() + 1))
        return np.stack([self.score_slots(rows, self.slot_weights) for rows in kept], axis=-1)

    def _without_each(self, candidates: slice, slots: Ints, parts: Ints) -> Floats:
        weights = np.ones(len(slots)) if self.slot_weights is None else self.slot_weights[slots]
        terms = self.metric.terms(self.target.take(slots), self.predicted[candidates, : len(slots)])
        sums = [np.bincount(parts, weights), *(sum_by(parts, term * weights) for term in terms)]
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.metric.combine(*(each.sum(axis=-1, keepdims=True) - each for each in sums))


def sum_by(labels: Ints, values: Array, count: int = 0) -> Array:
    """Sum along the last axis within each label."""
    sums = np.array([np.bincount(labels, row, count) for row in values.reshape(-1, len(labels))])
    return sums.reshape(*values.shape[:-1], -1)


def _sum_runs(values: Array, starts: Ints) -> Floats:
    if len(starts) == 1:
        return values.sum(axis=-1, keepdims=True, dtype=np.float64)
    return np.add.reduceat(values, starts, axis=-1, dtype=np.float64)


def _weighted_mean(values: Floats, weights: Floats) -> Floats:
    """Along the last axis, leaving out NaN."""
    defined = np.isfinite(values)
    with np.errstate(invalid="ignore"):
        return (np.where(defined, values, 0) * weights).sum(axis=-1) / (defined * weights).sum(axis=-1)


def score_rows(data: Dataset, metric: Metric, rows: Ints, predicted: Array) -> Floats:
    """Each candidate's score from its predictions for `rows`, which may repeat. NaN where there is none."""
    target = data.target.take(rows)
    if not len(rows) or (metric.ranks_rows and not np.ptp(target.values)):
        return np.full(len(predicted), np.nan)
    return metric.score(target, predicted, None if data.weights is None else data.weights[rows])
