"""Conformal ranks: how large a new row's score may be, given the held-out rows' scores."""

import math

import numpy as np
from scipy.special import ndtri

from outsample.core.arrays import Floats, Ints
from outsample.evidence.clustered import Sample
from outsample.evidence.ends import t_quantile

ROUNDING = 1e-12  # in floats, 0.9 times 10 can exceed 9


def independent_size(scores: Floats, sample: Sample, level: float) -> float:
    """The n of the rank: the rows, or fewer when they are unevenly weighted or miss together."""
    if sample.effective_blocks >= sample.effective_rows:
        return sample.effective_rows
    return sample.effective_size(scores <= sample.quantiles(scores, np.array(level)))


def upper_rank(scores: Floats, weights: Floats, size: float, level: float) -> Floats:
    """Along the last axis, the ceil(level (n + 1))-th smallest score, or infinity when there is none."""
    share = level * (size + 1) / size * (1 - ROUNDING)
    if share > 1:
        return np.full(scores.shape[:-1], np.inf)
    if (weights == weights[0]).all():
        rank = math.ceil(share * len(weights)) - 1
        return np.partition(scores, rank, axis=-1)[..., rank]
    return np.quantile(scores, share, axis=-1, weights=weights, method="inverted_cdf")


def critical_score(scores: Floats, sample: Sample, level: float) -> float:
    """The score that a new row stays within. With rows enough but too few blocks, normal theory stretches it."""
    if not len(scores):
        return math.inf
    size = independent_size(scores, sample, level)
    critical = float(upper_rank(scores, sample.weights, size, level))
    if math.isfinite(critical) or size < 2 or level * (sample.n_rows + 1) * (1 - ROUNDING) > sample.n_rows:
        return critical
    stretch = t_quantile(level, size - 1) * math.sqrt(1 + 1 / size) / ndtri((1 + level) / 2)
    return float(max(scores.max(), stretch * sample.quantiles(scores, np.array(level))))


def plus_bounds(predicted: Floats, residuals: Floats, weights: Floats, size: float, level: float) -> Floats:
    """Barber, Candès, Ramdas and Tibshirani (2021). `predicted` is new rows x the models that left each row out."""
    low = -upper_rank(residuals - predicted, weights, size, level)
    return np.column_stack([low, upper_rank(predicted + residuals, weights, size, level)])


def strangeness(labels: Ints, scores: Floats | None, probabilistic: bool, n_classes: int) -> Floats:
    """Rows x classes: one minus the probability, or the margin behind the best decision value, or else 0 and 1."""
    if scores is None:
        return (labels[..., None] != np.arange(n_classes)).astype(np.float64)
    return 1 - scores if probabilistic else scores.max(axis=-1, keepdims=True) - scores
