"""Counting the votes of sorted neighbours, for many values of k at once.

Votes are arrays of channels x ks x queries x targets. A class has a channel each; a regression has two, the sum
of the targets and the sum of the weights.
"""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy import sparse

from outsample.core.arrays import Array, Bools, Floats, Ints
from outsample.models.nearest.search import pick

TIE = 2.0**-40  # squared distances this close, relatively, differ only by rounding: 0.3 - 0.2 and 0.2 - 0.1, say
VOTE_TIE = 1e-9  # the same for sums of inverse distances
MANY_TARGETS = 8


@dataclass(frozen=True, eq=False)
class Rule:
    """How votes are counted. `ks` ascend.

    Without `shares_ties`, the answer sought is that of an estimator which breaks ties in its own way, so answers
    that a tie could change are marked as doubtful.
    """

    ks: Ints
    by_distance: bool
    n_classes: int
    keep_scores: bool
    shares_ties: bool = True

    @property
    def largest(self) -> int:
        return int(self.ks[-1])


@dataclass(frozen=True, eq=False)
class Ballots:
    """What each entry votes for, as channels x entries x targets: all its rows together if `summed`, else each."""

    table: Array
    summed: bool


@dataclass(frozen=True, eq=False)
class Neighbours:
    """Each query's nearest points, nearest first, as queries x depth.

    Attributes
    ----------
    entries : positions in the ballots.
    counts : how many training rows each point stands for. Points with none come last.
    squared : the squared distances, with one more column: a lower bound for the points that are not listed.
    slack : how far the estimator's own rounding may move the gap after each point.
    rough : the queries whose distance weights that rounding may spoil.
    kinds : equal for points whose rows all have the same targets, and -1 where they are mixed. Only needed
        when ties are not shared.
    """

    entries: Ints
    counts: Ints
    squared: Floats
    slack: Floats | None = None
    rough: Bools | None = None
    kinds: Ints | None = None

    def take(self, rows: Ints | slice) -> "Neighbours":
        return replace(self, **{name: part[rows] for name, part in vars(self).items() if part is not None})


def cast_ballots(values: Array, n_classes: int, most_votes: int) -> Array:
    """Each row's ballot, from targets x rows. Class votes use the narrowest type that holds `most_votes`."""
    by_row = np.ascontiguousarray(values.T)
    if not n_classes:
        return np.stack([by_row, np.ones(by_row.shape)])
    marks = by_row == np.arange(n_classes)[:, None, None]
    return marks.astype(np.int16 if most_votes < 2**15 else np.int32)


def inverse_distances(distances: Floats) -> Floats:
    """Weights for neighbours. Those at no distance, if there are any, take all the weight."""
    with np.errstate(divide="ignore"):
        weights = 1 / distances
    touching = np.flatnonzero(distances[:, 0] == 0)
    weights[touching] = distances[touching] == 0
    return weights


def excess_gaps(squared: Floats) -> Floats:
    """How far each distance is from being tied with the next. Not positive for a tie."""
    with np.errstate(invalid="ignore"):
        return squared[:, 1:] - squared[:, :-1] * (1 + TIE)


def plain_votes(near: Neighbours, ballots: Ballots, rule: Rule) -> Array:
    """The votes where each neighbour is one row, and no tie spans a k."""
    if sums_by_product(ballots, rule):
        return _product_votes(near, ballots.table, rule)
    votes = _running_votes(near, rule.largest, ballots.table, None, rule.by_distance)
    return votes if len(rule.ks) == rule.largest else votes.take(rule.ks - 1, axis=1)


def sums_by_product(ballots: Ballots, rule: Rule) -> bool:
    """Whether there are so many targets, and so few ks, that gathering every neighbour's ballots would be a waste."""
    return ballots.table.shape[2] >= MANY_TARGETS and 3 * len(rule.ks) <= rule.largest and not rule.by_distance


def _product_votes(near: Neighbours, table: Array, rule: Rule) -> Array:
    """A sparse matrix, with a row for each k and query, adds up the neighbours since the k before."""
    ks, n_queries, edges = rule.ks, len(near.entries), [0, *rule.ks.tolist()]
    entries = np.concatenate([near.entries[:, start:stop].ravel() for start, stop in pairwise(edges)])
    starts = np.cumulative_sum(np.diff(edges).repeat(n_queries), include_initial=True)
    adding = sparse.csr_array((np.ones(len(entries), table.dtype), entries, starts), (len(starts) - 1, table.shape[1]))
    votes = np.empty((len(table), len(ks), n_queries, table.shape[2]), table.dtype)
    votes[-1] = ks[:, None, None]
    for channel, ballots in zip(votes[:-1], table, strict=False):
        channel[:] = (adding @ ballots).reshape(channel.shape)
        for at in range(1, len(ks)):
            channel[at] += channel[at - 1]
        if rule.n_classes:
            votes[-1] -= channel
    return votes


