"""Training rows as our own families take them, with the additive fit that they all start from."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from outsample.core.arrays import Array, Bools, Floats, chunks
from outsample.models.scored.penalised import Coefficients, Penalised
from outsample.models.scored.response import Response
from outsample.models.scored.terms import Terms, find_categories, plan_terms

MOST_ROWS = 50_000  # for a few hundred coefficients, further rows lower the error by under half a percent
ROWS_A_LEVEL = 50
MOST_CELLS_SORTED = 1_000_000
CHUNK_CELLS = 1 << 21


@dataclass(frozen=True, eq=False)
class AdditiveFit:
    terms: Terms
    coefficients: Coefficients

    def scores(self, X: Floats) -> Floats:
        return additive_scores(self.terms, [self.coefficients], X)[0]


def additive_scores(terms: Terms, solutions: list[Coefficients], X: Floats) -> Floats:
    """Solutions x rows x outputs."""
    parts = []
    for rows in chunks(len(X), 1 + len(solutions[0].slopes), CHUNK_CELLS):
        block = np.asfortranarray(X[rows])
        design, positions = terms.design(block), [category.positions(block) for category in terms.large]
        parts.append([solution.scores(design, positions) for solution in solutions])
    return np.concatenate(parts, axis=1)


def distinct_rows(X: Floats, y: Array, weights: Floats) -> tuple[Floats, Array, Floats]:
    """Each row once with its total weight, in an order of their own. So a weight of 2 is just what a copy is."""
    if X.size > MOST_CELLS_SORTED:
        return X, y, weights
    rows = np.ascontiguousarray(np.column_stack([X, y]))
    _, firsts, places = np.unique(rows.view(f"V{8 * rows.shape[1]}")[:, 0], return_index=True, return_inverse=True)
    return X[firsts], y[firsts], np.bincount(places, weights).astype(np.float64)


@dataclass(frozen=True, eq=False)
class Training:
    """`y` holds numbers, or positions in `classes`. Every weight is positive, and a weight of 1 is one row."""

    X: Floats
    y: Array
    weights: Floats
    categorical: Bools
    response: Response
    classes: Array | None
    drifting: tuple[int, ...] = ()

    @cached_property
    def encoded(self) -> Floats:
        return self.response.encode(self.y)

    @cached_property
    def constant(self) -> Floats:
        return self.response.constant(self.encoded, self.weights)[None]

    def sample(self, most: int) -> "Training":
        """At most this many rows, the same on every call."""
        if len(self.X) <= most:
            return self
        rows = np.sort(np.random.default_rng(0).choice(len(self.X), most, replace=False))
        return replace(self, X=self.X[rows], y=self.y[rows], weights=self.weights[rows])

    @cached_property
    def additive(self) -> tuple[Terms, Penalised]:
        categories = find_categories(self.X, self.categorical)
        rows = self.sample(max([MOST_ROWS, *(ROWS_A_LEVEL * len(category.levels) for category in categories)]))
        X = np.asfortranarray(rows.X)
        terms = plan_terms(X, categories, np.flatnonzero(~self.categorical), rows.encoded, rows.weights).freed(
            self.drifting
        )
        large = [(category.positions(X), len(category.levels)) for category in terms.large]
        return terms, Penalised(terms.design(X), terms.blocks, rows.encoded, rows.weights, self.response, large=large)

    @cached_property
    def start(self) -> AdditiveFit:
        terms, fit = self.additive
        return AdditiveFit(terms, fit.solution())

    def total_factor(self, scores: Floats) -> float:
        """What makes the predictions from these rows' scores add up to the true total."""
        predicted = float(self.weights @ self.response.decode(scores))
        return float(self.weights @ self.y) / predicted if predicted > 0 else 1.0
