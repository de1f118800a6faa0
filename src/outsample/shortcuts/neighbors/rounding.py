"""Bounds on how far the real estimator's squared distances can lie from ours."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from outsample.core.arrays import Floats
from outsample.models.nearest.points import Matrix
from outsample.models.nearest.votes import VOTE_TIE, Neighbours

SINGLE = float(np.finfo(np.float32).eps)
DOUBLE = float(np.finfo(np.float64).eps)
SCALE_ERROR = 1e-13  # relative, in a variance that is summed in another order


@dataclass(frozen=True, eq=False)
class Rounding:
    """A gap that ends at distance d may be off by `floor + slope d + relative d²`. Arrays have a row a query."""

    floor: Floats | float = 0.0
    slope: Floats | float = 0.0
    relative: float = 0.0

    def __add__(self, other: "Rounding") -> "Rounding":
        return Rounding(self.floor + other.floor, self.slope + other.slope, self.relative + other.relative)

    def errors(self, squared: Floats) -> Floats:
        return self.floor + self.slope * np.sqrt(squared) + self.relative * squared

    def blur(self, near: Neighbours) -> Neighbours:
        """The neighbours, with the slack that this rounding leaves."""
        squared = np.minimum(near.squared, 1e300)  # an infinite gap must stay wider than its slack
        errors = self.errors(squared)
        # The first may be at no distance, and the weights then hang on the second being farther.
        rough = (errors[:, 0] > VOTE_TIE * squared[:, 0]) | (errors[:, 1] > VOTE_TIE * squared[:, 1])
        return replace(near, slack=errors[:, 1:], rough=rough)


def of_products(norms: Floats, X: Matrix, by_distance: bool) -> Rounding:
    """Of |q|² - 2q·p + |p|², given |q|², for rows like those of `X`. It uses |p|² <= 2|q|² + 2d²."""
    error = 2 * (X.shape[1] + 4) * DOUBLE
    # scikit-learn ranks dense float32 rows in double precision, and only then rounds their distances.
    single = X.dtype == np.float32 and (by_distance or sparse.issparse(X))
    return Rounding(floor=3 * error * norms[:, None], relative=2 * error + 4 * SINGLE * single)


def of_scaling(norms: Floats, epsilon: float) -> Rounding:
    """Of differences between values that a scaler has rounded, given the squared norms of the scaled queries."""
    return Rounding(slope=8 * epsilon * np.sqrt(norms)[:, None], relative=8 * epsilon + SCALE_ERROR)
