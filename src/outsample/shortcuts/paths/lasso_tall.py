"""Elastic nets from Gram matrices: by retracing the solver, or along the exact path where the solver would crawl."""

import warnings

import numpy as np
from scipy.linalg import solve_triangular

from outsample.core.arrays import Bools, Floats
from outsample.shortcuts.paths.descent import Nets, descend, descend_alone
from outsample.shortcuts.paths.homotopy import lasso_path, stays_at_zero

CHECKED_DIFFERENCE = 5e-4  # root mean square, in standard deviations of the target
UPDATES_A_KNOT = 3000  # coordinate updates that cost as much as one step along the path
FEW_COLUMNS = 30  # retracing these costs little however many sweeps it takes


def solve(nets: Nets) -> tuple[Floats, Bools]:
    """Coefficients (sets x columns x candidates), and whether the user's solver converges for each fit."""
    with warnings.catch_warnings(action="ignore"):  # the solver's own, on not converging
        return _solve(nets)


def _solve(nets: Nets) -> tuple[Floats, Bools]:
    sets, columns, _ = nets.gram.shape
    if (nets.l1_ratios < 1).any() or nets.positive or columns <= FEW_COLUMNS:
        return descend(nets)
    paths = []
    for which in range(sets):
        path = _checked_path(nets, which)
        if path is None:
            return descend(nets)
        paths.append(path)
    return np.stack(paths), np.ones((sets, len(nets.alphas)), dtype=bool)


def _checked_path(nets: Nets, which: int) -> Floats | None:
    """One set's exact path, if that is the quicker way and the solver ends beside it at the weakest penalty."""
    order = np.argsort(-nets.alphas)
    real, converged, sweeps = descend_alone(nets, which, order[-1])
    # The first set settles which way is quicker.
    if not converged or (which == 0 and sweeps * len(order) < UPDATES_A_KNOT):
        return None
    try:
        root = np.linalg.cholesky(nets.gram[which])
    except np.linalg.LinAlgError:
        return None
    target = solve_triangular(root, nets.cross[which, :, 0], lower=True, check_finite=False)
    path, unique = lasso_path(root.T, target, nets.alphas[order])
    path[:, stays_at_zero(nets.alphas[order], nets.cross[which], nets.tol)] = 0
    change = (real - path[:, -1]) @ root
    close = change @ change <= CHECKED_DIFFERENCE**2 * nets.y_squares[which, 0]
    return path[:, np.argsort(order)] if unique and close and np.isfinite(path).all() else None
