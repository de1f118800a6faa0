"""Folds as dense numbers, for solvers that need rows and not only moments."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from outsample.core.arrays import Floats, Ints
from outsample.shortcuts.linear.moments import standard_scale
from outsample.shortcuts.protocol import Declined, Fold, Scaling, Sweep, require_single_entries

SMALL_CELLS, MOST_CELLS = 200_000, 30_000_000
NARROW_COLUMNS, NARROW_DENSITY, WIDE_DENSITY = 600, 0.015, 0.1


def training_shape(fold: Fold) -> tuple[int, int]:
    """The numbers of training rows and columns, found without making sparse features dense."""
    rows, columns = (fold.train if sparse.issparse(fold.train) else fold.matrices[0]).shape
    return rows, columns


def densified(fold: Fold) -> Fold:
    """The fold with dense features in place of sparse ones, or Declined when that would not pay."""
    if not (sparse.issparse(fold.train) and sparse.issparse(fold.test)):
        return fold
    rows, columns = fold.train.shape
    least_density = NARROW_DENSITY if columns <= NARROW_COLUMNS else WIDE_DENSITY
    if rows * columns > max(SMALL_CELLS, min(MOST_CELLS, fold.train.nnz / least_density)):
        raise Declined("the features are too sparse to gain from a path")
    require_single_entries(fold.train)
    return replace(fold, train=fold.train.toarray(), test=fold.test.toarray())


def scaled_fold(sweep: Sweep, index: int) -> Fold:
    """What the final estimator is given in one split."""
    rows = sweep.splits.train(index)
    train, test = sweep.X.take(rows, axis=0), sweep.X.take(sweep.splits.test(index), axis=0)
    if sweep.scaling:
        _standardise(train, test, sweep.scaling, rows)
    weights = None if sweep.weights is None else sweep.weights[rows]
    return Fold(train, test, sweep.target.take(rows), weights, sweep.wanted)


def _standardise(train: Floats, test: Floats, scaling: Scaling, rows: Ints) -> None:
    weights = np.ones(len(rows)) if scaling.weights is None else scaling.weights[rows]
    total = weights.sum()
    mean = weights @ train / total
    if scaling.with_mean:
        train -= scaling.where(mean, 0)
        test -= scaling.where(mean, 0)
    if scaling.with_std:
        centred = train if scaling.with_mean else train - mean
        scale = scaling.where(standard_scale(weights @ centred**2 / total, mean, total), 1)
        train /= scale
        test /= scale
