"""Allowing for large losses that the sample happened to miss."""

import math

import numpy as np
from scipy.special import ndtr, ndtri

from outsample.core.arrays import Floats
from outsample.metrics.builtin import LOG_LOSS, MAE, MSE, PROBABILITY_CLIP, R_SQUARED, RMSE
from outsample.metrics.scorecard import Scorecard

FEWEST_ROWS = 20
GAUSSIAN_SLOPE = 0.65  # the steepest that the tail of Gaussian errors commonly looks
HOPELESS = 10  # an upper end this many times the mean loss rests on extrapolation alone
UNSEEN_SURPRISES = 2


def widen_for_tail(card: Scorecard, winner: int, value: float, low: float, high: float) -> tuple[float, float]:
    """Move the interval's worse end out by what unseen large losses could add, or to infinity."""
    metric = card.metric
    if metric is LOG_LOSS:
        return low, min(high + _surprises(card, winner), -math.log(PROBABILITY_CLIP))
    if metric not in (MSE, RMSE, MAE, R_SQUARED):
        return low, high
    slots = slice(0, card.repeat_edges[1])
    errors = np.abs(card.predicted[winner, slots] - card.target.values[slots])
    share = unseen_share(errors, 1 if metric is MAE else 2) if errors.max() > 1e-9 * np.ptp(card.target.values) else 0
    if not share:
        return low, high
    if metric is R_SQUARED:
        return 1 - _raised(1 - value, 1 - low, share), high
    return low, math.sqrt(_raised(value**2, high**2, share)) if metric is RMSE else _raised(value, high, share)


def unseen_share(errors: Floats, power: int) -> float:
    """The mean of errors**power beyond the sample's reach, relative to the sample's mean.

    It extends the line through the largest errors on a log-normal quantile plot, one standard error steeper.
    """
    n = len(errors)
    if n < FEWEST_ROWS:
        return 0.0
    scaled = errors / errors.max()
    count = int(max(8, min(n / 10, 3 * math.sqrt(n))))
    largest = np.sort(np.partition(scaled, -count)[-count:])
    largest = np.log(largest[largest**2 > np.mean(scaled**2) / 20])  # near-exact predictions are no part of the tail
    if len(largest) < 3:
        return math.inf
    quantiles = ndtri((np.arange(n - len(largest), n) + 0.625) / (n + 0.25))
    slope = float(np.cov(quantiles, largest)[0, 1] / quantiles.var(ddof=1))
    if slope <= GAUSSIAN_SLOPE:
        return 0.0
    sigma = power * slope * (1 + 1 / math.sqrt(len(largest)))
    log_mean = power * largest.mean() - sigma * quantiles.mean() + sigma**2 / 2
    return math.exp(min(log_mean, 100)) * float(ndtr(sigma - ndtri(1 - 1 / n)) / np.mean(scaled**power))


def _raised(mean: float, high: float, share: float) -> float:
    raised = high + share * mean
    return raised if raised <= HOPELESS * mean or share < 1 else math.inf


def _surprises(card: Scorecard, winner: int) -> float:
    """A model that rules classes out will sometimes be wrong to, and then pays the clipped loss."""
    if card.predicted[winner].min() > PROBABILITY_CLIP:
        return 0.0
    return -math.log(PROBABILITY_CLIP) * UNSEEN_SURPRISES / np.count_nonzero(card.splits.times_tested)
