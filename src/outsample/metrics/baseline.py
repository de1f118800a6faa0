"""Guessing without features."""

import numpy as np

from outsample.core.arrays import Floats, Ints
from outsample.core.dataset import Dataset
from outsample.core.metric import Metric
from outsample.core.predictions import Predictions, single
from outsample.core.splits import Complements, Splits
from outsample.core.timeline import Timeline, last_seen
from outsample.metrics.builtin import MAE
from outsample.metrics.cuts import score_counts
from outsample.metrics.scorecard import Scorecard

MEDIANS_REFITTED = 200
DOUBT = 0.1


def best_guess(data: Dataset, splits: Splits, metric: Metric) -> tuple[Predictions, str | None]:
    """A constant, or in time order a series' last value or last season if that is better, with that in words."""
    constant, line = guess(data, splits, metric), data.timeline
    if line is None:
        return constant, None
    periods = [1, *line.seasons]
    guesses = [constant, *(_carried_forward(data, line, splits, period) for period in periods)]
    losses = np.nan_to_num([metric.sign * Scorecard(data, each, metric).cv[0] for each in guesses], nan=np.inf)
    best = int(losses.argmin())
    return guesses[best], line.guess_words(periods[best - 1]) if best else None


def _carried_forward(data: Dataset, line: Timeline, splits: Splits, period: int) -> Predictions:
    target = data.target
    values = target.values if target.classes is None else np.eye(target.n_classes)[target.values]
    parts = []
    for index in range(len(splits)):
        past, new = splits.train(index), splits.test(index)
        known, wanted = ((line.series[rows], line.steps[rows]) for rows in (past, new))
        parts.append(last_seen(known, values[past], wanted, period))
    seen = np.concatenate(parts)
    if target.classes is None:
        return single(splits, seen, None, False, "guess")
    # One sighting does not rule the other classes out.
    shares = (1 - DOUBT) * seen + DOUBT / target.n_classes
    return single(splits, seen.argmax(axis=1), shares, True, "guess")


def guess(data: Dataset, splits: Splits, metric: Metric) -> Predictions:
    """The best constant prediction for the metric, on each split."""
    if data.target.classes is None:
        centres = _medians(data, splits) if metric is MAE else _means(data, splits)
        return single(splits, centres[splits.split_of_slot], None, False, "guess")
    # Refitted under leave-one-out, the commonest class would always be the wrong one of two equal classes.
    if data.time is None:
        shares = np.tile(_shares(data, np.arange(len(data))), (len(splits), 1))
    else:
        shares = np.array([_shares(data, splits.train(index)) for index in range(len(splits))])
    labels = shares.argmax(axis=1)
    if (positive := data.target.positive) is not None and metric.needs == "labels" and metric.is_additive:
        # Flagging every case may be the better guess: never calling a positive has an F1 score of 0.
        totals = shares[:, [1 - positive, positive], None]
        none, every = metric.sign * score_counts(metric, data.target, totals * [0, 1], totals).T
        labels = np.select([every < none, none < every], [positive, 1 - positive], labels)
    return single(splits, labels[splits.split_of_slot], shares[splits.split_of_slot], True, "guess")


def _weights(data: Dataset) -> Floats:
    return np.ones(len(data)) if data.weights is None else data.weights


def _shares(data: Dataset, rows: Ints) -> Floats:
    counts = data.target.take(rows).class_counts(_weights(data)[rows])
    return counts / counts.sum()


def _means(data: Dataset, splits: Splits) -> Floats:
    y, weights = data.target.values, _weights(data)
    if not isinstance(splits, Complements):
        return np.array([np.average(y[rows], weights=weights[rows]) for rows in map(splits.train, range(len(splits)))])
    centre = np.median(y)
    sums, sizes = (
        part.sum() - np.add.reduceat(part[splits.test_rows], splits.offsets[:-1])
        for part in (weights * (y - centre), weights)
    )
    return centre + sums / sizes


def _medians(data: Dataset, splits: Splits) -> Floats:
    def median(rows: Ints) -> float:
        if data.weights is None:
            return float(np.median(data.target.values[rows]))
        return float(np.quantile(data.target.values[rows], 0.5, weights=data.weights[rows], method="inverted_cdf"))

    if isinstance(splits, Complements) and len(splits) > MEDIANS_REFITTED:
        return np.full(len(splits), median(np.arange(len(data))))  # so small a fold hardly moves it
    return np.array([median(splits.train(index)) for index in range(len(splits))])
