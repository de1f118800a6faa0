"""Columns that only tell rows or groups apart."""

import numpy as np
import pandas as pd

from outsample.checks.names import hints_at_numbering, is_labelled, names_measure
from outsample.checks.table import Table
from outsample.core.arrays import Array, Ints

LEAST_ROWS = 12  # with fewer, all-different values are no surprise
DISTINCT_SHARE = 0.9
COUNTER_DENSITY = 0.9  # of the whole numbers in its range that a row counter must use
LEAST_NEIGHBOURS = 24  # pairs of numbers one apart; a measurement has half as many ties
FIRST_YEAR, LAST_YEAR = 1500, 2050
CONFINED_SHARE, LABELS_A_GROUP = 0.8, 0.75


def row_identifiers(table: Table, n_given: int) -> list[int]:
    """Columns that differ in nearly every row, and are text, serial numbers, or named as an identifier."""
    if len(table) < LEAST_ROWS:
        return []
    varied = table.is_discrete & (table.glimpse_levels >= 0.75 * len(table.glimpse))
    found = [at for at in np.flatnonzero(varied).tolist() if _identifies_rows(table, at, n_given)]
    if len(found) < len(table.names):
        return found
    # The only column of a table is there to be used, as is a run of numbers with nothing but labels beside it.
    return [at for at in found if is_labelled(table.names[at]) or not (table.is_number[at] or len(found) == 1)]


def _identifies_rows(table: Table, at: int, n_given: int) -> bool:
    name = table.names[at]
    kind = table.kind(at)
    if kind != "date" and (kind == "category" or is_labelled(name)):
        return len(pd.unique(table.cells(at))) >= DISTINCT_SHARE * len(table)
    if not table.is_number[at] or names_measure(name):
        return False
    glimpse = table.glimpse[:, at]
    if table.glimpse_levels[at] < len(glimpse) - 2 - np.isnan(glimpse).sum() or _are_years(glimpse):
        return False
    return (_counts_rows(glimpse, n_given) and _counts_rows(table.cells(at), n_given)) or _are_serials(table, at)


def _are_years(values: Array) -> bool:
    return bool(FIRST_YEAR <= values.min() < 2000 and values.max() <= LAST_YEAR)


def _are_serials(table: Table, at: int) -> bool:
    """Whether whole numbers lie so close together that some would coincide, unless each was handed out once."""
    cells = table.cells(at)
    values = np.sort(cells[np.isfinite(cells)])
    steps = np.diff(values)
    neighbours, ties = np.count_nonzero(steps == 1), np.count_nonzero(steps == 0)
    if neighbours < LEAST_NEIGHBOURS + 25 * ties or (steps % 1).any():
        return False
    may_be_ranks = values[0] <= 0.1 * len(values) and values[-1] * COUNTER_DENSITY <= len(values)
    return not may_be_ranks or hints_at_numbering(table.names[at])


def _may_number_groups(table: Table, at: int, n_units: int) -> bool:
    name, span = table.names[at], np.ptp(np.nan_to_num(table.glimpse[:, at], posinf=0, neginf=0))
    return is_labelled(name) or (n_units >= LEAST_NEIGHBOURS and float(span) < n_units and not names_measure(name))


def group_labels(table: Table, units: Ints) -> list[int]:
    """Labels that only rename or subdivide the groups, so that a new group brings values that no model has seen."""
    n_units, found = int(units.max()) + 1, []
    varied = table.is_discrete & (table.glimpse_levels >= min(n_units, len(table.glimpse)) / 4)
    for at in np.flatnonzero(varied).tolist():
        if table.kind(at) == "category" or (table.is_number[at] and _may_number_groups(table, at, n_units)):
            codes = table.codes(at)
            pairs = np.unique((codes * n_units + units)[codes >= 0])
            homes = np.bincount(pairs // n_units)
            if len(homes) >= LABELS_A_GROUP * n_units and (homes == 1).sum() >= CONFINED_SHARE * len(homes):
                found.append(at)
    return found


def _counts_rows(values: Array, n_given: int) -> bool:
    """Whether whole numbers run up or down the table with hardly a gap."""
    span = float(values[-1]) - float(values[0])
    if not len(values) - 1 <= abs(span) < n_given / COUNTER_DENSITY:
        return False
    steps = np.diff(values.astype(np.float64)) * np.sign(span)
    return bool((steps >= 1).all() and not (steps % 1).any())
