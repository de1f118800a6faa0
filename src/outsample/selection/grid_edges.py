"""Whether the best candidate lies at the edge of its grid, with better ones likely beyond."""

import math
from collections.abc import Sequence
from numbers import Real

import numpy as np

from outsample.core.arrays import Floats
from outsample.core.candidate import Candidate
from outsample.core.metric import Metric
from outsample.core.notes import Note
from outsample.evidence.choice import Choice
from outsample.fitting.study import Study

LEAST_VALUES = 3
LEAST_GAIN = 0.01  # of the error, on the last step to the edge
LEAST_GAIN_IN_SE = 0.25
# More trees only steady a forest, so the largest is always about the best.
_STEADYING = ("RandomForest", "ExtraTrees", "Bagging")
_FRACTIONS = ("l1_ratio", "max_features", "max_samples", "subsample")


def edge_notes(study: Study, choice: Choice) -> list[Note]:
    losses = choice.deciding.metric.sign * choice.deciding.card.cv
    if losses[choice.winner] > np.nanmin(losses):
        return []  # a rule preferred a simpler candidate, which is meant to be towards the edge
    best = study.candidates[choice.winner]
    if study.is_auto and best.named_family:
        return []  # the user has no grid to widen
    least = max(
        LEAST_GAIN * error_size(choice.deciding.metric, float(choice.deciding.card.cv[choice.winner])),
        LEAST_GAIN_IN_SE * np.nan_to_num(choice.deciding.card.se[choice.winner]),
    )
    notes = []
    for name, value in best.params.items():
        profile = _profile(study.candidates, losses, best, name)
        tried = sorted(profile)
        if len(tried) < LEAST_VALUES or value not in (tried[0], tried[-1]):
            continue
        short, top = name.rpartition("__")[2], value == tried[-1]
        edge, inner, further = (profile[each] for each in (tried[::-1] if top else tried)[:LEAST_VALUES])
        if edge + least < inner < further and _can_go_on(best, short, value, top):
            message = (
                f"The best `{short}` is the {'largest' if top else 'smallest'} tried ({value:g}), and the score was "
                f"still improving there. {'Larger' if top else 'Smaller'} values may do better."
            )
            notes.append(Note("grid_edge", message))
    return notes


def error_size(metric: Metric, score: float) -> float:
    """How far a score is from perfect."""
    perfect = metric.range[metric.greater_is_better]
    return abs(score - (perfect if math.isfinite(perfect) else 0))


def _profile(candidates: Sequence[Candidate], losses: Floats, best: Candidate, name: str) -> dict[float, float]:
    """The least loss at each numeric value of one parameter, among the best candidate's kin. None is no limit."""
    profile: dict[float, float] = {}
    for candidate, loss in zip(candidates, losses, strict=True):
        if candidate.family == best.family and name in candidate.params:
            value = math.inf if candidate.params[name] is None else candidate.params[name]
            if isinstance(value, Real) and not isinstance(value, bool):
                profile[float(value)] = float(np.fmin(loss, profile.get(float(value), np.nan)))
    return profile


def _can_go_on(best: Candidate, name: str, value: float, upwards: bool) -> bool:
    if name == "n_estimators" and best.base.kind_name.startswith(_STEADYING):
        return False
    if upwards:
        return math.isfinite(value) and not (name in _FRACTIONS and value == 1)
    is_count = isinstance(value, int | np.integer) and name not in ("alpha", "C", "gamma")
    return value != 0 and not (is_count and value <= 1 + (name in ("min_samples_split", "max_leaf_nodes")))
