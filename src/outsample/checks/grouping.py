"""Which rows must stay together: repeated subjects and copies."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from outsample.checks.copies import balancing_copies, copy_groups, sparse_copy_groups
from outsample.checks.names import unit_words
from outsample.checks.near_copies import near_copy_groups, stamp_column
from outsample.checks.subjects import subject_column
from outsample.checks.table import Table
from outsample.checks.targets import MANY_CLASSES
from outsample.core.arrays import Ints
from outsample.core.dataset import Dataset
from outsample.core.notes import Note, counted

MOST_COPIES = 5  # over time or across groups, more are one setting that is measured again and again


def group_by_subject(data: Dataset, table: Table, contacts: list[int], regroup: bool) -> tuple[Dataset, list[Note]]:
    """Group by a plainly repeated identifier, unless groups were given."""
    table = table.with_index
    found = subject_column(table, data.target, contacts) if data.groups is None else None
    if found is None:
        return data, []
    name, groups = table.names[found[0]], found[1]
    unit = unit_words(name)
    repeats = f"`{name}` repeats: the {len(data):,} rows belong to {groups.max() + 1:,} {unit}"
    if data.time is not None:
        # Those who declare a time usually want to forecast for the subjects that they already have.
        message = f"{repeats}. The score is for later rows of known {unit}; for new ones, group by it."
        return data, [Note("repeated_identifier", message)]
    if not regroup:
        message = f"{repeats}. Unless your splits keep them apart, the score does not hold for new {unit}."
        return data, [Note("repeated_identifier", message)]
    message = f"Kept rows with the same `{name}` together, so the score is for new {unit} (group `none` undoes this)."
    grouped = replace(data, groups=groups, unit=unit, roles={**data.roles, "groups": str(name)})
    if blanks := int((table.codes(found[0]) < 0).sum()):
        message += f" It is blank in {counted(blanks, 'row')}, taken to be as many more {unit}."
    return grouped, [Note("grouped", message, "changed")]


def group_copies(data: Dataset, table: Table, skipped: Collection[int], regroup: bool) -> tuple[Dataset, list[Note]]:
    """Keep copies of a row in one group, joining any given groups that share them."""
    copies, likeness = find_copies(table, skipped, data.time is not None or data.groups is not None)
    if copies is None and 0 < data.target.n_classes <= MANY_CLASSES and not sparse.issparse(table.X):
        copies = balancing_copies(table, [at for at in table.by_variety if at not in skipped], data.target.values)
        likeness = " and class"
    if copies is None:
        return data, []
    groups = copies if data.groups is None else joined(data.units, copies)
    n_groups = int(groups.max()) + 1
    if n_groups == data.n_units:
        return data, []
    surplus = counted(len(data) - copies.max() - 1, "row")
    found = f"{surplus} repeat another row's features{likeness}, more than chance explains"
    collapses = data.groups is not None and (n_groups < data.n_units / 4 or np.bincount(groups).max() > len(data) / 2)
    if not regroup or collapses:
        return data, [Note("copies_apart", f"{found}. A copy on each side of a split flatters the score.")]
    merged = "" if data.groups is None else f", which joins the {data.n_units:,} {data.unit} into {n_groups:,}"
    return replace(data, groups=groups), [Note("copies", f"{found}, so copies were kept together{merged}.", "changed")]


def find_copies(table: Table, skipped: Collection[int], structured: bool) -> tuple[Ints | None, str]:
    """Each row's set of copies, if any, and words for how they differ. `structured` rows have groups or times."""
    copies, likeness = (sparse_copy_groups(table.X), "") if sparse.issparse(table.X) else _dense_copies(table, skipped)
    if copies is not None and structured and _typical_size(copies) > MOST_COPIES:
        return None, ""
    return copies, likeness


def _dense_copies(table: Table, skipped: Collection[int]) -> tuple[Ints | None, str]:
    columns = [at for at in table.by_variety if at not in skipped]
    if (copies := copy_groups(table, columns)) is not None:
        return copies, ""
    if (stamp := stamp_column(table, columns)) is not None:
        copies = copy_groups(table, [at for at in columns if at != stamp])
        if copies is not None and _typical_size(copies) <= MOST_COPIES:
            return copies, f" apart from {table.named([stamp])}"
    return near_copy_groups(table, columns), " almost exactly"


def _typical_size(groups: Ints) -> float:
    return float(np.median(np.bincount(groups)[groups]))


def joined(first: Ints, second: Ints) -> Ints:
    """The smallest groups that keep both groupings whole."""
    offset = first.max() + 1
    size = offset + second.max() + 1
    links = sparse.coo_array((np.ones(len(first), bool), (first, offset + second)), shape=(size, size))
    return connected_components(links, directed=False)[1][first]
