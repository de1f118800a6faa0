"""What the winner predicted for the rows that it had not seen."""

from dataclasses import dataclass

import numpy as np

from outsample.core.arrays import Array, Floats, Ints
from outsample.core.target import Target
from outsample.evidence.clustered import Sample
from outsample.selection.chosen import Chosen


@dataclass(frozen=True, eq=False)
class HeldOut:
    """One entry for each slot. `values` are after the threshold, and `scores` is None when there are none."""

    rows: Ints
    target: Target
    values: Array
    scores: Floats | None
    probabilistic: bool
    sample: Sample


def held_out(chosen: Chosen) -> HeldOut:
    card, winner, data = chosen.choice.card, chosen.choice.winner, chosen.study.data
    rows, kept = card.splits.test_rows, card.predictions
    scores = None if kept.scores is None or np.isnan(kept.scores[winner]).any() else kept.scores[winner]
    weights = (1.0 if data.weights is None else data.weights[rows]) / card.splits.times_tested[rows]
    dependent = data.groups is not None or data.time is not None
    blocks = chosen.choice.rescored.draws.blocks[data.units[rows]] if dependent else rows
    sample = Sample(weights, *(np.unique(labels, return_inverse=True)[1] for labels in (rows, blocks)))
    probabilistic = scores is not None and bool(kept.probabilistic[winner])
    return HeldOut(rows, card.target, chosen.cut(kept.values[winner], scores), scores, probabilistic, sample)
