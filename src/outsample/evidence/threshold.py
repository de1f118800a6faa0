"""Choosing the cut between two classes from held-out scores."""

from dataclasses import dataclass

import numpy as np

from outsample.core.arrays import Bools, Floats
from outsample.metrics.ranking import rank


@dataclass(frozen=True)
class Threshold:
    """Rows that score at least `value` are called positive. Recall and precision are on held-out rows."""

    value: float
    recall: float
    precision: float
    on_probabilities: bool

    def __float__(self) -> float:
        return self.value


def balanced_cut(scores: Floats, is_positive: Bools, weights: Floats | None) -> float | None:
    """The cut with the best balanced accuracy, halfway between two scores. None when all scores are equal."""
    ranked = rank(scores, is_positive, weights)
    ordered = scores[ranked.order]
    gaps = np.flatnonzero(np.diff(ordered) > 0)
    if not len(gaps) or is_positive.all() or not is_positive.any():
        return None
    gain = (np.cumsum(ranked.controls) / ranked.controls.sum() - np.cumsum(ranked.cases) / ranked.cases.sum())[gaps]
    best = gaps[gain >= gain.max() - 1e-12]
    middle = best[len(best) // 2]
    return float(max((ordered[middle] + ordered[middle + 1]) / 2, np.nextafter(ordered[middle], np.inf)))


def assess_cut(
    cut: float, scores: Floats, is_positive: Bools, weights: Floats | None, probabilities: bool
) -> Threshold:
    weights = np.ones(len(scores)) if weights is None else weights
    called = scores >= cut
    hits = weights[called & is_positive].sum()
    with np.errstate(invalid="ignore"):
        return Threshold(
            cut, float(hits / weights[is_positive].sum()), float(hits / weights[called].sum()), probabilities
        )
