"""scikit-learn's cyclic coordinate descent for the elastic net, retraced from Gram matrices for many fits at once.

It starts, screens and stops as the real solver does, so it gives the user's model at any tolerance.
"""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.linear_model import _cd_fast, enet_path

from outsample.core.arrays import Bools, Floats
from outsample.core.versions import SCREENS_COLUMNS

COLUMNS_A_CALL = 2  # updating this many columns for all the fits costs as much as one call of the compiled solver
_UNUSED_RNG = np.random.RandomState(0)  # the solver draws from it even when it goes in order


@dataclass(frozen=True, eq=False)
class Nets:
    """Elastic nets, sets x candidates of them. Sums are over rows whose weights add up to one.

    `gram` is sets x columns x columns, `cross` sets x columns x 1, and `y_squares` sets x 1.
    """

    gram: Floats
    cross: Floats
    y_squares: Floats
    alphas: Floats
    l1_ratios: Floats
    positive: bool
    tol: float
    max_iter: int

    @cached_property
    def l1(self) -> Floats:
        return self.alphas * self.l1_ratios

    @cached_property
    def l2(self) -> Floats:
        return self.alphas * (1 - self.l1_ratios)

    @property
    def curvature(self) -> Floats:
        return self.gram.diagonal(axis1=1, axis2=2)[..., None] + self.l2


def descend(nets: Nets) -> tuple[Floats, Bools]:
    """Coefficients (sets x columns x candidates), and whether each fit converged (sets x candidates)."""
    coefs, finished = _descend_together(nets)
    for which, at in np.argwhere(~finished).tolist():
        coefs[which, :, at], finished[which, at], _ = descend_alone(nets, which, at)
    return coefs, finished


def _descend_together(nets: Nets) -> tuple[Floats, Bools]:
    """Sweep all the fits for as long as that is cheaper than solving the unfinished ones alone."""
    sets, columns, _ = nets.gram.shape
    result, finished = np.zeros((sets, columns, len(nets.alphas))), np.zeros((sets, len(nets.alphas)), dtype=bool)
    coefs, unfinished = result.copy(), np.arange(len(nets.alphas))
    kept = np.broadcast_to(nets.gram.diagonal(axis1=1, axis2=2)[..., None] > 0, coefs.shape)
    live, settled = ~finished, ~finished
    for sweeps in range(nets.max_iter if SCREENS_COLUMNS else 0):
        if (due := live & settled).any():
            gap, needed = _gap_and_needed(nets, coefs)
            done = due & (gap <= nets.tol * nets.y_squares)
            which, at = np.nonzero(done)
            result[which, :, unfinished[at]], finished[which, unfinished[at]] = coefs[which, :, at], True
            live, kept = live & ~done, kept & (needed | ~due[:, None])
            going = live.any(axis=0)
            nets = replace(nets, alphas=nets.alphas[going], l1_ratios=nets.l1_ratios[going])
            unfinished, live = unfinished[going], live[:, going]
            kept = kept.compress(going, axis=2)
            coefs = coefs.compress(going, axis=2) * kept
        if COLUMNS_A_CALL * np.count_nonzero(live) <= columns * max(sweeps, 5):
            break
        before = coefs.copy()
        _sweep(nets, coefs, kept)
        settled = np.abs(coefs - before).max(axis=1) <= nets.tol * np.abs(coefs).max(axis=1)
        settled |= ~coefs.any(axis=1)
    return result, finished


def _sweep(nets: Nets, coefs: Floats, kept: Bools) -> None:
    """Update each coefficient in turn, in place."""
    shrink = np.divide(1, nets.curvature, out=np.zeros_like(coefs), where=kept)
    floor, ceiling = -np.inf if nets.positive else -nets.l1, nets.l1
    for column in np.flatnonzero(kept.any(axis=(0, 2))).tolist():
        at = slice(column, column + 1)
        coefs[:, at] = 0
        pull = nets.cross[:, at] - nets.gram[:, at] @ coefs
        pull -= np.minimum(np.maximum(pull, floor), ceiling)
        np.multiply(pull, shrink[:, at], out=coefs[:, at])


def _gap_and_needed(nets: Nets, coefs: Floats) -> tuple[Floats, Bools]:
    """The duality gap, and the columns that it does not prove to be zero at the optimum."""
    pull = nets.cross - nets.gram @ coefs - nets.l2 * coefs
    fit = nets.y_squares - (nets.cross.mT @ coefs)[:, 0]
    squares = fit - np.einsum("sca,sca->sa", pull, coefs)
    largest = np.maximum((pull if nets.positive else np.abs(pull)).max(axis=1), nets.l1)
    scale = nets.l1 / largest
    gap = (1 + scale**2) * squares / 2 + nets.l1 * np.abs(coefs).sum(axis=1) - scale * fit
    radius = np.sqrt(2 * np.abs(gap)) / nets.l1
    return gap, 1 - np.abs(pull) / largest[:, None] <= radius[:, None] * np.sqrt(nets.curvature)


def descend_alone(nets: Nets, which: int, at: int) -> tuple[Floats, bool, int]:
    """One fit by the compiled solver: its coefficients, whether it converged, and its number of sweeps."""
    # The checks in `enet_path` take longer than such a fit. The solver takes only the norm from the target.
    coefs, gap, _, sweeps = _cd_fast.enet_coordinate_descent_gram(
        np.zeros(nets.gram.shape[1]),
        nets.l1[at],
        nets.l2[at],
        nets.gram[which],
        nets.cross[which, :, 0],
        np.sqrt(nets.y_squares[which]),
        nets.max_iter,
        nets.tol,
        _UNUSED_RNG,
        False,
        nets.positive,
    )[:4]
    return coefs, gap <= nets.tol * nets.y_squares[which, 0], sweeps


def compiled_descent(X: Floats, y: Floats, **settings: Any) -> tuple[Floats, float, int]:
    """scikit-learn's solver at one penalty, without its validation: the coefficients, duality gap and sweeps."""
    with config_context(skip_parameter_validation=True), warnings.catch_warnings(action="ignore"):
        _, coefs, gaps, sweeps = enet_path(X, y, l1_ratio=1.0, return_n_iter=True, check_input=False, **settings)
    return coefs[:, 0], gaps[0], sweeps[0]
