"""Cross-validation in heats, which spends no more folds on a candidate once it is clearly losing."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from outsample.core.arrays import Array, Floats
from outsample.core.metric import Metric
from outsample.core.predictions import Predictions
from outsample.core.splits import Splits
from outsample.engine.job import Job, Options
from outsample.engine.lockstep import NOT_REACHED, has_turned, pooled_loss, rounds_of
from outsample.engine.run import cross_predict
from outsample.metrics.scorecard import Scorecard, sum_by

Judge = Callable[[list[int], Predictions], Collection[int]]
"""From the candidates tried and their predictions so far, to the positions there of those to drop."""


def race(job: Job, options: Options, heats: Sequence[int], judge: Judge) -> tuple[list[int], Predictions]:
    """Predict the job's splits, asking the `judge` after each of the ascending numbers of splits in `heats`.

    It returns the positions of the candidates tried, and their predictions. That is all of them, unless `job.stop_by`
    lets the first heat settle how far boosting goes.
    """
    ends = [*heats, len(job.splits)]
    first = replace(job, splits=job.splits.part(range(ends[0])))
    so_far = cross_predict(first, options)
    tried = _reached(first, so_far)
    if len(tried) < len(so_far):
        so_far = replace(so_far.pick(tried), notes=so_far.notes)
    for start, stop in pairwise(ends):
        dropped = dict.fromkeys(set(judge(tried, so_far)) - so_far.errors.keys(), start) | so_far.dropped
        running = [at for at in range(len(so_far)) if at not in dropped and at not in so_far.errors]
        candidates, splits = [job.candidates[tried[at]] for at in running], job.splits.part(range(start, stop))
        latest = cross_predict(replace(job, candidates=candidates, splits=splits, stop_by=None), options)
        so_far = _extended(replace(so_far, dropped=dropped), latest, running, job.splits.part(range(stop)))
    return tried, so_far


def _extended(earlier: Predictions, latest: Predictions, running: list[int], splits: Splits) -> Predictions:
    def extend(before: Array, after: Array | None) -> Array:
        shape = (len(before), len(splits.test_rows), *before.shape[2:])
        both = np.full(shape, np.nan if before.dtype.kind == "f" else 0, dtype=before.dtype)
        both[:, : before.shape[1]] = before
        if after is not None:
            both[running, before.shape[1] :] = after
        return both

    return replace(
        earlier,
        splits=splits,
        values=extend(earlier.values, latest.values),
        scores=None if earlier.scores is None else extend(earlier.scores, latest.scores),
        errors=earlier.errors | {running[at]: reason for at, reason in latest.errors.items()},
        notes=tuple(dict.fromkeys(earlier.notes + latest.notes)),
    )


def _reached(job: Job, predictions: Predictions) -> list[int]:
    """The engine stops early only where it can. Applying its rule again makes the outcome the same on any route."""
    if job.stop_by is None:
        return list(range(len(predictions)))
    ladders: dict[object, list[tuple[int, int]]] = {}
    for position, candidate in enumerate(job.candidates):
        if rounds := rounds_of(candidate):
            ladders.setdefault(candidate.base, []).append((rounds, position))
    predicted = predictions.values if predictions.scores is None else predictions.scores
    unreached = {at for at, reason in predictions.errors.items() if reason == NOT_REACHED}
    for ladder in ladders.values():
        rounds_so_far, losses = list[int](), list[float]()
        for rounds, position in sorted(ladder):
            if losses and has_turned(rounds_so_far, losses):
                unreached.add(position)
            elif position not in predictions.errors:
                rounds_so_far.append(rounds)
                losses.append(pooled_loss(job, job.stop_by, predicted[position]))
    return [position for position in range(len(predictions)) if position not in unreached]


def gaps_to(card: Scorecard, leader: int, positions: Sequence[int]) -> tuple[Floats, Floats]:
    """How much higher the candidates' mean loss is than the leader's, and its standard error, as shares of the latter.

    The card's metric must have a loss for each row. Units are taken to be independent.
    """
    metric: Metric = card.metric
    weights = np.ones(len(card.splits.test_rows)) if card.slot_weights is None else card.slot_weights
    units = np.unique(card.data.units[card.splits.test_rows], return_inverse=True)[1]
    least, *others = (
        sum_by(units, weights * metric.row_losses(card.target, card.predicted[at])) for at in (leader, *positions)
    )
    sizes, total = np.bincount(units, weights), max(float(least.sum()), np.finfo(float).tiny ** 0.5)
    differences = np.reshape(others, (len(positions), len(least))) - least
    gaps = differences.sum(axis=1)
    squares = (((differences - np.outer(gaps, sizes / sizes.sum())) / total) ** 2).sum(axis=1)
    return gaps / total, np.sqrt(squares * len(least) / max(len(least) - 1, 1))
