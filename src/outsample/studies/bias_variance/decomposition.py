"""Splitting a loss into noise, bias and variance, from the predictions of fits to many training sets.

Predictions arrive in batches, as candidates x fits x rows. `counted` (fits x rows) marks those to use.
"""

import numpy as np

from outsample.core.arrays import Array, Bools, Floats, Ints
from outsample.core.errors import InputError


class SquaredTerms:
    """For squared loss. Without `truth`, the noise is missing and counts as bias."""

    def __init__(self, n_candidates: int, observed: Floats, truth: Floats | None) -> None:
        self.noise = np.nan if truth is None else float(np.mean((observed - truth) ** 2))
        self.centre = observed if truth is None else truth
        self.sums = np.zeros((2, n_candidates, len(observed)))
        self.fits = np.zeros(len(observed))

    def add(self, predicted: Floats, counted: Bools) -> Floats:
        """Take in a batch, and return each fit's mean loss if all the rows count and the truth is known."""
        misses = np.where(counted, predicted - self.centre, 0)
        self.sums[0] += misses.sum(axis=1)
        self.sums[1] += np.square(misses, out=misses).sum(axis=1)
        self.fits += counted.sum(axis=0)
        return self.noise + misses.mean(axis=2)

    def terms(self, weights: Floats | None = None) -> dict[str, Floats]:
        shares, fits = _shares(self.fits, weights), np.maximum(self.fits, 2)
        means, squares = self.sums / fits
        loss = squares @ shares
        # The mean of a few fits still varies, which would pass for bias without Bessel's correction.
        variance = np.clip(((squares - means**2) * fits / (fits - 1)) @ shares, 0, loss)
        return _columns(self.noise, loss - variance, variance)


class ZeroOneTerms:
    """For 0-1 loss, on class codes (Domingos, 2000). The *main prediction* for a row is the commonest one.

    Bias is how much worse that does than the truth. Variance is how much worse the fits do than that, so it is
    negative on rows where the main prediction is wrong.
    """

    def __init__(self, n_candidates: int, observed: Ints, truth: Ints | None) -> None:
        self.noise = np.nan if truth is None else float(np.mean(observed != truth))
        self.observed = observed
        self.votes = np.zeros((n_candidates, 0, len(observed)), dtype=np.int32)
        self.fits = np.zeros(len(observed))

    def add(self, predicted: Ints, counted: Bools) -> Floats:
        """Take in a batch, and return each fit's error rate over all the rows."""
        n_classes = max(self.votes.shape[1], int(predicted.max()) + 1, int(self.observed.max()) + 1)
        self.votes = np.pad(self.votes, ((0, 0), (0, n_classes - self.votes.shape[1]), (0, 0)))
        rows = np.nonzero(counted)[1]
        for votes, own in zip(self.votes, predicted, strict=True):
            cells = own[counted].astype(np.intp) * len(self.observed) + rows
            votes += np.bincount(cells, minlength=votes.size).reshape(votes.shape)
        self.fits += counted.sum(axis=0)
        return (predicted != self.observed).mean(axis=2)

    def terms(self, weights: Floats | None = None) -> dict[str, Floats]:
        shares = _shares(self.fits, weights)
        right = self.votes[:, self.observed, np.arange(len(self.observed))]
        loss = (1 - right / np.maximum(self.fits, 1)) @ shares
        main = (self.votes.argmax(axis=1) != self.observed) @ shares
        return _columns(self.noise, main - np.nan_to_num(self.noise), loss - main)


def _shares(fits: Array, weights: Floats | None) -> Floats:
    """Each row's share of the totals. A row with fewer than two predictions has no variance to show."""
    shares = (fits >= 2) * (1.0 if weights is None else weights)
    if not shares.any():
        raise InputError(
            "No row was left out by two samples, so there is no variance to measure. Use more `resamples`."
        )
    return shares / shares.sum()


def _columns(noise: float, bias2: Floats, variance: Floats) -> dict[str, Floats]:
    total = np.nan_to_num(noise) + bias2 + variance
    return {"noise": np.full(len(bias2), noise), "bias2": bias2, "variance": variance, "total": total}
