"""Calibrating the families whose probabilities are shares of votes, from their held-out predictions."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.pipeline import Pipeline

from outsample.core.arrays import Floats, Ints, chunks
from outsample.core.candidate import Base, Candidate
from outsample.core.dataset import Dataset
from outsample.core.predictions import Predictions
from outsample.fitting.cross_fitting import scored_and_allowed, some_slots
from outsample.metrics.scorecard import CACHE_CELLS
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
    slots, runs = some_slots(predictions.splits, MOST_SLOTS), scored_and_allowed(predictions.splits)
    # The last of these learns from every slot.
    allowed = np.array([*(own[slots] for _, own in runs), np.ones(len(slots))])
    chances = np.array([predictions.scores[at].take(slots, axis=0) for at in positions])
    best = SETTINGS[_losses(data, predictions.rows[slots], chances, allowed).argmin(axis=1)]
    *learnt, settings = (dict(zip(positions, each, strict=True)) for each in best.swapaxes(0, 1))
    return with_settings(data, predictions, [(run, own) for (run, _), own in zip(runs, learnt, strict=True)]), settings


def _losses(data: Dataset, rows: Ints, chances: Floats, allowed: Floats) -> Floats:
    """Candidates x settings x each row of `allowed`: the log loss of the slots that it marks."""
    truth, (shrinkages, powers) = data.target.values[rows], SETTINGS.T[:, :, None, None]
    kinds = truth + data.target.n_classes * np.arange(len(chances))[:, None]
    codes, examples = _alike(chances, kinds)
    tried = recalibrated(chances.reshape(kinds.size, -1)[examples], _shares(data), shrinkages, powers)
    losses = -np.log(tried[:, np.arange(len(examples)), truth[examples % len(rows)]])
    weights = np.ones(kinds.size) if data.weights is None else data.weights[rows].repeat(len(chances))
    starts = np.arange(0, kinds.size + 1, len(chances))
    counts = sparse.csc_array((weights, codes.T.ravel(), starts), (len(examples), len(rows))) @ allowed.T
    edges = pairwise([*codes[:, 0].tolist(), len(examples)])
    return np.array([losses[:, start:stop] @ counts[start:stop] for start, stop in edges])


def _alike(chances: Floats, kinds: Ints) -> tuple[Ints, Ints]:
    """Shares of votes take few values. This numbers those of each kind as they come, and gives one place of each."""
    keys = chances @ (np.sin(np.arange(1.0, chances.shape[-1] + 1)) / 3)
    keys[np.isnan(keys)] = 0.5
    codes, distinct = pd.factorize((keys + kinds).ravel())
    examples = np.empty(len(distinct), dtype=np.intp)
    examples[codes] = np.arange(len(codes))
    return codes.reshape(kinds.shape), examples


def with_settings(
    data: Dataset, predictions: Predictions, runs: Sequence[tuple[slice, Mapping[int, Floats]]]
) -> Predictions:
    """The predictions, with each of the runs that cover the slots calibrated by its own setting for each position."""
    if predictions.scores is None or not any(settings for _, settings in runs):
        return predictions
    values, scores, shares = predictions.values.copy(), predictions.scores.copy(), _shares(data)
    positions = list(runs[0][1])
    settings = np.array([[own[at] for _, own in runs] for at in positions])
    run_of_slot = np.empty(values.shape[1], dtype=np.intp)
    for at, (run, _) in enumerate(runs):
        run_of_slot[run] = at
    for part in chunks(len(positions), len(run_of_slot), CACHE_CELLS):
        chances = scores[positions[part]]
        kinds = run_of_slot + len(runs) * np.arange(len(chances))[:, None]
        codes, examples = _alike(chances, kinds)
        shrinkages, powers = settings[part].reshape(-1, 2, 1)[kinds.ravel()[examples]].swapaxes(0, 1)
        table = recalibrated(chances.reshape(kinds.size, -1)[examples], shares, shrinkages, powers)
        scores[positions[part]], values[positions[part]] = table.take(codes, axis=0), table.argmax(axis=1).take(codes)
    return replace(predictions, values=values, scores=scores)


def _shares(data: Dataset) -> Floats:
    return class_shares(data.target.values, data.weights, data.target.n_classes)


def calibrated_candidate(candidate: Candidate, setting: Floats) -> Candidate:
    *steps, (name, model) = candidate.build().steps
    return replace(candidate, base=Base(Pipeline([*steps, (name, Calibrated(model, *setting.tolist()))])), settings={})
