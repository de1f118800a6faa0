"""What every split of a sweep uses: the distinct points, their ballots, and their lists of neighbours."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from outsample.core.arrays import Floats, Ints, chunks
from outsample.models.nearest.points import as_matrix, distinct_points
from outsample.models.nearest.poll import find_among
from outsample.models.nearest.search import Search
from outsample.models.nearest.votes import cast_ballots
from outsample.shortcuts.neighbors.request import Request, target_kinds
from outsample.shortcuts.neighbors.scaling import CommonScale
from outsample.shortcuts.neighbors.training import AllButOne, Counted, Training, leaves_one_out
from outsample.shortcuts.protocol import Sweep

MOST_CELLS = 1 << 24  # in a batch's predictions, and in the lists that are kept from batch to batch


class Lists:
    """The points' neighbours among all the points, under the common scale if there is one."""

    def __init__(self, points: Floats, scale: CommonScale | None) -> None:
        self.scale = scale
        self.search = Search(scale.apply(points) if scale else points)
        self._kept: tuple[Ints, Floats] = (np.empty((0, 0), np.intp), np.empty((0, 1)))

    def keep(self, depth: int, n_queries: int) -> bool:
        """List every point's neighbours once, if points are asked about repeatedly and the lists fit."""
        n_points = len(self.search.points)
        if n_points < n_queries and not self.reach(depth) and depth <= MOST_CELLS // n_points:
            self._kept = find_among(self.search, self.search.points, depth)
        return self.reach(depth) > 0

    def reach(self, depth: int) -> int:
        """The depth to use of the kept lists, which may fall a little short of the one asked for; or else zero."""
        kept = self._kept[0].shape[1]
        return min(depth, kept) if kept >= 0.95 * depth else 0

    def of(self, own: Ints | slice, depth: int) -> tuple[Ints, Floats]:
        """The lists of some points, as `find_among` gives them."""
        index, squared = self._kept
        if depth <= index.shape[1]:
            return index[own, :depth], squared[own, : depth + 1]
        return find_among(self.search, self.search.points[own], depth)


class Shared:
    def __init__(self, request: Request, sweep: Sweep) -> None:
        self.request, self.sweep = request, sweep
        X = as_matrix(sweep.X)
        self.points = distinct_points(X)
        self.table = cast_ballots(sweep.target.values, request.rule.n_classes, len(X))
        self._last: dict[range, Training] = {}

        def find_lists() -> Lists:
            trainings = map(self.training, self.batches())
            scale = CommonScale(X, sweep.scaling, sweep.encoding, trainings) if sweep.scaling else None
            return Lists(self.points.matrix, scale)

        self.lists = sweep.memo.recall("lists", find_lists, lambda _: 4 * X.size)

    @cached_property
    def kinds(self) -> Ints:
        return target_kinds(self.sweep.target, self.points)

    def batches(self) -> Iterator[range]:
        splits, rule = self.sweep.splits, self.request.rule
        per_slot = len(rule.ks) * self.table.shape[2] * (rule.n_classes if rule.keep_scores else 1)
        per_split = per_slot * len(splits.test_rows) // len(splits)
        if not leaves_one_out(splits):
            per_split = max(per_split, 4 * (self.table.size if self.points.has_copies else splits.n_rows))
        return (range(part.start, part.stop) for part in chunks(len(splits), per_split, MOST_CELLS))

    def training(self, batch: range) -> Training:
        splits = self.sweep.splits
        if leaves_one_out(splits):
            return AllButOne(self.points, self.table, splits.test_rows[splits.slots(batch)])
        if batch not in self._last:
            self._last = {batch: Counted.of(splits, batch, self.points, self.table)}
        return self._last[batch]
