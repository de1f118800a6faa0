"""The best least-squares subset of each size, by branch and bound.

A *term* is one or more columns that enter together. A node of the search holds some terms for certain and leaves
the others *free*; it stands for every subset in between. Dropping a term never lowers the residual sum of squares
(RSS), so a node whose own RSS is no better than the best subsets known needs no visit. Free terms are sorted by what
dropping them costs, which makes the largest branches the easiest to rule out (Gatu and Kontoghiorghes, 2006).

Nodes with the same number of free columns have arrays of one shape, so they are worked through in batches.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from outsample.core.arrays import CHUNK_CELLS, Bools, Floats, Ints

# Collinear columns have no inverse. Raising eigenvalues to this floor changes no RSS by more than about as much.
EIGENVALUE_FLOOR = 1e-9
TIE = 1e-10
FEW_NODES = 50
BATCH_CELLS = CHUNK_CELLS // 16


class _Nodes(NamedTuple):
    """Along the first axis: the fit on all of each node's terms, seen through its free columns."""

    inverse: Floats  # the free columns' block of the inverse Gram matrix
    coefficients: Floats
    terms: Ints  # the term of each free column
    rss: Floats
    members: Ints  # a bit for each term, free or held


@dataclass(frozen=True, eq=False)
class Subsets:
    """`terms[k - 1]` lists the best subset of k terms."""

    terms: list[Ints]
    collinear: bool


def search_subsets(triangle: Floats, terms: Ints) -> Subsets:
    """`triangle` is the R factor of the centred columns with the target last, and `terms` each column's term.

    There are at most 62 terms, numbered from 0, and no column is zero.
    """
    scaled = triangle / np.maximum(np.linalg.norm(triangle, axis=0), np.finfo(np.float64).tiny)
    root, collinear = _root(scaled, terms)
    search = _Search(root, wide=len(terms) > terms.max() + 1)
    search.run()
    bits = np.arange(terms.max() + 1)
    return Subsets([np.flatnonzero(members >> bits & 1) for members in search.members[1:]], collinear)


def _root(scaled: Floats, terms: Ints) -> tuple[_Nodes, bool]:
    left, singular, right = np.linalg.svd(scaled[:-1, :-1])
    along, floored = left.T @ scaled[:-1, -1], np.maximum(singular**2, EIGENVALUE_FLOOR)
    rss = scaled[-1, -1] ** 2 + along**2 @ (1 - singular**2 / floored)
    inverse, coefficients = (right.T / floored) @ right, right.T @ (along * singular / floored)
    everything = np.array([2 ** (int(terms.max()) + 1) - 1])
    root = _Nodes(inverse[None], coefficients[None], terms[None].astype(np.int64), np.array([rss]), everything)
    return root, bool(singular[-1] ** 2 < EIGENVALUE_FLOOR)


