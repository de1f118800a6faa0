"""Bootstrap estimates of prediction error (Efron and Tibshirani, 1997), from batches of predictions.

A batch is the samples' counts (samples x rows) and every fit's predictions for all rows (candidates x samples x rows).
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from outsample.core.arrays import Array, Floats, Ints, chunks
from outsample.core.dataset import Dataset
from outsample.core.errors import InputError
from outsample.core.metric import Metric
from outsample.core.target import Target
from outsample.metrics.builtin import MAE, MSE, R_SQUARED, RMSE, MeanLoss, mean_where_defined
from outsample.metrics.ranking import ROC_AUC
from outsample.metrics.scorecard import CACHE_CELLS, score_rows, sum_by

PAIRINGS = 200  # for metrics with no closed form


def no_information(
    metric: Metric, target: Target, predicted: Array, weights: Floats | None, rng: np.random.Generator
) -> Floats:
    """For each candidate, the mean loss over all pairs of a target and a prediction.

    A metric with no row loss gives its own value: on all pairs if it is additive, else over permuted targets.
    """
    shares = np.full(len(target.values), 1 / len(target.values)) if weights is None else weights / weights.sum()
    if metric is ROC_AUC:
        return np.full(len(predicted), 0.5)
    if target.n_classes and metric.is_additive:
        return _by_class(metric, target, predicted, shares)
    if metric is MSE:
        centre, centres = target.values @ shares, predicted @ shares
        return ((target.values - centre) ** 2 + (predicted - centres[:, None]) ** 2) @ shares + (centre - centres) ** 2
    if metric is MAE:
        return _mean_distances(target.values, predicted, shares) @ shares
    if metric.has_row_loss:
        return _by_rotation(metric, target, predicted, shares, rng)
    orders = (rng.permutation(len(shares)) for _ in range(PAIRINGS))
    scores = [
        metric.score(target.take(at), predicted, None if weights is None else weights * weights[at]) for at in orders
    ]
    return np.mean(scores, axis=0)


def _by_class(metric: Metric, target: Target, predicted: Array, shares: Floats) -> Floats:
    totals = [
        [share * (term @ shares) for term in metric.terms(target.with_values(np.full(len(shares), code)), predicted)]
        for code, share in enumerate(target.class_counts(shares))
    ]
    sums = [np.sum(np.array(parts), axis=0) for parts in zip(*totals, strict=True)]
    return sums[0] if metric.has_row_loss else metric.combine(np.array(1.0), *sums)


def _mean_distances(values: Floats, points: Floats, shares: Floats) -> Floats:
    """The mean distance from each point to the values."""
    centre = values @ shares
    order = np.argsort(values)
    values, points = values[order] - centre, points - centre
    below = np.searchsorted(values, points)
    share, total = (np.append(0, np.cumsum(part))[below] for part in (shares[order], shares[order] * values))
    return points * (2 * share - 1) - 2 * total


def _by_rotation(metric: Metric, target: Target, predicted: Array, shares: Floats, rng: np.random.Generator) -> Floats:
    """The rotations of a random order cover every pair once, so a small table is exact."""
    order = rng.permutation(len(shares))
    total, weight = np.zeros(len(predicted)), np.zeros(())
    for shift in range(min(len(shares), PAIRINGS)):
        rows = np.roll(order, shift)
        total += metric.row_losses(target.take(rows), predicted) @ (shares * shares[rows])
        weight += shares @ shares[rows]
    return total / weight


IN_BAG, OUT_OF_BAG = 0.632, 0.368

Batches = Iterable[tuple[Ints, Array]]


@dataclass(frozen=True)
class Errors:
    """What the samples measure, for each candidate, on the scale of the loss."""

    naive: Floats
    leave_one_out: Floats
    optimism: Floats
    se: Floats


@dataclass(frozen=True)
class Scale:
    """The `metric` whose row loss (or else whose own value) is worked on, and the way back to the user's metric."""

    metric: Metric
    convert: Callable[[Floats], Floats]


