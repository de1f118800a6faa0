"""Calibrating the families whose probabilities are shares of votes, from their held-out predictions."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from sklearn.pipeline import Pipeline

from outsample.core.arrays import Floats
from outsample.core.candidate import Base, Candidate
from outsample.core.dataset import Dataset
from outsample.core.predictions import Predictions
from outsample.fitting.cross_fitting import scored_and_allowed, some_slots
from outsample.models.calibrated import Calibrated, class_shares, recalibrated
from outsample.models.forecasting import plain_family

VOTING_FAMILIES = ("knn", "tree", "forest")
# Shrinkages and powers. The first serves where there is nothing to learn from.
SETTINGS = np.array([(each, power) for power in (1, 1.4, 2) for each in (0.03, 0.002, 0.01, 0.1, 0.2, 0.4, 0.7, 0.95)])
MOST_SLOTS = 5_000


def counts_votes(candidate: Candidate) -> bool:
    return (
        candidate.named_family
        and plain_family(candidate.family) in VOTING_FAMILIES
        and candidate.base.final.kind is not Calibrated
    )


def calibrate(
    data: Dataset, predictions: Predictions, positions: Sequence[int]
) -> tuple[Predictions, dict[int, Floats]]:
    """The predictions with those at `positions` calibrated on other rows, and the settings that suit all the rows."""
    if not positions or predictions.scores is None:
        return predictions, {}
    slots, shares = some_slots(predictions.splits, MOST_SLOTS), _shares(data)
    rows, (shrinkages, powers) = predictions.rows[slots], SETTINGS.T[:, :, None, None]
    weights = np.ones(len(rows)) if data.weights is None else data.weights[rows]
    tried = (recalibrated(predictions.scores[at, slots], shares, shrinkages, powers) for at in positions)
    losses = -weights * np.log([each[:, np.arange(len(rows)), data.target.values[rows]] for each in tried])
    runs = [
        (run, dict(zip(positions, SETTINGS[(losses @ allowed[slots]).argmin(axis=1)], strict=True)))
        for run, allowed in scored_and_allowed(predictions.splits)
    ]
    settings = dict(zip(positions, SETTINGS[losses.sum(axis=2).argmin(axis=1)], strict=True))
    return with_settings(data, predictions, runs), settings


def with_settings(
    data: Dataset, predictions: Predictions, runs: Sequence[tuple[slice, Mapping[int, Floats]]]
) -> Predictions:
    """The predictions, with each run of slots calibrated by its own setting for each position."""
    if predictions.scores is None or not any(settings for _, settings in runs):
        return predictions
    values, scores, shares = predictions.values.copy(), predictions.scores.copy(), _shares(data)
    for run, settings in runs:
        for at, setting in settings.items():
            scores[at, run] = recalibrated(scores[at, run], shares, *setting)
            values[at, run] = scores[at, run].argmax(axis=1)
    return replace(predictions, values=values, scores=scores)


def _shares(data: Dataset) -> Floats:
    return class_shares(data.target.values, data.weights, data.target.n_classes)


def calibrated_candidate(candidate: Candidate, setting: Floats) -> Candidate:
    *steps, (name, model) = candidate.build().steps
    return replace(candidate, base=Base(Pipeline([*steps, (name, Calibrated(model, *setting.tolist()))])), settings={})
