"""How much each held-out row moves a cross-validated score."""

from itertools import pairwise

import numpy as np
from scipy.stats import rankdata

from outsample.core.arrays import Floats, chunks
from outsample.metrics.ranking import AVERAGE_PRECISION, Ranking
from outsample.metrics.scorecard import CACHE_CELLS, Scorecard, sum_by


def ranking_influence(
    card: Scorecard, metric: Ranking, repeat: int, candidates: slice = slice(None)
) -> tuple[Floats, Floats]:
    """One repeat's mean of the fold scores, and the first-order part of it that is due to each unit."""
    per_repeat = len(card.splits) // card.splits.repeats
    folds = np.arange(repeat * per_repeat, (repeat + 1) * per_repeat)
    shares = card.fold_weights[folds] * card.folds_with_pairs[folds]
    scores = np.where(shares > 0, card.fold_scores[candidates, folds], 0)
    influence, predicted = np.zeros((len(scores), card.data.n_units)), card.predicted[candidates]
    if not shares.any():
        return np.full(len(scores), np.nan), influence
    shares /= shares.sum()
    mean = scores @ shares
    for at, (start, stop) in enumerate(pairwise(card.splits.offsets[folds[0] : folds[-1] + 2].tolist())):
        if shares[at]:
            slots = slice(start, stop)
            units, codes = np.unique(card.data.units[card.splits.test_rows[slots]], return_inverse=True)
            by_slot = shares[at] * _within_fold(card, metric, predicted[:, slots], slots, scores[:, at] - mean)
            influence[:, units] += by_slot if np.array_equal(codes, np.arange(len(codes))) else sum_by(codes, by_slot)
    return mean, influence


def _within_fold(card: Scorecard, metric: Ranking, predicted: Floats, slots: slice, deviation: Floats) -> Floats:
    target = card.target.take(slots)
    weights = None if card.row_weights is None else card.row_weights[slots]
    parts = chunks(len(predicted), len(target.values), CACHE_CELLS)
    influence = np.concatenate([metric.influence(target, predicted[part], weights) for part in parts])
    # A fold's only positive row has no influence within the fold, yet decides how the fold differs from the rest.
    scarcity = 1 / target.class_counts()[target.values] ** 2
    return influence + deviation[:, None] * (scarcity / scarcity.sum())


def unit_se(card: Scorecard) -> Floats:
    """The standard error of each score if the units' losses were independent: sd/sqrt(n) for a mean."""
    if not isinstance(card.metric, Ranking):
        return card.jackknife_se(card.data.units[card.splits.test_rows])
    count = len(np.unique(card.data.units[card.splits.test_rows]))
    return np.sqrt((ranking_influence(card, card.metric, 0)[1] ** 2).sum(axis=1) * count / max(count - 1, 1))


def pooled_precision(card: Scorecard) -> Floats:
    """Average precision without the flattery of small folds, in which each positive row counts itself.

    It is the better of pooling the folds' scores and pooling their ranks, since either can only blur the order.
    """
    return np.concatenate([_pooled(card, card.predicted[part]) for part in card.candidate_chunks()])


def _pooled(card: Scorecard, scores: Floats) -> Floats:
    folds = pairwise(card.splits.offsets.tolist())
    ranks = np.hstack([(rankdata(scores[:, start:stop], axis=1) - 0.5) / (stop - start) for start, stop in folds])
    both, weights = np.stack([scores, ranks]), card.slot_weights
    by_repeat = [
        AVERAGE_PRECISION.score(card.target.take(slots), both[:, :, slots], None if weights is None else weights[slots])
        for slots in map(slice, card.repeat_edges[:-1], card.repeat_edges[1:])
    ]
    return np.mean(by_repeat, axis=0).max(axis=0)