def working_scale(metric: Metric, data: Dataset) -> Scale:
    if metric is R_SQUARED:  # a few left-out rows would each give a wild R² of their own
        centred = data.target.values - np.average(data.target.values, weights=data.weights)
        return Scale(MSE, lambda loss: 1 - loss / np.average(centred**2, weights=data.weights))
    if metric is RMSE:
        return Scale(MSE, lambda loss: np.sqrt(np.maximum(loss, 0)))
    return Scale(metric, metric.from_mean_loss)


def measure(data: Dataset, metric: Metric, batches: Batches, counts: Callable[[], Iterable[Ints]]) -> Errors:
    """Reduce the batches. `counts` goes through the samples' counts again."""
    if not metric.has_row_loss:
        return _from_scores(data, metric, batches)
    tally = _LossTally(data, metric)
    for sample_counts, predicted in batches:
        tally.add(sample_counts, predicted)
    return tally.errors(counts())


def estimates(
    data: Dataset, metric: Metric, full: Array, errors: Errors, rng: np.random.Generator
) -> dict[str, Floats]:
    """The columns of the table. `full` holds the predictions of the fit on all rows."""
    scale = working_scale(metric, data)
    working = scale.metric
    if working.has_row_loss:
        train = np.average(working.row_losses(data.target, full), axis=-1, weights=data.weights)
    else:
        train = working.score(data.target, full, data.weights)
    sign = 1 if isinstance(working, MeanLoss) else working.sign
    chance = no_information(working, data.target, full, data.weights, rng)
    columns = {
        "train": train,
        "naive": errors.naive,
        "leave_one_out": errors.leave_one_out,
        "no_information": chance,
        "e632": OUT_OF_BAG * train + IN_BAG * errors.leave_one_out,
        "e632_plus": sign * e632_plus(sign * train, sign * errors.leave_one_out, sign * chance),
        "optimism_corrected": train + errors.optimism,
    }
    step = 1e-4
    moved = scale.convert(errors.leave_one_out + step * errors.se) - scale.convert(
        errors.leave_one_out - step * errors.se
    )
    converted = {name: np.clip(scale.convert(values), *metric.range) for name, values in columns.items()}
    return converted | {"se": np.abs(moved) / (2 * step)}


def e632_plus(train: Floats, leave_one_out: Floats, chance: Floats) -> Floats:
    """The .632 estimate, moved towards the leave-one-out error as far as the model overfits. Smaller is better."""
    excess = np.minimum(leave_one_out, chance) - train
    overfitting = np.divide(excess, chance - train, out=np.zeros_like(excess), where=excess > 0)
    shift = excess * OUT_OF_BAG * IN_BAG * overfitting / (1 - OUT_OF_BAG * overfitting)
    return OUT_OF_BAG * train + IN_BAG * leave_one_out + shift


def require_left_out(times_left_out: Array) -> None:
    if not times_left_out.any():
        raise InputError("No bootstrap sample leaves out rows that can be scored. Use more `resamples`, or more rows.")


