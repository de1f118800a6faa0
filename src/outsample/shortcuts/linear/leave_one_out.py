"""Leave-one-out least squares and ridge from one fit on all rows and the hat matrix's diagonal."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from outsample.core.arrays import Bools, Floats, Ints, chunks
from outsample.core.errors import listing
from outsample.core.notes import Note
from outsample.core.splits import Complements, all_rows
from outsample.shortcuts.linear.moments import Moments, training_moments
from outsample.shortcuts.linear.primal import Piece, sweep_primal
from outsample.shortcuts.linear.scatter import CACHE_CELLS
from outsample.shortcuts.linear.spectrum import NOISE_MARGIN, Penalties, Spectrum, decompose
from outsample.shortcuts.protocol import Sweep, runs

LEAST_SLACK = 1e-4  # of one minus the leverage, which the formula divides by
FULL_LEVERAGE = 1e-9
MOST_DRIFT = 0.5  # of a column's variance when a row is left out; the series converges at this rate
SERIES_ERROR = 1e-11


def suits_hat(sweep: Sweep, penalties: Penalties) -> bool:
    splits, scaling = sweep.splits, sweep.scaling
    if not isinstance(splits, Complements) or len(splits) != len(splits.test_rows):
        return False
    return scaling is None or (penalties.intercept and scaling.weights is sweep.weights)


def sweep_hat(sweep: Sweep, targets: Floats, penalties: Penalties, notes: list[Note]) -> Iterator[Piece]:
    """The splits on which every penalty can be trusted. Rows of leverage 1 are named in `notes`."""
    _, moments = next(training_moments(replace(sweep, splits=all_rows(len(sweep.X))), targets, penalties.intercept))
    spectrum, errors = decompose(moments.gram, penalties)
    fit = _Fit(sweep, targets, penalties, moments, spectrum, float(errors.max()))
    rows = sweep.splits.test_rows
    served, pivotal = np.zeros((2, len(rows)), dtype=bool)
    cells = max(sweep.X.shape[1], len(penalties.alphas) * len(targets))
    for part in chunks(len(rows), min(cells, CACHE_CELLS // 256), CACHE_CELLS) if fit.least_room < 1 else ():
        values, served[part], pivotal[part] = fit.leave_out(rows[part])
        for run in runs(served[part]):
            yield range(part.start + run.start, part.start + run.stop), values[..., run.start : run.stop]
    if pivotal.any() and not penalties.alphas.all():
        notes.append(_leverage_note(sweep.rows[rows[pivotal]]))
    yield from _from_other_rows(sweep, targets, penalties, np.flatnonzero(~served))


def _from_other_rows(sweep: Sweep, targets: Floats, penalties: Penalties, indices: Ints) -> Iterator[Piece]:
    """Fit the splits at `indices` afresh, from the moments of their training rows."""
    if not len(indices):
        return
    splits = Complements(len(sweep.X), sweep.splits.test_rows[indices], np.arange(len(indices) + 1), 1)
    for batch, values in sweep_primal(replace(sweep, splits=splits), targets, penalties):
        own = indices[batch.start : batch.stop]
        edges = [0, *(np.flatnonzero(np.diff(own) > 1) + 1), len(own)]
        for start, stop in itertools.pairwise(edges):
            yield range(own[start], own[stop - 1] + 1), values[..., start:stop]


def _leverage_note(rows: Ints) -> Note:
    where = listing(rows.tolist()).replace("`", "")
    subject = f"The row at position {where} has" if len(rows) == 1 else f"The rows at positions {where} have"
    return Note(
        "leverage",
        f"{subject} leverage 1: least squares fits such a row exactly whatever its target, because no other row is "
        "like it. The leave-one-out prediction comes from a fit without it.",
    )


@dataclass(frozen=True, eq=False)
class _Fit:
    """The fit on all rows, whose relative error is at most `error`."""

    sweep: Sweep
    targets: Floats
    penalties: Penalties
    moments: Moments
    spectrum: Spectrum
    error: float

    @cached_property
    def inverses(self) -> Floats:
        return self.spectrum.inverses(self.penalties)[0]

    @cached_property
    def rotated_slopes(self) -> Floats:
        """Penalties x targets x eigenvectors."""
        return self.inverses[:, None] * (self.moments.cross[0].T @ self.spectrum.vectors[0])

    @cached_property
    def least_room(self) -> float:
        """How far leaving a row out may shrink an eigenvalue, before accuracy or the rank is in doubt."""
        spectrum, penalties = self.spectrum, self.penalties
        room = max(LEAST_SLACK, self.error / penalties.precision.limit) if np.isfinite(self.error) else np.inf
        if not penalties.cut:
            return room
        values, noise, kept = spectrum.values[0], spectrum.noise[0], spectrum.kept(penalties)[0]
        if (values > NOISE_MARGIN * noise)[~kept].any():
            return np.inf  # which directions are dropped then depends on the row
        cut_off = spectrum.cut_off(penalties)[0]
        return float(np.where(kept, cut_off / values, (values + noise) / cut_off).max(initial=room))

    def leave_out(self, rows: Ints) -> tuple[Floats, Bools, Bools]:
        """Predictions for the rows, which of them can be trusted, and which rows have leverage 1."""
        moments, scaling = self.moments, self.sweep.scaling
        weights = np.ones(len(rows)) if self.sweep.weights is None else self.sweep.weights[rows]
        Z = self.sweep.X[rows] - moments.centre[0]
        rotated = Z @ (self.spectrum.vectors[0] / moments.scale[0][:, None])
        fitted = (self.rotated_slopes.reshape(-1, Z.shape[1]) @ rotated.T).reshape(-1, len(self.targets), len(rows))
        leverage = self.inverses @ np.square(rotated, out=rotated).T
        steadiness: Floats | float = 1.0
        if scaling and scaling.with_std:
            steadiness = self._rescale(Z / moments.scale[0], weights, fitted, leverage)
        if self.sweep.weights is not None:
            leverage *= weights
        slack = np.subtract(1 - self.penalties.intercept * weights / moments.weight[0], leverage, out=leverage)
        y = self.targets[:, rows]
        fitted -= y - moments.y_centre[0][:, None]
        fitted /= slack[:, None]
        fitted += y
        least = slack.min(axis=0)
        return fitted, least * steadiness > self.least_room, least < FULL_LEVERAGE

    def _rescale(self, Z: Floats, weights: Floats, fitted: Floats, leverage: Floats) -> Floats:
        """Correct `fitted` and `leverage` in place for each row's own scaler.

        That scaler changes column j's penalty from alpha to alpha (1 + drift[j]), and nothing else. Returns a
        bound on how much it shrinks any eigenvalue against the largest: zero where the drift is too large.
        """
        own, rest = weights[:, None], self.moments.weight[0] - weights[:, None]
        drift = own / rest * (1 - Z**2 * (1 + own / rest))
        drift = self.sweep.scaling.where(drift, 0) if self.sweep.scaling else drift
        largest = np.abs(drift).max(axis=1)
        steady = largest <= MOST_DRIFT
        drift[~steady] = 0
        alphas, vectors = self.penalties.alphas, self.spectrum.vectors[0]
        for some in chunks(len(alphas), Z.size, CACHE_CELLS) if alphas.any() else ():
            alpha, inverses = alphas[some, None], self.inverses[some]
            inverse = (vectors * inverses[:, None]) @ vectors.T
            solved = Z @ inverse
            rates = largest * steady * (alpha * inverses).max()
            pull = drift * _with_drift(solved, drift, -alpha[..., None] * inverse, rates)
            fitted[some] -= (alpha[..., None] * self.rotated_slopes[some] @ vectors.T) @ pull.mT
            leverage[some] -= alpha * np.vecdot(pull, solved)
        return steady * (1 - largest) / (1 + largest)


def _with_drift(solved: Floats, drift: Floats, step: Floats, rates: Floats) -> Floats:
    """The Neumann series that starts from `solved`, for each row up to the last term but one that matters."""
    total, term, rows, left = solved.copy(), solved, np.arange(len(rates)), rates**2
    while (going := left > SERIES_ERROR).any():
        if going.mean() < 0.5:
            term, rows, drift, left, rates = term[:, going], rows[going], drift[going], left[going], rates[going]
        term = (term * drift) @ step
        total[:, rows if len(rows) < total.shape[1] else slice(None)] += term
        left = left * rates
    return total
