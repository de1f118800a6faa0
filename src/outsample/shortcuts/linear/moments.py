"""What a linear model needs to know of its training rows, for many splits at once."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from outsample.core.arrays import Floats
from outsample.shortcuts.linear.scatter import Scatter, Table
from outsample.shortcuts.linear.training_sets import training_scatter
from outsample.shortcuts.protocol import Scaling, Sweep

EPSILON = float(np.finfo(np.float64).eps)


@dataclass(frozen=True, eq=False)
class Moments:
    """Weighted sums over each split's training rows, with the splits along the first axis.

    With z = (x - centre) / scale and u = y - y_centre, `gram` sums w z z', `cross` sums w z u' (columns x
    targets), `y_squares` sums w u² and `weight` sums w. Coefficients b predict z @ b + y_centre.
    With an intercept, a column that is constant in the training rows has exact zeros in `gram` and `cross`.
    """

    weight: Floats
    centre: Floats
    scale: Floats
    y_centre: Floats
    gram: Floats
    cross: Floats
    y_squares: Floats


def training_moments(sweep: Sweep, targets: Floats, intercept: bool = True) -> Iterator[tuple[range, Moments]]:
    """The moments of every split, in consecutive batches. `targets` is targets x rows."""
    table, scaling = Table(sweep.X, targets.T, sweep.weights), sweep.scaling
    # The scaler may be weighted when the model is not, or the other way round.
    apart = scaling is not None and scaling.weights is not sweep.weights
    seen = training_scatter(replace(table, weights=scaling.weights), sweep.splits) if scaling and apart else None
    start = 0
    for scatter in training_scatter(table, sweep.splits):
        batch = range(start, start + len(scatter.weight))
        yield batch, as_moments(scatter, intercept, scaling, next(seen) if seen else scatter)
        start = batch.stop


def fold_moments(X: Floats, targets: Floats, weights: Floats | None, intercept: bool = True) -> Moments:
    """The moments of all the rows of `X`, as a batch of one split."""
    scatter = Table(X, targets.T, weights).scatter_each([np.arange(len(X))])
    return as_moments(scatter, intercept, None, scatter)


def standard_scale(variance: Floats, mean: Floats, weight: Floats | float) -> Floats:
    """StandardScaler's `scale_`: one for a column whose variance could be rounding error."""
    constant = variance <= weight * EPSILON * variance + (weight * mean * EPSILON) ** 2
    return np.sqrt(np.where(constant, 1.0, variance))


def as_moments(scatter: Scatter, intercept: bool, scaling: Scaling | None, seen: Scatter) -> Moments:
    """The moments of `scatter` as a model sees them behind a scaler that was fitted on `seen`."""
    p = scatter.gram.shape[1]
    centre, y_centre, seen_mean = scatter.mean[:, :p], scatter.mean[:, p:], seen.mean[:, :p]
    gram, cross, y_squares, weight = scatter.gram, scatter.cross, scatter.y_squares, scatter.weight[:, None]
    if not intercept:
        origin = scaling.where(seen_mean, 0) if scaling and scaling.with_mean else np.zeros_like(centre)
        offset = centre - origin
        gram = gram + (weight * offset)[..., None] * offset[:, None]
        cross = cross + (weight * offset)[..., None] * y_centre[:, None]
        y_squares = y_squares + weight * y_centre**2
        centre, y_centre = origin, np.zeros_like(y_centre)
    scale = np.ones_like(centre)
    if scaling and scaling.with_std:
        seen_weight = seen.weight[:, None]
        scale = standard_scale(seen.gram.diagonal(axis1=1, axis2=2) / seen_weight, seen_mean, seen_weight)
        scale = scaling.where(scale, 1)
        gram, cross = gram / (scale[..., None] * scale[:, None]), cross / scale[..., None]
    return Moments(scatter.weight, centre, scale, y_centre, gram, cross, y_squares)
