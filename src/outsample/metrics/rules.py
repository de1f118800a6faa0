"""Choosing a candidate from scores."""

from dataclasses import dataclass

import numpy as np

from outsample.core.arrays import Floats, Ints

RULES = ("best", "one-se", "overlap")
ROUNDING = 1e-11  # relative; scores that differ by less are equal, whichever route computed them


@dataclass(frozen=True, eq=False)
class Rule:
    """A rule, with each candidate's rank from simplest and its standard error (not needed by "best").

    `allowances` are taken off the losses, so that a simple candidate wins when it is about as good.
    """

    name: str
    ranks: Ints
    se: Floats | None = None
    allowances: Floats | None = None

    def choose(self, losses: Floats) -> Ints:
        """The chosen position along the last axis, where smaller is better and NaN cannot win."""
        losses = np.where(np.isnan(losses), np.inf, losses if self.allowances is None else losses - self.allowances)
        least = losses.min(axis=-1, keepdims=True)
        best = self._simplest(losses <= least + ROUNDING * np.abs(least))
        if self.name == "best" or self.se is None:
            return best
        se = np.nan_to_num(self.se)
        reach = least + se[best][..., None] + (se if self.name == "overlap" else 0)
        return self._simplest(losses <= reach + ROUNDING * np.abs(reach))

    def _simplest(self, eligible: np.ndarray) -> Ints:
        return np.where(eligible, self.ranks, self.ranks.max() + 1).argmin(axis=-1)
