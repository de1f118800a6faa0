"""Rows that were made up on the line between two others of their class, as SMOTE does to balance classes."""

import numpy as np
from sklearn.neighbors import NearestNeighbors

from outsample.checks.identifiers import row_identifiers
from outsample.checks.table import Table, spread_rows
from outsample.core.arrays import Bools, Floats, Ints, chunks

LEAST_LEVELS, LEAST_COLUMNS, MOST_COLUMNS = 8, 2, 64
LEAST_ROWS = 12
TRIAL_ROWS, TRIAL_CELLS = 32, 1_000_000
NEIGHBOURS = 48
LEAST_SHARE = 0.25
MOST_EXCESS = 1.2  # times the largest other class, which a balanced one hardly passes

CHANCE_MARGIN = 5
LEAST_EVIDENCE = 9  # minus the logarithm of the chance of lying so near a line; each row is tried with e^7 lines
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
    needed, sizes = max(LEAST_SHARE, CHANCE_MARGIN * min(shares, default=1)), sorted(map(len, members))
    found = [np.arange(0)]
    for rows, share in zip(members, shares, strict=True):
        if share >= needed and len(rows) <= MOST_EXCESS * sizes[-2 if len(rows) == sizes[-1] else -1]:
            between = rows[_all_between(table.numbers(columns, rows))]
            found += [between] * (len(between) >= LEAST_SHARE * len(rows))
    return np.sort(np.concatenate(found))


def _trial(cells: Floats) -> float:
    """The share of rows that lie between two others more exactly than rounding explains."""
    points, slack, suspects = _scaled(cells[np.isfinite(cells).all(axis=1)])
    if len(points) < LEAST_ROWS:
        return 0.0
    rows = np.random.default_rng(0).choice(len(points), min(TRIAL_ROWS, len(points)), replace=False)
    evidence = _evidence(points[rows], points[_around(points, rows)], slack)
    return float(((evidence >= LEAST_EVIDENCE) & suspects[rows]).mean())


def _all_between(cells: Floats) -> Ints:
    """Made-up rows crowd out the real ones at the ends of their lines, so the search is repeated on those left."""
    complete = np.flatnonzero(np.isfinite(cells).all(axis=1))
    points, slack, suspects = _scaled(cells[complete])
    left = np.arange(len(points))
    while len(left) > 2:
        near = points[left]
        around = _around(near, np.arange(len(near)))
        parts = chunks(len(near), NEIGHBOURS * max(NEIGHBOURS, near.shape[1]))
        between = suspects[left] & np.concatenate([_evidence(near[at], near[around[at]], slack) > 0 for at in parts])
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


def _around(points: Floats, rows: Ints) -> Ints:
    search = NearestNeighbors(n_neighbors=min(NEIGHBOURS + 1, len(points)), algorithm="brute").fit(points)
    return search.kneighbors(points[rows], return_distance=False)[:, 1:]


def _evidence(points: Floats, around: Floats, slack: Floats) -> Floats:
    """How surprising it is that each point lies between its two most nearly opposite neighbours; 0 if it does not."""
    offsets = around - points[:, None]
    apart = (np.abs(offsets) > 2 * slack).sum(axis=2, keepdims=True) >= min(3, len(slack))
    directions = offsets * apart / np.maximum(np.linalg.norm(offsets, axis=2, keepdims=True), 1e-300)
    cosines = (directions @ directions.transpose(0, 2, 1)).reshape(len(points), -1)
    first, second = (offsets[np.arange(len(points)), at] for at in np.divmod(cosines.argmin(axis=1), around.shape[1]))
    line, weights = second - first, 1 / np.maximum(slack, 1e-100) ** 2
    along = -(first * line) @ weights / np.maximum(line**2 @ weights, 1e-300)
    between = (cosines.min(axis=1) < -0.5) & (np.abs(first + along[:, None] * line) <= slack).all(axis=1)
    surprises = np.log(np.maximum(np.abs(line) * np.sqrt(weights) / 2, 1))
    return between * (surprises.sum(axis=1) - surprises.max(axis=1))  # one column only says how far along it is
