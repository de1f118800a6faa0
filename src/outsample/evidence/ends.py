"""From an estimate and its spread to the ends of an interval, in the shape that the metric's range calls for."""

import math

import numpy as np
from scipy.special import stdtrit

from outsample.core.arrays import Ints
from outsample.metrics.builtin import BALANCED_ACCURACY, BRIER, R_SQUARED, UNIT, Cost, Rate
from outsample.metrics.scorecard import Scorecard

LARGEST_EXPONENT = 700  # beyond it exp overflows
EXACT = 1e-9  # errors below this share of the target's range are taken for rounding


def t_quantile(level: float, degrees_of_freedom: float) -> float:
    """The multiple of the standard error for a two-sided interval."""
    return float(stdtrit(degrees_of_freedom, (1 + level) / 2))


def value_range(card: Scorecard) -> tuple[float, float]:
    return UNIT if card.metric is BRIER and card.data.target.n_classes == 2 else card.metric.range


def shaped_bounds(card: Scorecard, value: float, spread: float, quantile: float, position: int) -> tuple[float, float]:
    """Wilson's interval within a finite range, a ratio interval beside one limit, and else a symmetric one."""
    least, most = value_range(card)
    if math.isfinite(least) and math.isfinite(most):
        share, scale = (value - least) / (most - least), most - least
        # A measured spread already allows for the groups. Without one, a group may be worth no more than a row.
        ties_all = card.metric.ranks_rows and math.isclose(share, 0.5)  # as a constant does, in any group
        measured = (spread > 0 or ties_all) and spread < math.inf and 0 < share < 1
        size = _largest_size(card, np.arange(len(card.data)) if measured else card.data.units, position)
        if spread > 0 and 0 < share < 1:
            if isinstance(card.metric, Cost):  # the cheaper mistakes vary less than a proportion does
                size *= max(card.metric.costs) / min(card.metric.costs)
            size = min(size, share * (1 - share) / (spread / scale) ** 2)
        low, high = wilson(share, size, quantile)
        return least + scale * low, least + scale * high
    if not math.isfinite(spread):
        return least, most
    if math.isfinite(least) or math.isfinite(most):
        limit = least if math.isfinite(least) else most
        near, far = _ratio_bounds(abs(value - limit), spread, quantile, resolution(card))
        return (limit + near, limit + far) if limit == least else (limit - far, limit - near)
    half = max(quantile * spread, resolution(card))
    return value - half, value + half


def wilson(share: float, size: float, quantile: float) -> tuple[float, float]:
    pull = quantile**2 / size
    centre = (share + pull / 2) / (1 + pull)
    half = math.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return min(max(centre - half, 0.0), share), max(min(centre + half, 1.0), share)


def _largest_size(card: Scorecard, units: Ints, position: int) -> float:
    """A proportion is known no better than from this many independent cases."""
    target, tested = card.data.target, card.splits.times_tested > 0
    weights = np.bincount(units, tested if card.data.weights is None else tested * card.data.weights)
    effective = float(weights.sum() ** 2 / (weights @ weights))
    if target.classes is None or card.metric.has_row_loss:
        return effective
    if isinstance(card.metric, Rate) and target.positive is not None:
        counted = card.metric.among(card.target.values, card.predicted[position], target.positive)
        return min(effective, max(counted.sum() / card.splits.repeats, 1))
    pairs = np.unique(units[tested] * target.n_classes + target.values[tested])
    sizes = np.bincount(pairs % target.n_classes)
    sizes = sizes[sizes > 0]
    averaged = len(sizes) ** 2 / (1 / sizes).sum()
    return min(effective, averaged if card.metric is BALANCED_ACCURACY or len(sizes) > 2 else averaged / 2)


def _ratio_bounds(distance: float, spread: float, quantile: float, floor: float) -> tuple[float, float]:
    """Symmetric on the scale of the logarithm, since a loss is skewed to the right."""
    if distance <= floor:
        return 0.0, distance + max(quantile * spread, floor)
    factor = math.exp(min(max(quantile * spread / distance, 1e-12), LARGEST_EXPONENT))
    return distance / factor, distance * factor


def resolution(card: Scorecard) -> float:
    """Even a perfect fit is known only to rounding error."""
    values, eps = card.data.target.values, float(np.finfo(np.float64).eps)
    if card.metric is R_SQUARED:
        return eps
    error = max(EXACT * float(np.ptp(values)), eps * float(np.abs(values).max()), 1e-75)
    return float(error ** (card.metric.degree or 2))
