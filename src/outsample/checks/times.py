"""Columns that may say when each row happened."""

from collections.abc import Hashable
from itertools import combinations

import numpy as np
import pandas as pd

from outsample.checks.names import names_date, names_moment, names_period
from outsample.checks.table import Table
from outsample.core.arrays import Ints
from outsample.core.features import take_rows
from outsample.models.column_kinds import as_dates

# Years, then 202403, 20240331, and seconds or less since 1970.
CALENDARS = ((1500, 2100), (150_001, 210_012), (15_000_101, 21_001_231), (3e8, np.inf))
DRIFT = 0.5  # the correlation with time from which a column, such as a price index, counts as moving with it
MOST_KEYS, KEYS_TRIED, KEY_ROWS = 3, 8, 5000
DISTINCT_SHARE = 0.98  # of the rows, for some columns to tell apart the rows of each time


def is_dated(table: Table, at: int) -> bool:
    """Dates, and numbers whose name and values both speak of time. Most columns called `time` are durations."""
    name = table.names[at]
    if not table.is_number[at]:
        return table.kind(at) == "date"
    if names_date(name) or not names_moment(name):
        return names_date(name)
    column = table.series(at).dropna()
    on_calendar = any(column.between(first, last).all() for first, last in CALENDARS)
    return on_calendar or (names_period(name) and column.is_monotonic_increasing)


def drifting_columns(table: Table, time: Ints | None) -> tuple[Hashable, ...]:
    """The columns that are times, and those that rise or fall with the declared time."""

    def drifts(at: int) -> bool:
        if not table.is_matrix and is_dated(table, at):
            return True
        if time is None or not table.is_number[at]:
            return False
        cells = table.cells(at).astype(np.float64)
        known = np.isfinite(cells)
        with np.errstate(all="ignore"):
            return bool(known.sum() > 2 and abs(np.corrcoef(cells[known], time[known])[0, 1]) >= DRIFT)

    return tuple(name for at, name in enumerate(table.names) if drifts(at))


def series_keys(table: Table, time: Ints) -> tuple[tuple[Hashable, ...], Ints]:
    """The columns that tell a time's rows apart and recur from time to time, and the code of each row's series."""
    sizes = np.bincount(time)
    times = max(3, int(np.searchsorted(np.cumsum(sizes[::-1]), KEY_ROWS)))
    rows = np.flatnonzero(time >= len(sizes) - times)
    if np.count_nonzero(sizes[-times:]) >= DISTINCT_SHARE * len(rows):
        return (), np.zeros_like(time)
    recent = Table(take_rows(table.X, rows))
    codes = {at: recent.codes(at) for at in np.flatnonzero(table.is_discrete).tolist()}
    most = min(2 * sizes.max(), len(rows) / 2)
    within = [at for at in codes if codes[at].max() < most and _joined([time[rows], codes[at]]).max() >= times]
    likely = sorted(within, key=lambda at: (table.is_number[at], codes[at].max()))[:KEYS_TRIED]
    for keys in (each for count in range(1, MOST_KEYS + 1) for each in combinations(likely, count)):
        series = _joined([codes[at] for at in keys])
        if series.max() < most and _joined([time[rows], series]).max() + 1 >= DISTINCT_SHARE * len(rows):
            return tuple(table.names[at] for at in keys), _joined([table.codes(at) for at in keys])
    return (), np.zeros_like(time)


def _joined(columns: list[Ints]) -> Ints:
    """One code for each combination of codes. Blanks are -1."""
    joined = np.zeros_like(columns[0])
    for codes in columns:
        joined = pd.factorize(joined * (codes.max() + 2) + codes + 1)[0]
    return joined


def time_order(table: Table, at: int) -> Ints:
    """The rank of each row's time, with -1 for blanks."""
    return pd.factorize(table.series(at) if table.is_number[at] else as_dates(table.series(at)), sort=True)[0]
