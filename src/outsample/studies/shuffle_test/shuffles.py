"""Ways to cut the link between features and labels that keep the structure of the labels themselves.

A shuffle is a row of *donors*: row `i` takes the label of row `donors[i]`.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from outsample.core.arrays import Bools, Floats, Ints
from outsample.core.dataset import Dataset
from outsample.core.splits import Complements, Splits
from outsample.metrics.rules import ROUNDING

LIKE_SIZE = 1.5  # the largest ratio of sizes between groups that trade runs of differing labels
ENOUGH_ARRANGEMENTS = 1000
LEAST_FOLD = 5  # shuffling within smaller folds would leave most labels where they are


@dataclass(frozen=True, eq=False)
class Runs:
    """The rows laid out unit after unit. `order` lists them, and `units` gives each row's unit."""

    units: Ints
    order: Ints

    @cached_property
    def sizes(self) -> Ints:
        return np.bincount(self.units)

    @cached_property
    def starts(self) -> Ints:
        return np.cumsum(self.sizes) - self.sizes

    def stretch(self, donors: Ints, turns: Floats) -> Ints:
        """Rows from each unit's donor, spread evenly over the unit and turned by a share of its length."""
        place = (np.argsort(self.order) - self.starts[self.units] + 0.5) / self.sizes[self.units]
        donor = donors[:, self.units]
        return self.order[self.starts[donor] + ((place + turns[:, self.units]) % 1 * self.sizes[donor]).astype(np.intp)]


@dataclass(frozen=True, eq=False)
class Swap:
    """Units trade labels with others in the same pool. Without `runs`, the units are the rows."""

    words: str
    pools: Ints
    runs: Runs | None = None

    @cached_property
    def _log_trades(self) -> float:
        return sum(math.lgamma(size + 1) for size in np.bincount(self.pools).tolist())

    @property
    def _turns(self) -> bool:
        """Whether trades alone are too few, so that each group's run of labels is also rotated."""
        return self.runs is not None and self._log_trades < math.log(ENOUGH_ARRANGEMENTS)

    def draw(self, count: int, fraction: float, rng: np.random.Generator) -> Ints:
        moving = np.ones((count, len(self.pools)), dtype=bool)
        if fraction < 1:
            moving[:, _portion(fraction, len(self.pools)) :] = False
            rng.permuted(moving, axis=1, out=moving)
        donors = self._trade_some(moving, rng) if fraction < 1 else self._trade_all(count, rng)
        if self.runs is None:
            return donors
        return self.runs.stretch(donors, rng.random(donors.shape) * (moving & self._turns))

    def _trade_all(self, count: int, rng: np.random.Generator) -> Ints:
        by_pool = np.argsort(self.pools, kind="stable")
        donors = np.tile(by_pool, (count, 1))
        for pool in np.split(donors, np.cumsum(np.bincount(self.pools))[:-1], axis=1):
            rng.permuted(pool, axis=1, out=pool)
        return donors if self.pools.max() == 0 else donors.take(np.argsort(by_pool), axis=1)

    def _trade_some(self, moving: Bools, rng: np.random.Generator) -> Ints:
        donors = np.tile(np.arange(len(self.pools)), (len(moving), 1))
        for row, mask in zip(donors, moving, strict=True):
            takers, givers = row[mask], rng.permutation(row[mask])
            row[takers[np.argsort(self.pools[takers])]] = givers[np.argsort(self.pools[givers], kind="stable")]
        return donors


@dataclass(frozen=True, eq=False)
class Rotation:
    """The labels slide along time by whole units, and those that fall off one end come back at the other."""

    words: str
    runs: Runs

    def draw(self, count: int, fraction: float, rng: np.random.Generator) -> Ints:
        # Small shifts, and none, are drawn too: leaving them out would raise the rate of false alarms.
        order, edges = self.runs.order, np.append(self.runs.starts, len(self.runs.order))
        span = _portion(fraction, len(edges) - 1)
        donors = np.tile(np.arange(len(order)), (count, 1))
        for row in donors:
            first = rng.integers(len(edges) - span)
            rows = order[edges[first] : edges[first + span]]
            row[rows] = np.roll(rows, edges[first] - edges[first + rng.integers(span)])
        return donors


Shuffler = Swap | Rotation


def make_shuffler(data: Dataset, time: Ints | None, folds: Ints | None) -> Shuffler:
    """The shuffle that suits the rows. `folds`, if given, are pools that plain rows must stay within."""
    if time is not None and not _is_panel(data, time):
        return Rotation("rotated in time", _runs(_in_time_order(data, time), time))
    if data.groups is not None:
        return _group_swap(data, _runs(data.units, time))
    if folds is not None:
        return Swap("shuffled within each fold", folds)
    return Swap("shuffled", np.zeros(len(data), dtype=np.intp))


def stratified_folds(data: Dataset, splits: Splits) -> Ints | None:
    """Each row's fold, when the splits are one round of sizeable folds that share out each class evenly."""
    one_round = isinstance(splits, Complements) and splits.repeats == 1 and splits.is_partition
    if not data.target.n_classes or not one_round or splits.test_sizes.min() < LEAST_FOLD:
        return None
    folds = np.empty(len(data), dtype=np.intp)
    folds[splits.test_rows] = splits.split_of_slot
    counts = np.bincount(data.target.values * len(splits) + folds, minlength=data.target.n_classes * len(splits))
    return folds if np.ptp(counts.reshape(-1, len(splits)), axis=1).max() <= 1 else None


def p_value(loss: float, null_losses: Floats) -> float:
    """A shuffle with no score counts as at least as good, which can only raise p."""
    worse = null_losses > loss + ROUNDING * abs(loss)
    return float((1 + np.count_nonzero(~worse)) / (1 + len(null_losses)))


def _portion(fraction: float, count: int) -> int:
    return min(count, max(2, round(fraction * count)))


def _runs(units: Ints, time: Ints | None) -> Runs:
    return Runs(units, np.argsort(units, kind="stable") if time is None else np.lexsort((time, units)))


def _spans(data: Dataset, time: Ints) -> tuple[Ints, Ints]:
    """Each group's first and last time."""
    runs = _runs(data.units, time)
    return time[runs.order[runs.starts]], time[runs.order[runs.starts + runs.sizes - 1]]


def _is_panel(data: Dataset, time: Ints) -> bool:
    """Whether the groups run side by side through time, rather than one after another."""
    if data.groups is None:
        return False
    first, last = _spans(data, time)
    return bool(np.median(last - first) >= np.ptp(time) / 2)


def _in_time_order(data: Dataset, time: Ints) -> Ints:
    """Units numbered by time: the distinct times, or the groups by when they begin."""
    if data.groups is None:
        return np.unique(time, return_inverse=True)[1]
    return np.argsort(np.argsort(_spans(data, time)[0], kind="stable"))[data.units]


def _group_swap(data: Dataset, runs: Runs) -> Swap:
    words = f"traded between whole {'sets of copies' if data.unit == 'rows' else data.unit}"
    labels = data.target.values
    if (labels == labels[runs.order[runs.starts]][runs.units]).all():
        return Swap(words, np.zeros(data.n_units, dtype=np.intp), runs)
    # A short run stretched over a long group would repeat labels, which are harder to predict than fresh ones.
    floors: list[int] = []
    for size in np.unique(runs.sizes).tolist():
        if not floors or size >= LIKE_SIZE * floors[-1]:
            floors.append(size)
    pools = np.searchsorted(floors, runs.sizes, side="right") - 1
    return Swap(words + " of like size" * (len(floors) > 1), pools, runs)
