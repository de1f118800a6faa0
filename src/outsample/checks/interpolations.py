"""Rows that were made up on the line between two others of their class, as SMOTE does to balance classes."""

import numpy as np

from outsample.checks.identifiers import row_identifiers
from outsample.checks.table import Table, spread_rows
from outsample.core.arrays import Bools, Floats, Ints, chunks

LEAST_LEVELS, LEAST_COLUMNS, MOST_COLUMNS = 8, 2, 64
LEAST_ROWS = 12
FIRST_TRIAL_ROWS, TRIAL_ROWS, TRIAL_CELLS = 12, 32, 1_000_000
NEIGHBOURS = 48
MOST_SCANNED, SCANNED_COLUMNS = 5000, 5  # the rows of a class, and the columns, in which any two rows are tried as ends
LEAST_SHARE, LEAST_SHARE_IN_A_PLANE = 0.25, 0.4
LEAST_SIZE, MOST_SIZE = 0.2, 1.2  # of a class that was made larger, in times the largest other one
FINE = 1e-4  # standard deviations; two columns that are rounded more than this were measured, and may be tied

CHANCE_MARGIN = 5
LEAST_EVIDENCE = 2  # minus the logarithm of the chance that some line that was tried would pass so near
PRECISION = 2e-6  # of a column's largest value, which allows for float32


def interpolated_rows(table: Table, classes: Ints) -> Ints:
    """Their positions. `classes` numbers each row's class from 0, with -1 for rows to pass over."""
    varied = np.flatnonzero(table.is_number & (table.glimpse_levels >= LEAST_LEVELS)).tolist()
    identifiers = row_identifiers(table, len(table)) if len(varied) >= LEAST_COLUMNS else []
    columns = [at for at in varied if at not in identifiers][:MOST_COLUMNS]
    if len(columns) < LEAST_COLUMNS:
        return np.arange(0)
    members = [rows for code in range(classes.max() + 1) if len(rows := np.flatnonzero(classes == code)) >= LEAST_ROWS]
    most = TRIAL_CELLS // len(columns) // max(1, len(members))
    shares = [_trial(table.numbers(columns, rows[spread_rows(len(rows), most)])) for rows in members]
    # Columns that are tied to each other put rows on a line too, but in every class.
    least = LEAST_SHARE if len(columns) > LEAST_COLUMNS else LEAST_SHARE_IN_A_PLANE
    needed, sizes = max(least, CHANCE_MARGIN * min(shares, default=1)), sorted(map(len, members))
    found = [np.arange(0)]
    for rows, share in zip(members, shares, strict=True):
        if share >= needed and LEAST_SIZE <= len(rows) / sizes[-2 if len(rows) == sizes[-1] else -1] <= MOST_SIZE:
            between = rows[_all_between(table.numbers(columns, rows))]
            found += [between] * (len(between) >= LEAST_SHARE * len(rows))
    return np.sort(np.concatenate(found))


def _trial(cells: Floats) -> float:
    """The share of rows that lie between two others more exactly than rounding explains."""
    points, slack, suspects = _scaled(cells[np.isfinite(cells).all(axis=1)])
    if len(points) < LEAST_ROWS or (len(slack) == LEAST_COLUMNS and slack.max() > FINE):
        return 0.0
    rows = np.random.default_rng(0).choice(len(points), min(TRIAL_ROWS, len(points)), replace=False)
    between = np.zeros(0, bool)
    for part in filter(len, np.split(rows, [FIRST_TRIAL_ROWS])):  # most tables show at once that they hold no such rows
        between = np.append(between, (_evidence(points, part, slack) >= LEAST_EVIDENCE) & suspects[part])
        if not between.any():
            return 0.0
    return float(between.mean())


def _all_between(cells: Floats) -> Ints:
    """Made-up rows crowd out the real ones at the ends of their lines, so the search is repeated on those left."""
    complete = np.flatnonzero(np.isfinite(cells).all(axis=1))
    points, slack, suspects = _scaled(cells[complete])
    left = np.arange(len(points))
    while len(left) > 2:
        # In a class that is known to hold such rows, coarse rounding is no reason to keep one.
        between = suspects[left] & (_evidence(points[left], np.arange(len(left)), slack) > -_log_pairs(NEIGHBOURS))
        if not between.any():
            break
        left = left[~between]
    return np.delete(complete, left)


