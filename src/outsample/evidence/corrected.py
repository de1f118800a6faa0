"""The default interval: cross-validation corrected for having chosen the winner."""

import math

import numpy as np

from outsample.core.arrays import Bools, Floats, Ints
from outsample.core.interval import Interval
from outsample.evidence import constants
from outsample.evidence.draws import Rescored, spread_of
from outsample.evidence.ends import shaped_bounds, t_quantile, value_range
from outsample.evidence.tails import widen_for_tail
from outsample.evidence.variances import (
    Fits,
    Variance,
    between_fits,
    between_periods,
    freedom_of_losses,
    from_shared_noise,
    total,
)
from outsample.metrics.builtin import R_SQUARED
from outsample.metrics.ranking import AVERAGE_PRECISION
from outsample.metrics.rules import Rule
from outsample.metrics.scorecard import Scorecard


def choose_again(rescored: Rescored, rule: Rule, winner: int) -> Ints:
    """The candidate that each draw would have picked, wild rivals aside."""
    return rule.choose(np.where(_is_wild(rescored.drawn, winner), np.nan, rescored.card.metric.sign * rescored.drawn))


def corrected_interval(
    rescored: Rescored, winner: int, choices: Ints, level: float, fits: Fits, optimism: float = 0
) -> Interval:
    """Score each draw's choice on the units that the draw left out, where being chosen gave it no advantage.

    `optimism` is any further amount by which the score is too high, such as that from tuning a threshold.
    """
    card, draws = rescored.card, rescored.draws
    choices = np.where(_is_wild(rescored.drawn, winner)[choices], winner, choices)  # another metric may have chosen
    again, original = rescored.left_out[np.arange(len(choices)), choices], rescored.left_out[:, winner]
    usable = ~np.isnan(again) & ~np.isnan(original)
    least, most = value_range(card)
    value = min(max(float(rescored.centres[winner]) - optimism, least), most)
    spread, freedom, of_fits = math.inf, draws.degrees_of_freedom, Variance()
    if usable.sum() > 1:
        value = min(max(value + correction_kept(card) * float((again - original)[usable].mean()), least), most)
        own = (_share_kept(rescored) * float(again[usable].std(ddof=1))) ** 2
        parts = [Variance(own + from_shared_noise(card, value, fits.crowding), freedom)]
        if not rescored.recorded:  # these call the metric
            of_fits = between_fits(rescored, winner, fits)
            parts += [of_fits, between_periods(rescored, winner)]
            freedom = min(freedom, freedom_of_losses(rescored, winner))
        variance = total(parts)
        spread, freedom = math.sqrt(variance.value), min(freedom, variance.freedom)
    quantile = t_quantile(level, freedom)
    low, high = shaped_bounds(card, value, spread, quantile, winner)
    # Where the folds' models failed on very few rows, the final one, which saw those rows, may fail on none. So may
    # one that finds a pattern which some of them missed.
    best = most if card.metric.greater_is_better else least
    near = max(constants.NEARLY_PERFECT * (most - least), quantile * math.sqrt(of_fits.value))
    if card.data.task == "classification" and abs(value - best) <= min(quantile * spread, near):
        low, high = min(low, best), max(high, best)
    if optimism:  # a cut that flags every case finds them all on new rows too, whatever other draws would cut
        low, high = min(low, float(rescored.centres[winner])), max(high, float(rescored.centres[winner]))
    return Interval(value, *widen_for_tail(card, winner, value, low, high), spread)


def correction_kept(card: Scorecard) -> float:
    """The share of the correction to apply."""
    if card.data.task == "classification":
        return constants.CORRECTION_OF_CLASSES
    return constants.CORRECTION_OF_R_SQUARED if card.metric is R_SQUARED else 1.0


def _is_wild(scores: Floats, winner: int) -> Bools:
    spreads = spread_of(scores)
    return spreads > constants.WILD_RIVAL * spreads[winner]


def _share_kept(rescored: Rescored) -> float:
    data, draws = rescored.card.data, rescored.draws
    units = draws.effective_units if data.time is None else draws.n_blocks
    plain = data.groups is None and data.time is None
    shares = constants.SHARE_KEPT_OF_ROWS if plain else constants.SHARE_KEPT_OF_GROUPS_OR_TIMES
    factor = constants.PRECISION_FACTOR if rescored.card.metric is AVERAGE_PRECISION else 1
    return factor * float(np.interp(math.log(units), np.log(constants.SIZES), shares))
