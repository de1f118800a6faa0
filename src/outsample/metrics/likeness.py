"""What a user's metric is like, found from what it does, so that its interval has the right shape."""

import math
from contextlib import suppress
from dataclasses import replace

import numpy as np

from outsample.core.errors import InputError
from outsample.core.metric import Metric
from outsample.metrics.builtin import POSITIVE, BuiltIn
from outsample.metrics.lookup import BUILT_IN
from outsample.metrics.scorecard import Scorecard

DEGREES = (0.5, 4.0)  # outside these a loss is more like a count of mistakes, or like nothing that was simulated


def known_metric(card: Scorecard) -> Metric:
    """The built-in metric that gives the same scores, or else this one with its scale and tail filled in."""
    metric = card.metric
    if isinstance(metric, BuiltIn) or metric in BUILT_IN.values() or np.isnan(card.cv).all():
        return metric
    first = card.pick([int(np.flatnonzero(~np.isnan(card.cv))[0])])
    with suppress(InputError), np.errstate(all="ignore"):
        return _same_built_in(card, first) or _with_measured_shape(first)
    return metric


def _same_built_in(card: Scorecard, first: Scorecard) -> Metric | None:
    """Two metrics can agree on good predictions by chance, so they must also agree on shuffled ones."""
    own, kept = card.metric, first.predictions
    order = np.random.default_rng(0).permutation(kept.values.shape[1])
    scores = None if kept.scores is None else kept.scores[:, order]
    shuffled = replace(first, predictions=replace(kept, values=kept.values[:, order], scores=scores))
    kind = (card.data.task, own.greater_is_better, own.uses_scores, own.ranks_rows)
    for other in BUILT_IN.values():
        if (other.task, other.greater_is_better, other.uses_scores, other.ranks_rows) == kind:
            with suppress(InputError):  # not every metric suits every target
                if all(_agree(each, other) for each in (shuffled, card)):
                    return other
    return None


def _agree(card: Scorecard, other: Metric) -> bool:
    return np.allclose(card.cv, replace(card, metric=other).cv, rtol=1e-9, atol=0, equal_nan=True)


def _with_measured_shape(card: Scorecard) -> Metric:
    """For a loss that is zero when exact and never negative, halving the errors shows the power that it grows with."""
    metric, truth = card.metric, card.target.values
    if card.data.task != "regression" or not metric.has_row_loss or metric.greater_is_better:
        return metric
    full, half, exact = metric.row_losses(card.target, truth + [[1], [0.5], [0]] * (card.predicted - truth))
    degree = float(np.log2(full.sum() / half.sum()))
    if exact.any() or full.min() < 0 or not DEGREES[0] <= degree <= DEGREES[1] or math.isfinite(metric.range[1]):
        return metric
    return replace(metric, range=POSITIVE, degree=metric.degree or degree, tail=metric.tail or degree)