class _LossTally:
    """Sums of row losses: over the rows for each sample, and over the samples that omit each row."""

    def __init__(self, data: Dataset, metric: Metric) -> None:
        self.data, self.metric = data, metric
        self.weights = np.ones(len(data)) if data.weights is None else data.weights
        self.times_omitted = np.zeros(len(data))
        self.by_row: Floats = np.zeros(())
        self.by_sample: list[Floats] = []

    def add(self, counts: Ints, predicted: Array) -> None:
        if not self.by_sample:
            self.by_row = np.zeros((len(predicted), len(self.data)))
        for part in chunks(len(counts), len(self.data), CACHE_CELLS // 8):
            omitted, held = (counts[part] == 0).astype(np.float64), counts[part] * self.weights
            held_weight, ones = held @ np.ones(len(self.data)), np.ones(len(held))
            self.times_omitted += ones @ omitted
            sums = np.empty((3, len(predicted), len(held)))
            for at, own in enumerate(predicted):
                losses = np.asarray(self.metric.row_losses(self.data.target, own[part]), dtype=np.float64)
                sums[:2, at] = losses @ self.weights, np.vecdot(losses, held) / held_weight
                losses *= omitted
                sums[2, at] = losses @ self.weights
                self.by_row[at] += ones @ losses
            self.by_sample.append(sums)

    def errors(self, counts: Iterable[Ints]) -> Errors:
        require_left_out(self.times_omitted)
        on_all, on_own, on_omitted = np.concatenate(self.by_sample, axis=-1)
        naive = on_all.mean(axis=-1) / self.weights.sum()
        row_means = self.by_row / np.maximum(self.times_omitted, 1)
        shares = np.where(self.times_omitted > 0, self.weights, 0)
        shares /= shares.sum()
        leave_one_out = row_means @ shares
        as_test_rows = (row_means - leave_one_out[:, None]) * shares
        se = self._delta_se(as_test_rows, row_means, on_omitted, counts)
        return Errors(naive, leave_one_out, naive - on_own.mean(axis=-1), se)

    def _delta_se(self, as_test: Floats, row_means: Floats, on_omitted: Floats, counts: Iterable[Ints]) -> Floats:
        """A unit moves the error both by being tested and by being trained on.

        The second part is the covariance of its count with how much worse than usual a fit does. Summed over the
        units, its Monte Carlo noise would swamp the answer, so that is taken off.
        """
        leaders = slice(None) if self.data.groups is None else np.unique(self.data.units, return_index=True)[1]
        as_test = as_test if self.data.groups is None else sum_by(self.data.units, as_test)
        n_samples, total = on_omitted.shape[-1], self.times_omitted @ self.weights
        usual = row_means * self.weights
        as_training, noise, ceiling, done = np.zeros_like(as_test), np.zeros(len(as_test)), np.zeros(len(as_test)), 0
        for part in (batch[rows] for batch in counts for rows in chunks(len(batch), len(self.data), CACHE_CELLS // 8)):
            worse = (on_omitted[:, done : done + len(part)] - usual @ (part == 0).astype(np.float64).T) / total
            extra = part[:, leaders] - 1.0
            as_training += worse @ extra
            noise += worse**2 @ np.vecdot(extra, extra)
            ceiling += n_samples * np.vecdot(worse, worse)  # the counts cannot explain more than all the variance
            done += len(part)
        tested, shared = np.vecdot(as_test, as_test), np.vecdot(as_test, as_training)
        trained = np.minimum(np.vecdot(as_training, as_training) - noise, ceiling)
        floor = np.divide(shared**2, tested, out=np.zeros_like(tested), where=tested > 0)
        return np.sqrt(np.maximum(tested + 2 * shared + np.maximum(trained, floor), 0))


def _from_scores(data: Dataset, metric: Metric, batches: Batches) -> Errors:
    """For a metric with no row loss: score each fit on all rows, on its own sample and on the rest."""
    rows = np.arange(len(data))
    scores = np.array(
        [
            [
                score_rows(data, metric, part, predicted[:, at][:, part])
                for part in (rows, rows.repeat(held), rows[held == 0])
            ]
            for counts, predicted in batches
            for at, held in enumerate(counts)
        ]
    )
    on_all, on_own, on_rest = scores.transpose(1, 0, 2)
    if np.isfinite(on_all).any():
        require_left_out(np.isfinite(on_rest))
    leave_one_out = mean_where_defined(list(on_rest))
    variance = mean_where_defined(list((on_rest - leave_one_out) ** 2))
    # The left-out rows are a draw without replacement from the data, which scales their variance by this much.
    se = np.sqrt(variance * OUT_OF_BAG / IN_BAG)
    return Errors(on_all.mean(axis=0), leave_one_out, mean_where_defined(list(on_all - on_own)), se)
