"""The target on the scale that a model is fitted on, and the way back from scores to predictions."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, softmax

from outsample.core.arrays import Array, Floats

REGRESSION_LOSSES = ("squared_error", "absolute_error", "poisson", "log_squared_error")
LEAST_PROBABILITY = 1e-6
LOG_HEADROOM = 1.0  # a score on a log scale may pass the largest target by this much, so it cannot overflow
LOG_SHIFT = 0.05  # of the mean, added before taking logarithms so that values near zero do not dominate


@dataclass(frozen=True)
class Response:
    """How targets become a matrix of rows x outputs, of about unit size. Two classes have one output.

    `loss` is one of `REGRESSION_LOSSES`, "binary" or "multiclass". `floor` is the least prediction, and `ceiling` the
    greatest score.
    """

    loss: str
    n_outputs: int = 1
    centre: float = 0.0
    scale: float = 1.0
    floor: float = -np.inf
    ceiling: float = np.inf

    @property
    def classifies(self) -> bool:
        return self.loss in ("binary", "multiclass")

    @property
    def is_linear(self) -> bool:
        """Whether scores are on the scale of the encoded target."""
        return not self.classifies and self.loss != "poisson"

    @property
    def is_logarithmic(self) -> bool:
        return self.loss in ("poisson", "log_squared_error")

    @property
    def keeps_total(self) -> bool:
        """Whether predictions are rescaled to add up to the training total. Penalties and trees would lose some."""
        return self.loss == "poisson"

    def encode(self, y: Array) -> Floats:
        if self.loss == "multiclass":
            return np.eye(self.n_outputs)[y]
        scaled = (y[:, None] - self.centre) / self.scale
        return np.log(scaled + LOG_SHIFT) if self.loss == "log_squared_error" else scaled

    def constant(self, encoded: Floats, weights: Floats) -> Floats:
        """The best score for all rows alike."""
        if self.loss == "absolute_error":
            return np.quantile(encoded, 0.5, axis=0, weights=weights, method="inverted_cdf")
        mean = weights @ encoded / weights.sum()
        if self.is_linear:
            return mean
        mean = np.clip(mean, LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
        return np.log(mean / (1 - mean) if self.loss == "binary" else mean)

    def expected(self, scores: Floats) -> Floats:
        """The mean of the encoded target."""
        if self.is_linear:
            return scores
        if self.loss == "poisson":
            return np.exp(np.minimum(scores, self.ceiling))
        return expit(scores) if self.loss == "binary" else softmax(scores, axis=1)

    def curvature(self, expected: Floats) -> Floats:
        """The second derivative of the loss in each score."""
        if self.is_linear:
            return np.ones_like(expected)
        return expected * (1 - expected) if self.classifies else expected

    def total_loss(self, encoded: Floats, scores: Floats, weights: Floats) -> float:
        """The negative log likelihood, up to a constant."""
        if self.is_linear:
            return float(weights @ (encoded - scores)[:, 0] ** 2) / 2
        if self.loss == "multiclass":
            top = scores.max(axis=1)
            normaliser = top + np.log(np.exp(scores - top[:, None]).sum(axis=1))
        else:
            with np.errstate(over="ignore"):
                normaliser = np.logaddexp(0, scores[:, 0]) if self.classifies else np.exp(scores[:, 0])
        return float(weights @ (normaliser - (encoded * scores).sum(axis=1)))

    def decode(self, scores: Floats) -> Floats:
        """Numbers, or a probability for each class."""
        if self.classifies:
            chances = self.expected(scores)
            chances = np.column_stack([1 - chances, chances]) if self.loss == "binary" else chances
            return LEAST_PROBABILITY + (1 - chances.shape[1] * LEAST_PROBABILITY) * chances
        values = scores[:, 0]
        if self.is_logarithmic:
            values = np.exp(np.minimum(values, self.ceiling)) - LOG_SHIFT * (self.loss == "log_squared_error")
        return np.maximum(self.centre + self.scale * values, self.floor)


def class_response(n_classes: int) -> Response:
    return Response("binary") if n_classes == 2 else Response("multiclass", n_classes)


def number_response(loss: str, y: Floats, weights: Floats) -> Response:
    if loss not in REGRESSION_LOSSES:
        raise ValueError(f"`loss` must be one of {', '.join(REGRESSION_LOSSES)}, not {loss!r}.")
    mean, floor = float(np.average(y, weights=weights)), 0.0 if y.min() >= 0 else -np.inf
    if not Response(loss).is_logarithmic:
        return Response(loss, 1, mean, float(np.average((y - mean) ** 2, weights=weights)) ** 0.5 or 1.0, floor)
    if floor < 0:
        raise ValueError(f"The {loss} loss needs a target that is never negative.")
    scale = mean or 1.0
    return Response(loss, 1, 0.0, scale, floor, float(np.log(max(y.max() / scale, 1))) + LOG_HEADROOM)
