"""Blending kept predictions by greedy selection with replacement (Caruana and others, 2004)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from outsample.core.arrays import Bools, Floats, Ints
from outsample.core.candidate import BLEND, Base, Candidate
from outsample.core.predictions import Predictions, single
from outsample.fitting.cross_fitting import scored_and_allowed, some_slots
from outsample.metrics.builtin import PROBABILITY_CLIP
from outsample.metrics.scorecard import Scorecard
from outsample.models.blend import blend_of

STEPS = 20
MOST_SLOTS = 30_000  # ample for a handful of weights


@dataclass(frozen=True, eq=False)
class Blender:
    """Mixes one candidate of each family in `families`, by position, to lower the card's loss: log loss for classes."""

    card: Scorecard
    families: Sequence[Sequence[int]]

    def weights(self, allowed: Bools | None = None) -> Floats:
        """A weight for every candidate, learnt on the slots that are `allowed`.

        With no slot to learn from, each family's middle candidate counts alike.
        """
        slots = np.arange(len(self._slots)) if allowed is None else np.flatnonzero(allowed[self._slots])
        weights = np.zeros(len(self.card))
        if not len(slots):
            weights[[family[len(family) // 2] for family in self.families]] = 1 / len(self.families)
            return weights
        members = [min(family, key=lambda at: self._loss_sums[at][slots].sum()) for family in self.families]
        predicted = np.array([self._predicted[at][slots] for at in members])
        total = np.zeros(len(slots))
        for step in range(1, STEPS + 1):
            best = self._losses((total + predicted) / step, slots).sum(axis=1).argmin()
            total += predicted[best]
            weights[members[best]] += 1
        return weights / STEPS

    def cross_fitted(self) -> Predictions | None:
        """Each split's predictions, mixed with weights that never saw it. None when no split has rows to learn from."""
        runs = [(run, allowed.any(), self.weights(allowed)) for run, allowed in scored_and_allowed(self.card.splits)]
        if not any(could_learn for _, could_learn, _ in runs):
            return None
        return mixed(self.card.predictions, [(run, weights) for run, _, weights in runs])

    @cached_property
    def _slots(self) -> Ints:
        return some_slots(self.card.splits, MOST_SLOTS)

    @cached_property
    def _predicted(self) -> dict[int, Floats]:
        """Numbers, or the probability of the true class, which is all that the log loss reads."""
        card, slots = self.card, self._slots
        where = (slots, card.target.values[slots]) if card.metric.uses_scores else slots
        return {at: card.predicted[at][where] for family in self.families for at in family}

    @cached_property
    def _loss_sums(self) -> dict[int, Floats]:
        return {at: self._losses(each, np.arange(len(each))) for at, each in self._predicted.items()}

    def _losses(self, predicted: Floats, places: Ints) -> Floats:
        card, slots = self.card, self._slots[places]
        if card.metric.uses_scores:
            losses = -np.log(np.maximum(predicted, PROBABILITY_CLIP))
        else:
            losses = card.metric.row_losses(card.target.take(slots), predicted)
        return losses if card.slot_weights is None else losses * card.slot_weights[slots]


def mixed(predictions: Predictions, runs: Sequence[tuple[slice, Floats]]) -> Predictions:
    """The weighted mean of the candidates' numbers or probabilities, with its own weights for each run of slots."""
    predicted = predictions.values if predictions.scores is None else predictions.scores
    parts = [np.sum([shares[at] * predicted[at, run] for at in np.flatnonzero(shares)], axis=0) for run, shares in runs]
    mix = np.concatenate(parts)
    if predictions.scores is None:
        return single(predictions.splits, mix, None, False, BLEND)
    return single(predictions.splits, mix.argmax(axis=1).astype(predictions.values.dtype), mix, True, BLEND)


def blend_candidate(candidates: Sequence[Candidate], weights: Floats, classifies: bool) -> Candidate:
    """The blend as a model of its own, which is the least simple of all."""
    order = [at for at in np.argsort(-weights, kind="stable").tolist() if weights[at]]
    members, shares = [candidates[at] for at in order], weights[order].tolist()
    estimator = blend_of([member.build() for member in members], shares, classifies)
    parts = ", ".join(f"{share:.0%} {member.family}" for member, share in zip(members, shares, strict=True))
    return replace(
        members[0],
        name=f"{BLEND}({parts})",
        base=Base(estimator),
        params={"model__weights": tuple(shares)},
        settings={},
        rank=1 + max(candidate.rank for candidate in candidates),
        family=BLEND,
        words="a blend",
    )
