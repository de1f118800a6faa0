"""Bootstrap intervals, with the quantiles of R's `boot.ci`."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

from outsample.core.arrays import Floats, Ints
from outsample.core.notes import Note

ROUNDING = 8 * float(np.finfo(np.float64).eps)


@dataclass(frozen=True, eq=False)
class LeftOut:
    """`values` is units x components. Each stratum is a sample of its own; `strata` numbers them from 0."""

    values: Floats
    strata: Ints

    @cached_property
    def _sizes(self) -> Floats:
        return np.bincount(self.strata).astype(np.float64)[self.strata, None]

    @cached_property
    def _informative(self) -> Floats:
        """A unit that is a stratum by itself is in every sample, so its value says nothing."""
        return np.where(self._sizes > 1, self.values, 0)

    @cached_property
    def _deviations(self) -> Floats:
        """How far each value lies below the mean of its stratum, or zero where that is rounding error."""
        first = np.unique(self.strata, return_index=True)[1]
        shifted = self._informative - self._informative[first][self.strata]
        sums = np.column_stack([np.bincount(self.strata, column) for column in shifted.T])
        deviations = sums[self.strata] / self._sizes - shifted
        flat = np.abs(deviations).max(axis=0) <= ROUNDING * np.abs(self._informative).max(axis=0)
        return np.where(flat, 0, deviations)

    def bias(self, value: Floats) -> Floats:
        return ((1 - 1 / self._sizes) * (self._informative - value)).sum(axis=0)

    @property
    def se(self) -> Floats:
        return np.sqrt(((1 - 1 / self._sizes) * self._deviations**2).sum(axis=0))

    @property
    def acceleration(self) -> Floats:
        """NaN where the values are undefined or do not vary."""
        influence = (1 - 1 / self._sizes) * self._deviations
        with np.errstate(divide="ignore", invalid="ignore"):
            influence = influence / np.abs(influence).max(axis=0)
            return (influence**3).sum(axis=0) / (6 * (influence**2).sum(axis=0) ** 1.5)


def merged_units(strata: Ints, most: int, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """Deal the units at random into about `most` sets, within strata: each unit's set, and each set's stratum."""
    sizes = np.bincount(strata)
    sets = np.minimum(sizes, np.maximum(2, sizes * most // len(strata)))
    order = np.lexsort((rng.random(len(strata)), strata))
    merged = (np.cumsum(sets) - sets)[strata] + np.argsort(order) % sets[strata]
    return merged, np.repeat(np.arange(len(sizes)), sets)


INTERVALS = {"bca": "BCa", "percentile": "percentile", "basic": "basic", "normal": "normal"}
TIE = 1e-9  # of the replicates' spread

_DEGENERATE = Note(
    "degenerate",
    "Every resample gave the same value, so the bootstrap cannot measure the uncertainty. The interval is that one "
    "value, which does not make it certain.",
)
_NO_BCA = Note("bca_undefined", "The replicates are too lopsided for BCa, so this is the percentile interval.")
_NO_ACCELERATION = Note(
    "no_acceleration",
    "The jackknife values are all equal or undefined, so the interval is corrected for bias but not for skew.",
)
_EXTREME = Note("few_resamples", "An end of the interval is the most extreme replicate. Use more `resamples`.")


@dataclass(frozen=True)
class Ends:
    """An interval, and the method that gave it, which is not the one asked for when that is undefined."""

    low: float
    high: float
    method: str
    notes: tuple[Note, ...] = ()


def bootstrap_ends(
    method: str, value: float, replicates: Floats, level: float, acceleration: Callable[[], float]
) -> Ends:
    """`replicates` are finite. The acceleration is costly, and asked for only when it is needed."""
    ordered, tails = np.sort(replicates), np.array([1 - level, 1 + level]) / 2
    if ordered[-1] - ordered[0] <= ROUNDING * abs(ordered[0]):
        same = value if math.isclose(value, ordered[0], rel_tol=ROUNDING) else float(ordered[0])
        return Ends(same, same, "degenerate", (_DEGENERATE,))
    if method == "normal":
        low, high = 2 * value - ordered.mean() + ordered.std(ddof=1) * ndtri(tails)
        return Ends(float(low), float(high), method)
    if method == "bca":
        return _bca(value, ordered, tails, acceleration)
    ends = _quantile_ends(ordered, tails, method)
    return Ends(2 * value - ends.high, 2 * value - ends.low, method, ends.notes) if method == "basic" else ends


def _bca(value: float, ordered: Floats, tails: Floats, acceleration: Callable[[], float]) -> Ends:
    # Ties count half, or a statistic with few distinct values would seem biased.
    margin = TIE * (ordered[-1] - ordered[0])
    bias = ndtri(np.searchsorted(ordered, [value - margin, value + margin]).mean() / len(ordered))
    if math.isfinite(bias):
        skew, shifted = acceleration(), bias + ndtri(tails)
        stretch = 1 - np.nan_to_num(skew) * shifted
        if (stretch > 0).all():
            method, notes = ("bc", (_NO_ACCELERATION,)) if math.isnan(skew) else ("bca", ())
            return _quantile_ends(ordered, ndtr(bias + shifted / stretch), method, notes)
    return _quantile_ends(ordered, tails, "percentile", (_NO_BCA,))


def _quantile_ends(ordered: Floats, levels: Floats, method: str, notes: tuple[Note, ...] = ()) -> Ends:
    """The (B + 1)·level-th replicate, interpolated on the scale of normal quantiles."""
    count = len(ordered)
    low, high = np.interp(ndtri(levels), ndtri(np.arange(1, count + 1) / (count + 1)), ordered)
    extreme = (count + 1) * min(levels[0], 1 - levels[1]) < 1 - TIE
    return Ends(float(low), float(high), method, notes + (_EXTREME,) * bool(extreme))
