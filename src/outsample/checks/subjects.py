"""Columns that say which subject a row belongs to."""

from collections.abc import Collection, Hashable, Iterator
from itertools import islice

import numpy as np
from scipy.stats import rankdata

from outsample.checks.names import (
    hints_at_numbering,
    is_labelled,
    may_name_kind,
    names_individual,
    names_measure,
    names_studied,
    names_unit,
    says_identifier,
)
from outsample.checks.table import Table, spread_rows
from outsample.core.arrays import Array, Ints
from outsample.core.target import Target

LEAST_NUMBERED_INDIVIDUALS = 3  # `patient_id` can be nothing else
LEAST_SUBJECTS = 5
LEAST_UNNAMED_SUBJECTS = 15
REPEATED_SHARE = 0.05
MOST_NUMBER_COLUMNS = 50
MOST_COMPANIONS = 30
MOST_PAIRS = 200
LEAST_CODE = 1000
LEAST_FIXED_SUBJECTS = 10
TREND_STANDARD_ERRORS = 2.5
LEAST_CHANGES = 15  # of the target within values, that chance would bring
STRAY_CHANGES = 0.04  # the share of those that may be seen, as from a few slips
LEAST_JUMP, JUMP_STANDARD_ERRORS = 1.25, 4
UNRELATED_SHARE = 2 / 3  # of the gap between any two rows, which rows with neighbouring labels must show


def subject_column(table: Table, target: Target, contacts: list[int]) -> tuple[int, Ints] | None:
    """The column that plainly says which individual each row is about, and its groups.

    It is named so, or the target is fixed within each of its labels, or it is one of the `contacts`.
    """
    if table.is_matrix:
        return None
    named = [at for at, name in enumerate(table.names) if names_individual(name)]
    # Beside `patient`, a bare `id` stands for something smaller, such as a visit.
    for at in sorted(named, key=lambda at: not names_unit(table.names[at])):
        if table.is_discrete[at] and _holds_labels(table, at):
            groups = _repeated_groups(table, at, _least_individuals(table.names[at]))
            if groups is not None:
                return at, groups
    fixed = _fixed_target_columns(table, target)
    if fixed:
        return min(fixed, key=lambda each: _doubts(table, *each))
    return next(_repeated(table, contacts, LEAST_FIXED_SUBJECTS), None)


def _doubts(table: Table, at: int, groups: Ints) -> tuple[bool, bool, int]:
    """The plainest label comes first, then the coarsest: a visit's number would leave a subject on both sides."""
    may_measure = table.is_number[at] and not _counts_groups(table, at, groups)
    return not _is_plain_label(table, at), bool(may_measure), int(groups.max())


def _is_plain_label(table: Table, at: int) -> bool:
    return is_labelled(table.names[at]) or hints_at_numbering(table.names[at])


def _fixed_target_columns(table: Table, target: Target) -> list[tuple[int, Ints]]:
    """Repeated labels within which the target never changes. A model would only learn them by heart."""
    order = np.argsort(table.glimpse, axis=0)
    ordered = np.take_along_axis(table.glimpse, order, axis=0)
    same = ordered[1:] == ordered[:-1]
    changes = same & (np.diff(target.values[spread_rows(len(table), len(order))][order], axis=0) != 0)
    likely = table.is_discrete & (changes.sum(axis=0) <= 2) & (table.glimpse_levels >= LEAST_FIXED_SUBJECTS / 2)
    columns = [at for at in np.flatnonzero(likely).tolist() if not names_measure(table.names[at])]
    rows, found = table.trial_rows, []
    for at in sorted(columns, key=lambda at: table.is_number[at])[:MOST_NUMBER_COLUMNS]:
        if _is_fixed_within(table.cells(at)[rows], target.values[rows]):
            found += [
                each for each in _repeated(table, [at], LEAST_FIXED_SUBJECTS) if _labels_cases(table, *each, target)
            ]
    return found


def _is_fixed_within(cells: Array, values: Array) -> bool:
    order = np.argsort(cells, kind="stable")
    cells, values = cells[order], values[order]
    same = np.flatnonzero(cells[1:] == cells[:-1])
    counts = np.unique(values[same], return_counts=True)[1]
    expected = len(same) - (counts @ counts) / max(1, len(same))
    return bool(expected >= LEAST_CHANGES and (values[same] != values[same + 1]).sum() <= STRAY_CHANGES * expected)


def _labels_cases(table: Table, at: int, groups: Ints, target: Target) -> bool:
    """Whether a column that fixes the target is a label, and not a measurement from which the target follows."""
    firsts = np.unique(groups, return_index=True)[1]
    if np.unique(target.values[firsts], return_counts=True)[1].max() > len(firsts) - LEAST_NUMBERED_INDIVIDUALS:
        return False  # a few odd values say little
    if not table.is_number[at] or _is_plain_label(table, at):
        return True
    values = table.cells(at)[firsts].astype(np.float64)
    ranks = rankdata(target.values[firsts][np.argsort(values)])
    is_rough = bool(np.mean(np.diff(ranks) ** 2) > UNRELATED_SHARE * ranks.var())
    if not _counts_groups(table, at, groups):
        # It may be a measurement of each subject, but nothing is lost with one that shows no trend.
        trend = np.corrcoef(ranks, np.arange(len(ranks)))[0, 1] * np.sqrt(len(ranks))
        return bool(np.nanmin(values) >= 0 and is_rough and abs(trend) < TREND_STANDARD_ERRORS)
    # Subjects are often numbered class by class.
    sizes = np.bincount(groups)
    return is_rough or (target.classes is not None and (np.ptp(sizes) == 0 or _lies_in_blocks(table, at, groups)))


