"""How large a row's error is likely to be, learnt from the held-out errors."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from outsample.core.arrays import Floats, Ints
from outsample.evidence.clustered import Sample

FEWEST_ROWS, FEWEST_FOR_TAIL = 30, 150
FOLDS = 10
KNOT_SHARES = np.array([0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99])
SLOPE_PENALTY, BEND_PENALTY, INPUT_PENALTY = 1.0, 4.0, 30.0
# A guess that leaves rows out moves a little, and against their targets. That must not pass for a pattern.
LEAST_MOVEMENT = 0.1
SMALLEST_ERROR = 0.02  # of the mean, so that a stretch of exact predictions does not get a width of zero
INPUT_EVIDENCE = 1.5  # standard errors
MOST_ROWS = 20_000
NEWTON_STEPS = 25
TAIL, TAIL_SMOOTHING = 0.9, 0.1

Derivatives = Callable[[Floats], tuple[Floats, Floats]]


@dataclass(frozen=True, eq=False)
class Spread:
    """The typical error. Its logarithm is piecewise linear in the prediction, and linear in any inputs.

    Inputs are held within `low` and `high`. With none, those and `slopes` are empty.
    """

    knots: Floats
    heights: Floats
    slopes: Floats
    low: Floats
    high: Floats

    def __call__(self, predicted: Floats, inputs: Floats | None = None) -> Floats:
        spread = np.exp(np.interp(predicted, self.knots, self.heights)) + self._beyond(predicted)
        if inputs is None or not len(self.slopes):
            return spread
        return spread * np.exp(np.nan_to_num(np.clip(inputs, self.low, self.high) - self.low) @ self.slopes)

    def _beyond(self, predicted: Floats) -> Floats:
        """Past either end, a spread that was growing goes on growing in a straight line."""
        middle, extra = len(self.knots) // 2, np.zeros(len(predicted))
        for end in {0, len(self.knots) - 1} - {middle}:
            growth = max(np.exp(self.heights[end]) - np.exp(self.heights[middle]), 0)
            extra += growth * np.maximum((predicted - self.knots[end]) / (self.knots[end] - self.knots[middle]), 0)
        return extra


def fit_spread(errors: Floats, predicted: Floats, inputs: Floats | None, sample: Sample) -> tuple[Spread, Floats]:
    """The spread, and each absolute error over a spread that was fitted without its block."""
    nothing = np.empty(0)
    if sample.n_rows < FEWEST_ROWS or sample.blocks.max() < 2 or not errors.any():
        return Spread(np.zeros(1), np.zeros(1), nothing, nothing, nothing), errors
    moves = predicted.std() > LEAST_MOVEMENT * errors.mean()
    knots = np.unique(sample.quantiles(predicted, KNOT_SHARES if moves else np.array([0.5])))
    sizes = errors + SMALLEST_ERROR * sample.mean(errors)
    spread, unseen = _Fitter(sizes, predicted, np.empty((len(errors), 0)), sample, knots).cross_fit()
    if inputs is not None:
        richer, other = _Fitter(sizes, predicted, inputs, sample, knots).cross_fit()
        gain = sample.mean_interval(sizes / unseen - sizes / other + np.log(unseen / other), 0.95)
        if gain.value > INPUT_EVIDENCE * gain.se:
            spread, unseen = richer, other
    return spread, errors / unseen


@dataclass(frozen=True, eq=False)
class _Fitter:
    """Fits the mean size of the errors, then bends it towards their upper tail, whose shape can vary too."""

    sizes: Floats
    predicted: Floats
    inputs: Floats
    sample: Sample
    knots: Floats

    def cross_fit(self) -> tuple[Spread, Floats]:
        folds, unseen = self.sample.blocks % FOLDS, np.empty(len(self.sizes))
        for held in (folds == fold for fold in np.unique(folds)):
            unseen[held] = self.fit(np.flatnonzero(~held))(self.predicted[held], self.inputs[held])
        return self.fit(np.arange(len(folds))), unseen

    def fit(self, slots: Ints) -> Spread:
        slots = slots[:: -(-len(slots) // MOST_ROWS)]
        part, count = self.sample.take(slots), len(self.knots)
        low, high = np.quantile(self.inputs[slots], [0.01, 0.99], axis=0).reshape(2, -1)
        inputs = np.clip(self.inputs[slots], low, high) - low
        scale = np.where(high > low, inputs.std(axis=0), np.inf)
        hats = np.column_stack([np.interp(self.predicted[slots], self.knots, unit) for unit in np.eye(count)])
        X, logs = np.hstack([hats, inputs / scale]), np.log(self.sizes[slots] / part.mean(self.sizes[slots]))
        weights = part.weights * part.effective_rows / part.weights.sum()
        found = _newton(X, logs, weights, self._penalty, _laplace)
        heights, left = found[:count] + np.log(part.mean(self.sizes[slots])), logs - X @ found
        if self.sample.effective_rows >= FEWEST_FOR_TAIL:
            left -= part.quantiles(left, np.array(TAIL))
            tail = _newton(hats, left, weights, self._penalty[:count, :count], _tail)
            heights += tail - part.mean(hats @ tail)
        return Spread(self.knots, heights, found[count:] / scale, low, high)

    @property
    def _penalty(self) -> Floats:
        count, width = len(self.knots), self.inputs.shape[1]
        steps, bends = (np.diff(np.eye(count), order, axis=0) for order in (1, 2))
        penalty = np.eye(count + width) * (INPUT_PENALTY + 3 * width)
        penalty[:count, :count] = SLOPE_PENALTY * steps.T @ steps + BEND_PENALTY * bends.T @ bends
        return penalty


def _laplace(residuals: Floats) -> tuple[Floats, Floats]:
    """The pull and curvature of the Laplace likelihood, from the logarithm of an error over its scale."""
    ratios = np.exp(residuals)
    return ratios - 1, ratios


def _tail(residuals: Floats) -> tuple[Floats, Floats]:
    """The same for a smoothed quantile loss."""
    above = expit(residuals / TAIL_SMOOTHING)
    return above - (1 - TAIL), above * (1 - above) / TAIL_SMOOTHING + 1e-6


def _newton(X: Floats, logs: Floats, weights: Floats, penalty: Floats, derivatives: Derivatives) -> Floats:
    coefficients = np.zeros(X.shape[1])
    for _ in range(NEWTON_STEPS):
        pull, curvature = derivatives(logs - X @ coefficients)
        step = np.linalg.solve(
            (X.T * (weights * curvature)) @ X + penalty, X.T @ (weights * pull) - penalty @ coefficients
        )
        reach = np.abs(X @ step).max()
        coefficients += step / max(1.0, 2 * reach)
        if reach < 1e-3:
            break
    return coefficients
