"""Numbers that stand for "missing", such as -999: repeated values that lie far from the rest."""

import re
from collections.abc import Collection, Iterator

import numpy as np

from outsample.checks.table import Table, spread_rows
from outsample.core.arrays import Array, Floats, Ints

MOST_CODES = 5  # at each end, as for "refused", "not known" and "not asked"
MANY_VALUES = 10
LEAST_HEAP = 5
# Distances from the rest, in the rest's range: for a customary code, any other value, and a code that occurs once.
FAR, FURTHER, FURTHEST = 1, 2, 5
LEAST_STEPS = 3
SAMPLE_CELLS, LEAST_SAMPLE = 1_000_000, 200

_NINES = re.compile(r"9[789]?|99+\d|([678])\1|(\d)\2\2+")
_LIMITS = {2.0**bits - less for bits in (15, 16, 31, 32) for less in (0, 1)} | {255.0}


def is_customary(value: float) -> bool:
    """Whether people or machines are known to write this for a blank: -1, 99, 999.9, 8888, 32767 or 1e30."""
    size = abs(value)
    if size < 9:
        return value < 0 and value % 1 == 0
    return size >= 1e20 or size in _LIMITS or bool(_NINES.fullmatch(_digits(size)))


def _digits(size: float) -> str:
    return (f"{size:.0f}" if size % 1 == 0 else f"{size:.7g}").replace(".", "")


def codes_in(column: Array) -> list[float]:
    """The codes among a column's numbers."""
    values, counts = np.unique(column[np.isfinite(column)].astype(np.float64), return_counts=True)
    first, end = _suspects(values, counts), len(values) - _suspects(values[::-1], counts[::-1])
    if end - first < 2:
        first, end = min(first, max(0, len(values) - 2)), len(values)
    # A suspect that is near the rest joins them, which may bring the next one near.
    while end - first >= 2 and (first or end < len(values)):
        rest, tallies = values[first:end], counts[first:end]
        if first and not _is_code(values[first - 1], counts[:first].sum(), rest, tallies):
            first -= 1
        elif end < len(values) and not _is_code(values[end], counts[end:].sum(), rest, tallies):
            end += 1
        else:
            return [*values[:first].tolist(), *values[end:].tolist()]
    return []


def _suspects(values: Floats, counts: Ints) -> int:
    """How many values from this end are customary codes, or else whether the first is a heap."""
    most = min(MOST_CODES, len(values) - 2)
    for at in range(most):
        if not (is_customary(values[at]) or (values[0] == 9 and values[at] in (7, 8))):
            return at or int(counts[0] >= LEAST_HEAP and len(values) > MANY_VALUES)
    return max(most, 0)


def _is_code(value: float, count: int, rest: Floats, tallies: Ints) -> bool:
    gap, span, steps = max(rest[0] - value, value - rest[-1]), rest[-1] - rest[0], np.diff(rest)
    varied = len(rest) >= MANY_VALUES
    if gap < LEAST_STEPS * np.median(steps):
        return bool(value <= -99 and is_customary(value) and count > 1 and varied and rest[0] >= 0)
    if not (is_customary(value) or value in (7, 8)):
        # One large firm also repeats in a table of firms and years, but no more than the others do.
        plain = len(_digits(abs(value)).rstrip("0")) <= 1 or (value % 1 == 0 and 2 * len(rest) > tallies.sum())
        heaped = LEAST_HEAP * np.median(tallies) / 2 <= count <= tallies.sum() / 2
        return bool(varied and plain and heaped and not 0 < value < 9 and gap >= FURTHER * span)
    if count == 1:
        return bool(abs(value) >= 999 and gap >= FURTHEST * span)
    if value < 0 <= rest[0] and varied and (value <= -99 or gap >= rest[MANY_VALUES - 2] - rest[0]):
        return True
    if abs(value) < 99 and not varied and (steps != 1).any():
        return False  # doses of 1, 3 and 9
    prices = value % 1 and np.mean([_digits(abs(each)).endswith("9") for each in rest[-MANY_VALUES:]]) > 0.5
    return bool(gap + (value == 8) >= FAR * span and not prices)  # 8 comes with 9, and is judged with it


def coded_columns(table: Table, skipped: Collection[int]) -> Iterator[tuple[int, list[float]]]:
    """The columns of numbers that hold codes, and those codes. A sample of rows says which are worth reading."""
    columns = [at for at in np.flatnonzero(table.is_number & (table.glimpse_levels > 1)).tolist() if at not in skipped]
    if not columns:
        return
    sample = table.numbers(columns, spread_rows(len(table), max(LEAST_SAMPLE, SAMPLE_CELLS // len(columns))))
    ends = np.array([np.fmin.reduce(sample), np.fmax.reduce(sample)])
    heaped = np.array([(sample == end).sum(axis=0) > 1 for end in ends]) & (table.glimpse_levels[columns] > 2)
    kinds, places = np.unique(ends, return_inverse=True)
    customary = np.array([is_customary(end) for end in kinds.tolist()])[places.reshape(ends.shape)]
    for place in np.flatnonzero((customary | heaped).any(axis=0)).tolist():
        if _has_gap(sample[:, place]) and (codes := codes_in(table.cells(columns[place]))):
            yield columns[place], codes


def _has_gap(sample: Floats) -> bool:
    """A quick first look, for a step that is much of the range, or for a few negative values."""
    ordered = np.sort(sample[np.isfinite(sample)])
    steps = np.diff(ordered)
    if np.count_nonzero(steps) < 2:
        return len(ordered) > 1 and steps.max() > 1
    few_negative = 0 < np.count_nonzero(steps[ordered[:-1] < 0]) <= MOST_CODES
    return bool(few_negative or steps.max() >= max((ordered[-1] - ordered[0]) / 8, 2 * steps[steps > 0].min()))
