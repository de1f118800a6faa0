"""How near a regression comes to using up its rows."""

import math
from collections.abc import Sequence
from dataclasses import replace

from outsample.core.candidate import Candidate
from outsample.core.dataset import Dataset
from outsample.core.splits import all_rows
from outsample.engine.job import Job, Options
from outsample.engine.run import cross_predict
from outsample.evidence.choice import Choice
from outsample.metrics.builtin import MSE
from outsample.metrics.scorecard import Scorecard
from outsample.models.traits import shared_traits

WORTH_A_FIT = 0.3
# Flexible models bend to the rows however few the columns are. Simulations of boosting set these.
FLEXIBLE_FREEDOM, FLEXIBLE_SHARE = 60, 0.3


def with_crowding(choice: Choice, data: Dataset, winners: Sequence[Candidate], options: Options) -> Choice:
    """The choice, knowing d/(n - d) for a winner that spends d degrees of freedom.

    `winners` is the chosen candidate, or all of them when each split chose its own.
    """
    if data.task != "regression":
        return choice
    return replace(choice, crowding=max(_by_columns(choice, data, winners, options), _by_kind(data, winners)))


def needs_a_fit(data: Dataset) -> bool:
    """Whether the columns leave so much room that the winner's training error is worth having."""
    return data.task == "regression" and _bound(data) > WORTH_A_FIT


def _bound(data: Dataset) -> float:
    n, p = len(data), 0 if data.pairwise else len(data.columns)
    return min(n, p) / max(abs(n - p), 1)  # past p = n, further columns steady the fit again


def _by_columns(choice: Choice, data: Dataset, winners: Sequence[Candidate], options: Options) -> float:
    bound = _bound(data)
    if not needs_a_fit(data) or len(winners) > 1:
        return bound
    train = Scorecard(data, cross_predict(Job(data, winners, all_rows(len(data))), options), MSE).cv[0]
    held_out = replace(choice.evidence.card.pick([choice.winner]), metric=MSE).cv[0]
    # For a linear smoother, train = held_out * (1 - d/n)^2.
    return min(bound, max(math.sqrt(held_out / train) - 1, WORTH_A_FIT)) if train > 0 else bound


def _by_kind(data: Dataset, winners: Sequence[Candidate]) -> float:
    share = 0 if shared_traits(winners).rigid else min(FLEXIBLE_FREEDOM / len(data), FLEXIBLE_SHARE)
    return share / (1 - share)
