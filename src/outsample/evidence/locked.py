"""The interval for a model's score on a locked test set."""

import math

import numpy as np
from scipy.special import betaincinv

from outsample.core.interval import Interval
from outsample.evidence.draws import Rescored
from outsample.evidence.ends import shaped_bounds
from outsample.evidence.influence import unit_se
from outsample.evidence.tails import widen_for_tail
from outsample.metrics.builtin import ACCURACY, ERROR_RATE


def locked_interval(rescored: Rescored, level: float) -> tuple[Interval, str]:
    """The interval and the name of its method."""
    card = rescored.card
    value, se = float(card.cv[0]), float(unit_se(card)[0])
    replicates = rescored.drawn[~np.isnan(rescored.drawn)]
    spread = float(replicates.std(ddof=1)) if rescored.draws.n_blocks > 1 and len(replicates) > 1 else math.inf
    if card.metric not in (ACCURACY, ERROR_RATE):
        low, high = shaped_bounds(card, rescored.draws, value, spread, level)
        return Interval(value, *widen_for_tail(card, 0, value, low, high), se), "bootstrap"
    size = rescored.draws.effective_units
    if (card.data.groups is not None or card.data.time is not None) and 0 < spread < math.inf:
        # Rows that are alike count for as many independent rows as would give the same spread.
        size = min(len(card.data), value * (1 - value) / spread**2 * (1 - 1 / rescored.draws.n_blocks))
    return Interval(value, *clopper_pearson(value * size, size, level), se), "clopper-pearson"


def clopper_pearson(successes: float, size: float, level: float) -> tuple[float, float]:
    tail = (1 - level) / 2
    low = betaincinv(successes, size - successes + 1, tail) if successes > 0 else 0.0
    high = betaincinv(successes + 1, size - successes, 1 - tail) if successes < size else 1.0
    return float(low), float(high)
