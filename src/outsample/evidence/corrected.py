"""The default interval: cross-validation corrected for having chosen the winner.

The constants were set by simulation; benchmarks/coverage measures the result on other seeds.
"""

import math

import numpy as np

from outsample.core.arrays import Ints
from outsample.core.interval import Interval
from outsample.evidence.draws import Rescored
from outsample.evidence.ends import shaped_bounds, value_range
from outsample.evidence.tails import widen_for_tail
from outsample.metrics.builtin import MAE, MSE, R_SQUARED, RMSE
from outsample.metrics.ranking import AVERAGE_PRECISION
from outsample.metrics.rules import Rule
from outsample.metrics.scorecard import Scorecard

# Scores on the left-out units vary 1.31 times as much as the mean of independent units would. That margin covers
# the dependence between folds, which fades as the units grow in number.
# Each entry gives two numbers of units and the share of the spread to keep at them.
SHARE_KEPT = {
    "classification": ((50, 400), (0.9, 0.84)),
    "regression": ((200, 5000), (0.89, 0.84)),
    "structured": ((200, 5000), (1.0, 0.84)),
}
PRECISION_FACTOR = 1.22  # small folds also damp the spread of average precision
CROWDING_WEIGHT = 3.5
MOST_CROWDING = 10


def choose_again(rescored: Rescored, rule: Rule) -> Ints:
    """The candidate that each draw would have picked."""
    return rule.choose(rescored.card.metric.sign * rescored.drawn)


def corrected_interval(
    rescored: Rescored, winner: int, choices: Ints, level: float, crowding: float = 0, optimism: float = 0
) -> Interval:
    """Score each draw's choice on the units that the draw left out, where being chosen gave it no advantage.

    `crowding` is d/(n - d) for a regression that spends d degrees of freedom on n rows. `optimism` is any further
    amount by which the score is too high, such as that from tuning a threshold.
    """
    card = rescored.card
    again, original = rescored.left_out[np.arange(len(choices)), choices], rescored.left_out[:, winner]
    usable = ~np.isnan(again) & ~np.isnan(original)
    least, most = value_range(card)
    value, spread = min(max(float(rescored.centres[winner]) - optimism, least), most), math.inf
    if usable.sum() > 1:
        value = min(max(value + correction_kept(card) * float((again - original)[usable].mean()), least), most)
        spread = _share_kept(rescored) * float(again[usable].std(ddof=1))
        spread = math.hypot(spread, _fitting_spread(card, value, crowding))
    low, high = shaped_bounds(card, rescored.draws, value, spread, level, winner)
    return Interval(value, *widen_for_tail(card, winner, value, low, high), spread)


def correction_kept(card: Scorecard) -> float:
    """The share of the correction to apply.

    For classes the whole would overshoot, since a draw has fewer distinct rows to choose on. R² is already
    understated by dividing by the sample's own variance.
    """
    return 0.88 if card.data.task == "classification" else 0.5 if card.metric is R_SQUARED else 1.0


def _share_kept(rescored: Rescored) -> float:
    data, draws = rescored.card.data, rescored.draws
    units = draws.effective_units if data.time is None else draws.n_blocks
    sizes, shares = SHARE_KEPT[data.task if data.groups is None and data.time is None else "structured"]
    factor = PRECISION_FACTOR if rescored.card.metric is AVERAGE_PRECISION else 1
    return factor * float(np.interp(math.log(units), np.log(sizes), shares))


def _fitting_spread(card: Scorecard, value: float, crowding: float) -> float:
    """All folds fit nearly the same noise, which moves the estimate and the true error, and which no row shows."""
    scale = {MSE.name: value, RMSE.name: value / 2, MAE.name: value / 2, R_SQUARED.name: 1 - value}
    relative_variance = CROWDING_WEIGHT * min(crowding, MOST_CROWDING) / len(card.data)
    return scale.get(card.metric.name, 0) * math.sqrt(relative_variance)
