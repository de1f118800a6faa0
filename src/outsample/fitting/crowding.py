"""How near a regression comes to using up its rows."""

import math
from dataclasses import replace

from outsample.core.dataset import Dataset
from outsample.core.splits import all_rows
from outsample.fitting.choice import Choice
from outsample.fitting.study import Study
from outsample.metrics.builtin import MSE
from outsample.models.traits import shared_traits

WORTH_A_FIT = 0.3
# Flexible models bend to the rows however few the columns are. Simulations of boosting set these.
FLEXIBLE_FREEDOM, FLEXIBLE_SHARE = 60, 0.3


def crowding(study: Study, choice: Choice) -> float:
    """d/(n - d) for a winner that spends d degrees of freedom. It is kept, since a saved run has no rows to fit."""
    if study.data.task != "regression":
        return 0.0
    if choice.winner not in choice.crowding:
        choice.crowding[choice.winner] = max(_by_columns(study, choice), _by_kind(study, choice))
    return choice.crowding[choice.winner]


def needs_a_fit(data: Dataset) -> bool:
    """Whether the columns leave so much room that the winner's training error is worth having."""
    return data.task == "regression" and _bound(data) > WORTH_A_FIT


def _bound(data: Dataset) -> float:
    n, p = len(data), 0 if data.pairwise else len(data.columns)
    return min(n, p) / max(abs(n - p), 1)  # past p = n, further columns steady the fit again


def _by_columns(study: Study, choice: Choice) -> float:
    bound = _bound(study.data)
    if not needs_a_fit(study.data) or len(choice.card) != len(study.candidates):
        return bound
    train = replace(study.only([choice.winner]), metric=MSE).score(all_rows(len(study.data))).cv[0]
    held_out = replace(choice.card.pick([choice.winner]), metric=MSE).cv[0]
    # For a linear smoother, train = held_out * (1 - d/n)^2.
    return min(bound, max(math.sqrt(held_out / train) - 1, WORTH_A_FIT)) if train > 0 else bound


def _by_kind(study: Study, choice: Choice) -> float:
    tuned = len(choice.card) != len(study.candidates)
    winners = study.candidates if tuned else [study.candidates[choice.winner]]
    if shared_traits(winners).rigid:
        return 0.0
    share = min(FLEXIBLE_FREEDOM / len(study.data), FLEXIBLE_SHARE)
    return share / (1 - share)
