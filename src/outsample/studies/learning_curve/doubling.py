"""What twice the data would bring, read from the end of a learning curve.

The loss is taken to fall as `a + b * size ** -exponent`. A short, noisy curve says little about the exponent, so
the interval spans every exponent that the curve does not rule out.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from outsample.core.arrays import Floats

EXPONENTS = np.array([0.1, 0.25, 0.5, 0.75, 1.0, 1.5, 2.0, 3.0])
# A curve that falls faster than 1 / size does not for long, so it is continued from its last slope at that rate.
GAIN_PER_SLOPE = np.maximum(1 - 2.0**-EXPONENTS, EXPONENTS / 2 * (EXPONENTS > 1))
STEEPEST_LASTING = 2.0
REACH = 4.5  # sizes below the largest by more than this factor follow other laws


@dataclass(frozen=True)
class Gain:
    """An improvement in score, whichever way the metric runs, and its interval."""

    value: float
    low: float
    high: float


def doubling_gain(sizes: Floats, losses: Floats, rows: int, level: float, room: float) -> Gain:
    """The fall in loss from `rows` rows to twice as many, and its interval. NaN without two scored sizes.

    `losses` is sizes x parts: each size's loss on the same parts of the held-out rows. `room` is the distance
    from the last loss to a perfect one.
    """
    losses = losses[:, np.isfinite(losses).any(axis=0)]
    scored = np.isfinite(losses).all(axis=1)
    sizes, losses = sizes[scored], losses[scored]
    if len(sizes) < 2 or sizes[0] == sizes[-1] or losses.shape[1] < 2:
        return Gain(np.nan, np.nan, np.nan)
    used = sizes >= min(sizes[-1] / REACH, sizes[sizes < sizes[-1]][-1])
    sizes, losses, parts = sizes[used] / rows, losses[used], losses.shape[1]
    quantile = stdtrit(parts - 1, (1 + level) / 2)
    slopes, misfit = _power_laws(sizes, losses)
    while len(sizes) > 3 and (misfit.min() > quantile**2 or EXPONENTS[misfit.argmin()] > STEEPEST_LASTING):
        sizes, losses = sizes[1:], losses[1:]  # the smallest size has not yet settled into the curve's final law
        slopes, misfit = _power_laws(sizes, losses)
    gains = (slopes * GAIN_PER_SLOPE[:, None])[misfit <= misfit.min() + quantile**2]
    # The parts share training rows, so their spread understates the error (Nadeau and Bengio, 2003).
    margins = quantile * gains.std(axis=1, ddof=1) * np.sqrt(1 / parts + 1 / (parts - 1))
    means = gains.mean(axis=1)
    value = min(float(np.median(means)), room / 2)  # as much as a loss that falls as 1 / size can gain
    return Gain(value, min(float((means - margins).min()), value), min(float((means + margins).max()), room))


def _power_laws(sizes: Floats, losses: Floats) -> tuple[Floats, Floats]:
    """For each exponent, `b` on each part, and the squared misfit of the mean curve in standard errors."""
    spread = losses.var(axis=1)
    weights = sizes / np.maximum(spread, np.median(spread) or spread.max() or 1)  # small subsets give noisy scores
    weights /= weights.sum()
    terms = sizes ** -EXPONENTS[:, None]
    terms -= (terms @ weights)[:, None]
    losses = losses - weights @ losses
    slopes = (terms * weights) @ losses / (terms**2 @ weights)[:, None]
    if len(sizes) == 2:
        return slopes, np.zeros(len(EXPONENTS))
    residuals = losses - terms[:, :, None] * slopes[:, None, :]
    noise = residuals.var(axis=2, ddof=1) @ weights / losses.shape[1] / (len(sizes) - 2)
    return slopes, residuals.mean(axis=2) ** 2 @ weights / np.maximum(noise, 1e-200)
