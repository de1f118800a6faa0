"""What makes a true score differ from its estimate, beyond the luck of the held-out units."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from outsample.core.arrays import Ints
from outsample.evidence.constants import CROWDING_WEIGHT, MOST_CROWDING, MOST_FOLDS_COUNTED
from outsample.evidence.draws import FEWEST_TIMES, Rescored, make_draws, spread_of
from outsample.evidence.ends import value_range
from outsample.evidence.influence import unit_se
from outsample.metrics.scorecard import Scorecard

FURTHER_REPEATS = 2


class Variance(NamedTuple):
    """With the degrees of freedom of its own estimate."""

    value: float = 0.0
    freedom: float = math.inf


class Fits(NamedTuple):
    """What is known of the winner's fits.

    Attributes
    ----------
    crowding : d/(n - d) for a model that spends d degrees of freedom on n rows.
    flexible : whether a few other training rows can make it quite another model.
    dispersion : the mean of `fold_dispersion` over `FURTHER_REPEATS` of its folds, if those were fitted.
    """

    crowding: float = 0.0
    flexible: bool = False
    dispersion: float | None = None


def total(parts: Sequence[Variance]) -> Variance:
    """Satterthwaite's degrees of freedom."""
    value = sum(part.value for part in parts)
    doubt = sum((part.value / value) ** 2 / part.freedom for part in parts) if value > 0 else 0
    return Variance(value, 1 / doubt if doubt else math.inf)


def from_shared_noise(card: Scorecard, value: float, crowding: float) -> float:
    """All folds fit nearly the same noise, which moves the estimate and the true error, and which no row shows."""
    if card.metric.degree is None:
        return 0.0
    distance = value - value_range(card)[card.metric.greater_is_better]
    return (distance * card.metric.degree / 2) ** 2 * CROWDING_WEIGHT * min(crowding, MOST_CROWDING) / len(card.data)


def between_fits(rescored: Rescored, winner: int, fits: Fits) -> Variance:
    """The final model differs from the folds' models as those differ from each other."""
    card = rescored.card
    folds = len(card.splits) // card.splits.repeats
    if not fits.flexible or card.data.time is not None or not 1 < folds < rescored.draws.n_blocks:
        return Variance()
    dispersion, within = fold_dispersion(rescored, winner)
    if fits.dispersion is not None:
        dispersion = (dispersion + FURTHER_REPEATS * fits.dispersion) / (1 + FURTHER_REPEATS)
    return Variance(min(folds, MOST_FOLDS_COUNTED) * max(dispersion - 1, 0) * within, folds - 1)


def fold_dispersion(rescored: Rescored, position: int) -> tuple[float, float]:
    """How many times the variance that their units explain the folds' scores show, and that variance of the mean."""
    card = rescored.card.pick([position])
    if card.metric.ranks_rows:
        between, within = rescored.card.se[position], unit_se(card)[0]
    else:
        between, within = (card.jackknife_se(parts)[0] for parts in (card.splits.split_of_slot, _blocks(rescored)))
    within = float(np.fmax(within, spread_of(rescored.drawn_once[:, [position]])[0]))
    return (float(between / within) ** 2, within**2) if within > 0 and math.isfinite(between) else (1.0, 0.0)


def between_periods(rescored: Rescored, winner: int) -> Variance:
    """The draws take groups whole, and so miss the shocks that all groups share in a period."""
    card = rescored.card
    data = card.data
    if data.groups is None or data.time is None or len(np.unique(data.time[card.splits.test_rows])) < FEWEST_TIMES:
        return Variance()
    by_time = replace(card.pick([winner]), data=replace(data, groups=None))
    draws = make_draws(by_time, np.random.default_rng(0))
    count = draws.n_blocks
    variance = spread_of(Rescored(by_time, draws).drawn)[0] ** 2 * count / (count - 1)
    return Variance(float(np.fmax(variance - unit_se(by_time)[0] ** 2, 0)), count - 1)  # rows were counted once already


def freedom_of_losses(rescored: Rescored, winner: int) -> float:
    """A variance that rests on a few large or heavy losses is known as if from only that many."""
    card = rescored.card
    if card.metric.degree is None or not card.metric.is_additive or card.data.time is not None:
        return math.inf
    scores = card.pick([winner]).scores_without(_blocks(rescored))[0]
    if not np.isfinite(scores).all() or not np.ptp(scores):
        return math.inf
    shares = np.square((scores - scores.mean()) / np.ptp(scores))
    unevenness = float(shares @ shares / shares.sum() ** 2 - 1 / len(shares))
    return 2 / unevenness if unevenness > 0 else math.inf


def _blocks(rescored: Rescored) -> Ints:
    card = rescored.card
    return rescored.draws.blocks[card.data.units[card.splits.test_rows]]