@dataclass(frozen=True, eq=False)
class Runs:
    """For each query and k, the run of tied neighbours `start:stop` in which the k-th vote falls.

    The run holds `size` rows, of which `needed` would make up k. A query is `settled` when all its runs are seen
    to end.
    """

    start: Ints
    stop: Ints
    size: Ints
    needed: Ints
    settled: Bools


def find_runs(counts: Ints, ends_run: Bools, ks: Ints) -> Runs:
    n_queries, depth = counts.shape
    places = np.arange(depth)
    before = np.zeros((n_queries, depth + 1), dtype=np.intp)
    np.cumsum(counts, axis=1, out=before[:, 1:])
    capped = np.minimum(before, ks[-1])
    capped[:, -1] = ks[-1]
    voter = np.repeat(np.tile(places, n_queries), np.diff(capped).ravel()).reshape(n_queries, -1)[:, ks - 1]
    starts = np.zeros((n_queries, depth), dtype=np.intp)
    np.maximum.accumulate(ends_run[:, :-1] * places[1:], axis=1, out=starts[:, 1:])
    stops = np.minimum.accumulate(np.where(ends_run, places + 1, depth + 1)[:, ::-1], axis=1)[:, ::-1]
    start, stop = pick(starts, voter), pick(stops, voter)
    settled = (stop[:, -1] <= depth) & (before[:, -1] >= ks[-1])
    stop = np.minimum(stop, depth)
    earlier = pick(before, start)
    return Runs(start, stop, pick(before, stop) - earlier, ks - earlier, settled)


def shared_votes(near: Neighbours, runs: Runs, ballots: Ballots, rule: Rule) -> Floats:
    """The votes when a run of ties shares what is left of k: a straight line between the run's two ends.

    They come multiplied by the run's size, which keeps class votes whole and so their ties exact.
    """
    copies = None if ballots.summed else near.counts
    running = _running_votes(near, int(runs.stop.max()), ballots.table, copies, rule.by_distance)
    n_channels, _, n_queries, n_targets = running.shape
    running = running.reshape(n_channels, -1, n_targets)

    def share(ends: Ints, part: Ints) -> Floats:
        votes = running.take(np.maximum(ends.T - 1, 0) * n_queries + np.arange(n_queries), axis=1)
        return votes * np.ascontiguousarray(part.T, dtype=np.float64)[..., None]

    votes = share(runs.start, (runs.size - runs.needed) * (runs.start > 0))
    votes += share(runs.stop, runs.needed)
    return votes


def _running_votes(near: Neighbours, depth: int, table: Array, copies: Ints | None, by_distance: bool) -> Array:
    """The votes of the first 1, 2, ..., `depth` entries."""
    votes = table.take(near.entries[:, :depth].T, axis=1)
    if copies is not None:
        votes *= copies[:, :depth].T.astype(votes.dtype, order="C")[..., None]
    if by_distance:
        votes = votes * np.ascontiguousarray(inverse_distances(np.sqrt(near.squared[:, :depth])).T)[..., None]
    if votes[:, 0].size < 512:
        return np.cumsum(votes, axis=1, out=votes)
    for place in range(1, depth):  # unlike `cumsum`, this uses the processor's vector units
        votes[:, place] += votes[:, place - 1]
    return votes


def decide(votes: Array, rule: Rule) -> tuple[Array, Floats | None]:
    """The predictions and, if they are kept, the probabilities, with the classes last."""
    if not rule.n_classes:
        return votes[0] / votes[1], None
    enough = _winning_vote(votes, rule)
    behind = votes[0] < enough
    winners = behind.astype(np.int16)
    for channel in votes[1:-1]:
        behind &= channel < enough
        winners += behind
    return winners, np.moveaxis(votes / votes.sum(axis=0), 0, -1) if rule.keep_scores else None


def too_close(votes: Array, rule: Rule) -> Bools | None:
    """Where another estimator's rounding would decide between the leading classes; None if it never does."""
    if rule.shares_ties or not (rule.by_distance and rule.n_classes):
        return None
    return (votes >= votes.max(axis=0) * (1 - 4 * VOTE_TIE)).sum(axis=0) > 1


def _winning_vote(votes: Array, rule: Rule) -> Array:
    most = votes.max(axis=0)
    return most * (1 - VOTE_TIE) if rule.by_distance else most
