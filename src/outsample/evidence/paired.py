"""Paired comparisons of candidates on the same held-out rows, allowing for how many were tried."""

import math

import numpy as np
from scipy.special import ndtr, stdtr, stdtrit

from outsample.core.arrays import Bools, Floats
from outsample.core.interval import Interval
from outsample.evidence.draws import Rescored
from outsample.evidence.ends import t_quantile
from outsample.metrics.rules import ROUNDING
from outsample.metrics.scorecard import Scorecard

# The folds share training rows, so cross-validated differences vary more than their rows suggest.
# It matters most where a few rows can swing the metric.
DEPENDENCE_OF_VALUES, DEPENDENCE_OF_ROW_LOSSES, DEPENDENCE_OF_CLASS_RATES = 1.15, 1.3, 1.45
MOST_RIVALS = 100


def not_shown_worse(rescored: Rescored, level: float) -> Bools:
    """Which candidates could be the best, as in Lei's cross-validation with confidence."""
    losses, replicates = rescored.card.metric.sign * rescored.card.cv, _as_losses(rescored)[1]
    scored = np.flatnonzero(~np.isnan(losses))
    rivals = scored[np.argsort(losses[scored], kind="stable")[:MOST_RIVALS]]
    tied = np.zeros(len(losses), dtype=bool)
    for position in scored:
        differences = replicates[:, [position]] - replicates[:, rivals]
        gap = losses[position] - losses[rivals[0]]
        tied[position] = not _exceeds_chance(rescored, gap, differences, 0, level)
    return tied


def beats(rescored: Rescored, winner: int, baseline: Rescored, level: float) -> bool:
    """Whether the winner is further ahead of the baseline than the luckiest useless candidate would be."""
    losses, replicates = _as_losses(rescored)
    guessed, guess_replicates = _as_losses(baseline)
    differences = guess_replicates - replicates
    return _exceeds_chance(rescored, guessed[0] - losses[winner], differences, winner, level)


def difference(rescored: Rescored, first: int, second: int, level: float) -> tuple[Interval, float]:
    """The first score minus the second, and the two-sided p-value, for a pair that was named in advance."""
    card, freedom = rescored.card, rescored.draws.degrees_of_freedom
    value = float(card.cv[first] - card.cv[second])
    if abs(value) <= ROUNDING * abs(card.cv[first]):
        value = 0.0
    se = _dependence(card) * float(
        _spread((rescored.drawn_once[:, first] - rescored.drawn_once[:, second])[:, None])[0]
    )
    half = t_quantile(level, freedom) * se
    p_value = 2 * float(stdtr(freedom, -abs(value) / se)) if se > 0 else float(value == 0 or math.isnan(se))
    return Interval(value, value - half, value + half, se), p_value


def _dependence(card: Scorecard) -> float:
    if card.data.task == "regression":
        return DEPENDENCE_OF_VALUES
    return DEPENDENCE_OF_ROW_LOSSES if card.metric.has_row_loss else DEPENDENCE_OF_CLASS_RATES


def _as_losses(rescored: Rescored) -> tuple[Floats, Floats]:
    sign = rescored.card.metric.sign
    return sign * rescored.centres, sign * rescored.drawn_once


def _spread(replicates: Floats) -> Floats:
    return np.sqrt(np.square(_centred(replicates)).sum(axis=0) / np.maximum((~np.isnan(replicates)).sum(axis=0) - 1, 1))


def _centred(replicates: Floats) -> Floats:
    """Less their means, with zero for the draws in which the metric is undefined."""
    defined = ~np.isnan(replicates)
    filled = np.where(defined, replicates, 0)
    return (filled - filled.sum(axis=0) / np.maximum(defined.sum(axis=0), 1)) * defined


def _exceeds_chance(rescored: Rescored, gap: float, differences: Floats, own: int, level: float) -> bool:
    """Whether `gap`, which is column `own` of the differences, is beyond the largest that chance gives."""
    rounding = ROUNDING * float(np.nanmax(np.abs(rescored.card.cv)))
    if not gap > rounding or rescored.draws.n_blocks < 3:
        return False
    spread = _spread(differences)
    varying = spread > rounding
    if not varying[own]:  # every unit agrees, which chance does as often as a coin repeats itself
        return bool(len(spread) * 0.5**rescored.draws.effective_units < 1 - level)
    largest = (_centred(differences[:, varying]) / spread[varying]).max(axis=1)
    # The spread is itself estimated, so the normal quantile becomes Student's.
    critical = stdtrit(rescored.draws.degrees_of_freedom, ndtr(np.quantile(largest, level)))
    return bool(gap > _dependence(rescored.card) * critical * spread[own])
