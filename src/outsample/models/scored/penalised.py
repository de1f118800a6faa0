"""A generalised linear model whose ridge penalties are set by the marginal likelihood (MacKay, 1992).

Each block of coefficients has a variance of its own, drawn towards that of all blocks of its kind. No row is held out.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import cho_factor, cho_solve, lapack

from outsample.core.arrays import Array, Floats, Ints
from outsample.models.scored.response import Response

MOST_STEPS = 10
SETTLED = 0.01  # a step that moves the scores by less than this share of the noise is the last
STALE = 0.1  # and one that moves them by more calls for a new Hessian
FIRST_VARIANCE = 0.1
POOLING = 0.5  # the degrees of freedom that a block borrows from its kind
PENALTY_RANGE = (1e-9, 1e6)  # times the total weight
CONJUGATE_STEPS = 4
ROUGH_CELLS = 5_000_000
HALVINGS = 12
LONGEST_LEVEL_STEP = 1.5  # on a link scale, where Newton's step for a level with few rows can overshoot


@dataclass(frozen=True, eq=False)
class Coefficients:
    """Scores are `intercept + design @ slopes`, plus a row of each of `levels`, whose last row is zero."""

    intercept: Floats
    slopes: Floats
    levels: list[Floats]

    def scores(self, design: Floats, positions: Sequence[Ints] = ()) -> Floats:
        scores = self.intercept + design @ self.slopes
        for effects, rows in zip(self.levels, positions, strict=True):
            scores += effects[rows]
        return scores


class _Levels:
    """The effects of a category with many levels, each of which is fitted given all the other terms."""

    def __init__(self, positions: Ints, count: int, n_outputs: int) -> None:
        self.positions, self.count = positions, count
        self.effects: Floats = np.zeros((count + 1, n_outputs))
        self.information: Floats = np.zeros_like(self.effects)
        self.penalty = 1 / FIRST_VARIANCE

    def step(self, residuals: Floats, curvature: Floats, longest: float) -> Floats:
        """Take Newton's step, and return the change in the scores."""
        gradient, self.information = self._sums(residuals), self._sums(curvature)
        change = np.clip(
            (gradient - self.penalty * self.effects) / (self.information + self.penalty), -longest, longest
        )
        self.effects += change
        return change[self.positions]

    @property
    def freedom(self) -> float:
        return float((self.information / (self.information + self.penalty)).sum())

    def _sums(self, values: Floats) -> Floats:
        sums: Array = np.column_stack([np.bincount(self.positions, column, self.count + 1) for column in values.T])
        sums[-1] = 0
        return sums