class _Search:
    """The nodes still to visit, by their number of free columns, and the best subset so far of each size."""

    def __init__(self, root: _Nodes, wide: bool) -> None:
        self.wide = wide
        count = int(np.bitwise_count(root.members[0]))
        self.rss = np.append(np.full(count, np.inf), root.rss)
        self.members = np.append(np.zeros(count, dtype=np.int64), root.members)
        self.waiting: defaultdict[int, list[_Nodes]] = defaultdict(list)
        self.cells: Counter[int] = Counter()
        self._put(root)

    def run(self) -> None:
        while self.cells:
            # Taking the widest makes the batches large; taking any that are full first keeps the backlog small.
            full = (width for width, cells in self.cells.items() if cells >= BATCH_CELLS)
            for children in self._visit(self._take(min(full, default=max(self.cells)))):
                self._put(children)

    def _put(self, nodes: _Nodes) -> None:
        self.waiting[nodes.terms.shape[1]].append(nodes)
        self.cells[nodes.terms.shape[1]] += nodes.inverse.size

    def _take(self, width: int) -> _Nodes:
        del self.cells[width]
        return _Nodes(*map(np.concatenate, zip(*self.waiting.pop(width), strict=True)))

    def _visit(self, nodes: _Nodes) -> Iterator[_Nodes]:
        """Child j drops the j-th cheapest term, leaves the cheaper ones free and holds the dearer ones."""
        nodes, costs = self._sorted(nodes)
        ends = np.ones(costs.shape, dtype=bool)
        np.not_equal(nodes.terms[:, :-1], nodes.terms[:, 1:], out=ends[:, :-1])
        # A child's smallest subset drops all the terms up to its own, and those are all scored here.
        smallest = nodes.members[:, None] - np.cumsum(ends << nodes.terms, axis=1)
        sizes = np.bitwise_count(smallest).astype(np.intp)
        rss = nodes.rss[:, None] + np.cumsum(_squared_gains(nodes.inverse, nodes.coefficients), axis=1)
        self._record(np.where(ends, rss, np.inf).ravel(), sizes.ravel(), smallest.ravel())
        bounds = nodes.rss[:, None] + costs
        to_beat = np.maximum.accumulate(self.rss[::-1])[::-1] * (1 - TIE) - TIE**2
        promising = ends & (bounds < to_beat[np.minimum(sizes + 1, len(to_beat) - 1)])
        if not self.wide and len(costs) > FEW_NODES:
            promising &= _may_improve(nodes, costs, to_beat)
        for start, stop, parents in self._branches(nodes.terms, promising):
            yield _drop(nodes, parents, start, stop, bounds[parents, stop - 1])

    def _sorted(self, nodes: _Nodes) -> tuple[_Nodes, Floats]:
        """The nodes with their cheapest terms first, and the cost of dropping each column's term."""
        if self.wide:
            together = nodes.terms[:, :, None] == nodes.terms[:, None, :]
            gains = _squared_gains(nodes.inverse * together, nodes.coefficients)
            costs = np.where(together, gains[:, None, :], 0).sum(axis=2)
            order = np.lexsort((nodes.terms, costs))
        else:
            costs = nodes.coefficients**2 / np.diagonal(nodes.inverse, axis1=1, axis2=2)
            order = costs.argsort(axis=1)
        width = order.shape[1]
        flat = order + width * np.arange(len(order))[:, None]
        inverse = nodes.inverse.take((flat * width)[:, :, None] + order[:, None, :])
        nodes = _Nodes(inverse, nodes.coefficients.take(flat), nodes.terms.take(flat), nodes.rss, nodes.members)
        return nodes, costs.take(flat)

    def _record(self, rss: Floats, sizes: Ints, members: Ints) -> None:
        better = np.flatnonzero(rss < self.rss[sizes])
        better = better[np.argsort(rss[better])]
        improved, first = np.unique(sizes[better], return_index=True)
        self.rss[improved], self.members[improved] = rss[better[first]], members[better[first]]

    def _branches(self, terms: Ints, promising: Bools) -> Iterator[tuple[int, int, Ints]]:
        """The columns to drop, and the parents that drop them. A child with nothing free has been scored already."""
        for last in np.flatnonzero(promising.any(axis=0)).tolist():
            parents = np.flatnonzero(promising[:, last])
            if self.wide:
                starts = (terms[parents] == terms[parents, last, None]).argmax(axis=1)
                yield from ((start, last + 1, parents[starts == start]) for start in set(starts.tolist()) - {0})
            elif last:
                yield last, last + 1, parents


def _squared_gains(inverse: Floats, coefficients: Floats) -> Floats:
    """What dropping each column adds to the RSS, once those before it have gone."""
    count, width = coefficients.shape
    # The last row of the bordered Cholesky factor is the triangular solve, which NumPy cannot do in batches.
    bordered = np.empty((count, width + 1, width + 1))
    bordered[:, :width, :width], bordered[:, width, :width] = inverse, coefficients
    bordered[:, :width, width], bordered[:, width, width] = coefficients, 4.0  # the gains sum to at most 1
    return np.linalg.cholesky(bordered)[:, width, :width] ** 2


def _may_improve(nodes: _Nodes, costs: Floats, to_beat: Floats) -> Bools:
    """A second bound, for columns that matter about equally and are nearly uncorrelated.

    Dropping several columns costs at least the sum of their single costs over the largest eigenvalue of their
    coefficients' correlation matrix.
    """
    width = costs.shape[1]
    scale = np.diagonal(nodes.inverse, axis1=1, axis2=2) ** -0.5
    power = nodes.inverse * scale[:, :, None] * scale[:, None, :]
    for _ in range(3):
        power = power @ power
    eigenvalue = np.einsum("nij,nij->n", power, power)[:, None] ** (1 / 16)  # never less than the largest
    # Besides its own column, child j drops at best the t cheapest, for t from 1 to j - 1.
    sizes = np.bitwise_count(nodes.members).astype(np.intp)[:, None] - 2 - np.arange(width - 2)
    room = (to_beat[sizes] - nodes.rss[:, None]) * eigenvalue - np.cumsum(costs[:, :-2], axis=1)
    return costs < np.pad(np.maximum.accumulate(room, axis=1), ((0, 0), (2, 0)))


def _drop(nodes: _Nodes, parents: Ints, start: int, stop: int, rss: Floats) -> _Nodes:
    inverse, coefficients = nodes.inverse[parents, :stop, :stop], nodes.coefficients[parents, :stop]
    across, own = inverse[:, start:, :start], inverse[:, start:, start:]
    pull: Floats
    if stop - start == 1:
        pull = (across / own).mT
        shrink, shift = pull * across, pull[:, :, 0] * coefficients[:, start:]
    else:
        pull = np.linalg.solve(own, across).mT
        shrink, shift = pull @ across, np.vecdot(pull, coefficients[:, None, start:])
    return _Nodes(
        np.subtract(inverse[:, :start, :start], shrink, out=shrink),
        coefficients[:, :start] - shift,
        nodes.terms[parents, :start],
        rss,
        nodes.members[parents] - (1 << nodes.terms[parents, start]),
    )
