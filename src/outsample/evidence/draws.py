"""Bootstrap draws of the held-out units, rescored from the kept predictions with no refit."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from outsample.core.arrays import Floats, Ints, chunks
from outsample.core.metric import Metric
from outsample.core.resamples import tally
from outsample.evidence.influence import pooled_precision, ranking_influence
from outsample.metrics.ranking import AVERAGE_PRECISION, Ranking
from outsample.metrics.scorecard import Scorecard, sum_by

DRAWS = 1000
SLOW_DRAWS = 200  # for a metric that has to be called once for each draw and candidate
MOST_BLOCKS = 1000  # more units are pooled at random: their sums vary as the units would, at a fixed cost
FEWEST_TIMES, FEWEST_TIME_BLOCKS = 3, 6
INFLUENCE_CELLS = 1 << 21

Rescore = Callable[[Floats], Floats]
"""From draws x blocks weights to draws x candidates scores."""


@dataclass(frozen=True, eq=False)
class Draws:
    """How often each block of units is drawn. Every scorecard on the same splits can use the same draws.

    `blocks` gives each unit's block; units that are never held out have -1.
    """

    blocks: Ints
    counts: Floats
    effective_units: float

    @property
    def n_blocks(self) -> int:
        return self.counts.shape[1]

    @property
    def degrees_of_freedom(self) -> float:
        return max(min(self.effective_units, self.n_blocks) - 1, 1)

    def enough_for(self, metric: Metric) -> "Draws":
        count = _draw_count(metric)
        return self if len(self.counts) <= count else replace(self, counts=self.counts[:count])

    @cached_property
    def left_out(self) -> Floats:
        return (self.counts == 0).astype(np.float64)


def make_draws(card: Scorecard, rng: np.random.Generator) -> Draws:
    data = card.data
    tested = card.splits.times_tested > 0
    unit_weights = np.bincount(data.units, tested if data.weights is None else tested * data.weights)
    units = np.flatnonzero(unit_weights)
    blocks = np.full(data.n_units, -1)
    if data.time is not None:
        blocks[units] = _time_blocks(card, units)
    else:
        blocks[units] = (
            np.arange(len(units)) if len(units) <= MOST_BLOCKS else rng.permutation(len(units)) % MOST_BLOCKS
        )
    size = int(blocks.max()) + 1
    drawn = rng.integers(size, size=(_draw_count(card.metric), size), dtype=np.uint16)
    counts = tally(drawn, size).astype(np.float64)
    return Draws(blocks, counts, unit_weights.sum() ** 2 / (unit_weights**2).sum())


def _draw_count(metric: Metric) -> int:
    return DRAWS if metric.is_additive or isinstance(metric, Ranking) else SLOW_DRAWS


def _time_blocks(card: Scorecard, units: Ints) -> Ints:
    """Errors close in time are alike, so stretches of time are drawn whole. Groups are drawn whole instead."""
    if card.data.groups is not None or card.data.time is None:
        return np.arange(len(units)) % MOST_BLOCKS
    times = np.unique(card.data.time[units], return_inverse=True)[1]
    n_times = int(times.max()) + 1
    if n_times < FEWEST_TIMES:  # too few times to compare, so the rows within them are all there is
        return np.arange(len(units)) % MOST_BLOCKS
    return times * min(n_times, max(FEWEST_TIME_BLOCKS, round(math.sqrt(n_times)))) // n_times


def spread_of(scores: Floats) -> Floats:
    """Each column's standard deviation over the draws."""
    return np.sqrt(np.square(centred(scores)).sum(axis=0) / np.maximum((~np.isnan(scores)).sum(axis=0) - 1, 1))


def centred(scores: Floats) -> Floats:
    """Less their means, with zero for the draws in which the metric is undefined."""
    defined = ~np.isnan(scores)
    filled = np.where(defined, scores, 0)
    return (filled - filled.sum(axis=0) / np.maximum(defined.sum(axis=0), 1)) * defined


