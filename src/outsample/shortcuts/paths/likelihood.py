"""The logistic loss of several training sets at once.

Coefficients are shaped sets x candidates x outputs x columns. Two classes have one output.
"""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations_with_replacement

import numpy as np
from scipy.special import softmax

from outsample.core.arrays import Floats, chunks

CACHE_CELLS = 1 << 16  # so many decision values stay in the cache through all the passes over them


@dataclass(frozen=True, eq=False)
class Likelihood:
    """Training sets, padded to one length with rows of no weight.

    Attributes
    ----------
    X : sets x columns x rows. The intercept is a column. Sets that differ only in their targets share one table,
        by broadcasting.
    weights : sets x 1 x rows. Each set's weights add up to one.
    observed : sets x outputs x rows. One where the row is of the output's class.
    """

    X: Floats
    weights: Floats
    observed: Floats
    _parts: dict[tuple[int, int], "Likelihood"] = field(default_factory=dict, init=False, repr=False)

    @property
    def shape(self) -> tuple[int, int, int]:
        """Sets, outputs and columns."""
        return len(self.X), self.observed.shape[1], self.X.shape[1]

    @property
    def is_binary(self) -> bool:
        return self.observed.shape[1] == 1

    @cached_property
    def _observed_sums(self) -> Floats:
        return _product(self.observed * self.weights, self.X.mT)[:, None]

    @cached_property
    def _column_means(self) -> Floats:
        return _product(self.weights, self.X.mT)[:, None]

    def loss_and_gradient(self, coefs: Floats) -> tuple[Floats, Floats]:
        """The mean loss of each set and candidate, and its gradient."""
        parts = list(chunks(len(coefs), coefs[0, ..., 0].size * self.X.shape[2], CACHE_CELLS))
        if len(parts) == 1:
            return self._loss_and_gradient(coefs)
        losses, gradients = zip(*(self._of(part)._loss_and_gradient(coefs[part]) for part in parts), strict=True)
        return np.concatenate(losses), np.concatenate(gradients)

    def _of(self, sets: slice) -> "Likelihood":
        if (sets.start, sets.stop) not in self._parts:
            self._parts[sets.start, sets.stop] = Likelihood(self.X[sets], self.weights[sets], self.observed[sets])
        return self._parts[sets.start, sets.stop]

    def _loss_and_gradient(self, coefs: Floats) -> tuple[Floats, Floats]:
        normaliser, expected = self._binary_terms(coefs) if self.is_binary else self._multinomial_terms(coefs)
        sums = _product(expected.reshape(len(coefs), -1, self.X.shape[2]), self.X.mT)
        loss = normaliser - np.vecdot(coefs, self._observed_sums).sum(axis=2)
        return loss, sums.reshape(coefs.shape) - self._observed_sums

    def _binary_terms(self, coefs: Floats) -> tuple[Floats, Floats]:
        """The mean log normaliser and the weighted probabilities, in as few passes over the rows as can be."""
        odds = decide(-coefs, self.X)[:, :, 0]
        with np.errstate(over="ignore", invalid="ignore"):
            np.exp(odds, out=odds)
            odds += 1
            expected = self.weights / odds
            normaliser = np.log(odds, out=odds) @ self.weights.mT
        if not np.isfinite(normaliser).all():
            normaliser = np.logaddexp(0, decide(-coefs, self.X)[:, :, 0]) @ self.weights.mT
        return (normaliser + np.vecdot(coefs, self._column_means))[..., 0], expected

    def _multinomial_terms(self, coefs: Floats) -> tuple[Floats, Floats]:
        odds = decide(coefs, self.X)
        largest = odds.max(axis=2)
        odds -= largest[:, :, None]
        total = np.exp(odds, out=odds).sum(axis=2)
        odds *= (self.weights / total)[:, :, None]
        return np.vecdot(np.log(total) + largest, self.weights), odds

    def gradient(self, fitted: Floats) -> Floats:
        """The gradient for one candidate, from its `fitted` probabilities, shaped like `observed`."""
        residuals = fitted - self.observed
        residuals *= self.weights
        return _product(residuals, self.X.mT)

    def hessian(self, fitted: Floats) -> Floats:
        """The second derivatives for one candidate, over its flattened coefficients."""
        sets, outputs, columns = self.shape
        if is_shared(self.X) and (fitted == fitted[0]).all() and (self.weights == self.weights[0]).all():
            return self._of(slice(0, 1)).hessian(fitted[:1]).repeat(sets, axis=0)
        blocks = np.empty((sets, outputs, columns, outputs, columns))
        for one, other in combinations_with_replacement(range(outputs), 2):
            second = 1 - fitted[:, [one]] if one == other else fitted[:, [other]]
            rooted = self.X * np.sqrt(self.weights * fitted[:, [one]] * second)
            block = rooted @ rooted.mT
            blocks[:, one, :, other] = blocks[:, other, :, one] = block if one == other else -block
        return blocks.reshape(sets, outputs * columns, -1)


def decide(coefs: Floats, X: Floats) -> Floats:
    """Decision values, with the rows of `X` in place of the coefficients' columns."""
    return _product(coefs.reshape(len(coefs), -1, coefs.shape[-1]), X).reshape(*coefs.shape[:-1], -1)


def is_shared(tables: Floats) -> bool:
    return len(tables) > 1 and tables.strides[0] == 0


def _product(left: Floats, tables: Floats) -> Floats:
    if is_shared(tables):  # one large product is far quicker than many small ones
        return (left.reshape(-1, left.shape[-1]) @ tables[0]).reshape(*left.shape[:-1], -1)
    return left @ tables


def centred(decisions: Floats) -> Floats:
    """Adding the same to every class's decision value changes no probability."""
    return decisions if decisions.shape[-2] == 1 else decisions - decisions.mean(axis=-2, keepdims=True)


def probabilities(decisions: Floats) -> Floats:
    """The probability of each output, from decision values shaped ... x outputs x rows."""
    if decisions.shape[-2] > 1:
        return softmax(decisions, axis=-2)
    odds = np.negative(decisions)  # unlike SciPy's `expit`, these use the processor's vector units
    with np.errstate(over="ignore"):
        np.exp(odds, out=odds)
    odds += 1
    return np.divide(1, odds, out=odds)
