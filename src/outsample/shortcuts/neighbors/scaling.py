"""Distances under each split's own imputer and scaler, for lists that were found under one common scale."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from outsample.core.arrays import Bools, Floats, Ints, chunks
from outsample.shortcuts.neighbors.rounding import DOUBLE
from outsample.shortcuts.neighbors.training import Training
from outsample.shortcuts.protocol import Encoding, Scaling

MOST_CANCELLATION = 50  # a variance is trusted when it is at least this fraction of the mean square
FEW_COLUMNS = 16


@dataclass(frozen=True, eq=False)
class Scalers:
    """The scalers of a batch of splits, as splits x columns.

    `precisions` are the inverse variances, and `origins` the points that become zero. A split fills the blanks of
    the scale's filled columns with `refills` more than the matrix does. Under a split's scaler, no squared distance
    is less than `shrinkage` times the common one. A split that is not `trusted` is not served.
    """

    scale: "CommonScale"
    precisions: Floats
    origins: Floats
    refills: Floats
    shrinkage: Floats
    trusted: Bools

    def distances(self, points: Floats, own: Ints, index: Ints, split: Ints) -> Floats:
        """The squared distance from each point in `own` to those in its row of `index`."""
        squared, filled, marks = np.empty(index.shape), self.scale.filled, self.scale.marks
        for part in chunks(len(own), index.shape[1] * points.shape[1], 1 << 15):
            differences = points.take(index[part], axis=0)
            differences -= points.take(own[part], axis=0).repeat(index.shape[1], axis=0).reshape(differences.shape)
            if len(filled):
                differences[..., filled] += differences[..., marks] * self.refills[split[part], None]
            differences *= differences
            np.matmul(differences, self.precisions[split[part], :, None], out=squared[part, :, None])
        return squared

    def in_each(self, points: Floats, own: slice, index: Ints, splits: Bools) -> Floats:
        """The same in each of some splits, as depth x points x splits. The splits weigh the same products."""
        filled, marks = self.scale.filled, self.scale.marks
        differences = points.take(index.T, axis=0)
        differences -= points[own]
        differences = differences.reshape(-1, points.shape[1])
        weights = self.precisions[splits]
        if len(filled):
            pull = weights[:, filled] * self.refills[splits]
            weights[:, marks] += pull * self.refills[splits]
            products = np.hstack([differences * differences, differences[:, filled] * differences[:, marks]])
            weights = np.hstack([weights, 2 * pull])
        else:
            products = np.square(differences, out=differences)
        return (products @ weights.T).reshape(*index.T.shape, -1)

    def norms(self, queries: Floats, split: Ints) -> Floats:
        """At least the squared norm of each scaled query, whether it is measured from its origin or the centre."""
        offsets = np.maximum(np.abs(queries - self.origins[split]), np.abs(queries - self.scale.centre))
        offsets += self.scale.fill_errors
        return np.einsum("qc,qc,qc->q", offsets, offsets, self.precisions[split])

    def largest_norms(self, queries: Floats, splits: Bools) -> Floats:
        """At least `norms`, in each of some splits."""
        centre = self.scale.centre
        offsets = np.abs(queries - centre) + np.abs(self.origins[splits] - centre).max(axis=0) + self.scale.fill_errors
        return offsets**2 @ self.precisions[splits].max(axis=0)

    @property
    def growth(self) -> float:
        """About how many times as long a list must be, for its end to stay beyond the same neighbours."""
        scaled, trusted = self.scale.scaled, self.trusted
        if not (scaled.any() and trusted.any()):
            return 1.0
        stretch = (self.precisions * self.scale.variance)[trusted][:, scaled] / self.shrinkage[trusted, None]
        growth = float(np.exp(min(np.log(np.median(stretch).clip(1)) * scaled.sum() / 2, 20)))
        # With few columns, deepening the odd list is cheaper. With many, every list falls short alike.
        return growth if scaled.sum() > FEW_COLUMNS and growth > 8 else min(growth, 2)


class CommonScale:
    """The columns about their medians, which one outlier does not move, and the spread by which lists are found.

    That is each column's widest in the larger of the `trainings`, so that a column of rare values, whose spread
    varies greatly, does not shrink the distances of every other.
    """

    def __init__(self, X: Floats, scaling: Scaling, encoding: Encoding | None, trainings: Iterable[Training]) -> None:
        self.scaling = scaling
        self.scaled = np.ones(X.shape[1], dtype=bool) if scaling.columns is None else scaling.columns
        self.filled: Ints = encoding.filled if encoding else np.empty(0, np.intp)
        self.marks: Ints = encoding.marks if encoding else np.empty(0, np.intp)
        sample = X[:: -(-len(X) // 1000)]
        self.centre = np.sort(sample, axis=0)[len(sample) // 2]
        centred = X - self.centre
        self.fills = centred[X[:, self.marks].argmax(axis=0), self.filled]
        self.fill_errors = np.zeros(X.shape[1])  # a mean is rounded more the more rows it sums
        self.fill_errors[self.filled] = np.abs(self.fills + self.centre[self.filled]) * max(1, len(X) ** 0.5 / 16)
        self.terms = np.column_stack([np.ones(len(X)), centred, centred**2])
        if scaling.weights is not None:
            self.terms *= scaling.weights[:, None]
        sums = np.concatenate([training.sums(self.terms) for training in trainings])
        variances = self._moments(sums[2 * sums[:, 0] >= sums[:, 0].max()])[1]
        self.variance = self._used(np.fmax.reduce(variances, axis=0))

    def apply(self, X: Floats) -> Floats:
        return (X - self.centre) / np.sqrt(self.variance)

    def scalers(self, training: Training) -> Scalers:
        shift, variance, square = self._moments(training.sums(self.terms))
        mean = self.centre + shift
        # StandardScaler takes a column for constant when its variance could be rounding error.
        count = max(len(self.terms), self.terms[:, 0].sum())
        distinct = (variance * MOST_CANCELLATION > square) & (variance > (100 * count * DOUBLE * mean) ** 2)
        precisions, filled, marks = 1 / self._used(variance), self.filled, self.marks
        # Where no training row is blank, the mark sets no row apart from another.
        precisions[:, marks] = np.where(variance[:, marks] > 0, precisions[:, marks], 1 / self.variance[marks])
        refills, ratios = shift[:, filled] - self.fills, precisions * self.variance
        # Gershgorin's bound on how far refilling can bring a blank and a number together.
        coupling = np.abs(refills) * ratios[:, filled] * np.sqrt(self.variance[marks] / self.variance[filled])
        ratios[:, filled] -= coupling
        ratios[:, marks] -= coupling
        shrinkage = ratios.min(axis=1)
        trusted = (distinct | (square == 0) | ~self.scaled).all(axis=1) & (shrinkage > 0)
        origins = np.where(self.scaled & self.scaling.with_mean, mean, 0)
        return Scalers(self, precisions, origins, refills, shrinkage, trusted)

    def _moments(self, sums: Floats) -> tuple[Floats, Floats, Floats]:
        """The mean, the variance and the mean square of the centred columns, with each split's own fills."""
        with np.errstate(invalid="ignore", divide="ignore"):
            means = sums[:, 1:] / sums[:, :1]
            shift, square = means[:, : len(self.centre)], means[:, len(self.centre) :]
            blank = shift[:, self.marks] + self.centre[self.marks]
            shift[:, self.filled] = (shift[:, self.filled] - blank * self.fills) / (1 - blank)
            variance = square - shift**2
            variance[:, self.filled] += blank * (shift[:, self.filled] ** 2 - self.fills**2)
        return shift, variance, square

    def _used(self, variance: Floats) -> Floats:
        return np.where(self.scaling.with_std & self.scaled & (variance > 0), variance, 1.0)