def _counts_groups(table: Table, at: int, groups: Ints) -> bool:
    """Whether a column of numbers counts its groups with few gaps, or gives them long codes of one length."""
    low, high = (float(end(table.cells(at))) for end in (np.nanmin, np.nanmax))
    is_code = low >= LEAST_CODE and len(f"{low:.0f}") == len(f"{high:.0f}")
    return low >= 0 and (high - low <= 2 * (groups.max() + 1) or is_code)


def _least_individuals(name: Hashable) -> int:
    """A bare `child` or `customer` with few values may be a count or a category."""
    if not says_identifier(name):
        return LEAST_SUBJECTS if names_studied(name) else 2 * LEAST_SUBJECTS
    return LEAST_NUMBERED_INDIVIDUALS if names_unit(name) else LEAST_SUBJECTS


def _holds_labels(table: Table, at: int) -> bool:
    """A bare `subject` may be a school subject or an email's, but those have no digits."""
    if table.is_number[at] or not may_name_kind(table.names[at]):
        return True
    cells = table.series(at).take(spread_rows(len(table), 20)).dropna()
    return table.kind(at) != "text" and all(any(map(str.isdigit, str(cell))) for cell in cells)


def _repeated_groups(table: Table, at: int, least: int) -> Ints | None:
    """A column's values as groups, if there are `least` of them and they repeat. A blank is a group of its own."""
    codes = table.codes(at)
    count, blank = int(codes.max()) + 1, codes < 0
    if count < least or (~blank).sum() - count < REPEATED_SHARE * len(table):
        return None
    codes[blank] = count + np.arange(blank.sum())
    return codes


def possible_subjects(table: Table, target: Target, skipped: Collection[Hashable]) -> Iterator[tuple[int, Ints]]:
    """Columns that may be repeated identifiers, likeliest first, with their groups."""
    discrete = [at for at in np.flatnonzero(table.is_discrete).tolist() if table.names[at] not in skipped]
    labelled = [at for at in discrete if is_labelled(table.names[at])]
    unnamed = [at for at in discrete if at not in labelled and not names_measure(table.names[at])]
    yield from _repeated(table, labelled, LEAST_SUBJECTS)
    yield from _repeated(table, [at for at in unnamed if not table.is_number[at]], LEAST_UNNAMED_SUBJECTS)
    numbers = _repeated(table, [at for at in unnamed if table.is_number[at]], LEAST_UNNAMED_SUBJECTS)
    for at, groups in islice(numbers, MOST_NUMBER_COLUMNS):
        if _lies_in_blocks(table, at, groups) or (
            _may_be_codes(table, at, groups) and _has_no_order(table, at, target)
        ):
            yield at, groups


def _repeated(table: Table, columns: list[int], least: int) -> Iterator[tuple[int, Ints]]:
    for at in columns:
        groups = None if table.kind(at) in ("date", "text") else _repeated_groups(table, at, least)
        if groups is not None and np.bincount(groups).max() <= len(table) / 3:
            yield at, groups


def _companions(table: Table, at: int) -> Iterator[Array]:
    others = (other for other in np.flatnonzero(table.glimpse_levels > 2).tolist() if other != at)
    return map(table.cells, islice(others, MOST_COMPANIONS))


def _lies_in_blocks(table: Table, at: int, groups: Ints) -> bool:
    """Whether each number has a block of rows, and the blocks are equal or another column is fixed within each."""
    same = np.flatnonzero(groups[1:] == groups[:-1])
    if len(table) - len(same) != groups.max() + 1 or len(same) < len(table) / 2:
        return False
    sizes = np.bincount(groups)
    if sizes.min() == sizes.max():
        return True  # a measurement would not take each value equally often
    return any(np.array_equal(cells[same], cells[same + 1], equal_nan=True) for cells in _companions(table, at))


def _may_be_codes(table: Table, at: int, groups: Ints) -> bool:
    """Labels either count their subjects, with few gaps, or are long."""
    low, high = (float(end(table.cells(at))) for end in (np.nanmin, np.nanmax))
    return low >= LEAST_CODE or high - low <= 2 * groups.max()


def _has_no_order(table: Table, at: int, target: Target) -> bool:
    """Whether rows with the same number are alike in some way in which rows with the next number are not.

    For a measurement, such as an age, rows one step apart are about as alike as rows that agree.
    """
    values, rows = table.cells(at), table.trial_rows
    rows = rows[values[rows] == values[rows]]
    rows = rows[np.argsort(values[rows], kind="stable")]
    steps = values[rows[1:]] != values[rows[:-1]]
    if steps.all() or not steps.any():
        return False
    within, between = (np.flatnonzero(mask)[spread_rows(mask.sum(), MOST_PAIRS)] for mask in (~steps, steps))
    firsts = np.concatenate([within, between])
    pairs = rows[[firsts, firsts + 1]].ravel()
    cells = np.array([column[pairs] for column in (target.values, *_companions(table, at))], dtype=np.float64)
    first, second = np.hsplit(rankdata(np.nan_to_num(cells, nan=np.inf), axis=1), 2)
    gaps, unrelated = np.abs(first - second), np.abs(first - np.random.default_rng(0).permutation(second, axis=1))
    same, next_door = gaps[:, : len(within)].mean(axis=1), gaps[:, len(within) :].mean(axis=1)
    noise = gaps.std(axis=1) * np.sqrt(1 / len(within) + 1 / len(between))
    jumps = next_door > np.maximum(LEAST_JUMP * same, same + JUMP_STANDARD_ERRORS * noise)
    return bool((jumps & (next_door > UNRELATED_SHARE * unrelated.mean(axis=1))).any())
