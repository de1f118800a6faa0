"""What the interval needs from the winner's fits: how near it comes to using up its rows, and how much it varies."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from outsample.core.candidate import Candidate
from outsample.core.dataset import Dataset
from outsample.core.folds import Folds
from outsample.core.schemes import DEFAULT_FOLDS, Design
from outsample.core.splits import all_rows
from outsample.engine.job import Job, Options
from outsample.engine.run import cross_predict
from outsample.evidence.choice import Choice
from outsample.evidence.constants import MOST_CROWDING_OF_CLASSES
from outsample.evidence.variances import FURTHER_REPEATS, fold_dispersion
from outsample.fitting.study import Study
from outsample.metrics.builtin import MSE
from outsample.metrics.scorecard import Scorecard
from outsample.models.traits import Traits, shared_traits

WORTH_A_FIT = 0.3
SINGLE_TREE = Traits(local=True)
MOST_CELLS_REFITTED = 200_000


def with_crowding(
    choice: Choice, data: Dataset, winners: Sequence[Candidate], options: Options, width: int | None = None
) -> Choice:
    """The choice, knowing d/(n - d) for a winner that spends d degrees of freedom, and whether it is flexible.

    `winners` is the chosen candidate, or all of them when each split chose its own. `width` is the number of columns
    after any encoding, if that is known.
    """
    rigid = shared_traits(winners).rigid
    crowding = _bound(data, width if rigid else None)
    if data.task != "regression":
        crowding = min(crowding, MOST_CROWDING_OF_CLASSES)
    elif crowding > WORTH_A_FIT and len(winners) == 1:
        train = Scorecard(data, cross_predict(Job(data, winners, all_rows(len(data))), options), MSE).cv[0]
        held_out = replace(choice.evidence.card.pick([choice.winner]), metric=MSE).cv[0]
        if train > 0:  # for a linear smoother, train = held_out * (1 - d/n)^2
            crowding = min(crowding, max(math.sqrt(held_out / train) - 1, WORTH_A_FIT))
    return replace(choice, crowding=crowding, flexible=not rigid)


def with_dispersion(choice: Choice, study: Study, design: Design) -> Choice:
    """A tree varies most from fit to fit and costs least, so it is cross-validated on further folds to see how much."""
    alone, scheme, data = study.only([choice.winner]), design.scheme, study.data
    is_cheap = len(data) * len(data.columns) <= MOST_CELLS_REFITTED and shared_traits(alone.candidates) == SINGLE_TREE
    if not is_cheap or not isinstance(scheme, Folds) or scheme.k > DEFAULT_FOLDS or scheme.k >= data.n_units:
        return choice
    rng, evidence, found = study.rng("dispersion"), choice.evidence.pick([choice.winner]), []
    alone = replace(alone, options=replace(study.options, checkpoint=None, progress=False))
    for _ in range(FURTHER_REPEATS):
        predictions = alone.predict(Folds(scheme.k).make(data, rng), keep_scores=study.cutting is not None)
        if predictions.errors:
            return choice
        found.append(fold_dispersion(replace(evidence, predictions=predictions).rescored, 0)[0])
    return replace(choice, dispersion=float(np.mean(found)))


def needs_a_fit(data: Dataset) -> bool:
    """Whether the columns leave so much room that the winner's training error is worth having."""
    return data.task == "regression" and _bound(data) > WORTH_A_FIT


def _bound(data: Dataset, width: int | None = None) -> float:
    n, p = len(data), 0 if data.pairwise else width or len(data.columns)
    return min(n, p) / max(abs(n - p), 1)  # past p = n, further columns steady the fit again