def _scaled(cells: Floats) -> tuple[Floats, Floats, Bools]:
    """The rows in standard deviations, how far rounding may have moved each cell, and which rows may be made up."""
    if not len(cells):
        return cells, np.zeros(cells.shape[1]), np.zeros(0, bool)
    sample = cells[spread_rows(len(cells), 100)]
    slack = precision = PRECISION * np.abs(sample).max(axis=0)
    for decimals in range(5, -1, -1):
        rounded = (np.abs(sample - sample.round(decimals)) <= precision / 10).all(axis=0)
        slack = np.where(rounded, np.maximum(1.25 * 10.0**-decimals, precision), slack)
    # Whole numbers lie on a grid, so among fractions they are the real rows.
    suspects = np.asarray((cells % 1).any(axis=1) | ~(sample % 1).any(axis=0).all())
    with np.errstate(over="ignore"):
        spread = cells.std(axis=0)
    spread[spread == 0] = 1
    return (cells - cells[0]) / spread, slack / spread, suspects


def _evidence(points: Floats, rows: Ints, slack: Floats) -> Floats:
    """How surprising it is that each of the `rows` lies between two other points. Minus infinity if it does not."""
    count = min(NEIGHBOURS + 1, len(points))
    found, lengths = np.empty(len(rows)), np.einsum("ij,ij->i", points, points)
    for part in chunks(len(rows), max(len(points), NEIGHBOURS * max(NEIGHBOURS, len(slack)))):
        # The row itself is among them, and has no direction.
        around = np.argpartition(lengths - 2 * points[rows[part]] @ points.T, count - 1, axis=1)[:, :count]
        ends = _opposite_neighbours(points[around] - points[rows[part], None], slack)
        found[part] = _surprise(*ends, slack) - _log_pairs(NEIGHBOURS)
    if count < len(points) <= MOST_SCANNED:
        for part in chunks(len(rows), len(points) * SCANNED_COLUMNS):
            far = _surprise(*_opposite_points(points, rows[part], slack), slack) - _log_pairs(len(points))
            found[part] = np.where(far > 0, np.maximum(far, found[part]), found[part])
    return found


def _log_pairs(count: int) -> float:
    return float(np.log(count * count / 2))


def _directions(offsets: Floats, slack: Floats) -> Floats:
    """Unit vectors, or zeros for offsets that hardly leave the point or move too few columns."""
    apart = (np.abs(offsets) > 2 * slack).sum(axis=-1, keepdims=True) >= min(3, len(slack))
    return offsets * apart / np.maximum(np.linalg.norm(offsets, axis=-1, keepdims=True), 1e-300)


def _opposite_neighbours(offsets: Floats, slack: Floats) -> tuple[Floats, Floats]:
    """Of each row's offsets to its neighbours, the two that are most nearly opposite."""
    directions = _directions(offsets, slack)
    cosines = (directions @ directions.transpose(0, 2, 1)).reshape(len(offsets), -1)
    first, second = np.divmod(cosines.argmin(axis=1), offsets.shape[1])
    return offsets[np.arange(len(offsets)), first], offsets[np.arange(len(offsets)), second]


def _opposite_points(points: Floats, rows: Ints, slack: Floats) -> tuple[Floats, Floats]:
    """The same among all points. Seen from a row, the ends of its line have one slope, so sorting brings them close."""
    seen, each = points[:, :SCANNED_COLUMNS], np.arange(len(rows))
    across, up = (seen[:, side::2].sum(axis=1) for side in (0, 1))
    with np.errstate(all="ignore"):
        order = np.argsort((up - up[rows, None]) / (across - across[rows, None]), axis=1)
    directions = _directions(seen[order] - seen[rows, None], slack[:SCANNED_COLUMNS])
    cosines = np.stack(
        [np.einsum("ijk,ijk->ij", directions[:, :-2], np.roll(directions, -step, 1)[:, :-2]) for step in (1, 2)], 2
    )
    place, step = np.divmod(cosines.reshape(len(rows), -1).argmin(axis=1), 2)
    return points[order[each, place]] - points[rows], points[order[each, place + step + 1]] - points[rows]


def _surprise(first: Floats, second: Floats, slack: Floats) -> Floats:
    """Minus the logarithm of the chance that a line passes as near as those between these offsets do."""
    line, scale = second - first, np.maximum(slack, 1e-100)
    along = -(first * line) @ scale**-2 / np.maximum(line**2 @ scale**-2, 1e-300)
    opposite = (_directions(first, slack) * _directions(second, slack)).sum(axis=1) < -0.5
    between = opposite & (np.abs(first + along[:, None] * line) <= slack).all(axis=1)
    surprises = np.log(np.maximum(np.abs(line) / scale / 2, 1))
    return np.where(between, surprises.sum(axis=1) - surprises.max(axis=1), -np.inf)  # one only says how far along
