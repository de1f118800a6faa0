"""The interval for the score of a model that was fixed before the rows were seen."""

import math

import numpy as np
from scipy.special import betaincinv

from outsample.core.interval import Interval
from outsample.evidence.draws import Rescored
from outsample.evidence.ends import shaped_bounds, t_quantile, wilson
from outsample.evidence.influence import unit_se
from outsample.evidence.tails import widen_for_tail
from outsample.metrics.builtin import ACCURACY, ERROR_RATE
from outsample.metrics.ranking import ROC_AUC, Ranking

MOST_UNITS_LEFT_OUT = 20_000  # beyond this the draws give the same spread, and serve all candidates at once
NEWCOMBE_ROOM = 1.3  # DeLong's variance collapses near a perfect AUC, so it may lie only this far below Newcombe's


def fixed_interval(rescored: Rescored, position: int, level: float) -> tuple[Interval, str]:
    """The interval and the name of its method."""
    card, draws = rescored.card, rescored.draws
    value, (se, method) = float(rescored.cv[position]), _standard_error(rescored, position)
    if card.metric in (ACCURACY, ERROR_RATE):
        size = draws.effective_units
        if (card.data.groups is not None or card.data.time is not None) and 0 < se < math.inf:
            # Rows that are alike count for as many independent rows as would give the same spread.
            widening = t_quantile(level, len(card.data)) / t_quantile(level, draws.degrees_of_freedom)
            size = min(len(card.data), value * (1 - value) * (widening / se) ** 2)
        return Interval(value, *clopper_pearson(value * size, size, level), se), "clopper-pearson"
    if card.metric is ROC_AUC and card.target.n_classes == 2 and math.isfinite(se):
        size = _newcombe_size(rescored, value)
        if se > 0 and 0 < value < 1:
            size = min(NEWCOMBE_ROOM * size, value * (1 - value) / se**2)
        return Interval(value, *wilson(value, size, t_quantile(level, draws.degrees_of_freedom)), se), method
    widening = t_quantile(level, _freedom(rescored, position)) / t_quantile(level, draws.degrees_of_freedom)
    low, high = shaped_bounds(card, value, widening * se, t_quantile(level, draws.degrees_of_freedom), position)
    return Interval(value, *widen_for_tail(card, position, value, low, high), se), method


def clopper_pearson(successes: float, size: float, level: float) -> tuple[float, float]:
    tail = (1 - level) / 2
    low = betaincinv(successes, size - successes + 1, tail) if successes > 0 else 0.0
    high = betaincinv(successes + 1, size - successes, 1 - tail) if successes < size else 1.0
    return float(low), float(high)


def _standard_error(rescored: Rescored, position: int) -> tuple[float, str]:
    card, draws = rescored.card, rescored.draws
    if draws.n_blocks < 2:
        return math.inf, "bootstrap"
    is_smooth = card.metric.is_additive or isinstance(card.metric, Ranking)
    if is_smooth and card.data.time is None and card.data.n_units <= MOST_UNITS_LEFT_OUT:
        se = float(unit_se(card.pick([position]))[0])
        return math.inf if math.isnan(se) else se, "delong" if card.metric is ROC_AUC else "jackknife"
    replicates = rescored.drawn[:, position][~np.isnan(rescored.drawn[:, position])]
    variance = replicates.var(ddof=1) * draws.n_blocks / (draws.n_blocks - 1) if len(replicates) > 1 else math.inf
    return math.sqrt(variance), "bootstrap"


def _freedom(rescored: Rescored, position: int) -> float:
    """Satterthwaite's degrees of freedom: a variance that rests on a few large losses is itself uncertain."""
    card, most = rescored.card, rescored.draws.degrees_of_freedom
    if not card.metric.has_row_loss or card.data.n_units > MOST_UNITS_LEFT_OUT:
        return most
    losses = card.metric.row_losses(card.target, card.predicted[position])
    weights = np.ones(len(losses)) if card.slot_weights is None else card.slot_weights
    deviations = np.bincount(
        card.data.units[card.splits.test_rows], weights * (losses - np.average(losses, 0, weights))
    )
    squares = (deviations / (np.abs(deviations).max() or 1)) ** 2
    return min(most, 2 * squares.sum() ** 2 / (squares @ squares)) if squares.any() else most


def _newcombe_size(rescored: Rescored, auc: float) -> float:
    """How many coin tosses have the variance that Newcombe (2006) gives an AUC from these cases and controls."""
    counts = rescored.card.target.class_counts() / rescored.card.splits.repeats
    return float(counts.prod() / (1 + (counts.mean() - 1) * ((1 - auc) / (2 - auc) + auc / (1 + auc))))
