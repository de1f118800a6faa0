"""Columns that alone all but give away the target."""

from collections.abc import Hashable

import numpy as np
from scipy.stats import rankdata

from outsample.checks.table import Table, has_columns, named
from outsample.core.arrays import Array, Floats, Ints, chunks
from outsample.core.dataset import Dataset
from outsample.core.target import Target
from outsample.models.column_kinds import as_quantities

LEAST_CASES = 25
LEAST_MINORITY = 5
MOST_ROWS = 4000
# The share of the target's variation that a column may leave unexplained and still count.
# One wrong label costs two changes of class, and small tables of well-separated classes are common.
UNEXPLAINED, UNEXPLAINED_CLASSES, UNEXPLAINED_FEW_CASES = 0.03, 0.15, 0.05
FEW_CASES = 200
MOST_WITH_BLANKS = 0.75  # a giveaway that is half blank still leaves less than this


def giveaway_columns(data: Dataset) -> list[Hashable]:
    """The columns in whose order neighbouring rows have nearly the same target. Empty when no other is left."""
    if not can_give_away(data):
        return []
    # Shuffled, so that the order of the file cannot break ties.
    sample = data.take(np.random.default_rng(0).permutation(len(data))[:MOST_ROWS])
    if not _can_tell(sample.target, sample.units):
        return []
    table, used = Table(sample.X), set(data.columns)
    positions = [at for at, name in enumerate(table.names) if name in used]
    found = []
    for part in chunks(len(positions), len(table)):
        if table.is_number[positions[part]].all():
            columns = np.ascontiguousarray(table.numbers(positions[part], np.arange(len(table))).T)
        else:
            columns = np.array([_ordering(table, at) for at in positions[part]], dtype=np.float64)
        left = _unexplained(columns, sample)
        found += [table.names[at] for at in np.compress(left <= _most_unexplained(data), positions[part])]
    return found if len(found) < len(used) else []


def _most_unexplained(data: Dataset) -> float:
    if data.task == "regression":
        return UNEXPLAINED
    return UNEXPLAINED_FEW_CASES if data.n_units < FEW_CASES else UNEXPLAINED_CLASSES


def can_give_away(data: Dataset) -> bool:
    return has_columns(data) and len(data.columns) > 1 and _can_tell(data.target, data.units)


def giveaway_words(data: Dataset, columns: list[Hashable]) -> str:
    names = named(data.X, columns)
    gives = "alone all but gives" if len(columns) == 1 else "each all but give"
    return f"{names[0].upper()}{names[1:]} {gives} away the target"


def _can_tell(target: Target, units: Ints) -> bool:
    """Whether there are enough cases, and enough unlike the commonest, that no column does it by chance."""
    values, counts = np.unique(target.values, return_counts=True)
    unusual = units[target.values != values[counts.argmax()]]
    cases, unusual_cases = (int(np.count_nonzero(np.bincount(each))) for each in (units, unusual))
    return cases >= LEAST_CASES and unusual_cases >= LEAST_MINORITY


def _ordering(table: Table, at: int) -> Array:
    kind = table.kind(at)
    converts = kind in ("number", "date") and not table.is_number[at]
    return as_quantities(table.series(at), kind) if converts else table.cells(at)


def _unexplained(columns: Floats, data: Dataset) -> Floats:
    """What each column leaves unexplained: on all rows, or on its filled ones where those are most and it is less."""
    orders, filled = np.argsort(columns, axis=1, kind="stable"), ~np.isnan(columns)
    left = _roughness(orders, data.target, data.units)
    for at in np.flatnonzero(~filled.all(axis=1) & (2 * filled.mean(axis=1) >= 1) & (left <= MOST_WITH_BLANKS)):
        rows = orders[at, : filled[at].sum()]  # blanks sort last
        target, units = data.target.take(rows), data.units[rows]
        if _can_tell(target, units):
            left[at] = min(left[at], _roughness(np.arange(len(rows))[None], target, units)[0])
    return left


def _roughness(orders: Ints, target: Target, units: Ints) -> Floats:
    """How much neighbours differ in each order, as a share of how much any two rows do.

    Neighbours from one group are alike whatever the column says, so they do not count.
    """
    apart = np.diff(units[orders], axis=1) != 0
    pairs = np.maximum(apart.sum(axis=1), 1)
    if target.classes is None:
        ranks = rankdata(target.values)  # so that a few extreme rows do not decide
        return (np.diff(ranks[orders], axis=1) ** 2 * apart).sum(axis=1) / pairs / (2 * ranks.var())
    shares = target.class_counts() / len(units)
    changes = ((np.diff(target.values[orders], axis=1) != 0) & apart).sum(axis=1)
    return (changes - (np.count_nonzero(shares) - 1)) / pairs / (1 - shares @ shares)
