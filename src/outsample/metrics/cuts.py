"""Where the scores for two classes are cut into labels."""

import math
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from outsample.core.arrays import Array, Bools, Floats, Ints
from outsample.core.errors import InputError
from outsample.core.metric import Metric
from outsample.core.predictions import Predictions
from outsample.core.target import Target
from outsample.metrics.builtin import Cost
from outsample.metrics.ranking import rank
from outsample.metrics.scorecard import Scorecard


@dataclass(frozen=True)
class Cutting:
    """At a given `value`; or else at the cheapest cut under `costs`, or that with the best balanced accuracy."""

    value: float | None = None
    costs: tuple[float, float] | None = None

    @property
    def is_tuned(self) -> bool:
        return self.value is None

    def gains(self, flagged: Floats, totals: Floats) -> Floats:
        """What each cut gains over flagging nothing. Both arrays hold negatives and then positives on axis -2."""
        if self.costs is None:
            flagged = flagged / np.where(totals > 0, totals, np.inf)
        false_alarm, miss = self.costs or (1, 1)
        return miss * flagged[..., 1, :] - false_alarm * flagged[..., 0, :]

    def cut(self, scores: Floats, is_positive: Bools, weights: Floats | None) -> float | None:
        """A tuned cut lies halfway between two scores. None leaves the model its own labels."""
        if np.isnan(scores).any():
            return None
        if self.value is not None:
            return self.value
        ranked = rank(scores, is_positive, weights)
        ordered = scores[ranked.order]
        places = np.flatnonzero(np.diff(ordered) > 0) + 1
        if self.costs is not None:  # flagging every case, or none, may be the cheapest
            places = np.concatenate([[0], places, [len(ordered)]])
        elif not len(places) or is_positive.all() or not is_positive.any():
            return None
        below = np.pad(np.cumsum([ranked.controls, ranked.cases], axis=1), ((0, 0), (1, 0)))
        gains = self.gains(below[:, -1:] - below[:, places], below[:, -1:])
        best = places[gains >= gains.max() - 1e-12 * max(np.abs(gains).max(), 1)]
        place = best[len(best) // 2]
        if place == 0:
            return float(min(ordered[0], 0))
        above = ordered[place] if place < len(ordered) else max(ordered[-1], 1)
        return float(max((ordered[place - 1] + above) / 2, np.nextafter(ordered[place - 1], np.inf)))

    def applied(self, card: Scorecard) -> Predictions:
        """The card's predictions, with each candidate's labels made at its own cut."""
        predictions, positive = card.predictions, card.target.positive
        if predictions.scores is None or positive is None:
            return predictions
        values = predictions.values.copy()
        is_positive = np.broadcast_to(card.target.values == positive, values.shape)
        for at in np.ndindex(values.shape[:-1]):
            scores = predictions.scores[at][:, positive]
            if (cut := self.cut(scores, is_positive[at], card.slot_weights)) is not None:
                values[at] = labels_at(cut, scores, positive)
        return replace(predictions, values=values)


def labels_at(cut: float, scores: Floats, positive: int) -> Array:
    return np.where(scores >= cut, positive, 1 - positive)


def flagged_by_block(scores: Floats, is_positive: Bools, weights: Floats, blocks: Ints, cuts: Floats) -> Floats:
    """Blocks x (negatives, positives) x places: the weight of all rows, and then of those that reach each cut."""
    shape = (int(blocks.max()) + 1, 2, len(cuts) + 1)
    cells = (2 * blocks + is_positive) * shape[2] + np.searchsorted(cuts, scores, side="right")
    return np.bincount(cells, weights, math.prod(shape)).reshape(shape)[..., ::-1].cumsum(axis=-1)[..., ::-1]


def score_counts(metric: Metric, target: Target, flagged: Floats, totals: Floats) -> Floats:
    """An additive metric of labels from confusion counts, which are laid out as for `Cutting.gains`."""
    assert target.positive is not None
    negative, positive = 1 - target.positive, target.positive
    truth, called = np.array([negative, positive] * 2), np.array([positive, positive, negative, negative])
    counts = np.moveaxis(np.concatenate([flagged, totals - flagged], axis=-2), -2, -1)
    with np.errstate(divide="ignore", invalid="ignore"):
        terms = metric.terms(target.with_values(truth), called)
        return metric.combine(counts.sum(axis=-1), *(counts @ term for term in terms))


def read_costs(costs: Any, target: Target) -> Cost | None:
    if costs is None:
        return None
    pair = tuple(costs) if isinstance(costs, tuple | list | np.ndarray) else ()
    if len(pair) != 2 or not all(isinstance(cost, Real) and 0 < float(cost) < math.inf for cost in pair):
        raise InputError(f"`costs` must be two positive numbers, for a false alarm and for a miss, not {costs!r}.")
    if target.n_classes != 2:
        raise InputError("`costs` apply only to a target with two classes.")
    return Cost.of(float(pair[0]), float(pair[1]))


def settle_cutting(threshold: Any, metric: Metric, target: Target) -> Cutting | None:
    """From the `threshold` argument. "auto" tunes the cut under costs, and for a metric that only ranks rows."""
    if threshold is None:
        return None
    if isinstance(threshold, str) and threshold == "auto":
        if isinstance(metric, Cost):
            return Cutting(costs=metric.costs)
        return Cutting() if metric.ranks_rows and target.n_classes == 2 else None
    if isinstance(threshold, bool) or not isinstance(threshold, Real) or math.isnan(threshold):
        raise InputError(f"`threshold` must be 'auto', a number or None, not {threshold!r}.")
    if target.n_classes != 2:
        raise InputError("A `threshold` applies only to a target with two classes.")
    return Cutting(float(threshold))


def require_cut(threshold: Any, predictions: Predictions) -> None:
    """A threshold that the user gave must have scores to cut, and lie on their scale."""
    if threshold is None or isinstance(threshold, str):
        return
    if predictions.scores is None:
        raise InputError("A `threshold` needs probabilities or scores, and there are only labels.")
    if predictions.probabilistic.any() and not 0 <= threshold <= 1:
        raise InputError(f"A `threshold` on probabilities must be from 0 to 1, not {threshold:g}.")