@dataclass(frozen=True, eq=False)
class Rescored:
    """A scorecard under some draws. Scores are draws x candidates, and NaN where the metric is undefined.

    `recorded` is an earlier `record`, which stands in for a metric that can no longer be called.
    """

    card: Scorecard
    draws: Draws
    recorded: Mapping[str, Floats] = field(default_factory=dict)

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_repeats"}  # closures do not pickle

    def record(self) -> dict[str, Floats]:
        return {name: getattr(self, name) for name in ("cv", "drawn", "drawn_once", "left_out")}

    @property
    def cv(self) -> Floats:
        return self.recorded["cv"] if self.recorded else self.card.cv

    @cached_property
    def centres(self) -> Floats:
        """The cross-validated scores, less any bias that comes from scoring small folds."""
        if self.card.metric is not AVERAGE_PRECISION or len(self.card.splits) == self.card.splits.repeats:
            return self.cv
        return np.minimum(self.card.cv, pooled_precision(self.card))

    @cached_property
    def drawn(self) -> Floats:
        """On the drawn units, averaged over repeats."""
        if "drawn" in self.recorded:
            return self.recorded["drawn"]
        return np.mean([rescore(self.draws.counts) for rescore in self._repeats], axis=0)

    @cached_property
    def drawn_once(self) -> Floats:
        """On the drawn units, each draw in one repeat."""
        if "drawn_once" in self.recorded:
            return self.recorded["drawn_once"]
        return self.drawn if len(self._repeats) == 1 else self._one_repeat_each(self.draws.counts)

    @cached_property
    def left_out(self) -> Floats:
        """On the units that were not drawn, each draw in one repeat."""
        if "left_out" in self.recorded:
            return self.recorded["left_out"]
        return self._one_repeat_each(self.draws.left_out)

    def _one_repeat_each(self, weights: Floats) -> Floats:
        scores = np.empty((len(weights), len(self.card)))
        for repeat, rescore in enumerate(self._repeats):
            scores[repeat :: len(self._repeats)] = rescore(weights[repeat :: len(self._repeats)])
        return scores

    @cached_property
    def _repeats(self) -> list[Rescore]:
        metric = self.card.metric
        make = self._summed if metric.is_additive else self._linearised if isinstance(metric, Ranking) else self._called
        return [self._guarded(make(repeat)) for repeat in range(self.card.splits.repeats)]

    def _guarded(self, rescore: Rescore) -> Rescore:
        scored = ~np.isnan(self.card.cv)  # capturing `self` would make a cycle, which keeps the predictions alive

        def guarded(weights: Floats) -> Floats:
            with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
                scores = rescore(weights)
            return np.where(np.isfinite(scores) & scored, scores, np.nan)

        return guarded

    def _slots(self, repeat: int) -> tuple[slice, Ints, Floats | None]:
        """One repeat's slots, with their blocks and weights."""
        card = self.card
        slots = slice(*card.repeat_edges[repeat : repeat + 2].tolist())
        weights = None if card.slot_weights is None else card.slot_weights[slots]
        return slots, self.draws.blocks[card.data.units[card.splits.test_rows[slots]]], weights

    def _summed(self, repeat: int) -> Rescore:
        card, size = self.card, self.draws.n_blocks
        slots, blocks, weights = self._slots(repeat)
        target = card.target.take(slots)
        parts = [
            [
                np.atleast_2d(sum_by(blocks, term if weights is None else term * weights, size))
                for term in card.metric.terms(target, card.predicted[part, slots])
            ]
            for part in card.candidate_chunks()
        ]
        # A term of the target alone is the same in every chunk of candidates.
        own = [np.ndim(term) > 1 for term in card.metric.terms(target, card.predicted[:1, slots])]
        sums = [np.concatenate(term) if varies else term[0] for term, varies in zip(zip(*parts), own, strict=True)]  # noqa: B905
        total = np.bincount(blocks, weights, size)[None]
        return lambda counts: card.metric.combine(counts @ total.T, *(counts @ term.T for term in sums))

    def _linearised(self, repeat: int) -> Rescore:
        """Ranking every draw afresh would cost a sort each; to first order the score is a weighted mean."""
        assert isinstance(self.card.metric, Ranking)
        card, tested, means, parts = self.card, self.draws.blocks >= 0, [], []
        for part in chunks(len(card), card.data.n_units, INFLUENCE_CELLS):
            mean, influence = ranking_influence(card, self.card.metric, repeat, part)
            means.append(mean)
            parts.append(sum_by(self.draws.blocks[tested], np.nan_to_num(influence[:, tested]), self.draws.n_blocks))
        mean, sums = np.concatenate(means), np.concatenate(parts)
        return lambda counts: mean + (counts @ sums.T) / counts.mean(axis=1, keepdims=True)

    def _called(self, repeat: int) -> Rescore:
        card = self.card
        slots, blocks, _ = self._slots(repeat)
        positions = np.arange(slots.start, slots.stop)
        folds = card.splits.split_of_slot * card.metric.ranks_rows

        def rescore(counts: Floats) -> Floats:
            drawn = np.repeat(positions, counts[blocks].astype(np.intp))
            parts = [part for part in np.split(drawn, np.flatnonzero(np.diff(folds[drawn])) + 1) if len(part)]
            scores = np.array([card.score_slots(part, card.slot_weights) for part in parts]).reshape(-1, len(card))
            sizes = np.array([len(part) for part in parts])[:, None] * ~np.isnan(scores)
            return np.nansum(scores * sizes, axis=0) / sizes.sum(axis=0)

        return lambda all_counts: np.array([rescore(counts) for counts in all_counts])
