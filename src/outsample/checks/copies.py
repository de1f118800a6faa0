"""Identical rows, and whether chance explains them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from outsample.checks.table import Table
from outsample.core.arrays import Array, Ints
from outsample.core.features import take_rows

LEAST_COPIES = 5
LEAST_SHARE = 0.03
LEAST_PATTERNS = 10
BALANCING_SHARE = 0.25  # of a class's rows, that must repeat another
CHANCE_MARGIN = 5
CONTINUOUS_LEVELS = 20
MOST_COLUMNS_JUDGED = 200
TRIAL_ROWS = 2000
DENSE_CELLS = 2_000_000
SPARSE_ENTRIES = 6  # sparse rows with this many entries do not coincide by chance


def copy_groups(table: Table, columns: Sequence[int]) -> Ints | None:
    """Each row's set of identical rows, when there are too many for chance. `columns` go from most varied."""
    # Most tables are cleared by their most varied column.
    if not columns or not _enough_surplus(table.cells(columns[0]), len(table)):
        return None
    if len(table) > 4 * TRIAL_ROWS:
        # Chance repeats grow with the square of the rows, so if they explain a sample's they explain the table's.
        trial = Table(take_rows(table.X, np.sort(np.random.default_rng(0).choice(len(table), TRIAL_ROWS, False))))
        if (groups := _identical_rows(trial, columns)) is not None and _are_natural(trial, columns, groups):
            return None
    groups = _identical_rows(table, columns)
    return None if groups is None or _are_natural(table, columns, groups) else _freed(groups)


def balancing_copies(table: Table, columns: Sequence[int], classes: Ints) -> Ints | None:
    """Each row's set of copies within the classes that were copied to make them larger.

    Among a few discrete columns, the chance repeats of the other classes hide these.
    """
    if not columns or not _enough_surplus(table.cells(columns[0]), len(table)):
        return None
    groups, copied = np.arange(len(table)), 0
    for code in range(classes.max() + 1):
        rows = np.flatnonzero(classes == code)
        part = Table(take_rows(table.X, rows))
        found = _identical_rows(part, columns) if len(rows) > LEAST_PATTERNS else None
        if found is None or not LEAST_PATTERNS <= found.max() + 1 <= (1 - BALANCING_SHARE) * len(rows):
            continue
        if np.gcd.reduce(np.bincount(found)) > 1 or not _are_natural(part, columns, found):
            groups[rows] = groups.max() + 1 + found
            copied += 1
    return pd.factorize(groups)[0] if 0 < copied <= classes.max() else None


def _are_natural(table: Table, columns: Sequence[int], groups: Ints) -> bool:
    sizes, firsts = np.bincount(groups), np.unique(groups, return_index=True)[1]
    patterns = [table.cells(at)[firsts] for at in columns[:MOST_COLUMNS_JUDGED]]
    return len(sizes) < LEAST_PATTERNS or _is_chance(patterns, int((sizes > 1).sum()))


def sparse_copy_groups(X: sparse.csr_array) -> Ints | None:
    if X.shape[0] * X.shape[1] <= DENSE_CELLS:
        table = Table(X.toarray())
        return copy_groups(table, table.by_variety)
    rows = np.flatnonzero(np.diff(X.indptr) >= SPARSE_ENTRIES)
    totals = np.concatenate([np.zeros(1, np.uint64), np.cumsum(_hashes(X.data, X.indices))])
    keys = totals[X.indptr[rows + 1]] - totals[X.indptr[rows]]
    return _freed(_as_groups(X.shape[0], rows, keys)) if _enough_surplus(keys, X.shape[0]) else None


def _identical_rows(table: Table, columns: Sequence[int]) -> Ints | None:
    """Each row's set of identical rows, if enough repeat. Later columns are read only for the rows still in doubt."""
    rows, keys, done = np.arange(len(table)), _hashes(table.cells(columns[0]), 0), 1
    while done < len(columns):
        for at in columns[done : 4 * done]:
            keys += _hashes(table.cells(at)[rows], at + 1)
        done *= 4
        if not _enough_surplus(keys, len(table)):
            return None
        doubtful = pd.Index(keys).duplicated(keep=False)
        rows, keys = rows[doubtful], keys[doubtful]
    return _as_groups(len(table), rows, keys)


def _enough_surplus(values: Array, n_rows: int) -> bool:
    ordered = np.sort(values)
    surplus = np.count_nonzero((ordered[1:] == ordered[:-1]) | (ordered[:-1] != ordered[:-1]))
    return bool(surplus >= least_surplus(n_rows))


def least_surplus(n_rows: int) -> float:
    """Fewer copies would move a score by less than its standard error."""
    return max(LEAST_COPIES, min(LEAST_SHARE * n_rows, n_rows**0.5))


def _hashes(values: Array, column: int | Ints) -> Array:
    """64 well-mixed bits for each cell of a column, so that a row's key is the sum over its cells."""
    if values.dtype.kind == "f":
        values = np.where(values == values, values.astype(np.float64) + 0.0, np.nan).view(np.uint64)  # one 0, one NaN
    bits = values.astype(np.uint64) + np.atleast_1d(column).astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        bits ^= bits >> np.uint64(31)
        bits *= np.uint64(multiplier)
    return bits ^ (bits >> np.uint64(31))


def _as_groups(n_rows: int, rows: Ints, keys: Array) -> Ints:
    labels = np.arange(n_rows)
    labels[rows] = n_rows + pd.factorize(keys)[0]
    return pd.factorize(labels)[0]


def _is_chance(patterns: list[Array], n_repeated: int) -> bool:
    """Whether about `n_repeated` of these distinct rows would come up twice among independent rows.

    Two estimates are made. One takes the columns to be unrelated. The other allows for related columns by
    counting near misses: where rows coincide by chance, many more differ in just one column.
    """
    count = len(patterns[0])
    agreements = np.array([_agreement(column) for column in patterns])
    needed = (n_repeated - 2) / CHANCE_MARGIN
    if count * (count - 1) / 2 * agreements.prod() >= needed:
        return True
    whole = sum(_hashes(column, at) for at, column in enumerate(patterns))
    return any(
        _equal_pairs(whole - _hashes(column, at)) * agreement >= needed * (1 - agreement)
        for at, (column, agreement) in enumerate(zip(patterns, agreements, strict=True))
        if 0 < agreement < 1
    )


def _agreement(column: Array) -> float:
    """The chance that two unrelated rows have the same value."""
    counts = np.unique(column, return_counts=True)[1]
    seen = float((counts * (counts - 1.0)).sum()) / (len(column) * (len(column) - 1))
    unrounded = column.dtype.kind == "f" and (np.round(column, 5) != column).mean() > 0.5
    return seen if unrounded and len(counts) >= CONTINUOUS_LEVELS else max(seen, 1 / len(counts))


def _equal_pairs(keys: Array) -> float:
    counts = np.unique(keys, return_counts=True)[1]
    return float((counts * (counts - 1.0)).sum()) / 2


def _freed(groups: Ints) -> Ints:
    """Let go of a row that is far commoner than the other copies, such as all zeros: it is a kind of case."""
    sizes = np.bincount(groups)
    common = (sizes > max(10 * np.median(sizes[sizes > 1]), len(groups) / 20))[groups]
    return pd.factorize(np.where(common, len(sizes) + np.arange(len(groups)), groups))[0]