class Penalised:
    """The fit, which runs on construction. `blocks` gives the kind and the size of each block of `design`.

    `design` is overwritten. `large` gives, for each category outside it, the rows' levels and their number.
    """

    def __init__(
        self,
        design: Floats,
        blocks: Sequence[tuple[int, int]],
        encoded: Floats,
        weights: Floats,
        response: Response,
        large: Sequence[tuple[Ints, int]] = (),
    ) -> None:
        self._encoded, self._weights, self._response = encoded, weights, response
        self._means = weights @ design / weights.sum()
        design -= self._means
        self._design = design
        self._kinds, self._sizes = np.array(blocks, dtype=np.intp).reshape(-1, 2).T
        self._block = np.repeat(np.arange(len(blocks)), self._sizes)
        self._levels = [_Levels(positions, count, response.n_outputs) for positions, count in large]
        # The intercept is the first coefficient, and its penalty only keeps the equations solvable.
        self._coefficients = np.zeros((1 + design.shape[1], response.n_outputs))
        self._penalties = np.append(PENALTY_RANGE[0], np.full(design.shape[1], 1 / FIRST_VARIANCE))
        self._coefficients[0] = response.constant(encoded, weights)
        self._scores = self._times(self._coefficients)
        self._gram: Floats = np.empty(0)
        self._noise = 1.0
        self._fit()

    def solution(self, alpha: float = 1.0) -> Coefficients:
        """With all penalties `alpha` times as strong, by one Newton step from the fit."""
        coefficients = self._coefficients
        if alpha != 1:
            extra = (alpha - 1) * np.append(0, self._penalties[1:])
            factor = cho_factor(self._gram + np.diag(self._penalties + extra), check_finite=False)
            coefficients = coefficients - cho_solve(factor, extra[:, None] * coefficients, check_finite=False)
        levels: list[Floats] = [
            each.effects * (each.information + each.penalty) / (each.information + alpha * each.penalty)
            for each in self._levels
        ]
        return Coefficients(coefficients[0] - self._means @ coefficients[1:], coefficients[1:], levels)

    def _fit(self) -> None:
        moved = np.inf
        for step in range(MOST_STEPS):
            before = self._scores.copy()
            expected = self._response.expected(self._scores)
            curvature = self._response.curvature(expected) * self._weights[:, None]
            if not step or (not self._response.is_linear and moved > STALE):
                self._gram = self._weighted_gram(curvature)
            inverse = _inverse(self._gram + np.diag(self._penalties))
            self._step(expected, inverse)
            self._step_levels()
            moved = np.sqrt((curvature * (self._scores - before) ** 2).sum() / (self._weights.sum() * self._noise))
            if step == MOST_STEPS - 1 or (step > 2 and moved < SETTLED):
                return
            self._learn_penalties(np.diag(inverse))

    def _weighted_gram(self, curvature: Floats) -> Floats:
        """One matrix for all outputs: exact for a single one, and a preconditioner for several classes."""
        shares = curvature.sum(axis=1) / self._free_outputs
        scaled = self._design * np.sqrt(shares)[:, None]
        sums = shares @ self._design
        return np.block([[shares.sum(), sums], [sums[:, None], scaled.T @ scaled]])

    @property
    def _free_outputs(self) -> int:
        return max(self._response.n_outputs - 1, 1)

    def _times(self, coefficients: Floats) -> Floats:
        return coefficients[0] + self._design @ coefficients[1:]

    def _across(self, values: Floats) -> Floats:
        return np.vstack([values.sum(axis=0), self._design.T @ values])

    def _step(self, expected: Floats, inverse: Floats) -> None:
        residuals = (self._encoded - expected) * self._weights[:, None]
        gradient = self._across(residuals) - self._penalties[:, None] * self._coefficients
        direction = inverse @ gradient if expected.shape[1] == 1 else self._conjugate(gradient, expected, inverse)
        change = self._times(direction)
        if not self._response.is_linear:
            size = self._step_size(direction, change)
            direction, change = size * direction, size * change
        self._coefficients += direction
        self._scores += change

    def _step_size(self, direction: Floats, change: Floats) -> float:
        def objective(size: float) -> float:
            penalty = self._penalties @ ((self._coefficients + size * direction) ** 2).sum(axis=1) / 2
            return self._response.total_loss(self._encoded, self._scores + size * change, self._weights) + penalty

        now = objective(0)
        return next((size for size in 0.5 ** np.arange(HALVINGS) if objective(size) <= now + 1e-9 * abs(now)), 0.0)

    @cached_property
    def _rough_design(self) -> Floats:
        """A direction need not be exact, so a large problem finds it in single precision, in half the time."""
        large = self._design.size * self._response.n_outputs > ROUGH_CELLS
        return self._design.astype(np.float32) if large else self._design

    def _conjugate(self, gradient: Floats, chances: Floats, inverse: Floats) -> Floats:
        """Newton's direction for several classes, by a few steps of conjugate gradients."""
        design = self._rough_design
        chances, weights = chances.astype(design.dtype), self._weights[:, None].astype(design.dtype)
        direction, search, previous = np.zeros_like(gradient), np.zeros_like(gradient), 1.0
        for _ in range(CONJUGATE_STEPS):
            preconditioned = inverse @ gradient
            size = float(np.vdot(gradient, preconditioned))
            if size < 1e-12:
                break
            search, previous = preconditioned + size / previous * search, size
            moved = chances * (search[0].astype(design.dtype) + design @ search[1:].astype(design.dtype))
            moved -= chances * moved.sum(axis=1, keepdims=True)
            moved *= weights
            bent = np.vstack([moved.sum(axis=0), design.T @ moved]) + self._penalties[:, None] * search
            length = size / np.vdot(search, bent)
            direction, gradient = direction + length * search, gradient - length * bent
        return direction

    def _step_levels(self) -> None:
        weights, longest = self._weights[:, None], np.inf if self._response.is_linear else LONGEST_LEVEL_STEP
        for levels in self._levels:
            expected = self._response.expected(self._scores)
            curvature = weights * self._response.curvature(expected)
            self._scores += levels.step(weights * (self._encoded - expected), curvature, longest)

    def _learn_penalties(self, variances: Floats) -> None:
        count = len(self._sizes)
        freedom = self._free_outputs * np.bincount(self._block, (1 - self._penalties * variances)[1:], count)
        freedom = np.maximum(freedom, 1e-12)
        self._noise = self._dispersion(1 + freedom.sum() + sum(levels.freedom for levels in self._levels))
        squares = np.bincount(self._block, (self._coefficients[1:] ** 2).sum(axis=1), count) / self._noise
        pooled = np.bincount(self._kinds, squares)[self._kinds] / np.bincount(self._kinds, freedom)[self._kinds]
        self._penalties[1:] = self._penalty((squares + POOLING * pooled) / (freedom + POOLING))[self._block]
        for levels in self._levels:
            levels.penalty = float(self._penalty((levels.effects**2).sum() / self._noise / max(levels.freedom, 1e-12)))

    def _penalty(self, variance: Floats) -> Floats:
        least, most = self._weights.sum() * np.array(PENALTY_RANGE)
        return 1 / np.clip(variance, 1 / most, 1 / least)

    def _dispersion(self, freedom: float) -> float:
        if self._response.classifies:
            return 1.0
        expected, total = self._response.expected(self._scores), self._weights.sum()
        noise = self._weights @ (self._encoded - expected)[:, 0] ** 2
        if not self._response.is_linear:
            # Weighed as the score equations weigh it, since counts and costs seldom have Poisson's variance.
            noise /= max(float(self._weights @ expected[:, 0]) / total, 1e-12)
        return max(float(noise) / max(total - freedom, total / 20), 1e-12)


def _inverse(matrix: Floats) -> Floats:
    factor, _ = cho_factor(matrix, lower=True, check_finite=False)
    half = np.tril(lapack.dtrtri(factor, lower=True)[0])
    return half.T @ half


def require_alpha(alpha: float) -> float:
    if not 0 < alpha < np.inf:
        raise ValueError(f"`alpha` must be a positive number, not {alpha!r}.")
    return alpha
