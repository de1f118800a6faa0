"""All splits from one deeper search over all the rows, filtered by who trains in each split."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from outsample.core.arrays import Bools, Floats, Ints
from outsample.core.outputs import Outputs
from outsample.core.splits import Complements, Splits
from outsample.core.step import Step
from outsample.models.nearest.points import squared_norms
from outsample.models.nearest.poll import Poll, Verdicts
from outsample.models.nearest.search import pick
from outsample.models.nearest.votes import Neighbours
from outsample.shortcuts.neighbors.fold import poll_fold
from outsample.shortcuts.neighbors.request import make_request
from outsample.shortcuts.neighbors.resamples import Census, take_census
from outsample.shortcuts.neighbors.rescaled import Measured, take_rescaled_census
from outsample.shortcuts.neighbors.rounding import Rounding, of_products, of_scaling
from outsample.shortcuts.neighbors.scaling import Scalers
from outsample.shortcuts.neighbors.shared import Shared
from outsample.shortcuts.neighbors.training import Counted, Training
from outsample.shortcuts.protocol import Declined, Sweep, runs


def sweep_splits(steps: Sequence[Step], sweep: Sweep) -> Iterator[tuple[range, Outputs]]:
    shared = Shared(make_request(steps, sweep.target, sweep.wanted, _most_training_rows(sweep.splits)), sweep)
    for splits in shared.batches():
        batch = _Batch(shared, splits)
        verdicts, served = batch.poll()
        for run in runs(served):
            slots = slice(batch.offsets[run.start], batch.offsets[run.stop])
            yield splits[run.start : run.stop], shared.request.outputs(verdicts, slots)


def _most_training_rows(splits: Splits) -> int:
    return splits.n_rows - int(splits.test_sizes.min()) if isinstance(splits, Complements) else splits.n_rows


@dataclass(frozen=True, eq=False)
class _Batch:
    """Consecutive splits, whose slots are the queries. Both are counted from the start of the batch."""

    shared: Shared
    splits: range

    def poll(self) -> tuple[Verdicts, Bools]:
        """The verdicts on the slots, and which of the splits they serve."""
        shared, rule = self.shared, self.shared.request.rule
        verdicts = Verdicts.blank(rule, shared.table.shape[2], len(self.rows))
        poll = Poll(self._find, len(shared.points), self.training.ballots, rule, verdicts)
        depths = self._depths()
        served = self._is_worthwhile(depths) & (self.training.sizes >= rule.largest)
        if self.scalers:
            served &= self.scalers.trusted
        left: list[Ints] = [np.flatnonzero(self._is_irregular)]
        for deepest, chosen in _by_depth(depths, served):
            kept = shared.lists.keep(deepest, len(shared.sweep.splits.test_rows))
            depth = shared.lists.reach(deepest) or deepest
            if kept and isinstance(self.training, Counted) and self._suits_census(chosen):
                slots = self._use_census(self.training, chosen, depth, verdicts)
            else:
                slots = np.flatnonzero(np.repeat(chosen, self.test_sizes))
                slots = slots if kept else slots[shared.lists.search.visiting_order(shared.sweep.X[self.rows[slots]])]
            left.append(poll.run(slots[~self._is_irregular[slots]], depth, self._budget(chosen)))
        self._search_again(np.concatenate([*left, np.flatnonzero(verdicts.doubtful.any(axis=0))]), verdicts, served)
        return verdicts, served

    def _search_again(self, slots: Ints, verdicts: Verdicts, served: Bools) -> None:
        """Decide what the lists could not, by the splits' own transformers and searches, or give up those splits."""
        request, slots = self.shared.request, np.unique(slots)
        edges = np.searchsorted(slots, self.offsets)
        for split in np.flatnonzero(served & (np.diff(edges) > 0)).tolist():
            own, served[split] = slots[edges[split] : edges[split + 1]], False
            # scikit-learn's ties may fall otherwise when it is asked about a part of the rows.
            if request.rule.shares_ties:
                with suppress(Declined):
                    found = poll_fold(request, self.shared.sweep.real_fold(self.splits[split], self.rows[own]))
                    verdicts.values[:, :, own], served[split] = found.values, True
                    if verdicts.scores is not None:
                        verdicts.scores[:, :, own] = found.scores

    def _budget(self, chosen: Bools) -> float:
        """The entries of deeper lists that cost as much as searching the chosen splits again."""
        if not self.scalers:
            return np.inf
        sizes = self.training.sizes[chosen]
        queries = 500 if self.shared.request.rule.shares_ties else self.test_sizes[chosen]
        return float(np.sum(2e4 + 0.01 * sizes * queries))

    @cached_property
    def _is_irregular(self) -> Bools:
        """The slots with a level, or a blank, that has no column of its own in their split."""
        sweep, irregular = self.shared.sweep, np.zeros(len(self.rows), dtype=bool)
        if sweep.encoding:
            own = sweep.encoding.own[self.splits.start : self.splits.stop]
            for split in np.flatnonzero(~own.all(axis=1)).tolist():
                slots = slice(*self.offsets[split : split + 2])
                irregular[slots] = sweep.X[np.ix_(self.rows[slots], sweep.encoding.indicators[~own[split]])].any(axis=1)
        return irregular

    @cached_property
    def offsets(self) -> Ints:
        offsets = self.shared.sweep.splits.offsets[self.splits.start : self.splits.stop + 1]
        return offsets - offsets[0]

    @cached_property
    def rows(self) -> Ints:
        splits = self.shared.sweep.splits
        return splits.test_rows[splits.slots(self.splits)]

    @cached_property
    def test_sizes(self) -> Ints:
        return np.diff(self.offsets)

    @cached_property
    def training(self) -> Training:
        return self.shared.training(self.splits)

    @cached_property
    def scalers(self) -> Scalers | None:
        scale = self.shared.lists.scale
        return scale.scalers(self.training) if scale else None

    def _split_of(self, slots: Ints) -> Ints:
        return np.searchsorted(self.offsets, slots, side="right") - 1

    def _find(self, slots: Ints, depth: int) -> Neighbours:
        shared = self.shared
        own, split = shared.points.of_row[self.rows[slots]], self._split_of(slots)
        index, squared = shared.lists.of(own, depth)
        listed, reach = squared[:, :-1], squared[:, -1:]
        if self.scalers:
            listed = self.scalers.distances(shared.points.matrix, own, index, split)
            reach = reach * self.scalers.shrinkage[split, None]
        entries, counts = self.training.look_up(split, index)
        listed = np.where(counts, listed, np.inf)
        order = np.argsort(listed, axis=1) if self.scalers else np.argsort(counts == 0, axis=1, kind="stable")
        # Points beyond the reach of the list look tied with the unlisted ones, so they settle nothing.
        squared = np.concatenate([np.minimum(pick(listed, order), reach), reach], axis=1)
        kinds = None if shared.request.rule.shares_ties else shared.kinds.take(pick(index, order))
        return self._blur(Neighbours(pick(entries, order), pick(counts, order), squared, kinds=kinds), own, split)

    def _blur(self, near: Neighbours, own: Ints, split: Ints) -> Neighbours:
        """Allow for the rounding of the real scaler and estimator."""
        if not (self.scalers or self._uses_products):
            return near
        queries = self.shared.points.matrix[own]
        return self._rounding(self.scalers.norms(queries, split) if self.scalers else squared_norms(queries)).blur(near)

    def _rounding(self, norms: Floats) -> Rounding:
        X, rule = self.shared.sweep.X, self.shared.request.rule
        rounding = of_scaling(norms, float(np.finfo(X.dtype).eps)) if self.scalers else Rounding()
        return rounding + of_products(norms, X, rule.by_distance) if self._uses_products else rounding

    @cached_property
    def _uses_products(self) -> bool:
        request = self.shared.request
        return request.uses_products(self.shared.sweep.X, int(self.training.sizes.min()), request.rule.largest)

    def _depths(self) -> Ints:
        """How deep to look first in each split. The poll looks deeper for the few rows that need it."""
        depths = self.training.depths(self.shared.request.rule.largest)
        if self.scalers:
            depths = (depths * self.scalers.growth).astype(np.intp) + 3
        return np.minimum(depths, len(self.shared.points))

    def _is_worthwhile(self, depths: Ints) -> Bools:
        """Whether filtering a long list beats searching the split's own rows. The costs are rough nanoseconds."""
        own_search = 0.6 * self.training.sizes + 100 * self.shared.request.rule.largest + 500
        return 25 * depths < own_search + 5e5 / np.maximum(self.test_sizes, 1)

    def _suits_census(self, chosen: Bools) -> bool:
        sizes, shared = self.test_sizes[chosen], self.shared
        dense = len(sizes) >= 4 and 4 * sizes.mean() >= shared.sweep.splits.n_rows
        return dense and shared.table.shape[2] == 1 and not (self.scalers and shared.request.rule.by_distance)

    def _use_census(self, training: Counted, chosen: Bools, depth: int, verdicts: Verdicts) -> Ints:
        """Decide the chosen splits' slots all at once, and return those that are still to be decided."""
        points = self.shared.points
        census = (self._rescaled_census if self.scalers else self._plain_census)(training, chosen, depth)
        slots = (slice(*self.offsets[split : split + 2]) for split in np.flatnonzero(chosen))
        pending = [
            census.copy_to(verdicts, own, at, points.of_row.take(self.rows[own])) for at, own in enumerate(slots)
        ]
        return np.concatenate(pending)

    def _plain_census(self, training: Counted, chosen: Bools, depth: int) -> Census:
        shared, points = self.shared, self.shared.points
        every = np.arange(len(points))
        index, squared = shared.lists.of(every, depth)
        near = self._blur(Neighbours(index, np.ones_like(index), squared, kinds=shared.kinds[index]), every, every)
        table = shared.table[:, points.order[points.starts]]
        return take_census(near, table, training.point_counts[chosen], shared.request.rule)

    def _rescaled_census(self, training: Counted, chosen: Bools, depth: int) -> Census:
        shared, ballots, rule = self.shared, training.ballots, self.shared.request.rule
        if ballots.summed:
            table = ballots.table.reshape(len(ballots.table), len(chosen), -1, 1)[:, chosen]
            ballots = replace(ballots, table=table.reshape(len(table), -1, 1))
        measure, counts = partial(self._measure, chosen, depth), training.point_counts[chosen]
        census = take_rescaled_census(measure, (depth, shared.sweep.X.shape[1]), ballots, counts, rule)
        if not rule.shares_ties:
            census.settled[:, (shared.kinds[shared.lists.of(slice(None), depth)[0]] < 0).any(axis=1)] = False
        return census

    def _measure(self, chosen: Bools, depth: int, own: slice) -> Measured:
        assert self.scalers
        points, (index, squared) = self.shared.points.matrix, self.shared.lists.of(own, depth)
        rounding = self._rounding(self.scalers.largest_norms(points[own], chosen))
        reach = squared[:, -1:] * self.scalers.shrinkage[chosen]
        return Measured(index, self.scalers.in_each(points, own, index, chosen), reach, rounding.errors)


def _by_depth(depths: Ints, served: Bools) -> Iterator[tuple[int, Bools]]:
    """The served splits in sets that need lists of much the same depth, the deepest first."""
    left = served.copy()
    while left.any():
        deepest = int(depths[left].max())
        chosen = left & (3 * depths > 2 * deepest)
        yield deepest, chosen
        left &= ~chosen
