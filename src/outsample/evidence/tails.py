"""Allowing for large losses that the sample happened to miss."""

import math

import numpy as np
from scipy.special import ndtr, ndtri

from outsample.core.arrays import Floats
from outsample.evidence.constants import GAUSSIAN_SLOPE, HOPELESS, UNSEEN_SURPRISES
from outsample.evidence.ends import EXACT, value_range
from outsample.metrics.builtin import LOG_LOSS, PROBABILITY_CLIP
from outsample.metrics.scorecard import Scorecard

FEWEST_ROWS = 20


def widen_for_tail(card: Scorecard, winner: int, value: float, low: float, high: float) -> tuple[float, float]:
    """Move the interval's worse end out by what unseen large losses could add, or to infinity."""
    metric = card.metric
    if metric is LOG_LOSS:
        high = max(high + _surprises(card, winner), value + _confident_mistakes(card, winner))
        return low, min(high, -math.log(PROBABILITY_CLIP))
    if metric.tail is None or metric.degree is None:
        return low, high
    slots = slice(0, card.repeat_edges[1])
    target, predicted = card.target.take(slots), card.predicted[winner, slots]
    share = unseen_share(next(iter(metric.terms(target, predicted))), metric.tail)
    if not share or not np.abs(predicted - target.values).max() > EXACT * np.ptp(target.values):
        return low, high
    # On the scale of the mean loss, which is the distance from the best score to some power.
    best, power = value_range(card)[metric.greater_is_better], metric.tail / metric.degree
    with np.errstate(over="ignore"):
        mean, worst = (np.abs(np.array([value, low if metric.greater_is_better else high]) - best) ** power).tolist()
    end = best + metric.sign * _raised(mean, worst, share) ** (1 / power)
    return (end, high) if metric.greater_is_better else (low, end)


def unseen_share(losses: Floats, power: float) -> float:
    """The mean of the losses, which are errors to this power, beyond the sample's reach, relative to the sample's mean.

    It extends the line through the largest errors on a log-normal quantile plot, one standard error steeper.
    """
    n = len(losses)
    if n < FEWEST_ROWS or not (greatest := losses.max()) > 0:
        return 0.0
    scaled = np.maximum(losses, 0, dtype=np.float64)
    scaled /= greatest
    count, mean = int(max(8, min(n / 10, 3 * math.sqrt(n)))), scaled.mean()
    mean_square = mean if power == 2 else np.mean(scaled ** (2 / power))
    scaled.partition(-count)
    largest = np.sort(scaled[-count:]) ** (1 / power)
    largest = np.log(largest[largest**2 > mean_square / 20])  # near-exact predictions are no part of the tail
    if len(largest) < 3:
        return math.inf
    quantiles = ndtri((np.arange(n - len(largest), n) + 0.625) / (n + 0.25))
    slope = float(np.cov(quantiles, largest)[0, 1] / quantiles.var(ddof=1))
    if slope <= GAUSSIAN_SLOPE:
        return 0.0
    sigma = power * slope * (1 + 1 / math.sqrt(len(largest)))
    log_mean = power * largest.mean() - sigma * quantiles.mean() + sigma**2 / 2
    return math.exp(min(log_mean, 100)) * float(ndtr(sigma - ndtri(1 - 1 / n)) / mean)


def _raised(mean: float, high: float, share: float) -> float:
    raised = high + share * mean
    return raised if raised <= HOPELESS * mean or share * mean < max(mean, high - mean) else math.inf


def _surprises(card: Scorecard, winner: int) -> float:
    """A model that rules classes out will sometimes be wrong to, and then pays the clipped loss."""
    if card.predicted[winner].min() > PROBABILITY_CLIP:
        return 0.0
    return -math.log(PROBABILITY_CLIP) * UNSEEN_SURPRISES / np.count_nonzero(card.splits.times_tested)


def _confident_mistakes(card: Scorecard, winner: int) -> float:
    """What the mistakes that a sample can miss would add, were they as confident as the model's typical answer."""
    runner_up = np.partition(card.predicted[winner], -2, axis=-1)[:, -2]
    cost = -math.log(max(float(np.median(runner_up)), PROBABILITY_CLIP))
    return cost * UNSEEN_SURPRISES / np.count_nonzero(card.splits.times_tested)
