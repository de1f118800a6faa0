"""Many splits that each test most rows and have their own scaler: one product measures a list in all of them.

Each entry of a list becomes one sortable number. From the top, its bits say whether the split lacks the point, the
distance, the point, and how often the split holds it. One sort then ranks a list and carries the rest along.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from outsample.core.arrays import Array, Bools, Floats, Ints, chunks
from outsample.models.nearest.poll import Verdicts
from outsample.models.nearest.votes import TIE, Ballots, Rule
from outsample.shortcuts.neighbors.resamples import Census
from outsample.shortcuts.neighbors.rounding import DOUBLE

CELLS = 1 << 18
ABSENT = np.uint64(1 << 63)  # the sign: such an entry sorts last, and reads as a negative distance


@dataclass(frozen=True, eq=False)
class Measured:
    """Some points' lists in each split.

    `index` is points x depth, and `squared` depth x points x splits. No point that is not listed is nearer than
    `reach` (points x splits). `slack` bounds the real estimator's rounding of a gap that ends at given distances.
    """

    index: Ints
    squared: Floats
    reach: Floats
    slack: Callable[[Floats], Floats]


def take_rescaled_census(
    measure: Callable[[slice], Measured], shape: tuple[int, int], ballots: Ballots, counts: Ints, rule: Rule
) -> Census:
    """Poll every point in every split, leaving unsettled those where a k falls at a tie or beyond the list.

    `shape` is a list's depth and columns, and `counts` is splits x points. The ballots are for one target, and if
    `summed`, for each split's points in turn.
    """
    n_splits, n_points = counts.shape
    count_bits = int(counts.max()).bit_length()
    tags = counts.T.astype(np.uint64, order="C")
    tags |= (tags == 0) * ABSENT | (np.arange(n_points, dtype=np.uint64) << count_bits)[:, None]
    tally = _Tally(ballots, rule, n_points, count_bits, count_bits + n_points.bit_length())
    verdicts = Verdicts.blank(rule, n_splits, n_points)
    settled = np.empty((n_splits, n_points), dtype=bool)
    for part in chunks(n_points, shape[0] * max(n_splits, shape[1] // 4), CELLS):
        lists = measure(part)
        keys = lists.squared.view(np.uint64)
        keys &= ABSENT - np.uint64(1 << tally.tag_bits)
        keys |= tags.take(lists.index.T, axis=0)
        keys.sort(axis=0)
        with np.errstate(all="ignore"):  # an unsettled point may have no votes
            votes, clear = tally.count(keys, lists)
            verdicts.record(np.arange(part.start, part.stop), votes, rule)
        settled[:, part] = clear.T
    return Census(verdicts, settled)


@dataclass(frozen=True, eq=False)
class _Tally:
    ballots: Ballots
    rule: Rule
    n_points: int
    count_bits: int
    tag_bits: int

    def count(self, keys: Array, lists: Measured) -> tuple[Floats, Bools]:
        """The votes (channels x ks x points x splits) of sorted lists, and which of them are beyond doubt."""
        ks, shape = self.rule.ks, keys.shape[1:]
        keys = keys.reshape(len(keys), -1)
        counts, through = self._counts(keys)
        at = _places(through, ks) * keys.shape[1] + np.arange(keys.shape[1])
        size, rows = counts.take(at), through.take(at)
        clear = self._is_clear(keys, at, lists).reshape(shape) & (rows[-1] >= ks[-1]).reshape(shape)
        entries = (keys[: len(counts)].view(np.int64) & (1 << self.tag_bits) - 1) >> self.count_bits
        if self.ballots.summed:
            entries += np.tile(self.n_points * np.arange(shape[1]), shape[0])
        # The last point's rows share what is left of k. Multiplying by their number keeps class votes whole.
        size, spare, total = size.astype(np.float64), rows - ks[:, None], ks[:, None] * size
        votes = np.empty((len(self.ballots.table), *at.shape))
        for channel, table in zip(votes[:-1], self.ballots.table[..., 0], strict=False):
            cast = table.take(entries)
            if not self.ballots.summed:
                cast *= counts
            last = cast.take(at)
            for place in range(1, len(cast)):
                cast[place] += cast[place - 1]
            earlier = np.where(at < keys.shape[1], 0, cast.take(at - keys.shape[1]))
            channel[:] = earlier * size + last * (size - spare)
        votes[-1] = total - votes[:-1].sum(axis=0) if self.rule.n_classes else total
        return votes.reshape(*votes.shape[:2], *shape), clear

    def _counts(self, keys: Array) -> tuple[Ints, Ints]:
        """The rows at each place and up to it, as far down as any list needs to go."""
        narrow = np.int16 if len(keys) << self.count_bits < 2**15 else np.int64
        counts: Ints = keys[: self.rule.largest].astype(narrow)
        counts &= (1 << self.count_bits) - 1
        through = counts.copy()
        for place in range(1, len(counts)):
            through[place] += through[place - 1]
        needed = np.searchsorted(through.min(axis=1), self.rule.largest) + 1
        return counts[:needed], through[:needed]

    def _is_clear(self, keys: Array, at: Ints, lists: Measured) -> Bools:
        """Whether the point in which each k falls is apart from the one before and the one after."""
        squared, step = keys.view(np.float64), keys.shape[1]
        own, reach = squared.take(at), lists.reach.ravel()
        after = np.where(at + step < keys.size, squared.take(at + step, mode="clip"), -1)
        slack = lists.slack(np.abs(after[-1]).reshape(lists.reach.shape)).ravel()
        margin = own * (TIE + DOUBLE * 2 ** (self.tag_bits + 2)) + slack + 1e-300
        before = (own - squared.take(at - step) > margin) | (at < step)
        return np.asarray((before & (np.minimum(after, reach) - own > margin)).all(axis=0))


def _places(through: Ints, ks: Ints) -> Ints:
    """For each k and list, the place at which the rows first number k; the last, if they never do."""
    through = through[:-1]
    firsts, lasts = (np.searchsorted(ends, ks).tolist() for ends in (through.max(axis=1), through.min(axis=1)))
    spans = zip(ks.tolist(), firsts, lasts, strict=True)
    further = [(through[first:last] < k).sum(axis=0, dtype=through.dtype) for k, first, last in spans]
    return np.array(further) + np.array(firsts)[:, None]
