"""Polling each query's neighbours, and searching deeper for the queries that a short list does not settle."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from outsample.core.arrays import Array, Bools, Floats, Ints, chunks
from outsample.models.nearest import votes as counting
from outsample.models.nearest.points import Matrix
from outsample.models.nearest.search import Search, pick
from outsample.models.nearest.votes import Ballots, Neighbours, Rule, Runs

CELLS = 1 << 16
DEEPER = 3

Finder = Callable[[Ints, int], Neighbours]
"""Lists the neighbours of some of the queries, to a depth."""


@dataclass(frozen=True, eq=False)
class Verdicts:
    """`values` are ks x targets x queries, `scores` add the classes, and `doubtful` is ks x queries."""

    values: Array
    scores: Floats | None
    doubtful: Bools

    @classmethod
    def blank(cls, rule: Rule, n_targets: int, n_queries: int) -> "Verdicts":
        shape = (len(rule.ks), n_targets, n_queries)
        scores = np.empty((*shape, rule.n_classes)) if rule.keep_scores else None
        values = np.empty(shape, np.int16 if rule.n_classes else np.float64)
        return cls(values, scores, np.zeros((len(rule.ks), n_queries), dtype=bool))

    def record(self, queries: Ints, votes: Array, rule: Rule) -> None:
        """Decide some queries from their votes."""
        where = slice(queries[0], queries[-1] + 1) if (np.diff(queries) == 1).all() else queries
        values, scores = counting.decide(votes, rule)
        self.values[:, :, where] = values.swapaxes(1, 2)
        if self.scores is not None and scores is not None:
            self.scores[:, :, where] = scores.swapaxes(1, 2)
        close = counting.too_close(votes, rule)
        self.doubtful[:, where] = False if close is None else close.any(axis=-1)


@dataclass(frozen=True, eq=False)
class Poll:
    """Fills in `verdicts` from the neighbours that `find` lists among `n_points`."""

    find: Finder
    n_points: int
    ballots: Ballots
    rule: Rule
    verdicts: Verdicts

    def run(self, queries: Ints, depth: int, budget: float = np.inf) -> Ints:
        """Decide the queries, and return those whose deeper lists would hold more than `budget` entries."""
        while len(queries):
            depth = min(depth, self.n_points)
            queries = np.concatenate(list(self._round(queries, depth)))
            if depth == self.n_points:
                return queries[:0]
            depth *= DEEPER
            if len(queries) * min(depth, self.n_points) > budget:
                break
        return queries

    def _round(self, queries: Ints, depth: int) -> Iterator[Ints]:
        """Yield the queries that need a deeper list. Once most of them do, the rest are not tried at this depth."""
        for part in chunks(len(queries), depth, CELLS):
            unsettled = self._settle(queries[part], depth)
            yield unsettled
            if depth < self.n_points and 2 * len(unsettled) > max(part.stop - part.start, 16):
                yield queries[part.stop :]
                return

    def _settle(self, queries: Ints, depth: int) -> Ints:
        """Decide the queries, and return those that need a deeper list."""
        near, rule = self.find(queries, depth), self.rule
        gaps = counting.excess_gaps(near.squared)
        clear = gaps > (0 if near.slack is None else near.slack)
        tangled = np.flatnonzero(~_is_plain(near.counts, clear, rule))
        if 4 * len(tangled) > 3 * len(queries):
            tangled = np.arange(len(queries))
        else:
            many = counting.sums_by_product(self.ballots, rule)
            for part in self._parts(len(queries), len(rule.ks) if many else rule.largest):
                with np.errstate(invalid="ignore"):  # the tangled rows are counted again
                    self.verdicts.record(queries[part], counting.plain_votes(near.take(part), self.ballots, rule), rule)
        parts = (tangled[part] for part in self._parts(len(tangled), depth))
        unsettled = [at[~self._untangle(queries[at], near.take(at), gaps[at], clear[at])] for at in parts]
        if rule.by_distance and near.rough is not None:
            self.verdicts.doubtful[:, queries[near.rough]] = True
        return queries[np.concatenate([tangled[:0], *unsettled])]

    def _parts(self, n_queries: int, tallies_each: int) -> Iterator[slice]:
        """Few enough queries at a time for their votes, for all targets, to stay in the cache."""
        n_channels, _, n_targets = self.ballots.table.shape
        width = max(1, self.ballots.table.itemsize * n_channels * n_targets // 32)
        return chunks(n_queries, tallies_each * width, CELLS)

    def _untangle(self, queries: Ints, near: Neighbours, gaps: Floats, clear: Bools) -> Bools:
        rule = self.rule
        runs = counting.find_runs(near.counts, clear, rule.ks)
        with np.errstate(invalid="ignore", divide="ignore"):  # an unsettled query may have no votes yet
            self.verdicts.record(queries, counting.shared_votes(near, runs, self.ballots, rule), rule)
        if near.kinds is not None:
            self.verdicts.doubtful[:, queries] |= _matters(_is_mixed(near.kinds, clear), runs).T
        elif near.slack is not None:
            unsure = np.abs(gaps) <= near.slack  # the estimator's rounding decides whether these are ties
            self.verdicts.doubtful[:, queries] |= _matters(unsure, runs).T
        return runs.settled


def find_among(search: Search, queries: Matrix, depth: int) -> tuple[Ints, Floats]:
    """The nearest points, and their squared distances followed by a lower bound for all the others."""
    if depth < search.points.shape[0]:
        index, squared = search.nearest(queries, depth + 1)
        return index[:, :depth], squared
    index, squared = search.nearest(queries, depth)
    return index, np.column_stack([squared, np.full(len(index), np.inf)])


def _is_plain(counts: Ints, clear: Bools, rule: Rule) -> Bools:
    if counts.shape[1] < rule.largest:
        return np.zeros(len(counts), dtype=bool)
    return (counts[:, : rule.largest] == 1).all(axis=1) & clear[:, rule.ks - 1].all(axis=1)


def _is_mixed(kinds: Ints, clear: Bools) -> Bools:
    """Whether each entry's rows differ in their targets from each other, or from the entry tied after it."""
    mixed = kinds < 0
    mixed[:, :-1] |= (kinds[:, :-1] != kinds[:, 1:]) & ~clear[:, :-1]
    return mixed


def _matters(marked: Bools, runs: Runs) -> Bools:
    """Whether each k cuts through a run that has a marked entry."""
    before = np.zeros((len(marked), marked.shape[1] + 1), dtype=np.intp)
    np.cumsum(marked, axis=1, out=before[:, 1:])
    return (runs.needed < runs.size) & (pick(before, runs.stop) > pick(before, runs.start))
