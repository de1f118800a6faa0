"""The terms of an additive model: a line and a curve for each number, and an effect for each level."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from outsample.core.arrays import Bools, Floats, Ints

LINE, CURVE, LEVELS = range(3)
MOST_COEFFICIENTS = 400  # the time goes with their cube
MOST_LINES = 300
MOST_INDICATORS = 24  # a category with more levels is fitted level by level, outside the matrix
FEWEST_RAMPS, MOST_RAMPS = 5, 16
SLOPE_MEMORY = 0.1  # the share of the rows over which a curve's slope is expected to persist


@dataclass(frozen=True, eq=False)
class Number:
    """A column held to the range of `knots`. Between them lie its ramps, if there are more than two.

    The line of a `free` column is not held, so that a trend goes on.
    """

    column: int
    knots: Floats
    centre: float
    spread: float
    has_blanks: bool
    free: bool = False

    @property
    def blocks(self) -> list[tuple[int, int]]:
        """The kind and the size of each set of coefficients that share a penalty."""
        ramps = len(self.knots) - 1
        return [(LINE, 1)] + [(CURVE, ramps)] * (ramps > 1) + [(LEVELS, 1)] * self.has_blanks

    def filled(self, X: Floats) -> Floats:
        values = X[:, self.column]
        return np.clip(np.where(np.isnan(values), self.centre, values), self.knots[0], self.knots[-1])

    def write(self, X: Floats, out: Floats) -> None:
        """Fill `out`, which is coefficients x rows."""
        values, ramps = self.filled(X), len(self.knots) - 1
        line = np.nan_to_num(X[:, self.column], nan=self.centre) if self.free else values
        out[0] = (line - self.centre) / self.spread
        if ramps > 1:
            climbed = np.clip((values - self.knots[:-1, None]) / np.diff(self.knots)[:, None], 0, 1)
            out[1 : 1 + ramps] = _slope_prior(ramps) @ climbed
        if self.has_blanks:
            out[-1] = np.isnan(X[:, self.column])


@cache
def _slope_prior(ramps: int) -> Floats:
    """Mixes the ramps so that equal penalties favour neighbouring slopes that are alike."""
    places = np.arange(ramps) / ramps
    return np.linalg.cholesky(np.exp(-np.abs(places[:, None] - places) / SLOPE_MEMORY)).T * (4 / ramps)


@dataclass(frozen=True, eq=False)
class Category:
    """A column of codes, with the codes that the training rows had."""

    column: int
    levels: Floats

    @property
    def blocks(self) -> list[tuple[int, int]]:
        return [(LEVELS, len(self.levels))]

    def positions(self, X: Floats) -> Ints:
        """Each row's level, or one past the last for a blank or unseen code."""
        codes = X[:, self.column]
        found = np.minimum(np.searchsorted(self.levels, codes), len(self.levels) - 1)
        return np.where(self.levels[found] == codes, found, len(self.levels))

    def write(self, X: Floats, out: Floats) -> None:
        out[:] = self.positions(X) == np.arange(len(self.levels))[:, None]


@dataclass(frozen=True, eq=False)
class Terms:
    """`dense` terms form the design matrix. `large` categories have too many levels for it."""

    dense: list[Number | Category]
    large: list[Category]

    @property
    def blocks(self) -> list[tuple[int, int]]:
        return [block for term in self.dense for block in term.blocks]

    @property
    def spans(self) -> list[slice]:
        """Where each dense term's coefficients lie."""
        edges = np.cumsum([0, *map(_size, self.dense)]).tolist()
        return list(map(slice, edges[:-1], edges[1:]))

    def freed(self, columns: tuple[int, ...]) -> "Terms":
        dense = [
            replace(term, free=term.column in columns) if isinstance(term, Number) else term for term in self.dense
        ]
        return Terms(dense, self.large)

    def design(self, X: Floats) -> Floats:
        """Rows x coefficients."""
        design = np.empty((sum(map(_size, self.dense)), len(X)))
        for term, span in zip(self.dense, self.spans, strict=True):
            term.write(X, design[span])
        return design.T


def _size(term: Number | Category) -> int:
    return sum(size for _, size in term.blocks)


def find_categories(X: Floats, categorical: Bools) -> list[Category]:
    found = (Category(int(at), np.unique(X[:, at][~np.isnan(X[:, at])])) for at in np.flatnonzero(categorical))
    return [category for category in found if len(category.levels)]


def plan_terms(X: Floats, categories: list[Category], columns: Ints, encoded: Floats, weights: Floats) -> Terms:
    """Terms for the categories and the numeric `columns`. Where not all fit, the most telling numbers come first."""
    categories = sorted(categories, key=_size)
    sizes = np.array([_size(category) for category in categories])
    n_small = int(((sizes <= MOST_INDICATORS) & (np.cumsum(sizes) <= MOST_COEFFICIENTS // 2)).sum())
    room = MOST_COEFFICIENTS - int(sizes[:n_small].sum())
    ramps = int(np.clip(weights.sum() ** (1 / 3), FEWEST_RAMPS, MOST_RAMPS))
    ramps = max(min(ramps, room // max(len(columns), 1) - 1), FEWEST_RAMPS)
    numbers = [number for at in columns.tolist() if (number := _number(X, at, weights, ramps))]
    if sum(map(_size, numbers)) > room:
        numbers.sort(key=lambda number: -_association(number, X, encoded, weights))
        numbers = numbers[:MOST_LINES]
        spent = len(numbers) + np.cumsum([_size(number) - 1 for number in numbers])
        numbers = [each if cost <= room else _straight(each) for each, cost in zip(numbers, spent, strict=True)]
    return Terms([*numbers, *categories[:n_small]], categories[n_small:])


def _number(X: Floats, column: int, weights: Floats, ramps: int) -> Number | None:
    """None for a column that tells no rows apart."""
    values = X[:, column]
    order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
    values, shares, has_blanks = values[order], weights[order], len(order) < len(X)
    if not len(values) or (values[0] == values[-1] and not has_blanks):
        return None
    shares = shares / shares.sum()
    knots = values[np.append(True, values[1:] > values[:-1])]
    if len(knots) > ramps + 1:
        # The margin keeps rounding from deciding which side of a step a quantile falls on.
        inner = np.searchsorted(np.cumsum(shares), np.arange(1, ramps) / ramps - 1e-9)
        knots = np.unique(values[[0, *inner, -1]])
    centre = float(np.clip(shares @ values, values[0], values[-1]))
    return Number(column, knots, centre, float(shares @ (values - centre) ** 2) ** 0.5 or 1.0, has_blanks)


def _straight(number: Number) -> Number:
    return replace(number, knots=number.knots[[0, -1]])


def _association(number: Number, X: Floats, encoded: Floats, weights: Floats) -> float:
    """The sum of squares that the column explains by itself, with a line and a bend."""
    line = (number.filled(X) - number.centre) / number.spread
    bend = np.abs(line) - np.average(np.abs(line), weights=weights)
    bend -= line * (weights @ (bend * line)) / (weights @ line**2 or 1.0)
    parts = np.array([line, bend])
    return float((((parts * weights) @ encoded) ** 2).sum(axis=1) @ (1 / (parts**2 @ weights + 1e-9)))
